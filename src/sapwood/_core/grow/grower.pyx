"""The one grower: takes nodes off a stack or a heap, and splits each or makes it a leaf."""

from libc.math cimport INFINITY, log2
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from ..table.columns cimport Column, value_of
from .tree_builder cimport note_division
from .best_first_heap cimport pop_offer, push_offer
from ..util.memory cimport reserve, weight_t
from ..criteria.regression_stats cimport tally_targets, write_moments
from .partition cimport Test, divide
from ..util.random cimport substream
from ..split.gain_ratio cimport Split
from ..tree.constants cimport CUT, FRACTIONAL, GROUPED, J48_EPSILON, MOST_COMMON_IN_CLASS, SUBSET
from ..split.splitter cimport NodeRows, find_split
from ..criteria.class_counts cimport make_tally, tally_rows
from .thresholds cimport find_first_rows, gap_exponent, has_close_values, j48_cut, midpoint
from ..tree.flat_tree cimport N_MOMENTS, Node
from ..util.simd cimport Range

cdef enum:
    FEWEST_PARKED = 1024

cdef int32_t[3] MOMENTS = [0, 1, 2]


cdef class Plan:
    """What all the threads of one fit share. With `n_draws`, trees take bootstrap samples."""

    def __cinit__(self, Columns table not None, labels, Py_ssize_t n_classes, weights,
                  Py_ssize_t n_draws, Rules rules, charges, Stop stop not None):
        if not n_classes:
            if rules.entropy or rules.balances or rules.missing == MOST_COMMON_IN_CLASS:
                raise ValueError("these rules need classes")
            self.targets, labels = labels, np.arange(len(labels), dtype=np.int32)
        self.table, self.labels, self.weights = table, labels, weights
        self.n_classes, self.rules, self.charges, self.stop = n_classes, rules, charges, stop
        if not len(labels) == len(weights) == table.n_rows:
            raise ValueError("there must be a label and a weight for each row")
        if len(charges) != table.n_columns:
            raise ValueError("there must be a charge for each column")
        if labels.min() < 0 or labels.max() >= (n_classes or len(labels)) or not weights.min() > 0:
            raise ValueError("a label or weight is out of range")
        self.total_weight = n_draws or weights.sum()
        self.row_weight = 1 if n_draws or rules.c45 else self.total_weight / table.n_rows
        self.shares_rows = rules.missing == FRACTIONAL and table.n_missing.any()
        self.whole = (
            n_classes and not self.shares_rows and not rules.balances
            and self.total_weight <= min(4 * table.n_rows + (1 << 16), (1 << 31) - 2)
            and (n_draws > 0 or (weights == np.rint(weights)).all())
        )
        cdef double[::1] xlogx = np.empty(
            <Py_ssize_t>self.total_weight + 1 if self.whole and rules.entropy else 1
        )
        cdef Py_ssize_t j
        with nogil:
            for j in range(xlogx.shape[0]):
                xlogx[j] = j * log2(max(j, 1))
        self.xlogx = xlogx
        self.scratch = Scratch()
        self.first_rows = <uint32_t**>self.scratch.take(table.n_columns, sizeof(uint32_t*))
        for j in range(table.n_columns):
            if rules.c45 and has_close_values(&table.columns[j]):
                self.first_rows[j] = <uint32_t*>self.scratch.take(table.columns[j].n_values + 1, 4)
                with nogil:
                    find_first_rows(&table.columns[j], table.n_rows, self.first_rows[j])


cdef class Grower:
    """One thread's state. The caller puts the root's rows at the bottom of `pile`."""

    def __cinit__(self, Plan plan not None):
        cdef Columns table = plan.table
        self.plan, self.scratch, self.search = plan, Scratch(), Search()
        cdef Py_ssize_t n_classes = plan.n_classes or 2
        self.search.prepare(table, n_classes, plan.rules, &plan.xlogx[0], &plan.stop.requested)
        self.search.min_leaf_weight = plan.rules.min_weight_fraction_leaf * plan.total_weight
        self.search.ranking.charges, self.search.grouping.unit = &plan.charges[0], plan.row_weight
        self.pile = Pile(table, plan.whole, J48_EPSILON if plan.rules.c45 else 0)
        self.pile.counts_values = plan.rules.counts_values
        if plan.rules.missing == MOST_COMMON_IN_CLASS:
            self.pile.allow_fills(table.n_rows, plan.n_classes)
        make_tally(&self.tally, n_classes, self.scratch)
        if not plan.n_classes:
            self.tally.shares = <double*>self.scratch.take(table.n_rows, sizeof(double))
        self.block = Block(plan.layout)

    def __dealloc__(self):
        free(self.frontier)
        free(self.offers)

    cdef int grow(self, Draft draft, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Py_ssize_t park_below, list parked) except -1:
        """Grow a subtree into an empty draft.

        Nodes with fewer than `park_below` rows are left for other threads: `parked` gets
        (node, seed, depth, rows, labels, weights) for each.
        """
        with nogil:
            self.n_tasks, self.n_offers, self.local_floor = 0, 0, -1
            push(self, Task(Span(0, n_rows, 0, 0, 0), seed, draft.add_nodes(1), depth, 0))
            if self.plan.whole:
                work_through[int32_t](self, draft, park_below, parked, 1)
            else:
                work_through[double](self, draft, park_below, parked, 1)
            place_cuts(self, draft)
        return 0

    def score_root(self, Py_ssize_t n_rows):
        """Each usable feature's gain, split information and count of cuts. For tests."""
        cdef Split best
        cdef NodeRows node = NodeRows(self.plan.table.columns, self.pile.rows, self.pile.labels,
                                      &self.tally, n_rows)
        if self.plan.whole:
            tally_rows(&self.tally, node.labels, <int32_t*>self.pile.weights, n_rows)
            find_split(self.search, node, <int32_t*>self.pile.weights, 0, &best)
        else:
            tally_rows(&self.tally, node.labels, <double*>self.pile.weights, n_rows)
            find_split(self.search, node, <double*>self.pile.weights, 0, &best)
        scores = {}
        for best in self.search.candidates[:self.search.n_candidates]:
            scores[best.test.feature] = (
                best.gain / self.tally.total, best.info / self.tally.total, best.n_cuts
            )
        return scores


cdef inline int push(Grower grower, Task task) except -1 nogil:
    reserve(<void**>&grower.frontier, &grower.frontier_room, grower.n_tasks + 1, sizeof(Task))
    grower.frontier[grower.n_tasks] = task
    grower.n_tasks += 1
    return 0


cdef int park(Grower grower, const Task* task, Py_ssize_t end, list parked) except -1 with gil:
    cdef Pile pile = grower.pile
    cdef Py_ssize_t start = task.span.start, size = pile.weight_size
    parked.append((
        task.node, task.seed, task.depth,
        (<char*>pile.rows)[4 * start:4 * end], (<char*>pile.labels)[4 * start:4 * end],
        (<char*>pile.weights)[size * start:size * end],
    ))
    return 0


cdef bint may_split(Grower grower, const Task* task, const uint32_t* rows,
                    const weight_t* weights, Py_ssize_t n) noexcept nogil:
    cdef const Rules* rules = &grower.plan.rules
    cdef const Tally* tally = &grower.tally
    cdef double n_whole = 0
    cdef Py_ssize_t i
    if tally.n_classes < 2 or task.depth >= rules.max_depth:
        return False
    if n < rules.min_samples_split or n < 2 * <Py_ssize_t>rules.min_samples_leaf:
        return False
    if rules.c45:
        return (2 * rules.min_branch_weight - tally.total <= J48_EPSILON
                and tally.total - tally.largest >= J48_EPSILON)
    if not grower.plan.shares_rows:
        return True
    # Part of a row counts as that part. Were it to count as a row, slivers of shared rows would
    # keep nodes splitting, and a tree could have many times more leaves than there are rows.
    for i in range(n):
        n_whole += weights[i] / grower.row_weights[
            rows[i] if grower.local_floor < 0 else grower.block.origin[rows[i]]
        ]
        if n_whole > rules.min_samples_split - 1e-9:
            return True
    return False


cdef int record(Grower grower, Draft draft, Py_ssize_t index, const Test* test,
                Py_ssize_t n_parts) except -1 nogil:
    """Write the test that has just divided a node. Its cut holds codes until `place_cuts`."""
    cdef Node* node = &draft.nodes[index]
    node.kind, node.feature = test.kind, test.feature
    note_division(node, grower.pile, test)
    if test.kind == CUT:
        memcpy(&node.cut, &grower.pile.around, sizeof(Range))
    elif test.kind in (SUBSET, GROUPED):
        node.start, node.size = draft.add_members(test.n_members), test.n_members
        memcpy(draft.members + node.start, test.members, test.n_members * sizeof(int32_t))
    return draft.add_branches(index, grower.pile.parts, n_parts, test.missing)


cdef void place_cuts(Grower grower, Draft draft) noexcept nogil:
    """Turn codes into thresholds: all in one loop, where the values' cache misses overlap."""
    cdef const Column* column
    cdef Node* node
    cdef Range codes
    cdef double low, high
    cdef Py_ssize_t i
    for i in range(draft.n_nodes):
        node = &draft.nodes[i]
        if node.kind != CUT or grower.plan.stop.requested:
            continue
        column = &grower.plan.table.columns[node.feature]
        memcpy(&codes, &node.cut, sizeof(Range))
        if <uint32_t>codes.high == column.n_values:
            node.cut = INFINITY
            continue
        low, high = value_of(column, codes.low), value_of(column, codes.high)
        node.cut, node.gap = midpoint(low, high), gap_exponent(low, high)
        if grower.plan.rules.c45:
            node.cut = j48_cut(column, grower.plan.first_rows[node.feature], low, node.cut,
                               grower.pile.codes)


cdef inline bint examine(Grower grower, const Task* task, Py_ssize_t start, Py_ssize_t end,
                         weight_t unit, Split* split) noexcept nogil:
    """Tally a node's rows, and find the split that it should get, if any."""
    cdef Tally* tally = &grower.tally
    cdef const Rules* rules = &grower.plan.rules
    cdef const weight_t* weights = <const weight_t*>grower.pile.weights + start
    cdef NodeRows node = NodeRows(grower.plan.table.columns, grower.pile.rows + start,
                                  grower.pile.labels + start, tally, end - start)
    if tally.shares != NULL:
        tally_targets(tally, &grower.plan.targets[0], node.labels, weights, node.n)
    else:
        tally_rows(tally, node.labels, weights, node.n)
    if not may_split(grower, task, node.rows, weights, node.n):
        return False
    grower.search.forget_constants(task.n_constants)
    if grower.local_floor < 0 and 16 < node.n <= grower.plan.layout.block_rows:
        grower.block.load(grower.pile.rows + start, node.n, grower.search.is_constant)
        grower.local_floor = grower.n_tasks
    if grower.local_floor >= 0:
        node.columns = grower.block.columns
    if not find_split(grower.search, node, weights, task.seed, split):
        return False
    return not rules.min_impurity_decrease or (
        (split.gain + tally.slack) * tally.gain_unit
        >= rules.min_impurity_decrease * grower.plan.total_weight
    )


cdef inline int write_leaf(Grower grower, Draft draft, Py_ssize_t index, Py_ssize_t start,
                           Py_ssize_t end, weight_t unit) except -1 nogil:
    """Of the node that was last examined."""
    cdef const Tally* tally = &grower.tally
    cdef Py_ssize_t i
    if tally.shares != NULL:
        write_moments(draft.make_leaf(index, MOMENTS, N_MOMENTS), &grower.plan.targets[0],
                      grower.pile.labels + start, <weight_t*>grower.pile.weights + start,
                      end - start)
        return 0
    cdef double* counts = draft.make_leaf(index, tally.classes, tally.n_classes)
    for i in range(tally.n_classes):
        counts[i] = (<const weight_t*>tally.counts)[i]
    return 0


cdef inline int branch_out(Grower grower, Draft draft, const Task* task, Py_ssize_t start,
                           Py_ssize_t end, const Test* test, weight_t unit) except -1 nogil:
    """Divide a node, write its test, and add a task for each child."""
    cdef const Column* columns = grower.plan.table.columns
    if grower.local_floor >= 0:
        columns = grower.block.columns
    cdef Py_ssize_t i, n = divide(grower.pile, start, end, &columns[test.feature], test, unit)
    record(grower, draft, task.node, test, n)
    for i in range(n):
        push(grower, Task(grower.pile.parts[i].span, substream(task.seed, i),
                          draft.nodes[task.node].child + i, task.depth + 1,
                          grower.search.n_constants))
    return 0


cdef int work_through(Grower grower, Draft draft, Py_ssize_t park_below, list parked,
                      weight_t unit) except -1 nogil:
    cdef Py_ssize_t start, end
    cdef Split split
    cdef Task task
    if grower.plan.rules.max_leaves:
        return work_best_first(grower, draft, unit)
    while grower.n_tasks and not grower.plan.stop.requested:
        if grower.n_tasks <= grower.local_floor:
            grower.local_floor = -1
        grower.n_tasks -= 1
        task = grower.frontier[grower.n_tasks]
        # The node's own rows are the last still needed, so shared ones can go right after them.
        start = task.span.start
        end = grower.pile.unfold(&task.span, start)
        if FEWEST_PARKED <= end - start < park_below and grower.local_floor < 0:
            park(grower, &task, end, parked)
        elif examine(grower, &task, start, end, unit, &split):
            branch_out(grower, draft, &task, start, end, &split.test, unit)
        else:
            write_leaf(grower, draft, task.node, start, end, unit)
    return 0


cdef int work_best_first(Grower grower, Draft draft, weight_t unit) except -1 nogil:
    """Every node becomes a leaf, and offers its split. Tasks stay, and there are no blocks."""
    cdef Py_ssize_t i, start, end, first = 0, n = 1, n_leaves = 1, top = grower.frontier[0].span.end
    cdef Split split
    cdef Offer offer
    cdef Task task
    cdef Node leaf
    cdef bint splits
    while not grower.plan.stop.requested:
        for i in range(first, first + n):
            task = grower.frontier[i]
            task.n_constants = 0
            start = task.span.start if task.span.shared_start == task.span.shared_end else top
            end = grower.pile.unfold(&task.span, start)
            top, splits = max(top, end), examine(grower, &task, start, end, unit, &split)
            write_leaf(grower, draft, task.node, start, end, unit)
            if splits and n_leaves < grower.plan.rules.max_leaves:
                leaf, offer.first_task = draft.nodes[task.node], grower.n_tasks
                draft.nodes[task.node].size = 0
                branch_out(grower, draft, &task, start, end, &split.test, unit)
                offer.gain, offer.node = split.gain * grower.tally.gain_unit, task.node
                offer.test, draft.nodes[task.node] = draft.nodes[task.node], leaf
                reserve(<void**>&grower.offers, &grower.offer_room, grower.n_offers + 1,
                        sizeof(Offer))
                push_offer(grower.offers, grower.n_offers, offer)
                grower.n_offers += 1
        if not grower.n_offers:
            break
        offer, n = pop_offer(grower.offers, grower.n_offers), 0
        grower.n_offers -= 1
        if n_leaves + offer.test.n_children - 1 <= grower.plan.rules.max_leaves:
            draft.nodes[offer.node], first, n = offer.test, offer.first_task, offer.test.n_children
            n_leaves += n - 1
    return 0
