"""Exact, fast decision trees: C4.5, ID3, CART, the classic pruners and random forests."""

import importlib
from typing import TYPE_CHECKING, Any

from ._util import DataWarning
from .data.dataset import Dataset
from .data.schema import Schema
from .models.forest import Forest
from .models.loading import load
from .models.multi_output import MultiOutput
from .models.rule_list import RuleList
from .models.tree import Tree

if TYPE_CHECKING:
    from . import export, prune
    from .benchmarking.side_by_side import benchmark
    from .data.files import read_table
    from .estimators.auto_forests import AutoForestClassifier, AutoForestRegressor
    from .estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from .estimators.incremental import ID5RClassifier
    from .estimators.rules import RuleClassifier
    from .estimators.trees import (
        C45Classifier,
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ID3Classifier,
    )
    from .patch import patch_sklearn, unpatch_sklearn
    from .prune import compare_pruners

__version__ = "0.2.0"

__all__ = [
    "AutoForestClassifier",
    "AutoForestRegressor",
    "C45Classifier",
    "DataWarning",
    "Dataset",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "Forest",
    "ID3Classifier",
    "ID5RClassifier",
    "MultiOutput",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RuleClassifier",
    "RuleList",
    "Schema",
    "Tree",
    "benchmark",
    "compare_pruners",
    "export",
    "load",
    "patch_sklearn",
    "prune",
    "read_table",
    "unpatch_sklearn",
]

# These bring in scikit-learn or pandas, which a program that only predicts should not pay for.
_LAZY = {
    "AutoForestClassifier": ".estimators.auto_forests",
    "AutoForestRegressor": ".estimators.auto_forests",
    "C45Classifier": ".estimators.trees",
    "DecisionTreeClassifier": ".estimators.trees",
    "DecisionTreeRegressor": ".estimators.trees",
    "ExtraTreesClassifier": ".estimators.forests",
    "ExtraTreesRegressor": ".estimators.forests",
    "ID3Classifier": ".estimators.trees",
    "ID5RClassifier": ".estimators.incremental",
    "RandomForestClassifier": ".estimators.forests",
    "RandomForestRegressor": ".estimators.forests",
    "RuleClassifier": ".estimators.rules",
    "benchmark": ".benchmarking.side_by_side",
    "compare_pruners": ".prune",
    "patch_sklearn": ".patch",
    "read_table": ".data.files",
    "unpatch_sklearn": ".patch",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name], __name__), name)
    if name in ("export", "prune"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module 'sapwood' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, "__version__"})
