"""The rows that an incremental tree holds: each distinct one once, found by its values."""

from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from ..util.memory cimport reserve, resize

cdef enum:
    FREE = -1  # in place of a slot's `copies`


cdef inline int32_t* bucket_of(Store store, const double* values) noexcept nogil:
    cdef uint64_t bits, mixed = 0
    cdef Py_ssize_t j
    for j in range(store.n_features + 1):
        memcpy(&bits, values + j, 8)
        mixed = (mixed ^ bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
        mixed ^= mixed >> 32
    return &store.buckets[mixed & (store.n_buckets - 1)]


cdef int rehash(Store store, Py_ssize_t n_rows) except -1 nogil:
    cdef Py_ssize_t row, n_buckets = 16
    cdef int32_t* bucket
    while n_buckets < n_rows:
        n_buckets *= 2
    resize(<void**>&store.buckets, n_buckets, sizeof(int32_t))
    store.n_buckets = n_buckets
    memset(store.buckets, 0xFF, n_buckets * sizeof(int32_t))
    for row in range(store.n_slots):
        if store.held[row].copies != FREE:
            bucket = bucket_of(store, values_of(store, row))
            store.held[row].next_alike = bucket[0]
            bucket[0] = row
    return 0


cdef int allow_category(ColumnCounts* census, double value) except -1 nogil:
    cdef Py_ssize_t before = census.room
    if not (0 <= value < INT32_MAX and value == <int32_t>value):
        with gil:
            raise ValueError("a category or class is out of range")
    reserve(<void**>&census.counts, &census.room, <Py_ssize_t>value + 1, sizeof(int32_t))
    if census.room > before:
        memset(census.counts + before, 0, (census.room - before) * sizeof(int32_t))
    return 0


cdef class Store:
    """A row is its features and then its label. Categories and classes are numbered."""

    def __cinit__(self, Py_ssize_t n_features):
        resize(<void**>&self.census, n_features + 1, sizeof(ColumnCounts))
        memset(self.census, 0, (n_features + 1) * sizeof(ColumnCounts))
        self.n_features, self.first_free = n_features, -1
        self.census[n_features].nominal = True
        rehash(self, 0)

    def __dealloc__(self):
        cdef Py_ssize_t j
        for j in range(self.n_features + 1 if self.census else 0):
            free(self.census[j].counts)
        free(self.census)
        free(self.values)
        free(self.held)
        free(self.buckets)

    def n_known(self):
        """For each feature, and the label, how many rows have a value."""
        return [self.census[j].n_known for j in range(self.n_features + 1)]

    def counts(self, Py_ssize_t column):
        """How many rows have each category. Those past the end have none."""
        if not 0 <= column <= self.n_features:
            raise IndexError("column out of range")
        return [self.census[column].counts[k] for k in range(self.census[column].room)]

    def rows(self):
        """All the rows, each as often as it is held."""
        cdef double[:, ::1] rows = np.empty((self.total, self.n_features + 1))
        cdef Py_ssize_t row, n = 0
        with nogil:
            for row in range(self.n_slots):
                for _ in range(self.held[row].copies):
                    memcpy(&rows[n, 0], values_of(self, row), rows.shape[1] * sizeof(double))
                    n += 1
        return rows.base

    cdef int prepare(self, double[:, ::1] rows, const unsigned char[::1] nominal,
                     bint adding) except -1:
        """Check rows, give equal values equal bits, and make sure that `find` has room."""
        cdef Py_ssize_t i, j, width = self.n_features + 1, n_slots = self.n_slots + rows.shape[0]
        if rows.shape[1] != width or nominal.shape[0] != self.n_features:
            raise ValueError("the rows have the wrong shape")
        if adding and max(self.total, self.n_slots) + rows.shape[0] >= INT32_MAX:
            raise ValueError(f"An incremental tree holds up to {INT32_MAX - 1:,} rows.")
        for j in range(self.n_features):
            if self.census[j].n_known and self.census[j].nominal != nominal[j]:
                raise ValueError("a column that holds values cannot change its kind")
            self.census[j].nominal = nominal[j]
        with nogil:
            for i in range(rows.shape[0]):
                for j in range(width):
                    if rows[i, j] != rows[i, j] and j < self.n_features:
                        rows[i, j] = NAN
                        continue
                    rows[i, j] += 0.0
                    if self.census[j].nominal:
                        allow_category(&self.census[j], rows[i, j])
            if adding:
                reserve(<void**>&self.held, &self.held_capacity, n_slots, sizeof(Held))
                reserve(<void**>&self.values, &self.value_capacity, n_slots, width * sizeof(double))
                if n_slots > self.n_buckets:
                    rehash(self, n_slots)
        return 0

    cdef int32_t find(self, const double* values, bint adding) noexcept nogil:
        """The slot of a row. One that has none gets a slot of no copies if `adding`, or else -1."""
        cdef size_t size = (self.n_features + 1) * sizeof(double)
        cdef int32_t* bucket = bucket_of(self, values)
        cdef int32_t row = bucket[0]
        while row >= 0 and memcmp(values_of(self, row), values, size):
            row = self.held[row].next_alike
        if row >= 0 or not adding:
            return row
        row = self.first_free
        if row < 0:
            row = self.n_slots
            self.n_slots += 1
        else:
            self.first_free = self.held[row].next_alike
        memcpy(values_of(self, row), values, size)
        self.held[row] = Held(<int32_t>values[self.n_features], 0, row, row, bucket[0])
        bucket[0] = row
        return row

    cdef void count(self, int32_t row, int32_t change) noexcept nogil:
        cdef const double* values = values_of(self, row)
        cdef ColumnCounts* census
        cdef Py_ssize_t j
        self.held[row].copies += change
        self.total += change
        for j in range(self.n_features + 1):
            if values[j] != values[j]:
                continue
            census = &self.census[j]
            census.n_known += change
            self.lost_value |= census.n_known == 0
            if census.nominal:
                census.counts[<int32_t>values[j]] += change
                self.lost_value |= census.counts[<int32_t>values[j]] == 0

    cdef void release(self, int32_t row) noexcept nogil:
        """Wipe and free a slot, if it has no copies."""
        if self.held[row].copies != 0:
            return
        cdef int32_t* link = bucket_of(self, values_of(self, row))
        while link[0] != row:
            link = &self.held[link[0]].next_alike
        link[0] = self.held[row].next_alike
        memset(values_of(self, row), 0, (self.n_features + 1) * sizeof(double))
        self.held[row] = Held(0, FREE, row, row, self.first_free)
        self.first_free = row


cdef int check_ranks(Store store, Py_ssize_t column, const int32_t[::1] ranks,
                     Py_ssize_t bound) except -1:
    """Each category that is held must have a rank below `bound`."""
    cdef Py_ssize_t k
    for k in range(store.census[column].room):
        if store.census[column].counts[k] and not (k < ranks.shape[0] and 0 <= ranks[k] < bound):
            raise ValueError("a category or class has no rank")
    return 0
