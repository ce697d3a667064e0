"""A tree as scikit-learn's own `Tree` object, with its nodes numbered as ours are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_SUBSET, MISSING_NO_BRANCH
from .._core.tree.node_rows import count_rows
from .._util import Array, name_some
from ..models.nodes import count_branches
from ..models.stored_tree import StoredTree

_LEAF, _UNDEFINED = -1, -2  # what scikit-learn's leaves have for children, and for a test
_SPLIT_LEAF, _SPLIT_NUMERIC = -1, 0

# Gives a tree's thresholds, for a program that rounds its rows to float32.
Rounding = Callable[[StoredTree], Array]


def sklearn_tree(
    outputs: Sequence[StoredTree], hard: bool = False, rounding: Rounding | None = None
) -> Any:
    """`outputs` have the same tests. With `hard`, each node's value is its vote.

    Raises ValueError, with the cause, for a tree that scikit-learn cannot express.
    """
    from sklearn.tree._tree import NODE_DTYPE, Tree

    first, flat = outputs[0], outputs[0]._flat
    _check_tests(first)
    stored, weights = flat.nodes, first._weights
    is_test, is_cut = stored["kind"] != KIND_LEAF, stored["kind"] == KIND_CUT
    left = _left_branches(first)
    nodes = np.zeros(flat.n_nodes, NODE_DTYPE)
    nodes["left_child"] = np.where(is_test, stored["child"] + left, _LEAF)
    nodes["right_child"] = np.where(is_test, stored["child"] + 1 - left, _LEAF)
    nodes["feature"] = np.where(is_test, stored["feature"], _UNDEFINED)
    cuts = stored["cut"] if rounding is None else rounding(first)
    nodes["threshold"] = np.select([is_cut, is_test], [cuts, 0.5], _UNDEFINED)
    if "split_kind" in NODE_DTYPE.names:  # from scikit-learn 1.10
        nodes["split_kind"] = np.where(is_test, _SPLIT_NUMERIC, _SPLIT_LEAF)
    nodes["missing_go_to_left"] = is_test & (stored["missing"] == left)
    costs = np.mean([output._stats.costs(output._impurity) for output in outputs], 0)
    nodes["impurity"] = np.maximum(costs, 0) / np.where(weights > 0, weights, 1)
    nodes["weighted_n_node_samples"], nodes["n_node_samples"] = weights, _count_rows(first)

    n_classes = np.array([len(output.schema.classes) or 1 for output in outputs], np.intp)
    values = np.zeros((flat.n_nodes, len(outputs), n_classes.max()))
    for k, output in enumerate(outputs):
        values[:, k, : n_classes[k]] = _values(output, hard)
    n_features = len(first.schema.kinds)
    try:
        tree = Tree(n_features, n_classes, len(outputs))
    except TypeError:  # from 1.10 it needs each feature's number of categories, which is -1 if none
        tree = Tree(n_features, n_classes, len(outputs), np.full(n_features, -1, np.intp))
    state = {"max_depth": flat.depth, "node_count": flat.n_nodes, "nodes": nodes, "values": values}
    tree.__setstate__(state)
    return tree


def float32_cuts(tree: StoredTree) -> Array:
    """Each node's cut rounded down to float32, which parts float32 values as the cut itself does.

    C4.5 cuts at a training value, which must stay on its side even if it rounds up.
    """
    cuts = tree._flat.nodes["cut"]
    with np.errstate(over="ignore"):
        nearest = cuts.astype(np.float32)
        rounded = np.where(nearest > cuts, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        if tree._c45:
            rounded = np.maximum(rounded, (cuts - tree._wording.tolerance).astype(np.float32))
    return rounded.astype(float)


def decimal_cuts(tree: StoredTree) -> Array:
    """Thresholds that send a short decimal, rounded to float32, the way that it goes unrounded.

    The cut between 0.1 and 0.3 is itself a value that rows have, and rounding would move it across.
    """
    cuts, places = np.unique(tree._flat.nodes["cut"], return_inverse=True)
    with np.errstate(over="ignore"):
        nearest = cuts.astype(np.float32)
    decimals = nearest.astype(str).astype(float)  # the shortest that round to them
    rounded = np.where(decimals > cuts, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return rounded.astype(float)[places]


def _check_tests(tree: StoredTree) -> None:
    schema, stored = tree.schema, tree._flat.nodes
    is_test = stored["kind"] != KIND_LEAF
    if tree._shares_missing:
        raise ValueError(
            "The tree shares a missing value among branches, as missing='fractional' does, and "
            "scikit-learn's trees send it one way. Train with missing='best_side'."
        )
    tested = np.unique(stored["feature"][is_test]).tolist()
    if others := [
        schema.feature_names[j]
        for j in tested
        if schema.kinds[j] != "numeric" and not schema._is_boolean(j)
    ]:
        raise ValueError(
            f"The tree tests the categories or times of {name_some(others)}, and scikit-learn's "
            "trees test only numbers. Encode those columns as numbers, and train again."
        )
    lacks_two = (count_branches(tree._flat) != 2) | (stored["n_children"] != 2)
    lacks_two |= stored["missing"] == MISSING_NO_BRANCH
    lacks_two |= (stored["kind"] == KIND_SUBSET) & (stored["size"] != 1)
    if (lacks_two := lacks_two & is_test).any():
        names = [schema.feature_names[j] for j in np.unique(stored["feature"][lacks_two]).tolist()]
        raise ValueError(
            f"The tree gives a missing value of {name_some(names)} a branch of its own, which "
            "scikit-learn's trees cannot. Train with nominal_splits='binary'."
        )


def _left_branches(tree: StoredTree) -> Array:
    """The branch that low numbers take at each test: 1 if it lists True for branch 0."""
    stored, left = tree._flat.nodes, np.zeros(tree._flat.n_nodes, np.intp)
    subsets = np.flatnonzero(stored["kind"] == KIND_SUBSET)
    left[subsets] = tree._flat.members[stored["start"][subsets]]
    return left


def _count_rows(tree: StoredTree) -> Array:
    """The training rows at each node or, where those are not known, its rounded weight."""
    stored = tree._flat.nodes
    n_rows = np.where(stored["kind"] == KIND_LEAF, stored["n_values"], 0).astype(np.intp)
    # A tree that was pruned to its root may have added up the parts of shared rows.
    if not n_rows.any() or (len(n_rows) == 1 and n_rows[0] > tree._weights[0]):
        return np.asarray(np.rint(np.minimum(tree._weights, 2.0**62)), np.intp)
    return count_rows(stored["n_children"].copy(), n_rows[stored["kind"] == KIND_LEAF])


def _values(tree: StoredTree, hard: bool) -> Array:
    outputs = tree._outputs(np.arange(tree._flat.n_nodes))
    if tree.schema._regression:
        return outputs
    chosen, is_leaf = tree._choose(outputs), tree._flat.nodes["kind"] == KIND_LEAF
    if (chosen != outputs.argmax(1))[is_leaf].any():
        raise ValueError(
            "A leaf has tied classes, and C4.5 takes the first declared where scikit-learn takes "
            "the first sorted. Declare the classes in sorted order, or use DecisionTreeClassifier."
        )
    return np.asarray(chosen[:, None] == np.arange(outputs.shape[1]), float) if hard else outputs
