"""Finds the codes of columns, for `data/columns.py`, and of a sparse table.

A number's code is its rank among its column's distinct values. Three ways give the same ranks:
small integers are looked up in a table; a column with few other values is hashed, and only those
values are sorted; any other is sorted whole.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memset

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.memory cimport Scratch, prefetch
from ..util.parallel cimport Stop
from ..util.sorting cimport bit_length, key_index, make_key, sort_keys, sort_values, value_t
from ..vector.lanes cimport Range, kernels
from .columns cimport OVERREAD_BYTES, Columns, code_t, code_width, padded, store_codes

# Each column's codes are padded to a multiple of this many bytes, and as many follow the last.
CODE_PADDING = OVERREAD_BYTES

cdef enum:
    # Hashing is given up on a column with more distinct values, or fewer rows for each.
    MAX_HASHED = (1 << 14) - 1
    MIN_ROWS_PER_VALUE = 8
    PROBED_ROWS = 64      # that may show that a way does not suit a column
    SMALL = 1 << 22       # an integer is small if it is nearer than this to zero
    BATCH = 4             # loads that go before their stores; see `radix_sort`
    MARKED_BATCHES = 256  # between looks at whether every integer in a range has been seen
    SAMPLE_STEP = 32      # between the rows that set a ruler, while that leaves as many of them
    MAX_DIGIT_BITS = 11   # that `sort_keys` takes in one pass
    AHEAD = 32            # rows whose ranks are fetched before they are written
    CACHED_ROWS = 1 << 20  # past this, to look up each float costs more than a ruler saves

cdef enum:
    # The rows of a table's `counts`, which have an entry for every column.
    N_VALUES
    N_MISSING
    WIDTH
    MOST_KEPT  # a column with more values than this is to be borrowed
    ZERO_CODE = WIDTH  # in its place, for a sparse table; -1 if every cell is stored


ctypedef fused cell_t:
    uint8_t
    uint32_t
    uint64_t


cdef struct Slot:
    uint64_t bits    # of the value, as a double
    uint32_t number  # in order of first sight, from 1; 0 in an empty slot


cdef class Coder:
    """One thread's buffers, and the size of the column that it coded last."""

    cdef Scratch scratch
    cdef Py_ssize_t n_rows, max_hashed
    cdef int slot_bits
    cdef Slot* slots      # a hash table of 2^slot_bits, at most a quarter full
    cdef uint64_t* keys
    cdef uint64_t* spare
    cdef uint32_t* codes  # the column's, before they are narrowed
    cdef void* seen       # the hashed values, in order of first sight
    cdef uint32_t* ranks  # of each of `seen`
    cdef uint32_t n_values, n_missing

    def __cinit__(self, Py_ssize_t n_rows):
        self.scratch = Scratch()
        self.n_rows = n_rows
        self.max_hashed = min(n_rows // MIN_ROWS_PER_VALUE, <Py_ssize_t>MAX_HASHED)
        self.slot_bits = bit_length(self.max_hashed) + 2
        self.slots = <Slot*>self.scratch.take_unset(1 << self.slot_bits, sizeof(Slot))
        self.keys = <uint64_t*>self.scratch.take_unset(n_rows, sizeof(uint64_t))
        self.spare = <uint64_t*>self.scratch.take_unset(n_rows, sizeof(uint64_t))
        self.codes = <uint32_t*>self.scratch.take_unset(n_rows, sizeof(uint32_t))
        self.seen = self.scratch.take_unset(self.max_hashed, sizeof(double))
        self.ranks = <uint32_t*>self.scratch.take_unset(self.max_hashed, sizeof(uint32_t))

    def code(self, columns, counts, codes, values):
        """Write some columns' `codes` and distinct `values` end to end. Return the two lengths.

        Each column is a row of adjacent floats. `counts` has their numbers of categories, -1 where
        numeric, and gets their numbers of values and of missing cells, and their codes' widths.
        """
        if values.itemsize == 4:
            return code_each[float](self, columns, counts, codes, values)
        return code_each[double](self, columns, counts, codes, values)


cdef inline uint64_t bits_of(value_t value) noexcept nogil:
    cdef uint32_t short_bits
    cdef uint64_t long_bits
    if value_t is float:
        memcpy(&short_bits, &value, 4)
        return short_bits
    else:
        memcpy(&long_bits, &value, 8)
        return long_bits


# The next three are written so that compilers vectorise the loops that call them, even on doubles.

cdef inline uint32_t is_nan(value_t value) noexcept nogil:
    return <float>value != <float>value


cdef inline uint32_t any_bits(value_t value) noexcept nogil:
    """0 for a positive zero, and for nothing else."""
    return <uint32_t>bits_of(value) | <uint32_t>(bits_of(value) >> 32)


cdef inline uint32_t to_integer(value_t value, int32_t offset) noexcept nogil:
    """A whole value plus `offset`, in the lowest 23 bits. Unlike a cast, it takes any value."""
    value += <value_t>(offset + (2.0**23 if value_t is float else 2.0**52))
    return <uint32_t>bits_of(value)


cdef Py_ssize_t sort_by_ruler(Coder coder, const value_t* values, Py_ssize_t n) noexcept nogil:
    """As `sort_values`, and write the sorted values to `spare`. Return -1 if they are too crowded.

    A value's place on a ruler has two digits, where its bits have three or more. The ruler is half
    as long again as a sample's range. The few values that share a place are sorted by insertion.
    """
    if n < SAMPLE_STEP or (value_t is float and n > CACHED_ROWS):
        return -1
    cdef int n_bits = 2 * min((bit_length(n) + 9) // 2, <int>MAX_DIGIT_BITS)
    cdef uint32_t nan_place = (1 << n_bits) - 1, n_nan = 0
    cdef float place, last = nan_place - 1
    cdef value_t value, low = INFINITY, high = -INFINITY, total = 0
    cdef Py_ssize_t i, at, n_known = 0, n_moves = 0
    cdef Py_ssize_t step = min(n // SAMPLE_STEP, <Py_ssize_t>SAMPLE_STEP)
    for i in range(n // step):
        value = values[i * step]
        if value == value:
            low, high = min(low, value), max(high, value)
            total, n_known = total + value, n_known + 1
    if n_known == 0:
        return -1
    # Many values lie between the mean and the nearer end. Those need several places each.
    cdef value_t mean = total / n_known, span = high - low
    if not min(mean - low, high - mean) * last > span * <value_t>(8 * n):
        return -1
    cdef value_t origin = low - span / 4, scale = last / (span + span / 2)
    cdef uint64_t* keys = coder.keys
    for i in range(n):
        place = <float>((values[i] - origin) * scale)
        place = place if place > 0 else 0
        place = place if place < last else last
        keys[i] = make_key(<int32_t>place | (nan_place & (0 - is_nan(values[i]))), i)
        n_nan += is_nan(values[i])
    if sort_keys(keys, coder.spare, n, n_bits) != keys:
        memcpy(keys, coder.spare, n * sizeof(uint64_t))
    cdef value_t* ordered = <value_t*>coder.spare
    for i in range(n - n_nan):
        ordered[i] = values[key_index(keys[i])] + <value_t>0
    for i in range(1, n - n_nan):
        if ordered[i - 1] <= ordered[i]:
            continue
        value, at = ordered[i], i
        while at > 0 and value < ordered[at - 1]:
            ordered[at], ordered[at - 1] = ordered[at - 1], value
            keys[at], keys[at - 1] = keys[at - 1], keys[at]
            at, n_moves = at - 1, n_moves + 1
            if n_moves > n:
                return -1
    return n - n_nan


cdef inline float float_of_key(uint64_t key) noexcept nogil:
    """The value that `sort_values` made it of, but that zero has no sign."""
    cdef uint32_t bits = key >> 32
    cdef float value
    bits ^= ((bits >> 31) - 1) | 0x80000000U
    memcpy(&value, &bits, 4)
    return value


cdef uint32_t rank_values(Coder coder, const value_t* values, Py_ssize_t n, uint32_t* ranks,
                          value_t* distinct) noexcept nogil:
    """Write each value's rank, NaN ranking last, and the distinct values. Return their number.

    `distinct` may be `values` itself.
    """
    cdef const uint64_t* keys = coder.keys
    cdef value_t* ordered = <value_t*>coder.spare
    cdef Py_ssize_t i, n_known = sort_by_ruler(coder, values, n)
    if n_known < 0:
        n_known = sort_values(values, n, coder.keys, coder.spare)
        for i in range(n_known):
            if value_t is float:
                ordered[i] = float_of_key(keys[i])
            else:
                ordered[i] = values[key_index(keys[i])] + <value_t>0
    cdef uint32_t n_distinct = 0
    cdef value_t previous = NAN
    for i in range(n_known):
        prefetch(ranks + key_index(keys[min(i + AHEAD, n_known - 1)]))
        n_distinct += ordered[i] != previous
        previous = ordered[i]
        ranks[key_index(keys[i])] = n_distinct - 1
    if n_known < n:
        for i in range(n):
            ranks[i] = ranks[i] if values[i] == values[i] else n_distinct
    if n_distinct == n_known:
        memcpy(distinct, ordered, n_known * sizeof(value_t))
        return n_distinct
    cdef Py_ssize_t at = 0
    for i in range(n_known):
        distinct[at] = ordered[i]
        at += ordered[i] != ordered[min(i + 1, n_known - 1)]
    return n_distinct


cdef inline bint round_values(const value_t* values, Py_ssize_t n, uint32_t* raised) noexcept nogil:
    """Write each value plus SMALL, or 0 for NaN. Return whether all others are small integers."""
    cdef uint32_t known_mask, misfit = 0
    cdef int32_t integer
    cdef Py_ssize_t i
    for i in range(n):
        integer, known_mask = to_integer(values[i], SMALL) & (2 * SMALL - 1), is_nan(values[i]) - 1
        misfit |= known_mask & (any_bits(<value_t>(integer - SMALL) - values[i]) | (integer == 0))
        raised[i] = known_mask & integer
    return misfit == 0


def to_bytes(const value_t[::1] cells, uint8_t[::1] out):
    """Narrow one or more cells into `out`. Return whether all are integers that fit."""
    cdef const value_t* values = &cells[0]
    cdef uint8_t* narrowed = &out[0]
    cdef uint32_t misfit = 0
    cdef int32_t integer
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            integer = to_integer(values[i], 0) & 255
            misfit |= any_bits(<value_t>integer - values[i])
            narrowed[i] = <uint8_t>integer
    return misfit == 0


cdef uint32_t rank_integers(code_t* codes, Py_ssize_t n, uint32_t low, uint32_t span,
                            uint8_t* occurs, uint32_t* ranks) noexcept nogil:
    """Replace integers by their ranks, and return how many are distinct.

    They lie within `span` from `low`, or just past it if missing. `occurs` gets which do occur.
    """
    cdef Py_ssize_t i, k, start = 0
    cdef uint32_t n_values = 0
    cdef size_t batch[BATCH]
    memset(occurs, 0, span)
    while start < n // BATCH and memchr(occurs, 0, span):
        for i in range(start, min(start + MARKED_BATCHES + span, n // BATCH)):
            for k in range(BATCH):
                batch[k] = codes[BATCH * i + k] - low
            for k in range(BATCH):
                occurs[batch[k]] = 1
        start += MARKED_BATCHES + span
    for i in range(n - n % BATCH, n):
        occurs[codes[i] - low] = 1
    for i in range(span):
        ranks[i], n_values = n_values, n_values + occurs[i]
    ranks[span] = n_values
    if n_values < span:
        for i in range(n):
            codes[i] = <code_t>ranks[codes[i] - low]
    elif low:
        for i in range(n):
            codes[i] -= <code_t>low
    return n_values


def rank_bytes(uint8_t[:, ::1] columns, Py_ssize_t n_rows, int32_t[::1] n_values):
    """Replace each column's bytes by their ranks. Return the distinct ones, end to end."""
    cdef uint8_t[::1] distinct = np.empty(len(columns) * min(n_rows, 256), np.uint8)
    cdef uint8_t occurs[256]
    cdef uint32_t ranks[257]
    cdef uint8_t* column
    cdef uint8_t low, high
    cdef Py_ssize_t i, j, at = 0
    with nogil:
        for j in range(columns.shape[0]):
            column, low, high = &columns[j, 0], 255, 0
            for i in range(n_rows):
                low, high = min(low, column[i]), max(high, column[i])
            n_values[j] = rank_integers(column, n_rows, low, high - low + 1, occurs, ranks)
            for i in range(high - low + 1):
                distinct[at + ranks[i]] = low + i
            at += n_values[j]
    return distinct.base[:at]


cdef bint rank_by_table(Coder coder, const value_t* values, value_t* distinct) noexcept nogil:
    """Set `coder.codes` and `coder.n_values`, and write the distinct values.

    Return False unless the known values are small integers, in a range no longer than the column.
    """
    cdef uint32_t* codes = coder.codes
    cdef uint32_t* ranks = <uint32_t*>coder.spare
    cdef Py_ssize_t i, n_rows = coder.n_rows
    if not (round_values(values, min(n_rows, <Py_ssize_t>PROBED_ROWS), codes)
            and round_values(values, n_rows, codes)):
        return False
    cdef Range found = kernels.code_range(codes, n_rows)
    cdef bint has_missing = found.low == 0
    if has_missing:
        found.low = kernels.codes_around(codes, n_rows, 1).high
    if not 0 <= found.high - found.low < n_rows:
        return False
    cdef uint32_t low = found.low, span = found.high - found.low + 1
    if has_missing:
        for i in range(n_rows):
            codes[i] = codes[i] if codes[i] else low + span
    coder.n_values = rank_integers(codes, n_rows, low, span, <uint8_t*>coder.keys, ranks)
    for i in range(span):
        distinct[ranks[i]] = <value_t>(low + i - SMALL)  # the last with each rank is the one seen
    return True


cdef bint rank_by_hash(Coder coder, const value_t* values, value_t* distinct) noexcept nogil:
    """The same by sorting only the distinct values. Return False if they are too many."""
    cdef Slot* slots = coder.slots
    cdef value_t* seen = <value_t*>coder.seen
    cdef uint32_t* codes = coder.codes
    cdef const uint32_t* ranks = coder.ranks
    cdef int shift = 64 - coder.slot_bits
    cdef uint64_t bits, at, mask = (1 << coder.slot_bits) - 1
    cdef Py_ssize_t i, n_seen = 0, n_rows = coder.n_rows
    cdef Py_ssize_t most_unrepeated = max(coder.max_hashed // 4, <Py_ssize_t>PROBED_ROWS)
    cdef double value
    memset(slots, 0, sizeof(Slot) << coder.slot_bits)
    for i in range(n_rows):
        value = values[i]
        memcpy(&bits, &value, 8)
        at = ((bits ^ (bits >> 32)) * GOLDEN_GAMMA) >> shift
        while slots[at].bits != bits and slots[at].number:
            at = (at + 1) & mask
        if not slots[at].number:
            if n_seen == coder.max_hashed or n_seen == i == most_unrepeated:
                return False
            seen[n_seen] = values[i]
            n_seen += 1
            slots[at] = Slot(bits, n_seen)
        codes[i] = slots[at].number - 1
    coder.n_values = rank_values(coder, seen, n_seen, coder.ranks, distinct)
    for i in range(n_rows):
        codes[i] = ranks[codes[i]]
    return True


cdef Py_ssize_t code_column(Coder coder, const value_t* values, int32_t n_categories, uint8_t* out,
                            value_t* distinct) noexcept nogil:
    """Write a column's codes, and a numeric one's distinct values. Return the bytes of the codes.

    `n_categories` is -1 if it is numeric. Sets `coder.n_values` and `coder.n_missing`.
    """
    cdef uint32_t* codes = coder.codes
    cdef uint32_t n_missing = 0, missing
    cdef Py_ssize_t i, n_rows = coder.n_rows
    if n_categories >= 0:
        coder.n_values = n_categories
        for i in range(n_rows):
            codes[i] = <int32_t>values[i] if 0 <= values[i] < n_categories else n_categories
    elif not (rank_by_table(coder, values, distinct) or rank_by_hash(coder, values, distinct)):
        coder.n_values = rank_values(coder, values, n_rows, codes, distinct)
    missing = coder.n_values
    for i in range(n_rows):
        n_missing += codes[i] == missing
    coder.n_missing = n_missing
    cdef int width = code_width(missing, n_missing > 0)
    memset(out + padded(n_rows * width) - 4, 0, 4)
    store_codes(out, width, codes, n_rows)
    return padded(n_rows * width)


cdef tuple code_each(Coder coder, const value_t[:, :] columns, int32_t[:, :] counts,
                     uint8_t[::1] codes, value_t[::1] distinct):
    cdef Py_ssize_t j, n_bytes = 0, n_kept = 0
    with nogil:
        for j in range(columns.shape[0]):
            n_bytes += code_column(coder, &columns[j, 0], counts[N_VALUES, j], &codes[n_bytes],
                                   &distinct[n_kept])
            if counts[N_VALUES, j] < 0 and <int32_t>coder.n_values <= counts[MOST_KEPT, j]:
                n_kept += coder.n_values
            counts[WIDTH, j] = code_width(coder.n_values, coder.n_missing > 0)
            counts[N_VALUES, j], counts[N_MISSING, j] = coder.n_values, coder.n_missing
    return n_bytes, n_kept


def transpose(const cell_t[:, :] cells, cell_t[:, :] out):
    """Copy `cells.T` to `out`, whose rows must be contiguous, a cache line of each at a time.

    The CPU must be little-endian.
    """
    cdef Py_ssize_t per_word = 8 // sizeof(cell_t), per_line = 8 * per_word
    cdef Py_ssize_t i, j, k, top = 0, n_rows = cells.shape[0]
    cdef uint64_t word
    with nogil:
        while top + per_line <= n_rows:
            for j in range(cells.shape[1]):
                # Rows may lie so far apart that the CPU would not fetch the next ones.
                prefetch(&cells[min(top + per_line + j % per_line, n_rows - 1), j])
                for i in range(8):
                    word = 0
                    for k in range(per_word):
                        word |= <uint64_t>cells[top + i * per_word + k, j] << 8 * sizeof(cell_t) * k
                    memcpy(&out[j, top] + i * per_word, &word, 8)
            top += per_line
        for j in range(cells.shape[1]):
            for i in range(top, n_rows):
                out[j, i] = cells[i, j]


def code_sparse(matrix, team):
    """Code a CSC matrix of floats, with ascending rows in each column and no stored zeros."""
    cdef Py_ssize_t n_rows = matrix.shape[0], n_columns = matrix.shape[1]
    starts = matrix.indptr.astype(np.int64)
    # One entry to spare, so that even an empty table's columns point somewhere.
    rows, codes = np.zeros((2, matrix.nnz + 1), np.int32)
    rows[:matrix.nnz] = matrix.indices
    values, counts = np.empty(matrix.nnz + n_columns, matrix.dtype), np.zeros((3, n_columns), "i4")
    coder, stop = Coder(int(np.diff(starts).max()) + 1), team.stop

    def code(task, thread):
        if values.itemsize == 4:
            rank_stored[float](coder, matrix.data, starts, n_rows, codes, values, counts, stop)
        else:
            rank_stored[double](coder, matrix.data, starts, n_rows, codes, values, counts, stop)

    team.run(code, 1)
    n_values, n_missing, zero_codes = counts
    return Columns(n_rows, codes.view(np.uint8), trim(values, n_values.sum()), n_values, n_missing,
                   np.zeros(n_columns, bool), (starts, rows, zero_codes))


cdef void rank_stored(Coder coder, const value_t[::1] cells, const int64_t[::1] starts,
                      Py_ssize_t n_rows, int32_t[::1] codes, value_t[::1] values,
                      int32_t[:, ::1] counts, Stop stop) noexcept:
    """Fill in a sparse table's `codes`, its distinct `values` end to end, and its `counts`.

    `counts` must start as zeros. `values` needs a place for each cell and each column.
    """
    cdef Py_ssize_t i, j, n, n_ranked, at = 0
    cdef value_t* column
    with nogil:
        for j in range(counts.shape[1]):
            if stop.requested:
                break
            column, n = &values[at], starts[j + 1] - starts[j]
            for i in range(n):
                column[i] = cells[starts[j] + i]
                counts[N_MISSING, j] += column[i] != column[i]
            column[n] = 0
            n_ranked = n + 1 if n < n_rows else n  # one zero stands for all that are not stored
            counts[N_VALUES, j] = rank_values(coder, column, n_ranked, coder.codes, column)
            counts[ZERO_CODE, j] = coder.codes[n] if n < n_rows else -1
            memcpy(&codes[starts[j]], coder.codes, n * sizeof(int32_t))
            at += counts[N_VALUES, j]


def trim(array, Py_ssize_t size):
    """The start of an array, copied if that frees most of it."""
    return array[:size].copy() if 2 * size <= len(array) else array[:size]
