"""What an estimator can tell about the tree or the forest that it has grown."""

from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from .._util import Array
from .base import Estimator


class OfTrees(Estimator):
    def expected_cost(self, X: Any, feature_costs: Any = None) -> Array:
        """What it costs to classify each row: by these costs, or else by the estimator's own."""
        check_is_fitted(self)
        costs = self.get_params().get("feature_costs") if feature_costs is None else feature_costs
        return np.asarray(self.model_.expected_cost(X, costs))

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed. It favours many-valued features."""
        check_is_fitted(self)
        trees = self.model_._members()
        shares = (_normalised(tree._totals.importances(tree._impurity)) for tree in trees)
        return _normalised(sum(shares, np.zeros(self.n_features_in_)))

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
        matrix, starts = self.model_.schema._coder.encode(X), [0]
        rows, columns = list[Array](), list[Array]()
        for tree in self.model_._members():
            walking, nodes = np.arange(len(matrix)), tree._leaves(matrix, self.n_jobs)
            while not rows or len(nodes):
                rows.append(walking)
                columns.append(starts[-1] + nodes)
                walking, nodes = walking[nodes > 0], tree.nodes.parent[nodes[nodes > 0]]
            starts.append(starts[-1] + tree.n_nodes)
        cells = np.concatenate(rows), np.concatenate(columns)
        ones = np.ones(len(cells[0]), np.intp)
        return csr_matrix((ones, cells), (len(matrix), starts[-1])), np.array(starts)


def _normalised(gains: Array) -> Array:
    return np.asarray(gains / (gains.sum() or 1))
