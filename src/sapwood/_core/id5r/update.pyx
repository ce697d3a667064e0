"""ID5R: a tree that takes and gives back rows, and stays the batch ID3 tree of those it holds.

An update has two steps. Each row is routed to its leaf, which changes the counts on its path and
makes those nodes stale. Then they are repaired from the root down: each gets its best test, which
is pulled up if it is a new one, or becomes a leaf.

The store is the truth and the tree follows from it. So a call that fails midway only has to undo
its changes to the store; the half-changed tree is thrown away, and regrown when next needed.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..util.memory cimport reserve
from .node_counts cimport (
    NO_FEATURE, STEPS_PER_UPDATE, NodeTest, RowMark, best_test, check_interrupt, count_classes,
    drop_counts, make_counts,
)
from .row_store cimport check_ranks
from .sorted_blocks cimport NodeClasses
from .working_tree cimport MIXED, child_at, key_for

cdef enum:
    # Blocks are sized for a node's rows, so it is recounted if they grow or shrink by this factor.
    RECOUNT_RATIO = 4


class NotHeld(LookupError):
    """Its argument is the index of the first row that could not be taken away."""


cdef int add_task(Incremental self, WorkNode* node, const NodeCounts* parent) except -1 nogil:
    reserve(<void**>&self.tasks, &self.task_capacity, self.n_tasks + 1, sizeof(RepairTask))
    self.tasks[self.n_tasks] = RepairTask(node, parent)
    self.n_tasks += 1
    return 0


cdef int32_t only_label(const NodeClasses* classes) noexcept nogil:
    """The class of all the rows, or MIXED."""
    cdef Py_ssize_t c
    for c in range(classes.n):
        if classes.counts[c] == classes.total:
            return classes.labels[c]
    return MIXED


cdef int repair_node(Incremental self, WorkNode* node, const NodeCounts* parent,
                     bint has_numeric) except -1 nogil:
    """Give a stale node its best test, or make it a leaf. Its children may be left stale.

    `has_numeric` says whether any row of the store has a numeric value, which rules out counting
    from parts.
    """
    cdef Py_ssize_t n_listed, n_parts = 0
    cdef NodeTest best = NodeTest(NO_FEATURE, 0, 0, 0)
    cdef int32_t label = node.label
    if node.counts and (node.n_rows < node.counts.n_rows // RECOUNT_RATIO
                        or node.n_rows > RECOUNT_RATIO * node.counts.n_rows):
        drop_counts(self.workspace, &node.counts)
    if node.counts:
        label = only_label(&node.counts.classes)
    elif label == MIXED and node.n_rows:
        n_listed = self.tree.list_rows(node, NULL if has_numeric else &n_parts)
        count_classes(self.workspace, n_listed, n_parts)
        if self.workspace.summary.n_classes == 1:
            label = self.workspace.summary.classes[0]
        else:
            make_counts(self.workspace, &node.counts, node.n_rows, n_listed, n_parts, parent)
            self.n_rows_counted += n_listed
    if label == MIXED and node.n_rows:
        best_test(self.workspace, node.counts, node.test.feature, &best)
    if best.feature == NO_FEATURE:
        self.tree.collapse(node)
        node.label = label
    elif best.feature == node.test.feature and (
            self.store.columns[best.feature].nominal or best.cut == node.test.cut
            or best.low <= node.test.cut < best.high):
        node.test = best
    else:
        self.transposer.pull_up(node, best)
    node.stale = False
    return 0


cdef int repair(Incremental self) except -1 nogil:
    """Repair every stale node, parents first, and remove the subtrees that have no rows."""
    cdef Py_ssize_t j, k, n_kept
    cdef bint has_numeric = False
    cdef WorkNode* child
    cdef RepairTask task
    for j in range(self.store.n_features):
        if self.store.columns[j].n_known > 0 and not self.store.columns[j].nominal:
            has_numeric = True
    self.n_tasks = 0
    add_task(self, self.root, NULL)
    while self.n_tasks:
        self.n_tasks -= 1
        task, n_kept = self.tasks[self.n_tasks], 0
        repair_node(self, task.node, task.parent, has_numeric)
        for k in range(task.node.n_children):
            child = task.node.children[k]
            if child.n_rows == 0:
                self.tree.collapse(child)
                self.tree.free_node(child)
                continue
            task.node.children[n_kept] = child
            n_kept += 1
            if child.stale:
                add_task(self, child, task.node.counts)
        task.node.n_children = n_kept
    return 0


cdef Py_ssize_t first_not_held(RowStore store, const double[:, ::1] rows) noexcept nogil:
    """The index of the first prepared row that cannot be removed, or else the number of rows.

    A row that comes twice must be held twice. The store is left as it was.
    """
    cdef Py_ssize_t i, n_found = 0
    cdef int32_t row
    while n_found < rows.shape[0]:
        row = store.find(&rows[n_found, 0], False)
        if row < 0 or store.entries[row].copies == 0:
            break
        store.entries[row].copies -= 1
        n_found += 1
    for i in range(n_found):
        store.entries[store.find(&rows[i, 0], False)].copies += 1
    return n_found


cdef class Incremental:
    """The rows held and their tree. For one thread at a time."""

    def __cinit__(self, Py_ssize_t n_features):
        self.store = RowStore(n_features)
        self.workspace = Workspace(self.store)
        self.tree = WorkingTree(self.workspace)
        self.transposer = Transposer(self.tree)

    def __dealloc__(self):
        free(self.tasks)

    @property
    def split_missing(self):
        """Whether a test may part known from missing. A change has the tree grown anew."""
        return self.workspace.split_missing

    @split_missing.setter
    def split_missing(self, bint allowed):
        if allowed != self.workspace.split_missing:
            self.workspace.split_missing, self.root = allowed, NULL

    def ignore(self, features):
        """Test these nominal features nowhere, and all others. A change has the tree grown anew."""
        cdef Py_ssize_t j
        for j in range(self.store.n_features):
            if self.store.columns[j].is_ignored != (j in features):
                self.store.columns[j].is_ignored, self.root = j in features, NULL

    def update(self, rows, nominal, bint adding):
        """Add or remove rows, all or none. Return whether some value is no longer held by any.

        `rows` are as in `RowStore`, and `nominal` has a byte for each feature.
        """
        cdef double[:, ::1] values = np.array(rows, np.float64, order="C")
        cdef int32_t[::1] row_ids = np.empty(len(values), np.int32)
        cdef Py_ssize_t i, n_done = 0, n = values.shape[0]
        cdef int32_t row, row_change, change = 1 if adding else -1
        # A row joins the tree with its first copy, and leaves with its last.
        cdef int32_t copies_at_edge = 1 if adding else 0
        self.store.prepare(values, nominal, adding)
        if not adding and (i := first_not_held(self.store, values)) < n:
            raise NotHeld(i)
        self.workspace.ensure_capacity(n if adding else 0)
        self.ensure_tree()
        self.store.lost_value = False
        try:
            with nogil:
                while n_done < n:
                    row = row_ids[n_done] = self.store.find(&values[n_done, 0], adding)
                    self.store.count(row, change)
                    n_done += 1
                    row_change = change if self.store.entries[row].copies == copies_at_edge else 0
                    self.tree.route_row(self.root, row, change, row_change)
                    check_interrupt(self.workspace, STEPS_PER_UPDATE + self.store.n_features)
                repair(self)
            PyErr_CheckSignals()
        except BaseException:
            self.root = NULL
            for i in range(n_done):
                self.store.count(row_ids[i], -change)
            raise
        finally:
            for i in range(n_done):
                self.store.release(row_ids[i])
        return self.store.lost_value

    def probabilities(self, const double[:, :] rows not None, const int32_t[::1] ranks not None,
                      Py_ssize_t n_classes):
        """Class shares for rows of features, as a snapshot would give them.

        `ranks` has each label's column. A row that finds no branch takes the shares of that node.
        """
        cdef double[:, ::1] out = np.zeros((rows.shape[0], n_classes))
        cdef double[::1] values = np.empty(self.store.n_features)
        cdef const NodeClasses* classes
        cdef NodeClasses mixture
        cdef double share
        cdef Py_ssize_t i, j
        cdef WorkNode* node
        cdef WorkNode* child
        if rows.shape[1] != self.store.n_features or not self.store.total:
            raise ValueError("the rows have the wrong shape, or none are held")
        check_ranks(self.store, self.store.n_features, ranks, n_classes)
        self.ensure_tree()
        with nogil:
            for i in range(rows.shape[0]):
                for j in range(rows.shape[1]):
                    values[j] = rows[i, j]
                node = child = self.root
                while child:
                    node, child = child, NULL
                    if node.n_children:
                        child = child_at(node, key_for(self.store, &node.test, &values[0]))
                if node.label != MIXED:
                    out[i, ranks[node.label]] = 1
                    continue
                if node.counts:
                    classes = &node.counts.classes
                else:
                    classes = &mixture
                    count_classes(self.workspace, self.tree.list_rows(node, NULL), 0)
                    mixture = NodeClasses(self.workspace.summary.classes,
                                          <int32_t*>self.workspace.summary.counts,
                                          self.workspace.summary.n_classes,
                                          <int32_t>self.workspace.summary.total)
                for j in range(classes.n):
                    if classes.counts[j]:
                        share = <double>classes.counts[j] / classes.total
                        out[i, ranks[classes.labels[j]]] = share
        return out.base

    cdef int ensure_tree(self) except -1:
        """Size the workspace for the store, and regrow the tree if it was thrown away."""
        cdef int32_t row
        self.workspace.ensure_capacity(0)
        if self.root:
            return 0
        try:
            with nogil:
                self.tree.free_all()
                memset(self.workspace.marks, 0, self.store.n_entries * sizeof(RowMark))
                self.root = self.tree.new_leaf(0)
                for row in range(self.store.n_entries):
                    if self.store.entries[row].copies > 0:
                        self.tree.route_row(self.root, row, self.store.entries[row].copies, 1)
                repair(self)
        except BaseException:
            self.root = NULL
            raise
        return 0
