"""Which kernels a fit gets. A wrong choice grows the same tree, only more slowly."""

import numpy as np
import pytest
from kernels import watched
from scipy.sparse import csr_array

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 6))
TARGETS = np.exp(X[:, 0] + RNG.normal(size=600))
LABELS = (TARGETS > 1).astype(int)
TWO_LABELS = np.column_stack([LABELS, X[:, 1] > 0])
HOLED = np.where(np.eye(600, 6), np.nan, X)

ROUNDED = (X * 4).round()

# Each has the kernel of its large nodes, and whether its small ones are searched in batches.
CASES = {
    "tree": (DecisionTreeClassifier(), (X, LABELS), "lane_cuts", True),
    "forest": (RandomForestClassifier(2), (X, LABELS), "lane_cuts", True),
    "missing values": (DecisionTreeClassifier(), (HOLED, LABELS), "lane_cuts", True),
    "whole weights": (DecisionTreeClassifier(), (X, LABELS, LABELS + 1), "lane_cuts", True),
    "weights drawn by": (RandomForestClassifier(2), (ROUNDED, LABELS, TARGETS), "lane_cuts", True),
    "entropy": (DecisionTreeClassifier(criterion="entropy"), (X, LABELS), "lane_cuts", True),
    "least leaf": (DecisionTreeClassifier(min_samples_leaf=2), (X, LABELS), "lane_cuts", True),
    "regression": (DecisionTreeRegressor(), (ROUNDED, TARGETS), "target_bins", True),
    "few features": (
        RandomForestRegressor(2, max_features=1),
        (ROUNDED, TARGETS),
        "target_bins",
        True,
    ),
    "random classes": (ExtraTreesClassifier(2), (X, LABELS), "random_cuts", True),
    "random targets": (ExtraTreesRegressor(2), (X, TARGETS), "random_cuts", True),
    "real weights": (DecisionTreeClassifier(), (X, LABELS, TARGETS), None, True),
    "two outputs": (RandomForestClassifier(2), (X, TWO_LABELS), "joint_lanes", False),
    "best first": (DecisionTreeRegressor(max_leaf_nodes=9), (X, TARGETS), "target_bins", False),
    "c45": (C45Classifier(), (X, LABELS), None, False),
    "shared rows": (DecisionTreeClassifier(missing="fractional"), (HOLED, LABELS), None, False),
    "sparse": (DecisionTreeClassifier(), (csr_array(X), LABELS), None, False),
    "extreme weights": (DecisionTreeRegressor(max_depth=3), (X, TARGETS, TARGETS**9), None, False),
    "poisson": (DecisionTreeRegressor(criterion="poisson", max_depth=3), (X, TARGETS), None, False),
    "random outputs": (ExtraTreesClassifier(2), (X, TWO_LABELS), None, False),
}


@pytest.mark.parametrize(("estimator", "data", "kernel", "batches"), CASES.values(), ids=CASES)
def test_the_planned_kernel_runs(estimator, data, kernel, batches):
    with watched() as fits:
        estimator.set_params(random_state=0).fit(*data)
    assert (fits.plan.kernel, fits.plan.batch_rows > 0) == (kernel, batches)
    assert bool(fits.runs["vector_tests"]) == (kernel is not None)
    assert bool(fits.runs["batch_tests"]) == batches


@pytest.mark.parametrize(
    ("options", "ways"),
    [
        ({}, {"passes", "histogram", "batch_tests"}),
        ({"max_leaf_nodes": 900}, {"passes", "histogram", "compare"}),
        ({"criterion": "gain_ratio"}, {"tables", "flags", "count", "sort", "bucket"}),
        ({"criterion": "poisson"}, {"row_bins", "row_sorts"}),
    ],
    ids=["default", "best first", "gain ratio", "poisson"],
)
def test_each_way_is_taken_without_being_forced(options, ways):
    rng = np.random.default_rng(0)
    table = rng.integers([2, 4, 60, 3000], size=(3000, 4))
    kind = RandomForestRegressor if "row_bins" in ways else RandomForestClassifier
    with watched() as fits:
        kind(1, random_state=0, **options).fit(table, rng.integers(2, size=3000))
    assert set(fits.runs) >= ways
