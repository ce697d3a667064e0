"""What the estimators share: their settings and fitted attributes, and predicting by `model_`."""

import abc
import contextvars
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._old_pickles import stamped, upgraded
from .._util import Array
from ..models.base import Model
from ..models.explanation import Explanation
from ..models.multi_output import each_output, join_outputs
from ..training.settings import Bagging, GrowthSettings

# The fitted attributes that one fit may set and the next not. A subclass's own are left alone.
_OPTIONAL_FACTS = (
    "_oob_curve",
    "_votes_hard",
    "feature_names_in_",
    "oob_decision_function_",
    "oob_importances_",
    "oob_prediction_",
    "oob_score_",
    "pruner_alpha_",
    "quantile_pool_",
    "shrinkage_",
    "window_rounds_",
    "window_size_",
)
# True while a notebook's display reads every attribute that `dir` lists.
_IS_DISPLAYING = contextvars.ContextVar("is_displaying", default=False)
_NOT_DISPLAYED = ("estimators_", "estimators_samples_", "shap_baseline", "tree_")
# A fitted estimator has these or not whatever its trees, so `dir` need not work them out.
_ONCE_FITTED = ("estimators_", "feature_importances_", "model_", "shap_baseline")


# While `patch_sklearn` holds: scikit-learn's class, by the one of ours that has taken its name.
PATCHED: dict[type, type] = {}


class _StandIn(abc.ABCMeta):
    def __instancecheck__(cls, instance: Any) -> bool:
        """A tool that checks against a patched name must still take scikit-learn's estimators."""
        return super().__instancecheck__(instance) or isinstance(instance, PATCHED.get(cls, ()))


class Estimator(BaseEstimator, metaclass=_StandIn):
    # The growth settings that the class decides, where the others are its parameters.
    _fixed_settings: ClassVar[Mapping[str, str]]
    _takes_sparse: ClassVar[bool] = True

    n_jobs: int | None
    n_features_in_: int
    feature_names_in_: Array

    def predict(self, X: Any) -> Array:
        """Each row's class or, in regression, its value."""
        return np.asarray(fitted_model(self).predict(X, n_jobs=self.n_jobs))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches (in each tree) as an index into `nodes`, or its rule."""
        return np.asarray(fitted_model(self).apply(X, n_jobs=self.n_jobs))

    def explain(self, row: Any, *, node_ids: bool = False) -> Explanation:
        """Why one row gets its prediction. It may be a dict, a Series, a list or a table."""
        explanation: Explanation = fitted_model(self).explain(row, node_ids=node_ids)
        return explanation

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse
        tags.target_tags.multi_output = self._fixed_settings["algorithm"] in ("cart", "forest")
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return stamped(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        n_rows = state.pop("_leaf_rows", None)  # 0.1.0 kept them beside the model
        if n_rows is not None:
            outputs = [own._with_leaf_rows(n_rows) for own in each_output(state["model_"])]
            state["model_"] = join_outputs(outputs)
        super().__setstate__(state)

    def __dir__(self) -> list[str]:
        """scikit-learn's reads every attribute, and some take much time and memory to make."""
        unlisted = _NOT_DISPLAYED if _IS_DISPLAYING.get() else ()
        return [name for name in object.__dir__(self) if name not in unlisted and self._has(name)]

    def _has(self, name: str) -> bool:
        """As `hasattr`, but nothing is kept."""
        return self.__sklearn_is_fitted__() if name in _ONCE_FITTED else hasattr(self, name)

    def _get_fitted_attr_html(self, *arguments: Any, **options: Any) -> Any:
        """scikit-learn calls this, from 1.9, for the table of attributes that a notebook shows."""
        token = _IS_DISPLAYING.set(True)
        try:
            return super()._get_fitted_attr_html(*arguments, **options)
        finally:
            _IS_DISPLAYING.reset(token)


class Classifier(ClassifierMixin):
    classes_: Array
    n_classes_: int

    def predict_proba(self, X: Any) -> Any:
        """Each row's class probabilities, in the order of `classes_`; by output, if several."""
        return fitted_model(self).predict_proba(X, n_jobs=self.n_jobs)

    def predict_log_proba(self, X: Any) -> Any:
        """Their natural logarithms."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, found)) if isinstance(found, list) else np.log(found)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


class Regressor(RegressorMixin):
    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Array:
        """scikit-learn's `partial_dependence` calls this, once `patch_sklearn` has let it."""
        outputs = each_output(fitted_model(self))
        return np.array([own._dependence_by_weight(grid, target_features) for own in outputs])


def task_of(estimator: Estimator) -> str:
    return "regression" if isinstance(estimator, RegressorMixin) else "classification"


def settings_of(estimator: Estimator) -> GrowthSettings:
    """From its parameters, which this checks."""
    fields = _parameters_among(estimator, GrowthSettings)
    fields.update(estimator._fixed_settings, task=task_of(estimator))
    return GrowthSettings(**fields)


def bagging_of(estimator: Estimator, **changes: Any) -> Bagging:
    return Bagging(**_parameters_among(estimator, Bagging) | changes)


def _parameters_among(
    estimator: Estimator, kind: type[GrowthSettings] | type[Bagging]
) -> dict[str, Any]:
    estimator_class: type = type(estimator)
    names = _own_parameters(estimator_class) & {field.name for field in dataclasses.fields(kind)}
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


@functools.lru_cache
def _own_parameters(kind: type) -> frozenset[str]:
    """Those of sapwood's class. A subclass may hide some, or use a setting's name for its own."""
    own: Any = next(base for base in kind.__mro__ if base.__module__.startswith(f"{__package__}."))
    return frozenset(own._get_param_names())


def fitted_model(estimator: Estimator | Classifier | Regressor) -> Any:
    check_is_fitted(estimator)
    return estimator.model_


def schema_facts(model: Model) -> dict[str, Any]:
    schema, outputs = model.schema, each_output(model)
    facts: dict[str, Any] = {"n_features_in_": len(schema.kinds), "n_outputs_": len(outputs)}
    if not schema._regression and len(outputs) > 1:
        classes = [output.classes.copy() for output in outputs]
        facts |= {"classes_": classes, "n_classes_": np.array(list(map(len, classes)))}
    elif not schema._regression:
        facts |= {"classes_": schema.classes.copy(), "n_classes_": len(schema.classes)}
    if schema.named:
        facts["feature_names_in_"] = np.array(schema.feature_names, object)
    return facts


AnyEstimator = TypeVar("AnyEstimator", bound=Estimator)


def set_fitted(estimator: AnyEstimator, model: Model, facts: Mapping[str, Any]) -> AnyEstimator:
    """Replace the fitted attributes by these facts, and by what the model's schema says."""
    for name in _OPTIONAL_FACTS:
        estimator.__dict__.pop(name, None)
    for name, value in {**facts, **schema_facts(model)}.items():
        setattr(estimator, name, value)
    return estimator
