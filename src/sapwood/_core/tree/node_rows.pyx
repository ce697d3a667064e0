"""The training rows at each node, and which nodes hold fewer than some number.

These take only each node's number of children, breadth first, which a `Compact` gives cheaply.
"""

from libc.stdint cimport int32_t, int64_t

import numpy as np


def find_parents(const int32_t[::1] n_children not None):
    """The root is its own. Raises ValueError unless each other node comes after its parent."""
    cdef Py_ssize_t i, k, n_nodes = n_children.shape[0], n_placed = 1
    cdef int32_t[::1] parents = np.zeros(n_nodes, np.int32)
    for i in range(n_nodes):
        if i >= n_placed or not 0 <= n_children[i] <= n_nodes - n_placed:
            raise ValueError("the nodes make no tree")
        for k in range(n_placed, n_placed + n_children[i]):
            parents[k] = i
        n_placed += n_children[i]
    return parents.base


def count_rows(n_children, leaf_rows):
    """Each node's sum of the `leaf_rows` below it."""
    cdef const int32_t[::1] parents = find_parents(n_children)
    totals = np.zeros(len(n_children), np.int64)
    totals[n_children == 0] = leaf_rows
    cdef int64_t[::1] n_rows = totals
    cdef Py_ssize_t i
    with nogil:
        for i in range(parents.shape[0] - 1, 0, -1):
            n_rows[parents[i]] += n_rows[i]
    return totals


def find_pools(n_children, leaf_rows, int64_t size):
    """For each node, the first on its path with fewer than `size` rows, or else the node itself."""
    cdef const int32_t[::1] parents = find_parents(n_children)
    cdef const int64_t[::1] n_rows = count_rows(n_children, leaf_rows)
    cdef int32_t[::1] pools = np.zeros(len(n_children), np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(1, parents.shape[0]):
            pools[i] = pools[parents[i]] if n_rows[parents[i]] < size else i
    return pools.base
