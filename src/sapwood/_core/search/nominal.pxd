from libc.stdint cimport int32_t, int64_t, uint64_t

from ..criteria.criterion cimport criterion_t
from ..criteria.tolerances cimport TIE
from ..read.feature_slice cimport FeatureSlice
from ..table.columns cimport Columns
from ..util.memory cimport Scratch, weight_t
from .scan cimport Buffers, Scan


cdef struct Group:
    # One category at one node. Its cells, a sum for each slot that it has weight in, run up to the
    # next group's `start`.
    int32_t category, n_rows
    Py_ssize_t start
    double weight


cdef struct Groups:
    Group* group
    Py_ssize_t n
    int32_t* cell_label
    void* cell_weight
    double* sort_ratios   # what the groups are ordered by
    int32_t* members      # one side of the best two-way split, ascending
    Py_ssize_t n_members
    int32_t only_place    # the one cut of an order that is tried, if it was drawn; or -1


cdef inline int make_group_space(Groups* groups, Columns table, Py_ssize_t n_classes,
                                 Scratch scratch) except -1:
    cdef Py_ssize_t n_groups = min(table.max_categories + 1, table.n_rows) + 1
    cdef Py_ssize_t n_cells = min(n_groups * n_classes, 2 * table.n_rows) + 1
    groups.group = <Group*>scratch.take(n_groups, sizeof(Group))
    groups.cell_label = <int32_t*>scratch.take(n_cells, sizeof(int32_t))
    groups.cell_weight = scratch.take(n_cells, sizeof(double))
    groups.sort_ratios = <double*>scratch.take(n_groups, sizeof(double))
    groups.members = <int32_t*>scratch.take(n_groups, sizeof(int32_t))
    groups.only_place = -1
    return 0


cdef inline bint is_small(const Scan* scan, Py_ssize_t n_rows, double weight) noexcept nogil:
    return (scan.min_rows > 1 and n_rows < scan.min_rows) or weight < scan.min_leaf_weight


cdef inline bint is_tried(const Groups* groups, Py_ssize_t place) noexcept nogil:
    return groups.only_place < 0 or place == groups.only_place


cdef inline bint left_is_lighter(const Scan* scan) noexcept nogil:
    return 2 * scan.left_weight <= scan.weight * (1 + TIE)


cdef inline Py_ssize_t heaviest_group(const Scan* scan, const Groups* groups) noexcept nogil:
    cdef Py_ssize_t g, heaviest = 0
    for g in range(groups.n):
        if groups.group[g].weight > groups.group[heaviest].weight + TIE * scan.weight:
            heaviest = g
    return heaviest


cdef void make_groups(const Scan* scan, const FeatureSlice* feature, const weight_t* weights,
                      Buffers* buffers, Groups* groups, int strategy) noexcept nogil
cdef void score_multiway(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                         Groups* groups, weight_t* counts) noexcept nogil
cdef void sweep_groups(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                       const Groups* groups, const uint64_t* keys, int64_t first_place,
                       weight_t* left) noexcept nogil
cdef void order_groups(Groups* groups, const weight_t* cell_weight, int32_t label,
                       Buffers* buffers) noexcept nogil
cdef void list_members(Groups* groups, Py_ssize_t n_left, bint lists_left,
                       Buffers* buffers) noexcept nogil
