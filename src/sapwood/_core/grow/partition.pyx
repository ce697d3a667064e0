"""The rows of the nodes being worked on. A node is a range, and a split reorders it in place.

Rows that miss the tested value stay once, at the front of their node's range. A child gets its
scaled copy of them only when its turn comes, so many branches need no more memory than two.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from ..criteria.tolerances cimport TIE
from ..read.impute cimport impute_missing, make_imputer
from ..table.columns cimport Columns, gather
from ..tree.constants cimport CUT, GROUPED, MULTIWAY, SHARED, SUBSET
from ..util.memory cimport resize
from ..util.sorting cimport bit_length, key_code, make_key, sort_keys
from ..vector.lanes cimport PADDING, RowArrays, kernels

cdef enum:
    STRETCH = 32


cdef class Partition:
    def __cinit__(self, Columns table not None, bint integer_weights, double least_share):
        cdef Py_ssize_t n = table.n_rows, n_parts = max(table.max_categories, 2) + 3
        self.weight_size = sizeof(int32_t) if integer_weights else sizeof(double)
        self.least_share = least_share
        self.scratch = Scratch()
        self.codes = <uint32_t*>self.scratch.take(n + PADDING, sizeof(uint32_t))
        self.spare_rows = <uint32_t*>self.scratch.take(n + PADDING, sizeof(uint32_t))
        self.spare_labels = <int32_t*>self.scratch.take(n + PADDING, sizeof(int32_t))
        self.spare_weights = self.scratch.take(n + PADDING, self.weight_size)
        self.branch_of = <uint32_t*>self.scratch.take(n_parts, sizeof(uint32_t))
        self.keys = <uint64_t*>self.scratch.take(2 * n_parts, sizeof(uint64_t))
        self.ends = <Py_ssize_t*>self.scratch.take(n_parts, sizeof(Py_ssize_t))
        self.shares = <double*>self.scratch.take(n_parts, sizeof(double))
        self.parts = <Part*>self.scratch.take(n_parts, sizeof(Part))
        self.seen = <uint8_t*>self.scratch.take(max(n, n_parts) + 1, 1)
        self.ensure_capacity(n)

    def __dealloc__(self):
        free(self.rows)
        free(self.labels)
        free(self.weights)

    cdef int allow_fills(self, Py_ssize_t n_rows, Py_ssize_t n_classes) except -1:
        """Prepare for tests that are `by_class`."""
        self.n_classes = n_classes
        return make_imputer(&self.imputer, n_rows, n_classes, self.scratch)

    cdef int ensure_capacity(self, Py_ssize_t size) except -1 nogil:
        if size + PADDING > self.capacity:
            size += PADDING + self.capacity // 2
            resize(<void**>&self.rows, size, sizeof(uint32_t))
            resize(<void**>&self.labels, size, sizeof(int32_t))
            resize(&self.weights, size, self.weight_size)
            self.capacity = size
        return 0

    cdef Py_ssize_t copy(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t to) except -1 nogil:
        """Copy a range, and return where the copy ends."""
        cdef Py_ssize_t n = end - start
        if to != start:
            self.ensure_capacity(to + n)
            memmove(self.rows + to, self.rows + start, n * sizeof(uint32_t))
            memmove(self.labels + to, self.labels + start, n * sizeof(int32_t))
            memmove(<char*>self.weights + to * self.weight_size,
                    <char*>self.weights + start * self.weight_size, n * self.weight_size)
        return to + n

    cdef Py_ssize_t unfold(self, const Span* span, Py_ssize_t to) except -1 nogil:
        """Write all of a node's rows from `to` on, over whatever is there. Return their end."""
        cdef Py_ssize_t i, end = self.copy(span.start, span.end, to)
        if span.shared_start == span.shared_end:
            return end
        self.ensure_capacity(end + span.shared_end - span.shared_start)
        cdef double* weights = <double*>self.weights
        for i in range(span.shared_start, span.shared_end):
            self.rows[end], self.labels[end] = self.rows[i], self.labels[i]
            weights[end] = weights[i] * span.share
            end += weights[end] > 0
        return end


cdef inline void split_in_two(Partition partition, Py_ssize_t start, Py_ssize_t end,
                              const uint32_t* codes, uint32_t bound, weight_t unit,
                              Range* around) noexcept nogil:
    """Stably move the rows with a code below `bound` to the front, as the first of two parts."""
    cdef RowArrays node = RowArrays(partition.rows + start, partition.labels + start,
                                    <weight_t*>partition.weights + start)
    cdef RowArrays spare = RowArrays(partition.spare_rows, partition.spare_labels,
                                     partition.spare_weights)
    cdef Py_ssize_t middle = start + kernels.partition_lanes(codes, end - start, bound, &node,
                                                             &spare, sizeof(weight_t), around)
    partition.parts[0].span = Span(start, middle, 0, 0, 0)
    partition.parts[1].span = Span(middle, end, 0, 0, 0)


cdef void split_in_many(Partition partition, Py_ssize_t start, Py_ssize_t n, Py_ssize_t n_bins,
                        weight_t* weights) noexcept nogil:
    """Stably sort the rows by their code, which is a bin's number. Note where each bin ends."""
    cdef Py_ssize_t* ends = partition.ends
    cdef const uint32_t* codes = partition.codes
    cdef weight_t* spare_weights = <weight_t*>partition.spare_weights
    cdef Py_ssize_t i, size, place = 0
    for i in range(n_bins):
        ends[i] = 0
    for i in range(n):
        ends[codes[i]] += 1
    for i in range(n_bins):
        size = ends[i]
        ends[i] = place
        place += size
    for i in range(n):
        place = ends[codes[i]]
        ends[codes[i]] = place + 1
        partition.spare_rows[place] = partition.rows[start + i]
        partition.spare_labels[place] = partition.labels[start + i]
        spare_weights[place] = weights[i]
    memcpy(partition.rows + start, partition.spare_rows, n * sizeof(uint32_t))
    memcpy(partition.labels + start, partition.spare_labels, n * sizeof(int32_t))
    memcpy(weights, spare_weights, n * sizeof(weight_t))


cdef void bin_two_way(Partition partition, Py_ssize_t n, const SplitRule* rule,
                      uint32_t missing) noexcept nogil:
    """Replace each code by its bin: 0 for a shared row, or else one more than its branch."""
    cdef uint32_t* codes = partition.codes
    cdef uint32_t* listed = partition.branch_of
    cdef uint32_t missing_bin = rule.missing + 1, bound = rule.bound
    cdef Py_ssize_t i
    if rule.kind == CUT:
        for i in range(n):
            codes[i] = missing_bin if codes[i] == missing else 1 + (codes[i] >= bound)
        return
    for i in range(rule.n_members):
        listed[rule.members[i]] = 1
    listed[missing] = 2 - missing_bin
    for i in range(n):
        codes[i] = 2 - listed[codes[i]]
    for i in range(rule.n_members):
        listed[rule.members[i]] = 0
    listed[missing] = 0


cdef Py_ssize_t bin_multiway(Partition partition, Py_ssize_t n, const SplitRule* rule,
                             uint32_t missing) noexcept nogil:
    """The same, with a branch for each category present. Return their number."""
    cdef uint32_t* codes = partition.codes
    cdef uint32_t* bin_of = partition.branch_of
    cdef uint64_t* keys = partition.keys
    cdef Py_ssize_t i, n_parts = 0
    bin_of[missing] = <uint32_t>rule.missing != missing
    if rule.missing != SHARED and bin_of[missing]:
        keys[0], bin_of[rule.missing], n_parts = make_key(rule.missing, 0), 1, 1
    for i in range(n):
        if not bin_of[codes[i]]:
            bin_of[codes[i]] = 1
            keys[n_parts] = make_key(codes[i], 0)
            n_parts += 1
    keys = sort_keys(keys, keys + n_parts, n_parts, bit_length(missing))
    for i in range(n_parts):
        partition.parts[i].category = key_code(keys[i])
        bin_of[key_code(keys[i])] = i + 1
    bin_of[missing] = 0 if rule.missing == SHARED else bin_of[rule.missing]
    for i in range(n):
        codes[i] = bin_of[codes[i]]
    for i in range(n_parts):
        bin_of[partition.parts[i].category] = 0
    bin_of[missing] = 0
    return n_parts


cdef Py_ssize_t bin_grouped(Partition partition, Py_ssize_t n, const SplitRule* rule,
                            uint32_t missing) noexcept nogil:
    """The same for groups of categories."""
    cdef uint32_t* before_last = partition.branch_of
    cdef Py_ssize_t i, n_listed = rule.n_members // 2, n_parts = rule.members[2 * n_listed]
    for i in range(n_listed):
        before_last[rule.members[i]] = n_parts - 1 - rule.members[n_listed + i]
    before_last[missing] = n_parts - 1 - rule.missing
    for i in range(n):
        partition.codes[i] = n_parts - before_last[partition.codes[i]]
    for i in range(n_listed):
        before_last[rule.members[i]] = 0
    before_last[missing] = 0
    return n_parts


cdef Py_ssize_t count_distinct(const uint32_t* codes, Py_ssize_t n, uint32_t greatest,
                               uint8_t* seen) noexcept nogil:
    cdef Py_ssize_t i, n_distinct = 0
    for i in range(n):
        seen[codes[i]] = 1
    if greatest < 4 * n:
        for i in range(<Py_ssize_t>greatest + 1):
            n_distinct += seen[i]
            seen[i] = 0
    else:
        for i in range(n):
            n_distinct += seen[codes[i]]
            seen[codes[i]] = 0
    return n_distinct


cdef Py_ssize_t find_code(const uint32_t* codes, Py_ssize_t n, uint32_t code) noexcept nogil:
    """The first place that has it, or else the last. Compilers vectorize the look at a stretch."""
    cdef Py_ssize_t k, i = 0
    cdef uint32_t n_found = 0
    while i + STRETCH < n:
        for k in range(STRETCH):
            n_found += codes[i + k] == code
        if n_found:
            break
        i += STRETCH
    while i < n - 1 and codes[i] != code:
        i += 1
    return i


cdef void find_shares(Partition partition, Py_ssize_t start, Py_ssize_t n,
                      Py_ssize_t n_parts) noexcept nogil:
    """Set each branch's share of the missing rows: that of its known weight. The rows are binned.

    A row whose least part would be under `min_row_share` is moved to the heaviest branch instead.
    """
    cdef const double* weights = <const double*>partition.weights + start
    cdef double* shares = partition.shares
    cdef uint32_t* bins = partition.codes
    cdef Py_ssize_t b, i, heaviest = 1
    cdef double known = 0, least = 1
    memset(shares, 0, (n_parts + 1) * sizeof(double))
    for i in range(n):
        shares[bins[i]] += weights[i]
    for b in range(1, n_parts + 1):
        known += shares[b]
    for b in range(1, n_parts + 1):
        shares[b] = shares[b] / known if known > 0 else 1.0 / n_parts
        least = min(least, shares[b])
        if shares[b] > shares[heaviest] + TIE:
            heaviest = b
    if partition.min_row_share:
        for i in range(n):
            if bins[i] == 0 and (row_share(partition, start + i) * least
                                 < partition.min_row_share * (1 - TIE)):
                bins[i] = heaviest


cdef Py_ssize_t partition_rows(Partition partition, Py_ssize_t start, Py_ssize_t end,
                               const Column* column, const SplitRule* rule,
                               const uint32_t* codes, weight_t unit) noexcept nogil:
    """Reorder a node's rows by branch and describe them in `parts`. Return how many there are.

    `codes` are those of the rows if none is missing, or else NULL. Rows can be shared only if the
    weights are real.
    """
    cdef weight_t* weights = <weight_t*>partition.weights + start
    cdef uint32_t bound = rule.bound, missing = column.n_values
    cdef Py_ssize_t i, n = end - start, n_parts = 2, n_missing = 0
    cdef Range unused
    cdef Span* span
    if codes == NULL:
        codes = partition.codes
        if column.stored_rows == NULL and n:
            kernels.gather_lanes(column.codes, column.width, partition.rows + start, n,
                                 partition.codes)
        else:
            gather(column, partition.rows + start, n, partition.codes)
        if column.has_missing:
            for i in range(n):
                n_missing += codes[i] == missing
    partition.n_missing, partition.n_values = n_missing, 0
    if partition.counts_values and rule.kind != MULTIWAY:
        partition.n_values = count_distinct(codes, n, missing, partition.seen) - (n_missing > 0)
    if column.step and rule.kind == CUT:
        partition.around = kernels.codes_around(codes, n, bound)
        partition.around_rows = Range(
            partition.rows[start + find_code(codes, n, partition.around.low)],
            partition.rows[start + find_code(codes, n, partition.around.high)],
        )
    if n_missing and rule.by_class:
        impute_missing(&partition.imputer, column, partition.codes, partition.labels + start,
                       weights, n, partition.n_classes, True)
    if rule.kind == CUT and (n_missing == 0 or rule.missing == 1):
        split_in_two(partition, start, end, codes, bound, unit, &partition.around)
        return 2
    cdef bint sharing = n_missing and rule.missing == SHARED
    if rule.kind == CUT:
        partition.around = kernels.codes_around(codes, n, bound)
    if rule.kind == MULTIWAY:
        n_parts = bin_multiway(partition, n, rule, missing)
    elif rule.kind == GROUPED:
        n_parts = bin_grouped(partition, n, rule, missing)
    else:
        bin_two_way(partition, n, rule, missing)
    if rule.kind in (CUT, SUBSET) and not sharing:
        split_in_two(partition, start, end, codes, 2, unit, &unused)
        return 2
    if sharing:
        find_shares(partition, start, n, n_parts)
    split_in_many(partition, start, n, n_parts + 1, weights)
    for i in range(n_parts):
        span = &partition.parts[i].span
        span[0] = Span(start + partition.ends[i], start + partition.ends[i + 1], 0, 0, 0)
        if sharing and partition.shares[i + 1] > partition.least_share:
            span.shared_start, span.shared_end = start, start + partition.ends[0]
            span.share = partition.shares[i + 1]
    return n_parts
