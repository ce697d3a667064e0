"""What the estimators share: reading the training data, and predicting through `model_`."""

import dataclasses
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.forest import Growth
from .._core.team import Team, count_threads
from .._util import Array, check_choice, warn
from ..data.dataset import Dataset, Rows
from ..models.explanation import Explanation
from ..prune._rows import read_validation
from .settings import class_factors, growth_rules

# In cells times trees times classes squared: even the deepest tree is done before Ctrl-C matters.
_BRIEF_WORK = 20_000


class Classifier(ClassifierMixin, BaseEstimator):
    _criteria: ClassVar[tuple[str, ...]] = ("gini", "entropy", "gain_ratio")
    # scikit-learn's forests balance the classes' weight, and its trees their rows.
    _balances_weight: ClassVar[bool] = False

    def predict(self, X: Any) -> Array:
        """Each row's class."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict(X, n_jobs=self.n_jobs))

    def predict_proba(self, X: Any) -> Array:
        """Each row's class probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict_proba(X, n_jobs=self.n_jobs))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches (in each tree) as an index into `nodes`, or its rule."""
        check_is_fitted(self)
        return np.asarray(self.model_.apply(X, n_jobs=self.n_jobs))

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its prediction. It may be a dict, a Series, a list or a table."""
        check_is_fitted(self)
        explanation: Explanation = self.model_.explain(row)
        return explanation

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _keep(self, values: dict[str, Any]) -> None:
        """Set attributes: fitted ones, or a constructor's `locals()`, as scikit-learn requires."""
        for name, value in values.items():
            if name != "self":
                setattr(self, name, value)

    @property
    def _impurity(self) -> str:
        return "gini" if self.criterion == "gini" else "entropy"

    def _finish(self, results: dict[str, Any]) -> Self:
        """Replace the fitted attributes by these, which hold `model_`, and by its schema's."""
        schema = results["model_"].schema
        results |= {
            "classes_": schema.classes.copy(),
            "n_classes_": len(schema.classes),
            "n_features_in_": len(schema.kinds),
        }
        if schema.named:
            results["feature_names_in_"] = np.array(schema.feature_names, object)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._keep(results)
        return self

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        check_choice("unknown", self.unknown, ("missing", "error"))
        if not isinstance(X, Dataset):
            dataset = Dataset(
                X,
                y,
                sample_weight=sample_weight,
                categorical_features=self.categorical_features,
                n_jobs=self.n_jobs,
            )
            if _is_column_vector(y):
                warn(
                    "A column-vector y was passed when a 1d array was expected.",
                    DataConversionWarning,
                )
        elif y is not None or self.categorical_features is not None:
            raise ValueError("A Dataset has its own y and categorical_features; give them to it.")
        else:
            dataset = X._with_sample_weight(sample_weight, self.n_jobs)
        return dataset

    def _class_factors(self, dataset: Dataset) -> Array:
        return class_factors(self.class_weight, dataset, by_weight=self._balances_weight)

    def _weigh_classes(self, dataset: Dataset) -> Dataset:
        if self.class_weight is None:
            return dataset
        return dataset._reweighted(self._class_factors(dataset)[dataset._labels], self.n_jobs)

    def _validation(self, given: Dataset, X_val: Any, y_val: Any) -> Rows | None:
        """Weighted by class as the training rows are."""
        rows = read_validation(
            dataclasses.replace(given.schema, unknown=self.unknown), X_val, y_val
        )
        if rows is not None and self.class_weight is not None:
            rows = rows._replace(weights=self._class_factors(given)[rows.labels])
            if not rows.weights.any():
                raise ValueError("class_weight is 0 for every class in y_val.")
        return rows

    def _growth(self, dataset: Dataset, n_trees: int, n_draws: int) -> Growth:
        rules = self._rules(dataset)
        n_cells = max(len(dataset._labels), n_draws) * len(dataset.schema.kinds) * n_trees
        n_classes = len(dataset.schema.classes)
        team = Team(count_threads(self.n_jobs), brief=n_cells * n_classes**2 <= _BRIEF_WORK)
        seed = 0
        if rules["shuffle"]:
            seed = int(check_random_state(self.random_state).randint(2**63, dtype=np.uint64))
        return Growth(
            dataset._columns,
            dataset._labels,
            n_classes,
            dataset._weights,
            rules,
            team,
            seed,
            n_draws,
        )

    def _rules(self, dataset: Dataset) -> dict[str, Any]:
        return growth_rules(self, dataset)


class TreesClassifier(Classifier):
    """One whose model is a tree or a forest."""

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


def _is_column_vector(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return np.ndim(y[0]) == 1
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2


def _normalised(gains: Array) -> Array:
    return np.asarray(gains / (gains.sum() or 1))
