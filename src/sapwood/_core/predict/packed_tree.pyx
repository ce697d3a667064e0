"""Packs a `FlatTree` for prediction: 16 bytes a node, children adjacent, leaves sparse.

One block holds the nodes, the extra leaves, the nominal tests' categories and the extra leaves'
owners, in that order. packed_tree.pxd defines the parts. A node's source is the node whose class
counts it predicts from: itself, or if it is empty its nearest ancestor that is not.
"""

from libc.string cimport memcpy, memset

from ..criteria.regression_stats cimport MEAN
from ..tree.constants cimport CUT, GROUPED, LEAF, MULTIWAY, NO_BRANCH, SHARED, SUBSET
from ..tree.flat_tree cimport FlatTree, Node, has_missing_branch
from ..tree.node_stats cimport NodeStat, NodeStats
from ..util.sorting cimport ordered_bits

cdef enum:
    NODE_WORDS = 4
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


cdef inline uint64_t as_bound(int32_t number) noexcept nogil:
    """A `bound` that no key exceeds, with `number` in its low half."""
    return 0xFFFFFFFF00000000ULL | <uint32_t>number


cdef inline bint has_empty_branch(FlatTree flat, const Node* node) noexcept nogil:
    """Whether a multiway test has no child for some category, or for a missing value."""
    return node.kind == MULTIWAY and (
        node.size - has_missing_branch(flat, node) < flat.categories_of[node.feature]
        or node.missing == NO_BRANCH
    )


cdef inline Py_ssize_t count_values(FlatTree flat, Py_ssize_t n_counts) noexcept nogil:
    """The `LeafValue`s that a leaf needs. A pure leaf's class is kept in its node."""
    if not flat.n_classes:
        return 1
    return n_counts if n_counts > 1 else 0


cdef class Packed:
    """Owns a `PackedTree`. A leaf of weight up to `tolerance` is empty: it predicts as its parent.
    """

    def __cinit__(self, FlatTree flat not None, double tolerance):
        cdef Py_ssize_t i, n = flat.n_nodes, n_words = 0, n_extra = 0, n_values = 0
        cdef bint shares_missing = False, needs_stats = tolerance > 0
        cdef const Node* node
        self.n_categories, self.n_classes = flat.n_categories, flat.n_classes or 1
        if len(flat.n_categories) > 1 << (32 - FLAG_BITS):
            raise ValueError("a model is limited to 2^28 features")
        with nogil:
            for i in range(n):
                node = &flat.node[i]
                if node.kind == LEAF:
                    if node.size == 0:
                        needs_stats = True
                    n_values += count_values(flat, node.size)
                    continue
                if node.missing == SHARED:
                    shares_missing = True
                if has_empty_branch(flat, node):
                    n_extra += 1
                if node.kind != CUT:
                    n_words += category_words(flat, node)
        self.scratch = Scratch()
        self.tree.n_nodes, self.tree.thresholds_only = n, not (n_words or shares_missing)
        cdef Py_ssize_t tree_words = NODE_WORDS * (n + n_extra) + n_words
        if tree_words >= 1 << 31:
            raise MemoryError("A tree is limited to 8 GB, which is about 500 million nodes")
        self.tree.nodes = <PackedNode*>self.scratch.take(tree_words + n_extra, sizeof(int32_t))
        cdef int32_t* words = <int32_t*>(self.tree.nodes + n + n_extra)
        self.tree.owners = words + n_words
        if shares_missing:
            self.tree.forks = <Fork*>self.scratch.take(n, sizeof(Fork))

        cdef NodeStats stats = None
        cdef Scratch temporary = Scratch()
        cdef int32_t* sources = NULL
        if needs_stats or shares_missing or n_extra:
            stats = NodeStats(flat)
            sources = <int32_t*>temporary.take(2 * n, sizeof(int32_t))
            with nogil:
                n_values = weigh_branches(&self.tree, flat, stats, tolerance, sources, sources + n)
        if n_values >= 1 << 31:
            raise MemoryError("A tree is limited to 2^31 class counts")
        self.tree.values = <LeafValue*>self.scratch.take(n_values, sizeof(LeafValue))
        with nogil:
            write_nodes(&self.tree, flat, stats, sources, words)


cdef Py_ssize_t weigh_branches(PackedTree* tree, FlatTree flat, NodeStats stats, double tolerance,
                               int32_t* sources, int32_t* waiting) noexcept nogil:
    """Fill in `sources`, the forks and `max_open`. Return how many `LeafValue`s are needed.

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


cdef inline Py_ssize_t write_leaf(FlatTree flat, PackedNode* packed, const int32_t* classes,
                                  const double* weights, Py_ssize_t n, LeafValue* values,
                                  Py_ssize_t place) noexcept nogil:
    """Make `packed` a leaf of `n` counts, with its values from `place`. Return the next free place.
    """
    cdef Py_ssize_t k, best = 0
    cdef double total = 0
    packed.bound = as_bound(classes[0] if n == 1 else ~place)
    if n == 1:
        return place
    if not flat.n_classes:
        values[place] = LeafValue(weights[MEAN], 0, True)
        return place + 1
    for k in range(n):
        total += weights[k]
        best = k if weights[k] > weights[best] else best
    for k in range(n):
        values[place + k] = LeafValue(weights[k] / total, classes[k], False)
    values[place], values[place + best] = values[place + best], values[place]
    values[place + n - 1].is_last = True
    return place + n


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


cdef void write_nodes(PackedTree* tree, FlatTree flat, NodeStats stats, const int32_t* sources,
                      int32_t* words) noexcept nogil:
    """Fill in the nodes, extra leaves, leaf values and, from `words` on, the categories.

    `stats` is None and `sources` NULL if no leaf or branch is empty and nothing is shared.
    """
    cdef Py_ssize_t i, k, missing, n_listed, place = 0, extra = flat.n_nodes
    cdef CategoryList* categories
    cdef const Node* node
    cdef const NodeStat* source = NULL
    cdef PackedNode* packed
    for i in range(flat.n_nodes):
        node, packed = &flat.node[i], &tree.nodes[i]
        if sources != NULL:
            source = &stats.of[sources[i]]
        if node.kind == LEAF and sources == NULL:
            place = write_leaf(flat, packed, flat.count_class + node.start,
                               flat.count_weight + node.start, node.size, tree.values, place)
            continue
        if node.kind == LEAF:
            place = write_leaf(flat, packed, stats.classes + source.start,
                               stats.weights + source.start, source.size, tree.values, place)
            continue
        packed.child, missing = node.child - i, node.missing
        packed.test = <uint32_t>node.feature << FLAG_BITS
        if missing == SHARED:
            # Where a single leaf is asked for, the heaviest branch stands for them all.
            missing = 0
            for k in range(node.n_children):
                if tree.forks[node.child + k].fraction > tree.forks[node.child + missing].fraction:
                    missing = k
            if tree.forks[node.child + missing].fraction > 0:
                packed.test |= MISSING_SHARED
        if node.kind == CUT:
            packed.bound = ordered_bits(node.cut) - missing
            packed.test |= missing
            continue
        packed.bound = as_bound(words - <int32_t*>packed)
        categories = <CategoryList*>words
        words += category_words(flat, node)
        if uses_bit_set(flat, node):
            write_bit_set(<uint32_t*>categories, flat, node, missing)
            packed.test |= BIT_SET
            continue
        packed.test |= LISTED
        n_listed = node.size // 2 if node.kind == GROUPED else node.size
        categories[0] = CategoryList(n_listed, missing, node.n_children - 1, node.kind)
        memcpy(categories + 1, flat.member + node.start, 4 * node.size)
        if has_empty_branch(flat, node):
            categories.other, tree.owners[extra - flat.n_nodes] = extra - node.child, i
            place = write_leaf(flat, &tree.nodes[extra], stats.classes + source.start,
                               stats.weights + source.start, source.size, tree.values, place)
            extra += 1
        if missing == NO_BRANCH:
            categories.missing = categories.other
