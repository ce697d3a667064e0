"""What the estimators share: reading the training data, and predicting through `model_`."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.criteria.registry import CRITERIA, criteria_for
from .._core.grow.scheduler import Scheduler
from .._core.util.thread_team import Team, count_threads
from .._restoring import Restorable
from .._util import Array, check_choice, warn
from ..data.dataset import Dataset, Rows
from ..models.explanation import Explanation
from ..prune._rows import read_validation
from .settings import class_factors, growth_params

# In cells times trees times classes squared: even the deepest tree is done before Ctrl-C matters.
_BRIEF_WORK = 20_000
# The fitted attributes that one fit may set and the next not. A subclass's own are left alone.
_OPTIONAL_RESULTS = (
    "_training_rows",
    "feature_names_in_",
    "oob_decision_function_",
    "oob_importances_",
    "oob_prediction_",
    "oob_score_",
    "pruner_alpha_",
    "window_rounds_",
    "window_size_",
)


class Estimator(Restorable):
    _task: ClassVar[str]
    # Parameters that only some estimators have.
    splitter, monotonic_cst, min_row_share, keep_targets = "best", None, 0.0, False

    n_features_in_: int
    feature_names_in_: Array

    def predict(self, X: Any) -> Array:
        """Each row's class or, in regression, its value."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict(X, n_jobs=self.n_jobs))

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

    @property
    def _impurity(self) -> str:
        return CRITERIA[self.criterion].measure

    def _finish(self, results: dict[str, Any]) -> Self:
        """Replace the fitted attributes by these, which hold `model_`, and by its schema's."""
        schema = results["model_"].schema
        results |= {"n_features_in_": len(schema.kinds), "n_outputs_": 1}
        if not schema._regression:
            results |= {"classes_": schema.classes.copy(), "n_classes_": len(schema.classes)}
        if schema.named:
            results["feature_names_in_"] = np.array(schema.feature_names, object)
        for name in _OPTIONAL_RESULTS:
            self.__dict__.pop(name, None)
        for name, value in results.items():
            setattr(self, name, value)
        return self

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        check_choice("unknown", self.unknown, ("missing", "error"))
        if not isinstance(X, Dataset):
            dataset = Dataset(
                X,
                y,
                sample_weight=sample_weight,
                categorical_features=self.categorical_features,
                task=self._task,
                n_jobs=self.n_jobs,
            )
            if _is_column_vector(y):
                warn(
                    "A column-vector y was passed when a 1d array was expected.",
                    DataConversionWarning,
                )
        elif y is not None or self.categorical_features is not None:
            raise ValueError("A Dataset has its own y and categorical_features; give them to it.")
        elif X.schema.task != self._task:
            raise ValueError(f"This estimator needs a Dataset made with task={self._task!r}.")
        else:
            dataset = X._with_sample_weight(sample_weight, self.n_jobs)
        if dataset._is_sparse and not self.__sklearn_tags__().input_tags.sparse:
            raise ValueError(f"{type(self).__name__} does not take a sparse X. Use X.toarray().")
        return dataset

    def _class_factors(self, dataset: Dataset) -> Array:
        return class_factors(
            self.class_weight,
            dataset.schema,
            np.bincount(dataset._labels, minlength=len(dataset.schema.classes)),
        )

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

    def _scheduler(
        self, dataset: Dataset, n_trees: int, n_draws: int, seed: int | None = None
    ) -> Scheduler:
        rules, n_classes = self._growth_params(dataset), len(dataset.schema.classes)
        n_cells = max(len(dataset._labels), n_draws) * len(dataset.schema.kinds) * n_trees
        team = Team(
            count_threads(self.n_jobs), brief=n_cells * (n_classes or 2) ** 2 <= _BRIEF_WORK
        )
        if seed is None:
            seed = self._draw_seed() if rules["shuffle"] else 0
        rows = dataset._columns, dataset._labels, n_classes, dataset._weights
        return Scheduler(*rows, rules, team, seed, n_draws)

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**63, dtype=np.uint64))

    def _growth_params(self, dataset: Dataset) -> dict[str, Any]:
        return growth_params(self, dataset)


class Classifier(ClassifierMixin, Estimator):
    _task = "classification"
    _criteria: ClassVar[tuple[str, ...]] = criteria_for("classification")

    classes_: Array
    n_classes_: int

    def predict_proba(self, X: Any) -> Array:
        """Each row's class probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict_proba(X, n_jobs=self.n_jobs))

    def predict_log_proba(self, X: Any) -> Array:
        """Their natural logarithms."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Estimator):
    _task, _criteria = "regression", criteria_for("regression")
    # What these would set needs classes, so they are not parameters.
    class_weight = feature_costs = chi2_alpha = window = None
    cost_rule, cost_weight, chi2_correction, window_trials, voting = "tan", 1.0, False, 1, "soft"


def _is_column_vector(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return np.ndim(y[0]) == 1
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2
