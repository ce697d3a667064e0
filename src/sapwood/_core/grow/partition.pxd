from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..table.columns cimport Column
from ..read.impute cimport Imputer
from ..util.memory cimport Scratch, weight_t
from ..tree.constants cimport CUT, GROUPED, MULTIWAY
from ..util.simd cimport Range


cdef struct SplitRule:
    # A node's test in terms of codes.
    int32_t feature
    int kind
    uint32_t bound           # CUT: codes below it take branch 0
    const int32_t* members   # SUBSET and GROUPED
    Py_ssize_t n_members
    int32_t missing          # SHARED, or a branch; for MULTIWAY, that branch's category
    bint by_class            # fill missing values within their class instead


cdef struct Span:
    # A node's rows: its own, and a share of those that were missing at its parent.
    Py_ssize_t start, end
    Py_ssize_t shared_start, shared_end
    double share


cdef struct Part:
    Span span
    int32_t category         # of a MULTIWAY branch


cdef class Partition:
    cdef uint32_t* rows
    cdef int32_t* labels
    cdef void* weights
    cdef Py_ssize_t capacity
    cdef size_t weight_size
    cdef double least_share  # a branch with no more than this gets no missing rows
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
    cdef uint64_t* seen       # a bit for each code; all 0 between calls
    cdef bint counts_values
    # What the last `partition_rows` found.
    cdef Part* parts
    cdef Py_ssize_t n_missing
    cdef Py_ssize_t n_values  # distinct known ones if `counts_values`, unless MULTIWAY; or 0
    cdef Range around  # the codes on either side of a CUT

    cdef int allow_fills(self, Py_ssize_t n_rows, Py_ssize_t n_classes) except -1
    cdef int ensure_capacity(self, Py_ssize_t size) except -1 nogil
    cdef Py_ssize_t copy(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t to) except -1 nogil
    cdef Py_ssize_t unfold(self, const Span* span, Py_ssize_t to) except -1 nogil


cdef Py_ssize_t partition_rows(Partition partition, Py_ssize_t start, Py_ssize_t end, const Column* column,
                       const SplitRule* rule, weight_t unit) noexcept nogil


cdef inline int32_t branch_for(const SplitRule* rule, uint32_t code) noexcept nogil:
    """What `missing` must be for missing values to go with a known one."""
    cdef Py_ssize_t i, n_listed = rule.n_members // (1 + (rule.kind == GROUPED))
    if rule.kind == CUT:
        return code >= rule.bound
    if rule.kind == MULTIWAY:
        return code
    for i in range(n_listed):
        if <uint32_t>rule.members[i] == code:
            return rule.members[n_listed + i] if rule.kind == GROUPED else 0
    return rule.members[2 * n_listed] - 1 if rule.kind == GROUPED else 1
