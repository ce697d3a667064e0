from libc.stdint cimport int32_t

from .criteria cimport criterion_t
from .memory cimport weight_t
from .scan cimport Buffers, Sample, Scan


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
    double* shares
    int32_t* members      # the lighter side of the best two-way split, ascending
    Py_ssize_t n_members
    bint listed_left      # whether that was the left side of the scan


cdef void make_groups(const Scan* scan, const Sample* sample, const weight_t* weights,
                      Buffers* buffers, Groups* groups, int strategy) noexcept nogil
cdef void score_multiway(criterion_t criterion, Scan* scan, const Sample* sample, Groups* groups,
                         weight_t* counts) noexcept nogil
cdef void find_subset(criterion_t criterion, Scan* scan, const Sample* sample, Groups* groups,
                      Buffers* buffers, weight_t* left) noexcept nogil
