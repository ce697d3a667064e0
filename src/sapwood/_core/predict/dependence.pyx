"""Partial dependence: the sum of a tree's votes over all the rows, at each point of a grid.

A node is reached by some rows together with some points. A test of one of the grid's features parts
the points and passes on all the rows, and any other test does the reverse. So no node is visited
twice. Both lists are parted in place, which leaves each waiting visit the same set as before.

In place of the rows there may be the training weights, which divide as they did in training.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort

from ..util.memory cimport Scratch, prefetch, reserve
from ..util.parallel cimport Stop
from .descend cimport (
    AnyKeys, AnyTest, Lane, PlainKeys, Thresholds, add_leaf, advance, keys_t, likeliest_class,
    tests_t,
)
from .outline cimport Outline, OutlineNode
from .packed_tree cimport FLAG_BITS, LISTED, MISSING_SHARED, PackedNode, PackedTree
from .predictor cimport Ensemble, Walk
from .tile cimport Tile

cdef enum:
    ROWS, POINTS

cpdef enum:
    # What a feature is to the grid. The last is only for `add_by_weight`.
    OFF_GRID, ON_GRID, MISSING_ON_GRID


cdef struct Visit:
    # With no node, it ends a branch: what has been summed there is added to each of its points.
    const PackedNode* node
    int32_t starts[2]  # of its rows and its points, in their lists
    int32_t sizes[2]
    bint begins_branch  # its parent parted the points
    double share        # what each of its rows counts for


cdef class Dependence:
    """`grid` is like `matrix`, but only the columns that are `on_grid` are read.

    In `add`, no missing value may meet a test that shares it. Any number of threads may use it.
    """

    cdef Ensemble ensemble
    cdef Walk walks[2]
    cdef const uint8_t[::1] on_grid
    cdef object memory

    def __cinit__(self, Ensemble ensemble not None, matrix, grid,
                  const uint8_t[::1] on_grid not None):
        if len(on_grid) != ensemble.n_features or not (
                0 < len(matrix) < 2**31 and 0 < len(grid) < 2**31):
            raise ValueError("the rows or the grid do not fit the trees")
        self.ensemble, self.on_grid = ensemble, on_grid
        self.memory = (ensemble.start_walk(matrix, &self.walks[<int>ROWS]),
                       ensemble.start_walk(grid, &self.walks[<int>POINTS]))

    def add(self, Py_ssize_t first, Py_ssize_t last, double[:, ::1] out not None, bint hard,
            Stop stop not None):
        """Add the votes of the trees from `first` to `last` to `out`, by point and class."""
        cdef Py_ssize_t t
        cdef Descent descent = self.begin(first, last, out)
        with nogil:
            for t in range(first, last):
                if not stop.requested:
                    add_tree(descent, &self.ensemble.trees[t], hard, &out[0, 0])

    def add_by_weight(self, Py_ssize_t t, const double[::1] leaf_weights not None,
                      double[:, ::1] out not None):
        """As `add` for one tree, but every row is shared at every test that is off the grid."""
        cdef Descent descent = self.begin(t, t + 1, out)
        cdef const PackedTree* tree = &self.ensemble.trees[t]
        cdef Outline outline = Outline(self.ensemble.n_features, False)
        outline.measure(tree, leaf_weights, 0)
        descent.weighed = outline.nodes
        with nogil:
            add_tree(descent, tree, False, &out[0, 0])

    cdef Descent begin(self, Py_ssize_t first, Py_ssize_t last, double[:, ::1] out):
        if not (0 <= first <= last <= self.ensemble.n_trees
                and out.shape[0] == self.walks[<int>POINTS].tile.n_rows
                and out.shape[1] == self.ensemble.trees.n_classes):
            raise ValueError("the trees or the output are out of range")
        return Descent(self)


cdef class Descent:
    """One thread's buffers."""

    cdef const Tile* tiles[2]
    cdef int32_t* lists[2]
    cdef const uint8_t* on_grid
    cdef const OutlineNode* weighed  # the nodes if the rows go by weight; otherwise NULL
    cdef uint64_t* keys  # to part a list at a test with more than two branches
    cdef Visit* waiting
    cdef double* sums    # by class, for each branch that has begun and not ended
    cdef Py_ssize_t n_waiting, visit_capacity, sum_capacity
    cdef Scratch scratch

    def __cinit__(self, Dependence shared not None):
        cdef Py_ssize_t i, side, most = 0
        self.scratch, self.on_grid = Scratch(), &shared.on_grid[0]
        for side in range(2):
            self.tiles[side] = &shared.walks[side].tile
            most = max(most, self.tiles[side].n_rows)
            self.lists[side] = <int32_t*>self.scratch.take(self.tiles[side].n_rows, sizeof(int32_t))
            for i in range(self.tiles[side].n_rows):
                self.lists[side][i] = i
        self.keys = <uint64_t*>self.scratch.take_unset(most, sizeof(uint64_t))

    def __dealloc__(self):
        free(self.waiting)
        free(self.sums)


cdef inline int push(Descent descent, Visit visit) except -1 nogil:
    if descent.n_waiting == descent.visit_capacity:
        reserve(<void**>&descent.waiting, &descent.visit_capacity, descent.n_waiting + 1,
                sizeof(Visit))
    descent.waiting[descent.n_waiting] = visit
    descent.n_waiting += 1
    return 0


cdef inline int push_part(Descent descent, Visit visit, const PackedNode* child, int side,
                          Py_ssize_t start, Py_ssize_t end) except -1 nogil:
    if start < end:
        visit.node, visit.begins_branch = child, side == POINTS
        visit.starts[side] += start
        visit.sizes[side] = end - start
        push(descent, visit)
    return 0


cdef inline Py_ssize_t part_in_two(const PackedTree* tree, const PackedNode* node, const Tile* tile,
                                   int32_t* items, Py_ssize_t n, tests_t tests,
                                   keys_t keys) noexcept nogil:
    """Put first those that take the node's first branch, and return their number."""
    cdef Lane lane = Lane(NULL, NULL, NULL, tree)
    cdef const uint32_t* cells = tile.keys
    cdef PackedNode threshold = node[0]
    cdef Py_ssize_t i, n_first = 0, width = tile.width
    cdef int32_t item
    if tests_t is Thresholds:  # a copy stays in registers, whatever is written to the list
        node, threshold.child = &threshold, 0
    cdef const PackedNode* first = node + node.child
    for i in range(n):
        item = items[i]
        lane.row = cells + item * width
        items[i] = items[n_first]
        items[n_first] = item
        n_first += advance(node, &lane, tile, tests, keys, 0) == first
    return n_first


cdef int compare_keys(const void* first, const void* second) noexcept nogil:
    cdef uint64_t a = (<const uint64_t*>first)[0], b = (<const uint64_t*>second)[0]
    return (a > b) - (a < b)


cdef int part_in_many(Descent descent, const PackedTree* tree, Visit visit, int side,
                      Py_ssize_t start) except -1 nogil:
    """Those from `start` on, at a test that lists its categories."""
    cdef const Tile* tile = descent.tiles[side]
    cdef int32_t* items = descent.lists[side] + visit.starts[side]
    cdef Lane lane = Lane(NULL, NULL, NULL, tree)
    cdef uint64_t* keys = descent.keys
    cdef uint64_t step
    cdef Py_ssize_t i, n = visit.sizes[side]
    cdef bint are_alike = True
    for i in range(start, n):
        lane.row = tile.keys + items[i] * tile.width
        step = advance(visit.node, &lane, tile, AnyTest(0), AnyKeys(0), 0) - visit.node
        keys[i] = step << 32 | items[i]
        are_alike &= step == keys[start] >> 32
    if not are_alike:
        qsort(keys + start, n - start, sizeof(uint64_t), compare_keys)
    for i in range(start, n):
        items[i] = <int32_t>keys[i]
        if i + 1 == n or keys[i + 1] >> 32 != keys[i] >> 32:
            push_part(descent, visit, visit.node + (keys[i] >> 32), side, start, i + 1)
            start = i + 1
    return 0


cdef inline int share_out(Descent descent, const PackedTree* tree, Visit* visit) except -1 nogil:
    """As `descend`, but down every branch, each with its fraction of the weight."""
    cdef const OutlineNode* parent = descent.weighed + (visit.node - tree.nodes)
    cdef const OutlineNode* children = parent + visit.node.child
    cdef Py_ssize_t k
    visit.node, visit.begins_branch = visit.node + visit.node.child, False
    cdef Visit other = visit[0]
    for k in range(1, parent.n_children):
        other.node, other.share = visit.node + k, visit.share * children[k].fraction
        push(descent, other)
    visit.share *= children[0].fraction
    return 0


cdef inline int descend(Descent descent, const PackedTree* tree, Visit* visit) except -1 nogil:
    """Take the visit on to a child of its node, and leave those of any others waiting."""
    cdef const PackedNode* node = visit.node
    cdef uint8_t place = descent.on_grid[(node.test >> FLAG_BITS) - 1]
    if descent.weighed != NULL and (
            place == OFF_GRID or (place == MISSING_ON_GRID and node.test & MISSING_SHARED)):
        return share_out(descent, tree, visit)
    cdef int side = ROWS if place == OFF_GRID else POINTS
    cdef const Tile* tile = descent.tiles[side]
    cdef int32_t* items = descent.lists[side] + visit.starts[side]
    cdef Py_ssize_t n_first, n = visit.sizes[side]
    prefetch(node + node.child)
    if tree.thresholds_only and tile.is_complete and tile.is_exact:
        n_first = part_in_two(tree, node, tile, items, n, Thresholds(0), PlainKeys(0))
    else:
        n_first = part_in_two(tree, node, tile, items, n, AnyTest(0), AnyKeys(0))
    if node.test & LISTED == LISTED:
        part_in_many(descent, tree, visit[0], side, n_first)
    elif 0 < n_first < n:
        push_part(descent, visit[0], node + node.child + 1, side, n_first, n)
    else:
        visit.node, visit.begins_branch = node + node.child + (n_first == 0), False
        return 0
    visit.node, visit.begins_branch, visit.sizes[side] = node + node.child, side == POINTS, n_first
    return 0


cdef int add_tree(Descent descent, const PackedTree* tree, bint hard, double* out) except -1 nogil:
    cdef Py_ssize_t i, c, side, width = tree.n_classes
    cdef const int32_t* points
    cdef Visit visit, ending
    cdef double weight
    reserve(<void**>&descent.sums, &descent.sum_capacity, (tree.depth + 2) * width, sizeof(double))
    cdef double* sums = descent.sums
    visit.node, visit.begins_branch, visit.share = tree.nodes, True, 1
    for side in range(2):
        visit.starts[side], visit.sizes[side] = 0, descent.tiles[side].n_rows
    push(descent, visit)
    while descent.n_waiting:
        descent.n_waiting -= 1
        visit = descent.waiting[descent.n_waiting]
        if visit.node == NULL:
            points = descent.lists[<int>POINTS] + visit.starts[<int>POINTS]
            for i in range(visit.sizes[<int>POINTS]):
                for c in range(width):
                    out[points[i] * width + c] += sums[c]
            sums -= width
            continue
        while True:
            if visit.begins_branch:
                sums += width
                for c in range(width):
                    sums[c] = 0
                ending = visit
                ending.node = NULL
                push(descent, ending)
            if not (visit.node.child and visit.sizes[<int>ROWS] and visit.sizes[<int>POINTS]):
                break
            descend(descent, tree, &visit)
        if visit.node.child:
            continue
        weight = visit.sizes[<int>ROWS] * visit.share
        if hard:
            sums[likeliest_class(tree, visit.node)] += weight
        else:
            add_leaf(tree, visit.node.bound, weight, width, sums)
    return 0
