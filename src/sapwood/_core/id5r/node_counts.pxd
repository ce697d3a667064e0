# A node's counts, and the buffers for working on them. node_counts.pyx defines the terms.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.entropy cimport Entropy
from ..search.nominal cimport Groups
from ..search.scan cimport Buffers
from ..util.memory cimport Scratch
from .row_store cimport RowStore
from .sorted_blocks cimport NodeClasses, SortedRows

cdef enum:
    NO_FEATURE = -1            # the feature of a leaf's test
    INTERRUPT_STEPS = 1 << 21  # between two looks for Ctrl-C
    STEPS_PER_UPDATE = 16      # roughly what it takes to find a row's place and change a count


cdef struct Cell:
    int32_t feature, category, slot, count


cdef struct NodeCounts:
    # A missing value is entered nowhere: its counts are what the others leave of `classes`.
    NodeClasses classes
    Cell* cells            # sorted by feature, category and slot; none has a count of 0
    Py_ssize_t n_cells, cell_capacity
    SortedRows* orders     # by feature; NULL until a row has a numeric value
    Py_ssize_t n_rows      # the node's distinct rows when it was counted
    Py_ssize_t block_size  # the rows that a block of `orders` is meant to hold
    Py_ssize_t n_changes   # calls of `update_counts` since the last `best_test`
    Py_ssize_t cursor      # the next cell to read, while these counts serve as a part


cdef struct NodeTest:
    int32_t feature        # or NO_FEATURE. A nominal one has a branch for each category.
    double low, high       # the nearest values held on either side of the cut
    double cut             # values up to it go left; infinite to part known from missing


cdef struct RowMark:
    int32_t slot           # of the row's class
    int32_t copies         # 0 for a row outside the node being counted


cdef class Workspace:
    cdef RowStore store
    cdef bint split_missing   # whether a test may part known from missing values
    cdef Scratch scratch      # owns the buffers below
    cdef Scratch log_scratch  # owns the table of n * log2(n) in `entropy`
    cdef Py_ssize_t row_capacity, class_capacity, log_capacity
    cdef Py_ssize_t work      # steps since the last look for Ctrl-C
    cdef Entropy entropy
    cdef NodeSummary summary  # left by `count_classes`
    cdef Buffers buffers
    cdef Groups groups
    cdef int32_t* rows        # the listed rows
    cdef NodeCounts** parts
    cdef RowMark* marks       # by row; none has copies outside `make_counts`
    # Scratch for any function, with an item for each row.
    cdef int32_t* labels
    cdef int32_t* weights
    cdef uint32_t* codes
    cdef double* numbers

    cdef int ensure_capacity(self, Py_ssize_t n_added) except -1


cdef inline int check_interrupt(Workspace workspace, Py_ssize_t work) except -1 nogil:
    """Record `work` steps, and look for Ctrl-C once enough of them have passed."""
    workspace.work += work
    if workspace.work > INTERRUPT_STEPS:
        workspace.work = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef void count_classes(Workspace workspace, Py_ssize_t n_rows, Py_ssize_t n_parts) noexcept nogil
cdef int make_counts(Workspace workspace, NodeCounts** owner, Py_ssize_t n_rows,
                     Py_ssize_t n_listed, Py_ssize_t n_parts,
                     const NodeCounts* parent) except -1 nogil
cdef void drop_counts(Workspace workspace, NodeCounts** owner) noexcept nogil
cdef int update_counts(Workspace workspace, NodeCounts** owner, int32_t row, int32_t change,
                       int row_change) except -1 nogil
cdef int best_test(Workspace workspace, NodeCounts* counts, int32_t current,
                   NodeTest* best) except -1 nogil
