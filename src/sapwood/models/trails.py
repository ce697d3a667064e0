"""Follows one row through a forest's tree as it is stored, with no need to expand it."""

import itertools
from typing import NamedTuple

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.paths import spread_rows
from .._core.predict.predictor import Ensemble
from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF
from .._util import Array
from ..data.schema import Schema
from .compact import Compact, count_children
from .tree_model import walk


class Trail(NamedTuple):
    """A way from the root to where prediction ends."""

    features: Array  # that its tests ask about
    outputs: Array  # what each of its nodes predicts
    weight: float  # the part of the row that takes it


class Walk(NamedTuple):
    vote: int
    trails: list[Trail]


def follow_row(tree: Compact, packed: Packed, schema: Schema, matrix: Array) -> Walk:
    ensemble, n_children = Ensemble([packed]), count_children(tree)
    first_child = np.concatenate([[1], n_children]).cumsum(dtype=np.int32)  # of a leaf, the next's
    ((_, ends, weights),) = spread_rows(ensemble, matrix)
    paths = []
    for end in ends[::-1].tolist():
        paths.append([end])
        while paths[-1][-1]:
            paths[-1].append(int(first_child.searchsorted(np.int32(paths[-1][-1]), "right")) - 1)
    parents = {node: parent for path in paths for node, parent in itertools.pairwise(path)}
    passed = np.array([0, *sorted(parents)])
    above = passed.searchsorted([0, *map(parents.__getitem__, passed[1:].tolist())])
    owners = _owners(passed, n_children, first_child)
    outputs = _outputs(tree, schema, passed, above, owners[tree.kind == KIND_LEAF])
    tests = np.flatnonzero(tree.kind != KIND_LEAF)
    trails = []
    for path, weight in zip(paths, weights[::-1].tolist(), strict=True):
        features = tree.feature[tests.searchsorted(path[:0:-1])]
        trails.append(Trail(features, outputs[passed.searchsorted(path[::-1])], weight))
    votes = walk(ensemble, matrix, np.empty((1, len(schema.classes) or 1)), None)
    return Walk(int(votes.argmax()), trails)


def _owners(passed: Array, n_children: Array, first_child: Array) -> Array:
    """For each node, the nearest of those `passed` at or above it, as a place among them."""
    owners = np.zeros(len(n_children), np.int32)
    start, end, place = 0, 1, 1
    while first_child[start] < first_child[end]:
        level = np.repeat(owners[start:end], n_children[start:end])
        start, end = first_child[start], first_child[end]
        owners[start:end] = level
        while place < len(passed) and passed[place] < end:
            owners[passed[place]], place = place, place + 1
    return owners


def _outputs(tree: Compact, schema: Schema, passed: Array, above: Array, owners: Array) -> Array:
    """What the `passed` nodes predict. `above` has their parents, and `owners` the leaves'."""
    weights, width = tree.count_weights.astype(float), len(schema.classes)
    if schema._regression:
        # About the mean of a leaf that the row reaches, which so stays exact.
        means = tree.means.astype(float)
        origin = means[owners.argmax()]
        addends = weights, weights * (means - origin)
        sums = np.stack([np.bincount(owners, own, len(passed)) for own in addends], 1)
    else:
        sizes = tree.size[tree.kind[tree.kind != KIND_CUT] == KIND_LEAF]
        cells = np.repeat(owners, sizes) * np.int64(width) + tree.count_classes
        sums = np.bincount(cells, weights, len(passed) * width).reshape(-1, width)
    for place in range(len(passed) - 1, 0, -1):
        sums[above[place]] += sums[place]
    sources = np.arange(len(passed))
    totals = sums[:, 0] if schema._regression else sums.cumsum(1)[:, -1]
    for place in np.flatnonzero(totals == 0).tolist():  # an empty node predicts as its parent
        sources[place] = sources[above[place]]
    if len(tree.node_values):
        values = tree.node_values[passed[sources], None].astype(float)
        return values if schema._regression else np.hstack([1 - values, values])
    if schema._regression:
        return np.asarray(origin + sums[sources, 1:] / totals[sources, None])
    return np.asarray(sums[sources] / totals[sources, None])
