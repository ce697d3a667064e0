"""The best split of one node: score each drawn feature, then choose among them."""

from libc.math cimport INFINITY, fabs, log2

from ..criteria.criterion cimport Gini, criterion_t, impurity_of, term
from ..read.impute cimport impute_missing, make_imputer
from ..search.value_groups cimport make_grouping, merge_groups
from ..util.fast_log2 cimport anchors
from ..search.nominal cimport Group, find_subset, heaviest_group, make_groups, score_multiway
from ..search.numeric cimport MAX_BUCKETS, find_cut
from ..grow.partition cimport SplitRule, branch_for
from ..util.random cimport next_below
from .gain_ratio cimport choose
from ..tree.constants cimport (
    AUTO, BEST_SIDE, CUT, FRACTIONAL, GROUPED, J48_EPSILON, LEAF, MOST_COMMON, MOST_COMMON_IN_CLASS,
    MULTIWAY, NO_COSTS, SEPARATE, SHARED, SUBSET, TIE,
)
from ..read.dense cimport drop_missing, read_codes, read_table
from ..search.scan cimport FeatureSlice, Scan, admits
from ..search.chi_square cimport many_way_p, two_way_p
from ..read.sparse cimport make_sparse_reader, read_sparse
from ..util.simd cimport code_range

cdef enum:
    MAX_CELLS = 1 << 20


cdef class Splitter:
    """One thread's buffers for the splitter."""

    cdef int prepare(self, Columns table, Py_ssize_t n_classes, GrowthParams params, const double* xlogx,
                     const volatile int* stop) except -1:
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t n = table.n_rows, n_features = table.n_columns, feature
        cdef Py_ssize_t n_groups = min(table.max_categories + 1, n) + 1
        cdef Py_ssize_t n_cells = min(n_groups * n_classes, 2 * n) + 1
        cdef Py_ssize_t n_bins = max(n, table.max_categories, 256)
        self.scratch, self.params, self.stop, self.n_features = scratch, params, stop, n_features
        self.entropy = Entropy(xlogx, J48_EPSILON if params.c45 else 0, anchors())
        self.buffers.keys = <uint64_t*>scratch.take(n + 1, sizeof(uint64_t))
        self.buffers.spare = <uint64_t*>scratch.take(n + 1, sizeof(uint64_t))
        self.buffers.table_size = min(n_bins * n_classes, <Py_ssize_t>MAX_CELLS)
        self.buffers.table = scratch.take(self.buffers.table_size, sizeof(double))
        self.buffers.bin_rows = <uint32_t*>scratch.take(self.buffers.table_size, sizeof(uint32_t))
        self.buffers.left = scratch.take(n_classes, sizeof(double))
        self.buffers.bounds = <double*>scratch.take(MAX_BUCKETS, sizeof(double))
        self.buffers.live = <uint8_t*>scratch.take(MAX_BUCKETS, 1)
        self.groups.group = <Group*>scratch.take(n_groups, sizeof(Group))
        self.groups.cell_label = <int32_t*>scratch.take(n_cells, sizeof(int32_t))
        self.groups.cell_weight = scratch.take(n_cells, sizeof(double))
        self.groups.sort_ratios = <double*>scratch.take(n_groups, sizeof(double))
        self.groups.members = <int32_t*>scratch.take(n_groups, sizeof(int32_t))
        self.reader.codes = <uint32_t*>scratch.take(n + 1, sizeof(uint32_t))
        self.slots = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_codes = <uint32_t*>scratch.take(n, sizeof(uint32_t))
        self.reader.known_labels = <int32_t*>scratch.take(n, sizeof(int32_t))
        self.reader.known_weights = scratch.take(n, sizeof(double))
        self.reader.known_targets = <double*>scratch.take(n, sizeof(double))
        self.reader.known_counts = scratch.take(2 * n_classes, sizeof(double))
        self.reader.fields = <uint64_t*>scratch.take(n, sizeof(uint64_t))
        self.order = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.swaps = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.candidates = <Split*>scratch.take(n_features, sizeof(Split))
        self.ranking.averaged = <uint8_t*>scratch.take(n_features, 1)
        self.is_constant = <uint8_t*>scratch.take(n_features, 1)
        self.constants = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        if table.stored is not None:
            make_sparse_reader(&self.stored, n, n_classes, scratch)
        if params.missing >= MOST_COMMON:
            make_imputer(&self.imputer, n, n_classes, scratch)
        if params.nominal_kind == GROUPED:
            make_grouping(&self.grouping, table.max_categories, n_classes, scratch)
            self.grouping.entropy = self.entropy

        # C4.5 leaves many-valued features out of the average gain, unless all are.
        cdef bint any_averaged = False
        for feature in range(n_features):
            self.ranking.averaged[feature] = not (
                params.c45 and table.columns[feature].nominal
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


cdef inline double two_way_terms(Splitter splitter, double left, double total) noexcept nogil:
    return term(splitter.entropy, left) + term(splitter.entropy, total - left)


cdef void best_threshold(criterion_t criterion, Splitter splitter, Scan* scan, const FeatureSlice* sample,
                       const weight_t* weights, const NodeSummary* summary, double known_weight,
                       double base, Split* split) noexcept nogil:
    cdef double side
    if scan.c45:
        side = 0.1 * known_weight / summary.n_declared
        if side - scan.min_weight >= J48_EPSILON:
            scan.min_weight = 25 if side - 25 > J48_EPSILON else side
        if 2 * scan.min_weight - (sample.n + sample.n_folded) > J48_EPSILON:
            return
        scan.limit = scan.ceiling = base - scan.slack
    find_cut(criterion, scan, sample, weights, &splitter.buffers, splitter.params.strategy)
    if scan.place < 0:
        return
    split.gain, split.n_cuts = base - scan.cost, scan.n_cuts
    if scan.c45:
        if split.gain * known_weight / summary.total < J48_EPSILON:
            return
        split.gain -= log2(scan.n_cuts)
        if split.gain < scan.slack:
            return
    split.rule.kind = CUT
    split.rule.bound = sample.low + scan.place + 1
    if sample.n_missing:
        split.rule.missing = not scan.best_missing_left
    else:
        split.rule.missing = 2 * scan.left_weight < scan.weight * (1 - TIE)
    if splitter.params.ratio:
        split.info = two_way_terms(splitter, scan.left_weight, scan.weight)


cdef void best_subset(criterion_t criterion, Splitter splitter, Scan* scan, const FeatureSlice* sample,
                      weight_t* counts, Split* split) noexcept nogil:
    cdef Groups* groups = &splitter.groups
    find_subset(criterion, scan, sample, groups, &splitter.buffers, counts)
    if scan.place < 0:
        return
    splitter.listed_feature = split.rule.feature
    split.rule.kind = SUBSET
    split.rule.members, split.rule.n_members = groups.members, groups.n_members
    split.rule.missing = not sample.n_missing or scan.best_missing_left != groups.listed_left
    if splitter.params.ratio:
        split.info = two_way_terms(splitter, scan.left_weight, scan.weight)


cdef void best_multiway(criterion_t criterion, Splitter splitter, Scan* scan, const FeatureSlice* sample,
                         double node_weight, weight_t* counts, Split* split) noexcept nogil:
    cdef Groups* groups = &splitter.groups
    cdef Grouping* grouping = &splitter.grouping
    cdef bint grouped = splitter.params.nominal_kind == GROUPED and sample.column.n_values > 2
    cdef int32_t missing = sample.column.n_values if splitter.params.missing == SEPARATE else -1
    cdef Py_ssize_t g
    if grouped:
        splitter.listed_feature = split.rule.feature
        missing = merge_groups(criterion, scan, sample, groups, grouping, node_weight, counts[0])
        split.rule.members, split.rule.n_members = grouping.members, grouping.n_members
    score_multiway(criterion, scan, sample, groups, counts)
    if scan.place < 0:
        return
    split.rule.kind = GROUPED if grouped else MULTIWAY
    split.rule.missing = groups.group[scan.place].category if missing < 0 else missing
    for g in range(groups.n if splitter.params.ratio else 0):
        split.info += term(splitter.entropy, groups.group[g].weight)


cdef void unlist_missing(SplitRule* rule, const Groups* groups, int32_t missing) noexcept nogil:
    """Restate a subset in which the missing value took part as a category."""
    cdef bint listed = rule.members[rule.n_members - 1] == missing
    rule.n_members -= listed
    rule.missing = not listed
    if rule.n_members == (0 if listed else groups.n - 1):
        rule.kind, rule.bound, rule.missing = CUT, missing, 1


cdef bint is_significant(Splitter splitter, const Scan* scan, const FeatureSlice* sample,
                         const weight_t* weights, const Split* split) noexcept nogil:
    cdef weight_t* counts = <weight_t*>splitter.buffers.left
    cdef double p
    if split.rule.kind in (CUT, SUBSET):
        p = two_way_p(sample, weights, &splitter.groups, &split.rule, counts)
    else:
        p = many_way_p(sample, &splitter.groups, scan.place, counts[0])
    if splitter.params.chi2_correction:
        p *= max(split.n_cuts, 1)
    return p <= splitter.params.chi2_alpha


cdef inline bint counts_at_once(Splitter splitter, const FeatureSlice* sample) noexcept nogil:
    """Whether a table of all the column's values is small beside the node, and will do."""
    cdef Py_ssize_t n_cells = (<Py_ssize_t>sample.column.n_values + 1) * sample.n_classes
    return (n_cells <= min(sample.n // 2 + 64, splitter.buffers.table_size)
            and sample.column.width <= 2 and splitter.params.min_samples_leaf == 1
            and splitter.params.strategy == AUTO and not splitter.params.chi2_alpha
            and not (splitter.params.missing >= MOST_COMMON and sample.column.has_missing))


cdef inline const weight_t* read_feature(Splitter splitter, const NodeRows* node,
                                         const weight_t* weights, FeatureSlice* sample,
                                         int32_t* fill) noexcept nogil:
    """Leave missing rows out of the sample, unless they are filled or a category of their own.

    Return the sample's weights.
    """
    cdef DenseReader* reader = &splitter.reader
    cdef int missing = splitter.params.missing
    cdef bint as_category = missing == SEPARATE and sample.column.nominal
    if counts_at_once(splitter, sample):
        read_table(reader, sample, node.rows, weights, <weight_t*>splitter.buffers.table)
        if as_category and sample.n < node.n:
            sample.n, sample.high = node.n, sample.column.n_values
        return weights
    if sample.column.stored_rows != NULL:
        weights = read_sparse(&splitter.stored, sample, node.rows, weights, reader.codes)
    else:
        read_codes(reader, sample, node.rows)
    if as_category or not sample.low < sample.high == sample.column.n_values:
        return weights
    if missing >= MOST_COMMON:
        fill[0] = impute_missing(&splitter.imputer, sample.column, reader.codes, sample.labels, weights,
                               sample.n, sample.n_classes, missing == MOST_COMMON_IN_CLASS)
        sample.high = code_range(reader.codes, sample.n).high
        return weights
    drop_missing(reader, sample, weights, missing != FRACTIONAL)
    return <const weight_t*>reader.known_weights


cdef inline void start_scan(Splitter splitter, Scan* scan, const FeatureSlice* sample, const NodeSummary* summary,
                            bint integer_weights) noexcept nogil:
    cdef const GrowthParams* params = &splitter.params
    cdef double node_weight = summary.total
    scan.c45, scan.stop = params.c45, splitter.stop
    scan.counts_cuts = params.c45 or params.chi2_correction
    scan.has_constraints = (scan.counts_cuts or params.min_samples_leaf > 1 or splitter.min_leaf_weight > 0
                    or not integer_weights)
    # Shared rows add to each branch in proportion. Rounding must not turn a cut away.
    scan.min_leaf_weight = splitter.min_leaf_weight * scan.weight / node_weight - TIE * node_weight
    scan.min_rows, scan.min_weight = params.min_samples_leaf, params.min_branch_weight
    scan.n_rows, scan.n_cuts, scan.place = sample.n + sample.n_folded + sample.n_missing, 0, -1
    scan.n_sides = 1 + (sample.n_missing > 0 and params.missing == BEST_SIDE)
    scan.slack = J48_EPSILON * node_weight if params.c45 else summary.slack


cdef void score_feature(criterion_t criterion, Splitter splitter, const NodeRows* node,
                        const weight_t* weights, double node_impurity, int32_t feature,
                        double to_beat, Split* split) noexcept nogil:
    """The feature's best test. Its kind is LEAF if there is none with a gain above `to_beat`."""
    cdef const GrowthParams* params = &splitter.params
    cdef const NodeSummary* summary = node.summary
    cdef const weight_t* known = <const weight_t*>splitter.reader.known_counts
    cdef weight_t* counts = <weight_t*>splitter.buffers.left
    cdef double base = node_impurity, known_weight = summary.total, gain
    cdef int32_t fill = -1
    cdef FeatureSlice sample
    cdef Scan scan
    split.rule.kind, split.rule.feature, split.info, split.n_cuts = LEAF, feature, 0, 0
    sample.column = &node.columns[feature]
    sample.labels, sample.weighted_targets, sample.n, sample.n_folded = node.labels, summary.weighted_targets, node.n, 0
    sample.n_classes, sample.total, sample.n_missing = summary.n_classes, summary.counts, 0
    weights = read_feature(splitter, node, weights, &sample, &fill)
    scan.weight = summary.total
    if sample.n + sample.n_folded < node.n:
        known_weight = sum_of(known, sample.n_classes)
        if params.missing == FRACTIONAL:
            sample.total, scan.weight = known, known_weight
            base = impurity_of(criterion, known, sample.n_classes)
        else:
            sample.n_missing = node.n - sample.n - sample.n_folded
    start_scan(splitter, &scan, &sample, summary, weight_t is int32_t)
    cdef bint may_split_missing = params.split_missing and sample.n_missing > 0
    if sample.low == sample.high and not may_split_missing:
        splitter.is_constant[feature] = True
        splitter.constants[splitter.n_constants] = feature
        splitter.n_constants += 1
        return

    scan.limit = scan.ceiling = base - to_beat
    if sample.low < sample.high and not sample.column.nominal:
        best_threshold(criterion, splitter, &scan, &sample, weights, summary, known_weight, base, split)
    elif sample.low < sample.high:
        make_groups(&scan, &sample, weights, &splitter.buffers, &splitter.groups, params.strategy)
        if params.missing >= MOST_COMMON and fill < 0:
            fill = splitter.groups.group[heaviest_group(&scan, &splitter.groups)].category
        if params.nominal_kind == SUBSET:
            best_subset(criterion, splitter, &scan, &sample, counts, split)
        else:
            best_multiway(criterion, splitter, &scan, &sample, summary.total, counts, split)
        split.gain = 0 if split.rule.kind == LEAF else base - scan.cost
        if scan.c45 and fabs(split.gain * known_weight / summary.total) < J48_EPSILON:
            split.gain = 0
    if may_split_missing and admits(&scan, sample.n + sample.n_folded, known_weight):
        gain = (base - impurity_of(criterion, known, sample.n_classes)
                - impurity_of(criterion, <const weight_t*>sample.missing, sample.n_classes))
        if gain > (to_beat if split.rule.kind == LEAF else split.gain + scan.slack):
            split.rule.kind, split.rule.bound = CUT, sample.column.n_values
            split.rule.missing, split.gain = 1, gain
            split.info = two_way_terms(splitter, known_weight, scan.weight)
    if split.rule.kind == LEAF:
        return
    if params.chi2_alpha and not is_significant(splitter, &scan, &sample, weights, split):
        split.rule.kind = LEAF
        return

    split.rule.by_class = params.missing == MOST_COMMON_IN_CLASS and fill >= 0
    if params.missing == FRACTIONAL:
        split.rule.missing = SHARED
    elif fill >= 0:
        split.rule.missing = branch_for(&split.rule, fill)
    elif params.missing == SEPARATE and split.rule.kind == CUT:
        split.rule.missing = 1
    elif split.rule.kind == SUBSET and sample.high == sample.column.n_values:
        unlist_missing(&split.rule, &splitter.groups, sample.high)
    if params.ratio:
        split.info = (term(splitter.entropy, summary.total) - split.info
                      - term(splitter.entropy, summary.total - scan.weight))


cdef bint search_features(criterion_t criterion, Splitter splitter, const NodeRows* node,
                          const weight_t* weights, uint64_t seed, Split* best) noexcept nogil:
    cdef const GrowthParams* params = &splitter.params
    cdef int32_t* order = splitter.order
    cdef double node_impurity = impurity_of(criterion, <const weight_t*>node.summary.counts,
                                            node.summary.n_classes)
    # Ranked by plain gain, a feature matters only if it beats the best so far.
    cdef bint needs_all = params.ratio or params.c45 or params.cost_rule != NO_COSTS
    cdef double to_beat = -INFINITY
    cdef Py_ssize_t other, n_drawn = 0, n_candidates = 0
    cdef int32_t feature
    cdef Split* split
    while n_drawn < splitter.n_features and (n_drawn < params.max_features or n_candidates == 0):
        if to_beat >= node_impurity or splitter.stop[0]:
            break
        if params.shuffle:
            other = n_drawn + next_below(&seed, splitter.n_features - n_drawn)
            order[n_drawn], order[other] = order[other], order[n_drawn]
            splitter.swaps[n_drawn] = other
        feature = order[n_drawn]
        n_drawn += 1
        if splitter.is_constant[feature]:
            continue
        split = &splitter.candidates[n_candidates]
        score_feature(criterion, splitter, node, weights, node_impurity, feature, to_beat, split)
        if split.rule.kind != LEAF:
            n_candidates += 1
            if not needs_all:
                to_beat = split.gain + node.summary.slack
    while params.shuffle and n_drawn:
        n_drawn -= 1
        other = splitter.swaps[n_drawn]
        order[n_drawn], order[other] = n_drawn, other
    splitter.n_candidates = n_candidates

    other = n_candidates - 1
    if needs_all:
        other = choose(params, splitter.ranking, splitter.candidates, n_candidates, node.summary.total)
    if other < 0:
        return False
    best[0] = splitter.candidates[other]
    if best.rule.kind in (SUBSET, GROUPED) and best.rule.feature != splitter.listed_feature:
        score_feature(criterion, splitter, node, weights, node_impurity, best.rule.feature,
                      -INFINITY, best)
    return not splitter.stop[0]


cdef bint find_split(Splitter splitter, NodeRows node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil:
    """Find the best split of a node with two classes or more, if it has one."""
    cdef Py_ssize_t i
    splitter.reader.run, splitter.stored.is_ready = -1, False
    if node.summary.weighted_targets != NULL:
        node.labels = splitter.slots  # which stay all 0
    elif node.summary.n_classes < node.summary.n_declared:
        for i in range(node.n):
            splitter.slots[i] = node.summary.slots[node.labels[i]]
        node.labels = splitter.slots
    if splitter.params.entropy:
        return search_features(splitter.entropy, splitter, &node, weights, seed, best)
    return search_features(Gini(0), splitter, &node, weights, seed, best)
