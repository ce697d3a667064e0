"""Opens the pickles of an earlier release, whose estimators and pruners had fewer parameters."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

from ._core.tree.flat_tree import J48_MIN_GAP

# Each parameter that an estimator or a pruner has gained since format 1, with the value that
# keeps what it did before. A changed default needs no entry: a pickle holds the old one.
ADDED_PARAMETERS: dict[str, Any] = {
    "keep_targets": False,
    "min_gap": J48_MIN_GAP,
    "min_row_share": 0.0,
    "nominal_splits": "multiway",
    "split_missing": False,
}


def _parameter_names(cls: type[Any]) -> set[str]:
    """Those of its base classes too, as a subclass's constructor may offer only some of them."""
    bases: list[Any] = [base for base in cls.__mro__ if "__init__" in vars(base)]
    return {name for base in bases for name in inspect.signature(base.__init__).parameters}


class Restorable(BaseEstimator):
    def __setstate__(self, state: dict[str, Any]) -> None:
        names = _parameter_names(type(self))
        added = {name: value for name, value in ADDED_PARAMETERS.items() if name in names}
        super().__setstate__(added | state)
