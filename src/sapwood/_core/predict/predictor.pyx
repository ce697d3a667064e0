"""Takes a matrix through a tree or a forest.

A tile is a block of rows, turned into keys (see packed_tree.pxd). A row's end in a tree is the leaf
that it reaches or, when votes are wanted, the first test that shares one of its missing values.

A tile goes through one tree after another, so a tree is fetched into cache once for many rows; a
few rows go through many trees at once. Votes are added in tree order, which makes a row's
probabilities independent of its batch and of the thread count.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..util.memory cimport prefetch, prefetch_once, resize
from ..util.parallel cimport Stop
from ..util.sorting cimport ordered_bits, value_t
from .descend cimport N_LANES, Lanes, add_leaf, add_mixture, node_of, step_all
from .packed_tree cimport MISSING_SHARED, Packed

from ..table.sparse_rows import SparseRows

cdef enum:
    TILE_CELLS = 1 << 20
    MAX_TILE_ROWS = 1 << 15
    ONE_TREE_TILE_ROWS = 1024  # one tree gains nothing from a large tile; a small one stays cached
    MIN_ENDS = 1024            # a tile of fewer rows goes through several trees at once
    # A tree is prefetched whole if it is small, both in itself and for the rows that will use it.
    MAX_PREFETCHED_NODES = 1 << 17
    PREFETCHED_NODES_PER_ROW = 64
    # Rows are prefetched this far ahead, unless they are wide.
    ROWS_AHEAD = 16
    MAX_PREFETCHED_FEATURES = 256
    # In a cache line of 64 bytes:
    NODES_PER_LINE = 4
    KEYS_PER_LINE = 8

cdef int NEVER_STOP = 0


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil:
    """Fill `walk.ends` with the ends of the tile's rows in `trees[first:last]`."""
    cdef Py_ssize_t t, i, n, row, n_rows = walk.n_rows, n_features = walk.n_features
    cdef const PackedNode** ends = walk.ends
    cdef const uint8_t* bag = NULL
    cdef Py_ssize_t j, n_lines = 0
    cdef Py_ssize_t small_tree = min(PREFETCHED_NODES_PER_ROW * n_rows,
                                     <Py_ssize_t>MAX_PREFETCHED_NODES)
    cdef const uint64_t* ahead
    cdef Lanes lanes
    # The tile streams past the tree, and is fetched so as not to push the tree out of cache.
    if n_rows > 1 and n_features <= MAX_PREFETCHED_FEATURES:
        n_lines = (n_features + KEYS_PER_LINE - 1) // KEYS_PER_LINE
    lanes.n = 0
    for t in range(first, last):
        if walk.in_bag != NULL:
            bag = walk.in_bag + t * walk.bag_size
        if trees[t].n_nodes <= small_tree:
            for j in range((trees[t].n_nodes + NODES_PER_LINE - 1) // NODES_PER_LINE):
                prefetch(trees[t].nodes + j * NODES_PER_LINE)
        i = 0
        while i < n_rows:
            n = lanes.n
            while n < N_LANES and i < n_rows:
                lanes.node[n], lanes.row[n] = trees[t].nodes, walk.tile + i * n_features
                lanes.end[n], ends[i], row = ends + i, NULL, walk.first_row + i
                n += bag == NULL or not (bag[row >> 3] >> (row & 7)) & 1
                i += 1
                ahead = walk.tile + min(i + ROWS_AHEAD, n_rows - 1) * n_features
                for j in range(n_lines):
                    prefetch_once(ahead + j * KEYS_PER_LINE)
            lanes.n = n
            while lanes.n == N_LANES or (lanes.n and i == n_rows and t == last - 1):
                if walk.thresholds_only:
                    step_all(&lanes, True, 0)
                else:
                    step_all(&lanes, False, MISSING_SHARED if walk.voting else 0)
            if walk.stop[0]:
                return
        ends += n_rows


cdef Py_ssize_t vote_of(const PackedTree* tree, const PackedNode* node, const uint64_t* row,
                        Walk* walk) noexcept nogil:
    """The most likely class of a row that ends at `node`."""
    cdef int32_t label = <int32_t>node.bound
    cdef Py_ssize_t c, best = 0
    if node.child == 0:
        return label if label >= 0 else tree.values[~label].label
    memset(walk.mixture, 0, walk.n_classes * sizeof(double))
    add_mixture(tree, node, row, walk.waiting, walk.mixture)
    for c in range(walk.n_classes):
        best = c if walk.mixture[c] > walk.mixture[best] else best
    return best


cdef void add_votes(const PackedTree* tree, const PackedNode** ends, Walk* walk,
                    double* out) noexcept nogil:
    """Add one tree's vote to each row of `out`, or take one from `n_votes` if it has none."""
    cdef Py_ssize_t i, n_classes = walk.n_classes, n_features = walk.n_features
    cdef const PackedNode* node
    for i in range(walk.n_rows):
        node = ends[i]
        if node == NULL:
            walk.n_votes[i] -= 1
        elif node.child == 0 and not walk.hard:
            add_leaf(tree, node, 1, out + i * n_classes)
        elif walk.stop[0]:
            return
        elif walk.hard:
            out[i * n_classes + vote_of(tree, node, walk.tile + i * n_features, walk)] += 1
        else:
            add_mixture(tree, node, walk.tile + i * n_features, walk.waiting, out + i * n_classes)


cdef void walk_trees(Ensemble ensemble, Walk* walk, void* out) noexcept nogil:
    """Take the tile through all the trees, and write its rows of `out`.

    If `walk.voting`, they are doubles: the mean vote by class, or NaN if no tree voted. Otherwise
    they are int32s: the leaf in each tree.
    """
    cdef Py_ssize_t n_rows = walk.n_rows, n_classes = walk.n_classes, n_trees = ensemble.n_trees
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


cdef inline uint64_t number_key(double value) noexcept nogil:
    """The key of a number: 0 for NaN."""
    return ordered_bits(value) & (<uint64_t>(value != value) - 1)


cdef bint make_keys(const value_t* first, const Py_ssize_t* strides, const int32_t* n_categories,
                    Walk* walk) noexcept nogil:
    """Turn rows into the tile. Return False if a category is out of range."""
    cdef Py_ssize_t i, j, n_features = walk.n_features, column_stride = strides[1]
    cdef const char* row
    cdef uint64_t* keys
    cdef double value
    for i in range(walk.n_rows):
        row, keys = <const char*>first + i * strides[0], walk.tile + i * n_features
        for j in range(n_features):
            value = (<const value_t*>(row + j * column_stride))[0]
            if n_categories[j] < 0:
                keys[j] = number_key(value)
            elif 0 <= value < n_categories[j]:
                keys[j] = <int32_t>value + 1
            elif value != value:
                keys[j] = 0
            else:
                return False
    return True


cdef void scatter(const Source* rows, Walk* walk, bint clearing) noexcept nogil:
    """Write a sparse tile's stored cells over its zeros, or take them away again."""
    cdef Py_ssize_t i, k
    cdef double value = 0
    for i in range(walk.n_rows):
        for k in range(rows.starts[walk.first_row + i], rows.starts[walk.first_row + i + 1]):
            if not clearing and rows.cells.itemsize == 4:
                value = (<const float*>rows.cells.buf)[k]
            elif not clearing:
                value = (<const double*>rows.cells.buf)[k]
            walk.tile[i * walk.n_features + rows.features[k]] = number_key(value)


cdef inline bint read_tile(const Source* rows, const int32_t* n_categories, Walk* walk,
                           bint is_first) noexcept nogil:
    """Fill the tile from `walk.first_row` on. Return False if a category is out of range.

    Unless it `is_first`, a sparse tile must have been cleared by `scatter`.
    """
    cdef Py_ssize_t i
    if rows.starts != NULL:
        if is_first:
            for i in range(walk.n_rows * walk.n_features):
                walk.tile[i] = number_key(0)
        scatter(rows, walk, False)
        return True
    cdef const char* first = <const char*>rows.cells.buf + walk.first_row * rows.cells.strides[0]
    if rows.cells.itemsize == 4:
        return make_keys(<const float*>first, rows.cells.strides, n_categories, walk)
    return make_keys(<const double*>first, rows.cells.strides, n_categories, walk)


cdef class Ensemble:
    """Packed trees of one schema. Any number of threads may use it at once."""

    def __cinit__(self, trees):
        cdef Packed tree = <Packed?>trees[0]
        n_categories = tree.n_categories
        self.packed, self.scratch, self.n_trees = tuple(trees), Scratch(), len(trees)
        self.n_categories, self.n_features = n_categories, len(n_categories)
        self.n_classes, self.thresholds_only = tree.n_classes, True
        self.tile_rows = min(1 + TILE_CELLS // max(self.n_features, self.n_classes),
                             <Py_ssize_t>MAX_TILE_ROWS)
        self.trees = <PackedTree*>self.scratch.take(self.n_trees, sizeof(PackedTree))
        for index, tree in enumerate(self.packed):
            if tree.n_classes != self.n_classes or not (
                    tree.n_categories is n_categories
                    or np.array_equal(tree.n_categories, n_categories)):
                raise ValueError("the trees differ in their features or classes")
            self.trees[index] = tree.tree
            self.max_open = max(self.max_open, tree.tree.max_open)
            if not tree.tree.thresholds_only:
                self.thresholds_only = False

    def fill(self, matrix, out, Py_ssize_t start, Py_ssize_t end, bint hard=False, in_bag=None,
             Stop stop=None):
        """Write the results for rows `start` to `end` of a float matrix into those rows of `out`.

        A float `out` gets the mean vote of the trees, leaving out those whose `in_bag` bit for the
        row is set. An int32 one gets the node where the row ends in each tree.
        """
        cdef Source rows
        cdef Py_buffer results
        cdef const uint8_t[:, ::1] bags
        cdef void* block = NULL
        cdef bint in_range
        cdef Walk walk
        memset(&rows, 0, sizeof(Source))
        memset(&results, 0, sizeof(Py_buffer))
        memset(&walk, 0, sizeof(Walk))
        try:
            self.open_rows(matrix, &rows)
            PyObject_GetBuffer(out, &results, PyBUF_RECORDS_RO)
            if not (self.fits(&rows, &results) and 0 <= start <= end <= rows.n_rows):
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
                in_range = self.walk_tiles(&rows, &results, start, end, &walk, &block)
            if not in_range:
                raise ValueError("a category is out of range")
        finally:
            free(block)
            PyBuffer_Release(&rows.cells)
            PyBuffer_Release(&results)

    cdef int open_rows(self, matrix, Source* rows) except -1:
        """Check a matrix and point `rows` at it.

        On success, the caller must release `rows.cells`, and keep the matrix alive till then.
        """
        cdef const int32_t[::1] features
        cdef const int64_t[::1] starts
        if len(matrix.shape) != 2 or matrix.shape[1] != self.n_features:
            raise ValueError("the rows have the wrong shape")
        if matrix.dtype.char not in "fd" or not matrix.dtype.isnative:
            raise ValueError("the rows have the wrong type")
        rows.n_rows, rows.starts = matrix.shape[0], NULL
        if isinstance(matrix, SparseRows):
            if np.max(self.n_categories) >= 0:
                raise ValueError("sparse rows cannot hold categories")
            features, starts, matrix = matrix.features, matrix.starts, matrix.values
            rows.features, rows.starts = &features[0] if len(features) else NULL, &starts[0]
        return PyObject_GetBuffer(matrix, &rows.cells, PyBUF_RECORDS_RO)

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
        walk.tile = <uint64_t*>(walk.ends + max(n_rows, <Py_ssize_t>MIN_ENDS))
        walk.n_votes = <int32_t*>(walk.tile + n_rows * self.n_features)
        walk.n_features, walk.n_classes = self.n_features, self.n_classes
        walk.thresholds_only = self.thresholds_only

    cdef bint walk_tiles(self, const Source* rows, const Py_buffer* results, Py_ssize_t start,
                         Py_ssize_t end, Walk* walk, void** block) except -1 nogil:
        """Write the results of rows `start` to `end`. Return False if a category is out of range.

        Allocates `block`, which the caller must free.
        """
        cdef Py_ssize_t first = start, n_rows = min(end - start, self.tile_rows)
        if self.n_trees == 1:
            n_rows = min(n_rows, <Py_ssize_t>ONE_TREE_TILE_ROWS)
        resize(block, walk_size(self, n_rows), sizeof(uint64_t))
        self.lay_out(walk, n_rows, block[0])
        while start < end and not walk.stop[0]:
            walk.first_row, walk.n_rows = start, min(n_rows, end - start)
            if not read_tile(rows, &self.n_categories[0], walk, start == first):
                return False
            walk_trees(self, walk, <char*>results.buf + start * results.strides[0])
            if rows.starts != NULL:
                scatter(rows, walk, True)
            start += walk.n_rows
        return True

    cdef Scratch start_walk(self, matrix, Walk* walk):
        """Make a whole matrix one tile, for `find_ends`. Return what keeps its memory."""
        cdef Scratch scratch = Scratch()
        cdef Source rows
        cdef bint in_range
        memset(walk, 0, sizeof(Walk))
        walk.voting, walk.stop, walk.n_rows = True, &NEVER_STOP, len(matrix)
        cdef void* block = scratch.take(walk_size(self, walk.n_rows), sizeof(uint64_t))
        self.lay_out(walk, walk.n_rows, block)
        self.open_rows(matrix, &rows)
        with nogil:
            in_range = read_tile(&rows, &self.n_categories[0], walk, True)
        PyBuffer_Release(&rows.cells)
        if not in_range:
            raise ValueError("a category is out of range")
        return scratch


cdef inline Py_ssize_t walk_size(Ensemble ensemble, Py_ssize_t n_rows) noexcept nogil:
    """The size of the buffers that `lay_out` places, in units of 8 bytes."""
    return (ensemble.n_classes + 2 * (ensemble.max_open + 1) + max(n_rows, <Py_ssize_t>MIN_ENDS)
            + n_rows * (ensemble.n_features + 1))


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
