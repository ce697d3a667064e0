"""Divides rows at random so that each part has the classes in proportion."""

import numbers
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._util import Array, check_integer, counted
from ..data.dataset import Dataset

Split = tuple[Array, Array]  # the rows to grow on, and those to score on


def _places(labels: Array, random: np.random.RandomState) -> Array:
    """Each row's place in a deck that is sorted by class, and shuffled within each."""
    shuffled = random.permutation(len(labels))
    places = np.empty(len(labels), np.intp)
    places[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels))
    return places


def _split(held: Array) -> Split:
    return np.flatnonzero(~held), np.flatnonzero(held)


def hold_out(labels: Array, fraction: float, random: np.random.RandomState) -> Split:
    places = _places(labels, random)
    return _split(np.floor((places + 1) * fraction + 0.5) > np.floor(places * fraction + 0.5))


def deal_folds(labels: Array, n_folds: int, random: np.random.RandomState) -> list[Split]:
    """Unlike scikit-learn's, these take classes of any size. No fold is left empty."""
    folds = _places(labels, random) % n_folds
    return [_split(folds == fold) for fold in range(min(n_folds, len(labels)))]


def read_folds(cv: Any, dataset: Dataset, random: np.random.RandomState) -> list[Split]:
    """Read `cv`: a number of folds, a scikit-learn splitter, or (train, test) pairs of rows."""
    labels = dataset._strata
    if isinstance(cv, numbers.Real) or cv is None:
        if (n_folds := check_integer("cv", cv, 2)) > len(labels):
            raise ValueError(f"Cannot make {cv} folds of {counted(len(labels), 'row')}.")
        return deal_folds(labels, n_folds, random)
    if hasattr(cv, "split") and not isinstance(cv, str):
        place = np.arange(len(labels))
    else:
        place = np.full(dataset.n_rows, -1)
        place[slice(None) if dataset._rows is None else dataset._rows] = np.arange(len(labels))
    try:
        folds = [(place[train], place[test]) for train, test in check_cv(cv).split(labels, labels)]
    except ValueError as error:
        raise ValueError(f"{error} For groups, give cv as (train, test) pairs of rows.") from None
    except IndexError as error:
        raise ValueError(f"cv must give the numbers of rows: {error}.") from None
    folds = [(train[train >= 0], test[test >= 0]) for train, test in folds]
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise ValueError("cv must give folds that have both training and test rows.")
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("A fold of cv would score rows that it trains on.")
    return folds
