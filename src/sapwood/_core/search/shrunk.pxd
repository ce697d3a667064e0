from libc.stdint cimport uint64_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport criterion_t
from ..read.feature_slice cimport FeatureSlice
from ..table.columns cimport Columns
from ..util.memory cimport Scratch, weight_t
from .nominal cimport Groups
from .scan cimport Buffers, Scan


cdef struct Shrinkage:
    bint tests_effects       # whether effects must be significant, and not just likely
    bint has_wild            # whether the last slice had wild targets
    # For each code, and all 0 between calls:
    double* squares_by_code  # summed squared row weights
    double* sums_by_code     # of the clipped targets
    # For each group:
    double* sampling         # q / w^2: the variance of its mean, for a row's variance of 1
    double* factor           # from 0 to 1: the part of its effect that is kept
    # For each place in the order, the impurity of the groups up to it, and from it on:
    double* prefix
    double* suffix
    # For each slot:
    double* share            # of the slice's weight
    double* axis             # that the groups are ordered along
    double* sums


cdef int make_shrinkage(Shrinkage* shrinkage, Columns table, Py_ssize_t n_classes,
                        Scratch scratch) except -1
cdef double keep_effects(Shrinkage* shrinkage, const FeatureSlice* feature, const Groups* groups,
                         weight_t unit) noexcept nogil
cdef bint estimate_factors(Shrinkage* shrinkage, const FeatureSlice* feature,
                           const weight_t* weights, const Groups* groups,
                           const NodeSummary* summary) noexcept nogil
cdef void order_by_effect(Shrinkage* shrinkage, Groups* groups, const weight_t* cell_weight,
                          Py_ssize_t n_classes, Buffers* buffers) noexcept nogil
cdef void sweep_shrunk(criterion_t criterion, Scan* scan, Shrinkage* shrinkage,
                       const Groups* groups, const weight_t* cell_weight, Py_ssize_t n_classes,
                       const uint64_t* keys, double base) noexcept nogil
cdef bint zero_goes_left(const Scan* scan, const Groups* groups,
                         const uint64_t* keys) noexcept nogil
