"""The leaves of a tree that is grown on several outputs, and its parting into a tree for each.

The grower numbers the outputs' classes, or their moments, one output after another, and gives a
leaf the counts of them all.
"""

from libc.stdint cimport uint8_t

import numpy as np

from ..criteria.criterion cimport REGRESSION
from ..criteria.outputs cimport Output
from ..criteria.regression_stats cimport N_MOMENTS, Targets, write_moments
from ..tree.constants cimport LEAF
from ..tree.flat_tree cimport FlatTree, Node
from .tree_builder cimport add_leaf_counts


cdef int write_outputs(const Outputs* outputs, TreeBuilder builder, Py_ssize_t index,
                       const int32_t* rows, const double* weights, Py_ssize_t n) except -1 nogil:
    """Make the node that was last summarized, of these rows, a leaf."""
    cdef Targets targets = Targets(NULL, NULL, NULL)
    cdef Py_ssize_t k, slot, place, n_counts = 0
    cdef const Output* output
    for k in range(outputs.n):
        n_counts += N_MOMENTS if outputs.task == REGRESSION else outputs.of[k].summary.n_classes
    place = add_leaf_counts(builder, index, n_counts, n)
    for k in range(outputs.n):
        output = &outputs.of[k]
        if outputs.task == REGRESSION:
            targets.values = output.targets
            write_moments(builder.count_weights + place, &targets, rows, weights, n)
            for slot in range(N_MOMENTS):
                builder.count_classes[place + slot] = k * N_MOMENTS + slot
            place += N_MOMENTS
            continue
        for slot in range(output.summary.n_classes):
            builder.count_classes[place] = output.first_class + output.summary.classes[slot]
            builder.count_weights[place] = (<const double*>output.summary.counts)[slot]
            place += 1
    return 0


cdef list split_moments(tuple arrays, n_categories, Py_ssize_t n_outputs):
    """A regression's leaves are all of one size, so its outputs' trees share their nodes."""
    nodes, members = arrays[0].copy(), arrays[1]
    is_leaf = nodes["kind"] == LEAF
    for field in ("start", "size"):
        nodes[field][is_leaf] //= n_outputs
    classes = np.tile(np.arange(N_MOMENTS, dtype=np.int32), np.count_nonzero(is_leaf))
    by_leaf = arrays[3].view(f"V{N_MOMENTS * sizeof(double)}").reshape(-1, n_outputs)
    return [FlatTree(nodes, members, classes, moments.copy().view(np.float64), n_categories, 0)
            for moments in by_leaf.T]


def split_outputs(tuple arrays not None, n_categories, n_classes):
    """`arrays` are a builder's. `n_classes` has each output's number, which is 0 in regression."""
    if not n_classes[0]:
        return split_moments(arrays, n_categories, len(n_classes))
    joint, members = arrays[:2]
    cdef const int32_t[::1] classes = arrays[2]
    cdef const double[::1] weights = arrays[3]
    cdef const uint8_t[::1] joint_bytes = joint.view(np.uint8)
    cdef const Node* joint_nodes = <const Node*>&joint_bytes[0]
    cdef int32_t[::1] taken = np.zeros(len(joint), np.int32)  # of each leaf's counts, so far
    cdef int32_t[::1] own_classes = np.empty(len(classes), np.int32)
    cdef double[::1] own_weights = np.empty(len(classes))
    cdef uint8_t[::1] node_bytes
    cdef Node* nodes
    cdef Py_ssize_t i, k, n, end = 0, first
    trees = []
    for size in n_classes:
        node_bytes, first, n = joint.view(np.uint8).copy(), end, 0
        nodes = <Node*>&node_bytes[0]
        end += size
        with nogil:
            for i in range(taken.shape[0]):
                if nodes[i].kind != LEAF:
                    continue
                nodes[i].start, k = n, joint_nodes[i].start + taken[i]
                while k < joint_nodes[i].start + joint_nodes[i].size and classes[k] < end:
                    own_classes[n], own_weights[n] = classes[k] - first, weights[k]
                    k, n = k + 1, n + 1
                nodes[i].size = n - nodes[i].start
                taken[i] += nodes[i].size
        trees.append(FlatTree(np.asarray(node_bytes).view(joint.dtype), members,
                              own_classes.base[:n].copy(), own_weights.base[:n].copy(),
                              n_categories, size))
    return trees
