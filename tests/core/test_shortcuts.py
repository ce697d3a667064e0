"""Merged rows, vector kernels and linked sparse cells against the plainest path.

That path, "sort", is the one that test_oracle.py and test_regression.py hold against the oracles.
"""

import numpy as np
import pytest
from kernels import assert_same_trees, watched
from scipy.sparse import csr_array

import sapwood
from sapwood import Dataset
from sapwood._core.table.merge_rows import merge_rows


def few_valued(seed, n_classes, most_values, n_rows=6000, n_columns=5):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.integers(2, most_values + 1, n_columns), (n_rows, n_columns))
    signal = X @ rng.normal(size=n_columns) + rng.normal(size=n_rows) * (rng.random(n_rows) < 0.3)
    return X.astype(float), (np.abs(signal * 3).astype(int) % n_classes if n_classes else signal)


@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest"])
@pytest.mark.parametrize("most_values", [2, 4, 9, 40, 3000])
@pytest.mark.parametrize("n_classes", [0, 2, 7, 40])
def test_kernels_give_the_plain_tree(kind, most_values, n_classes):
    X, y = few_valued(most_values, n_classes, most_values)
    X[::17, 1] = np.nan
    estimator = getattr(sapwood, kind + ("Classifier" if n_classes else "Regressor"))
    options = {"random_state": 0} | ({"n_estimators": 3} if kind == "RandomForest" else {})
    learner = estimator(**options)
    with watched("sort") as fits:
        plain = learner.fit(X, y).model_
    assert set(fits.runs) == {"sort"}
    for name in ("auto", "compare", "histogram"):
        with watched(name) as fits:
            assert_same_trees(learner.fit(X, y).model_, plain)
        if name == "auto":
            assert fits.runs["batch_tests"]
        else:
            assert fits.ran("lane_cuts" if n_classes else "target_bins")
            assert not n_classes or fits.runs[name]
        if most_values == 2:
            assert fits.runs["merged_rows"]
        if name == "histogram" and n_classes == 2 and most_values <= 9:
            assert fits.runs["passes"]


@pytest.mark.parametrize("n_columns", [4, 90])
def test_merging_finds_exactly_the_equal_rows(n_columns):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (60, n_columns))[rng.integers(60, size=5000)]
    dataset = Dataset(X, rng.integers(2, size=5000))
    table, numbers, firsts = merge_rows(dataset._columns, dataset._labels, 2)
    rows = np.column_stack([X, dataset._labels])
    assert table.n_rows == len(np.unique(rows, axis=0))
    np.testing.assert_array_equal(rows[firsts][numbers], rows)


def test_merged_rows_are_still_counted_one_by_one():
    X, y = few_valued(0, 3, 3)
    forest, votes = sapwood.RandomForestClassifier(30, oob_score=True, random_state=0), []
    for name in ("sort", "auto"):
        with watched(name) as fits:
            votes.append(forest.fit(X, y).oob_decision_function_)
        assert bool(fits.runs["merged_rows"]) == (name == "auto")
    np.testing.assert_array_equal(*votes)


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_sparse_forests_equal_dense_ones_at_every_size_of_node(task):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 4, (3000, 200)) * (rng.random((3000, 200)) < np.geomspace(0.002, 0.4, 200))
    y = (X[:, -20:].sum(1) + rng.integers(3, size=3000)) % 5
    forest = getattr(sapwood, f"RandomForest{task}")(3, max_features=12, random_state=0)
    with watched() as fits:
        sparse = forest.fit(csr_array(X), y).model_
    n_tests = sum(tree.n_nodes - tree.n_leaves for tree in sparse.trees)
    assert 0 < fits.runs["links"] < n_tests
    assert_same_trees(sparse, forest.fit(X, y).model_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("last", [-7, 99, -0.0, 0.5, 2**23, 2**23 + 1, -3e9, np.inf, np.nan])
@pytest.mark.parametrize("step", [1, 3])
def test_coding_small_integers(dtype, last, step):
    X = np.r_[np.arange(200) % 11 * step - 5, last].astype(dtype)[:, None]
    columns = Dataset(X, np.arange(201) % 2)._columns
    np.testing.assert_array_equal(columns.decode(np.arange(201)), X)
    np.testing.assert_array_equal(columns.values, np.unique(X[~np.isnan(X)]))


def test_blocks_of_many_narrow_columns_give_the_plain_forest():
    rng = np.random.default_rng(0)
    X = rng.integers(0, np.where(np.arange(300) % 21, 200, 1000), (5000, 300))
    X[:, 40] = 0
    y, models = (X[:, :9].sum(1) + rng.integers(200, size=5000)) // 300, []
    for name in ("sort", "auto"):
        forest = sapwood.RandomForestClassifier(2, random_state=0)
        with watched(name) as fits:
            models.append(forest.fit(X, y).model_)
        assert bool(fits.runs["blocks_by_row"]) == (name == "auto")
    assert_same_trees(*models)
