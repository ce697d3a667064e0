from libc.stdint cimport int32_t

from ..split.split_rule cimport SplitRule
from ..tree.constants cimport FILLED_BY_CLASS
from ..tree.flat_tree cimport FlatTree, Node
from .partition cimport Part, Partition


cdef class TreeBuilder:
    cdef Node* nodes
    cdef int32_t* members
    cdef int32_t* count_classes
    cdef double* count_weights
    cdef Py_ssize_t n_nodes, n_members, n_counts
    cdef Py_ssize_t node_capacity, member_capacity, class_capacity, weight_capacity

    cdef Py_ssize_t add_nodes(self, Py_ssize_t n) except -1 nogil
    cdef Py_ssize_t add_members(self, Py_ssize_t n) except -1 nogil
    cdef Py_ssize_t add_counts(self, Py_ssize_t n) except -1 nogil
    cdef double* make_leaf(self, Py_ssize_t index, const int32_t* classes,
                           Py_ssize_t n) except NULL nogil
    cdef int add_branches(self, Py_ssize_t index, const Part* parts, Py_ssize_t n,
                          int32_t missing) except -1 nogil
    cdef Py_ssize_t append(self, const Node* nodes, Py_ssize_t n_nodes, const int32_t* members,
                           Py_ssize_t n_members, const int32_t* classes, const double* weights,
                           Py_ssize_t n_counts) except -1 nogil
    cdef int load(self, FlatTree tree) except -1
    cdef Py_ssize_t graft(self, Py_ssize_t index, TreeBuilder subtree) except -1
    cdef FlatTree finish(self, n_categories, Py_ssize_t n_classes)


cdef inline void note_partition(Node* node, Partition partition,
                                const SplitRule* rule) noexcept nogil:
    """Keep what the partition's last division found out about the node's rows."""
    node.saw_missing = partition.n_missing > 0
    if node.saw_missing and rule.by_class:
        node.saw_missing = FILLED_BY_CLASS
    node.n_values = partition.n_values
