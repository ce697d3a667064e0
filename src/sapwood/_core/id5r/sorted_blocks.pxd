# One numeric feature at one node of an incremental tree: the rows that know it, by value and then
# by slot. They lie in blocks with their class counts, so a change moves only one block's rows, and
# a search opens only the blocks that could hold the best cut.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from ..criteria.criterion cimport Entropy, Sides, move_left, sides_cost, sides_of
from .row_store cimport Store, values_of
from ..util.memory cimport resize
from ..search.scan cimport Scan, offer
from ..util.sorting cimport last_up_to

cdef enum:
    GRAIN = 8  # a block's room is a multiple of this


cdef struct Block:
    # Followed by a count for each of the node's classes.
    double low, high
    int32_t* rows
    int32_t n, last_row


cdef struct Order:
    char* blocks
    int32_t n_blocks, feature


cdef struct Classes:
    # The classes of a node, by slot.
    int32_t* labels  # ascending
    int32_t* counts
    int32_t n, total


cdef inline Py_ssize_t slot_of(const Classes* classes, int32_t label) noexcept nogil:
    """The label's slot, or -1."""
    cdef int32_t slot = last_up_to(classes.labels, classes.n, label)
    return slot if classes.labels[slot] == label else -1


cdef inline size_t block_bytes(const Classes* classes) noexcept nogil:
    return sizeof(Block) + (classes.n + 1) // 2 * 8


cdef inline Block* block_at(const Order* order, const Classes* classes,
                            Py_ssize_t b) noexcept nogil:
    return <Block*>(order.blocks + b * block_bytes(classes))


cdef inline int32_t* counts_of(const Block* block) noexcept nogil:
    return <int32_t*>(block + 1)


cdef inline double value_at(Store store, const Order* order, int32_t row) noexcept nogil:
    return values_of(store, row)[order.feature]


cdef inline void free_order(Order* order, const Classes* classes) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(order.n_blocks):
        free(block_at(order, classes, b).rows)
    free(order.blocks)


cdef inline Block* open_blocks(Order* order, const Classes* classes, Py_ssize_t b,
                               Py_ssize_t n) except NULL nogil:
    """Put `n` empty blocks before block `b`."""
    cdef size_t size = block_bytes(classes)
    resize(<void**>&order.blocks, order.n_blocks + n, size)
    memmove(order.blocks + (b + n) * size, order.blocks + b * size, (order.n_blocks - b) * size)
    memset(order.blocks + b * size, 0, n * size)
    order.n_blocks += n
    return block_at(order, classes, b)


cdef inline void note_ends(Store store, const Order* order, Block* block) noexcept nogil:
    block.last_row = block.rows[block.n - 1]
    block.low = value_at(store, order, block.rows[0])
    block.high = value_at(store, order, block.last_row)


cdef inline int fill_block(Store store, const Order* order, Block* block, const int32_t* rows,
                           Py_ssize_t n) except -1 nogil:
    """Give an empty block its rows. Its counts are left to the caller."""
    resize(<void**>&block.rows, (n + GRAIN - 1) // GRAIN * GRAIN, sizeof(int32_t))
    memcpy(block.rows, rows, n * sizeof(int32_t))
    block.n = n
    note_ends(store, order, block)
    return 0


cdef inline int halve_block(Store store, Order* order, const Classes* classes,
                            Py_ssize_t b) except -1 nogil:
    cdef Block* upper = open_blocks(order, classes, b + 1, 1)
    cdef Block* lower = block_at(order, classes, b)
    cdef Py_ssize_t i, slot, half = lower.n // 2
    fill_block(store, order, upper, lower.rows + half, lower.n - half)
    lower.n = half
    note_ends(store, order, lower)
    for i in range(upper.n):
        slot = slot_of(classes, store.held[upper.rows[i]].label)
        counts_of(upper)[slot] += store.held[upper.rows[i]].copies
        counts_of(lower)[slot] -= store.held[upper.rows[i]].copies
    return 0


cdef inline bint precedes(double value, int32_t row, double other,
                          int32_t other_row) noexcept nogil:
    return (value < other) | ((value == other) & (row < other_row))


cdef inline int change_order(Store store, Order* order, const Classes* classes, int32_t row,
                             Py_ssize_t slot, int32_t change, int presence,
                             Py_ssize_t block_size) except -1 nogil:
    """Add to a row's copies. `presence` is 1 if the row arrives, -1 if it leaves, or else 0."""
    cdef double value = value_at(store, order, row)
    cdef Py_ssize_t middle, b = 0, i = 0, end = order.n_blocks - 1
    cdef Block* block
    if end < 0:
        open_blocks(order, classes, 0, 1)
    while b < end:
        middle = (b + end) >> 1
        block = block_at(order, classes, middle)
        if precedes(block.high, block.last_row, value, row):
            b = middle + 1
        else:
            end = middle
    block = block_at(order, classes, b)
    counts_of(block)[slot] += change
    if presence > 0:
        end = block.n
        while i < end:
            middle = (i + end) >> 1
            if precedes(value_at(store, order, block.rows[middle]), block.rows[middle], value, row):
                i = middle + 1
            else:
                end = middle
        if block.n % GRAIN == 0:
            resize(<void**>&block.rows, block.n + GRAIN, sizeof(int32_t))
        memmove(block.rows + i + 1, block.rows + i, (block.n - i) * sizeof(int32_t))
        block.rows[i] = row
    elif presence < 0:
        while block.rows[i] != row:
            i += 1
        memmove(block.rows + i, block.rows + i + 1, (block.n - i - 1) * sizeof(int32_t))
    block.n += presence
    if block.n == 0:
        free(block.rows)
        order.n_blocks -= 1
        memmove(block, block_at(order, classes, b + 1), (order.n_blocks - b) * block_bytes(classes))
    elif presence and (i == 0 or i >= block.n - 1):
        note_ends(store, order, block)
    if presence > 0 and block.n >= 2 * block_size:
        halve_block(store, order, classes, b)
    return 0


cdef inline int64_t place_after(Py_ssize_t b, Py_ssize_t i) noexcept nogil:
    return (<int64_t>b << 32) | i


cdef inline double both_sides(Entropy entropy, const Classes* classes, int32_t left) noexcept nogil:
    return entropy.table[left] + entropy.table[classes.total - left]


cdef inline double pass_block(Entropy entropy, const Classes* classes, const Block* block,
                              Sides* sides, int32_t* left) noexcept nogil:
    """Move a block to the left side, and return the least that a cut inside it could cost.

    The cost is a convex function of the left side's weight plus a concave one of each class's.
    With a tangent in place of the first, each class is least with all its rows on one side.
    """
    cdef const int32_t* counts = counts_of(block)
    cdef int32_t c, weight = 0, before = <int32_t>sides.left
    for c in range(classes.n):
        weight += counts[c]
    cdef int32_t touch = before + weight // 2
    cdef double height = both_sides(entropy, classes, touch)
    cdef double slope = both_sides(entropy, classes, touch + 1) - height
    cdef double earlier, terms = sides.left_terms + sides.right_terms
    cdef double bound = height - slope * (touch - before) - terms
    for c in range(classes.n):
        if counts[c]:
            move_left(entropy, sides, left, classes.counts, classes.n, c, counts[c])
            earlier, terms = terms, sides.left_terms + sides.right_terms
            bound += min(earlier - terms + slope * counts[c], 0.0)
    return bound if block.low < block.high else INFINITY


cdef inline void sweep_block(Store store, Entropy entropy, const Order* order,
                             const Classes* classes, Py_ssize_t b, int32_t* left,
                             Scan* scan) noexcept nogil:
    cdef const Block* block = block_at(order, classes, b)
    cdef Sides sides = sides_of(entropy, left, <const int32_t*>classes.counts, classes.n)
    cdef Py_ssize_t i
    cdef int32_t row
    cdef double cost
    for i in range(block.n):
        row = block.rows[i]
        move_left(entropy, &sides, left, classes.counts, classes.n,
                  slot_of(classes, store.held[row].label), store.held[row].copies)
        cost = sides_cost(entropy, &sides, row)
        if (cost < scan.limit and i + 1 < block.n
                and value_at(store, order, row) < value_at(store, order, block.rows[i + 1])):
            offer(scan, cost, place_after(b, i), 0)


cdef inline void offer_cuts(Store store, Entropy entropy, const Order* order,
                            const Classes* classes, int32_t* left, double* bounds, double margin,
                            bint split_missing, Scan* scan) noexcept nogil:
    """Leave the best cut in `scan`. Rows that miss the value stay on the right.

    With `split_missing` they may be alone there, and the cut's place is then INT64_MAX.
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


cdef inline double value_beside(Store store, const Order* order, const Classes* classes,
                                int64_t place, bint above) noexcept nogil:
    cdef const Block* block = block_at(order, classes, place >> 32)
    cdef Py_ssize_t i = <int32_t>place + above
    if i == block.n:
        return block_at(order, classes, (place >> 32) + 1).low
    return value_at(store, order, block.rows[i])
