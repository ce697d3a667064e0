"""How much accuracy one tree loses when a feature is shuffled among some rows."""

from libc.stdint cimport int32_t, uint8_t, uint64_t

import numpy as np

from .memory cimport Scratch
from .packing cimport FLAG_BITS, PackedTree
from .random cimport next_below, substream
from .threads cimport Stop
from .traversal cimport Ensemble, Walk, find_ends, vote_of


cdef Py_ssize_t count_right(const PackedTree* tree, Walk* walk,
                            const int32_t* labels) noexcept nogil:
    cdef Py_ssize_t i, n_right = 0
    find_ends(tree, 0, 1, walk)
    for i in range(walk.n_rows):
        if walk.stop[0]:
            break
        n_right += vote_of(tree, walk.ends[i], walk.tile + i * walk.n_features, walk) == labels[i]
    return n_right


def accuracy_losses(Ensemble ensemble not None, matrix, const int32_t[::1] labels not None,
                    uint64_t seed, Stop stop not None):
    """A loss for each feature, in the ensemble's first tree."""
    if not 0 < labels.shape[0] == len(matrix):
        raise ValueError("there must be rows, and a label for each")
    cdef const PackedTree* tree = ensemble.trees
    cdef Walk walk
    cdef Scratch _memory = ensemble.start_walk(matrix, &walk)
    cdef Py_ssize_t i, j, other, n_right, n = walk.n_rows, n_features = walk.n_features
    cdef double[::1] losses = np.zeros(n_features)
    cdef uint8_t[::1] tested = np.zeros(n_features, np.uint8)
    cdef uint64_t[:, ::1] columns = np.empty((2, n), np.uint64)
    cdef uint64_t* original = &columns[0, 0]
    cdef uint64_t* shuffled = &columns[1, 0]
    cdef uint64_t state
    walk.stop = &stop.requested
    with nogil:
        for i in range(tree.n_nodes):
            tested[tree.steps[i].test >> FLAG_BITS] |= tree.steps[i].child != 0
        n_right = count_right(tree, &walk, &labels[0])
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
            losses[j] = (n_right - count_right(tree, &walk, &labels[0])) / <double>n
            for i in range(n):
                walk.tile[i * n_features + j] = original[i]
    return losses.base
