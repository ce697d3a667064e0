"""Grows one tree or many, in parallel.

A job is a whole tree, or a subtree that an earlier job deferred so that a few large trees can
still keep all threads busy. A node's random stream follows from its path alone, so how the work
is shared out never changes a tree.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from collections import Counter, namedtuple

import numpy as np

from ..criteria.criterion cimport ABSOLUTE, REGRESSION
from ..read.reader cimport BEST_SIDE, FRACTIONAL, MOST_COMMON, MOST_COMMON_IN_CLASS, SEPARATE
from ..search.row_cuts cimport Bounds
from ..search.scan cimport AUTO, BATCH, BUCKET, COMPARE, COUNT, HISTOGRAM, SORT
from ..split.params cimport (
    JOINT_LANES, LANE_CUTS, NO_COSTS, NO_KERNEL, NUNEZ, RANDOM_CUTS, TAN, TARGET_BINS,
)
from ..table.columns cimport Columns
from ..tree.constants cimport GROUPED, MULTIWAY, SUBSET
from ..tree.flat_tree cimport FlatTree
from ..util.random cimport STREAM_STEP, substream
from .cache_blocks cimport BlockLayout
from .fit_context cimport FitContext
from .grower cimport Grower
from .partition cimport Partition
from .sampler cimport Sample, Sampler
from .tree_builder cimport TreeBuilder

from ..tree.monotonic import make_monotonic
from .by_output import split_outputs
from .node_scores import NodeScores

STRATEGIES = {
    "auto": AUTO, "count": COUNT, "sort": SORT, "bucket": BUCKET, "compare": COMPARE,
    "histogram": HISTOGRAM, "batch": BATCH,
}
MISSING = {
    "fractional": FRACTIONAL, "best_side": BEST_SIDE, "separate": SEPARATE,
    "most_common": MOST_COMMON, "most_common_in_class": MOST_COMMON_IN_CLASS,
}
NOMINAL_SPLITS = {"multiway": MULTIWAY, "binary": SUBSET, "shrunk": SUBSET, "grouped": GROUPED}
COST_RULES = {None: NO_COSTS, "tan": TAN, "nunez": NUNEZ}
KERNELS = {
    NO_KERNEL: None, LANE_CUTS: "lane_cuts", JOINT_LANES: "joint_lanes",
    TARGET_BINS: "target_bins", RANDOM_CUTS: "random_cuts",
}
SearchPlan = namedtuple(
    "SearchPlan", "kernel batch_rows by_rows integer_weights reads_tables merges_rows uses_blocks"
)

cdef enum:
    JOBS_PER_THREAD = 4
    TREES_AT_ONCE = 4096  # that have a job, so that a huge forest starts at once
    MOST_KEPT_ROWS = 1 << 20  # of a table whose threads keep their buffers from tree to tree


cdef class Job:
    cdef Py_ssize_t tree, node, depth, n_rows, defer_below
    cdef uint64_t seed
    cdef Bounds bounds
    cdef bytes rows, labels, weights  # of a deferred subtree
    cdef TreeBuilder builder
    cdef list deferred


cdef class Scheduler:
    """One fit. `outputs` and `n_classes` are as for a `FitContext`, and `n_draws` a `Sampler`."""

    cdef readonly object runs  # a Counter of `Grower.runs`, over the threads
    cdef public dict in_bag    # if it is set, it gets each tree's `Sampler.in_bag`
    cdef FitContext context
    cdef readonly object team
    cdef object n_categories, deliver, is_late
    cdef readonly Sampler sampler
    cdef uint64_t seed
    cdef bint lends
    cdef dict spare_builders  # by thread
    cdef dict growers, builders
    cdef list jobs

    def __cinit__(self, Columns table not None, outputs, tuple n_classes, weights, params, team,
                  uint64_t seed=0, Py_ssize_t n_draws=0):
        self.context = FitContext(table, outputs, n_classes, weights, n_draws, params, team.stop)
        self.team, self.seed, self.sampler = team, seed, Sampler(weights, seed, n_draws, team.stop)
        self.n_categories = np.where(table.nominal, table.n_values, -1).astype(np.int32)
        self.growers, self.builders, self.runs = {}, {}, Counter()

    @property
    def n_rows(self):
        """Of the table that the trees grow on, in which identical rows may be merged."""
        return self.context.table.n_rows

    @property
    def plan(self):
        """The fit's `SearchPlan`, as split/params.pxd describes it, with its kernel by name."""
        cdef dict fields = self.context.plan
        return SearchPlan(**fields | {"kernel": KERNELS[fields["kernel"]]})

    def run(self, Py_ssize_t n_trees, deliver, Py_ssize_t first=0, bint lends=False, is_late=None):
        """Call `deliver(index, trees)` for each tree from `first` on: any thread, any order.

        `trees` has one for each output, all with the same tests. If the scheduler `lends` them,
        `deliver` must keep none of their arrays. A tree is not begun if `is_late(index)`.
        """
        cdef Py_ssize_t n_rows = self.context.table.n_rows, n_threads = self.team.n_threads
        cdef Py_ssize_t grain = n_rows * n_trees // (JOBS_PER_THREAD * n_threads)
        cdef Py_ssize_t start, end = first + n_trees
        self.context.layout = BlockLayout(self.context.table, self.context.plan,
                                          self.context.params.max_features, n_trees, self.team)
        self.deliver, self.lends, self.is_late = deliver, lends, is_late
        self.spare_builders = {}
        try:
            for start in range(first, end, TREES_AT_ONCE):
                if not (is_late and is_late(start)):
                    self.grow_trees(start, min(start + TREES_AT_ONCE, end), grain)
            for thread in list(self.growers):
                self.drop_grower(thread)
        finally:
            self.growers, self.builders, self.jobs, self.deliver = {}, {}, [], None
            self.spare_builders = self.is_late = None
            self.context.layout = None

    cdef drop_grower(self, int thread):
        self.runs.update((<Grower>self.growers.pop(thread)[0]).runs())

    cdef grow_trees(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t grain):
        """The threads take whole trees while each can have one. Of the rest, a job of more rows
        than `grain` defers subtrees."""
        cdef Py_ssize_t first_shared = end - (end - start) % self.team.n_threads
        cdef Job job
        self.jobs = []
        for tree in range(start, end):
            job = Job()
            job.tree, job.seed = tree, substream(self.seed, tree)
            job.n_rows, job.bounds = self.context.table.n_rows, Bounds(-INFINITY, INFINITY)
            self.jobs.append(job)
        while self.jobs:
            for job in self.jobs:
                if job.tree >= first_shared and job.n_rows > grain:
                    job.defer_below = job.n_rows * 3 // 4
            self.team.run(self.work, len(self.jobs))
            self.jobs = self.collect()
        for tree in list(self.builders):
            self.hand_over(tree, self.builders.pop(tree))

    def scores(self):
        """The `NodeScores` of the root. The fit must be one that forces the SORT strategy."""
        if self.context.table.borrowed:
            raise ValueError("scores need the columns' distinct values")
        self.context.layout = BlockLayout(self.context.table, self.context.plan, 0, 1, self.team)
        return NodeScores(self.context, self.sampler)

    def work(self, Py_ssize_t index, int thread):
        cdef Job job = self.jobs[index]
        if job.rows is None and self.is_late and self.is_late(job.tree):
            return
        self.grow_job(job, thread)
        if job.rows is not None or job.deferred or self.context.stop.requested:
            return
        builder, job.builder = job.builder, None
        if self.context.table.n_rows > MOST_KEPT_ROWS:
            self.drop_grower(thread)
        else:
            self.spare_builders[thread] = builder
        self.hand_over(job.tree, builder)

    cdef grow_job(self, Job job, int thread):
        if thread not in self.growers:
            self.growers[thread] = Grower(self.context), Sample(self.sampler, self.context)
        cdef Grower grower = self.growers[thread][0]
        cdef Sample sample = self.growers[thread][1]
        cdef Partition partition = grower.partition
        cdef bint is_root = job.rows is None
        with nogil:
            # A subtree brings its rows' weights, but not the rest that a sample has.
            if (is_root or self.context.fractional_missing or sample.n_merged != NULL
                    or self.context.params.task == REGRESSION):
                sample.take(job.tree)
            partition.row_weights, grower.targets = sample.weights, sample.targets
            grower.n_merged = sample.n_merged
            if is_root:
                job.n_rows = sample.load(partition)
        if is_root and self.in_bag is not None and self.sampler.n_draws:
            counts = <uint8_t[:self.sampler.n_rows]>sample.counts
            self.in_bag[job.tree] = np.packbits(counts, bitorder="little")
        if not is_root:
            memcpy(partition.rows, <char*>job.rows, len(job.rows))
            memcpy(partition.labels, <char*>job.labels, len(job.labels))
            memcpy(partition.weights, <char*>job.weights, len(job.weights))
            job.labels = job.weights = None
        job.builder, job.deferred = self.spare_builders.pop(thread, None) or TreeBuilder(), []
        job.builder.clear()
        grower.grow(job.builder, job.n_rows, job.seed, job.depth, job.bounds,
                    min(job.defer_below, job.n_rows * 3 // 4), job.deferred)

    cdef hand_over(self, Py_ssize_t tree, TreeBuilder builder):
        arrays = builder.finish_arrays(self.lends)
        if len(self.context.class_counts) == 1:
            trees = [FlatTree(*arrays, self.n_categories, self.context.n_classes, None, None,
                              builder.depth)]
        else:
            trees = split_outputs(arrays, self.n_categories, self.context.class_counts)
        if builder.n_figures:
            node_figures = builder.finish_figures()
            medians, costs = node_figures[:, 0::2].T, node_figures[:, 1::2].T
            if self.context.params.impurity != ABSOLUTE:
                medians = [None] * len(trees)
            trees = [own.with_values(medians[k], costs[k]) for k, own in enumerate(trees)]
        if self.context.directions is not None:
            trees = [make_monotonic(trees[0], self.context.directions)]
        self.deliver(tree, trees)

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
            for node, seed, depth, bounds, rows, labels, weights in job.deferred:
                follower = Job()
                follower.tree, follower.node = job.tree, node + offset
                follower.seed, follower.depth, follower.n_rows = seed, depth, len(rows) // 4
                follower.bounds = bounds
                follower.rows, follower.labels, follower.weights = rows, labels, weights
                followers.append((-follower.n_rows, len(followers), follower))
        return [entry[2] for entry in sorted(followers)]


def seed_of_tree(uint64_t seed, Py_ssize_t tree):
    """The seed whose first tree draws features and cuts as this tree of `seed` does."""
    return seed ^ ((tree + 1) * STREAM_STEP) ^ STREAM_STEP
