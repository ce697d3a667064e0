"""Shapley values of a tree or forest: their baseline, and the sharing of rows by threads."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.predict.outline import Outline
from .._core.predict.predictor import Ensemble
from .._core.predict.shapley import Explainer
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, new_result, option, phrase
from ..data.schema import Schema

# A task takes its rows through every tree. It has whole vectors of them, and few enough that it
# holds little, yet enough to make up for the outlining of each tree.
_VECTOR_ROWS, _TASK_ROWS, _TASK_CELLS = 8, 512, 1 << 22


class ShapleyInput(NamedTuple):
    """The trees of a model, with what a branch weighs when its feature is not known."""

    schema: Schema
    ensemble: Ensemble
    leaf_weights: list[Array]  # of each tree's stored leaves
    tolerance: float  # a branch that weighs no more is empty
    hard: bool


def baseline(given: ShapleyInput) -> Array:
    outline = Outline(len(given.schema.kinds), given.hard)
    trees = zip(given.ensemble.packed, given.leaf_weights, strict=True)
    return np.asarray(np.mean([outline.expectation(*tree, given.tolerance) for tree in trees], 0))


def shapley_values(given: ShapleyInput, matrix: Any, expected: Array, n_jobs: int | None) -> Array:
    """By row, feature and class; a regression has one. `expected` is the baseline."""
    n_rows, n_features = len(matrix), len(given.schema.kinds)
    is_regression = given.schema._regression
    values = new_result((n_rows, n_features, len(expected)), "The Shapley values")
    # Probabilities add up to 1, which gives the last class's values from the others'. But C4.5
    # drops the slivers of a shared row.
    derives_last = not is_regression and not given.tolerance
    centre = float(expected[0]) if is_regression else 0.0
    team = Team(count_threads(n_jobs))
    step = _VECTOR_ROWS * math.ceil(n_rows / team.n_threads / _VECTOR_ROWS)
    step = max(min(step, _TASK_ROWS, _TASK_CELLS // n_features), _VECTOR_ROWS)
    refused: list[int] = []

    def explain(task: int, _thread: int) -> None:
        rows = slice(task * step, (task + 1) * step)
        if refused and min(refused) < rows.start:
            return
        explainer = Explainer(
            given.ensemble, given.leaf_weights, given.tolerance, given.hard, team.stop
        )
        own = values[rows]
        if (row := explainer.add(matrix[rows], own, len(expected) - derives_last, centre)) >= 0:
            refused.append(rows.start + row)
        own /= given.ensemble.n_trees
        if derives_last:
            own[:, :, -1] -= own[:, :, :-1].sum(2)

    team.run(explain, math.ceil(n_rows / step))
    if refused:
        row = phrase("unexplained row", f"The row at index {min(refused):,}")
        raise ValueError(
            f"{row} has a missing value that {option('missing', 'fractional')} shares between "
            "leaves. A hard vote on their mixture is not a sum over leaves, so it has no such "
            f"Shapley values. Train with {option('voting', 'soft')}, or another "
            f"{option('missing')}."
        )
    return values
