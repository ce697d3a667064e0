# Grows the subtrees of small nodes, which split/batch.pyx searches many at a time.
#
# Such a node leaves the partition for the batch's own rows, and waits in a queue of nodes of about
# its size. Once enough rows are waiting, the queues are emptied from the largest nodes down. What
# is rare here is left to the grower's usual steps, on a copy of the rows in the partition.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..criteria.criterion cimport REGRESSION
from ..criteria.regression_stats cimport MEAN, N_MOMENTS, SQUARES, WEIGHT
from ..search.found_cut cimport FoundCut
from ..search.row_cuts cimport Bounds
from ..split.batch cimport (
    DRAWS_MORE, TERM_CLASSES, HAS_SPLIT, IS_LEAF, MASKED_FEATURES, SMALL_ROWS, MergedTarget,
    RowTarget, Searched, SmallNode, code_of_key, cut_of_pair, keys_of,
)
from ..split.feature_search cimport NodeRows
from ..split.leader cimport write_cut
from ..split.split_rule cimport Split
from ..split.splitter cimport forget_constants
from ..util.memory cimport weight_t
from ..util.random cimport substream
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from ..vector.lanes cimport LANES, MAX_GINI_WEIGHT, NO_GAIN, SLOT_SHIFT, PairLanes, Range, SmallRow
from .grower cimport Grower, OpenNode, summarize
from .node_queues cimport (
    FIRST_SEARCHED, OTHER_LEAVES, PURE_LEAVES, clear_queues, count_waiting, enqueue,
)
from .node_steps cimport columns_in_use, examine, record, rows_of, search, table_row, write_leaf
from .partition cimport Span, partition_rows
from .tree_builder cimport TreeBuilder, add_leaf_counts


cdef inline bint suits_batches(Grower grower, Py_ssize_t n) noexcept nogil:
    """Whether the node that was last examined, of `n` rows, is small."""
    return n <= grower.context.plan.batch_rows and not (grower.batch.has_class_terms and (
        grower.summary.n_classes > TERM_CLASSES or grower.summary.total > MAX_GINI_WEIGHT
    ))


cdef inline uint64_t known_constants(Grower grower, Py_ssize_t n_constants) noexcept nogil:
    cdef uint64_t constants = 0
    cdef Py_ssize_t i
    if grower.splitter.n_features <= MASKED_FEATURES:
        for i in range(n_constants):
            constants |= <uint64_t>1 << grower.splitter.constants[i]
    return constants


cdef inline void queue_small(Grower grower, const OpenNode* open_node,
                             const weight_t* weights) noexcept nogil:
    """Let the node that was last examined wait for a batch. `weights` are its rows'."""
    cdef Py_ssize_t i, n = open_node.span.end - open_node.span.start, start = grower.queues.n_rows
    cdef const uint32_t* rows = grower.partition.rows + open_node.span.start
    cdef const int32_t* labels = grower.partition.labels + open_node.span.start
    cdef const int32_t* slots = grower.summary.slots
    cdef SmallRow* small = grower.batch.rows + start
    cdef RowTarget* target
    cdef uint32_t marks[TERM_CLASSES]
    if weight_t is int32_t:
        for i in range(grower.summary.n_classes):
            marks[i] = <uint32_t>(1 << i if grower.batch.is_gini else i) << SLOT_SHIFT
        for i in range(n):
            small[i] = SmallRow(rows[i], marks[slots[labels[i]]] | <uint32_t>weights[i])
    else:
        for i in range(n):
            small[i], target = SmallRow(rows[i], start + i), &grower.batch.targets[start + i]
            target[0] = RowTarget(weights[i], labels[i])
            if grower.summary.task == REGRESSION:
                target.value = grower.targets.values[labels[i]]
            if grower.batch.merged != NULL:
                grower.batch.merged[start + i] = MergedTarget(grower.targets.offsets[labels[i]],
                                                              grower.targets.squares[labels[i]])
    grower.queues.n_rows += n
    enqueue(&grower.queues, grower.queues.queue_of[n], SmallNode(
        open_node.seed, known_constants(grower, open_node.n_constants), start, n, open_node.node,
        open_node.depth, 0, <int32_t>grower.summary.total if weight_t is int32_t else 0,
    ))


cdef inline void restore_order(Grower grower, const SmallNode* node) noexcept nogil:
    """Put the rows in the table's order, so that real numbers add up alike on every path."""
    cdef SmallRow* rows = grower.batch.rows + node.start
    cdef uint64_t* keys = grower.splitter.space.buffers.keys
    cdef Py_ssize_t i
    for i in range(node.n):
        keys[i] = make_key(rows[i].term, rows[i].row)
    keys = sort_keys(keys, grower.splitter.space.buffers.spare, node.n, bit_length(SMALL_ROWS))
    for i in range(node.n):
        rows[i] = SmallRow(key_index(keys[i]), key_code(keys[i]))


cdef inline Py_ssize_t copy_to_partition(Grower grower, const SmallNode* node,
                                         weight_t unit) noexcept nogil:
    """Copy a node's rows to the room past the table's. Return where they start."""
    cdef Py_ssize_t i, start = grower.context.table.n_rows
    cdef const SmallRow* small = grower.batch.rows + node.start
    cdef const int32_t* table_labels = &grower.context.labels[0]
    cdef uint32_t* rows = grower.partition.rows + start
    cdef int32_t* labels = grower.partition.labels + start
    cdef weight_t* weights = <weight_t*>grower.partition.weights + start
    if weight_t is double:
        restore_order(grower, node)
    for i in range(node.n):
        rows[i], labels[i] = small[i].row, table_labels[table_row(grower, small[i].row)]
        if weight_t is int32_t:
            weights[i] = small[i].term & MAX_GINI_WEIGHT
        else:
            weights[i] = grower.batch.targets[small[i].term].weight
    return start


cdef inline int32_t other_half(int32_t start) noexcept nogil:
    return start + SMALL_ROWS - 2 * SMALL_ROWS * (start >= SMALL_ROWS)


cdef inline void queue_child(Grower grower, TreeBuilder builder, const SmallNode* parent,
                             Py_ssize_t branch, int32_t offset, int32_t n, int32_t weight,
                             bint is_pure, uint64_t constants) noexcept nogil:
    """`offset` is where its rows start among the parent's, and `constants` adds to the parent's."""
    cdef Py_ssize_t queue = grower.queues.queue_of[n]
    if parent.depth + 1 >= grower.context.params.max_depth:
        queue = OTHER_LEAVES
    queue &= <Py_ssize_t>(is_pure | (n == 1)) - 1  # PURE_LEAVES is 0, and a branch would be missed
    enqueue(&grower.queues, queue, SmallNode(
        substream(parent.seed, branch), parent.constants | constants,
        other_half(parent.start) + offset, n, builder.nodes[parent.node].child + branch,
        parent.depth + 1, 0, weight,
    ))


cdef inline int divide_small(Grower grower, TreeBuilder builder,
                             const Searched* searched) except -1 nogil:
    """Make the split that a batch has found, and queue the children. Their rows are in the order of
    the sorted keys."""
    cdef const SmallNode* parent = &searched.node
    cdef const PairLanes* lanes = &grower.batch.lanes
    cdef Py_ssize_t i, pair = searched.best_pair
    cdef FoundCut cut = cut_of_pair(grower.batch, pair)
    cdef int32_t n_left = lanes.n_left[pair], pure_sides = lanes.pure_sides[pair], left_weight = 0
    cdef uint32_t index_mask = (1 << lanes.index_bits) - 1
    cdef const int32_t* keys = keys_of(lanes, pair)
    cdef const SmallRow* rows = grower.batch.rows + parent.start
    cdef SmallRow* moved = grower.batch.rows + other_half(parent.start)
    cdef Split split
    for i in range(parent.n):
        moved[i] = rows[keys[i * LANES] & index_mask]
    write_cut(&grower.splitter.space, &cut, searched.total, &split)
    # As `partition_rows` would have left them.
    grower.partition.around = Range(cut.below, code_of_key(lanes, keys[n_left * LANES]))
    grower.partition.around_rows = Range(moved[n_left - 1].row, moved[n_left].row)
    grower.partition.n_missing = cut.missing >= 0
    if grower.partition.counts_values:
        grower.partition.n_values = lanes.n_gaps[pair] + (cut.missing < 0)
    record(grower, builder, parent.node, &split, 2)
    if parent.weight:
        left_weight = <int32_t>cut.left_weight
    cdef bint has_masks = grower.splitter.n_features <= MASKED_FEATURES
    cdef uint64_t bit = <uint64_t>has_masks << (cut.feature & 63)
    cdef bint is_left_constant = <uint32_t>(keys[0] ^ keys[(n_left - 1) * LANES]) <= index_mask
    cdef bint is_right_constant = (
        <uint32_t>(keys[n_left * LANES] ^ keys[(parent.n - 1) * LANES]) <= index_mask
    )
    queue_child(grower, builder, parent, 0, 0, n_left, left_weight, pure_sides & 1,
                bit * is_left_constant)
    queue_child(grower, builder, parent, 1, n_left, parent.n - n_left, parent.weight - left_weight,
                pure_sides >> 1, bit * is_right_constant)
    return 0


cdef inline int finish_search(Grower grower, TreeBuilder builder, const Searched* searched,
                              weight_t unit) except -1 nogil:
    """Let the splitter search the features that a batch could not, and queue the children."""
    cdef SmallNode small = searched.node, copy = small
    # The batch's keys point to the rows, so it is a copy of them that is put in order.
    copy.start = other_half(small.start)
    cdef SmallRow* rows = grower.batch.rows + copy.start
    memcpy(rows, grower.batch.rows + small.start, small.n * sizeof(SmallRow))
    cdef Py_ssize_t i, start = copy_to_partition(grower, &copy, unit), end = start + small.n
    cdef OpenNode open_node = OpenNode(
        Span(start, end, 0, 0, 0), small.seed, Bounds(-INFINITY, INFINITY), small.node, small.depth,
        grower.n_block_constants, 0, 0,
    )
    cdef FoundCut* cuts = grower.found_cuts
    cdef NodeRows node = rows_of(grower, start, end)
    cdef Split split
    node.cuts, node.constants = cuts, small.constants
    for i in range(searched.first_pair, searched.end_pair):
        cuts[0] = cut_of_pair(grower.batch, i)
        if cuts > node.cuts and (cuts - 1).feature == cuts.feature:  # twins
            (cuts - 1)[0] = (cuts - 1)[0] if cuts.gain == NO_GAIN else cuts[0]
        else:
            cuts += 1
    cuts.feature = -1
    cdef Py_ssize_t best = searched.best_pair
    if 0 <= best < searched.first_extra:
        # So far below the batch's best gain that no chain of ties reaches from one to the other.
        node.to_beat = (grower.batch.lanes.gains[best]
                        - 2 * grower.context.params.max_features * searched.slack)
    if not (examine(grower, &open_node, start, end, unit) and search(
            grower, &open_node, node, <const weight_t*>grower.partition.weights + start, &split)):
        enqueue(&grower.queues, OTHER_LEAVES, small)
        return 0
    small.constants |= known_constants(grower, grower.splitter.n_constants)
    cdef Searched confirmed = searched[0]
    if best >= 0 and split.rule.feature == grower.batch.pairs[best].feature:
        confirmed.node = small
        return divide_small(grower, builder, &confirmed)

    # The labels have served, so the terms go through the partition in their place.
    for i in range(small.n):
        grower.partition.labels[start + i] = <int32_t>rows[i].term
    cdef Py_ssize_t branch, n_parts = partition_rows(
        grower.partition, start, end, &node.columns[split.rule.feature], &split.rule, split.codes,
        unit,
    )
    record(grower, builder, small.node, &split, n_parts)
    cdef Span span
    cdef uint32_t term, classes
    cdef int32_t weight
    for branch in range(n_parts):
        span, weight, classes = grower.partition.parts[branch].span, 0, 0
        for i in range(span.start, span.end):
            term = <uint32_t>grower.partition.labels[i]
            rows[i - start] = SmallRow(grower.partition.rows[i], term)
            if weight_t is int32_t:
                weight += (<int32_t*>grower.partition.weights)[i]
                classes |= (term ^ rows[span.start - start].term) >> SLOT_SHIFT
        queue_child(grower, builder, &small, branch, span.start - start, span.end - span.start,
                    weight, weight > 0 and classes == 0, 0)
    return 0


cdef inline int write_pure_leaf(Grower grower, TreeBuilder builder, const SmallNode* leaf,
                                weight_t unit) except -1 nogil:
    """Of rows that are not merged. With real weights there is only one."""
    cdef const SmallRow* row = grower.batch.rows + leaf.start
    cdef Py_ssize_t i, first
    if weight_t is double and grower.summary.task == REGRESSION:
        first = add_leaf_counts(builder, leaf.node, N_MOMENTS, 1)
        for i in range(N_MOMENTS):
            builder.count_classes[first + i] = i
        builder.count_weights[first + <int>WEIGHT] = grower.batch.targets[row.term].weight
        builder.count_weights[first + <int>MEAN] = grower.batch.targets[row.term].value + 0.0
        builder.count_weights[first + <int>SQUARES] = 0
        return 0
    first = add_leaf_counts(builder, leaf.node, 1, leaf.n)
    builder.count_classes[first] = grower.context.labels[table_row(grower, row.row)]
    if weight_t is int32_t:
        builder.count_weights[first] = leaf.weight
    else:
        builder.count_weights[first] = grower.batch.targets[row.term].weight
    return 0


cdef inline int write_small_leaves(Grower grower, TreeBuilder builder,
                                   weight_t unit) except -1 nogil:
    cdef const SmallNode* leaf
    cdef NodeRows node
    cdef Py_ssize_t queue, start
    for queue in range(FIRST_SEARCHED):
        for leaf in grower.queues.starts[queue][:count_waiting(&grower.queues, queue)]:
            if queue == PURE_LEAVES and grower.n_merged == NULL:
                write_pure_leaf(grower, builder, leaf, unit)
                continue
            start = copy_to_partition(grower, leaf, unit)
            if grower.summary.task != REGRESSION:
                node = rows_of(grower, start, start + leaf.n)
                summarize(grower, &node, <const weight_t*>grower.partition.weights + start)
            write_leaf(grower, builder, leaf.node, start, start + leaf.n, unit)
    return 0


cdef inline int grow_small_nodes(Grower grower, TreeBuilder builder, weight_t unit) except -1 nogil:
    cdef Py_ssize_t i, queue = grower.queues.n_queues - 1
    cdef const Searched* searched
    # Only the block's constant features are sure to be so at all these nodes.
    forget_constants(grower.splitter, grower.n_block_constants)
    for i in range(grower.n_open):
        grower.frontier[i].n_constants = min(grower.frontier[i].n_constants,
                                             grower.n_block_constants)
    while queue >= FIRST_SEARCHED and not grower.context.stop.requested:
        if not count_waiting(&grower.queues, queue):
            queue -= 1
            continue
        grower.queues.ends[queue] -= grower.batch.search(
            grower.queues.starts[queue], count_waiting(&grower.queues, queue),
            grower.queues.most_rows[queue], columns_in_use(grower),
        )
        grower.n_batched += grower.batch.n_nodes
        for searched in grower.batch.nodes[:grower.batch.n_nodes]:
            if searched.outcome == HAS_SPLIT:
                grower.n_batch_tests += 1
                divide_small(grower, builder, searched)
            elif searched.outcome == IS_LEAF:
                enqueue(&grower.queues, OTHER_LEAVES, searched.node)
            elif searched.outcome == DRAWS_MORE:
                enqueue(&grower.queues, queue, searched.node)
            else:
                finish_search(grower, builder, searched, unit)
                forget_constants(grower.splitter, grower.n_block_constants)
    write_small_leaves(grower, builder, unit)
    clear_queues(&grower.queues)
    return 0
