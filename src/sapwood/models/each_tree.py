"""What each of a forest's trees predicts, and how far they differ."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.predict.paths import add_each_vote
from .._core.predict.predictor import Ensemble
from .._core.util.parallel import Stop
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, new_result

_TASK_CELLS = 1 << 20  # rows times trees or features
WALKS_PER_THREAD = 15_000  # in rows times trees: what repays waking a thread


def _in_tasks(
    ensemble: Ensemble, matrix: Any, n_jobs: int | None, work: Callable[[slice, Stop], None]
) -> None:
    n_rows = len(matrix)
    n_walks = n_rows * ensemble.n_trees
    team = Team(count_threads(n_jobs, n_walks // WALKS_PER_THREAD), brief=n_walks <= _TASK_CELLS)
    step = min(_TASK_CELLS // max(ensemble.n_trees, matrix.shape[1]), n_rows // team.n_threads) + 1
    team.run(lambda k, _: work(slice(k * step, (k + 1) * step), team.stop), -(-n_rows // step))


def each_vote(ensemble: Ensemble, matrix: Any, width: int, n_jobs: int | None) -> Array:
    """By row, tree and class."""
    out = new_result((len(matrix), ensemble.n_trees, width), "The trees' predictions")

    def fill(rows: slice, stop: Stop) -> None:
        add_each_vote(ensemble, matrix[rows], out[rows], stop)

    _in_tasks(ensemble, matrix, n_jobs, fill)
    return out


def mean_and_deviation(ensemble: Ensemble, matrix: Any, n_jobs: int | None) -> tuple[Array, Array]:
    """Of a regression's trees. They are added in order, so the mean has the bits of `predict`."""
    means, deviations = np.zeros(len(matrix)), np.zeros(len(matrix))

    def fill(rows: slice, stop: Stop) -> None:
        values = np.zeros((ensemble.n_trees, len(means[rows])))
        add_each_vote(ensemble, matrix[rows], values.T[:, :, None], stop)
        # NumPy adds a matrix's rows in order, but a single column in pairs.
        sums = values.sum(0) if values.shape[1] > 1 else values.cumsum(0)[-1]
        means[rows] = sums / len(values)
        values -= means[rows]
        deviations[rows] = np.sqrt(np.square(values, out=values).mean(0))

    _in_tasks(ensemble, matrix, n_jobs, fill)
    return means, deviations
