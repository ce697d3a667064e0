"""A model's mean prediction over some rows, with a feature or two set to each point of a grid."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core.predict.dependence import MISSING_ON_GRID, ON_GRID, Dependence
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


def _filled(points: Array, features: list[int], row: Any) -> Array:
    """As rows. The other features are never read, but must be valid, so they are `row`'s."""
    rows = np.repeat(np.asarray(row, float), len(points), 0)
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
    """Sums over the rows, by point and class. Each row must reach one leaf of each tree."""
    n_rows, n_features = matrix.shape
    n_tasks = min(ensemble.n_trees, _MOST_TASKS)
    firsts = np.linspace(0, ensemble.n_trees, n_tasks + 1).astype(int).tolist()
    sums = new_result((n_tasks, len(points), width), "The partial dependence")
    on_grid = np.zeros(n_features, np.uint8)
    on_grid[features] = ON_GRID
    team = Team(count_threads(n_jobs, min(n_rows * ensemble.n_trees // _WALKS_PER_THREAD, n_tasks)))

    def add(dependence: Dependence, out: Array) -> None:
        def add_trees(task: int, _thread: int) -> None:
            dependence.add(firsts[task], firsts[task + 1], out[task], hard, team.stop)

        team.run(add_trees, n_tasks)

    for some in _blocks(len(points), n_features):
        grid = _filled(points[some], features, matrix[:1])
        for rows in _blocks(n_rows, n_features):
            add(Dependence(ensemble, matrix[rows], grid, on_grid), sums[:, some])
    return np.asarray(sums.sum(0) / ensemble.n_trees)


def by_predicting(
    predict: Callable[[Array], Array], matrix: Any, features: list[int], points: Array, width: int
) -> Array:
    """The same sums, for any rows and any way of joining the trees' votes."""
    sums = np.zeros((len(points), width))
    for rows in _blocks(len(matrix), matrix.shape[1] + width):
        changed = np.array(matrix[rows], float)
        for total, point in zip(sums, points, strict=True):
            changed[:, features] = point
            total += predict(changed).sum(0)
    return sums


def by_training_weights(
    ensemble: Ensemble,
    leaf_weights: Sequence[Array],
    features: list[int],
    points: Array,
    n_features: int,
) -> Array:
    """A regression's mean at each point, by scikit-learn's "recursion", which needs no rows.

    At a test of any other feature, every branch counts by its share of the training weight.
    """
    means, one_row = np.empty(len(points)), np.full((1, n_features), np.nan)
    gaps = np.isnan(points)
    for gap in np.unique(gaps, axis=0):
        on_grid = np.zeros(n_features, np.uint8)
        on_grid[features] = np.where(gap, MISSING_ON_GRID, ON_GRID)
        alike = np.flatnonzero((gaps == gap).all(1))
        for some in _blocks(len(alike), n_features):
            grid = _filled(points[alike[some]], features, one_row)
            dependence = Dependence(ensemble, one_row, grid, on_grid)
            sums = np.zeros((len(grid), 1))
            for t, weights in enumerate(leaf_weights):
                dependence.add_by_weight(t, weights, sums)
            means[alike[some]] = sums[:, 0] / ensemble.n_trees
    return means
