# What the searches of one feature at one node share: their input, buffers and tie rule.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from ..table.columns cimport Column
from ..util.memory cimport weight_t
from ..tree.constants cimport J48_EPSILON
from ..util.sorting cimport bit_length, make_key, sort_keys


cdef struct FeatureSlice:
    # The node's rows that have a value for the feature. Labels number the node's own classes.
    const Column* column
    const void* table        # class weights for each code from `low`; if NULL, see `codes`
    const uint32_t* codes
    const int32_t* labels
    const double* weighted_targets     # in regression, where all labels are 0: see moments.pxd
    Py_ssize_t n, n_classes
    Py_ssize_t n_folded      # rows of a sparse column's zero, beyond those that stand for them
    uint32_t low, high       # the least and greatest code
    const void* total        # class weights of all the rows that a split divides
    const void* missing      # class weights of the rows that it must place besides these
    Py_ssize_t n_missing     # their number: 0 if they are shared, filled or a category


cdef struct Buffers:
    uint64_t* keys
    uint64_t* spare
    void* table              # bins by classes
    Py_ssize_t table_size
    uint32_t* bin_rows
    void* left               # class weights
    double* bounds           # for each bucket
    uint8_t* live


cdef struct Scan:
    # What makes a cut admissible. Unless `has_constraints`, every cut is.
    bint has_constraints
    bint c45
    bint counts_cuts         # every admissible cut must be met, so none is bounded away
    Py_ssize_t min_rows
    double min_leaf_weight   # of every branch
    double min_weight        # C4.5: of two branches
    Py_ssize_t n_rows
    double weight
    Py_ssize_t n_cuts        # admissible ones met; counted only when `has_constraints`
    int n_sides              # to try missing values on: the right one, or both
    bint missing_left        # the side being tried for missing values
    # A cut must cost less than `limit` to matter, and less than `ceiling` to beat other features.
    double limit, ceiling, slack
    # The best so far. `place` orders tied cuts, and is -1 until there is one.
    int64_t place
    double cost, left_weight
    bint best_missing_left
    const volatile int* stop


cdef inline void add_row(weight_t* counts, const int32_t* labels, const double* weighted_targets,
                         const weight_t* weights, Py_ssize_t i) noexcept nogil:
    if weight_t is double and weighted_targets != NULL:
        counts[0] += weights[i] - <weight_t>weighted_targets[i]
        counts[1] += <weight_t>weighted_targets[i]
    else:
        counts[labels[i]] += weights[i]


cdef inline bint admits(Scan* scan, Py_ssize_t left_rows, double left_weight) noexcept nogil:
    if scan.min_rows > 1 and min(left_rows, scan.n_rows - left_rows) < scan.min_rows:
        return False
    cdef double lighter = min(left_weight, scan.weight - left_weight)
    if lighter < scan.min_leaf_weight or (scan.c45 and scan.min_weight - lighter >= J48_EPSILON):
        return False
    scan.n_cuts += 1
    return True


cdef inline void offer(Scan* scan, double cost, int64_t place, double left_weight) noexcept nogil:
    """Take a cut that costs less than `limit`, unless it only ties with an earlier one.

    Ties go by place and not by order of arrival, so every strategy ends with the same cut.
    """
    if 0 <= scan.place <= place and cost >= scan.cost - scan.slack:
        return
    scan.place, scan.cost, scan.left_weight = place, cost, left_weight
    scan.best_missing_left = scan.missing_left
    scan.limit = min(scan.ceiling, cost + scan.slack)


cdef inline Py_ssize_t start_left(const Scan* scan, const FeatureSlice* sample,
                                  weight_t* left) noexcept nogil:
    """Set `left` to what lies left of the lowest value. Return its number of rows."""
    cdef Py_ssize_t c
    for c in range(sample.n_classes):
        left[c] = (<const weight_t*>sample.missing)[c] if scan.missing_left else 0
    return sample.n_missing if scan.missing_left else 0


cdef inline void count_bins(const Scan* scan, const FeatureSlice* sample, const weight_t* weights,
                            int shift, Buffers* buffers) noexcept nogil:
    """Fill the table with class weights by bin, a bin being 2^shift codes from the lowest."""
    cdef weight_t* table = <weight_t*>buffers.table
    cdef const uint32_t* codes = sample.codes
    cdef const int32_t* labels = sample.labels
    cdef const double* weighted_targets = sample.weighted_targets
    cdef uint32_t low = sample.low
    cdef Py_ssize_t i, n = sample.n, n_classes = sample.n_classes
    cdef Py_ssize_t n_bins = ((sample.high - low) >> shift) + 1
    memset(table, 0, n_bins * n_classes * sizeof(weight_t))
    for i in range(n):
        add_row(table + ((codes[i] - low) >> shift) * n_classes, labels, weighted_targets, weights, i)
    if scan.min_rows > 1:
        memset(buffers.bin_rows, 0, n_bins * sizeof(uint32_t))
        for i in range(n):
            buffers.bin_rows[(codes[i] - low) >> shift] += 1


cdef inline const uint64_t* sort_sample(const FeatureSlice* sample, Buffers* buffers) noexcept nogil:
    """Keys of (code - low, index in the sample), ascending."""
    cdef uint64_t* keys = buffers.keys
    cdef const uint32_t* codes = sample.codes
    cdef uint32_t low = sample.low
    cdef Py_ssize_t i, n = sample.n
    for i in range(n):
        keys[i] = make_key(codes[i] - low, i)
    return sort_keys(keys, buffers.spare, n, bit_length(sample.high - low))
