"""A sparse table gives the model and the answers of its dense copy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import sapwood
from sapwood import Dataset, DecisionTreeClassifier, RandomForestClassifier


def table(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12)).round(rng.choice([0, 3]))
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    X[rng.random(X.shape) > [0, 0.01, 0.05, 0.1, 0.1, 0.2, 0.2, 0.3, 0.5, 0.9, 0.99, 1]] = 0
    signal = np.nan_to_num(X) @ rng.normal(size=12) + rng.normal(size=n_rows) / 3
    return X.astype(rng.choice(["f4", "f8"])), signal


@pytest.mark.parametrize("seed", range(60))
def test_the_same_model(seed, strategy):
    rng, (X, signal) = np.random.default_rng(seed), table(seed)
    name = [
        "DecisionTreeClassifier",
        "C45Classifier",
        "RandomForestClassifier",
        "DecisionTreeRegressor",
        "RandomForestRegressor",
    ][seed % 5]
    options = {
        "missing": rng.choice(["best_side", "fractional", "separate", "most_common"]).item(),
        "min_samples_leaf": rng.choice([1, 1, 7]).item(),
        "max_depth": 6,
        "random_state": seed,
    }
    if "Forest" in name:
        options |= {"n_estimators": 3}
    elif seed % 3 == 0:
        options |= {"pruner": rng.choice(["rep", "ccp"]).item()}
    y = signal if "Regressor" in name else np.digitize(signal, [-1, 0, 1][: seed % 3 + 1])
    weights = [None, rng.integers(3, size=len(y)), rng.uniform(0.5, 2, len(y))][seed // 5 % 3]
    dense = getattr(sapwood, name)(**options).fit(X, y, weights)
    form = sparse.coo_array(X).asformat(["csr", "csc", "coo", "lil"][seed % 4])
    assert getattr(sapwood, name)(**options).fit(form, y, weights).model_ == dense.model_
    np.testing.assert_array_equal(dense.predict(form), dense.predict(X))
    np.testing.assert_array_equal(dense.apply(form), dense.apply(X))


def test_duplicates_stored_zeros_and_integers():
    X = sparse.csr_matrix(([1, 1, 0, 3, -3], [1, 1, 0, 1, 1], [0, 2, 3, 5]), (3, 2))
    tree = DecisionTreeClassifier().fit(X, [1, 0, 0])
    assert tree.model_ == DecisionTreeClassifier().fit([[0, 2], [0, 0], [0, 0]], [1, 0, 0]).model_
    assert X.nnz == 5
    assert tree.explain(X[0]).prediction == 1
    assert DecisionTreeClassifier().fit(sparse.csr_array((3, 2)), [1, 0, 0]).get_n_leaves() == 1


def test_many_tiles_out_of_bag_and_a_pickled_dataset():
    X, signal = table(0, 3000)
    wide = sparse.hstack([sparse.csr_array((3000, 2000)), sparse.csr_array(X)])
    forest = RandomForestClassifier(30, oob_score=True, random_state=0, max_depth=4)
    expected = forest.fit(wide.toarray(), signal > 0).oob_decision_function_
    forest.fit(pickle.loads(pickle.dumps(Dataset(wide, signal > 0))))
    np.testing.assert_array_equal(forest.oob_decision_function_, expected)
    np.testing.assert_array_equal(forest.predict_proba(wide), forest.predict_proba(wide.toarray()))


def test_memory_follows_the_stored_values():
    rng, n = np.random.default_rng(0), 50_000
    X = sparse.csr_array((np.ones(n), (np.arange(n), rng.integers(n, size=n))), (n, n))
    tracemalloc.start()
    try:
        RandomForestClassifier(2, max_depth=3, max_features=None).fit(X, np.arange(n) % 2).predict(
            X
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n * n / 50


def test_refusals():
    X, y = sparse.csr_array(np.eye(4)), [0, 1, 0, 1]
    for learner in (
        sapwood.RuleClassifier(),
        sapwood.ID5RClassifier(),
        DecisionTreeClassifier(categorical_features=[0]),
        RandomForestClassifier(oob_importance=True),
    ):
        with pytest.raises(ValueError, match="toarray"):
            learner.fit(X, y)
    broken = X.tocsr()
    broken.indices[0] = 99
    with pytest.raises(ValueError, match=r"index|indices"):
        DecisionTreeClassifier().fit(X, y).predict(broken)
