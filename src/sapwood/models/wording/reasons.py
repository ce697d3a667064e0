"""The parts of an `Explanation` that come from following one row through trees."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.predict.paths import spread_rows
from ..._core.tree.flat_tree import KIND_LEAF
from ..._util import Array
from ...data.schema import Schema
from ..branches import EMPTY, Clause, folded_branches
from ..explanation import Route, by_class, make_step
from ..stored_tree import StoredTree
from ..trails import Trail, Walk


def _trails(tree: StoredTree, matrix: Array) -> list[tuple[list[int], float]]:
    """The stored nodes from the root to each place where prediction ends, and the weight there."""
    ((_, ends, weights),) = spread_rows(tree._ensemble, matrix)
    trails = []
    for end, weight in zip(ends[::-1].tolist(), weights[::-1].tolist(), strict=True):
        trail = [end]
        while trail[-1]:
            trail.append(int(tree._parents[trail[-1]]))
        trails.append((trail[::-1], weight))
    return trails


def _ways(tree: StoredTree, matrix: Array, node: int) -> dict[int, tuple[int, Clause]]:
    """By stored child, its branch's number and clause. For EMPTY, those of the row's own value."""
    feature = int(tree._flat.nodes["feature"][node])
    value, found = float(matrix[0, feature]), {}
    options = folded_branches(tree._flat, node, exact=math.isnan(value))
    for number, (clause, child) in options.items():
        if child != EMPTY or math.isnan(value):  # the branch for a missing value comes last
            found[child] = number, clause
        else:
            found[child] = int(value), Clause(feature, categories=(int(value),))
    return found


def routes(tree: StoredTree, matrix: Array) -> dict[str, Any]:
    """An explanation's `paths` and `node_ids`."""
    found, node_ids, nodes = [], [], tree._flat.nodes
    ways = functools.cache(functools.partial(_ways, tree, matrix))  # many trails may share a test
    for trail, weight in _trails(tree, matrix):
        steps, numbers = [], []
        for node, child in zip(trail, [*trail[1:], EMPTY], strict=True):
            if nodes["kind"][node] == KIND_LEAF:
                break
            value = float(matrix[0, nodes["feature"][node]])
            # A trail that ends at a test goes on down an empty branch.
            number, clause = ways(node)[child]
            numbers.append(tree._child_id(node, number))
            share = 1.0 if child == EMPTY or clause.holds(value) else float(tree._fractions[child])
            steps.append(make_step(tree._wording, clause, matrix, share))
        found.append(
            Route(tuple(steps), weight, *tree._verdict(tree._outputs(np.array(trail[-1:]))))
        )
        node_ids.append(tuple(numbers))
    return {"paths": tuple(found), "node_ids": tuple(node_ids)}


def walk_of(tree: StoredTree, matrix: Array) -> Walk:
    """As `follow_row`, for a tree whose nodes are at hand."""
    trails = [
        Trail(tree._flat.nodes["feature"][trail[:-1]], tree._outputs(np.array(trail)), weight)
        for trail, weight in _trails(tree, matrix)
    ]
    return Walk(int(tree._classify(matrix, None)[0]), trails)


def contributions(schema: Schema, walks: Iterable[Walk], hard: bool) -> dict[str, Any]:
    """Saabas's method: each test is credited with the change from its node to the child taken."""
    baseline, votes = np.zeros(len(schema.classes) or 1), np.zeros(len(schema.classes) or 1, int)
    added = np.zeros((len(schema.kinds), len(baseline)))
    for vote, trails in walks:
        votes[vote] += 1
        for features, outputs, weight in trails:
            if hard:
                outputs[-1] = np.arange(len(votes)) == vote
            baseline += weight * outputs[0]
            np.add.at(added, features, weight * np.diff(outputs, axis=0))
    n_trees = int(votes.sum())
    shares = (by_class(schema, row) for row in added / n_trees)
    return {
        "votes": {} if schema._regression else by_class(schema, votes),
        "baseline": by_class(schema, baseline / n_trees),
        "contributions": dict(zip(schema.feature_names, shares, strict=True)),
    }
