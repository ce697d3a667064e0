"""The grid of a partial dependence: its features, their values, and those values coded."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._util import Array, name_some
from ..data.schema import Schema
from ..data.tables import open_series

_N_VALUES = {1: 100, 2: 20}  # for each feature, by how many there are
_PERCENTILES = 5, 95
_TIME_TYPES = {"datetime": "M8[us]", "duration": "m8[us]"}


class Axis(NamedTuple):
    feature: int
    values: Any  # as the user knows them
    coded: Array


def read_axes(schema: Schema, matrix: Any, feature: Any, grid: Any) -> list[Axis]:
    is_listed = isinstance(feature, list | tuple)
    features = [_find(schema, own) for own in (feature if is_listed else [feature])]
    if len(features) not in _N_VALUES or len(set(features)) < len(features):
        raise ValueError(f"feature must be one feature or a pair of two, not {feature!r}.")
    grids = [None] * len(features) if grid is None else list(grid) if is_listed else [grid]
    if len(grids) != len(features):
        raise ValueError(
            "For a pair of features, grid must be a pair: the values of each, or None."
        )
    axes = []
    for j, values in zip(features, grids, strict=True):
        if values is None:
            column = matrix.csr[:, [j]].toarray() if hasattr(matrix, "csr") else matrix[:, j]
            values = _usual_values(schema, j, np.ravel(column), _N_VALUES[len(features)])
        axes.append(Axis(j, values, code_values(schema, j, values)))
    return axes


def _find(schema: Schema, feature: Any) -> int:
    names = schema.feature_names
    if isinstance(feature, str) and feature in names:
        return names.index(feature)
    if isinstance(feature, numbers.Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    raise ValueError(f"There is no feature {feature!r}; the model has {name_some(names)}.")


def code_values(schema: Schema, feature: int, values: Any) -> Array:
    if isinstance(values, str) or np.ndim(values) != 1 or not len(values):
        raise ValueError(f"A grid must be a list of values, not {values!r}.")
    return np.asarray(schema._coder.encode_column(feature, open_series(values)[0]), float)


def _usual_values(schema: Schema, feature: int, column: Array, n_values: int) -> Any:
    """The commonest categories; every number, if they are few; or else even steps."""
    distinct, counts = np.unique(known := column[np.isfinite(column)], return_counts=True)
    if not len(distinct):
        name = schema.feature_names[feature]
        raise ValueError(f"X has no value of {name!r} that the model knows. Give a grid.")
    if (categories := schema.categories[feature]) is not None:
        commonest = np.sort(distinct[np.argsort(-counts, kind="stable")[:n_values]])
        return [categories[int(code)] for code in commonest]
    if len(distinct) > n_values:
        low, high = np.percentile(known, _PERCENTILES)
        low, high = (low, high) if low < high else distinct[[0, -1]]
        distinct = np.unique(np.linspace(low, high, n_values, dtype=column.dtype))
    if unit := _TIME_TYPES.get(schema.kinds[feature]):
        return distinct.astype(np.int64).astype(unit)
    return distinct


def grid_points(axes: Sequence[Axis]) -> Array:
    """A column for each axis. The last one changes fastest."""
    coordinates = np.meshgrid(*(axis.coded for axis in axes), indexing="ij")
    return np.stack([own.ravel() for own in coordinates], 1)


def as_frame(schema: Schema, axes: Sequence[Axis], means: Array) -> Any:
    import pandas as pd

    indexes = [pd.Index(own.values, name=schema.feature_names[own.feature]) for own in axes]
    index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
    return pd.DataFrame(means, index, schema.classes.tolist() or [schema.target or "prediction"])
