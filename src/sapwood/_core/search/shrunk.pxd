from libc.stdint cimport uint32_t, uint64_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport criterion_t
from ..read.feature_slice cimport FeatureSlice
from ..table.columns cimport Column, Columns
from ..util.memory cimport Scratch, weight_t
from .nominal cimport Groups
from .scan cimport Buffers, Scan


cdef struct Tally:
    # Of one category's rows.
    double[2] sums  # with more than two slots, its weight and 0
    double squares  # q
    Py_ssize_t n_rows


cdef struct Spread:
    # Of the targets within some bounds.
    double mean, variance


cdef struct Shrinkage:
    bint tests_effects       # whether effects must be significant, and not just likely
    const NodeSummary* tamed  # whose targets `tame` describes; set it to NULL at each node
    Spread tame              # of those that are not wild; its variance is 0 if none is wild
    Tally* tallies           # by code; 0 but for the categories `present`
    double* sums_by_code     # of the clipped targets; all 0 between calls
    # Of the last slice:
    const Column* column
    uint32_t* present        # its categories, in no set order
    Py_ssize_t n_present
    double weight
    double ratio             # `between` over `within`; infinite to keep the full effects
    double full_gain         # no split by the full effects gains more by Gini
    bint has_wild
    double* strength         # for each of `present`: its weight times its squared effect
    double* factor           # for each group, from 0 to 1: the part of its effect that is kept
    # For each place in the order, the impurity of the groups up to it, and from it on:
    double* prefix
    double* suffix
    # For each slot:
    double* share            # of the slice's weight
    double* axis             # that the groups are ordered along
    double* sums


cdef int make_shrinkage(Shrinkage* shrinkage, Columns table, Py_ssize_t n_classes,
                        Scratch scratch) except -1
cdef void tally_categories(Shrinkage* shrinkage, const FeatureSlice* feature,
                           const weight_t* weights) noexcept nogil
cdef bint estimate_ratio(Shrinkage* shrinkage, const FeatureSlice* feature, const weight_t* weights,
                         const Groups* groups, const NodeSummary* summary,
                         double to_beat) noexcept nogil
cdef void set_factors(Shrinkage* shrinkage, Groups* groups, weight_t* cell_weight,
                      Py_ssize_t n_classes, Buffers* buffers) noexcept nogil
cdef void order_by_effect(Shrinkage* shrinkage, Groups* groups, const weight_t* cell_weight,
                          Py_ssize_t n_classes, Buffers* buffers) noexcept nogil
cdef void sweep_shrunk(criterion_t criterion, Scan* scan, Shrinkage* shrinkage,
                       const Groups* groups, const weight_t* cell_weight, Py_ssize_t n_classes,
                       const uint64_t* keys, double base) noexcept nogil
cdef bint zero_goes_left(const Scan* scan, const Groups* groups,
                         const uint64_t* keys) noexcept nogil
