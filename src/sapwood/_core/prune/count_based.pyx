"""The pruners that need only counts. Each is one pass from the leaves up.

A pruner returns its estimates, one row for each kind and one column for each node, and a
`Decision` for each node, where True stands for PRUNE. `cut_back` then builds the smaller tree. On a
tie the leaf wins, unless the pruner is `strict`. `kept` is a subtree's estimate once it is pruned.
"""

from libc.math cimport INFINITY, M_LN2, lgamma, log2, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from ..criteria.tolerances cimport TIE
from ..grow.tree_builder cimport TreeBuilder
from ..tree.constants cimport CUT, LEAF, MULTIWAY
from ..tree.flat_tree cimport FlatTree, Node, over_children
from ..tree.node_stats cimport NodeStat, NodeStats
from .error_bound cimport KEEP, PRUNE, RAISE, Confidence, decide, upper_errors

DECISIONS = {KEEP: "keep", PRUNE: "prune", RAISE: "raise"}

cdef double J48_MIN_ERRORS_SAVED = 1e-3  # a subtree that saves no more is collapsed
cdef double PEP_LEAF_PENALTY = 0.5       # Quinlan's continuity correction


cdef inline bint leaf_wins(double as_leaf, double as_subtree, bint strict) noexcept nogil:
    return as_leaf < as_subtree - TIE if strict else as_leaf <= as_subtree + TIE


def collapse(NodeStats stats not None):
    """Decide to prune the subtrees that save no training errors."""
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    cdef double[::1] errors = np.empty(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &stats.tree.node[i]
            errors[i] = stats.of[i].errors
            if node.kind != LEAF:
                errors[i] = over_children(node, &errors[0])
                decisions[i] = errors[i] >= stats.of[i].errors - J48_MIN_ERRORS_SAVED
    return decisions.base


def pessimistic_error(NodeStats stats not None, bint strict):
    """Pessimistic error pruning (PEP; Quinlan 1987).

    The estimates are errors: as a leaf, as the unpruned subtree, and the latter's standard error.
    """
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    cdef double[:, ::1] estimates = np.empty((3, n))
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    cdef double weight, errors, variance
    with nogil:
        for i in range(n - 1, -1, -1):
            node, weight = &stats.tree.node[i], stats.of[i].weight
            estimates[0, i] = stats.of[i].errors + PEP_LEAF_PENALTY if weight > 0 else 0
            errors = estimates[0, i] if node.kind == LEAF else over_children(node, &estimates[1, 0])
            estimates[1, i] = errors
            variance = errors * (weight - errors) / weight if weight > 0 else 0
            estimates[2, i] = sqrt(max(variance, 0.0))
            if node.kind != LEAF:
                decisions[i] = leaf_wins(estimates[0, i], errors + estimates[2, i], strict)
    return estimates.base, decisions.base


def minimum_error(NodeStats stats not None, double m, const double[::1] priors not None,
                  bint strict):
    """Minimum error pruning (MEP; Cestnik and Bratko 1991), in which the priors weigh `m` rows.

    The estimates are error rates: static (as a leaf), and backed up from the pruned children.
    """
    if priors.shape[0] != stats.tree.n_classes:
        raise ValueError("there must be a prior for each class")
    cdef Py_ssize_t i, k, n = stats.tree.n_nodes
    cdef double[:, ::1] estimates = np.zeros((2, n))
    cdef double[::1] expected = np.zeros(n)  # a node's rate, once pruned, times its weight
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef double best, best_absent = m * np.max(priors)
    cdef const Node* node
    cdef const NodeStat* stat
    with nogil:
        for i in range(n - 1, -1, -1):
            node, stat, best = &stats.tree.node[i], &stats.of[i], best_absent
            if stat.weight == 0:
                decisions[i] = node.kind != LEAF
                continue
            for k in range(stat.start, stat.start + stat.size):
                best = max(best, stats.weights[k] + m * priors[stats.classes[k]])
            estimates[0, i] = estimates[1, i] = 1 - best / (stat.weight + m)
            if node.kind != LEAF:
                estimates[1, i] = over_children(node, &expected[0]) / stat.weight
                decisions[i] = leaf_wins(estimates[0, i], estimates[1, i], strict)
            expected[i] = min(estimates[0, i], estimates[1, i]) * stat.weight
    return estimates.base, decisions.base


def error_based(NodeStats stats not None, Confidence confidence):
    """C4.5's error-based pruning (EBP), without subtree raising.

    The estimates are errors: as a leaf, and as the subtree pruned so far.
    """
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    cdef double[:, ::1] estimates = np.empty((2, n))
    cdef double[::1] kept = np.empty(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &stats.tree.node[i]
            estimates[0, i] = upper_errors(confidence, stats.of[i].weight, stats.of[i].errors)
            estimates[1, i] = estimates[0, i]
            if node.kind != LEAF:
                estimates[1, i] = over_children(node, &kept[0])
                decisions[i] = decide(estimates[0, i], estimates[1, i], INFINITY)
            kept[i] = estimates[0, i] if decisions[i] == PRUNE else estimates[1, i]
    return estimates.base, decisions.base


cdef inline double label_bits(NodeStats stats, const NodeStat* stat) noexcept nogil:
    """The length of the Krichevsky-Trofimov code of a node's labels."""
    cdef double half = stats.tree.n_classes / 2.0
    cdef double nats = lgamma(stat.weight + half) - lgamma(half)
    cdef Py_ssize_t k
    for k in range(stat.start, stat.start + stat.size):
        nats -= lgamma(stats.weights[k] + 0.5) - lgamma(0.5)
    return nats / M_LN2


cdef inline double test_bits(NodeStats stats, const Node* node, Py_ssize_t n_values) noexcept nogil:
    """The bits that name a test's threshold, or the branch of each of its `n_values` categories."""
    cdef Py_ssize_t k, n_groups = 0
    if node.kind == MULTIWAY:
        return 0
    if node.kind == CUT:
        return log2(max(n_values - 1, 1))
    for k in range(node.child, node.child + node.n_children):
        if stats.of[k].weight > 0:
            n_groups += 1
    return n_values * log2(max(n_groups, 1))


def description_length(NodeStats stats not None, const int32_t[::1] n_values not None):
    """Pruning by minimum description length (MDL). `n_values` is what each test chose among.

    The estimates are bits: as a leaf, and as the subtree pruned so far. A node pays one bit to say
    which it is, and a test also pays to name its feature.
    """
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    if n_values.shape[0] != n:
        raise ValueError("there must be a number of values for each node")
    cdef double[:, ::1] estimates = np.zeros((2, n))
    cdef double[::1] kept = np.empty(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef double node_bits = 1 + log2(len(stats.tree.n_categories))
    cdef const Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &stats.tree.node[i]
            if stats.of[i].weight > 0:
                estimates[0, i] = estimates[1, i] = 1 + label_bits(stats, &stats.of[i])
            if node.kind != LEAF:
                estimates[1, i] = (node_bits + test_bits(stats, node, n_values[i])
                                   + over_children(node, &kept[0]))
                decisions[i] = leaf_wins(estimates[0, i], estimates[1, i], False)
            kept[i] = min(estimates[0, i], estimates[1, i])
    return estimates.base, decisions.base


def below_pruned(NodeStats stats not None, const uint8_t[::1] decisions not None):
    """Which nodes have an ancestor that is to be pruned."""
    cdef Py_ssize_t i, k, n = stats.tree.n_nodes
    if decisions.shape[0] != n:
        raise ValueError("there must be a decision for each node")
    cdef uint8_t[::1] below = np.zeros(n, np.uint8)
    cdef const Node* node
    with nogil:
        for i in range(n):
            node = &stats.tree.node[i]
            for k in range(node.child, node.child + node.n_children):
                below[k] = below[i] or decisions[i] == PRUNE
    return below.base.view(bool)


def cut_back(NodeStats stats not None, const uint8_t[::1] decisions not None):
    """The tree with a leaf in place of each subtree that is to be pruned."""
    cdef const uint8_t[::1] below = below_pruned(stats, decisions).view(np.uint8)
    cdef TreeBuilder builder = TreeBuilder()
    cdef const NodeStat* stat
    cdef double* counts
    cdef int64_t[::1] n_rows = np.zeros(stats.tree.n_nodes, np.int64)
    cdef const Node* node
    cdef Py_ssize_t i, k
    builder.load(stats.tree)
    with nogil:
        for i in range(stats.tree.n_nodes - 1, -1, -1):
            node = &stats.tree.node[i]
            n_rows[i] = node.n_values if node.kind == LEAF else 0
            for k in range(node.child, node.child + node.n_children):
                n_rows[i] += n_rows[k]
            if decisions[i] == PRUNE and not below[i]:
                stat = &stats.of[i]
                counts = builder.make_leaf(i, stats.classes + stat.start, stat.size)
                memcpy(counts, stats.weights + stat.start, stat.size * sizeof(double))
                builder.nodes[i].n_values = min(n_rows[i], INT32_MAX)
    kept = ~np.asarray(below).view(bool)
    values = None if stats.tree.values is None else stats.tree.values[kept]
    costs = None if stats.tree.costs is None else stats.tree.costs[kept]
    return FlatTree(*builder.finish_arrays(False), stats.tree.n_categories,
                    stats.tree.n_classes, values, costs)
