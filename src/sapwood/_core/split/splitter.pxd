from libc.stdint cimport int32_t, uint64_t, uint8_t

from ..table.columns cimport Columns
from ..util.memory cimport Scratch, weight_t
from .feature_search cimport NodeRows, SearchSpace
from .gain_ratio cimport Ranking
from .params cimport GrowthParams, SearchPlan
from .shuffle cimport Shuffle
from .split_rule cimport Split


cdef class Splitter:
    cdef SearchSpace space
    cdef Scratch scratch
    cdef Py_ssize_t n_features
    cdef int32_t* slots            # the rows' labels, numbered among the node's classes
    cdef Shuffle shuffle
    cdef Split* candidates         # of the last node
    cdef Py_ssize_t n_candidates
    cdef Ranking ranking
    cdef int32_t* retried          # the last node's features that `retry_unshrunk` may search
    cdef double* retry_gains       # and the most that each could gain
    # Features that cannot split the node, nor any below it, in the order found.
    cdef uint8_t* is_constant
    cdef int32_t* constants
    cdef Py_ssize_t n_constants

    cdef int prepare(self, Columns table, Py_ssize_t n_sums, GrowthParams params, SearchPlan plan,
                     double total_weight, const uint8_t* shrunk, const double* xlogx,
                     const volatile int* stop) except -1
    cdef int prepare_rows(self, Py_ssize_t n_rows, labels, n_classes) except -1


cdef bint find_split(Splitter splitter, NodeRows* node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil


cdef inline void forget_constants(Splitter splitter, Py_ssize_t n_kept) noexcept nogil:
    """Keep only the first constant features: those found above the next node."""
    while splitter.n_constants > n_kept:
        splitter.n_constants -= 1
        splitter.is_constant[splitter.constants[splitter.n_constants]] = False
