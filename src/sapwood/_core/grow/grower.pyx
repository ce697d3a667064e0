"""The one grower: takes nodes off a stack or a heap, and splits each or makes it a leaf.

The "frontier" holds the open nodes, which are yet to be looked at. Growth is depth first, unless
the number of leaves is limited: then the split with the largest gain is made first. A `unit`
argument only selects the type of the weights.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..criteria.class_counts cimport make_summary, set_totals
from ..criteria.criterion cimport REGRESSION
from ..criteria.regression_stats cimport N_MOMENTS, make_regression_summary, write_moments
from ..criteria.tolerances cimport J48_EPSILON
from ..read.reader cimport MOST_COMMON_IN_CLASS
from ..search.sorted_lists cimport divide_lists, make_sorted_lists, sort_lists
from ..split.feature_search cimport NodeRows, SearchSpace, is_constrained, narrow_bounds
from ..split.params cimport SORTED_LISTS, GrowthParams
from ..split.split_rule cimport Split, SplitRule
from ..split.splitter cimport find_split, forget_constants
from ..table.columns cimport Column, Columns
from ..tree.constants cimport CUT, GROUPED, SUBSET
from ..tree.flat_tree cimport Node
from ..util.memory cimport reserve, weight_t
from ..util.random cimport substream
from ..vector.lanes cimport Range
from .best_first_heap cimport pop_split, push_split
from .by_output cimport note_figures, write_outputs
from .fit_context cimport numbers_rows
from .partition cimport Part, partition_rows, row_share
from .thresholds cimport Threshold, narrowed_gap, place_threshold
from .tree_builder cimport add_leaf_counts, add_two_nodes, note_partition

cdef enum:
    MIN_DEFERRED_ROWS = 1024  # a smaller subtree is not worth handing to another thread
    MIN_BLOCK_ROWS = 17       # nor a smaller one copying into a block
    MAX_GAP = 1024            # as `gap_exponent` gives it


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
        if context.plan.kernel == SORTED_LISTS:
            make_sorted_lists(&self.splitter.space.lists, context.layout.block_rows,
                              table.n_columns, self.scratch)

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
            self.partition.origin = NULL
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
            "vector_tests": space.n_leaders, "passes": space.lanes.n_passed,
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


cdef bint may_split(Grower grower, const OpenNode* open_node, Py_ssize_t start,
                    Py_ssize_t n) noexcept nogil:
    """Whether the stopping rules let the node just summarized be searched."""
    cdef const GrowthParams* params = &grower.context.params
    cdef const NodeSummary* summary = &grower.summary
    cdef double n_whole = 0
    cdef Py_ssize_t i
    if summary.is_pure or open_node.depth >= params.max_depth:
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
    for i in range(start, start + n):
        n_whole += row_share(grower.partition, i)
        if n_whole > params.min_samples_split - 1e-9:
            return True
    return False


cdef inline int record(Grower grower, TreeBuilder builder, Py_ssize_t index, const Split* split,
                       Py_ssize_t n_parts) except -1 nogil:
    """Write the test that has just divided a node. Unless it was drawn at random, its cut holds
    codes until `place_cuts`."""
    cdef const SplitRule* rule = &split.rule
    cdef const Column* column = &grower.context.table.columns[rule.feature]
    cdef Py_ssize_t child = add_two_nodes(builder) if rule.kind == CUT else 0
    cdef Node* node = &builder.nodes[index]
    node.kind, node.feature = rule.kind, rule.feature
    note_partition(node, grower.partition, rule)
    if rule.kind == CUT:
        node.child, node.n_children, node.missing = child, 2, rule.missing
        if grower.context.params.random and rule.bound < column.n_values:
            node.cut = split.cut
            node.gap = narrowed_gap(column, grower.partition.around, split.cut, MAX_GAP)
            return 0
        memcpy(&node.cut, &grower.partition.around, sizeof(Range))
        reserve(<void**>&grower.cuts, &grower.cut_capacity, grower.n_cuts + 1, sizeof(int32_t))
        grower.cuts[grower.n_cuts] = index
        grower.n_cuts += 1
        return 0
    if rule.kind in (SUBSET, GROUPED):
        node.start, node.size = builder.add_members(rule.n_members), rule.n_members
        memcpy(builder.members + node.start, rule.members, rule.n_members * sizeof(int32_t))
    return builder.add_branches(index, grower.partition.parts, n_parts, rule.missing)


cdef void place_cuts(Grower grower, TreeBuilder builder) noexcept nogil:
    """Turn codes into thresholds: all in one loop, where the values' cache misses overlap."""
    cdef const Column* column
    cdef Node* node
    cdef Range codes
    cdef Threshold threshold
    cdef Py_ssize_t i
    for i in range(grower.n_cuts):
        node = &builder.nodes[grower.cuts[i]]  # best-first growth may have left it a leaf
        if node.kind != CUT or grower.context.stop.requested:
            continue
        column = &grower.context.table.columns[node.feature]
        memcpy(&codes, &node.cut, sizeof(Range))
        if <uint32_t>codes.high == column.n_values:
            node.cut = INFINITY
            continue
        threshold = place_threshold(&grower.context.params, column, codes.low, codes.high,
                                    grower.context.first_rows[node.feature], grower.partition.codes)
        node.cut, node.gap = threshold.cut, threshold.gap


cdef inline void recall_classes(NodeSummary* summary, const ClassWeight* known,
                                Py_ssize_t n_classes) noexcept nogil:
    """Make the summary of a node whose class weights are known."""
    cdef int32_t total = 0, largest = 0
    cdef Py_ssize_t slot
    for slot in range(n_classes):
        summary.classes[slot], summary.slots[known[slot].label] = known[slot].label, slot
        (<int32_t*>summary.counts)[slot] = known[slot].weight
        total += known[slot].weight
        largest = max(largest, known[slot].weight)
    summary.n_classes = n_classes
    set_totals(summary, total, largest)


cdef inline void enter_block(Grower grower, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef uint32_t* rows = grower.partition.rows + start
    cdef SearchSpace* space = &grower.splitter.space
    grower.block.load(rows, n, grower.splitter.is_constant)
    grower.local_floor, grower.block_start = grower.n_open, start
    grower.partition.origin = grower.block.origin
    if space.plan.kernel == SORTED_LISTS:
        sort_lists(&space.lists, grower.block.columns, grower.splitter.n_features,
                   grower.splitter.is_constant, rows, n, &space.buffers)


cdef inline bint examine(Grower grower, const OpenNode* open_node, Py_ssize_t start, Py_ssize_t end,
                         weight_t unit, Split* split) noexcept nogil:
    """Summarize a node's rows, and write its split. Return whether it should get one."""
    cdef NodeSummary* summary = &grower.summary
    cdef const GrowthParams* params = &grower.context.params
    cdef const weight_t* weights = <const weight_t*>grower.partition.weights + start
    cdef NodeRows node = NodeRows(grower.context.table.columns, grower.partition.rows + start,
                                  grower.partition.labels + start, summary, end - start, -1)
    if weight_t is int32_t and open_node.known_start < open_node.known_end:
        recall_classes(summary, grower.known + open_node.known_start,
                       open_node.known_end - open_node.known_start)
    else:
        summarize(grower, &node, weights)
    if not may_split(grower, open_node, start, node.n):
        return False
    forget_constants(grower.splitter, open_node.n_constants)
    if grower.local_floor < 0 and MIN_BLOCK_ROWS <= node.n <= grower.context.layout.block_rows:
        enter_block(grower, start, node.n)
    if grower.local_floor >= 0:
        node.columns = grower.block.columns
        node.list_start = start - grower.block_start
    grower.splitter.space.bounds = open_node.bounds
    if not find_split(grower.splitter, &node, weights, open_node.seed, split):
        return False
    return not params.min_impurity_decrease or (
        (split.gain + summary.slack) * summary.gain_unit
        >= params.min_impurity_decrease * grower.context.total_weight
    )


cdef inline Py_ssize_t count_rows(Grower grower, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """The given rows in a range of the partition, some of which may be merged."""
    cdef const uint32_t* rows = grower.partition.rows
    cdef const uint32_t* origin = grower.partition.origin
    cdef Py_ssize_t i, n = 0
    if grower.n_merged == NULL:
        return end - start
    for i in range(start, end):
        n += grower.n_merged[rows[i] if origin == NULL else origin[rows[i]]]
    return n


cdef inline int write_regression_leaf(Grower grower, TreeBuilder builder, Py_ssize_t index,
                                      Py_ssize_t start, Py_ssize_t end) except -1 nogil:
    cdef Py_ssize_t i, first = add_leaf_counts(builder, index, N_MOMENTS,
                                               count_rows(grower, start, end))
    for i in range(N_MOMENTS):
        builder.count_classes[first + i] = i
    write_moments(builder.count_weights + first, &grower.targets, grower.partition.labels + start,
                  <double*>grower.partition.weights + start, end - start)
    return 0


cdef inline int write_leaf(Grower grower, TreeBuilder builder, Py_ssize_t index, Py_ssize_t start,
                           Py_ssize_t end, weight_t unit) except -1 nogil:
    """Make the node that was last examined a leaf."""
    cdef const NodeSummary* summary = &grower.summary
    if grower.context.plan.by_rows:
        return write_outputs(&grower.splitter.space.outputs, builder, index,
                             grower.partition.labels + start,
                             <double*>grower.partition.weights + start, end - start)
    if summary.task == REGRESSION:
        return write_regression_leaf(grower, builder, index, start, end)
    cdef Py_ssize_t i, first = add_leaf_counts(builder, index, summary.n_classes,
                                               count_rows(grower, start, end))
    for i in range(summary.n_classes):
        builder.count_classes[first + i] = summary.classes[i]
        builder.count_weights[first + i] = (<const weight_t*>summary.counts)[i]
    return 0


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
    cdef const Column* columns = grower.context.table.columns
    cdef const Part* parts = grower.partition.parts
    cdef bint is_depth_first = not grower.context.params.max_leaves
    cdef bint has_lists = grower.context.plan.kernel == SORTED_LISTS
    cdef bint closes_single_rows = (
        weight_t is double and is_depth_first and grower.context.params.task == REGRESSION
        and not grower.context.plan.by_rows and not grower.context.fractional_missing
    )
    cdef OpenNode child
    if grower.local_floor >= 0:
        columns = grower.block.columns
    cdef Py_ssize_t first, i, n = partition_rows(
        grower.partition, start, end, &columns[split.rule.feature], &split.rule, split.codes, unit
    )
    record(grower, builder, parent.node, split, n)
    if weight_t is double and has_lists and grower.local_floor >= 0:
        divide_lists(&grower.splitter.space.lists, grower.partition.rows + start,
                     start - grower.block_start, parts[0].span.end - start, end - start)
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
    cdef Split split
    cdef OpenNode open_node
    if grower.context.params.max_leaves:
        return grow_best_first(grower, builder, unit)
    while grower.n_open and not grower.context.stop.requested:
        if grower.n_open <= grower.local_floor:
            grower.local_floor, grower.partition.origin = -1, NULL
        grower.n_open -= 1
        open_node = grower.frontier[grower.n_open]
        # The node's own rows are the last still needed, so shared ones can go right after them.
        start, end = open_node.span.start, open_node.span.end
        if open_node.span.shared_start < open_node.span.shared_end:
            end = grower.partition.unfold(&open_node.span, start)
        if MIN_DEFERRED_ROWS <= end - start < defer_below and grower.local_floor < 0:
            defer(grower, &open_node, end, deferred)
            continue
        if examine(grower, &open_node, start, end, unit, &split):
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
            splits = examine(grower, &open_node, start, end, unit, &split)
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
