"""Chooses the nominal features whose splits are shrunk, as their values are too rare to trust."""

import numpy as np

from .._util import Array, name_some, option
from ..data.dataset import Dataset

# A value is rare in fewer rows than this.
_RARE_ROWS = 10
# With fewer rare values than this, the table is merely small.
_FEWEST_RARE_VALUES = 20
# The best subset is sought in an order of the categories for each class, at every node.
MOST_CATEGORIES_TIMES_CLASSES = 10_000_000


def shrunk_features(nominal_splits: str, dataset: Dataset, *, by_weight: bool) -> Array:
    """A boolean for each feature. With `by_weight`, a weight counts as that many rows."""
    n_categories = dataset.schema._n_categories
    if nominal_splits == "shrunk":
        return np.asarray(n_categories >= 0)
    shrunk = np.zeros(len(n_categories), bool)
    if nominal_splits == "auto":
        weights = dataset._weights if by_weight else None
        for j in np.flatnonzero(n_categories >= _FEWEST_RARE_VALUES).tolist():
            shrunk[j] = _is_mostly_rare(dataset._columns.count_rows(j, weights))
    return shrunk


def too_many_orders(dataset: Dataset) -> Array:
    """For each feature, whether the search for its best subset is past the limit."""
    n_classes = sum(len(own.classes) for own in dataset._schemas if len(own.classes) > 2)
    n_categories = np.minimum(dataset.schema._n_categories, len(dataset._labels), dtype=np.int64)
    return np.asarray(n_categories * n_classes > MOST_CATEGORIES_TIMES_CLASSES)


def check_orders(dataset: Dataset) -> None:
    if features := np.flatnonzero(too_many_orders(dataset)).tolist():
        names = [dataset.schema.feature_names[j] for j in features]
        raise ValueError(
            f"{option('nominal_splits', 'binary')} takes up to {MOST_CATEGORIES_TIMES_CLASSES:,} "
            f"categories times classes, and there are more in {name_some(names)}. "
            f"Use {option('nominal_splits', 'shrunk')}."
        )


def _is_mostly_rare(counts: Array) -> bool:
    rare = counts[(counts > 0) & (counts < _RARE_ROWS)]
    return bool(len(rare) >= _FEWEST_RARE_VALUES and 2 * rare.sum() > counts.sum())
