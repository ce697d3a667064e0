# Constants for code that works on the bits of a word.

from libc.stdint cimport uint64_t

cdef enum:
    # Of an IEEE 754 double.
    MANTISSA_BITS = 52
    EXPONENT_BIAS = 1023

cdef extern from *:
    # 2^64 over the golden ratio: Knuth's multiplier for hashing, and SplitMix64's increment.
    const uint64_t GOLDEN_GAMMA "0x9E3779B97F4A7C15ULL"
