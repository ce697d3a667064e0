"""The best split of one node: score each drawn feature, then choose among them."""

from libc.math cimport INFINITY, fabs, log2

from .criteria cimport Gini, criterion_t, impurity_of, term
from .logarithm cimport anchors
from .nominal cimport Group, find_subset, make_groups, score_multiway
from .numeric cimport MOST_BUCKETS, find_cut
from .random cimport next_below
from .rules cimport AUTO, CUT, J48_EPSILON, LEAF, MULTIWAY, SHARED, SUBSET, TIE
from .sampling cimport drop_missing, read_codes, read_table
from .scan cimport Sample, Scan, admits

cdef enum:
    MOST_CELLS = 1 << 20


cdef class Search:
    """One thread's buffers for the search."""

    cdef int prepare(self, Columns table, Py_ssize_t n_classes, Rules rules, const double* xlogx,
                     const volatile int* stop) except -1:
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t n = table.n_rows, n_features = table.n_columns, feature
        cdef Py_ssize_t n_groups = min(table.most_categories, n) + 1
        cdef Py_ssize_t n_cells = min(n_groups * n_classes, n) + 1
        cdef Py_ssize_t n_bins = max(n, table.most_categories, 256)
        self.scratch, self.rules, self.stop, self.n_features = scratch, rules, stop, n_features
        self.entropy = Entropy(xlogx, J48_EPSILON if rules.c45 else 0, anchors())
        self.buffers.keys = <uint64_t*>scratch.take(n + 1, sizeof(uint64_t))
        self.buffers.spare = <uint64_t*>scratch.take(n + 1, sizeof(uint64_t))
        self.buffers.table_size = min(n_bins * n_classes, <Py_ssize_t>MOST_CELLS)
        self.buffers.table = scratch.take(self.buffers.table_size, sizeof(double))
        self.buffers.bin_rows = <uint32_t*>scratch.take(self.buffers.table_size, sizeof(uint32_t))
        self.buffers.left = scratch.take(n_classes, sizeof(double))
        self.buffers.bounds = <double*>scratch.take(MOST_BUCKETS, sizeof(double))
        self.buffers.live = <uint8_t*>scratch.take(MOST_BUCKETS, 1)
        self.groups.group = <Group*>scratch.take(n_groups, sizeof(Group))
        self.groups.cell_label = <int32_t*>scratch.take(n_cells, sizeof(int32_t))
        self.groups.cell_weight = scratch.take(n_cells, sizeof(double))
        self.groups.shares = <double*>scratch.take(n_groups, sizeof(double))
        self.groups.members = <int32_t*>scratch.take(n_groups, sizeof(int32_t))
        self.reader.codes = <uint32_t*>scratch.take(n, sizeof(uint32_t))
        self.slots = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_codes = <uint32_t*>scratch.take(n, sizeof(uint32_t))
        self.reader.known_labels = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_weights = scratch.take(n, sizeof(double))
        self.reader.known_counts = scratch.take(2 * n_classes, sizeof(double))
        self.reader.fields = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.order = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.swaps = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.candidates = <Split*>scratch.take(n_features, sizeof(Split))
        self.averaged = <uint8_t*>scratch.take(n_features, 1)
        self.is_constant = <uint8_t*>scratch.take(n_features, 1)
        self.constants = <int32_t*>scratch.take(n_features, sizeof(int32_t))

        # C4.5 leaves many-valued features out of the average gain, unless all are.
        cdef bint any_averaged = False
        for feature in range(n_features):
            self.averaged[feature] = not (
                rules.c45 and table.columns[feature].nominal
                and 0.3 * n - table.columns[feature].n_values < J48_EPSILON
            )
            any_averaged |= self.averaged[feature]
        for feature in range(n_features):
            self.averaged[feature] |= not any_averaged
            self.order[feature] = feature
        return 0

    cdef void forget_constants(self, Py_ssize_t n_kept) noexcept nogil:
        while self.n_constants > n_kept:
            self.n_constants -= 1
            self.is_constant[self.constants[self.n_constants]] = False


cdef inline double sum_of(const weight_t* counts, Py_ssize_t n) noexcept nogil:
    cdef weight_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += counts[i]
    return total


cdef inline double two_way_terms(Search search, double left, double total) noexcept nogil:
    return term(search.entropy, left) + term(search.entropy, total - left)


cdef void test_numeric(criterion_t criterion, Search search, Scan* scan, const Sample* sample,
                       const weight_t* weights, const Tally* tally, double known_weight,
                       double base, Split* split) noexcept nogil:
    cdef double side
    if scan.c45:
        side = 0.1 * known_weight / tally.n_declared
        if side - scan.min_weight >= J48_EPSILON:
            scan.min_weight = 25 if side - 25 > J48_EPSILON else side
        if 2 * scan.min_weight - sample.n > J48_EPSILON:
            return
        scan.limit = scan.ceiling = base - scan.slack
    find_cut(criterion, scan, sample, weights, &search.buffers, search.rules.strategy)
    if scan.place < 0:
        return
    split.gain = base - scan.cost
    if scan.c45:
        split.n_cuts = scan.n_cuts
        if split.gain * known_weight / tally.total < J48_EPSILON:
            return
        split.gain -= log2(scan.n_cuts)
        if split.gain < scan.slack:
            return
    split.test.kind = CUT
    split.test.bound = sample.low + scan.place + 1
    if sample.n_missing:
        split.test.missing = not scan.best_missing_left
    else:
        split.test.missing = 2 * scan.left_weight < scan.weight * (1 - TIE)
    if search.rules.ratio:
        split.info = two_way_terms(search, scan.left_weight, scan.weight)


cdef void test_nominal(criterion_t criterion, Search search, Scan* scan, const Sample* sample,
                       const weight_t* weights, const Tally* tally, double known_weight,
                       double base, Split* split) noexcept nogil:
    cdef Groups* groups = &search.groups
    cdef weight_t* counts = <weight_t*>search.buffers.left
    cdef Py_ssize_t g
    make_groups(scan, sample, weights, &search.buffers, groups, search.rules.strategy)
    if search.rules.multiway:
        score_multiway(criterion, scan, sample, groups, counts)
    else:
        find_subset(criterion, scan, sample, groups, &search.buffers, counts)
    if scan.place < 0:
        return
    split.gain = base - scan.cost
    if scan.c45 and fabs(split.gain * known_weight / tally.total) < J48_EPSILON:
        split.gain = 0
    if search.rules.multiway:
        split.test.kind = MULTIWAY
        split.test.missing = groups.group[scan.place].category
        if search.rules.ratio:
            for g in range(groups.n):
                split.info += term(search.entropy, groups.group[g].weight)
    else:
        search.listed_feature = split.test.feature
        split.test.kind = SUBSET
        split.test.members, split.test.n_members = groups.members, groups.n_members
        split.test.missing = not sample.n_missing or scan.best_missing_left != groups.listed_left
        if search.rules.ratio:
            split.info = two_way_terms(search, scan.left_weight, scan.weight)


cdef inline bint counts_at_once(Search search, const Sample* sample) noexcept nogil:
    """Whether a table of all the column's values is small beside the node."""
    cdef Py_ssize_t n_cells = (<Py_ssize_t>sample.column.n_values + 1) * sample.n_classes
    return (n_cells <= min(sample.n // 2 + 64, search.buffers.table_size)
            and sample.column.width <= 2 and search.rules.min_samples_leaf == 1
            and search.rules.strategy == AUTO)


cdef void score_feature(criterion_t criterion, Search search, const NodeRows* node,
                        const weight_t* weights, double node_impurity, int32_t feature,
                        double to_beat, Split* split) noexcept nogil:
    """The feature's best test. Its kind is LEAF if there is none with a gain above `to_beat`."""
    cdef const Rules* rules = &search.rules
    cdef const Tally* tally = node.tally
    cdef const weight_t* known = <const weight_t*>search.reader.known_counts
    cdef double base = node_impurity, known_weight = tally.total, gain
    cdef Sample sample
    cdef Scan scan
    split.test.kind, split.test.feature, split.info, split.n_cuts = LEAF, feature, 0, 0
    sample.column = &node.columns[feature]
    sample.labels, sample.n = node.labels, node.n
    sample.n_classes, sample.total, sample.n_missing = tally.n_classes, tally.counts, 0
    if counts_at_once(search, &sample):
        read_table(&search.reader, &sample, node.rows, weights, <weight_t*>search.buffers.table)
    else:
        read_codes(&search.reader, &sample, node.rows)
        if sample.low < sample.high == sample.column.n_values:
            drop_missing(&search.reader, &sample, weights, not rules.fractional)
            weights = <const weight_t*>search.reader.known_weights
    scan.weight = tally.total
    if sample.n < node.n:
        known_weight = sum_of(known, sample.n_classes)
        if rules.fractional:
            sample.total, scan.weight = known, known_weight
            base = impurity_of(criterion, known, sample.n_classes)
        else:
            sample.n_missing = node.n - sample.n
    if sample.low == sample.high and not sample.n_missing:
        search.is_constant[feature] = True
        search.constants[search.n_constants] = feature
        search.n_constants += 1
        return

    scan.c45, scan.stop = rules.c45, search.stop
    scan.careful = (rules.c45 or rules.min_samples_leaf > 1 or search.min_leaf_weight > 0
                    or weight_t is double)
    # Shared rows add to each branch in proportion. Rounding must not turn a cut away.
    scan.min_leaf_weight = search.min_leaf_weight * scan.weight / tally.total - TIE * tally.total
    scan.min_rows, scan.min_weight = rules.min_samples_leaf, rules.min_branch_weight
    scan.n_rows, scan.n_cuts, scan.place = sample.n + sample.n_missing, 0, -1
    scan.slack = (J48_EPSILON if rules.c45 else TIE) * tally.total
    scan.limit = scan.ceiling = base - to_beat
    if sample.low < sample.high:
        if sample.column.nominal:
            test_nominal(criterion, search, &scan, &sample, weights, tally, known_weight, base,
                         split)
        else:
            test_numeric(criterion, search, &scan, &sample, weights, tally, known_weight, base,
                         split)

    if sample.n_missing and admits(&scan, sample.n, known_weight):
        gain = (base - impurity_of(criterion, known, sample.n_classes)
                - impurity_of(criterion, <const weight_t*>sample.missing, sample.n_classes))
        if gain > (to_beat if split.test.kind == LEAF else split.gain + scan.slack):
            split.test.kind, split.test.bound = CUT, sample.column.n_values
            split.test.missing, split.gain = 1, gain
            split.info = two_way_terms(search, known_weight, scan.weight)
    if rules.fractional:
        split.test.missing = SHARED
    if rules.ratio:
        split.info = (term(search.entropy, tally.total) - split.info
                      - term(search.entropy, tally.total - scan.weight))


cdef Py_ssize_t choose(Search search, Py_ssize_t n_candidates, double weight) noexcept nogil:
    """Among features of at least average gain, the first with the best ratio; -1 if none."""
    cdef const Split* candidates = search.candidates
    cdef bint c45 = search.rules.c45
    cdef double tie = J48_EPSILON if c45 else TIE, best_score = 0 if c45 else -INFINITY
    cdef double least_gain = 0, score
    cdef Py_ssize_t i, n_averaged = 0, best = -1
    for i in range(n_candidates):
        if search.averaged[candidates[i].test.feature]:
            least_gain += candidates[i].gain / weight
            n_averaged += 1
    if n_averaged == 0:
        return -1
    least_gain = least_gain / n_averaged - (1e-3 if c45 else TIE)
    for i in range(n_candidates):
        if not search.rules.ratio:
            score = candidates[i].gain / weight
        elif candidates[i].info < (J48_EPSILON if c45 else TIE * weight):
            score = 0
        else:
            score = candidates[i].gain / candidates[i].info
        if candidates[i].gain / weight >= least_gain and score - best_score > tie:
            best, best_score = i, score
    return best


cdef bint search_features(criterion_t criterion, Search search, const NodeRows* node,
                          const weight_t* weights, uint64_t seed, Split* best) noexcept nogil:
    cdef const Rules* rules = &search.rules
    cdef int32_t* order = search.order
    cdef double node_impurity = impurity_of(criterion, <const weight_t*>node.tally.counts,
                                            node.tally.n_classes)
    # Ranked by plain gain, a feature matters only if it beats the best so far.
    cdef bint needs_all = rules.ratio or rules.c45
    cdef double to_beat = -INFINITY
    cdef Py_ssize_t other, n_drawn = 0, n_candidates = 0
    cdef int32_t feature
    cdef Split* split
    while n_drawn < search.n_features and (n_drawn < rules.max_features or n_candidates == 0):
        if to_beat >= node_impurity or search.stop[0]:
            break
        if rules.shuffle:
            other = n_drawn + next_below(&seed, search.n_features - n_drawn)
            order[n_drawn], order[other] = order[other], order[n_drawn]
            search.swaps[n_drawn] = other
        feature = order[n_drawn]
        n_drawn += 1
        if search.is_constant[feature]:
            continue
        split = &search.candidates[n_candidates]
        score_feature(criterion, search, node, weights, node_impurity, feature, to_beat, split)
        if split.test.kind != LEAF:
            n_candidates += 1
            if not needs_all:
                to_beat = split.gain + TIE * node.tally.total
    while rules.shuffle and n_drawn:
        n_drawn -= 1
        other = search.swaps[n_drawn]
        order[n_drawn], order[other] = n_drawn, other
    search.n_candidates = n_candidates

    other = choose(search, n_candidates, node.tally.total) if needs_all else n_candidates - 1
    if other < 0:
        return False
    best[0] = search.candidates[other]
    if best.test.kind == SUBSET and best.test.feature != search.listed_feature:
        score_feature(criterion, search, node, weights, node_impurity, best.test.feature,
                      -INFINITY, best)
    return not search.stop[0]


cdef bint find_split(Search search, NodeRows node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil:
    """Find the best split of a node with two classes or more, if it has one."""
    cdef Py_ssize_t i
    search.reader.run = -1
    if node.tally.n_classes < node.tally.n_declared:
        for i in range(node.n):
            search.slots[i] = node.tally.slots[node.labels[i]]
        node.labels = search.slots
    if search.rules.entropy:
        return search_features(search.entropy, search, &node, weights, seed, best)
    return search_features(Gini(0), search, &node, weights, seed, best)
