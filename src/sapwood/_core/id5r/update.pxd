from .row_store cimport Store
from .node_counts cimport Workspace, NodeCounts
from .pull_up cimport Puller
from .working_tree cimport WorkNode, WorkingTree


cdef struct RepairTask:
    WorkNode* twig
    const NodeCounts* parent


cdef class Incremental:
    cdef readonly Store store
    cdef readonly Puller puller
    cdef readonly Py_ssize_t n_rows_counted
    cdef Workspace workspace
    cdef WorkingTree twigs
    cdef WorkNode* root  # NULL if the tree is to be grown anew from the store
    cdef RepairTask* chores
    cdef Py_ssize_t n_chores, chore_capacity

    cdef int restore(self) except -1
