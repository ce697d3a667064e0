"""A model's mean prediction over some rows, with a feature or two set to each point of a grid."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.predict.dependence import Dependence
from .._core.predict.predictor import Ensemble
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, new_result

_BLOCK_CELLS = 1 << 23
_MOST_TASKS = 16  # their number is fixed, so that the sums do not depend on the threads
_WALKS_PER_THREAD = 5_000


def _blocks(n_rows: int, width: int) -> Iterator[slice]:
    step = _BLOCK_CELLS // width + 1
    return (slice(start, start + step) for start in range(0, n_rows, step))


def filled(points: Array, features: list[int], n_features: int) -> Array:
    """As rows in which every other feature is missing."""
    rows = np.full((len(points), n_features), np.nan)
    rows[:, features] = points
    return rows


def by_walking(
    ensemble: Ensemble,
    matrix: Any,
    features: list[int],
    points: Array,
    width: int,
    hard: bool,
    n_jobs: int | None,
) -> Array:
    """By point and class. The mean of the votes must be the prediction, and no row shared."""
    n_rows, n_features = matrix.shape
    n_tasks = min(ensemble.n_trees, _MOST_TASKS)
    firsts = np.linspace(0, ensemble.n_trees, n_tasks + 1).astype(int).tolist()
    sums = new_result((n_tasks, len(points), width), "The partial dependence")
    on_grid = np.isin(np.arange(n_features), features).view(np.uint8)
    team = Team(count_threads(n_jobs, min(n_rows * ensemble.n_trees // _WALKS_PER_THREAD, n_tasks)))

    def add(dependence: Dependence, out: Array) -> None:
        def add_trees(task: int, _thread: int) -> None:
            dependence.add(firsts[task], firsts[task + 1], out[task], hard, team.stop)

        team.run(add_trees, n_tasks)

    for some in _blocks(len(points), n_features):
        grid = filled(points[some], features, n_features)
        for rows in _blocks(n_rows, n_features):
            add(Dependence(ensemble, matrix[rows], grid, on_grid), sums[:, some])
    return np.asarray(sums.sum(0) / (n_rows * ensemble.n_trees))


def by_predicting(
    predict: Callable[[Array], Array], matrix: Any, features: list[int], points: Array, width: int
) -> Array:
    sums = np.zeros((len(points), width))
    for rows in _blocks(len(matrix), matrix.shape[1] + width):
        changed = np.array(matrix[rows], float)
        for total, point in zip(sums, points, strict=True):
            changed[:, features] = point
            total += predict(changed).sum(0)
    return sums / len(matrix)
