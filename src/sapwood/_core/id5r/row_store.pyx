"""The rows that an incremental tree holds, in a hash table that keeps each distinct row once.

values  a row's features and then its label, as doubles. Categories and classes are numbered from
        0, and a missing value is NaN.
entry   the place of one distinct row. Throughout this package, `row` is an entry's index.
copies  how many times a row is held. It is the row's weight in every count.
list    the rows of one leaf, linked in a circle through their entries, and known by any of them.
"""

from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from ..util.memory cimport reserve, resize

cdef enum:
    FREE = -1  # the `copies` of an entry that holds no row
    MIN_BUCKETS = 16

cdef uint64_t HASH_MULTIPLIER = 0x9E3779B97F4A7C15ULL  # Knuth's: 2**64 over the golden ratio


cdef inline int32_t* bucket_of(RowStore store, const double* values) noexcept nogil:
    """The head of the hash chain for these values. Only equal bits hash alike."""
    cdef uint64_t bits, digest = 0
    cdef Py_ssize_t j
    for j in range(store.n_features + 1):
        memcpy(&bits, values + j, sizeof(double))
        digest = (digest ^ bits ^ (bits >> 32)) * HASH_MULTIPLIER
        digest ^= digest >> 32
    return &store.buckets[digest & (store.n_buckets - 1)]


cdef int rehash(RowStore store, Py_ssize_t n_rows) except -1 nogil:
    """Rebuild the hash chains, with at least `n_rows` buckets."""
    cdef Py_ssize_t row, n_buckets = MIN_BUCKETS
    cdef int32_t* bucket
    while n_buckets < n_rows:
        n_buckets *= 2
    resize(<void**>&store.buckets, n_buckets, sizeof(int32_t))
    store.n_buckets = n_buckets
    memset(store.buckets, 0xFF, n_buckets * sizeof(int32_t))  # every bucket is NO_ROW
    for row in range(store.n_entries):
        if store.entries[row].copies != FREE:
            bucket = bucket_of(store, values_of(store, row))
            store.entries[row].next_in_bucket = bucket[0]
            bucket[0] = row
    return 0


cdef int reserve_category(ColumnCounts* column, double value) except -1 nogil:
    """Make `counts` long enough for a category. Raise ValueError if the value is not one."""
    cdef Py_ssize_t before = column.capacity
    if not (0 <= value < INT32_MAX and value == <int32_t>value):
        with gil:
            raise ValueError("a category or class is out of range")
    reserve(<void**>&column.counts, &column.capacity, <Py_ssize_t>value + 1, sizeof(int32_t))
    if column.capacity > before:
        memset(column.counts + before, 0, (column.capacity - before) * sizeof(int32_t))
    return 0


cdef class RowStore:
    """To change it: `prepare` the rows, then `find`, `count` and `release` each."""

    def __cinit__(self, Py_ssize_t n_features):
        resize(<void**>&self.columns, n_features + 1, sizeof(ColumnCounts))
        memset(self.columns, 0, (n_features + 1) * sizeof(ColumnCounts))
        self.n_features, self.first_free = n_features, NO_ROW
        self.columns[n_features].nominal = True
        rehash(self, 0)

    def __dealloc__(self):
        cdef Py_ssize_t j
        if self.columns:
            for j in range(self.n_features + 1):
                free(self.columns[j].counts)
        free(self.columns)
        free(self.values)
        free(self.entries)
        free(self.buckets)

    def n_known(self):
        """For each feature, and the label, how many rows have a value."""
        return [self.columns[j].n_known for j in range(self.n_features + 1)]

    def counts(self, Py_ssize_t column):
        """How many rows have each category. Those past the end have none."""
        if not 0 <= column <= self.n_features:
            raise IndexError("column out of range")
        return [self.columns[column].counts[k] for k in range(self.columns[column].capacity)]

    def rows(self):
        """All the rows, each as often as it is held."""
        cdef double[:, ::1] rows = np.empty((self.total, self.n_features + 1))
        cdef Py_ssize_t row, n = 0
        with nogil:
            for row in range(self.n_entries):
                for _ in range(self.entries[row].copies):
                    memcpy(&rows[n, 0], values_of(self, row), rows.shape[1] * sizeof(double))
                    n += 1
        return rows.base

    cdef int prepare(self, double[:, ::1] rows, const unsigned char[::1] nominal,
                     bint adding) except -1:
        """Check rows, and rewrite them so that equal values have equal bits.

        Records which columns are nominal, and allocates all that `find` and `count` will need for
        these rows, so that those cannot fail.
        """
        cdef Py_ssize_t i, j, width = self.n_features + 1
        cdef Py_ssize_t n_entries = self.n_entries + rows.shape[0]
        if rows.shape[1] != width or nominal.shape[0] != self.n_features:
            raise ValueError("the rows have the wrong shape")
        if adding and max(self.total, self.n_entries) + rows.shape[0] >= INT32_MAX:
            raise ValueError(f"An incremental tree holds up to {INT32_MAX - 1:,} rows.")
        for j in range(self.n_features):
            if self.columns[j].n_known and self.columns[j].nominal != nominal[j]:
                raise ValueError("a column that holds values cannot change its kind")
            self.columns[j].nominal = nominal[j]
        with nogil:
            for i in range(rows.shape[0]):
                for j in range(width):
                    if rows[i, j] != rows[i, j] and j < self.n_features:
                        rows[i, j] = NAN
                        continue
                    rows[i, j] += 0.0  # -0.0 becomes 0.0
                    if self.columns[j].nominal:
                        reserve_category(&self.columns[j], rows[i, j])
            if adding:
                reserve(<void**>&self.entries, &self.entry_capacity, n_entries, sizeof(StoredRow))
                reserve(<void**>&self.values, &self.value_capacity, n_entries,
                        width * sizeof(double))
                if n_entries > self.n_buckets:
                    rehash(self, n_entries)
        return 0

    cdef int32_t find(self, const double* values, bint adding) noexcept nogil:
        """The entry of prepared values.

        If there is none, make one with no copies when `adding`, and otherwise return NO_ROW.
        """
        cdef size_t size = (self.n_features + 1) * sizeof(double)
        cdef int32_t* bucket = bucket_of(self, values)
        cdef int32_t row = bucket[0]
        while row >= 0 and memcmp(values_of(self, row), values, size):
            row = self.entries[row].next_in_bucket
        if row >= 0 or not adding:
            return row
        row = self.first_free
        if row < 0:
            row = self.n_entries
            self.n_entries += 1
        else:
            self.first_free = self.entries[row].next_in_bucket
        memcpy(values_of(self, row), values, size)
        self.entries[row] = StoredRow(<int32_t>values[self.n_features], 0, row, row, bucket[0])
        bucket[0] = row
        return row

    cdef void count(self, int32_t row, int32_t change) noexcept nogil:
        """Add `change` to a row's copies and to the columns' counts. May set `lost_value`."""
        cdef const double* values = values_of(self, row)
        cdef ColumnCounts* column
        cdef Py_ssize_t j
        self.entries[row].copies += change
        self.total += change
        for j in range(self.n_features + 1):
            if values[j] != values[j]:
                continue
            column = &self.columns[j]
            column.n_known += change
            if column.n_known == 0:
                self.lost_value = True
            if column.nominal:
                column.counts[<int32_t>values[j]] += change
                if column.counts[<int32_t>values[j]] == 0:
                    self.lost_value = True

    cdef void release(self, int32_t row) noexcept nogil:
        """Wipe and free an entry if it has no copies. No tree in use may still list it."""
        if self.entries[row].copies != 0:
            return
        cdef int32_t* link = bucket_of(self, values_of(self, row))
        while link[0] != row:
            link = &self.entries[link[0]].next_in_bucket
        link[0] = self.entries[row].next_in_bucket
        memset(values_of(self, row), 0, (self.n_features + 1) * sizeof(double))
        self.entries[row] = StoredRow(0, FREE, row, row, self.first_free)
        self.first_free = row


cdef int check_ranks(RowStore store, Py_ssize_t column, const int32_t[::1] ranks,
                     Py_ssize_t bound) except -1:
    """Raise ValueError unless `ranks` maps each category that is held into range(bound)."""
    cdef Py_ssize_t k
    for k in range(store.columns[column].capacity):
        if store.columns[column].counts[k] and not (k < ranks.shape[0] and 0 <= ranks[k] < bound):
            raise ValueError("a category or class has no rank")
    return 0
