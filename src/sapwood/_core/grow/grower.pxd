from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..table.columns cimport Columns
from .tree_builder cimport TreeBuilder
from .best_first_heap cimport PendingSplit
from .cache_blocks cimport Block, BlockLayout
from ..util.memory cimport Scratch
from .partition cimport Partition, Span
from ..tree.constants cimport GrowthParams
from ..split.splitter cimport Splitter
from ..criteria.class_counts cimport NodeSummary
from ..util.parallel cimport Stop


cdef struct Task:
    # A node that is yet to be split or made a leaf.
    Span span
    uint64_t seed
    Py_ssize_t node, depth, n_constants


cdef class FitContext:
    cdef Columns table
    cdef const int32_t[::1] labels  # in regression, each row's number in `targets`
    cdef const double[::1] targets
    cdef const double[::1] weights
    cdef const double[::1] xlogx, charges
    cdef Py_ssize_t n_classes       # 0 in regression
    cdef BlockLayout layout
    cdef double total_weight, row_weight  # of a tree, and of a usual row in it
    cdef bint integer_weights, fractional_missing
    cdef GrowthParams params
    cdef Stop stop
    cdef uint32_t** first_rows  # for each column, as `j48_cut` needs them
    cdef Scratch scratch


cdef class Grower:
    cdef FitContext context
    cdef Splitter splitter
    cdef Partition partition
    cdef NodeSummary summary
    cdef Scratch scratch
    cdef Task* frontier
    cdef PendingSplit* offers
    cdef Py_ssize_t n_tasks, frontier_capacity, n_offers, offer_capacity
    cdef const double* row_weights  # each row's whole weight in this tree, if rows can be shared
    cdef Block block
    cdef Py_ssize_t local_floor     # the frontier's height below the block's subtree, or -1

    cdef int grow(self, TreeBuilder builder, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Py_ssize_t defer_below, list deferred) except -1
