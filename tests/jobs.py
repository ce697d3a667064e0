"""Work that between it takes memory in every kernel. Each job returns a value to compare."""

import pickle

import numpy as np
from scipy.sparse import csr_array

import sapwood
from sapwood.prune import CCP


def make_jobs(n_rows):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, 4)).round(3)
    signal = numbers[:, 0] * numbers[:, 1] + rng.normal(size=n_rows) / 8
    y = np.digitize(signal, [-0.3, 0, 0.3])
    numbers[::9, 0] = np.nan
    X = np.column_stack([numbers, rng.integers(9, size=n_rows)])
    sparse = csr_array(np.where(np.abs(numbers) > 0.7, numbers, 0))
    options = {"random_state": 0, "n_jobs": 2, "categorical_features": [4]}
    forest = sapwood.RandomForestClassifier(4, **options).fit(X, y).model_

    def fit(estimator, X=X, y=y):
        return lambda: estimator.fit(X, y).model_

    def learn_and_forget():
        learner = sapwood.ID5RClassifier(**options).fit(X[::4], y[::4])
        return learner.partial_fit(X[1::16], y[1::16]).forget(X[::32], y[::32]).model_

    return {
        "id5r": learn_and_forget,  # first, or the heap that others leave free could hold it
        "c45": fit(sapwood.C45Classifier(nominal_splits="grouped", **options)),
        "pruned": fit(sapwood.DecisionTreeClassifier(pruner=CCP(cv=2), **options)),
        "best first": fit(sapwood.ID3Classifier(max_leaf_nodes=300, pruner="rep", **options)),
        "forest": fit(sapwood.RandomForestClassifier(12, oob_importance=True, **options)),
        "regression": fit(sapwood.RandomForestRegressor(2, random_state=0), sparse, signal),
        "rules": fit(sapwood.RuleClassifier(max_depth=7, **options)),
        "load and predict": lambda: (
            pickle.loads(pickle.dumps(forest)).predict_proba(X, n_jobs=2).tobytes()
        ),
    }
