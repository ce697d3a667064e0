"""Breiman's permutation importance: how much a tree's error rises when a feature is shuffled."""

from libc.stdint cimport uint8_t, uint64_t

import numpy as np

from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from ..util.random cimport next_below, substream
from .descend cimport add_mixture
from .packed_tree cimport FLAG_BITS, PackedTree
from .predictor cimport Ensemble, Walk, find_ends, vote_of


cdef double total_loss(const PackedTree* tree, Walk* walk, const double* targets,
                       bint squared) noexcept nogil:
    """Over the rows of the tile, the sum of squared errors, or else the number of wrong votes."""
    cdef const uint64_t* row
    cdef double loss = 0, mean
    cdef Py_ssize_t i
    find_ends(tree, 0, 1, walk)
    for i in range(walk.n_rows):
        if walk.stop[0]:
            break
        row, mean = walk.tile + i * walk.n_features, 0
        if squared:
            add_mixture(tree, walk.ends[i], row, walk.waiting, &mean)
            loss += (mean - targets[i]) * (mean - targets[i])
        elif vote_of(tree, walk.ends[i], row, walk) != targets[i]:
            loss += 1
    return loss


def added_errors(Ensemble ensemble not None, matrix, const double[::1] labels not None,
                 bint squared, uint64_t seed, Stop stop not None):
    """By feature, the rise in the first tree's error rate, or in its mean squared error."""
    if not 0 < labels.shape[0] == len(matrix):
        raise ValueError("there must be rows, and a label for each")
    cdef const PackedTree* tree = ensemble.trees
    cdef Walk walk
    cdef Scratch _memory = ensemble.start_walk(matrix, &walk)
    cdef Py_ssize_t i, j, other, n = walk.n_rows, n_features = walk.n_features
    cdef double[::1] losses = np.zeros(n_features)
    cdef uint8_t[::1] tested = np.zeros(n_features, np.uint8)
    cdef uint64_t[:, ::1] columns = np.empty((2, n), np.uint64)
    cdef uint64_t* original = &columns[0, 0]
    cdef uint64_t* shuffled = &columns[1, 0]
    cdef uint64_t state
    cdef double before
    walk.stop = &stop.requested
    with nogil:
        for i in range(tree.n_nodes):
            if tree.nodes[i].child != 0:
                tested[tree.nodes[i].test >> FLAG_BITS] = True
        before = total_loss(tree, &walk, &labels[0], squared)
        for j in range(n_features):
            if not tested[j] or stop.requested:
                continue
            state = substream(seed, j)
            for i in range(n):
                other, original[i] = next_below(&state, i + 1), walk.tile[i * n_features + j]
                shuffled[i] = original[i]
                shuffled[i], shuffled[other] = shuffled[other], shuffled[i]
            for i in range(n):
                walk.tile[i * n_features + j] = shuffled[i]
            losses[j] = (total_loss(tree, &walk, &labels[0], squared) - before) / n
            for i in range(n):
                walk.tile[i * n_features + j] = original[i]
    return losses.base
