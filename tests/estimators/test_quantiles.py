"""Quantile forests against a slow oracle, which weighs every training row for every query."""

import pickle

import numpy as np
import pytest
from processes import capped, measures_memory, memory_cap
from scipy.sparse import csr_array
from tables import regression_table, saved_bytes, with_strangers

from sapwood import Forest, RandomForestClassifier, RandomForestRegressor
from sapwood.models import quantiles as keeping

LEVELS = [0.5, 0, 0.05, 0.25, 1 / 3, 0.9, 1]
pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


def shares(nodes, row, node=0, share=1.0):
    """How much of a row passes each node, and where it ends: never at an empty branch."""
    value, first = row[nodes.feature[node]], nodes.first_child[node]
    if nodes.kind[node] == "leaf":
        taken = {}
    elif np.isnan(value) and nodes.missing_branch[node] == -1:
        children = range(first, first + nodes.n_children[node])
        taken = {k: nodes.weight[k] / nodes.weight[node] for k in children}
    elif np.isnan(value):
        taken = {first + nodes.missing_branch[node]: 1} if nodes.missing_branch[node] >= 0 else {}
    elif nodes.kind[node] == "cut":
        taken = {first + (value > nodes.cut[node]): 1}
    else:
        taken = {first + nodes.branches(node)[int(value)]: 1}
    taken = {k: part for k, part in taken.items() if nodes.weight[k]}
    passed, ends = np.zeros((2, len(nodes)))
    passed[node], ends[node] = share, share * (not taken)
    below = (shares(nodes, row, k, share * part) for k, part in taken.items())
    return sum(below, np.array([passed, ends]))


def row_weights(forest, X, y, weights, queries, out_of_bag=False):
    """Meinshausen's weight of each training row, for each query."""
    total, schema = np.zeros((len(queries), len(X))), forest.model_.schema
    for tree, drawn in zip(forest.model_.trees, forest.estimators_samples_, strict=True):
        own = np.bincount(drawn, minlength=len(X)) if forest.bootstrap else weights
        held = np.array([shares(tree.nodes, row)[0] for row in schema.encode(X)]).T * own
        np.testing.assert_allclose(held.sum(1), tree.nodes.weight)
        ends = np.array([shares(tree.nodes, row)[1] for row in schema.encode(queries)])
        found = ends @ (held / np.maximum(held.sum(1, keepdims=True), 1e-300))
        total += found * (own == 0)[:, None] if out_of_bag else found
    with np.errstate(invalid="ignore"):
        return total / total.sum(1, keepdims=True)


def quantiles(weights, y, levels):
    order, found = np.argsort(y), np.full((len(weights), len(levels)), np.nan)
    for own, out in zip(weights[:, order], found, strict=True):
        if not np.isnan(own).any():
            targets, reached = y[order][own > 0], own[own > 0].cumsum()
            out[:] = [targets[np.argmax(reached >= level - 1e-12)] for level in levels]
    return found


@pytest.mark.parametrize("splits", ["shrunk", "multiway"])
@pytest.mark.parametrize("missing", ["fractional", "best_side", "separate", "most_common"])
@pytest.mark.parametrize("seed", range(4))
def test_the_oracle(seed, missing, splits):
    X, y = regression_table(seed + len(missing), 70)
    y, rng = y.round(seed).to_numpy(), np.random.default_rng(seed)
    weights = rng.choice([0, 0.5, 1, 2.7], 70) if seed % 2 else np.ones(70)
    options = [{}, {"max_depth": 1}, {"ccp_alpha": 0.05}, {"bootstrap": False, "max_depth": 4}][
        seed
    ]
    options["quantile_pool"] = 1  # Meinshausen's own rule
    forest = RandomForestRegressor(
        4, keep_targets=True, missing=missing, nominal_splits=splits, random_state=seed, **options
    ).fit(X, y, weights)
    queries = with_strangers(X)[-25:]
    expected = row_weights(forest, X, y, weights, queries)
    np.testing.assert_allclose(expected @ y, forest.predict(queries), atol=1e-12)
    for model in (forest, pickle.loads(pickle.dumps(forest.model_))):
        for levels in (LEVELS, *([level] for level in LEVELS)):  # few levels are searched for
            found = model.predict_quantiles(queries, levels)
            np.testing.assert_array_equal(found, quantiles(expected, y, levels))
    if forest.bootstrap:
        expected = quantiles(row_weights(forest, X, y, weights, X, True), y, LEVELS)
        expected[weights == 0] = np.nan
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(forest)).oob_quantiles(LEVELS), expected
        )
        inside = (expected[:, 2] <= y) & (y <= expected[:, 5])
        assert forest.oob_coverage(0.05, 0.9) == inside[~np.isnan(expected[:, 0])].mean()


def test_one_leaf_gives_numpys_quantiles():
    y, levels = np.random.default_rng(0).normal(size=1000), np.arange(9) / 8
    forest = RandomForestRegressor(3, bootstrap=False, keep_targets=True).fit([[0]] * 1000, y)
    expected = np.quantile(y, levels, method="inverted_cdf")
    np.testing.assert_array_equal(forest.predict_quantiles([[0]], levels), [expected])


def noisy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3)) * (rng.random((n_rows, 3)) < 0.7)
    return X, X[:, 0] + (0.1 + X[:, 1]) * rng.normal(size=n_rows)


def test_intervals_hold_their_share_and_never_cross():
    forest = RandomForestRegressor(min_samples_leaf=20, keep_targets=True, random_state=0)
    forest.fit(*noisy(4000))
    X, y = noisy(3000, seed=1)
    found = forest.predict_quantiles(X, np.linspace(0, 1, 21))
    assert (np.diff(found) >= 0).all()
    assert np.mean((found[:, 1] <= y) & (y <= found[:, 19])) == pytest.approx(0.9, abs=0.025)
    assert forest.oob_coverage(0.05, 0.95) == pytest.approx(0.9, abs=0.025)


def test_sparse_rows_threads_and_warm_starts_change_nothing():
    (X, y), options = noisy(300), {"keep_targets": True, "random_state": 0}
    whole = RandomForestRegressor(6, n_jobs=1, **options).fit(X, y)
    parts = RandomForestRegressor(2, n_jobs=3, warm_start=True, **options).fit(csr_array(X), y)
    parts.set_params(n_estimators=6).fit(csr_array(X), y)
    expected = whole.predict_quantiles(X, LEVELS)
    np.testing.assert_array_equal(parts.predict_quantiles(csr_array(X), LEVELS), expected)
    np.testing.assert_array_equal(parts.oob_quantiles(LEVELS), whole.oob_quantiles(LEVELS))
    twice = Forest.merge([whole.model_] * 2)
    np.testing.assert_array_equal(twice.predict_quantiles(X, LEVELS), expected)
    with pytest.raises(ValueError, match="keep_targets must not change"):
        parts.set_params(n_estimators=7, keep_targets=False).fit(X, y)


def test_quantiles_follow_the_list_of_members():
    (X, y), options = noisy(200), {"keep_targets": True, "quantile_pool": 8, "random_state": 0}
    few, many = (RandomForestRegressor(n, **options).fit(X, y) for n in (3, 8))
    del many.estimators_[3:]
    assert many.model_ == few.model_
    np.testing.assert_array_equal(many.oob_quantiles(LEVELS), few.oob_quantiles(LEVELS))
    many.estimators_[0].fit(X, y)
    with pytest.raises(ValueError, match="keep_targets=True"):
        many.predict_quantiles(X, LEVELS)


def test_parts_of_rows_that_training_did_not_divide_leave_no_leaf_empty():
    X, y = regression_table(4, 300)
    options = {"missing": "fractional", "nominal_splits": "multiway", "min_row_share": 0.3}
    forest = RandomForestRegressor(5, keep_targets=True, **options).fit(X, y)
    assert np.isin(forest.predict_quantiles(with_strangers(X), LEVELS), y).all()


def test_without_targets_the_call_says_how_and_the_file_has_none():
    X, y = noisy(50)
    plain, kept = (
        RandomForestRegressor(2, keep_targets=keep, random_state=0).fit(X, y) for keep in (0, 1)
    )
    assert plain.model_.trees == kept.model_.trees
    assert [b"kept_" in saved_bytes(forest.model_) for forest in (plain, kept)] == [False, True]
    mixed = Forest.merge([kept.model_, plain.model_])
    assert b"kept_" not in saved_bytes(mixed)
    for model in (plain, mixed, RandomForestClassifier(2).fit(X, y > 0).model_):
        with pytest.raises(ValueError, match=r"RandomForestRegressor\(keep_targets=True\)"):
            model.predict_quantiles(X, [0.5])
    for forest in (plain, kept.set_params(bootstrap=False).fit(X, y)):
        with pytest.raises(ValueError, match="keep_targets=True and bootstrap=True"):
            forest.oob_coverage(0.1, 0.9)


@pytest.mark.parametrize("levels", [[], [5, 95], [-0.1], [np.nan], ["0.5"], [[0.5]], None])
def test_bad_quantiles(levels):
    forest = RandomForestRegressor(2, keep_targets=True).fit(*noisy(20))
    with pytest.raises(ValueError, match="numbers from 0 to 1"):
        forest.predict_quantiles([[0, 0, 0]], levels)


@measures_memory
def test_there_is_no_matrix_of_queries_by_training_rows():
    forest = RandomForestRegressor(3, max_depth=2, keep_targets=True, n_jobs=1).fit(*noisy(20_000))
    X = noisy(100_000)[0]
    with memory_cap(150 << 20):
        assert forest.predict_quantiles(X, [0.1, 0.9]).shape == (100_000, 2)


def with_gaps(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    y = X.sum(1) + rng.normal(size=n_rows)
    return np.where(rng.random(X.shape) < 0.2, np.nan, X), y


@measures_memory
def test_shared_rows_take_memory_in_proportion_to_their_number():
    forest = RandomForestRegressor(
        1, missing="fractional", keep_targets=True, n_jobs=1, random_state=0
    )
    X, y = with_gaps(16_000, 1)  # all their parts would take 700 MB on the way
    with memory_cap(200 << 20):
        forest.fit(X, y)
    assert len(saved_bytes(forest.model_)) < 200 * len(y)


def test_thinned_leaves_give_nearly_the_same_quantiles(monkeypatch):
    (X, y), levels = with_gaps(1500, 2), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    forest = RandomForestRegressor(50, missing="fractional", keep_targets=True, random_state=0)
    thinned = forest.fit(X, y).model_
    monkeypatch.setattr(keeping, "_MOST_EXACT_ENTRIES", np.inf)
    whole = forest.fit(X, y).model_
    assert len(saved_bytes(thinned)) < len(saved_bytes(whole)) / 2
    rows = np.random.default_rng(1).normal(size=(200, 2))
    found = thinned.predict_quantiles(rows, levels)
    assert np.isin(found, y).all()
    assert (whole.predict_quantiles(rows, levels - 0.03) <= found).all()
    assert (whole.predict_quantiles(rows, levels + 0.03) >= found).all()


def test_a_row_that_is_shared_among_very_many_equal_leaves():
    """A pivot that is always an extreme takes seconds for each level, and so passes the cap."""
    y = np.arange(32_768 * 4.0)
    forest = RandomForestRegressor(
        1, bootstrap=False, max_depth=15, missing="fractional", keep_targets=True
    )
    forest.fit(y[:, None] // 4, y)
    levels = np.arange(1, 41) / 41
    with capped():
        found = [forest.predict_quantiles([[np.nan]], level).item() for level in levels]
    np.testing.assert_array_equal(found, np.quantile(y, levels, method="inverted_cdf"))
