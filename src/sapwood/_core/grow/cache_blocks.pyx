"""Blocks: a small subtree copies its rows' codes once, and then works within the cache.

Its rows lie far apart, so copying from the columns misses the cache for every cell. Where many
blocks will be needed, a row-major copy of the table makes that a few misses a row. A large table
goes without, as its memory matters more.
"""

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from ..split.params cimport SearchPlan
from ..table.columns cimport code_t, gather, padded, store_codes
from ..util.memory cimport prefetch

cdef enum:
    BLOCK_BYTES = 1 << 19
    SMALL_BLOCK_BYTES = 1 << 16
    BATCH = 64              # rows that are turned between the two layouts at a time
    BATCHES_PER_TASK = 256
    SQUARE = 8              # the side of a square of one-byte codes that is turned in registers
    # A block pays if the table has at most this many columns for each that a node reads.
    MAX_COLUMNS_PER_READ = 40
    CACHED_BYTES = 1 << 25  # one tree on a table up to this size gains too little from the copy
    MOST_COPIED_BYTES = 1 << 26


cdef class BlockLayout:
    """How the threads of one fit make their blocks."""

    def __cinit__(self, Columns table not None, SearchPlan plan, Py_ssize_t max_features,
                  Py_ssize_t n_trees, team):
        cdef Py_ssize_t j
        self.table, self.scratch = table, Scratch()
        for j in range(table.n_columns):
            self.row_bytes += table.columns[j].width
        # In a large table, a block too big for the cache still beats rows that lie far apart.
        self.block_rows = max(BLOCK_BYTES // self.row_bytes, 64, table.n_rows // 48)
        cdef Py_ssize_t n_bytes = table.n_rows * self.row_bytes
        cdef bint is_small = n_bytes < 2 * BLOCK_BYTES
        if is_small and 3 * max_features >= table.n_columns:  # it is soon repaid in the first cache
            self.block_rows = max(SMALL_BLOCK_BYTES // self.row_bytes, 2 * plan.batch_rows, 256)
        # Copying every column does not pay if nodes look at few of them, or all fit in cache.
        if (not plan.uses_blocks or table.n_columns > MAX_COLUMNS_PER_READ * max_features
                or 2 * self.block_rows > table.n_rows):
            self.block_rows = 0
        elif n_bytes <= MOST_COPIED_BYTES and (
                (n_trees > 1 and not is_small) or n_bytes > CACHED_BYTES):
            self.by_row = <uint8_t*>self.scratch.take(table.n_rows, self.row_bytes)
            team.run(self.copy_rows, 1 + table.n_rows // (BATCH * BATCHES_PER_TASK))

    def copy_rows(self, Py_ssize_t task, thread):
        cdef Py_ssize_t j, n, start = task * BATCH * BATCHES_PER_TASK
        cdef Py_ssize_t end = min(start + BATCH * BATCHES_PER_TASK, self.table.n_rows)
        cdef const Column* column
        cdef uint8_t* cells
        with nogil:
            while start < end:
                n, cells = min(end - start, 4 * BATCH), self.by_row + start * self.row_bytes
                for j in range(self.table.n_columns):
                    column = &self.table.columns[j]
                    copy_cells(cells, self.row_bytes, <uint8_t*>column.codes + start * column.width,
                               column.width, column.width, n)
                    cells += column.width
                start += n


cdef inline void copy_as(uint8_t* to, Py_ssize_t to_step, const uint8_t* source,
                         Py_ssize_t source_step, code_t unit, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        memcpy(to + i * to_step, source + i * source_step, sizeof(code_t))


cdef inline void copy_cells(uint8_t* to, Py_ssize_t to_step, const uint8_t* source,
                            Py_ssize_t source_step, int width, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if width == 1:
        copy_as[uint8_t](to, to_step, source, source_step, 0, n)
    elif width == 2:
        copy_as[uint16_t](to, to_step, source, source_step, 0, n)
    elif width == 3:
        for i in range(n):
            memcpy(to + i * to_step, source + i * source_step, 3)
    else:
        copy_as[uint32_t](to, to_step, source, source_step, 0, n)


cdef inline void swap_fields(uint64_t* words, int first, int distance,
                             uint64_t mask) noexcept nogil:
    cdef uint64_t moved = ((words[first] >> 8 * distance) ^ words[first + distance]) & mask
    words[first] ^= moved << 8 * distance
    words[first + distance] ^= moved


cdef inline void transpose_square(uint64_t* words) noexcept nogil:
    """Exchange byte i of word j with byte j of word i, on a little-endian CPU."""
    cdef int i
    for i in range(4):
        swap_fields(words, 2 * i, 1, 0x00FF00FF00FF00FFULL)
    for i in range(4):
        swap_fields(words, i + (i & 2), 2, 0x0000FFFF0000FFFFULL)
    for i in range(4):
        swap_fields(words, i, 4, 0x00000000FFFFFFFFULL)


cdef inline bint starts_square(const Column* columns, const uint8_t* unneeded,
                               Py_ssize_t n_left) noexcept nogil:
    """Whether the next SQUARE columns are all needed, and one byte wide."""
    cdef Py_ssize_t j
    for j in range(min(n_left, <Py_ssize_t>SQUARE)):
        if columns[j].width != 1 or unneeded[j]:
            return False
    return n_left >= SQUARE


cdef inline void copy_squares(const Column* columns, Py_ssize_t start, const uint8_t* cells,
                              Py_ssize_t row_bytes) noexcept nogil:
    """Copy a whole batch of rows into SQUARE such columns, from row `start` on."""
    cdef uint64_t words[SQUARE]
    cdef Py_ssize_t i, k
    for i in range(BATCH // SQUARE):
        for k in range(SQUARE):
            memcpy(&words[k], cells + (SQUARE * i + k) * row_bytes, SQUARE)
        transpose_square(words)
        for k in range(SQUARE):
            memcpy(<uint8_t*>columns[k].codes + start + SQUARE * i, &words[k], SQUARE)


cdef class Block:
    """One thread's block."""

    def __cinit__(self, BlockLayout layout not None):
        cdef Py_ssize_t n_columns = layout.table.n_columns, n_rows = layout.block_rows
        self.layout, self.scratch = layout, Scratch()
        self.columns = <Column*>self.scratch.take(n_columns, sizeof(Column))
        self.codes = <uint8_t*>self.scratch.take(n_rows * layout.row_bytes + 4 * n_columns + 4, 1)
        self.fetched = <uint8_t*>self.scratch.take(BATCH * (n_rows > 0), layout.row_bytes)
        self.origin = <uint32_t*>self.scratch.take(n_rows, sizeof(uint32_t))
        self.spare = <uint32_t*>self.scratch.take(n_rows, sizeof(uint32_t))

    cdef void load(self, uint32_t* rows, Py_ssize_t n, const uint8_t* unneeded) noexcept nogil:
        """Copy these rows' codes, but for the unneeded columns, and renumber the rows from 0."""
        cdef const Column* columns = self.layout.table.columns
        cdef Py_ssize_t i, j, n_columns = self.layout.table.n_columns
        cdef uint8_t* codes = self.codes
        for j in range(n_columns):
            self.columns[j] = columns[j]
            self.columns[j].codes = codes
            if unneeded[j]:
                continue
            if self.layout.by_row == NULL:
                gather(&columns[j], rows, n, self.spare)
                store_codes(codes, columns[j].width, self.spare, n)
            codes += padded(n * columns[j].width)
        self.n_loads += 1
        if self.layout.by_row != NULL:
            self.n_loads_by_row += 1
            load_by_row(self, rows, n, unneeded)
        for i in range(n):
            self.origin[i], rows[i] = rows[i], i


cdef void load_by_row(Block block, const uint32_t* rows, Py_ssize_t n,
                      const uint8_t* unneeded) noexcept nogil:
    cdef Py_ssize_t i, j, size, start = 0, row_bytes = block.layout.row_bytes
    cdef Py_ssize_t n_columns = block.layout.table.n_columns
    cdef const uint8_t* by_row = block.layout.by_row
    cdef const uint8_t* cells
    cdef const Column* column
    while start < n:
        size = min(n - start, <Py_ssize_t>BATCH)
        for i in range(size):
            cells = by_row + rows[min(start + i + 24, n - 1)] * row_bytes
            for j in range(0, min(row_bytes, 256), 64):
                prefetch(cells + j)
            prefetch(cells + row_bytes - 1)
            memcpy(block.fetched + i * row_bytes, by_row + rows[start + i] * row_bytes, row_bytes)
        cells, j = block.fetched, 0
        while j < n_columns:
            column = &block.columns[j]
            if size == BATCH and starts_square(column, unneeded + j, n_columns - j):
                copy_squares(column, start, cells, row_bytes)
                cells, j = cells + SQUARE, j + SQUARE
                continue
            if not unneeded[j]:
                copy_cells(<uint8_t*>column.codes + start * column.width, column.width, cells,
                           row_bytes, column.width, size)
            cells, j = cells + column.width, j + 1
        start += size
