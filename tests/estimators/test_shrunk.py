"""What shrunk category splits do for a user, and the warning that points to them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from tables import saved_bytes, with_strangers

from sapwood import (
    DataWarning,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)


def noisy_names(n_rows=1500, n_names=500):
    """The class follows `x` in about five rows of six, and has nothing to do with `name`."""
    rng = np.random.default_rng(0)
    names = [f"n{k}" for k in rng.integers(n_names, size=n_rows)]
    X = pd.DataFrame({"name": names, "x": rng.normal(size=n_rows)})
    return X, (X["x"] + rng.normal(scale=0.6, size=n_rows) > 0).to_numpy(int)


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeClassifier(nominal_splits="shrunk"),
        DecisionTreeClassifier(nominal_splits="shrunk", criterion="entropy"),
        DecisionTreeRegressor(nominal_splits="shrunk"),
        RandomForestClassifier(random_state=0),
        RandomForestRegressor(random_state=0),
    ],
)
def test_ten_categories_of_four_rows_are_all_learned(learner, n_classes):
    codes = np.arange(40) // 4
    X, y = pd.DataFrame({"kind": [f"k{code}" for code in codes]}), codes % n_classes
    np.testing.assert_allclose(clone(learner).fit(X, y).predict(X), y, atol=0.4)


@pytest.mark.parametrize("learner", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize(("n_values", "n_rows", "n_noisy"), [(2, 400, 0), (20, 4000, 3)])
def test_a_forest_learns_parity(learner, n_values, n_rows, n_noisy):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_values, size=(2 * n_rows, 2))
    X, y = np.hstack([codes, rng.random((2 * n_rows, n_noisy))]), codes.sum(1) % 2
    forest = learner(30, categorical_features=[0, 1], random_state=0).fit(X[:n_rows], y[:n_rows])
    assert np.mean(forest.predict(X[n_rows:]).round() == y[n_rows:]) > 0.98


def test_a_column_of_noise_costs_a_forest_little():
    X, y = noisy_names(6000, 1500)
    with_noise, without = (
        RandomForestClassifier(30, min_samples_leaf=5, random_state=0)
        .fit(X[columns][:3000], y[:3000])
        .score(X[columns][3000:], y[3000:])
        for columns in (["name", "x"], ["x"])
    )
    assert with_noise > without - 0.01


def test_one_pair_of_like_rows_does_not_vouch_for_a_column_of_single_ones():
    X, y = noisy_names(200)
    X["name"] = [f"n{k}" for k in range(len(y))]
    X.loc[np.flatnonzero(y)[:2], "name"] = "pair"
    with pytest.warns(DataWarning, match="identifier"):
        tree = DecisionTreeClassifier(nominal_splits="shrunk").fit(X, y).model_
    assert tree.schema.feature_names[tree.nodes.feature[0]] == "x"


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**-10, 2.0**300])
def test_the_scale_of_the_weights_does_not_matter(scale):
    X, y = noisy_names(600, 30)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    learner = DecisionTreeClassifier(nominal_splits="shrunk")
    plain, scaled = (learner.fit(X, y, w).model_.nodes for w in (weights, weights * scale))
    assert "subset" in plain.kind
    np.testing.assert_array_equal(scaled.weight, plain.weight * scale)


def test_an_unseen_category_goes_with_the_average_and_not_with_the_heaviest():
    """The mean is 0. The heavy side is at -1, and the light side begins at 0.5."""
    X = pd.DataFrame({"kind": ["low"] * 60 + ["high"] * 35 + ["top"] * 5})
    y = X["kind"].map({"low": -1, "high": 0.5, "top": 8.5})
    tree = DecisionTreeRegressor(nominal_splits="shrunk", max_depth=1, min_samples_leaf=10)
    assert tree.fit(X, y).predict(pd.DataFrame({"kind": ["new"]})) == pytest.approx(1.5)


@pytest.mark.parametrize("missing", ["best_side", "fractional", "most_common", "separate"])
@pytest.mark.parametrize("learner", [RandomForestClassifier, RandomForestRegressor])
def test_numbers_alone_give_the_binary_forest(learner, missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5)).round(1)
    y = np.digitize(X[:, :2].sum(1) + rng.normal(size=300), [-1, 1])
    X[rng.random(X.shape) < 0.1] = np.nan
    shrunk, binary = (
        learner(5, nominal_splits=splits, missing=missing, random_state=0).fit(X, y).model_
        for splits in ("shrunk", "binary")
    )
    assert saved_bytes(shrunk) == saved_bytes(binary)


@pytest.mark.parametrize("learner", [RandomForestClassifier, RandomForestRegressor])
def test_a_forest_is_saved(tmp_path, learner):
    X, y = noisy_names(300, 10)
    forest, rows = learner(5, random_state=0).fit(X, y).model_, with_strangers(X)
    assert "subset" in forest.trees[0].nodes.kind
    forest.save(path := tmp_path / "forest.sapwood")
    np.testing.assert_array_equal(load(path).predict(rows), forest.predict(rows))
