# The quick way to score cuts drawn at random: by Gini, on dense numbers with none missing.
#
# As in leader.pxd, only the best feature so far has its test worked out. The buffers are those of
# search/lane_cuts.pxd. No feature's work depends on which is ahead, so the CPU can overlap them.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..search.lane_cuts cimport (
    CONSTANT, SCREENED, UNSUITED, LaneSearch, Screened, Screening, left_count, left_sums_of,
)
from ..search.random_cuts cimport RandomCut, draw_cut, draw_fraction
from ..table.columns cimport Column
from ..util.memory cimport weight_t
from ..vector.lanes cimport LANES, Range, RowTerms, kernels
from .feature_search cimport NodeRows, SearchSpace
from .split_rule cimport Split

cdef enum:
    COPIES = 4


cdef struct DrawnCut:
    int32_t feature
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


cdef inline Screened* count_left(LaneSearch* lanes, Py_ssize_t n, uint32_t bound) noexcept nogil:
    """Sum the class weights left of a cut of the codes at hand, as if in the first of one lane."""
    cdef Screened* feature = &lanes.screened[0]
    cdef uint32_t* words = feature.words
    cdef Py_ssize_t i, k
    feature.n_lanes = 1
    if lanes.n_words == 1:
        words[0] = kernels.count_below(feature.codes, lanes.addends, n, bound)
        return feature
    # Rows add to several copies of the words in turn, so that none waits for the last.
    memset(words, 0, COPIES * lanes.n_words * sizeof(uint32_t))
    for i in range(n):
        words[COPIES * lanes.row_words[i] + (i & (COPIES - 1))] += (
            lanes.addends[i] & -<uint32_t>(feature.codes[i] < bound)
        )
    for i in range(lanes.n_words):
        words[i] = words[COPIES * i]
        for k in range(1, COPIES):
            words[i] += words[COPIES * i + k]
    return feature


cdef inline double gini_gain(const LaneSearch* lanes, const Screened* feature,
                             double* left_weight) noexcept nogil:
    cdef const int32_t* counts = <const int32_t*>lanes.summary.counts
    cdef int64_t count, weight = 0, left = 0, right = 0, whole = 0
    cdef double total = lanes.summary.total
    cdef Py_ssize_t slot
    for slot in range(lanes.summary.n_classes):
        count = left_count(feature, &lanes.fields[slot], 0)
        weight += count
        left += count * count
        right += (counts[slot] - count) * (counts[slot] - count)
        whole += <int64_t>counts[slot] * counts[slot]
    left_weight[0] = weight
    cdef double rest = total - weight
    return (left * rest + <double>right * weight) / (weight * rest) - whole / total


cdef inline Screening score_random(SearchSpace* space, const NodeRows* node, int32_t index,
                                   weight_t unit, DrawnCut* cut) noexcept nogil:
    """Draw and score a feature's cut. That leaves its codes at hand."""
    cdef const Column* column = &node.columns[index]
    cdef uint32_t* codes = space.lanes.screened[0].codes
    cdef Range found = kernels.gather_lanes(column.codes, column.width, node.rows, node.n, codes)
    cdef double total = node.summary.total
    cdef RowTerms left
    space.gathered_feature = index
    if found.low == found.high:
        return CONSTANT
    if <uint32_t>found.high == column.n_values:
        return UNSUITED
    cut.feature = index
    cut.drawn = draw_cut(column, found.low, found.high, draw_fraction(space.seed, index), codes,
                         node.n)
    if weight_t is int32_t:
        cut.gain = gini_gain(&space.lanes, count_left(&space.lanes, node.n, cut.drawn.bound),
                             &cut.left_weight)
    else:
        left = kernels.sum_below(codes, space.row_terms, space.row_terms + node.n + LANES, node.n,
                                 cut.drawn.bound)
        cut.gain = 2 * total * (left.deviation * left.deviation
                                / (left.weight * (total - left.weight)))
        cut.left_weight = left.weight
    return SCREENED


cdef inline void write_random(SearchSpace* space, const NodeRows* node, const DrawnCut* cut,
                              weight_t unit, Split* split) noexcept nogil:
    """Give the split all but its rule."""
    cdef const Column* column = &node.columns[cut.feature]
    cdef LaneSearch* lanes = &space.lanes
    if space.gathered_feature != cut.feature:
        kernels.gather_lanes(column.codes, column.width, node.rows, node.n, lanes.screened[0].codes)
        if weight_t is int32_t:
            count_left(lanes, node.n, cut.drawn.bound)
    split.gain, split.cut, split.left_sums = cut.gain, cut.drawn.cut, NULL
    if weight_t is int32_t:
        split.left_sums = left_sums_of(lanes, &lanes.screened[0], 0)
    # The buffers change places, so that a later feature is gathered into the other.
    split.codes, space.gathered_feature = lanes.screened[0].codes, -1
    lanes.screened[0].codes = lanes.screened[1].codes
    lanes.screened[1].codes = <uint32_t*>split.codes
