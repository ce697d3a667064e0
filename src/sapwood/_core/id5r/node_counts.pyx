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
from ..search.scan cimport FeatureSlice, Scan, offer
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys, sort_values
from ..criteria.class_counts cimport add_rows, close_summary, make_summary, open_summary
from ..grow.thresholds cimport midpoint

cdef enum:
    TABLE_CELLS = 1 << 14
    # Entering a row costs as much as counting this many anew, and sorting one as sifting them.
    BULK_RATIO = 8


@cython.no_gc_clear
cdef class Workspace:
    """The buffers of one incremental tree."""

    def __cinit__(self, Store store not None):
        self.store = store

    cdef int ensure_capacity(self, Py_ssize_t n_added) except -1:
        cdef Py_ssize_t j, n = self.store.total + n_added + 2
        cdef Py_ssize_t n_classes = self.store.census[self.store.n_features].room
        cdef Scratch scratch
        cdef double* table
        if n > self.log_capacity:
            n, scratch = n + n // 2, Scratch()
            table = <double*>scratch.take(n, sizeof(double))
            for j in range(n):
                table[j] = j * log2(max(j, 1))
            self.logs, self.log_capacity, self.entropy.table = scratch, n, table
        n = self.store.n_slots + n_added + 2
        if n <= self.row_capacity and n_classes <= self.class_capacity:
            return 0
        n, scratch, self.row_capacity = n + n // 2, Scratch(), 0
        self.scratch = scratch
        make_summary(&self.summary, n_classes, scratch)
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
        self.parts = <NodeCounts**>scratch.take(n, sizeof(NodeCounts*))
        self.row_capacity, self.class_capacity = n, n_classes
        return 0


cdef void count_classes(Workspace workspace, Py_ssize_t n_rows, Py_ssize_t n_parts) noexcept nogil:
    """NodeSummary the first of the workspace's `rows` and `parts`."""
    cdef Py_ssize_t i, c, n = n_rows
    cdef const Classes* classes
    for i in range(n_rows):
        workspace.labels[i] = workspace.store.held[workspace.rows[i]].label
        workspace.weights[i] = workspace.store.held[workspace.rows[i]].copies
    for i in range(n_parts):
        classes = &workspace.parts[i].classes
        for c in range(classes.n):
            workspace.labels[n], workspace.weights[n] = classes.labels[c], classes.counts[c]
            n += classes.counts[c] > 0
    open_summary(&workspace.summary)
    add_rows(&workspace.summary, workspace.labels, workspace.weights, n)
    close_summary(&workspace.summary, <int32_t*>workspace.summary.counts)


cdef int count_categories(Workspace workspace, NodeCounts* ledger, int32_t feature, Py_ssize_t n_loose,
                          Py_ssize_t n_parts) except -1 nogil:
    """A part's cell counts as one heavy row."""
    cdef Py_ssize_t i, k, n = 0
    cdef const Cell* cell
    cdef NodeCounts* part
    cdef double value
    cdef FeatureSlice sample
    cdef Scan scan
    for i in range(n_loose):
        value = values_of(workspace.store, workspace.rows[i])[feature]
        if value == value:
            workspace.codes[n] = <int32_t>value
            workspace.labels[n] = workspace.marks[workspace.rows[i]].slot
            workspace.weights[n] = workspace.marks[workspace.rows[i]].copies
            n += 1
    for i in range(n_parts):
        part = workspace.parts[i]
        while part.cursor < part.n_cells and part.cells[part.cursor].feature == feature:
            cell = &part.cells[part.cursor]
            workspace.codes[n], workspace.weights[n] = cell.category, cell.count
            workspace.labels[n] = workspace.summary.slots[part.classes.labels[cell.slot]]
            part.cursor += 1
            n += 1
    if n == 0:
        return 0
    sample.low, sample.high, scan.min_rows = UINT32_MAX, 0, 1
    for i in range(n):
        sample.low, sample.high = min(sample.low, workspace.codes[i]), max(sample.high, workspace.codes[i])
    sample.table, sample.codes, sample.labels = NULL, workspace.codes, workspace.labels
    sample.n, sample.n_classes, sample.weighted_targets = n, ledger.classes.n, NULL
    make_groups(&scan, &sample, <const int32_t*>workspace.weights, &workspace.buffers, &workspace.groups, AUTO)
    cdef const Group* group = workspace.groups.group
    reserve(<void**>&ledger.cells, &ledger.cell_capacity, ledger.n_cells + group[workspace.groups.n].start,
            sizeof(Cell))
    for i in range(workspace.groups.n):
        for k in range(group[i].start, group[i + 1].start):
            ledger.cells[ledger.n_cells] = Cell(feature, group[i].category,
                                                workspace.groups.cell_label[k],
                                                (<int32_t*>workspace.groups.cell_weight)[k])
            ledger.n_cells += 1
    return 0


cdef Order* order_of(Workspace workspace, NodeCounts* ledger, Py_ssize_t feature) except NULL nogil:
    cdef int32_t j
    if ledger.orders == NULL:
        resize(<void**>&ledger.orders, workspace.store.n_features, sizeof(Order))
        for j in range(workspace.store.n_features):
            ledger.orders[j] = Order(NULL, 0, j)
    return &ledger.orders[feature]


cdef Py_ssize_t sift(Workspace workspace, const NodeCounts* parent, int32_t feature,
                     int32_t* out) noexcept nogil:
    """The marked rows, in the order that the parent has them."""
    cdef Py_ssize_t b, i, n = 0
    cdef const Mark* marks = workspace.marks
    cdef const Block* block
    for b in range(parent.orders[feature].n_blocks if parent.orders else 0):
        block = block_at(&parent.orders[feature], &parent.classes, b)
        for i in range(block.n):
            out[n] = block.rows[i]
            n += marks[block.rows[i]].copies != 0
    return n


cdef int order_rows(Workspace workspace, NodeCounts* ledger, int32_t feature,
                    const NodeCounts* parent) except -1 nogil:
    """Without a parent, the workspace's rows must ascend."""
    cdef int32_t* ordered = <int32_t*>workspace.codes
    cdef Py_ssize_t i, b, start, end, n = ledger.n_rows
    if parent:
        n = sift(workspace, parent, feature, ordered)
    else:
        for i in range(n):
            workspace.numbers[i] = values_of(workspace.store, workspace.rows[i])[feature]
        n = sort_values(<const double*>workspace.numbers, n, workspace.buffers.keys, workspace.buffers.spare)
        for i in range(n):
            ordered[i] = workspace.rows[key_index(workspace.buffers.keys[i])]
    if n == 0:
        return 0
    cdef Order* order = order_of(workspace, ledger, feature)
    cdef Block* block
    open_blocks(order, &ledger.classes, 0, (n + ledger.block_size - 1) // ledger.block_size)
    for b in range(order.n_blocks):
        block = block_at(order, &ledger.classes, b)
        start, end = b * n // order.n_blocks, (b + 1) * n // order.n_blocks
        fill_block(workspace.store, order, block, ordered + start, end - start)
        for i in range(start, end):
            counts_of(block)[workspace.marks[ordered[i]].slot] += workspace.marks[ordered[i]].copies
    return 0


cdef int make_ledger(Workspace workspace, NodeCounts** made, Py_ssize_t n_rows, Py_ssize_t n_loose,
                     Py_ssize_t n_parts, const NodeCounts* parent) except -1 nogil:
    """Count a node after `count_classes`: from loose rows and, if it has no numbers, from parts."""
    resize(<void**>made, 1, sizeof(NodeCounts) + 2 * workspace.summary.n_classes * sizeof(int32_t))
    cdef NodeCounts* ledger = made[0]
    cdef Py_ssize_t i, k = workspace.summary.n_classes
    cdef int32_t feature, row
    cdef const uint64_t* keys
    memset(ledger, 0, sizeof(NodeCounts))
    ledger.classes = Classes(<int32_t*>(ledger + 1), <int32_t*>(ledger + 1) + k, k,
                             <int32_t>workspace.summary.total)
    memcpy(ledger.classes.labels, workspace.summary.classes, k * sizeof(int32_t))
    memcpy(ledger.classes.counts, workspace.summary.counts, k * sizeof(int32_t))
    ledger.n_rows, ledger.block_size = n_rows, max(<Py_ssize_t>sqrt(n_rows), 2 * k, 16)
    if parent and parent.n_rows > BULK_RATIO * n_rows:
        parent = NULL
    if not parent:
        for i in range(n_loose):
            workspace.buffers.keys[i] = make_key(workspace.rows[i], 0)
        keys = sort_keys(workspace.buffers.keys, workspace.buffers.spare, n_loose,
                         bit_length(workspace.store.n_slots))
        for i in range(n_loose):
            workspace.rows[i] = key_code(keys[i])
    for i in range(n_parts):
        workspace.parts[i].cursor = 0
    for i in range(n_loose):
        row = workspace.rows[i]
        workspace.marks[row] = Mark(workspace.summary.slots[workspace.store.held[row].label],
                               workspace.store.held[row].copies)
    for feature in range(workspace.store.n_features):
        poll(workspace, 4 * (n_loose + n_parts))
        if workspace.store.census[feature].nominal:
            count_categories(workspace, ledger, feature, n_loose, n_parts)
        elif workspace.store.census[feature].n_known:
            order_rows(workspace, ledger, feature, parent)
    for i in range(n_loose):
        workspace.marks[workspace.rows[i]].copies = 0
    if ledger.n_cells:
        resize(<void**>&ledger.cells, ledger.n_cells, sizeof(Cell))
        ledger.cell_capacity = ledger.n_cells
    return 0


cdef void drop_ledger(Workspace workspace, NodeCounts** ledger) noexcept nogil:
    cdef Py_ssize_t j
    if ledger[0] == NULL:
        return
    for j in range(workspace.store.n_features if ledger[0].orders else 0):
        free_order(&ledger[0].orders[j], &ledger[0].classes)
    free(ledger[0].orders)
    free(ledger[0].cells)
    free(ledger[0])
    ledger[0] = NULL


cdef inline bint is_before(const Cell* cell, const Cell* other) noexcept nogil:
    cdef uint64_t key = make_key(cell.feature, cell.category)
    cdef uint64_t other_key = make_key(other.feature, other.category)
    return (key < other_key) | ((key == other_key) & (cell.slot < other.slot))


cdef inline Py_ssize_t seek(const NodeCounts* ledger, Py_ssize_t start, Cell wanted) noexcept nogil:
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


cdef inline Py_ssize_t change_cell(NodeCounts* ledger, Py_ssize_t start, Cell change) except -1 nogil:
    """Return the cell's place."""
    cdef Py_ssize_t i = seek(ledger, start, change)
    if i == ledger.n_cells or is_before(&change, &ledger.cells[i]):
        reserve(<void**>&ledger.cells, &ledger.cell_capacity, ledger.n_cells + 1, sizeof(Cell))
        memmove(ledger.cells + i + 1, ledger.cells + i, (ledger.n_cells - i) * sizeof(Cell))
        ledger.cells[i] = change
        ledger.n_cells += 1
        return i
    ledger.cells[i].count += change.count
    if ledger.cells[i].count == 0:
        ledger.n_cells -= 1
        memmove(ledger.cells + i, ledger.cells + i + 1, (ledger.n_cells - i) * sizeof(Cell))
    return i


cdef int enter_row(Workspace workspace, NodeCounts** kept, int32_t row, int32_t change,
                   int presence) except -1 nogil:
    """See `change_order`. The ledger is dropped if it lacks the class, or is cheaper made anew."""
    cdef NodeCounts* ledger = kept[0]
    cdef const double* values = values_of(workspace.store, row)
    cdef Py_ssize_t place = 0, slot = slot_of(&ledger.classes, workspace.store.held[row].label)
    cdef int32_t feature
    ledger.n_changes += 1
    if slot < 0 or ledger.n_changes > 1 + ledger.n_rows // BULK_RATIO:
        drop_ledger(workspace, kept)
        return 0
    ledger.classes.counts[slot] += change
    ledger.classes.total += change
    for feature in range(workspace.store.n_features):
        if values[feature] != values[feature]:
            continue
        if workspace.store.census[feature].nominal:
            place = change_cell(ledger, place,
                                Cell(feature, <int32_t>values[feature], slot, change))
        else:
            change_order(workspace.store, order_of(workspace, ledger, feature), &ledger.classes, row, slot,
                         change, presence, ledger.block_size)
    return poll(workspace, 16 * workspace.store.n_features)


cdef Py_ssize_t offer_categories(Workspace workspace, const NodeCounts* ledger, int32_t feature, Py_ssize_t i,
                                 Scan* scan) noexcept nogil:
    """PendingSplit a branch for each category, from cell `i` on. Return the next feature's first cell."""
    cdef int32_t* missing = <int32_t*>workspace.buffers.left
    cdef const Cell* cells = ledger.cells
    cdef int32_t category, weight, n_missing = ledger.classes.total, n_branches = 0
    cdef double terms, cost = 0
    memcpy(missing, ledger.classes.counts, ledger.classes.n * sizeof(int32_t))
    while i < ledger.n_cells and cells[i].feature == feature:
        category, weight, terms = cells[i].category, 0, 0
        while i < ledger.n_cells and cells[i].feature == feature and cells[i].category == category:
            weight += cells[i].count
            terms += term(workspace.entropy, cells[i].count)
            missing[cells[i].slot] -= cells[i].count
            i += 1
        cost += impurity(workspace.entropy, weight, terms)
        n_missing -= weight
        n_branches += 1
    if n_missing:
        cost += impurity_of(workspace.entropy, <const int32_t*>missing, ledger.classes.n)
    if n_branches + (n_missing > 0) > 1 and cost < scan.limit:
        offer(scan, cost, 0, 0)
    return i


cdef int choose_test(Workspace workspace, NodeCounts* ledger, int32_t favourite, Choice* best) except -1 nogil:
    """The node's best test. A numeric `favourite` is scored first, to spare the others work."""
    cdef double margin = 1000 * TIE * ledger.classes.total, ceiling = INFINITY
    cdef Py_ssize_t turn, cell = 0
    cdef const Order* order
    cdef int32_t feature
    cdef Scan scan
    best[0], ledger.n_changes = Choice(-1, 0, 0, 0), 0
    scan.slack, scan.missing_left = TIE * ledger.classes.total, False
    for turn in range(-1, workspace.store.n_features):
        feature = favourite if turn < 0 else turn
        if feature < 0:
            continue
        scan.cost = scan.limit = scan.ceiling = ceiling
        scan.place, order = -1, NULL
        if workspace.store.census[feature].nominal:
            if turn >= 0:
                cell = offer_categories(workspace, ledger, feature, cell, &scan)
        elif ledger.orders:
            order = &ledger.orders[feature]
            offer_cuts(workspace.store, workspace.entropy, order, &ledger.classes,
                       <int32_t*>workspace.buffers.left, workspace.numbers, margin, workspace.split_missing,
                       &scan)
            poll(workspace, ledger.n_rows)
        if scan.place < 0:
            continue
        if turn < 0:
            ceiling = scan.cost + margin
            continue
        best.feature, ceiling = feature, scan.cost - scan.slack
        if order and scan.place == INT64_MAX:
            best.low = best.high = best.cut = INFINITY
        elif order:
            best.low = value_beside(workspace.store, order, &ledger.classes, scan.place, False)
            best.high = value_beside(workspace.store, order, &ledger.classes, scan.place, True)
            best.cut = midpoint(best.low, best.high)
    return poll(workspace, ledger.n_cells)
