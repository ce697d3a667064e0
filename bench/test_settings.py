"""Forests of 40 trees with the settings that people use, on one thread, beside scikit-learn's."""

import numpy as np
import pytest
import real_tables
import text_tables
from real_tables import CLASSES, NUMBERS
from sklearn import ensemble

import sapwood

LIBRARIES = {"sapwood": sapwood, "scikit-learn": ensemble}
SETTINGS = {
    "min_samples_leaf=5": {"min_samples_leaf": 5},
    "max_depth=12": {"max_depth": 12},
    "missing values": {},
    "weights": {},
    "entropy": {"criterion": "entropy"},
    "extra trees": {},
}
CASES = [(work, name) for work in SETTINGS for name in CLASSES + NUMBERS * (work != "entropy")]


def with_gaps(X):
    """A tenth of the cells of every third column are missing."""
    X = X.copy()
    X[:, ::3][np.random.default_rng(0).random(X[:, ::3].shape) < 0.1] = np.nan
    return X


def forests(name, kind="RandomForest", **options):
    return {
        who: real_tables.estimator(library, kind, name, n_estimators=40, n_jobs=1, **options)
        for who, library in LIBRARIES.items()
    }


@pytest.mark.parametrize(("work", "name"), CASES)
def test_setting(compare, work, name):
    X, y, X_test, y_test = real_tables.load(name)
    if work == "missing values":
        X, X_test = with_gaps(X), with_gaps(X_test)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if work == "weights" else None
    both = forests(
        name, "ExtraTrees" if work == "extra trees" else "RandomForest", **SETTINGS[work]
    )
    entries = compare(work, name, both, lambda forest: forest.fit(X, y, weights))
    for who, forest in both.items():
        entries[who]["score"] = forest.score(X_test, y_test)


@pytest.mark.parametrize("name", ["loans", "flights", "houses", "lectures", "anger"])
def test_text_as_it_is(compare, name):
    X, y = getattr(text_tables, name)()
    tables, n = {"sapwood": X, "scikit-learn": text_tables.as_codes(X)}, len(y) * 2 // 3
    both = forests(NUMBERS[0] if y.dtype == float else CLASSES[0])
    pairs = {who: (forest, tables[who][:n]) for who, forest in both.items()}
    compare("text", name, pairs, lambda pair: pair[0].fit(pair[1], y[:n]))


def test_forty_outputs(compare):
    X, y, X_test, _ = real_tables.load("casp")
    X, rng = X[:6000], np.random.default_rng(0)
    mixed = (X - X.mean(0)) / X.std(0) @ rng.normal(size=(X.shape[1], 40))
    Y, both = y[:6000, None] + mixed + rng.normal(size=mixed.shape), forests("casp")
    compare("40 outputs", "casp", both, lambda forest: forest.fit(X, Y))
    compare("40 outputs predict", "casp", both, lambda forest: forest.predict(X_test), 5)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_out_of_bag(compare, name):
    X, y, _, _ = real_tables.load(name)
    both = {
        who: forests(name, oob_score=scores)["sapwood"]
        for who, scores in {"without": False, "with oob_score": True}.items()
    }
    compare("out of bag", name, both, lambda forest: forest.fit(X, y), 3)
