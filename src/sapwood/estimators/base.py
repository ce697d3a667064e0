"""What the estimators share: reading the training data, and predicting through `model_`."""

import dataclasses
import math
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from .._core.criteria.registry import CRITERIA, criteria_for
from .._core.grow.scheduler import Scheduler
from .._core.util.thread_team import Team, count_threads
from .._restoring import Restorable
from .._util import Array, check_choice, warn
from ..data.dataset import Dataset, Rows
from ..data.identifiers import find_identifiers, note_identifiers
from ..data.schema import Schema
from ..models.explanation import Explanation
from ..models.multi_output import each_output
from ..prune._rows import read_validation
from .settings import (
    class_factors,
    growth_params,
    is_member_seed,
    nominal_splits_of,
    random_stream,
    weights_by_output,
)
from .tiny_targets import magnification

# In cells times trees times classes squared: even the deepest tree is done before Ctrl-C matters.
_BRIEF_WORK = 20_000
# The fitted attributes that one fit may set and the next not. A subclass's own are left alone.
_OPTIONAL_RESULTS = (
    "_sampling",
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
    _takes_outputs: ClassVar[bool] = False  # whether y may have several columns
    _keeps_declared_classes: ClassVar[bool] = True  # or else, as scikit-learn, those that occur
    _usual_splits: ClassVar[str] = "multiway"  # under nominal_splits="auto"
    _shrinks_rare_values: ClassVar[bool] = True  # there too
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

    def explain(self, row: Any, *, node_ids: bool = False) -> Explanation:
        """Why one row gets its prediction. It may be a dict, a Series, a list or a table."""
        check_is_fitted(self)
        explanation: Explanation = self.model_.explain(row, node_ids=node_ids)
        return explanation

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = self._takes_outputs
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = self._takes_outputs
        return tags

    @property
    def _impurity(self) -> str:
        return CRITERIA[self.criterion].measure

    def _finish(self, results: dict[str, Any]) -> Self:
        """Replace the fitted attributes by these, which hold `model_`, and by its schema's."""
        schema, outputs = results["model_"].schema, each_output(results["model_"])
        results |= {"n_features_in_": len(schema.kinds), "n_outputs_": len(outputs)}
        if not schema._regression and len(outputs) > 1:
            classes = [output.classes.copy() for output in outputs]
            results |= {"classes_": classes, "n_classes_": np.array(list(map(len, classes)))}
        elif not schema._regression:
            results |= {"classes_": schema.classes.copy(), "n_classes_": len(schema.classes)}
        if schema.named:
            results["feature_names_in_"] = np.array(schema.feature_names, object)
        for name in _OPTIONAL_RESULTS:
            self.__dict__.pop(name, None)
        for name, value in results.items():
            setattr(self, name, value)
        return self

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        """The rows to grow on."""
        dataset = self._given_dataset(X, y, sample_weight)
        identifiers = self._identifiers(dataset)
        note_identifiers([dataset.schema.feature_names[j] for j in identifiers])
        dataset = dataset._emptied(identifiers)
        if self._keeps_declared_classes:
            return dataset
        return dataset._without_unused_classes(but=self._earlier_schemas())

    def _earlier_schemas(self) -> list[Schema]:
        """Of each output of the model that a fit adds to."""
        return []

    def _identifiers(self, dataset: Dataset) -> list[int]:
        return find_identifiers(dataset, nominal_splits_of(self))

    def _given_dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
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
            if not dataset._later and _is_column_vector(y):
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
        if dataset._later and not self._takes_outputs:
            raise ValueError(
                f"y should be a 1d array of labels, but it has {len(dataset._later) + 1} columns. "
                "DecisionTreeClassifier and the forests take several outputs."
            )
        if dataset._is_sparse and not self.__sklearn_tags__().input_tags.sparse:
            raise ValueError(f"{type(self).__name__} does not take a sparse X. Use X.toarray().")
        return dataset

    def _class_factors(self, dataset: Dataset) -> list[Array]:
        """For each output, its classes' weights."""
        schemas = dataset._schemas
        chosen = weights_by_output(self.class_weight, len(schemas))
        return [
            class_factors(own, schema, np.bincount(labels, minlength=len(schema.classes)))
            for own, schema, labels in zip(chosen, schemas, dataset._all_labels, strict=True)
        ]

    def _weigh_classes(self, dataset: Dataset) -> Dataset:
        if self.class_weight is None:
            return dataset
        both = zip(self._class_factors(dataset), dataset._all_labels, strict=True)
        factors = math.prod(own[labels] for own, labels in both)
        return dataset._reweighted(np.asarray(factors), self.n_jobs)

    def _magnification(self, dataset: Dataset) -> float:
        """Of tiny targets. There is none where a parameter is in the targets' own unit."""
        if not dataset.schema._regression or self.ccp_alpha or self.min_impurity_decrease:
            return 1.0
        return magnification(dataset._all_labels)

    def _validation(self, given: Dataset, X_val: Any, y_val: Any) -> Rows | None:
        """Weighted by class as the training rows are."""
        rows = read_validation(
            dataclasses.replace(given.schema, unknown=self.unknown), X_val, y_val
        )
        if rows is not None and self.class_weight is not None:
            rows = rows._replace(weights=self._class_factors(given)[0][rows.labels])
            if not rows.weights.any():
                raise ValueError("class_weight is 0 for every class in y_val.")
        return rows

    def _scheduler(
        self, dataset: Dataset, n_trees: int, n_draws: int, seed: int | None = None, **changes: Any
    ) -> Scheduler:
        """`changes` replace some of the growth parameters."""
        rules = self._growth_params(dataset) | changes
        n_classes = tuple(len(schema.classes) for schema in dataset._schemas)
        n_cells = max(len(dataset._labels), n_draws) * len(dataset.schema.kinds) * n_trees
        n_sums = sum(count or 2 for count in n_classes)
        team = Team(count_threads(self.n_jobs), brief=n_cells * n_sums**2 <= _BRIEF_WORK)
        if seed is None:
            seed = self._draw_seed() if rules["shuffle"] else 0
        rows = dataset._columns, dataset._all_labels, n_classes, dataset._weights
        return Scheduler(*rows, rules, team, seed, n_draws)

    def _draw_seed(self) -> int:
        if is_member_seed(self.random_state):
            return int(self.random_state)
        return int(random_stream(self.random_state).randint(2**63, dtype=np.uint64))

    def _growth_params(self, dataset: Dataset) -> dict[str, Any]:
        return growth_params(self, dataset)


class Classifier(ClassifierMixin, Estimator):
    _task = "classification"
    _criteria: ClassVar[tuple[str, ...]] = criteria_for("classification")

    classes_: Array
    n_classes_: int

    def predict_proba(self, X: Any) -> Any:
        """Each row's class probabilities, in the order of `classes_`; by output, if several."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, n_jobs=self.n_jobs)

    def predict_log_proba(self, X: Any) -> Any:
        """Their natural logarithms."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, found)) if isinstance(found, list) else np.log(found)


class Regressor(RegressorMixin, Estimator):
    _task, _criteria = "regression", criteria_for("regression")
    # What these would set needs classes, so they are not parameters.
    class_weight = feature_costs = chi2_alpha = window = None
    cost_rule, cost_weight, chi2_correction, window_trials, voting = "tan", 1.0, False, 1, "soft"


def _is_column_vector(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return np.ndim(y[0]) == 1
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2
