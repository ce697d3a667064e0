# A function for each kind of test, which runs a kernel of `search` and writes a `Split`.
#
# Each leaves the rule's kind LEAF if there is no test under `scan.limit`. Otherwise it sets the
# rule, with the branch for the slice's missing rows, and the gain. For gain ratio it leaves in
# `info` the sum of w log w over the branches.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport criterion_t, impurity_of
from ..criteria.entropy cimport entropy_term
from ..criteria.gini cimport Gini
from ..read.feature_slice cimport FeatureSlice
from ..read.reader cimport SEPARATE, imputes
from ..search.nominal cimport (
    Groups, heaviest_group, left_is_lighter, list_members, make_groups, order_groups,
    score_multiway, sweep_groups,
)
from ..search.numeric cimport find_cut
from ..search.random_cuts cimport (
    RandomCut, draw_cut, draw_fraction, draw_place, shuffle_groups, try_cut,
)
from ..search.scan cimport Scan, admits
from ..search.shrunk cimport (
    estimate_ratio, order_by_effect, set_factors, sweep_shrunk, tally_categories, zero_goes_left,
)
from ..search.value_groups cimport merge_groups
from ..tree.constants cimport CUT, GROUPED, LEAF, MULTIWAY, SUBSET
from ..util.memory cimport weight_t
from .c45 cimport charge_threshold, limit_cuts, round_gain
from .feature_search cimport FeatureSearch, SearchSpace, is_shrunk
from .params cimport GrowthParams, ranks_all
from .split_rule cimport Split, heavier_branch

cdef enum:
    # A nominal feature is "populous" at a node, and so has little room to fit noise, with either
    POPULOUS_ROWS = 16   # this many rows a category there, on average,
    FEW_CATEGORIES = 4   # or no more categories than this in the whole table.


cdef inline bint merits_retry(const SearchSpace* space, const FeatureSlice* feature) noexcept nogil:
    """Whether the feature last shrunk is populous, or wild targets may have hidden its effects."""
    return (feature.n >= POPULOUS_ROWS * space.shrinkage.n_present
            or feature.column.n_values <= FEW_CATEGORIES or space.shrinkage.has_wild)


cdef inline double two_way_terms(const SearchSpace* space, double left,
                                 double total) noexcept nogil:
    if not space.params.ratio:
        return 0
    return entropy_term(space.entropy, left) + entropy_term(space.entropy, total - left)


cdef inline void best_threshold(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                                const weight_t* weights, Split* split) noexcept nogil:
    cdef Scan* scan = &search.scan
    cdef RandomCut drawn
    if scan.c45 and not limit_cuts(search):
        return
    if scan.log != NULL:
        scan.log.base, scan.log.first_code = search.base, search.feature.low
        scan.limit = scan.ceiling = INFINITY
    if space.params.random:
        drawn = draw_cut(search.feature.column, search.feature.low, search.feature.high,
                         draw_fraction(space.seed, split.rule.feature), NULL, 0)
        try_cut(criterion, scan, &search.feature, weights, drawn.bound,
                <weight_t*>space.buffers.left)
        split.cut = drawn.cut
    else:
        find_cut(criterion, scan, &search.feature, weights, &space.buffers, space.params.strategy)
    if scan.place < 0:
        return
    split.gain, split.n_cuts = search.base - scan.cost, scan.n_cuts
    if scan.c45 and not charge_threshold(search, split):
        return
    split.rule.kind, split.rule.bound = CUT, search.feature.low + scan.place + 1
    if search.feature.n_missing:
        split.rule.missing = not scan.best_missing_left
    else:
        split.rule.missing = heavier_branch(scan.left_weight, scan.weight)
    split.info = two_way_terms(space, scan.left_weight, scan.weight)


cdef inline int32_t count_orders(const SearchSpace* space, const FeatureSlice* feature,
                                 int32_t index) noexcept nogil:
    """How many orders of the categories are cut. One is exact for two classes (Breiman and others,
    1984). With more, each class's order is tried, which is a heuristic."""
    if feature.n_classes == 2 or space.params.random or is_shrunk(space, index):
        return 1
    return feature.n_classes


cdef inline void order_categories(SearchSpace* space, const FeatureSlice* feature, int32_t index,
                                  int32_t order, weight_t unit) noexcept nogil:
    """Leave the groups in the keys in one of those orders, and draw its cut if cuts are random."""
    cdef Groups* groups = &space.groups
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    if is_shrunk(space, index):
        order_by_effect(&space.shrinkage, groups, cell_weight, feature.n_classes, &space.buffers)
    elif space.params.random:
        shuffle_groups(groups, space.seed, index, &space.buffers)
    else:
        order_groups(groups, cell_weight, order, &space.buffers)
    if space.params.random:
        groups.only_place = draw_place(groups, space.buffers.keys, draw_fraction(space.seed, index))


cdef inline void write_subset(SearchSpace* space, const FeatureSearch* search, Py_ssize_t n_left,
                              Split* split) noexcept nogil:
    """Write the scan's cut of the order in the keys. The test lists the lighter side or, if the
    effects are shrunk, the side that an effect of 0 is not on."""
    cdef const Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    cdef bint lists_left
    if is_shrunk(space, split.rule.feature):
        lists_left = not zero_goes_left(scan, groups, space.buffers.keys)
    else:
        lists_left = left_is_lighter(scan)
    list_members(groups, n_left, lists_left, &space.buffers)
    space.listed_feature = split.rule.feature
    split.rule.kind, split.gain = SUBSET, search.base - scan.cost
    split.rule.members, split.rule.n_members = groups.members, groups.n_members
    split.rule.missing = not search.feature.n_missing or scan.best_missing_left != lists_left
    split.info = two_way_terms(space, scan.left_weight, scan.weight)


cdef inline bint shrink_groups(SearchSpace* space, const FeatureSearch* search,
                               const weight_t* weights, const NodeSummary* summary,
                               double to_beat) noexcept nogil:
    """Make the groups, and set how much of each one's effect is kept; or return False, as
    `estimate_ratio` does."""
    cdef const FeatureSlice* feature = &search.feature
    cdef Groups* groups = &space.groups
    if not (space.is_retry and space.shrinkage.column == feature.column):
        tally_categories(&space.shrinkage, feature, weights)
    space.shrinkage.ratio = INFINITY
    if feature.n_classes > 2:
        make_groups(&search.scan, feature, weights, &space.buffers, groups, space.params.strategy)
    cdef bint has_effects = space.is_retry or estimate_ratio(&space.shrinkage, feature, weights,
                                                             groups, summary, to_beat)
    if space.plan.by_rows:  # has no second round, so effects that merit a retry get it at once
        has_effects |= space.params.explores and merits_retry(space, feature)
    else:
        space.merits_retry = merits_retry(space, feature)
    if has_effects:
        set_factors(&space.shrinkage, groups, <weight_t*>groups.cell_weight, feature.n_classes,
                    &space.buffers)
    return has_effects


cdef inline bint sweeps_shrunk(const GrowthParams* params) noexcept nogil:
    """Some options set a gain against something that the shrunk sums say nothing of."""
    return params.tests_effects or not (ranks_all(params) or params.chi2_alpha)


cdef inline void best_subset(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                             const weight_t* weights, Split* split) noexcept nogil:
    """Needs the feature's groups."""
    cdef const FeatureSlice* feature = &search.feature
    cdef Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    cdef int32_t order, index = split.rule.feature
    cdef int64_t first_place
    for order in range(count_orders(space, feature, index)):
        if scan.stop[0]:
            return
        order_categories(space, feature, index, order, <weight_t>0)
        first_place = <int64_t>order * groups.n
        if is_shrunk(space, index) and sweeps_shrunk(&space.params):
            sweep_shrunk(criterion, scan, &space.shrinkage, groups,
                         <const weight_t*>groups.cell_weight, feature.n_classes, space.buffers.keys,
                         search.base)
        else:
            sweep_groups(criterion, scan, feature, groups, space.buffers.keys, first_place,
                         <weight_t*>space.buffers.left)
        if scan.place >= first_place:
            write_subset(space, search, scan.place - first_place + 1, split)


cdef inline void best_multiway(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                               weight_t* sums, Split* split) noexcept nogil:
    """A branch for each category, or for each of C4.5's value groups. `sums` is scratch."""
    cdef Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    cdef uint32_t n_values = search.feature.column.n_values
    cdef bint grouped = space.params.nominal_kind == GROUPED and n_values > 2
    cdef int32_t missing = n_values if space.params.missing == SEPARATE else -1
    cdef Py_ssize_t g
    if grouped:
        space.listed_feature = split.rule.feature
        missing = merge_groups(criterion, scan, &search.feature, groups, &space.grouping,
                               search.summary.total, sums[0])
        split.rule.members, split.rule.n_members = space.grouping.members, space.grouping.n_members
    score_multiway(criterion, scan, &search.feature, groups, sums)
    if scan.place < 0:
        return
    split.rule.kind, split.gain = GROUPED if grouped else MULTIWAY, search.base - scan.cost
    split.rule.missing = groups.group[scan.place].category if missing < 0 else missing
    if space.params.ratio:
        for g in range(groups.n):
            split.info += entropy_term(space.entropy, groups.group[g].weight)


cdef inline void choose_fill(const SearchSpace* space, FeatureSearch* search) noexcept nogil:
    """If values are imputed but none is missing here, later ones get the heaviest category."""
    cdef const Groups* groups = &space.groups
    if imputes(space.params.missing) and search.feature.fill < 0:
        search.feature.fill = groups.group[heaviest_group(&search.scan, groups)].category


cdef inline void best_nominal(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                              const weight_t* weights, Split* split) noexcept nogil:
    """The kind of nominal test that the settings ask for."""
    cdef double gini_to_beat = -INFINITY
    if criterion_t is Gini and sweeps_shrunk(&space.params):
        gini_to_beat = search.base - search.scan.limit
    if not is_shrunk(space, split.rule.feature):
        make_groups(&search.scan, &search.feature, weights, &space.buffers, &space.groups,
                    space.params.strategy)
    elif not shrink_groups(space, search, weights, search.summary, gini_to_beat):
        return
    choose_fill(space, search)
    if space.params.nominal_kind == SUBSET or is_shrunk(space, split.rule.feature):
        best_subset(criterion, space, search, weights, split)
    else:
        best_multiway(criterion, space, search, <weight_t*>space.buffers.left, split)
    if search.scan.c45 and split.rule.kind != LEAF:
        round_gain(search, split)


cdef inline void try_missing_test(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                                  const weight_t* known, double to_beat,
                                  Split* split) noexcept nogil:
    """Replace `split` by the test of known against missing values, if that gains more."""
    cdef const FeatureSlice* feature = &search.feature
    if not admits(&search.scan, feature.n + feature.n_folded, search.known_weight):
        return
    cdef double gain = (
        search.base - impurity_of(criterion, known, feature.n_classes)
        - impurity_of(criterion, <const weight_t*>feature.missing, feature.n_classes)
    )
    if gain > (to_beat if split.rule.kind == LEAF else split.gain + search.scan.slack):
        split.rule.kind, split.rule.bound = CUT, feature.column.n_values
        split.rule.missing, split.gain = 1, gain
        split.info = two_way_terms(space, search.known_weight, search.scan.weight)
