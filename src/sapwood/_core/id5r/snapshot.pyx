"""Copies an incremental learner's working tree into an ordinary one."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free

from ..grow.tree_builder cimport TreeBuilder
from .row_store cimport check_ranks
from .update cimport Incremental
from .node_counts cimport Workspace, NodeCounts, poll
from ..util.memory cimport Scratch, reserve
from .sorted_blocks cimport Block, Order, block_at, counts_of, value_at
from ..tree.constants cimport CUT, MULTIWAY, NO_BRANCH
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from ..criteria.class_counts cimport NodeSummary, make_summary, summarize_classes
from ..grow.thresholds cimport gap_exponent
from ..tree.flat_tree cimport Node
from .working_tree cimport WorkNode


cdef void describe_cut(Workspace workspace, const WorkNode* twig, Node* node) noexcept nogil:
    cdef const NodeCounts* ledger = twig.ledger
    cdef const Order* order = &ledger.orders[node.feature]
    cdef const Block* block
    cdef Py_ssize_t b, i, n_known = 0
    cdef double value, previous = NAN
    for b in range(order.n_blocks):
        block = block_at(order, &ledger.classes, b)
        for i in range(ledger.classes.n):
            n_known += counts_of(block)[i]
        for i in range(block.n):
            value = value_at(workspace.store, order, block.rows[i])
            node.n_values += value != previous
            previous = value
    node.kind, node.missing, node.saw_missing = CUT, 1, n_known < ledger.classes.total
    node.cut = twig.test.cut
    if node.cut < INFINITY:
        node.gap = gap_exponent(twig.test.low, twig.test.high)


cdef int describe_branches(Workspace workspace, TreeBuilder builder, const WorkNode* twig, Node* node,
                           const int32_t* ranks, int32_t missing, WorkNode** children) except -1 nogil:
    """Also put the children in the order of their categories' ranks."""
    cdef Py_ssize_t k, n = twig.n_children
    cdef int32_t key
    for k in range(n):
        key = twig.children[k].key
        workspace.buffers.keys[k] = make_key(ranks[key - 1] if key else missing, k)
    cdef const uint64_t* keys = sort_keys(workspace.buffers.keys, workspace.buffers.spare, n,
                                          bit_length(missing))
    node.kind, node.start, node.size = MULTIWAY, builder.add_members(n), n
    node.saw_missing = twig.children[0].key == 0
    node.missing = n - 1 if node.saw_missing else NO_BRANCH
    for k in range(n):
        builder.members[node.start + k] = key_code(keys[k])
        children[k] = twig.children[key_index(keys[k])]
    return 0


cdef int describe_leaf(Incremental learner, TreeBuilder builder, WorkNode* twig, Py_ssize_t index,
                       const int32_t* ranks, NodeSummary* summary) except -1 nogil:
    cdef Py_ssize_t i, n = learner.twigs.list_rows(twig, NULL)
    for i in range(n):
        learner.workspace.labels[i] = ranks[learner.store.held[learner.workspace.rows[i]].label]
        learner.workspace.weights[i] = learner.store.held[learner.workspace.rows[i]].copies
    summarize_classes(summary, learner.workspace.labels, <const int32_t*>learner.workspace.weights, n)
    cdef double* counts = builder.make_leaf(index, summary.classes, summary.n_classes)
    for i in range(summary.n_classes):
        counts[i] = (<int32_t*>summary.counts)[i]
    return 0


def snapshot(Incremental learner not None, list ranks not None, n_categories, Py_ssize_t n_classes):
    """`ranks` has an array for each feature and the label: each category's number in the copy."""
    cdef Py_ssize_t j, first, room = 0, index = 0, n_features = learner.store.n_features
    cdef const int32_t[::1] column, categories_of = n_categories
    cdef Scratch scratch = Scratch()
    cdef const int32_t** rank_of = <const int32_t**>scratch.take(n_features + 1, sizeof(void*))
    cdef TreeBuilder builder = TreeBuilder()
    cdef WorkNode** twigs = NULL
    cdef WorkNode* twig
    cdef Node* node
    cdef NodeSummary summary
    if not len(ranks) - 1 == len(n_categories) == n_features or not learner.store.total:
        raise ValueError("the ranks do not fit the features, or no rows are held")
    for j, column in enumerate(ranks):
        check_ranks(learner.store, j, column, categories_of[j] if j < n_features else n_classes)
        rank_of[j] = &column[0]
    make_summary(&summary, n_classes, scratch)
    learner.restore()
    try:
        with nogil:
            reserve(<void**>&twigs, &room, builder.add_nodes(1) + 1, sizeof(WorkNode*))
            twigs[0] = learner.root
            while index < builder.n_nodes:
                twig = twigs[index]
                index += 1
                poll(learner.workspace, twig.n_rows)
                if twig.n_children == 0:
                    describe_leaf(learner, builder, twig, index - 1, rank_of[n_features], &summary)
                    continue
                first, j = builder.add_nodes(twig.n_children), twig.test.feature
                reserve(<void**>&twigs, &room, builder.n_nodes, sizeof(WorkNode*))
                node = &builder.nodes[index - 1]
                node.feature, node.child, node.n_children = j, first, twig.n_children
                if learner.store.census[j].nominal:
                    describe_branches(learner.workspace, builder, twig, node, rank_of[j], categories_of[j],
                                      twigs + first)
                else:
                    describe_cut(learner.workspace, twig, node)
                    twigs[first], twigs[first + 1] = twig.children[0], twig.children[1]
    finally:
        free(twigs)
    return builder.finish(n_categories, n_classes)
