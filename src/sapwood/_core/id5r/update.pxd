# The state of an incremental learner. update.pyx defines the terms.

from .node_counts cimport NodeCounts, Workspace
from .pull_up cimport Transposer
from .row_store cimport RowStore
from .working_tree cimport WorkingTree, WorkNode


cdef struct RepairTask:
    WorkNode* node            # a stale one
    const NodeCounts* parent  # its parent's counts; NULL at the root


cdef class Incremental:
    cdef readonly RowStore store
    cdef readonly Transposer transposer
    cdef readonly Py_ssize_t n_rows_counted  # by `make_counts`: a running total for the test suite
    cdef Workspace workspace
    cdef WorkingTree tree
    cdef WorkNode* root  # NULL if the tree is to be grown anew from the store
    cdef RepairTask* tasks  # a stack
    cdef Py_ssize_t n_tasks, task_capacity

    cdef int ensure_tree(self) except -1
