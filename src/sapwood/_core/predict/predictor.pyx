"""Takes a matrix through a tree or a forest.

A tile of rows goes through one tree after another, so a tree is fetched into cache once for many
rows; a few rows go through many trees at once. Votes are added in tree order, which makes a row's
probabilities independent of its batch and of the thread count.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..util.memory cimport prefetch, prefetch_once, resize
from .packed_tree cimport MISSING_SHARED, Packed
from ..util.sorting cimport ordered_bits, value_t
from ..util.parallel cimport Stop
from .descend cimport N_LANES, Lanes, add_leaf, add_mixture, node_of, step_all

from ..table.sparse_rows import SparseRows

cdef enum:
    TILE_CELLS = 1 << 20
    MAX_TILE_ROWS = 1 << 15
    MIN_ENDS = 1024

cdef int NEVER = 0


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil:
    cdef Py_ssize_t t, i, n, row, n_rows = walk.n_rows, n_features = walk.n_features
    cdef const PackedNode** ends = walk.ends
    cdef const uint8_t* bag = NULL
    # The tile streams past the tree, and is fetched so as not to push the tree out of cache.
    cdef Py_ssize_t j, n_fetched = n_features if n_rows > 1 and n_features <= 256 else 0
    cdef Lanes lanes
    lanes.n = 0
    for t in range(first, last):
        if walk.in_bag != NULL:
            bag = walk.in_bag + t * walk.bag_size
        if trees[t].n_nodes <= min(64 * n_rows, 1 << 17):
            for j in range(0, trees[t].n_nodes, 4):
                prefetch(trees[t].steps + j)
        i = 0
        while i < n_rows:
            n = lanes.n
            while n < N_LANES and i < n_rows:
                lanes.step[n], lanes.row[n] = trees[t].steps, walk.tile + i * n_features
                lanes.end[n], ends[i], row = ends + i, NULL, walk.first_row + i
                n += bag == NULL or not (bag[row >> 3] >> (row & 7)) & 1
                i += 1
                for j in range(0, n_fetched, 8):
                    prefetch_once(walk.tile + min(i + 16, n_rows - 1) * n_features + j)
            lanes.n = n
            while lanes.n == N_LANES or (lanes.n and i == n_rows and t == last - 1):
                if walk.thresholds_only:
                    step_all(&lanes, True, 0)
                else:
                    step_all(&lanes, False, MISSING_SHARED if walk.voting else 0)
            if walk.stop[0]:
                return
        ends += n_rows


cdef Py_ssize_t vote_of(const PackedTree* tree, const PackedNode* step, const uint64_t* row,
                        Walk* walk) noexcept nogil:
    cdef int32_t label = <int32_t>step.bound
    cdef Py_ssize_t c, best = 0
    if step.child == 0:
        return label if label >= 0 else tree.values[~label].label
    memset(walk.mixture, 0, walk.n_classes * sizeof(double))
    add_mixture(tree, step, row, walk.waiting, walk.mixture)
    for c in range(walk.n_classes):
        best = c if walk.mixture[c] > walk.mixture[best] else best
    return best


cdef void add_votes(const PackedTree* tree, const PackedNode** ends, Walk* walk,
                    double* out) noexcept nogil:
    cdef Py_ssize_t i, n_classes = walk.n_classes, n_features = walk.n_features
    cdef const PackedNode* step
    for i in range(walk.n_rows):
        step = ends[i]
        if step == NULL:
            walk.n_votes[i] -= 1
        elif step.child == 0 and not walk.hard:
            add_leaf(tree, step, 1, out + i * n_classes)
        elif walk.stop[0]:
            return
        elif walk.hard:
            out[i * n_classes + vote_of(tree, step, walk.tile + i * n_features, walk)] += 1
        else:
            add_mixture(tree, step, walk.tile + i * n_features, walk.waiting, out + i * n_classes)


cdef void walk_trees(Ensemble ensemble, Walk* walk, void* out) noexcept nogil:
    cdef Py_ssize_t n_rows = walk.n_rows, n_classes = walk.n_classes, n_trees = ensemble.n_trees
    cdef Py_ssize_t t, i, last, first = 0, together = max(MIN_ENDS // n_rows, 1)
    cdef const PackedTree* trees = ensemble.trees
    cdef double* sums = <double*>out
    if walk.voting:
        memset(sums, 0, n_rows * n_classes * sizeof(double))
        for i in range(n_rows):
            walk.n_votes[i] = n_trees
    while first < n_trees:
        last = min(first + together, n_trees)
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
    cdef Py_ssize_t i
    if rows.starts != NULL:
        for i in range(walk.n_rows * walk.n_features if is_first else 0):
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
            self.thresholds_only &= tree.tree.thresholds_only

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
            walk.voting, walk.hard, walk.stop = results.itemsize == 8, hard, &NEVER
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
        """On success, the caller must release `cells`, and keep the matrix alive till then."""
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
        if results.ndim != 2 or results.readonly:
            return False
        cdef Py_ssize_t width = self.n_classes if results.itemsize == 8 else self.n_trees
        return (results.itemsize in (4, 8) and results.shape[0] == rows.n_rows
                and results.shape[1] == width and results.strides[1] == results.itemsize
                and results.strides[0] == width * results.itemsize)

    cdef void lay_out(self, Walk* walk, Py_ssize_t n_rows, void* block) noexcept nogil:
        walk.mixture = <double*>block
        walk.waiting = <Branch*>(walk.mixture + self.n_classes)
        walk.ends = <const PackedNode**>(walk.waiting + self.max_open + 1)
        walk.tile = <uint64_t*>(walk.ends + max(n_rows, <Py_ssize_t>MIN_ENDS))
        walk.n_votes = <int32_t*>(walk.tile + n_rows * self.n_features)
        walk.n_features, walk.n_classes, walk.thresholds_only = self.n_features, self.n_classes, self.thresholds_only

    cdef bint walk_tiles(self, const Source* rows, const Py_buffer* results, Py_ssize_t start,
                         Py_ssize_t end, Walk* walk, void** block) except -1 nogil:
        # One tree gains nothing from a large tile, and a small one stays in cache.
        cdef Py_ssize_t n_rows = min(end - start, self.tile_rows, 1024 if self.n_trees < 2 else end)
        cdef Py_ssize_t first = start
        resize(block, words_for(self, n_rows), 8)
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
        walk.voting, walk.stop, walk.n_rows = True, &NEVER, len(matrix)
        self.lay_out(walk, walk.n_rows, scratch.take(words_for(self, walk.n_rows), 8))
        self.open_rows(matrix, &rows)
        with nogil:
            in_range = read_tile(&rows, &self.n_categories[0], walk, True)
        PyBuffer_Release(&rows.cells)
        if not in_range:
            raise ValueError("a category is out of range")
        return scratch


cdef inline Py_ssize_t words_for(Ensemble ensemble, Py_ssize_t n_rows) noexcept nogil:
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
