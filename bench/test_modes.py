"""The other criteria, constraints and two outputs, on the real tables.

Forests of 10 trees on one thread, beside scikit-learn's.
"""

import numpy as np
import pytest
import real_tables
from real_tables import CLASSES, NUMBERS
from scipy.stats import spearmanr
from sklearn import ensemble

import sapwood


def race(compare, work, name, rows, **options):
    X, y, X_test, y_test = rows
    forests = {
        who: real_tables.estimator(
            library, "RandomForest", name, n_estimators=10, n_jobs=1, **options
        )
        for who, library in {"sapwood": sapwood, "scikit-learn": ensemble}.items()
    }
    entries = compare(work, name, forests, lambda forest: forest.fit(X, y))
    for who, forest in forests.items():
        if name in NUMBERS:
            entries[who]["score"] = forest.score(X_test, y_test)
        else:
            entries[who]["score"] = np.mean(forest.predict(X_test) == y_test)


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_criteria(compare, name, criterion):
    race(compare, criterion, name, real_tables.load(name), criterion=criterion)


@pytest.mark.parametrize("name", ["adult", *NUMBERS])
def test_monotonic(compare, name):
    """The three features with the strongest rank correlation are held to its sign."""
    X, y, _, _ = rows = real_tables.load(name)
    correlations = np.array([spearmanr(column, y).statistic for column in X.T])
    signs = np.sign(correlations) * (np.abs(correlations) >= np.sort(np.abs(correlations))[-3])
    race(compare, "monotonic", name, rows, monotonic_cst=signs)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_two_outputs(compare, name):
    """The first feature becomes a second output; for classes, whether it is above its mean."""
    X, y, X_test, y_test = real_tables.load(name)
    rows = []
    for features, first in ((X, y), (X_test, y_test)):
        second = features[:, 0] if name in NUMBERS else features[:, 0] > X[:, 0].mean()
        rows += [np.ascontiguousarray(features[:, 1:]), np.column_stack([first, second])]
    race(compare, "two outputs", name, rows)
