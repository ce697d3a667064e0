"""What an estimator can tell about the tree or the forest that it has grown."""

import contextvars
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from .._util import Array
from ..export._sklearn_tree import sklearn_tree
from ..models.importances import model_importances
from ..models.multi_output import each_output, join_outputs
from ..models.tree import Tree
from .base import Estimator

# True while a notebook's display reads every attribute that `dir` lists.
_IS_DISPLAYING = contextvars.ContextVar("is_displaying", default=False)
_NOT_DISPLAYED = ("estimators_", "estimators_samples_", "shap_baseline", "tree_")
# A fitted estimator has these or not whatever its trees, so `dir` need not work them out.
_ONCE_FITTED = ("_draws", "estimators_", "feature_importances_", "model_", "shap_baseline")


class OfTrees(Estimator):
    @property
    def tree_(self) -> Any:
        """A single tree as scikit-learn's own `Tree`, numbered as `apply` is. Made on first use."""
        check_is_fitted(self)
        model = self.model_
        if (made := vars(self).get("_sklearn_tree")) is None or made[0] is not model:
            made = self._sklearn_tree = model, _as_sklearn_tree(model)
        return made[1]

    def expected_cost(self, X: Any, feature_costs: Any = None) -> Array:
        """What it costs to classify each row: by these costs, or else by the estimator's own."""
        check_is_fitted(self)
        costs = self.get_params().get("feature_costs") if feature_costs is None else feature_costs
        return np.asarray(each_output(self.model_)[0].expected_cost(X, costs))

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """What each feature adds to each row's prediction. See `Tree.shap_values`."""
        check_is_fitted(self)
        return self.model_.shap_values(X, n_jobs=n_jobs)

    @property
    def shap_baseline(self) -> Any:
        """What a row's `shap_values` are added to: a number, or one for each class."""
        check_is_fitted(self)
        return self.model_.shap_baseline

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed. It favours many-valued features."""
        check_is_fitted(self)
        return model_importances(self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __dir__(self) -> list[str]:
        """scikit-learn's reads every attribute, and some take much time and memory to make."""
        unlisted = _NOT_DISPLAYED if _IS_DISPLAYING.get() else ()
        return [name for name in object.__dir__(self) if name not in unlisted and self._has(name)]

    def _has(self, name: str) -> bool:
        """As `hasattr`, but nothing is kept."""
        if name in _ONCE_FITTED:
            return bool(self.__sklearn_is_fitted__())
        if name != "tree_":
            return hasattr(self, name)
        try:
            _as_sklearn_tree(self.model_)
        except (AttributeError, ValueError):
            return False
        return True

    def _get_fitted_attr_html(self, *arguments: Any, **options: Any) -> Any:
        """scikit-learn calls this, from 1.9, for the table of attributes that a notebook shows."""
        token = _IS_DISPLAYING.set(True)
        try:
            return super()._get_fitted_attr_html(*arguments, **options)
        finally:
            _IS_DISPLAYING.reset(token)

    def __getstate__(self) -> dict[str, Any]:
        """A model's own bytes lack its leaves' numbers of rows, so those go beside it."""
        state = dict(super().__getstate__())
        for name in ("_sklearn_tree", "_origin"):
            state.pop(name, None)
        if "model_" in state:
            state["model_"] = self.model_  # a forest's follows its `estimators_`
            if (n_rows := each_output(state["model_"])[0]._leaf_rows()) is not None:
                state["_leaf_rows"] = n_rows
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (n_rows := state.pop("_leaf_rows", None)) is not None:
            outputs = [own._with_leaf_rows(n_rows) for own in each_output(state["model_"])]
            state["model_"] = join_outputs(outputs)
        super().__setstate__(state)

    def _paths(self, X: Any) -> tuple[Any, Array]:
        """The nodes that rows pass, with the trees side by side; and where each tree's begin."""
        check_is_fitted(self)
        matrix = self.model_.schema._coder.encode(X)
        passed, row_starts, firsts = each_output(self.model_)[0]._paths(matrix, self.n_jobs)
        ones = np.ones(len(passed), np.intp)
        return csr_matrix((ones, passed, row_starts), (len(matrix), firsts[-1])), firsts


def _as_sklearn_tree(model: Any) -> Any:
    outputs = each_output(model)
    if not isinstance(outputs[0], Tree):
        raise AttributeError("A forest has no tree_. Each of its estimators_ has one.")
    try:
        return sklearn_tree([own._scratch_copy() for own in outputs])
    except ValueError as error:
        raise AttributeError(
            f"There is no tree_. {error} Or use model_, whose nodes has the arrays."
        ) from None
