"""The class counts or the moments of every node, summed from the leaves.

A `FlatTree` keeps counts only at its leaves. A count is a class and its weight, and a node has one
for each class that it holds. In regression its counts are its moments: WEIGHT, MEAN and SQUARES.
"""

from libc.stdlib cimport free

import numpy as np

from ..criteria.class_counts cimport (
    NodeSummary, add_rows, close_summary, make_summary, open_summary,
)
from ..criteria.criterion cimport impurity_of
from ..criteria.entropy cimport Entropy
from ..criteria.gini cimport Gini
from ..criteria.regression_stats cimport MEAN, N_MOMENTS, SQUARES, WEIGHT
from ..util.fast_log2 cimport anchors
from ..util.memory cimport reserve
from .constants cimport LEAF
from .flat_tree cimport Node, over_children


cdef double MIN_RELATIVE_GAIN = 1e-12  # a smaller gain is a rounding error
cdef double TINY_SQUARES = 1e-290
MAGNIFICATION = 2.0**480  # of targets that close together; a power of two changes no digit


cdef class NodeStats:
    """Of the training rows, or else of `own`: a CSR table of the rows that end at each node."""

    def __cinit__(self, FlatTree tree not None, own=None):
        cdef const int32_t[::1] own_starts = None, own_classes = None
        cdef const double[::1] own_weights = None
        if own is not None:
            own.check_format()
            if own.shape != (tree.n_nodes, tree.n_classes) or not (own.data > 0).all():
                raise ValueError("the counts do not fit the tree")
            own_starts, own_classes = own.indptr.astype(np.int32), own.indices.astype(np.int32)
            own_weights = own.data
        cdef NodeSummary summary
        cdef const Node* node
        cdef const NodeStat* child
        cdef Py_ssize_t i, k
        self.tree, self.scratch = tree, Scratch()
        self.of = <NodeStat*>self.scratch.take(tree.n_nodes, sizeof(NodeStat))
        if not tree.n_classes:
            add_moments(self)
            return
        make_summary(&summary, tree.n_classes, self.scratch)
        with nogil:
            for i in range(tree.n_nodes - 1, -1, -1):
                node = &tree.node[i]
                open_summary(&summary)
                if own_starts is not None:
                    k = own_starts[i]
                    if k < own_starts[i + 1]:
                        add_rows(&summary, &own_classes[k], &own_weights[k], own_starts[i + 1] - k)
                elif node.kind == LEAF:
                    add_rows(&summary, tree.count_class + node.start,
                             tree.count_weight + node.start, node.size)
                for k in range(node.n_children):
                    child = &self.of[node.child + k]
                    add_rows(&summary, self.classes + child.start, self.weights + child.start,
                             child.size)
                k = self.n_counts + summary.n_classes + 1
                reserve(<void**>&self.classes, &self.class_capacity, k, sizeof(int32_t))
                reserve(<void**>&self.weights, &self.weight_capacity, k, sizeof(double))
                close_summary(&summary, self.weights + self.n_counts)
                for k in range(summary.n_classes):
                    self.classes[self.n_counts + k] = summary.classes[k]
                self.of[i] = NodeStat(self.n_counts, summary.n_classes, summary.total,
                                      summary.total - summary.largest)
                self.n_counts += summary.n_classes

    def __dealloc__(self):
        free(self.classes)
        free(self.weights)

    def weight(self):
        """Each node's weight."""
        cdef double[::1] weight = np.empty(self.tree.n_nodes)
        cdef Py_ssize_t i
        for i in range(self.tree.n_nodes):
            weight[i] = self.of[i].weight
        return weight.base

    def counts(self, const Py_ssize_t[::1] nodes not None):
        """The class counts or moments of the given nodes, a row each."""
        cdef double[:, ::1] counts = np.zeros((nodes.shape[0], self.tree.n_classes or N_MOMENTS))
        cdef const NodeStat* stat
        cdef Py_ssize_t i, k
        for i in range(nodes.shape[0]):
            if not 0 <= nodes[i] < self.tree.n_nodes:
                raise IndexError("node out of range")
            stat = &self.of[nodes[i]]
            for k in range(stat.start, stat.start + stat.size):
                counts[i, self.classes[k]] = self.weights[k]
        return counts.base

    def costs(self, measure):
        """Each node's training "errors" as a leaf, or its weighted "gini" or "entropy".

        In regression, each of them is the tree's own `costs`, or else the squared error.
        """
        if self.tree.costs is not None:
            return self.tree.costs.copy()
        cdef int chosen = self.tree.n_classes and ("errors", "gini", "entropy").index(measure)
        cdef double[::1] costs = np.empty(self.tree.n_nodes)
        cdef const double* counts
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.tree.n_nodes):
                counts = self.weights + self.of[i].start
                if chosen == 0:
                    costs[i] = self.of[i].errors
                elif chosen == 1:
                    costs[i] = impurity_of(Gini(0), counts, self.of[i].size)
                else:
                    costs[i] = impurity_of(Entropy(NULL, 0, anchors()), counts, self.of[i].size)
        return costs.base

    def importances(self, measure):
        """For each feature, the weighted impurity that its tests remove.

        Squared errors that are too small for float64 are given at a larger scale.
        """
        if not self.tree.n_classes and self.tree.costs is None and self.of[0].errors < TINY_SQUARES:
            return magnified_importances(self)
        cdef double[::1] gains = np.zeros(len(self.tree.n_categories))
        cdef const double[::1] impurities = self.costs(measure)
        cdef const Node* node
        cdef Py_ssize_t i
        cdef double gain, scale
        with nogil:
            for i in range(self.tree.n_nodes - 1, -1, -1):
                node = &self.tree.node[i]
                gain = impurities[i] - over_children(node, &impurities[0])
                scale = self.of[i].weight if self.tree.n_classes else impurities[i]
                if node.kind != LEAF and gain > MIN_RELATIVE_GAIN * scale:
                    gains[node.feature] += gain
        return gains.base


cdef magnified_importances(NodeStats stats):
    """From the nodes' means alone."""
    cdef double[::1] gains = np.zeros(len(stats.tree.n_categories))
    cdef const double* moments = stats.weights
    cdef const Node* node
    cdef Py_ssize_t i, child
    cdef double step, factor = MAGNIFICATION
    for i in range(stats.tree.n_nodes):
        node = &stats.tree.node[i]
        for child in range(node.child, node.child + node.n_children):
            step = factor * (moments[N_MOMENTS * child + MEAN] - moments[N_MOMENTS * i + MEAN])
            gains[node.feature] += stats.of[child].weight * step * step
    return gains.base


cdef int add_moments(NodeStats stats) except -1:
    """Fill in a regression tree's stats: copy the leaves' moments, and pool them upwards."""
    cdef FlatTree tree = stats.tree
    cdef Py_ssize_t i, k, size = N_MOMENTS * tree.n_nodes
    cdef const double* part
    cdef double* own
    cdef double step
    reserve(<void**>&stats.classes, &stats.class_capacity, size, sizeof(int32_t))
    reserve(<void**>&stats.weights, &stats.weight_capacity, size, sizeof(double))
    with nogil:
        for i in range(tree.n_nodes - 1, -1, -1):
            own = stats.weights + N_MOMENTS * i
            if tree.node[i].kind == LEAF:
                part = tree.count_weight + tree.node[i].start
            else:
                part = stats.weights + N_MOMENTS * <Py_ssize_t>tree.node[i].child
            for k in range(N_MOMENTS):
                stats.classes[N_MOMENTS * i + k], own[k] = k, part[k]
            for _ in range(1, tree.node[i].n_children):  # Chan, Golub and LeVeque's update
                part += N_MOMENTS
                step = (part[MEAN] - own[MEAN]) * (part[WEIGHT] / (own[WEIGHT] + part[WEIGHT]))
                own[SQUARES] += part[SQUARES] + own[WEIGHT] * step * (part[MEAN] - own[MEAN])
                own[MEAN] += step
                own[WEIGHT] += part[WEIGHT]
            stats.of[i] = NodeStat(N_MOMENTS * i, N_MOMENTS, own[WEIGHT], own[SQUARES])
    return 0
