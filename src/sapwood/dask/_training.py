"""Grows a forest's trees on a cluster's workers, from a table in memory or in partitions."""

import concurrent.futures
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask
import distributed
import numpy as np

from ..data.dataset import Dataset
from ..data.identifiers import note_identifiers
from ..data.labels import are_light
from ..data.schema import Schema
from ..models.compact import Compact
from ..models.forest import pack_trees
from ..training.bootstrap import sample_size
from ..training.class_weights import class_factors
from ..training.constraints import check_counts
from ..training.forest import (
    Batch,
    FittedForest,
    Trees,
    assemble,
    balances_samples,
    grow_trees,
    progress,
    trees_to_grow,
)
from ..training.grower import core_params, row_count
from ..training.settings import Bagging, GrowthSettings, draw_seed
from ._samples import Sampling, grow_on_samples, partitions
from ._survey import agree, find_identifiers, survey

_TASKS_PER_THREAD = 4
_FEWEST_TASKS = 64  # an adaptive cluster grows only while tasks are waiting
# By default, a tree's sample of a collection has at most this many cells, if that is enough rows.
_SAMPLE_CELLS, _FEWEST_SAMPLED = 2**23, 10_000


def fit_on_partitions(
    client: Any,
    collections: tuple[Any, Any, Any],
    settings: GrowthSettings,
    bagging: Bagging,
    earlier: FittedForest | None,
) -> FittedForest:
    """`collections` are X, y and the sample weights."""
    if bagging.oob_score or bagging.oob_importance or not bagging.bootstrap:
        raise ValueError(
            "On a Dask collection, bootstrap=False, oob_score and oob_importance are not "
            "supported. Score on rows that you hold out."
        )
    seed, parts = draw_seed(settings.random_state), partitions(*collections)
    how = settings.categorical_features, settings.task == "regression"
    surveys = client.compute([dask.delayed(survey)(*part, *how) for part in parts], sync=True)
    schema, weights, n_rows = agree(surveys, earlier.schemas if earlier else ())
    if earlier is None:
        identifiers = find_identifiers(surveys, schema, settings.nominal_rule)
    else:
        identifiers = schema._identifiers_of(earlier.schemas[0])
    note_identifiers([schema.feature_names[j] for j in identifiers])
    schema = schema._emptied(identifiers)
    if settings.criterion == "poisson":
        check_counts(np.array([[end for own in surveys if own for end in own.extremes]]))
    numbers = trees_to_grow(bagging, earlier, [schema])

    if are_light(total := float(weights.sum()), n_rows):
        weights = weights * (n_rows / total)
    factors = np.ones(weights.shape[1])
    if settings.class_weight is not None and not balances_samples(settings):
        factors = class_factors(settings.class_weight, schema, weights.sum(0))
        settings = dataclasses.replace(settings, class_weight=None)
    if not (weights := weights @ factors).any():
        raise ValueError("class_weight is 0 for every class.")
    n_draws = sample_size(bagging, n_rows, float(weights.sum()))
    if bagging.max_samples is None:
        n_rows = n_draws = min(n_rows, max(_SAMPLE_CELLS // len(schema.kinds), _FEWEST_SAMPLED))

    # A worker sees only a sample's distinct rows, so fractions become counts here.
    on_sample = dataclasses.replace(
        settings,
        n_jobs=1,
        min_samples_split=row_count(settings.min_samples_split, 2, n_rows),
        min_samples_leaf=row_count(settings.min_samples_leaf, 1, n_rows),
    )
    whole_sample = Bagging(bootstrap=False, keep_targets=bagging.keep_targets)
    sampling, trees = Sampling(schema, factors, seed), list[Sequence[Compact]]()
    grown = grow_on_samples(
        client, on_sample, whole_sample, parts, weights, sampling, numbers, n_draws
    )
    with progress(len(numbers), bool(bagging.verbose)) as advance:
        for tree in grown:
            trees.append([tree])
            advance()
    model = assemble([schema], _packed(trees, [schema]), settings, bagging, earlier)
    return FittedForest.without_samples(model)


def grow_on_workers(
    connect: Callable[[], contextlib.AbstractContextManager[Any]],
    dataset: Dataset,
    settings: GrowthSettings,
    bagging: Bagging,
    batch: Batch,
) -> Trees:
    """As `grow_trees`. Each task is given one thread."""
    core_params(dataset, settings)  # a bad setting is refused before the table travels
    quiet = dataclasses.replace(bagging, verbose=0, oob_score=False)
    growth, numbers = (dataclasses.replace(settings, n_jobs=1), quiet), batch.numbers
    with connect() as client, progress(len(numbers), bool(bagging.verbose)) as advance:
        n_tasks = max(_TASKS_PER_THREAD * sum(client.nthreads().values()), _FEWEST_TASKS)
        step = max(len(numbers) // n_tasks, 1)
        waiting, trees = [numbers[k : k + step] for k in range(0, len(numbers), step)], {}
        # Dask reruns a dead worker's tasks, but cannot bring back a table that only it held.
        for _ in range(3):
            # The table needs a worker to go to, and an adaptive cluster starts one for a task.
            summons = client.submit(int, pure=False)
            summons.result()
            shared = client.scatter(dataset, broadcast=True, hash=False)
            tasks = {}
            for some in waiting:
                grow = functools.partial(_grow_some, *growth, batch._replace(numbers=some))
                tasks[client.submit(grow, shared, pure=False)] = some
            try:
                for task in distributed.as_completed(tasks, loop=client.loop):
                    with contextlib.suppress(concurrent.futures.CancelledError):
                        for number, tree in zip(tasks[task], task.result(), strict=True):
                            trees[number] = tree
                            advance()
            finally:
                client.cancel([summons, shared, *tasks])
            if not (waiting := [some for some in waiting if some.start not in trees]):
                return _packed([trees[number] for number in numbers], dataset._schemas)
    raise RuntimeError("The workers keep losing the table. It may not fit in their memory.")


def _grow_some(
    settings: GrowthSettings, bagging: Bagging, batch: Batch, dataset: Dataset
) -> list[Sequence[Compact]]:
    """For each tree, its outputs."""
    outputs = grow_trees(dataset, settings, bagging, batch)
    return list(zip(*(trees for trees, _ in outputs), strict=True))


def _packed(trees: list[Sequence[Compact]], schemas: list[Schema]) -> Trees:
    by_output = zip(map(list, zip(*trees, strict=True)), schemas, strict=True)
    return [(own, pack_trees(own, schema)) for own, schema in by_output]
