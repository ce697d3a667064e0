from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..criteria.outputs cimport Outputs
from ..util.fast_log2 cimport Anchor
from ..util.memory cimport Scratch
from ..vector.lanes cimport Range
from .absolute_error cimport Medians, Side
from .scan cimport Scan


cdef struct Bounds:
    # What a node and all below it may predict under monotonic constraints: a target, or the
    # probability of the second class.
    double low, high


cdef struct RowSearch:
    const Outputs* outputs
    const Anchor* anchors
    int strategy
    Py_ssize_t n_binned, n_sorted  # features, for `Grower.runs`
    # Of the node:
    Py_ssize_t n_rows
    Py_ssize_t n_varied  # the outputs that are not pure there. The others gain nothing.
    Py_ssize_t n_sums    # one for each of those or, with classes, for each of their slots
    Py_ssize_t n_first_slots  # with classes, the sums of the first of those outputs; else 0
    double* weights
    double* terms        # in regression, by row: its weight, and what it adds to each sum
    int32_t* slots       # with classes, by row: the sum that it adds to for each varied output
    # In regression, for each varied output:
    double* lows         # its least target
    double* rises        # its mean, less that
    # Of a feature:
    double* bins         # by code, as `terms` is
    Py_ssize_t bin_capacity
    int32_t* bin_rows
    uint64_t* keys
    uint64_t* spare
    double* sums
    double* logs         # each sum times its logarithm
    Side* left           # these two by place in the keys
    Side* right
    Medians medians


cdef struct RowScan:
    # What a search asks for, besides its `Scan`.
    const uint32_t* codes  # of all the node's rows
    Range known            # the least and greatest code but `missing`
    uint32_t missing
    bint shares_missing    # the missing rows are left out
    bint splits_missing    # they may be a side of their own
    int direction          # 1 if the right side must not predict less, -1 if not more, or 0
    Bounds bounds
    double middle          # set to the mean of what the best cut's sides predict


cdef int make_row_search(RowSearch* search, const Outputs* outputs, Py_ssize_t n_rows,
                         Py_ssize_t n_classes, int strategy, Scratch scratch) except -1
cdef void load_rows(RowSearch* search, Py_ssize_t n_rows) noexcept nogil
cdef void find_row_cut(RowSearch* search, Scan* scan, RowScan* rows) noexcept nogil
