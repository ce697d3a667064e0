"""Small nodes in batches, and the kernels of large ones, by every instruction set.

Forests are held against the plainest path, "sort", which test_oracle.py holds against the oracle.
"""

import functools

import numpy as np
import pandas as pd
import pytest
from kernels import assert_same_trees, watched

import sapwood
from sapwood._core.grow.sampler import Sampler
from sapwood._core.util.parallel import Stop

SIZES = [*range(2, 35), 47, 63, 64, 65, 100, 128, 129, 255, 257, 511, 513, 700, 1023, 1024]


def best_cut(column, sums):
    """By trying each. A row's `sums` are its classes' weights, or w and w times its target."""
    values = np.unique(column)
    left = np.array([sums[column <= value].sum(0) for value in values[:-1]])
    sides = np.stack([left, sums.sum(0) - left])
    if sums.dtype == float:
        scores = (sides[..., 1] ** 2 / sides[..., 0]).sum(0)
    else:
        scores = ((sides**2).sum(2) / sides.sum(2)).sum(0)
    place = np.flatnonzero(scores >= scores.max() * (1 - 1e-13))[0]
    return (values[place] + values[place + 1]) / 2


@pytest.mark.parametrize("n_classes", [0, 2, 5, 16])
def test_a_node_of_every_size_gets_its_best_cut(n_classes, instruction_set):
    rng = np.random.default_rng(n_classes)
    kind = sapwood.DecisionTreeClassifier if n_classes else sapwood.DecisionTreeRegressor
    for n in SIZES:
        column, weights = rng.permutation(n) // [1, 1, 3][n % 3 * (n > 5)], rng.integers(1, 30, n)
        if n_classes:
            y = rng.permutation(n) % n_classes
            sums = np.eye(n_classes, dtype=int)[y] * weights[:, None]
        else:
            y = rng.normal(size=n)
            sums = np.column_stack([weights, weights * y])
        with watched("batch") as fits:
            nodes = kind(max_depth=1).fit(column[:, None], y, weights).model_.nodes
        assert fits.runs["batch_tests"] == 1
        assert nodes.cut[0] == best_cut(column, sums), n


def test_cuts_that_float32_cannot_tell_apart(instruction_set):
    """The later cut is the better by a part in ten thousand million."""
    column, y, weights = np.arange(3), np.array([0, 1, 0]), np.array([2000, 1, 2001])
    expected = best_cut(column, np.eye(2, dtype=int)[y] * weights[:, None])
    with watched("batch") as fits:
        for order in (slice(None), slice(None, None, -1)):
            tree = sapwood.DecisionTreeClassifier(max_depth=1)
            tree.fit(column[:, None], y, weights[order])
            assert tree.model_.nodes.cut[0] == (expected if order.step is None else 2 - expected)
    assert fits.runs["batch_tests"] == 2


@functools.cache
def table(shape, n_classes):
    rng = np.random.default_rng(n_classes)
    n_rows, n_columns = (600, 90) if shape == "wide" else (2500, 7)
    X = rng.integers(0, np.resize([2, 3, 8, 40, 300, 5000, 2], n_columns), (n_rows, n_columns))
    signal = (X[:, :7] / X[:, :7].std(0)).sum(1) + rng.normal(size=n_rows)
    y = (signal * 1.5).astype(int) % n_classes if n_classes else signal.round(1)
    X = pd.DataFrame(X.astype(float)).add_prefix("x")
    if shape == "wide":
        X.iloc[:, 7:] *= rng.random((n_rows, n_columns - 7)) < 0.01
    elif shape == "gaps":
        X = X.mask(rng.random(X.shape) < [0.3, 0, 0.1, 0.6, 0, 0.02, 0])
    elif shape == "text":
        X = X.astype({"x1": str, "x3": str}).assign(x2=X.x2.mask(rng.random(n_rows) < 0.1))
    elif shape == "repeated":
        X = X[["x0", "x1", "x2"]]
    return X, y


WEIGHTS = {
    "whole": np.arange(2500) % 3 + 1,
    "heavy": np.where(np.arange(2500) % 500, 1, 12_000),
    "real": np.random.default_rng(0).uniform(0.5, 2, 2500),
}
SETTINGS = {
    "default": {},
    "least leaf": {"min_samples_leaf": 4},
    "least split": {"min_samples_split": 11, "min_samples_leaf": 2},
    "depth": {"max_depth": 7, "max_features": 1},
    "least gain": {"min_impurity_decrease": 2e-4},
    "entropy": {"criterion": "entropy"},
    "entropy and leaves": {"criterion": "entropy", "min_samples_leaf": 3},
    "imputed": {"missing": "most_common"},
    "separate": {"missing": "separate", "nominal_splits": "multiway"},
    "whole": {"bootstrap": False},
    "heavy": {"bootstrap": False},
    "real": {"bootstrap": False},
    "real, entropy": {"bootstrap": False, "criterion": "entropy", "min_samples_leaf": 2},
}
CASES = [
    (name, n_classes)
    for name in SETTINGS
    for n_classes in (0, 2, 20)
    if n_classes or "entropy" not in name
]


@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("shape", ["plain", "gaps", "text", "wide", "repeated"])
def test_every_setting_gives_the_plain_forest(kind, shape, each_instruction_set):
    for name, n_classes in CASES:
        X, y = table(shape, n_classes)
        weights = WEIGHTS.get(name.split(",")[0], np.ones(2500))[: len(y)]
        task = "Classifier" if n_classes else "Regressor"
        forest = getattr(sapwood, kind + task)(1, random_state=0, n_jobs=1, **SETTINGS[name])
        rows = sapwood.Dataset(X, y, sample_weight=weights, task=task_of(n_classes))
        with watched("sort"):
            plain = forest.fit(rows).model_
        for number, _ in enumerate(each_instruction_set()):
            for strategy in ("auto", "batch", "histogram"):
                with watched(strategy) as fits:
                    found = forest.set_params(n_jobs=1 + number).fit(rows).model_
                assert_same_trees(found, plain, f"{name}, {n_classes} classes, {strategy}")
                assert bool(fits.plan.batch_rows) == (strategy != "histogram")
                if name == "default":
                    assert fits.runs["vector_tests" if strategy == "histogram" else "batched"]


def task_of(n_classes):
    return "classification" if n_classes else "regression"


@pytest.mark.parametrize("limits", [{"min_samples_leaf": 5}, {"min_samples_split": 12}], ids=str)
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_merged_rows_count_toward_a_least_size(task, limits):
    rng = np.random.default_rng(0)
    X = rng.geometric(0.55, (8000, 3))
    forest = getattr(sapwood, f"RandomForest{task}")(3, random_state=0, **limits)
    y = (X.sum(1) + rng.integers(2, size=8000)) % 3
    with watched("sort"):
        plain = forest.fit(X, y).model_
    sizes = [member.tree_.n_node_samples for member in forest]
    with watched() as fits:
        assert_same_trees(forest.fit(X, y).model_, plain)
    assert fits.runs["merged_rows"]
    for member, expected in zip(forest, sizes, strict=True):
        np.testing.assert_array_equal(member.tree_.n_node_samples, expected)


@pytest.mark.parametrize("wild", [1e12, 1e-12, 1e95])
def test_a_wild_target_hides_no_cut_of_the_others(wild):
    X, y = table("plain", 0)
    y = np.where(np.arange(len(y)) % 400, y, 1 / wild if wild < 1 else wild) * min(wild, 1)
    trees = []
    for strategy in ("sort", "auto", "batch"):
        with watched(strategy):
            trees.append(sapwood.DecisionTreeRegressor().fit(X, y).model_)
    assert trees[1:] == trees[:1] * 2


def test_a_row_may_be_drawn_more_often_than_a_byte_counts():
    sampler = Sampler(np.array([900.0, 99, 1, 1e-9]), 0, 100_000, Stop())
    counts = sampler.count_draws(0)
    assert counts.sum() == 100_000
    np.testing.assert_allclose(counts, [90_000, 9_900, 100, 0], atol=400)
    assert sampler.in_bag(0).tolist() == [0b0111]
    X, y = np.arange(2000)[:, None] % 4, np.arange(2000) % 4
    with watched() as fits:
        forest = sapwood.RandomForestClassifier(1, max_samples=2_000_000).fit(X, y)
    assert fits.runs["merged_rows"]
    drawn = np.bincount(y[forest.estimators_samples_[0]])
    np.testing.assert_array_equal(forest.model_.trees[0].nodes.counts[0], drawn)
