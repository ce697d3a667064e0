"""What some trees would predict out of bag if they had been grown with larger nodes.

At a size, a tree predicts from the first node on a row's path that holds fewer rows than that, or
else from the leaf. So one climb from the leaf serves all the sizes.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

from ..criteria.regression_stats cimport MEAN
from ..tree.node_stats cimport NodeStat, NodeStats
from ..util.memory cimport Scratch

from ..tree.node_rows import find_parents


cdef struct Step:
    int32_t parent
    int32_t n_rows  # of the parent; more than any size at the root


cdef struct Pilot:
    const Step* steps
    const NodeStat* stats
    const int32_t* classes
    const double* weights


cdef class Pilots:
    """`trees` has each one's `NodeStats`, and `n_rows` its training rows by node."""

    cdef Pilot* pilots
    cdef Py_ssize_t n_trees, n_classes
    cdef object trees, n_nodes
    cdef Scratch scratch

    def __cinit__(self, trees, n_rows):
        cdef NodeStats stats
        cdef Py_ssize_t t, i
        cdef const int32_t[::1] parents
        cdef const int64_t[::1] counts
        cdef Step* steps
        self.trees, self.n_trees, self.scratch = tuple(trees), len(trees), Scratch()
        self.n_classes = (<NodeStats?>trees[0]).tree.n_classes
        self.n_nodes = np.array([len(own) for own in n_rows], np.uint32)
        self.pilots = <Pilot*>self.scratch.take(self.n_trees, sizeof(Pilot))
        for t in range(self.n_trees):
            stats, counts = <NodeStats?>self.trees[t], n_rows[t]
            if len(counts) != stats.tree.n_nodes or stats.tree.n_classes != self.n_classes:
                raise ValueError("the trees differ in their classes, or from their rows")
            parents = find_parents(stats.tree.nodes["n_children"].copy())
            steps = <Step*>self.scratch.take_unset(len(counts), sizeof(Step))
            for i in range(len(counts)):
                steps[i] = Step(parents[i], min(counts[parents[i]], <int64_t>2147483647))
            steps[0].n_rows = 2147483647
            self.pilots[t] = Pilot(steps, stats.of, stats.classes, stats.weights)

    def judge(self, const int32_t[:, ::1] ends not None, const uint8_t[:, ::1] in_bag not None,
              const double[::1] labels not None, const int32_t[::1] sizes not None):
        """By row and size: the squared error of the mean vote of the trees that did not draw the
        row, and their votes' sample variance. Then, by row and class, that error at the last size.

        `ends` and `in_bag` are by row and tree, and `sizes` ascend. A row that fewer than two trees
        left out gets zeros.
        """
        cdef Py_ssize_t i, n_rows = ends.shape[0], n_sizes = sizes.shape[0]
        cdef Py_ssize_t width = self.n_classes or 1
        given = np.asarray(labels)
        if not (n_sizes and n_rows == in_bag.shape[0] == len(given)
                and self.n_trees == ends.shape[1] == in_bag.shape[1]
                and (np.asarray(ends).view(np.uint32) < self.n_nodes).all()
                and (not self.n_classes or ((given >= 0) & (given < self.n_classes)).all())):
            raise ValueError("the ends or the labels do not fit the trees")
        cdef double[:, ::1] losses = np.zeros((n_rows, n_sizes))
        cdef double[:, ::1] variances = np.zeros((n_rows, n_sizes))
        cdef double[:, ::1] errors = np.zeros((n_rows, width))
        cdef Scratch scratch = Scratch()
        cdef Sums sums
        sums.n_sizes, sums.width = n_sizes, width
        sums.votes = <double*>scratch.take(n_sizes * (width + 1), sizeof(double))
        sums.squares = sums.votes + n_sizes * width
        with nogil:
            for i in range(n_rows):
                add_trees(self, &sums, &ends[i, 0], &in_bag[i, 0], labels[i], &sizes[0])
                if sums.n_trees >= 2:
                    write_row(&sums, <Py_ssize_t>labels[i] if self.n_classes else -1,
                              &losses[i, 0], &variances[i, 0], &errors[i, 0])
        return losses.base, variances.base, errors.base


cdef struct Sums:
    # Of one row's votes. In regression, a vote is taken less the row's target.
    double* votes    # by size and class
    double* squares  # by size
    Py_ssize_t n_sizes, width, n_trees


cdef inline void add_trees(Pilots trees, Sums* sums, const int32_t* ends, const uint8_t* in_bag,
                           double label, const int32_t* sizes) noexcept nogil:
    cdef Py_ssize_t t, s, k, node
    cdef const Pilot* pilot
    cdef const NodeStat* stat
    cdef double vote, scale, squares
    memset(sums.votes, 0, sums.n_sizes * (sums.width + 1) * sizeof(double))
    sums.n_trees = 0
    for t in range(trees.n_trees):
        if in_bag[t]:
            continue
        pilot, node = &trees.pilots[t], ends[t]
        sums.n_trees += 1
        for s in range(sums.n_sizes):
            while pilot.steps[node].n_rows < sizes[s]:
                node = pilot.steps[node].parent
            stat = &pilot.stats[node]
            if not trees.n_classes:
                vote = pilot.weights[stat.start + MEAN] - label
                sums.votes[s] += vote
                sums.squares[s] += vote * vote
                continue
            scale, squares = 1 / stat.weight, 0
            for k in range(stat.start, stat.start + stat.size):
                vote = pilot.weights[k] * scale
                sums.votes[s * sums.width + pilot.classes[k]] += vote
                squares += vote * vote
            sums.squares[s] += squares


cdef inline void write_row(const Sums* sums, Py_ssize_t label, double* losses, double* variances,
                           double* errors) noexcept nogil:
    """`label` is -1 in regression."""
    cdef Py_ssize_t s, c
    cdef double mean, norm, loss, scale = 1.0 / sums.n_trees
    for s in range(sums.n_sizes):
        norm = loss = 0
        for c in range(sums.width):
            mean = sums.votes[s * sums.width + c] * scale
            errors[c] = mean - (c == label)
            norm += mean * mean
            loss += errors[c] * errors[c]
        losses[s] = loss
        variances[s] = max(sums.squares[s] - sums.n_trees * norm, 0) / (sums.n_trees - 1)
