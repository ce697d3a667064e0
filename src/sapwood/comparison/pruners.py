"""Cross-validates the pruners side by side."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from .._util import PathLike, each_warning_once
from ..data.dataset import Dataset
from ..estimators.base import settings_of
from ..estimators.base_tree import BatchTree
from ..prune._base import Pruner
from ..prune._folds import read_folds
from ..prune._names import PRUNERS, find_pruner
from ..training.class_weights import weigh_classes
from ..training.rows import training_rows
from ..training.settings import GrowthSettings
from ..training.tree import TreeTraining
from .chart import check_chart, draw_chart


def compare_pruners(
    estimator: BatchTree,
    X: Any,
    y: Any = None,
    cv: Any = 10,
    *,
    pruners: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    chart: PathLike | None = None,
) -> pd.DataFrame:
    """Cross-validate a single-tree estimator with each pruner, and with none.

    A fold's pruners share the trees that they can. Those that hold rows out take them from the
    fold's training rows, so none sees the rows that score it.

    Parameters
    ----------
    estimator : C45Classifier, ID3Classifier or DecisionTreeClassifier
        It is not changed, and its own `pruner` is not used.
    X, y, sample_weight
        As for `fit`. Accuracy is weighted by `sample_weight`.
    cv : int, scikit-learn splitter, or (train, test) pairs of row numbers, default=10
        A number gives that many shuffled, stratified folds.
    pruners : sequence or mapping by name, optional
        Names or pruner objects. By default each pruner with its defaults, and greedy REP.
    random_state : int or RandomState, default=0
        Seeds the folds, and the estimator if it has no seed.
    chart : path, optional
        Draw size against accuracy in this file, such as "pruners.png". Needs matplotlib.

    Returns
    -------
    DataFrame
        A row for "none" and for each pruner, with the folds' mean `leaves` and `depth`, the
        `accuracy` on all held-out rows together, its `standard_error` among the folds, and the
        `seconds` that one fit would take.
    """
    if not isinstance(estimator, BatchTree) or not is_classifier(estimator):
        raise ValueError(
            f"compare_pruners takes a C45Classifier, ID3Classifier or DecisionTreeClassifier, "
            f"not {estimator!r}."
        )
    contestants = name_pruners(pruners)
    if chart is not None:
        check_chart(chart)
    random, settings = check_random_state(random_state), settings_of(clone(estimator))
    dataset = training_rows(settings, X, y, sample_weight)
    if dataset._later:
        raise ValueError("compare_pruners takes one output, and y has several.")
    folds = read_folds(cv, dataset, random)
    settings = seeded(settings, random)
    scores = np.empty((len(folds), len(contestants), 4))
    with each_warning_once():
        for fold, (train, test) in enumerate(folds):
            seen, unseen = dataset._split(train, test, settings.n_jobs)
            training = shared_training(seen, settings)
            for place, pruner in enumerate(contestants.values()):
                start = time.perf_counter() + training.seconds_saved
                tree = training.fit(pruner).tree
                seconds = time.perf_counter() + training.seconds_saved - start
                predicted = tree._classify(unseen.coded_by(tree.schema).matrix, settings.n_jobs)
                right = unseen.weights[predicted == unseen.labels].sum()
                scores[fold, place] = tree.n_leaves, tree.depth, right, seconds
    leaves, depth, _, seconds = scores.mean(0).T
    rights, held = scores[:, :, 2], np.array([dataset._weights[test].sum() for _, test in folds])
    accuracy = rights.sum(0) / held.sum()
    if len(folds) > 1:
        variance = (rights / held[:, None]).var(0, ddof=1) / len(folds)
    else:
        variance = accuracy * (1 - accuracy) / len(folds[0][1])
    columns = {"leaves": leaves, "depth": depth, "accuracy": accuracy}
    columns |= {"standard_error": np.sqrt(variance), "seconds": seconds}
    table = pd.DataFrame(columns, pd.Index(list(contestants), name="pruner"))
    if chart is not None:
        draw_chart(table, chart)
    return table


def seeded(settings: GrowthSettings, random: np.random.RandomState) -> GrowthSettings:
    if settings.random_state is not None:
        return settings
    return dataclasses.replace(settings, random_state=random.randint(2**31))


def shared_training(dataset: Dataset, settings: GrowthSettings) -> TreeTraining:
    """Some of the pruners read weights as counts, and all must prune the same trees."""
    return TreeTraining(weigh_classes(dataset._as_counts(), settings), settings, shared=True)


def name_pruners(given: Any, regression: bool = False) -> dict[str, Pruner | None]:
    if given is None:
        given = [name for name, kind in PRUNERS.items() if kind._regresses or not regression]
        given.append("rep_greedy")
    if not isinstance(given, Mapping):
        if isinstance(given, str) or not np.iterable(given):
            raise ValueError(f"pruners must be a sequence or a mapping by name, not {given!r}.")
        given = {str(pruner): pruner for pruner in given if pruner is not None}
    if given.get("none") is not None:
        raise ValueError("The name 'none' is the unpruned tree's. Give the pruner another.")
    return {"none": None} | {name: find_pruner(pruner) for name, pruner in given.items()}
