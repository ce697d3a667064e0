# The best threshold by Gini for integer weights, with a threshold in each lane of a vector.
#
# Word     32 bits that hold the weights of several classes, each in a field just wide enough for
#          its total at the node. One addition so tallies a row of any of them.
# Screen   To score all of a feature's thresholds in float32. In a node of few rows or a feature of
#          few values, each row is compared with all thresholds at once, or each threshold with many
#          rows. Otherwise the words are the running sums of a histogram.
# Leader   The feature that has screened best at the node so far.
# Settle   To score exactly the thresholds that screened within rounding of the top. That is needed
#          only for the last leader, and where two features screen nearly alike.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..table.columns cimport Column
from ..util.memory cimport Scratch
from ..util.sorting cimport bit_length
from ..vector.lanes cimport LANES, PADDING, ClassField, Range, kernels, whole_vectors
from .scan cimport AUTO, COMPARE, HISTOGRAM

cdef enum:
    MAX_SCREENED_WEIGHT = 1 << 24  # float32 holds the integers up to this
    # Up to this weight, scores are fractions with terms so small that float32 orders them exactly.
    MAX_EXACT_WEIGHT = 40
    MAX_WORDS = 1 << 14            # of all of a feature's lanes, so that they stay in the cache
    MAX_COMPARED_ROWS = 160        # beyond this, sorting beats comparing every pair
    MAX_PASSES = 7                 # of `count_cuts`; no more than LANES
    WORD_BITS = 32


cdef enum Screening:
    SCREENED
    CONSTANT
    UNSUITED  # it has missing values at the node, or too many values


cdef struct Screened:
    # One feature at the node.
    int32_t feature
    uint32_t* codes      # of the node's rows
    int32_t low          # the first lane's threshold; or -1 if each row's code is a threshold
    Py_ssize_t n_lanes
    uint32_t* words      # the class weights up to each threshold, by word and then by lane
    float* scores
    float top


cdef struct LaneCut:
    # A settled threshold.
    double cost
    int32_t lane, code
    int32_t left_weight


cdef struct LaneSearch:
    Screened[2] screened   # the leader and the next feature, in either order
    int leader             # its index there
    int strategy
    const NodeSummary* summary
    float margin           # relative: scores this close may be in the wrong order
    Py_ssize_t n_words
    ClassField* fields     # by slot
    ClassField* by_label
    uint32_t* addends      # by row: its weight, shifted to its class's field
    uint32_t* row_words    # by row: the word of that field, if there are several
    uint32_t* bins         # histograms; all 0 between calls
    int32_t* found
    int32_t* left_sums     # by slot
    Py_ssize_t n_passed, n_compared, n_histograms  # features screened each way, for `Grower.runs`


cdef inline int make_lane_search(LaneSearch* search, Py_ssize_t n_rows, Py_ssize_t n_classes,
                                 int strategy, Scratch scratch) except -1:
    cdef Py_ssize_t i
    search.strategy = strategy
    for i in range(2):
        search.screened[i].codes = <uint32_t*>scratch.take_unset(n_rows + PADDING, sizeof(uint32_t))
        search.screened[i].words = <uint32_t*>scratch.take_unset(MAX_WORDS, sizeof(uint32_t))
        search.screened[i].scores = <float*>scratch.take_unset(MAX_WORDS, sizeof(float))
    search.fields = <ClassField*>scratch.take(n_classes, sizeof(ClassField))
    search.by_label = <ClassField*>scratch.take(n_classes, sizeof(ClassField))
    search.addends = <uint32_t*>scratch.take(n_rows + PADDING, sizeof(uint32_t))
    search.row_words = <uint32_t*>scratch.take(n_rows + PADDING, sizeof(uint32_t))
    search.bins = <uint32_t*>scratch.take(MAX_WORDS, sizeof(uint32_t))
    search.found = <int32_t*>scratch.take_unset(MAX_WORDS + PADDING, sizeof(int32_t))
    search.left_sums = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    return 0


cdef inline void open_lanes(LaneSearch* search, const NodeSummary* summary,
                            Py_ssize_t n_words) noexcept nogil:
    """Take up a node whose fields and addends are laid out."""
    search.summary, search.n_words = summary, n_words
    search.screened[search.leader].top = 0
    # Each of a score's roundings, one for each class and a few more, is at most 2^-24 of it.
    search.margin = (summary.total > MAX_EXACT_WEIGHT) * (summary.n_classes + 8) / <float>(1 << 22)


cdef inline bint start_lanes(LaneSearch* search, const NodeSummary* summary, const int32_t* labels,
                             const int32_t* weights, Py_ssize_t n) noexcept nogil:
    """Lay out a node's fields, with no leader yet. Return whether the node suits this search."""
    cdef const int32_t* counts = <const int32_t*>summary.counts
    cdef ClassField* by_label = search.by_label
    cdef uint32_t* addends = search.addends
    cdef uint32_t* row_words = search.row_words
    cdef int32_t n_bits, word = 0, shift = 0
    cdef Py_ssize_t i
    if summary.total > MAX_SCREENED_WEIGHT:
        return False
    for i in range(summary.n_classes):
        n_bits = bit_length(counts[i])
        if shift + n_bits > WORD_BITS:
            word, shift = word + 1, 0
        search.fields[i] = ClassField(word, shift, (1 << n_bits) - 1, <float>counts[i])
        by_label[summary.classes[i]].word, by_label[summary.classes[i]].shift = word, shift
        shift += n_bits
    if word >= MAX_WORDS // LANES:
        return False
    if word == 0:
        for i in range(n):
            addends[i] = <uint32_t>weights[i] << by_label[labels[i]].shift
    else:
        for i in range(n):
            addends[i] = <uint32_t>weights[i] << by_label[labels[i]].shift
            row_words[i] = by_label[labels[i]].word
    memset(addends + n, 0, LANES * sizeof(uint32_t))
    open_lanes(search, summary, word + 1)
    return True


cdef inline void count_histogram(LaneSearch* search, Screened* feature,
                                 Py_ssize_t n) noexcept nogil:
    cdef const uint32_t* codes = feature.codes
    cdef const uint32_t* addends = search.addends
    cdef const uint32_t* row_words = search.row_words
    cdef uint32_t* bins = search.bins
    cdef Py_ssize_t i, low = feature.low, n_lanes = feature.n_lanes
    if search.n_words == 1:
        for i in range(n):
            bins[codes[i] - low] += addends[i]
    else:
        for i in range(n):
            bins[row_words[i] * n_lanes + codes[i] - low] += addends[i]
    kernels.prefix_lanes(bins, n_lanes, search.n_words, feature.words)


cdef inline bint has_few_cuts(const LaneSearch* search, Py_ssize_t n,
                              Py_ssize_t span) noexcept nogil:
    """Whether a pass over the rows for each threshold and word is quickest."""
    cdef Py_ssize_t n_passes = (span - 1) * search.n_words
    return (search.strategy == AUTO) & (n_passes <= MAX_PASSES) & (n > 2 * LANES * n_passes)


cdef inline bint compares(const LaneSearch* search, Py_ssize_t n, Py_ssize_t span) noexcept nogil:
    """Whether to compare each row with every threshold, rather than count a histogram."""
    cdef Py_ssize_t per_lane = 3 * search.summary.n_classes  # roughly, in the time of a comparison
    if search.n_words > 1:
        return False
    if search.strategy != AUTO:
        return search.strategy == COMPARE and min(n, span) <= MAX_WORDS
    return (n <= LANES) | (span <= 2 * LANES + 1) | (
        (n <= MAX_COMPARED_ROWS) & (n * (n + per_lane) <= span * (per_lane + 12))
    )


cdef inline Screening screen_feature(LaneSearch* search, const Column* column, int32_t index,
                                     const uint32_t* rows, Py_ssize_t n) noexcept nogil:
    """Screen a dense numeric column as the next feature."""
    cdef Screened* feature = &search.screened[1 - search.leader]
    cdef Range codes = kernels.gather_lanes(column.codes, column.width, rows, n, feature.codes)
    cdef Py_ssize_t n_classes = search.summary.n_classes, span = codes.high - codes.low + 1
    if span == 1:
        return CONSTANT
    if <uint32_t>codes.high == column.n_values:
        return UNSUITED
    feature.feature = index
    if has_few_cuts(search, n, span):
        search.n_passed += 1
        feature.low, feature.n_lanes = codes.low, LANES
        kernels.count_cuts(feature.codes, search.addends, search.row_words, n, codes,
                           search.n_words, feature.words)
    elif compares(search, n, span):
        search.n_compared += 1
        feature.low = -1 if n < span - 1 else codes.low
        feature.n_lanes = whole_vectors(min(n, span - 1))
        kernels.count_lanes(feature.codes, search.addends, n, feature.low, feature.n_lanes,
                            feature.words)
    elif (whole_vectors(span) * search.n_words <= MAX_WORDS
          and (span * (n_classes + 4) <= 48 * n + 512 or search.strategy == HISTOGRAM)):
        search.n_histograms += 1
        feature.low, feature.n_lanes = codes.low, whole_vectors(span)
        count_histogram(search, feature, n)
    else:
        return UNSUITED
    feature.top = kernels.score_lanes(feature.words, feature.n_lanes, search.fields, n_classes,
                                      <float>search.summary.total, feature.scores)
    return SCREENED


cdef inline int32_t left_count(const Screened* feature, const ClassField* field,
                               Py_ssize_t lane) noexcept nogil:
    return feature.words[field.word * feature.n_lanes + lane] >> field.shift & field.mask


cdef inline LaneCut settle(LaneSearch* search, const Screened* feature) noexcept nogil:
    """A screened feature's best threshold: of those that tie, the lowest."""
    cdef const NodeSummary* summary = search.summary
    cdef const int32_t* counts = <const int32_t*>summary.counts
    cdef LaneCut cut, best = LaneCut(INFINITY, 0, 0, 0)
    cdef int64_t count, weight, left, right
    cdef double rest
    cdef Py_ssize_t i, slot
    cdef float least = feature.top * (1 - search.margin)
    for i in range(kernels.find_lanes(feature.scores, feature.n_lanes, least, search.found)):
        cut.lane = search.found[i]
        cut.code = feature.codes[cut.lane] if feature.low < 0 else feature.low + cut.lane
        if i and search.margin == 0 and cut.code >= best.code:
            continue
        weight = left = right = 0
        for slot in range(summary.n_classes):
            count = left_count(feature, &search.fields[slot], cut.lane)
            weight += count
            left += count * count
            right += (counts[slot] - count) * (counts[slot] - count)
        rest, cut.left_weight = summary.total - weight, <int32_t>weight
        cut.cost = summary.total - (left * rest + <double>right * weight) / (weight * rest)
        if cut.cost < best.cost + (summary.slack if cut.code < best.code else -summary.slack):
            best = cut
    return best


cdef inline void compare_with_leader(LaneSearch* search) noexcept nogil:
    """Make the feature just screened the leader, if it is better by more than a tie."""
    cdef const Screened* leader = &search.screened[search.leader]
    cdef const Screened* feature = &search.screened[1 - search.leader]
    cdef bint is_better = feature.top > leader.top
    if fabs(feature.top - leader.top) < search.margin * leader.top:
        is_better = (settle(search, feature).cost
                     < settle(search, leader).cost - search.summary.slack)
    search.leader ^= is_better


cdef inline const int32_t* left_sums_of(LaneSearch* search, const Screened* feature,
                                        Py_ssize_t lane) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(search.summary.n_classes):
        search.left_sums[slot] = left_count(feature, &search.fields[slot], lane)
    return search.left_sums
