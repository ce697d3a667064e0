"""What an estimator can tell about the tree or the forest that it has grown."""

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from .._util import Array
from ..models.stored_tree import StoredTree
from .base import Estimator


class OfTrees(Estimator):
    def expected_cost(self, X: Any, feature_costs: Any = None) -> Array:
        """What it costs to classify each row: by these costs, or else by the estimator's own."""
        check_is_fitted(self)
        costs = self.get_params().get("feature_costs") if feature_costs is None else feature_costs
        return np.asarray(self.model_.expected_cost(X, costs))

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """What each feature adds to each row's prediction. See `Tree.shap_values`."""
        check_is_fitted(self)
        return np.asarray(self.model_.shap_values(X, n_jobs=n_jobs))

    @property
    def shap_baseline(self) -> Any:
        """What a row's `shap_values` are added to: a number, or one for each class."""
        check_is_fitted(self)
        return self.model_.shap_baseline

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed. It favours many-valued features."""
        check_is_fitted(self)
        return importances(self.model_._members(), self.n_features_in_)

    @property
    def tree_(self) -> NoReturn:
        raise AttributeError("sapwood has no tree_. Use model_, and a tree's nodes for its arrays.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _paths(self, X: Any) -> tuple[Any, Array]:
        """The nodes that rows pass, with the trees side by side; and where each tree's begin."""
        check_is_fitted(self)
        matrix = self.model_.schema._coder.encode(X)
        passed, row_starts, firsts = self.model_._paths(matrix, self.n_jobs)
        ones = np.ones(len(passed), np.intp)
        return csr_matrix((ones, passed, row_starts), (len(matrix), firsts[-1])), firsts


def importances(trees: Iterable[StoredTree], n_features: int) -> Array:
    """Each feature's share of the impurity that the trees remove, every tree counting alike."""
    shares = (_normalised(tree._stats.importances(tree._impurity)) for tree in trees)
    return _normalised(sum(shares, np.zeros(n_features)))


def _normalised(gains: Array) -> Array:
    return np.asarray(gains / (gains.sum() or 1))
