"""Takes the training rows down a finished tree to one node, as growth took them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.grow.node_scores import NodeScores
from .._core.grow.scheduler import STRATEGIES
from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_MULTIWAY
from .._util import Array, check_integer, counted, phrase
from ..data.dataset import Dataset
from ..models.phrases import show, show_answer, show_weight
from ..models.tree import Tree
from ..prune._ebp import EBP
from ..prune._names import find_pruner
from ..prune._rep import REP
from ..prune._rows import read_training
from ..training.class_weights import weigh_classes
from ..training.grower import make_scheduler
from ..training.settings import GrowthSettings
from ..training.tree import TreeTraining, weigh_for_tree

# C4.5 drops shares under a millionth, so its counts can fall a little short.
_COUNT_TOLERANCE = 1e-4
_CHECKED_LEVELS = 20


class ArrivingRows(NamedTuple):
    dataset: Dataset  # that the tree was grown on, weighted as it was then
    scores: NodeScores  # at the node
    stored: int  # the node's index among the stored ones
    steps: list[tuple[int, int]]  # from the root: each stored test, and its child on the way
    is_raised: bool  # whether subtree raising moved its test


def draws_at_random(settings: GrowthSettings) -> bool:
    """Whether growth saw only some of a node's features, cuts or rows."""
    return not (
        settings.max_features is None and settings.window is None and settings.splitter == "best"
    )


def rows_at_node(
    settings: GrowthSettings, tree: Tree, X: Any, y: Any, sample_weight: Any, node: int
) -> ArrivingRows:
    """`settings` are those that grew `tree`, and `node` is an index into its `nodes`."""
    numbers = tree._numbering[0]
    if check_integer("node", node, 0) >= tree.n_nodes:
        raise ValueError(f"There is no node {node}: the last is {tree.n_nodes - 1}.")
    index = int(np.searchsorted(numbers, node, side="right")) - 1
    if numbers[index] != node or not tree._weights[index]:
        raise ValueError(f"Node {node} is an empty branch: no training row reaches it.")
    steps = _steps_to(tree, index)
    dataset, changes = _find_rows(
        settings, tree, read_training(tree.schema, X, y, sample_weight), index
    )
    looks_for_raising = _may_be_raised(settings, tree) and not draws_at_random(settings)
    scores, is_raised = _root_scores(settings, dataset, changes), False
    for test in _descend(tree, scores, steps):
        if looks_for_raising and not is_raised and not _mismatch(tree, test, scores, dataset):
            is_raised = not is_choice(tree, test, scores)
    is_test = tree._flat.nodes["kind"][index] != KIND_LEAF
    return ArrivingRows(dataset, scores, index, steps, bool(is_raised and is_test))


def _steps_to(tree: Tree, index: int) -> list[tuple[int, int]]:
    steps = []
    while index:
        steps.append((int(tree._parents[index]), index))
        index = steps[-1][0]
    return steps[::-1]


def _descend(tree: Tree, scores: NodeScores, steps: list[tuple[int, int]]) -> Iterator[int]:
    """Move `scores` down from the root, and yield each stored node that it comes to."""
    yield 0
    for test, child in steps:
        scores.descend(tree._flat, test, child - int(tree._flat.nodes["child"][test]))
        yield child


def _find_rows(
    settings: GrowthSettings, tree: Tree, given: Dataset, index: int
) -> tuple[Dataset, dict[str, Any]]:
    """The one of `_ways_grown` that has the counts of a stored node, and of its heaviest way down.

    The node's own counts would not do: any two stratified samples agree in those of the root.
    """
    nodes, end = tree._flat.nodes, index
    for _ in range(_CHECKED_LEVELS):
        if nodes["kind"][end] != KIND_LEAF:
            first = int(nodes["child"][end])
            end = first + int(tree._weights[first : first + nodes["n_children"][end]].argmax())
    problems = []
    for dataset, changes in _ways_grown(settings, given):
        scores = _root_scores(settings, dataset, changes)
        below = (own for own in _descend(tree, scores, _steps_to(tree, end)) if own >= index)
        found = filter(None, (_mismatch(tree, own, scores, dataset) for own in below))
        if (problem := next(found, None)) is None:
            return dataset, changes
        problems.append(problem)
    advice = phrase("training rows", "Give the training rows, with any weights that they had.")
    if isinstance(find_pruner(settings.pruner), REP) and settings.random_state is None:
        advice += " To find the rows that REP did not hold out, the fit needs a random_state."
    raise ValueError(f"These are not the rows that the tree was grown on: {problems[0]}. {advice}")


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


def _may_be_raised(settings: GrowthSettings, tree: Tree) -> bool:
    if tree._growth is not None:
        return bool(tree._growth.get("raised"))
    pruner = find_pruner(settings.pruner)
    return isinstance(pruner, EBP) and pruner.subtree_raising


def _ways_grown(
    settings: GrowthSettings, given: Dataset
) -> Iterator[tuple[Dataset, dict[str, Any]]]:
    """The rows that the tree's counts may come from, each with any change to the settings."""
    pruner = find_pruner(settings.pruner)
    dataset = weigh_for_tree(given, settings)
    yield dataset, {}
    # 0.1.0 scaled only weights that add up to 1, and a later pruning scales any light ones.
    unscaled = weigh_classes(given, settings)
    for other in (unscaled, unscaled._as_counts()):
        if not np.array_equal(other._weights, dataset._weights):
            yield other, {}
    if settings.min_row_share:  # a tree that was counted anew shares every missing value
        yield dataset, {"min_row_share": 0.0}
    if isinstance(pruner, REP):
        kept, _ = pruner._hold_out(TreeTraining(dataset, settings))
        if len(kept):
            yield dataset._subset(kept, None), {}


def _root_scores(settings: GrowthSettings, dataset: Dataset, changes: dict[str, Any]) -> NodeScores:
    every_test: dict[str, Any] = {
        "strategy": STRATEGIES["sort"],
        "max_features": len(dataset.schema.kinds),
        **dict.fromkeys(("shuffle", "random", "explores"), False),
    }
    return make_scheduler(dataset, settings, seed=0, **every_test, **changes).scores()


def _mismatch(tree: Tree, index: int, scores: NodeScores, dataset: Dataset) -> str | None:
    """How the rows that have come to a stored node differ from its own counts, if they do."""
    rows, weights = scores.rows()
    node = f"node {tree._numbering[0][index]}"
    if not len(rows):
        return f"{node} gets none of them"
    labels, own = dataset._labels[rows], tree._stats.counts(np.array([index]))[0]
    if not tree.schema._regression:
        given = np.bincount(labels, weights, len(own))
        if np.allclose(given, own, rtol=_COUNT_TOLERANCE, atol=tree._tolerance * len(rows)):
            return None
        return f"{node} has {_listed(tree, own)}, and they give {_listed(tree, given)}"
    weight, mean = float(weights.sum()), float(np.average(labels, weights=weights))
    slack = 1e-9 * np.abs(labels).max()
    if np.isclose(weight, own[0], rtol=1e-9, atol=0) and abs(mean - own[1]) <= slack:
        return None
    return (
        f"{node} has the weight {show_weight(own[0])} and the mean {show_answer(float(own[1]))}, "
        f"and they give {show_weight(weight)} and {show_answer(mean)}"
    )


def _listed(tree: Tree, counts: Array, most: int = 6) -> str:
    pairs = zip(tree.classes[:most].tolist(), counts[:most].tolist(), strict=True)
    more = f" and {counted(len(counts) - most, 'other')}" if len(counts) > most else ""
    return ", ".join(f"{show_weight(n)} of {show(label)}" for label, n in pairs) + more
