"""What the estimators of one tree share."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.utils import Bunch

from .._util import Array
from ..export._sklearn_tree import sklearn_tree
from ..models.base import Model
from ..models.multi_output import each_output
from ..prune._links import Links
from ..split_report.table import split_report
from ..training.class_weights import validation_rows
from ..training.grower import feature_count
from ..training.rows import training_rows
from ..training.saved_parameters import differs_from_record
from ..training.tree import fit_tree
from .base import Estimator, fitted_model, set_fitted, settings_of


class BaseTree(Estimator):
    """An estimator whose `model_` is a `Tree`, or a `MultiOutput` of them."""

    @property
    def tree_(self) -> Any:
        """The tree as scikit-learn's own `Tree`, numbered as `apply` is.

        In a forest that counts votes, its values are its votes, since tools take their mean.
        """
        return _sklearn_tree(fitted_model(self), "_votes_hard" in vars(self))

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed. It favours many-valued features."""
        return np.asarray(fitted_model(self).feature_importances)

    @property
    def shap_baseline(self) -> Any:
        """What a row's `shap_values` are added to: a number, or one for each class."""
        return fitted_model(self).shap_baseline

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """What each feature adds to each row's prediction. See `Tree.shap_values`."""
        return fitted_model(self).shap_values(X, n_jobs=n_jobs)

    def partial_dependence(
        self, X: Any, feature: Any, grid: Any = None, *, n_jobs: int | None = -1
    ) -> pd.DataFrame:
        """The mean prediction with a feature set to each value. See `Tree.partial_dependence`."""
        found: pd.DataFrame = fitted_model(self).partial_dependence(X, feature, grid, n_jobs=n_jobs)
        return found

    def expected_cost(self, X: Any, feature_costs: Any = None) -> Array:
        """What it costs to classify each row: by these costs, or else by the estimator's own."""
        return expected_cost(self, X, feature_costs)

    def _has(self, name: str) -> bool:
        if name != "tree_":
            return super()._has(name)
        try:
            _new_sklearn_tree(fitted_model(self))
        except (AttributeError, ValueError):
            return False
        return True


class BatchTree(BaseTree):
    """One that grows its tree from all the rows at once."""

    model_: Any
    n_outputs_: int
    max_features_: int
    pruner_alpha_: float
    shrinkage_: float
    window_rounds_: int
    window_size_: int

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a table and its labels, or on a `Dataset`. A failed fit changes nothing.

        `X_val` and `y_val` are other rows, for REP to prune by or for CCP to choose its alpha by.
        """
        settings = settings_of(self)
        dataset = training_rows(settings, X, y, sample_weight, borrows=True)
        tree, facts = fit_tree(dataset, settings, validation_rows(dataset, settings, X_val, y_val))
        n_tried = feature_count(settings.max_features, len(tree.schema.kinds))
        return set_fitted(self, tree, facts | {"model_": tree, "max_features_": n_tried})

    def split_report(
        self,
        X: Any,
        y: Any = None,
        node: int = 0,
        feature: str | int | None = None,
        *,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """Why a node has its test: what each feature offered there, and why the others lost.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Rows whose counts are not the node's are refused.
        node : int, default=0
            An index into `model_.nodes`. The root is 0.
        feature : str or int, optional
            List every cut of this numeric feature instead.

        Returns
        -------
        DataFrame
            A row for each feature, by name, or for each cut. `gain` is in the criterion's own
            unit, such as bits, and C4.5's `penalty` for a threshold is already taken off it. Then
            come `split_info`, `gain_ratio`, the `threshold`, whether the test was `chosen`,
            whether subtree raising `raised` it here, the `test` in words, and the `reason`.
        """
        tree, settings = fitted_model(self), settings_of(self)
        if differs_from_record(settings, each_output(tree)[0]):
            raise ValueError(
                "The parameters have changed since the fit. Set them back, or fit again."
            )
        return split_report(settings, tree, X, y, sample_weight, node, feature)

    def get_depth(self) -> int:
        """The number of tests on the longest path."""
        return int(each_output(fitted_model(self))[0].depth)

    def get_n_leaves(self) -> int:
        """The number of leaves, empty branches included."""
        return int(each_output(fitted_model(self))[0].n_leaves)

    def decision_path(self, X: Any) -> Any:
        """A CSR matrix with a 1 for each of `model_.nodes` on each row's way to its `apply`."""
        return decision_paths(self, X)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Each distinct pruning that `ccp_alpha` can give: its `ccp_alphas` and `impurities`."""
        unpruned = clone(self).set_params(ccp_alpha=0.0, pruner=None, shrinkage=None)
        first, *later = each_output(unpruned.fit(X, y, sample_weight).model_)
        links = Links(first._stats, first._impurity, [own._stats for own in later])
        return Bunch(ccp_alphas=links.alphas, impurities=links.sums(links.alphas, links.costs))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_origin", None)  # of a forest's member
        return state


def expected_cost(estimator: Estimator, X: Any, feature_costs: Any) -> Array:
    costs = getattr(estimator, "feature_costs", None) if feature_costs is None else feature_costs
    return np.asarray(each_output(fitted_model(estimator))[0].expected_cost(X, costs))


def decision_paths(estimator: Estimator, X: Any) -> tuple[Any, Array]:
    """The nodes that rows pass, with the trees side by side; and where each tree's begin."""
    model = each_output(fitted_model(estimator))[0]
    matrix = model._encode(X)
    passed, row_starts, firsts = model._paths(matrix, estimator.n_jobs)
    ones = np.ones(len(passed), np.intp)
    return csr_matrix((ones, passed, row_starts), (len(matrix), firsts[-1])), firsts


def _sklearn_tree(model: Model, hard: bool) -> Any:
    """Kept with the model, which never changes, since programs read `tree_` again at each node."""
    if "_sklearn_tree" not in vars(model):
        vars(model).setdefault("_sklearn_tree", _new_sklearn_tree(model, hard))
    return vars(model)["_sklearn_tree"]


def _new_sklearn_tree(model: Model, hard: bool = False) -> Any:
    try:
        return sklearn_tree([own._scratch_copy() for own in each_output(model)], hard)
    except ValueError as error:
        raise AttributeError(
            f"There is no tree_. {error} Or use model_, whose nodes has the arrays."
        ) from None
