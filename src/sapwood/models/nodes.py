"""The public, read-only view of a tree's nodes."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._core.tree.flat_tree import (
    KIND_CUT,
    KIND_GROUPED,
    KIND_LEAF,
    KIND_MULTIWAY,
    KIND_SUBSET,
    FlatTree,
)
from .._core.tree.node_stats import NodeStats
from .._util import Array
from .compact import starts

_KINDS = np.array(["leaf", "cut", "subset", "multiway", "grouped"])


def count_branches(tree: FlatTree) -> Array:
    """Each stored node's number of children, empty branches included."""
    nodes = tree.nodes
    branches, multiway = nodes["n_children"].copy(), np.flatnonzero(nodes["kind"] == KIND_MULTIWAY)
    # A branch for missing values is listed as one past the last category.
    last_listed = tree.members[nodes["start"][multiway] + nodes["size"][multiway] - 1]
    branches[multiway] = np.maximum(tree.n_categories[nodes["feature"][multiway]], last_listed + 1)
    return branches


def category_branches(tree: FlatTree, index: int) -> Array:
    """The branch that each category takes at a stored node that tests categories."""
    node = tree.nodes[index]
    members = tree.members[node["start"] : node["start"] + node["size"]]
    branches = np.arange(tree.n_categories[node["feature"]])
    if node["kind"] != KIND_MULTIWAY:
        branches[:] = node["n_children"] - 1
    if node["kind"] == KIND_SUBSET:
        branches[members] = 0
    elif node["kind"] == KIND_GROUPED:
        listed, taken = members[:-1].reshape(2, -1)
        branches[listed] = taken
    return branches


def find_parents(tree: FlatTree) -> Array:
    """Of each stored node but the root."""
    return np.repeat(np.arange(tree.n_nodes), tree.nodes["n_children"])


def number_nodes(tree: FlatTree) -> tuple[Array, Array]:
    """Each stored node's public number, and its first child's. These count empty branches."""
    nodes = tree.nodes
    first_child = 1 + starts(count_branches(tree))
    parent = find_parents(tree)
    branch = np.arange(1, len(nodes)) - nodes["child"][parent]
    multiway = nodes["kind"][parent] == KIND_MULTIWAY
    branch[multiway] = tree.members[nodes["start"][parent[multiway]] + branch[multiway]]
    return np.concatenate([[0], first_child[parent] + branch]), first_child


def level_ends(parents: Array) -> list[int]:
    """From the root's level on. Each ends where the children of the next one begin."""
    ends = [1]
    while ends[-1] < len(parents):
        ends.append(int(np.searchsorted(parents, ends[-1])))
    return ends


class Ancestry(NamedTuple):
    """The public nodes of several trees, end to end."""

    firsts: Array  # where each tree's nodes begin, and then their total
    parents: Array  # numbered within the tree; -1 at its root
    depths: Array


def find_ancestry(trees: Iterable[FlatTree]) -> Ancestry:
    parents, depths = [], []
    for tree in trees:
        parent = np.concatenate([[-1], np.repeat(number_nodes(tree)[0], count_branches(tree))])
        parents.append(parent.astype(np.int32))
        sizes = np.diff(level_ends(parent), prepend=0)
        depths.append(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))
    firsts = np.cumsum([0, *map(len, parents)], dtype=np.int64)
    return Ancestry(firsts, np.concatenate(parents), np.concatenate(depths))


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Nodes:
    """Arrays with an entry for each node: breadth first from the root, empty branches included.

    Attributes
    ----------
    kind : ndarray of str
        "leaf"; "cut", where `x <= cut` takes branch 0; "subset", where the categories in
        `listed(node)` take branch 0 and all others branch 1; "multiway", where a category's
        index is its branch; or "grouped", where `branches(node)` gives each category's. An infinite
        cut sets known against missing, on any kind of feature.
    feature, parent, first_child : ndarray of int
        -1 where there is none. Branch `b` leads to node `first_child + b`.
    n_children : ndarray of int
    cut : ndarray of float
        NaN unless the kind is "cut". It applies to the values of `Schema.encode`.
    missing_branch : ndarray of int
        The branch that a missing value takes; -1 if it is shared among all by their weight; -2 if
        it has none, and the row is predicted from this node's counts. A "multiway" test can have a
        last branch for missing values alone.
    weight : ndarray of float
        Training weight. An empty branch has none, and predicts as its parent.
    counts : ndarray of shape (n_nodes, n_classes)
        Training weight by class.
    mean, squared_error : ndarray of float
        In regression, in place of `counts`. The error is a weighted sum. Empty branches have 0.
    value : ndarray of float
        What a node predicts in regression or, with two classes, the second one's probability. It
        follows from the above, unless the tree is shrunk, monotonic or grown by absolute error.
    """

    def __init__(self, totals: NodeStats, shrunk_outputs: Array | None = None) -> None:
        self._stats, self._shrunk_outputs = totals, shrunk_outputs
        tree = totals.tree
        nodes, branches = tree.nodes, count_branches(tree)
        self._numbers, first_child = number_nodes(tree)
        self._size = 1 + int(branches.sum())
        kind, is_test = nodes["kind"], nodes["kind"] != KIND_LEAF
        missing = nodes["missing"].copy()
        routed = (kind == KIND_MULTIWAY) & (missing >= 0)
        missing[routed] = tree.members[nodes["start"][routed] + missing[routed]]
        self.kind = self._spread(_KINDS[kind], "leaf")
        self.feature = self._spread(np.where(is_test, nodes["feature"], -1), -1)
        self.first_child = self._spread(np.where(is_test, first_child, -1), -1)
        self.n_children = self._spread(branches, 0)
        self.parent = _frozen(np.concatenate([[-1], np.repeat(self._numbers, branches)]))
        self.cut = self._spread(np.where(kind == KIND_CUT, nodes["cut"], np.nan), np.nan)
        self.missing_branch = self._spread(np.where(is_test, missing, -1), -1)
        self.weight = self._spread(totals.weight(), 0)

    def __len__(self) -> int:
        return self._size

    @functools.cached_property
    def counts(self) -> Array:
        return self._statistics(regression=False)

    @functools.cached_property
    def mean(self) -> Array:
        return self._statistics(regression=True)[:, 1]

    @functools.cached_property
    def squared_error(self) -> Array:
        return self._statistics(regression=True)[:, 2]

    @functools.cached_property
    def value(self) -> Array:
        tree = self._stats.tree
        if self._shrunk_outputs is not None and tree.n_classes in (0, 2):
            return self._spread(self._shrunk_outputs[:, -1], 0)
        if tree.values is not None:
            return self._spread(tree.values, 0)
        if not tree.n_classes:
            return self.mean
        if tree.n_classes != 2:
            raise AttributeError("Only a regressor's nodes, or those of two classes, have a value.")
        return _frozen(self.counts[:, 1] / np.where(self.weight > 0, self.weight, 1))

    def _statistics(self, *, regression: bool) -> Array:
        if regression == bool(self._stats.tree.n_classes):
            raise AttributeError("A classifier's nodes have counts, and a regressor's a mean.")
        return self._spread(self._stats.counts(np.arange(len(self._numbers))), 0)

    def listed(self, node: int) -> Array:
        """The indices of the categories that take branch 0 of a "subset" node."""
        tree = self._stats.tree
        stored = tree.nodes[np.searchsorted(self._numbers, node, side="right") - 1]
        if not 0 <= node < self._size or self.kind[node] != "subset":
            raise ValueError(f"Node {node} does not test a subset of categories.")
        return tree.members[stored["start"] : stored["start"] + stored["size"]]

    def branches(self, node: int) -> Array:
        """The branch of each category at a "subset", "multiway" or "grouped" node."""
        if not 0 <= node < self._size or self.kind[node] in ("leaf", "cut"):
            raise ValueError(f"Node {node} does not test categories.")
        return category_branches(self._stats.tree, int(np.searchsorted(self._numbers, node)))

    def _spread(self, values: Array, empty: object) -> Array:
        """Values of the stored nodes, with `empty` for the empty branches."""
        spread = np.full((self._size, *values.shape[1:]), empty, values.dtype)
        spread[self._numbers] = values
        return _frozen(spread)
