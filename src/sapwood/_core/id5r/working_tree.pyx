"""The tree that an incremental learner changes in place. Nodes move, so pointers link them.

Each row is in the list of one leaf. A node with a test keeps counts of all the rows below it.

key    the number of a branch: see `key_for`. Only branches that rows have taken have a child.
stale  said of a node whose rows have changed since its test was chosen. Its test still divides its
       rows rightly, but may not be the best. update.pyx repairs stale nodes.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from ..util.memory cimport resize
from .node_counts cimport NO_FEATURE, drop_counts, update_counts
from .row_store cimport NO_ROW, append_row, join_lists, unlink_row, values_of


cdef inline WorkNode* push_children(WorkNode* node, WorkNode* top) noexcept nogil:
    """Push a node's children on a stack, with the first on top, and return the new top."""
    cdef Py_ssize_t k
    for k in range(node.n_children - 1, -1, -1):
        node.children[k].next_on_stack = top
        top = node.children[k]
    return top


@cython.no_gc_clear
cdef class WorkingTree:
    """Owns every node that it makes, whether or not a root still leads to it."""

    def __cinit__(self, Workspace workspace not None):
        self.workspace, self.store = workspace, workspace.store

    def __dealloc__(self):
        self.free_all()

    cdef WorkNode* new_leaf(self, uint32_t key) except NULL nogil:
        """A stale leaf with no rows and no parent."""
        cdef WorkNode* node = NULL
        resize(<void**>&node, 1, sizeof(WorkNode))
        memset(node, 0, sizeof(WorkNode))
        node.test.feature, node.key, node.stale = NO_FEATURE, key, True
        node.first_row, node.label = NO_ROW, MIXED
        node.next = self.newest
        if node.next:
            node.next.previous = node
        self.newest = node
        return node

    cdef void free_node(self, WorkNode* node) noexcept nogil:
        """Free one node and its counts. Its children, parent and rows are left to the caller."""
        if node.next:
            node.next.previous = node.previous
        if node.previous:
            node.previous.next = node.next
        else:
            self.newest = node.next
        drop_counts(self.workspace, &node.counts)
        free(node.children)
        free(node)

    cdef void free_all(self) noexcept nogil:
        while self.newest:
            self.free_node(self.newest)

    cdef int add_child(self, WorkNode* node, WorkNode* child) except -1 nogil:
        """Insert a child by its key, which must be new here. The node's counts do not change."""
        cdef Py_ssize_t place = place_of(node, child.key), n = node.n_children
        if n == node.child_capacity:
            resize(<void**>&node.children, 2 * n + 2, sizeof(WorkNode*))
            node.child_capacity = 2 * n + 2
        memmove(node.children + place + 1, node.children + place, (n - place) * sizeof(WorkNode*))
        node.children[place] = child
        node.n_children += 1
        return 0

    cdef int route_row(self, WorkNode* node, int32_t row, int32_t change,
                       int row_change) except -1 nogil:
        """Add `change` to a row's copies in each node from this one down, and make them stale.

        `row_change` is 1 if the row joins the subtree, -1 if it leaves, and otherwise 0. A branch
        with no child gets a new leaf. A leaf that empties stays until it is repaired.
        """
        cdef const double* values = values_of(self.store, row)
        cdef int32_t label = self.store.entries[row].label
        cdef uint32_t key
        cdef WorkNode* child
        while True:
            node.stale = True
            node.n_rows += row_change
            if node.test.feature == NO_FEATURE:
                break
            if node.counts:
                update_counts(self.workspace, &node.counts, row, change, row_change)
            key = key_for(self.store, &node.test, values)
            child = child_at(node, key)
            if child == NULL:
                child = self.new_leaf(key)
                self.add_child(node, child)
            node = child
        if row_change > 0:
            node.label = label if node.first_row == NO_ROW or node.label == label else MIXED
            node.first_row = append_row(self.store, node.first_row, row)
        elif row_change < 0:
            node.first_row = unlink_row(self.store, row)
        return 0

    cdef void collapse(self, WorkNode* node) noexcept nogil:
        """Make a node a stale leaf with all the rows of its subtree, and free the nodes below."""
        cdef WorkNode* top = push_children(node, NULL)
        cdef WorkNode* below
        while top:
            below = top
            top = push_children(below, below.next_on_stack)
            node.first_row = join_lists(self.store, node.first_row, below.first_row)
            node.label = MIXED
            self.free_node(below)
        drop_counts(self.workspace, &node.counts)
        node.test.feature, node.n_children, node.stale = NO_FEATURE, 0, True

    cdef Py_ssize_t list_rows(self, WorkNode* node, Py_ssize_t* n_parts) noexcept nogil:
        """Put a subtree's rows in `workspace.rows`, leaf by leaf, and return their number.

        Unless `n_parts` is NULL, a node that has counts adds them to `workspace.parts` in place of
        its rows, and adds 1 to `n_parts[0]`.
        """
        cdef Py_ssize_t n = 0
        cdef int32_t row
        node.next_on_stack = NULL
        while node:
            if n_parts and node.counts and node.n_rows:
                self.workspace.parts[n_parts[0]] = node.counts
                n_parts[0] += 1
                node = node.next_on_stack
                continue
            row = node.first_row
            if row != NO_ROW:
                for _ in range(node.n_rows):
                    self.workspace.rows[n] = row
                    row = self.store.entries[row].next
                    n += 1
            node = push_children(node, node.next_on_stack)
        return n
