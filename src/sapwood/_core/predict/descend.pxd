# The one traversal: how a row goes down a packed tree, and what it collects there.
#
# Many rows step down together, so that their cache misses overlap and no branch depends on the
# data. A lane is one row in one tree.

from libc.stdint cimport int32_t, uint32_t

from ..tree.constants cimport GROUPED, MULTIWAY
from ..util.memory cimport prefetch
from ..util.sorting cimport last_up_to
from .packed_tree cimport (
    BIT_SET, CLASS_BITS, FLAG_BITS, LISTED, MAX_DENSE_CLASSES, MISSING_RIGHT, MISSING_SHARED,
    CategoryList, LeafValue, PackedNode, PackedTree,
)
from .tile cimport MAGNITUDE, Tile, number_at

cdef extern from *:
    # Cython's own hint to the compiler, that a condition seldom holds.
    bint rarely "unlikely" (bint condition) noexcept nogil

cdef enum:
    GROUP = 8  # lanes whose nodes stay in registers for a stride; `step_all` has a line for each


# What a step must be ready for. These are types, so that every compiler makes a loop for each.

cdef struct Thresholds:
    char unused  # each of which sends a missing value one way


cdef struct AnyTest:
    char unused


ctypedef fused tests_t:
    Thresholds
    AnyTest


cdef struct PlainKeys:
    char unused  # no value in the tile is missing, and no number was rounded


cdef struct MissingKeys:
    char unused


cdef struct RoundedKeys:
    char unused


cdef struct AnyKeys:
    char unused


ctypedef fused keys_t:
    PlainKeys
    MissingKeys
    RoundedKeys
    AnyKeys


cdef struct Lane:
    const PackedNode* node
    const uint32_t* row     # its keys, in the tile
    const PackedNode** end  # where to note the node that it stops at
    const PackedTree* tree


cdef struct Branch:
    # A part of a row, at a node. It weighs less than 1 below a shared missing value.
    const PackedNode* node
    double weight


cdef inline Py_ssize_t listed_branch(const PackedNode* node, uint32_t key) noexcept nogil:
    """The branch that a key takes at a LISTED test, counted from the first child."""
    cdef const CategoryList* categories = <const CategoryList*>(
        <const int32_t*>node + ~node.bound
    )
    if key == 0:
        return categories.missing
    cdef const int32_t* entries = <const int32_t*>(categories + 1)
    cdef int32_t category = <int32_t>(key - 1)
    cdef int32_t place = last_up_to(entries, categories.size, category)
    if categories.size and entries[place] == category:
        if categories.kind == GROUPED:
            return entries[categories.size + place]
        return place if categories.kind == MULTIWAY else 0
    return categories.other


cdef inline const PackedNode* advance(const PackedNode* node, const Lane* lane, const Tile* tile,
                                      tests_t tests, keys_t keys, uint32_t halt) noexcept nogil:
    """The lane's next node after `node`. From a leaf, the leaf.

    If `halt` is MISSING_SHARED, stay at a test that would share the row's missing value. If it is
    0, take the heaviest branch there.
    """
    cdef uint32_t test = node.test, bound = node.bound, child = node.child, key, in_set, word
    if tests_t is Thresholds:
        # With no flag but the lowest, this is the slot's place in bytes: a mask less for clang.
        key = (<const uint32_t*>(<const char*>lane.row + (test >> (FLAG_BITS - 2))))[0]
    else:
        key = lane.row[test >> FLAG_BITS]
        if rarely(test & (LISTED | halt) >= LISTED):
            if key == 0 and test & halt:
                return node
            if test & LISTED == LISTED:
                return node + child + listed_branch(node, key)
        # Every step reads a bit, and masks it out unless this is a bit set.
        in_set = (test // BIT_SET) & 1
        word = (<const uint32_t*>node)[(~bound + (key >> 5)) & -in_set]
        child += (word >> (key & 31)) & in_set
    if keys_t is RoundedKeys or keys_t is AnyKeys:
        if rarely(key == bound + 1):
            return node + child + (number_at(tile, lane.row + (test >> FLAG_BITS))
                                   > lane.tree.cuts[(node + child - lane.tree.nodes) >> 1])
    if keys_t is MissingKeys or keys_t is AnyKeys:
        # A missing value that is to go right wraps around.
        key -= test & MISSING_RIGHT
        bound -= test & MISSING_RIGHT
    return node + <uint32_t>(child + (bound < key))


cdef inline Py_ssize_t step_all(Lane* lanes, Py_ssize_t n, Py_ssize_t stride, const Tile* tile,
                                tests_t tests, keys_t keys, uint32_t halt) noexcept nogil:
    """Take `stride` steps in `n` lanes, note where each is, and keep those that have not ended.

    Return how many are kept. There must be space for a whole number of groups.
    """
    cdef Py_ssize_t i, k, first = 0, n_moving = 0
    cdef const PackedNode* nodes[GROUP]
    cdef const PackedNode* node
    cdef Lane* group
    if keys_t is PlainKeys or keys_t is RoundedKeys:
        halt = 0
    for i in range(n, (n + GROUP - 1) // GROUP * GROUP):
        lanes[i] = lanes[0]
    while first < n:
        group = lanes + first
        for k in range(GROUP):
            nodes[k] = group[k].node
        for _ in range(stride):  # written out, as compilers unroll only the simplest steps
            nodes[0] = advance(nodes[0], &group[0], tile, tests, keys, halt)
            nodes[1] = advance(nodes[1], &group[1], tile, tests, keys, halt)
            nodes[2] = advance(nodes[2], &group[2], tile, tests, keys, halt)
            nodes[3] = advance(nodes[3], &group[3], tile, tests, keys, halt)
            nodes[4] = advance(nodes[4], &group[4], tile, tests, keys, halt)
            nodes[5] = advance(nodes[5], &group[5], tile, tests, keys, halt)
            nodes[6] = advance(nodes[6], &group[6], tile, tests, keys, halt)
            nodes[7] = advance(nodes[7], &group[7], tile, tests, keys, halt)
        for k in range(GROUP):
            group[k].node = nodes[k]
            prefetch(nodes[k])
        first += GROUP
    for i in range(n):
        node = lanes[i].node
        lanes[i].end[0] = node
        lanes[n_moving] = lanes[i]
        if tests_t is AnyTest and node.test & halt:
            n_moving += lanes[i].row[node.test >> FLAG_BITS] != 0
        else:
            n_moving += node.child != 0
    return n_moving


cdef inline void add_leaf(const PackedTree* tree, uint32_t bound, double weight,
                          Py_ssize_t n_classes, double* out) noexcept nogil:
    """Add `weight` times the class probabilities, or the mean, of the leaf with this `bound`."""
    cdef const LeafValue* value
    cdef const double* values
    cdef Py_ssize_t c
    if n_classes <= MAX_DENSE_CLASSES:
        values = tree.dense_values + (bound >> CLASS_BITS)
        for c in range(n_classes):
            out[c] += weight * values[c]
    elif bound <= MAGNITUDE:
        out[bound] += weight
    else:
        value = tree.sparse_values + (bound & MAGNITUDE)
        while True:
            out[value.label] += weight * value.probability
            if value.is_last:
                return
            value += 1


cdef inline Py_ssize_t likeliest_class(const PackedTree* tree,
                                       const PackedNode* leaf) noexcept nogil:
    if tree.n_classes <= MAX_DENSE_CLASSES:
        return leaf.bound & ((1 << CLASS_BITS) - 1)
    if leaf.bound <= MAGNITUDE:
        return leaf.bound
    return tree.sparse_values[leaf.bound & MAGNITUDE].label


cdef inline Branch next_leaf(const PackedTree* tree, const Tile* tile, Py_ssize_t row,
                             Branch* waiting, Py_ssize_t* n_waiting) noexcept nogil:
    """Take the last waiting branch on to a leaf, and return that with the weight that reaches it.

    `waiting` is a stack that is not empty, with space for `max_open + 1`. A test that shares a
    missing value pushes its branches there. Call until it is empty, to visit all the leaves.
    """
    cdef Py_ssize_t k, child, n = n_waiting[0]
    cdef Lane lane = Lane(NULL, tile.keys + row * tile.width, NULL, tree)
    cdef const PackedNode* node
    cdef const PackedNode* following
    cdef double weight
    while True:
        n -= 1
        node, following, weight = NULL, waiting[n].node, waiting[n].weight
        while following != node:
            node = following
            following = advance(node, &lane, tile, AnyTest(0), AnyKeys(0), MISSING_SHARED)
        if node.child == 0:
            n_waiting[0] = n
            return Branch(node, weight)
        child = node - tree.nodes + node.child
        for k in range(child, child + tree.forks[node - tree.nodes].n_children):
            if tree.forks[k].fraction > 0:
                waiting[n] = Branch(tree.nodes + k, weight * tree.forks[k].fraction)
                n += 1


cdef inline void add_mixture(const PackedTree* tree, const PackedNode* node, const Tile* tile,
                             Py_ssize_t row, Branch* waiting, double* out) noexcept nogil:
    """Add to `out` all the leaves that a row reaches from `node`. `waiting` is scratch."""
    cdef Py_ssize_t n_waiting = 1
    cdef Branch leaf
    waiting[0] = Branch(node, 1)
    while n_waiting:
        leaf = next_leaf(tree, tile, row, waiting, &n_waiting)
        add_leaf(tree, leaf.node.bound, leaf.weight, tree.n_classes, out)


cdef inline int32_t node_of(const PackedTree* tree, const PackedNode* leaf) noexcept nogil:
    """A leaf's number in the flat tree. An empty branch has none, and gives its parent's."""
    cdef Py_ssize_t index = leaf - tree.nodes
    return index if index < tree.n_nodes else tree.owners[index - tree.n_nodes]
