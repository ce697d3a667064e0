"""Puts sapwood's trees and forests in the place of scikit-learn's.

`python -m sapwood.patch script.py` runs a script so, and `-m name` in its place a module.
"""

import contextlib
import functools
import importlib
import os
import runpy
import sys
from collections.abc import MutableMapping
from types import ModuleType
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.inspection import _partial_dependence
from sklearn.tree import _export

from .estimators import forests, trees
from .estimators.base import PATCHED
from .estimators.base_forest import BaseForest, current_forest
from .export import to_sklearn

# scikit-learn's private modules keep its own classes, so what they build with them is as it was.
_PUBLIC = {
    sklearn.tree: (trees.DecisionTreeClassifier, trees.DecisionTreeRegressor),
    sklearn.ensemble: (
        forests.RandomForestClassifier,
        forests.RandomForestRegressor,
        forests.ExtraTreesClassifier,
        forests.ExtraTreesRegressor,
    ),
}
_undoing = contextlib.ExitStack()


def patch_sklearn() -> None:
    """From now on, code that imports scikit-learn's trees and forests gets sapwood's.

    Tools that check an estimator's class then take both libraries' estimators. Call it before the
    imports that it is to affect, and after those of libraries that subclass scikit-learn's forests.
    """
    if PATCHED:
        return
    # These are imported first, so that they know scikit-learn's own classes too.
    onnx, treelite, forestci = map(_if_installed, ("skl2onnx", "treelite.sklearn", "forestci"))
    for module, kinds in _PUBLIC.items():
        for kind in kinds:
            _replace(PATCHED, kind, getattr(module, kind.__name__))
            for checker in (module, _export, _partial_dependence):
                if hasattr(checker, kind.__name__):
                    _replace(vars(checker), kind.__name__, kind)
    for draw in (sklearn.tree.plot_tree, sklearn.tree.export_text):
        allowed = draw._skl_parameter_constraints
        _replace(allowed, "decision_tree", [*allowed["decision_tree"], *_PUBLIC[sklearn.tree]])
    if onnx is not None:
        _register_with_skl2onnx(onnx)
    if treelite is not None:
        convert = functools.partial(_import_to_treelite, treelite.import_model)
        _replace(vars(treelite), "import_model", convert)
    if forestci is not None:
        checked = functools.partial(_checked_inbag, forestci.calc_inbag)
        for module in (forestci, forestci.forestci):
            _replace(vars(module), "calc_inbag", checked)


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`. Code that has imported sapwood's classes meanwhile keeps them."""
    _undoing.close()


def _if_installed(name: str) -> ModuleType | None:
    with contextlib.suppress(ImportError):
        return importlib.import_module(name)
    return None


def _replace(table: MutableMapping[Any, Any], key: Any, value: Any) -> None:
    if key in table:
        _undoing.callback(table.__setitem__, key, table[key])
    else:
        _undoing.callback(table.pop, key, None)
    table[key] = value


def _register_with_skl2onnx(onnx: Any) -> None:
    tables = onnx._supported_operators.sklearn_operator_name_map, onnx._parse.sklearn_parsers_map
    for table in tables:
        for ours, theirs in PATCHED.items():
            if theirs in table:
                _replace(table, ours, table[theirs])


def _import_to_treelite(original: Any, sklearn_model: Any) -> Any:
    """It reads as many trees as `n_estimators` says, and `max_time` may have left fewer."""
    is_ours = isinstance(sklearn_model, BaseForest)
    return original(to_sklearn(sklearn_model) if is_ours else sklearn_model)


def _checked_inbag(original: Any, n_samples: int, forest: Any) -> Any:
    """forestci takes members to predict class indices, and rows to be drawn one by one."""
    if not isinstance(forest, BaseForest):
        return original(n_samples, forest)
    classes = getattr(forest, "classes_", [])
    if not np.array_equal(classes, np.arange(len(classes))):
        raise ValueError("forestci needs the classes of sapwood's forest to be 0, 1 and so on.")
    if not hasattr(forest, "bootstrap") or len(forest) != forest.n_estimators:
        raise ValueError("forestci needs a random forest with as many trees as n_estimators.")
    if (sampling := current_forest(forest).sampling) is not None and sampling.groups is not None:
        raise ValueError("forestci needs a forest that was fitted without groups.")
    return original(n_samples, forest)


def _run(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit("usage: python -m sapwood.patch (SCRIPT | -m MODULE) [ARGUMENT...]")
    # By its name, so that the script's own `unpatch_sklearn` finds what there is to undo.
    importlib.import_module("sapwood.patch").patch_sklearn()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _run(sys.argv[1:])
