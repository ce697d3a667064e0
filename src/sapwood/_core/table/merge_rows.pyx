"""Finds the rows of a dense table that have the same codes, so that a tree can grow on one of each.

A row's key is its codes, read as the digits of one number. Where that would overflow, the keys so
far are replaced by their numbers among the distinct ones. So equal keys always mean equal rows.
"""

from libc.stdint cimport UINT64_MAX, int32_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

import math

import numpy as np

from ..util.bits cimport GOLDEN_GAMMA
from ..util.sorting cimport bit_length
from .columns cimport OVERREAD_BYTES, Column, Columns, code_at, gather, padded, store_codes

cdef enum:
    MIN_ROWS = 1024     # a smaller table grows in no time anyway
    SAMPLE_FACTOR = 12  # times the root of the rows: a sample in which twins would meet 72 times
    MIN_REPEATS = 36    # in that sample, for the whole table to be tried
    CHUNK = 1024


cdef struct Numbering:
    # Of keys, in order of first sight.
    Py_ssize_t n, limit
    int hash_bits     # 0 if the keys are so small that each is its own slot
    uint32_t* slots   # one more than a key's number, or 0
    uint64_t* keys    # by number
    uint32_t* firsts  # by number: where it first occurs


def merge_rows(Columns table not None, labels, Py_ssize_t n_classes, Py_ssize_t n_copies=1):
    """The table of distinct rows, each row's number in it, and each of its rows' number in `table`.

    Rows with different `labels`, if given, are distinct. None unless merging halves the table.
    Each row is followed by copies, up to `n_copies` in all, but no more than it stands for.
    """
    cdef Py_ssize_t n = table.n_rows
    if n < MIN_ROWS or table.stored is not None or table.borrowed or table.n_values.max() > n // 2:
        return None
    size = min(SAMPLE_FACTOR * math.isqrt(n), n)
    sample = np.random.default_rng(0).choice(n, size, replace=False, shuffle=False)
    if number_rows(table, labels, n_classes, sample.astype(np.uint32), size - MIN_REPEATS) is None:
        return None
    found = number_rows(table, labels, n_classes, None, n // 2)
    if found is None:
        return None
    numbers, firsts = found
    if n_copies > 1:
        sizes = np.minimum(np.bincount(numbers), n_copies)
        numbers = (np.cumsum(sizes) - sizes).astype(np.uint32)[numbers]
        firsts = firsts.repeat(sizes)
    return (take_rows(table, firsts), numbers, firsts) if 2 * len(firsts) <= n else None


cdef object number_rows(Columns table, const int32_t[::1] labels, Py_ssize_t n_classes,
                        const uint32_t[::1] rows, Py_ssize_t limit):
    """Number the distinct rows among `rows`, which are all if None.

    Return each one's number, and where each number first occurs; or None if they are over `limit`.
    """
    cdef Py_ssize_t i, j = 0, first, start, size, n = table.n_rows if rows is None else len(rows)
    cdef uint32_t[::1] numbers = np.empty(n, np.uint32), firsts = np.empty(limit + 1, np.uint32)
    cdef uint32_t[::1] slots = np.empty(2 << bit_length(limit), np.uint32)
    cdef uint64_t[::1] distinct = np.empty(limit + 1, np.uint64)
    cdef uint64_t keys[CHUNK]
    cdef uint64_t n_keys
    cdef Numbering found = Numbering(1 if labels is None else n_classes, limit, 0, &slots[0],
                                     &distinct[0], &firsts[0])
    with nogil:
        for i in range(n):
            numbers[i] = 0 if labels is None else labels[i if rows is None else rows[i]]
        while j < table.n_columns:
            first, n_keys = j, found.n
            while j < table.n_columns and n_keys <= UINT64_MAX // count_codes(&table.columns[j]):
                n_keys *= count_codes(&table.columns[j])
                j += 1
            found.n, start = 0, 0
            found.hash_bits = 0 if n_keys <= <uint64_t>slots.shape[0] else bit_length(limit) + 1
            memset(found.slots, 0, min(n_keys, <uint64_t>slots.shape[0]) * sizeof(uint32_t))
            while start < n and found.n <= limit:
                size = min(n - start, <Py_ssize_t>CHUNK)
                for i in range(size):
                    keys[i] = numbers[start + i]
                for i in range(first, j):
                    append_digits(table.columns[i], NULL if rows is None else &rows[start], start,
                                  size, keys)
                number_keys(&found, keys, start, size, &numbers[start])
                start += size
            if found.n > limit:
                break
    return None if found.n > limit else (numbers.base, firsts.base[:found.n].copy())


cdef inline uint64_t count_codes(const Column* column) noexcept nogil:
    return <uint64_t>column.n_values + 1


cdef void append_digits(Column column, const uint32_t* rows, Py_ssize_t start, Py_ssize_t n,
                        uint64_t* keys) noexcept nogil:
    """Append to the keys the codes of `rows` or, if that is NULL, of the rows from `start` on."""
    cdef uint64_t base = count_codes(&column)
    cdef Py_ssize_t i
    for i in range(n):
        keys[i] = keys[i] * base + code_at(&column, start + i if rows == NULL else rows[i])


cdef void number_keys(Numbering* numbering, const uint64_t* keys, Py_ssize_t start, Py_ssize_t n,
                      uint32_t* numbers) noexcept nogil:
    """Number the keys of the rows from `start` on, but stop at one over the limit."""
    cdef Numbering found = numbering[0]
    cdef uint64_t slot, mask = (<uint64_t>1 << found.hash_bits) - 1
    cdef Py_ssize_t i
    for i in range(n):
        slot = keys[i]
        if found.hash_bits:
            slot *= GOLDEN_GAMMA
            slot = (slot ^ slot >> 32) * GOLDEN_GAMMA >> (64 - found.hash_bits)
            while found.slots[slot] and found.keys[found.slots[slot] - 1] != keys[i]:
                slot = (slot + 1) & mask
        if not found.slots[slot]:
            found.keys[found.n], found.firsts[found.n] = keys[i], start + i
            found.n += 1
            if found.n > found.limit:
                break
            found.slots[slot] = found.n
        numbers[i] = found.slots[slot] - 1
    numbering.n = found.n


cdef Columns take_rows(Columns table, const uint32_t[::1] rows):
    """A table of these rows, which must hold every value. It keeps the counts of missing cells."""
    cdef Py_ssize_t j, size = 0, n = rows.shape[0]
    cdef uint32_t[::1] column = np.empty(n, np.uint32)
    for j in range(table.n_columns):
        size += padded(n * table.columns[j].width)
    cdef uint8_t[::1] codes = np.zeros(size + OVERREAD_BYTES, np.uint8)
    size = 0
    with nogil:
        for j in range(table.n_columns):
            gather(&table.columns[j], &rows[0], n, &column[0])
            store_codes(&codes[size], table.columns[j].width, &column[0], n)
            size += padded(n * table.columns[j].width)
    return Columns(n, codes.base, table.values, table.n_values, table.n_missing, table.nominal,
                   None, table.widths)
