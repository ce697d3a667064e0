"""Partial dependence: the sum of a tree's votes over all the rows, at each point of a grid.

A node is reached by some rows together with some points. A test of one of the grid's features parts
the points and passes on all the rows, and any other test does the reverse. So no node is visited
twice. Both lists are parted in place, which leaves each waiting visit the same set as before.

In place of the rows there may be the training weights, which divide as they did in training.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

import numpy as np

from ..util.memory cimport Scratch, prefetch, reserve
from ..util.parallel cimport Stop
from .descend cimport (
    AnyKeys, AnyTest, Lane, PlainKeys, Thresholds, add_leaf, advance, keys_t, likeliest_class,
    tests_t,
)
from .outline cimport Outline, OutlineNode
from .packed_tree cimport CLASS_BITS, FLAG_BITS, LISTED, MISSING_SHARED, PackedNode, PackedTree
from .predictor cimport Ensemble, Walk
from .tile cimport Tile

cdef enum:
    ROWS, POINTS

cdef enum:
    LONG_LIST = 16  # from here on, parting through a second list repays the copy back
    # The descent meets each level's nodes and leaves in their order, so it fetches this far ahead.
    AHEAD_BYTES = 128

cpdef enum:
    # What a feature is to the grid. The last is only for `add_by_weight`.
    OFF_GRID, ON_GRID, MISSING_ON_GRID


cdef struct Span:
    # Some of a list.
    int32_t* items
    Py_ssize_t size


cdef struct Visit:
    # With no node, it ends a branch: what has been summed there is added to each of its points.
    const PackedNode* node
    Span rows, points
    double share        # what each of its rows counts for
    bint begins_branch  # its parent parted the points


cdef object plain_columns(const Tile* tile):
    if tile.is_exact and tile.is_complete:
        return np.asarray(<uint32_t[:tile.n_rows, :tile.width]>tile.keys).T.copy()
    return None


cdef class Dependence:
    """`grid` is like `matrix`, but only the columns that are `on_grid` are read.

    In `add`, no missing value may meet a test that shares it. Any number of threads may use it.
    """

    cdef Ensemble ensemble
    cdef Walk walks[2]
    cdef const uint8_t[::1] on_grid
    cdef object memory
    cdef list columns  # of each side: its keys by slot, if they are exact and complete; or None

    def __cinit__(self, Ensemble ensemble not None, matrix, grid,
                  const uint8_t[::1] on_grid not None):
        if len(on_grid) != ensemble.n_features or not (
                0 < len(matrix) < 2**31 and 0 < len(grid) < 2**31):
            raise ValueError("the rows or the grid do not fit the trees")
        self.ensemble, self.on_grid = ensemble, on_grid
        self.memory = (ensemble.start_walk(matrix, &self.walks[<int>ROWS]),
                       ensemble.start_walk(grid, &self.walks[<int>POINTS]))
        self.columns = [plain_columns(&self.walks[side].tile) for side in range(2)]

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
    cdef const uint32_t* columns[2]  # or NULL
    cdef int32_t* lists[2]
    cdef const uint8_t* on_grid
    cdef const OutlineNode* weighed  # the nodes if the rows go by weight; otherwise NULL
    cdef uint64_t* keys  # scratch, to part a list
    cdef Visit* waiting
    cdef double* sums    # by class, for each branch that has begun and not ended
    cdef Py_ssize_t n_waiting, visit_capacity, sum_capacity
    cdef Scratch scratch

    def __cinit__(self, Dependence shared not None):
        cdef Py_ssize_t i, side, most = 0
        self.scratch, self.on_grid = Scratch(), &shared.on_grid[0]
        cdef const uint32_t[:, ::1] columns
        for side in range(2):
            columns = shared.columns[side]
            if columns is not None:
                self.columns[side] = &columns[0, 0]
            self.tiles[side] = &shared.walks[side].tile
            most = max(most, self.tiles[side].n_rows)
            self.lists[side] = <int32_t*>self.scratch.take(self.tiles[side].n_rows, sizeof(int32_t))
            for i in range(self.tiles[side].n_rows):
                self.lists[side][i] = i
        self.keys = <uint64_t*>self.scratch.take_unset(most, sizeof(uint64_t))

    def __dealloc__(self):
        free(self.waiting)
        free(self.sums)


cdef inline int push(Descent descent, const PackedNode* node, Span rows, Span points, double share,
                     bint begins_branch) except -1 nogil:
    if descent.n_waiting == descent.visit_capacity:
        reserve(<void**>&descent.waiting, &descent.visit_capacity, descent.n_waiting + 1,
                sizeof(Visit))
    descent.waiting[descent.n_waiting] = Visit(node, rows, points, share, begins_branch)
    descent.n_waiting += 1
    return 0


cdef inline Py_ssize_t part_in_two(const PackedTree* tree, const PackedNode* node, const Tile* tile,
                                   Span span, int32_t* spare, const uint32_t* columns,
                                   tests_t tests, keys_t keys) noexcept nogil:
    """Put first those that take the node's first branch, and return their number.

    `spare` is as long as the span. `columns` are needed for `Thresholds`.
    """
    cdef Lane lane = Lane(NULL, NULL, NULL, tree)
    cdef const uint32_t* cells = tile.keys
    cdef PackedNode threshold = node[0]
    cdef Py_ssize_t i, n = span.size, n_first = 0, width = tile.width
    cdef int32_t* items = span.items
    cdef int32_t item
    if tests_t is Thresholds:  # a copy stays in registers, whatever is written to the list
        cells, width = columns + (node.test >> FLAG_BITS) * tile.n_rows, 1
        node, threshold.child, threshold.test = &threshold, 0, 0
    cdef const PackedNode* first = node + node.child
    cdef int32_t* kept = items
    cdef int32_t* moved = spare
    cdef bint is_first
    if n >= LONG_LIST:  # no load then waits for a store, and the items keep their order
        for i in range(n):
            item = kept[0] = moved[0] = items[i]
            lane.row = cells + item * width
            is_first = advance(node, &lane, tile, tests, keys, 0) == first
            kept += is_first
            moved += 1 - is_first
        n_first = kept - items
        memcpy(items + n_first, spare, (n - n_first) * sizeof(int32_t))
        return n_first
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


cdef inline Py_ssize_t part(Descent descent, const PackedTree* tree, const PackedNode* node,
                            int side, Span span) noexcept nogil:
    cdef const Tile* tile = descent.tiles[side]
    cdef int32_t* spare = <int32_t*>descent.keys
    if tree.thresholds_only and descent.columns[side] != NULL:
        return part_in_two(tree, node, tile, span, spare, descent.columns[side], Thresholds(0),
                           PlainKeys(0))
    return part_in_two(tree, node, tile, span, spare, NULL, AnyTest(0), AnyKeys(0))


cdef int part_in_many(Descent descent, const PackedTree* tree, Visit visit,
                      int side) except -1 nogil:
    """At a test that lists its categories. Each child's visit is left waiting."""
    cdef const Tile* tile = descent.tiles[side]
    cdef Span some, whole = visit.points if side == POINTS else visit.rows
    cdef Lane lane = Lane(NULL, NULL, NULL, tree)
    cdef uint64_t* keys = descent.keys
    cdef uint64_t step
    cdef Py_ssize_t i, n = whole.size, start = part(descent, tree, visit.node, side, whole)
    cdef bint are_alike = True
    for i in range(n):
        step = visit.node.child
        if i >= start:
            lane.row = tile.keys + whole.items[i] * tile.width
            step = advance(visit.node, &lane, tile, AnyTest(0), AnyKeys(0), 0) - visit.node
        keys[i] = step << 32 | whole.items[i]
        are_alike &= i < start or step == keys[start] >> 32
    if not are_alike:
        qsort(keys + start, n - start, sizeof(uint64_t), compare_keys)
    start = 0
    for i in range(n):
        whole.items[i] = <int32_t>keys[i]
        if i + 1 == n or keys[i + 1] >> 32 != keys[i] >> 32:
            some, start = Span(whole.items + start, i + 1 - start), i + 1
            push(descent, visit.node + (keys[i] >> 32), some if side == ROWS else visit.rows,
                 some if side == POINTS else visit.points, visit.share, side == POINTS)
    return 0


cdef int share_out(Descent descent, const PackedTree* tree, Visit visit) except -1 nogil:
    """Leave a visit waiting for every child, each with its fraction of the weight."""
    cdef const OutlineNode* parent = descent.weighed + (visit.node - tree.nodes)
    cdef Py_ssize_t k
    for k in range(visit.node.child, visit.node.child + parent.n_children):
        push(descent, visit.node + k, visit.rows, visit.points, visit.share * parent[k].fraction,
             False)
    return 0


cdef inline double* begin_branch(Descent descent, Span points, double* sums,
                                 Py_ssize_t width) except NULL nogil:
    """Return its sums, which follow those of the branch that it is in."""
    cdef Py_ssize_t c
    for c in range(width):
        sums[width + c] = 0
    push(descent, NULL, points, points, 0, False)
    return sums + width


cdef inline void fetch_ahead(const void* address) noexcept nogil:
    prefetch(<const void*>(<size_t>address + AHEAD_BYTES))


cdef int add_tree(Descent descent, const PackedTree* tree, bint hard, double* out) except -1 nogil:
    cdef Py_ssize_t i, c, n_first, width = tree.n_classes
    cdef const PackedNode* node
    cdef const Visit* visit
    cdef Span rows = Span(descent.lists[<int>ROWS], descent.tiles[<int>ROWS].n_rows)
    cdef Span points = Span(descent.lists[<int>POINTS], descent.tiles[<int>POINTS].n_rows)
    cdef double share
    cdef uint8_t place
    reserve(<void**>&descent.sums, &descent.sum_capacity, (tree.depth + 2) * width, sizeof(double))
    cdef double* sums = descent.sums
    push(descent, tree.nodes, rows, points, 1, True)
    while descent.n_waiting:
        descent.n_waiting -= 1
        visit = descent.waiting + descent.n_waiting
        node, rows, points, share = visit.node, visit.rows, visit.points, visit.share
        if node == NULL:
            for i in range(points.size):
                for c in range(width):
                    out[points.items[i] * width + c] += sums[c]
            sums -= width
            continue
        if visit.begins_branch:
            sums = begin_branch(descent, points, sums, width)
        while node.child:
            place = descent.on_grid[(node.test >> FLAG_BITS) - 1]
            if descent.weighed != NULL and (
                    place == OFF_GRID or (place == MISSING_ON_GRID and node.test & MISSING_SHARED)):
                share_out(descent, tree, Visit(node, rows, points, share, False))
                break
            if node.test & LISTED == LISTED:
                part_in_many(descent, tree, Visit(node, rows, points, share, False),
                             ROWS if place == OFF_GRID else POINTS)
                break
            prefetch(node + node.child)
            fetch_ahead(node + node.child)
            if place == OFF_GRID:
                n_first = part(descent, tree, node, ROWS, rows)
                node += node.child + (n_first == 0)
                if 0 < n_first < rows.size:
                    push(descent, node + 1, Span(rows.items + n_first, rows.size - n_first), points,
                         share, False)
                    rows.size = n_first
            else:
                n_first = part(descent, tree, node, POINTS, points)
                node += node.child + (n_first == 0)
                if 0 < n_first < points.size:
                    push(descent, node + 1, rows,
                         Span(points.items + n_first, points.size - n_first), share, True)
                    points.size = n_first
                    sums = begin_branch(descent, points, sums, width)
        else:
            if tree.dense_values != NULL:
                fetch_ahead(tree.dense_values + (node.bound >> CLASS_BITS))
            if hard:
                sums[likeliest_class(tree, node)] += rows.size * share
            else:
                add_leaf(tree, node.bound, rows.size * share, width, sums)
    return 0
