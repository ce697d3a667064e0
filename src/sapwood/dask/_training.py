"""Grows a forest's trees on a cluster's workers, from a table in memory or in partitions."""

import concurrent.futures
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask
import distributed

from ..data.dataset import Dataset
from ..models.compact import Compact
from ..models.quantiles import pool_of
from ..training.forest import FittedForest, ForestFit, pooled
from ..training.forest_growth import grow_trees
from ..training.grower import core_params
from ..training.grown_trees import Batch, GrownTrees
from ..training.passes import plan_passes
from ..training.settings import Bagging, GrowthSettings
from ._samples import grow_on_partitions, packed, partitions

_TASKS_PER_THREAD = 4
_FEWEST_TASKS = 64  # an adaptive cluster grows only while tasks are waiting


def fit_on_partitions(
    client: Any, collections: tuple[Any, Any, Any], fit: ForestFit
) -> FittedForest:
    """`collections` are X, y and the sample weights."""
    bagging = fit.bagging
    if bagging.oob_score or bagging.oob_importance or not bagging.bootstrap:
        raise ValueError(
            "On a Dask collection, bootstrap=False, oob_score and oob_importance are not "
            "supported. Score on rows that you hold out."
        )
    parts = partitions(*collections)

    def each_part(describe: Callable[..., Any]) -> Any:
        return client.compute([dask.delayed(describe)(*part) for part in parts], sync=True)

    plan = plan_passes(each_part, fit)
    batch = fit.begin([plan.coding.schema], plan.n_draws, plan.sampling())
    fitted = fit.grow(functools.partial(grow_on_partitions, client, parts, plan, bagging, batch))
    if not bagging.keep_targets:
        return fitted
    return pooled(fitted, bagging, lambda: pool_of(fitted.outputs[0]._trees[0]))


def grow_on_workers(
    connect: Callable[[], contextlib.AbstractContextManager[Any]],
    dataset: Dataset,
    settings: GrowthSettings,
    bagging: Bagging,
    batch: Batch,
    grown: GrownTrees,
) -> None:
    """As `grow_trees`. Each task is given one thread."""
    core_params(dataset, settings)  # a bad setting is refused before the table travels
    unscored = dataclasses.replace(bagging, oob_score=False)
    growth, numbers = (dataclasses.replace(settings, n_jobs=1), unscored), batch.numbers
    with connect() as client:
        n_tasks = max(_TASKS_PER_THREAD * sum(client.nthreads().values()), _FEWEST_TASKS)
        step = max(len(numbers) // n_tasks, 1)
        waiting = [numbers[k : k + step] for k in range(0, len(numbers), step)]
        # Dask reruns a dead worker's tasks, but cannot bring back a table that only it held.
        for _ in range(3):
            # The table needs a worker to go to, and an adaptive cluster starts one for a task.
            summons = client.submit(int, pure=False)
            summons.result()
            shared = client.scatter(dataset, broadcast=True, hash=False)
            tasks = {}
            for some in waiting:
                grow = functools.partial(_grow_some, *growth, batch._replace(numbers=some))
                tasks[client.submit(grow, shared, pure=False, priority=-some.start)] = some
            try:
                for task in distributed.as_completed(tasks, loop=client.loop):
                    with contextlib.suppress(concurrent.futures.CancelledError):
                        for number, tree in zip(tasks[task], task.result(), strict=True):
                            grown.add(number, packed(tree, dataset._schemas))
                        waiting.remove(tasks[task])
                    if waiting and grown.is_late(waiting[0].start):
                        return
            finally:
                client.cancel([summons, shared, *tasks])
            if not waiting:
                return
    raise RuntimeError("The workers keep losing the table. It may not fit in their memory.")


def _grow_some(
    settings: GrowthSettings, bagging: Bagging, batch: Batch, dataset: Dataset
) -> list[Sequence[Compact]]:
    """For each tree, its outputs."""
    grow_trees(dataset, settings, bagging, batch, grown := GrownTrees(batch.numbers))
    return [[stored for stored, _ in outputs] for outputs in grown.first()]
