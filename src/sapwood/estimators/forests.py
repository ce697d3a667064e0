"""The estimators of random forests and of extra trees."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .._util import Array
from ..training.constraints import warn_if_friedman
from ..training.out_of_bag import TrainingRows, among_given
from .base import Classifier, Regressor
from .base_forest import BaseForest, current_forest, one_output
from .trees import DecisionTreeClassifier, DecisionTreeRegressor


class RandomForestClassifier(Classifier, BaseForest):
    """Breiman's random forest (2001), with scikit-learn's defaults but on all cores.

    Parameters
    ----------
    n_estimators : int, default=100
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features each node draws. It draws more if none of them can split it.
    bootstrap : bool, default=True
        Each tree draws rows with replacement, in proportion to their weight.
    max_samples : int or float, optional
        The number of draws, or their ratio to the total weight. By default the number of rows.
        With few, only the rows that are drawn are coded, and a large source is read in passes.
    max_time : float, optional
        Seconds from the start of `fit`, after which no tree is begun but the first. The trees that
        are kept are the first of the whole forest, and `warm_start` can add the rest.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by accuracy, or by a function of the
        true and the predicted classes.
    oob_importance : bool, default=False
        Measure each feature's permutation importance on the rows that a tree did not draw.
    voting : {"soft", "hard"}, default="soft"
        Average the trees' probabilities, or count their votes.
    n_jobs : int or None, default=-1
        Threads for training and prediction. The results do not depend on it.
    verbose : int, default=0
        Show progress bars on standard error.
    warm_start : bool, default=False
        Keep the last fit's trees, and add to them up to `n_estimators`. The rows may have other
        categories and classes. After Ctrl-C, the estimator keeps the trees that were finished.
    class_weight : dict, "balanced" or "balanced_subsample", optional
    nominal_splits : {"shrunk", "binary", "multiway", "grouped"}, default="shrunk"
        "shrunk" judges a category by the part of its effect that is likely to be real, so text
        with thousands of values needs no encoding. It never tests an identifier. "binary" takes the
        best two sets on the training rows.

    The other parameters are `DecisionTreeClassifier`'s.

    Attributes
    ----------
    model_ : Forest, or MultiOutput if y has several columns
    estimators_ : list of DecisionTreeClassifier
        Made when first asked for. Changing the list, or refitting a member, changes `model_`.
    estimators_samples_ : list of ndarray
        The rows that each tree drew, sorted. Made from the seeds when asked for.
    oob_score_ : float
        NaN, as are the importances, if every tree drew a class's rows or the heavy ones.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        NaN for a row that every tree drew, or that has weight 0. A fit in passes has none, and
        measures its other out-of-bag figures on 100,000 rows.
    oob_importances_ : ndarray of shape (n_features,)
        The mean rise in half a tree's Brier score when the feature is shuffled. Where its
        probabilities are 0 or 1, that is the accuracy that it loses.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.

    Examples
    --------
    >>> from sapwood import RandomForestClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([["rain"]]).tolist()
    ['no']
    """

    _member_class = DecisionTreeClassifier

    oob_decision_function_: Array

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        max_time: float | None = None,
        oob_score: bool | Callable[[Array, Array], float] = False,
        oob_importance: bool = False,
        voting: str = "soft",
        class_weight: Any = None,
        missing: str = "best_side",
        nominal_splits: str = "shrunk",
        feature_costs: Any = None,
        cost_rule: str = "tan",
        cost_weight: float = 1.0,
        chi2_alpha: float | None = None,
        chi2_correction: bool = False,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
        warm_start: bool = False,
        monotonic_cst: Any = None,
        min_row_share: float = 0.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.max_time = max_time
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.voting = voting
        self.class_weight = class_weight
        self.missing = missing
        self.nominal_splits = nominal_splits
        self.feature_costs = feature_costs
        self.cost_rule = cost_rule
        self.cost_weight = cost_weight
        self.chi2_alpha = chi2_alpha
        self.chi2_correction = chi2_correction
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.warm_start = warm_start
        self.monotonic_cst = monotonic_cst
        self.min_row_share = min_row_share


class RegressionForest(Regressor, BaseForest):
    _member_class = DecisionTreeRegressor

    oob_prediction_: Array
    quantile_pool_: int

    def predict(self, X: Any, *, return_std: bool = False) -> Any:
        """Each row's value; with `return_std`, also the standard deviation of the trees' values."""
        if not return_std:
            return super().predict(X)
        return one_output(self, "return_std").predict(X, return_std=True, n_jobs=self.n_jobs)

    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        """For each row, these quantiles of its target, such as `[0.05, 0.5, 0.95]`."""
        forest = current_forest(self).outputs[0]  # one of several has kept no targets
        return forest.predict_quantiles(X, quantiles, n_jobs=self.n_jobs)

    def oob_quantiles(self, quantiles: Any) -> Array:
        """The same for each training row, from the trees that did not draw it.

        A row that every tree drew, or that has weight 0, gets NaN.
        """
        found, rows = self._oob_quantiles(quantiles)
        return among_given(found, rows.places, rows.n_given)

    def oob_coverage(self, low: float, high: float) -> float:
        """The share of training rows whose target lies from one out-of-bag quantile to another."""
        bounds, rows = self._oob_quantiles([low, high])
        if low > high:
            raise ValueError(f"low must not be above high, and {low} is above {high}.")
        scored = ~np.isnan(bounds[:, 0])
        targets, (least, most) = rows.targets[scored], bounds[scored].T
        return float(np.mean((least <= targets) & (targets <= most))) if scored.any() else np.nan

    def _oob_quantiles(self, quantiles: Any) -> tuple[Array, TrainingRows]:
        fitted = current_forest(self)
        rows = fitted.training_rows
        if rows is None or not set(rows.draws) >= set(fitted.draws):
            raise ValueError(
                "Out-of-bag quantiles need trees that were grown with keep_targets=True and "
                "bootstrap=True, on a table in memory."
            )
        return rows.quantiles(fitted.outputs[0], fitted.draws, quantiles, self.n_jobs), rows


class RandomForestRegressor(RegressionForest):
    """A random forest of regression trees, with scikit-learn's defaults but on all cores.

    The parameters and attributes are `RandomForestClassifier`'s, less those that need classes.
    `oob_score_` is R squared, `oob_prediction_` has each row's value, and `oob_importances_` the
    rise in mean squared error. It has two more:

    Parameters
    ----------
    keep_targets : bool, default=False
        Keep each leaf's training targets, for `predict_quantiles`. The saved model then holds
        those targets, and the estimator the training rows too.
    quantile_pool : "auto" or int, default="auto"
        A row takes the targets of the first node on its path with fewer than this many distinct
        rows, or else of its leaf. "auto" chooses out of bag, and `quantile_pool_` is the one used.

    Examples
    --------
    >>> from sapwood import RandomForestRegressor
    >>> X, y = [[1], [2], [10], [11]], [5, 7, 20, 22]
    >>> forest = RandomForestRegressor(keep_targets=True, random_state=0).fit(X, y)
    >>> forest.predict_quantiles([[1]], [0.5]).tolist()
    [[5.0]]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        max_time: float | None = None,
        oob_score: bool | Callable[[Array, Array], float] = False,
        oob_importance: bool = False,
        missing: str = "best_side",
        nominal_splits: str = "shrunk",
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
        warm_start: bool = False,
        monotonic_cst: Any = None,
        min_row_share: float = 0.0,
        keep_targets: bool = False,
        quantile_pool: int | str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = warn_if_friedman(criterion)
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.max_time = max_time
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.missing = missing
        self.nominal_splits = nominal_splits
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.warm_start = warm_start
        self.monotonic_cst = monotonic_cst
        self.min_row_share = min_row_share
        self.keep_targets = keep_targets
        self.quantile_pool = quantile_pool


class ExtraTreesClassifier(Classifier, BaseForest):
    """Extremely randomized trees (Geurts, Ernst and Wehenkel 2006), with scikit-learn's defaults.

    Each feature that a node draws offers one cut, drawn at random, and the best of them is taken.
    The parameters and attributes are `RandomForestClassifier`'s, with `bootstrap=False`.

    Examples
    --------
    >>> from sapwood import ExtraTreesClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([["rain"]]).tolist()
    ['no']
    """

    _fixed_settings: ClassVar = {"algorithm": "forest", "splitter": "random"}
    _member_class = DecisionTreeClassifier
    __init__ = functools.partialmethod(RandomForestClassifier.__init__, bootstrap=False)


class ExtraTreesRegressor(RegressionForest):
    """Extremely randomized regression trees. See `ExtraTreesClassifier`.

    The parameters and attributes are `RandomForestRegressor`'s, with `bootstrap=False`.

    Examples
    --------
    >>> from sapwood import ExtraTreesRegressor
    >>> X, y = [[1], [2], [10], [11]], [5, 7, 20, 22]
    >>> ExtraTreesRegressor(random_state=0).fit(X, y).predict([[2]]).tolist()
    [7.0]
    """

    _fixed_settings: ClassVar = {"algorithm": "forest", "splitter": "random"}
    __init__ = functools.partialmethod(RandomForestRegressor.__init__, bootstrap=False)
