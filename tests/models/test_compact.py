"""A tree's compact form holds what its nodes do, in the narrowest types."""

import numpy as np
import pytest
from tables import random_table, regression_table

from sapwood import DecisionTreeClassifier, DecisionTreeRegressor, Tree
from sapwood._core.tree.flat_tree import KIND_CUT, KIND_LEAF
from sapwood.models.compact import compact, expand, narrow

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


@pytest.mark.parametrize("nominal_splits", ["binary", "multiway", "grouped"])
@pytest.mark.parametrize("missing", ["best_side", "fractional", "separate"])
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_compact_arrays_are_the_nodes_fields(seed, regression, missing, nominal_splits):
    if regression and nominal_splits == "grouped":
        nominal_splits = "shrunk"
    X, y = (regression_table if regression else random_table)(seed, 900)
    learner = DecisionTreeRegressor if regression else DecisionTreeClassifier
    model = learner(missing=missing, nominal_splits=nominal_splits, max_depth=12).fit(X, y).model_
    flat, found = model._flat, compact(model._flat)
    kind = flat.nodes["kind"]
    tests, cuts = flat.nodes[kind != KIND_LEAF], flat.nodes[kind == KIND_CUT]
    expected = {name: tests[name] for name in ("feature", "missing", "saw_missing")}
    expected |= {"kind": kind, "gap": cuts["gap"], "members": flat.members}
    if regression:
        moments = flat.count_weights.reshape(-1, 3).T
        expected |= dict(zip(("count_weights", "means", "squares"), moments, strict=True))
    else:
        expected |= {"count_classes": flat.count_classes, "count_weights": flat.count_weights}
        expected["size"] = flat.nodes["size"][kind != KIND_CUT]
    for name, values in expected.items():
        np.testing.assert_array_equal(getattr(found, name), narrow(values), name, strict=True)
    np.testing.assert_array_equal(found.cut, cuts["cut"], strict=True)
    assert (expand(found, model.schema).nodes == flat.nodes).all()


@pytest.mark.parametrize(
    ("count", "dtype"),
    [(127, "i1"), (128, "i2"), (2**15 - 1, "i2"), (2**15, "i4"), (2**31 - 1, "i4"), (2**31, "f8")],
)
def test_counts_take_the_narrowest_type(count, dtype):
    found = compact(Tree.from_counts([1, count])._flat).count_weights
    np.testing.assert_array_equal(found, np.array([1, count], dtype), strict=True)
