"""What a node of an incremental tree keeps: its class counts by the value of every feature.

Scores are worked out afresh from those exact counts, with the batch grower's criterion and tie
rule, so the best test never depends on the order in which rows came and went.

cell         the count of one class in one category of a nominal feature.
order        a numeric feature's sorted rows. sorted_blocks.pxd defines it, and slot and cost.
listed rows  the rows in `workspace.rows`, from which a node is counted.
part         the counts of a node further down, which stand in for its rows when a node is counted.
             Cells can be added up and orders cannot, so parts need all features to be nominal.
owner        the pointer through which a node holds its counts.
"""

cimport cython
from libc.math cimport INFINITY, log2, sqrt
from libc.stdint cimport INT64_MAX, UINT32_MAX, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from ..criteria.class_counts cimport make_summary, summarize_classes
from ..criteria.criterion cimport CLASSIFICATION, impurity, impurity_of
from ..criteria.entropy cimport entropy_term
from ..criteria.tolerances cimport TIE
from ..grow.thresholds cimport midpoint
from ..read.feature_slice cimport FeatureSlice
from ..search.nominal cimport Group, make_groups
from ..search.scan cimport AUTO, Scan, offer
from ..util.memory cimport reserve, resize
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys, sort_values
from .row_store cimport values_of
from .sorted_blocks cimport (
    Block, block_at, counts_of, fill_block, free_order, insert_blocks, offer_cuts, slot_of,
    update_order, value_beside,
)

cdef enum:
    MAX_TABLE_CELLS = 1 << 14  # in the table of categories by classes that `make_groups` may use
    TABLE_CELLS_PER_ROW = 8
    MIN_BLOCK_SIZE = 16
    FIRST_STRIDE = 8           # of the galloping search for a cell
    STEPS_PER_COUNT = 4        # roughly what it takes to count one value
    MARGIN_TIES = 1000         # the allowance for rounding in a bound, in widths of a tie
    # Updating counts for one row costs as much as counting this many anew, and sorting one row as
    # much as filtering this many of its parent's.
    BULK_RATIO = 8


@cython.no_gc_clear
cdef class Workspace:
    """The buffers of one incremental tree."""

    def __cinit__(self, RowStore store not None):
        self.store = store

    cdef int ensure_capacity(self, Py_ssize_t n_added) except -1:
        """Make the buffers large enough for the store with `n_added` more rows.

        They may move, and lose what they held.
        """
        cdef Py_ssize_t j, n = self.store.total + n_added + 2
        cdef Py_ssize_t n_classes = self.store.columns[self.store.n_features].capacity
        cdef Scratch scratch
        cdef double* table
        if n > self.log_capacity:
            n, scratch = n + n // 2, Scratch()
            table = <double*>scratch.take(n, sizeof(double))
            for j in range(n):
                table[j] = j * log2(max(j, 1))
            self.log_scratch, self.log_capacity, self.entropy.table = scratch, n, table
        n = self.store.n_entries + n_added + 2
        if n <= self.row_capacity and n_classes <= self.class_capacity:
            return 0
        n, scratch, self.row_capacity = n + n // 2, Scratch(), 0
        self.scratch = scratch
        make_summary(&self.summary, n_classes, scratch)
        self.buffers.keys = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.buffers.spare = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.buffers.table_size = min(TABLE_CELLS_PER_ROW * n, <Py_ssize_t>MAX_TABLE_CELLS)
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
        self.marks = <RowMark*>scratch.take(n, sizeof(RowMark))
        self.parts = <NodeCounts**>scratch.take(n, sizeof(NodeCounts*))
        self.row_capacity, self.class_capacity = n, n_classes
        return 0


cdef void count_classes(Workspace workspace, Py_ssize_t n_rows, Py_ssize_t n_parts) noexcept nogil:
    """Leave in `workspace.summary` the classes of `n_rows` listed rows and `n_parts` parts."""
    cdef Py_ssize_t i, c, n = n_rows
    cdef const NodeClasses* classes
    for i in range(n_rows):
        workspace.labels[i] = workspace.store.entries[workspace.rows[i]].label
        workspace.weights[i] = workspace.store.entries[workspace.rows[i]].copies
    for i in range(n_parts):
        classes = &workspace.parts[i].classes
        for c in range(classes.n):
            if classes.counts[c] > 0:
                workspace.labels[n], workspace.weights[n] = classes.labels[c], classes.counts[c]
                n += 1
    summarize_classes(&workspace.summary, workspace.labels, workspace.weights, n)


cdef int count_categories(Workspace workspace, NodeCounts* counts, int32_t feature,
                          Py_ssize_t n_listed, Py_ssize_t n_parts) except -1 nogil:
    """Append a nominal feature's cells. A part's cell counts as one heavy row.

    The listed rows must be marked, and each part's cursor be at this feature. It ends at the next.
    """
    cdef Py_ssize_t i, k, n = 0
    cdef const Cell* cell
    cdef NodeCounts* part
    cdef double value
    cdef FeatureSlice sample
    cdef Scan scan
    for i in range(n_listed):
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
        sample.low = min(sample.low, workspace.codes[i])
        sample.high = max(sample.high, workspace.codes[i])
    sample.table, sample.codes, sample.labels = NULL, workspace.codes, workspace.labels
    sample.n, sample.n_classes, sample.task = n, counts.classes.n, CLASSIFICATION
    make_groups(&scan, &sample, <const int32_t*>workspace.weights, &workspace.buffers,
                &workspace.groups, AUTO)
    cdef const Group* group = workspace.groups.group
    reserve(<void**>&counts.cells, &counts.cell_capacity,
            counts.n_cells + group[workspace.groups.n].start, sizeof(Cell))
    for i in range(workspace.groups.n):
        for k in range(group[i].start, group[i + 1].start):
            counts.cells[counts.n_cells] = Cell(feature, group[i].category,
                                                workspace.groups.cell_label[k],
                                                (<int32_t*>workspace.groups.cell_weight)[k])
            counts.n_cells += 1
    return 0


cdef SortedRows* order_of(Workspace workspace, NodeCounts* counts,
                          Py_ssize_t feature) except NULL nogil:
    """A feature's order. The first call allocates an empty one for every feature."""
    cdef int32_t j
    if counts.orders == NULL:
        resize(<void**>&counts.orders, workspace.store.n_features, sizeof(SortedRows))
        for j in range(workspace.store.n_features):
            counts.orders[j] = SortedRows(NULL, 0, j)
    return &counts.orders[feature]


cdef Py_ssize_t filter_sorted(Workspace workspace, const NodeCounts* parent, int32_t feature,
                              int32_t* out) noexcept nogil:
    """Put the marked rows of the parent's order in `out`, and return their number.

    `out` needs one spare item.
    """
    cdef Py_ssize_t b, i, n = 0
    cdef const RowMark* marks = workspace.marks
    cdef const Block* block
    if parent.orders == NULL:
        return 0
    for b in range(parent.orders[feature].n_blocks):
        block = block_at(&parent.orders[feature], &parent.classes, b)
        for i in range(block.n):
            out[n] = block.rows[i]
            n += marks[block.rows[i]].copies != 0
    return n


cdef int order_rows(Workspace workspace, NodeCounts* counts, int32_t feature,
                    const NodeCounts* parent) except -1 nogil:
    """Build a numeric feature's order, in blocks of equal size, from the marked rows.

    It is filtered from the parent's or, if that is NULL, sorted from the listed rows. These must
    then ascend, so that equal values end up in the order of their rows.
    """
    cdef int32_t* ordered = <int32_t*>workspace.codes
    cdef Py_ssize_t i, b, start, end, n = counts.n_rows
    if parent:
        n = filter_sorted(workspace, parent, feature, ordered)
    else:
        for i in range(n):
            workspace.numbers[i] = values_of(workspace.store, workspace.rows[i])[feature]
        n = sort_values(<const double*>workspace.numbers, n, workspace.buffers.keys,
                        workspace.buffers.spare)
        for i in range(n):
            ordered[i] = workspace.rows[key_index(workspace.buffers.keys[i])]
    if n == 0:
        return 0
    cdef SortedRows* order = order_of(workspace, counts, feature)
    cdef Block* block
    cdef const RowMark* mark
    insert_blocks(order, &counts.classes, 0, (n + counts.block_size - 1) // counts.block_size)
    for b in range(order.n_blocks):
        block = block_at(order, &counts.classes, b)
        start, end = b * n // order.n_blocks, (b + 1) * n // order.n_blocks
        fill_block(workspace.store, order, block, ordered + start, end - start)
        for i in range(start, end):
            mark = &workspace.marks[ordered[i]]
            counts_of(block)[mark.slot] += mark.copies
    return 0


cdef int make_counts(Workspace workspace, NodeCounts** owner, Py_ssize_t n_rows,
                     Py_ssize_t n_listed, Py_ssize_t n_parts,
                     const NodeCounts* parent) except -1 nogil:
    """Give `owner`, which holds NULL, the counts of a node of `n_rows` distinct rows.

    `count_classes` must just have run on the same listed rows and parts. `parent` is NULL, or
    current counts that include these rows, which spare sorting them. May reorder the listed rows.
    After an error, the owner holds unfinished counts that are fit only for `drop_counts`.
    """
    resize(<void**>owner, 1, sizeof(NodeCounts) + 2 * workspace.summary.n_classes * sizeof(int32_t))
    cdef NodeCounts* counts = owner[0]
    cdef Py_ssize_t i, k = workspace.summary.n_classes
    cdef int32_t feature, row
    cdef const uint64_t* keys
    memset(counts, 0, sizeof(NodeCounts))
    counts.classes = NodeClasses(<int32_t*>(counts + 1), <int32_t*>(counts + 1) + k, k,
                                 <int32_t>workspace.summary.total)
    memcpy(counts.classes.labels, workspace.summary.classes, k * sizeof(int32_t))
    memcpy(counts.classes.counts, workspace.summary.counts, k * sizeof(int32_t))
    counts.n_rows = n_rows
    counts.block_size = max(<Py_ssize_t>sqrt(n_rows), 2 * k, <Py_ssize_t>MIN_BLOCK_SIZE)
    if parent and parent.n_rows > BULK_RATIO * n_rows:
        parent = NULL
    if not parent:
        for i in range(n_listed):
            workspace.buffers.keys[i] = make_key(workspace.rows[i], 0)
        keys = sort_keys(workspace.buffers.keys, workspace.buffers.spare, n_listed,
                         bit_length(workspace.store.n_entries))
        for i in range(n_listed):
            workspace.rows[i] = key_code(keys[i])
    for i in range(n_parts):
        workspace.parts[i].cursor = 0
    for i in range(n_listed):
        row = workspace.rows[i]
        workspace.marks[row] = RowMark(workspace.summary.slots[workspace.store.entries[row].label],
                                       workspace.store.entries[row].copies)
    for feature in range(workspace.store.n_features):
        check_interrupt(workspace, STEPS_PER_COUNT * (n_listed + n_parts))
        if workspace.store.columns[feature].nominal:
            count_categories(workspace, counts, feature, n_listed, n_parts)
        elif workspace.store.columns[feature].n_known:
            order_rows(workspace, counts, feature, parent)
    for i in range(n_listed):
        workspace.marks[workspace.rows[i]].copies = 0
    if counts.n_cells:
        resize(<void**>&counts.cells, counts.n_cells, sizeof(Cell))
        counts.cell_capacity = counts.n_cells
    return 0


cdef void drop_counts(Workspace workspace, NodeCounts** owner) noexcept nogil:
    """Free a node's counts, if it has any, and leave NULL in their place."""
    cdef NodeCounts* counts = owner[0]
    cdef Py_ssize_t j
    if counts == NULL:
        return
    if counts.orders:
        for j in range(workspace.store.n_features):
            free_order(&counts.orders[j], &counts.classes)
    free(counts.orders)
    free(counts.cells)
    free(counts)
    owner[0] = NULL


cdef inline bint is_before(const Cell* cell, const Cell* other) noexcept nogil:
    cdef uint64_t key = make_key(cell.feature, cell.category)
    cdef uint64_t other_key = make_key(other.feature, other.category)
    return (key < other_key) | ((key == other_key) & (cell.slot < other.slot))


cdef inline Py_ssize_t find_cell(const NodeCounts* counts, Py_ssize_t start,
                                 Cell wanted) noexcept nogil:
    """The first cell from `start` on that is not before the wanted one, which is usually near."""
    cdef Py_ssize_t middle, end, step = FIRST_STRIDE
    while start + step < counts.n_cells and is_before(&counts.cells[start + step], &wanted):
        start, step = start + step, 2 * step
    end = min(start + step, counts.n_cells)
    while start < end:
        middle = (start + end) >> 1
        if is_before(&counts.cells[middle], &wanted):
            start = middle + 1
        else:
            end = middle
    return start


cdef inline Py_ssize_t update_cell(NodeCounts* counts, Py_ssize_t start,
                                   Cell change) except -1 nogil:
    """Add to a cell at or after `start`, and return its index.

    The cell is inserted if it is new, and removed if its count reaches 0.
    """
    cdef Py_ssize_t i = find_cell(counts, start, change)
    if i == counts.n_cells or is_before(&change, &counts.cells[i]):
        reserve(<void**>&counts.cells, &counts.cell_capacity, counts.n_cells + 1, sizeof(Cell))
        memmove(counts.cells + i + 1, counts.cells + i, (counts.n_cells - i) * sizeof(Cell))
        counts.cells[i] = change
        counts.n_cells += 1
        return i
    counts.cells[i].count += change.count
    if counts.cells[i].count == 0:
        counts.n_cells -= 1
        memmove(counts.cells + i, counts.cells + i + 1, (counts.n_cells - i) * sizeof(Cell))
    return i


cdef int update_counts(Workspace workspace, NodeCounts** owner, int32_t row, int32_t change,
                       int row_change) except -1 nogil:
    """Add `change` to a row's copies in a node's counts. `row_change` is as in `update_order`.

    The counts are dropped instead if they have no slot for the class, or if so many rows have
    changed that it is cheaper to count anew.
    """
    cdef NodeCounts* counts = owner[0]
    cdef const double* values = values_of(workspace.store, row)
    cdef Py_ssize_t place = 0, slot = slot_of(&counts.classes, workspace.store.entries[row].label)
    cdef int32_t feature
    counts.n_changes += 1
    if slot < 0 or counts.n_changes > 1 + counts.n_rows // BULK_RATIO:
        drop_counts(workspace, owner)
        return 0
    counts.classes.counts[slot] += change
    counts.classes.total += change
    for feature in range(workspace.store.n_features):
        if values[feature] != values[feature]:
            continue
        if workspace.store.columns[feature].nominal:
            place = update_cell(counts, place,
                                Cell(feature, <int32_t>values[feature], slot, change))
        else:
            update_order(workspace.store, order_of(workspace, counts, feature), &counts.classes,
                         row, slot, change, row_change, counts.block_size)
    return check_interrupt(workspace, STEPS_PER_UPDATE * workspace.store.n_features)


cdef Py_ssize_t offer_categories(Workspace workspace, const NodeCounts* counts, int32_t feature,
                                 Py_ssize_t i, Scan* scan) noexcept nogil:
    """Offer the test with a branch for each category, and one for missing values if any.

    `i` is the feature's first cell. Return the next feature's.
    """
    cdef int32_t* missing = <int32_t*>workspace.buffers.left
    cdef const Cell* cells = counts.cells
    cdef int32_t category, weight, n_missing = counts.classes.total, n_branches = 0
    cdef double terms, cost = 0
    memcpy(missing, counts.classes.counts, counts.classes.n * sizeof(int32_t))
    while i < counts.n_cells and cells[i].feature == feature:
        category, weight, terms = cells[i].category, 0, 0
        while i < counts.n_cells and cells[i].feature == feature and cells[i].category == category:
            weight += cells[i].count
            terms += entropy_term(workspace.entropy, cells[i].count)
            missing[cells[i].slot] -= cells[i].count
            i += 1
        cost += impurity(workspace.entropy, weight, terms)
        n_missing -= weight
        n_branches += 1
    if n_missing:
        cost += impurity_of(workspace.entropy, <const int32_t*>missing, counts.classes.n)
        n_branches += 1
    if n_branches > 1 and cost < scan.limit:
        offer(scan, cost, 0, 0)
    return i


cdef int best_test(Workspace workspace, NodeCounts* counts, int32_t current,
                   NodeTest* best) except -1 nogil:
    """Leave in `best` the test of least cost, or NO_FEATURE if none divides the rows.

    Ties go to the first feature. `current` is the feature that the node tests now, or NO_FEATURE.
    If numeric, it has an extra turn before the others, only to set a ceiling that spares them work.
    """
    cdef double margin = MARGIN_TIES * TIE * counts.classes.total, ceiling = INFINITY
    cdef Py_ssize_t turn, cell = 0
    cdef const SortedRows* order
    cdef int32_t feature
    cdef Scan scan
    best[0], counts.n_changes = NodeTest(NO_FEATURE, 0, 0, 0), 0
    scan.slack, scan.missing_left, scan.log = TIE * counts.classes.total, False, NULL
    for turn in range(-1, workspace.store.n_features):
        feature = current if turn < 0 else turn
        if feature < 0:
            continue
        scan.cost = scan.limit = scan.ceiling = ceiling
        scan.place, order = -1, NULL
        if workspace.store.columns[feature].nominal:
            if workspace.store.columns[feature].is_ignored:
                scan.limit = -INFINITY
            if turn >= 0:
                cell = offer_categories(workspace, counts, feature, cell, &scan)
        elif counts.orders:
            order = &counts.orders[feature]
            offer_cuts(workspace.store, workspace.entropy, order, &counts.classes,
                       <int32_t*>workspace.buffers.left, workspace.numbers, margin,
                       workspace.split_missing, &scan)
            check_interrupt(workspace, counts.n_rows)
        if scan.place < 0:
            continue
        if turn < 0:
            ceiling = scan.cost + margin
            continue
        best.feature, ceiling = feature, scan.cost - scan.slack
        if order and scan.place == INT64_MAX:
            best.low = best.high = best.cut = INFINITY
        elif order:
            best.low = value_beside(workspace.store, order, &counts.classes, scan.place, False)
            best.high = value_beside(workspace.store, order, &counts.classes, scan.place, True)
            best.cut = midpoint(best.low, best.high)
    return check_interrupt(workspace, counts.n_cells)
