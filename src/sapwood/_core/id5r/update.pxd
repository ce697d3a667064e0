from .row_store cimport Store
from .node_counts cimport Desk, Ledger
from .pull_up cimport Puller
from .working_tree cimport Twig, Twigs


cdef struct Chore:
    Twig* twig
    const Ledger* parent


cdef class Incremental:
    cdef readonly Store store
    cdef readonly Puller puller
    cdef readonly Py_ssize_t n_rows_counted
    cdef Desk desk
    cdef Twigs twigs
    cdef Twig* root  # NULL if the tree is to be grown anew from the store
    cdef Chore* chores
    cdef Py_ssize_t n_chores, chore_room

    cdef int restore(self) except -1
