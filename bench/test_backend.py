"""What a service and other tools ask of a forest of 100 trees, on one thread."""

import numpy as np
import pandas as pd
import pytest
import real_tables
import text_tables
from sklearn import ensemble
from sklearn.inspection import partial_dependence

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
N_CALLS = 1000  # so that the seconds reported are milliseconds a call


@pytest.mark.parametrize("name", ["flights", "loans"])
def test_one_row(compare, name):
    """The numeric row goes through a forest that was grown on the same table as codes."""
    X, y = getattr(text_tables, name)()
    kind = sapwood.RandomForestRegressor if y.dtype == float else sapwood.RandomForestClassifier
    codes, rows = text_tables.as_codes(X).to_numpy(), X[-N_CALLS:]
    on_text, on_codes = (
        kind(random_state=0).fit(own[:-N_CALLS], y[:-N_CALLS]).model_ for own in (X, codes)
    )
    records = rows.to_dict("records")
    calls = {
        "numeric row": (on_codes, [row[None] for row in codes[-N_CALLS:]]),
        "list": (on_text, [[list(own.values())] for own in records]),
        "dict": (on_text, [[own] for own in records]),
        "frame": (on_text, [pd.DataFrame([own]) for own in records]),
    }
    compare("1,000 single rows", name, calls, lambda own: list(map(own[0].predict, own[1])), 9)


@pytest.mark.parametrize("name", ["casp", "diamonds", "adult", "letter"])
def test_partial_dependence(compare, name):
    """Of the most important feature, at 100 values, over the held-out rows."""
    X, y, X_test, _ = real_tables.load(name)
    forest = real_tables.estimator(sapwood, "RandomForest", name).fit(X, y).set_params(n_jobs=1)
    j, changed = int(forest.feature_importances_.argmax()), X_test.copy()
    grid = np.linspace(*np.percentile(X[:, j], [5, 95]), 100, dtype=np.float32)
    predict, found = getattr(forest, "predict_proba", forest.predict), {}

    def at_each_value():
        means = []
        for value in grid:
            changed[:, j] = value
            means.append(predict(changed).mean(0))
        found["predicted"] = np.reshape(means, (len(grid), -1))

    calls = {
        "sapwood": lambda: found.update(
            walked=forest.partial_dependence(X_test, j, grid, n_jobs=1)
        ),
        "predict at each": at_each_value,
    }
    compare("partial dependence", name, calls, lambda call: call())
    np.testing.assert_allclose(found["walked"], found["predicted"], atol=1e-9)


def test_scikit_learns_partial_dependence(compare):
    X, y, X_test, _ = real_tables.load("diamonds")
    forests = {
        who: library.RandomForestRegressor(20, random_state=0, n_jobs=-1)
        .fit(X, y)
        .set_params(n_jobs=1)
        for who, library in {"sapwood": sapwood, "scikit-learn": ensemble}.items()
    }
    sapwood.patch_sklearn()
    try:
        compare(
            "by recursion", "diamonds", forests, lambda own: partial_dependence(own, X_test, [0])
        )
    finally:
        sapwood.unpatch_sklearn()


def test_each_tree(compare):
    X, y, X_test, _ = real_tables.load("casp")
    forest = sapwood.RandomForestRegressor(random_state=0).fit(X, y).set_params(n_jobs=1)
    calls = {
        "predict": lambda: forest.predict(X_test),
        "return_std": lambda: forest.predict(X_test, return_std=True),
        "predict_trees": lambda: forest.predict_trees(X_test),
    }
    compare("each tree", "casp", calls, lambda call: call(), 5)
