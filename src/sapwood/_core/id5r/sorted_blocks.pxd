# One numeric feature at one node of an incremental tree: its rows in order, and their best cut.
#
# order  the rows that have a value for the feature, sorted by value and then by row.
# block  a run of the order, with its class counts. A change moves only one block's rows, and a
#        search sweeps only the blocks that could hold the best cut.
# slot   a class's index among the classes of the node.
# place  names a cut by the last row on its left: the block's index, then the row's index in it.
# cost   the entropy of the branches, each times its weight. The best cut has the least.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from ..criteria.entropy cimport Entropy
from ..criteria.sweep cimport Sides, move_left, sides_cost, sides_of
from ..search.scan cimport Scan, offer
from ..util.memory cimport resize
from ..util.sorting cimport last_up_to
from .row_store cimport RowStore, values_of

cdef enum:
    BLOCK_STEP = 8   # a block's array of rows grows by this many
    INDEX_BITS = 32  # the low bits of a place, which hold the index in the block


cdef struct Block:
    # Followed in memory by an int32_t count for each slot: see `counts_of`.
    double low, high   # the first and last row's values
    int32_t* rows
    int32_t n          # the length of `rows`
    int32_t last_row   # with `high`, the key by which a row's block is found


cdef struct SortedRows:
    char* blocks       # each takes `block_bytes`: see `block_at`
    int32_t n_blocks, feature


cdef struct NodeClasses:
    int32_t* labels    # by slot, ascending
    int32_t* counts    # by slot; 0 for a class whose rows have all left
    int32_t n          # the number of slots
    int32_t total      # the sum of `counts`


cdef inline Py_ssize_t slot_of(const NodeClasses* classes, int32_t label) noexcept nogil:
    """The label's slot, or -1."""
    cdef int32_t slot = last_up_to(classes.labels, classes.n, label)
    return slot if classes.labels[slot] == label else -1


cdef inline size_t block_bytes(const NodeClasses* classes) noexcept nogil:
    """The size of a block with its counts, rounded up to keep the next one aligned."""
    return sizeof(Block) + (classes.n + 1) // 2 * sizeof(double)


cdef inline Block* block_at(const SortedRows* order, const NodeClasses* classes,
                            Py_ssize_t b) noexcept nogil:
    return <Block*>(order.blocks + b * block_bytes(classes))


cdef inline int32_t* counts_of(const Block* block) noexcept nogil:
    return <int32_t*>(block + 1)


cdef inline double value_at(RowStore store, const SortedRows* order, int32_t row) noexcept nogil:
    return values_of(store, row)[order.feature]


cdef inline void free_order(SortedRows* order, const NodeClasses* classes) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(order.n_blocks):
        free(block_at(order, classes, b).rows)
    free(order.blocks)


cdef inline Block* insert_blocks(SortedRows* order, const NodeClasses* classes, Py_ssize_t b,
                                 Py_ssize_t n) except NULL nogil:
    """Put `n` empty blocks before block `b`, and return the first. Any block may move."""
    cdef size_t size = block_bytes(classes)
    resize(<void**>&order.blocks, order.n_blocks + n, size)
    memmove(order.blocks + (b + n) * size, order.blocks + b * size, (order.n_blocks - b) * size)
    memset(order.blocks + b * size, 0, n * size)
    order.n_blocks += n
    return block_at(order, classes, b)


cdef inline void update_ends(RowStore store, const SortedRows* order, Block* block) noexcept nogil:
    """Set `low`, `high` and `last_row` from the rows of a block that has some."""
    block.last_row = block.rows[block.n - 1]
    block.low = value_at(store, order, block.rows[0])
    block.high = value_at(store, order, block.last_row)


cdef inline int fill_block(RowStore store, const SortedRows* order, Block* block,
                           const int32_t* rows, Py_ssize_t n) except -1 nogil:
    """Give an empty block its rows. Its counts are left to the caller."""
    resize(<void**>&block.rows, (n + BLOCK_STEP - 1) // BLOCK_STEP * BLOCK_STEP, sizeof(int32_t))
    memcpy(block.rows, rows, n * sizeof(int32_t))
    block.n = n
    update_ends(store, order, block)
    return 0


cdef inline int split_block(RowStore store, SortedRows* order, const NodeClasses* classes,
                            Py_ssize_t b) except -1 nogil:
    """Move the upper half of block `b`, with its counts, to a new block after it."""
    cdef Block* upper = insert_blocks(order, classes, b + 1, 1)
    cdef Block* lower = block_at(order, classes, b)
    cdef Py_ssize_t i, slot, half = lower.n // 2
    fill_block(store, order, upper, lower.rows + half, lower.n - half)
    lower.n = half
    update_ends(store, order, lower)
    for i in range(upper.n):
        slot = slot_of(classes, store.entries[upper.rows[i]].label)
        counts_of(upper)[slot] += store.entries[upper.rows[i]].copies
        counts_of(lower)[slot] -= store.entries[upper.rows[i]].copies
    return 0


cdef inline bint precedes(double value, int32_t row, double other,
                          int32_t other_row) noexcept nogil:
    return (value < other) | ((value == other) & (row < other_row))


cdef inline int update_order(RowStore store, SortedRows* order, const NodeClasses* classes,
                             int32_t row, Py_ssize_t slot, int32_t change, int row_change,
                             Py_ssize_t block_size) except -1 nogil:
    """Add `change` to the copies of a row that has a value, and whose class is at `slot`.

    `row_change` is 1 if the row joins the order, -1 if it leaves, and otherwise 0. A block that
    empties is removed, and one that reaches twice `block_size` is split.
    """
    cdef double value = value_at(store, order, row)
    cdef Py_ssize_t middle, b = 0, i = 0, end = order.n_blocks - 1
    cdef Block* block
    if end < 0:
        insert_blocks(order, classes, 0, 1)
    while b < end:
        middle = (b + end) >> 1
        block = block_at(order, classes, middle)
        if precedes(block.high, block.last_row, value, row):
            b = middle + 1
        else:
            end = middle
    block = block_at(order, classes, b)
    counts_of(block)[slot] += change
    if row_change > 0:
        end = block.n
        while i < end:
            middle = (i + end) >> 1
            if precedes(value_at(store, order, block.rows[middle]), block.rows[middle], value, row):
                i = middle + 1
            else:
                end = middle
        if block.n % BLOCK_STEP == 0:
            resize(<void**>&block.rows, block.n + BLOCK_STEP, sizeof(int32_t))
        memmove(block.rows + i + 1, block.rows + i, (block.n - i) * sizeof(int32_t))
        block.rows[i] = row
    elif row_change < 0:
        while block.rows[i] != row:
            i += 1
        memmove(block.rows + i, block.rows + i + 1, (block.n - i - 1) * sizeof(int32_t))
    block.n += row_change
    if block.n == 0:
        free(block.rows)
        order.n_blocks -= 1
        memmove(block, block_at(order, classes, b + 1), (order.n_blocks - b) * block_bytes(classes))
    elif row_change and (i == 0 or i >= block.n - 1):
        update_ends(store, order, block)
    if row_change > 0 and block.n >= 2 * block_size:
        split_block(store, order, classes, b)
    return 0


cdef inline int64_t place_after(Py_ssize_t b, Py_ssize_t i) noexcept nogil:
    return (<int64_t>b << INDEX_BITS) | i


cdef inline double weight_terms(Entropy entropy, const NodeClasses* classes,
                                int32_t left) noexcept nogil:
    """The part of a cut's cost that depends only on the weights of its two sides."""
    return entropy.table[left] + entropy.table[classes.total - left]


cdef inline double pass_block(Entropy entropy, const NodeClasses* classes, const Block* block,
                              Sides* sides, int32_t* left) noexcept nogil:
    """Move a block to the left side, and return the least that a cut inside it could cost.

    The cost is a convex function of the left side's weight plus a concave one of each class's.
    With a tangent in place of the first, each class is least with all its rows on one side.
    """
    cdef const int32_t* counts = counts_of(block)
    cdef int32_t c, weight = 0, before = <int32_t>sides.left
    for c in range(classes.n):
        weight += counts[c]
    cdef int32_t tangent_at = before + weight // 2
    cdef double height = weight_terms(entropy, classes, tangent_at)
    cdef double slope = weight_terms(entropy, classes, tangent_at + 1) - height
    cdef double earlier, terms = sides.left_terms + sides.right_terms
    cdef double bound = height - slope * (tangent_at - before) - terms
    for c in range(classes.n):
        if counts[c]:
            move_left(entropy, sides, left, classes.counts, classes.n, c, counts[c])
            earlier, terms = terms, sides.left_terms + sides.right_terms
            bound += min(earlier - terms + slope * counts[c], 0.0)
    return bound if block.low < block.high else INFINITY


cdef inline void sweep_block(RowStore store, Entropy entropy, const SortedRows* order,
                             const NodeClasses* classes, Py_ssize_t b, int32_t* left,
                             Scan* scan) noexcept nogil:
    """Offer every cut inside block `b`.

    `left` must hold the class counts of the blocks before it, and gains those of this one.
    """
    cdef const Block* block = block_at(order, classes, b)
    cdef Sides sides = sides_of(entropy, left, <const int32_t*>classes.counts, classes.n)
    cdef Py_ssize_t i
    cdef int32_t row
    cdef double cost
    for i in range(block.n):
        row = block.rows[i]
        move_left(entropy, &sides, left, classes.counts, classes.n,
                  slot_of(classes, store.entries[row].label), store.entries[row].copies)
        cost = sides_cost(entropy, &sides, row)
        if (cost < scan.limit and i + 1 < block.n
                and value_at(store, order, row) < value_at(store, order, block.rows[i + 1])):
            offer(scan, cost, place_after(b, i), 0)


cdef inline void offer_cuts(RowStore store, Entropy entropy, const SortedRows* order,
                            const NodeClasses* classes, int32_t* left, double* bounds,
                            double margin, bint split_missing, Scan* scan) noexcept nogil:
    """Leave the best cut in `scan`. Rows that miss the value stay on the right.

    With `split_missing` they may be alone there, and the cut's place is then INT64_MAX. `left` is
    scratch for each slot, and `bounds` for each block. Bounds are lowered by `margin`, so that
    rounding cannot hide a cut that wins or ties.
    """
    cdef Py_ssize_t b, c, done = 0
    cdef const Block* block
    cdef double cost = INFINITY
    memset(left, 0, classes.n * sizeof(int32_t))
    cdef Sides sides = sides_of(entropy, left, <const int32_t*>classes.counts, classes.n)
    for b in range(order.n_blocks):
        block = block_at(order, classes, b)
        bounds[b] = pass_block(entropy, classes, block, &sides, left) - margin
        cost = sides_cost(entropy, &sides, block.n)
        if (cost < scan.limit and b + 1 < order.n_blocks
                and block.high < block_at(order, classes, b + 1).low):
            offer(scan, cost, place_after(b, block.n - 1), 0)
    if split_missing and 0 < sides.left < classes.total and cost < scan.limit:
        offer(scan, cost, INT64_MAX, 0)
    memset(left, 0, classes.n * sizeof(int32_t))
    for b in range(order.n_blocks):
        if bounds[b] < scan.limit:
            while done < b:
                for c in range(classes.n):
                    left[c] += counts_of(block_at(order, classes, done))[c]
                done += 1
            sweep_block(store, entropy, order, classes, b, left, scan)
            done += 1


cdef inline double value_beside(RowStore store, const SortedRows* order, const NodeClasses* classes,
                                int64_t place, bint above) noexcept nogil:
    """The value just below the cut at `place` or, if `above`, just above it."""
    cdef const Block* block = block_at(order, classes, place >> INDEX_BITS)
    cdef Py_ssize_t i = <int32_t>place
    if above:
        i += 1
    if i == block.n:
        return block_at(order, classes, (place >> INDEX_BITS) + 1).low
    return value_at(store, order, block.rows[i])
