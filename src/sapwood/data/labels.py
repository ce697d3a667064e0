"""Class labels, targets and row weights, checked and as arrays."""

from typing import Any

import numpy as np

from .._util import Array, counted, phrase
from .cells import Category, Cells, family
from .tables import open_series

# Gini squares the weights, and the squares must stay within float64.
_LEAST_TOTAL, _MOST_TOTAL = 1e-100, 1e100
# A total this close under the number of rows is rounding, or the slivers that C4.5 drops.
_LIGHT_TOLERANCE = 1e-5
_REGRESSORS = "DecisionTreeRegressor, RandomForestRegressor or a Dataset with task='regression'"


def _read_column(y: Any, n_rows: int) -> tuple[Cells, str | None, np.dtype[Any] | None]:
    if y is None:
        raise ValueError("Training requires y to be passed, but the target y is None.")
    cells, name, dtype = open_series(y)
    if len(cells.values) != n_rows:
        raise ValueError(f"X has {counted(n_rows, 'row')}, but y has {len(cells.values):,}.")
    if n_missing := int(np.count_nonzero(cells.missing)):
        raise ValueError(
            f"y is missing (None or NaN) in {counted(n_missing, 'row')} of {n_rows:,}. "
            "Drop those rows or label them."
        )
    return cells, name, dtype


def read_targets(y: Any, n_rows: int) -> tuple[Array, str | None]:
    """A regression's targets, and their name."""
    cells, name, _ = _read_column(y, n_rows)
    if cells.kind == "numeric":
        targets = cells.values.astype(float)
    elif cells.kind == "nominal" and not any(isinstance(level, str) for level in cells.levels):
        targets = np.array(cells.levels, float)[cells.values]
    else:
        found = f"text such as {cells.levels[0]!r}" if cells.levels else "times"
        raise ValueError(f"Regression needs numbers, but y holds {found}.")
    if max(targets.max(initial=0), -targets.min(initial=0)) > _MOST_TOTAL:
        raise ValueError(f"y must be finite, and within {_MOST_TOTAL} of zero.")
    return targets, name


def read_labels(y: Any, n_rows: int) -> tuple[Cells, str | None, np.dtype[Any] | None]:
    """The labels as a nominal column, with their name and NumPy type."""
    cells, name, dtype = _read_column(y, n_rows)
    if cells.kind in ("datetime", "duration"):
        raise ValueError(
            "Unknown label type: y holds times. Convert them to text to use as classes."
        )
    if cells.kind == "numeric" and cells.values.dtype.kind == "f":
        fractional = np.isinf(cells.values) | (cells.values != np.rint(cells.values))
        if fractional.any():
            raise ValueError(
                f"Unknown label type: y is continuous, with values such as "
                f"{cells.values[fractional][0]}. A classifier needs classes; for numbers, use "
                f"{phrase('regressors', _REGRESSORS)}."
            )
        dtype = dtype if dtype is not None and dtype.kind == "f" else None
    return cells.as_nominal(), name, dtype


def class_array(classes: list[Category], dtype: np.dtype[Any] | None) -> Array:
    """Sorted classes in the type that y had, so that predictions compare equal to it."""
    if dtype is not None and dtype.kind in "biufU":
        return np.array(classes, str if dtype.kind == "U" else dtype)
    return np.array(classes, object if isinstance(classes[0], str) else None)


def sort_classes(levels: list[Category]) -> list[Category]:
    if len({family(type(level)) for level in levels}) > 1:
        raise ValueError("The classes are of mixed types, so they have no order. Use one type.")
    return sorted(set(levels))


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold numbers.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        raise ValueError(
            f"sample_weight[{bad[0]}] is {weights[bad[0]]}; it must be finite and not negative."
        )
    return weights


def are_light(total_weight: float, n_rows: int) -> bool:
    """Whether weights have a mean under 1, as shares do, and so cannot be counts of rows."""
    return 0 < total_weight < n_rows * (1 - _LIGHT_TOLERANCE)


def check_total(weights: Array) -> None:
    if (heaviest := weights.max(initial=0)) == 0:
        raise ValueError("All weights are zero, which leaves no rows to train on.")
    if heaviest > _MOST_TOTAL or not _LEAST_TOTAL <= weights.sum() <= _MOST_TOTAL:
        raise ValueError(
            f"The weights must add up to between {_LEAST_TOTAL} and {_MOST_TOTAL}. Rescale them."
        )


def read_groups(groups: Any, n_rows: int) -> Array:
    """Each row's group, numbered in the order that they first appear."""
    import pandas as pd

    labels = groups.to_numpy() if hasattr(groups, "to_numpy") else np.asarray(groups, object)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"groups must have a label for each of {counted(n_rows, 'row')}, but its shape is "
            f"{labels.shape}."
        )
    numbers = pd.factorize(labels)[0]
    if n_missing := int(np.count_nonzero(numbers < 0)):
        raise ValueError(f"{counted(n_missing, 'row')} of {n_rows:,} must be given a group.")
    return np.asarray(numbers, np.int32)
