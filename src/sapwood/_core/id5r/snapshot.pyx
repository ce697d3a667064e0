"""Copies the working tree into a FlatTree, which the rest of the library can read.

source  the node of the working tree that a flat node is copied from.
rank    a category's or class's number in the copy. The store numbers them as they arrive, and the
        copy as a batch fit on the same rows would.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free

from ..criteria.class_counts cimport NodeSummary, make_summary, summarize_classes
from ..grow.thresholds cimport gap_exponent
from ..grow.tree_builder cimport TreeBuilder
from ..tree.constants cimport CUT, MULTIWAY, NO_BRANCH
from ..tree.flat_tree cimport Node
from ..util.memory cimport Scratch, reserve
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from .node_counts cimport NodeCounts, Workspace, check_interrupt
from .row_store cimport check_ranks
from .sorted_blocks cimport Block, SortedRows, block_at, counts_of, value_at
from .update cimport Incremental
from .working_tree cimport WorkNode


cdef void describe_cut(Workspace workspace, const WorkNode* source, Node* node) noexcept nogil:
    """Fill in a numeric test. The node's feature must be set, and its `n_values` be 0."""
    cdef const NodeCounts* counts = source.counts
    cdef const SortedRows* order = &counts.orders[node.feature]
    cdef const Block* block
    cdef Py_ssize_t b, i, n_known = 0
    cdef double value, previous = NAN
    for b in range(order.n_blocks):
        block = block_at(order, &counts.classes, b)
        for i in range(counts.classes.n):
            n_known += counts_of(block)[i]
        for i in range(block.n):
            value = value_at(workspace.store, order, block.rows[i])
            if value != previous:
                node.n_values += 1
            previous = value
    node.kind, node.missing, node.saw_missing = CUT, 1, n_known < counts.classes.total
    node.cut = source.test.cut
    if node.cut < INFINITY:
        node.gap = gap_exponent(source.test.low, source.test.high)


cdef int describe_branches(Workspace workspace, TreeBuilder builder, const WorkNode* source,
                           Node* node, const int32_t* ranks, int32_t missing,
                           WorkNode** children) except -1 nogil:
    """Fill in a nominal test, and put the source's children in `children` by rank.

    `missing` is the rank of a missing value, which is above every category's.
    """
    cdef Py_ssize_t k, n = source.n_children
    cdef int32_t key
    for k in range(n):
        key = source.children[k].key
        workspace.buffers.keys[k] = make_key(ranks[key - 1] if key else missing, k)
    cdef const uint64_t* keys = sort_keys(workspace.buffers.keys, workspace.buffers.spare, n,
                                          bit_length(missing))
    node.kind, node.start, node.size = MULTIWAY, builder.add_members(n), n
    node.saw_missing = source.children[0].key == 0
    node.missing = n - 1 if node.saw_missing else NO_BRANCH
    for k in range(n):
        builder.members[node.start + k] = key_code(keys[k])
        children[k] = source.children[key_index(keys[k])]
    return 0


cdef int describe_leaf(Incremental learner, TreeBuilder builder, WorkNode* source, Py_ssize_t index,
                       const int32_t* ranks, NodeSummary* summary) except -1 nogil:
    """Make node `index` a leaf with the source's class counts. `ranks` are the classes'."""
    cdef Py_ssize_t i, n = learner.tree.list_rows(source, NULL)
    for i in range(n):
        learner.workspace.labels[i] = ranks[learner.store.entries[learner.workspace.rows[i]].label]
        learner.workspace.weights[i] = learner.store.entries[learner.workspace.rows[i]].copies
    summarize_classes(summary, learner.workspace.labels, <const int32_t*>learner.workspace.weights,
                      n)
    cdef double* counts = builder.make_leaf(index, summary.classes, summary.n_classes)
    for i in range(summary.n_classes):
        counts[i] = (<int32_t*>summary.counts)[i]
    return 0


def snapshot(Incremental learner not None, list ranks not None, n_categories, Py_ssize_t n_classes):
    """The learner's tree, with nodes in breadth-first order. It must hold a row.

    `ranks` has an array for each feature, and then one for the label.
    """
    cdef Py_ssize_t j, first, capacity = 0, index = 0, n_features = learner.store.n_features
    cdef const int32_t[::1] column, categories_of = n_categories
    cdef Scratch scratch = Scratch()
    cdef const int32_t** rank_of = <const int32_t**>scratch.take(n_features + 1, sizeof(void*))
    cdef TreeBuilder builder = TreeBuilder()
    cdef WorkNode** sources = NULL
    cdef WorkNode* source
    cdef Node* node
    cdef NodeSummary summary
    if not len(ranks) - 1 == len(n_categories) == n_features or not learner.store.total:
        raise ValueError("the ranks do not fit the features, or no rows are held")
    for j, column in enumerate(ranks):
        if not learner.store.columns[j].is_ignored:  # or its ranks are never read
            check_ranks(learner.store, j, column, categories_of[j] if j < n_features else n_classes)
        rank_of[j] = &column[0]
    make_summary(&summary, n_classes, scratch)
    learner.ensure_tree()
    try:
        with nogil:
            reserve(<void**>&sources, &capacity, builder.add_nodes(1) + 1, sizeof(WorkNode*))
            sources[0] = learner.root
            while index < builder.n_nodes:
                source = sources[index]
                index += 1
                check_interrupt(learner.workspace, source.n_rows)
                if source.n_children == 0:
                    describe_leaf(learner, builder, source, index - 1, rank_of[n_features],
                                  &summary)
                    continue
                first, j = builder.add_nodes(source.n_children), source.test.feature
                reserve(<void**>&sources, &capacity, builder.n_nodes, sizeof(WorkNode*))
                node = &builder.nodes[index - 1]
                node.feature, node.child, node.n_children = j, first, source.n_children
                if learner.store.columns[j].nominal:
                    describe_branches(learner.workspace, builder, source, node, rank_of[j],
                                      categories_of[j], sources + first)
                else:
                    describe_cut(learner.workspace, source, node)
                    sources[first], sources[first + 1] = source.children[0], source.children[1]
    finally:
        free(sources)
    return builder.finish(n_categories, n_classes)
