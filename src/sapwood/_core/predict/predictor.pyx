"""Takes a matrix through a tree or a forest.

A tile is a block of rows, turned into keys (see tile.pxd). A row's end in a tree is the leaf that
it reaches or, when votes are wanted, the first test that shares one of its missing values.

A tile goes through one tree after another, so a tree is fetched into cache once for many rows; a
few rows go through many trees at once. Votes are added in tree order, which makes a row's
probabilities independent of its batch and of the thread count.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..util.memory cimport resize
from ..util.parallel cimport Stop
from .descend cimport (
    GROUP, AnyKeys, AnyTest, Lane, MissingKeys, PlainKeys, RoundedKeys, Thresholds, add_leaf,
    add_mixture, likeliest_class, node_of, step_all, tests_t,
)
from .packed_tree cimport MISSING_SHARED, Packed
from .tile cimport open_source, read_tile

cdef enum:
    LINE_BYTES = 64
    TILE_BYTES = 1 << 23
    CACHED_TILE_BYTES = 1 << 19
    MAX_TILE_ROWS = 1 << 15
    MIN_ENDS = 1024            # a tile of fewer rows goes through several trees at once
    # A tree is fetched whole if it is small, both in itself and for the rows that will use it.
    MAX_FETCHED_NODES = 1 << 17
    FETCHED_NODES_PER_ROW = 32

cdef enum:
    N_LANES = 32 * GROUP  # rows in flight at once
    STRIDE = 4            # steps between looks for lanes that have ended, after the first look
    # The first stride is lengthened while more than this share of the lanes outlast it.
    OUTLASTING_PERCENT = 60

cdef int NEVER_STOP = 0


cdef inline void fetch(const void* start, Py_ssize_t n_bytes) noexcept nogil:
    """Bring memory into the cache by reading it. A processor drops most of a burst of hints."""
    cdef const volatile char* memory = <const volatile char*>start
    cdef Py_ssize_t line
    cdef char _byte
    for line in range((n_bytes + LINE_BYTES - 1) // LINE_BYTES):
        _byte = memory[line * LINE_BYTES]


cdef inline Py_ssize_t step_by_keys(Lane* lanes, Py_ssize_t n, Py_ssize_t stride, const Tile* tile,
                                    tests_t tests, uint32_t halt) noexcept nogil:
    if tile.is_complete and tile.is_exact:
        return step_all(lanes, n, stride, tile, tests, PlainKeys(0), halt)
    if tile.is_complete:
        return step_all(lanes, n, stride, tile, tests, RoundedKeys(0), halt)
    if tile.is_exact:
        return step_all(lanes, n, stride, tile, tests, MissingKeys(0), halt)
    return step_all(lanes, n, stride, tile, tests, AnyKeys(0), halt)


cdef Py_ssize_t step_lanes(Lane* lanes, Py_ssize_t n, Py_ssize_t stride,
                           const Walk* walk) noexcept nogil:
    if walk.thresholds_only:
        return step_by_keys(lanes, n, stride, &walk.tile, Thresholds(0), 0)
    return step_by_keys(lanes, n, stride, &walk.tile, AnyTest(0),
                        MISSING_SHARED if walk.voting else 0)


cdef Py_ssize_t launch(Lane* lanes, Py_ssize_t n_old, Py_ssize_t n, Py_ssize_t n_to_keep,
                       Walk* walk) noexcept nogil:
    """Start the lanes from `n_old` to `n`, then step all until at most `n_to_keep` have not ended.

    Return how many those are. Few lanes end near a root, so the first stride is a long one.
    """
    cdef Py_ssize_t n_outlasting = step_lanes(lanes + n_old, n - n_old, walk.first_stride, walk)
    if 100 * n_outlasting > OUTLASTING_PERCENT * (n - n_old):
        walk.first_stride += 1
    elif walk.first_stride > 1:
        walk.first_stride -= 1
    n = n_old + n_outlasting
    while n > n_to_keep:
        n = step_lanes(lanes, n, STRIDE, walk)
    return n


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil:
    """Fill `walk.ends` with the ends of the tile's rows in `trees[first:last]`."""
    cdef Py_ssize_t t, i, row, n = 0, n_old = 0, n_rows = walk.tile.n_rows, width = walk.tile.width
    cdef Py_ssize_t small_tree = min(FETCHED_NODES_PER_ROW * n_rows, <Py_ssize_t>MAX_FETCHED_NODES)
    cdef const uint8_t* bag = NULL
    cdef Lane lanes[N_LANES + GROUP]
    cdef Lane lane
    lane.end = walk.ends
    for t in range(first, last):
        if walk.in_bag != NULL:
            bag = walk.in_bag + t * walk.bag_size
        if trees[t].n_nodes <= small_tree:
            fetch(trees[t].nodes, trees[t].n_nodes * sizeof(PackedNode))
        lane.node, lane.row, lane.tree = trees[t].nodes, walk.tile.keys, &trees[t]
        for i in range(n_rows):
            lanes[n], row = lane, walk.tile.first_row + i
            if bag == NULL:
                n += 1
            else:
                lane.end[0] = NULL
                n += not (bag[row >> 3] >> (row & 7)) & 1
            lane.row += width
            lane.end += 1
            if n == N_LANES:
                n = n_old = launch(lanes, n_old, n, N_LANES // 4, walk)
                if walk.stop[0]:
                    return
    launch(lanes, n_old, n, 0, walk)


cdef Py_ssize_t vote_of(const PackedTree* tree, const PackedNode* node, Py_ssize_t row,
                        Walk* walk) noexcept nogil:
    """The most likely class of a row of the tile that ends at `node`."""
    cdef Py_ssize_t c, best = 0
    if node.child == 0:
        return likeliest_class(tree, node)
    memset(walk.mixture, 0, walk.n_classes * sizeof(double))
    add_mixture(tree, node, &walk.tile, row, walk.waiting, walk.mixture)
    for c in range(walk.n_classes):
        best = c if walk.mixture[c] > walk.mixture[best] else best
    return best


cdef inline void add_leaves(const PackedTree* tree, const PackedNode** ends, Py_ssize_t n_rows,
                            Py_ssize_t n_classes, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_rows):
        add_leaf(tree, ends[i], 1, n_classes, out + i * n_classes)


cdef void add_votes(const PackedTree* tree, const PackedNode** ends, Walk* walk,
                    double* out) noexcept nogil:
    """Add one tree's vote to each row of `out`, or take one from `n_votes` if it has none."""
    cdef Py_ssize_t i, n_rows = walk.tile.n_rows, n_classes = walk.n_classes
    cdef const PackedNode* node
    if not walk.hard and walk.in_bag == NULL and tree.forks == NULL:
        # Every row ends at a leaf. With a constant, the compiler unrolls the loop over classes.
        if n_classes == 1:
            add_leaves(tree, ends, n_rows, 1, out)
        elif n_classes == 2:
            add_leaves(tree, ends, n_rows, 2, out)
        else:
            add_leaves(tree, ends, n_rows, n_classes, out)
        return
    for i in range(n_rows):
        node = ends[i]
        if node == NULL:
            walk.n_votes[i] -= 1
        elif node.child == 0 and not walk.hard:
            add_leaf(tree, node, 1, n_classes, out + i * n_classes)
        elif walk.stop[0]:
            return
        elif walk.hard:
            out[i * n_classes + vote_of(tree, node, i, walk)] += 1
        else:
            add_mixture(tree, node, &walk.tile, i, walk.waiting, out + i * n_classes)


cdef void walk_trees(Ensemble ensemble, Walk* walk, void* out) noexcept nogil:
    """Take the tile through all the trees, and write its rows of `out`.

    If `walk.voting`, they are doubles: the mean vote by class, or NaN if no tree voted. Otherwise
    they are int32s: the leaf in each tree.
    """
    cdef Py_ssize_t n_rows = walk.tile.n_rows, n_classes = walk.n_classes
    cdef Py_ssize_t n_trees = ensemble.n_trees
    cdef Py_ssize_t t, i, last, first = 0, trees_at_once = max(MIN_ENDS // n_rows, 1)
    cdef const PackedTree* trees = ensemble.trees
    cdef double* sums = <double*>out
    if walk.voting:
        memset(sums, 0, n_rows * n_classes * sizeof(double))
        for i in range(n_rows):
            walk.n_votes[i] = n_trees
    while first < n_trees:
        last = min(first + trees_at_once, n_trees)
        find_ends(trees, first, last, walk)
        if walk.stop[0]:
            return
        for t in range(first, last):
            if walk.voting:
                add_votes(&trees[t], walk.ends + (t - first) * n_rows, walk, sums)
            else:
                for i in range(n_rows):
                    (<int32_t*>out)[i * n_trees + t] = node_of(
                        &trees[t], walk.ends[(t - first) * n_rows + i]
                    )
        first = last
    if walk.voting and (n_trees > 1 or walk.in_bag != NULL):
        for i in range(n_rows):
            for t in range(i * n_classes, (i + 1) * n_classes):
                sums[t] = sums[t] / walk.n_votes[i] if walk.n_votes[i] else NAN


cdef Py_ssize_t choose_tile_rows(Py_ssize_t row_bytes, Py_ssize_t tree_bytes) noexcept nogil:
    """Either the tile stays in the cache while the trees stream past it, or else the reverse.

    The first fetches a part of each tree for each row, and the second the row for each tree.
    """
    cdef Py_ssize_t n_cached = 1 + CACHED_TILE_BYTES // row_bytes
    if tree_bytes < n_cached * min(row_bytes, 1024):
        return min(n_cached, <Py_ssize_t>MAX_TILE_ROWS)
    return min(1 + TILE_BYTES // row_bytes, <Py_ssize_t>MAX_TILE_ROWS)


cdef class Ensemble:
    """Packed trees of one schema. Any number of threads may use it at once."""

    def __cinit__(self, trees):
        cdef Packed tree = <Packed?>trees[0]
        cdef Py_ssize_t n_nodes = 0
        n_categories = tree.n_categories
        self.packed, self.scratch, self.n_trees = tuple(trees), Scratch(), len(trees)
        self.n_categories, self.n_features = n_categories, len(n_categories)
        self.n_classes, self.thresholds_only = tree.tree.n_classes, True
        self.all_numeric = not (n_categories >= 0).any()
        self.trees = <PackedTree*>self.scratch.take(self.n_trees, sizeof(PackedTree))
        for index, tree in enumerate(self.packed):
            if tree.tree.n_classes != self.n_classes or not (
                    tree.n_categories is n_categories
                    or np.array_equal(tree.n_categories, n_categories)):
                raise ValueError("the trees differ in their features or classes")
            self.trees[index] = tree.tree
            self.max_open = max(self.max_open, tree.tree.max_open)
            if not tree.tree.thresholds_only:
                self.thresholds_only = False
            n_nodes += tree.tree.n_nodes
            self.most_steps += tree.tree.depth if tree.tree.forks == NULL else tree.tree.n_nodes
        self.tile_rows = choose_tile_rows(
            (self.n_features + 1) * sizeof(int32_t) + (self.n_classes + 1) * sizeof(double),
            n_nodes // self.n_trees * sizeof(PackedNode) if self.n_trees > 1 else 0,
        )

    def fill(self, matrix, out, Py_ssize_t start, Py_ssize_t end, bint hard=False, in_bag=None,
             Stop stop=None):
        """Write the results for rows `start` to `end` of a float matrix into those rows of `out`.

        A float `out` gets the mean vote of the trees, leaving out those whose `in_bag` bit for the
        row is set. An int32 one gets the node where the row ends in each tree.
        """
        cdef Py_buffer cells, results
        cdef const uint8_t[:, ::1] bags
        cdef void* block = NULL
        cdef bint in_range
        cdef Walk walk
        cdef Source* rows = &walk.tile.source
        memset(&cells, 0, sizeof(Py_buffer))
        memset(&results, 0, sizeof(Py_buffer))
        memset(&walk, 0, sizeof(Walk))
        try:
            self.open_rows(matrix, rows, &cells)
            PyObject_GetBuffer(out, &results, PyBUF_RECORDS_RO)
            if not (self.fits(rows, &results) and 0 <= start <= end <= rows.n_rows):
                raise ValueError("the rows or the output have the wrong shape or type")
            walk.voting, walk.hard, walk.stop = results.itemsize == 8, hard, &NEVER_STOP
            if stop is not None:
                walk.stop = &stop.requested
            if in_bag is not None:
                bags = in_bag
                walk.in_bag, walk.bag_size = &bags[0, 0], bags.shape[1]
                if bags.shape[0] != self.n_trees or 8 * walk.bag_size < end or not walk.voting:
                    raise ValueError("in_bag has the wrong shape")
            with nogil:
                in_range = self.walk_tiles(&results, start, end, &walk, &block)
            if not in_range:
                raise ValueError("a category is out of range")
        finally:
            free(block)
            PyBuffer_Release(&cells)
            PyBuffer_Release(&results)

    cdef int open_rows(self, matrix, Source* rows, Py_buffer* view) except -1:
        """As `open_source`, for these trees' features."""
        rows.n_features = self.n_features
        rows.n_categories = NULL if self.all_numeric else &self.n_categories[0]
        return open_source(rows, matrix, view)

    cdef bint fits(self, const Source* rows, const Py_buffer* results) noexcept:
        """Whether `results` is writable, row-major, and shaped for the rows' votes or leaves."""
        if results.ndim != 2 or results.readonly:
            return False
        cdef Py_ssize_t width = self.n_classes if results.itemsize == 8 else self.n_trees
        return (results.itemsize in (4, 8) and results.shape[0] == rows.n_rows
                and results.shape[1] == width and results.strides[1] == results.itemsize
                and results.strides[0] == width * results.itemsize)

    cdef void lay_out(self, Walk* walk, Py_ssize_t n_rows, void* block) noexcept nogil:
        """Point the walk's buffers into `block`, which has `walk_size` for tiles of `n_rows`."""
        walk.mixture = <double*>block
        walk.waiting = <Branch*>(walk.mixture + self.n_classes)
        walk.ends = <const PackedNode**>(walk.waiting + self.max_open + 1)
        walk.n_votes = <int32_t*>(walk.ends + max(n_rows, <Py_ssize_t>MIN_ENDS))
        walk.tile.keys, walk.tile.width = <uint32_t*>(walk.n_votes + n_rows), self.n_features + 1
        walk.first_stride = 2 * STRIDE
        walk.n_classes, walk.thresholds_only = self.n_classes, self.thresholds_only

    cdef bint walk_tiles(self, const Py_buffer* results, Py_ssize_t start, Py_ssize_t end,
                         Walk* walk, void** block) except -1 nogil:
        """Write the results of rows `start` to `end`. Return False if a category is out of range.

        Allocates `block`, which the caller must free.
        """
        cdef Py_ssize_t n_rows = min(end - start, self.tile_rows)
        resize(block, walk_size(self, n_rows), sizeof(int32_t))
        self.lay_out(walk, n_rows, block[0])
        while start < end and not walk.stop[0]:
            if not read_tile(&walk.tile, start, min(n_rows, end - start)):
                return False
            walk_trees(self, walk, <char*>results.buf + start * results.strides[0])
            start += n_rows
        return True

    cdef object start_walk(self, matrix, Walk* walk):
        """Make a whole matrix one tile, for `find_ends`. Return what keeps its memory."""
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t n_rows = len(matrix)
        cdef Py_buffer cells
        cdef bint in_range
        memset(walk, 0, sizeof(Walk))
        walk.voting, walk.stop = True, &NEVER_STOP
        self.lay_out(walk, n_rows, scratch.take(walk_size(self, n_rows), sizeof(int32_t)))
        self.open_rows(matrix, &walk.tile.source, &cells)
        with nogil:
            in_range = read_tile(&walk.tile, 0, n_rows)
        PyBuffer_Release(&cells)
        if not in_range:
            raise ValueError("a category is out of range")
        return scratch, matrix


cdef inline Py_ssize_t walk_size(Ensemble ensemble, Py_ssize_t n_rows) noexcept nogil:
    """The size of the buffers that `lay_out` places, in words of 4 bytes."""
    return (2 * ensemble.n_classes + 4 * (ensemble.max_open + 1)
            + 2 * max(n_rows, <Py_ssize_t>MIN_ENDS) + n_rows * (ensemble.n_features + 2))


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
