# A function for each kind of test, which runs a kernel of `search` and writes a `Split`.
#
# Each leaves the rule's kind LEAF if there is no test under `scan.limit`. Otherwise it sets the
# rule, with the branch for the slice's missing rows, and the gain. For gain ratio it leaves in
# `info` the sum of w log w over the branches.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..criteria.criterion cimport criterion_t, impurity_of
from ..criteria.entropy cimport entropy_term
from ..read.feature_slice cimport FeatureSlice
from ..read.reader cimport SEPARATE, imputes
from ..search.nominal cimport (
    Groups, find_subset, heaviest_group, left_is_lighter, list_members, make_groups,
    score_multiway, sweep_groups,
)
from ..search.numeric cimport find_cut
from ..search.random_cuts cimport (
    RandomCut, draw_cut, draw_fraction, draw_place, shuffle_groups, try_cut,
)
from ..search.scan cimport Scan, admits
from ..search.shrunk cimport (
    estimate_factors, keep_effects, order_by_effect, sweep_shrunk, zero_goes_left,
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
    return (feature.n >= POPULOUS_ROWS * space.groups.n or feature.column.n_values <= FEW_CATEGORIES
            or space.shrinkage.has_wild)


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


cdef inline void find_shrunk_subset(criterion_t criterion, SearchSpace* space,
                                    FeatureSearch* search, const weight_t* weights,
                                    int32_t index) noexcept nogil:
    """As `find_subset`, but by the shrunk effects; the side that 0 is not on is listed."""
    cdef const GrowthParams* params = &space.params
    cdef const FeatureSlice* feature = &search.feature
    cdef Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef const uint64_t* keys = space.buffers.keys
    cdef bint has_effects
    if space.is_retry:
        keep_effects(&space.shrinkage, feature, groups, weights[0])
    else:
        has_effects = estimate_factors(&space.shrinkage, feature, weights, groups, search.summary)
        space.merits_retry = merits_retry(space, feature)
        if not has_effects:
            return
    order_by_effect(&space.shrinkage, groups, cell_weight, feature.n_classes, &space.buffers)
    if params.random:
        groups.only_place = draw_place(groups, keys, draw_fraction(space.seed, index))
    # These options set a gain against something that the shrunk sums say nothing of.
    if (ranks_all(params) or params.chi2_alpha) and not params.tests_effects:
        sweep_groups(criterion, scan, feature, groups, keys, 0, <weight_t*>space.buffers.left)
    else:
        sweep_shrunk(criterion, scan, &space.shrinkage, groups, cell_weight, feature.n_classes,
                     keys, search.base)
    if scan.place >= 0:
        list_members(groups, scan.place + 1, not zero_goes_left(scan, groups, keys), &space.buffers)


cdef inline void find_random_subset(criterion_t criterion, SearchSpace* space,
                                    FeatureSearch* search, weight_t* left,
                                    int32_t index) noexcept nogil:
    cdef Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    shuffle_groups(groups, space.seed, index, &space.buffers)
    groups.only_place = draw_place(groups, space.buffers.keys, draw_fraction(space.seed, index))
    sweep_groups(criterion, scan, &search.feature, groups, space.buffers.keys, 0, left)
    if scan.place >= 0:
        list_members(groups, scan.place + 1, left_is_lighter(scan), &space.buffers)


cdef inline void best_subset(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                             const weight_t* weights, Split* split) noexcept nogil:
    """Needs the feature's groups."""
    cdef Scan* scan = &search.scan
    cdef Groups* groups = &space.groups
    if is_shrunk(space, split.rule.feature):
        find_shrunk_subset(criterion, space, search, weights, split.rule.feature)
    elif space.params.random:
        find_random_subset(criterion, space, search, <weight_t*>space.buffers.left,
                           split.rule.feature)
    else:
        find_subset(criterion, scan, &search.feature, groups, &space.buffers,
                    <weight_t*>space.buffers.left)
    if scan.place < 0:
        return
    space.listed_feature = split.rule.feature
    split.rule.kind, split.gain = SUBSET, search.base - scan.cost
    split.rule.members, split.rule.n_members = groups.members, groups.n_members
    split.rule.missing = (not search.feature.n_missing
                          or scan.best_missing_left != groups.listed_left)
    split.info = two_way_terms(space, scan.left_weight, scan.weight)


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


cdef inline void best_nominal(criterion_t criterion, SearchSpace* space, FeatureSearch* search,
                              const weight_t* weights, Split* split) noexcept nogil:
    """The kind of nominal test that the settings ask for."""
    cdef FeatureSlice* feature = &search.feature
    cdef Groups* groups = &space.groups
    make_groups(&search.scan, feature, weights, &space.buffers, groups, space.params.strategy)
    if imputes(space.params.missing) and feature.fill < 0:
        feature.fill = groups.group[heaviest_group(&search.scan, groups)].category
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
