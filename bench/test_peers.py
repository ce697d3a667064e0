"""Whole `fit` calls, coding included, beside scikit-learn's on the same threads."""

import functools

import numpy as np
import pytest
import workloads
from sklearn import ensemble, tree

import sapwood

LIBRARIES = {
    "sapwood": (sapwood.DecisionTreeClassifier, sapwood.RandomForestClassifier),
    "scikit-learn": (tree.DecisionTreeClassifier, ensemble.RandomForestClassifier),
}


@functools.cache
def table(name, library):
    X, y, X_test, y_test = getattr(workloads, name)()
    if library != "sapwood" and name == "flights":
        levels = {
            c: {v: i for i, v in enumerate(sorted(set(X[c])))} for c in X if X[c].dtype.kind == "O"
        }
        X, X_test = (
            rows.assign(**{c: rows[c].map(levels[c]) for c in levels}).to_numpy(np.float32)
            for rows in (X, X_test)
        )
    return X, y, X_test, y_test


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("model", ["entropy tree", "gini tree", "forest"])
@pytest.mark.parametrize("name", ["dense", "coarse", "flights"])
def test_fit(benchmark, name, model, library):
    X, y, X_test, y_test = table(name, library)
    single, forest = LIBRARIES[library]
    if model == "forest":
        estimator = forest(20, n_jobs=2, random_state=0)
    else:
        estimator = single(criterion=model.split()[0], random_state=0)
    benchmark.group = f"{name}, {model}"
    benchmark.pedantic(estimator.fit, (X, y), rounds=3)
    if library == "sapwood":
        n_nodes = estimator.model_.n_nodes
    else:
        n_nodes = sum(t.tree_.node_count for t in getattr(estimator, "estimators_", [estimator]))
    benchmark.extra_info.update(
        library=library, accuracy=estimator.score(X_test, y_test), nodes=n_nodes
    )
