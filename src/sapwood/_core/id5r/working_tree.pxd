from libc.stdint cimport int32_t, uint32_t

from .row_store cimport Store
from .node_counts cimport Choice, Desk, Ledger

cdef enum:
    MIXED = -1  # in place of a leaf's one label


cdef struct Twig:
    Choice test
    Ledger* ledger     # every test has one, unless it is stale
    Twig** children    # by ascending key
    Py_ssize_t n_children, child_room
    uint32_t key       # its branch in its parent
    int32_t n_rows     # distinct ones
    int32_t ring       # a leaf's rows
    int32_t label
    bint stale         # its test may not be the best
    Twig* waiting      # links the stack of a walk below one node
    Twig* next         # links all the twigs, so that they can be freed in any state
    Twig* previous


cdef class Twigs:
    cdef Desk desk
    cdef Store store
    cdef Twig* newest

    cdef Twig* new_leaf(self, uint32_t key) except NULL nogil
    cdef void discard(self, Twig* twig) noexcept nogil
    cdef void discard_all(self) noexcept nogil
    cdef int adopt(self, Twig* twig, Twig* child) except -1 nogil
    cdef int send(self, Twig* twig, int32_t row, int32_t change, int presence) except -1 nogil
    cdef void contract(self, Twig* twig) noexcept nogil
    cdef Py_ssize_t list_rows(self, Twig* twig, Py_ssize_t* n_parts) noexcept nogil


cdef inline uint32_t key_for(Store store, const Choice* test, const double* values) noexcept nogil:
    """A threshold's branches are 0 and 1. A category's is one more than it, and missing's is 0."""
    cdef double value = values[test.feature]
    if store.census[test.feature].nominal:
        return <int32_t>value + 1 if value == value else 0
    return not value <= test.cut


cdef inline Py_ssize_t place_of(const Twig* twig, uint32_t key) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = twig.n_children
    while low < high:
        middle = (low + high) >> 1
        if twig.children[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Twig* child_at(const Twig* twig, uint32_t key) noexcept nogil:
    cdef Py_ssize_t place = place_of(twig, key)
    if place < twig.n_children and twig.children[place].key == key:
        return twig.children[place]
    return NULL
