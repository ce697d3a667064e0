"""The rows that a tree grows on: all of them or a bootstrap sample, with identical ones merged.

Draws are always of the rows as given, so merging changes neither a tree nor its out-of-bag rows.
"""

from libc.stdint cimport INT32_MAX
from libc.string cimport memset

import numpy as np

from ..criteria.criterion cimport REGRESSION
from ..util.memory cimport prefetch
from ..util.random cimport next_below, next_fraction, substream

cdef enum:
    DRAWS_PER_POLL = 1 << 20
    BATCH = 256       # draws whose cache misses overlap
    SUMS_PER_ROW = 4  # a merged row's weight, and its three entries in `Targets`


cdef class Sampler:
    """With `n_draws` above 0, each tree draws that many rows, in proportion to their weight."""

    def __cinit__(self, weights, uint64_t seed, Py_ssize_t n_draws, Stop stop not None):
        self.n_rows, self.seed, self.n_draws, self.stop = len(weights), seed, n_draws, stop
        self.keep_chance = self.alias = None
        if not (0 < self.n_rows <= INT32_MAX and weights.min() > 0 and 0 <= n_draws <= INT32_MAX):
            raise ValueError("the weights or the number of draws are out of range")
        if n_draws and weights.min() < weights.max():
            self.keep_chance, self.alias = alias_table(weights)

    cdef void draw(self, Py_ssize_t tree, double* drawn) noexcept nogil:
        """Add 1 to a row's entry each time it is drawn."""
        cdef uint64_t state = substream(~self.seed, tree)
        cdef Py_ssize_t i
        for i in range(self.n_draws):
            drawn[next_row(self, &state)] += 1
            if i % DRAWS_PER_POLL == 0 and self.stop.requested:
                return

    def count_draws(self, Py_ssize_t tree):
        """How often a tree draws each row."""
        cdef double[::1] drawn = np.zeros(self.n_rows)
        with nogil:
            self.draw(tree, &drawn[0])
        return drawn.base


cdef inline uint32_t next_row(Sampler sampler, uint64_t* state) noexcept nogil:
    cdef uint32_t row = next_below(state, sampler.n_rows)
    if sampler.alias is not None and next_fraction(state) >= sampler.keep_chance[row]:
        return sampler.alias[row]
    return row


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
            self.seen = <uint64_t*>self.scratch.take(sampler.n_rows // 64 + 1, sizeof(uint64_t))
        self.sums = <double*>self.scratch.take(n_sums, sizeof(double))
        if sampler.n_draws:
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
        cdef Py_ssize_t row, n = 0
        for row in range(self.context.table.n_rows):
            partition.rows[n], partition.labels[n] = row, labels[row]
            if integer_weights:
                (<int32_t*>partition.weights)[n] = <int32_t>weights[row]
            else:
                (<double*>partition.weights)[n] = weights[row]
            n += weights[row] > 0
        return n


cdef void draw_merged(Sample sample, Sampler sampler, const uint32_t* merged,
                      double* weights) noexcept nogil:
    """Count the draws straight into their merged rows, which spares a pass over the given ones."""
    cdef uint64_t word, state = substream(~sampler.seed, sample.tree)
    cdef uint64_t* seen = sample.seen
    cdef uint64_t* tallies = sample.tallies
    cdef Py_ssize_t i, n, n_left = sampler.n_draws, n_rows = sample.context.table.n_rows
    cdef uint32_t rows[BATCH]
    cdef uint32_t row
    memset(seen, 0, (sampler.n_rows // 64 + 1) * sizeof(uint64_t))
    memset(tallies, 0, n_rows * sizeof(uint64_t))
    while n_left and not sampler.stop.requested:
        n = min(n_left, <Py_ssize_t>BATCH)
        n_left -= n
        for i in range(n):
            rows[i] = next_row(sampler, &state)
            prefetch(merged + rows[i])
        for i in range(n):
            row = rows[i]
            word = seen[row >> 6]
            seen[row >> 6] = word | <uint64_t>1 << (row & 63)
            tallies[merged[row]] += 1 + ((~word >> (row & 63) & 1) << 32)
    for i in range(n_rows):
        weights[i], sample.n_merged[i] = <uint32_t>tallies[i], tallies[i] >> 32


cdef void take_sample(Sample sample, Sampler sampler, FitContext context) noexcept nogil:
    cdef const uint32_t* merged = NULL
    cdef Py_ssize_t i, n_given = context.weights.shape[0], n_rows = context.table.n_rows
    cdef const double* given = &context.weights[0]
    cdef double* weights = sample.drawn  # by row of the table, where they are not as given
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
            memset(sample.drawn, 0, n_given * sizeof(double))
            sampler.draw(sample.tree, sample.drawn)
            given = sample.drawn
        if merged != NULL:
            memset(sample.n_merged, 0, n_rows * sizeof(int32_t))
            for i in range(n_given):
                weights[merged[i]] += given[i]
                sample.n_merged[merged[i]] += given[i] > 0
    if merged != NULL and regresses:
        sample.targets = merge_targets(context, given, weights, weights + n_rows)
    if context.params.balances and sampler.n_draws:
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


cdef tuple alias_table(weights):
    """Walker's alias method: pick a row evenly, then keep it or take its alias."""
    cdef Py_ssize_t n = len(weights), n_light = 0, first_heavy = n
    cdef double[::1] chance = weights / weights.mean()
    cdef uint32_t[::1] alias = np.arange(n, dtype=np.uint32)
    cdef uint32_t[::1] waiting = np.empty(n, np.uint32)
    cdef uint32_t row, heavy
    with nogil:
        for row in range(n):
            if chance[row] < 1:
                waiting[n_light] = row
                n_light += 1
            else:
                first_heavy -= 1
                waiting[first_heavy] = row
        while n_light and first_heavy < n:
            n_light -= 1
            row, heavy = waiting[n_light], waiting[first_heavy]
            alias[row] = heavy
            chance[heavy] -= 1 - chance[row]
            if chance[heavy] < 1:
                first_heavy += 1
                waiting[n_light] = heavy
                n_light += 1
    return chance, alias
