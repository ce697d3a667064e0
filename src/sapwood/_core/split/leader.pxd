# Runs the vector kernels, which find one numeric feature's best cut by plain gain.
#
# They keep the best feature so far, the "leader", and its test is written only when it has to meet
# a test from `score_feature`, or the draws are over.

from libc.stdint cimport int32_t, uint32_t

from ..read.reader cimport BEST_SIDE
from ..search.found_cut cimport CONSTANT, SCREENED, UNSUITED, FoundCut, Screening
from ..search.joint_lanes cimport start_joint_lanes
from ..search.lane_cuts cimport keep_left_sums, search_lanes, start_lanes
from ..search.scan cimport AUTO, BATCH
from ..search.shared_pass cimport Upcoming
from ..search.target_bins cimport search_bins, start_bins
from ..table.columns cimport Column
from ..tree.constants cimport CUT
from ..util.memory cimport weight_t
from ..vector.lanes cimport NO_GAIN, kernels
from .feature_search cimport NodeRows, SearchSpace, is_constrained
from .params cimport BATCHED, JOINT_LANES, NO_KERNEL, RANDOM_CUTS, TARGET_BINS, VectorKernel
from .random_leader cimport score_random, start_random_targets
from .score_feature cimport route_missing
from .split_rule cimport Split, SplitRule, heavier_branch


cdef struct Leader:
    VectorKernel kernel        # that suits the node
    FoundCut cut               # its feature is -1 until there is one
    const FoundCut* following  # of the cuts that a batch has found
    bint is_perfect            # no feature can beat it


cdef inline void start_leader(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                              Leader* leader) noexcept nogil:
    """Let the plan's kernel take up the node, if that suits it."""
    cdef VectorKernel kernel = space.plan.kernel
    cdef bint suits = True
    if node.cuts != NULL:
        kernel, leader.following = BATCHED, node.cuts
    elif weight_t is int32_t:
        suits = kernel != NO_KERNEL and start_lanes(&space.lanes, node.summary, node.labels,
                                                    weights)
    elif kernel == JOINT_LANES:
        suits = start_joint_lanes(&space.lanes, &space.stacked, &space.outputs, node.summary,
                                  weights, node.n)
    elif kernel == RANDOM_CUTS:
        start_random_targets(space, node, weights)
    elif kernel == TARGET_BINS:
        start_bins(&space.bins, node.summary)
    else:
        suits = False
    leader.kernel, leader.is_perfect = kernel if suits else NO_KERNEL, False
    leader.cut.feature, leader.cut.gain = -1, NO_GAIN


cdef inline bint leaves_enough_rows(SearchSpace* space, const NodeRows* node,
                                    const FoundCut* cut) noexcept nogil:
    cdef const Column* column = &node.columns[cut.feature]
    cdef uint32_t* codes = space.reader.dense.codes
    cdef uint32_t left_missing = column.n_values if cut.missing == 0 else cut.below
    cdef int32_t i, n_left = 0
    cdef double lighter = min(cut.left_weight, node.summary.total - cut.left_weight)
    if lighter >= space.params.min_samples_leaf * space.heaviest_row:
        return True
    kernels.gather_lanes(column.codes, column.width, node.rows, node.n, codes)
    for i in range(node.n):
        n_left += (codes[i] <= cut.below) | (codes[i] == left_missing)
    return min(n_left, node.n - n_left) >= space.params.min_samples_leaf


cdef inline Screening challenge(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                                Leader* leader, const Upcoming* upcoming,
                                double to_beat) noexcept nogil:
    """Let the feature at hand lead, if the node's kernel can search it and it is better."""
    cdef int32_t feature = upcoming.features[0]
    cdef const Column* column = &node.columns[feature]
    to_beat = max(to_beat, leader.cut.gain + node.summary.slack)
    cdef bint tries_sides = space.params.missing == BEST_SIDE
    cdef Screening outcome = SCREENED
    cdef FoundCut cut = FoundCut(feature, 0, -1, NO_GAIN, 0, 0)
    if leader.kernel == BATCHED:
        if leader.following.feature == feature:
            cut = leader.following[0]
            leader.following += 1
        else:
            outcome = UNSUITED
        if node.constants >> (feature & 63) & 1:
            outcome = CONSTANT
    elif leader.kernel == NO_KERNEL or column.nominal or is_constrained(space, feature):
        outcome = UNSUITED
    elif leader.kernel == RANDOM_CUTS:
        outcome = score_random(space, node, <weight_t>0, &cut)
    elif weight_t is double and leader.kernel == TARGET_BINS:
        outcome = search_bins(&space.bins, upcoming, node.rows, <const double*>weights, node.n,
                              tries_sides, space.params.strategy not in (AUTO, BATCH), &cut)
    else:
        outcome = search_lanes(&space.lanes, upcoming, node.rows, node.n, tries_sides, to_beat,
                               &cut)
    if outcome != SCREENED or cut.gain <= to_beat:
        return outcome
    # The kernels take every cut. If their best is not allowed, the general search finds the next.
    if (space.params.min_samples_leaf > 1 and leader.kernel != BATCHED
            and not leaves_enough_rows(space, node, &cut)):
        return UNSUITED
    leader.cut, leader.is_perfect = cut, node.n == 2
    if weight_t is int32_t and leader.kernel != BATCHED:
        keep_left_sums(&space.lanes)
    return SCREENED


cdef inline void write_cut(const SearchSpace* space, const FoundCut* cut, double total,
                           Split* split) noexcept nogil:
    """Make a cut the split. `total` is its node's weight."""
    split.rule = SplitRule(cut.feature, CUT, cut.below + 1, NULL, 0, cut.missing, False)
    if cut.missing < 0:
        split.rule.missing = heavier_branch(cut.left_weight, total)
    split.gain, split.cut, split.info, split.n_cuts = cut.gain, cut.cut, 0, 0
    split.codes, split.left_sums = NULL, NULL
    route_missing(space, &split.rule, -1, False)


cdef inline void write_leader(SearchSpace* space, const NodeRows* node, const Leader* leader,
                              weight_t unit, Split* split) noexcept nogil:
    write_cut(space, &leader.cut, node.summary.total, split)
    if leader.kernel != BATCHED:
        space.n_leaders += 1
        if weight_t is int32_t:
            split.left_sums = space.lanes.left_sums
