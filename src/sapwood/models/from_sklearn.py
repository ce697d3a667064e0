"""Reads the trees that scikit-learn has fitted."""

from typing import Any

import numpy as np

from .._core.criteria.registry import CRITERIA, criteria_for
from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF
from .._util import Array, name_some
from ..data.cells import plain
from ..data.labels import class_array
from ..data.schema import Schema
from .compact import Compact

# The fields of scikit-learn's nodes that are understood. The bitset is read only by other kinds of
# split than a threshold, whose `split_kind` is 0.
_KNOWN_FIELDS = {
    "feature",
    "impurity",
    "left_cat_bitset",
    "left_child",
    "missing_go_to_left",
    "n_node_samples",
    "right_child",
    "threshold",
    "weighted_n_node_samples",
}


def read_sklearn(estimator: Any, *, forest: bool) -> tuple[Schema, list[Compact], str]:
    """The schema, the trees, and the impurity that they were grown by."""
    from sklearn.ensemble import _forest as ensemble  # which `patch_sklearn` leaves alone
    from sklearn.tree import _classes as tree
    from sklearn.utils.validation import check_is_fitted

    library, kinds = (
        (ensemble, ["RandomForest", "ExtraTrees"]) if forest else (tree, ["DecisionTree"])
    )
    allowed = tuple(
        getattr(library, k + task) for k in kinds for task in ("Classifier", "Regressor")
    )
    if not isinstance(estimator, allowed):
        raise ValueError(
            f"{'Forest' if forest else 'Tree'}.from_sklearn takes scikit-learn's "
            f"{' or '.join(kind.__name__ for kind in allowed)}, not "
            f"{type(estimator).__module__.partition('.')[0]}'s {type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    if estimator.n_outputs_ != 1:
        raise ValueError(
            f"The estimator has {estimator.n_outputs_} outputs; from_sklearn takes one."
        )
    members = estimator.estimators_ if forest else [estimator]
    # Its nodes' impurities are read as squared errors, which those of Friedman's criterion are.
    criterion = "squared_error" if estimator.criterion == "friedman_mse" else estimator.criterion
    if criterion not in (*criteria_for("classification"), "squared_error"):
        raise ValueError(
            f"from_sklearn reads regression by squared error, not {estimator.criterion!r}."
        )
    for part in (estimator, *members):
        _check_numeric(part)
    for member in members:
        _check_tests(member.tree_)
    schema = _schema(estimator)
    trees = [_nodes(member.tree_, schema._regression) for member in members]
    return schema, trees, CRITERIA[criterion].measure


def _check_numeric(estimator: Any) -> None:
    # Such an estimator recodes its input, so even its thresholds may not be on the columns given.
    categorical = getattr(estimator, "is_categorical_", None)
    if categorical is not None and np.any(categorical):
        raise ValueError(
            "The estimator has categorical features, and from_sklearn reads only thresholds on "
            "numbers. Train one of sapwood's estimators, which take categories."
        )


def _check_tests(tree: Any) -> None:
    nodes = tree.__getstate__()["nodes"]
    tests = nodes[nodes["left_child"] >= 0]
    others = [name for name in nodes.dtype.names if name not in _KNOWN_FIELDS]
    if "split_kind" not in others and "left_cat_bitset" in nodes.dtype.names:
        others.append("left_cat_bitset")
    if in_use := [name for name in others if tests[name].any()]:
        raise ValueError(
            f"The estimator has tests that sapwood does not know, such as categorical splits: its "
            f"nodes use {name_some(in_use)}. from_sklearn reads only thresholds on numbers."
        )


def _schema(estimator: Any) -> Schema:
    n_features, classes = estimator.n_features_in_, getattr(estimator, "classes_", np.zeros(0))
    names = getattr(estimator, "feature_names_in_", [f"x{j}" for j in range(n_features)])
    return Schema(
        tuple(map(str, names)),
        ("numeric",) * n_features,
        (None,) * n_features,
        class_array([plain(label) for label in classes], classes.dtype),
        tuple(range(len(classes))),
        named=hasattr(estimator, "feature_names_in_"),
    )


def _nodes(tree: Any, regression: bool) -> Compact:
    children = np.column_stack([tree.children_left, tree.children_right])
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    order = np.concatenate(levels)
    is_test = children[order, 0] >= 0
    tests, leaves = order[is_test], order[~is_test]
    values, weights = tree.value[leaves, 0], tree.weighted_n_node_samples[leaves]
    counts = _counts(np.ones(values.shape) if regression else values, weights)
    cuts, gaps = _cuts(tree.threshold[tests])
    goes_right, n_rows = tree.missing_go_to_left[tests] == 0, tree.n_node_samples[children[tests]]
    nodes = Compact(
        kind=np.where(is_test, KIND_CUT, KIND_LEAF).astype(np.int8),
        size=np.count_nonzero(counts, 1).astype(np.int32),
        feature=tree.feature[tests].astype(np.int32),
        missing=goes_right.astype(np.int8),
        # Where it saw none, scikit-learn sends missing values to the side with more rows.
        saw_missing=(goes_right == (n_rows[:, 0] > n_rows[:, 1])).astype(np.int8),
        cut=cuts,
        gap=gaps.astype(np.int16),
        members=np.zeros(0, np.int8),
        count_classes=np.nonzero(counts)[1].astype(np.int32),
        count_weights=counts[counts != 0],
        n_values=np.zeros(0, np.int8),
    )
    if not regression:
        return nodes
    squares = np.maximum(tree.impurity[leaves], 0) * weights
    return nodes._replace(count_classes=nodes.members, means=values[:, 0], squares=squares)


def _counts(shares: Array, weights: Array) -> Array:
    """Each leaf's class weights, whole where they were, and with the same class ahead."""
    if (shares < 0).any() or (weights < 0).any():
        raise ValueError("The estimator was fitted with negative weights, which are not counts.")
    counts = shares * weights[:, None]
    whole = np.rint(counts)
    counts = np.where(np.abs(counts - whole) <= 1e-15 * counts, whole, counts)
    ahead = shares.argmax(1)
    close = counts >= counts.max(1, keepdims=True) * (1 - 1e-15)
    unclear = np.flatnonzero((close & (shares < shares.max(1, keepdims=True))).any(1))
    counts[unclear, ahead[unclear]] *= 1 + 4e-15
    return np.asarray(counts)


def _cuts(thresholds: Array) -> tuple[Array, Array]:
    """The largest float64s that round to float32s no greater, and a `gap` to print each by."""
    finite = np.isfinite(thresholds)
    low = np.where(finite, thresholds, 0).astype(np.float32)
    low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
    step = np.nextafter(low, np.float32(np.inf)).astype(float) - low
    middle = low + step / 2
    cuts = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
    return np.where(finite, cuts, thresholds), np.frexp(step)[1] + 1
