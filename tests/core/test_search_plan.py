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

CASES = {
    "tree": (DecisionTreeClassifier(), (X, LABELS), "lane_cuts"),
    "forest": (RandomForestClassifier(2), (X, LABELS), "lane_cuts"),
    "missing values": (DecisionTreeClassifier(), (HOLED, LABELS), "lane_cuts"),
    "whole weights": (DecisionTreeClassifier(), (X, LABELS, LABELS + 1), "lane_cuts"),
    "weights drawn by": (RandomForestClassifier(2), (X, LABELS, TARGETS), "lane_cuts"),
    "two outputs": (RandomForestClassifier(2), (X, TWO_LABELS), "joint_lanes"),
    "regression": (DecisionTreeRegressor(), (X, TARGETS), "sorted_lists"),
    "many features": (RandomForestRegressor(2, max_features=2), (X, TARGETS), "sorted_lists"),
    "random classes": (ExtraTreesClassifier(2), (X, LABELS), "random_cuts"),
    "random targets": (ExtraTreesRegressor(2), (X, TARGETS), "random_cuts"),
    "entropy": (DecisionTreeClassifier(criterion="entropy"), (X, LABELS), None),
    "c45": (C45Classifier(), (X, LABELS), None),
    "real weights": (DecisionTreeClassifier(), (X, LABELS, TARGETS), None),
    "shared rows": (DecisionTreeClassifier(missing="fractional"), (HOLED, LABELS), None),
    "sparse": (DecisionTreeClassifier(), (csr_array(X), LABELS), None),
    "least leaf": (DecisionTreeClassifier(min_samples_leaf=2), (X, LABELS), None),
    "few features": (RandomForestRegressor(2, max_features=1), (X, TARGETS), None),
    "best first": (DecisionTreeRegressor(max_leaf_nodes=9), (X, TARGETS), None),
    "extreme weights": (DecisionTreeRegressor(max_depth=3), (X, TARGETS, TARGETS**9), None),
    "poisson": (DecisionTreeRegressor(criterion="poisson", max_depth=3), (X, TARGETS), None),
    "random outputs": (ExtraTreesClassifier(2), (X, TWO_LABELS), None),
}


@pytest.mark.parametrize(("estimator", "data", "kernel"), CASES.values(), ids=CASES)
def test_the_planned_kernel_runs(estimator, data, kernel):
    with watched() as fits:
        estimator.set_params(random_state=0).fit(*data)
    assert fits.plan.kernel == kernel
    assert bool(fits.runs["vector_tests"]) == (kernel is not None)


@pytest.mark.parametrize(
    ("criterion", "ways"),
    [
        ("gini", {"passes", "compare", "histogram"}),
        ("entropy", {"tables", "flags", "count", "sort", "bucket"}),
        ("poisson", {"row_bins", "row_sorts"}),
    ],
)
def test_each_way_is_taken_without_being_forced(criterion, ways):
    rng = np.random.default_rng(0)
    table = rng.integers([2, 4, 60, 3000], size=(3000, 4))
    kind = RandomForestRegressor if criterion == "poisson" else RandomForestClassifier
    with watched() as fits:
        kind(1, criterion=criterion, random_state=0).fit(table, rng.integers(2, size=3000))
    assert set(fits.runs) >= ways
