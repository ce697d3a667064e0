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

# C4.5 drops shares under a millionth, so its counts can fall a little short.
_COUNT_TOLERANCE = 1e-4
_CHECKED_LEVELS = 20


class Arrival(NamedTuple):
    dataset: Dataset  # that the tree was grown on, weighted as it was then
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
    steps = _steps_to(tree, index)
    dataset, changes = _find_rows(
        learner, tree, read_training(tree.schema, X, y, sample_weight), index
    )
    looks_for_raising = _may_be_raised(learner, tree) and not draws_at_random(learner)
    scores, is_raised = _root_scores(learner, dataset, changes), False
    for test in _descend(tree, scores, steps):
        if looks_for_raising and not is_raised and not _mismatch(tree, test, scores, dataset):
            is_raised = not is_choice(tree, test, scores)
    is_test = tree._flat.nodes["kind"][index] != KIND_LEAF
    return Arrival(dataset, scores, index, steps, bool(is_raised and is_test))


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
    learner: Any, tree: Tree, given: Dataset, index: int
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
    for dataset, changes in _ways_grown(learner, given):
        scores = _root_scores(learner, dataset, changes)
        below = (own for own in _descend(tree, scores, _steps_to(tree, end)) if own >= index)
        found = filter(None, (_mismatch(tree, own, scores, dataset) for own in below))
        if (problem := next(found, None)) is None:
            return dataset, changes
        problems.append(problem)
    advice = phrase("training rows", "Give the training rows, with any weights that they had.")
    if tree._growth is None:
        advice += phrase("no settings", "")
    if isinstance(find_pruner(learner.pruner), REP) and learner.random_state is None:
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
    # 0.1.0 scaled only weights that add up to 1, and a later pruning scales any light ones.
    unscaled = learner._weigh_classes(given)
    for other in (unscaled, unscaled._as_counts()):
        if not np.array_equal(other._weights, dataset._weights):
            yield other, {}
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
