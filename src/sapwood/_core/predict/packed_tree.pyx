"""Packs a `FlatTree` for prediction: 12 bytes a node, with children adjacent.

One block holds the nodes, the extra leaves, the nominal tests' categories and the extra leaves'
owners, in that order. packed_tree.pxd defines the parts. A node's source is the node whose class
counts it predicts from: itself, or if it is empty its nearest ancestor that is not.
"""

from libc.string cimport memcpy, memset

import numpy as np

from ..criteria.regression_stats cimport MEAN, N_MOMENTS
from ..tree.constants cimport CUT, GROUPED, LEAF, MULTIWAY, NO_BRANCH, SHARED, SUBSET
from ..tree.flat_tree cimport Batch, FlatTree, Node, has_missing_branch, next_batch
from ..tree.node_stats cimport NodeStat, NodeStats
from .tile cimport last_key_up_to

cdef enum:
    NODE_WORDS = 3
    # A bit set is quicker than a list, so it may be about twice as long: this many bits for each
    # word of the list, whose header has LIST_WORDS.
    MAX_BITS_PER_WORD = 64
    LIST_WORDS = 4


cdef inline bint uses_bit_set(FlatTree flat, const Node* node) noexcept nogil:
    return (node.kind == SUBSET
            and flat.categories_of[node.feature] <= MAX_BITS_PER_WORD * (node.size + LIST_WORDS))


cdef inline Py_ssize_t category_words(FlatTree flat, const Node* node) noexcept nogil:
    """The words that a nominal test's bit set or `CategoryList` takes."""
    if uses_bit_set(flat, node):
        return flat.categories_of[node.feature] // 32 + 1
    return LIST_WORDS + node.size


cdef inline bint has_empty_branch(FlatTree flat, const Node* node) noexcept nogil:
    """Whether a multiway test has no child for some category, or for a missing value."""
    return node.kind == MULTIWAY and (
        node.size - has_missing_branch(flat, node) < flat.categories_of[node.feature]
        or node.missing == NO_BRANCH
    )


cdef inline Py_ssize_t count_values(FlatTree flat, Py_ssize_t n_counts) noexcept nogil:
    """The values, dense or sparse, that a leaf needs for itself."""
    if not flat.n_classes or flat.value != NULL:
        return flat.n_classes or 1
    return (n_counts > 1) * (flat.n_classes if flat.n_classes <= MAX_DENSE_CLASSES else n_counts)


cdef struct Needs:
    Py_ssize_t n_words   # for the nominal tests' categories
    Py_ssize_t n_extra   # leaves
    Py_ssize_t n_values  # unless a leaf or a branch is empty
    bint has_cuts, has_empty_leaf, shares_missing


cdef struct Cursor:
    # The next free leaf value, extra leaf and word for categories.
    Py_ssize_t value, extra
    int32_t* words
    # What each node predicts, if that is given, and the number of each class; or NULL.
    const double* outputs
    const int32_t* classes


cdef Needs find_needs(FlatTree flat) noexcept nogil:
    cdef Needs needs = Needs(0, 0, 0, False, False, False)
    cdef const Node* node
    cdef Py_ssize_t k
    cdef Batch batch
    batch.end = 0
    while next_batch(flat, &batch):
        for k in range(batch.n_leaves):
            node = &flat.node[batch.leaves[k]]
            needs.has_empty_leaf |= node.size == 0
            needs.n_values += count_values(flat, node.size)
        for k in range(batch.n_tests):
            node = &flat.node[batch.tests[k]]
            needs.shares_missing |= node.missing == SHARED
            if node.kind == CUT:
                needs.has_cuts = True
            else:
                needs.n_extra += has_empty_branch(flat, node)
                needs.n_words += category_words(flat, node)
    return needs


cdef class Packed:
    """Owns a `PackedTree`. A leaf of weight up to `tolerance` is empty: it predicts as its parent.

    `first` is that of the same tree's first output, whose nodes a regression can share. `outputs`
    has what each node is to predict, by class, in place of what its counts give.
    """

    def __cinit__(self, FlatTree flat not None, double tolerance, Packed first=None,
                  const double[:, ::1] outputs=None):
        cdef PackedTree* tree = &self.tree
        cdef Py_ssize_t n = flat.n_nodes
        cdef Needs needs
        if first is not None and not (flat.n_classes or flat.value != NULL or first.tree.n_extra):
            share_nodes(self, first, flat)
            return
        if len(flat.n_categories) >= 1 << (32 - FLAG_BITS):
            raise ValueError("a model has too many features")
        with nogil:
            needs = find_needs(flat)
        self.n_categories, self.scratch = flat.n_categories, Scratch()
        tree.n_nodes, tree.n_extra, tree.n_classes = n, needs.n_extra, flat.n_classes or 1
        tree.depth = flat.depth
        tree.thresholds_only = not (needs.n_words or needs.shares_missing)
        cdef Py_ssize_t tree_words = NODE_WORDS * (n + needs.n_extra) + needs.n_words
        if tree_words >= 1 << 31:
            raise MemoryError("A tree is limited to 8 GB, which is about 700 million nodes")
        tree.nodes = <PackedNode*>self.scratch.take(tree_words + needs.n_extra, sizeof(int32_t))
        cdef int32_t* words = <int32_t*>(tree.nodes + n + needs.n_extra)
        tree.owners = words + needs.n_words
        if needs.has_cuts:
            tree.cuts = <double*>self.scratch.take(n // 2, sizeof(double))
        if needs.shares_missing:
            tree.forks = <Fork*>self.scratch.take(n, sizeof(Fork))

        cdef NodeStats stats = None
        cdef Scratch temporary = Scratch()
        cdef int32_t* sources = NULL
        cdef const int32_t[::1] classes
        if (tolerance > 0 or needs.has_empty_leaf or needs.shares_missing or needs.n_extra
                or outputs is not None):
            stats = NodeStats(flat)
            sources = <int32_t*>temporary.take(2 * n, sizeof(int32_t))
            with nogil:
                needs.n_values = weigh_branches(tree, flat, stats, tolerance, sources, sources + n)
        cdef Cursor at = Cursor(0, n, words, NULL, NULL)
        if outputs is not None:
            if (outputs.shape[0], outputs.shape[1]) != (n, tree.n_classes):
                raise ValueError("the outputs do not fit the tree")
            classes = np.arange(tree.n_classes, dtype=np.int32)
            at.outputs, at.classes = &outputs[0, 0], &classes[0]
            n_leaves = np.count_nonzero(flat.nodes["kind"] == LEAF) + needs.n_extra
            needs.n_values = n_leaves * tree.n_classes
        at.value = take_values(tree, needs.n_values, self.scratch)
        with nogil:
            write_nodes(tree, flat, stats, sources, &at)


cdef int share_nodes(Packed packed, Packed first, FlatTree flat) except -1:
    """Only the values differ, which are the leaves' means in order."""
    packed.tree, packed.n_categories, packed.scratch = first.tree, first.n_categories, Scratch()
    packed.scratch.blocks.extend(first.scratch.blocks)
    cdef Py_ssize_t i, n_leaves = len(flat.count_weights) // N_MOMENTS
    cdef Py_ssize_t start = take_values(&packed.tree, n_leaves, packed.scratch)
    for i in range(n_leaves):
        packed.tree.dense_values[start + i] = flat.count_weight[i * N_MOMENTS + MEAN]
    return 0


cdef Py_ssize_t take_values(PackedTree* tree, Py_ssize_t n_values, Scratch scratch) except -1:
    """Make space for the leaves' values. Return the first free place.

    Dense ones begin with a 1 amid zeros. Each pure leaf's values are some stretch of those.
    """
    cdef bint is_dense = tree.n_classes <= MAX_DENSE_CLASSES
    cdef Py_ssize_t first = 2 * tree.n_classes - 1 if is_dense else 0
    if first + n_values >= (1LL << (32 - CLASS_BITS if is_dense else 31)):
        raise MemoryError("A tree has too many class counts")
    tree.n_values = first + n_values
    if is_dense:
        tree.dense_values = <double*>scratch.take(tree.n_values, sizeof(double))
        tree.dense_values[tree.n_classes - 1] = 1
    else:
        tree.sparse_values = <LeafValue*>scratch.take(n_values, sizeof(LeafValue))
    return first


cdef Py_ssize_t weigh_branches(PackedTree* tree, FlatTree flat, NodeStats stats, double tolerance,
                               int32_t* sources, int32_t* waiting) noexcept nogil:
    """Fill in `sources`, the forks and `max_open`. Return how many values the leaves need.

    `sources` and `waiting`, which is scratch, start with a zero for each node.
    """
    cdef Py_ssize_t i, k, size, n_values = 0
    cdef const Node* node
    cdef double weight
    for i in range(flat.n_nodes):
        node, weight = &flat.node[i], stats.of[i].weight
        size = stats.of[sources[i]].size
        if node.kind == LEAF or has_empty_branch(flat, node):
            n_values += count_values(flat, size)
        for k in range(node.child, node.child + node.n_children):
            sources[k] = k if stats.of[k].weight > tolerance else sources[i]
            waiting[k] = waiting[i] + node.n_children - 1
            tree.max_open = max(tree.max_open, waiting[k] + 1)
            if tree.forks != NULL and sources[k] == k:
                tree.forks[k].fraction = stats.of[k].weight / weight
        if tree.forks != NULL:
            tree.forks[i].n_children = node.n_children
    return n_values


cdef inline void write_leaf(PackedTree* tree, FlatTree flat, PackedNode* packed,
                            const int32_t* classes, const double* weights, Py_ssize_t n,
                            Cursor* at) noexcept nogil:
    """Make a zeroed node a leaf of `n` counts."""
    cdef Py_ssize_t k, best = 0, place = at.value
    cdef double total = 0
    at.value += count_values(flat, n)
    if not flat.n_classes:
        packed.bound, tree.dense_values[place] = place << CLASS_BITS, weights[MEAN]
        return
    if n == 1:
        packed.bound = classes[0]
        if tree.dense_values != NULL:
            packed.bound |= (tree.n_classes - 1 - classes[0]) << CLASS_BITS
        return
    for k in range(n):
        total += weights[k]
        best = k if weights[k] > weights[best] else best
    if tree.dense_values != NULL:
        packed.bound = place << CLASS_BITS | classes[best]
        for k in range(n):
            tree.dense_values[place + classes[k]] = weights[k] / total
        return
    cdef LeafValue* values = tree.sparse_values + place
    packed.bound = 0x80000000U | place
    for k in range(n):
        values[k] = LeafValue(weights[k] / total, classes[k], False)
    values[0], values[best] = values[best], values[0]
    values[n - 1].is_last = True


cdef inline void write_value(PackedTree* tree, PackedNode* packed, double value,
                             Cursor* at) noexcept nogil:
    """Make a zeroed node a leaf that predicts one of a tree's own `values`."""
    packed.bound = at.value << CLASS_BITS
    if tree.n_classes == 2:
        packed.bound |= value > 1 - value
        tree.dense_values[at.value] = 1 - value
    at.value += tree.n_classes
    tree.dense_values[at.value - 1] = value


cdef void write_leaf_from(PackedTree* tree, FlatTree flat, PackedNode* packed, NodeStats stats,
                          Py_ssize_t source, Cursor* at) noexcept nogil:
    cdef const NodeStat* stat = &stats.of[source]
    if at.outputs != NULL and flat.n_classes:
        write_leaf(tree, flat, packed, at.classes, at.outputs + source * flat.n_classes,
                   flat.n_classes, at)
    elif at.outputs != NULL:
        write_value(tree, packed, at.outputs[source], at)
    elif flat.value != NULL:
        write_value(tree, packed, flat.value[source], at)
    else:
        write_leaf(tree, flat, packed, stats.classes + stat.start, stats.weights + stat.start,
                   stat.size, at)


cdef void write_bit_set(uint32_t* words, FlatTree flat, const Node* node,
                        bint missing_right) noexcept nogil:
    """Write a subset test as a bit for each key, set if that key takes branch 1."""
    cdef Py_ssize_t k, key
    memset(words, 0xFF, 4 * category_words(flat, node))
    if not missing_right:
        words[0] ^= 1
    for k in range(node.start, node.start + node.size):
        key = flat.member[k] + 1
        words[key >> 5] ^= <uint32_t>1 << (key & 31)


cdef Py_ssize_t share_missing(const PackedTree* tree, const Node* node,
                              PackedNode* packed) noexcept nogil:
    """Flag a test that shares a missing value. Return the heaviest branch.

    Where a single leaf is asked for, that branch stands for them all.
    """
    cdef const Fork* forks = tree.forks + node.child
    cdef Py_ssize_t k, heaviest = 0
    for k in range(node.n_children):
        if forks[k].fraction > forks[heaviest].fraction:
            heaviest = k
    if forks[heaviest].fraction > 0:
        packed.test |= MISSING_SHARED
    return heaviest


cdef void write_categories(PackedTree* tree, FlatTree flat, Py_ssize_t index, Py_ssize_t missing,
                           Cursor* at) noexcept nogil:
    """Finish a nominal test. Its empty branches, if any, lead to the extra leaf `at.extra`."""
    cdef const Node* node = &flat.node[index]
    cdef PackedNode* packed = &tree.nodes[index]
    cdef CategoryList* categories = <CategoryList*>at.words
    packed.bound = ~<uint32_t>(at.words - <int32_t*>packed)
    at.words += category_words(flat, node)
    if uses_bit_set(flat, node):
        write_bit_set(<uint32_t*>categories, flat, node, missing)
        packed.test |= BIT_SET
        return
    packed.test |= LISTED
    cdef Py_ssize_t n_listed = node.size // 2 if node.kind == GROUPED else node.size
    categories[0] = CategoryList(n_listed, missing, node.n_children - 1, node.kind)
    memcpy(categories + 1, flat.member + node.start, 4 * node.size)
    if has_empty_branch(flat, node):
        categories.other, tree.owners[at.extra - flat.n_nodes] = at.extra - node.child, index
    if missing == NO_BRANCH:
        categories.missing = categories.other


cdef void write_nodes(PackedTree* tree, FlatTree flat, NodeStats stats, const int32_t* sources,
                      Cursor* at) noexcept nogil:
    """Fill in the nodes, extra leaves, cuts, leaf values and categories, which start as zeros.

    `stats` is None and `sources` NULL if no leaf or branch is empty and nothing is shared.
    """
    cdef Py_ssize_t i, k, missing
    cdef const Node* node
    cdef PackedNode* packed
    cdef Batch batch
    batch.end = 0
    while next_batch(flat, &batch):
        for k in range(batch.n_leaves):
            i = batch.leaves[k]
            node, packed = &flat.node[i], &tree.nodes[i]
            if sources != NULL:
                write_leaf_from(tree, flat, packed, stats, sources[i], at)
            elif flat.value != NULL:
                write_value(tree, packed, flat.value[i], at)
            else:
                write_leaf(tree, flat, packed, flat.count_class + node.start,
                           flat.count_weight + node.start, node.size, at)
        for k in range(batch.n_tests):
            i = batch.tests[k]
            node, packed = &flat.node[i], &tree.nodes[i]
            packed.child, packed.test = node.child - i, <uint32_t>(node.feature + 1) << FLAG_BITS
            missing = share_missing(tree, node, packed) if node.missing == SHARED else node.missing
            if node.kind == CUT:
                packed.bound = last_key_up_to(node.cut)
                packed.test |= missing
                tree.cuts[node.child >> 1] = node.cut
                continue
            write_categories(tree, flat, i, missing, at)
            if has_empty_branch(flat, node):
                write_leaf_from(tree, flat, &tree.nodes[at.extra], stats, sources[i], at)
                at.extra += 1
