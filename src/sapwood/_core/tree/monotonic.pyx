"""The values that make a tree monotonic, as scikit-learn defines them.

At a test of a constrained feature, the mean of the two children's values bounds all that lies below
the one from above, and all below the other from below. Each node's value is clipped to its bounds.
Growth chooses only tests that fit those bounds; this makes the result hold whatever it chose.
"""

from libc.stdint cimport int8_t

import numpy as np

from ..criteria.regression_stats cimport MEAN
from .constants cimport LEAF
from .flat_tree cimport FlatTree, Node
from .node_stats cimport NodeStats


def make_monotonic(FlatTree tree not None, const int8_t[::1] directions not None):
    """The tree with each node's value within its bounds. `directions` are 1, -1 or 0 by feature."""
    if tree.n_classes not in (0, 2) or len(directions) != len(tree.n_categories):
        raise ValueError("the classes or the directions do not fit the tree")
    cdef double[::1] values = np.array(unclipped_values(tree))
    cdef double[::1] low = np.full(tree.n_nodes, -np.inf), high = np.full(tree.n_nodes, np.inf)
    cdef Py_ssize_t i, k, lower, upper
    cdef const Node* node
    cdef double middle
    with nogil:
        for i in range(tree.n_nodes):
            node = &tree.node[i]
            for k in range(node.child, node.child + node.n_children):
                low[k], high[k], values[k] = low[i], high[i], min(max(values[k], low[i]), high[i])
            if node.kind == LEAF or node.n_children != 2 or not directions[node.feature]:
                continue
            lower = node.child + (directions[node.feature] < 0)
            upper = node.child + (directions[node.feature] > 0)
            high[lower] = low[upper] = middle = (values[lower] + values[upper]) / 2
            values[lower], values[upper] = min(values[lower], middle), max(values[upper], middle)
    return tree.with_values(values.base, tree.costs)


cdef unclipped_values(FlatTree tree):
    if tree.values is not None:
        return tree.values
    counts = NodeStats(tree).counts(np.arange(tree.n_nodes))
    if not tree.n_classes:
        return counts[:, <int>MEAN]
    totals = counts.sum(1)  # a branch with no weight predicts as its parent, whatever its value
    return counts[:, 1] / np.where(totals > 0, totals, 1)
