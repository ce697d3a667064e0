"""Grows each tree on its own sample of a table in partitions, a few trees to a pass over it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask
import numpy as np

from .._util import Array
from ..data.dataset import Dataset, Rows
from ..data.labels import read_weights
from ..data.schema import Schema
from ..models.compact import Compact
from ..training.forest import Batch, grow_trees, weigh_for_forest
from ..training.settings import Bagging, GrowthSettings

# The samples of one pass may fill this share of the workers' memory, or this much if unlimited.
_MEMORY_SHARE, _DEFAULT_BYTES = 0.15, 2**30

Partition = tuple[Any, Any, Any]  # the delayed X, y and sample_weight
Piece = tuple[Array, Array, Array]  # a matrix, labels and weights, coded by the sampling's schema


class Sampling(NamedTuple):
    schema: Schema
    factors: Array  # by class
    seed: int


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


def _draw(
    X: Any, y: Any, sample_weight: Any, how: Sampling, number: int, counts: dict[int, int]
) -> dict[int, Piece]:
    """By tree, the distinct rows that it draws from one partition, weighted by how often."""
    matrix = how.schema.encode(X)
    labels = how.schema._encode_labels(y, len(matrix))
    weights = read_weights(sample_weight, len(matrix))
    if not how.schema._regression:
        weights = weights * how.factors[labels]
    samples = {}
    for tree, n_draws in counts.items():
        drawn = np.random.default_rng([how.seed, tree, number + 1]).multinomial(
            n_draws, weights / weights.sum()
        )
        rows = np.flatnonzero(drawn)
        samples[tree] = matrix[rows], labels[rows], drawn[rows].astype(float)
    return samples


def _grow(
    settings: GrowthSettings, bagging: Bagging, how: Sampling, tree: int, *pieces: Piece
) -> Compact:
    matrices, labels, weights = zip(*pieces, strict=True)
    shape = sum(map(len, labels)), len(how.schema.kinds)
    matrix = np.concatenate(
        matrices, out=np.empty(shape, np.result_type(*{m.dtype for m in matrices}), "F")
    )
    dataset = Dataset._of(Rows(matrix, np.concatenate(labels), np.concatenate(weights), how.schema))
    # Under "poisson" a table must have counts, but one of its samples may have none. That is one
    # leaf, as for any constant target.
    lacks_counts = settings.criterion == "poisson" and not dataset._labels.any()
    if lacks_counts:
        dataset._labels = np.ones(len(matrix))
    dataset = weigh_for_forest(dataset, settings, bagging)
    stored, _ = grow_trees(dataset, settings, bagging, Batch(range(tree, tree + 1), how.seed, 0))[0]
    return stored[0]._replace(means=np.zeros(1, np.int8)) if lacks_counts else stored[0]


def grow_on_samples(
    client: Any,
    settings: GrowthSettings,
    bagging: Bagging,
    parts: Sequence[Partition],
    weights: Array,
    how: Sampling,
    trees: range,
    n_draws: int,
) -> Iterator[Compact]:
    """`weights` has each partition's. `bagging` must take all the rows that it is given."""
    limits = [
        worker["memory_limit"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()
    ]
    room = _MEMORY_SHARE * sum(limits) if limits and all(limits) else _DEFAULT_BYTES
    step = max(int(room // (8 * n_draws * (len(how.schema.kinds) + 2))), 1)
    shared = dask.delayed(how, traverse=False)
    grow = dask.delayed(functools.partial(_grow, settings, bagging))
    for start in range(0, len(trees), step):
        draws = {
            tree: np.random.default_rng([how.seed, tree, 0]).multinomial(
                n_draws, weights / weights.sum()
            )
            for tree in trees[start : start + step]
        }
        pieces: dict[int, list[Any]] = {tree: [] for tree in draws}
        for number, part in enumerate(parts):
            counts = {tree: int(drawn[number]) for tree, drawn in draws.items() if drawn[number]}
            samples = dask.delayed(_draw)(*part, shared, number, counts)
            for tree in counts:
                pieces[tree].append(samples[tree])
        tasks = [grow(shared, tree, *own) for tree, own in pieces.items()]
        yield from client.compute(tasks, sync=True)
