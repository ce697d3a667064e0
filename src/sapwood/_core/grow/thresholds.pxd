# From the codes on either side of a cut to the number that a node stores.

from libc.math cimport INFINITY, fabs, ilogb, ldexp
from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..criteria.tolerances cimport J48_EPSILON, J48_GAP, NARROW_GAP_BITS
from ..split.params cimport GrowthParams
from ..table.columns cimport Column, count_up_to, gather, value_of
from ..util.bits cimport EXPONENT_BIAS, MANTISSA_BITS
from ..util.sorting cimport from_ordered_bits, ordered_bits
from ..vector.lanes cimport Range


cdef struct Threshold:
    double cut    # `x <= cut` takes branch 0
    double value  # the cut as people read it, which in C4.5 lacks a small margin
    int16_t gap   # the training values around it are at least 2^gap apart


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


cdef inline Threshold halfway(double low, double high) noexcept nogil:
    cdef double cut = midpoint(low, high)
    return Threshold(cut, cut, gap_exponent(low, high))


cdef inline int16_t narrowed_gap(const Column* column, Range around, double cut,
                                 int16_t gap) noexcept nogil:
    """The gap to print a cut by, once more rows have come to lie around it."""
    if cut == INFINITY or <uint32_t>around.high >= column.n_values:
        return gap
    cdef double room = min(fabs(cut - value_of(column, around.low)),
                           value_of(column, around.high) - cut)
    return min(gap, gap_exponent(0, room) + 1) if room > 0 else -1074


cdef inline double add_margin(double threshold, double margin) noexcept nogil:
    """The greatest x with `x - threshold < margin`, so that a plain `<=` decides as J48 does."""
    cdef uint64_t low = ordered_bits(threshold), high = ordered_bits(INFINITY), middle
    while high - low > 1:
        middle = low + (high - low) // 2
        if from_ordered_bits(middle) - threshold < margin:
            low = middle
        else:
            high = middle
    return from_ordered_bits(low)


cdef inline double j48_cut(const Column* column, const uint32_t* first_rows, double low,
                           double middle, uint32_t* spare) noexcept nogil:
    """`c45_cut` as J48 does it, which takes values within epsilon for equal, whatever their unit.

    J48 goes through the rows in order, moving to a value only if it is larger by more than
    epsilon, so among nearly equal values the order of the rows decides. Only a value larger than
    all before it can be taken: those are found from the top down, and then replayed.
    `first_rows` gives each code's first row, and may be NULL if no values are that close.
    """
    cdef uint32_t top = count_up_to(column, add_margin(middle, J48_EPSILON)) - 1, code = top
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
    threshold = add_margin(threshold, J48_EPSILON)
    return threshold if threshold >= low else add_margin(value_of(column, top), J48_EPSILON)


cdef inline Threshold c45_cut(const Column* column, uint32_t below, uint32_t above) noexcept nogil:
    """C4.5 moves a midpoint down to a value that occurs in the whole training set.

    A margin above that value lets it take the same branch after rounding, as to float32. The
    margin is always the lesser of epsilon and 2^(gap - 2), so that the value can be found again
    for printing. A narrow gap is understated, which keeps the margin a tiny part of it.
    """
    cdef double low = value_of(column, below), high = value_of(column, above)
    cdef double middle = midpoint(low, high), margin = J48_EPSILON
    cdef int16_t gap = gap_exponent(low, high)
    if high - low < INFINITY:  # a value at the midpoint counts, whichever way that was rounded
        middle += J48_EPSILON * (high - low)
    cdef double value = value_of(column, min(count_up_to(column, middle), above) - 1)
    if ldexp(1, gap - NARROW_GAP_BITS - 2) < margin:
        gap -= NARROW_GAP_BITS
        margin = ldexp(1, gap - 2)
    return Threshold(add_margin(value, margin), value, gap)


cdef inline bint has_j48_tolerance(const GrowthParams* params) noexcept nogil:
    """Whether every gap that is cut is wide enough for J48's fixed tolerance."""
    return params.min_gap >= J48_GAP


cdef inline Threshold place_threshold(const GrowthParams* params, const Column* column,
                                      uint32_t below, uint32_t above, const uint32_t* first_rows,
                                      uint32_t* spare) noexcept nogil:
    """Between two known codes. The last two arguments are `j48_cut`'s."""
    cdef double low = value_of(column, below), high = value_of(column, above)
    if not params.c45:
        return halfway(low, high)
    if not has_j48_tolerance(params):
        return c45_cut(column, below, above)
    cdef double cut = j48_cut(column, first_rows, low, midpoint(low, high), spare)
    return Threshold(cut, value_of(column, count_up_to(column, cut) - 1), gap_exponent(low, high))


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
