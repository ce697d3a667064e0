"""Error-based pruning with subtree raising, which sends the training rows down the tree again.

Raising puts the subtree of a node's heaviest child in the node's place. A node is visited twice:
`enter` partitions its rows among its children, and when they are done `leave` keeps, prunes or
raises. After raising, the node is entered again. Without a confidence nothing is decided, and the
tree is only counted anew.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from ..criteria.class_counts cimport (
    NodeSummary, add_rows, close_summary, make_summary, open_summary, summarize_classes,
)
from ..criteria.tolerances cimport J48_EPSILON
from ..grow.partition cimport Partition, Span, partition_rows
from ..grow.thresholds cimport narrowed_gap
from ..grow.tree_builder cimport TreeBuilder, note_partition, stored_rule
from ..split.split_rule cimport SplitRule
from ..table.columns cimport Column, Columns
from ..tree.constants cimport CUT, FILLED_BY_CLASS, LEAF, MULTIWAY, SHARED
from ..tree.flat_tree cimport FlatTree, Node
from ..util.memory cimport Scratch, reserve
from ..util.parallel cimport Stop
from ..util.sorting cimport last_up_to
from .error_bound cimport KEEP, PRUNE, RAISE, Confidence, Decision, decide, upper_errors


cdef struct Visit:
    Span span
    Py_ssize_t node  # in the builder; -1 for a branch that has been empty so far
    Py_ssize_t top   # the partition is free from here on
    bint leaving     # the second visit, after its children's


cdef struct Score:
    double weight, errors  # the estimated errors of the subtree as it stands
    Py_ssize_t start, end  # its own rows, among its parent's
    Py_ssize_t origin      # the node of the input tree that it stands for; -1 once recorded


cdef class Raising:
    """Prunes one tree, given the rows that it was grown on, coded by its own schema.

    `confidence` is a `Confidence` as a dict, or None. `least_share` is as for `Partition`.
    """

    cdef Columns table
    cdef FlatTree tree
    cdef TreeBuilder builder
    cdef Partition partition
    cdef Scratch scratch
    cdef Stop stop
    cdef NodeSummary summary
    cdef Confidence confidence
    cdef bint prunes
    cdef bint rows_interact  # where a row goes can depend on the others at its node
    cdef Visit* visits       # a stack
    cdef Score* scores       # for each of the builder's nodes
    cdef Py_ssize_t n_visits, visit_capacity, score_capacity
    cdef double[:, ::1] estimates
    cdef uint8_t[::1] decisions

    def __cinit__(self, FlatTree tree not None, Columns table not None,
                  const int32_t[::1] labels not None, const double[::1] weights not None,
                  confidence, double least_share, Stop stop not None):
        cdef Py_ssize_t i, n = table.n_rows
        if not np.array_equal(np.where(table.nominal, table.n_values, -1), tree.n_categories):
            raise ValueError("the rows were not coded by the tree's schema")
        if not labels.shape[0] == weights.shape[0] == n:
            raise ValueError("there must be a label and a weight for each row")
        if np.min(labels) < 0 or np.max(labels) >= tree.n_classes or not np.min(weights) > 0:
            raise ValueError("a label or weight is out of range")
        self.table, self.tree, self.stop, self.prunes = table, tree, stop, confidence is not None
        self.confidence = confidence or {"level": 0.5, "z": 0}
        self.builder, self.scratch = TreeBuilder(), Scratch()
        self.partition = Partition(table, False, least_share)
        self.estimates = np.full((3, tree.n_nodes), np.nan)
        self.decisions = np.zeros(tree.n_nodes, np.uint8)
        self.builder.load(tree)
        make_summary(&self.summary, tree.n_classes, self.scratch)
        reserve(<void**>&self.scores, &self.score_capacity, tree.n_nodes, sizeof(Score))
        for i in range(tree.n_nodes):
            self.scores[i].origin = i
            if tree.node[i].kind != LEAF and tree.node[i].missing == SHARED:
                if table.columns[tree.node[i].feature].has_missing:
                    self.rows_interact = True
        if (tree.nodes["saw_missing"] == FILLED_BY_CLASS).any():
            self.rows_interact = True
            self.partition.allow_fills(n, tree.n_classes)
        for i in range(n):
            self.partition.rows[i], self.partition.labels[i] = i, labels[i]
            (<double*>self.partition.weights)[i] = weights[i]
        self.push(Visit(Span(0, n, 0, 0, 0), 0, n, False))

    def __dealloc__(self):
        free(self.visits)
        free(self.scores)

    def run(self, task, thread):
        """Do all the work, as the one task of a `Team`."""
        with nogil:
            while self.n_visits and not self.stop.requested:
                self.n_visits -= 1
                if self.visits[self.n_visits].leaving:
                    self.leave(self.visits[self.n_visits])
                else:
                    self.enter(self.visits[self.n_visits])

    def result(self):
        """The pruned tree, and the first estimates and decision for each node of the input.

        The estimates are errors: as a leaf, as the subtree pruned so far, and if raised.
        """
        pruned = self.builder.finish(self.tree.n_categories, self.tree.n_classes)
        return pruned, self.estimates.base, self.decisions.base

    cdef int push(self, Visit visit) except -1 nogil:
        reserve(<void**>&self.visits, &self.visit_capacity, self.n_visits + 1, sizeof(Visit))
        self.visits[self.n_visits] = visit
        self.n_visits += 1
        return 0

    cdef double leaf_errors(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        """Count a range of rows into `summary`, and return their estimated errors as a leaf."""
        summarize_classes(&self.summary, self.partition.labels + start,
                          <double*>self.partition.weights + start, end - start)
        return upper_errors(self.confidence, self.summary.total,
                            self.summary.total - self.summary.largest)

    cdef int make_leaf(self, Py_ssize_t index, Py_ssize_t n_rows) except -1 nogil:
        """Make a node a leaf with the counts in `summary`."""
        cdef double* counts = self.builder.make_leaf(index, self.summary.classes,
                                                     self.summary.n_classes)
        memcpy(counts, self.summary.counts, self.summary.n_classes * sizeof(double))
        self.builder.nodes[index].n_values = n_rows
        return 0

    cdef Py_ssize_t route(self, const Node* node, Py_ssize_t start, Py_ssize_t end,
                          SplitRule* rule) noexcept nogil:
        """Partition rows by a node's test, which is left in `rule`. Return the number of parts."""
        cdef const Column* column = &self.table.columns[node.feature]
        rule[0] = stored_rule(node, self.builder.members, column)
        return partition_rows(self.partition, start, end, column, rule, NULL, <double>1)

    cdef Py_ssize_t child_for(self, const Node* node, Py_ssize_t part) noexcept nogil:
        """The child that a part from the last `route` goes to; -1 if that branch is empty."""
        if node.kind != MULTIWAY:
            return node.child + part
        cdef const int32_t* members = self.builder.members + node.start
        cdef int32_t category = self.partition.parts[part].category
        cdef int32_t place = last_up_to(members, node.size, category)
        return node.child + place if members[place] == category else -1

    cdef void record(self, Py_ssize_t index, double as_leaf, double as_subtree, double as_branch,
                     Decision decision) noexcept nogil:
        """Note a node's estimates and decision for `result`, unless it has some already."""
        cdef Py_ssize_t origin = self.scores[index].origin
        if origin >= 0:
            self.estimates[0, origin], self.estimates[1, origin] = as_leaf, as_subtree
            self.estimates[2, origin], self.decisions[origin] = as_branch, decision
            self.scores[index].origin = -1

    cdef int enter(self, Visit visit) except -1 nogil:
        """Partition a node's rows and push the visits that follow, or else score it as a leaf."""
        cdef Py_ssize_t start = visit.span.start, end = visit.span.end, index = visit.node
        cdef Py_ssize_t i, old, new, child, n_parts = 0, top = visit.top
        cdef Node node = self.builder.nodes[index]
        cdef SplitRule rule
        self.scores[index].start, self.scores[index].end = start, end
        if visit.span.shared_start < visit.span.shared_end:
            # The parent needs its range again, so this node works on a copy.
            start, end = top, self.partition.unfold(&visit.span, top)
            top = end
        if node.kind != LEAF and start < end:
            self.partition.counts_values = True
            n_parts = self.route(&node, start, end, &rule)
            self.partition.counts_values = False
        if n_parts == 0:
            self.scores[index].errors = self.leaf_errors(start, end)
            self.scores[index].weight = self.summary.total
            self.record(index, self.scores[index].errors, self.scores[index].errors, NAN, KEEP)
            return self.make_leaf(index, end - start)
        if node.kind == MULTIWAY:
            # A raised test can meet categories that it had not seen.
            self.builder.add_branches(index, self.partition.parts, n_parts, rule.missing)
            reserve(<void**>&self.scores, &self.score_capacity, self.builder.n_nodes, sizeof(Score))
            for i in range(n_parts):
                old, new = self.child_for(&node, i), self.builder.nodes[index].child + i
                self.scores[new].origin = -1 if old < 0 else self.scores[old].origin
                if old >= 0:
                    self.builder.nodes[new] = self.builder.nodes[old]
        note_partition(&self.builder.nodes[index], self.partition, &rule)
        if self.prunes:
            self.push(Visit(Span(start, end, 0, 0, 0), index, top, True))
        elif node.kind == CUT and self.partition.least_share == 0:
            self.builder.nodes[index].gap = narrowed_gap(
                &self.table.columns[node.feature], self.partition.around, node.cut, node.gap
            )
        for i in range(n_parts):
            child = self.builder.nodes[index].child + i
            self.push(Visit(self.partition.parts[i].span, child, top, False))
        return 0

    cdef int leave(self, Visit visit) except -1 nogil:
        """Keep, prune or raise at a node whose children have their scores."""
        cdef Py_ssize_t k, index = visit.node
        cdef Node node = self.builder.nodes[index]
        cdef Py_ssize_t heaviest = node.child
        cdef double as_subtree = 0, as_branch = INFINITY
        for k in range(node.child, node.child + node.n_children):
            as_subtree += self.scores[k].errors
            if self.scores[heaviest].weight - self.scores[k].weight < J48_EPSILON:
                heaviest = k
        if self.builder.nodes[heaviest].kind != LEAF:
            as_branch = self.errors_if_raised(&visit, heaviest)
        cdef double as_leaf = self.leaf_errors(visit.span.start, visit.span.end)
        if self.builder.nodes[heaviest].kind == LEAF:
            as_branch = as_leaf
        cdef Decision decision = decide(as_leaf, as_subtree, as_branch)
        self.record(index, as_leaf, as_subtree, as_branch, decision)
        self.scores[index].weight = self.summary.total
        self.scores[index].errors = as_leaf if decision == PRUNE else as_subtree
        if decision == PRUNE:
            return self.make_leaf(index, visit.span.end - visit.span.start)
        cdef Score own = self.scores[index]
        if decision == RAISE:
            self.builder.nodes[index] = self.builder.nodes[heaviest]
            visit.leaving = False
            self.enter(visit)
            self.scores[index].start, self.scores[index].end = own.start, own.end
        return 0

    cdef double errors_if_raised(self, const Visit* parent, Py_ssize_t child) except? -1 nogil:
        """The estimated errors of a child's subtree, were all its parent's rows sent through it.

        Unless rows interact, the child's own rows would stay where they are, so only its
        siblings' are sent and added to the counts. That keeps deep trees from taking cubic time.
        """
        cdef bint adding = not self.rows_interact
        cdef Py_ssize_t i, start, end, n_outer_visits = self.n_visits
        cdef double errors = self.scores[child].errors if adding else 0
        cdef Visit visit
        cdef Span span
        cdef const Node* node
        cdef SplitRule rule
        if adding:
            end = self.partition.copy(parent.span.start, self.scores[child].start, parent.top)
            end = self.partition.copy(self.scores[child].end, parent.span.end, end)
        else:
            end = self.partition.copy(parent.span.start, parent.span.end, parent.top)
        self.push(Visit(Span(parent.top, end, 0, 0, 0), child, 0, False))
        while self.n_visits > n_outer_visits and not self.stop.requested:
            self.n_visits -= 1
            visit = self.visits[self.n_visits]
            start, end = visit.span.start, self.partition.unfold(&visit.span, visit.span.start)
            if start == end:
                continue
            node = NULL if visit.node < 0 else &self.builder.nodes[visit.node]
            if node != NULL and node.kind != LEAF:
                for i in range(self.route(node, start, end, &rule)):
                    span = self.partition.parts[i].span
                    self.push(Visit(span, self.child_for(node, i), 0, False))
            elif node != NULL and adding:
                errors += self.errors_with(node, start, end) - self.scores[visit.node].errors
            else:
                errors += self.leaf_errors(start, end)
        return errors

    cdef double errors_with(self, const Node* leaf, Py_ssize_t start,
                            Py_ssize_t end) noexcept nogil:
        """A leaf's estimated errors, were a range of rows added to it."""
        cdef NodeSummary* summary = &self.summary
        open_summary(summary)
        add_rows(summary, self.builder.count_classes + leaf.start,
                 self.builder.count_weights + leaf.start, leaf.size)
        add_rows(summary, self.partition.labels + start, <double*>self.partition.weights + start,
                 end - start)
        close_summary(summary, <double*>summary.counts)
        return upper_errors(self.confidence, summary.total, summary.total - summary.largest)
