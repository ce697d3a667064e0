"""The one grower: takes nodes off a stack or a heap, and splits each or makes it a leaf.

The "frontier" holds the open nodes, which are yet to be looked at. Growth is depth first, unless
the number of leaves is limited: then the split with the largest gain is made first. A `unit`
argument only selects the type of the weights.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy

from ..criteria.class_counts cimport make_summary
from ..criteria.regression_stats cimport make_regression_summary
from ..criteria.tolerances cimport J48_EPSILON
from ..read.reader cimport MOST_COMMON_IN_CLASS
from ..split.batch cimport MAX_BATCH_ROWS, SMALL_ROWS
from ..split.feature_search cimport SearchSpace, is_constrained, narrow_bounds
from ..split.params cimport GrowthParams
from ..split.split_rule cimport Split
from ..split.splitter cimport forget_constants
from ..table.columns cimport Column, Columns, cell_of
from ..tree.constants cimport CUT
from ..tree.flat_tree cimport Node
from ..util.memory cimport reserve
from ..util.random cimport substream
from ..vector.lanes cimport Range
from .best_first_heap cimport pop_split, push_split
from .by_output cimport note_figures
from .fit_context cimport numbers_rows
from .node_queues cimport clear_queues, make_queues
from .node_steps cimport (
    columns_in_use, count_rows, examine, record, rows_of, search, write_leaf, write_regression_leaf,
)
from .partition cimport Part, partition_rows
from .small_nodes cimport grow_small_nodes, queue_small, suits_batches
from .thresholds cimport Threshold, halfway, place_threshold
from .tree_builder cimport add_leaf_counts

cdef enum:
    MIN_DEFERRED_ROWS = 1024  # a smaller subtree is not worth handing to another thread
    MIN_BLOCK_ROWS = 48       # nor a smaller one copying into a block


cdef class Grower:
    """One thread's state. The caller puts the root's rows at the bottom of `partition`."""

    def __cinit__(self, FitContext context not None):
        cdef Columns table = context.table
        self.context, self.scratch, self.splitter = context, Scratch(), Splitter()
        cdef const GrowthParams* params = &context.params
        if numbers_rows(context):
            make_regression_summary(&self.summary, table.n_rows, self.scratch)
        else:
            make_summary(&self.summary, context.n_classes, self.scratch)
        self.splitter.prepare(table, max(self.summary.n_declared, max(context.class_counts)),
                              params[0], context.plan, context.total_weight, &context.shrunk[0],
                              &context.xlogx[0], &context.stop.requested)
        if context.plan.by_rows or context.directions is not None:
            self.splitter.prepare_rows(table.n_rows, context.outputs, list(context.class_counts))
        if context.directions is not None:
            self.splitter.space.directions = &context.directions[0]
        self.splitter.space.min_leaf_weight = params.min_weight_fraction_leaf * context.total_weight
        self.splitter.space.grouping.unit = context.row_weight
        self.splitter.ranking.charges = &context.charges[0]
        self.partition = Partition(table, context.plan.integer_weights,
                                   J48_EPSILON if params.c45 else 0)
        self.partition.counts_values = params.counts_values
        self.partition.min_row_share = params.min_row_share
        if params.missing == MOST_COMMON_IN_CLASS:
            self.partition.allow_fills(table.n_rows, context.n_classes)
        self.block = Block(context.layout)
        if context.plan.batch_rows:
            self.batch = Batch(self.splitter, table, context.n_classes, context.merged is not None,
                               params.min_impurity_decrease * context.total_weight)
            fewest_rows = max(params.min_samples_split, 2 * <Py_ssize_t>params.min_samples_leaf)
            make_queues(&self.queues, fewest_rows, context.plan.batch_rows, table.n_rows,
                        self.scratch)
            self.found_cuts = <FoundCut*>self.scratch.take(table.n_columns + 2, sizeof(FoundCut))
            self.partition.ensure_capacity(table.n_rows + context.plan.batch_rows)

    def __dealloc__(self):
        free(self.frontier)
        free(self.offers)
        free(self.known)
        free(self.cuts)

    cdef int grow(self, TreeBuilder builder, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Bounds bounds, Py_ssize_t defer_below, list deferred) except -1:
        """Grow a subtree into an empty builder.

        Nodes with fewer than `defer_below` rows are left for other threads: `deferred` gets
        (node, seed, depth, bounds, rows, labels, weights) for each.
        """
        with nogil:
            self.n_open, self.n_offers, self.n_cuts, self.local_floor = 0, 0, 0, -1
            self.partition.origin, self.n_block_constants = NULL, 0
            clear_queues(&self.queues)
            builder.n_figures = self.context.n_figures
            push(self, OpenNode(Span(0, n_rows, 0, 0, 0), seed, bounds, builder.add_nodes(1), depth,
                                0, 0, 0))
            if self.context.plan.integer_weights:
                grow_depth_first[int32_t](self, builder, defer_below, deferred, 1)
            else:
                grow_depth_first[double](self, builder, defer_below, deferred, 1)
            place_cuts(self, builder)
        return 0

    cdef dict runs(self):
        """How often each way of working has been taken, since the tree does not show it."""
        cdef const SearchSpace* space = &self.splitter.space
        return {
            "batched": self.n_batched, "batch_tests": self.n_batch_tests,
            "vector_tests": space.n_leaders, "passes": space.lanes.n_passes,
            "compare": space.lanes.n_compared, "histogram": space.lanes.n_histograms,
            "count": space.buffers.n_counted, "sort": space.buffers.n_sorted,
            "bucket": space.buffers.n_bucketed, "row_bins": space.rows.n_binned,
            "row_sorts": space.rows.n_sorted, "tables": space.reader.dense.n_tables,
            "flags": space.reader.dense.n_flag_tables, "links": space.reader.sparse.n_linked_nodes,
            "blocks": self.block.n_loads, "blocks_by_row": self.block.n_loads_by_row,
            "merged_rows": self.n_merged != NULL,
        }


cdef inline int push(Grower grower, OpenNode open_node) except -1 nogil:
    reserve(<void**>&grower.frontier, &grower.frontier_capacity, grower.n_open + 1,
            sizeof(OpenNode))
    grower.frontier[grower.n_open] = open_node
    grower.n_open += 1
    return 0


cdef int defer(Grower grower, const OpenNode* open_node, Py_ssize_t end,
               list deferred) except -1 with gil:
    cdef Partition partition = grower.partition
    cdef Py_ssize_t start = open_node.span.start, size = partition.weight_size
    deferred.append((
        open_node.node, open_node.seed, open_node.depth, open_node.bounds,
        (<char*>partition.rows)[4 * start:4 * end], (<char*>partition.labels)[4 * start:4 * end],
        (<char*>partition.weights)[size * start:size * end],
    ))
    return 0


cdef void place_cuts(Grower grower, TreeBuilder builder) noexcept nogil:
    """Turn codes into thresholds: all in one loop, where the values' cache misses overlap."""
    cdef const Column* column
    cdef Node* node
    cdef Range around
    cdef Threshold threshold
    cdef Py_ssize_t i
    for i in range(grower.n_cuts):
        node = &builder.nodes[grower.cuts[i]]  # best-first growth may have left it a leaf
        if node.kind != CUT or grower.context.stop.requested:
            continue
        column = &grower.context.table.columns[node.feature]
        memcpy(&around, &node.cut, sizeof(Range))
        if column.step:
            threshold = halfway(cell_of(column, around.low), cell_of(column, around.high))
        else:
            threshold = place_threshold(
                &grower.context.params, column, around.low, around.high,
                grower.context.first_rows[node.feature], grower.partition.codes,
            )
        node.cut, node.gap = threshold.cut, threshold.gap


cdef inline void enter_block(Grower grower, const OpenNode* open_node, Py_ssize_t start,
                             Py_ssize_t n) noexcept nogil:
    forget_constants(grower.splitter, open_node.n_constants)
    grower.block.load(grower.partition.rows + start, n, grower.splitter.is_constant)
    grower.local_floor, grower.n_block_constants = grower.n_open, open_node.n_constants
    grower.partition.origin = grower.block.origin


cdef inline Py_ssize_t note_classes(Grower grower, const int32_t* left_sums, Py_ssize_t branch,
                                    Py_ssize_t end) except -1 nogil:
    """Put a branch's class weights in `known`, from `end` on. Return where they end."""
    cdef const NodeSummary* summary = &grower.summary
    cdef const int32_t* counts = <const int32_t*>summary.counts
    cdef Py_ssize_t slot
    cdef int32_t weight
    reserve(<void**>&grower.known, &grower.known_capacity, end + summary.n_classes,
            sizeof(ClassWeight))
    for slot in range(summary.n_classes):
        weight = counts[slot] - left_sums[slot] if branch else left_sums[slot]
        grower.known[end] = ClassWeight(summary.classes[slot], weight)
        end += weight > 0
    return end


cdef inline int branch_out(Grower grower, TreeBuilder builder, const OpenNode* parent,
                           Py_ssize_t start, Py_ssize_t end, const Split* split,
                           weight_t unit) except -1 nogil:
    """Divide a node, write its test, and open each child that is not plainly a leaf."""
    cdef const Column* columns = columns_in_use(grower)
    cdef const Part* parts = grower.partition.parts
    cdef bint is_depth_first = not grower.context.params.max_leaves
    cdef bint closes_single_rows = (
        weight_t is double and is_depth_first and grower.context.params.task == REGRESSION
        and not grower.context.plan.by_rows and not grower.context.fractional_missing
    )
    cdef OpenNode child
    cdef Py_ssize_t first, i, n = partition_rows(
        grower.partition, start, end, &columns[split.rule.feature], &split.rule, split.codes, unit
    )
    record(grower, builder, parent.node, split, n)
    child.depth, child.n_constants = parent.depth + 1, grower.splitter.n_constants
    child.known_start = child.known_end = parent.known_start
    for i in range(n):
        child.span, child.node = parts[i].span, builder.nodes[parent.node].child + i
        if weight_t is int32_t and is_depth_first and split.left_sums != NULL:
            child.known_start = child.known_end
            child.known_end = note_classes(grower, split.left_sums, i, child.known_start)
            if child.known_end == child.known_start + 1:
                child.known_end = child.known_start
                first = add_leaf_counts(builder, child.node, 1,
                                        count_rows(grower, child.span.start, child.span.end))
                builder.count_classes[first] = grower.known[child.known_start].label
                builder.count_weights[first] = grower.known[child.known_start].weight
                continue
        elif closes_single_rows and child.span.end == child.span.start + 1:
            write_regression_leaf(grower, builder, child.node, child.span.start, child.span.end)
            continue
        child.seed, child.bounds = substream(parent.seed, i), parent.bounds
        if is_constrained(&grower.splitter.space, split.rule.feature):
            narrow_bounds(&child.bounds, &grower.splitter.space, split, i)
        push(grower, child)
    return 0


cdef int grow_depth_first(Grower grower, TreeBuilder builder, Py_ssize_t defer_below, list deferred,
                          weight_t unit) except -1 nogil:
    cdef Py_ssize_t start, end
    cdef bint needs_block, splits
    cdef const weight_t* weights
    cdef Split split
    cdef OpenNode open_node
    if grower.context.params.min_samples_leaf > 1:
        weights, grower.splitter.space.heaviest_row = <const weight_t*>grower.partition.weights, 0
        for start in range(grower.frontier[0].span.end):
            grower.splitter.space.heaviest_row = max(grower.splitter.space.heaviest_row,
                                                     weights[start])
    if grower.context.params.max_leaves:
        return grow_best_first(grower, builder, unit)
    while (grower.n_open or grower.queues.n_rows) and not grower.context.stop.requested:
        if grower.queues.n_rows and (grower.n_open <= max(grower.local_floor, 0)
                                     or grower.queues.n_rows > SMALL_ROWS - MAX_BATCH_ROWS):
            grow_small_nodes(grower, builder, unit)
            continue
        if grower.n_open <= grower.local_floor:
            grower.local_floor, grower.n_block_constants, grower.partition.origin = -1, 0, NULL
        grower.n_open -= 1
        open_node = grower.frontier[grower.n_open]
        # The node's own rows are the last still needed, so shared ones can go right after them.
        start, end = open_node.span.start, open_node.span.end
        if open_node.span.shared_start < open_node.span.shared_end:
            end = grower.partition.unfold(&open_node.span, start)
        if MIN_DEFERRED_ROWS <= end - start < defer_below and grower.local_floor < 0:
            defer(grower, &open_node, end, deferred)
            continue
        needs_block = grower.local_floor < 0 and (
            MIN_BLOCK_ROWS <= end - start <= grower.context.layout.block_rows
        )
        if needs_block and grower.queues.n_rows:  # the nodes that wait are of the whole table
            grower.n_open += 1
            grow_small_nodes(grower, builder, unit)
            continue
        weights = <const weight_t*>grower.partition.weights + start
        splits = examine(grower, &open_node, start, end, unit)
        if splits and needs_block:
            enter_block(grower, &open_node, start, end - start)
        if splits and suits_batches(grower, end - start):
            queue_small(grower, &open_node, weights)
        elif splits and search(grower, &open_node, rows_of(grower, start, end), weights, &split):
            branch_out(grower, builder, &open_node, start, end, &split, unit)
        else:
            write_leaf(grower, builder, open_node.node, start, end, unit)
        note_figures(&grower.splitter.space.outputs, builder, open_node.node)
    return 0


cdef int grow_best_first(Grower grower, TreeBuilder builder, weight_t unit) except -1 nogil:
    """Every node becomes a leaf, and offers its split. The frontier only grows; no blocks."""
    cdef Py_ssize_t i, start, end, first = 0, n = 1, n_leaves = 1, top = grower.frontier[0].span.end
    cdef Split split
    cdef PendingSplit offer
    cdef OpenNode open_node
    cdef Node leaf
    cdef bint splits
    while not grower.context.stop.requested:
        for i in range(first, first + n):
            open_node = grower.frontier[i]
            open_node.n_constants = 0
            start = open_node.span.start
            if open_node.span.shared_start < open_node.span.shared_end:
                start = top
            end = grower.partition.unfold(&open_node.span, start)
            top = max(top, end)
            splits = examine(grower, &open_node, start, end, unit) and search(
                grower, &open_node, rows_of(grower, start, end),
                <const weight_t*>grower.partition.weights + start, &split,
            )
            write_leaf(grower, builder, open_node.node, start, end, unit)
            note_figures(&grower.splitter.space.outputs, builder, open_node.node)
            if splits and n_leaves < grower.context.params.max_leaves:
                leaf, offer.first_open = builder.nodes[open_node.node], grower.n_open
                builder.nodes[open_node.node].start = builder.nodes[open_node.node].size = 0
                branch_out(grower, builder, &open_node, start, end, &split, unit)
                offer.gain, offer.node = split.gain * grower.summary.gain_unit, open_node.node
                offer.rule, builder.nodes[open_node.node] = builder.nodes[open_node.node], leaf
                reserve(<void**>&grower.offers, &grower.offer_capacity, grower.n_offers + 1,
                        sizeof(PendingSplit))
                push_split(grower.offers, grower.n_offers, offer)
                grower.n_offers += 1
        if not grower.n_offers:
            break
        offer, n = pop_split(grower.offers, grower.n_offers), 0
        grower.n_offers -= 1
        if n_leaves + offer.rule.n_children - 1 <= grower.context.params.max_leaves:
            builder.nodes[offer.node] = offer.rule
            first, n = offer.first_open, offer.rule.n_children
            n_leaves += n - 1
    return 0
