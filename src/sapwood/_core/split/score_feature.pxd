# Scores one feature at one node, in steps: read it, search it with the function for its kind of
# test (kinds.pxd), check the test's significance, and say where missing values go.

from libc.stdint cimport int32_t

from ..criteria.criterion cimport criterion_t, impurity_of
from ..criteria.entropy cimport entropy_term
from ..criteria.tolerances cimport J48_EPSILON, TIE
from ..read.feature_slice cimport FeatureSlice, set_targets
from ..read.reader cimport BEST_SIDE, FRACTIONAL, MOST_COMMON_IN_CLASS, SEPARATE, read_feature
from ..search.scan cimport Scan
from ..tree.constants cimport CUT, LEAF, SHARED, SUBSET
from ..util.memory cimport weight_t
from .chi_square cimport many_way_p, two_way_p
from .feature_search cimport FeatureSearch, NodeRows, SearchSpace, is_shrunk
from .kinds cimport best_nominal, best_threshold, try_missing_test
from .params cimport GrowthParams
from .split_rule cimport Split, SplitRule, branch_for


cdef inline void start_feature(const NodeRows* node, int32_t index, double base,
                               FeatureSearch* search, Split* split) noexcept nogil:
    """Begin with no test, and with a slice that describes the whole node."""
    cdef FeatureSlice* feature = &search.feature
    split.rule.kind, split.rule.feature, split.info, split.n_cuts = LEAF, index, 0, 0
    split.codes, split.left_sums = NULL, NULL
    feature.column, feature.n = &node.columns[index], node.n
    feature.n_folded, feature.n_missing, feature.fill = 0, 0, -1
    set_targets(feature, node.summary, node.labels)
    search.summary, search.base = node.summary, base
    search.known_weight = search.scan.weight = node.summary.total


cdef inline const weight_t* open_feature(criterion_t criterion, SearchSpace* space,
                                         const NodeRows* node, const weight_t* weights,
                                         int32_t index, FeatureSearch* search) noexcept nogil:
    """Read a feature into `search`, and allow for the rows left out. Return its weights."""
    cdef const weight_t* known = <const weight_t*>space.reader.dense.known_counts
    cdef FeatureSlice* feature = &search.feature
    cdef weight_t known_weight = 0
    cdef Py_ssize_t slot
    weights = read_feature(&space.reader, feature, node.rows, weights, is_shrunk(space, index))
    if feature.n + feature.n_folded == node.n:
        return weights
    for slot in range(feature.n_classes):
        known_weight += known[slot]
    search.known_weight = known_weight
    if space.params.missing == FRACTIONAL:
        feature.total, search.scan.weight = known, known_weight
        search.base = impurity_of(criterion, known, feature.n_classes)
    else:
        feature.n_missing = node.n - feature.n - feature.n_folded
    return weights


cdef inline void start_scan(const SearchSpace* space, FeatureSearch* search, bint integer_weights,
                            double to_beat) noexcept nogil:
    """Set the constraints of a search for a gain above `to_beat`."""
    cdef const GrowthParams* params = &space.params
    cdef const FeatureSlice* feature = &search.feature
    cdef Scan* scan = &search.scan
    cdef double node_weight = search.summary.total
    scan.c45, scan.stop, scan.log = params.c45, space.stop, space.log
    scan.counts_cuts = params.c45 or params.chi2_correction
    scan.has_constraints = (scan.counts_cuts or params.min_samples_leaf > 1
                            or space.min_leaf_weight > 0 or not integer_weights)
    # Shared rows add to each branch in proportion. Rounding must not turn a cut away.
    scan.min_leaf_weight = space.min_leaf_weight * scan.weight / node_weight - TIE * node_weight
    scan.min_rows, scan.min_weight = params.min_samples_leaf, params.min_branch_weight
    scan.min_gap = params.min_gap
    scan.n_rows, scan.n_cuts, scan.place = feature.n + feature.n_folded + feature.n_missing, 0, -1
    scan.n_sides = 2 if feature.n_missing and params.missing == BEST_SIDE else 1
    scan.slack = J48_EPSILON * node_weight if params.c45 else search.summary.slack
    scan.limit = scan.ceiling = search.base - to_beat


cdef inline bint is_significant(SearchSpace* space, const FeatureSearch* search,
                                const weight_t* weights, const Split* split) noexcept nogil:
    """Whether the split passes the chi-square test, with Bonferroni's correction if asked for."""
    cdef weight_t* sums = <weight_t*>space.buffers.left
    cdef double p
    if split.rule.kind in (CUT, SUBSET):
        p = two_way_p(&search.feature, weights, &space.groups, &split.rule, sums)
    else:
        p = many_way_p(&search.feature, &space.groups, search.scan.place, sums[0])
    if space.params.chi2_correction:
        p *= max(split.n_cuts, 1)
    return p <= space.params.chi2_alpha


cdef inline void unlist_missing(const SearchSpace* space, SplitRule* rule,
                                int32_t missing) noexcept nogil:
    """Restate a subset in which the missing value took part as a category."""
    cdef bint listed = rule.members[rule.n_members - 1] == missing
    if listed:
        rule.n_members -= 1
    rule.missing = not listed
    # A test of known against missing takes unseen categories with the known, not by their effect.
    if rule.n_members == 0 or (not listed and rule.n_members == space.groups.n - 1
                               and not is_shrunk(space, rule.feature)):
        rule.kind, rule.bound, rule.missing = CUT, missing, 1


cdef inline void route_missing(const SearchSpace* space, SplitRule* rule, int32_t fill,
                               bint is_category) noexcept nogil:
    """Set the branch for missing values where the policy, and not the search, decides it.

    `fill` is as in a slice, and `is_category` says that the missing value took part as one.
    """
    cdef int missing = space.params.missing
    rule.by_class = missing == MOST_COMMON_IN_CLASS and fill >= 0
    if missing == FRACTIONAL:
        rule.missing = SHARED
    elif fill >= 0:
        rule.missing = branch_for(rule, fill)
    elif missing == SEPARATE and rule.kind == CUT:
        rule.missing = 1
    elif rule.kind == SUBSET and is_category:
        unlist_missing(space, rule, space.groups.group[space.groups.n - 1].category)


cdef inline bint score_feature(criterion_t criterion, SearchSpace* space, const NodeRows* node,
                               const weight_t* weights, double node_impurity, int32_t index,
                               double to_beat, Split* split) noexcept nogil:
    """Write a feature's best test. Its kind is LEAF if there is none with a gain above `to_beat`.

    Return False if the feature is constant, so that it cannot split any node below either.
    """
    cdef FeatureSearch search
    cdef const FeatureSlice* feature = &search.feature
    start_feature(node, index, node_impurity, &search, split)
    weights = open_feature(criterion, space, node, weights, index, &search)
    cdef bint varies = feature.low < feature.high
    cdef bint may_split_missing = space.params.split_missing and feature.n_missing > 0
    if not varies and not may_split_missing:
        return False

    start_scan(space, &search, weight_t is int32_t, to_beat)
    if varies and feature.column.nominal:
        best_nominal(criterion, space, &search, weights, split)
    elif varies:
        best_threshold(criterion, space, &search, weights, split)
    if may_split_missing:
        try_missing_test(criterion, space, &search,
                         <const weight_t*>space.reader.dense.known_counts, to_beat, split)
    if split.rule.kind == LEAF:
        return True

    if space.params.chi2_alpha and not is_significant(space, &search, weights, split):
        split.rule.kind = LEAF
        return True
    route_missing(space, &split.rule, feature.fill, feature.high == feature.column.n_values)
    if space.params.ratio:  # shared rows count as one more branch
        split.info = (entropy_term(space.entropy, node.summary.total) - split.info
                      - entropy_term(space.entropy, node.summary.total - search.scan.weight))
    return True
