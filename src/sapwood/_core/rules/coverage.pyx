"""The rows that satisfy each clause of some rules, as bit sets made when they are needed.

A bit set is `n_words` words of 64 bits, in which row i is bit i % 64 of word i // 64. A rule covers
the rows that satisfy all its clauses. It is right on those of its class, and wrong on the others.
"""

from libc.string cimport memset

import numpy as np

from .matching cimport Clause, satisfies

cdef enum:
    CACHE_WORDS = 1 << 24  # 128 MB, though the cache always has space for the longest rule


cdef class Coverage:
    """`rows` is a matrix, its labels and its weights. For one thread at a time."""

    def __cinit__(self, Matcher matcher not None, rows, Stop stop not None):
        matrix, self.labels, self.row_weights = rows
        self.matrix, self.matcher, self.stop = np.asfortranarray(matrix, float), matcher, stop
        self.n_rows, self.n_words = len(matrix), (len(matrix) + 63) // 64
        if not (0 < self.n_rows == self.labels.shape[0] == self.row_weights.shape[0]
                and self.matrix.shape[1] == matcher.n_features):
            raise ValueError("the rows do not fit the rules")
        if (rows[2] != 1).any():
            self.weights = &self.row_weights[0]
        self.cache_capacity = min(max(CACHE_WORDS // self.n_words, matcher.max_length),
                                  matcher.n_clauses)
        self.scratch = Scratch()
        self.all_rows = <uint64_t*>self.scratch.take((2 + self.cache_capacity) * self.n_words, 8)
        self.in_class, self.cache = self.all_rows + self.n_words, self.all_rows + 2 * self.n_words
        self.bits = <uint64_t**>self.scratch.take(matcher.n_clauses, sizeof(uint64_t*))
        memset(self.all_rows, 0xFF, 8 * self.n_words)
        self.all_rows[self.n_words - 1] >>= 64 * self.n_words - self.n_rows

    cdef void choose_class(self, int32_t label) noexcept nogil:
        """Set the class that counts as right."""
        cdef Py_ssize_t i
        memset(self.in_class, 0, 8 * self.n_words)
        for i in range(self.n_rows):
            self.in_class[i >> 6] |= <uint64_t>(self.labels[i] == label) << (i & 63)

    cdef void fetch(self, Py_ssize_t rule) noexcept nogil:
        """Set `bits` for the rule's clauses. Those of other rules may be dropped.

        Once `stop` is requested, the bit sets can be read but are void.
        """
        cdef Py_ssize_t k, clause, n_new = 0
        for k in range(self.matcher.starts[rule], self.matcher.starts[rule + 1]):
            if self.bits[self.matcher.parts[k]] == NULL:
                n_new += 1
        if self.n_cached + n_new > self.cache_capacity:
            memset(self.bits, 0, self.matcher.n_clauses * sizeof(uint64_t*))
            self.n_cached = 0
        for k in range(self.matcher.starts[rule], self.matcher.starts[rule + 1]):
            clause = self.matcher.parts[k]
            if self.bits[clause] == NULL:
                self.bits[clause] = self.cache + self.n_cached * self.n_words
                self.n_cached += 1
                if not self.stop.requested:
                    mark_rows(self, self.matcher.clauses[clause], self.bits[clause])


cdef void mark_rows(Coverage coverage, Clause clause, uint64_t* out) noexcept nogil:
    """Write the bit set of the rows that satisfy a clause."""
    cdef const double* values = &coverage.matrix[0, clause.feature]
    cdef const int32_t* members = coverage.matcher.members
    cdef Py_ssize_t at, i
    cdef uint64_t word
    for at in range(coverage.n_words):
        word = 0
        for i in range(min(64, coverage.n_rows - 64 * at)):
            word |= <uint64_t>satisfies(&clause, members, values[64 * at + i]) << i
        out[at] = word
