# One column of the coded table, and how kernels read it.
#
# A cell's code is the rank of its number among the column's distinct values, or the index of its
# category. A missing cell has the code `n_values`, one past the others. A dense column has a code
# for each row. A sparse one has codes only for its stored cells; all its other cells are zero.
#
# A column that is "borrowed" has so many distinct values that they would be a second copy of it. It
# points to the caller's own cells instead, and a number is found by its row and not by its code.

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from ..util.memory cimport Scratch
from ..util.sorting cimport last_up_to

cdef enum:
    OVERREAD_BYTES = 4  # `gather_lanes` loads a whole word for each code, so these follow the last


ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef struct Column:
    const void* codes   # one for each row or stored cell
    const void* values  # of a numeric column: the value of each code, ascending
    Py_ssize_t step     # 0, unless `values` are borrowed cells: then the bytes between two rows
    uint32_t n_values   # distinct known values, or categories; also the code of a missing value
    uint8_t width       # the bytes in a code: 1 to 4, and always 4 if sparse
    uint8_t is_float32  # the type of `values`; otherwise float64
    uint8_t nominal
    uint8_t has_missing
    const int32_t* stored_rows  # the rows of the stored cells, ascending; NULL if dense
    uint32_t n_stored
    uint32_t zero       # the code of the cells that are not stored


cdef struct StoredCell:
    int32_t feature
    uint32_t code


cdef class Columns:
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef readonly object codes, values, n_values, n_missing, nominal, stored, widths
    cdef readonly dict borrowed
    cdef Column* columns
    cdef Py_ssize_t max_categories  # of any nominal column; 0 if there is none
    # A sparse table's stored cells again, row after row, and where each row's start.
    cdef StoredCell* row_cells
    cdef int64_t* row_starts
    cdef Scratch scratch


cdef inline int code_width(uint32_t n_values, bint has_missing) noexcept nogil:
    """The fewest bytes that hold each of a column's codes."""
    cdef uint32_t n_codes = n_values + has_missing
    return 1 if n_codes <= 1 << 8 else 2 if n_codes <= 1 << 16 else 3 if n_codes <= 1 << 24 else 4


cdef inline double value_of(const Column* column, uint32_t code) noexcept nogil:
    """The number that a code stands for. The column must be numeric and not borrowed, and the code
    not missing."""
    if column.is_float32:
        return (<const float*>column.values)[code]
    return (<const double*>column.values)[code]


cdef inline double cell_of(const Column* column, Py_ssize_t row) noexcept nogil:
    """A row's number in a borrowed column. As in `values`, zero has no sign."""
    cdef const char* cell = <const char*>column.values + row * column.step
    return ((<const float*>cell)[0] if column.is_float32 else (<const double*>cell)[0]) + 0.0


cdef inline uint32_t count_up_to(const Column* column, double cut) noexcept nogil:
    """How many of the column's distinct values are `<= cut`. Of a nominal column, all."""
    cdef uint32_t low = 0, high = column.n_values, middle
    while low < high:
        middle = low + (high - low) // 2
        if column.nominal or value_of(column, middle) <= cut:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline uint32_t stored_code(const Column* column, int32_t row) noexcept nogil:
    """A row's code in a sparse column, found by binary search."""
    cdef int32_t place = last_up_to(column.stored_rows, column.n_stored, row)
    if column.n_stored and column.stored_rows[place] == row:
        return (<const uint32_t*>column.codes)[place]
    return column.zero


cdef inline uint32_t code_mask(const Column* column) noexcept nogil:
    """A code's bits in the word that starts with it. The CPU must be little-endian."""
    return UINT32_MAX >> (32 - 8 * column.width)


cdef inline uint32_t code_at(const Column* column, size_t row) noexcept nogil:
    """A row's code in a dense column, without a branch on its width."""
    cdef uint32_t word
    memcpy(&word, <const uint8_t*>column.codes + row * column.width, OVERREAD_BYTES)
    return word & code_mask(column)


cdef inline void gather_from(const code_t* codes, const uint32_t* rows, Py_ssize_t n,
                             uint32_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = codes[rows[i]]


cdef inline void gather(const Column* column, const uint32_t* rows, Py_ssize_t n,
                        uint32_t* out) noexcept nogil:
    """Write the codes of `rows[:n]` to `out`."""
    cdef Py_ssize_t i
    if column.stored_rows != NULL:
        for i in range(n):
            out[i] = stored_code(column, rows[i])
    elif column.width == 1:
        gather_from(<const uint8_t*>column.codes, rows, n, out)
    elif column.width == 2:
        gather_from(<const uint16_t*>column.codes, rows, n, out)
    else:
        for i in range(n):
            out[i] = code_at(column, rows[i])


cdef inline void store_as(code_t* out, const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <code_t>codes[i]


cdef inline void store_codes(void* out, int32_t width, const uint32_t* codes,
                             Py_ssize_t n) noexcept nogil:
    """Narrow `codes[:n]` to `width` bytes each, into `out`."""
    cdef Py_ssize_t i
    if width == 1:
        store_as(<uint8_t*>out, codes, n)
    elif width == 2:
        store_as(<uint16_t*>out, codes, n)
    elif width == 3:
        for i in range(n):
            memcpy(<uint8_t*>out + 3 * i, codes + i, 3)
    else:
        store_as(<uint32_t*>out, codes, n)


cdef inline Py_ssize_t padded(Py_ssize_t n_bytes) noexcept nogil:
    """The bytes that a column takes in a block, so that the next one is aligned."""
    return (n_bytes + 3) // 4 * 4
