from libc.stdint cimport int32_t, uint32_t

from .row_store cimport Store
from .node_counts cimport Choice, Workspace, NodeCounts

cdef enum:
    MIXED = -1  # in place of a leaf's one label


cdef struct WorkNode:
    Choice test
    NodeCounts* ledger     # every test has one, unless it is stale
    WorkNode** children    # by ascending key
    Py_ssize_t n_children, child_capacity
    uint32_t key       # its branch in its parent
    int32_t n_rows     # distinct ones
    int32_t ring       # a leaf's rows
    int32_t label
    bint stale         # its test may not be the best
    WorkNode* waiting      # links the stack of a walk below one node
    WorkNode* next         # links all the twigs, so that they can be freed in any state
    WorkNode* previous


cdef class WorkingTree:
    cdef Workspace workspace
    cdef Store store
    cdef WorkNode* newest

    cdef WorkNode* new_leaf(self, uint32_t key) except NULL nogil
    cdef void discard(self, WorkNode* twig) noexcept nogil
    cdef void discard_all(self) noexcept nogil
    cdef int adopt(self, WorkNode* twig, WorkNode* child) except -1 nogil
    cdef int send(self, WorkNode* twig, int32_t row, int32_t change, int presence) except -1 nogil
    cdef void contract(self, WorkNode* twig) noexcept nogil
    cdef Py_ssize_t list_rows(self, WorkNode* twig, Py_ssize_t* n_parts) noexcept nogil


cdef inline uint32_t key_for(Store store, const Choice* test, const double* values) noexcept nogil:
    """A threshold's branches are 0 and 1. A category's is one more than it, and missing's is 0."""
    cdef double value = values[test.feature]
    if store.census[test.feature].nominal:
        return <int32_t>value + 1 if value == value else 0
    return not value <= test.cut


cdef inline Py_ssize_t place_of(const WorkNode* twig, uint32_t key) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = twig.n_children
    while low < high:
        middle = (low + high) >> 1
        if twig.children[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline WorkNode* child_at(const WorkNode* twig, uint32_t key) noexcept nogil:
    cdef Py_ssize_t place = place_of(twig, key)
    if place < twig.n_children and twig.children[place].key == key:
        return twig.children[place]
    return NULL
