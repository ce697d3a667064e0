"""Regression and sparse input beside scikit-learn, on the same threads."""

import functools

import pytest
import workloads
from sklearn import ensemble, tree

import sapwood

WHO = ["sapwood", "scikit-learn"]
table = functools.cache(lambda name: getattr(workloads, name)())


def make(who, model, task, n_trees):
    if model == "tree":
        return getattr(sapwood if who == "sapwood" else tree, f"DecisionTree{task}")(random_state=0)
    kind = getattr(sapwood if who == "sapwood" else ensemble, f"RandomForest{task}")
    return kind(n_trees, n_jobs=2, random_state=0)


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("model", ["tree", "forest"])
def test_regression(measure, record, model, who):
    (X, y, X_test, y_test), learner = table("friedman"), make(who, model, "Regressor", 6)
    measure(f"regression, {model}", who, lambda: learner.fit(X, y))
    record(f"R squared of the regression {model}, {who}: {learner.score(X_test, y_test):.4f}")


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("model", ["tree", "forest"])
@pytest.mark.parametrize("name", ["words", "scattered"])
def test_sparse(measure, name, model, who):
    (X, y, X_test, y_test), learner = table(name), make(who, model, "Classifier", 10)
    facts = measure(f"sparse {name}, {model}", who, lambda: learner.fit(X, y))
    facts["accuracy"] = learner.score(X_test, y_test)


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("n_rows", [1, 2000])
@pytest.mark.parametrize("method", ["apply", "decision_path"])
def test_paths(measure, method, n_rows, who):
    X, y, X_test, _ = table("friedman")
    forest = make(who, "forest", "Regressor", 100).fit(X[:5000], y[:5000]).set_params(n_jobs=1)
    call = functools.partial(getattr(forest, method), X_test[:n_rows])
    measure(f"{method} of 100 trees, n_rows={n_rows}", who, call, least_rounds=9)
