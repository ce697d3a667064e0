"""An estimator's parameters as a saved file holds them."""

import contextlib
import functools
import inspect
from typing import Any

import numpy as np

from ..prune._names import PRUNERS

# The estimators whose trees record how they were grown.
TREE_LEARNERS = (
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
)
# These do not change the tree, or are in its schema.
_UNRECORDED = ("self", "n_jobs", "categorical_features", "unknown")


def growth_record(estimator: Any) -> dict[str, Any] | None:
    """A tree's `growth` header: the estimator, and its parameters that are not at their defaults.

    It leaves out what a file cannot hold, such as a RandomState or the user's own pruner.
    """
    kind = next((own for own in type(estimator).__mro__ if own.__name__ in TREE_LEARNERS), None)
    if kind is None:
        return None
    parameters = {}
    for name, default in _defaults(kind).items():
        value = getattr(estimator, name, default)
        if type(value) is not type(default) or value != default:
            with contextlib.suppress(ValueError):
                parameters[name] = describe(value)
    return {"estimator": kind.__name__, "parameters": parameters}


@functools.cache
def _defaults(kind: type[Any]) -> dict[str, Any]:
    parameters = inspect.signature(kind.__init__).parameters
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
