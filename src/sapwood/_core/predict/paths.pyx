"""Where rows end in a tree, and which nodes they pass on the way.

An entry is a row, a leaf that it reaches, and the weight that arrives there. A row has several
entries if a test shares one of its missing values among the branches.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t

import numpy as np

from ..tree.constants cimport LEAF
from ..tree.flat_tree cimport FlatTree
from ..util.parallel cimport Stop
from .descend cimport Branch, add_leaf, add_mixture, next_leaf, node_of
from .packed_tree cimport PackedTree
from .predictor cimport Ensemble, Walk, find_ends

cdef enum:
    TILE_CELLS = 1 << 23


def spread_rows(Ensemble ensemble not None, matrix):
    """Yield (rows, nodes, weights) in batches of whole rows, for the ensemble's first tree.

    An empty branch is given as its parent.
    """
    cdef const PackedTree* tree = ensemble.trees
    cdef Py_ssize_t i, n, n_waiting, first, tile_rows = 1 + TILE_CELLS // ensemble.n_features
    cdef Py_ssize_t max_row_entries = 1 if tree.forks == NULL else tree.n_nodes
    cdef Py_ssize_t capacity = 2 * (min(tile_rows, len(matrix)) + max_row_entries)
    cdef int32_t[::1] rows, nodes
    cdef double[::1] weights
    cdef object _memory  # keeps the walk's buffers alive
    cdef Branch leaf
    cdef Walk walk
    if len(matrix) >= INT32_MAX:
        raise ValueError(f"There are {len(matrix):,} rows, and the most is {INT32_MAX - 1:,}.")
    for first in range(0, len(matrix), tile_rows):
        _memory, i = ensemble.start_walk(matrix[first:first + tile_rows], &walk), 0
        with nogil:
            find_ends(tree, 0, 1, &walk)
        while i < walk.tile.n_rows:
            rows, nodes = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
            weights, n = np.empty(capacity), 0
            with nogil:
                while i < walk.tile.n_rows and n + max_row_entries <= capacity:
                    walk.waiting[0], n_waiting = Branch(walk.ends[i], 1), 1
                    while n_waiting:
                        leaf = next_leaf(tree, &walk.tile, i, walk.waiting, &n_waiting)
                        rows[n], nodes[n] = first + i, node_of(tree, leaf.node)
                        weights[n] = leaf.weight
                        n += 1
                    i += 1
            yield rows.base[:n], nodes.base[:n], weights.base[:n]


def add_each_vote(Ensemble ensemble not None, matrix, double[:, :, :] out not None,
                  Stop stop not None):
    """Add each tree's probabilities, or its value, to `out`: by row, tree and adjacent class."""
    cdef Py_ssize_t t, i, width = ensemble.trees.n_classes
    if (out.shape[0], out.shape[1], out.shape[2]) != (len(matrix), ensemble.n_trees, width) or (
            width > 1 and out.strides[2] != sizeof(double)):
        raise ValueError("the output does not fit the rows")
    cdef Walk walk
    _memory = ensemble.start_walk(matrix, &walk)  # keeps the walk's buffers alive
    walk.stop = &stop.requested
    with nogil:
        for t in range(ensemble.n_trees):
            find_ends(ensemble.trees, t, t + 1, &walk)
            if stop.requested:
                break
            for i in range(walk.tile.n_rows):
                if walk.ends[i].child:
                    add_mixture(&ensemble.trees[t], walk.ends[i], &walk.tile, i, walk.waiting,
                                &out[i, t, 0])
                else:
                    add_leaf(&ensemble.trees[t], walk.ends[i].bound, 1, width, &out[i, t, 0])


def add_tested(FlatTree tree not None, const int32_t[::1] rows not None,
               const int32_t[::1] nodes not None, const double[::1] weights not None,
               double[:, ::1] chances not None):
    """Add each entry's weight once to its row's chance of every feature tested on its path."""
    if not (rows.shape[0] == nodes.shape[0] == weights.shape[0]
            and chances.shape[1] == len(tree.n_categories)
            and np.asarray(rows).view(np.uint32).max() < chances.shape[0]
            and np.asarray(nodes).view(np.uint32).max() < tree.n_nodes):
        raise ValueError("the entries do not fit the tree or the chances")
    cdef const int32_t[::1] parents = np.repeat(
        np.arange(-1, tree.n_nodes, dtype=np.int32), np.r_[1, tree.nodes["n_children"]]
    )
    cdef Py_ssize_t[::1] last_entry = np.full(chances.shape[1], -1, np.intp)
    cdef Py_ssize_t i, node, feature
    with nogil:
        for i in range(rows.shape[0]):
            node = nodes[i] if tree.node[nodes[i]].kind != LEAF else parents[nodes[i]]
            while node >= 0:
                feature = tree.node[node].feature
                chances[rows[i], feature] += weights[i] * (last_entry[feature] != i)
                last_entry[feature], node = i, parents[node]


def trace_paths(const int32_t[:, ::1] ends not None, const int64_t[::1] offsets not None,
                const int32_t[::1] parents not None, const int32_t[::1] depths not None):
    """The `indices` and `indptr` of a CSR matrix of the nodes that each row passes.

    `ends` has each row's last node in each tree. The trees' nodes lie end to end in `parents`
    and `depths`, each tree's from its entry in `offsets`, which has one more for the total.
    """
    cdef Py_ssize_t i, t, n_rows = ends.shape[0], n_trees = ends.shape[1]
    cdef int64_t place, first
    cdef int32_t node
    if offsets.shape[0] != n_trees + 1 or not offsets[n_trees] == len(parents) == len(depths):
        raise ValueError("the trees do not fit the ends")
    if (np.asarray(ends).view(np.uint32) >= np.diff(offsets)).any():
        raise ValueError("an end is out of range")
    cdef int64_t[::1] starts = np.zeros(n_rows + 1, np.int64)
    with nogil:
        for i in range(n_rows):
            place = starts[i] + n_trees
            for t in range(n_trees):
                place += depths[offsets[t] + ends[i, t]]
            starts[i + 1] = place
    cdef int64_t[::1] passed = np.empty(starts[n_rows], np.int64)
    cdef int64_t[::1] written = np.array(starts)
    with nogil:
        # One tree at a time, so that its parents stay in the cache.
        for t in range(n_trees):
            first = offsets[t]
            for i in range(n_rows):
                node = ends[i, t]
                place = written[i] + depths[first + node]
                for place in range(place, written[i] - 1, -1):
                    passed[place] = first + node
                    node = parents[first + node]
                written[i] += depths[first + ends[i, t]] + 1
    return passed.base, starts.base
