"""Cost-complexity pruning at every alpha at once, in n log n time whatever the tree's shape.

Alpha is the price of a leaf (Breiman et al. 1984). A link is a test that may be pruned. Its alpha
is the cost that pruning it adds, over the number of leaves that this saves.

As alpha rises, a subtree loses its links one by one. Each node merges its children's links into
one heap, and absorbs into its own link those that would otherwise outlast it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

import numpy as np

from ..criteria.tolerances cimport TIE
from ..tree.constants cimport LEAF
from ..tree.flat_tree cimport Node, over_children
from ..tree.node_stats cimport NodeStats


cdef int32_t merge(int32_t one, int32_t other, const double* alphas, int32_t* left,
                   int32_t* right) noexcept nogil:
    """Join two skew heaps, the greatest alpha on top, and return the new top.

    A heap is given by its top node, or -1 if it is empty. `left` and `right` hold its branches.
    """
    cdef int32_t top, following
    cdef int32_t* place = &top
    while one >= 0 and other >= 0:
        if alphas[one] < alphas[other]:
            one, other = other, one
        place[0], following = one, right[one]
        right[one], place = left[one], &left[one]
        one = following
    place[0] = max(one, other)
    return top


def weakest_links(NodeStats stats not None, const double[::1] costs not None):
    """From the nodes' costs as leaves, the alpha at which each test or an ancestor is pruned.

    A leaf's is minus infinity.
    """
    cdef Py_ssize_t i, k, n = stats.tree.n_nodes
    if costs.shape[0] != n:
        raise ValueError("there must be a cost for each node")
    cdef double[::1] alphas = np.empty(n), link_cost = np.empty(n), link_leaves = np.empty(n)
    cdef int32_t[:, ::1] heaps = np.full((3, n), -1, np.int32)
    cdef int32_t* tops = &heaps[0, 0]  # of each subtree's heap
    cdef int32_t* left = &heaps[1, 0]
    cdef int32_t* right = &heaps[2, 0]
    cdef double added_cost, leaves_saved
    cdef const Node* node
    cdef int32_t top
    with nogil:
        for i in range(n - 1, -1, -1):
            node, top, leaves_saved, alphas[i] = &stats.tree.node[i], -1, 0, -INFINITY
            if node.kind == LEAF:
                continue
            for k in range(node.child, node.child + node.n_children):
                top = merge(top, tops[k], &alphas[0], left, right)
                if stats.of[k].weight > 0:
                    leaves_saved += 1
            added_cost = costs[i] - over_children(node, &costs[0])
            leaves_saved = max(leaves_saved - 1, 0)
            if added_cost <= TIE * stats.of[i].weight:
                added_cost = 0
            while top >= 0 and alphas[top] * leaves_saved >= added_cost:
                added_cost += link_cost[top]
                leaves_saved += link_leaves[top]
                top = merge(left[top], right[top], &alphas[0], left, right)
            alphas[i] = added_cost / max(leaves_saved, 1)
            link_cost[i], link_leaves[i] = added_cost, leaves_saved
            tops[i] = merge(top, i, &alphas[0], left, right)
        for i in range(n):
            node = &stats.tree.node[i]
            for k in range(node.child, node.child + node.n_children):
                alphas[k] = min(alphas[k], alphas[i])
    return alphas.base
