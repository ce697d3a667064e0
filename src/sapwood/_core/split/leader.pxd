# Runs the vector kernels, which rank features without finding each one's threshold.
#
# They keep the best feature so far, the "leader", and its test is worked out only when it has to
# meet a test from `score_feature`, or the draws are over.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

from ..search.lane_cuts cimport (
    CONSTANT, SCREENED, UNSUITED, LaneCut, LaneSearch, Screened, Screening, compare_with_leader,
    left_sums_of, screen_feature, settle, start_lanes,
)
from ..search.random_cuts cimport RandomCut
from ..search.sorted_lists cimport ListCut, gain_of_top, locate_cut, sweep_node
from ..table.columns cimport gather
from ..tree.constants cimport CUT
from ..util.memory cimport weight_t
from .feature_search cimport NodeRows, SearchSpace
from .random_leader cimport DrawnCut, score_random, start_random_targets
from .score_feature cimport route_missing
from .score_rows cimport is_constrained
from .split_rule cimport Split, SplitRule, heavier_branch


cdef enum VectorKernel:
    NO_KERNEL
    LANE_CUTS
    SORTED_LISTS
    RANDOM_CUTS


cdef struct Leader:
    VectorKernel kernel  # that suits the node
    int32_t feature      # or -1
    double gain          # of a leader from the sorted lists, or with a random cut
    DrawnCut random
    bint is_perfect      # no feature can beat it


cdef inline Leader start_leader(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                                bint has_lanes) noexcept nogil:
    cdef Leader leader = Leader(NO_KERNEL, -1, -INFINITY, DrawnCut(RandomCut(0, 0), 0, 0), False)
    if weight_t is int32_t:
        if has_lanes and start_lanes(&space.lanes, node.summary, node.labels, weights, node.n):
            leader.kernel = RANDOM_CUTS if space.params.random else LANE_CUTS
    elif space.row_terms != NULL:
        start_random_targets(space, node, weights)
        leader.kernel = RANDOM_CUTS
    elif node.list_start >= 0:
        sweep_node(&space.lists, node.summary, node.rows, weights, node.list_start, node.n)
        leader.kernel = SORTED_LISTS
    return leader


cdef inline Screening challenge_at_random(SearchSpace* space, const NodeRows* node, Leader* leader,
                                          int32_t feature, weight_t unit) noexcept nogil:
    cdef DrawnCut cut
    cdef Screening outcome = score_random(space, node, feature, unit, &cut)
    if outcome == SCREENED and cut.gain > leader.gain + node.summary.slack:
        leader.feature, leader.gain, leader.random = feature, cut.gain, cut
        leader.is_perfect = node.n == 2
        space.lanes.leader ^= 1
    return outcome


cdef inline Screening challenge(SearchSpace* space, const NodeRows* node, Leader* leader,
                                int32_t feature, weight_t unit) noexcept nogil:
    """Let a feature take the lead, if the node's kernel can search it and it is better."""
    cdef LaneSearch* lanes = &space.lanes
    cdef Screening outcome
    cdef double gain
    cdef bint is_better
    if (leader.kernel == NO_KERNEL or node.columns[feature].nominal
            or is_constrained(space, feature)):
        return UNSUITED
    if leader.kernel == RANDOM_CUTS:
        return challenge_at_random(space, node, leader, feature, unit)
    if weight_t is int32_t:
        outcome = screen_feature(lanes, &node.columns[feature], feature, node.rows, node.n)
        if outcome == SCREENED:
            compare_with_leader(lanes)
            leader.feature = lanes.screened[lanes.leader].feature
            leader.is_perfect = (lanes.margin == 0) & (
                lanes.screened[lanes.leader].top == <float>node.summary.total
            )
        return outcome
    else:
        if space.lists.of_feature[feature] == NULL:
            return UNSUITED
        if space.lists.top_of[feature] < 0:
            return CONSTANT
        gain = gain_of_top(node.summary, space.lists.top_of[feature])
        is_better = gain > leader.gain + node.summary.slack
        leader.feature += (feature - leader.feature) * is_better
        leader.gain = gain if is_better else leader.gain
        return SCREENED


cdef inline bint write_leader(SearchSpace* space, const NodeRows* node, const Leader* leader,
                              double node_impurity, double to_beat, weight_t unit,
                              Split* split) noexcept nogil:
    """Write the leader's test, if its gain is above `to_beat`. Return whether it is."""
    cdef const Screened* screened = &space.lanes.screened[space.lanes.leader]
    cdef LaneCut cut
    cdef ListCut list_cut
    cdef double left_weight
    cdef uint32_t code
    if leader.kernel == RANDOM_CUTS:
        if leader.gain <= to_beat:
            return False
        split.gain, split.cut, split.codes = leader.gain, leader.random.drawn.cut, screened.codes
        code, left_weight = leader.random.drawn.bound - 1, leader.random.left_weight
        split.left_sums = left_sums_of(&space.lanes, screened, 0) if weight_t is int32_t else NULL
    elif weight_t is int32_t:
        cut = settle(&space.lanes, screened)
        split.gain, code, left_weight = node_impurity - cut.cost, cut.code, cut.left_weight
        if split.gain <= to_beat:
            return False
        split.codes, split.left_sums = screened.codes, left_sums_of(&space.lanes, screened,
                                                                    cut.lane)
    else:
        if leader.gain <= to_beat:
            return False
        list_cut = locate_cut(&space.lists, node.summary, leader.feature, node.list_start, node.n)
        gather(&node.columns[leader.feature], &list_cut.row, 1, &code)
        split.gain, left_weight = leader.gain, list_cut.left_weight
        split.codes, split.left_sums = NULL, NULL
    split.rule = SplitRule(leader.feature, CUT, code + 1, NULL, 0, 0, False)
    split.rule.missing = heavier_branch(left_weight, node.summary.total)
    split.info = split.n_cuts = 0
    route_missing(space, &split.rule, -1, False)
    return True
