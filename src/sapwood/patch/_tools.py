"""Wrappers for the functions of other libraries that would misread sapwood's estimators.

Each takes the original first, and passes scikit-learn's own estimators to it as they are.
"""

import itertools
from typing import Any

import numpy as np

from ..estimators.base import Estimator
from ..estimators.base_forest import BaseForest, current_forest
from ..export import to_sklearn
from ..export._sklearn import as_sklearn
from ..export._sklearn_tree import decimal_cuts, float32_cuts


def import_to_treelite(original: Any, sklearn_model: Any) -> Any:
    """It reads as many trees as `n_estimators` says, and `max_time` may have left fewer."""
    is_ours = isinstance(sklearn_model, BaseForest)
    return original(as_sklearn(sklearn_model, None) if is_ours else sklearn_model)


def start_tree_explainer(
    original: Any, explainer: Any, model: Any, data: Any = None, *others: Any, **options: Any
) -> None:
    """shap rounds rows to float32 for scikit-learn, which can move a value across our cut."""
    if not isinstance(model, Estimator):
        original(explainer, model, data, *others, **options)
    elif data is None:
        original(explainer, as_sklearn(model, None), data, *others, **options)
        explainer.model.input_dtype = np.float64
    else:  # Its method for background rows holds the thresholds as float32.
        background = data if hasattr(data, "__array__") else getattr(data, "data", data)
        rounding = float32_cuts if np.asarray(background).dtype == np.float32 else decimal_cuts
        original(explainer, as_sklearn(model, rounding), data, *others, **options)
        explainer.data = explainer.data.astype(np.float32).astype(float)


def convert_to_onnx(original: Any, scope: Any, operator: Any, container: Any) -> None:
    """skl2onnx sends every missing value right, so its nodes are told the trees' own ways."""
    estimator, n_earlier = operator.raw_operator, len(container.nodes)
    if not isinstance(estimator, Estimator):
        original(scope, operator, container)
        return
    converted = to_sklearn(estimator)  # which refuses what float32 would spoil
    original(scope, operator, container)
    goes_left = [
        own.tree_.missing_go_to_left for own in getattr(converted, "estimators_", [converted])
    ]
    whole, each_tree = np.concatenate(goes_left), itertools.cycle(goes_left)
    for node in container.nodes[n_earlier:]:
        for attribute in node.attribute:
            if attribute.name == "nodes_missing_value_tracks_true":
                # An operator has all the trees or, for several outputs and for paths, the next one.
                own = whole if len(attribute.ints) == len(whole) else next(each_tree)
                if len(own) != len(attribute.ints):
                    raise ValueError("skl2onnx has laid out the trees anew. Use sapwood's to_onnx.")
                attribute.ints[:] = own.tolist()


def count_inbag(original: Any, n_samples: int, forest: Any) -> Any:
    """forestci takes members to predict class indices, and rows to be drawn one by one."""
    if isinstance(forest, BaseForest):
        classes, sampling = getattr(forest, "classes_", []), current_forest(forest).sampling
        if not np.array_equal(classes, np.arange(len(classes))):
            raise ValueError("forestci needs the classes of sapwood's forest to be 0, 1 and so on.")
        if not hasattr(forest, "bootstrap") or len(forest) != forest.n_estimators:
            raise ValueError("forestci needs a random forest with as many trees as n_estimators.")
        if sampling is not None and sampling.groups is not None:
            raise ValueError("forestci needs a forest that was fitted without groups.")
    return original(n_samples, forest)
