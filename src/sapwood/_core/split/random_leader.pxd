# The quick way to score cuts drawn at random: by Gini, on dense numbers with none missing.
#
# As in leader.pxd, only the best feature so far has its test worked out. The buffers are those of
# search/lane_cuts.pxd, where the leader keeps its codes and its class weights on the left.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..search.lane_cuts cimport (
    CONSTANT, SCREENED, UNSUITED, LaneSearch, Screened, Screening, left_count,
)
from ..search.random_cuts cimport RandomCut, draw_cut, draw_fraction
from ..table.columns cimport Column
from ..util.lanes cimport LANES, Range, RowTerms, count_below, gather_lanes, sum_below
from ..util.memory cimport weight_t
from .feature_search cimport NodeRows, SearchSpace


cdef struct DrawnCut:
    RandomCut drawn
    double gain, left_weight


cdef inline void start_random_targets(SearchSpace* space, const NodeRows* node,
                                      const double* weights) noexcept nogil:
    cdef const NodeSummary* summary = node.summary
    cdef double mean = (<const double*>summary.counts)[1] / summary.total
    cdef double* deviations = space.row_terms + node.n + LANES
    cdef Py_ssize_t i
    for i in range(node.n):
        space.row_terms[i] = weights[i]
        deviations[i] = summary.weighted_targets[i] - weights[i] * mean
    for i in range(node.n, node.n + LANES):
        space.row_terms[i] = deviations[i] = 0


cdef inline void score_classes(LaneSearch* lanes, Screened* feature, Py_ssize_t n,
                               DrawnCut* cut) noexcept nogil:
    cdef const int32_t* counts = <const int32_t*>lanes.summary.counts
    cdef uint32_t* words = feature.words
    cdef double count, weight = 0, left = 0, right = 0, whole = 0, total = lanes.summary.total
    cdef Py_ssize_t i
    feature.n_lanes = 1
    if lanes.n_words == 1:
        words[0] = count_below(feature.codes, lanes.addends, n, cut.drawn.bound)
    else:
        memset(words, 0, lanes.n_words * sizeof(uint32_t))
        for i in range(n):
            words[lanes.row_words[i]] += (
                lanes.addends[i] & -<uint32_t>(feature.codes[i] < cut.drawn.bound)
            )
    for i in range(lanes.summary.n_classes):
        count = left_count(feature, &lanes.fields[i], 0)
        weight += count
        left += count * count
        right += (counts[i] - count) * (counts[i] - count)
        whole += <double>counts[i] * counts[i]
    cut.gain, cut.left_weight = left / weight + right / (total - weight) - whole / total, weight


cdef inline Screening score_random(SearchSpace* space, const NodeRows* node, int32_t index,
                                   weight_t unit, DrawnCut* cut) noexcept nogil:
    """Draw and score a feature's cut, in the buffers that are not the leader's."""
    cdef const Column* column = &node.columns[index]
    cdef Screened* feature = &space.lanes.screened[1 - space.lanes.leader]
    cdef Range codes = gather_lanes(column.codes, column.width, node.rows, node.n, feature.codes)
    cdef double total = node.summary.total
    cdef RowTerms left
    if codes.low == codes.high:
        return CONSTANT
    if <uint32_t>codes.high == column.n_values:
        return UNSUITED
    cut.drawn = draw_cut(column, codes.low, codes.high, draw_fraction(space.seed, index),
                         feature.codes, node.n)
    if weight_t is int32_t:
        score_classes(&space.lanes, feature, node.n, cut)
    else:
        left = sum_below(feature.codes, space.row_terms, space.row_terms + node.n + LANES, node.n,
                         cut.drawn.bound)
        cut.gain = 2 * total * (left.deviation * left.deviation
                                / (left.weight * (total - left.weight)))
        cut.left_weight = left.weight
    return SCREENED
