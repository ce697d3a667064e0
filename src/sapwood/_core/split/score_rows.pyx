"""Scores the features that only search/row_cuts.pyx can search, with score_feature.pxd's steps.

Those are all of them under absolute error, Poisson deviance or several outputs, and otherwise the
ones with a monotonic constraint. A nominal feature's categories, the missing value among them, are
put in order by each output in turn, and that order is cut as a number's would be.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from ..criteria.outputs cimport Output, summarize_each
from ..criteria.tolerances cimport TIE
from ..read.feature_slice cimport FeatureSlice, set_targets
from ..read.reader cimport BEST_SIDE, FRACTIONAL, read_every_row
from ..search.nominal cimport Groups, make_groups
from ..search.random_cuts cimport RandomCut, draw_cut, draw_fraction
from ..search.row_cuts cimport RowScan, find_row_cut, load_rows
from ..search.scan cimport Scan
from ..tree.constants cimport CUT, LEAF, SUBSET
from ..util.sorting cimport key_index
from ..vector.lanes cimport Range, kernels
from .feature_search cimport FeatureSearch, is_constrained, is_shrunk
from .kinds cimport choose_fill, count_orders, order_categories, shrink_groups, write_subset
from .score_feature cimport route_missing, start_feature, start_scan
from .split_rule cimport heavier_branch


cdef inline void take_up_node(SearchSpace* space, const NodeRows* node,
                              const weight_t* weights) noexcept nogil:
    cdef Py_ssize_t i
    if not space.plan.by_rows:  # the one output is the node's own summary
        space.outputs.of[0].summary = node.summary[0]
        space.outputs.of[0].slots = <int32_t*>node.labels
        space.outputs.max_span = node.summary.span
    for i in range(node.n):
        space.rows.weights[i] = weights[i]
    load_rows(&space.rows, node.n)
    space.has_rows = True


cdef inline void start_row_scan(const SearchSpace* space, FeatureSearch* search, double to_beat,
                                RowScan* rows) noexcept nogil:
    """The slice still has its missing rows, so it is the kernel that shares or places them."""
    search.scan.weight = search.summary.total
    start_scan(space, search, False, to_beat)
    search.scan.min_leaf_weight = space.min_leaf_weight - TIE * search.scan.weight
    search.scan.n_sides = 2 if space.params.missing == BEST_SIDE else 1
    rows.shares_missing = space.params.missing == FRACTIONAL
    rows.splits_missing, rows.direction = space.params.split_missing, 0


cdef void best_row_threshold(SearchSpace* space, FeatureSearch* search, double to_beat,
                             Split* split) noexcept nogil:
    """Of a numeric feature, or of a constrained nominal one, whose codes are False and True."""
    cdef const FeatureSlice* feature = &search.feature
    cdef Scan* scan = &search.scan
    cdef uint32_t* codes = space.reader.dense.codes
    cdef uint32_t missing = feature.column.n_values
    cdef bint has_missing = feature.high == missing
    cdef RandomCut drawn = RandomCut(0, 0)
    cdef Py_ssize_t i
    cdef RowScan rows
    start_row_scan(space, search, to_beat, &rows)
    rows.codes, rows.missing, rows.known = codes, missing, Range(feature.low, feature.high)
    if has_missing:
        rows.known.high = kernels.codes_around(codes, feature.n, missing).low
    if space.directions != NULL:
        rows.direction, rows.bounds = space.directions[split.rule.feature], space.bounds
    if space.params.random and not feature.column.nominal and rows.known.low < rows.known.high:
        drawn = draw_cut(feature.column, rows.known.low, rows.known.high,
                         draw_fraction(space.seed, split.rule.feature), NULL, 0)
        for i in range(feature.n):
            codes[i] = missing if codes[i] == missing else drawn.bound - (codes[i] < drawn.bound)
        rows.known = Range(drawn.bound - 1, drawn.bound)
    find_row_cut(&space.rows, scan, &rows)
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


cdef void cut_order(SearchSpace* space, FeatureSearch* search, double to_beat,
                    Split* split) noexcept nogil:
    """Cut the order of groups that the keys hold, and write the test if it is the best so far."""
    cdef const Groups* groups = &space.groups
    cdef const uint32_t* codes = search.feature.codes
    cdef uint32_t* place_of = space.buffers.bin_rows  # by category
    cdef uint32_t* places = space.reader.dense.known_codes
    cdef int32_t category, missing = search.feature.column.n_values
    cdef Py_ssize_t i
    cdef RowScan rows
    if split.rule.kind != LEAF:
        to_beat = split.gain + search.summary.slack
    start_row_scan(space, search, to_beat, &rows)
    rows.codes, rows.missing, rows.known = places, groups.n, Range(0, groups.n - 1)
    if space.params.random:
        rows.known = Range(groups.only_place, groups.only_place + 1)
    for i in range(groups.n):
        category = groups.group[key_index(space.buffers.keys[i])].category
        place_of[category] = min(max(i, rows.known.low), rows.known.high)
    if rows.shares_missing:
        place_of[missing] = rows.missing
    for i in range(search.feature.n):
        places[i] = place_of[codes[i]]
    find_row_cut(&space.rows, &search.scan, &rows)
    if search.scan.place < 0:
        return
    write_subset(space, search, search.scan.place + 1, split)
    if rows.shares_missing and split.rule.members[split.rule.n_members - 1] == missing:
        split.rule.n_members -= 1


cdef void best_row_subset(SearchSpace* space, FeatureSearch* search, double to_beat,
                          Split* split) noexcept nogil:
    cdef FeatureSlice* feature = &search.feature
    cdef Groups* groups = &space.groups
    cdef const double* weights = space.rows.weights
    cdef int32_t order, index = split.rule.feature
    cdef bint shrinks = is_shrunk(space, index)
    cdef const Output* output
    cdef Py_ssize_t k
    start_scan(space, search, False, to_beat)
    if not space.outputs.has_summaries:
        summarize_each(&space.outputs, space.outputs.rows, weights, feature.n)
    for k in range(space.outputs.n):
        output = &space.outputs.of[k]
        if output.summary.is_pure or space.stop[0]:
            continue
        set_targets(feature, &output.summary, output.slots)
        if not shrinks:
            make_groups(&search.scan, feature, weights, &space.buffers, groups,
                        space.params.strategy)
        elif not shrink_groups(space, search, weights, &output.summary, -INFINITY):
            continue
        for order in range(count_orders(space, feature, index)):
            if space.stop[0]:
                break
            order_categories(space, feature, index, order, <double>0)
            cut_order(space, search, to_beat, split)
        if space.params.random and not shrinks:  # every output would draw the same order
            break
    if split.rule.kind != LEAF:
        choose_fill(space, search)
        route_missing(space, &split.rule, feature.fill, feature.high == feature.column.n_values)


cdef bint score_rows(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                     int32_t index, double to_beat, Split* split) noexcept nogil:
    """As `score_feature`."""
    cdef FeatureSearch search
    if not space.has_rows:
        take_up_node(space, node, weights)
    start_feature(node, index, -0.0, &search, split)  # a gain is then exactly minus the cost
    read_every_row(&space.reader, &search.feature, node.rows, space.rows.weights)
    if search.feature.low == search.feature.high:
        return False
    if search.feature.column.nominal and not is_constrained(space, index):
        best_row_subset(space, &search, to_beat, split)
    else:
        best_row_threshold(space, &search, to_beat, split)
    return True
