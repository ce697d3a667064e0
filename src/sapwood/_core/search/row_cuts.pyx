"""The best cut of one feature by any criterion, for any number of outputs, within any bounds.

It is slower than numeric.pyx and the vector kernels, and serves where those cannot.

A "unit" is one row or, if the feature has few values, a bin of all the rows with one code. The
units are put in order, and each prefix and each suffix gets a score, whose sum over a split's two
sides, less that of their union, is the gain:

    squared error, Gini   the sums squared, over the weight. A regression's sums are deviations.
    entropy               the sum of s log s over the sums s, less W log W for each output
    Poisson               Y log(Y / (W mean)) for each output's sum Y; minus infinity if Y is 0
    absolute error        minus that error

A Poisson sum is of what the counts have above the node's least. That keeps its digits, and a side
with no count has exactly none. With one such sum, the sides first get a bound that needs no
logarithm, which dismisses most cuts.
"""

from libc.math cimport INFINITY, M_LN2, M_SQRT2
from libc.string cimport memcpy, memset

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport (
    ABSOLUTE, CLASSIFICATION, ENTROPY, GINI, POISSON, REGRESSION, SQUARED_ERROR, is_quadratic,
)
from ..criteria.outputs cimport Output
from ..criteria.poisson cimport poisson_bits
from ..criteria.tolerances cimport TIE
from ..util.fast_log2 cimport anchors, quick_log2
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from .absolute_error cimport make_medians, subtract_errors
from .scan cimport COUNT, SORT, admits, offer

cdef enum:
    MAX_BIN_CELLS = 1 << 18
    COPIES = 4
    ABREAST = 4


cdef int make_row_search(RowSearch* search, const Outputs* outputs, Py_ssize_t n_rows,
                         Py_ssize_t n_classes, int strategy, Scratch scratch) except -1:
    """`n_classes` are those of all the outputs together."""
    cdef Py_ssize_t n_sums = max(n_classes, outputs.n)
    search.outputs, search.anchors, search.strategy = outputs, anchors(), strategy
    search.weights = <double*>scratch.take_unset(n_rows, sizeof(double))
    if outputs.task == REGRESSION:
        search.terms = outputs.terms
    else:
        search.slots = <int32_t*>scratch.take_unset(n_rows * outputs.n, sizeof(int32_t))
    search.lows = <double*>scratch.take(outputs.n, sizeof(double))
    search.rises = <double*>scratch.take(outputs.n, sizeof(double))
    search.bin_capacity = min((n_rows + 2) * (n_sums + 1), <Py_ssize_t>MAX_BIN_CELLS)
    search.bins = <double*>scratch.take_unset(search.bin_capacity, sizeof(double))
    search.bin_rows = <int32_t*>scratch.take_unset(search.bin_capacity, sizeof(int32_t))
    search.keys = <uint64_t*>scratch.take_unset(n_rows + 1, sizeof(uint64_t))
    search.spare = <uint64_t*>scratch.take_unset(n_rows + 1, sizeof(uint64_t))
    search.sums = <double*>scratch.take(n_sums, sizeof(double))
    search.logs = <double*>scratch.take(n_sums, sizeof(double))
    search.left = <Side*>scratch.take_unset(n_rows, sizeof(Side))
    search.right = <Side*>scratch.take_unset(n_rows, sizeof(Side))
    if outputs.impurity == ABSOLUTE:
        make_medians(&search.medians, n_rows, scratch)
    return 0


cdef void load_rows(RowSearch* search, Py_ssize_t n_rows) noexcept nogil:
    """Take up a node, whose outputs are summarized and whose `weights` are written."""
    cdef const Outputs* outputs = search.outputs
    cdef const double* weights = search.weights
    cdef const NodeSummary* summary
    cdef Py_ssize_t i, k, place = 0, n_varied = 0
    cdef double mean, shift, scale
    if not outputs.has_summaries:  # but the terms themselves
        search.n_rows, search.n_varied, search.n_sums = n_rows, outputs.n_varied, outputs.n_varied
        return
    for k in range(outputs.n):
        n_varied += not outputs.of[k].summary.is_pure
    search.n_rows, search.n_varied, search.n_sums = n_rows, n_varied, 0
    if outputs.task == REGRESSION:
        for i in range(n_rows):
            search.terms[i * (n_varied + 1)] = weights[i]
    for k in range(outputs.n):
        summary = &outputs.of[k].summary
        if summary.is_pure:
            continue
        if outputs.task == CLASSIFICATION:
            for i in range(n_rows):
                search.slots[i * n_varied + place] = search.n_sums + outputs.of[k].slots[i]
            search.n_sums += summary.n_classes
            if place == 0:
                search.n_first_slots = summary.n_classes
        else:
            mean = (<const double*>summary.counts)[1] / summary.total
            search.lows[place], search.rises[place] = summary.low, summary.span * mean
            scale = M_SQRT2 * (summary.span / outputs.max_span)
            shift = -mean * scale
            if outputs.impurity == POISSON:
                scale, shift = summary.span, 0
            for i in range(n_rows):
                search.terms[i * (n_varied + 1) + place + 1] = (
                    scale * summary.weighted_targets[i] + shift * weights[i]
                )
            search.n_sums += 1
        place += 1


cdef inline double times_log(const RowSearch* search, double number) noexcept nogil:
    return number * quick_log2(search.anchors, number)


cdef inline bint ends_run(const uint64_t* keys, Py_ssize_t i, Py_ssize_t n,
                          Py_ssize_t step) noexcept nogil:
    """Whether a cut may follow the sequence's unit `i`, or it is the last."""
    return i + 1 == n or key_code(keys[i * step]) != key_code(keys[(i + 1) * step])


cdef inline double poisson_bound(const RowSearch* search, double own, double weight) noexcept nogil:
    """No less than the first output's `poisson_score`, and close to it where that is small."""
    cdef double excess = own - weight * search.rises[0]
    cdef double expected = weight * (search.lows[0] + search.rises[0])
    return excess * (excess / (M_LN2 * (2 * expected + min(excess, 0.0))))


cdef inline double poisson_score(const RowSearch* search, Py_ssize_t k, double own,
                                 double weight) noexcept nogil:
    """Of a side's `own` sum for one output. It has a linear term, which cancels in any gain."""
    cdef double count = own + weight * search.lows[k]
    if count <= 0:
        return -INFINITY
    return poisson_bits(search.anchors, weight * (search.lows[k] + search.rises[k]),
                        own - weight * search.rises[k], count)


cdef inline double exact_score(const RowSearch* search, const Side* side) noexcept nogil:
    """Of a side that has only its `poisson_bound` so far."""
    return poisson_score(search, 0, side.value, side.weight)


cdef inline double add_and_square(double* sums, const double* terms, Py_ssize_t n,
                                  double scale) noexcept nogil:
    """Add the terms to the sums, and return `scale` times the sum of their squares. That is added
    up in ABREAST parts, in an order that is the same with vectors or without."""
    cdef double added[ABREAST]
    cdef double squares[ABREAST]
    cdef double total = 0
    cdef Py_ssize_t j, k = 0
    for j in range(ABREAST):
        squares[j] = 0
    while k + ABREAST <= n:
        for j in range(ABREAST):
            added[j] = sums[k + j] + terms[k + j]
        for j in range(ABREAST):
            sums[k + j] = added[j]
            squares[j] += added[j] * (added[j] * scale)
        k += ABREAST
    for j in range(k, n):
        sums[j] += terms[j]
        total += sums[j] * (sums[j] * scale)
    if n >= ABREAST:
        total += (squares[0] + squares[2]) + (squares[1] + squares[3])
    return total


cdef inline void score_dense(RowSearch* search, int impurity, Py_ssize_t n_sums,
                             const double* units, const uint64_t* keys, Py_ssize_t n,
                             Py_ssize_t step, Side* sides) noexcept nogil:
    """Score the prefixes of units that each have a weight and all the sums.

    A side's value is left as its last sum. Pass constants, so that the compiler can use them.
    """
    cdef double few[2]  # which can stay in registers
    cdef double* sums = &few[0] if n_sums <= 2 else search.sums
    cdef const double* unit
    cdef double score, squares, weight = 0
    cdef Py_ssize_t i, k
    for k in range(n_sums):
        sums[k] = 0
    for i in range(n):
        unit, score = units + key_index(keys[i * step]) * (n_sums + 1), 0
        weight += unit[0]
        squares = add_and_square(sums, unit + 1, n_sums, 1 / max(weight, 1e-300))
        if is_quadratic(impurity):
            score = squares
        elif impurity == ENTROPY:
            score = -search.n_varied * times_log(search, weight)
            for k in range(n_sums):
                score += times_log(search, sums[k])
        elif n_sums == 1:
            score = poisson_bound(search, sums[0], weight)
        elif ends_run(keys, i, n, step):
            for k in range(n_sums):
                score += poisson_score(search, k, sums[k], weight)
        sides[i * step] = Side(score, weight, sums[n_sums - 1])


cdef inline void score_classes(RowSearch* search, int impurity, const uint64_t* keys, Py_ssize_t n,
                               Py_ssize_t step, Side* sides) noexcept nogil:
    """The same for rows, which add to one sum for each output."""
    cdef double* sums = search.sums
    cdef const int32_t* slots
    cdef double own, before, term, terms = 0, weight = 0
    cdef Py_ssize_t i, k, n_varied = search.n_varied
    memset(sums, 0, search.n_sums * sizeof(double))
    if impurity == ENTROPY:
        memset(search.logs, 0, search.n_sums * sizeof(double))
    for i in range(n):
        own = search.weights[key_index(keys[i * step])]
        slots = search.slots + key_index(keys[i * step]) * n_varied
        weight, before = weight + own, 0
        for k in range(n_varied):
            if impurity == GINI:
                before += sums[slots[k]]
            else:
                term = times_log(search, sums[slots[k]] + own)
                terms += term - search.logs[slots[k]]
                search.logs[slots[k]] = term
            sums[slots[k]] += own
        if impurity == GINI:
            terms += own * (2 * before + n_varied * own)
        term = terms / weight if impurity == GINI else terms - n_varied * times_log(search, weight)
        sides[i * step] = Side(term, weight, sums[search.n_sums - 1])


cdef void score_absolute(RowSearch* search, const uint64_t* keys, Py_ssize_t n, Py_ssize_t step,
                         Side* sides) noexcept nogil:
    cdef const Output* output
    cdef double weight = 0
    cdef Py_ssize_t i
    for i in range(n):
        weight += search.weights[key_index(keys[i * step])]
        sides[i * step] = Side(0, weight, 0)
    for i in range(search.outputs.n):
        output = &search.outputs.of[i]
        if not output.summary.is_pure:
            subtract_errors(&search.medians, output, search.n_rows, keys, n, step, sides)


cdef void score_prefixes(RowSearch* search, bint in_bins, const uint64_t* keys, Py_ssize_t n,
                         Py_ssize_t step, Side* sides) noexcept nogil:
    """Of the `n` units `keys[0]`, `keys[step]` and so on, into sides as far apart."""
    cdef int impurity = search.outputs.impurity
    cdef const double* units = search.bins if in_bins else search.terms
    if impurity == ABSOLUTE:
        score_absolute(search, keys, n, step, sides)
    elif units == NULL and impurity == GINI:
        score_classes(search, GINI, keys, n, step, sides)
    elif units == NULL:
        score_classes(search, ENTROPY, keys, n, step, sides)
    elif impurity == SQUARED_ERROR and search.n_sums == 1:
        score_dense(search, SQUARED_ERROR, 1, units, keys, n, step, sides)
    elif is_quadratic(impurity) and search.n_sums == 2:
        score_dense(search, SQUARED_ERROR, 2, units, keys, n, step, sides)
    elif is_quadratic(impurity):
        score_dense(search, SQUARED_ERROR, search.n_sums, units, keys, n, step, sides)
    elif impurity == POISSON and search.n_sums == 1:
        score_dense(search, POISSON, 1, units, keys, n, step, sides)
    else:
        score_dense(search, impurity, search.n_sums, units, keys, n, step, sides)


cdef void score_lighter_sides(RowSearch* search, bint in_bins, const uint64_t* keys,
                              Py_ssize_t n) noexcept nogil:
    """Score both sides of each cut by squared error, if the units have all the node's rows.

    The two sides' deviations then cancel, so only the lighter side's are added up.
    """
    cdef const double* units = search.bins if in_bins else search.terms
    cdef Side* left = search.left
    cdef Side* right = search.right
    cdef Py_ssize_t i, middle = 0, width = search.n_sums + 1
    cdef double below = 0, above = 0
    for i in range(n):
        below += units[key_index(keys[i]) * width]
        above += units[key_index(keys[n - 1 - i]) * width]
        left[i], right[n - 1 - i] = Side(0, below, 0), Side(0, above, 0)
    while middle < n - 1 and left[middle].weight <= right[middle + 1].weight:
        middle += 1
    score_prefixes(search, in_bins, keys, middle, 1, left)
    score_prefixes(search, in_bins, keys + n - 1, n - 1 - middle, -1, right + n - 1)
    for i in range(middle):
        right[i + 1].score = left[i].score * (left[i].weight / right[i + 1].weight)
    for i in range(middle, n - 1):
        left[i].score = right[i + 1].score * (right[i + 1].weight / left[i].weight)


cdef inline void add_terms(RowSearch* search, const RowScan* rows, uint32_t last, Py_ssize_t width,
                           Py_ssize_t copy_size) noexcept nogil:
    cdef const uint32_t* codes = rows.codes
    cdef const double* terms = search.terms
    cdef uint32_t low = rows.known.low
    cdef double* sums
    cdef Py_ssize_t i, k
    for i in range(search.n_rows):
        sums = search.bins + (i & (COPIES - 1)) * copy_size + min(codes[i] - low, last) * width
        for k in range(width):
            sums[k] += terms[i * width + k]


cdef inline void add_slots(RowSearch* search, const RowScan* rows, uint32_t last,
                           Py_ssize_t n_varied, Py_ssize_t copy_size) noexcept nogil:
    """This leaves each bin's weight 0."""
    cdef const uint32_t* codes = rows.codes
    cdef const int32_t* slots = search.slots
    cdef uint32_t low = rows.known.low
    cdef double* sums
    cdef double weight
    cdef Py_ssize_t i, k, width = search.n_sums + 1
    for i in range(search.n_rows):
        sums = search.bins + (i & (COPIES - 1)) * copy_size + min(codes[i] - low, last) * width + 1
        weight = search.weights[i]
        for k in range(n_varied):
            sums[slots[i * n_varied + k]] += weight


cdef Py_ssize_t fill_bins(RowSearch* search, const RowScan* rows, uint32_t last,
                          bint counts_rows) noexcept nogil:
    """Sum the rows by code, and make a key for each bin that has some. Return their number.

    Where bins are few, rows add to several copies of them in turn, so that none waits for the last.
    """
    cdef Py_ssize_t i, k, n = 0, width = search.n_sums + 1, n_cells = (last + 1) * width
    cdef bint has_copies = 2 * COPIES * n_cells <= min(search.n_rows, search.bin_capacity)
    cdef Py_ssize_t copy_size = n_cells if has_copies else 0
    cdef double* bins = search.bins
    memset(bins, 0, (n_cells + (COPIES - 1) * copy_size) * sizeof(double))
    if search.terms == NULL and search.n_varied == 1:
        add_slots(search, rows, last, 1, copy_size)
    elif search.terms == NULL and search.n_varied == 2:
        add_slots(search, rows, last, 2, copy_size)
    elif search.terms == NULL:
        add_slots(search, rows, last, search.n_varied, copy_size)
    elif width == 2:
        add_terms(search, rows, last, 2, copy_size)
    elif width == 3:
        add_terms(search, rows, last, 3, copy_size)
    else:
        add_terms(search, rows, last, width, copy_size)
    for k in range(1, COPIES if has_copies else 1):
        for i in range(n_cells):
            bins[i] += bins[k * n_cells + i]
    if counts_rows:
        memset(search.bin_rows, 0, (last + 1) * sizeof(int32_t))
        for i in range(search.n_rows):
            search.bin_rows[min(rows.codes[i] - rows.known.low, last)] += 1
    for i in range(last + 1):
        for k in range(search.n_first_slots):
            bins[i * width] += bins[i * width + 1 + k]
        search.keys[n] = make_key(i, i)
        n += bins[i * width] > 0
    return n


cdef inline double side_value(const RowSearch* search, const Side* side) noexcept nogil:
    """What a side predicts, if there is one output."""
    if search.outputs.impurity == ABSOLUTE:
        return side.value
    if search.outputs.task == CLASSIFICATION:
        return side.value / side.weight
    if search.outputs.impurity == POISSON:
        return search.lows[0] + side.value / side.weight
    cdef double mean = search.lows[0] + search.rises[0]
    return mean + search.outputs.max_span * (side.value / side.weight) / M_SQRT2


cdef inline bint keeps_order(const RowSearch* search, const RowScan* rows, const Side* left,
                             const Side* right, double* middle) noexcept nogil:
    """Whether both sides predict within the bounds, and in the direction asked for."""
    cdef double first = side_value(search, left), second = side_value(search, right)
    cdef double slack = TIE * (search.outputs.max_span if search.terms else 1)
    middle[0] = min(max((first + second) / 2, rows.bounds.low), rows.bounds.high)
    return (rows.direction * (first - second) <= slack
            and min(first, second) >= rows.bounds.low - slack
            and max(first, second) <= rows.bounds.high + slack)


cdef void sweep_units(RowSearch* search, Scan* scan, RowScan* rows, bint in_bins,
                      const uint64_t* keys, Py_ssize_t n, uint32_t missing) noexcept nogil:
    """Offer each cut of the units, whose keys have the code `missing` for a missing value."""
    cdef const Side* left = search.left
    cdef const Side* right = search.right
    cdef Py_ssize_t i, n_counted = 0, left_rows = 0
    cdef uint32_t below, above
    cdef double cost, middle = 0
    if search.outputs.impurity == SQUARED_ERROR and search.n_sums > 2 and not rows.shares_missing:
        score_lighter_sides(search, in_bins, keys, n)
    else:
        score_prefixes(search, in_bins, keys, n, 1, search.left)
        score_prefixes(search, in_bins, keys + n - 1, n - 1, -1, search.right + n - 1)
    cdef bint are_bounds = search.outputs.impurity == POISSON and search.n_sums == 1
    cdef double whole = exact_score(search, &left[n - 1]) if are_bounds else left[n - 1].score
    if whole == -INFINITY:
        return
    if rows.shares_missing:
        scan.min_leaf_weight *= left[n - 1].weight / scan.weight
        scan.weight = left[n - 1].weight
    for i in range(n - 1):
        below, above = key_code(keys[i]), key_code(keys[i + 1])
        cost = whole - (left[i].score + right[i + 1].score)
        if not (cost < scan.limit) & (below < above):
            continue
        if are_bounds:
            cost = whole - (exact_score(search, &left[i]) + exact_score(search, &right[i + 1]))
            if not cost < scan.limit:
                continue
        while scan.min_rows > 1 and n_counted <= i:
            left_rows += search.bin_rows[key_index(keys[n_counted])] if in_bins else 1
            n_counted += 1
        if ((above == missing and not rows.splits_missing)
                or not admits(scan, left_rows, left[i].weight)
                or (rows.direction
                    and not keeps_order(search, rows, &left[i], &right[i + 1], &middle))):
            continue
        below = rows.missing - 1 if above == missing else rows.known.low + below
        offer(scan, cost, below, left[i].weight)
        if scan.place == below and scan.cost == cost:
            rows.middle = middle


cdef void find_row_cut(RowSearch* search, Scan* scan, RowScan* rows) noexcept nogil:
    """Leave the best cut in `scan`, at the cost of minus its gain.

    Its place is the greatest code on its left; or `missing - 1`, if all known rows are.
    """
    cdef uint32_t last = rows.known.high - rows.known.low + 1  # the missing rows' code, in keys
    cdef Py_ssize_t i, n_known, n = search.n_rows
    cdef Py_ssize_t n_cells = (<Py_ssize_t>last + 1) * (search.n_sums + 1)
    cdef bint in_bins = (
        search.outputs.impurity != ABSOLUTE and n_cells <= search.bin_capacity
        and search.strategy != SORT
        and (n_cells <= n * (search.n_varied + 3) or search.strategy == COUNT)
    )
    cdef uint64_t* keys = search.keys
    cdef uint64_t* turned
    if in_bins:
        search.n_binned += 1
        n = fill_bins(search, rows, last, scan.min_rows > 1)
    else:
        search.n_sorted += 1
        for i in range(n):
            keys[i] = make_key(min(rows.codes[i] - rows.known.low, last), i)
        keys = sort_keys(keys, search.spare, n, bit_length(last))
    n_known = n
    while key_code(keys[n_known - 1]) == last:
        n_known -= 1
    if rows.shares_missing and n_known < n:
        if scan.min_rows > 1:
            scan.n_rows -= search.bin_rows[last] if in_bins else n - n_known
        n = n_known
    if n < 2:
        return
    scan.missing_left = False
    sweep_units(search, scan, rows, in_bins, keys, n, last)
    if scan.n_sides == 2 and n_known < n:
        turned = search.spare if keys == search.keys else search.keys
        memcpy(turned, keys + n_known, (n - n_known) * sizeof(uint64_t))
        memcpy(turned + n - n_known, keys, n_known * sizeof(uint64_t))
        scan.missing_left = True
        sweep_units(search, scan, rows, in_bins, turned, n, last)
