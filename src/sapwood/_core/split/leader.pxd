# Runs the vector kernels, which rank features without finding each one's threshold.
#
# They keep the best feature so far, the "leader", and its test is worked out only when it has to
# meet a test from `score_feature`, or the draws are over.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

from ..search.joint_lanes cimport start_joint_lanes
from ..search.lane_cuts cimport (
    CONSTANT, SCREENED, UNSUITED, LaneCut, LaneSearch, Screened, Screening, compare_with_leader,
    left_sums_of, screen_feature, settle, start_lanes,
)
from ..search.sorted_lists cimport ListCut, gain_of_top, locate_cut, sweep_node
from ..table.columns cimport gather
from ..tree.constants cimport CUT
from ..util.memory cimport weight_t
from .feature_search cimport NodeRows, SearchSpace, is_constrained
from .params cimport JOINT_LANES, NO_KERNEL, RANDOM_CUTS, SORTED_LISTS, VectorKernel
from .random_leader cimport DrawnCut, score_random, start_random_targets, write_random
from .score_feature cimport route_missing
from .split_rule cimport Split, SplitRule, heavier_branch


cdef struct Leader:
    VectorKernel kernel  # that suits the node
    int32_t feature      # or -1
    double gain          # of a leader from the sorted lists
    DrawnCut[2] cuts     # random ones: the leader's and the next feature's, in either order
    int ahead            # the leader's index there
    bint is_perfect      # no feature can beat it


cdef inline void start_leader(SearchSpace* space, const NodeRows* node, const weight_t* weights,
                              Leader* leader) noexcept nogil:
    """Let the plan's kernel take up the node, if that suits it."""
    cdef VectorKernel kernel = space.plan.kernel
    cdef bint suits = True
    if weight_t is int32_t:
        suits = kernel != NO_KERNEL and start_lanes(&space.lanes, node.summary, node.labels,
                                                    weights, node.n)
    elif kernel == JOINT_LANES:
        suits = start_joint_lanes(&space.lanes, &space.stacked, &space.outputs, node.summary,
                                  weights, node.n)
    elif kernel == RANDOM_CUTS:
        start_random_targets(space, node, weights)
    elif kernel == SORTED_LISTS and node.list_start >= 0:
        sweep_node(&space.lists, node.summary, node.rows, weights, node.list_start, node.n)
    else:
        suits = False
    leader.kernel, leader.feature, leader.is_perfect = kernel if suits else NO_KERNEL, -1, False
    leader.gain, leader.ahead, leader.cuts[0].gain = -INFINITY, 0, -INFINITY


cdef inline Screening challenge_at_random(SearchSpace* space, const NodeRows* node, Leader* leader,
                                          int32_t feature, weight_t unit) noexcept nogil:
    cdef DrawnCut* cut = &leader.cuts[1 - leader.ahead]
    cdef Screening outcome = score_random(space, node, feature, unit, cut)
    if outcome == SCREENED:
        leader.ahead ^= cut.gain > leader.cuts[leader.ahead].gain + node.summary.slack
        leader.feature, leader.is_perfect = leader.cuts[leader.ahead].feature, node.n == 2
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
    if weight_t is int32_t or leader.kernel == JOINT_LANES:
        outcome = screen_feature(lanes, &node.columns[feature], feature, node.rows, node.n)
        if outcome == SCREENED:
            compare_with_leader(lanes)
            leader.feature = lanes.screened[lanes.leader].feature
            leader.is_perfect = (lanes.margin == 0) & (
                lanes.screened[lanes.leader].top == <float>lanes.summary.total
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
    cdef const DrawnCut* drawn = &leader.cuts[leader.ahead]
    cdef LaneCut cut
    cdef ListCut list_cut
    cdef double left_weight
    cdef uint32_t code
    if leader.kernel == RANDOM_CUTS:
        if drawn.gain <= to_beat:
            return False
        write_random(space, node, drawn, unit, split)
        code, left_weight = drawn.drawn.bound - 1, drawn.left_weight
    elif weight_t is int32_t:
        cut = settle(&space.lanes, screened)
        split.gain, code, left_weight = node_impurity - cut.cost, cut.code, cut.left_weight
        if split.gain <= to_beat:
            return False
        split.codes, split.left_sums = screened.codes, left_sums_of(&space.lanes, screened,
                                                                    cut.lane)
    elif leader.kernel == JOINT_LANES:
        cut = settle(&space.lanes, screened)
        split.gain = (space.stacked.impurity - cut.cost) * space.stacked.n_outputs
        if split.gain <= to_beat:
            return False
        code, left_weight = cut.code, cut.left_weight // space.stacked.n_outputs
        split.codes, split.left_sums = screened.codes, NULL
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
    space.n_leaders += 1
    return True
