from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from .columns cimport Column, Columns
from .criteria cimport Entropy
from .memory cimport Scratch, weight_t
from .nominal cimport Groups
from .pile cimport Test
from .rules cimport Rules
from .sampling cimport Reader
from .scan cimport Buffers
from .tally cimport Tally


cdef struct Split:
    Test test
    double gain        # weighted, as in criteria.pxd; for C4.5, less its penalty
    double info        # the node's weight times the split information; only for gain ratio
    Py_ssize_t n_cuts  # admissible thresholds; only for C4.5


cdef struct NodeRows:
    const Column* columns
    const uint32_t* rows
    const int32_t* labels
    const Tally* tally
    Py_ssize_t n


cdef class Search:
    cdef Rules rules
    cdef Entropy entropy
    cdef const volatile int* stop
    cdef Py_ssize_t n_features
    cdef double min_leaf_weight    # in the tree being grown
    cdef Scratch scratch
    cdef Buffers buffers
    cdef Groups groups
    cdef int32_t listed_feature    # the one whose members `groups` holds
    cdef Reader reader
    cdef int32_t* slots            # the rows' labels, numbered among the node's classes
    cdef int32_t* order            # of the features: the identity between nodes
    cdef int32_t* swaps
    cdef Split* candidates
    cdef Py_ssize_t n_candidates
    cdef uint8_t* averaged         # whether a feature counts toward the average gain
    # Features that cannot split the node, nor any below it, in the order found.
    cdef uint8_t* is_constant
    cdef int32_t* constants
    cdef Py_ssize_t n_constants

    cdef int prepare(self, Columns table, Py_ssize_t n_classes, Rules rules, const double* xlogx,
                     const volatile int* stop) except -1
    cdef void forget_constants(self, Py_ssize_t n_kept) noexcept nogil


cdef bint find_split(Search search, NodeRows node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil
