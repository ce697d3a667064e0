"""Brings the state in the pickle of an estimator or a pruner up to date.

A pickle holds plain values and models, and names no private class, so classes are free to move.

Those of 0.1.0 also name these, which must stay importable: `estimators.{trees,forests,incremental,
rules}`, `estimators.members.{Draw,Sampling}`, `estimators.out_of_bag.TrainingRows`,
`dask._forests`, the pruners' modules, `data.schema`, `models.loading.from_bytes` and
`models.{compact,conditions,explanation,forest,rules}`. They rely on the order of the fields of
`Compact`, `Schema` and the three named tuples.
"""

import inspect
from typing import Any

from ._core.tree.flat_tree import J48_MIN_GAP

# Raise it when the private part of a state changes its layout. 0.1.0 wrote no version.
_VERSION, _VERSION_KEY = 1, "_sapwood_version"
# Each parameter that an estimator or a pruner has gained since format 1, with the value that
# keeps what it did before. A changed default needs no entry: a pickle holds the old one.
ADDED_PARAMETERS: dict[str, Any] = {
    "keep_targets": False,
    "max_time": None,
    "min_gap": J48_MIN_GAP,
    "min_row_share": 0.0,
    "nominal_splits": "multiway",
    "quantile_pool": 1,
    "shrinkage": None,
    "split_missing": False,
}


def _parameter_names(cls: type[Any]) -> set[str]:
    """Those of its base classes too, as a subclass's constructor may offer only some of them."""
    bases: list[Any] = [base for base in cls.__mro__ if "__init__" in vars(base)]
    return {name for base in bases for name in inspect.signature(base.__init__).parameters}


def stamped(state: dict[str, Any]) -> dict[str, Any]:
    return state | {_VERSION_KEY: _VERSION}


def upgraded(cls: type[Any], state: dict[str, Any]) -> dict[str, Any]:
    """A copy, with every parameter that the class has today."""
    names = _parameter_names(cls)
    state = {name: value for name, value in ADDED_PARAMETERS.items() if name in names} | state
    if state.pop(_VERSION_KEY, 0) > _VERSION:
        raise ValueError(f"This {cls.__name__} was pickled by a newer sapwood. Upgrade to open it.")
    return state
