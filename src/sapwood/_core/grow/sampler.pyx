"""The rows that a tree grows on: all of them or a bootstrap sample, with identical ones merged.

Draws are always of the rows as given, so merging changes neither a tree nor its out-of-bag rows.
"""

from libc.stdint cimport INT32_MAX, UINT8_MAX
from libc.string cimport memcpy, memset

import numpy as np

from ..criteria.criterion cimport REGRESSION
from ..util.memory cimport prefetch
from ..util.random cimport next_below, next_fraction, substream

cdef enum:
    BATCH = 256       # draws whose cache misses overlap
    SUMS_PER_ROW = 4  # a merged row's weight, and its three entries in `Targets`

ctypedef fused given_t:
    uint8_t
    double


cdef class Sampler:
    """With `n_draws` above 0, each tree draws that many rows, in proportion to their weight."""

    def __cinit__(self, weights, uint64_t seed, Py_ssize_t n_draws, Stop stop not None):
        self.n_rows, self.seed, self.n_draws, self.stop = len(weights), seed, n_draws, stop
        if not (0 < self.n_rows <= INT32_MAX and weights.min() > 0 and 0 <= n_draws <= INT32_MAX):
            raise ValueError("the weights or the number of draws are out of range")
        if n_draws and weights.min() < weights.max():
            self.scratch = Scratch()
            self.aliases = <Alias*>self.scratch.take_unset(self.n_rows, sizeof(Alias))
            fill_aliases(self.aliases, weights)

    cdef bint draw(self, Py_ssize_t tree, uint8_t* counts, double* excess,
                   const uint32_t* merged) noexcept nogil:
        """Count each row's draws in a byte, so that the counts stay in the cache.

        What a byte cannot hold is added to the row's entry in `excess`, unless that is NULL; or, if
        rows are `merged`, to the merged row's. Return whether there was any.
        """
        cdef uint64_t state = substream(~self.seed, tree)
        cdef Py_ssize_t i, n, n_left = self.n_draws
        cdef uint32_t rows[BATCH]
        cdef uint32_t row
        cdef bint has_excess = False
        memset(counts, 0, self.n_rows)
        while n_left and not self.stop.requested:
            n = min(n_left, <Py_ssize_t>BATCH)
            n_left -= n
            next_rows(self, &state, rows, n)
            for i in range(n):
                row = rows[i]
                counts[row] += 1
                if not counts[row]:
                    counts[row], has_excess = 1, True
                    if excess != NULL:
                        excess[row if merged == NULL else merged[row]] += UINT8_MAX
        return has_excess

    def drawn_rows(self, Py_ssize_t tree):
        """The rows that a tree draws, in the order of the draws."""
        cdef uint32_t[::1] rows = np.empty(self.n_draws, np.uint32)
        cdef uint64_t state = substream(~self.seed, tree)
        cdef Py_ssize_t start = 0
        with nogil:
            while start < self.n_draws:
                next_rows(self, &state, &rows[start], min(self.n_draws - start, <Py_ssize_t>BATCH))
                start += BATCH
        return rows.base

    def count_draws(self, Py_ssize_t tree):
        """How often a tree draws each row."""
        cdef uint8_t[::1] counts = np.empty(self.n_rows, np.uint8)
        cdef double[::1] excess = np.zeros(self.n_rows)
        with nogil:
            self.draw(tree, &counts[0], &excess[0], NULL)
        return np.add(excess.base, counts.base, out=excess.base)

    def in_bag(self, Py_ssize_t tree):
        """A bit for each row, lowest first, set if a tree draws it."""
        cdef uint8_t[::1] counts = np.empty(self.n_rows, np.uint8)
        with nogil:
            self.draw(tree, &counts[0], NULL, NULL)
        return np.packbits(counts.base, bitorder="little")


cdef inline void next_rows(Sampler sampler, uint64_t* stream, uint32_t* rows,
                           Py_ssize_t n) noexcept nogil:
    cdef const Alias* aliases = sampler.aliases
    cdef uint32_t n_rows = sampler.n_rows
    cdef uint64_t state = stream[0]
    cdef double fractions[BATCH]
    cdef Py_ssize_t i
    if aliases == NULL:
        for i in range(n):
            rows[i] = next_below(&state, n_rows)
    else:
        for i in range(n):
            rows[i] = next_below(&state, n_rows)
            fractions[i] = next_fraction(&state)
            prefetch(aliases + rows[i])
        for i in range(n):
            rows[i] ^= (rows[i] ^ aliases[rows[i]].other) & -<uint32_t>(
                fractions[i] >= aliases[rows[i]].keep_chance
            )
    stream[0] = state


cdef class Sample:
    """One thread's weights and targets for the tree at hand."""

    def __cinit__(self, Sampler sampler not None, FitContext context not None):
        cdef Py_ssize_t n_sums = context.n_classes, n_rows = context.table.n_rows
        if sampler.n_rows != context.weights.shape[0]:
            raise ValueError("the sampler has other rows")
        self.sampler, self.context, self.tree, self.scratch = sampler, context, -1, Scratch()
        if context.merged is not None:
            n_sums += SUMS_PER_ROW * n_rows
            self.n_merged = <int32_t*>self.scratch.take(n_rows, sizeof(int32_t))
            self.tallies = <uint64_t*>self.scratch.take(n_rows, sizeof(uint64_t))
        self.sums = <double*>self.scratch.take(n_sums, sizeof(double))
        if sampler.n_draws:
            self.counts = <uint8_t*>self.scratch.take(sampler.n_rows, 1)
        if sampler.n_draws or context.params.balances:
            self.drawn = <double*>self.scratch.take(sampler.n_rows, sizeof(double))

    cdef void take(self, Py_ssize_t tree) noexcept nogil:
        if tree != self.tree:
            self.tree = tree
            take_sample(self, self.sampler, self.context)

    cdef Py_ssize_t load(self, Partition partition) noexcept nogil:
        """Put the rows that have weight at the bottom of the partition. Return their number."""
        cdef const int32_t* labels = &self.context.labels[0]
        cdef const double* weights = self.weights
        cdef bint integer_weights = self.context.plan.integer_weights
        cdef Py_ssize_t n_rows = self.context.table.n_rows
        if weights == NULL:
            return load_rows(partition, labels, self.counts, n_rows, integer_weights)
        return load_rows(partition, labels, weights, n_rows, integer_weights)


cdef inline Py_ssize_t load_rows(Partition partition, const int32_t* labels, const given_t* given,
                                 Py_ssize_t n_rows, bint integer_weights) noexcept nogil:
    cdef uint32_t* rows = partition.rows
    cdef int32_t* own_labels = partition.labels
    cdef void* weights = partition.weights
    cdef given_t weight
    cdef Py_ssize_t row, n = 0
    for row in range(n_rows):
        rows[n], own_labels[n], weight = row, labels[row], given[row]
        if integer_weights:
            (<int32_t*>weights)[n] = <int32_t>weight
        else:
            (<double*>weights)[n] = weight
        n += weight > 0
    return n


cdef inline void add_counts(double* drawn, const uint8_t* counts, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        drawn[i] += counts[i]


cdef void draw_merged(Sample sample, Sampler sampler, const uint32_t* merged,
                      double* weights) noexcept nogil:
    """Add the draws straight to the weights of their merged rows, which start as zeros."""
    cdef const uint8_t* counts = sample.counts
    cdef uint64_t* tallies = sample.tallies
    cdef Py_ssize_t i, n_given = sampler.n_rows, n_rows = sample.context.table.n_rows
    memset(tallies, 0, n_rows * sizeof(uint64_t))
    sampler.draw(sample.tree, sample.counts, weights, merged)
    for i in range(n_given):
        tallies[merged[i]] += counts[i] + (<uint64_t>(counts[i] > 0) << 32)
    for i in range(n_rows):
        weights[i], sample.n_merged[i] = weights[i] + <uint32_t>tallies[i], tallies[i] >> 32


cdef void fill_copies(Sample sample, FitContext context, double* weights) noexcept nogil:
    """Give each merged row's copies one of its rows each, so that there are enough to count."""
    cdef Py_ssize_t copy, n_moved, row = 0, n_rows = context.table.n_rows
    cdef double* values = weights + n_rows  # and then the offsets, as `merge_targets` left them
    while row < n_rows:
        n_moved = max(min(sample.n_merged[row], context.n_copies) - 1, 0)
        weights[row] -= n_moved
        sample.n_merged[row] -= n_moved
        for copy in range(row + 1, row + 1 + n_moved):
            weights[copy] = sample.n_merged[copy] = 1
            values[copy], values[n_rows + copy] = values[row], values[n_rows + row]
        row += 1 + n_moved


cdef void take_sample(Sample sample, Sampler sampler, FitContext context) noexcept nogil:
    cdef const uint32_t* merged = NULL
    cdef Py_ssize_t i, n_given = context.weights.shape[0], n_rows = context.table.n_rows
    cdef const double* given = &context.weights[0]
    # By row of the table, where they are not as given.
    cdef double* weights = sample.drawn if sampler.n_draws else NULL
    cdef bint regresses = context.params.task == REGRESSION
    if regresses:
        sample.targets = Targets(&context.targets[0], NULL, NULL)
    if context.merged is not None:
        merged, weights = &context.merged[0], sample.sums + context.n_classes
        memset(weights, 0, SUMS_PER_ROW * n_rows * sizeof(double))
    if sampler.n_draws and merged != NULL and not regresses:
        draw_merged(sample, sampler, merged, weights)
    else:
        if sampler.n_draws:
            if sample.has_used_drawn:
                memset(sample.drawn, 0, n_given * sizeof(double))
            sample.has_used_drawn = (
                sampler.draw(sample.tree, sample.counts, sample.drawn, NULL)
                or merged != NULL or context.params.balances or context.fractional_missing
            )
            if not sample.has_used_drawn:
                sample.weights = NULL
                return
            add_counts(sample.drawn, sample.counts, n_given)
            given = sample.drawn
        if merged != NULL:
            memset(sample.n_merged, 0, n_rows * sizeof(int32_t))
            for i in range(n_given):
                weights[merged[i]] += given[i]
                sample.n_merged[merged[i]] += given[i] > 0
    if merged != NULL and regresses:
        sample.targets = merge_targets(context, given, weights, weights + n_rows)
    if context.n_copies > 1:
        fill_copies(sample, context, weights)
    if context.params.balances:
        if weights == NULL:
            weights = <double*>memcpy(sample.drawn, given, n_rows * sizeof(double))
        balance(context, weights, sample.sums)
    sample.weights = given if weights == NULL else weights


cdef Targets merge_targets(FitContext context, const double* given, const double* weights,
                           double* out) noexcept nogil:
    """Sum up the targets of each merged row, in `out`, which has three zeros for each."""
    cdef const uint32_t* merged = &context.merged[0]
    cdef const double* targets = &context.targets[0]
    cdef Py_ssize_t i, n_given = context.weights.shape[0], n_rows = context.table.n_rows
    cdef double* offsets = out + n_rows
    cdef double* squares = offsets + n_rows
    cdef double deviation
    # The value is a drawn row's, so that equal targets have no offset. The others write theirs to
    # `offsets`, which spares a branch that could not be predicted.
    for i in range(n_given):
        out[merged[i] + n_rows * (given[i] == 0)] = targets[i]
    memset(offsets, 0, n_rows * sizeof(double))
    for i in range(n_given):
        offsets[merged[i]] += given[i] * (targets[i] - out[merged[i]])
    for i in range(n_rows):
        if weights[i]:
            offsets[i] /= weights[i]
    for i in range(n_given):
        deviation = (targets[i] - out[merged[i]]) - offsets[merged[i]]
        squares[merged[i]] += given[i] * deviation * deviation
    return Targets(out, offsets, squares)


cdef void balance(FitContext context, double* drawn, double* sums) noexcept nogil:
    """Give each class that was drawn an equal part of the weight. Outputs' factors multiply."""
    cdef Py_ssize_t i, k, n_present, n_outputs = context.output_labels.shape[0]
    cdef Py_ssize_t n_rows = context.table.n_rows
    cdef const int32_t* labels
    cdef double* own = sums
    # All the factors come from the draws as they are, so every output is summed first.
    memset(sums, 0, context.n_classes * sizeof(double))
    for k in range(n_outputs):
        labels = &context.output_labels[k, 0] if n_outputs > 1 else &context.labels[0]
        for i in range(n_rows):
            own[labels[i]] += drawn[i]
        own += context.class_counts[k]
    for k in range(n_outputs):
        labels = &context.output_labels[k, 0] if n_outputs > 1 else &context.labels[0]
        n_present = 0
        for i in range(context.class_counts[k]):
            n_present += sums[i] > 0
        for i in range(n_rows):
            if drawn[i]:
                drawn[i] *= context.total_weight / (n_present * sums[labels[i]])
        sums += context.class_counts[k]


cdef int fill_aliases(Alias* aliases, weights) except -1:
    """Walker's alias method: pick a row evenly, then keep it or take its alias."""
    cdef Py_ssize_t n = len(weights), n_light = 0, first_heavy = n
    cdef double[::1] chance = weights / weights.mean()
    cdef uint32_t[::1] waiting = np.empty(n, np.uint32)
    cdef uint32_t row, heavy
    with nogil:
        for row in range(n):
            aliases[row].other = row
            if chance[row] < 1:
                waiting[n_light] = row
                n_light += 1
            else:
                first_heavy -= 1
                waiting[first_heavy] = row
        while n_light and first_heavy < n:
            n_light -= 1
            row, heavy = waiting[n_light], waiting[first_heavy]
            aliases[row].other = heavy
            chance[heavy] -= 1 - chance[row]
            if chance[heavy] < 1:
                first_heavy += 1
                waiting[n_light] = heavy
                n_light += 1
        for row in range(n):
            aliases[row].keep_chance = chance[row]
    return 0
