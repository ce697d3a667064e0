"""The errors that each node makes on validation rows, and reduced-error pruning by them.

A row ends at a leaf, or at a test if it takes an empty branch there. Those rows are the node's own.
The rows that pass a node are its own and its descendants'. Errors are weighted.
"""

from libc.stdint cimport int32_t, uint8_t

import numpy as np

from ..criteria.regression_stats cimport MEAN
from ..criteria.tolerances cimport TIE
from ..tree.constants cimport LEAF
from ..tree.flat_tree cimport FlatTree, Node, over_children
from ..tree.node_stats cimport NodeStat, NodeStats

cdef enum:
    # The rows of an array of errors, which has a column for each node.
    AS_LEAF   # on all the rows that pass the node
    OWN_ROWS

cdef enum:
    # The rows of an array of sums over rows, in regression. A residual is from the node's value.
    SUM_WEIGHTS
    SUM_RESIDUALS
    SUM_SQUARES


cdef inline int32_t majority(NodeStats stats, const NodeStat* stat, const int32_t* ranks,
                             double tolerance) noexcept nogil:
    """Among the classes within `tolerance` of the largest share, the one of lowest rank."""
    cdef double largest = 0
    cdef Py_ssize_t k
    cdef int32_t best = -1
    for k in range(stat.start, stat.start + stat.size):
        largest = max(largest, stats.weights[k])
    for k in range(stat.start, stat.start + stat.size):
        if largest - stats.weights[k] <= tolerance * stat.weight and (
                best < 0 or ranks[stats.classes[k]] < ranks[best]):
            best = stats.classes[k]
    return best


def node_errors(NodeStats training not None, own, const int32_t[::1] ranks not None,
                double tolerance):
    """Each node's errors, AS_LEAF and on its OWN_ROWS, which `own` holds as for `NodeStats`.

    A node predicts its training majority, or if it is empty its parent's. `ranks` breaks ties.
    """
    cdef FlatTree tree = training.tree
    if ranks.shape[0] != tree.n_classes:
        raise ValueError("there must be a rank for each class")
    cdef NodeStats passing = NodeStats(tree, own)
    cdef const int32_t[::1] starts = own.indptr.astype(np.int32)
    cdef const int32_t[::1] classes = own.indices.astype(np.int32)
    cdef const double[::1] weights = own.data
    cdef int32_t[::1] predicted = np.zeros(tree.n_nodes, np.int32)
    cdef double[:, ::1] errors = np.zeros((2, tree.n_nodes))
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(tree.n_nodes):
            if i == 0 or training.of[i].weight > tolerance:
                predicted[i] = majority(training, &training.of[i], &ranks[0], tolerance)
                if tree.value != NULL:
                    predicted[i] = tree.value[i] > 1 - tree.value[i]
            for k in range(tree.node[i].n_children):
                predicted[tree.node[i].child + k] = predicted[i]
            for k in range(passing.of[i].start, passing.of[i].start + passing.of[i].size):
                if passing.classes[k] != predicted[i]:
                    errors[AS_LEAF, i] += passing.weights[k]
            for k in range(starts[i], starts[i + 1]):
                if classes[k] != predicted[i]:
                    errors[OWN_ROWS, i] += weights[k]
    return errors.base


cdef inline double value_at(NodeStats stats, Py_ssize_t node) noexcept nogil:
    if stats.tree.value != NULL:
        return stats.tree.value[node]
    return stats.weights[stats.of[node].start + MEAN]


def squared_errors(NodeStats training not None, const double[:, ::1] own not None):
    """`node_errors` for regression. `own` has the three sums over each node's own rows."""
    cdef FlatTree tree = training.tree
    if tree.n_classes or own.shape[0] != 3 or own.shape[1] != tree.n_nodes:
        raise ValueError("the sums do not fit the tree")
    cdef double[:, ::1] sums = np.array(own)
    cdef Py_ssize_t i, k
    cdef double shift, weight, residuals
    with nogil:
        for i in range(tree.n_nodes - 1, -1, -1):
            for k in range(tree.node[i].child, tree.node[i].child + tree.node[i].n_children):
                shift = value_at(training, k) - value_at(training, i)
                weight, residuals = sums[SUM_WEIGHTS, k], sums[SUM_RESIDUALS, k]
                sums[SUM_WEIGHTS, i] += weight
                sums[SUM_RESIDUALS, i] += residuals + weight * shift
                sums[SUM_SQUARES, i] += max(
                    sums[SUM_SQUARES, k] + (2 * residuals + weight * shift) * shift, 0
                )
    return np.stack([sums[SUM_SQUARES], own[SUM_SQUARES]])


def reduced_error(FlatTree tree not None, const double[:, ::1] errors not None, bint greedy):
    """Reduced-error pruning (REP), from `node_errors`. Return subtrees' errors, and decisions.

    It prunes from the leaves up (Quinlan 1987), or if `greedy` whichever node saves most, again and
    again (Mitchell 1997). That needs no queue. Pruning a descendant that saves more than a node
    would leaves that node with a loss for good, so it goes only if it saves as much as any below.
    """
    cdef Py_ssize_t i, k, n = tree.n_nodes
    if errors.shape[0] != 2 or errors.shape[1] != n:
        raise ValueError("the errors do not fit the tree")
    cdef double[::1] as_subtree = np.empty(n), kept = np.empty(n), max_saved = np.zeros(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    cdef double saved
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &tree.node[i]
            as_subtree[i] = errors[OWN_ROWS, i] + over_children(node, &kept[0])
            saved = as_subtree[i] - errors[AS_LEAF, i]
            if greedy:
                for k in range(node.n_children):
                    max_saved[i] = max(max_saved[i], max_saved[node.child + k])
            if node.kind != LEAF:
                decisions[i] = saved >= max_saved[i] - TIE * as_subtree[i]
            max_saved[i] = max(max_saved[i], saved)
            kept[i] = errors[AS_LEAF, i] if decisions[i] and not greedy else as_subtree[i]
    return as_subtree.base, decisions.base
