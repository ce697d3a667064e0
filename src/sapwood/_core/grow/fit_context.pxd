from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t

from ..criteria.criterion cimport REGRESSION
from ..split.params cimport GrowthParams, SearchPlan
from ..table.columns cimport Columns
from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from .cache_blocks cimport BlockLayout


cdef class FitContext:
    cdef Columns table              # of the rows that trees grow on, which may be merged ones
    cdef GrowthParams params
    cdef SearchPlan plan
    cdef const int32_t[::1] labels  # by row of `table`: its class; or its number, if `numbers_rows`
    cdef object outputs             # by output and given row: its class or its target
    cdef const Py_ssize_t[::1] class_counts   # for each output; 0 in regression
    cdef const int32_t[:, ::1] output_labels  # `outputs`, if they are classes
    # These three are of the rows as given.
    cdef const double[::1] targets  # in regression
    cdef const double[::1] weights
    cdef const uint32_t[::1] merged  # each one's number in `table`; None if it is the same
    cdef int32_t n_copies           # the most of a merged row; see `merge_rows`
    cdef const double[::1] xlogx    # for `Entropy`
    cdef const double[::1] charges  # for `Ranking`
    cdef const int8_t[::1] directions  # of monotonic features; None if there are none
    cdef const uint8_t[::1] shrunk  # by feature: whether its splits are
    cdef Py_ssize_t n_classes       # of all the outputs together
    cdef Py_ssize_t n_figures       # that the grower notes for each node: see `note_figures`
    cdef BlockLayout layout
    cdef double total_weight, row_weight  # of a tree, and of a usual row in it
    cdef bint fractional_missing    # whether any row can be shared between branches
    cdef Stop stop
    cdef uint32_t** first_rows      # for each column, as `j48_cut` needs them
    cdef Scratch scratch


cdef inline bint numbers_rows(FitContext context) noexcept nogil:
    """Whether a row's label is its number, by which its targets or classes are looked up."""
    return context.params.task == REGRESSION or context.plan.by_rows
