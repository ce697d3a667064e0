"""Checked allocation: every failure ends in MemoryError."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport realloc

import contextlib
import mmap

import numpy as np

cdef enum:
    MAPPED_BYTES = 1 << 22


cdef class Scratch:
    """Blocks of fixed size that live as long as this object."""

    def __cinit__(self):
        self.blocks = []

    cdef void* take(self, Py_ssize_t n_items, size_t item_size) except NULL:
        """A new zeroed block, which is never NULL, even for no items. Needs the GIL."""
        return self.keep(new_block(max(n_items, 1) * item_size, np.zeros))

    cdef void* take_unset(self, Py_ssize_t n_items, size_t item_size) except NULL:
        """The same but not zeroed, for a large block that is written before it is read."""
        return self.keep(new_block(max(n_items, 1) * item_size, np.empty))

    cdef void* take_aligned(self, Py_ssize_t n_items, size_t item_size) except NULL:
        """A zeroed block that starts a cache line, so that no vector in it straddles two."""
        cdef size_t line = 64
        cdef char* block = <char*>self.take(n_items * item_size + line, 1)
        return block + (line - <size_t>block % line)

    cdef void* keep(self, block) except NULL:
        self.blocks.append(block)
        return address_of(block)


cdef object new_block(size_t size, make_array):
    """A large one comes straight from the system, so that only the part that is used takes memory.
    `calloc` may hand out memory that was freed, and then writes to all of it."""
    if size < MAPPED_BYTES or not hasattr(mmap, "MAP_PRIVATE"):
        return make_array(size, np.uint8)
    try:
        block = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise MemoryError(f"Unable to allocate {size} bytes") from None
    with contextlib.suppress(AttributeError, OSError):  # only some systems have huge pages
        block.madvise(mmap.MADV_HUGEPAGE)
    return block


cdef void* address_of(array) except? NULL:
    """Of a contiguous array's data. That is much quicker than to make a typed view."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* address = view.buf
    PyBuffer_Release(&view)
    return address


cdef int resize(void** block, Py_ssize_t n_items, size_t item_size) except -1 nogil:
    """Reallocate `block`. On failure it stays valid, and its owner's to free."""
    cdef void* moved = realloc(block[0], n_items * item_size)
    if moved == NULL:
        with gil:
            raise MemoryError(f"Unable to allocate {n_items * item_size} bytes")
    block[0] = moved
    return 0
