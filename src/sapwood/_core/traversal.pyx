"""The one traversal, for a tree or a forest.

Rows are copied a tile at a time. Many (row, tree) lanes then step down together, one level a
pass, so that their cache misses overlap. Results are added in tree order, which makes a row's
probabilities independent of its batch and of the thread count.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from .memory cimport Scratch, resize
from .packing cimport (
    FLAG_BITS, MISSING_RIGHT, MISSING_SHARED, NOMINAL, CategoryMap, Packed, PackedTree, Share, Step,
)
from .sorting cimport value_t
from .threads cimport Stop

cdef enum:
    TILE_CELLS = 1 << 16
    MOST_TILE_ROWS = 4096
    FEWEST_LANES = 256


cdef struct Lane:
    const Step* step
    uint32_t row_start  # in the tile
    uint32_t slot


cdef struct Branch:
    const Step* step
    double weight


cdef struct Walk:
    # One call's buffers.
    double* tile
    Lane* lanes
    const Step** ends  # by slot; NULL where a tree is to leave the row out
    Branch* open
    double* mixture
    int32_t* n_votes
    Py_ssize_t n_rows, n_features, n_classes
    bint plain         # the tile has no missing value, and the trees no nominal test


cdef inline Py_ssize_t branch_of(const CategoryMap* categories, double value) noexcept nogil:
    cdef const uint32_t* entries = <const uint32_t*>(categories + 1)
    cdef uint32_t half, category = <uint32_t><int32_t>value, size = categories.size, low = 0
    if categories.is_bits:
        return category >= size or not (entries[category >> 5] >> (category & 31)) & 1
    while size > 1:
        half = size >> 1
        low += half if entries[low + half] <= category else 0
        size -= half
    if size and entries[low] == category:
        return low if categories.multiway else 0
    return categories.other


cdef inline const Step* advance(const Step* step, const double* row, uint32_t halt) noexcept nogil:
    """The next node; the same one at a leaf, or at a missing value if the `halt` flag is set."""
    cdef double value = row[step.test >> FLAG_BITS]
    if value != value:
        if step.test & halt:
            return step
        return step + step.child + (
            step.on.categories.missing if step.test & NOMINAL else step.test & MISSING_RIGHT
        )
    if step.test & NOMINAL:
        return step + step.child + branch_of(step.on.categories, value)
    return step + step.child + (value > step.on.cut)


cdef void descend(Walk* walk, Py_ssize_t n_lanes, uint32_t halt) noexcept nogil:
    """Step all lanes until each stays where it is."""
    cdef Lane* lanes = walk.lanes
    cdef const Step** ends = walk.ends
    cdef const double* tile = walk.tile
    cdef const Step* step
    cdef const Step* following
    cdef Py_ssize_t i, n_moving
    cdef bint plain = walk.plain
    cdef Lane lane
    while n_lanes:
        n_moving = 0
        for i in range(n_lanes):
            lane = lanes[i]
            step = lane.step
            if plain:
                following = step + step.child + (
                    tile[lane.row_start + (step.test >> FLAG_BITS)] > step.on.cut
                )
            else:
                following = advance(step, tile + lane.row_start, halt)
            ends[lane.slot] = lane.step = following
            lanes[n_moving] = lane
            n_moving += following != step
        n_lanes = n_moving


cdef inline void add_leaf(const PackedTree* tree, const Step* leaf, double weight,
                          double* out) noexcept nogil:
    cdef int32_t label = <int32_t>leaf.on.leaf
    if label >= 0:
        out[label] += weight
        return
    cdef const Share* share = &tree.shares[~label]
    while True:
        out[share.label] += weight * share.probability
        if share.is_last:
            return
        share += 1


cdef void add_mixture(const PackedTree* tree, const Step* step, const double* row, Branch* open,
                      double* out) noexcept nogil:
    """Add the leaves under a test whose value is missing, each by its share of training weight."""
    cdef Py_ssize_t k, child, n_open = 1
    cdef const Step* following
    cdef double weight
    open[0] = Branch(step, 1)
    while n_open:
        n_open -= 1
        step, following, weight = NULL, open[n_open].step, open[n_open].weight
        while following != step:
            step = following
            following = advance(step, row, MISSING_SHARED)
        if step.child == 0:
            add_leaf(tree, step, weight, out)
            continue
        child = step - tree.steps + step.child
        for k in range(child, child + tree.forks[step - tree.steps].n_children):
            if tree.forks[k].fraction > 0:
                open[n_open] = Branch(tree.steps + k, weight * tree.forks[k].fraction)
                n_open += 1


cdef Py_ssize_t vote_of(const PackedTree* tree, const Step* step, const double* row,
                        Walk* walk) noexcept nogil:
    cdef int32_t label = <int32_t>step.on.leaf
    cdef Py_ssize_t c, best = 0
    if step.child == 0:
        return label if label >= 0 else tree.shares[~label].label
    memset(walk.mixture, 0, walk.n_classes * sizeof(double))
    add_mixture(tree, step, row, walk.open, walk.mixture)
    for c in range(walk.n_classes):
        best = c if walk.mixture[c] > walk.mixture[best] else best
    return best


cdef void add_tree(const PackedTree* tree, const Step** ends, Walk* walk, bint hard,
                   double* out) noexcept nogil:
    cdef Py_ssize_t i, n_classes = walk.n_classes, n_features = walk.n_features
    cdef const Step* step
    for i in range(walk.n_rows):
        step = ends[i]
        if step == NULL:
            walk.n_votes[i] -= 1
        elif hard:
            out[i * n_classes + vote_of(tree, step, walk.tile + i * n_features, walk)] += 1
        elif step.child == 0:
            add_leaf(tree, step, 1, out + i * n_classes)
        else:
            add_mixture(tree, step, walk.tile + i * n_features, walk.open, out + i * n_classes)


cdef bint copy_tile(const value_t* first, Py_ssize_t row_stride, Py_ssize_t column_stride,
                    Walk* walk) noexcept nogil:
    """Return whether a value is missing. Strides are in bytes."""
    cdef Py_ssize_t i, j, n_features = walk.n_features
    cdef int any_missing = 0
    cdef const char* row
    cdef double* out
    cdef value_t value
    for i in range(walk.n_rows):
        row, out = <const char*>first + i * row_stride, walk.tile + i * n_features
        for j in range(n_features):
            value = (<const value_t*>(row + j * column_stride))[0]
            out[j] = value
            any_missing |= value != value
    return any_missing


cdef class Ensemble:
    """Packed trees of one schema. Any number of threads may use it at once."""

    cdef PackedTree* trees
    cdef readonly Py_ssize_t n_trees, tile_rows
    cdef Py_ssize_t n_features, n_classes, most_open
    cdef bint has_nominal
    cdef tuple packed
    cdef Scratch scratch

    def __cinit__(self, trees):
        cdef Packed tree = <Packed?>trees[0]
        self.packed, self.scratch, self.n_trees = tuple(trees), Scratch(), len(trees)
        self.n_features, self.n_classes = tree.n_features, tree.n_classes
        self.tile_rows = min(1 + TILE_CELLS // self.n_features, <Py_ssize_t>MOST_TILE_ROWS)
        self.trees = <PackedTree*>self.scratch.take(self.n_trees, sizeof(PackedTree))
        for index, tree in enumerate(self.packed):
            if tree.n_features != self.n_features or tree.n_classes != self.n_classes:
                raise ValueError("the trees differ in their features or classes")
            self.trees[index] = tree.tree
            self.most_open = max(self.most_open, tree.tree.most_open)
            self.has_nominal |= tree.tree.has_nominal

    def fill(self, matrix, out, Py_ssize_t start, Py_ssize_t end, bint hard=False, in_bag=None,
             Stop stop=None):
        """Write the results for rows `start` to `end` of a float matrix into those rows of `out`.

        A float `out` gets the mean vote of the trees, leaving out those whose `in_bag` bit for the
        row is set. An int32 one gets the node where the row ends in each tree.
        """
        cdef Py_buffer rows, results
        cdef const uint8_t[:, ::1] bags = in_bag
        cdef const uint8_t* bits = NULL
        cdef void* block = NULL
        cdef Py_ssize_t bag_size = 0
        memset(&rows, 0, sizeof(Py_buffer))
        memset(&results, 0, sizeof(Py_buffer))
        try:
            PyObject_GetBuffer(matrix, &rows, PyBUF_RECORDS_RO)
            PyObject_GetBuffer(out, &results, PyBUF_RECORDS_RO)
            if not (self.fits(&rows, &results) and 0 <= start <= end <= rows.shape[0]):
                raise ValueError("the rows or the output have the wrong shape or type")
            if in_bag is not None:
                bits, bag_size = &bags[0, 0], bags.shape[1]
                if bags.shape[0] != self.n_trees or 8 * bag_size < end:
                    raise ValueError("in_bag has the wrong shape")
            with nogil:
                self.walk_tiles(&rows, &results, start, end, hard, bits, bag_size, stop, &block)
        finally:
            free(block)
            PyBuffer_Release(&rows)
            PyBuffer_Release(&results)

    cdef bint fits(self, const Py_buffer* rows, const Py_buffer* results) noexcept:
        if rows.ndim != 2 or results.ndim != 2 or results.readonly:
            return False
        cdef Py_ssize_t width = self.n_classes if results.itemsize == 8 else self.n_trees
        return (rows.format[0] in b"fd" and rows.shape[1] == self.n_features
                and results.itemsize in (4, 8) and results.shape[0] == rows.shape[0]
                and results.shape[1] == width and results.strides[1] == results.itemsize
                and results.strides[0] == width * results.itemsize)

    cdef int walk_tiles(self, const Py_buffer* rows, const Py_buffer* results, Py_ssize_t start,
                        Py_ssize_t end, bint hard, const uint8_t* in_bag, Py_ssize_t bag_size,
                        Stop stop, void** block) except -1 nogil:
        cdef Py_ssize_t n_rows = min(end - start, self.tile_rows)
        cdef Py_ssize_t n_lanes = max(n_rows, <Py_ssize_t>FEWEST_LANES)
        cdef const char* first
        cdef bint any_missing
        cdef Walk walk
        resize(block, n_rows * (self.n_features + 1) + 3 * n_lanes + 2 * self.most_open
               + self.n_classes, 8)
        walk.tile = <double*>block[0]
        walk.mixture = walk.tile + n_rows * self.n_features
        walk.lanes = <Lane*>(walk.mixture + self.n_classes)
        walk.open = <Branch*>(walk.lanes + n_lanes)
        walk.ends = <const Step**>(walk.open + self.most_open)
        walk.n_votes = <int32_t*>(walk.ends + n_lanes)
        walk.n_features, walk.n_classes = self.n_features, self.n_classes
        while start < end:
            walk.n_rows = min(n_rows, end - start)
            first = <const char*>rows.buf + start * rows.strides[0]
            if rows.itemsize == 4:
                any_missing = copy_tile(<const float*>first, rows.strides[0], rows.strides[1],
                                        &walk)
            else:
                any_missing = copy_tile(<const double*>first, rows.strides[0], rows.strides[1],
                                        &walk)
            walk.plain = not (any_missing or self.has_nominal)
            self.walk_trees(&walk, <char*>results.buf + start * results.strides[0],
                            results.itemsize == 8, hard, start, in_bag, bag_size, stop)
            if stop is not None and stop.requested:
                break
            start += walk.n_rows
        return 0

    cdef void walk_trees(self, Walk* walk, void* out, bint voting, bint hard, Py_ssize_t first_row,
                         const uint8_t* in_bag, Py_ssize_t bag_size, Stop stop) noexcept nogil:
        cdef Py_ssize_t n_rows = walk.n_rows, together = max(FEWEST_LANES // n_rows, 1)
        cdef Py_ssize_t t, i, row, slot, n_lanes, last, first = 0
        cdef double* sums = <double*>out
        if voting:
            memset(sums, 0, n_rows * self.n_classes * sizeof(double))
            for i in range(n_rows):
                walk.n_votes[i] = self.n_trees
        while first < self.n_trees and not (stop is not None and stop.requested):
            last, slot, n_lanes = min(first + together, self.n_trees), 0, 0
            for t in range(first, last):
                for i in range(n_rows):
                    row = first_row + i
                    walk.ends[slot] = NULL
                    walk.lanes[n_lanes] = Lane(self.trees[t].steps, i * self.n_features, slot)
                    n_lanes += (in_bag == NULL or not voting
                                or not (in_bag[t * bag_size + (row >> 3)] >> (row & 7)) & 1)
                    slot += 1
            descend(walk, n_lanes, MISSING_SHARED if voting else 0)
            for t in range(first, last):
                if voting:
                    add_tree(&self.trees[t], walk.ends + (t - first) * n_rows, walk, hard, sums)
                else:
                    name_ends(&self.trees[t], walk.ends + (t - first) * n_rows, n_rows,
                              <int32_t*>out + t, self.n_trees)
            first = last
        if voting:
            for i in range(n_rows):
                for t in range(i * self.n_classes, (i + 1) * self.n_classes):
                    sums[t] = sums[t] / walk.n_votes[i] if walk.n_votes[i] else NAN


cdef void name_ends(const PackedTree* tree, const Step** ends, Py_ssize_t n, int32_t* out,
                    Py_ssize_t stride) noexcept nogil:
    """Write each end's node: for an empty branch, which is not stored, its parent."""
    cdef Py_ssize_t i, index
    for i in range(n):
        index = ends[i] - tree.steps
        out[i * stride] = index if index < tree.n_nodes else tree.owners[index - tree.n_nodes]


def choose_classes(const double[:, ::1] scores not None, const int32_t[::1] order not None,
                   double tolerance):
    """For each row, scan the classes in order and move only to one better by over `tolerance`."""
    cdef Py_ssize_t[::1] chosen = np.empty(scores.shape[0], np.intp)
    cdef Py_ssize_t i, c, best
    for c in range(order.shape[0]):
        if not 0 <= order[c] < scores.shape[1]:
            raise ValueError("a class is out of range")
    with nogil:
        for i in range(scores.shape[0]):
            best = order[0]
            for c in range(1, order.shape[0]):
                if scores[i, order[c]] - scores[i, best] > tolerance:
                    best = order[c]
            chosen[i] = best
    return chosen.base
