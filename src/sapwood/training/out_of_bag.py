"""What a forest learns from the rows that each tree did not draw.

`in_bag` has a row for each tree, with a bit set for each row that it drew.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import r2_score

from .._core.predict.permutation_importance import added_errors
from .._core.predict.predictor import Ensemble
from .._core.table.sparse_rows import SparseRows
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, counted, name_some, option, warn
from ..data.dataset import Dataset
from ..models.calibration import calibrate
from ..models.forest import Forest
from ..models.multi_output import joint_ensemble, side_by_side, votes_by_output
from .loss_curve import loss_curve
from .settings import Bagging, GrowthSettings, random_stream
from .tiny_targets import magnification

# A class, or the weight, must have this share of the coverage that the rows have as a whole.
_FAIR_COVERAGE = 0.9
_DECODED_CELLS, _BYTE_ROWS = 1 << 22, 8


class TrainingRows(NamedTuple):
    """What an estimator keeps for out-of-bag quantiles."""

    matrix: Any  # of the rows that have weight: a NumPy or a SciPy array
    targets: Array
    places: Array | None  # theirs among the given rows, unless all have weight
    n_given: int
    draws: list[tuple[int, ...]]  # of the trees of that fit
    in_bag: Array

    @classmethod
    def of(cls, dataset: Dataset, draws: Sequence[tuple[int, ...]], in_bag: Array) -> Self:
        matrix = dataset._matrix()
        matrix = getattr(matrix, "csr", matrix)
        return cls(matrix, dataset._labels, dataset._rows, dataset.n_rows, list(draws), in_bag)

    def quantiles(
        self, forest: Forest, draws: Sequence[tuple[int, ...]], levels: Any, n_jobs: int | None
    ) -> Array:
        """Of the rows that have weight, by trees that were all of that fit."""
        matrix: Any = self.matrix
        if not isinstance(matrix, np.ndarray):
            matrix = SparseRows(matrix)
        place = {draw: index for index, draw in enumerate(self.draws)}
        in_bag = self.in_bag[[place[draw] for draw in draws]]
        found = forest._quantiles(matrix, levels, n_jobs, in_bag)
        _warn_of_unscored(int(np.isnan(found[:, 0]).sum()))
        return found


def among_given(values: Array, places: Array | None, n_given: int) -> Array:
    """With NaN for the rows of weight 0."""
    if places is None:
        return values
    spread = np.full((n_given, *values.shape[1:]), np.nan)
    spread[places] = values
    return spread


def _warn_of_unscored(n_unscored: int) -> None:
    if n_unscored:
        warn(
            f"Every tree drew {counted(n_unscored, 'row')}, which the out-of-bag figures leave "
            "out. Use more trees."
        )


def out_of_bag_facts(
    outputs: Sequence[Forest],
    dataset: Dataset,
    in_bag: Array,
    settings: GrowthSettings,
    bagging: Bagging,
) -> dict[str, Any]:
    """The estimator's attributes that `oob_score` and `oob_importance` ask for."""
    facts: dict[str, Any] = {}
    if not bagging.oob_score and not bagging.oob_importance:
        return facts
    is_fair = _covers_fairly(dataset, in_bag)
    if bagging.oob_score:
        metric = bagging.oob_score if callable(bagging.oob_score) else None
        facts |= _score(outputs, dataset, in_bag, metric, settings.n_jobs)
        if not is_fair:
            facts["oob_score_"] = np.nan
        elif len(outputs) == 1:
            facts["_oob_curve"] = loss_curve(outputs[0], dataset, in_bag, settings.n_jobs)
    if bagging.oob_importance and is_fair:
        facts["oob_importances_"] = _importances(outputs[0], dataset, in_bag, settings)
    elif bagging.oob_importance:
        facts["oob_importances_"] = np.full(len(dataset.schema.kinds), np.nan)
    return facts


def _covers_fairly(dataset: Dataset, in_bag: Array) -> bool:
    """Whether the rows that some tree left out can stand for all. If not, it warns why.

    Rows are drawn in proportion to their weight, so every tree draws the heavy ones.
    """
    always_drawn = np.bitwise_and.reduce(in_bag)
    scored = np.unpackbits(always_drawn, count=len(dataset._labels), bitorder="little") == 0
    if scored.all():
        return True
    weights = dataset._weights
    is_even = weights.min() == weights.max()
    classes = _slighted_classes(dataset, scored, 0 if is_even else _FAIR_COVERAGE)
    lacks_heavy_rows = weights[scored].sum() / weights.sum() < _FAIR_COVERAGE * scored.mean()
    if scored.any() and not classes and not lacks_heavy_rows:
        _warn_of_unscored(int(np.count_nonzero(~scored)))
        return True
    which = f"rows of the class {name_some(classes)}" if classes else "of the heavy rows"
    if is_even:
        remedy = "Use more trees."
    elif classes:
        remedy = f"Use {option('class_weight', 'balanced_subsample')}, or cross-validate."
    else:
        remedy = "Cross-validate instead."
    cause = f"Every tree drew too many {which}" if scored.any() else "Every tree drew every row"
    warn(f"{cause}, so there is no out-of-bag figure. {remedy}")
    return False


def _slighted_classes(dataset: Dataset, scored: Array, fair_share: float) -> list[Any]:
    """Those whose share of scored rows is no more than `fair_share` of that of all the rows."""
    if dataset.schema._regression:
        return []
    found = []
    for schema, labels in zip(dataset._schemas, dataset._all_labels, strict=True):
        n_rows = np.bincount(labels, minlength=len(schema.classes))
        n_scored = np.bincount(labels, scored, len(schema.classes))
        is_slighted = (n_rows > 0) & (n_scored <= fair_share * scored.mean() * n_rows)
        found += schema.classes[is_slighted].tolist()
    return found


def _votes(
    outputs: Sequence[Forest], dataset: Dataset, in_bag: Array, n_jobs: int | None
) -> list[Array]:
    """By output. A large table is decoded a part at a time, each of whole bytes of `in_bag`."""
    joint, n_rows = joint_ensemble(outputs), len(dataset._labels)
    step = _BYTE_ROWS * (_DECODED_CELLS // len(dataset.schema.kinds) // _BYTE_ROWS + 1)
    if n_rows <= step or dataset._is_sparse:
        return votes_by_output(outputs, joint, dataset._matrix(), n_jobs, in_bag)
    votes = [np.empty((n_rows, len(output.schema.classes) or 1)) for output in outputs]
    for start in range(0, n_rows, step):
        matrix = dataset._decode(np.arange(start, min(start + step, n_rows)))
        bags = in_bag[:, start // _BYTE_ROWS : (start + step) // _BYTE_ROWS].copy()
        found = votes_by_output(outputs, joint, matrix, n_jobs, bags)
        for own, part in zip(votes, found, strict=True):
            own[start : start + step] = part
    return votes


def _score(
    outputs: Sequence[Forest],
    dataset: Dataset,
    in_bag: Array,
    metric: Callable[[Array, Array], float] | None,
    n_jobs: int | None,
) -> dict[str, Any]:
    """With several outputs, a row is right if all its classes are, and R squared is their mean."""
    regression = dataset.schema._regression
    votes = _votes(outputs, dataset, in_bag, n_jobs)
    scored = ~np.isnan(votes[0][:, 0])
    truths, answers = [], []
    for forest, own, labels in zip(outputs, votes, dataset._all_labels, strict=True):
        truths.append(labels[scored] if regression else forest.classes.take(labels[scored]))
        answers.append(forest._answers(own)[scored])
    if len(outputs) == 1:
        truth, answer, joined = truths[0], answers[0], calibrate(votes[0], outputs[0].power)
    else:
        truth, answer, joined = side_by_side(truths), side_by_side(answers), np.stack(votes, -1)
    fewest_rows = 2 if regression else 1  # R squared needs a variance
    if len(truth) < fewest_rows:
        score = np.nan
    elif metric is not None:
        score = metric(truth, answer)
    elif regression:
        factor = magnification(truth)
        score = float(r2_score(truth * factor, answer * factor))
    else:
        score = float((truth == answer).reshape(len(truth), -1).all(1).mean())
    joined = among_given(joined, dataset._rows, dataset.n_rows)
    if regression:
        return {"oob_score_": score, "oob_prediction_": joined[:, 0]}
    return {"oob_score_": score, "oob_decision_function_": joined}


def _importances(
    forest: Forest, dataset: Dataset, in_bag: Array, settings: GrowthSettings
) -> Array:
    """The mean rise in a tree's error when a feature is shuffled among its out-of-bag rows.

    Some tree must have one.
    """
    trees = forest._ensemble.packed
    seeds = random_stream(settings.random_state).randint(2**32, size=len(trees), dtype="u4")
    matrix, team = np.ascontiguousarray(dataset._matrix()), Team(count_threads(settings.n_jobs))
    losses: dict[int, Array] = {}

    def shuffle(index: int, _thread: int) -> None:
        drawn = np.unpackbits(in_bag[index], count=len(matrix), bitorder="little")
        if len(rows := np.flatnonzero(drawn == 0)):
            tree, labels = Ensemble([trees[index]]), dataset._labels[rows].astype(float)
            losses[index] = added_errors(
                tree, matrix[rows], labels, dataset.schema._regression, seeds[index], team.stop
            )

    team.run(shuffle, len(trees))
    return np.asarray(np.mean([losses[index] for index in sorted(losses)], 0))
