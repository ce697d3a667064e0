"""The class counts of every node, summed from the leaves."""

from libc.stdlib cimport free

import numpy as np

from .criteria cimport Entropy, Gini, impurity_of
from .logarithm cimport anchors
from .memory cimport reserve
from .rules cimport LEAF
from .tally cimport Tally, add_rows, close_tally, make_tally, open_tally
from .tree cimport Node


cdef class Totals:
    def __cinit__(self, FlatTree tree not None):
        cdef Tally tally
        cdef const Node* node
        cdef const Total* child
        cdef Py_ssize_t i, k
        self.tree, self.scratch = tree, Scratch()
        self.of = <Total*>self.scratch.take(tree.n_nodes, sizeof(Total))
        make_tally(&tally, tree.n_classes, self.scratch)
        with nogil:
            for i in range(tree.n_nodes - 1, -1, -1):
                node = &tree.node[i]
                open_tally(&tally)
                if node.kind == LEAF:
                    add_rows(&tally, tree.count_class + node.start, tree.count_weight + node.start,
                             node.size)
                for k in range(node.n_children):
                    child = &self.of[node.child + k]
                    add_rows(&tally, self.classes + child.start, self.weights + child.start,
                             child.size)
                k = self.n_counts + tally.n_classes + 1
                reserve(<void**>&self.classes, &self.class_room, k, sizeof(int32_t))
                reserve(<void**>&self.weights, &self.weight_room, k, sizeof(double))
                close_tally(&tally, self.weights + self.n_counts)
                for k in range(tally.n_classes):
                    self.classes[self.n_counts + k] = tally.classes[k]
                self.of[i] = Total(self.n_counts, tally.n_classes, tally.total,
                                   tally.total - tally.largest)
                self.n_counts += tally.n_classes

    def __dealloc__(self):
        free(self.classes)
        free(self.weights)

    def weight(self):
        """Each node's training weight."""
        cdef double[::1] weight = np.empty(self.tree.n_nodes)
        cdef Py_ssize_t i
        for i in range(self.tree.n_nodes):
            weight[i] = self.of[i].weight
        return weight.base

    def counts(self, const Py_ssize_t[::1] nodes not None):
        """The class counts of the given nodes, a row each."""
        cdef double[:, ::1] counts = np.zeros((nodes.shape[0], self.tree.n_classes))
        cdef const Total* total
        cdef Py_ssize_t i, k
        for i in range(nodes.shape[0]):
            if not 0 <= nodes[i] < self.tree.n_nodes:
                raise IndexError("node out of range")
            total = &self.of[nodes[i]]
            for k in range(total.start, total.start + total.size):
                counts[i, self.classes[k]] = self.weights[k]
        return counts.base

    def importances(self, bint entropy):
        """For each feature, the weighted impurity that its tests remove."""
        cdef double[::1] gains = np.zeros(len(self.tree.n_categories))
        cdef double[::1] impurities = np.empty(self.tree.n_nodes)
        cdef const double* counts
        cdef const Node* node
        cdef Py_ssize_t i, k
        cdef double gain
        with nogil:
            for i in range(self.tree.n_nodes - 1, -1, -1):
                node, counts = &self.tree.node[i], self.weights + self.of[i].start
                if entropy:
                    gain = impurity_of(Entropy(NULL, 0, anchors()), counts, self.of[i].size)
                else:
                    gain = impurity_of(Gini(0), counts, self.of[i].size)
                impurities[i] = gain
                for k in range(node.n_children):
                    gain -= impurities[node.child + k]
                if node.kind != LEAF and gain > 1e-12 * self.of[i].weight:
                    gains[node.feature] += gain
        return gains.base
