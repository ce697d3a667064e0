"""Puts sapwood's trees and forests in the place of scikit-learn's."""

import contextlib
import functools
import importlib
from collections.abc import Callable, MutableMapping
from types import ModuleType
from typing import Any

import sklearn.ensemble
import sklearn.tree
from sklearn.inspection import _partial_dependence
from sklearn.tree import _export

from ..estimators import forests, trees
from ..estimators.base import PATCHED
from . import _tools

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
    tools = ("skl2onnx", "treelite.sklearn", "forestci", "shap")
    onnx, treelite, forestci, shap = map(_if_installed, tools)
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
        _wrap(treelite, "import_model", _tools.import_to_treelite)
    if shap is not None:
        _wrap(shap.TreeExplainer, "__init__", _tools.start_tree_explainer)
    if forestci is not None:
        for module in (forestci, forestci.forestci):
            _wrap(module, "calc_inbag", _tools.count_inbag)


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


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Send the calls of a function or a method through `wrapper`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    _undoing.callback(setattr, owner, name, original)
    setattr(owner, name, wrapped)


def _register_with_skl2onnx(onnx: Any) -> None:
    aliases = onnx._supported_operators.sklearn_operator_name_map
    for ours, theirs in PATCHED.items():
        for table in (aliases, onnx._parse.sklearn_parsers_map):
            if theirs in table:
                _replace(table, ours, table[theirs])
        converter = onnx.common._registration.get_converter(aliases[theirs])
        _wrap(converter, "_fct", _tools.convert_to_onnx)
