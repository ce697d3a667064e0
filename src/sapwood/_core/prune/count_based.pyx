"""The pruners that need only counts. Each is one pass from the leaves up.

A pruner returns its estimates, one row for each kind and one column for each node, and its
decisions. `cut_back` then builds the smaller tree.
"""

from libc.math cimport INFINITY, M_LN2, lgamma, log2, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from ..grow.tree_builder cimport TreeBuilder
from .error_bound cimport KEEP, PRUNE, RAISE, Confidence, decide, upper_errors
from ..tree.constants cimport CUT, LEAF, MULTIWAY, TIE
from ..tree.node_stats cimport NodeStat, NodeStats
from ..tree.flat_tree cimport Node, over_children

DECISIONS = {KEEP: "keep", PRUNE: "prune", RAISE: "raise"}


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
                decisions[i] = errors[i] >= stats.of[i].errors - 1e-3
    return decisions.base


def pessimistic_error(NodeStats stats not None, bint strict):
    """PEP. The estimates are: as a leaf, as the unpruned subtree, and that one's standard error."""
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    cdef double[:, ::1] out = np.empty((3, n))
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    cdef double weight, errors
    with nogil:
        for i in range(n - 1, -1, -1):
            node, weight = &stats.tree.node[i], stats.of[i].weight
            out[0, i] = stats.of[i].errors + 0.5 if weight > 0 else 0
            errors = out[0, i] if node.kind == LEAF else over_children(node, &out[1, 0])
            out[1, i] = errors
            out[2, i] = sqrt(max(errors * (weight - errors) / weight, 0.0)) if weight > 0 else 0
            if node.kind != LEAF:
                decisions[i] = leaf_wins(out[0, i], errors + out[2, i], strict)
    return out.base, decisions.base


def minimum_error(NodeStats stats not None, double m, const double[::1] priors not None, bint strict):
    """MEP. The estimates are the static and the backed-up error rate."""
    if priors.shape[0] != stats.tree.n_classes:
        raise ValueError("there must be a prior for each class")
    cdef Py_ssize_t i, k, n = stats.tree.n_nodes
    cdef double[:, ::1] out = np.zeros((2, n))
    cdef double[::1] expected = np.zeros(n)  # a node's rate, once pruned, times its weight
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef double best, best_absent = m * np.max(priors)
    cdef const Node* node
    cdef const NodeStat* total
    with nogil:
        for i in range(n - 1, -1, -1):
            node, total, best = &stats.tree.node[i], &stats.of[i], best_absent
            if total.weight == 0:
                decisions[i] = node.kind != LEAF
                continue
            for k in range(total.start, total.start + total.size):
                best = max(best, stats.weights[k] + m * priors[stats.classes[k]])
            out[0, i] = out[1, i] = 1 - best / (total.weight + m)
            if node.kind != LEAF:
                out[1, i] = over_children(node, &expected[0]) / total.weight
                decisions[i] = leaf_wins(out[0, i], out[1, i], strict)
            expected[i] = min(out[0, i], out[1, i]) * total.weight
    return out.base, decisions.base


def error_based(NodeStats stats not None, Confidence confidence):
    """EBP without raising. The estimates are: as a leaf, and as the subtree pruned so far."""
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    cdef double[:, ::1] out = np.empty((2, n))
    cdef double[::1] kept = np.empty(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef const Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &stats.tree.node[i]
            out[0, i] = upper_errors(confidence, stats.of[i].weight, stats.of[i].errors)
            out[1, i] = out[0, i] if node.kind == LEAF else over_children(node, &kept[0])
            if node.kind != LEAF:
                decisions[i] = decide(out[0, i], out[1, i], INFINITY)
            kept[i] = out[0, i] if decisions[i] == PRUNE else out[1, i]
    return out.base, decisions.base


cdef inline double label_bits(NodeStats stats, const NodeStat* total) noexcept nogil:
    """The length of the Krichevsky-Trofimov code of a node's labels."""
    cdef double half = stats.tree.n_classes / 2.0
    cdef double nats = lgamma(total.weight + half) - lgamma(half)
    cdef Py_ssize_t k
    for k in range(total.start, total.start + total.size):
        nats -= lgamma(stats.weights[k] + 0.5) - lgamma(0.5)
    return nats / M_LN2


cdef inline double test_bits(NodeStats stats, const Node* node, Py_ssize_t n_values) noexcept nogil:
    cdef Py_ssize_t k, n_groups = 0
    if node.kind == MULTIWAY:
        return 0
    if node.kind == CUT:
        return log2(max(n_values - 1, 1))
    for k in range(node.child, node.child + node.n_children):
        n_groups += stats.of[k].weight > 0
    return n_values * log2(max(n_groups, 1))


def description_length(NodeStats stats not None, const int32_t[::1] n_values not None):
    """MDL. The estimates are bits: as a leaf, and as the subtree pruned so far."""
    cdef Py_ssize_t i, n = stats.tree.n_nodes
    if n_values.shape[0] != n:
        raise ValueError("there must be a number of values for each node")
    cdef double[:, ::1] out = np.zeros((2, n))
    cdef double[::1] kept = np.empty(n)
    cdef uint8_t[::1] decisions = np.zeros(n, np.uint8)
    cdef double node_bits = 1 + log2(len(stats.tree.n_categories))
    cdef const Node* node
    with nogil:
        for i in range(n - 1, -1, -1):
            node = &stats.tree.node[i]
            if stats.of[i].weight > 0:
                out[0, i] = out[1, i] = 1 + label_bits(stats, &stats.of[i])
            if node.kind != LEAF:
                out[1, i] = (node_bits + test_bits(stats, node, n_values[i])
                             + over_children(node, &kept[0]))
                decisions[i] = leaf_wins(out[0, i], out[1, i], False)
            kept[i] = min(out[0, i], out[1, i])
    return out.base, decisions.base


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
    cdef const NodeStat* total
    cdef double* counts
    cdef Py_ssize_t i
    builder.load(stats.tree)
    with nogil:
        for i in range(stats.tree.n_nodes):
            if decisions[i] == PRUNE and not below[i]:
                total = &stats.of[i]
                counts = builder.make_leaf(i, stats.classes + total.start, total.size)
                memcpy(counts, stats.weights + total.start, total.size * sizeof(double))
    return builder.finish(stats.tree.n_categories, stats.tree.n_classes)
