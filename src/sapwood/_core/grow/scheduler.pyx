"""Grows one tree or many, in parallel.

A job is a whole tree, or a subtree that an earlier job deferred so that a few large trees can
still keep all threads busy. A node's random stream follows from its path alone, so how the work
is shared out never changes a tree.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from ..read.reader cimport BEST_SIDE, FRACTIONAL, MOST_COMMON, MOST_COMMON_IN_CLASS, SEPARATE
from ..search.scan cimport AUTO, BUCKET, COUNT, SORT
from ..split.params cimport NO_COSTS, NUNEZ, TAN
from ..table.columns cimport Columns
from ..tree.constants cimport GROUPED, MULTIWAY, SUBSET
from ..util.random cimport next_below, next_fraction, substream
from .cache_blocks cimport BlockLayout
from .fit_context cimport FitContext
from .grower cimport Grower
from .partition cimport Partition
from .tree_builder cimport TreeBuilder

STRATEGIES = {"auto": AUTO, "count": COUNT, "sort": SORT, "bucket": BUCKET}
MISSING = {
    "fractional": FRACTIONAL, "best_side": BEST_SIDE, "separate": SEPARATE,
    "most_common": MOST_COMMON, "most_common_in_class": MOST_COMMON_IN_CLASS,
}
NOMINAL_SPLITS = {"multiway": MULTIWAY, "binary": SUBSET, "shrunk": SUBSET, "grouped": GROUPED}
COST_RULES = {None: NO_COSTS, "tan": TAN, "nunez": NUNEZ}

cdef enum:
    JOBS_PER_THREAD = 4


cdef class Job:
    cdef Py_ssize_t tree, node, depth, n_rows, defer_below
    cdef uint64_t seed
    cdef bytes rows, labels, weights  # of a deferred subtree
    cdef TreeBuilder builder
    cdef list deferred


cdef class Scheduler:
    """One fit. With `n_draws` above 0, each tree draws that many rows in proportion to weight."""

    cdef readonly Py_ssize_t block_rows  # of the last run; 0 if it used no blocks
    cdef FitContext context
    cdef object team, n_categories, deliver
    cdef Py_ssize_t n_draws
    cdef uint64_t seed
    cdef const double[::1] keep_chance
    cdef const uint32_t[::1] alias
    cdef dict growers, builders
    cdef list jobs

    def __cinit__(self, Columns table not None, labels, Py_ssize_t n_classes, weights, params, team,
                  uint64_t seed=0, Py_ssize_t n_draws=0):
        self.context = FitContext(table, labels, n_classes, weights, n_draws, params,
                                  params["charges"], team.stop)
        self.team, self.seed, self.n_draws = team, seed, n_draws
        self.n_categories = np.where(table.nominal, table.n_values, -1).astype(np.int32)
        self.growers, self.builders = {}, {}
        self.keep_chance = self.alias = None
        if n_draws and weights.min() < weights.max():
            self.keep_chance, self.alias = alias_table(weights)

    def run(self, Py_ssize_t n_trees, deliver, Py_ssize_t first=0):
        """Call `deliver(index, tree)` for each tree from `first` on: any thread, any order."""
        cdef Py_ssize_t n_rows = self.context.table.n_rows, n_threads = self.team.n_threads
        cdef Py_ssize_t grain = n_rows * n_trees // (JOBS_PER_THREAD * n_threads)
        cdef Job job
        # Forcing SORT gives the plainest path, which tests hold the others against.
        uses_blocks = not self.context.params.max_leaves and self.context.params.strategy != SORT
        n_read = self.context.params.max_features if uses_blocks else 0
        self.context.layout = BlockLayout(self.context.table, n_read, n_trees, self.team)
        self.block_rows = self.context.layout.block_rows
        self.deliver, self.jobs = deliver, []
        for tree in range(first, first + n_trees):
            job = Job()
            job.tree, job.n_rows, job.seed = tree, n_rows, substream(self.seed, tree)
            self.jobs.append(job)
        try:
            while self.jobs:
                for job in self.jobs:
                    if n_threads > 1 and job.n_rows > grain:
                        job.defer_below = job.n_rows * 3 // 4
                self.team.run(self.work, len(self.jobs))
                self.jobs = self.collect()
            for tree in list(self.builders):
                self.hand_over(tree, self.builders.pop(tree))
        finally:
            self.growers, self.builders, self.jobs, self.deliver = {}, {}, [], None
            self.context.layout = None

    def count_draws(self, Py_ssize_t tree):
        """How often a tree draws each row."""
        cdef double[::1] drawn = np.empty(self.context.table.n_rows)
        with nogil:
            self.draw(tree, &drawn[0])
        return drawn.base

    def score_root(self):
        """For tests: see `Grower.score_root`."""
        self.context.layout = BlockLayout(self.context.table, 0, 1, self.team)
        cdef Grower grower = Grower(self.context)
        return grower.score_root(self.load_rows(grower.partition, &self.context.weights[0]))

    def work(self, Py_ssize_t index, int thread):
        if thread not in self.growers:
            size = self.context.table.n_rows + self.context.n_classes if self.n_draws else 0
            self.growers[thread] = Grower(self.context), np.empty(size)
        cdef Grower grower = self.growers[thread][0]
        cdef double[::1] drawn = self.growers[thread][1]
        cdef Job job = self.jobs[index]
        cdef Partition partition = grower.partition
        cdef bint is_root = job.rows is None
        with nogil:
            grower.row_weights = &self.context.weights[0]
            if self.n_draws:
                grower.row_weights = &drawn[0]
            if self.n_draws and (is_root or self.context.fractional_missing):
                self.draw(job.tree, &drawn[0])
                if self.context.params.balances:
                    balance(self.context, &drawn[0], &drawn[self.context.table.n_rows])
            if is_root:
                job.n_rows = self.load_rows(partition, grower.row_weights)
        if not is_root:
            memcpy(partition.rows, <char*>job.rows, len(job.rows))
            memcpy(partition.labels, <char*>job.labels, len(job.labels))
            memcpy(partition.weights, <char*>job.weights, len(job.weights))
            job.labels = job.weights = None
        job.builder, job.deferred = TreeBuilder(), []
        grower.grow(job.builder, job.n_rows, job.seed, job.depth,
                    min(job.defer_below, job.n_rows * 3 // 4), job.deferred)
        if is_root and not job.deferred and not self.context.stop.requested:
            builder, job.builder = job.builder, None
            self.hand_over(job.tree, builder)

    cdef hand_over(self, Py_ssize_t tree, TreeBuilder builder):
        self.deliver(tree, builder.finish(self.n_categories, self.context.n_classes))

    cdef list collect(self):
        """Join the finished jobs to their trees. Return those they deferred, largest first."""
        cdef Job job, follower
        cdef Py_ssize_t offset
        followers = []
        for job in self.jobs:
            if job.builder is None:
                continue
            if job.rows is None:
                self.builders[job.tree], offset = job.builder, 0
            else:
                offset = (<TreeBuilder>self.builders[job.tree]).graft(job.node, job.builder)
            for node, seed, depth, rows, labels, weights in job.deferred:
                follower = Job()
                follower.tree, follower.node = job.tree, node + offset
                follower.seed, follower.depth, follower.n_rows = seed, depth, len(rows) // 4
                follower.rows, follower.labels, follower.weights = rows, labels, weights
                followers.append((-follower.n_rows, len(followers), follower))
        return [entry[2] for entry in sorted(followers)]

    cdef void draw(self, Py_ssize_t tree, double* drawn) noexcept nogil:
        """Count how often the tree draws each row."""
        cdef uint64_t state = substream(~self.seed, tree)
        cdef uint32_t row, n_rows = self.context.table.n_rows
        cdef bint uneven = self.alias is not None
        cdef Py_ssize_t i
        memset(drawn, 0, n_rows * sizeof(double))
        for i in range(self.n_draws):
            row = next_below(&state, n_rows)
            if uneven and next_fraction(&state) >= self.keep_chance[row]:
                row = self.alias[row]
            drawn[row] += 1
            if i & 0xFFFFF == 0 and self.context.stop.requested:
                return

    cdef Py_ssize_t load_rows(self, Partition partition, const double* weights) noexcept nogil:
        """Put the rows that have weight at the bottom of the partition. Return their number."""
        cdef const int32_t* labels = &self.context.labels[0]
        cdef bint integer_weights = self.context.integer_weights
        cdef Py_ssize_t row, n = 0
        for row in range(self.context.table.n_rows):
            partition.rows[n], partition.labels[n] = row, labels[row]
            if integer_weights:
                (<int32_t*>partition.weights)[n] = <int32_t>weights[row]
            else:
                (<double*>partition.weights)[n] = weights[row]
            n += weights[row] > 0
        return n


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
