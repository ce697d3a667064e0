"""A forest's out-of-bag loss after each of its trees, in one pass over them."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

import numpy as np

from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from .descend cimport add_mixture, likeliest_class
from .packed_tree cimport MAX_DENSE_CLASSES, PackedNode, PackedTree
from .predictor cimport Ensemble, Walk, find_ends
from .tile cimport MAGNITUDE

cdef enum:
    N_ROWS, LOSS, N_WRONG, N_FIGURES


cdef struct Row:
    double squares  # of its sums of votes
    double loss
    int32_t n_votes, best


def sum_losses(Ensemble ensemble not None, matrix, const double[::1] labels not None,
               const uint8_t[:, ::1] in_bag not None, bint regression, bint hard,
               Stop stop not None):
    """After each tree: how many rows have had a vote, the sum of the squared errors of their mean
    votes, and how many of them get the wrong class. `in_bag` is as for `Ensemble.fill`."""
    cdef Py_ssize_t t, n_rows = len(matrix), width = ensemble.trees.n_classes
    given = np.asarray(labels)
    if not (0 < n_rows == len(given) <= 8 * in_bag.shape[1] and ensemble.n_outputs == 1
            and in_bag.shape[0] == ensemble.n_trees
            and (width == 1 if regression else ((given >= 0) & (given < width)).all())):
        raise ValueError("the labels or in_bag do not fit the rows")
    cdef double[:, ::1] figures = np.zeros((ensemble.n_trees, N_FIGURES))
    cdef Scratch scratch = Scratch()
    cdef Row* rows = <Row*>scratch.take(n_rows, sizeof(Row))
    cdef double* sums = <double*>scratch.take(n_rows * width, sizeof(double))
    cdef Walk walk
    _memory = ensemble.start_walk(matrix, &walk)  # keeps the walk's buffers alive
    walk.in_bag, walk.bag_size, walk.lists_by_tree = &in_bag[0, 0], in_bag.shape[1], True
    walk.stop, walk.hard = &stop.requested, hard
    with nogil:
        for t in range(ensemble.n_trees):
            find_ends(ensemble.trees, t, t + 1, &walk)
            if stop.requested:
                break
            if regression:
                add_values(&ensemble.trees[t], &walk, rows, sums, &labels[0], &figures[t, 0])
            else:
                add_classes(&ensemble.trees[t], &walk, rows, sums, &labels[0], &figures[t, 0])
    return np.cumsum(figures, 0)


cdef inline void note_vote(Row* row, double loss, double* changes) noexcept nogil:
    changes[<int>N_ROWS] += row.n_votes == 1
    changes[<int>LOSS] += loss - row.loss
    row.loss = loss


cdef void add_values(const PackedTree* tree, Walk* walk, Row* rows, double* sums,
                     const double* labels, double* changes) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double error
    for k in range(walk.walked.n):
        i = walk.walked.rows[k]
        add_mixture(tree, walk.ends[i], &walk.tile, i, walk.waiting, &sums[i])
        rows[i].n_votes += 1
        error = sums[i] / rows[i].n_votes - labels[i]
        note_vote(&rows[i], error * error, changes)


cdef inline void add_to_class(Row* row, double* sums, Py_ssize_t c, double vote) noexcept nogil:
    """Sums only rise, so only this class can take the lead. A tie goes to the first."""
    row.squares += vote * (2 * sums[c] + vote)
    sums[c] += vote
    if sums[c] > sums[row.best] or (sums[c] == sums[row.best] and c < row.best):
        row.best = c


cdef inline void add_vote(const PackedTree* tree, Walk* walk, Py_ssize_t i, Row* row,
                          double* sums) noexcept nogil:
    cdef const PackedNode* end = walk.ends[i]
    cdef Py_ssize_t c, best = 0
    cdef bint is_pure = tree.n_classes > MAX_DENSE_CLASSES and end.bound <= MAGNITUDE
    if end.child == 0 and (walk.hard or is_pure):
        add_to_class(row, sums, likeliest_class(tree, end), 1)
        return
    memset(walk.mixture, 0, tree.n_classes * sizeof(double))
    add_mixture(tree, end, &walk.tile, i, walk.waiting, walk.mixture)
    for c in range(tree.n_classes):
        if walk.hard:
            best = c if walk.mixture[c] > walk.mixture[best] else best
        else:
            add_to_class(row, sums, c, walk.mixture[c])
    if walk.hard:
        add_to_class(row, sums, best, 1)


cdef void add_classes(const PackedTree* tree, Walk* walk, Row* rows, double* sums,
                      const double* labels, double* changes) noexcept nogil:
    cdef Py_ssize_t i, k, label
    cdef Row* row
    cdef double* own
    cdef double scale
    for k in range(walk.walked.n):
        i = walk.walked.rows[k]
        row, own, label = &rows[i], sums + i * tree.n_classes, <Py_ssize_t>labels[i]
        changes[<int>N_WRONG] -= row.n_votes > 0 and row.best != label
        add_vote(tree, walk, i, row, own)
        row.n_votes += 1
        changes[<int>N_WRONG] += row.best != label
        scale = 1.0 / row.n_votes
        note_vote(row, (row.squares * scale - 2 * own[label]) * scale + 1, changes)
