"""Breiman's permutation importance: how much a tree's error rises when a feature is shuffled."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np

from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from ..util.random cimport next_below, substream
from .descend cimport add_mixture
from .packed_tree cimport FLAG_BITS, PackedNode, PackedTree
from .predictor cimport Ensemble, Walk, find_ends


cdef struct Outcome:
    # Of one row, with no feature shuffled.
    const PackedNode* end
    double loss


cdef double row_loss(const PackedTree* tree, Walk* walk, Py_ssize_t row, double target,
                     bint squared) noexcept nogil:
    """The squared error, or else half the Brier score: 0 or 1 if the probabilities are."""
    cdef double* errors = walk.mixture
    cdef double loss = 0
    cdef Py_ssize_t c
    memset(errors, 0, tree.n_classes * sizeof(double))
    add_mixture(tree, walk.ends[row], &walk.tile, row, walk.waiting, errors)
    if squared:
        return (errors[0] - target) * (errors[0] - target)
    errors[<Py_ssize_t>target] -= 1
    for c in range(tree.n_classes):
        loss += errors[c] * errors[c]
    return loss / 2


cdef double added_loss(const PackedTree* tree, Walk* walk, const Outcome* before,
                       const double* targets, bint squared) noexcept nogil:
    """Summed over the rows of the tile."""
    cdef double added = 0
    cdef Py_ssize_t i
    find_ends(tree, 0, 1, walk)
    for i in range(walk.tile.n_rows):
        if walk.stop[0]:
            break
        # A row that is shared ends at a test, below which it may now go another way.
        if walk.ends[i] != before[i].end or walk.ends[i].child != 0:
            added += row_loss(tree, walk, i, targets[i], squared) - before[i].loss
    return added


def added_errors(Ensemble ensemble not None, matrix, const double[::1] labels not None,
                 bint squared, uint64_t seed, Stop stop not None):
    """By feature, the rise in the first tree's mean squared error, or in half its Brier score."""
    if not 0 < labels.shape[0] == len(matrix):
        raise ValueError("there must be rows, and a label for each")
    if not squared and not 0 <= np.min(labels) <= np.max(labels) < ensemble.n_classes:
        raise ValueError("a label is out of range")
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
    cdef Scratch scratch = Scratch()
    cdef Outcome* before = <Outcome*>scratch.take(n, sizeof(Outcome))
    walk.stop, walk.tile.shuffled_rows = &stop.requested, &shuffled[0]
    with nogil:
        for i in range(tree.n_nodes):
            tested[tree.nodes[i].test >> FLAG_BITS] = True
        find_ends(tree, 0, 1, &walk)
        for i in range(n):
            if not stop.requested:
                before[i] = Outcome(walk.ends[i], row_loss(tree, &walk, i, labels[i], squared))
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
            losses[j] = added_loss(tree, &walk, before, &labels[0], squared) / n
            for i in range(n):
                keys[i * width] = original[i]
    return losses.base
