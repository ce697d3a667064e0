# From the codes on either side of a cut to the number that a node stores.

from libc.math cimport INFINITY, fabs, ilogb
from libc.stdint cimport int16_t, uint32_t, uint64_t

from .columns cimport Column, count_up_to, value_of
from .rules cimport J48_EPSILON
from .sorting cimport from_ordered_bits, ordered_bits


cdef inline double midpoint(double low, double high) noexcept nogil:
    """Halfway, or `low` where that would not be below `high`."""
    cdef double middle = (low + high) / 2
    if fabs(middle) == INFINITY:
        middle = low / 2 + high / 2
    return middle if low <= middle < high else low


cdef inline int16_t gap_exponent(double low, double high) noexcept nogil:
    return min(ilogb(high - low), 1024)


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


cdef inline double j48_cut(const Column* column, double middle) noexcept nogil:
    """C4.5 moves a midpoint down to a value that occurs in the whole training set."""
    cdef uint32_t code = count_up_to(column, fold_tolerance(middle)) - 1
    return fold_tolerance(value_of(column, code))
