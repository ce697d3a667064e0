"""What score_feature.pxd does, for the features that only search/row_cuts.pyx can search.

Those are all of them under absolute error, Poisson deviance or several outputs, and otherwise the
ones with a monotonic constraint. A nominal feature's categories, the missing value among them, are
put in order by each output in turn, and that order is cut as a number's would be.
"""

from libc.stdint cimport uint32_t, uint64_t

from ..criteria.outputs cimport Output
from ..criteria.tolerances cimport TIE
from ..read.feature_slice cimport FeatureSlice
from ..read.impute cimport impute_missing
from ..read.reader cimport BEST_SIDE, FRACTIONAL, MOST_COMMON_IN_CLASS, imputes
from ..read.sparse cimport all_codes, enter_node, is_all_zero
from ..search.nominal cimport (
    Groups, heaviest_group, left_is_lighter, list_members, make_groups, order_groups,
)
from ..search.random_cuts cimport RandomCut, draw_cut, draw_fraction, draw_place, shuffle_groups
from ..search.row_cuts cimport RowScan, find_row_cut, load_rows
from ..search.scan cimport Scan
from ..search.shrunk cimport estimate_factors, keep_effects, order_by_effect, zero_goes_left
from ..tree.constants cimport CUT, LEAF, SUBSET
from ..util.lanes cimport Range, gather_lanes
from ..util.simd cimport code_range, codes_around
from ..util.sorting cimport key_index
from .feature_search cimport is_shrunk
from .kinds cimport merits_retry
from .score_feature cimport route_missing
from .split_rule cimport heavier_branch


cdef inline void take_up_node(SearchSpace* space, const NodeRows* node,
                              const weight_t* weights) noexcept nogil:
    cdef Py_ssize_t i
    if not space.params.by_rows:  # the one output is the node's own summary
        space.outputs.of[0].summary = node.summary[0]
        space.outputs.of[0].slots = <int32_t*>node.labels
        space.outputs.max_span = node.summary.span
    for i in range(node.n):
        space.rows.weights[i] = weights[i]
    load_rows(&space.rows, node.n)
    space.has_rows = True


cdef inline void read_rows(SearchSpace* space, const NodeRows* node, int32_t index,
                           FeatureSlice* feature) noexcept nogil:
    """Give the slice a code for every row, in the dense reader's `known_codes`."""
    cdef uint32_t* codes = space.reader.dense.known_codes
    cdef Range found
    feature.column, feature.n, feature.fill = &node.columns[index], node.n, -1
    feature.labels, feature.n_classes = node.labels, node.summary.n_classes
    if feature.column.stored_rows == NULL:
        found = gather_lanes(feature.column.codes, feature.column.width, node.rows, node.n, codes)
    else:
        if not space.reader.sparse.is_ready:
            enter_node(&space.reader.sparse, feature, node.rows)
        found = Range(0, 0)
        if not is_all_zero(&space.reader.sparse, index):
            all_codes(&space.reader.sparse, feature.column, node.rows, node.n, codes,
                      space.reader.dense.codes)
            found = code_range(codes, node.n)
    if found.low < found.high == <int32_t>feature.column.n_values and imputes(space.params.missing):
        feature.fill = impute_missing(
            &space.reader.imputer, feature.column, codes, node.labels, space.rows.weights, node.n,
            feature.n_classes, space.params.missing == MOST_COMMON_IN_CLASS,
        )
        found = code_range(codes, node.n)
    feature.codes, feature.table, feature.low, feature.high = codes, NULL, found.low, found.high
    feature.n_folded = feature.n_missing = 0


cdef inline void start_scan(const SearchSpace* space, const NodeRows* node, double to_beat,
                            Scan* scan, RowScan* rows) noexcept nogil:
    scan.c45, scan.has_constraints, scan.place, scan.n_cuts = False, True, -1, 0
    scan.min_rows, scan.n_rows, scan.log = space.params.min_samples_leaf, node.n, space.log
    scan.weight, scan.slack = node.summary.total, node.summary.slack
    scan.min_leaf_weight = space.min_leaf_weight - TIE * scan.weight
    scan.n_sides = 2 if space.params.missing == BEST_SIDE else 1
    scan.limit = scan.ceiling = -to_beat
    rows.shares_missing = space.params.missing == FRACTIONAL
    rows.splits_missing, rows.direction = space.params.split_missing, 0


cdef void best_row_threshold(SearchSpace* space, const NodeRows* node, const FeatureSlice* feature,
                             double to_beat, Split* split) noexcept nogil:
    """Of a numeric feature, or of a constrained nominal one, whose codes are False and True."""
    cdef uint32_t* codes = space.reader.dense.known_codes
    cdef uint32_t missing = feature.column.n_values
    cdef bint has_missing = feature.high == missing
    cdef RandomCut drawn = RandomCut(0, 0)
    cdef Py_ssize_t i
    cdef RowScan rows
    cdef Scan scan
    start_scan(space, node, to_beat, &scan, &rows)
    rows.codes, rows.missing, rows.known = codes, missing, Range(feature.low, feature.high)
    if has_missing:
        rows.known.high = codes_around(codes, node.n, missing).low
    if space.directions != NULL:
        rows.direction, rows.bounds = space.directions[split.rule.feature], space.bounds
    if space.params.random and not feature.column.nominal and rows.known.low < rows.known.high:
        drawn = draw_cut(feature.column, rows.known.low, rows.known.high,
                         draw_fraction(space.seed, split.rule.feature), NULL, 0)
        for i in range(node.n):
            codes[i] = missing if codes[i] == missing else drawn.bound - (codes[i] < drawn.bound)
        rows.known = Range(drawn.bound - 1, drawn.bound)
    find_row_cut(&space.rows, &scan, &rows)
    if scan.place < 0:
        return
    split.rule.kind, split.rule.bound = CUT, scan.place + 1
    split.gain, split.cut, split.middle = -scan.cost, drawn.cut, rows.middle
    if has_missing:
        split.rule.missing = not scan.best_missing_left
    else:
        split.rule.missing = heavier_branch(scan.left_weight, scan.weight)
    route_missing(space, &split.rule, feature.fill, False)
    if feature.column.nominal and split.rule.bound < missing:
        space.groups.members[0], space.listed_feature = 0, split.rule.feature
        split.rule.kind, split.rule.members, split.rule.n_members = SUBSET, space.groups.members, 1


cdef void cut_order(SearchSpace* space, const NodeRows* node, const FeatureSlice* feature,
                    double to_beat, Split* split) noexcept nogil:
    """Cut the order of groups that the keys hold, and write the test if it gains over `to_beat`."""
    cdef Groups* groups = &space.groups
    cdef const uint64_t* keys = space.buffers.keys
    cdef uint32_t* place_of = space.buffers.bin_rows  # by category
    cdef uint32_t* places = space.reader.dense.codes
    cdef int32_t drawn, missing = feature.column.n_values
    cdef bint lists_left
    cdef Py_ssize_t i
    cdef RowScan rows
    cdef Scan scan
    start_scan(space, node, to_beat, &scan, &rows)
    rows.codes, rows.missing, rows.known = places, groups.n, Range(0, groups.n - 1)
    if space.params.random:
        drawn = draw_place(groups, keys, draw_fraction(space.seed, split.rule.feature))
        rows.known = Range(drawn, drawn + 1)
    for i in range(groups.n):
        place_of[groups.group[key_index(keys[i])].category] = min(max(i, rows.known.low),
                                                                  rows.known.high)
    if rows.shares_missing:
        place_of[missing] = rows.missing
    for i in range(node.n):
        places[i] = place_of[feature.codes[i]]
    find_row_cut(&space.rows, &scan, &rows)
    if scan.place < 0:
        return
    if is_shrunk(space, split.rule.feature):
        lists_left = not zero_goes_left(&scan, groups, keys)
    else:
        lists_left = left_is_lighter(&scan)
    list_members(groups, scan.place + 1, lists_left, &space.buffers)
    if rows.shares_missing and groups.members[groups.n_members - 1] == missing:
        groups.n_members -= 1
    space.listed_feature = split.rule.feature
    split.rule.kind, split.rule.missing, split.gain = SUBSET, 1, -scan.cost
    split.rule.members, split.rule.n_members = groups.members, groups.n_members


cdef inline void try_order(SearchSpace* space, const NodeRows* node, const FeatureSlice* feature,
                           double to_beat, Split* split) noexcept nogil:
    if split.rule.kind != LEAF:
        to_beat = split.gain + node.summary.slack
    cut_order(space, node, feature, to_beat, split)


cdef bint order_shrunk(SearchSpace* space, const FeatureSlice* feature,
                       const Output* output) noexcept nogil:
    """Order the groups by one output's shrunk effects. Return False if those seem to be noise."""
    cdef const double* weights = space.rows.weights
    if not estimate_factors(&space.shrinkage, feature, weights, &space.groups, &output.summary):
        if not (space.params.explores and merits_retry(space, feature)):
            return False
        keep_effects(&space.shrinkage, feature, &space.groups, weights[0])
    order_by_effect(&space.shrinkage, &space.groups, <const double*>space.groups.cell_weight,
                    feature.n_classes, &space.buffers)
    return True


cdef void best_row_subset(SearchSpace* space, const NodeRows* node, FeatureSlice* feature,
                          double to_beat, Split* split) noexcept nogil:
    cdef Groups* groups = &space.groups
    cdef const Output* output
    cdef Py_ssize_t k, label
    cdef RowScan unused
    cdef Scan scan
    start_scan(space, node, to_beat, &scan, &unused)
    for k in range(space.outputs.n):
        output = &space.outputs.of[k]
        if output.summary.is_pure or space.stop[0]:
            continue
        feature.task, feature.n_classes = output.summary.task, output.summary.n_classes
        feature.labels, feature.total = output.slots, output.summary.counts
        feature.weighted_targets = output.summary.weighted_targets
        make_groups(&scan, feature, <const double*>space.rows.weights, &space.buffers, groups,
                    space.params.strategy)
        if is_shrunk(space, split.rule.feature):
            if order_shrunk(space, feature, output):
                try_order(space, node, feature, to_beat, split)
        elif space.params.random:
            shuffle_groups(groups, space.seed, split.rule.feature, &space.buffers)
            try_order(space, node, feature, to_beat, split)
            break
        else:
            for label in range(1 if feature.n_classes == 2 else feature.n_classes):
                if space.stop[0]:
                    break
                order_groups(groups, <const double*>groups.cell_weight, label, &space.buffers)
                try_order(space, node, feature, to_beat, split)
    if split.rule.kind == LEAF:
        return
    if imputes(space.params.missing) and feature.fill < 0:
        feature.fill = groups.group[heaviest_group(&scan, groups)].category
    route_missing(space, &split.rule, feature.fill, feature.high == feature.column.n_values)


cdef bint score_rows(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                     int32_t index, double to_beat, Split* split) noexcept nogil:
    """As `score_feature`."""
    cdef FeatureSlice feature
    split.rule.kind, split.rule.feature, split.info, split.n_cuts = LEAF, index, 0, 0
    split.codes, split.left_sums = NULL, NULL
    if not space.has_rows:
        take_up_node(space, node, weights)
    read_rows(space, node, index, &feature)
    if feature.low == feature.high:
        return False
    if feature.column.nominal and not is_constrained(space, index):
        best_row_subset(space, node, &feature, to_beat, split)
    else:
        best_row_threshold(space, node, &feature, to_beat, split)
    return True
