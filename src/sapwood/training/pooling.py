"""Chooses how many rows a quantile forest pools, by its out-of-bag pinball loss."""

import dataclasses

import numpy as np

from .._core.predict.paths import spread_rows
from .._util import Array
from ..data.dataset import Dataset
from ..models.forest import Forest
from ..models.quantiles import LeafTargets, find_quantiles, index_pools
from .bootstrap import Draw, Sampling
from .forest_growth import grow_trees
from .grown_trees import Batch, GrownTrees
from .judged_rows import JudgedRows
from .settings import Bagging, GrowthSettings

_LEVELS = np.array([0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975])
_JUDGED_ROWS, _MOST_JUDGED_TREES, _EXTRA_TREES = 5_000, 100, 25
_MOST_LEAVES, _FEWEST_ROWS = 4 * _JUDGED_ROWS, 100  # of the judged rows together, in one tree
_GIVING_UP = 1.02  # no larger pool is tried after one whose loss is this many times the least


def choose_pool(forest: Forest, dataset: Dataset, in_bag: Array, n_jobs: int | None) -> int:
    """By the forest's last trees, which after a warm start are those that know these rows."""
    rows, last = JudgedRows.of(dataset, _JUDGED_ROWS), slice(-_MOST_JUDGED_TREES, None)
    if len(forest._shared_features):
        rows = _least_shared(rows, forest)
    bags, packed = rows.in_bag(in_bag[last]), forest._ensemble.packed[last]
    trees = list(map(LeafTargets, forest._trees[last]))
    n_rows = max(tree.n_rows for tree in trees)
    best, least, size = 2, np.inf, 2
    while size <= 2 * n_rows:
        kept = index_pools(packed, [tree.pooled(size) for tree in trees])
        found = find_quantiles(kept, len(trees), rows.matrix, _LEVELS, n_jobs, bags)
        if (loss := _pinball_loss(found, rows)) < least:
            best, least = size, loss
        elif not 0 < loss <= _GIVING_UP * least:
            break
        size *= 2
    return best


def _least_shared(rows: JudgedRows, forest: Forest) -> JudgedRows:
    """A shared row can reach most leaves. To judge every one would take the square of the rows.

    Those that reach the most are left out. They mix so many leaves that a pool changes them least.
    """
    n_leaves = np.zeros(len(rows.labels), int)
    for places, _, _ in spread_rows(forest[-1:]._ensemble, rows.matrix):
        n_leaves += np.bincount(places, minlength=len(n_leaves))
    order = np.argsort(n_leaves, kind="stable")
    n_kept = int(np.searchsorted(n_leaves[order].cumsum(), _MOST_LEAVES, "right"))
    kept = np.sort(order[: max(n_kept, _FEWEST_ROWS)])
    return JudgedRows(*(own[kept] for own in rows))


def _pinball_loss(quantiles: Array, rows: JudgedRows) -> float:
    """Each level's is divided by q (1 - q), so that the tails count. NaN is left out."""
    misses = rows.labels[:, None] - quantiles
    losses = np.maximum(misses / (1 - _LEVELS), -misses / _LEVELS)
    return float(np.nansum(losses.sum(1) * rows.weights))


def pool_by_extra_trees(dataset: Dataset, settings: GrowthSettings, seed: int) -> int:
    """For a forest that has no out-of-bag rows at hand."""
    bags: dict[int, Array] = {}
    n_rows = len(dataset._labels)
    batch = Batch(range(_EXTRA_TREES), seed, n_rows, bags)
    bagging = Bagging(n_estimators=_EXTRA_TREES, keep_targets=True)
    grow_trees(dataset, settings, bagging, batch, grown := GrownTrees(batch.numbers))
    trees, packed = zip(*(outputs[0] for outputs in grown.first()), strict=True)
    schema = dataclasses.replace(dataset.schema, unknown=settings.unknown)
    forest = Forest._of(schema, list(trees), list(packed), "soft", settings.impurity)
    draws = [Draw(seed, n_rows, number) for number in batch.numbers]
    in_bag = Sampling.of(dataset, 0).in_bag(draws, {draws[k]: own for k, own in bags.items()})
    return choose_pool(forest, dataset, in_bag, settings.n_jobs)
