# Constants for code that works on the bits of a word.

from libc.stdint cimport uint64_t

cdef enum:
    # Of an IEEE 754 double.
    MANTISSA_BITS = 52
    EXPONENT_BIAS = 1023

cdef extern from *:
    # 2^64 over the golden ratio: Knuth's multiplier for hashing, and SplitMix64's increment.
    const uint64_t GOLDEN_GAMMA "0x9E3779B97F4A7C15ULL"


cdef inline int count_bits(uint64_t word) noexcept nogil:
    """As Python's `int.bit_count`: sum pairs, then fours, then bytes."""
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


cdef inline int lowest_bit(uint64_t word) noexcept nogil:
    """The place of the lowest set bit."""
    return count_bits(~word & (word - 1))
