"""Turns the rows of a dense or sparse matrix into the keys of a `Tile`."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyObject_GetBuffer
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memset

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.sorting cimport last_up_to

from ..table.sparse_rows import SparseRows

cdef enum:
    BAND_ROWS = 64           # read column by column, while their keys stay in the cache
    MIN_VECTOR_FEATURES = 8  # a shorter row is not worth a loop of its own

cdef enum:
    # What reading may find.
    ROUNDED = 1
    MISSING = 2
    OUT_OF_RANGE = 4

cdef tuple FLOAT_TYPES = (np.dtype(np.float32), np.dtype(np.float64))


cdef int open_source(Source* source, matrix, Py_buffer* view) except -1:
    """Check a matrix and point `source` at it. Its `n_features` and `n_categories` must be set.

    On success the caller must release `view`. The matrix must outlive the source.
    """
    cdef const int32_t[::1] features
    cdef const int64_t[::1] starts
    cdef tuple shape = matrix.shape
    if len(shape) != 2 or <Py_ssize_t>shape[1] != source.n_features:
        raise ValueError("the rows have the wrong shape")
    if matrix.dtype not in FLOAT_TYPES:
        raise ValueError("the rows have the wrong type")
    source.n_rows, source.starts = shape[0], NULL
    if isinstance(matrix, SparseRows):
        if source.n_categories != NULL:
            raise ValueError("sparse rows cannot hold categories")
        features, starts, matrix = matrix.features, matrix.starts, matrix.values
        source.features, source.starts = &features[0] if len(features) else NULL, &starts[0]
    PyObject_GetBuffer(matrix, view, PyBUF_RECORDS_RO)
    source.cells, source.item_size = <const char*>view.buf, view.itemsize
    source.row_stride, source.column_stride = view.strides[0], view.strides[view.ndim - 1]
    return 0


cdef inline uint32_t findings(value_t value) noexcept nogil:
    if value_t is float:
        return MISSING * (value != value)
    else:
        return MISSING * (value != value) | ROUNDED * ((<float>value != value) & (value == value))


cdef inline uint32_t read_numbers(const value_t* first, Py_ssize_t stride, Py_ssize_t n,
                                  uint32_t* keys, Py_ssize_t key_step) noexcept nogil:
    """Make keys of `n` numbers that are `stride` bytes apart. Return what was found."""
    cdef uint32_t found = 0
    cdef Py_ssize_t i
    cdef value_t value
    for i in range(n):
        value = (<const value_t*>(<const char*>first + i * stride))[0]
        keys[i * key_step] = number_key(value)
        found |= findings(value)
    return found


cdef inline uint32_t read_categories(const value_t* first, Py_ssize_t stride, Py_ssize_t n,
                                     uint32_t* keys, Py_ssize_t key_step,
                                     int32_t n_categories) noexcept nogil:
    cdef uint32_t found = 0
    cdef Py_ssize_t i
    cdef double value
    for i in range(n):
        value = (<const value_t*>(<const char*>first + i * stride))[0]
        if 0 <= value < n_categories:
            keys[i * key_step] = <int32_t>value + 1
        else:
            keys[i * key_step] = 0
            found |= OUT_OF_RANGE if value == value else MISSING
    return found


cdef uint32_t read_dense(const value_t* first, Tile* tile) noexcept nogil:
    """Fill the tile from the cell `first` on. Return what was found."""
    cdef Source source = tile.source
    cdef Py_ssize_t i, j, n, start = 0, width = tile.width
    cdef const value_t* cell
    cdef uint32_t* keys
    cdef uint32_t found = 0
    for i in range(tile.n_rows):
        tile.keys[i * width] = 0
    if (source.n_categories == NULL and source.column_stride == sizeof(value_t)
            and source.n_features >= MIN_VECTOR_FEATURES):
        for i in range(tile.n_rows):
            cell = <const value_t*>(<const char*>first + i * source.row_stride)
            found |= read_numbers(cell, sizeof(value_t), width - 1, tile.keys + i * width + 1, 1)
        return found
    while start < tile.n_rows:
        n = min(tile.n_rows - start, <Py_ssize_t>BAND_ROWS)
        for j in range(source.n_features):
            cell = <const value_t*>(<const char*>first + start * source.row_stride
                                    + j * source.column_stride)
            keys = tile.keys + start * width + j + 1
            if source.n_categories == NULL or source.n_categories[j] < 0:
                found |= read_numbers(cell, source.row_stride, n, keys, width)
            else:
                found |= read_categories(cell, source.row_stride, n, keys, width,
                                         source.n_categories[j])
        start += n
    return found


cdef inline double number_in(const Source* source, Py_ssize_t offset) noexcept nogil:
    """The number that is `offset` bytes into the cells."""
    if source.item_size == 4:
        return (<const float*>(source.cells + offset))[0]
    return (<const double*>(source.cells + offset))[0]


cdef uint32_t scatter(Tile* tile, bint clearing) noexcept nogil:
    """Write a sparse tile's stored cells over its zeros, or take them away again."""
    cdef const Source* source = &tile.source
    cdef const int64_t* starts = source.starts + tile.first_row
    cdef Py_ssize_t i, k
    cdef uint32_t found = 0
    cdef double value
    for i in range(tile.n_rows):
        for k in range(starts[i], starts[i + 1]):
            value = 0 if clearing else number_in(source, k * source.item_size)
            tile.keys[i * tile.width + source.features[k] + 1] = number_key(value)
            found |= findings(value)
    return found


cdef void fill_with_zeros(Tile* tile, Py_ssize_t n_rows) noexcept nogil:
    cdef uint32_t* keys = tile.keys
    cdef Py_ssize_t i
    for i in range(n_rows * tile.width):
        keys[i] = float_place(0)
    for i in range(n_rows):
        keys[i * tile.width] = 0


cdef bint read_tile(Tile* tile, Py_ssize_t first_row, Py_ssize_t n_rows) noexcept nogil:
    """Move the tile to these rows. Return False if a category is out of range.

    A new tile has `n_rows` 0. It is never moved to more rows than it had.
    """
    cdef const Source* source = &tile.source
    cdef const char* first
    cdef uint32_t found
    if source.starts != NULL and tile.n_rows:
        scatter(tile, True)
    elif source.starts != NULL:
        fill_with_zeros(tile, n_rows)
    tile.first_row, tile.n_rows = first_row, n_rows
    if source.starts != NULL:
        found = scatter(tile, False)
    else:
        first = source.cells + first_row * source.row_stride
        if source.item_size == 4:
            found = read_dense(<const float*>first, tile)
        else:
            found = read_dense(<const double*>first, tile)
    tile.is_exact = not found & ROUNDED
    tile.is_complete = not found & MISSING
    return not found & OUT_OF_RANGE


cdef void find_twins(const Tile* tile, int32_t* twins, int32_t* table) noexcept nogil:
    """For each row, an earlier one with the same keys that is its own twin, or else itself.

    `table` is scratch, with two slots a row. Rows that hash alike may hide a twin from each other.
    """
    cdef Py_ssize_t i, j, slot, width = tile.width, n_slots = 2 * tile.n_rows
    cdef const uint32_t* row
    cdef uint64_t mixed
    memset(table, 0xFF, n_slots * sizeof(int32_t))
    for i in range(tile.n_rows):
        row, mixed = tile.keys + i * width, 0
        for j in range(1, width):
            mixed = (mixed + row[j]) * GOLDEN_GAMMA
        slot = ((mixed ^ mixed >> 32) * GOLDEN_GAMMA >> 32) * n_slots >> 32
        if table[slot] < 0 or memcmp(row, tile.keys + table[slot] * width, width * sizeof(int32_t)):
            table[slot] = i
        twins[i] = table[slot]


cdef double number_at(const Tile* tile, const uint32_t* key) noexcept nogil:
    """The number that one of the tile's keys was made from."""
    cdef const Source* source = &tile.source
    cdef Py_ssize_t row = (key - tile.keys) // tile.width, slot = (key - tile.keys) % tile.width
    if slot == tile.shuffled_slot:
        row = tile.shuffled_rows[row]
    row += tile.first_row
    if source.starts == NULL:
        return number_in(source, row * source.row_stride + (slot - 1) * source.column_stride)
    cdef Py_ssize_t place = source.starts[row], n_stored = source.starts[row + 1] - place
    if n_stored:
        place += last_up_to(source.features + place, n_stored, slot - 1)
        if source.features[place] == slot - 1:
            return number_in(source, place * source.item_size)
    return 0
