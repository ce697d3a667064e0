from libc.stdint cimport int32_t, uint32_t, uint64_t, uint8_t

from ..read.impute cimport Imputer
from ..split.split_rule cimport SplitRule
from ..table.columns cimport Column
from ..util.memory cimport Scratch, weight_t
from ..vector.lanes cimport Range


cdef struct Span:
    # A node's rows: its own, and a share of those that were missing at its parent.
    Py_ssize_t start, end
    Py_ssize_t shared_start, shared_end
    double share


cdef struct Part:
    # One branch of a division.
    Span span
    int32_t category         # of a MULTIWAY branch


cdef class Partition:
    cdef uint32_t* rows       # these three run side by side
    cdef int32_t* labels      # as `FitContext` has them
    cdef void* weights
    cdef Py_ssize_t capacity
    cdef size_t weight_size
    cdef double least_share  # a branch with no more than this gets no missing rows
    cdef double min_row_share
    cdef const double* row_weights  # each row's whole weight in this tree, if rows can be shared
    cdef const uint32_t* origin     # the rows' numbers in `row_weights`, if in a block; or NULL
    cdef double* shares             # by bin, of the rows that are shared
    cdef Scratch scratch
    cdef uint32_t* codes
    cdef uint32_t* spare_rows
    cdef int32_t* spare_labels
    cdef void* spare_weights
    cdef uint32_t* branch_of  # by category; all 0 between calls
    cdef uint64_t* keys
    cdef Py_ssize_t* ends
    cdef Imputer imputer
    cdef Py_ssize_t n_classes
    cdef uint8_t* seen        # by code; all 0 between calls
    cdef bint counts_values
    # What the last `partition_rows` found.
    cdef Part* parts
    cdef Py_ssize_t n_missing
    cdef Py_ssize_t n_values  # distinct known ones if `counts_values`, unless MULTIWAY; or 0
    cdef Range around  # the codes on either side of a CUT
    cdef Range around_rows  # a row with each, if the column is borrowed

    cdef int allow_fills(self, Py_ssize_t n_rows, Py_ssize_t n_classes) except -1
    cdef int ensure_capacity(self, Py_ssize_t size) except -1 nogil
    cdef Py_ssize_t copy(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t to) except -1 nogil
    cdef Py_ssize_t unfold(self, const Span* span, Py_ssize_t to) except -1 nogil


cdef inline double row_share(Partition partition, Py_ssize_t i) noexcept nogil:
    """How much of its row the entry `i` is. The weights must be real."""
    cdef uint32_t row = partition.rows[i]
    if partition.origin != NULL:
        row = partition.origin[row]
    return (<const double*>partition.weights)[i] / partition.row_weights[row]


cdef Py_ssize_t partition_rows(Partition partition, Py_ssize_t start, Py_ssize_t end,
                               const Column* column, const SplitRule* rule,
                               const uint32_t* codes, weight_t unit) noexcept nogil
