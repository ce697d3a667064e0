"""Divides rows at random so that each part has the classes in proportion."""

import heapq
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


def _shuffled_groups(groups: Array, random: np.random.RandomState) -> tuple[Array, Array]:
    """Each row's group's place in a random order, and the size of the group at each place."""
    _, numbers = np.unique(groups, return_inverse=True)
    places = random.permutation(numbers.max() + 1)[numbers]
    return places, np.bincount(places)


def hold_out_groups(groups: Array, fraction: float, random: np.random.RandomState) -> Split:
    """Whole groups, with as nearly that share of the rows as leaves some on each side."""
    places, sizes = _shuffled_groups(groups, random)
    if len(sizes) < 2:
        raise ValueError("All the rows are of one group, so none can be held out.")
    n_held = 1 + np.abs(sizes.cumsum()[:-1] - fraction * len(groups)).argmin()
    return _split(places < n_held)


def deal_groups(groups: Array, n_folds: int, random: np.random.RandomState) -> list[Split]:
    """Whole groups, the largest first, each to the fold that has the fewest rows so far."""
    places, sizes = _shuffled_groups(groups, random)
    if len(sizes) < n_folds:
        raise ValueError(f"Cannot make {n_folds} folds of {counted(len(sizes), 'group')}.")
    folds, filled = np.empty(len(sizes), np.intp), [(0, fold) for fold in range(n_folds)]
    for place in np.argsort(-sizes, kind="stable").tolist():
        n_rows, folds[place] = filled[0]
        heapq.heapreplace(filled, (n_rows + int(sizes[place]), filled[0][1]))
    return [_split(folds[places] == fold) for fold in range(n_folds)]


def read_folds(cv: Any, dataset: Dataset, random: np.random.RandomState) -> list[Split]:
    """Read `cv`: a number of folds, a scikit-learn splitter, or (train, test) pairs of rows."""
    labels = dataset._strata
    if isinstance(cv, numbers.Real) or cv is None:
        if (n_folds := check_integer("cv", cv, 2)) > len(labels):
            raise ValueError(f"Cannot make {cv} folds of {counted(len(labels), 'row')}.")
        if dataset._groups is not None:
            return deal_groups(dataset._groups, n_folds, random)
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
