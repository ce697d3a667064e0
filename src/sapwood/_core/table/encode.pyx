"""Turns a matrix into `Columns`, once for all the trees that will be grown on it.

A number's code is its rank among its column's distinct values. Three ways give the same ranks:
small integers are looked up in a table; a column with few other values is hashed, and only those
values are sorted; any other is sorted whole.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from ..util.sorting cimport bit_length, key_index, sort_values, value_t
from ..vector.lanes cimport Range
from .columns cimport OVERREAD_BYTES, Columns, code_width, padded, store_codes

cdef enum:
    # Hashing is given up on a column with more distinct values, or fewer rows for each.
    MAX_HASHED = 1 << 14
    MIN_ROWS_PER_VALUE = 8
    CELLS_PER_TASK = 1 << 16  # short columns go to a thread together, up to about this size
    PROBED_ROWS = 16          # a column is given up as small integers if these are not

cdef enum:
    # The rows of the `counts` of a sparse table, which has an entry in each for every column.
    N_VALUES
    N_MISSING
    ZERO_CODE  # -1 if every cell is stored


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
        self.seen = self.scratch.take(self.max_hashed, sizeof(double))
        self.ranks = <uint32_t*>self.scratch.take(self.max_hashed, sizeof(uint32_t))


cdef uint32_t rank_values(Coder coder, const value_t* values, Py_ssize_t n, uint32_t* ranks,
                          value_t* distinct) noexcept nogil:
    """Write each value's rank, NaN ranking last, and the distinct values. Return their number.

    `distinct` may be `values` itself.
    """
    cdef const uint64_t* keys = coder.keys
    cdef value_t* ordered = <value_t*>coder.spare
    cdef Py_ssize_t i, n_known = sort_values(values, n, coder.keys, coder.spare)
    cdef uint32_t rank = 0
    cdef value_t value
    for i in range(n_known):
        ordered[i] = values[key_index(keys[i])] + <value_t>0
    for i in range(n_known):
        value = ordered[i]
        rank += value != ordered[max(i - 1, 0)]
        ranks[key_index(keys[i])] = rank
    if n_known > 0:
        rank += 1
    if n_known < n:
        for i in range(n):
            ranks[i] = ranks[i] if values[i] == values[i] else rank
    cdef Py_ssize_t n_distinct = 0
    for i in range(n_known):
        distinct[n_distinct] = ordered[i]
        n_distinct += ordered[i] != ordered[min(i + 1, n_known - 1)]
    return rank


cdef inline bint round_values(const value_t* values, Py_ssize_t n, int32_t* integers,
                              Range* found) noexcept nogil:
    """Write the values as integers, and their range. Return whether all are small integers."""
    cdef value_t value, limit = 1 << 23
    cdef int32_t low = INT32_MAX, high = -INT32_MAX, inexact = 0
    cdef Py_ssize_t i
    for i in range(n):
        value = values[i] if values[i] < limit else limit
        value = value if value > -limit else -limit
        integers[i] = <int32_t>value
        inexact |= <value_t><int32_t>value != values[i]
    if not inexact:
        for i in range(n):
            low, high = min(low, integers[i]), max(high, integers[i])
    found[0] = Range(low, high)
    return not inexact


cdef bint rank_by_table(Coder coder, value_t* values, void* out) noexcept nogil:
    """Code a column of integers whose range is no longer than the column, as `code_column` does.

    Of any other column, return False.
    """
    cdef int32_t* integers = <int32_t*>coder.codes
    cdef uint32_t* ranks = <uint32_t*>coder.spare
    cdef Py_ssize_t i, n_values = 0, n_rows = coder.n_rows
    cdef Range found
    if not (round_values(values, min(n_rows, <Py_ssize_t>PROBED_ROWS), integers, &found)
            and round_values(values, n_rows, integers, &found)
            and found.high - found.low < n_rows):
        return False
    cdef Py_ssize_t low = found.low, span = found.high - low + 1
    memset(ranks, 0, span * sizeof(uint32_t))
    for i in range(n_rows):
        ranks[integers[i] - low] = 1
    for i in range(span):
        values[n_values] = <value_t>(low + i)
        ranks[i], n_values = n_values, n_values + ranks[i]
    if n_values < span:
        for i in range(n_rows):
            integers[i] = ranks[integers[i] - low]
    elif low:
        for i in range(n_rows):
            integers[i] -= <int32_t>low
    coder.n_values, coder.n_missing = n_values, 0
    store_codes(out, code_width(n_values, False), coder.codes, n_rows)
    return True


cdef bint rank_by_hash(Coder coder, value_t* values) noexcept nogil:
    """Rank a column by sorting only its distinct values, which are written over `values`.

    Sets `coder.codes` and `coder.n_values`. If the values are too many, returns False and leaves
    `values` as they were.
    """
    cdef Slot* slots = coder.slots
    cdef value_t* seen = <value_t*>coder.seen
    cdef uint32_t* codes = coder.codes
    cdef const uint32_t* ranks = coder.ranks
    cdef int shift = 64 - coder.slot_bits
    cdef uint64_t bits, at, mask = (1 << coder.slot_bits) - 1
    cdef Py_ssize_t i, n_seen = 0, n_rows = coder.n_rows
    cdef double value
    memset(slots, 0, sizeof(Slot) << coder.slot_bits)
    for i in range(n_rows):
        value = values[i]
        memcpy(&bits, &value, 8)
        at = ((bits ^ (bits >> 32)) * GOLDEN_GAMMA) >> shift
        while slots[at].bits != bits and slots[at].number:
            at = (at + 1) & mask
        if not slots[at].number:
            if n_seen == coder.max_hashed:
                return False
            seen[n_seen] = values[i]
            n_seen += 1
            slots[at] = Slot(bits, n_seen)
        codes[i] = slots[at].number - 1
    coder.n_values = rank_values(coder, seen, n_seen, coder.ranks, values)
    for i in range(n_rows):
        codes[i] = ranks[codes[i]]
    return True


cdef void code_column(Coder coder, value_t* values, int32_t n_categories, void* out) noexcept nogil:
    """Write a column's codes to `out`, and a numeric one's distinct values over `values`.

    `n_categories` is -1 if it is numeric. Sets `coder.n_values` and `coder.n_missing`.
    """
    cdef uint32_t* codes = coder.codes
    cdef uint32_t n_missing = 0, missing
    cdef Py_ssize_t i, n_rows = coder.n_rows
    if n_categories >= 0:
        coder.n_values = n_categories
        for i in range(n_rows):
            codes[i] = <int32_t>values[i] if 0 <= values[i] < n_categories else n_categories
    elif rank_by_table(coder, values, out):
        return
    elif not rank_by_hash(coder, values):
        coder.n_values = rank_values(coder, values, n_rows, codes, values)
    missing = coder.n_values
    for i in range(n_rows):
        n_missing += codes[i] == missing
    coder.n_missing = n_missing
    store_codes(out, code_width(missing, n_missing > 0), codes, n_rows)


cdef class Coding:
    """A table being coded. Each column has space for the widest codes until `compact`."""

    cdef uint8_t[::1] codes, values
    cdef const int32_t[::1] n_categories
    cdef int32_t[::1] n_values, n_missing
    cdef Py_ssize_t n_rows, n_columns, value_size, column_bytes, columns_per_task
    cdef dict coders

    def code_task(self, Py_ssize_t task, int thread):
        if thread not in self.coders:
            self.coders[thread] = Coder(self.n_rows)
        cdef Coder coder = self.coders[thread]
        cdef Py_ssize_t j, first = task * self.columns_per_task
        cdef void* values
        cdef void* out
        with nogil:
            for j in range(first, min(first + self.columns_per_task, self.n_columns)):
                values = &self.values[j * self.n_rows * self.value_size]
                out = &self.codes[j * self.column_bytes]
                if self.value_size == 4:
                    code_column(coder, <float*>values, self.n_categories[j], out)
                else:
                    code_column(coder, <double*>values, self.n_categories[j], out)
                self.n_values[j], self.n_missing[j] = coder.n_values, coder.n_missing

    cdef (Py_ssize_t, Py_ssize_t) compact(self) noexcept nogil:
        """Move the columns end to end. Return the bytes of codes and the number of values."""
        cdef Py_ssize_t j, size, code_at = 0, value_at = 0
        for j in range(self.n_columns):
            size = padded(self.n_rows * code_width(self.n_values[j], self.n_missing[j] > 0))
            if code_at < j * self.column_bytes:
                memmove(&self.codes[code_at], &self.codes[j * self.column_bytes], size)
            code_at += size
            if self.n_categories[j] < 0:
                size = self.n_values[j] * self.value_size
                memmove(&self.values[value_at], &self.values[j * self.n_rows * self.value_size],
                        size)
                value_at += size
        return code_at, value_at // self.value_size


def code_columns(matrix, n_categories, team):
    """Code a column-major float matrix, which is used up. `n_categories` is -1 where numeric."""
    if not (matrix.flags.f_contiguous and matrix.dtype in (np.float32, np.float64)):
        raise ValueError("code_columns needs a column-major float32 or float64 matrix")
    if len(n_categories) != matrix.shape[1]:
        raise ValueError("code_columns needs one category count for each column")
    cdef Coding coding = Coding()
    cdef Py_ssize_t n_code_bytes, n_kept
    coding.n_rows, coding.n_columns = matrix.shape
    values = matrix.T.reshape(-1)
    most_values = max(coding.n_rows, int(np.max(n_categories)))
    coding.column_bytes = padded(coding.n_rows * code_width(most_values, True))
    codes = np.empty(coding.n_columns * coding.column_bytes + OVERREAD_BYTES, np.uint8)
    n_values, n_missing = np.empty((2, coding.n_columns), np.int32)
    coding.codes, coding.values, coding.value_size = codes, values.view(np.uint8), values.itemsize
    coding.n_categories, coding.n_values, coding.n_missing = n_categories, n_values, n_missing
    coding.columns_per_task = 1 + CELLS_PER_TASK // coding.n_rows
    coding.coders = {}
    team.run(coding.code_task, 1 + (coding.n_columns - 1) // coding.columns_per_task)
    coding.coders.clear()
    with nogil:
        n_code_bytes, n_kept = coding.compact()
    codes[n_code_bytes:n_code_bytes + OVERREAD_BYTES] = 0
    return Columns(coding.n_rows, trim(codes, n_code_bytes + OVERREAD_BYTES), trim(values, n_kept),
                   n_values, n_missing, np.asarray(n_categories) >= 0)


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


cdef trim(array, Py_ssize_t size):
    """The start of an array, copied if that frees most of it."""
    return array[:size].copy() if 2 * size <= len(array) else array[:size]
