# The best threshold for classes of integer weight, with a threshold in each lane of a vector.
#
# Word     32 bits that hold the weights of several classes, each in a field just wide enough for
#          its total at the node. One addition so tallies a row of any of them.
# Screen   To score all of a feature's thresholds in float32, from the running sums of a histogram
#          of words. In a node of few rows, each row is compared with all thresholds instead.
# Settle   To score exactly the thresholds that screened within rounding of the top. That is needed
#          only for a feature that could take the lead. Entropy has no screen, and settles them all.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport impurity_of
from ..criteria.entropy cimport Entropy
from ..criteria.gini cimport Gini
from ..table.columns cimport Column
from ..util.memory cimport Scratch
from ..util.sorting cimport bit_length
from ..vector.lanes cimport LANES, NO_GAIN, PADDING, ClassField, Range, kernels, whole_vectors
from .found_cut cimport CONSTANT, SCREENED, UNSUITED, FoundCut, Screening, prefers_missing_left
from .scan cimport COMPARE, HISTOGRAM
from .shared_pass cimport (
    Counted, Pass, Upcoming, count_codes, has_unsearched, plan_passes, take_counted,
)

cdef enum:
    MAX_SCREENED_WEIGHT = 1 << 24  # float32 holds the integers up to this
    MAX_WORDS = 1 << 14            # of all of a feature's lanes, so that they stay in the cache
    MAX_COMPARED_ROWS = 160        # beyond this, sorting beats comparing every pair
    # A shared pass counts columns of one-byte codes, whose bins are a fixed distance apart.
    BYTE_CODES = 256
    COLUMN_BINS = BYTE_CODES + 16
    PASS_BINS = 4 * COLUMN_BINS
    SHARED_WORDS = 16
    WORD_BITS = 32


cdef struct LabelField:
    uint32_t* shared_bins  # of its word
    uint32_t unit          # a weight of 1 in its field
    uint32_t word


cdef struct LaneSearch:
    int strategy
    const double* xlogx    # for entropy; NULL for Gini
    # Of the node:
    const NodeSummary* summary
    double unsplit         # the score of no cut
    int32_t n_outputs      # which joint_lanes.pxd stacks; otherwise 1
    float margin           # relative: scores this close may be in the wrong order
    Py_ssize_t n_words
    ClassField* fields     # by slot
    LabelField* by_label
    const int32_t* labels  # these two by row; NULL if only the addends describe the rows
    const int32_t* weights
    bint has_addends
    uint32_t* addends      # by row: its weight, shifted to its class's field
    uint32_t* row_words    # by row: the word of that field, if there are several
    Counted counted
    uint32_t* shared_bins  # of those features, by word and then by lane; 0 once searched
    # Of the feature at hand:
    uint32_t* codes        # of the node's rows, if they were gathered
    int32_t low            # the first lane's threshold; or -1 if each row's code is a threshold
    Py_ssize_t n_lanes
    uint32_t* bins         # histograms; all 0 between calls
    uint32_t* words        # the class weights up to each threshold, by word and then by lane
    float* scores
    int32_t* found
    uint32_t* cut_words    # the words left of its best cut
    uint32_t* missing_words
    int32_t* left_sums     # by slot, of the leader's cut
    Py_ssize_t n_compared, n_histograms, n_passes  # for `Grower.runs`


cdef inline int make_lane_search(LaneSearch* search, Py_ssize_t n_rows, Py_ssize_t n_classes,
                                 int strategy, uint32_t* codes, Scratch scratch) except -1:
    """`codes` has room for a node's rows, and others may use it between features."""
    search.strategy, search.codes = strategy, codes
    search.fields = <ClassField*>scratch.take(n_classes, sizeof(ClassField))
    search.by_label = <LabelField*>scratch.take(n_classes, sizeof(LabelField))
    search.addends = <uint32_t*>scratch.take(n_rows + PADDING, sizeof(uint32_t))
    search.row_words = <uint32_t*>scratch.take(n_rows + PADDING, sizeof(uint32_t))
    search.bins = <uint32_t*>scratch.take_aligned(MAX_WORDS, sizeof(uint32_t))
    search.shared_bins = <uint32_t*>scratch.take_aligned(SHARED_WORDS * PASS_BINS, sizeof(uint32_t))
    search.words = <uint32_t*>scratch.take_aligned(MAX_WORDS, sizeof(uint32_t))
    search.scores = <float*>scratch.take_aligned(MAX_WORDS, sizeof(float))
    search.found = <int32_t*>scratch.take_unset(MAX_WORDS + PADDING, sizeof(int32_t))
    search.cut_words = <uint32_t*>scratch.take(n_classes, sizeof(uint32_t))
    search.missing_words = <uint32_t*>scratch.take(n_classes, sizeof(uint32_t))
    search.left_sums = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    return 0


cdef inline void open_lanes(LaneSearch* search, const NodeSummary* summary, Py_ssize_t n_words,
                            int32_t n_outputs) noexcept nogil:
    """Take up a node whose fields and addends are laid out."""
    cdef const int32_t* counts = <const int32_t*>summary.counts
    search.summary, search.n_words, search.n_outputs = summary, n_words, n_outputs
    if search.xlogx == NULL:
        search.unsplit = summary.total - impurity_of(Gini(0), counts, summary.n_classes)
    else:
        search.unsplit = -impurity_of(Entropy(search.xlogx, 0, NULL), counts, summary.n_classes)
    # Each of a score's roundings, one for each class and a few more, is at most 2^-24 of it.
    search.margin = (summary.n_classes + 8) / <float>(1 << 22)


cdef inline bint start_lanes(LaneSearch* search, const NodeSummary* summary, const int32_t* labels,
                             const int32_t* weights) noexcept nogil:
    """Lay out a node's fields. Return whether the node suits this search."""
    cdef const int32_t* counts = <const int32_t*>summary.counts
    cdef int32_t n_bits, word = 0, shift = 0
    cdef Py_ssize_t i
    if has_unsearched(&search.counted):  # the last node's search ended early
        memset(search.shared_bins, 0, PASS_BINS * search.n_words * sizeof(uint32_t))
        search.counted.n = 0
    if summary.total > MAX_SCREENED_WEIGHT:
        return False
    for i in range(summary.n_classes):
        n_bits = bit_length(counts[i])
        if shift + n_bits > WORD_BITS:
            word, shift = word + 1, 0
        search.fields[i] = ClassField(word, shift, (1 << n_bits) - 1, <float>counts[i])
        search.by_label[summary.classes[i]] = LabelField(
            search.shared_bins + word % SHARED_WORDS * PASS_BINS, <uint32_t>1 << shift, word
        )
        shift += n_bits
    if word >= MAX_WORDS // LANES:
        return False
    search.labels, search.weights, search.has_addends = labels, weights, False
    open_lanes(search, summary, word + 1, 1)
    return True


cdef inline void write_addends(LaneSearch* search, Py_ssize_t n) noexcept nogil:
    cdef const LabelField* by_label = search.by_label
    cdef const int32_t* labels = search.labels
    cdef const int32_t* weights = search.weights
    cdef uint32_t* addends = search.addends
    cdef uint32_t* row_words = search.row_words
    cdef LabelField field
    cdef Py_ssize_t i
    if search.has_addends:
        return
    if search.n_words == 1:
        for i in range(n):
            addends[i] = weights[i] * by_label[labels[i]].unit
    else:
        for i in range(n):
            field = by_label[labels[i]]
            addends[i], row_words[i] = weights[i] * field.unit, field.word
    memset(addends + n, 0, LANES * sizeof(uint32_t))
    search.has_addends = True


cdef inline void count_columns(const LaneSearch* search, Pass own, Py_ssize_t n_columns,
                               const uint32_t* rows, Py_ssize_t n) noexcept nogil:
    """Pass `n_columns` as a constant, so that the compiler unrolls the inner loop."""
    cdef const LabelField* by_label = search.by_label
    cdef const int32_t* labels = search.labels
    cdef const int32_t* weights = search.weights
    cdef uint32_t* bins
    cdef uint32_t addend
    cdef size_t row
    cdef Py_ssize_t i, k
    for i in range(n):
        row, addend = rows[i], weights[i] * by_label[labels[i]].unit
        bins = by_label[labels[i]].shared_bins
        for k in range(n_columns):
            (bins + k * COLUMN_BINS)[(<const uint8_t*>own.codes[k])[row]] += addend


cdef inline void count_pass(LaneSearch* search, Pass own, const uint32_t* rows,
                            Py_ssize_t n) noexcept nogil:
    search.n_passes += 1
    if own.n == 1:
        count_columns(search, own, 1, rows, n)
    elif own.n == 2:
        count_columns(search, own, 2, rows, n)
    elif own.n == 3:
        count_columns(search, own, 3, rows, n)
    else:
        count_columns(search, own, 4, rows, n)


cdef inline void count_gathered(LaneSearch* search, Py_ssize_t n) noexcept nogil:
    """Fill the histograms from the codes that were gathered."""
    cdef const uint32_t* codes = search.codes
    cdef const uint32_t* addends = search.addends
    cdef const uint32_t* row_words = search.row_words
    cdef uint32_t* bins = search.bins
    cdef uint32_t low = search.low, n_lanes = search.n_lanes
    cdef Py_ssize_t i
    if search.n_words == 1:
        for i in range(n):
            bins[codes[i] - low] += addends[i]
    else:
        for i in range(n):
            bins[row_words[i] * n_lanes + codes[i] - low] += addends[i]


cdef inline bint compares(const LaneSearch* search, Py_ssize_t n, Py_ssize_t span) noexcept nogil:
    """Whether to compare each row with every threshold, rather than count a histogram."""
    cdef Py_ssize_t per_lane = 3 * search.summary.n_classes  # roughly, in the time of a comparison
    if search.n_words > 1 or search.strategy == HISTOGRAM:
        return False
    if search.strategy == COMPARE:
        return min(n, span) <= MAX_WORDS
    return (n <= LANES) | (span <= 2 * LANES + 1) | (
        (n <= MAX_COMPARED_ROWS) & (n * (n + per_lane) <= span * (per_lane + 12))
    )


cdef inline bint fits_histogram(const LaneSearch* search, Py_ssize_t n,
                                Py_ssize_t span) noexcept nogil:
    return whole_vectors(span) * search.n_words <= MAX_WORDS and (
        span * (search.summary.n_classes + 4) <= 48 * n + 512 or search.strategy == HISTOGRAM
    )


cdef inline bint sum_histograms(LaneSearch* search, const Column* column, Range codes,
                                uint32_t* bins, Py_ssize_t step) noexcept nogil:
    """Each word's bins are `step` after the last's. Return whether any value is missing."""
    cdef bint has_missing = False
    cdef Py_ssize_t word
    if <uint32_t>codes.high == column.n_values:
        for word in range(search.n_words):
            search.missing_words[word] = bins[word * step + codes.high - codes.low]
            has_missing |= search.missing_words[word] != 0
    kernels.prefix_lanes(bins, step, search.n_lanes, search.n_words, search.words)
    search.n_histograms += 1
    return has_missing


cdef inline Screening count_words(LaneSearch* search, const Upcoming* upcoming,
                                  const uint32_t* rows, Py_ssize_t n,
                                  bint* has_missing) noexcept nogil:
    """Fill the lanes' `words` and the `missing_words`, for the feature at hand."""
    cdef const Column* column = &upcoming.columns[upcoming.features[0]]
    cdef Range codes = Range(0, count_codes(column) - 1)
    # Finding the codes' range first pays only if that can spare many lanes.
    cdef Py_ssize_t most_codes = min(24 * n // (search.summary.n_classes + 4),
                                     <Py_ssize_t>BYTE_CODES)
    if (codes.high < most_codes and search.n_words <= SHARED_WORDS and search.labels != NULL
            and search.strategy != COMPARE):
        if not has_unsearched(&search.counted):
            plan_passes(&search.counted, upcoming, most_codes, COLUMN_BINS, PASS_BINS)
            count_pass(search, search.counted.passes[0], rows, n)
        search.low, search.n_lanes = 0, whole_vectors(codes.high + 1)
        has_missing[0] = sum_histograms(
            search, column, codes, search.shared_bins + take_counted(&search.counted), PASS_BINS
        )
        return SCREENED
    if codes.high > MAX_WORDS and n > MAX_COMPARED_ROWS and search.strategy != HISTOGRAM:
        return UNSUITED  # so many values seldom narrow to a range that would do
    codes = kernels.gather_lanes(column.codes, column.width, rows, n, search.codes)
    cdef Py_ssize_t span = codes.high - codes.low + 1
    if span == 1:
        return CONSTANT
    if <uint32_t>codes.high != column.n_values and compares(search, n, span):
        write_addends(search, n)
        search.n_compared += 1
        search.low = -1 if n < span - 1 else codes.low
        search.n_lanes = whole_vectors(min(n, span - 1))
        kernels.count_lanes(search.codes, search.addends, n, search.low, search.n_lanes,
                            search.words)
        return SCREENED
    if not fits_histogram(search, n, span):
        return UNSUITED
    write_addends(search, n)
    search.low, search.n_lanes = codes.low, whole_vectors(span)
    count_gathered(search, n)
    has_missing[0] = sum_histograms(search, column, codes, search.bins, search.n_lanes)
    return SCREENED


cdef inline void put_missing_left(LaneSearch* search, Py_ssize_t missing_lane) noexcept nogil:
    """Add the missing rows to each lane that has some known ones on either side."""
    cdef Py_ssize_t word, lane, first = missing_lane
    cdef uint32_t* words
    for word in range(search.n_words):
        words, lane = search.words + word * search.n_lanes, 0
        while lane < first and words[lane] == 0:
            lane += 1
        first = lane
    for word in range(search.n_words):
        words = search.words + word * search.n_lanes
        for lane in range(first, missing_lane):
            words[lane] += search.missing_words[word]


cdef inline int32_t class_weight(const uint32_t* words, Py_ssize_t step,
                                 const ClassField* field) noexcept nogil:
    """A class's weight in some words that are `step` apart."""
    return words[field.word * step] >> field.shift & field.mask


cdef inline void score_exactly(const LaneSearch* search, const uint32_t* words, Py_ssize_t step,
                               FoundCut* cut) noexcept nogil:
    """Write the gain and the left weight of the cut that has these words on its left."""
    cdef const int32_t* counts = <const int32_t*>search.summary.counts
    cdef const double* xlogx = search.xlogx
    cdef int64_t count, weight = 0, left = 0, right = 0, total = <int64_t>search.summary.total
    cdef double score = 0
    cdef Py_ssize_t slot
    if xlogx == NULL:
        for slot in range(search.summary.n_classes):
            count = class_weight(words, step, &search.fields[slot])
            weight += count
            left += count * count
            right += (counts[slot] - count) * (counts[slot] - count)
        score = (<double>left * (total - weight) + <double>right * weight) / (
            weight * (total - weight)
        )
    else:
        for slot in range(search.summary.n_classes):
            count = class_weight(words, step, &search.fields[slot])
            weight += count
            score += xlogx[count] + xlogx[counts[slot] - count]
        score -= xlogx[weight] + xlogx[total - weight]
    cut.gain = (score - search.unsplit) * search.n_outputs
    cut.left_weight = weight if search.n_outputs == 1 else weight // search.n_outputs


cdef inline Py_ssize_t screen(LaneSearch* search, double to_beat) noexcept nogil:
    """List in `found` the lanes whose cut may be the best and gain over `to_beat`. Return how many
    there are, or -1 if no lane has a cut."""
    cdef Py_ssize_t i, n, n_cuts = 0
    cdef float top = kernels.score_lanes(
        search.words, search.n_lanes, search.fields, search.summary.n_classes,
        <float>search.summary.total, search.scores,
    )
    if top == 0:
        return -1
    if search.xlogx == NULL:
        if top < (to_beat / search.n_outputs + search.unsplit) * (1 - search.margin):
            return 0
        return kernels.find_lanes(search.scores, search.n_lanes, top * (1 - search.margin),
                                  search.found)
    # Gini's score is at least 1 wherever there is a cut.
    n = kernels.find_lanes(search.scores, search.n_lanes, 0.5, search.found)
    for i in range(n):
        search.found[n_cuts] = search.found[i]
        n_cuts += i == 0 or differs_from_last(search, search.found[i])
    return n_cuts


cdef inline bint differs_from_last(const LaneSearch* search, Py_ssize_t lane) noexcept nogil:
    cdef const uint32_t* words = search.words + lane
    cdef uint32_t differences = search.low < 0
    cdef Py_ssize_t word
    for word in range(search.n_words):
        differences |= words[word * search.n_lanes] ^ words[word * search.n_lanes - 1]
    return differences != 0


cdef inline Py_ssize_t settle(LaneSearch* search, Py_ssize_t n_found,
                              FoundCut* best) noexcept nogil:
    """Write the best of the lanes that were found: of those that tie, the lowest. Return it."""
    cdef double slack = search.summary.slack * search.n_outputs
    cdef FoundCut cut = best[0]
    cdef Py_ssize_t i, lane, best_lane = 0
    best.gain = NO_GAIN
    for i in range(n_found):
        lane = search.found[i]
        cut.below = search.codes[lane] if search.low < 0 else search.low + lane
        score_exactly(search, search.words + lane, search.n_lanes, &cut)
        if cut.gain > best.gain + (-slack if cut.below < best.below else slack):
            best[0], best_lane = cut, lane
    return best_lane


cdef inline void keep_lane(LaneSearch* search, Py_ssize_t lane) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(search.n_words):
        search.cut_words[word] = search.words[word * search.n_lanes + lane]


cdef inline Screening search_lanes(LaneSearch* search, const Upcoming* upcoming,
                                   const uint32_t* rows, Py_ssize_t n, bint tries_sides,
                                   double to_beat, FoundCut* cut) noexcept nogil:
    """Write a dense numeric column's best cut, if its gain may be above `to_beat`."""
    cdef bint has_missing = False
    cdef Screening outcome = count_words(search, upcoming, rows, n, &has_missing)
    if outcome != SCREENED:
        return outcome
    if has_missing and not tries_sides:
        return UNSUITED
    cdef Py_ssize_t lane, n_found = screen(search, to_beat)
    if n_found < 0:
        return CONSTANT
    cut.missing = 1 if has_missing else -1
    if n_found:
        keep_lane(search, settle(search, n_found, cut))
    if not has_missing:
        return SCREENED
    cdef FoundCut other = cut[0]
    put_missing_left(search, upcoming.columns[cut.feature].n_values - search.low)
    lane = settle(search, screen(search, to_beat), &other)
    if prefers_missing_left(&other, cut, search.summary.slack * search.n_outputs):
        cut[0], cut.missing = other, 0
        keep_lane(search, lane)
    return SCREENED


cdef inline void keep_left_sums(LaneSearch* search) noexcept nogil:
    """The feature at hand has taken the lead."""
    cdef Py_ssize_t slot
    for slot in range(search.summary.n_classes):
        search.left_sums[slot] = class_weight(search.cut_words, 1, &search.fields[slot])
