"""The errors that each node makes on validation rows, and reduced-error pruning by them."""

from libc.stdint cimport int32_t, uint8_t

import numpy as np

from ..tree.constants cimport LEAF, TIE
from ..tree.node_stats cimport NodeStat, NodeStats
from ..tree.flat_tree cimport MEAN, FlatTree, Node, over_children


cdef inline int32_t majority(NodeStats stats, const NodeStat* total, const int32_t* ranks,
                             double tolerance) noexcept nogil:
    """Among the classes within `tolerance` of the largest share, the one of lowest rank."""
    cdef double largest = 0
    cdef Py_ssize_t k
    cdef int32_t best = -1
    for k in range(total.start, total.start + total.size):
        largest = max(largest, stats.weights[k])
    for k in range(total.start, total.start + total.size):
        if largest - stats.weights[k] <= tolerance * total.weight and (
                best < 0 or ranks[stats.classes[k]] < ranks[best]):
            best = stats.classes[k]
    return best


def node_errors(NodeStats training not None, own, const int32_t[::1] ranks not None, double tolerance):
    """Two rows: each node's errors as a leaf, and those on the rows that end at it.

    `own` holds these, as for `NodeStats`. A node predicts its training majority, or if it is empty
    its parent's.
    """
    cdef FlatTree tree = training.tree
    if ranks.shape[0] != tree.n_classes:
        raise ValueError("there must be a rank for each class")
    cdef NodeStats passing = NodeStats(tree, own)
    cdef const int32_t[::1] starts = own.indptr.astype(np.int32)
    cdef const int32_t[::1] classes = own.indices.astype(np.int32)
    cdef const double[::1] weights = own.data
    cdef int32_t[::1] chosen = np.zeros(tree.n_nodes, np.int32)
    cdef double[:, ::1] errors = np.zeros((2, tree.n_nodes))
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(tree.n_nodes):
            if i == 0 or training.of[i].weight > tolerance:
                chosen[i] = majority(training, &training.of[i], &ranks[0], tolerance)
            for k in range(tree.node[i].n_children):
                chosen[tree.node[i].child + k] = chosen[i]
            for k in range(passing.of[i].start, passing.of[i].start + passing.of[i].size):
                errors[0, i] += passing.weights[k] * (passing.classes[k] != chosen[i])
            for k in range(starts[i], starts[i + 1]):
                errors[1, i] += weights[k] * (classes[k] != chosen[i])
    return errors.base


def squared_errors(NodeStats training not None, const double[:, ::1] own not None):
    """`node_errors` for regression.

    For the rows that end at each node, `own` has three rows: their weight, and the sums of their
    residuals and squared residuals about its mean.
    """
    cdef FlatTree tree = training.tree
    if tree.n_classes or own.shape[0] != 3 or own.shape[1] != tree.n_nodes:
        raise ValueError("the sums do not fit the tree")
    cdef double[:, ::1] sums = np.array(own)
    cdef Py_ssize_t i, k
    cdef double shift
    with nogil:
        for i in range(tree.n_nodes - 1, -1, -1):
            for k in range(tree.node[i].child, tree.node[i].child + tree.node[i].n_children):
                shift = (training.weights[training.of[k].start + MEAN]
                         - training.weights[training.of[i].start + MEAN])
                sums[0, i] += sums[0, k]
                sums[1, i] += sums[1, k] + sums[0, k] * shift
                sums[2, i] += max(sums[2, k] + (2 * sums[1, k] + sums[0, k] * shift) * shift, 0)
    return np.stack([sums[2], own[2]])


def reduced_error(FlatTree tree not None, const double[:, ::1] errors not None, bint greedy):
    """REP, from `node_errors`. Return the errors of each subtree, and the decisions.

    The greedy method needs no queue. Pruning a descendant that saves more than a node would leaves
    that node with a loss for good, so it goes only if it saves at least as much as any below it.
    """
    cdef Py_ssize_t i, k, n = tree.n_nodes
    if errors.shape[0] != 2 or errors.shape[1] != n:
        raise ValueError("the errors do not fit the tree")
    cdef double[::1] as_subtree = np.empty(n), kept = np.empty(n), most_saved = np.zeros(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    cdef double saved
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &tree.node[i]
            as_subtree[i] = errors[1, i] + over_children(node, &kept[0])
            saved = as_subtree[i] - errors[0, i]
            for k in range(node.n_children if greedy else 0):
                most_saved[i] = max(most_saved[i], most_saved[node.child + k])
            if node.kind != LEAF:
                decisions[i] = saved >= most_saved[i] - TIE * as_subtree[i]
            most_saved[i] = max(most_saved[i], saved)
            kept[i] = errors[0, i] if decisions[i] and not greedy else as_subtree[i]
    return as_subtree.base, decisions.base
