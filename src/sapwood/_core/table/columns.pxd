from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from ..util.memory cimport Scratch
from ..util.sorting cimport last_up_to

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef struct Column:
    const void* codes   # one a row, `width` bytes each
    const void* values  # of a numeric column: the value of each code, ascending
    uint32_t n_values   # also the code of a missing value
    uint8_t width
    uint8_t single      # the values are float32
    uint8_t nominal
    uint8_t has_missing
    # A sparse column has codes, four bytes each, only for these rows, which ascend. Else NULL.
    const int32_t* stored_rows
    uint32_t n_stored
    uint32_t zero       # the code of the other rows


cdef class Columns:
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef readonly object codes, values, n_values, n_missing, nominal, stored
    cdef Column* columns
    cdef Py_ssize_t max_categories
    cdef Scratch scratch


cdef inline int code_width(uint32_t n_values, bint has_missing) noexcept nogil:
    cdef uint32_t n_codes = n_values + has_missing
    return 1 if n_codes <= 1 << 8 else 2 if n_codes <= 1 << 16 else 4


cdef inline double value_of(const Column* column, uint32_t code) noexcept nogil:
    if column.single:
        return (<const float*>column.values)[code]
    return (<const double*>column.values)[code]


cdef inline uint32_t count_up_to(const Column* column, double cut) noexcept nogil:
    """How many of the column's distinct values are `<= cut`."""
    cdef uint32_t low = 0, high = column.n_values, middle
    while low < high:
        middle = low + (high - low) // 2
        if column.nominal or value_of(column, middle) <= cut:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline uint32_t stored_code(const Column* column, int32_t row) noexcept nogil:
    cdef int32_t place = last_up_to(column.stored_rows, column.n_stored, row)
    if column.n_stored and column.stored_rows[place] == row:
        return (<const uint32_t*>column.codes)[place]
    return column.zero


cdef inline void gather_from(const code_t* codes, const uint32_t* rows, Py_ssize_t n,
                             uint32_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = codes[rows[i]]


cdef inline void gather(const Column* column, const uint32_t* rows, Py_ssize_t n,
                        uint32_t* out) noexcept nogil:
    """The codes of the given rows."""
    cdef Py_ssize_t i
    if column.stored_rows != NULL:
        for i in range(n):
            out[i] = stored_code(column, rows[i])
    elif column.width == 1:
        gather_from(<const uint8_t*>column.codes, rows, n, out)
    elif column.width == 2:
        gather_from(<const uint16_t*>column.codes, rows, n, out)
    else:
        gather_from(<const uint32_t*>column.codes, rows, n, out)


cdef inline void store_as(code_t* out, const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <code_t>codes[i]


cdef inline void store_codes(void* out, int32_t width, const uint32_t* codes,
                             Py_ssize_t n) noexcept nogil:
    if width == 1:
        store_as(<uint8_t*>out, codes, n)
    elif width == 2:
        store_as(<uint16_t*>out, codes, n)
    else:
        store_as(<uint32_t*>out, codes, n)


cdef inline Py_ssize_t padded(Py_ssize_t n_bytes) noexcept nogil:
    """The room that a column takes in a block, so that the next one is aligned."""
    return (n_bytes + 3) // 4 * 4
