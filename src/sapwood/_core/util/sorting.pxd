# A key is one word: in the high half its code, which it is sorted by, and in the low half an index.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .bits cimport EXPONENT_BIAS, MANTISSA_BITS

ctypedef fused value_t:
    float
    double


cdef inline uint64_t make_key(uint32_t code, Py_ssize_t index) noexcept nogil:
    return (<uint64_t>code << 32) | <uint32_t>index


cdef inline uint32_t key_code(uint64_t key) noexcept nogil:
    return <uint32_t>(key >> 32)


cdef inline uint32_t key_index(uint64_t key) noexcept nogil:
    return <uint32_t>key


cdef inline int bit_length(uint32_t number) noexcept nogil:
    """As Python's `int.bit_length`, read from the exponent of a double."""
    cdef double exact = 2.0 * number + 1
    cdef uint64_t bits
    memcpy(&bits, &exact, 8)
    return <int>(bits >> MANTISSA_BITS) - EXPONENT_BIAS


cdef inline uint64_t ordered_bits(double value) noexcept nogil:
    """An integer that sorts as `value` does. The two zeros give the same one."""
    cdef uint64_t bits
    value += 0.0
    memcpy(&bits, &value, 8)
    return bits ^ ((0 - (bits >> 63)) | (1ULL << 63))


cdef inline double from_ordered_bits(uint64_t bits) noexcept nogil:
    cdef double value
    bits ^= ((bits >> 63) - 1) | (1ULL << 63)
    memcpy(&value, &bits, 8)
    return value


cdef inline int32_t last_up_to(const int32_t* ascending, int32_t n, int32_t bound) noexcept nogil:
    """The place of the last number that is at most `bound`, or 0 if none is."""
    cdef int32_t half, low = 0
    while n > 1:
        half = n >> 1
        low += half if ascending[low + half] <= bound else 0
        n -= half
    return low


cdef uint64_t* sort_keys(uint64_t* keys, uint64_t* spare, Py_ssize_t n, int n_bits) noexcept nogil
cdef Py_ssize_t sort_values(const value_t* values, Py_ssize_t n, uint64_t* keys,
                            uint64_t* spare) noexcept nogil
