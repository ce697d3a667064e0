from libc.stdint cimport int32_t, uint64_t

from ..util.bits cimport count_bits, lowest_bit
from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from .matching cimport Matcher


cdef struct RowWeights:
    double right, wrong  # of some rows: the weight of those in the chosen class, and of the others


cdef class Coverage:
    cdef Matcher matcher
    cdef Stop stop
    cdef const double[::1, :] matrix
    cdef const int32_t[::1] labels
    cdef const double[::1] row_weights
    cdef const double* weights  # NULL if all are 1
    cdef Py_ssize_t n_rows, n_words
    cdef uint64_t* all_rows
    cdef uint64_t* in_class     # the rows of the chosen class
    cdef uint64_t* cache        # bit sets of the clauses last used
    cdef Py_ssize_t n_cached, cache_capacity
    cdef uint64_t** bits        # of each clause; NULL unless in the cache
    cdef Scratch scratch

    cdef void choose_class(self, int32_t label) noexcept nogil
    cdef void fetch(self, Py_ssize_t rule) noexcept nogil


cdef inline double weigh(const double* weights, Py_ssize_t at, uint64_t word) noexcept nogil:
    """The weight of the rows in `word`, which is word `at` of a bit set."""
    cdef double total = 0
    if weights == NULL:
        return count_bits(word)
    while word:
        total += weights[64 * at + lowest_bit(word)]
        word &= word - 1
    return total


cdef inline void add_weights(RowWeights* total, Coverage coverage, Py_ssize_t at, uint64_t word,
                             double sign) noexcept nogil:
    """Add to `total` the rows in word `at` of a bit set; or with a `sign` of -1, take them away."""
    if word:
        total.right += sign * weigh(coverage.weights, at, word & coverage.in_class[at])
        total.wrong += sign * weigh(coverage.weights, at, word & ~coverage.in_class[at])
