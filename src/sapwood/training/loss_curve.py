"""The out-of-bag loss of a forest's first tree, of its first two, and so on."""

import numpy as np

from .._core.predict.loss_curve import sum_losses
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array
from ..data.dataset import Dataset
from ..models.forest import Forest
from .judged_rows import JudgedRows

# A task has whole bytes of `in_bag`. Its size is fixed, so the sums do not depend on the threads.
_TASK_ROWS, _BYTE_ROWS = 10_000, 8


def loss_curve(forest: Forest, dataset: Dataset, in_bag: Array, n_jobs: int | None) -> Array:
    """After each tree: the rows scored, their mean squared error, and the share that is wrong."""
    rows = JudgedRows.of(dataset)
    bags, n_tasks = rows.in_bag(in_bag), -(-len(rows.labels) // _TASK_ROWS)
    sums, team = np.zeros((n_tasks, len(bags), 3)), Team(count_threads(n_jobs, n_tasks))

    def add(task: int, _thread: int) -> None:
        start, end = task * _TASK_ROWS, (task + 1) * _TASK_ROWS
        own = rows.matrix[start:end], rows.labels[start:end]
        drawn = bags[:, start // _BYTE_ROWS : end // _BYTE_ROWS].copy()
        sums[task] = sum_losses(
            forest._ensemble, *own, drawn, forest.schema._regression, forest._hard, team.stop
        )

    team.run(add, n_tasks)
    curve = np.maximum(sums.sum(0), 0)
    curve[:, 1:] /= np.where(curve[:, :1] > 0, curve[:, :1], np.nan)
    return np.asarray(curve)
