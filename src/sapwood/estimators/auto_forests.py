"""The estimators of the self-tuning forest."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import pandas as pd

from .._progress import showing_progress
from .._util import Array, check_choice
from ..training.auto_forest import fit_auto
from ..training.rows import forest_rows
from ..training.tuning import USUAL_TREES
from .base import Classifier, bagging_of, settings_of
from .base_forest import BaseForest, set_forest
from .forests import RegressionForest
from .trees import DecisionTreeClassifier

# Those of the default forest, which it is on a handful of rows.
_DEFAULTS = {"algorithm": "forest", "nominal_splits": "shrunk"}


class AutoForest(BaseForest):
    n_estimators: int | str
    tuning_: pd.DataFrame

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on what `RandomForestClassifier.fit` takes. A source is read whole."""
        if counts_trees := isinstance(self.n_estimators, str):
            check_choice("n_estimators, if text,", self.n_estimators, ("auto",))
        settings = settings_of(self)
        bagging = bagging_of(self, n_estimators=USUAL_TREES if counts_trees else self.n_estimators)
        with showing_progress(bool(bagging.verbose)):
            with_random_cuts = dataclasses.replace(settings, splitter="random")
            dataset = forest_rows(with_random_cuts, X, y, sample_weight, groups)
            fitted = fit_auto(dataset, settings, bagging, counts_trees=counts_trees)
        return set_forest(self, fitted)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


class AutoForestClassifier(Classifier, AutoForest):
    """A forest that chooses its kinds of tree, their node sizes and their number, out of bag.

    It also calibrates its probabilities. With under 1,500 rows most of its trees are the default
    forest's, and with under 100 it is that forest.

    Parameters
    ----------
    n_estimators : "auto" or int, default="auto"
        "auto" is enough for a loss about 1% above an endless forest's, but from 30 to 150.
    max_time : float, optional
        Seconds after which no tree is begun. It then chooses among the kinds that it has tried.
    class_weight : dict or "balanced", optional
        Every choice is then made for the weighted rows.
    oob_score : bool or callable, default=False
        The score is a little optimistic, since the same rows have tuned the forest.

    The other parameters and the attributes are `RandomForestClassifier`'s.

    Attributes
    ----------
    tuning_ : DataFrame
        For each kind of tree: its `splitter`, `max_features` and `min_samples_split`; the squared
        `loss` that 100 such trees would have; and its `share` and `n_trees` in the forest.

    Examples
    --------
    >>> from sapwood import AutoForestClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> AutoForestClassifier(random_state=0).fit(X, y).predict([["rain"]]).tolist()
    ['no']
    """

    _fixed_settings: ClassVar = _DEFAULTS | {"criterion": "gini", "max_features": "sqrt"}
    _member_class = DecisionTreeClassifier

    oob_decision_function_: Array

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        max_time: float | None = None,
        oob_score: bool | Callable[[Array, Array], float] = False,
        oob_importance: bool = False,
        class_weight: Any = None,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_time = max_time
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.class_weight = class_weight
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class AutoForestRegressor(RegressionForest, AutoForest):
    """A regression forest that tunes itself. See `AutoForestClassifier`.

    `keep_targets` and `quantile_pool` are `RandomForestRegressor`'s.

    Examples
    --------
    >>> from sapwood import AutoForestRegressor
    >>> X, y = [[k] for k in range(200)], [k // 100 for k in range(200)]
    >>> AutoForestRegressor(random_state=0).fit(X, y).predict([[190]]).round(1).tolist()
    [1.0]
    """

    _fixed_settings: ClassVar = _DEFAULTS | {"criterion": "squared_error"}

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        max_time: float | None = None,
        oob_score: bool | Callable[[Array, Array], float] = False,
        oob_importance: bool = False,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
        keep_targets: bool = False,
        quantile_pool: int | str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_time = max_time
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.keep_targets = keep_targets
        self.quantile_pool = quantile_pool
