# The one traversal: how a row goes down a packed tree, and what it collects there.
#
# Many rows step down together, so that their cache misses overlap and no branch depends on the
# data. A lane is one row in one tree.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..util.memory cimport prefetch
from .packed_tree cimport (
    BIT_SET, FLAG_BITS, LISTED, MISSING_RIGHT, MISSING_SHARED, CategoryList, PackedTree, LeafValue,
    PackedNode,
)
from ..tree.constants cimport GROUPED, MULTIWAY
from ..util.sorting cimport last_up_to

cdef enum:
    N_LANES = 64
    STRIDE = 4  # steps between looks for lanes that have arrived


cdef struct Lanes:
    const PackedNode* step[N_LANES]
    const uint64_t* row[N_LANES]
    const PackedNode** end[N_LANES]  # where to note the node that it stops at
    Py_ssize_t n


cdef struct Branch:
    const PackedNode* step
    double weight


cdef inline Py_ssize_t listed_branch(const PackedNode* step, uint64_t key) noexcept nogil:
    cdef const CategoryList* categories = <const CategoryList*>(
        <const int32_t*>step + <int32_t>step.bound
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


cdef inline const PackedNode* advance_by_threshold(const PackedNode* step, const uint64_t* row) noexcept nogil:
    """The next node in a tree of thresholds. From a leaf, the leaf."""
    cdef uint32_t test = step.test
    return step + (step.child + (row[test >> FLAG_BITS] - (test & MISSING_RIGHT) > step.bound))


cdef inline const PackedNode* advance(const PackedNode* step, const uint64_t* row,
                                uint32_t halt) noexcept nogil:
    """The same in any tree. With `halt` as MISSING_SHARED, stay where a value is to be shared."""
    cdef uint32_t test = step.test
    cdef uint64_t key = row[test >> FLAG_BITS]
    if test & (LISTED | halt):
        if key == 0 and test & halt:
            return step
        if test & LISTED:
            return step + step.child + listed_branch(step, key)
    # Every step reads a bit, and masks it out unless this is a bit set.
    cdef uint32_t in_set = (test // BIT_SET) & 1
    cdef uint32_t word = (<const uint32_t*>step)[<uint32_t>(step.bound + (key >> 5)) & -in_set]
    return step + (step.child + <int32_t>((word >> (key & 31)) & in_set)
                   + (key - (test & MISSING_RIGHT) > step.bound))


cdef inline void step_all(Lanes* lanes, bint thresholds_only, uint32_t halt) noexcept nogil:
    """Take a few steps in every lane, and free those that have arrived."""
    cdef Py_ssize_t i, n = lanes.n, n_moving = 0
    cdef const PackedNode* step
    for _ in range(STRIDE):
        for i in range(n):
            if thresholds_only:
                step = advance_by_threshold(lanes.step[i], lanes.row[i])
            else:
                step = advance(lanes.step[i], lanes.row[i], halt)
            lanes.step[i] = step
            prefetch(step)
    for i in range(n):
        step = lanes.step[i]
        lanes.end[i][0] = step
        lanes.step[n_moving], lanes.row[n_moving] = step, lanes.row[i]
        lanes.end[n_moving] = lanes.end[i]
        if not thresholds_only and step.test & halt:
            n_moving += lanes.row[i][step.test >> FLAG_BITS] != 0
        else:
            n_moving += step.child != 0
    lanes.n = n_moving


cdef inline void add_leaf(const PackedTree* tree, const PackedNode* leaf, double weight,
                          double* out) noexcept nogil:
    cdef int32_t label = <int32_t>leaf.bound
    if label >= 0:
        out[label] += weight
        return
    cdef const LeafValue* share = &tree.values[~label]
    while True:
        out[share.label] += weight * share.probability
        if share.is_last:
            return
        share += 1


cdef inline Branch next_leaf(const PackedTree* tree, const uint64_t* row, Branch* waiting,
                             Py_ssize_t* n_waiting) noexcept nogil:
    """Take a waiting branch on to a leaf, sharing a missing value by training weight."""
    cdef Py_ssize_t k, child, n = n_waiting[0]
    cdef const PackedNode* step
    cdef const PackedNode* following
    cdef double weight
    while True:
        n -= 1
        step, following, weight = NULL, waiting[n].step, waiting[n].weight
        while following != step:
            step = following
            following = advance(step, row, MISSING_SHARED)
        if step.child == 0:
            n_waiting[0] = n
            return Branch(step, weight)
        child = step - tree.steps + step.child
        for k in range(child, child + tree.forks[step - tree.steps].n_children):
            if tree.forks[k].fraction > 0:
                waiting[n] = Branch(tree.steps + k, weight * tree.forks[k].fraction)
                n += 1


cdef inline void add_mixture(const PackedTree* tree, const PackedNode* step, const uint64_t* row,
                             Branch* waiting, double* out) noexcept nogil:
    """Add all the leaves that a row reaches from a node."""
    cdef Py_ssize_t n_waiting = 1
    cdef Branch leaf
    waiting[0] = Branch(step, 1)
    while n_waiting:
        leaf = next_leaf(tree, row, waiting, &n_waiting)
        add_leaf(tree, leaf.step, leaf.weight, out)


cdef inline int32_t node_of(const PackedTree* tree, const PackedNode* leaf) noexcept nogil:
    """For an empty branch, which is not stored, this is its parent."""
    cdef Py_ssize_t index = leaf - tree.steps
    return index if index < tree.n_nodes else tree.owners[index - tree.n_nodes]
