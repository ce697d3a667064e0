from libc.stdint cimport int32_t, uint64_t

from .matching cimport Matcher
from ..util.memory cimport Scratch
from ..util.parallel cimport Stop


cdef struct LeafValue:
    double right, wrong  # the weight of some rows that have a class, and of those that do not


cdef class Coverage:
    cdef Matcher matcher
    cdef Stop stop
    cdef const double[::1, :] matrix
    cdef const int32_t[::1] labels
    cdef const double[::1] row_weights
    cdef const double* weights  # NULL if all are 1
    cdef Py_ssize_t n_rows, n_words, n_slots, n_used
    cdef uint64_t* everyone
    cdef uint64_t* own          # the rows of the class at hand
    cdef uint64_t* store        # bit sets of the clauses last used
    cdef uint64_t** bits        # of each clause; NULL unless in the store
    cdef Scratch scratch

    cdef void choose_class(self, int32_t label) noexcept nogil
    cdef void fetch(self, Py_ssize_t rule) noexcept nogil


cdef inline int count_bits(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


cdef inline int lowest_bit(uint64_t word) noexcept nogil:
    return count_bits(~word & (word - 1))


cdef inline double weigh(const double* weights, Py_ssize_t at, uint64_t word) noexcept nogil:
    cdef double total = 0
    if weights == NULL:
        return count_bits(word)
    while word:
        total += weights[64 * at + lowest_bit(word)]
        word &= word - 1
    return total


cdef inline void add_share(LeafValue* share, Coverage coverage, Py_ssize_t at, uint64_t word,
                           double sign) noexcept nogil:
    """Add the rows in word `at` of a bit set."""
    if word:
        share.right += sign * weigh(coverage.weights, at, word & coverage.own[at])
        share.wrong += sign * weigh(coverage.weights, at, word & ~coverage.own[at])
