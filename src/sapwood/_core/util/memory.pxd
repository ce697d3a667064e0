# Checked allocation, and a hint to the cache.

from libc.stdint cimport int32_t

cdef extern from "portable.h":
    void prefetch "PREFETCH" (const void* address) noexcept nogil

# Integer weights are counted exactly and take n log n from a table. Real ones are the general path.
ctypedef fused weight_t:
    int32_t
    double


cdef class Scratch:
    cdef list blocks  # the NumPy arrays that own the memory

    cdef void* take(self, Py_ssize_t n_items, size_t item_size) except NULL
    cdef void* take_unset(self, Py_ssize_t n_items, size_t item_size) except NULL
    cdef void* take_aligned(self, Py_ssize_t n_items, size_t item_size) except NULL
    cdef void* keep(self, block) except NULL


cdef void* address_of(array) except? NULL
cdef int resize(void** block, Py_ssize_t n_items, size_t item_size) except -1 nogil


cdef inline int reserve(void** block, Py_ssize_t* capacity, Py_ssize_t needed,
                        size_t item_size) except -1 nogil:
    """Grow `block`, if need be, to hold `needed` items, and update its `capacity`.

    It may start as NULL, and may move. New items are not zeroed. Its owner must `free` it.
    """
    if needed > capacity[0]:
        needed += needed // 2 + 16
        resize(block, needed, item_size)
        capacity[0] = needed
    return 0
