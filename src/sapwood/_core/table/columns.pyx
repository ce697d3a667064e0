"""A coded table: each numeric value as its rank, each category as its index."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdint cimport uint64_t

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.sorting cimport value_t

FLOAT_TYPES = np.dtype(np.float32), np.dtype(np.float64)

cdef enum:
    CHECKED_ROWS = 4


cdef class Columns:
    """Read-only columns, made by `data/columns.py` and shared by all threads and trees.

    `codes` holds the columns end to end, each padded with zeros. `values` holds the distinct values
    of the numeric ones, end to end too, but for those that are in `borrowed` as an array of floats.
    `n_values`, `n_missing`, `nominal` and `widths` have an entry for each column. `stored` is None
    for a dense table. For a sparse one it is three arrays: where each column's stored cells start,
    their rows, and each column's code for zero.
    """

    def __cinit__(self, Py_ssize_t n_rows, codes, values, n_values, n_missing, nominal,
                  stored=None, widths=None, dict borrowed=None):
        if widths is None:  # as in the pickles of 0.1.0, no code has three bytes
            n_codes = n_values.astype(np.int64) + (n_missing > 0)
            widths = (1 + (n_codes > 1 << 8) + 2 * (n_codes > 1 << 16)).astype(np.int32)
        cdef const int64_t[::1] starts = None
        cdef const int32_t[::1] stored_rows = None, zeros = None
        if stored is not None:
            starts, stored_rows, zeros = self.stored = stored
        cdef const uint8_t[::1] code_bytes = codes
        cdef const uint8_t[::1] value_bytes = values.view(np.uint8)
        cdef const int32_t[::1] sizes = n_values, missing_counts = n_missing, code_widths = widths
        cdef const uint8_t[::1] is_nominal = nominal.view(np.uint8)
        cdef Py_ssize_t j, code_at = 0, value_at = 0, value_size = values.itemsize
        cdef Column* column
        self.n_rows, self.n_columns = n_rows, len(n_values)
        self.codes, self.values, self.widths, self.borrowed = codes, values, widths, borrowed or {}
        self.n_values, self.n_missing, self.nominal = n_values, n_missing, nominal
        self.scratch = Scratch()
        self.columns = <Column*>self.scratch.take(self.n_columns, sizeof(Column))
        for j in range(self.n_columns):
            column = &self.columns[j]
            column.n_values = sizes[j]
            column.has_missing = missing_counts[j] > 0
            column.nominal = is_nominal[j]
            column.is_float32 = value_size == 4
            column.width = code_widths[j]
            column.codes = &code_bytes[code_at]
            with cython.boundscheck(False):  # it may have none
                column.values = &value_bytes[value_at]
            if stored is None:
                code_at += padded(n_rows * column.width)
            else:
                column.stored_rows, column.zero, column.width = &stored_rows[starts[j]], zeros[j], 4
                column.n_stored = starts[j + 1] - starts[j]
                code_at += 4 * <Py_ssize_t>column.n_stored
            if column.nominal:
                self.max_categories = max(self.max_categories, sizes[j])
            elif borrowed and j in borrowed:
                borrow(column, borrowed[j], n_rows)
            else:
                value_at += sizes[j] * value_size
        if stored is not None:
            index_by_row(self, starts[self.n_columns])
        elif len(codes) < code_at + OVERREAD_BYTES:
            raise ValueError("the codes are too short")
        for array in (codes, values, n_values, n_missing, nominal):
            array.flags.writeable = False

    def __reduce__(self):
        return Columns, (
            self.n_rows, self.codes, self.values, self.n_values, self.n_missing, self.nominal,
            self.stored, self.widths, self.borrowed,
        )

    def decode(self, rows):
        """The given rows as a column-major matrix, as the schema made it."""
        rows = np.ascontiguousarray(rows, np.uint32)
        if len(rows) and rows.max() >= self.n_rows:
            raise IndexError("row out of range")
        matrix = np.empty((self.n_columns, len(rows)), self.values.dtype)
        if len(rows) == 0:
            return matrix.T
        codes = np.empty(len(rows), np.uint32)
        for j in range(self.n_columns):
            if matrix.itemsize == 4:
                decode_column[float](&self.columns[j], rows, codes, matrix[j])
            else:
                decode_column[double](&self.columns[j], rows, codes, matrix[j])
        return matrix.T

    def decode_stored(self):
        """A sparse table as the `data`, `indices` and `indptr` of a CSC matrix."""
        starts, rows, _ = self.stored
        sizes, codes = np.diff(starts), self.codes.view(np.uint32)[:starts[len(starts) - 1]]
        offsets = np.cumsum(self.n_values, dtype=np.int64) - self.n_values
        known = self.values if len(self.values) else np.zeros(1, self.values.dtype)
        values = known.take(np.repeat(offsets, sizes) + codes, mode="clip")
        values[codes == np.repeat(self.n_values, sizes)] = NAN
        return values, rows[:len(values)], starts

    def count_rows(self, Py_ssize_t j, weights=None):
        """How many rows have each of a column's values, or what those rows weigh."""
        cdef uint32_t[::1] rows = np.arange(self.n_rows, dtype=np.uint32)
        cdef uint32_t[::1] codes = np.empty(self.n_rows, np.uint32)
        n_values = self.n_values[j]
        gather(&self.columns[j], &rows[0], self.n_rows, &codes[0])
        return np.bincount(codes, weights, n_values)[:n_values]

    def checksum(self):
        """It differs for other rows, or the same in another order. It covers every cell's code, and
        the numbers in some rows: not `values`, which depends on what is borrowed."""
        cdef uint64_t checksum = mix_bytes(self.codes, 0)
        if self.stored is None:
            checksum = mix_numbers(self, checksum)
        else:
            for array in (*self.stored, self.values):
                checksum = mix_bytes(array.view(np.uint8), checksum)
        return checksum

    def emptied(self, emptied):
        """A copy in which these nominal columns have no categories, and every cell missing."""
        if self.stored is not None or not self.nominal[emptied].all():
            raise ValueError("only nominal columns can be emptied")
        n_values, n_missing = self.n_values.copy(), self.n_missing.copy()
        widths = self.widths.copy()
        n_values[emptied], n_missing[emptied], widths[emptied] = 0, self.n_rows, 1
        cdef Py_ssize_t j, end = 0
        parts = []
        for j in range(self.n_columns):
            start, end = end, end + padded(self.n_rows * self.columns[j].width)
            parts.append(self.codes[start:end])
        for j in emptied:
            parts[j] = np.zeros(padded(self.n_rows), np.uint8)
        codes = np.concatenate([*parts, np.zeros(OVERREAD_BYTES, np.uint8)])
        return Columns(self.n_rows, codes, self.values, n_values, n_missing, self.nominal, None,
                       widths, self.borrowed)


cdef int borrow(Column* column, cells, Py_ssize_t n_rows) except -1:
    if cells.shape != (n_rows,) or cells.dtype not in FLOAT_TYPES or not cells.flags.aligned:
        raise ValueError("only an aligned column of floats can be borrowed")
    cdef Py_buffer view
    PyObject_GetBuffer(cells, &view, PyBUF_STRIDES)
    column.values, column.step, column.is_float32 = view.buf, view.strides[0], view.itemsize == 4
    PyBuffer_Release(&view)
    return 0


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * GOLDEN_GAMMA
    return state ^ state >> 29


cpdef uint64_t mix_bytes(const uint8_t[::1] data, uint64_t state) noexcept:
    """Hash in eight lanes that do not wait for each other, so that it is as fast as the memory."""
    cdef uint64_t[8] lanes = [0, 1, 2, 3, 4, 5, 6, 7]
    cdef uint64_t word
    cdef Py_ssize_t i, k, n = data.shape[0]
    with nogil:
        for i in range(n // 64):
            for k in range(8):
                memcpy(&word, &data[64 * i + 8 * k], 8)
                lanes[k] = mix(lanes[k], word)
        for k in range(8):
            state = mix(state, lanes[k])
        for i in range(n - n % 64, n):
            state = mix(state, data[i])
    return state


cdef uint64_t mix_numbers(Columns table, uint64_t state) noexcept:
    cdef const Column* column
    cdef Py_ssize_t i, row
    cdef uint32_t code
    cdef uint64_t word
    cdef double number
    for column in table.columns[:table.n_columns]:
        for i in range(0 if column.nominal else CHECKED_ROWS):
            row = i * table.n_rows // CHECKED_ROWS
            code = code_at(column, row)
            if code < column.n_values:
                number = cell_of(column, row) if column.step else value_of(column, code)
                memcpy(&word, &number, 8)
                state = mix(state, word)
    return state


cdef int index_by_row(Columns table, Py_ssize_t n_stored) except -1:
    """Fill in `row_cells` and `row_starts`."""
    table.row_cells = <StoredCell*>table.scratch.take_unset(n_stored, sizeof(StoredCell))
    table.row_starts = <int64_t*>table.scratch.take(table.n_rows + 2, sizeof(int64_t))
    cdef int64_t* ends = table.row_starts + 1  # each row's start, until its cells are written
    cdef const Column* column
    cdef Py_ssize_t i, j, row
    with nogil:
        for i in range(n_stored):
            ends[table.columns[0].stored_rows[i] + 1] += 1
        for i in range(table.n_rows):
            ends[i + 1] += ends[i]
        for j in range(table.n_columns):
            column = &table.columns[j]
            for i in range(column.n_stored):
                row = column.stored_rows[i]
                table.row_cells[ends[row]] = StoredCell(j, (<const uint32_t*>column.codes)[i])
                ends[row] += 1
    return 0


cdef void decode_column(const Column* column, const uint32_t[::1] rows, uint32_t[::1] codes,
                        value_t[::1] out) noexcept:
    """Write the values of one or more rows to `out`, NaN where missing. `codes` is scratch."""
    cdef Py_ssize_t i
    with nogil:
        gather(column, &rows[0], rows.shape[0], &codes[0])
        for i in range(rows.shape[0]):
            if codes[i] == column.n_values:
                out[i] = NAN
            elif column.step:
                out[i] = cell_of(column, rows[i])
            else:
                out[i] = codes[i] if column.nominal else value_of(column, codes[i])
