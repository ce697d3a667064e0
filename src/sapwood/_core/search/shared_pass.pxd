# Counts several features' histograms in one pass over a large node's rows, straight from their
# columns. That reads each row's weight once, and no addition waits for the last one to its bin.
#
# The histograms lie side by side, and are searched one at a time, in the order of the draws.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..table.columns cimport Column

cdef enum:
    PASS_FEATURES = 4
    MAX_COUNTED = 32  # features that are counted before the first of them is searched


cdef struct Upcoming:
    # The feature at hand, and those that the node has drawn after it.
    const int32_t* features
    Py_ssize_t n
    const Column* columns
    const uint8_t* is_constant
    const void* directions  # NULL unless features may be constrained


cdef struct Pass:
    # Columns of one width, and where their bins start.
    const void* codes[PASS_FEATURES]
    uint32_t starts[PASS_FEATURES]
    Py_ssize_t n, width


cdef struct Counted:
    int32_t features[MAX_COUNTED]
    uint32_t starts[MAX_COUNTED]
    Py_ssize_t n, n_searched
    Py_ssize_t n_bins  # of them all
    Pass passes[MAX_COUNTED]
    Py_ssize_t n_passes


cdef inline Py_ssize_t count_codes(const Column* column) noexcept nogil:
    return <Py_ssize_t>column.n_values + column.has_missing


cdef inline void plan_passes(Counted* counted, const Upcoming* upcoming, Py_ssize_t most_codes,
                             Py_ssize_t least_bins, Py_ssize_t room) noexcept nogil:
    """Take the next features of up to `most_codes`, while their bins fit in `room`."""
    cdef Pass* open_passes[3]  # by width
    cdef const Column* column
    cdef Pass* own
    cdef Py_ssize_t i, size
    counted.n = counted.n_searched = counted.n_bins = counted.n_passes = 0
    open_passes[1] = open_passes[2] = NULL
    for i in range(upcoming.n if upcoming.directions == NULL else 1):
        column = &upcoming.columns[upcoming.features[i]]
        size = max(count_codes(column), least_bins)
        if (upcoming.is_constant[upcoming.features[i]] | column.nominal
                | (count_codes(column) > most_codes)):
            continue
        if counted.n_bins + size > room:
            break
        own = open_passes[column.width]
        if own == NULL or own.n == PASS_FEATURES:
            own = open_passes[column.width] = &counted.passes[counted.n_passes]
            own.n, own.width, counted.n_passes = 0, column.width, counted.n_passes + 1
        own.codes[own.n], own.starts[own.n] = column.codes, counted.n_bins
        counted.features[counted.n] = upcoming.features[i]
        counted.starts[counted.n] = counted.n_bins
        own.n, counted.n, counted.n_bins = own.n + 1, counted.n + 1, counted.n_bins + size
        if counted.n == MAX_COUNTED or counted.n_bins == room:
            break


cdef inline Py_ssize_t take_counted(Counted* counted) noexcept nogil:
    """Where the next feature's bins start. Whoever searches them must clear them."""
    counted.n_searched += 1
    return counted.starts[counted.n_searched - 1]


cdef inline bint has_unsearched(const Counted* counted) noexcept nogil:
    return counted.n_searched < counted.n
