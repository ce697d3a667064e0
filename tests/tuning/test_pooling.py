"""Quantiles from pooled leaves."""

import pickle

import numpy as np
import pytest
from tables import regression_table, with_strangers

from sapwood import ExtraTreesRegressor, Forest, RandomForestRegressor
from sapwood.training import pooling

LEVELS = [0.03, 0.27, 0.51, 0.93]


def noisy(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.uniform(0, 10, (n_rows, 1))
    return X, np.sin(X[:, 0]) + random.normal(0, 0.1 + X[:, 0] / 10)


def coverage(forest):
    X, y = noisy(4000, 1)
    low, high = forest.predict_quantiles(X, [0.05, 0.95]).T
    return np.mean((low <= y) & (y <= high))


def slow_quantiles(forest, X, y, queries, size):
    weights = np.zeros((len(queries), len(y)))
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        counts = np.bincount(drawn, minlength=len(y))
        passes = member.decision_path(X).toarray() * counts[:, None]
        n_rows = np.count_nonzero(passes, axis=0)
        for own, path in zip(weights, member.decision_path(queries).toarray(), strict=True):
            nodes = np.flatnonzero(path * n_rows)
            pool = next((node for node in nodes if n_rows[node] < size), nodes[-1])
            own += passes[:, pool] / passes[:, pool].sum() / len(forest)
    order = np.argsort(y)
    reached = weights[:, order].cumsum(1)
    return np.stack([y[order][(reached < level - 1e-12).sum(1)] for level in LEVELS], 1)


@pytest.mark.filterwarnings("ignore:.*identifier")
@pytest.mark.parametrize("size", [1, 2, 5, 16, 1000])
@pytest.mark.parametrize("nominal_splits", ["binary", "multiway"])
@pytest.mark.parametrize("seed", range(3))
def test_against_the_rule(seed, nominal_splits, size):
    X, y = regression_table(seed, 120)
    forest = RandomForestRegressor(
        4, keep_targets=True, quantile_pool=size, nominal_splits=nominal_splits, random_state=seed
    ).fit(X, y)
    queries = with_strangers(X)[90:150]
    found = forest.predict_quantiles(queries, LEVELS)
    np.testing.assert_array_equal(found, slow_quantiles(forest, X, np.asarray(y), queries, size))
    assert forest.quantile_pool_ == size
    copy = pickle.loads(pickle.dumps(forest))
    np.testing.assert_array_equal(copy.predict_quantiles(queries, LEVELS), found)


def test_a_shared_row_takes_each_pool_by_its_share():
    X, y = noisy(300, 0)
    options = {"keep_targets": True, "missing": "fractional", "random_state": 0}
    pooled = RandomForestRegressor(5, quantile_pool=20, **options).fit(X, y)
    grown = RandomForestRegressor(5, quantile_pool=1, min_samples_split=20, **options).fit(X, y)
    queries = [[np.nan], [3.0]]
    np.testing.assert_array_equal(
        *(own.predict_quantiles(queries, LEVELS) for own in (pooled, grown))
    )


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_intervals_hold_by_default(kind):
    X, y = noisy(3000, 0)
    forest = kind(keep_targets=True, random_state=0).fit(X, y)
    unpooled = kind(keep_targets=True, quantile_pool=1, random_state=0).fit(X, y)
    assert 0.87 <= coverage(forest) <= 0.96
    assert coverage(unpooled) < 0.8
    np.testing.assert_array_equal(forest.predict(X), unpooled.predict(X))
    assert kind(keep_targets=True, random_state=0, n_jobs=1).fit(X, y).model_ == forest.model_


def test_intervals_hold_in_passes(treat_as_large, tmp_path):
    X, y = noisy(6000, 0)
    np.savetxt(tmp_path / "t.csv", np.c_[X, y], delimiter=",", header="x,y", comments="")
    treat_as_large()
    forest = RandomForestRegressor(30, keep_targets=True, max_samples=3000, random_state=0)
    assert 0.87 <= coverage(forest.fit(tmp_path / "t.csv", "y")) <= 0.96


def test_each_tree_keeps_its_pool_in_a_merged_forest():
    X, y = noisy(200, 0)
    whole, exact = (
        RandomForestRegressor(1, bootstrap=False, keep_targets=True, quantile_pool=size).fit(X, y)
        for size in (1000, 1)
    )
    merged = Forest.merge([whole.model_, exact.model_])
    found = merged.predict_quantiles(X[:1], [0, 0.5, 1])
    assert found.tolist() == [[y.min(), y[0], y.max()]]


@pytest.mark.parametrize("size", [0, 2.5, "cv"])
def test_a_wrong_pool(size):
    with pytest.raises(ValueError, match="quantile_pool"):
        RandomForestRegressor(quantile_pool=size).fit([[0], [1]], [0, 1])


def test_the_work_of_choosing_does_not_follow_the_shared_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = X.sum(1) + rng.normal(size=len(X))
    X[rng.random(X.shape) < 0.2] = np.nan
    judged, find = [], pooling.find_quantiles
    monkeypatch.setattr(pooling, "find_quantiles", lambda *own: judged.append(own[2]) or find(*own))
    forest = RandomForestRegressor(10, missing="fractional", keep_targets=True, random_state=0)
    low, high = forest.fit(X[:2000], y[:2000]).predict_quantiles(X[2000:], [0.05, 0.95]).T
    n_gaps = np.isnan(judged[0]).sum(1)
    assert n_gaps.max() < 2  # a row with nothing known reaches every leaf
    assert (n_gaps == 0).sum() == (~np.isnan(X[:2000]).any(1)).sum()
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.9, abs=0.04)
