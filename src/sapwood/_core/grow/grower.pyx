"""The one grower: takes nodes off a stack or a heap, and splits each or makes it a leaf."""

from libc.math cimport INFINITY, log2
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from ..table.columns cimport Column, value_of
from .tree_builder cimport note_partition
from .best_first_heap cimport pop_split, push_split
from ..util.memory cimport reserve, weight_t
from ..criteria.regression_stats cimport summarize_targets, write_moments
from .partition cimport SplitRule, partition_rows
from ..util.random cimport substream
from ..split.gain_ratio cimport Split
from ..tree.constants cimport CUT, FRACTIONAL, GROUPED, J48_EPSILON, MOST_COMMON_IN_CLASS, SUBSET
from ..split.splitter cimport NodeRows, find_split
from ..criteria.class_counts cimport make_summary, summarize_classes
from .thresholds cimport find_first_rows, gap_exponent, has_close_values, j48_cut, midpoint
from ..tree.flat_tree cimport N_MOMENTS, Node
from ..util.simd cimport Range

cdef enum:
    MIN_DEFERRED_ROWS = 1024

cdef int32_t[3] MOMENTS = [0, 1, 2]


cdef class FitContext:
    """What all the threads of one fit share. With `n_draws`, trees take bootstrap samples."""

    def __cinit__(self, Columns table not None, labels, Py_ssize_t n_classes, weights,
                  Py_ssize_t n_draws, GrowthParams params, charges, Stop stop not None):
        if not n_classes:
            if params.entropy or params.balances or params.missing == MOST_COMMON_IN_CLASS:
                raise ValueError("these params need classes")
            self.targets, labels = labels, np.arange(len(labels), dtype=np.int32)
        self.table, self.labels, self.weights = table, labels, weights
        self.n_classes, self.params, self.charges, self.stop = n_classes, params, charges, stop
        if not len(labels) == len(weights) == table.n_rows:
            raise ValueError("there must be a label and a weight for each row")
        if len(charges) != table.n_columns:
            raise ValueError("there must be a charge for each column")
        if labels.min() < 0 or labels.max() >= (n_classes or len(labels)) or not weights.min() > 0:
            raise ValueError("a label or weight is out of range")
        self.total_weight = n_draws or weights.sum()
        self.row_weight = 1 if n_draws or params.c45 else self.total_weight / table.n_rows
        self.fractional_missing = params.missing == FRACTIONAL and table.n_missing.any()
        self.integer_weights = (
            n_classes and not self.fractional_missing and not params.balances
            and self.total_weight <= min(4 * table.n_rows + (1 << 16), (1 << 31) - 2)
            and (n_draws > 0 or (weights == np.rint(weights)).all())
        )
        cdef double[::1] xlogx = np.empty(
            <Py_ssize_t>self.total_weight + 1 if self.integer_weights and params.entropy else 1
        )
        cdef Py_ssize_t j
        with nogil:
            for j in range(xlogx.shape[0]):
                xlogx[j] = j * log2(max(j, 1))
        self.xlogx = xlogx
        self.scratch = Scratch()
        self.first_rows = <uint32_t**>self.scratch.take(table.n_columns, sizeof(uint32_t*))
        for j in range(table.n_columns):
            if params.c45 and has_close_values(&table.columns[j]):
                self.first_rows[j] = <uint32_t*>self.scratch.take(table.columns[j].n_values + 1, 4)
                with nogil:
                    find_first_rows(&table.columns[j], table.n_rows, self.first_rows[j])


cdef class Grower:
    """One thread's state. The caller puts the root's rows at the bottom of `partition`."""

    def __cinit__(self, FitContext context not None):
        cdef Columns table = context.table
        self.context, self.scratch, self.splitter = context, Scratch(), Splitter()
        cdef Py_ssize_t n_classes = context.n_classes or 2
        self.splitter.prepare(table, n_classes, context.params, &context.xlogx[0], &context.stop.requested)
        self.splitter.min_leaf_weight = context.params.min_weight_fraction_leaf * context.total_weight
        self.splitter.ranking.charges, self.splitter.grouping.unit = &context.charges[0], context.row_weight
        self.partition = Partition(table, context.integer_weights, J48_EPSILON if context.params.c45 else 0)
        self.partition.counts_values = context.params.counts_values
        if context.params.missing == MOST_COMMON_IN_CLASS:
            self.partition.allow_fills(table.n_rows, context.n_classes)
        make_summary(&self.summary, n_classes, self.scratch)
        if not context.n_classes:
            self.summary.weighted_targets = <double*>self.scratch.take(table.n_rows, sizeof(double))
        self.block = Block(context.layout)

    def __dealloc__(self):
        free(self.frontier)
        free(self.offers)

    cdef int grow(self, TreeBuilder builder, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Py_ssize_t defer_below, list deferred) except -1:
        """Grow a subtree into an empty builder.

        Nodes with fewer than `defer_below` rows are left for other threads: `deferred` gets
        (node, seed, depth, rows, labels, weights) for each.
        """
        with nogil:
            self.n_tasks, self.n_offers, self.local_floor = 0, 0, -1
            push(self, Task(Span(0, n_rows, 0, 0, 0), seed, builder.add_nodes(1), depth, 0))
            if self.context.integer_weights:
                work_through[int32_t](self, builder, defer_below, deferred, 1)
            else:
                work_through[double](self, builder, defer_below, deferred, 1)
            place_cuts(self, builder)
        return 0

    def score_root(self, Py_ssize_t n_rows):
        """Each usable feature's gain, split information and count of cuts. For tests."""
        cdef Split best
        cdef NodeRows node = NodeRows(self.context.table.columns, self.partition.rows, self.partition.labels,
                                      &self.summary, n_rows)
        if self.context.integer_weights:
            summarize_classes(&self.summary, node.labels, <int32_t*>self.partition.weights, n_rows)
            find_split(self.splitter, node, <int32_t*>self.partition.weights, 0, &best)
        else:
            summarize_classes(&self.summary, node.labels, <double*>self.partition.weights, n_rows)
            find_split(self.splitter, node, <double*>self.partition.weights, 0, &best)
        scores = {}
        for best in self.splitter.candidates[:self.splitter.n_candidates]:
            scores[best.rule.feature] = (
                best.gain / self.summary.total, best.info / self.summary.total, best.n_cuts
            )
        return scores


cdef inline int push(Grower grower, Task task) except -1 nogil:
    reserve(<void**>&grower.frontier, &grower.frontier_capacity, grower.n_tasks + 1, sizeof(Task))
    grower.frontier[grower.n_tasks] = task
    grower.n_tasks += 1
    return 0


cdef int defer(Grower grower, const Task* task, Py_ssize_t end, list deferred) except -1 with gil:
    cdef Partition partition = grower.partition
    cdef Py_ssize_t start = task.span.start, size = partition.weight_size
    deferred.append((
        task.node, task.seed, task.depth,
        (<char*>partition.rows)[4 * start:4 * end], (<char*>partition.labels)[4 * start:4 * end],
        (<char*>partition.weights)[size * start:size * end],
    ))
    return 0


cdef bint may_split(Grower grower, const Task* task, const uint32_t* rows,
                    const weight_t* weights, Py_ssize_t n) noexcept nogil:
    cdef const GrowthParams* params = &grower.context.params
    cdef const NodeSummary* summary = &grower.summary
    cdef double n_whole = 0
    cdef Py_ssize_t i
    if summary.n_classes < 2 or task.depth >= params.max_depth:
        return False
    if n < params.min_samples_split or n < 2 * <Py_ssize_t>params.min_samples_leaf:
        return False
    if params.c45:
        return (2 * params.min_branch_weight - summary.total <= J48_EPSILON
                and summary.total - summary.largest >= J48_EPSILON)
    if not grower.context.fractional_missing:
        return True
    # Part of a row counts as that part. Were it to count as a row, slivers of shared rows would
    # keep nodes splitting, and a tree could have many times more leaves than there are rows.
    for i in range(n):
        n_whole += weights[i] / grower.row_weights[
            rows[i] if grower.local_floor < 0 else grower.block.origin[rows[i]]
        ]
        if n_whole > params.min_samples_split - 1e-9:
            return True
    return False


cdef int record(Grower grower, TreeBuilder builder, Py_ssize_t index, const SplitRule* rule,
                Py_ssize_t n_parts) except -1 nogil:
    """Write the test that has just divided a node. Its cut holds codes until `place_cuts`."""
    cdef Node* node = &builder.nodes[index]
    node.kind, node.feature = rule.kind, rule.feature
    note_partition(node, grower.partition, rule)
    if rule.kind == CUT:
        memcpy(&node.cut, &grower.partition.around, sizeof(Range))
    elif rule.kind in (SUBSET, GROUPED):
        node.start, node.size = builder.add_members(rule.n_members), rule.n_members
        memcpy(builder.members + node.start, rule.members, rule.n_members * sizeof(int32_t))
    return builder.add_branches(index, grower.partition.parts, n_parts, rule.missing)


cdef void place_cuts(Grower grower, TreeBuilder builder) noexcept nogil:
    """Turn codes into thresholds: all in one loop, where the values' cache misses overlap."""
    cdef const Column* column
    cdef Node* node
    cdef Range codes
    cdef double low, high
    cdef Py_ssize_t i
    for i in range(builder.n_nodes):
        node = &builder.nodes[i]
        if node.kind != CUT or grower.context.stop.requested:
            continue
        column = &grower.context.table.columns[node.feature]
        memcpy(&codes, &node.cut, sizeof(Range))
        if <uint32_t>codes.high == column.n_values:
            node.cut = INFINITY
            continue
        low, high = value_of(column, codes.low), value_of(column, codes.high)
        node.cut, node.gap = midpoint(low, high), gap_exponent(low, high)
        if grower.context.params.c45:
            node.cut = j48_cut(column, grower.context.first_rows[node.feature], low, node.cut,
                               grower.partition.codes)


cdef inline bint examine(Grower grower, const Task* task, Py_ssize_t start, Py_ssize_t end,
                         weight_t unit, Split* split) noexcept nogil:
    """NodeSummary a node's rows, and find the split that it should get, if any."""
    cdef NodeSummary* summary = &grower.summary
    cdef const GrowthParams* params = &grower.context.params
    cdef const weight_t* weights = <const weight_t*>grower.partition.weights + start
    cdef NodeRows node = NodeRows(grower.context.table.columns, grower.partition.rows + start,
                                  grower.partition.labels + start, summary, end - start)
    if summary.weighted_targets != NULL:
        summarize_targets(summary, &grower.context.targets[0], node.labels, weights, node.n)
    else:
        summarize_classes(summary, node.labels, weights, node.n)
    if not may_split(grower, task, node.rows, weights, node.n):
        return False
    grower.splitter.forget_constants(task.n_constants)
    if grower.local_floor < 0 and 16 < node.n <= grower.context.layout.block_rows:
        grower.block.load(grower.partition.rows + start, node.n, grower.splitter.is_constant)
        grower.local_floor = grower.n_tasks
    if grower.local_floor >= 0:
        node.columns = grower.block.columns
    if not find_split(grower.splitter, node, weights, task.seed, split):
        return False
    return not params.min_impurity_decrease or (
        (split.gain + summary.slack) * summary.gain_unit
        >= params.min_impurity_decrease * grower.context.total_weight
    )


cdef inline int write_leaf(Grower grower, TreeBuilder builder, Py_ssize_t index, Py_ssize_t start,
                           Py_ssize_t end, weight_t unit) except -1 nogil:
    """Of the node that was last examined."""
    cdef const NodeSummary* summary = &grower.summary
    cdef Py_ssize_t i
    if summary.weighted_targets != NULL:
        write_moments(builder.make_leaf(index, MOMENTS, N_MOMENTS), &grower.context.targets[0],
                      grower.partition.labels + start, <weight_t*>grower.partition.weights + start,
                      end - start)
        return 0
    cdef double* counts = builder.make_leaf(index, summary.classes, summary.n_classes)
    for i in range(summary.n_classes):
        counts[i] = (<const weight_t*>summary.counts)[i]
    return 0


cdef inline int branch_out(Grower grower, TreeBuilder builder, const Task* task, Py_ssize_t start,
                           Py_ssize_t end, const SplitRule* rule, weight_t unit) except -1 nogil:
    """Divide a node, write its test, and add a task for each child."""
    cdef const Column* columns = grower.context.table.columns
    if grower.local_floor >= 0:
        columns = grower.block.columns
    cdef Py_ssize_t i, n = partition_rows(grower.partition, start, end, &columns[rule.feature], rule, unit)
    record(grower, builder, task.node, rule, n)
    for i in range(n):
        push(grower, Task(grower.partition.parts[i].span, substream(task.seed, i),
                          builder.nodes[task.node].child + i, task.depth + 1,
                          grower.splitter.n_constants))
    return 0


cdef int work_through(Grower grower, TreeBuilder builder, Py_ssize_t defer_below, list deferred,
                      weight_t unit) except -1 nogil:
    cdef Py_ssize_t start, end
    cdef Split split
    cdef Task task
    if grower.context.params.max_leaves:
        return work_best_first(grower, builder, unit)
    while grower.n_tasks and not grower.context.stop.requested:
        if grower.n_tasks <= grower.local_floor:
            grower.local_floor = -1
        grower.n_tasks -= 1
        task = grower.frontier[grower.n_tasks]
        # The node's own rows are the last still needed, so shared ones can go right after them.
        start = task.span.start
        end = grower.partition.unfold(&task.span, start)
        if MIN_DEFERRED_ROWS <= end - start < defer_below and grower.local_floor < 0:
            defer(grower, &task, end, deferred)
        elif examine(grower, &task, start, end, unit, &split):
            branch_out(grower, builder, &task, start, end, &split.rule, unit)
        else:
            write_leaf(grower, builder, task.node, start, end, unit)
    return 0


cdef int work_best_first(Grower grower, TreeBuilder builder, weight_t unit) except -1 nogil:
    """Every node becomes a leaf, and offers its split. Tasks stay, and there are no blocks."""
    cdef Py_ssize_t i, start, end, first = 0, n = 1, n_leaves = 1, top = grower.frontier[0].span.end
    cdef Split split
    cdef PendingSplit offer
    cdef Task task
    cdef Node leaf
    cdef bint splits
    while not grower.context.stop.requested:
        for i in range(first, first + n):
            task = grower.frontier[i]
            task.n_constants = 0
            start = task.span.start if task.span.shared_start == task.span.shared_end else top
            end = grower.partition.unfold(&task.span, start)
            top, splits = max(top, end), examine(grower, &task, start, end, unit, &split)
            write_leaf(grower, builder, task.node, start, end, unit)
            if splits and n_leaves < grower.context.params.max_leaves:
                leaf, offer.first_task = builder.nodes[task.node], grower.n_tasks
                builder.nodes[task.node].size = 0
                branch_out(grower, builder, &task, start, end, &split.rule, unit)
                offer.gain, offer.node = split.gain * grower.summary.gain_unit, task.node
                offer.rule, builder.nodes[task.node] = builder.nodes[task.node], leaf
                reserve(<void**>&grower.offers, &grower.offer_capacity, grower.n_offers + 1,
                        sizeof(PendingSplit))
                push_split(grower.offers, grower.n_offers, offer)
                grower.n_offers += 1
        if not grower.n_offers:
            break
        offer, n = pop_split(grower.offers, grower.n_offers), 0
        grower.n_offers -= 1
        if n_leaves + offer.rule.n_children - 1 <= grower.context.params.max_leaves:
            builder.nodes[offer.node], first, n = offer.rule, offer.first_task, offer.rule.n_children
            n_leaves += n - 1
    return 0
