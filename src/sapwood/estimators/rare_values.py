"""Warns when trees rest on a nominal column whose values are too rare to learn from."""

from typing import Any

import numpy as np

from .._util import DataWarning, name_some, option, warn
from ..data.dataset import Dataset
from ..models.importances import model_importances

# A value is rare in fewer rows than this.
_RARE_ROWS = 10
# With fewer rare values than this, the table is merely small.
_FEWEST_RARE_VALUES = 50
# Trees rest on a feature that has this share of the importance, by a forest's first few.
_LEAST_IMPORTANCE, _TREES_ASKED = 0.1, 3


def warn_of_rare_values(nominal_splits: str, dataset: Dataset, model: Any) -> None:
    if nominal_splits == "shrunk" or not (suspects := _mostly_rare(dataset)):
        return
    shares = model_importances(model, _TREES_ASKED)
    relied_on = [j for j in suspects if shares[j] >= _LEAST_IMPORTANCE]
    if names := [dataset.schema.feature_names[j] for j in relied_on]:
        warn(
            f"The model rests on {name_some(names)}, where most rows have a value that occurs "
            f"under {_RARE_ROWS} times, so it may have fitted noise. Use a forest with "
            f"{option('nominal_splits', 'shrunk')}, or leave such a column out.",
            DataWarning,
        )


def _mostly_rare(dataset: Dataset) -> list[int]:
    """The features in which over half of the known cells have rare values, but for identifiers."""
    found = []
    for j in np.flatnonzero(dataset.schema._n_categories >= _FEWEST_RARE_VALUES).tolist():
        counts = dataset._columns.count_rows(j)
        rare = counts[(counts > 0) & (counts < _RARE_ROWS)]
        if len(rare) >= _FEWEST_RARE_VALUES and 2 * rare.sum() > counts.sum():
            found.append(j)
    return [j for j in found if j not in dataset._identifiers]
