from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from ..split.split_rule cimport SplitRule
from ..table.columns cimport Column, count_up_to
from ..tree.constants cimport CUT, FILLED_BY_CLASS, MULTIWAY, NO_BRANCH, SHARED
from ..tree.flat_tree cimport FlatTree, Node
from .partition cimport Part, Partition


cdef class TreeBuilder:
    cdef Node* nodes
    cdef int32_t* members
    cdef int32_t* count_classes
    cdef double* count_weights
    cdef double* node_figures  # `n_figures` for each node, as `note_figures` fills them
    cdef Py_ssize_t n_figures, figure_capacity
    cdef Py_ssize_t n_nodes, n_members, n_counts
    cdef Py_ssize_t node_capacity, member_capacity, class_capacity, weight_capacity
    cdef Py_ssize_t depth      # of the tree that was last finished
    cdef list lent             # the arrays that `finish_arrays` last lent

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
    cdef double* figures_of(self, Py_ssize_t index) except NULL nogil
    cdef void clear(self) noexcept nogil
    cdef FlatTree finish(self, n_categories, Py_ssize_t n_classes)
    cdef tuple finish_arrays(self, bint lends)
    cdef object finish_figures(self)


cdef inline void note_partition(Node* node, Partition partition,
                                const SplitRule* rule) noexcept nogil:
    """Keep what the partition's last division found out about the node's rows."""
    node.saw_missing = partition.n_missing > 0
    if node.saw_missing and rule.by_class:
        node.saw_missing = FILLED_BY_CLASS
    node.n_values = partition.n_values


cdef inline SplitRule stored_rule(const Node* node, const int32_t* members,
                                  const Column* column) noexcept nogil:
    """A finished test in terms of a column's codes. `members` are the whole tree's."""
    cdef SplitRule rule = SplitRule(node.feature, node.kind, 0, members + node.start, node.size,
                                    node.missing, node.saw_missing == FILLED_BY_CLASS)
    if node.kind == CUT:
        rule.bound = count_up_to(column, node.cut)
    elif node.missing == NO_BRANCH:
        rule.missing = column.n_values
    elif node.kind == MULTIWAY and node.missing != SHARED:
        rule.missing = rule.members[node.missing]
    return rule


# `add_nodes` and `add_counts` for the grower, which make no call while there is room.

cdef inline Py_ssize_t add_two_nodes(TreeBuilder builder) except -1 nogil:
    if builder.n_nodes + 2 >= min(builder.node_capacity, INT32_MAX):
        return builder.add_nodes(2)
    memset(builder.nodes + builder.n_nodes, 0, 2 * sizeof(Node))
    builder.n_nodes += 2
    return builder.n_nodes - 2


cdef inline Py_ssize_t add_leaf_counts(TreeBuilder builder, Py_ssize_t index,
                                       Py_ssize_t n, Py_ssize_t n_rows) except -1 nogil:
    """Give an empty leaf of `n_rows` its `n` counts. Return where they are to be written."""
    cdef Py_ssize_t start = builder.n_counts
    if start + n >= min(builder.class_capacity, builder.weight_capacity, INT32_MAX):
        builder.add_counts(n)
    builder.n_counts = start + n
    builder.nodes[index].start, builder.nodes[index].size = start, n
    builder.nodes[index].n_values = n_rows
    return start
