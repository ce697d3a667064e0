"""Makes the `Dataset` that a fit grows on from what the user gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from .._util import warn
from ..data.borrowed import BorrowedDataset
from ..data.dataset import Dataset
from ..data.identifiers import find_identifiers, note_identifiers
from ..data.named_target import split_off_groups
from ..data.schema import Schema
from .settings import GrowthSettings


def training_rows(
    settings: GrowthSettings,
    X: Any,
    y: Any,
    sample_weight: Any,
    earlier: Sequence[Schema] = (),
    *,
    borrows: bool = False,
) -> Dataset:
    """Without identifiers, and for a stand-in without unused classes.

    `earlier` has the schema of each output of the model that the fit adds to. A caller that
    `borrows` the table must keep neither the dataset nor its columns.
    """
    dataset = read_dataset(settings, X, y, sample_weight, borrows=borrows)
    if earlier:  # with a warm start, a column is whatever it was for the earlier trees
        identifiers = dataset.schema._identifiers_of(earlier[0])
    else:
        identifiers = find_identifiers(dataset, settings.nominal_rule)
    note_identifiers([dataset.schema.feature_names[j] for j in identifiers])
    dataset = dataset._emptied(identifiers)
    return dataset._without_unused_classes(but=earlier) if settings.is_stand_in else dataset


def forest_rows(
    settings: GrowthSettings,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    earlier: Sequence[Schema] = (),
    *,
    borrows: bool = True,
) -> Dataset:
    """As `training_rows`. `groups` may name a column of a frame or a source, as `y` may."""
    if isinstance(groups, str):
        (X, groups), y, sample_weight = split_off_groups(X, y, sample_weight, groups), None, None
    dataset = training_rows(settings, X, y, sample_weight, earlier, borrows=borrows)
    return dataset._with_groups(groups)


def read_dataset(
    settings: GrowthSettings, X: Any, y: Any, sample_weight: Any, *, borrows: bool = False
) -> Dataset:
    """All that was given. `X` is a table, or a `Dataset` already."""
    if not isinstance(X, Dataset):
        dataset = (BorrowedDataset if borrows else Dataset)(
            X,
            y,
            sample_weight=sample_weight,
            categorical_features=settings.categorical_features,
            task=settings.task,
            n_jobs=settings.n_jobs,
        )
        if isinstance(dataset, BorrowedDataset):
            is_random, may_raise_subtrees = (
                settings.splitter == "random",
                settings.pruner is not None,
            )
            dataset.needs_values = settings.is_c45 or is_random or may_raise_subtrees
        if not dataset._later and _is_column_vector(y):
            warn(
                "A column-vector y was passed when a 1d array was expected.", DataConversionWarning
            )
    elif y is not None or settings.categorical_features is not None:
        raise ValueError("A Dataset has its own y and categorical_features; give them to it.")
    elif X.schema.task != settings.task:
        raise ValueError(f"This estimator needs a Dataset made with task={settings.task!r}.")
    else:
        dataset = X._with_sample_weight(sample_weight, settings.n_jobs)
    if dataset._later and not settings.is_stand_in:
        raise ValueError(
            f"y should be a 1d array of labels, but it has {len(dataset._later) + 1} columns. "
            "DecisionTreeClassifier and the forests take several outputs."
        )
    return dataset


def check_dense(dataset: Dataset, taker: str) -> None:
    if dataset._is_sparse:
        raise ValueError(f"{taker} does not take a sparse X. Use X.toarray().")


def _is_column_vector(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return np.ndim(y[0]) == 1
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2
