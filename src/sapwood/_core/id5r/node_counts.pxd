from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t

from ..criteria.criterion cimport Entropy
from .row_store cimport Store
from ..util.memory cimport Scratch
from ..search.nominal cimport Groups
from .sorted_blocks cimport Classes, Order
from ..search.scan cimport Buffers
from ..criteria.class_counts cimport NodeSummary


cdef struct Cell:
    int32_t feature, category, slot, count


cdef struct NodeCounts:
    # A missing value is entered nowhere: its counts are what the others leave of `classes`.
    Classes classes
    Cell* cells           # ascending; none has a count of 0
    Py_ssize_t n_cells, cell_capacity
    Order* orders         # by feature; NULL until a row has a number
    Py_ssize_t n_rows     # the distinct ones when it was made
    Py_ssize_t block_size
    Py_ssize_t n_changes  # since it was last scored
    Py_ssize_t cursor     # in `cells`, while they are added to a new ledger's


cdef struct Choice:
    int32_t feature       # -1 for no test
    double low, high      # a numeric test's values on either side
    double cut


cdef struct Mark:
    int32_t slot, copies  # no copies for a row outside the node being counted


cdef class Workspace:
    cdef Store store
    cdef bint split_missing
    cdef Scratch scratch, logs
    cdef Py_ssize_t row_capacity, class_capacity, log_capacity, work
    cdef Entropy entropy
    cdef NodeSummary summary
    cdef Buffers buffers
    cdef Groups groups
    cdef int32_t* rows
    cdef int32_t* labels
    cdef int32_t* weights
    cdef uint32_t* codes
    cdef double* numbers
    cdef Mark* marks      # by row
    cdef NodeCounts** parts

    cdef int ensure_capacity(self, Py_ssize_t n_added) except -1


cdef inline int poll(Workspace workspace, Py_ssize_t work) except -1 nogil:
    """Look for Ctrl-C once in a few million steps."""
    workspace.work += work
    if workspace.work > 1 << 21:
        workspace.work = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef void count_classes(Workspace workspace, Py_ssize_t n_rows, Py_ssize_t n_parts) noexcept nogil
cdef int make_ledger(Workspace workspace, NodeCounts** made, Py_ssize_t n_rows, Py_ssize_t n_loose,
                     Py_ssize_t n_parts, const NodeCounts* parent) except -1 nogil
cdef void drop_ledger(Workspace workspace, NodeCounts** ledger) noexcept nogil
cdef int enter_row(Workspace workspace, NodeCounts** ledger, int32_t row, int32_t change,
                   int presence) except -1 nogil
cdef int choose_test(Workspace workspace, NodeCounts* ledger, int32_t favourite, Choice* best) except -1 nogil
