"""ID5R: a tree that takes and gives back rows, and stays the batch ID3 tree of those it holds.

The store is the truth and the tree follows from it. So a call that fails midway only has to undo
its changes to the store; the half-changed tree is thrown away, and regrown when next needed.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from .row_store cimport check_ranks
from .node_counts cimport Choice, Mark, choose_test, count_classes, drop_ledger, make_ledger, poll
from ..util.memory cimport reserve
from .sorted_blocks cimport Classes
from .working_tree cimport MIXED, child_at, key_for


class NotHeld(LookupError):
    """Its argument is the index of the first row that could not be taken away."""


cdef int add_chore(Incremental self, WorkNode* twig, const NodeCounts* parent) except -1 nogil:
    reserve(<void**>&self.chores, &self.chore_capacity, self.n_chores + 1, sizeof(RepairTask))
    self.chores[self.n_chores] = RepairTask(twig, parent)
    self.n_chores += 1
    return 0


cdef int32_t only_label(const Classes* classes) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(classes.n):
        if classes.counts[c] == classes.total:
            return classes.labels[c]
    return MIXED


cdef int repair_twig(Incremental self, WorkNode* twig, const NodeCounts* parent,
                     bint has_numbers) except -1 nogil:
    """Give a stale twig its best test, or contract it."""
    cdef Py_ssize_t n_loose, n_parts = 0
    cdef Choice best = Choice(-1, 0, 0, 0)
    cdef int32_t label = twig.label
    # Its blocks were sized for the rows that it had then.
    if twig.ledger and not twig.ledger.n_rows // 4 <= twig.n_rows <= 4 * twig.ledger.n_rows:
        drop_ledger(self.workspace, &twig.ledger)
    if twig.ledger:
        label = only_label(&twig.ledger.classes)
    elif label == MIXED and twig.n_rows:
        n_loose = self.twigs.list_rows(twig, NULL if has_numbers else &n_parts)
        count_classes(self.workspace, n_loose, n_parts)
        if self.workspace.summary.n_classes == 1:
            label = self.workspace.summary.classes[0]
        else:
            make_ledger(self.workspace, &twig.ledger, twig.n_rows, n_loose, n_parts, parent)
            self.n_rows_counted += n_loose
    if label == MIXED and twig.n_rows:
        choose_test(self.workspace, twig.ledger, twig.test.feature, &best)
    if best.feature < 0:
        self.twigs.contract(twig)
        twig.label = label
    elif best.feature == twig.test.feature and (
            self.store.census[best.feature].nominal or best.cut == twig.test.cut
            or best.low <= twig.test.cut < best.high):
        twig.test = best
    else:
        self.puller.pull_up(twig, best)
    twig.stale = False
    return 0


cdef int repair(Incremental self) except -1 nogil:
    cdef Py_ssize_t j, k, n_kept
    cdef bint has_numbers = False
    cdef WorkNode* child
    cdef RepairTask chore
    for j in range(self.store.n_features):
        has_numbers |= self.store.census[j].n_known > 0 and not self.store.census[j].nominal
    self.n_chores = 0
    add_chore(self, self.root, NULL)
    while self.n_chores:
        self.n_chores -= 1
        chore, n_kept = self.chores[self.n_chores], 0
        repair_twig(self, chore.twig, chore.parent, has_numbers)
        for k in range(chore.twig.n_children):
            child = chore.twig.children[k]
            if child.n_rows == 0:
                self.twigs.contract(child)
                self.twigs.discard(child)
                continue
            chore.twig.children[n_kept] = child
            n_kept += 1
            if child.stale:
                add_chore(self, child, chore.twig.ledger)
        chore.twig.n_children = n_kept
    return 0


cdef Py_ssize_t first_not_held(Store store, const double[:, ::1] rows) noexcept nogil:
    """A row that comes twice must be held twice."""
    cdef Py_ssize_t i, n_found = 0
    cdef int32_t row
    while n_found < rows.shape[0]:
        row = store.find(&rows[n_found, 0], False)
        if row < 0 or store.held[row].copies == 0:
            break
        store.held[row].copies -= 1
        n_found += 1
    for i in range(n_found):
        store.held[store.find(&rows[i, 0], False)].copies += 1
    return n_found


cdef class Incremental:
    """For one thread at a time."""

    def __cinit__(self, Py_ssize_t n_features):
        self.store = Store(n_features)
        self.workspace = Workspace(self.store)
        self.twigs = WorkingTree(self.workspace)
        self.puller = Puller(self.twigs)

    def __dealloc__(self):
        free(self.chores)

    @property
    def split_missing(self):
        """Whether a test may part known from missing. A change has the tree grown anew."""
        return self.workspace.split_missing

    @split_missing.setter
    def split_missing(self, bint allowed):
        if allowed != self.workspace.split_missing:
            self.workspace.split_missing, self.root = allowed, NULL

    def update(self, rows, nominal, bint adding):
        """Add or remove rows, all or none. Return whether some value is no longer held by any.

        `rows` are as in `Store`, and `nominal` has a byte for each feature.
        """
        cdef double[:, ::1] values = np.array(rows, np.float64, order="C")
        cdef int32_t[::1] slots = np.empty(len(values), np.int32)
        cdef Py_ssize_t i, n_done = 0, n = values.shape[0]
        cdef int32_t row, change = 1 if adding else -1
        self.store.prepare(values, nominal, adding)
        if not adding and (i := first_not_held(self.store, values)) < n:
            raise NotHeld(i)
        self.workspace.ensure_capacity(n * adding)
        self.restore()
        self.store.lost_value = False
        try:
            with nogil:
                while n_done < n:
                    row = slots[n_done] = self.store.find(&values[n_done, 0], adding)
                    self.store.count(row, change)
                    n_done += 1
                    self.twigs.send(self.root, row, change,
                                    change * (self.store.held[row].copies == adding))
                    poll(self.workspace, 16 + self.store.n_features)
                repair(self)
            PyErr_CheckSignals()
        except BaseException:
            self.root = NULL
            for i in range(n_done):
                self.store.count(slots[i], -change)
            raise
        finally:
            for i in range(n_done):
                self.store.release(slots[i])
        return self.store.lost_value

    def probabilities(self, const double[:, :] rows not None, const int32_t[::1] ranks not None,
                      Py_ssize_t n_classes):
        """As the exported tree would give them. `ranks` has each label's column."""
        cdef double[:, ::1] out = np.zeros((rows.shape[0], n_classes))
        cdef double[::1] values = np.empty(self.store.n_features)
        cdef const Classes* classes
        cdef Classes mixture
        cdef Py_ssize_t i, j
        cdef WorkNode* twig
        cdef WorkNode* child
        if rows.shape[1] != self.store.n_features or not self.store.total:
            raise ValueError("the rows have the wrong shape, or none are held")
        check_ranks(self.store, self.store.n_features, ranks, n_classes)
        self.restore()
        with nogil:
            for i in range(rows.shape[0]):
                for j in range(rows.shape[1]):
                    values[j] = rows[i, j]
                twig = child = self.root
                while child:
                    twig, child = child, NULL
                    if twig.n_children:
                        child = child_at(twig, key_for(self.store, &twig.test, &values[0]))
                if twig.label != MIXED:
                    out[i, ranks[twig.label]] = 1
                    continue
                classes = &twig.ledger.classes if twig.ledger else &mixture
                if not twig.ledger:
                    count_classes(self.workspace, self.twigs.list_rows(twig, NULL), 0)
                    mixture = Classes(self.workspace.summary.classes, <int32_t*>self.workspace.summary.counts,
                                      self.workspace.summary.n_classes, <int32_t>self.workspace.summary.total)
                for j in range(classes.n):
                    if classes.counts[j]:
                        out[i, ranks[classes.labels[j]]] = <double>classes.counts[j] / classes.total
        return out.base

    cdef int restore(self) except -1:
        """Make sure that there is a tree, and a workspace to work at."""
        cdef int32_t row
        self.workspace.ensure_capacity(0)
        if self.root:
            return 0
        try:
            with nogil:
                self.twigs.discard_all()
                memset(self.workspace.marks, 0, self.store.n_slots * sizeof(Mark))
                self.root = self.twigs.new_leaf(0)
                for row in range(self.store.n_slots):
                    if self.store.held[row].copies > 0:
                        self.twigs.send(self.root, row, self.store.held[row].copies, 1)
                repair(self)
        except BaseException:
            self.root = NULL
            raise
        return 0
