# The best threshold by squared error, for a column of few values in a large node.
#
# Each row's terms are added to the bin of its code. The bins' running sums are then scored in
# vector lanes, and the first cut that ties with the top is taken.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..table.columns cimport Column, code_t
from ..util.memory cimport Scratch
from ..vector.lanes cimport PADDING, Range, RowTerms, kernels
from .found_cut cimport CONSTANT, SCREENED, UNSUITED, FoundCut, Screening, prefers_missing_left
from .shared_pass cimport (
    Counted, Pass, Upcoming, count_codes, has_unsearched, plan_passes, take_counted,
)

cdef enum:
    MAX_BINS = 1 << 13
    SHARED_BINS = 1 << 12


cdef struct TargetBins:
    const NodeSummary* summary
    RowTerms* terms    # of the node's rows; written when the first feature needs them
    bint has_terms
    RowTerms* bins     # all 0 between calls
    Counted counted
    RowTerms* shared_bins  # of those features; 0 once searched
    uint32_t* codes    # of the node's rows
    # For each bin that has rows:
    int32_t* occupied  # its code
    double* weights    # these two up to it
    double* sums
    double* scores


cdef inline int make_target_bins(TargetBins* search, Py_ssize_t n_rows, uint32_t* codes,
                                 RowTerms* terms, Scratch scratch) except -1:
    """`codes` and `terms` have room for a node's rows, and others may use them between features."""
    cdef Py_ssize_t n = min(n_rows + 1, <Py_ssize_t>MAX_BINS) + PADDING
    search.codes, search.terms = codes, terms
    search.bins = <RowTerms*>scratch.take(MAX_BINS, sizeof(RowTerms))
    search.shared_bins = <RowTerms*>scratch.take(SHARED_BINS, sizeof(RowTerms))
    search.occupied = <int32_t*>scratch.take_unset(n, sizeof(int32_t))
    search.weights = <double*>scratch.take(3 * n, sizeof(double))
    search.sums, search.scores = search.weights + n, search.weights + 2 * n
    return 0


cdef inline void start_bins(TargetBins* search, const NodeSummary* summary) noexcept nogil:
    search.summary, search.has_terms = summary, False
    if has_unsearched(&search.counted):  # the last node's search ended early
        memset(search.shared_bins, 0, search.counted.n_bins * sizeof(RowTerms))
        search.counted.n = 0


cdef inline void write_terms(TargetBins* search, const double* weights,
                             Py_ssize_t n) noexcept nogil:
    cdef const double* weighted_targets = search.summary.weighted_targets
    cdef double mean = (<const double*>search.summary.counts)[1] / search.summary.total
    cdef RowTerms* terms = search.terms
    cdef Py_ssize_t i
    if search.has_terms:
        return
    for i in range(n):
        terms[i] = RowTerms(weights[i], weighted_targets[i] - weights[i] * mean)
    search.has_terms = True


cdef inline void add_terms(RowTerms* to, RowTerms terms) noexcept nogil:
    to[0] = RowTerms(to.weight + terms.weight, to.deviation + terms.deviation)


cdef inline void count_pass(const TargetBins* search, Pass own, Py_ssize_t n_columns, code_t unit,
                            const uint32_t* rows, Py_ssize_t n) noexcept nogil:
    """Pass `n_columns` as a constant, so that the compiler unrolls the inner loop."""
    cdef const RowTerms* terms = search.terms
    cdef RowTerms* bins[4]
    cdef RowTerms row_terms
    cdef size_t row
    cdef Py_ssize_t i, k
    for k in range(n_columns):
        bins[k] = search.shared_bins + own.starts[k]
    for i in range(n):
        row, row_terms = rows[i], terms[i]
        for k in range(n_columns):
            add_terms(bins[k] + (<const code_t*>own.codes[k])[row], row_terms)


cdef inline void count_columns(const TargetBins* search, Pass own, code_t unit,
                               const uint32_t* rows, Py_ssize_t n) noexcept nogil:
    if own.n == 1:
        count_pass(search, own, 1, unit, rows, n)
    elif own.n == 2:
        count_pass(search, own, 2, unit, rows, n)
    elif own.n == 3:
        count_pass(search, own, 3, unit, rows, n)
    else:
        count_pass(search, own, 4, unit, rows, n)


cdef inline Py_ssize_t sum_bins(TargetBins* search, RowTerms* bins, Range codes) noexcept nogil:
    """List the bins that have rows, and clear them. Return how many there are."""
    cdef int32_t* occupied = search.occupied
    cdef double* weights = search.weights
    cdef double* sums = search.sums
    cdef RowTerms own, running = RowTerms(0, 0)
    cdef Py_ssize_t b, n = 0
    for b in range(codes.high - codes.low + 1):
        own, bins[b] = bins[b], RowTerms(0, 0)
        add_terms(&running, own)
        occupied[n], weights[n], sums[n] = codes.low + b, running.weight, running.deviation
        n += own.weight > 0
    return n


cdef inline void best_of_bins(TargetBins* search, Py_ssize_t n_cuts, RowTerms start,
                              FoundCut* cut) noexcept nogil:
    """`start` is what lies left of the first bin."""
    cdef double total = search.summary.total
    cdef double top = kernels.score_sums(search.weights, search.sums, n_cuts, start, total,
                                         search.scores)
    cdef double least = top - search.summary.slack / (2 * total)
    cdef Py_ssize_t place = 0
    while search.scores[place] < least:
        place += 1
    cut.below, cut.gain = search.occupied[place], 2 * total * search.scores[place]
    cut.left_weight = search.weights[place] + start.weight


cdef inline Screening search_bins(TargetBins* search, const Upcoming* upcoming,
                                  const uint32_t* rows, const double* weights, Py_ssize_t n,
                                  bint tries_sides, bint always, FoundCut* cut) noexcept nogil:
    """Write a dense numeric column's best cut, unless it has too many values for the node."""
    cdef const Column* column = &upcoming.columns[cut.feature]
    cdef Range codes = Range(0, count_codes(column) - 1)
    cdef Py_ssize_t i, most_codes = min(n // 2 + 16, <Py_ssize_t>SHARED_BINS)
    cdef RowTerms* bins = search.bins
    cdef Pass own
    if codes.high < most_codes:
        if not has_unsearched(&search.counted):
            write_terms(search, weights, n)
            plan_passes(&search.counted, upcoming, most_codes, 0, SHARED_BINS)
            for own in search.counted.passes[:search.counted.n_passes]:
                if own.width == 1:
                    count_columns(search, own, <uint8_t>0, rows, n)
                else:
                    count_columns(search, own, <uint16_t>0, rows, n)
        bins = search.shared_bins + take_counted(&search.counted)
    elif codes.high > 2 * MAX_BINS and not always:
        return UNSUITED
    else:
        codes = kernels.gather_lanes(column.codes, column.width, rows, n, search.codes)
        if codes.high - codes.low >= (MAX_BINS if always else min(<Py_ssize_t>MAX_BINS, 2 * n)):
            return UNSUITED
        write_terms(search, weights, n)
        for i in range(n):
            add_terms(bins + (search.codes[i] - codes.low), search.terms[i])
    cdef RowTerms missing = bins[codes.high - codes.low]
    cdef Py_ssize_t n_bins = sum_bins(search, bins, codes)
    if n_bins == 1:
        return CONSTANT
    cdef bint has_missing = <uint32_t>search.occupied[n_bins - 1] == column.n_values
    if has_missing and not tries_sides:
        return UNSUITED
    best_of_bins(search, n_bins - 1, RowTerms(0, 0), cut)
    cut.missing = 1 if has_missing else -1
    cdef FoundCut other = cut[0]
    if has_missing and n_bins > 2:
        best_of_bins(search, n_bins - 2, missing, &other)
        if prefers_missing_left(&other, cut, search.summary.slack):
            cut[0], cut.missing = other, 0
    return SCREENED
