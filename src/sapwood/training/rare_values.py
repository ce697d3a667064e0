"""Chooses the nominal features whose splits are shrunk, as their values are too rare to trust."""

import numpy as np

from .._util import Array, name_some, option
from ..data.dataset import Dataset
from .settings import GrowthSettings

# A value is rare in fewer rows than this.
_RARE_ROWS = 10
# With fewer rare values than this, the table is merely small.
_FEWEST_RARE_VALUES = 20
# The best subset is sought in an order of the categories for each class, at every node.
_MOST_CATEGORIES_TIMES_CLASSES = 10_000_000
# Grouping takes time as the cube of the categories at a node.
_MOST_GROUPED = 1024


def shrunk_features(dataset: Dataset, settings: GrowthSettings) -> Array:
    """A boolean for each feature. It refuses those with too many values for the kind of split."""
    n_categories, rule = dataset.schema._n_categories, settings.nominal_rule
    if rule == "shrunk":
        return np.asarray(n_categories >= 0)
    if rule == "grouped":
        _refuse(n_categories > _MOST_GROUPED, dataset, rule, f"{_MOST_GROUPED:,} categories")
    if rule == "binary" and settings.splitter == "best":
        limit = f"{_MOST_CATEGORIES_TIMES_CLASSES:,} categories times classes"
        _refuse(_has_too_many_orders(dataset), dataset, rule, limit)
    shrunk = np.zeros(len(n_categories), bool)
    if rule != "auto" or settings.algorithm == "id3":
        return shrunk
    weights = dataset._weights if settings.is_c45 else None  # which C4.5 takes as repeated rows
    for j in np.flatnonzero(n_categories >= _FEWEST_RARE_VALUES).tolist():
        shrunk[j] = _is_mostly_rare(dataset._count_rows(j, weights))
    if settings.nominal_kind == "binary":
        shrunk |= _has_too_many_orders(dataset)
    return shrunk


def _has_too_many_orders(dataset: Dataset) -> Array:
    """For each feature, whether the search for its best subset is past the limit."""
    n_classes = sum(len(own.classes) for own in dataset._schemas if len(own.classes) > 2)
    n_categories = np.minimum(dataset.schema._n_categories, len(dataset._labels), dtype=np.int64)
    return np.asarray(n_categories * n_classes > _MOST_CATEGORIES_TIMES_CLASSES)


def _refuse(is_past: Array, dataset: Dataset, rule: str, limit: str) -> None:
    if names := [dataset.schema.feature_names[j] for j in np.flatnonzero(is_past).tolist()]:
        raise ValueError(
            f"{option('nominal_splits', rule)} takes up to {limit}, and there are more in "
            f"{name_some(names)}. Use {option('nominal_splits', 'shrunk')}."
        )


def _is_mostly_rare(counts: Array) -> bool:
    rare = counts[(counts > 0) & (counts < _RARE_ROWS)]
    return bool(len(rare) >= _FEWEST_RARE_VALUES and 2 * rare.sum() > counts.sum())
