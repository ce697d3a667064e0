# From the codes on either side of a cut to the number that a node stores.

from libc.math cimport INFINITY, fabs, ilogb
from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..criteria.tolerances cimport J48_EPSILON
from ..table.columns cimport Column, count_up_to, gather, value_of
from ..util.bits cimport EXPONENT_BIAS, MANTISSA_BITS
from ..util.lanes cimport Range
from ..util.sorting cimport from_ordered_bits, ordered_bits


cdef inline double midpoint(double low, double high) noexcept nogil:
    """Halfway, or `low` where that would not be below `high`."""
    cdef double middle = (low + high) / 2
    if fabs(middle) == INFINITY:
        middle = low / 2 + high / 2
    return middle if low <= middle < high else low


cdef inline int16_t gap_exponent(double low, double high) noexcept nogil:
    """The exponent of the difference, which is 1024 if that overflows."""
    cdef double gap = high - low
    cdef int64_t bits
    memcpy(&bits, &gap, 8)
    bits >>= MANTISSA_BITS
    return <int16_t>(bits - EXPONENT_BIAS if bits > 0 else min(ilogb(gap), 1024))


cdef inline int16_t narrowed_gap(const Column* column, Range around, double cut,
                                 int16_t gap) noexcept nogil:
    """The gap to print a cut by, once more rows have come to lie around it."""
    if cut == INFINITY or <uint32_t>around.high >= column.n_values:
        return gap
    cdef double room = min(fabs(cut - value_of(column, around.low)),
                           value_of(column, around.high) - cut)
    return min(gap, gap_exponent(0, room) + 1) if room > 0 else -1074


cdef inline double fold_tolerance(double threshold) noexcept nogil:
    """The greatest x with `x - threshold < epsilon`, so that a plain `<=` decides as J48 does."""
    cdef uint64_t low = ordered_bits(threshold), high = ordered_bits(INFINITY), middle
    while high - low > 1:
        middle = low + (high - low) // 2
        if from_ordered_bits(middle) - threshold < J48_EPSILON:
            low = middle
        else:
            high = middle
    return from_ordered_bits(low)


cdef inline double j48_cut(const Column* column, const uint32_t* first_rows, double low,
                           double middle, uint32_t* spare) noexcept nogil:
    """C4.5 moves a midpoint down to a value that occurs in the whole training set.

    J48 goes through the rows in order, moving to a value only if it is larger by more than
    epsilon, so among nearly equal values the order of the rows decides. Only a value larger than
    all before it can be taken: those are found from the top down, and then replayed.
    `first_rows` gives each code's first row, and may be NULL if no values are that close.
    """
    cdef uint32_t top = count_up_to(column, fold_tolerance(middle)) - 1, code = top
    cdef Py_ssize_t last = 0
    spare[0] = top
    while code and value_of(column, spare[last]) - value_of(column, code - 1) <= J48_EPSILON:
        code -= 1
        if first_rows[code] < first_rows[spare[last]]:
            last += 1
            spare[last] = code
    cdef double threshold = value_of(column, spare[last])
    while last:
        last -= 1
        if value_of(column, spare[last]) - threshold > J48_EPSILON:
            threshold = value_of(column, spare[last])
    # A value exactly epsilon above the threshold would fall on the wrong side of it.
    threshold = fold_tolerance(threshold)
    return threshold if threshold >= low else fold_tolerance(value_of(column, top))


cdef inline bint has_close_values(const Column* column) noexcept nogil:
    cdef uint32_t code
    for code in range(1, 0 if column.nominal else column.n_values):
        if value_of(column, code) - value_of(column, code - 1) <= J48_EPSILON:
            return True
    return False


cdef inline void find_first_rows(const Column* column, uint32_t n_rows,
                                 uint32_t* first_rows) noexcept nogil:
    cdef uint32_t code, row = n_rows
    while row:
        row -= 1
        gather(column, &row, 1, &code)
        first_rows[code] = row
