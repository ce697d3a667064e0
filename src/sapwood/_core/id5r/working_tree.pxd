# The working tree's nodes, and the way from one to a child. working_tree.pyx defines the terms.

from libc.stdint cimport int32_t, uint32_t

from .node_counts cimport NodeCounts, NodeTest, Workspace
from .row_store cimport RowStore

cdef enum:
    MIXED = -1  # the label of a node whose rows are not known to be of one class


cdef struct WorkNode:
    NodeTest test
    NodeCounts* counts       # NULL at a leaf, and perhaps at a stale node
    WorkNode** children      # by ascending key
    Py_ssize_t n_children, child_capacity
    uint32_t key             # of its branch in its parent
    int32_t n_rows           # distinct rows in its subtree
    int32_t first_row        # of a leaf's list of rows; otherwise NO_ROW
    int32_t label            # the class of all a leaf's rows, or MIXED
    bint stale
    WorkNode* next_on_stack  # during a walk of a subtree, which thus allocates nothing
    WorkNode* next           # links all the nodes, so that they can be freed in any state
    WorkNode* previous


cdef class WorkingTree:
    cdef Workspace workspace
    cdef RowStore store
    cdef WorkNode* newest    # the head of the list of all nodes

    cdef WorkNode* new_leaf(self, uint32_t key) except NULL nogil
    cdef void free_node(self, WorkNode* node) noexcept nogil
    cdef void free_all(self) noexcept nogil
    cdef int add_child(self, WorkNode* node, WorkNode* child) except -1 nogil
    cdef int route_row(self, WorkNode* node, int32_t row, int32_t change,
                       int row_change) except -1 nogil
    cdef void collapse(self, WorkNode* node) noexcept nogil
    cdef Py_ssize_t list_rows(self, WorkNode* node, Py_ssize_t* n_parts) noexcept nogil


cdef inline uint32_t key_for(RowStore store, const NodeTest* test,
                             const double* values) noexcept nogil:
    """The key of the branch that a row takes.

    At a threshold it is 0 for the left, and 1 for the right or a missing value. At a nominal test
    it is the category plus 1, or 0 for a missing value.
    """
    cdef double value = values[test.feature]
    if store.columns[test.feature].nominal:
        return <int32_t>value + 1 if value == value else 0
    return not value <= test.cut


cdef inline Py_ssize_t place_of(const WorkNode* node, uint32_t key) noexcept nogil:
    """The index that the child with this key has, or would have."""
    cdef Py_ssize_t middle, low = 0, high = node.n_children
    while low < high:
        middle = (low + high) >> 1
        if node.children[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline WorkNode* child_at(const WorkNode* node, uint32_t key) noexcept nogil:
    """The child with this key, or NULL."""
    cdef Py_ssize_t place = place_of(node, key)
    if place < node.n_children and node.children[place].key == key:
        return node.children[place]
    return NULL
