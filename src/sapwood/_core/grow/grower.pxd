from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..table.columns cimport Columns
from .tree_builder cimport Draft
from .best_first_heap cimport Offer
from .cache_blocks cimport Block, Layout
from ..util.memory cimport Scratch
from .partition cimport Pile, Span
from ..tree.constants cimport Rules
from ..split.splitter cimport Search
from ..criteria.class_counts cimport Tally
from ..util.parallel cimport Stop


cdef struct Task:
    # A node that is yet to be split or made a leaf.
    Span span
    uint64_t seed
    Py_ssize_t node, depth, n_constants


cdef class Plan:
    cdef Columns table
    cdef const int32_t[::1] labels  # in regression, each row's number in `targets`
    cdef const double[::1] targets
    cdef const double[::1] weights
    cdef const double[::1] xlogx, charges
    cdef Py_ssize_t n_classes       # 0 in regression
    cdef Layout layout
    cdef double total_weight, row_weight  # of a tree, and of a usual row in it
    cdef bint whole, shares_rows
    cdef Rules rules
    cdef Stop stop
    cdef uint32_t** first_rows  # for each column, as `j48_cut` needs them
    cdef Scratch scratch


cdef class Grower:
    cdef Plan plan
    cdef Search search
    cdef Pile pile
    cdef Tally tally
    cdef Scratch scratch
    cdef Task* frontier
    cdef Offer* offers
    cdef Py_ssize_t n_tasks, frontier_room, n_offers, offer_room
    cdef const double* row_weights  # each row's whole weight in this tree, if rows can be shared
    cdef Block block
    cdef Py_ssize_t local_floor     # the frontier's height below the block's subtree, or -1

    cdef int grow(self, Draft draft, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Py_ssize_t park_below, list parked) except -1
