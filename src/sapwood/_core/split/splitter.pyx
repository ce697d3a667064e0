"""The best split of one node: score each drawn feature, then choose among them."""

from libc.math cimport INFINITY, fabs, log2

from ..criteria.criterion cimport Gini, criterion_t, impurity_of, term
from ..read.impute cimport fill_missing, make_filler
from ..search.value_groups cimport make_grouping, merge_groups
from ..util.fast_log2 cimport anchors
from ..search.nominal cimport Group, find_subset, heaviest_group, make_groups, score_multiway
from ..search.numeric cimport MOST_BUCKETS, find_cut
from ..grow.partition cimport Test, branch_for
from ..util.random cimport next_below
from .gain_ratio cimport choose
from ..tree.constants cimport (
    AUTO, BEST_SIDE, CUT, FRACTIONAL, GROUPED, J48_EPSILON, LEAF, MOST_COMMON, MOST_COMMON_IN_CLASS,
    MULTIWAY, NO_COSTS, SEPARATE, SHARED, SUBSET, TIE,
)
from ..read.dense cimport drop_missing, read_codes, read_table
from ..search.scan cimport Sample, Scan, admits
from ..search.chi_square cimport many_way_p, two_way_p
from ..read.sparse cimport make_stored, read_stored
from ..util.simd cimport code_range

cdef enum:
    MOST_CELLS = 1 << 20


cdef class Search:
    """One thread's buffers for the search."""

    cdef int prepare(self, Columns table, Py_ssize_t n_classes, Rules rules, const double* xlogx,
                     const volatile int* stop) except -1:
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t n = table.n_rows, n_features = table.n_columns, feature
        cdef Py_ssize_t n_groups = min(table.most_categories + 1, n) + 1
        cdef Py_ssize_t n_cells = min(n_groups * n_classes, 2 * n) + 1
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
        self.reader.codes = <uint32_t*>scratch.take(n + 1, sizeof(uint32_t))
        self.slots = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_codes = <uint32_t*>scratch.take(n, sizeof(uint32_t))
        self.reader.known_labels = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_weights = scratch.take(n, sizeof(double))
        self.reader.known_shares = <double*>scratch.take(n, sizeof(double))
        self.reader.known_counts = scratch.take(2 * n_classes, sizeof(double))
        self.reader.fields = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.order = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.swaps = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.candidates = <Split*>scratch.take(n_features, sizeof(Split))
        self.ranking.averaged = <uint8_t*>scratch.take(n_features, 1)
        self.is_constant = <uint8_t*>scratch.take(n_features, 1)
        self.constants = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        if table.stored is not None:
            make_stored(&self.stored, n, n_classes, scratch)
        if rules.missing >= MOST_COMMON:
            make_filler(&self.filler, n, n_classes, scratch)
        if rules.nominal_kind == GROUPED:
            make_grouping(&self.grouping, table.most_categories, n_classes, scratch)
            self.grouping.entropy = self.entropy

        # C4.5 leaves many-valued features out of the average gain, unless all are.
        cdef bint any_averaged = False
        for feature in range(n_features):
            self.ranking.averaged[feature] = not (
                rules.c45 and table.columns[feature].nominal
                and 0.3 * n - table.columns[feature].n_values < J48_EPSILON
            )
            any_averaged |= self.ranking.averaged[feature]
        for feature in range(n_features):
            self.ranking.averaged[feature] |= not any_averaged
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
        if 2 * scan.min_weight - (sample.n + sample.n_folded) > J48_EPSILON:
            return
        scan.limit = scan.ceiling = base - scan.slack
    find_cut(criterion, scan, sample, weights, &search.buffers, search.rules.strategy)
    if scan.place < 0:
        return
    split.gain, split.n_cuts = base - scan.cost, scan.n_cuts
    if scan.c45:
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


cdef void test_subset(criterion_t criterion, Search search, Scan* scan, const Sample* sample,
                      weight_t* counts, Split* split) noexcept nogil:
    cdef Groups* groups = &search.groups
    find_subset(criterion, scan, sample, groups, &search.buffers, counts)
    if scan.place < 0:
        return
    search.listed_feature = split.test.feature
    split.test.kind = SUBSET
    split.test.members, split.test.n_members = groups.members, groups.n_members
    split.test.missing = not sample.n_missing or scan.best_missing_left != groups.listed_left
    if search.rules.ratio:
        split.info = two_way_terms(search, scan.left_weight, scan.weight)


cdef void test_many_ways(criterion_t criterion, Search search, Scan* scan, const Sample* sample,
                         double node_weight, weight_t* counts, Split* split) noexcept nogil:
    cdef Groups* groups = &search.groups
    cdef Grouping* grouping = &search.grouping
    cdef bint grouped = search.rules.nominal_kind == GROUPED and sample.column.n_values > 2
    cdef int32_t missing = sample.column.n_values if search.rules.missing == SEPARATE else -1
    cdef Py_ssize_t g
    if grouped:
        search.listed_feature = split.test.feature
        missing = merge_groups(criterion, scan, sample, groups, grouping, node_weight, counts[0])
        split.test.members, split.test.n_members = grouping.members, grouping.n_members
    score_multiway(criterion, scan, sample, groups, counts)
    if scan.place < 0:
        return
    split.test.kind = GROUPED if grouped else MULTIWAY
    split.test.missing = groups.group[scan.place].category if missing < 0 else missing
    for g in range(groups.n if search.rules.ratio else 0):
        split.info += term(search.entropy, groups.group[g].weight)


cdef void unlist_missing(Test* test, const Groups* groups, int32_t missing) noexcept nogil:
    """Restate a subset in which the missing value took part as a category."""
    cdef bint listed = test.members[test.n_members - 1] == missing
    test.n_members -= listed
    test.missing = not listed
    if test.n_members == (0 if listed else groups.n - 1):
        test.kind, test.bound, test.missing = CUT, missing, 1


cdef bint is_significant(Search search, const Scan* scan, const Sample* sample,
                         const weight_t* weights, const Split* split) noexcept nogil:
    cdef weight_t* counts = <weight_t*>search.buffers.left
    cdef double p
    if split.test.kind in (CUT, SUBSET):
        p = two_way_p(sample, weights, &search.groups, &split.test, counts)
    else:
        p = many_way_p(sample, &search.groups, scan.place, counts[0])
    if search.rules.chi2_correction:
        p *= max(split.n_cuts, 1)
    return p <= search.rules.chi2_alpha


cdef inline bint counts_at_once(Search search, const Sample* sample) noexcept nogil:
    """Whether a table of all the column's values is small beside the node, and will do."""
    cdef Py_ssize_t n_cells = (<Py_ssize_t>sample.column.n_values + 1) * sample.n_classes
    return (n_cells <= min(sample.n // 2 + 64, search.buffers.table_size)
            and sample.column.width <= 2 and search.rules.min_samples_leaf == 1
            and search.rules.strategy == AUTO and not search.rules.chi2_alpha
            and not (search.rules.missing >= MOST_COMMON and sample.column.has_missing))


cdef inline const weight_t* read_feature(Search search, const NodeRows* node,
                                         const weight_t* weights, Sample* sample,
                                         int32_t* fill) noexcept nogil:
    """Leave missing rows out of the sample, unless they are filled or a category of their own.

    Return the sample's weights.
    """
    cdef Reader* reader = &search.reader
    cdef int missing = search.rules.missing
    cdef bint as_category = missing == SEPARATE and sample.column.nominal
    if counts_at_once(search, sample):
        read_table(reader, sample, node.rows, weights, <weight_t*>search.buffers.table)
        if as_category and sample.n < node.n:
            sample.n, sample.high = node.n, sample.column.n_values
        return weights
    if sample.column.stored_rows != NULL:
        weights = read_stored(&search.stored, sample, node.rows, weights, reader.codes)
    else:
        read_codes(reader, sample, node.rows)
    if as_category or not sample.low < sample.high == sample.column.n_values:
        return weights
    if missing >= MOST_COMMON:
        fill[0] = fill_missing(&search.filler, sample.column, reader.codes, sample.labels, weights,
                               sample.n, sample.n_classes, missing == MOST_COMMON_IN_CLASS)
        sample.high = code_range(reader.codes, sample.n).high
        return weights
    drop_missing(reader, sample, weights, missing != FRACTIONAL)
    return <const weight_t*>reader.known_weights


cdef inline void start_scan(Search search, Scan* scan, const Sample* sample, const Tally* tally,
                            bint whole) noexcept nogil:
    cdef const Rules* rules = &search.rules
    cdef double node_weight = tally.total
    scan.c45, scan.stop = rules.c45, search.stop
    scan.counts_cuts = rules.c45 or rules.chi2_correction
    scan.careful = (scan.counts_cuts or rules.min_samples_leaf > 1 or search.min_leaf_weight > 0
                    or not whole)
    # Shared rows add to each branch in proportion. Rounding must not turn a cut away.
    scan.min_leaf_weight = search.min_leaf_weight * scan.weight / node_weight - TIE * node_weight
    scan.min_rows, scan.min_weight = rules.min_samples_leaf, rules.min_branch_weight
    scan.n_rows, scan.n_cuts, scan.place = sample.n + sample.n_folded + sample.n_missing, 0, -1
    scan.n_sides = 1 + (sample.n_missing > 0 and rules.missing == BEST_SIDE)
    scan.slack = J48_EPSILON * node_weight if rules.c45 else tally.slack


cdef void score_feature(criterion_t criterion, Search search, const NodeRows* node,
                        const weight_t* weights, double node_impurity, int32_t feature,
                        double to_beat, Split* split) noexcept nogil:
    """The feature's best test. Its kind is LEAF if there is none with a gain above `to_beat`."""
    cdef const Rules* rules = &search.rules
    cdef const Tally* tally = node.tally
    cdef const weight_t* known = <const weight_t*>search.reader.known_counts
    cdef weight_t* counts = <weight_t*>search.buffers.left
    cdef double base = node_impurity, known_weight = tally.total, gain
    cdef int32_t fill = -1
    cdef Sample sample
    cdef Scan scan
    split.test.kind, split.test.feature, split.info, split.n_cuts = LEAF, feature, 0, 0
    sample.column = &node.columns[feature]
    sample.labels, sample.shares, sample.n, sample.n_folded = node.labels, tally.shares, node.n, 0
    sample.n_classes, sample.total, sample.n_missing = tally.n_classes, tally.counts, 0
    weights = read_feature(search, node, weights, &sample, &fill)
    scan.weight = tally.total
    if sample.n + sample.n_folded < node.n:
        known_weight = sum_of(known, sample.n_classes)
        if rules.missing == FRACTIONAL:
            sample.total, scan.weight = known, known_weight
            base = impurity_of(criterion, known, sample.n_classes)
        else:
            sample.n_missing = node.n - sample.n - sample.n_folded
    start_scan(search, &scan, &sample, tally, weight_t is int32_t)
    cdef bint may_split_missing = rules.split_missing and sample.n_missing > 0
    if sample.low == sample.high and not may_split_missing:
        search.is_constant[feature] = True
        search.constants[search.n_constants] = feature
        search.n_constants += 1
        return

    scan.limit = scan.ceiling = base - to_beat
    if sample.low < sample.high and not sample.column.nominal:
        test_numeric(criterion, search, &scan, &sample, weights, tally, known_weight, base, split)
    elif sample.low < sample.high:
        make_groups(&scan, &sample, weights, &search.buffers, &search.groups, rules.strategy)
        if rules.missing >= MOST_COMMON and fill < 0:
            fill = search.groups.group[heaviest_group(&scan, &search.groups)].category
        if rules.nominal_kind == SUBSET:
            test_subset(criterion, search, &scan, &sample, counts, split)
        else:
            test_many_ways(criterion, search, &scan, &sample, tally.total, counts, split)
        split.gain = 0 if split.test.kind == LEAF else base - scan.cost
        if scan.c45 and fabs(split.gain * known_weight / tally.total) < J48_EPSILON:
            split.gain = 0
    if may_split_missing and admits(&scan, sample.n + sample.n_folded, known_weight):
        gain = (base - impurity_of(criterion, known, sample.n_classes)
                - impurity_of(criterion, <const weight_t*>sample.missing, sample.n_classes))
        if gain > (to_beat if split.test.kind == LEAF else split.gain + scan.slack):
            split.test.kind, split.test.bound = CUT, sample.column.n_values
            split.test.missing, split.gain = 1, gain
            split.info = two_way_terms(search, known_weight, scan.weight)
    if split.test.kind == LEAF:
        return
    if rules.chi2_alpha and not is_significant(search, &scan, &sample, weights, split):
        split.test.kind = LEAF
        return

    split.test.by_class = rules.missing == MOST_COMMON_IN_CLASS and fill >= 0
    if rules.missing == FRACTIONAL:
        split.test.missing = SHARED
    elif fill >= 0:
        split.test.missing = branch_for(&split.test, fill)
    elif rules.missing == SEPARATE and split.test.kind == CUT:
        split.test.missing = 1
    elif split.test.kind == SUBSET and sample.high == sample.column.n_values:
        unlist_missing(&split.test, &search.groups, sample.high)
    if rules.ratio:
        split.info = (term(search.entropy, tally.total) - split.info
                      - term(search.entropy, tally.total - scan.weight))


cdef bint search_features(criterion_t criterion, Search search, const NodeRows* node,
                          const weight_t* weights, uint64_t seed, Split* best) noexcept nogil:
    cdef const Rules* rules = &search.rules
    cdef int32_t* order = search.order
    cdef double node_impurity = impurity_of(criterion, <const weight_t*>node.tally.counts,
                                            node.tally.n_classes)
    # Ranked by plain gain, a feature matters only if it beats the best so far.
    cdef bint needs_all = rules.ratio or rules.c45 or rules.cost_rule != NO_COSTS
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
                to_beat = split.gain + node.tally.slack
    while rules.shuffle and n_drawn:
        n_drawn -= 1
        other = search.swaps[n_drawn]
        order[n_drawn], order[other] = n_drawn, other
    search.n_candidates = n_candidates

    other = n_candidates - 1
    if needs_all:
        other = choose(rules, search.ranking, search.candidates, n_candidates, node.tally.total)
    if other < 0:
        return False
    best[0] = search.candidates[other]
    if best.test.kind in (SUBSET, GROUPED) and best.test.feature != search.listed_feature:
        score_feature(criterion, search, node, weights, node_impurity, best.test.feature,
                      -INFINITY, best)
    return not search.stop[0]


cdef bint find_split(Search search, NodeRows node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil:
    """Find the best split of a node with two classes or more, if it has one."""
    cdef Py_ssize_t i
    search.reader.run, search.stored.is_ready = -1, False
    if node.tally.shares != NULL:
        node.labels = search.slots  # which stay all 0
    elif node.tally.n_classes < node.tally.n_declared:
        for i in range(node.n):
            search.slots[i] = node.tally.slots[node.labels[i]]
        node.labels = search.slots
    if search.rules.entropy:
        return search_features(search.entropy, search, &node, weights, seed, best)
    return search_features(Gini(0), search, &node, weights, seed, best)
