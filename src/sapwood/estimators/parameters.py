"""An estimator's parameters as a saved file holds them."""

import contextlib
import functools
import inspect
from typing import Any

import numpy as np

from .._core.tree.flat_tree import J48_MIN_GAP
from ..prune._names import PRUNERS

# The estimators whose trees record how they were grown, with the defaults that have changed since
# formats 1 to 3. Those formats leave out a parameter that was at its default.
EARLIER_DEFAULTS: dict[str, dict[str, Any]] = {
    "C45Classifier": {"min_gap": J48_MIN_GAP, "nominal_splits": "multiway"},
    "DecisionTreeClassifier": {"nominal_splits": "binary"},
    "DecisionTreeRegressor": {"nominal_splits": "binary"},
    "ID3Classifier": {"nominal_splits": "multiway", "split_missing": False},
}
# These do not change the tree, or are in its schema.
_UNRECORDED = ("n_jobs", "categorical_features", "unknown")


def growth_record(estimator: Any) -> dict[str, Any] | None:
    """A tree's `growth` header: the estimator, and its parameters.

    It leaves out what a file cannot hold, such as a RandomState or the user's own pruner.
    """
    kind = _recorded_class(estimator)
    if kind is None:
        return None
    parameters = {}
    for name, default in _defaults(kind).items():
        with contextlib.suppress(ValueError):
            parameters[name] = describe(getattr(estimator, name, default))
    return {"estimator": kind.__name__, "parameters": parameters}


def has_recorded_parameters(estimator: Any, growth: dict[str, Any]) -> bool:
    """Whether the estimator's parameters are those in a tree's `growth` header."""
    kind, own = _recorded_class(estimator), growth_record(estimator)
    if kind is None or own is None:
        return True
    absent = _defaults(kind) | EARLIER_DEFAULTS[kind.__name__]
    return bool(absent | growth["parameters"] == absent | own["parameters"])


def _recorded_class(estimator: Any) -> type | None:
    bases = type(estimator).__mro__
    return next((base for base in bases if base.__name__ in EARLIER_DEFAULTS), None)


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters
    return {name: own.default for name, own in parameters.items() if name not in _UNRECORDED}


def describe(value: Any) -> Any:
    """A parameter as JSON holds it."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if type(value) in PRUNERS.values():
        return {"pruner": type(value).__name__.lower(), "parameters": describe(value.get_params())}
    if hasattr(value, "items"):  # a pandas Series too
        return {"pairs": [[describe(key), describe(item)] for key, item in value.items()]}
    if np.iterable(value):
        return [describe(item) for item in value]
    raise ValueError(
        f"A saved file cannot hold the parameter {value!r}. Use a plain value, or pickle."
    )


def rebuild(value: Any) -> Any:
    if isinstance(value, list):
        return [rebuild(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pruner" in value:
        return PRUNERS[value["pruner"]](**rebuild(value["parameters"]))
    return {key: rebuild(item) for key, item in value["pairs"]}
