"""An incremental learner's working tree. Its nodes, twigs, move and so are linked by pointer."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from .row_store cimport enter_ring, join_rings, leave_ring, values_of
from .node_counts cimport drop_ledger, enter_row
from ..util.memory cimport resize


cdef inline WorkNode* push_children(WorkNode* twig, WorkNode* top) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(twig.n_children - 1, -1, -1):
        twig.children[k].waiting = top
        top = twig.children[k]
    return top


@cython.no_gc_clear
cdef class WorkingTree:
    def __cinit__(self, Workspace workspace not None):
        self.workspace, self.store = workspace, workspace.store

    def __dealloc__(self):
        self.discard_all()

    cdef WorkNode* new_leaf(self, uint32_t key) except NULL nogil:
        cdef WorkNode* twig = NULL
        resize(<void**>&twig, 1, sizeof(WorkNode))
        memset(twig, 0, sizeof(WorkNode))
        twig.test.feature, twig.key, twig.ring, twig.label, twig.stale = -1, key, -1, MIXED, True
        twig.next = self.newest
        if twig.next:
            twig.next.previous = twig
        self.newest = twig
        return twig

    cdef void discard(self, WorkNode* twig) noexcept nogil:
        """Free one twig, but not its children."""
        if twig.next:
            twig.next.previous = twig.previous
        if twig.previous:
            twig.previous.next = twig.next
        else:
            self.newest = twig.next
        drop_ledger(self.workspace, &twig.ledger)
        free(twig.children)
        free(twig)

    cdef void discard_all(self) noexcept nogil:
        while self.newest:
            self.discard(self.newest)

    cdef int adopt(self, WorkNode* twig, WorkNode* child) except -1 nogil:
        cdef Py_ssize_t place = place_of(twig, child.key), n = twig.n_children
        if n == twig.child_capacity:
            resize(<void**>&twig.children, 2 * n + 2, sizeof(WorkNode*))
            twig.child_capacity = 2 * n + 2
        memmove(twig.children + place + 1, twig.children + place, (n - place) * sizeof(WorkNode*))
        twig.children[place] = child
        twig.n_children += 1
        return 0

    cdef int send(self, WorkNode* twig, int32_t row, int32_t change, int presence) except -1 nogil:
        """Enter a change of a row's copies in each twig on its path, which becomes stale."""
        cdef const double* values = values_of(self.store, row)
        cdef int32_t label = self.store.held[row].label
        cdef uint32_t key
        cdef WorkNode* child
        while True:
            twig.stale = True
            twig.n_rows += presence
            if twig.test.feature < 0:
                break
            if twig.ledger:
                enter_row(self.workspace, &twig.ledger, row, change, presence)
            key = key_for(self.store, &twig.test, values)
            child = child_at(twig, key)
            if child == NULL:
                child = self.new_leaf(key)
                self.adopt(twig, child)
            twig = child
        if presence > 0:
            twig.label = label if twig.ring < 0 or twig.label == label else MIXED
            twig.ring = enter_ring(self.store, twig.ring, row)
        elif presence < 0:
            twig.ring = leave_ring(self.store, row)
        return 0

    cdef void contract(self, WorkNode* twig) noexcept nogil:
        """Make a twig a stale leaf with all its rows."""
        cdef WorkNode* top = push_children(twig, NULL)
        cdef WorkNode* below
        while top:
            below = top
            top = push_children(below, below.waiting)
            twig.ring, twig.label = join_rings(self.store, twig.ring, below.ring), MIXED
            self.discard(below)
        drop_ledger(self.workspace, &twig.ledger)
        twig.test.feature, twig.n_children, twig.stale = -1, 0, True

    cdef Py_ssize_t list_rows(self, WorkNode* twig, Py_ssize_t* n_parts) noexcept nogil:
        """Put a subtree's rows on the workspace, leaf by leaf, and return their number.

        With `n_parts`, the ledgers met on the way go on the workspace in place of the rows below them.
        """
        cdef Py_ssize_t n = 0
        cdef int32_t row
        twig.waiting = NULL
        while twig:
            if n_parts and twig.ledger and twig.n_rows:
                self.workspace.parts[n_parts[0]] = twig.ledger
                n_parts[0] += 1
                twig = twig.waiting
                continue
            row = twig.ring
            for _ in range(twig.n_rows if row >= 0 else 0):
                self.workspace.rows[n] = row
                row = self.store.held[row].next
                n += 1
            twig = push_children(twig, twig.waiting)
        return n
