"""What a forest learns from the rows that each tree did not draw.

`in_bag` has a row for each tree, with a bit set for each row that it drew.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import r2_score

from .._core.predict.packed_tree import Packed
from .._core.predict.permutation_importance import added_errors
from .._core.predict.predictor import Ensemble
from .._core.table.sparse_rows import SparseRows
from .._core.util.thread_team import Team, count_threads
from .._util import Array, counted, warn
from ..data.dataset import Dataset
from ..models.forest import Forest


class TrainingRows(NamedTuple):
    """What an estimator keeps for out-of-bag quantiles. Pickles name this class."""

    matrix: Any  # of the rows that have weight: a NumPy or a SciPy array
    targets: Array
    places: Array | None  # theirs among the given rows, unless all have weight
    n_given: int
    in_bag: dict[tuple[int, ...], Array]  # by a tree's `Draw`

    @classmethod
    def of(cls, dataset: Dataset, draws: Sequence[tuple[int, ...]], in_bag: Array) -> Self:
        matrix, bags = dataset._matrix(), dict(zip(draws, in_bag, strict=True))
        matrix = getattr(matrix, "csr", matrix)
        return cls(matrix, dataset._labels, dataset._rows, dataset.n_rows, bags)

    def quantiles(
        self, forest: Forest, draws: Sequence[tuple[int, ...]], levels: Any, n_jobs: int | None
    ) -> Array:
        """Of the rows that have weight."""
        matrix: Any = self.matrix
        if not isinstance(matrix, np.ndarray):
            matrix = SparseRows(matrix)
        in_bag = np.array([self.in_bag[draw] for draw in draws])
        found = forest._quantiles(matrix, levels, n_jobs, in_bag)
        _warn_of_unscored(found)
        return found


def among_given(values: Array, places: Array | None, n_given: int) -> Array:
    """With NaN for the rows of weight 0."""
    if places is None:
        return values
    spread = np.full((n_given, values.shape[1]), np.nan)
    spread[places] = values
    return spread


def _warn_of_unscored(values: Array) -> None:
    if n_unscored := int(np.isnan(values[:, 0]).sum()):
        warn(
            f"Every tree drew {counted(n_unscored, 'row')}, which the out-of-bag score "
            "leaves out. Use more trees."
        )


def score_out_of_bag(
    forest: Forest,
    dataset: Dataset,
    in_bag: Array,
    metric: Callable[[Array, Array], float] | None,
    n_jobs: int | None,
) -> dict[str, Any]:
    votes = forest._probabilities(dataset._matrix(), n_jobs, in_bag)
    scored = ~np.isnan(votes[:, 0])
    _warn_of_unscored(votes)
    truth, answers = dataset._labels[scored], forest._answers(votes[scored])
    if not (regression := forest.schema._regression):
        truth = forest.classes[truth]
    if len(truth) <= regression:
        score = np.nan
    elif metric is not None:
        score = metric(truth, answers)
    else:
        score = float(r2_score(truth, answers) if regression else np.mean(truth == answers))
    votes = among_given(votes, dataset._rows, dataset.n_rows)
    if regression:
        return {"oob_score_": score, "oob_prediction_": votes[:, 0]}
    return {"oob_score_": score, "oob_decision_function_": votes}


def permutation_importances(
    trees: Sequence[Packed], dataset: Dataset, in_bag: Array, seeds: Array, n_jobs: int | None
) -> Array:
    """The mean rise in a tree's error when a feature is shuffled among its out-of-bag rows."""
    matrix, team = np.ascontiguousarray(dataset._matrix()), Team(count_threads(n_jobs))
    losses: dict[int, Array] = {}

    def shuffle(index: int, _thread: int) -> None:
        drawn = np.unpackbits(in_bag[index], count=len(matrix), bitorder="little")
        if len(rows := np.flatnonzero(drawn == 0)):
            tree, labels = Ensemble([trees[index]]), dataset._labels[rows].astype(float)
            losses[index] = added_errors(
                tree, matrix[rows], labels, dataset.schema._regression, seeds[index], team.stop
            )

    team.run(shuffle, len(trees))
    if not losses:
        warn("Every tree drew every row, so there is no out-of-bag importance. Use more trees.")
        return np.full(matrix.shape[1], np.nan)
    return np.asarray(np.mean([losses[index] for index in sorted(losses)], 0))
