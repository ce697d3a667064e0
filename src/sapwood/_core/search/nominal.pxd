from libc.stdint cimport int32_t

from ..criteria.criterion cimport criterion_t
from ..util.memory cimport weight_t
from ..tree.constants cimport TIE
from .scan cimport Buffers, FeatureSlice, Scan


cdef struct Group:
    # One category at one node. Its cells run up to the next group's `start`.
    int32_t category, n_rows
    Py_ssize_t start
    double weight


cdef struct Groups:
    Group* group
    Py_ssize_t n
    int32_t* cell_label
    void* cell_weight
    double* sort_ratios
    int32_t* members      # the lighter side of the best two-way split, ascending
    Py_ssize_t n_members
    bint listed_left      # whether that was the left side of the scan


cdef inline bint is_small(const Scan* scan, Py_ssize_t n_rows, double weight) noexcept nogil:
    return (scan.min_rows > 1 and n_rows < scan.min_rows) or weight < scan.min_leaf_weight


cdef inline Py_ssize_t heaviest_group(const Scan* scan, const Groups* groups) noexcept nogil:
    cdef Py_ssize_t g, heaviest = 0
    for g in range(groups.n):
        if groups.group[g].weight > groups.group[heaviest].weight + TIE * scan.weight:
            heaviest = g
    return heaviest


cdef void make_groups(const Scan* scan, const FeatureSlice* sample, const weight_t* weights,
                      Buffers* buffers, Groups* groups, int strategy) noexcept nogil
cdef void score_multiway(criterion_t criterion, Scan* scan, const FeatureSlice* sample, Groups* groups,
                         weight_t* counts) noexcept nogil
cdef void find_subset(criterion_t criterion, Scan* scan, const FeatureSlice* sample, Groups* groups,
                      Buffers* buffers, weight_t* left) noexcept nogil
