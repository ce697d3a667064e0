# log2 without a call, for sweeps over real weights, which take six for each cut. It is good to
# 2e-16 plus the rounding of its result.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from .bits cimport EXPONENT_BIAS, MANTISSA_BITS

cdef enum:
    ANCHOR_BITS = 8  # the leading bits of a mantissa, which choose its anchor


cdef struct Anchor:
    # For the mantissas that start with the same bits: the middle one, its reciprocal and log.
    double middle, inverse, log


cdef const Anchor* anchors() noexcept nogil


cdef inline double quick_log2(const Anchor* table, double x) noexcept nogil:
    """log2 of a positive, normal `x`; of any other, some finite number. `table` is `anchors()`."""
    cdef uint64_t bits
    cdef double mantissa
    memcpy(&bits, &x, 8)
    cdef uint64_t leading = bits >> (MANTISSA_BITS - ANCHOR_BITS)
    cdef const Anchor* anchor = &table[leading & ((1 << ANCHOR_BITS) - 1)]
    cdef double exponent = <int64_t>(bits >> MANTISSA_BITS) - EXPONENT_BIAS
    bits = (bits & 0x000FFFFFFFFFFFFFULL) | 0x3FF0000000000000ULL  # scaled into [1, 2)
    memcpy(&mantissa, &bits, 8)
    # Five terms of the series for log2(1 + r), where |r| <= 2^-9. The k-th factor is 1 / (k ln 2).
    cdef double r = (mantissa - anchor.middle) * anchor.inverse, r2 = r * r
    return (exponent + anchor.log) + (r * 1.4426950408889634 + r2 * (
        (-0.7213475204444817 + r * 0.4808983469629878)
        + r2 * (-0.36067376022224085 + r * 0.28853900817779266)
    ))
