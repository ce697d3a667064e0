# The best thresholds by squared error where a node tries most features: sort once, as SLIQ does.
#
# For a subtree small enough for the cache, each dense numeric feature with no missing value there
# has a list of the subtree's rows, sorted by value. A node is the same range of every list, and a
# split partitions those ranges stably, so they stay sorted. The rows are those of a block.

from libc.stdint cimport int32_t, uint32_t, uint64_t, uint8_t

from ..criteria.class_counts cimport NodeSummary
from ..table.columns cimport Column
from ..util.memory cimport Scratch
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from ..vector.lanes cimport (
    LIST_LANES, LIST_ROW_BITS, LIST_ROW_MASK, PADDING, Range, RowTerms, kernels,
)
from .scan cimport Buffers

cdef enum:
    MAX_LIST_ROWS = 1 << 13


cdef struct SortedLists:
    uint32_t** of_feature   # its list, or NULL
    uint32_t* entries       # room for all the lists
    Py_ssize_t capacity     # of each
    int32_t* listed         # the features that have one
    Py_ssize_t n_listed
    # Of the node last swept, for the features that vary there:
    uint32_t** swept
    int32_t* swept_features
    Py_ssize_t n_swept
    double* tops            # as `sweep_lists` writes them
    double* top_of          # the same by feature; -1 where constant
    RowTerms* terms         # by row
    uint8_t* goes_left      # by row
    uint32_t* spare


cdef struct ListCut:
    uint32_t row            # the last on the left
    double left_weight


cdef inline int make_sorted_lists(SortedLists* lists, Py_ssize_t n_rows, Py_ssize_t n_features,
                                  Scratch scratch) except -1:
    lists.capacity = n_rows + PADDING
    lists.of_feature = <uint32_t**>scratch.take(n_features, sizeof(uint32_t*))
    lists.entries = <uint32_t*>scratch.take(n_features * lists.capacity, sizeof(uint32_t))
    lists.listed = <int32_t*>scratch.take(n_features, sizeof(int32_t))
    lists.swept = <uint32_t**>scratch.take(n_features + LIST_LANES, sizeof(uint32_t*))
    lists.swept_features = <int32_t*>scratch.take(n_features + 1, sizeof(int32_t))
    lists.tops = <double*>scratch.take(n_features + LIST_LANES, sizeof(double))
    lists.top_of = <double*>scratch.take(n_features, sizeof(double))
    lists.terms = <RowTerms*>scratch.take_unset(n_rows, sizeof(RowTerms))
    lists.goes_left = <uint8_t*>scratch.take(n_rows + 1, 1)
    lists.spare = <uint32_t*>scratch.take(lists.capacity, sizeof(uint32_t))
    return 0


cdef inline void sort_lists(SortedLists* lists, const Column* columns, Py_ssize_t n_features,
                            const uint8_t* is_constant, const uint32_t* rows, Py_ssize_t n,
                            Buffers* buffers) noexcept nogil:
    """Make the lists of a block that has just been loaded, so that `rows` counts from 0."""
    cdef const uint64_t* keys
    cdef uint32_t* entries
    cdef uint32_t rank
    cdef Range codes
    cdef Py_ssize_t i, j
    lists.n_listed = 0
    for j in range(n_features):
        lists.of_feature[j] = NULL
        if is_constant[j] or columns[j].nominal:
            continue
        codes = kernels.gather_lanes(columns[j].codes, columns[j].width, rows, n, lists.spare)
        if <uint32_t>codes.high == columns[j].n_values:
            continue
        for i in range(n):
            buffers.keys[i] = make_key(lists.spare[i] - codes.low, i)
        keys = sort_keys(buffers.keys, buffers.spare, n, bit_length(codes.high - codes.low))
        entries = lists.of_feature[j] = lists.entries + j * lists.capacity
        entries[0], rank = key_index(keys[0]), 0
        for i in range(1, n):
            rank += key_code(keys[i]) != key_code(keys[i - 1])
            entries[i] = rank << LIST_ROW_BITS | key_index(keys[i])
        lists.listed[lists.n_listed] = j
        lists.n_listed += 1


cdef inline void sweep_node(SortedLists* lists, const NodeSummary* summary, const uint32_t* rows,
                            const double* weights, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """Set `top_of` for each listed feature."""
    cdef double mean = (<const double*>summary.counts)[1] / summary.total
    cdef uint32_t* entries
    cdef Py_ssize_t i, j, n_swept = 0
    for i in range(n):
        lists.terms[rows[i]] = RowTerms(weights[i], summary.weighted_targets[i] - weights[i] * mean)
    for i in range(lists.n_listed):
        j = lists.listed[i]
        entries, lists.top_of[j] = lists.of_feature[j], -1
        lists.swept[n_swept], lists.swept_features[n_swept] = entries, j
        n_swept += (entries[start] ^ entries[start + n - 1]) > LIST_ROW_MASK
    for i in range(LIST_LANES):
        lists.swept[n_swept + i] = lists.swept[0]
    i = 0
    while i < n_swept:
        kernels.sweep_lists(lists.swept + i, start, n, lists.terms, summary.total, lists.tops + i)
        i += LIST_LANES
    for i in range(n_swept):
        lists.top_of[lists.swept_features[i]] = lists.tops[i]
    lists.n_swept = n_swept


cdef inline double gain_of_top(const NodeSummary* summary, double top) noexcept nogil:
    """In the unit of the Gini gain of a regression's two sums."""
    return 2 * summary.total * top


cdef inline ListCut locate_cut(const SortedLists* lists, const NodeSummary* summary,
                               int32_t feature, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """The first of a swept feature's cuts that ties with its best."""
    cdef const uint32_t* entries = lists.of_feature[feature] + start
    cdef double least = lists.top_of[feature] - summary.slack / gain_of_top(summary, 1)
    cdef double weight = 0, total = 0
    cdef Py_ssize_t i = 0
    for i in range(n - 1):
        weight += lists.terms[entries[i] & LIST_ROW_MASK].weight
        total += lists.terms[entries[i] & LIST_ROW_MASK].deviation
        if ((total * total / (weight * (summary.total - weight)) >= least)
                & ((entries[i] ^ entries[i + 1]) > LIST_ROW_MASK)):
            break
    return ListCut(entries[i] & LIST_ROW_MASK, weight)


cdef inline void divide_lists(SortedLists* lists, const uint32_t* rows, Py_ssize_t start,
                              Py_ssize_t n_left, Py_ssize_t n) noexcept nogil:
    """Follow the split of the node last swept, whose `rows` are already partitioned.

    The lists of its constant features are left as they are: any range of them is constant too.
    """
    cdef Py_ssize_t i
    for i in range(n):
        lists.goes_left[rows[i]] = i < n_left
    kernels.partition_lists(lists.swept, lists.n_swept, start, n, lists.goes_left, lists.spare)
