"""The layout that prediction walks: 16 bytes a node, children adjacent, leaves sparse."""

from libc.string cimport memcpy, memset

from ..tree.constants cimport CUT, GROUPED, LEAF, MULTIWAY, NO_BRANCH, SHARED, SUBSET
from ..util.sorting cimport ordered_bits
from ..tree.node_stats cimport NodeStat, NodeStats
from ..tree.flat_tree cimport MEAN, FlatTree, Node, has_missing_branch


cdef inline bint uses_bits(FlatTree flat, const Node* node) noexcept nogil:
    return node.kind == SUBSET and flat.categories_of[node.feature] <= 64 * (node.size + 4)


cdef inline Py_ssize_t map_words(FlatTree flat, const Node* node) noexcept nogil:
    if uses_bits(flat, node):
        return flat.categories_of[node.feature] // 32 + 1
    return sizeof(CategoryList) // 4 + node.size


cdef inline uint64_t box(int32_t number) noexcept nogil:
    return 0xFFFFFFFF00000000ULL | <uint32_t>number


cdef inline bint has_empty_branch(FlatTree flat, const Node* node) noexcept nogil:
    return node.kind == MULTIWAY and (
        node.size - has_missing_branch(flat, node) < flat.categories_of[node.feature]
        or node.missing == NO_BRANCH
    )


cdef inline Py_ssize_t count_values(FlatTree flat, Py_ssize_t n_counts) noexcept nogil:
    return 1 if not flat.n_classes else n_counts if n_counts > 1 else 0


cdef class Packed:
    """A leaf that weighs no more than `tolerance` is empty, and predicts as its parent."""

    def __cinit__(self, FlatTree flat not None, double tolerance):
        cdef Py_ssize_t i, n = flat.n_nodes, n_words = 0, n_extra = 0, n_values = 0
        cdef bint shares_missing = False, needs_totals = tolerance > 0
        cdef const Node* node
        self.n_categories, self.n_classes = flat.n_categories, flat.n_classes or 1
        if len(flat.n_categories) > 1 << (32 - FLAG_BITS):
            raise ValueError("a model is limited to 2^28 features")
        with nogil:
            for i in range(n):
                node = &flat.node[i]
                if node.kind == LEAF:
                    needs_totals |= node.size == 0
                    n_values += count_values(flat, node.size)
                else:
                    shares_missing |= node.missing == SHARED
                    n_extra += has_empty_branch(flat, node)
                    n_words += 0 if node.kind == CUT else map_words(flat, node)
        self.scratch = Scratch()
        self.tree.n_nodes, self.tree.thresholds_only = n, not (n_words or shares_missing)
        if 4 * (n + n_extra) + n_words >= 1 << 31:
            raise MemoryError("A tree is limited to 8 GB, which is about 500 million nodes")
        self.tree.steps = <PackedNode*>self.scratch.take(4 * (n + n_extra) + n_words + n_extra, 4)
        cdef int32_t* words = <int32_t*>(self.tree.steps + n + n_extra)
        self.tree.owners = words + n_words
        if shares_missing:
            self.tree.forks = <Fork*>self.scratch.take(n, sizeof(Fork))

        cdef NodeStats stats = None
        cdef Scratch temporary = Scratch()
        cdef int32_t* sources = NULL
        if needs_totals or shares_missing or n_extra:
            stats = NodeStats(flat)
            sources = <int32_t*>temporary.take(2 * n, sizeof(int32_t))
            with nogil:
                n_values = weigh_branches(&self.tree, flat, stats, tolerance, sources, sources + n)
        if n_values >= 1 << 31:
            raise MemoryError("A tree is limited to 2^31 class counts")
        self.tree.values = <LeafValue*>self.scratch.take(n_values, sizeof(LeafValue))
        with nogil:
            write_steps(&self.tree, flat, stats, sources, words)


cdef Py_ssize_t weigh_branches(PackedTree* tree, FlatTree flat, NodeStats stats, double tolerance,
                               int32_t* sources, int32_t* waiting) noexcept nogil:
    """Find whose counts each node predicts from, and fill the forks. Count the shares needed."""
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


cdef inline Py_ssize_t write_leaf(FlatTree flat, PackedNode* step, const int32_t* classes,
                                  const double* weights, Py_ssize_t n, LeafValue* values,
                                  Py_ssize_t place) noexcept nogil:
    """Return the next free place in `shares`."""
    cdef Py_ssize_t k, best = 0
    cdef double total = 0
    step.bound = box(classes[0] if n == 1 else ~place)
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


cdef void write_bits(uint32_t* words, FlatTree flat, const Node* node,
                     bint missing_right) noexcept nogil:
    cdef Py_ssize_t k, key
    memset(words, 0xFF, 4 * map_words(flat, node))
    words[0] ^= not missing_right
    for k in range(node.start, node.start + node.size):
        key = flat.member[k] + 1
        words[key >> 5] ^= <uint32_t>1 << (key & 31)


cdef void write_steps(PackedTree* tree, FlatTree flat, NodeStats stats, const int32_t* sources,
                      int32_t* words) noexcept nogil:
    cdef Py_ssize_t i, k, missing, place = 0, extra = flat.n_nodes
    cdef CategoryList* categories
    cdef const Node* node
    cdef const NodeStat* total = NULL
    cdef PackedNode* step
    for i in range(flat.n_nodes):
        node, step = &flat.node[i], &tree.steps[i]
        if sources != NULL:
            total = &stats.of[sources[i]]
        if node.kind == LEAF and sources == NULL:
            place = write_leaf(flat, step, flat.count_class + node.start,
                               flat.count_weight + node.start, node.size, tree.values, place)
            continue
        if node.kind == LEAF:
            place = write_leaf(flat, step, stats.classes + total.start,
                               stats.weights + total.start, total.size, tree.values, place)
            continue
        step.child, missing = node.child - i, node.missing
        step.test = <uint32_t>node.feature << FLAG_BITS
        if missing == SHARED:
            # Where a single leaf is asked for, the heaviest branch stands for them all.
            missing = 0
            for k in range(node.n_children):
                if tree.forks[node.child + k].fraction > tree.forks[node.child + missing].fraction:
                    missing = k
            if tree.forks[node.child + missing].fraction > 0:
                step.test |= MISSING_SHARED
        if node.kind == CUT:
            step.bound = ordered_bits(node.cut) - missing
            step.test |= missing
            continue
        step.bound = box(words - <int32_t*>step)
        categories = <CategoryList*>words
        words += map_words(flat, node)
        if uses_bits(flat, node):
            write_bits(<uint32_t*>categories, flat, node, missing)
            step.test |= BIT_SET
            continue
        step.test |= LISTED
        categories[0] = CategoryList(node.size // (1 + (node.kind == GROUPED)), missing,
                                     node.n_children - 1, node.kind)
        memcpy(categories + 1, flat.member + node.start, 4 * node.size)
        if has_empty_branch(flat, node):
            categories.other, tree.owners[extra - flat.n_nodes] = extra - node.child, i
            place = write_leaf(flat, &tree.steps[extra], stats.classes + total.start,
                               stats.weights + total.start, total.size, tree.values, place)
            extra += 1
        if missing == NO_BRANCH:
            categories.missing = categories.other
