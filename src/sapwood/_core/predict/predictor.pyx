"""Takes a matrix through a tree or a forest.

A tile is a block of rows, turned into keys (see tile.pxd). A row's end in a tree is the leaf that
it reaches or, when votes are wanted, the first test that shares one of its missing values.

A tile goes through one tree after another, so a tree is fetched into cache once for many rows; a
few rows go through many trees at once. Votes are added in tree order, which makes a row's
probabilities independent of its batch and of the thread count.

The trees of several outputs have the same tests, so only the first output's are walked. Of rows
with the same keys, which are twins, only one is.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

import numpy as np

from ..util.memory cimport resize
from ..util.parallel cimport Stop
from .descend cimport (
    GROUP, AnyKeys, AnyTest, Lane, MissingKeys, PlainKeys, RoundedKeys, Thresholds, add_leaf,
    add_mixture, likeliest_class, node_of, step_all, tests_t,
)
from .packed_tree cimport MAX_DENSE_CLASSES, MISSING_SHARED, Packed
from .tile cimport find_twins, open_source, read_tile

cdef enum:
    LINE_BYTES = 64
    TILE_BYTES = 1 << 23
    CACHED_TILE_BYTES = 1 << 19
    MAX_TILE_ROWS = 1 << 15
    MIN_ENDS = 1024  # a tile of fewer rows goes through several trees at once

cdef enum:
    # A tree's nodes, or its values, are fetched whole if they are few, both in themselves and for
    # each row that will use them.
    MAX_FETCHED_BYTES = 1 << 23
    NODE_BYTES_PER_ROW = 24 * LINE_BYTES
    VALUE_BYTES_PER_ROW = LINE_BYTES
    MIN_FETCHING_ROWS = 64

cdef enum:
    N_LANES = 40 * GROUP     # rows in flight at once
    STRIDE = 4               # steps between looks for lanes that have ended, after the first look
    OUTLASTING_PERCENT = 60  # of new lanes: if more outlast the first stride, it is lengthened
    TREES_PER_SLOT = 2       # of a row, for the search for its twin to cost next to nothing
    ROWS_PER_OUT_OF_BAG = 3  # about so many rows for each that a tree leaves out
    SETTLING_LOOKS = 16      # settled rows are looked for each time this part of the trees votes
    BYTE_BITS = 8

cdef int NEVER_STOP = 0
cdef double LEAD_MARGIN = 1e-6  # for each tree: far more than rounding can add to its vote

# For each value of a byte: how many of its bits are clear, and their places.
cdef uint8_t N_CLEAR[256]
cdef int32_t CLEAR_BITS[256][BYTE_BITS]
for _byte in range(256):
    for _bit in range(BYTE_BITS):
        if not _byte >> _bit & 1:
            CLEAR_BITS[_byte][N_CLEAR[_byte]] = _bit
            N_CLEAR[_byte] += 1


cdef inline void fetch(const void* start, Py_ssize_t n_bytes, Py_ssize_t n_rows,
                       Py_ssize_t row_limit) noexcept nogil:
    """Bring memory into the cache by reading it. A processor drops most of a burst of hints."""
    cdef const volatile char* memory = <const volatile char*>start
    cdef Py_ssize_t line, limit = min(n_rows * row_limit, <Py_ssize_t>MAX_FETCHED_BYTES)
    cdef char _read
    if n_rows >= MIN_FETCHING_ROWS and n_bytes <= limit:
        for line in range((n_bytes + LINE_BYTES - 1) // LINE_BYTES):
            _read = memory[line * LINE_BYTES]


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


cdef void list_out_of_bag(const Walk* walk, Py_ssize_t tree, RowList* listed) noexcept nogil:
    """List the rows that a tree did not draw. There must be space for BYTE_BITS * 2 too many."""
    cdef const uint8_t* bag = walk.in_bag + tree * walk.bag_size + walk.tile.first_row // BYTE_BITS
    cdef int32_t* rows = listed.rows
    cdef int32_t places[BYTE_BITS]
    cdef Py_ssize_t i, k, n = 0, n_before = walk.tile.first_row % BYTE_BITS
    cdef uint8_t drawn, unwanted = (1 << n_before) - 1
    for i in range((n_before + walk.tile.n_rows + BYTE_BITS - 1) // BYTE_BITS):
        drawn, unwanted = bag[i] | unwanted, 0
        places = CLEAR_BITS[drawn]
        for k in range(BYTE_BITS):
            rows[n + k] = places[k] + <int32_t>(i * BYTE_BITS - n_before)
        n += N_CLEAR[drawn]
    while n and rows[n - 1] >= walk.tile.n_rows:
        n -= 1
    listed.n = n


cdef void list_walked(Walk* walk, bint seeks_twins) noexcept nogil:
    """Fill in `twins`, and list the rows that are their own."""
    cdef Py_ssize_t i, n = 0
    if seeks_twins:
        find_twins(&walk.tile, walk.twins, <int32_t*>walk.ends)
    for i in range(walk.tile.n_rows):
        if not seeks_twins:
            walk.twins[i] = i
        walk.walked.rows[n] = i
        n += walk.twins[i] == i
    walk.walked.n = n


cdef void find_ends(const PackedTree* trees, Py_ssize_t first, Py_ssize_t last,
                    Walk* walk) noexcept nogil:
    """Fill `walk.ends` with the ends of the walked rows in `trees[first:last]`."""
    cdef const int32_t* rows = walk.walked.rows
    cdef const uint32_t* keys = walk.tile.keys
    cdef Py_ssize_t t, i, row, n = 0, n_old = 0, width = walk.tile.width
    cdef const PackedNode* root
    cdef const PackedNode** ends
    cdef Lane lanes[N_LANES + GROUP]
    for t in range(first, last):
        if walk.lists_by_tree:
            list_out_of_bag(walk, t, &walk.walked)
        walk.n_walks += walk.walked.n
        root, ends = trees[t].nodes, walk.ends + (t - first) * walk.tile.n_rows
        fetch(root, trees[t].n_nodes * sizeof(PackedNode), walk.walked.n, NODE_BYTES_PER_ROW)
        for i in range(walk.walked.n):
            row = rows[i]
            lanes[n] = Lane(root, keys + row * width, ends + row, &trees[t])
            n += 1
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
    memset(walk.mixture, 0, tree.n_classes * sizeof(double))
    add_mixture(tree, node, &walk.tile, row, walk.waiting, walk.mixture)
    for c in range(tree.n_classes):
        best = c if walk.mixture[c] > walk.mixture[best] else best
    return best


cdef inline void add_leaves(PackedTree tree, const uint32_t* bounds, RowList voters,
                            Py_ssize_t n_classes, double* sums) noexcept nogil:
    cdef Py_ssize_t i
    if n_classes <= MAX_DENSE_CLASSES:
        fetch(tree.dense_values, tree.n_values * sizeof(double), voters.n, VALUE_BYTES_PER_ROW)
    for i in range(voters.n):
        add_leaf(&tree, bounds[i], 1, n_classes, sums + voters.rows[i] * n_classes)


cdef inline void add_votes(Ensemble ensemble, Py_ssize_t t, Py_ssize_t output,
                           const PackedNode** ends, RowList voters, Walk* walk) noexcept nogil:
    """Add a tree's vote to each voter's sums. The `ends` are in the first output's tree."""
    cdef const PackedTree* tree = &ensemble.trees[output * ensemble.n_trees + t]
    cdef const PackedNode* walked = ensemble.trees[t].nodes
    cdef const PackedNode* node
    cdef Py_ssize_t i, row, n_classes = tree.n_classes
    cdef double* sums = walk.sums[output]
    cdef double* out
    cdef bint all_at_leaves = tree.forks == NULL or walk.tile.is_complete
    if voters.n > 1 and all_at_leaves and not walk.hard:
        # Where a leaf has one value for each output, they all lie at the same place.
        if output == 0 or ensemble.n_classes > ensemble.n_outputs:
            for i in range(voters.n):
                walk.bounds[i] = tree.nodes[ends[walk.twins[voters.rows[i]]] - walked].bound
        # With a constant, the compiler unrolls the loop over classes.
        if n_classes == 1:
            add_leaves(tree[0], walk.bounds, voters, 1, sums)
        elif n_classes == 2:
            add_leaves(tree[0], walk.bounds, voters, 2, sums)
        elif n_classes == 3:
            add_leaves(tree[0], walk.bounds, voters, 3, sums)
        elif n_classes == 4:
            add_leaves(tree[0], walk.bounds, voters, 4, sums)
        else:
            add_leaves(tree[0], walk.bounds, voters, n_classes, sums)
        return
    for i in range(voters.n):
        row, out = walk.twins[voters.rows[i]], sums + voters.rows[i] * n_classes
        node = tree.nodes + (ends[row] - walked)
        if node.child == 0 and not walk.hard:
            add_leaf(tree, node.bound, 1, n_classes, out)
        elif walk.stop[0]:
            return
        elif walk.hard:
            out[vote_of(tree, node, row, walk)] += 1
        else:
            add_mixture(tree, node, &walk.tile, row, walk.waiting, out)


cdef void drop_settled(RowList* listed, const double* sums, Py_ssize_t n_classes,
                       double safe_lead) noexcept nogil:
    """Keep only the rows whose first class is no more than `safe_lead` ahead of their second."""
    cdef Py_ssize_t i, c, row, n_kept = 0
    cdef double first, second, votes
    for i in range(listed.n):
        row, first, second = listed.rows[i], 0, 0
        for c in range(n_classes):
            votes = sums[row * n_classes + c]
            second = max(second, min(first, votes))
            first = max(first, votes)
        listed.rows[n_kept] = row
        n_kept += first - second <= safe_lead
    listed.n = n_kept


cdef void sum_votes(Ensemble ensemble, Walk* walk) noexcept nogil:
    """Add the trees' votes to `sums`: for the walked rows, or else for all that are out of bag."""
    cdef Py_ssize_t n_trees = ensemble.n_trees, n_rows = walk.tile.n_rows
    cdef Py_ssize_t t, i, k, last, first = 0, next_look = n_trees // 2 + 1
    cdef RowList* voters = &walk.walked if walk.in_bag == NULL else &walk.out_of_bag
    for i in range(n_rows):
        walk.n_votes[i] = n_trees if walk.in_bag == NULL else 0
    while first < n_trees:
        if walk.settles and first >= next_look:
            drop_settled(voters, walk.sums[0], ensemble.n_classes,
                         n_trees - first + LEAD_MARGIN * n_trees)
            next_look = first + 1 + n_trees // SETTLING_LOOKS
        last = min(first + max(MIN_ENDS // n_rows, 1), n_trees)
        find_ends(ensemble.trees, first, last, walk)
        for t in range(first, last):
            if walk.in_bag != NULL:
                list_out_of_bag(walk, t, voters)
                for i in range(voters.n):
                    walk.n_votes[voters.rows[i]] += 1
            for k in range(ensemble.n_outputs):
                if walk.stop[0]:
                    return
                add_votes(ensemble, t, k, walk.ends + (t - first) * n_rows, voters[0], walk)
        first = last


cdef void take_means(const Walk* walk, Py_ssize_t n_classes, double* sums) noexcept nogil:
    """A row on which no tree voted gets NaN."""
    cdef Py_ssize_t i, c
    cdef double n_votes
    for i in range(walk.tile.n_rows):
        if walk.in_bag == NULL and walk.twins[i] != i:
            memcpy(sums + i * n_classes, sums + walk.twins[i] * n_classes,
                   n_classes * sizeof(double))
        elif walk.n_votes[i] != 1:
            n_votes = walk.n_votes[i] if walk.n_votes[i] else NAN
            for c in range(i * n_classes, (i + 1) * n_classes):
                sums[c] /= n_votes


cdef void write_votes(Ensemble ensemble, Walk* walk, double* out) noexcept nogil:
    """Write the mean votes for the tile's rows, in each output's part of `out`."""
    cdef const Tile* tile = &walk.tile
    cdef Py_ssize_t k, n_classes
    # Rounded numbers may differ though their keys are the same.
    list_walked(walk, tile.is_exact and TREES_PER_SLOT * tile.width <= ensemble.n_trees)
    # Twins differ in the trees that drew them, so the one that is walked must go down them all.
    walk.lists_by_tree = walk.in_bag != NULL and ROWS_PER_OUT_OF_BAG * walk.walked.n > tile.n_rows
    if walk.lists_by_tree:
        list_walked(walk, False)
    for k in range(ensemble.n_outputs):
        n_classes = ensemble.trees[k * ensemble.n_trees].n_classes
        walk.sums[k] = out + tile.first_row * n_classes
        memset(walk.sums[k], 0, tile.n_rows * n_classes * sizeof(double))
        out += tile.source.n_rows * n_classes
    sum_votes(ensemble, walk)
    for k in range(ensemble.n_outputs):
        take_means(walk, ensemble.trees[k * ensemble.n_trees].n_classes, walk.sums[k])


cdef void write_leaves(Ensemble ensemble, Walk* walk, int32_t* out) noexcept nogil:
    """Write the leaf of each of the tile's rows in each tree."""
    cdef Py_ssize_t t, i, last, first = 0, n_rows = walk.tile.n_rows, n_trees = ensemble.n_trees
    out += walk.tile.first_row * n_trees
    list_walked(walk, False)
    while first < n_trees:
        last = min(first + max(MIN_ENDS // n_rows, 1), n_trees)
        find_ends(ensemble.trees, first, last, walk)
        if walk.stop[0]:
            return
        for t in range(first, last):
            for i in range(n_rows):
                out[i * n_trees + t] = node_of(&ensemble.trees[t],
                                               walk.ends[(t - first) * n_rows + i])
        first = last


cdef Py_ssize_t choose_tile_rows(Py_ssize_t row_bytes, Py_ssize_t tree_bytes) noexcept nogil:
    """Either the tile stays in the cache while the trees stream past it, or else the reverse.

    The first fetches a part of each tree for each row, and the second the row for each tree.
    """
    cdef Py_ssize_t n_cached = 1 + CACHED_TILE_BYTES // row_bytes
    if tree_bytes < n_cached * min(row_bytes, 1024):
        return min(n_cached, <Py_ssize_t>MAX_TILE_ROWS)
    return min(1 + TILE_BYTES // row_bytes, <Py_ssize_t>MAX_TILE_ROWS)


cdef class Ensemble:
    """Packed trees of one schema. Any number of threads may use it at once.

    With several outputs, `trees` has each one's in turn, and it serves only for `fill`.
    """

    def __cinit__(self, trees, Py_ssize_t n_outputs=1):
        cdef Packed tree = <Packed?>trees[0]
        cdef Py_ssize_t index, n_nodes = 0
        cdef const PackedTree* walked
        if n_outputs < 1 or len(trees) % n_outputs:
            raise ValueError("the outputs differ in their number of trees")
        n_categories = tree.n_categories
        self.packed, self.scratch = tuple(trees), Scratch()
        self.n_trees, self.n_outputs = len(trees) // n_outputs, n_outputs
        self.n_categories, self.n_features = n_categories, len(n_categories)
        self.thresholds_only, self.all_numeric = True, not (n_categories >= 0).any()
        self.trees = <PackedTree*>self.scratch.take(len(trees), sizeof(PackedTree))
        for index, tree in enumerate(self.packed):
            self.trees[index], walked = tree.tree, &self.trees[index % self.n_trees]
            if tree.tree.n_classes != self.trees[index - index % self.n_trees].n_classes or not (
                    tree.n_categories is n_categories
                    or np.array_equal(tree.n_categories, n_categories)):
                raise ValueError("the trees differ in their features or classes")
            if (tree.tree.n_nodes != walked.n_nodes or tree.tree.n_extra != walked.n_extra
                    or (tree.tree.forks == NULL) != (walked.forks == NULL)):
                raise ValueError("the outputs differ in their tests")
            self.max_open = max(self.max_open, tree.tree.max_open)
            if not tree.tree.thresholds_only:
                self.thresholds_only = False
            if index % self.n_trees == 0:
                self.n_classes += tree.tree.n_classes
            n_nodes += tree.tree.n_nodes
            self.most_steps += tree.tree.depth if tree.tree.forks == NULL else tree.tree.n_nodes
        self.tile_rows = choose_tile_rows(
            (self.n_features + 1) * sizeof(int32_t) + (self.trees.n_classes + 1) * sizeof(double),
            n_nodes // len(trees) * sizeof(PackedNode) if self.n_trees > 1 else 0,
        )

    def fill(self, matrix, out, Py_ssize_t start, Py_ssize_t end, Stop stop=None, bint hard=False,
             bint settles=False, in_bag=None):
        """Write the results for rows `start` to `end` of a float matrix into those rows of `out`.

        An int32 `out` gets the node where the row ends in each tree. A float one gets the mean vote
        of the trees, by class. With several outputs, its memory is their matrices end to end.

        `settles` asks only that the greatest vote be the right class's. `in_bag` has a bit for each
        tree and row, set if that tree is not to vote.

        Return how often a row was taken down a tree, by which tests see what was spared.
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
            walk.settles = settles and self.n_outputs == 1 and in_bag is None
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
            return walk.n_walks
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
        walk.sums = <double**>(walk.waiting + self.max_open + 1)
        walk.ends = <const PackedNode**>(walk.sums + self.n_outputs)
        walk.n_votes = <int32_t*>(walk.ends + max(n_rows, <Py_ssize_t>MIN_ENDS))
        walk.twins = walk.n_votes + n_rows
        walk.walked.rows = walk.twins + n_rows
        walk.out_of_bag.rows = walk.walked.rows + n_rows + 2 * BYTE_BITS
        walk.bounds = <uint32_t*>(walk.out_of_bag.rows + n_rows + 2 * BYTE_BITS)
        walk.tile.keys, walk.tile.width = walk.bounds + n_rows, self.n_features + 1
        walk.first_stride, walk.thresholds_only = 2 * STRIDE, self.thresholds_only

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
            if walk.voting:
                write_votes(self, walk, <double*>results.buf)
            else:
                write_leaves(self, walk, <int32_t*>results.buf)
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
            list_walked(walk, False)
        PyBuffer_Release(&cells)
        if not in_range:
            raise ValueError("a category is out of range")
        return scratch, matrix


cdef inline Py_ssize_t walk_size(Ensemble ensemble, Py_ssize_t n_rows) noexcept nogil:
    """The size of the buffers that `lay_out` places, in words of 4 bytes."""
    return (2 * ensemble.n_classes + 4 * (ensemble.max_open + 1) + 2 * ensemble.n_outputs
            + 2 * max(n_rows, <Py_ssize_t>MIN_ENDS) + n_rows * (ensemble.n_features + 6)
            + 4 * BYTE_BITS)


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
