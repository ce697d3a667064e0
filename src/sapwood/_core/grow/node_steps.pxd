# What the grower does with one node of the partition: examine it, search it, and write its test or
# its leaf. A `unit` argument only selects the type of the weights.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from ..criteria.class_counts cimport NodeSummary, set_totals
from ..criteria.criterion cimport REGRESSION
from ..criteria.regression_stats cimport N_MOMENTS, write_moments
from ..criteria.tolerances cimport J48_EPSILON
from ..split.feature_search cimport NodeRows
from ..split.params cimport GrowthParams
from ..split.split_rule cimport Split, SplitRule
from ..split.splitter cimport find_split, forget_constants
from ..table.columns cimport Column
from ..tree.constants cimport CUT, GROUPED, SUBSET
from ..tree.flat_tree cimport Node
from ..util.memory cimport reserve, weight_t
from ..vector.lanes cimport Range
from .by_output cimport write_outputs
from .grower cimport ClassWeight, Grower, OpenNode, summarize
from .partition cimport row_share
from .thresholds cimport narrowed_gap
from .tree_builder cimport TreeBuilder, add_leaf_counts, add_two_nodes, note_partition

cdef enum:
    MAX_GAP = 1024  # as `gap_exponent` gives it


cdef inline bint may_split(Grower grower, const OpenNode* open_node, Py_ssize_t start,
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
    the codes around it until `place_cuts`, or their rows if the column is borrowed."""
    cdef const SplitRule* rule = &split.rule
    cdef const Column* column = &grower.context.table.columns[rule.feature]
    cdef Py_ssize_t child = add_two_nodes(builder) if rule.kind == CUT else 0
    cdef Node* node = &builder.nodes[index]
    cdef Range around = grower.partition.around
    node.kind, node.feature = rule.kind, rule.feature
    note_partition(node, grower.partition, rule)
    if rule.kind == CUT:
        node.child, node.n_children, node.missing = child, 2, rule.missing
        if grower.context.params.random and rule.bound < column.n_values:
            node.cut = split.cut
            node.gap = narrowed_gap(column, around, split.cut, MAX_GAP)
            return 0
        if <uint32_t>around.high == column.n_values:
            node.cut = INFINITY
            return 0
        if column.step:
            around = Range(table_row(grower, grower.partition.around_rows.low),
                           table_row(grower, grower.partition.around_rows.high))
        memcpy(&node.cut, &around, sizeof(Range))
        reserve(<void**>&grower.cuts, &grower.cut_capacity, grower.n_cuts + 1, sizeof(int32_t))
        grower.cuts[grower.n_cuts] = index
        grower.n_cuts += 1
        return 0
    if rule.kind in (SUBSET, GROUPED):
        node.start, node.size = builder.add_members(rule.n_members), rule.n_members
        memcpy(builder.members + node.start, rule.members, rule.n_members * sizeof(int32_t))
    return builder.add_branches(index, grower.partition.parts, n_parts, rule.missing)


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


cdef inline const Column* columns_in_use(Grower grower) noexcept nogil:
    return grower.block.columns if grower.local_floor >= 0 else grower.context.table.columns


cdef inline uint32_t table_row(Grower grower, uint32_t row) noexcept nogil:
    """A row's number in the table, from that in the columns in use."""
    return row if grower.partition.origin == NULL else grower.partition.origin[row]


cdef inline NodeRows rows_of(Grower grower, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return NodeRows(columns_in_use(grower), grower.partition.rows + start,
                    grower.partition.labels + start, &grower.summary, end - start, NULL, 0,
                    -INFINITY)


cdef inline bint examine(Grower grower, const OpenNode* open_node, Py_ssize_t start, Py_ssize_t end,
                         weight_t unit) noexcept nogil:
    """Summarize a node's rows. Return whether it is to be searched."""
    cdef NodeRows node = rows_of(grower, start, end)
    if weight_t is int32_t and open_node.known_start < open_node.known_end:
        recall_classes(&grower.summary, grower.known + open_node.known_start,
                       open_node.known_end - open_node.known_start)
    else:
        summarize(grower, &node, <const weight_t*>grower.partition.weights + start)
    return may_split(grower, open_node, start, node.n)


cdef inline bint search(Grower grower, const OpenNode* open_node, NodeRows node,
                        const weight_t* weights, Split* split) noexcept nogil:
    """Write the split of the node that was last examined. Return whether it should get one."""
    cdef const NodeSummary* summary = &grower.summary
    cdef const GrowthParams* params = &grower.context.params
    forget_constants(grower.splitter, open_node.n_constants)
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
    cdef Py_ssize_t i, n = 0
    if grower.n_merged == NULL:
        return end - start
    for i in range(start, end):
        n += grower.n_merged[table_row(grower, rows[i])]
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
