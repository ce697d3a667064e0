"""The best threshold of one numeric feature, under any settings that a node's sums can judge.

lane_cuts.pxd and batches are faster where they apply. Three strategies here give the same
exact answer.

COUNT   tallies class weights for each code, and scores the gaps. For few distinct values.
SORT    sorts the rows by code and sweeps them. For small nodes.
BUCKET  tallies runs of codes, scores the edges between runs, bounds the cost of any cut inside
        each run, and sorts only the rows of runs that could still win or tie.

A cut's place is the greatest code on its left, less the slice's lowest code.
"""

from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t

from ..criteria.criterion cimport REGRESSION
from ..criteria.entropy cimport Entropy
from ..criteria.sweep cimport (
    Screen, Sides, left_impurity, move_left, right_impurity, screen_of, screened_cost, sides_cost,
    sides_of,
)
from ..read.feature_slice cimport add_row
from ..table.columns cimport value_of
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys
from .scan cimport (
    AUTO, BUCKET, MAX_BUCKETS, SORT, admits, count_bins, offer, sort_slice, start_left,
)

cdef enum:
    # In ties. A run of near ties decides among its cuts by their order, so none may be cut short.
    CHARGE_MARGIN = 1000


cdef inline bint admits_gap(Scan* scan, const FeatureSlice* feature, uint32_t below, uint32_t above,
                            Py_ssize_t left_rows, double left_weight) noexcept nogil:
    if scan.min_gap and not (value_of(feature.column, feature.low + below) + scan.min_gap
                             < value_of(feature.column, feature.low + above)):
        return False
    if feature.n_folded and feature.low + below >= feature.column.zero:
        left_rows += feature.n_folded
    return admits(scan, left_rows, left_weight)


cdef Py_ssize_t count_cuts(Scan* scan, const FeatureSlice* feature, const weight_t* weights,
                           const uint64_t* keys) noexcept nogil:
    """Count the admissible cuts between sorted rows, with missing values on the right."""
    cdef Scan counting = scan[0]
    cdef Py_ssize_t i
    cdef double left_weight = 0
    for i in range(feature.n - 1):
        left_weight += weights[key_index(keys[i])]
        if key_code(keys[i]) != key_code(keys[i + 1]):
            admits_gap(&counting, feature, key_code(keys[i]), key_code(keys[i + 1]), i + 1,
                       left_weight)
    return counting.n_cuts


cdef void sweep_rows(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                     const weight_t* weights, const uint64_t* keys, Py_ssize_t n,
                     weight_t* left, Py_ssize_t left_rows) noexcept nogil:
    """Score the cuts between sorted rows, adding all the rows to `left` on the way."""
    cdef const int32_t* labels = feature.labels
    cdef const double* weighted_targets = feature.weighted_targets
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef weight_t weight, left0 = left[0], left1 = left[1], total0 = total[0], total1 = total[1]
    cdef Py_ssize_t i, n_classes = feature.n_classes
    cdef bint has_constraints = scan.has_constraints, counts = scan.counts_cuts
    cdef uint32_t index, code, above
    cdef double cost
    cdef Sides sides
    cdef Screen screen
    if n_classes == 2:
        screen = screen_of(criterion, total0, total1)
        for i in range(n - 1):
            index, code, above = key_index(keys[i]), key_code(keys[i]), key_code(keys[i + 1])
            if weight_t is double and feature.task == REGRESSION:
                weight = <weight_t>weighted_targets[index]
            else:
                weight = weights[index] * labels[index]
            left0 += weights[index] - weight
            left1 += weight
            if counts and (code == above or not admits_gap(
                    scan, feature, code, above, left_rows + i + 1, left0 + left1)):
                continue
            cost = screened_cost(criterion, screen, scan.limit, left0, left1, total0, total1)
            if (cost < scan.limit) & (code != above) and (
                    counts or not has_constraints
                    or admits_gap(scan, feature, code, above, left_rows + i + 1, left0 + left1)):
                offer(scan, cost, code, left0 + left1)
        left[0], left[1] = left0, left1
    else:
        sides = sides_of(criterion, left, total, n_classes)
        for i in range(n - 1):
            index, code, above = key_index(keys[i]), key_code(keys[i]), key_code(keys[i + 1])
            move_left(criterion, &sides, left, total, n_classes, labels[index], weights[index])
            if has_constraints and (code == above or not admits_gap(
                    scan, feature, code, above, left_rows + i + 1, sides.left)):
                continue
            cost = sides_cost(criterion, &sides, total0)
            if (cost < scan.limit) & (code != above):
                offer(scan, cost, code, sides.left)
    add_row(left, feature, weights, key_index(keys[n - 1]))


cdef void sweep_pair_bins(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                          const weight_t* table, Py_ssize_t n_bins, int shift,
                          Buffers* buffers) noexcept nogil:
    """Score the edges between bins of two classes, and bound the cost inside each bucket.

    The cuts inside lie in a box of left-hand counts. Cost is concave, so it is least at a corner.
    """
    cdef weight_t* left = <weight_t*>buffers.left
    cdef Py_ssize_t b, below = 0, left_rows = start_left(scan, feature, left)
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef weight_t left0 = left[0], left1 = left[1], total0 = total[0], total1 = total[1]
    cdef weight_t count0, count1
    cdef double* bounds = buffers.bounds
    cdef Screen screen = screen_of(criterion, total0, total1)
    cdef double cost = screened_cost(criterion, screen, scan.limit, left0, left1, total0, total1)
    cdef double corner = 0
    cdef bint has_constraints = scan.has_constraints
    for b in range(n_bins):
        count0, count1 = table[2 * b], table[2 * b + 1]
        if has_constraints and count0 + count1 == 0:
            if shift:
                bounds[b] = scan.ceiling
            continue
        if b > 0 and (not has_constraints
                      or admits_gap(scan, feature, below, b, left_rows, left0 + left1)):
            if cost < scan.limit:
                offer(scan, cost, (<int64_t>(below + 1) << shift) - 1, left0 + left1)
        if shift:
            corner = min(
                cost,
                screened_cost(criterion, screen, scan.limit, left0 + count0, left1, total0, total1),
                screened_cost(criterion, screen, scan.limit, left0, left1 + count1, total0, total1),
            )
        left0 += count0
        left1 += count1
        cost = screened_cost(criterion, screen, scan.limit, left0, left1, total0, total1)
        if shift:
            bounds[b] = min(corner, cost)
        if has_constraints:
            left_rows += buffers.bin_rows[b]
        below = b


cdef void sweep_bins(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                     const weight_t* table, Py_ssize_t n_bins, int shift,
                     Buffers* buffers) noexcept nogil:
    """The same for any number of classes.

    Adding rows never lowers a side's impurity, so the rows before a bucket and those after it
    give a bound.
    """
    cdef weight_t* left = <weight_t*>buffers.left
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef Py_ssize_t b, c, below = 0, n_classes = feature.n_classes
    cdef Py_ssize_t left_rows = start_left(scan, feature, left)
    cdef weight_t weight = 0
    cdef Sides sides = sides_of(criterion, left, total, n_classes)
    cdef double before = left_impurity(criterion, &sides, weight), after = 0
    for b in range(n_bins):
        weight = 0
        for c in range(n_classes):
            weight += table[b * n_classes + c]
            left[c] += table[b * n_classes + c]
        if weight == 0:
            if shift:
                buffers.bounds[b] = scan.ceiling
            continue
        if b > 0 and (not scan.has_constraints
                      or admits_gap(scan, feature, below, b, left_rows, sides.left)):
            if before + after < scan.limit:
                offer(scan, before + after, (<int64_t>(below + 1) << shift) - 1, sides.left)
        if b == n_bins - 1 and not shift:
            break
        sides = sides_of(criterion, left, total, n_classes)
        after = right_impurity(criterion, &sides, weight)
        if shift:
            buffers.bounds[b] = before + after
        before = left_impurity(criterion, &sides, weight)
        if scan.has_constraints:
            left_rows += buffers.bin_rows[b]
        below = b


cdef void refine(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                 const weight_t* weights, Py_ssize_t n_bins, int shift,
                 Buffers* buffers) noexcept nogil:
    """Sort and sweep the rows of the buckets whose bound is under the limit."""
    cdef uint8_t* live = buffers.live
    cdef const double* bounds = buffers.bounds
    cdef uint64_t* keys = buffers.keys
    cdef const uint32_t* codes = feature.codes
    cdef Py_ssize_t i, b, c, start = 0, n_keys = 0, n = feature.n, n_classes = feature.n_classes
    cdef uint32_t code, low = feature.low
    cdef double limit = scan.limit
    cdef bint any_live = False
    for b in range(n_bins):
        live[b] = bounds[b] < limit
        any_live |= bounds[b] < limit
    if not any_live:
        return
    for i in range(n):
        code = codes[i] - low
        keys[n_keys] = make_key(code, i)
        n_keys += live[code >> shift]
    keys = sort_keys(keys, buffers.spare, n_keys, bit_length(feature.high - low))

    cdef const weight_t* table = <const weight_t*>buffers.table
    cdef weight_t* left = <weight_t*>buffers.left
    cdef Py_ssize_t left_rows = start_left(scan, feature, left)
    b = 0
    while start < n_keys:
        while not live[b]:
            for c in range(n_classes):
                left[c] += table[b * n_classes + c]
            left_rows += buffers.bin_rows[b]
            b += 1
        while b < n_bins and live[b]:
            b += 1
        i = start
        while i < n_keys and key_code(keys[i]) >> shift < b:
            i += 1
        if i > start:
            sweep_rows(criterion, scan, feature, weights, keys + start, i - start, left, left_rows)
        left_rows += i - start
        start = i


cdef inline int choose_shift(const Scan* scan, const FeatureSlice* feature, Py_ssize_t table_size,
                             int strategy, bint takes_logs) noexcept nogil:
    """How many low bits a bucket drops: 0 means COUNT, and -1 SORT."""
    cdef Py_ssize_t span = <Py_ssize_t>(feature.high - feature.low) + 1
    cdef Py_ssize_t n = feature.n, n_classes = feature.n_classes
    cdef Py_ssize_t n_buckets = min(n // (2 * n_classes), 256)
    cdef Py_ssize_t fewest = 12 if n_classes == 2 else 32
    if takes_logs and n_classes == 2:
        n_buckets, fewest = min(n // 12, 128), 4
    # Large nodes of noise have small gains, which only narrow buckets can bound.
    n_buckets = max(n_buckets, min(n // (16 * n_classes), <Py_ssize_t>MAX_BUCKETS))
    cdef bint countable = span * n_classes <= table_size
    cdef bint boundable = (not scan.counts_cuts and max(n_buckets, 8) * n_classes <= table_size
                           and not (feature.n_folded and scan.min_rows > 1))
    cdef int n_bits = bit_length(feature.high - feature.low)
    if strategy != AUTO:
        if strategy == BUCKET and boundable:
            return max(n_bits - 3, 1)
        return 0 if strategy != SORT and countable else -1
    if boundable and span > 4 * n_buckets and n_buckets >= fewest:
        return n_bits - (bit_length(n_buckets) - 1)
    return 0 if countable and span * n_classes <= 3 * n + 8 else -1


cdef void find_cut(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                   const weight_t* weights, Buffers* buffers, int strategy) noexcept nogil:
    """Leave the best cut in `scan`, trying missing values on the right first."""
    cdef const weight_t* table = <const weight_t*>feature.table
    cdef int side, shift = 0 if table else choose_shift(
        scan, feature, buffers.table_size, strategy, criterion_t is Entropy and weight_t is double
    )
    cdef weight_t* left = <weight_t*>buffers.left
    cdef const uint64_t* keys = NULL
    cdef Py_ssize_t left_rows, n_bins = 0, n_cuts = 0
    if shift < 0:
        buffers.n_sorted += 1
        keys = sort_slice(feature, buffers)
        if weight_t is double and scan.c45 and scan.n_sides == 1 and feature.n_classes == 2:
            # C4.5 will charge for the number of cuts. Knowing it, the screen can dismiss most.
            n_cuts, scan.counts_cuts = count_cuts(scan, feature, weights, keys), False
            scan.ceiling -= max(log2(max(n_cuts, 1)) - CHARGE_MARGIN * scan.slack, 0.0)
            scan.limit = scan.ceiling
    else:
        if shift:
            buffers.n_bucketed += 1
        else:
            buffers.n_counted += 1
        n_bins = ((feature.high - feature.low) >> shift) + 1
        if table == NULL:
            count_bins(scan, feature, weights, shift, buffers)
            table = <const weight_t*>buffers.table
    for side in range(scan.n_sides):
        scan.missing_left = side
        scan.n_cuts = 0
        if shift < 0:
            left_rows = start_left(scan, feature, left)
            sweep_rows(criterion, scan, feature, weights, keys, feature.n, left, left_rows)
        elif feature.n_classes == 2:
            sweep_pair_bins(criterion, scan, feature, table, n_bins, shift, buffers)
        else:
            sweep_bins(criterion, scan, feature, table, n_bins, shift, buffers)
        if shift > 0:
            refine(criterion, scan, feature, weights, n_bins, shift, buffers)
        n_cuts = max(n_cuts, scan.n_cuts)
    scan.n_cuts = n_cuts
