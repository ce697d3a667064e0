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
from .columns cimport OVERREAD_BYTES, Column, Columns, gather, padded, store_codes

cdef enum:
    MIN_ROWS = 1024     # a smaller table grows in no time anyway
    SAMPLE_FACTOR = 12  # times the root of the rows: a sample in which twins would meet 72 times
    MIN_REPEATS = 36    # in that sample, for the whole table to be tried
    CHUNK = 1024


def merge_rows(Columns table not None, labels, Py_ssize_t n_classes, Py_ssize_t n_copies=1):
    """The table of distinct rows, each row's number in it, and each of its rows' number in `table`.

    Rows with different `labels`, if given, are distinct. None unless merging halves the table.
    Each row is followed by copies, up to `n_copies` in all, but no more than it stands for.
    """
    cdef Py_ssize_t n = table.n_rows
    if n < MIN_ROWS or table.stored is not None or table.n_values.max() > n // 2:
        return None
    size = min(SAMPLE_FACTOR * math.isqrt(n), n)
    sample = np.random.default_rng(0).choice(n, size, replace=False, shuffle=False)
    if number_rows(table, labels, n_classes, sample.astype(np.uint32), size - MIN_REPEATS) is None:
        return None
    found = number_rows(table, labels, n_classes, np.arange(n, dtype=np.uint32), n // 2)
    if found is None:
        return None
    numbers, firsts = found
    if n_copies > 1:
        sizes = np.minimum(np.bincount(numbers), n_copies)
        numbers, firsts = (np.cumsum(sizes) - sizes).astype(np.uint32)[numbers], firsts.repeat(sizes)
    return (take_rows(table, firsts), numbers, firsts) if 2 * len(firsts) <= n else None


cdef object number_rows(Columns table, const int32_t[::1] labels, Py_ssize_t n_classes,
                        const uint32_t[::1] rows, Py_ssize_t limit):
    """Number the distinct rows among `rows`. Return each one's number, and where each number first
    occurs; or None if there are more than `limit`.
    """
    cdef Py_ssize_t i, j = 0, first, n = rows.shape[0], n_distinct = 1
    cdef uint64_t[::1] keys = np.empty(n, np.uint64)
    cdef uint32_t[::1] numbers = np.zeros(n, np.uint32), firsts = np.empty(limit + 1, np.uint32)
    cdef uint32_t[::1] slots = np.empty(2 << bit_length(limit), np.uint32)
    cdef uint64_t n_keys
    with nogil:
        if labels is not None:
            for i in range(n):
                numbers[i] = labels[rows[i]]
            n_distinct = n_classes
        while j < table.n_columns:
            first, n_keys = j, n_distinct
            while j < table.n_columns and n_keys <= UINT64_MAX // count_codes(&table.columns[j]):
                n_keys *= count_codes(&table.columns[j])
                j += 1
            make_keys(table.columns + first, j - first, &rows[0], n, &numbers[0], &keys[0])
            if n_keys <= <uint64_t>slots.shape[0]:
                n_distinct = number_small_keys(&keys[0], n, n_keys, limit, &slots[0], &numbers[0],
                                               &firsts[0])
            else:
                n_distinct = number_keys(&keys[0], n, limit, &slots[0], &numbers[0], &firsts[0])
            if n_distinct > limit:
                break
    if n_distinct > limit:
        return None
    return numbers.base, firsts.base[:n_distinct].copy()


cdef inline uint64_t count_codes(const Column* column) noexcept nogil:
    return <uint64_t>column.n_values + 1


cdef void make_keys(const Column* columns, Py_ssize_t n_columns, const uint32_t* rows, Py_ssize_t n,
                    const uint32_t* numbers, uint64_t* keys) noexcept nogil:
    """Append these columns' codes, as digits, to the rows' numbers."""
    cdef uint32_t codes[CHUNK]
    cdef Py_ssize_t i, j, size, start = 0
    cdef uint64_t base
    while start < n:
        size = min(n - start, <Py_ssize_t>CHUNK)
        for i in range(start, start + size):
            keys[i] = numbers[i]
        for j in range(n_columns):
            gather(&columns[j], rows + start, size, codes)
            base = count_codes(&columns[j])
            for i in range(size):
                keys[start + i] = keys[start + i] * base + codes[i]
        start += size


cdef Py_ssize_t number_keys(const uint64_t* keys, Py_ssize_t n, Py_ssize_t limit, uint32_t* slots,
                            uint32_t* numbers, uint32_t* firsts) noexcept nogil:
    """Number the keys by hashing, and return how many there are; but stop at one over `limit`.

    A slot holds one more than the place where its key first occurs, or 0.
    """
    cdef int n_bits = bit_length(limit) + 1
    cdef uint64_t slot, mask = (<uint64_t>1 << n_bits) - 1
    cdef Py_ssize_t i, n_distinct = 0
    memset(slots, 0, sizeof(uint32_t) << n_bits)
    for i in range(n):
        slot = keys[i] * GOLDEN_GAMMA
        slot = (slot ^ slot >> 32) * GOLDEN_GAMMA >> (64 - n_bits)
        while slots[slot] and keys[slots[slot] - 1] != keys[i]:
            slot = (slot + 1) & mask
        if slots[slot]:
            numbers[i] = numbers[slots[slot] - 1]
            continue
        slots[slot], numbers[i], firsts[n_distinct] = i + 1, n_distinct, i
        n_distinct += 1
        if n_distinct > limit:
            break
    return n_distinct


cdef Py_ssize_t number_small_keys(const uint64_t* keys, Py_ssize_t n, Py_ssize_t n_keys,
                                  Py_ssize_t limit, uint32_t* slots, uint32_t* numbers,
                                  uint32_t* firsts) noexcept nogil:
    """The same where each key can have its own slot, which holds one more than its number, or 0."""
    cdef Py_ssize_t i, n_distinct = 0
    memset(slots, 0, n_keys * sizeof(uint32_t))
    for i in range(n):
        if not slots[keys[i]]:
            firsts[n_distinct] = i
            n_distinct += 1
            if n_distinct > limit:
                break
            slots[keys[i]] = n_distinct
        numbers[i] = slots[keys[i]] - 1
    return n_distinct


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
    return Columns(n, codes.base, table.values, table.n_values, table.n_missing, table.nominal)
