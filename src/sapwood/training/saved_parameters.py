"""Settings as a saved file holds them."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from .._core.tree.flat_tree import J48_MIN_GAP
from ..models.tree import Tree
from ..prune._names import PRUNERS
from .settings import GrowthSettings

# The estimators whose trees record how they were grown, with their algorithm and task.
_ESTIMATORS: dict[str, tuple[Any, str]] = {
    "C45Classifier": ("c45", "classification"),
    "DecisionTreeClassifier": ("cart", "classification"),
    "DecisionTreeRegressor": ("cart", "regression"),
    "ID3Classifier": ("id3", "classification"),
}
# Formats 1 to 3 leave out a parameter that was at its default of 0.1.0. These are the ones that
# are not `GrowthSettings`' own.
_MULTIWAY = {"missing": "fractional", "nominal_splits": "multiway"}
_C45 = {"min_branch_weight": 2, "min_gap": J48_MIN_GAP, "pruner": "ebp"}
_EARLIER_DEFAULTS: dict[str, dict[str, Any]] = {
    "C45Classifier": {"criterion": "gain_ratio"} | _MULTIWAY | _C45,
    "DecisionTreeClassifier": {"criterion": "gini"},
    "DecisionTreeRegressor": {"criterion": "squared_error"},
    "ID3Classifier": {"criterion": "entropy"} | _MULTIWAY,
}
# These do not change the tree, or are in its schema or its estimator's name.
_UNRECORDED = ("algorithm", "task", "n_jobs", "categorical_features", "unknown")
_RECORDED = [own.name for own in dataclasses.fields(GrowthSettings) if own.name not in _UNRECORDED]


def growth_record(settings: GrowthSettings) -> dict[str, Any]:
    """A tree's `growth` header.

    It leaves out what a file cannot hold, such as a RandomState or the user's own pruner.
    """
    kind = settings.algorithm, settings.task
    (estimator,) = (name for name, own in _ESTIMATORS.items() if own == kind)
    parameters = {}
    for name in _RECORDED:
        with contextlib.suppress(ValueError):
            parameters[name] = describe(getattr(settings, name))
    return {"estimator": estimator, "parameters": parameters}


def recorded_settings(tree: Tree) -> GrowthSettings | None:
    """Those in the tree's `growth` header, if it has one."""
    if tree._growth is None:
        return None
    try:
        algorithm, task = _ESTIMATORS[estimator := tree._growth["estimator"]]
        parameters = {name: rebuild(own) for name, own in dict(tree._growth["parameters"]).items()}
        parameters = _EARLIER_DEFAULTS[estimator] | parameters
        settings = GrowthSettings(algorithm=algorithm, task=task, **parameters)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(f"The tree's growth settings cannot be read: {error}") from error
    if task != tree.schema.task:
        raise ValueError("The tree's growth settings are for another task.")
    return settings


def differs_from_record(settings: GrowthSettings, tree: Tree) -> bool:
    """Whether the tree is known to have grown by other settings."""
    if (recorded := recorded_settings(tree)) is None:
        return False
    own, theirs = (growth_record(one)["parameters"] for one in (settings, recorded))
    return any(theirs[name] != value for name, value in own.items())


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
