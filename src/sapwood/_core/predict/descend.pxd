# The one traversal: how a row goes down a packed tree, and what it collects there.
#
# Many rows step down together, so that their cache misses overlap and no branch depends on the
# data. A lane is one row in one tree. `row` always points to a row's keys: see packed_tree.pxd.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..tree.constants cimport GROUPED, MULTIWAY
from ..util.memory cimport prefetch
from ..util.sorting cimport last_up_to
from .packed_tree cimport (
    BIT_SET, FLAG_BITS, LISTED, MISSING_RIGHT, MISSING_SHARED, CategoryList, LeafValue, PackedNode,
    PackedTree,
)

cdef enum:
    N_LANES = 64  # rows in flight at once
    STRIDE = 4    # steps between looks for lanes that have arrived


cdef struct Lanes:
    # The first `n` are in use.
    const PackedNode* node[N_LANES]
    const uint64_t* row[N_LANES]
    const PackedNode** end[N_LANES]  # where to note the node that it stops at
    Py_ssize_t n


cdef struct Branch:
    # A part of a row, at a node. It weighs less than 1 below a shared missing value.
    const PackedNode* node
    double weight


cdef inline Py_ssize_t listed_branch(const PackedNode* node, uint64_t key) noexcept nogil:
    """The branch that a key takes at a LISTED test, counted from the first child."""
    cdef const CategoryList* categories = <const CategoryList*>(
        <const int32_t*>node + <int32_t>node.bound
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


cdef inline const PackedNode* advance_by_threshold(const PackedNode* node,
                                                   const uint64_t* row) noexcept nogil:
    """The next node in a tree of thresholds. From a leaf, the leaf."""
    cdef uint32_t test = node.test
    return node + (node.child + (row[test >> FLAG_BITS] - (test & MISSING_RIGHT) > node.bound))


cdef inline const PackedNode* advance(const PackedNode* node, const uint64_t* row,
                                      uint32_t halt) noexcept nogil:
    """The next node in any tree. From a leaf, the leaf.

    If `halt` is MISSING_SHARED, stay at a test that would share the row's missing value. If it is
    0, take the heaviest branch there.
    """
    cdef uint32_t test = node.test
    cdef uint64_t key = row[test >> FLAG_BITS]
    if test & (LISTED | halt):
        if key == 0 and test & halt:
            return node
        if test & LISTED:
            return node + node.child + listed_branch(node, key)
    # Every step reads a bit, and masks it out unless this is a bit set.
    cdef uint32_t in_set = (test // BIT_SET) & 1
    cdef uint32_t word = (<const uint32_t*>node)[<uint32_t>(node.bound + (key >> 5)) & -in_set]
    return node + (node.child + <int32_t>((word >> (key & 31)) & in_set)
                   + (key - (test & MISSING_RIGHT) > node.bound))


cdef inline void step_all(Lanes* lanes, bint thresholds_only, uint32_t halt) noexcept nogil:
    """Take STRIDE steps in every lane, note where each is, and free those that have ended.

    Pass `thresholds_only` as a constant, so that the compiler makes a loop for each case.
    """
    cdef Py_ssize_t i, n = lanes.n, n_moving = 0
    cdef const PackedNode* node
    for _ in range(STRIDE):
        for i in range(n):
            if thresholds_only:
                node = advance_by_threshold(lanes.node[i], lanes.row[i])
            else:
                node = advance(lanes.node[i], lanes.row[i], halt)
            lanes.node[i] = node
            prefetch(node)
    for i in range(n):
        node = lanes.node[i]
        lanes.end[i][0] = node
        lanes.node[n_moving], lanes.row[n_moving] = node, lanes.row[i]
        lanes.end[n_moving] = lanes.end[i]
        if not thresholds_only and node.test & halt:
            n_moving += lanes.row[i][node.test >> FLAG_BITS] != 0
        else:
            n_moving += node.child != 0
    lanes.n = n_moving


cdef inline void add_leaf(const PackedTree* tree, const PackedNode* leaf, double weight,
                          double* out) noexcept nogil:
    """Add `weight` times a leaf's class probabilities, or its mean, to `out`."""
    cdef int32_t label = <int32_t>leaf.bound
    if label >= 0:
        out[label] += weight
        return
    cdef const LeafValue* value = &tree.values[~label]
    while True:
        out[value.label] += weight * value.probability
        if value.is_last:
            return
        value += 1


cdef inline Branch next_leaf(const PackedTree* tree, const uint64_t* row, Branch* waiting,
                             Py_ssize_t* n_waiting) noexcept nogil:
    """Take the last waiting branch on to a leaf, and return that with the weight that reaches it.

    `waiting` is a stack that is not empty, with space for `max_open + 1`. A test that shares a
    missing value pushes its branches there. Call until it is empty, to visit all the leaves.
    """
    cdef Py_ssize_t k, child, n = n_waiting[0]
    cdef const PackedNode* node
    cdef const PackedNode* following
    cdef double weight
    while True:
        n -= 1
        node, following, weight = NULL, waiting[n].node, waiting[n].weight
        while following != node:
            node = following
            following = advance(node, row, MISSING_SHARED)
        if node.child == 0:
            n_waiting[0] = n
            return Branch(node, weight)
        child = node - tree.nodes + node.child
        for k in range(child, child + tree.forks[node - tree.nodes].n_children):
            if tree.forks[k].fraction > 0:
                waiting[n] = Branch(tree.nodes + k, weight * tree.forks[k].fraction)
                n += 1


cdef inline void add_mixture(const PackedTree* tree, const PackedNode* node, const uint64_t* row,
                             Branch* waiting, double* out) noexcept nogil:
    """Add to `out` all the leaves that a row reaches from `node`. `waiting` is scratch."""
    cdef Py_ssize_t n_waiting = 1
    cdef Branch leaf
    waiting[0] = Branch(node, 1)
    while n_waiting:
        leaf = next_leaf(tree, row, waiting, &n_waiting)
        add_leaf(tree, leaf.node, leaf.weight, out)


cdef inline int32_t node_of(const PackedTree* tree, const PackedNode* leaf) noexcept nogil:
    """A leaf's number in the flat tree. An empty branch has none, and gives its parent's."""
    cdef Py_ssize_t index = leaf - tree.nodes
    return index if index < tree.n_nodes else tree.owners[index - tree.n_nodes]
