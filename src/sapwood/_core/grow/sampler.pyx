"""The rows that a tree grows on: all of them or a bootstrap sample, with identical ones merged.

Draws are always of the rows as given, so merging changes neither a tree nor its out-of-bag rows.
"""

from libc.stdint cimport int32_t
from libc.string cimport memset

import numpy as np

from ..criteria.criterion cimport REGRESSION
from ..util.random cimport next_below, next_fraction, substream

cdef enum:
    DRAWS_PER_POLL = 1 << 20
    SUMS_PER_ROW = 4  # a merged row's weight, and its three entries in `Targets`


cdef class Sampler:
    """With `n_draws` above 0, each tree draws that many rows, in proportion to their weight."""

    def __cinit__(self, FitContext context not None, uint64_t seed, Py_ssize_t n_draws):
        self.context, self.seed, self.n_draws = context, seed, n_draws
        self.keep_chance = self.alias = None
        weights = np.asarray(context.weights)
        if n_draws and weights.min() < weights.max():
            self.keep_chance, self.alias = alias_table(weights)

    cdef void draw(self, Py_ssize_t tree, const uint32_t* merged, double* drawn) noexcept nogil:
        """Add 1 to a row's entry each time it is drawn or, with `merged`, to its merged row's."""
        cdef uint64_t state = substream(~self.seed, tree)
        cdef uint32_t row, n_rows = self.context.weights.shape[0]
        cdef bint uneven = self.alias is not None
        cdef Py_ssize_t i
        for i in range(self.n_draws):
            row = next_below(&state, n_rows)
            if uneven and next_fraction(&state) >= self.keep_chance[row]:
                row = self.alias[row]
            drawn[row if merged == NULL else merged[row]] += 1
            if i % DRAWS_PER_POLL == 0 and self.context.stop.requested:
                return


cdef class Sample:
    """One thread's weights and targets for the tree at hand."""

    def __cinit__(self, Sampler sampler not None):
        cdef FitContext context = sampler.context
        cdef Py_ssize_t n_sums = context.n_classes
        if context.merged is not None:
            n_sums += SUMS_PER_ROW * context.table.n_rows
        self.sampler, self.tree, self.scratch = sampler, -1, Scratch()
        self.sums = <double*>self.scratch.take(n_sums, sizeof(double))
        if sampler.n_draws:
            self.drawn = <double*>self.scratch.take(context.weights.shape[0], sizeof(double))

    cdef void take(self, Py_ssize_t tree) noexcept nogil:
        if tree != self.tree:
            self.tree = tree
            take_sample(self, self.sampler, self.sampler.context)

    cdef Py_ssize_t load(self, Partition partition) noexcept nogil:
        """Put the rows that have weight at the bottom of the partition. Return their number."""
        cdef const int32_t* labels = &self.sampler.context.labels[0]
        cdef const double* weights = self.weights
        cdef bint integer_weights = self.sampler.context.integer_weights
        cdef Py_ssize_t row, n = 0
        for row in range(self.sampler.context.table.n_rows):
            partition.rows[n], partition.labels[n] = row, labels[row]
            if integer_weights:
                (<int32_t*>partition.weights)[n] = <int32_t>weights[row]
            else:
                (<double*>partition.weights)[n] = weights[row]
            n += weights[row] > 0
        return n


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
        sampler.draw(sample.tree, merged, weights)
    else:
        if sampler.n_draws:
            memset(sample.drawn, 0, n_given * sizeof(double))
            sampler.draw(sample.tree, NULL, sample.drawn)
            given = sample.drawn
        if merged != NULL:
            for i in range(n_given):
                weights[merged[i]] += given[i]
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
    """Give each class that was drawn an equal part of the weight."""
    cdef Py_ssize_t i, n_present = 0
    memset(sums, 0, context.n_classes * sizeof(double))
    for i in range(context.table.n_rows):
        sums[context.labels[i]] += drawn[i]
    for i in range(context.n_classes):
        n_present += sums[i] > 0
    for i in range(context.table.n_rows):
        if drawn[i]:
            drawn[i] *= context.total_weight / (n_present * sums[context.labels[i]])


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
