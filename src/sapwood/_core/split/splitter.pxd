from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ..table.columns cimport Column, Columns
from ..criteria.criterion cimport Entropy
from ..read.impute cimport Imputer
from ..search.value_groups cimport Grouping
from ..util.memory cimport Scratch, weight_t
from ..search.nominal cimport Groups
from .gain_ratio cimport Ranking, Split
from ..tree.constants cimport GrowthParams
from ..read.dense cimport DenseReader
from ..search.scan cimport Buffers
from ..read.sparse cimport SparseReader
from ..criteria.class_counts cimport NodeSummary


cdef struct NodeRows:
    const Column* columns
    const uint32_t* rows
    const int32_t* labels
    const NodeSummary* summary
    Py_ssize_t n


cdef class Splitter:
    cdef GrowthParams params
    cdef Entropy entropy
    cdef const volatile int* stop
    cdef Py_ssize_t n_features
    cdef double min_leaf_weight    # in the tree being grown
    cdef Scratch scratch
    cdef Buffers buffers
    cdef Groups groups
    cdef Grouping grouping
    cdef int32_t listed_feature    # the one whose members those two hold
    cdef Imputer imputer
    cdef DenseReader reader
    cdef SparseReader stored
    cdef int32_t* slots            # the rows' labels, numbered among the node's classes
    cdef int32_t* order            # of the features: the identity between nodes
    cdef int32_t* swaps
    cdef Split* candidates
    cdef Py_ssize_t n_candidates
    cdef Ranking ranking
    # Features that cannot split the node, nor any below it, in the order found.
    cdef uint8_t* is_constant
    cdef int32_t* constants
    cdef Py_ssize_t n_constants

    cdef int prepare(self, Columns table, Py_ssize_t n_classes, GrowthParams params, const double* xlogx,
                     const volatile int* stop) except -1
    cdef void forget_constants(self, Py_ssize_t n_kept) noexcept nogil


cdef bint find_split(Splitter splitter, NodeRows node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil
