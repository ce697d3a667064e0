# What the searches of one feature at one node share: their buffers, constraints and tie rule.
#
# A "scan" is one such search. A kernel asks `admits` whether a cut is allowed, scores it, and
# hands it to `offer` if it costs less than `scan.limit`. The best cut is left in the scan.

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from ..criteria.tolerances cimport J48_EPSILON
from ..read.feature_slice cimport FeatureSlice, add_row
from ..table.columns cimport Columns
from ..util.memory cimport Scratch, weight_t
from ..util.sorting cimport bit_length, make_key, sort_keys


cdef enum Strategy:
    # How to order a slice's rows; see numeric.pyx. Tests force each. It never changes the tree.
    AUTO
    COUNT
    SORT
    BUCKET
    # Under those three no vector kernel runs. The next two say how lane_cuts.pxd counts.
    COMPARE
    HISTOGRAM
    BATCH  # every node that can be is searched in a batch; under all but AUTO, none is


cdef enum:
    MAX_BUCKETS = 4096
    MAX_CELLS = 1 << 20  # of the table of sums


cdef struct Buffers:
    uint64_t* keys           # these two for sorting the rows
    uint64_t* spare
    void* table              # sums, by bin and then by slot
    Py_ssize_t table_size
    uint32_t* bin_rows       # the rows in each bin, if `min_rows` needs them
    void* left               # the sums left of a cut
    double* bounds           # for each bucket, the least that a cut inside it can cost
    uint8_t* live            # for each bucket, whether it could hold the best cut
    Py_ssize_t n_counted, n_sorted, n_bucketed  # slices, by numeric.pyx; for `Grower.runs`


cdef inline int make_buffers(Buffers* buffers, Columns table, Py_ssize_t n_classes,
                             Scratch scratch) except -1:
    cdef Py_ssize_t n_bins = max(table.n_rows, table.max_categories, 256)
    buffers.keys = <uint64_t*>scratch.take_unset(table.n_rows + 1, sizeof(uint64_t))
    buffers.spare = <uint64_t*>scratch.take_unset(table.n_rows + 1, sizeof(uint64_t))
    buffers.table_size = min(n_bins * n_classes, <Py_ssize_t>MAX_CELLS)
    buffers.table = scratch.take_unset(buffers.table_size, sizeof(double))
    buffers.bin_rows = <uint32_t*>scratch.take(n_bins + 1, sizeof(uint32_t))
    buffers.left = scratch.take(n_classes, sizeof(double))
    buffers.bounds = <double*>scratch.take(MAX_BUCKETS, sizeof(double))
    buffers.live = <uint8_t*>scratch.take(MAX_BUCKETS, 1)
    return 0


cdef struct LoggedCut:
    int64_t place
    double cost, left_weight, weight
    bint missing_left


cdef struct CutLog:
    # Every admissible cut of one feature, for a report. There is room for two a row.
    LoggedCut* cuts
    Py_ssize_t n
    double base           # a cut gains this less its cost
    uint32_t first_code   # and the greatest code on its left is this plus its place


cdef struct Scan:
    # What makes a cut admissible. Unless `has_constraints`, every cut is.
    bint has_constraints
    bint c45
    bint counts_cuts         # every admissible cut must be met, so none is bounded away
    Py_ssize_t min_rows      # of every branch
    double min_leaf_weight   # of every branch
    double min_weight        # C4.5: of two branches
    double min_gap           # C4.5: between the values on either side
    Py_ssize_t n_rows        # these two: of all that the split divides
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
    CutLog* log              # NULL in growth; otherwise cuts are noted there, and none is taken


cdef inline bint admits(Scan* scan, Py_ssize_t left_rows, double left_weight) noexcept nogil:
    """Whether a cut leaves enough on both sides. If so, it is counted."""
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
    if scan.log != NULL:
        scan.log.cuts[scan.log.n] = LoggedCut(place, cost, left_weight, scan.weight,
                                              scan.missing_left)
        scan.log.n += 1
        return
    if 0 <= scan.place <= place and cost >= scan.cost - scan.slack:
        return
    scan.place, scan.cost, scan.left_weight = place, cost, left_weight
    scan.best_missing_left = scan.missing_left
    scan.limit = min(scan.ceiling, cost + scan.slack)


cdef inline Py_ssize_t start_left(const Scan* scan, const FeatureSlice* feature,
                                  weight_t* left) noexcept nogil:
    """Set `left` to what lies left of the lowest value. Return its number of rows."""
    cdef Py_ssize_t c
    for c in range(feature.n_classes):
        left[c] = (<const weight_t*>feature.missing)[c] if scan.missing_left else 0
    return feature.n_missing if scan.missing_left else 0


cdef inline void count_bins(const Scan* scan, const FeatureSlice* feature, const weight_t* weights,
                            int shift, Buffers* buffers) noexcept nogil:
    """Fill the table with class weights by bin, a bin being 2^shift codes from the lowest."""
    cdef weight_t* table = <weight_t*>buffers.table
    cdef const uint32_t* codes = feature.codes
    cdef uint32_t low = feature.low
    cdef Py_ssize_t i, n = feature.n, n_classes = feature.n_classes
    cdef Py_ssize_t n_bins = ((feature.high - low) >> shift) + 1
    memset(table, 0, n_bins * n_classes * sizeof(weight_t))
    for i in range(n):
        add_row(table + ((codes[i] - low) >> shift) * n_classes, feature, weights, i)
    if scan.min_rows > 1:
        memset(buffers.bin_rows, 0, n_bins * sizeof(uint32_t))
        for i in range(n):
            buffers.bin_rows[(codes[i] - low) >> shift] += 1


cdef inline const uint64_t* sort_slice(const FeatureSlice* feature,
                                       Buffers* buffers) noexcept nogil:
    """Keys of (code - low, index in the slice), ascending."""
    cdef uint64_t* keys = buffers.keys
    cdef const uint32_t* codes = feature.codes
    cdef uint32_t low = feature.low
    cdef Py_ssize_t i, n = feature.n
    for i in range(n):
        keys[i] = make_key(codes[i] - low, i)
    return sort_keys(keys, buffers.spare, n, bit_length(feature.high - low))
