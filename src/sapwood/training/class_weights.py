"""Applies `class_weight` to the training rows, and to validation rows."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util import Array, check_number, name_some
from ..data.dataset import Dataset, Rows
from ..data.schema import Schema
from ..prune._rows import read_validation
from .settings import ClassWeight, GrowthSettings


def weigh_classes(dataset: Dataset, settings: GrowthSettings) -> Dataset:
    if settings.class_weight is None:
        return dataset
    both = zip(_factors_by_output(dataset, settings), dataset._all_labels, strict=True)
    factors = math.prod(own[labels] for own, labels in both)
    return dataset._reweighted(np.asarray(factors), settings.n_jobs)


def validation_rows(
    dataset: Dataset, settings: GrowthSettings, X_val: Any, y_val: Any
) -> Rows | None:
    """Weighted by class as the training rows will be."""
    schema = dataclasses.replace(dataset.schema, unknown=settings.unknown)
    rows = read_validation(schema, X_val, y_val)
    if rows is not None and settings.class_weight is not None:
        rows = rows._replace(weights=_factors_by_output(dataset, settings)[0][rows.labels])
        if not rows.weights.any():
            raise ValueError("class_weight is 0 for every class in y_val.")
    return rows


def class_factors(class_weight: ClassWeight, schema: Schema, counts: Array) -> Array:
    """Each class's weight. "balanced" evens out their `counts`."""
    classes = schema.classes.tolist()
    if isinstance(class_weight, str) and class_weight == "balanced":
        even = counts.sum() / np.count_nonzero(counts)
        return np.asarray(even / np.where(counts > 0, counts, even))
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced', a forest's 'balanced_subsample', or a dict by "
            f"class, not {class_weight!r}."
        )
    # A fold may lack a rare class, so a stray key is a mistake only if a class has no weight.
    strangers = [label for label in class_weight if label not in classes]
    if strangers and not class_weight.keys() >= set(classes):
        raise ValueError(
            f"class_weight has {name_some(strangers)}, but the classes are {name_some(classes)}."
        )
    return np.array(
        [check_number(f"class_weight[{c!r}]", class_weight.get(c, 1), 0) for c in classes]
    )


def _factors_by_output(dataset: Dataset, settings: GrowthSettings) -> list[Array]:
    """scikit-learn's forests balance the classes' weight, and its trees their rows."""
    schemas = dataset._schemas
    weights = dataset._weights if settings.algorithm == "forest" else None
    chosen = _weights_by_output(settings.class_weight, len(schemas))
    return [
        class_factors(own, schema, np.bincount(labels, weights, len(schema.classes)))
        for own, schema, labels in zip(chosen, schemas, dataset._all_labels, strict=True)
    ]


def _weights_by_output(class_weight: ClassWeight, n_outputs: int) -> list[ClassWeight]:
    if isinstance(class_weight, list | tuple) and (n_outputs > 1 or len(class_weight) == 1):
        if len(class_weight) != n_outputs:
            raise ValueError(
                "The number of elements in class_weight should match number of outputs. There are "
                f"{len(class_weight)}, and y has {n_outputs}."
            )
        return list(class_weight)
    if n_outputs > 1 and isinstance(class_weight, Mapping):
        raise ValueError("With several outputs, class_weight takes a list with a dict for each.")
    return [class_weight] * n_outputs
