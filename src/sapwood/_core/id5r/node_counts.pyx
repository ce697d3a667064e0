"""What a node of an incremental tree keeps: its class counts by the value of every feature.

Scores are worked out afresh from those exact counts, with the batch grower's criterion and tie
rule, so the best test never depends on the order in which rows came and went.
"""

cimport cython
from libc.math cimport INFINITY, log2, sqrt
from libc.stdint cimport INT64_MAX, UINT32_MAX, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from ..criteria.criterion cimport impurity, impurity_of, term
from .row_store cimport values_of
from ..util.memory cimport reserve, resize
from ..search.nominal cimport Group, make_groups
from .sorted_blocks cimport (
    Block, block_at, change_order, counts_of, fill_block, free_order, offer_cuts, open_blocks,
    slot_of, value_beside,
)
from ..tree.constants cimport AUTO, TIE
from ..search.scan cimport Sample, Scan, offer
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys, sort_values
from ..criteria.class_counts cimport add_rows, close_tally, make_tally, open_tally
from ..grow.thresholds cimport midpoint

cdef enum:
    TABLE_CELLS = 1 << 14
    # Entering a row costs as much as counting this many anew, and sorting one as sifting them.
    BULK_RATIO = 8


@cython.no_gc_clear
cdef class Desk:
    """The buffers of one incremental tree."""

    def __cinit__(self, Store store not None):
        self.store = store

    cdef int make_room(self, Py_ssize_t n_added) except -1:
        cdef Py_ssize_t j, n = self.store.total + n_added + 2
        cdef Py_ssize_t n_classes = self.store.census[self.store.n_features].room
        cdef Scratch scratch
        cdef double* table
        if n > self.log_room:
            n, scratch = n + n // 2, Scratch()
            table = <double*>scratch.take(n, sizeof(double))
            for j in range(n):
                table[j] = j * log2(max(j, 1))
            self.logs, self.log_room, self.entropy.table = scratch, n, table
        n = self.store.n_slots + n_added + 2
        if n <= self.row_room and n_classes <= self.class_room:
            return 0
        n, scratch, self.row_room = n + n // 2, Scratch(), 0
        self.scratch = scratch
        make_tally(&self.tally, n_classes, scratch)
        self.buffers.keys = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.buffers.spare = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.buffers.table_size = min(8 * n, <Py_ssize_t>TABLE_CELLS)
        self.buffers.table = scratch.take(self.buffers.table_size, sizeof(int32_t))
        self.buffers.bin_rows = <uint32_t*>scratch.take(self.buffers.table_size, sizeof(uint32_t))
        self.buffers.left = scratch.take(n_classes, sizeof(int32_t))
        self.groups.group = <Group*>scratch.take(n, sizeof(Group))
        self.groups.cell_label = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.groups.cell_weight = scratch.take(n, sizeof(int32_t))
        self.rows = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.labels = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.weights = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.codes = <uint32_t*>scratch.take(n, sizeof(uint32_t))
        self.numbers = <double*>scratch.take(n, sizeof(double))
        self.marks = <Mark*>scratch.take(n, sizeof(Mark))
        self.parts = <Ledger**>scratch.take(n, sizeof(Ledger*))
        self.row_room, self.class_room = n, n_classes
        return 0


cdef void count_classes(Desk desk, Py_ssize_t n_rows, Py_ssize_t n_parts) noexcept nogil:
    """Tally the first of the desk's `rows` and `parts`."""
    cdef Py_ssize_t i, c, n = n_rows
    cdef const Classes* classes
    for i in range(n_rows):
        desk.labels[i] = desk.store.held[desk.rows[i]].label
        desk.weights[i] = desk.store.held[desk.rows[i]].copies
    for i in range(n_parts):
        classes = &desk.parts[i].classes
        for c in range(classes.n):
            desk.labels[n], desk.weights[n] = classes.labels[c], classes.counts[c]
            n += classes.counts[c] > 0
    open_tally(&desk.tally)
    add_rows(&desk.tally, desk.labels, desk.weights, n)
    close_tally(&desk.tally, <int32_t*>desk.tally.counts)


cdef int count_categories(Desk desk, Ledger* ledger, int32_t feature, Py_ssize_t n_loose,
                          Py_ssize_t n_parts) except -1 nogil:
    """A part's cell counts as one heavy row."""
    cdef Py_ssize_t i, k, n = 0
    cdef const Cell* cell
    cdef Ledger* part
    cdef double value
    cdef Sample sample
    cdef Scan scan
    for i in range(n_loose):
        value = values_of(desk.store, desk.rows[i])[feature]
        if value == value:
            desk.codes[n] = <int32_t>value
            desk.labels[n] = desk.marks[desk.rows[i]].slot
            desk.weights[n] = desk.marks[desk.rows[i]].copies
            n += 1
    for i in range(n_parts):
        part = desk.parts[i]
        while part.cursor < part.n_cells and part.cells[part.cursor].feature == feature:
            cell = &part.cells[part.cursor]
            desk.codes[n], desk.weights[n] = cell.category, cell.count
            desk.labels[n] = desk.tally.slots[part.classes.labels[cell.slot]]
            part.cursor += 1
            n += 1
    if n == 0:
        return 0
    sample.low, sample.high, scan.min_rows = UINT32_MAX, 0, 1
    for i in range(n):
        sample.low, sample.high = min(sample.low, desk.codes[i]), max(sample.high, desk.codes[i])
    sample.table, sample.codes, sample.labels = NULL, desk.codes, desk.labels
    sample.n, sample.n_classes, sample.shares = n, ledger.classes.n, NULL
    make_groups(&scan, &sample, <const int32_t*>desk.weights, &desk.buffers, &desk.groups, AUTO)
    cdef const Group* group = desk.groups.group
    reserve(<void**>&ledger.cells, &ledger.cell_room, ledger.n_cells + group[desk.groups.n].start,
            sizeof(Cell))
    for i in range(desk.groups.n):
        for k in range(group[i].start, group[i + 1].start):
            ledger.cells[ledger.n_cells] = Cell(feature, group[i].category,
                                                desk.groups.cell_label[k],
                                                (<int32_t*>desk.groups.cell_weight)[k])
            ledger.n_cells += 1
    return 0


cdef Order* order_of(Desk desk, Ledger* ledger, Py_ssize_t feature) except NULL nogil:
    cdef int32_t j
    if ledger.orders == NULL:
        resize(<void**>&ledger.orders, desk.store.n_features, sizeof(Order))
        for j in range(desk.store.n_features):
            ledger.orders[j] = Order(NULL, 0, j)
    return &ledger.orders[feature]


cdef Py_ssize_t sift(Desk desk, const Ledger* parent, int32_t feature,
                     int32_t* out) noexcept nogil:
    """The marked rows, in the order that the parent has them."""
    cdef Py_ssize_t b, i, n = 0
    cdef const Mark* marks = desk.marks
    cdef const Block* block
    for b in range(parent.orders[feature].n_blocks if parent.orders else 0):
        block = block_at(&parent.orders[feature], &parent.classes, b)
        for i in range(block.n):
            out[n] = block.rows[i]
            n += marks[block.rows[i]].copies != 0
    return n


cdef int order_rows(Desk desk, Ledger* ledger, int32_t feature,
                    const Ledger* parent) except -1 nogil:
    """Without a parent, the desk's rows must ascend."""
    cdef int32_t* ordered = <int32_t*>desk.codes
    cdef Py_ssize_t i, b, start, end, n = ledger.n_rows
    if parent:
        n = sift(desk, parent, feature, ordered)
    else:
        for i in range(n):
            desk.numbers[i] = values_of(desk.store, desk.rows[i])[feature]
        n = sort_values(<const double*>desk.numbers, n, desk.buffers.keys, desk.buffers.spare)
        for i in range(n):
            ordered[i] = desk.rows[key_index(desk.buffers.keys[i])]
    if n == 0:
        return 0
    cdef Order* order = order_of(desk, ledger, feature)
    cdef Block* block
    open_blocks(order, &ledger.classes, 0, (n + ledger.block_size - 1) // ledger.block_size)
    for b in range(order.n_blocks):
        block = block_at(order, &ledger.classes, b)
        start, end = b * n // order.n_blocks, (b + 1) * n // order.n_blocks
        fill_block(desk.store, order, block, ordered + start, end - start)
        for i in range(start, end):
            counts_of(block)[desk.marks[ordered[i]].slot] += desk.marks[ordered[i]].copies
    return 0


cdef int make_ledger(Desk desk, Ledger** made, Py_ssize_t n_rows, Py_ssize_t n_loose,
                     Py_ssize_t n_parts, const Ledger* parent) except -1 nogil:
    """Count a node after `count_classes`: from loose rows and, if it has no numbers, from parts."""
    resize(<void**>made, 1, sizeof(Ledger) + 2 * desk.tally.n_classes * sizeof(int32_t))
    cdef Ledger* ledger = made[0]
    cdef Py_ssize_t i, k = desk.tally.n_classes
    cdef int32_t feature, row
    cdef const uint64_t* keys
    memset(ledger, 0, sizeof(Ledger))
    ledger.classes = Classes(<int32_t*>(ledger + 1), <int32_t*>(ledger + 1) + k, k,
                             <int32_t>desk.tally.total)
    memcpy(ledger.classes.labels, desk.tally.classes, k * sizeof(int32_t))
    memcpy(ledger.classes.counts, desk.tally.counts, k * sizeof(int32_t))
    ledger.n_rows, ledger.block_size = n_rows, max(<Py_ssize_t>sqrt(n_rows), 2 * k, 16)
    if parent and parent.n_rows > BULK_RATIO * n_rows:
        parent = NULL
    if not parent:
        for i in range(n_loose):
            desk.buffers.keys[i] = make_key(desk.rows[i], 0)
        keys = sort_keys(desk.buffers.keys, desk.buffers.spare, n_loose,
                         bit_length(desk.store.n_slots))
        for i in range(n_loose):
            desk.rows[i] = key_code(keys[i])
    for i in range(n_parts):
        desk.parts[i].cursor = 0
    for i in range(n_loose):
        row = desk.rows[i]
        desk.marks[row] = Mark(desk.tally.slots[desk.store.held[row].label],
                               desk.store.held[row].copies)
    for feature in range(desk.store.n_features):
        poll(desk, 4 * (n_loose + n_parts))
        if desk.store.census[feature].nominal:
            count_categories(desk, ledger, feature, n_loose, n_parts)
        elif desk.store.census[feature].n_known:
            order_rows(desk, ledger, feature, parent)
    for i in range(n_loose):
        desk.marks[desk.rows[i]].copies = 0
    if ledger.n_cells:
        resize(<void**>&ledger.cells, ledger.n_cells, sizeof(Cell))
        ledger.cell_room = ledger.n_cells
    return 0


cdef void drop_ledger(Desk desk, Ledger** ledger) noexcept nogil:
    cdef Py_ssize_t j
    if ledger[0] == NULL:
        return
    for j in range(desk.store.n_features if ledger[0].orders else 0):
        free_order(&ledger[0].orders[j], &ledger[0].classes)
    free(ledger[0].orders)
    free(ledger[0].cells)
    free(ledger[0])
    ledger[0] = NULL


cdef inline bint is_before(const Cell* cell, const Cell* other) noexcept nogil:
    cdef uint64_t key = make_key(cell.feature, cell.category)
    cdef uint64_t other_key = make_key(other.feature, other.category)
    return (key < other_key) | ((key == other_key) & (cell.slot < other.slot))


cdef inline Py_ssize_t seek(const Ledger* ledger, Py_ssize_t start, Cell wanted) noexcept nogil:
    """The first cell from `start` on that is not before the wanted one, which is usually near."""
    cdef Py_ssize_t middle, end, step = 8
    while start + step < ledger.n_cells and is_before(&ledger.cells[start + step], &wanted):
        start, step = start + step, 2 * step
    end = min(start + step, ledger.n_cells)
    while start < end:
        middle = (start + end) >> 1
        if is_before(&ledger.cells[middle], &wanted):
            start = middle + 1
        else:
            end = middle
    return start


cdef inline Py_ssize_t change_cell(Ledger* ledger, Py_ssize_t start, Cell change) except -1 nogil:
    """Return the cell's place."""
    cdef Py_ssize_t i = seek(ledger, start, change)
    if i == ledger.n_cells or is_before(&change, &ledger.cells[i]):
        reserve(<void**>&ledger.cells, &ledger.cell_room, ledger.n_cells + 1, sizeof(Cell))
        memmove(ledger.cells + i + 1, ledger.cells + i, (ledger.n_cells - i) * sizeof(Cell))
        ledger.cells[i] = change
        ledger.n_cells += 1
        return i
    ledger.cells[i].count += change.count
    if ledger.cells[i].count == 0:
        ledger.n_cells -= 1
        memmove(ledger.cells + i, ledger.cells + i + 1, (ledger.n_cells - i) * sizeof(Cell))
    return i


cdef int enter_row(Desk desk, Ledger** kept, int32_t row, int32_t change,
                   int presence) except -1 nogil:
    """See `change_order`. The ledger is dropped if it lacks the class, or is cheaper made anew."""
    cdef Ledger* ledger = kept[0]
    cdef const double* values = values_of(desk.store, row)
    cdef Py_ssize_t place = 0, slot = slot_of(&ledger.classes, desk.store.held[row].label)
    cdef int32_t feature
    ledger.n_changes += 1
    if slot < 0 or ledger.n_changes > 1 + ledger.n_rows // BULK_RATIO:
        drop_ledger(desk, kept)
        return 0
    ledger.classes.counts[slot] += change
    ledger.classes.total += change
    for feature in range(desk.store.n_features):
        if values[feature] != values[feature]:
            continue
        if desk.store.census[feature].nominal:
            place = change_cell(ledger, place,
                                Cell(feature, <int32_t>values[feature], slot, change))
        else:
            change_order(desk.store, order_of(desk, ledger, feature), &ledger.classes, row, slot,
                         change, presence, ledger.block_size)
    return poll(desk, 16 * desk.store.n_features)


cdef Py_ssize_t offer_categories(Desk desk, const Ledger* ledger, int32_t feature, Py_ssize_t i,
                                 Scan* scan) noexcept nogil:
    """Offer a branch for each category, from cell `i` on. Return the next feature's first cell."""
    cdef int32_t* missing = <int32_t*>desk.buffers.left
    cdef const Cell* cells = ledger.cells
    cdef int32_t category, weight, n_missing = ledger.classes.total, n_branches = 0
    cdef double terms, cost = 0
    memcpy(missing, ledger.classes.counts, ledger.classes.n * sizeof(int32_t))
    while i < ledger.n_cells and cells[i].feature == feature:
        category, weight, terms = cells[i].category, 0, 0
        while i < ledger.n_cells and cells[i].feature == feature and cells[i].category == category:
            weight += cells[i].count
            terms += term(desk.entropy, cells[i].count)
            missing[cells[i].slot] -= cells[i].count
            i += 1
        cost += impurity(desk.entropy, weight, terms)
        n_missing -= weight
        n_branches += 1
    if n_missing:
        cost += impurity_of(desk.entropy, <const int32_t*>missing, ledger.classes.n)
    if n_branches + (n_missing > 0) > 1 and cost < scan.limit:
        offer(scan, cost, 0, 0)
    return i


cdef int choose_test(Desk desk, Ledger* ledger, int32_t favourite, Choice* best) except -1 nogil:
    """The node's best test. A numeric `favourite` is scored first, to spare the others work."""
    cdef double margin = 1000 * TIE * ledger.classes.total, ceiling = INFINITY
    cdef Py_ssize_t turn, cell = 0
    cdef const Order* order
    cdef int32_t feature
    cdef Scan scan
    best[0], ledger.n_changes = Choice(-1, 0, 0, 0), 0
    scan.slack, scan.missing_left = TIE * ledger.classes.total, False
    for turn in range(-1, desk.store.n_features):
        feature = favourite if turn < 0 else turn
        if feature < 0:
            continue
        scan.cost = scan.limit = scan.ceiling = ceiling
        scan.place, order = -1, NULL
        if desk.store.census[feature].nominal:
            if turn >= 0:
                cell = offer_categories(desk, ledger, feature, cell, &scan)
        elif ledger.orders:
            order = &ledger.orders[feature]
            offer_cuts(desk.store, desk.entropy, order, &ledger.classes,
                       <int32_t*>desk.buffers.left, desk.numbers, margin, desk.split_missing,
                       &scan)
            poll(desk, ledger.n_rows)
        if scan.place < 0:
            continue
        if turn < 0:
            ceiling = scan.cost + margin
            continue
        best.feature, ceiling = feature, scan.cost - scan.slack
        if order and scan.place == INT64_MAX:
            best.low = best.high = best.cut = INFINITY
        elif order:
            best.low = value_beside(desk.store, order, &ledger.classes, scan.place, False)
            best.high = value_beside(desk.store, order, &ledger.classes, scan.place, True)
            best.cut = midpoint(best.low, best.high)
    return poll(desk, ledger.n_cells)
