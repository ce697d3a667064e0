"""Takes the training rows down a finished tree to one node, as growth took them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.grow.node_scores import NodeScores
from .._core.grow.scheduler import STRATEGIES
from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_MULTIWAY
from .._util import Array, check_integer, counted
from ..data.dataset import Dataset
from ..models.phrases import show, show_answer, show_weight
from ..models.tree import Tree
from ..prune._ebp import EBP
from ..prune._names import find_pruner
from ..prune._rows import read_training

# C4.5 drops shares under a millionth, so its counts can fall a little short.
_COUNT_TOLERANCE = 1e-4


class Arrival(NamedTuple):
    scores: NodeScores  # at the node
    stored: int  # the node's index among the stored ones
    steps: list[tuple[int, int]]  # from the root: each stored test, and its child on the way
    is_raised: bool  # whether subtree raising moved its test


def draws_at_random(learner: Any) -> bool:
    """Whether growth saw only some of a node's features, cuts or rows."""
    return not (
        learner.max_features is None and learner.window is None and learner.splitter == "best"
    )


def replay(learner: Any, tree: Tree, X: Any, y: Any, sample_weight: Any, node: int) -> Arrival:
    """`learner` has the settings that grew `tree`, and `node` is an index into its `nodes`."""
    numbers = tree._numbering[0]
    if check_integer("node", node, 0) >= tree.n_nodes:
        raise ValueError(f"There is no node {node}: the last is {tree.n_nodes - 1}.")
    index = int(np.searchsorted(numbers, node, side="right")) - 1
    if numbers[index] != node or not tree._weights[index]:
        raise ValueError(f"Node {node} is an empty branch: no training row reaches it.")
    steps, child = [], index
    while child:
        steps.append((int(tree._parents[child]), child))
        child = steps[-1][0]
    steps.reverse()

    looks_for_raising = _may_be_raised(learner, tree) and not draws_at_random(learner)
    problems = []
    for dataset, changes in _ways_grown(learner, read_training(tree.schema, X, y, sample_weight)):
        scores, is_raised = _root_scores(learner, dataset, changes), False
        for test, child in [*steps, (index, -1)]:
            if looks_for_raising and not is_raised and not _mismatch(tree, test, scores, dataset):
                is_raised = not is_choice(tree, test, scores)
            if child >= 0:
                scores.descend(tree._flat, test, child - int(tree._flat.nodes["child"][test]))
        problems.append(_mismatch(tree, index, scores, dataset))
        if not problems[-1]:
            is_test = tree._flat.nodes["kind"][index] != KIND_LEAF
            return Arrival(scores, index, steps, bool(is_raised and is_test))
    raise ValueError(
        f"These are not the rows that the tree was grown on: node {node} {problems[0]}. Give the "
        "training rows, with any weights that they had."
    )


def is_choice(tree: Tree, index: int, scores: NodeScores) -> bool:
    """Whether a stored node is a leaf, or has the test that growth would choose on its rows."""
    node = tree._flat.nodes[index]
    if node["kind"] == KIND_LEAF:
        return True
    feature = scores.choose()[0]
    if feature != node["feature"] or (test := scores.best_test(feature)) is None:
        return False
    if test["kind"] != node["kind"]:
        return False
    if test["kind"] == KIND_CUT:
        return bool(test["cut"] == node["cut"])
    members = tree._flat.members[node["start"] : node["start"] + node["size"]]
    return bool(test["kind"] == KIND_MULTIWAY or test["members"] == members.tolist())


def _may_be_raised(learner: Any, tree: Tree) -> bool:
    if tree._growth is not None:
        return bool(tree._growth.get("raised"))
    pruner = find_pruner(learner.pruner)
    return isinstance(pruner, EBP) and pruner.subtree_raising


def _ways_grown(learner: Any, given: Dataset) -> Iterator[tuple[Dataset, dict[str, Any]]]:
    """The rows that the tree's counts may come from, each with any change to the settings."""
    pruner = find_pruner(learner.pruner)
    dataset = learner._weigh_classes(learner._scaled(given, pruner, None))
    yield dataset, {}
    if learner.min_row_share:  # a tree that was counted anew shares every missing value
        yield dataset, {"min_row_share": 0.0}
    kept = None if pruner is None else pruner._rows_grown_on(learner._training(dataset))
    if kept is not None and len(kept):
        yield dataset._subset(kept, None), {}


def _root_scores(learner: Any, dataset: Dataset, changes: dict[str, Any]) -> NodeScores:
    every_test = {
        "strategy": STRATEGIES["sort"],
        "max_features": len(dataset.schema.kinds),
        **dict.fromkeys(("shuffle", "random", "explores"), False),
    }
    scores: NodeScores = learner._scheduler(dataset, 1, 0, 0, **every_test, **changes).scores()
    return scores


def _mismatch(tree: Tree, index: int, scores: NodeScores, dataset: Dataset) -> str | None:
    """How the rows that have come to a stored node differ from its own counts, if they do."""
    rows, weights = scores.rows()
    if not len(rows):
        return "gets none of them"
    labels, own = dataset._labels[rows], tree._stats.counts(np.array([index]))[0]
    if not tree.schema._regression:
        given = np.bincount(labels, weights, len(own))
        if np.allclose(given, own, rtol=_COUNT_TOLERANCE, atol=tree._tolerance * len(rows)):
            return None
        return f"has {_listed(tree, own)}, and they give {_listed(tree, given)}"
    weight, mean = float(weights.sum()), float(np.average(labels, weights=weights))
    slack = 1e-9 * np.abs(labels).max()
    if np.isclose(weight, own[0], rtol=1e-9, atol=0) and abs(mean - own[1]) <= slack:
        return None
    return (
        f"has the weight {show_weight(own[0])} and the mean {show_answer(float(own[1]))}, and "
        f"they give {show_weight(weight)} and {show_answer(mean)}"
    )


def _listed(tree: Tree, counts: Array, most: int = 6) -> str:
    pairs = zip(tree.classes[:most].tolist(), counts[:most].tolist(), strict=True)
    more = f" and {counted(len(counts) - most, 'other')}" if len(counts) > most else ""
    return ", ".join(f"{show_weight(n)} of {show(label)}" for label, n in pairs) + more
