"""What Shapley values need to know of a packed tree's shape, worked out anew for each tree.

That takes about as long as a few rows do, and spares a forest from keeping it.
"""

from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..util.bits cimport count_bits
from ..util.memory cimport Scratch, reserve
from .descend cimport likeliest_class
from .packed_tree cimport (
    CLASS_BITS, FLAG_BITS, MISSING_SHARED, LeafValue, Packed, PackedNode,
)
from .tile cimport MAGNITUDE


cdef class Outline:
    """One thread's. With `hard`, a leaf's values are its vote."""

    def __cinit__(self, Py_ssize_t n_features, bint hard):
        cdef Scratch scratch = Scratch()
        self.scratch, self.n_features, self.hard = scratch, n_features, hard
        self.features = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.place_of = <int32_t*>scratch.take(n_features, sizeof(int32_t))

    def __dealloc__(self):
        free(self.nodes)

    cdef int measure(self, const PackedTree* tree, const double[::1] leaf_weights,
                     double tolerance) except -1:
        """Take up a tree. Its stored leaves' weights are in node order; `tolerance` as `Packed`."""
        cdef bint fits
        reserve(<void**>&self.nodes, &self.node_capacity, tree.n_nodes + tree.n_extra,
                sizeof(OutlineNode))
        self.tree = tree
        with nogil:
            fits = weigh_nodes(self, &leaf_weights[0], leaf_weights.shape[0], tolerance)
            number_features(self)
        if not fits:
            raise ValueError("there must be a weight for each leaf")
        if tree.forks != NULL and not shares_at_every_test(self):
            raise ValueError("A tree shares missing values at some of its tests and not at others. "
                             "sapwood grows no such tree, and has no Shapley values for it.")
        return 0

    cdef Py_ssize_t mark_classes(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Set each node's `classes` for the group from `first` to `end`. Return the root's count.
        """
        cdef const PackedTree* tree = self.tree
        cdef const LeafValue* value
        cdef OutlineNode* node
        cdef Py_ssize_t i, k
        cdef uint64_t classes
        for i in range(tree.n_nodes + tree.n_extra - 1, -1, -1):
            node, classes = &self.nodes[i], 0
            if node.n_children:
                for k in range(i + tree.nodes[i].child, i + tree.nodes[i].child + node.n_children):
                    classes |= self.nodes[k].classes
                if node.empty:
                    classes |= self.nodes[node.empty].classes
            elif self.hard or (tree.dense_values == NULL and tree.nodes[i].bound <= MAGNITUDE):
                classes = class_bit(likeliest_class(tree, &tree.nodes[i]), first, end)
            elif tree.dense_values != NULL:
                for k in range(first, end):
                    if tree.n_classes == 1 or dense_values(tree, i)[k] != 0:
                        classes |= class_bit(k, first, end)
            else:
                value = tree.sparse_values + (tree.nodes[i].bound & MAGNITUDE)
                classes = class_bit(value.label, first, end)
                while not value.is_last:
                    value += 1
                    classes |= class_bit(value.label, first, end)
            node.classes = classes
        return count_bits(self.nodes[0].classes)

    cdef Py_ssize_t leaf_values(self, Py_ssize_t node, int32_t* classes,
                                double* values) noexcept nogil:
        """List a leaf's classes with their values, and return their number. Some may be 0."""
        cdef const PackedTree* tree = self.tree
        cdef const PackedNode* leaf = &tree.nodes[node]
        cdef const LeafValue* value
        cdef Py_ssize_t n = 0
        if self.hard or (tree.dense_values == NULL and leaf.bound <= MAGNITUDE):
            classes[0], values[0] = likeliest_class(tree, leaf), 1
            return 1
        if tree.dense_values != NULL:
            for n in range(tree.n_classes):
                classes[n], values[n] = n, dense_values(tree, node)[n]
            return tree.n_classes
        value = tree.sparse_values + (leaf.bound & MAGNITUDE)
        while True:
            classes[n], values[n] = value[n].label, value[n].probability
            n += 1
            if value[n - 1].is_last:
                return n

    def expectation(self, Packed packed not None, leaf_weights, double tolerance):
        """What a tree predicts when no feature is known: a value for each class, or its mean."""
        cdef const PackedTree* tree = &packed.tree
        cdef double[::1] sums = np.zeros(tree.n_classes), values = np.empty(tree.n_classes)
        cdef double[::1] reached = np.ones(tree.n_nodes)
        cdef int32_t[::1] classes = np.empty(tree.n_classes, np.int32)
        cdef Py_ssize_t i, k, child
        if len(packed.n_categories) != self.n_features:
            raise ValueError("the tree has other features")
        self.measure(tree, leaf_weights, tolerance)
        with nogil:
            for i in range(tree.n_nodes):
                child = i + tree.nodes[i].child
                for k in range(child, child + self.nodes[i].n_children):
                    reached[k] = reached[i] * self.nodes[k].fraction
                if child == i:
                    for k in range(self.leaf_values(i, &classes[0], &values[0])):
                        sums[classes[k]] += reached[i] * values[k]
        return sums.base


cdef inline const double* dense_values(const PackedTree* tree, Py_ssize_t leaf) noexcept nogil:
    return tree.dense_values + (tree.nodes[leaf].bound >> CLASS_BITS)


cdef inline uint64_t class_bit(Py_ssize_t label, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    return <uint64_t>1 << (label - first) if first <= label < end else 0


cdef bint weigh_nodes(Outline outline, const double* leaf_weights, Py_ssize_t n_leaves,
                      double tolerance) noexcept nogil:
    """Set the nodes' children and fractions, bottom up. Return whether `n_leaves` is right.

    A node's `fraction` holds its weight until its parent is reached.
    """
    cdef const PackedTree* tree = outline.tree
    cdef OutlineNode* nodes = outline.nodes
    cdef Py_ssize_t i, k, child, end = tree.n_nodes
    cdef double weight, heaviest
    memset(nodes, 0, (tree.n_nodes + tree.n_extra) * sizeof(OutlineNode))
    for i in range(tree.n_extra):
        nodes[tree.owners[i]].empty = tree.n_nodes + i
    for i in range(tree.n_nodes - 1, -1, -1):
        child, weight, heaviest = i + tree.nodes[i].child, 0, 0
        if child == i:
            n_leaves -= 1
            if n_leaves < 0:
                return False
            nodes[i].fraction = leaf_weights[n_leaves]
            continue
        for k in range(child, end):
            weight += nodes[k].fraction
            heaviest = max(heaviest, nodes[k].fraction)
            nodes[i].depth = max(nodes[i].depth, nodes[k].depth + 1)
        for k in range(child, end):
            nodes[k].fraction = nodes[k].fraction / weight if nodes[k].fraction > tolerance else 0
        if heaviest <= tolerance:  # as in prediction, the first branch then takes a missing value
            nodes[child].fraction = 1
        nodes[i].fraction, nodes[i].n_children, end = weight, end - child, child
    outline.depth = nodes[0].depth
    return n_leaves == 0


cdef void number_features(Outline outline) noexcept nogil:
    cdef Py_ssize_t i, feature
    for i in range(outline.n_tested):
        outline.place_of[outline.features[i]] = 0
    outline.n_tested = 0
    for i in range(outline.tree.n_nodes):
        if outline.nodes[i].n_children:
            feature = (outline.tree.nodes[i].test >> FLAG_BITS) - 1
            if not outline.place_of[feature]:
                outline.features[outline.n_tested] = feature
                outline.n_tested += 1
                outline.place_of[feature] = outline.n_tested
            outline.nodes[i].place = outline.place_of[feature] - 1


cdef bint shares_at_every_test(Outline outline) noexcept:
    """Sending a missing value to a branch that has all the weight is the same as sharing it."""
    cdef const PackedNode* nodes = outline.tree.nodes
    cdef Py_ssize_t i
    for i in range(outline.tree.n_nodes):
        if (nodes[i].child and not nodes[i].test & MISSING_SHARED
                and outline.nodes[i + nodes[i].child].fraction != 1):
            return False
    return True
