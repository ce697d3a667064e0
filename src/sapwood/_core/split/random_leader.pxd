# The quick way to score cuts drawn at random: by Gini, on dense numbers with none missing.
#
# The buffers are those of search/lane_cuts.pxd.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..search.found_cut cimport CONSTANT, SCREENED, UNSUITED, FoundCut, Screening
from ..search.lane_cuts cimport LaneSearch, score_exactly, write_addends
from ..search.random_cuts cimport RandomCut, draw_cut, draw_fraction
from ..table.columns cimport Column
from ..util.memory cimport weight_t
from ..vector.lanes cimport LANES, Range, RowTerms, kernels
from .feature_search cimport NodeRows, SearchSpace

cdef enum:
    MAX_PASSES = 16  # a power of two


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


cdef inline void count_left(LaneSearch* lanes, Py_ssize_t n, uint32_t bound) noexcept nogil:
    """Sum the class weights left of a cut in `cut_words`. That spoils the codes at hand."""
    cdef uint32_t* codes = lanes.codes
    cdef const uint32_t* row_words = lanes.row_words
    cdef uint32_t total, before = 0
    cdef Py_ssize_t i
    if lanes.n_words == 1:
        lanes.cut_words[0] = kernels.count_below(codes, lanes.addends, n, bound)
    elif lanes.n_words <= MAX_PASSES:
        # A left row's code becomes its word's number, so each pass sums one more word.
        for i in range(n):
            codes[i] = row_words[i] | MAX_PASSES & -<uint32_t>(<int32_t>codes[i] >= <int32_t>bound)
        for i in range(lanes.n_words):
            total = kernels.count_below(codes, lanes.addends, n, i + 1)
            lanes.cut_words[i], before = total - before, total
    else:
        memset(lanes.cut_words, 0, lanes.n_words * sizeof(uint32_t))
        for i in range(n):
            lanes.cut_words[row_words[i]] += lanes.addends[i] & -<uint32_t>(codes[i] < bound)


cdef inline Screening score_random(SearchSpace* space, const NodeRows* node, weight_t unit,
                                   FoundCut* cut) noexcept nogil:
    """Draw and score the cut of `cut.feature`."""
    cdef const Column* column = &node.columns[cut.feature]
    cdef uint32_t* codes = space.reader.dense.codes
    cdef Range found = kernels.gather_lanes(column.codes, column.width, node.rows, node.n, codes)
    cdef double total = node.summary.total
    cdef RowTerms left
    if found.low == found.high:
        return CONSTANT
    if <uint32_t>found.high == column.n_values:
        return UNSUITED
    cdef RandomCut drawn = draw_cut(column, found.low, found.high,
                                    draw_fraction(space.seed, cut.feature), codes, node.n)
    cut.below, cut.cut = drawn.bound - 1, drawn.cut
    if weight_t is int32_t:
        write_addends(&space.lanes, node.n)
        count_left(&space.lanes, node.n, drawn.bound)
        score_exactly(&space.lanes, space.lanes.cut_words, 1, cut)
    else:
        left = kernels.sum_below(codes, space.row_terms, space.row_terms + node.n + LANES, node.n,
                                 drawn.bound)
        cut.gain = 2 * total * (left.deviation * left.deviation
                                / (left.weight * (total - left.weight)))
        cut.left_weight = left.weight
    return SCREENED
