from libc.stdint cimport uint32_t, uint8_t

from ..table.columns cimport Column, Columns
from ..util.memory cimport Scratch


cdef class BlockLayout:
    cdef Columns table
    cdef Py_ssize_t block_rows  # the most in a block; 0 if blocks would not pay
    cdef Py_ssize_t row_bytes
    cdef uint8_t* by_row        # a row-major copy of the codes, or NULL
    cdef Scratch scratch


cdef class Block:
    cdef BlockLayout layout
    cdef Column* columns
    cdef uint8_t* codes
    cdef uint8_t* fetched
    cdef uint32_t* origin       # each of its rows' number in the table
    cdef uint32_t* spare
    cdef Py_ssize_t n_loads, n_loads_by_row  # for `Grower.runs`
    cdef Scratch scratch

    cdef void load(self, uint32_t* rows, Py_ssize_t n, const uint8_t* unneeded) noexcept nogil
