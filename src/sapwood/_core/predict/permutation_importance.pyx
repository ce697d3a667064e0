"""Breiman's permutation importance: how much a tree's error rises when a feature is shuffled."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

import numpy as np

from ..util.parallel cimport Stop
from ..util.random cimport next_below, substream
from .descend cimport add_mixture
from .packed_tree cimport FLAG_BITS, PackedTree
from .predictor cimport Ensemble, Walk, find_ends, vote_of


cdef double total_loss(const PackedTree* tree, Walk* walk, const double* targets,
                       bint squared) noexcept nogil:
    """Over the rows of the tile, the sum of squared errors, or else the number of wrong votes."""
    cdef double loss = 0, mean
    cdef Py_ssize_t i
    find_ends(tree, 0, 1, walk)
    for i in range(walk.tile.n_rows):
        if walk.stop[0]:
            break
        mean = 0
        if squared:
            add_mixture(tree, walk.ends[i], &walk.tile, i, walk.waiting, &mean)
            loss += (mean - targets[i]) * (mean - targets[i])
        elif vote_of(tree, walk.ends[i], i, walk) != targets[i]:
            loss += 1
    return loss


def added_errors(Ensemble ensemble not None, matrix, const double[::1] labels not None,
                 bint squared, uint64_t seed, Stop stop not None):
    """By feature, the rise in the first tree's error rate, or in its mean squared error."""
    if not 0 < labels.shape[0] == len(matrix):
        raise ValueError("there must be rows, and a label for each")
    cdef const PackedTree* tree = ensemble.trees
    cdef Walk walk
    cdef object _memory = ensemble.start_walk(matrix, &walk)
    cdef Py_ssize_t i, j, other, n = walk.tile.n_rows, width = walk.tile.width
    cdef double[::1] losses = np.zeros(ensemble.n_features)
    cdef uint8_t[::1] tested = np.zeros(width, np.uint8)
    cdef uint32_t[::1] original = np.empty(n, np.uint32)
    cdef Py_ssize_t[::1] shuffled = np.empty(n, np.intp)
    cdef uint32_t* keys
    cdef uint64_t state
    cdef double before
    walk.stop, walk.tile.shuffled_rows = &stop.requested, &shuffled[0]
    with nogil:
        for i in range(tree.n_nodes):
            tested[tree.nodes[i].test >> FLAG_BITS] = True
        before = total_loss(tree, &walk, &labels[0], squared)
        for j in range(ensemble.n_features):
            if not tested[j + 1] or stop.requested:
                continue
            state, keys = substream(seed, j), walk.tile.keys + j + 1
            walk.tile.shuffled_slot = j + 1
            for i in range(n):
                other, original[i], shuffled[i] = next_below(&state, i + 1), keys[i * width], i
                shuffled[i], shuffled[other] = shuffled[other], shuffled[i]
            for i in range(n):
                keys[i * width] = original[shuffled[i]]
            losses[j] = (total_loss(tree, &walk, &labels[0], squared) - before) / n
            for i in range(n):
                keys[i * width] = original[i]
    return losses.base
