"""Each library's learners behind one interface, with the same settings and its preferred input."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

import sapwood


def prepare(who, X, X_test):
    """Outside the timing: text as ordinal codes for those that need it, and no NaN for oneDAL."""
    if who == "YDF":
        return [pd.DataFrame(rows).rename(columns=str) for rows in (X, X_test)]
    if who == "sapwood" or not isinstance(X, pd.DataFrame):
        return X, X_test
    both = pd.concat([X, X_test]).apply(
        lambda column: column.factorize(sort=True)[0] if column.dtype.kind == "O" else column
    )
    both = np.ascontiguousarray(both.fillna(-999) if who == "oneDAL" else both, np.float32)
    return both[: len(X)], both[len(X) :]


def make(who, model, n_trees=20, **options):
    if model != "forest":
        learner = (sapwood if who == "sapwood" else tree).DecisionTreeClassifier
        return learner(criterion=model.split()[0], random_state=0, **options)
    if who == "YDF":
        return YdfForest(n_trees)
    library = sapwood if who == "sapwood" else ensemble
    if who == "oneDAL":
        library, options = pytest.importorskip("sklearnex.ensemble"), {"max_bins": 256}
    return library.RandomForestClassifier(n_trees, **{"n_jobs": 2, "random_state": 0} | options)


def describe(estimator, X_test, y_test):
    nodes = None
    if hasattr(estimator, "model_"):
        nodes = estimator.model_.n_nodes
    elif type(estimator).__module__.startswith("sklearn."):
        nodes = sum(t.tree_.node_count for t in getattr(estimator, "estimators_", [estimator]))
    return {"accuracy": float(np.mean(estimator.predict(X_test) == y_test)), "nodes": nodes}


class YdfForest:
    def __init__(self, n_trees):
        self.learner = pytest.importorskip("ydf").RandomForestLearner(
            label="label",
            num_trees=n_trees,
            max_depth=-1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=2,
        )

    def fit(self, X, y):
        self.forest = self.learner.train(X.assign(label=y), verbose=0)
        return self

    def predict(self, X):
        return self.forest.predict_class(X).astype(int)
