"""Grows each tree on its own sample of a table in partitions, a few trees to a pass over it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np

from .._util import Array
from ..data.dataset import Dataset, Rows
from ..data.schema import Schema
from ..data.source import Piece
from ..models.compact import Compact
from ..models.forest import pack_trees
from ..models.quantiles import with_pool
from ..training.forest_growth import count_draws, grow_on_samples
from ..training.grown_trees import Batch, GrownTrees, Outputs
from ..training.passes import Coding, Plan
from ..training.pooling import pool_by_extra_trees
from ..training.settings import Bagging, GrowthSettings

# The samples of one pass may fill this share of the workers' memory, or this much if unlimited.
_MEMORY_SHARE, _DEFAULT_BYTES = 0.15, 2**30

Partition = tuple[Any, Any, Any]  # the delayed X, y and sample_weight
Drawn = tuple[Array, Array, Array]  # a coded matrix, its labels, and how often each row was drawn


def partitions(X: Any, y: Any, sample_weight: Any) -> list[Partition]:
    if hasattr(X, "chunks"):
        X = by_rows(X)
    parts = [_delayed(X)]
    for name, column in (("y", y), ("sample_weight", sample_weight)):
        if column is None and name != "y":
            parts.append([None] * len(parts[0]))
            continue
        if not dask.is_dask_collection(column):
            raise ValueError(f"X is a Dask collection, so {name} must be one too.")
        if hasattr(X, "chunks") and hasattr(column, "chunks") and X.shape[0] == column.shape[0]:
            column = column.rechunk({0: X.chunks[0]})
        parts.append(_delayed(column))
        if len(parts[-1]) != len(parts[0]):
            raise ValueError(f"X has {len(parts[0])} partitions, but {name} has {len(parts[-1])}.")
    return list(zip(*parts, strict=True))


def by_rows(array: Any) -> Any:
    if array.ndim != 2:
        raise ValueError(f"X must be a table, but its shape is {array.shape}.")
    return array if array.numblocks[1] == 1 else array.rechunk({1: -1})


def _delayed(collection: Any) -> list[Any]:
    # Optimising X and y apart could join their partitions in different ways.
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def packed(outputs: Sequence[Compact], schemas: Sequence[Schema]) -> Outputs:
    both = zip(outputs, schemas, strict=True)
    return [(tree, pack_trees([tree], schema)[0]) for tree, schema in both]


def _draw(
    X: Any, y: Any, weights: Any, coding: Coding, seed: int, number: int, counts: dict[int, int]
) -> dict[int, Drawn]:
    """By tree, the rows that it draws from one partition."""
    part, samples = coding.rows(Piece(X, y, weights)), {}
    chances = part.weights / part.weights.sum()
    for tree, n_draws in counts.items():
        random = np.random.default_rng([seed, tree, number + 1])
        rows, times = count_draws(random.choice(len(chances), n_draws, p=chances))
        samples[tree] = part.matrix[rows], part.labels[rows], times
    return samples


def _grow(
    settings: GrowthSettings, bagging: Bagging, seed: int, coding: Coding, tree: int, *drawn: Drawn
) -> Compact:
    matrices, labels, weights = zip(*drawn, strict=True)
    shape = sum(map(len, labels)), len(coding.schema.kinds)
    matrix = np.concatenate(
        matrices, out=np.empty(shape, np.result_type(*{m.dtype for m in matrices}), "F")
    )
    rows = Rows(matrix, np.concatenate(labels), np.concatenate(weights), coding.schema)
    # The first tree's sample also chooses the quantile pool, which the others then take.
    whole = None
    if tree == 0 and bagging.keep_targets and bagging.chooses_pool:
        whole = Dataset._of(rows._replace(matrix=matrix.copy("F")))
    batch = Batch(range(tree, tree + 1), seed, 0)
    grown = GrownTrees(batch.numbers)
    grow_on_samples(lambda _, team: Dataset._of(rows, team), settings, bagging, batch, grown)
    stored = grown.first()[0][0][0]
    if whole is not None:
        stored = with_pool(stored, pool_by_extra_trees(whole, settings, seed))
    return stored


def grow_on_partitions(
    client: Any,
    parts: Sequence[Partition],
    plan: Plan,
    bagging: Bagging,
    batch: Batch,
    grown: GrownTrees,
) -> None:
    """A tree first divides its draws among the partitions, so that each task can make its own."""
    limits = [
        worker["memory_limit"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()
    ]
    room = _MEMORY_SHARE * sum(limits) if limits and all(limits) else _DEFAULT_BYTES
    step = max(int(room // (8 * plan.n_draws * (len(plan.float_sizes) + 2))), 1)
    coding, settings = dask.delayed(plan.coding, traverse=False), plan.settings
    settings = dataclasses.replace(settings, n_jobs=1)
    grow = dask.delayed(functools.partial(_grow, settings, bagging, batch.seed))
    chances = plan.part_weights / plan.part_weights.sum()
    for start in range(0, len(batch.numbers), step):
        if grown.is_late(batch.numbers[start]):
            return
        draws = {
            tree: np.random.default_rng([batch.seed, tree, 0]).multinomial(plan.n_draws, chances)
            for tree in batch.numbers[start : start + step]
        }
        pieces: dict[int, list[Any]] = {tree: [] for tree in draws}
        for number, part in enumerate(parts):
            counts = {tree: int(drawn[number]) for tree, drawn in draws.items() if drawn[number]}
            samples = dask.delayed(_draw)(*part, coding, batch.seed, number, counts)
            for tree in counts:
                pieces[tree].append(samples[tree])
        tasks = [grow(coding, tree, *own) for tree, own in pieces.items()]
        for tree, stored in zip(pieces, client.compute(tasks, sync=True), strict=True):
            grown.add(tree, packed([stored], [plan.coding.schema]))
