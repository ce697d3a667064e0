# Half the Poisson deviance, in a form that keeps its digits where counts are large and close.

from libc.math cimport M_LN2, fabs

from ..util.fast_log2 cimport Anchor, quick_log2

cdef enum:
    NEAR = 64  # a count is near what is expected if it differs by less than one part in this many


cdef inline double poisson_bits(const Anchor* table, double expected, double excess,
                                double count) noexcept nogil:
    """`count log(count / expected) - excess`, in bits, where `count` is `expected + excess`.

    Each of the three is given, since none can be had from the others to full precision.
    """
    cdef double d = excess / expected
    if fabs(d) * NEAR >= 1:
        return count * quick_log2(table, count / expected) - excess / M_LN2
    # The series of (1 + d) ln(1 + d) - d, whose k-th term is (-d)^k / (k (k - 1)).
    return excess * d / M_LN2 * (1 / 2.0 - d * (1 / 6.0 - d * (1 / 12.0 - d * (1 / 20.0 - d * (
        1 / 30.0 - d * (1 / 42.0 - d * (1 / 56.0 - d / 72.0)))))))
