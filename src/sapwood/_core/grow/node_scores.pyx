"""What the splitter makes of each feature at one node of a finished tree, for `split_report`.

The training rows go down the tree's own tests, and the splitter then searches them one feature at
a time. To find out what held a feature back, the caller lifts one of growth's `LIMITS` after
another. Gains here are for each unit of the node's weight.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, uint32_t

import numpy as np

from ..read.reader cimport BEST_SIDE, SEPARATE
from ..search.row_cuts cimport Bounds
from ..search.scan cimport SORT, CutLog, LoggedCut
from ..split.feature_search cimport NodeRows, SearchSpace, is_constrained, narrow_bounds
from ..split.gain_ratio cimport average_gain, gain_margin
from ..split.params cimport GrowthParams
from ..split.split_rule cimport Split, SplitRule
from ..split.splitter cimport Splitter, find_split, forget_constants
from ..table.columns cimport Column, gather, value_of
from ..tree.constants cimport CUT, GROUPED, MULTIWAY, SUBSET
from ..tree.flat_tree cimport FlatTree, Node
from ..util.memory cimport Scratch
from ..vector.lanes cimport PADDING
from .fit_context cimport FitContext
from .grower cimport Grower, summarize
from .partition cimport Partition, Span, partition_rows
from .sampler cimport Sample, Sampler
from .thresholds cimport Threshold, place_threshold
from .tree_builder cimport stored_rule

# What can keep a feature from offering its best test. To lift one is to lift those before it too.
LIMITS = ("significance", "monotonic", "shrinkage", "minimum", "c45")


cdef class NodeScores:
    """It starts at the root. It takes over the context, which then has real weights."""

    cdef FitContext context
    cdef Grower grower
    cdef Sample sample
    cdef Partition partition
    cdef Splitter splitter
    cdef Py_ssize_t start, end      # of the node's rows, in the partition
    cdef double min_leaf_weight     # these two as the grower set them
    cdef const int8_t* directions

    def __cinit__(self, FitContext context not None, Sampler sampler not None):
        if context.params.strategy != SORT or context.params.shuffle or context.params.random:
            raise ValueError("scores need the plain search of every feature")
        context.plan.integer_weights = False
        self.context, self.grower, self.sample = context, Grower(context), Sample(sampler, context)
        self.partition, self.splitter = self.grower.partition, self.grower.splitter
        self.sample.take(0)
        self.partition.row_weights, self.grower.targets = self.sample.weights, self.sample.targets
        self.start, self.end = 0, self.sample.load(self.partition)
        self.splitter.space.bounds = Bounds(-INFINITY, INFINITY)
        self.min_leaf_weight = self.splitter.space.min_leaf_weight
        self.directions = self.splitter.space.directions

    def rows(self):
        """The node's rows, and the weight that each has there."""
        cdef Py_ssize_t i, n = self.end - self.start
        cdef Py_ssize_t[::1] rows = np.empty(n, np.intp)
        cdef double[::1] weights = np.empty(n)
        for i in range(n):
            rows[i] = self.partition.rows[self.start + i]
            weights[i] = (<double*>self.partition.weights)[self.start + i]
        return rows.base, weights.base

    def is_shrunk(self, Py_ssize_t feature):
        self.check(feature)
        return bool(self.context.shrunk[feature])

    def descend(self, FlatTree tree not None, Py_ssize_t index, Py_ssize_t branch):
        """Move from this node, which is `tree`'s at `index`, to one of its stored children."""
        table = self.context.table
        if not (np.array_equal(np.where(table.nominal, table.n_values, -1), tree.n_categories)
                and 0 <= index < tree.n_nodes and 0 <= branch < tree.node[index].n_children):
            raise ValueError("the tree or the branch does not fit the rows")
        cdef const Node* node = &tree.node[index]
        cdef const Column* column = &self.context.table.columns[node.feature]
        cdef SplitRule rule = stored_rule(node, tree.member, column)
        cdef Span span = Span(self.start, self.start, 0, 0, 0)
        cdef Split split
        cdef Py_ssize_t part
        if self.start == self.end:
            return
        if rule.by_class and not self.partition.n_classes:
            raise ValueError("The tree was grown with missing='most_common_in_class'.")
        self.lift(0)
        if is_constrained(&self.splitter.space, node.feature) and self.search(node.feature, &split):
            narrow_bounds(&self.splitter.space.bounds, &self.splitter.space, &split, branch)
        for part in range(partition_rows(self.partition, self.start, self.end, column, &rule, NULL,
                                         <double>1)):
            if (self.partition.parts[part].category == rule.members[branch]
                    if node.kind == MULTIWAY else part == branch):
                span = self.partition.parts[part].span
        self.start, self.end = span.start, self.partition.unfold(&span, span.start)

    def choose(self):
        """The feature that growth would test, or -1; the average gain; and that rule's margin."""
        cdef Split best
        self.lift(0)
        cdef bint found = self.find(&best)
        return (
            best.rule.feature if found else -1,
            average_gain(self.splitter.ranking, self.splitter.candidates,
                         self.splitter.n_candidates, self.grower.summary.total),
            gain_margin(&self.context.params),
        )

    def best_test(self, Py_ssize_t feature, Py_ssize_t n_lifted=0):
        """A feature's best test, as a dict; None if it has none.

        The `weights` are its branches', less any shared rows. `n_cuts` is C4.5's count of the
        admissible thresholds, whose penalty is already taken off the `gain`. `missing` is the
        branch of the node's missing values, or -1 if it has none or they are shared.
        """
        cdef Split split
        self.lift(n_lifted)
        if not self.search(feature, &split):
            return None
        test = {"kind": split.rule.kind, "gain": self.per_weight(split.gain), "members": []}
        test["n_cuts"] = split.n_cuts if self.splitter.space.params.c45 else 0
        if split.rule.kind in (SUBSET, GROUPED):
            test["members"] = [split.rule.members[i] for i in range(split.rule.n_members)]
        test["weights"] = self.branch_weights(&split.rule)
        test["missing"] = split.rule.missing if self.partition.n_missing else -1
        if split.rule.kind == CUT:
            test |= self.threshold(feature, self.partition.around.low, self.partition.around.high)
        return test

    def all_cuts(self, Py_ssize_t feature, Py_ssize_t n_lifted=0):
        """Each admissible threshold of a numeric feature, as `best_test` gives one, but with no
        penalty. It comes twice if missing values were tried on both sides."""
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t n = self.end - self.start
        cdef CutLog log = CutLog(<LoggedCut*>scratch.take(2 * n + 2, sizeof(LoggedCut)), 0, 0, 0)
        cdef uint32_t[::1] codes = np.empty(n + PADDING, np.uint32)
        cdef LoggedCut cut
        cdef Split unused
        self.check(feature)
        cdef const Column* column = &self.context.table.columns[feature]
        if column.nominal:
            raise ValueError("a nominal feature has no thresholds")
        self.lift(n_lifted)
        self.splitter.space.log = &log
        self.splitter.space.params.split_missing = False
        self.search(feature, &unused)
        self.splitter.space.log = NULL
        gather(column, self.partition.rows + self.start, n, &codes[0])
        present = np.unique(codes[:n])
        above = dict(zip(present.tolist(), present[1:].tolist()))
        has_sides = column.n_values in present and self.context.params.missing in (
            BEST_SIDE, SEPARATE
        )
        return [
            {
                "kind": CUT,
                "gain": self.per_weight(log.base - cut.cost),
                "weights": [cut.left_weight, cut.weight - cut.left_weight],
                "missing": (not cut.missing_left) if has_sides else -1,
                **self.threshold(feature, log.first_code + cut.place,
                                 above[log.first_code + cut.place]),
            }
            for cut in log.cuts[:log.n]
        ]

    cdef int check(self, Py_ssize_t feature) except -1:
        if self.start == self.end or not 0 <= feature < self.context.table.n_columns:
            raise ValueError("there are no rows, or there is no such feature")
        return 0

    cdef void lift(self, Py_ssize_t n_lifted) noexcept:
        """Give the splitter the fit's own settings, less the first of the `LIMITS`."""
        cdef SearchSpace* space = &self.splitter.space
        cdef GrowthParams* params = &space.params
        params[0] = self.context.params
        space.directions, space.min_leaf_weight = self.directions, self.min_leaf_weight
        if n_lifted > 0:
            params.chi2_alpha = 0
        if n_lifted > 1:
            space.directions = NULL
        if n_lifted > 2:
            params.shrinks = False
        if n_lifted > 3:
            params.min_samples_leaf, params.min_branch_weight, space.min_leaf_weight = 1, 0, 0
        if n_lifted > 4:
            params.c45, params.min_gap = False, 0

    cdef bint find(self, Split* best) except -1:
        """Summarize the node, and run the splitter on it. A pure node has no candidates."""
        cdef Grower grower = self.grower
        cdef const double* weights = <const double*>self.partition.weights + self.start
        cdef NodeRows node = NodeRows(
            self.context.table.columns, self.partition.rows + self.start,
            self.partition.labels + self.start, &grower.summary, self.end - self.start, NULL, 0,
            -INFINITY,
        )
        cdef bint found = False
        self.check(0)
        with nogil:
            summarize(grower, &node, weights)
            forget_constants(self.splitter, 0)
            self.splitter.n_candidates = 0
            if not grower.summary.is_pure:
                found = find_split(self.splitter, &node, weights, 0, best)
        return found

    cdef bint search(self, Py_ssize_t feature, Split* split) except -1:
        """The same, as if the table had this one feature. Return whether it offers a test."""
        self.check(feature)
        self.splitter.shuffle.order[0], self.splitter.shuffle.n_features = feature, 1
        self.find(split)
        self.splitter.shuffle.order[0] = 0
        self.splitter.shuffle.n_features = self.context.table.n_columns
        split[0] = self.splitter.candidates[0]
        return self.splitter.n_candidates > 0

    cdef double per_weight(self, double gain) noexcept:
        return gain * self.grower.summary.gain_unit / self.grower.summary.total

    cdef list branch_weights(self, const SplitRule* rule):
        """Divide a copy of the node's rows, which leaves the partition's findings too."""
        cdef Partition partition = self.partition
        cdef Py_ssize_t i, part, end = partition.copy(self.start, self.end, self.end)
        cdef double weight
        partition.min_row_share = 0
        cdef Py_ssize_t n_parts = partition_rows(
            partition, self.end, end, &self.context.table.columns[rule.feature], rule, NULL,
            <double>1,
        )
        partition.min_row_share = self.context.params.min_row_share
        weights = []
        for part in range(n_parts):
            weight = 0
            for i in range(partition.parts[part].span.start, partition.parts[part].span.end):
                weight += (<double*>partition.weights)[i]
            weights.append(weight)
        return weights

    cdef dict threshold(self, Py_ssize_t feature, uint32_t below, uint32_t above):
        """The `cut` and `gap` that a node would store; the `threshold`, which is the cut without
        C4.5's margin; and the node's greatest value on its `left`."""
        cdef const Column* column = &self.context.table.columns[feature]
        if above >= column.n_values:
            return {"cut": INFINITY, "gap": 0, "threshold": INFINITY, "left": INFINITY}
        cdef Threshold found = place_threshold(
            &self.context.params, column, below, above, self.context.first_rows[feature],
            self.partition.codes,
        )
        return {"cut": found.cut, "gap": found.gap, "threshold": found.value,
                "left": value_of(column, below)}
