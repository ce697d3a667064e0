"""A model as one of scikit-learn's own fitted estimators."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.tree.flat_tree import KIND_CUT
from .._util import name_some
from ..models.forest import Forest
from ..models.multi_output import MultiOutput, each_output
from ..models.tree import Tree
from ._common import Exportable, find_trees
from ._float32 import check_float32
from ._sklearn_tree import Rounding, float32_cuts, sklearn_tree

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# The parameters that mean the same there, and that no version of it consults to predict.
_COPIED = (
    *("splitter", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    *("class_weight", "bootstrap", "max_samples"),
)


def to_sklearn(model: Exportable) -> Any:
    """A fitted scikit-learn tree or forest that predicts as `model` does on float32 input.

    It is for tools that check an estimator's class, such as `plot_tree`, dtreeviz, treelite and
    skl2onnx. The model must test only numbers and booleans, and send a missing value one way.
    It is refused if float32 would change over 1% of its training rows' answers.
    """
    return as_sklearn(model, float32_cuts)


def as_sklearn(model: Exportable, rounding: Rounding | None) -> Any:
    """With no `rounding` the thresholds are exact, for a tool that compares in float64."""
    from sklearn.tree import _classes as tree  # which `patch_sklearn` leaves alone

    found = getattr(model, "model_", model)
    if not isinstance(found, MultiOutput):
        found = find_trees(found, "to_sklearn")
    if isinstance(found, Forest) and found.power is not None:
        raise ValueError(
            "This forest calibrates its probabilities, which scikit-learn's cannot. Export its "
            "uncalibrated(), which predicts the same classes."
        )
    outputs = each_output(found)
    task = "Regressor" if found.schema._regression else "Classifier"
    if isinstance(outputs[0], Tree):
        kind = getattr(tree, f"DecisionTree{task}")
        converted = _fitted_tree(kind, model, outputs, False, rounding)
    else:
        converted = _fitted_forest(model, outputs, task, rounding)
    members = outputs[0]._members()
    for member in members:
        _check_markers(member)
    if rounding is not None:
        check_float32(members)
    return converted


def _check_markers(tree: Tree) -> None:
    """scikit-learn takes a marker such as -999 for a number, so it must go where NaN goes."""
    schema, nodes = tree.schema, tree._flat.nodes
    tests = nodes[nodes["kind"] == KIND_CUT]
    for marker in schema._markers.coded["numeric"] if schema._markers else ():
        astray = tests["feature"][(marker > tests["cut"]) != tests["missing"]]
        if names := [schema.feature_names[j] for j in np.unique(astray).tolist()]:
            raise ValueError(
                f"This model takes {marker:g} for a missing value of {name_some(names)}, which "
                "scikit-learn cannot. Train in Python on what read_table(missing_values=...) "
                "gives, and give scikit-learn NaN; or use to_onnx."
            )


def _fitted_forest(
    model: Exportable, outputs: Sequence[Forest], task: str, rounding: Rounding | None
) -> Any:
    from sklearn.ensemble import _forest as ensemble
    from sklearn.tree import _classes as tree

    is_extra = getattr(getattr(model, "estimator", None), "splitter", "best") == "random"
    kind = getattr(ensemble, ("ExtraTrees" if is_extra else "RandomForest") + task)
    member_kind = getattr(tree, ("ExtraTree" if is_extra else "DecisionTree") + task)
    forest = _describe(kind(len(outputs[0].trees)), model, outputs)
    forest.estimator_, forest.estimators_ = member_kind(), []
    for trees in zip(*(output.trees for output in outputs), strict=True):
        member = _fitted_tree(member_kind, model, trees, outputs[0].voting == "hard", rounding)
        vars(member).pop("feature_names_in_", None)  # a forest hands its members plain arrays
        if task == "Classifier":  # and they predict the numbers of the classes
            numbers = [np.arange(len(own.classes), dtype=float) for own in trees]
            member.set_params(class_weight=None)
            member.classes_ = numbers if len(trees) > 1 else numbers[0]
        forest.estimators_.append(member)
    return forest


def _fitted_tree(
    kind: Any, source: Any, outputs: Sequence[Tree], hard: bool, rounding: Rounding | None
) -> Any:
    estimator = _describe(kind(), source, outputs)
    estimator.tree_ = sklearn_tree(outputs, hard, rounding)
    estimator.max_features_ = getattr(source, "max_features_", estimator.n_features_in_)
    return estimator


def _criterion(impurity: str) -> str:
    """The same, unless this version of scikit-learn would refuse to predict NaN under it."""
    from sklearn.tree._classes import DecisionTreeRegressor
    from sklearn.utils import get_tags

    if impurity != "absolute_error":
        return impurity
    takes_nan = get_tags(DecisionTreeRegressor(criterion=impurity)).input_tags.allow_nan
    return impurity if takes_nan else "squared_error"


def _describe(
    estimator: "BaseEstimator", source: Exportable, outputs: Sequence[Tree | Forest]
) -> Any:
    """Give it the parameters of the `source`, if that is an estimator, and what a fit sets."""
    schema, names = outputs[0].schema, estimator.get_params(deep=False).keys() & _COPIED
    copied = {name: getattr(source, name) for name in names if hasattr(source, name)}
    estimator.set_params(criterion=_criterion(outputs[0]._impurity), **copied)
    estimator.is_categorical_ = None  # `predict` reads it from scikit-learn 1.10
    estimator.n_features_in_, estimator.n_outputs_ = len(schema.kinds), len(outputs)
    if schema.named:
        estimator.feature_names_in_ = np.array(schema.feature_names, object)
    if not schema._regression:
        classes = [output.classes.copy() for output in outputs]
        counts = np.array(list(map(len, classes)), np.intp)
        estimator.classes_ = classes if len(classes) > 1 else classes[0]
        estimator.n_classes_ = counts if len(classes) > 1 else counts[0]
    return estimator
