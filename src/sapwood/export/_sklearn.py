"""A model as one of scikit-learn's own fitted estimators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.forest import Forest
from ..models.multi_output import MultiOutput, each_output
from ..models.sklearn_trees import sklearn_tree
from ..models.tree import Tree
from ._common import find_trees

# The parameters that mean the same there, and that no version of it consults to predict.
_COPIED = (
    *("splitter", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    *("class_weight", "bootstrap", "max_samples"),
)


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn tree or forest that predicts as `model` does on float32 input.

    It is for tools that check an estimator's class, such as `plot_tree`, dtreeviz, treelite and
    skl2onnx. The model must test only numbers and booleans, and send a missing value one way.
    """
    from sklearn import ensemble, tree

    found = getattr(model, "model_", model)
    if not isinstance(found, MultiOutput):
        found = find_trees(found, "to_sklearn")
    outputs = each_output(found)
    task = "Regressor" if found.schema._regression else "Classifier"
    if isinstance(outputs[0], Tree):
        return _fitted_tree(getattr(tree, f"DecisionTree{task}"), model, outputs, False)

    is_extra = getattr(model, "splitter", "best") == "random"
    kind = getattr(ensemble, ("ExtraTrees" if is_extra else "RandomForest") + task)
    member_kind = getattr(tree, ("ExtraTree" if is_extra else "DecisionTree") + task)
    forest = _describe(kind(len(outputs[0].trees)), model, outputs)
    forest.estimator_, forest.estimators_ = member_kind(), []
    for trees in zip(*(output.trees for output in outputs), strict=True):
        member = _fitted_tree(member_kind, model, trees, outputs[0].voting == "hard")
        vars(member).pop("feature_names_in_", None)  # a forest hands its members plain arrays
        if task == "Classifier":  # and they predict the numbers of the classes
            numbers = [np.arange(len(own.classes), dtype=float) for own in trees]
            member.set_params(class_weight=None)
            member.classes_ = numbers if len(trees) > 1 else numbers[0]
        forest.estimators_.append(member)
    return forest


def _fitted_tree(kind: Any, source: Any, outputs: Sequence[Tree], hard: bool) -> Any:
    estimator = _describe(kind(), source, outputs)
    estimator.tree_ = sklearn_tree(outputs, hard)
    estimator.max_features_ = getattr(source, "max_features_", estimator.n_features_in_)
    return estimator


def _describe(estimator: Any, source: Any, outputs: Sequence[Tree | Forest]) -> Any:
    """Give it the parameters of the `source`, if that is an estimator, and what a fit sets."""
    schema, names = outputs[0].schema, estimator.get_params(deep=False).keys() & _COPIED
    copied = {name: getattr(source, name) for name in names if hasattr(source, name)}
    estimator.set_params(criterion=outputs[0]._impurity, **copied)
    estimator.n_features_in_, estimator.n_outputs_ = len(schema.kinds), len(outputs)
    if schema.named:
        estimator.feature_names_in_ = np.array(schema.feature_names, object)
    if not schema._regression:
        classes = [output.classes.copy() for output in outputs]
        counts = np.array(list(map(len, classes)), np.intp)
        estimator.classes_ = classes if len(classes) > 1 else classes[0]
        estimator.n_classes_ = counts if len(classes) > 1 else counts[0]
    return estimator
