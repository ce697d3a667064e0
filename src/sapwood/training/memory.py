"""What a fit takes in memory, at the least, and the samples with which a forest would fit."""

import numpy as np

from .._core.util.thread_count import count_threads
from .._util import counted
from ..data.borrowed import BorrowedDataset
from ..data.dataset import Dataset
from ..data.memory import (
    TREE_BYTES_PER_DRAW,
    UNCHECKED_BYTES,
    WORK_BYTES_PER_DRAW,
    WORK_BYTES_PER_DRAWN_CELL,
    check_room,
    free_memory,
)
from .forest_growth import codes_samples
from .grown_trees import Outputs
from .settings import Bagging, GrowthSettings

# Measured on large tables: a thread's bytes for each row that its tree has.
_THREAD_BYTES = {"classification": 28, "regression": 100}
_MOST_CELL_BYTES = 12
_PROBED_ROWS, _PROBED_CELLS, _FEWEST_PROBED_ROWS = 2048, 1 << 19, 16
_PACKED_NODE_BYTES = 16
_DISTINCT_SHARE = 0.63  # of the rows that a bootstrap sample has


def check_fit(
    dataset: Dataset, settings: GrowthSettings, bagging: Bagging | None = None, n_draws: int = 0
) -> None:
    """Refuse a fit whose coded table and threads would not fit. `bagging` is None for one tree."""
    n_rows, n_columns = len(dataset._labels), len(dataset.schema.kinds)
    n_trees = (bagging or Bagging()).n_estimators
    if n_rows * (n_columns * _MOST_CELL_BYTES + _THREAD_BYTES["regression"]) < UNCHECKED_BYTES:
        return
    n_threads = count_threads(settings.n_jobs, n_trees)
    coded, per_row = _coded_bytes(dataset), _THREAD_BYTES[settings.task]

    def work(n_draws: int) -> float:
        if codes_samples(dataset, n_draws, n_trees):
            return n_threads * n_draws * (coded / n_rows + per_row)
        n_drawn = _DISTINCT_SHARE * min(n_draws, n_rows) if n_draws else n_rows
        return coded + (n_threads if bagging else 1) * n_drawn * per_row

    def at_most(n_draws: int) -> float:
        return work(n_draws) + most_for_samples(n_draws, n_columns, n_trees, n_threads)

    what = f"To fit {counted(n_rows, 'row')} of {counted(n_columns, 'feature')}"
    check_room(what, work(n_draws), at_most, _such_a_forest(bagging))


def most_for_samples(n_draws: int, n_columns: int, n_trees: int, n_threads: int) -> float:
    per_thread = WORK_BYTES_PER_DRAW + WORK_BYTES_PER_DRAWN_CELL * n_columns
    return n_draws * (n_trees * TREE_BYTES_PER_DRAW + n_threads * per_thread)


def check_forest(first: Outputs, n_trees: int, n_drawn: int, bagging: Bagging) -> None:
    """Refuse to grow `n_trees` in all, if they would not fit with the size of the first."""
    n_bytes = _PACKED_NODE_BYTES * len(first[0][0].kind)
    n_bytes += sum({id(part): part.nbytes for stored, _ in first for part in stored}.values())
    if bagging.max_time is not None or n_bytes * n_trees < UNCHECKED_BYTES:
        return
    n_fitting = int(free_memory() // n_bytes)

    def at_most(n_draws: int) -> float:
        """A tree of fewer rows has more nodes for each."""
        return n_trees * n_bytes * min(2 * n_draws / n_drawn, (n_draws / n_drawn) ** 0.5)

    forest = f"About {counted(n_fitting, 'such tree')} would fit. {_such_a_forest(bagging, 'All')}"
    check_room(f"{counted(n_trees, 'tree')} like the first", n_bytes * n_trees, at_most, forest)


def _such_a_forest(bagging: Bagging | None, subject: str = "It") -> str:
    if bagging is None:
        return "A forest"
    return subject if bagging.bootstrap else f"{subject}, on bootstrap samples,"


def _coded_bytes(dataset: Dataset) -> float:
    """What coding the table would add, going by the distinct values in some of its rows."""
    if not isinstance(dataset, BorrowedDataset) or dataset.table is None:
        return 0
    n_rows = len(dataset._labels)
    n_probed = min(_PROBED_CELLS // dataset.table.shape[1] + _FEWEST_PROBED_ROWS, _PROBED_ROWS)
    probed = np.sort(dataset._decode(np.arange(0, n_rows, n_rows // n_probed + 1)), 0)
    n_distinct = 1 + (probed[1:] > probed[:-1]).sum(0)
    n_continuous = np.count_nonzero(n_distinct == len(probed))
    row_bytes = float(len(n_distinct) + np.count_nonzero(n_distinct > 256))
    row_bytes += n_continuous * ((n_rows > 1 << 17) + dataset.needs_values * probed.itemsize / 2)
    return float(n_rows * row_bytes)
