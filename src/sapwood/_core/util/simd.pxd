from libc.stdint cimport int32_t, uint32_t, uint64_t

from .lanes cimport Range

cdef enum:
    INDEX_BITS = 6                # what `rank_sort` appends to a code, to break ties by position
    MAX_RANKED = 1 << INDEX_BITS  # the most keys that it sorts


cdef Range code_range(const uint32_t* codes, Py_ssize_t n) noexcept nogil
cdef Range codes_around(const uint32_t* codes, Py_ssize_t n, int32_t bound) noexcept nogil
cdef void rank_sort(const uint64_t* keys, uint64_t* out, int n) noexcept nogil
