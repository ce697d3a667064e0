"""Shapley values beside shap's, and quantiles beside quantile-forest's. 100 trees, one thread."""

import numpy as np
import pytest
import real_tables
from sklearn import ensemble, metrics

import sapwood

LEVELS = [0.05, 0.5, 0.95]


@pytest.mark.parametrize("name", ["casp", "adult", "letter"])
def test_shapley(compare, name):
    """Of 128 rows, on the same trees, scikit-learn's. Making shap's explainer is not timed."""
    shap = pytest.importorskip("shap")
    X, y, X_test, _ = real_tables.load(name)
    forest = real_tables.estimator(ensemble, "RandomForest", name, n_jobs=-1).fit(X, y)
    ours, theirs, found = sapwood.Forest.from_sklearn(forest), shap.TreeExplainer(forest), []
    calls = {
        "sapwood": lambda: ours.shap_values(X_test[:128], n_jobs=1),
        "shap": lambda: theirs.shap_values(X_test[:128], check_additivity=False),
    }
    compare("Shapley values", name, calls, lambda call: found.append(call()))
    np.testing.assert_allclose(found[0], found[1], atol=1e-7)


@pytest.mark.parametrize("name", real_tables.NUMBERS)
def test_quantiles(compare, name):
    """Fit and predict together. The score is the mean pinball loss."""
    peer = pytest.importorskip("quantile_forest").RandomForestQuantileRegressor
    X, y, X_test, y_test = real_tables.load(name)
    ours = sapwood.RandomForestRegressor(keep_targets=True, n_jobs=1, random_state=0)
    theirs, found = peer(max_samples_leaf=None, n_jobs=1, random_state=0), {}
    calls = {
        "sapwood": lambda: found.update(ours=ours.fit(X, y).predict_quantiles(X_test, LEVELS)),
        "quantile-forest": lambda: found.update(theirs=theirs.fit(X, y).predict(X_test, LEVELS)),
    }
    entries = compare("quantiles", name, calls, lambda call: call())
    for entry, quantiles in zip(entries.values(), found.values(), strict=True):
        pairs = zip(quantiles.T, LEVELS, strict=True)
        entry["score"] = np.mean([metrics.mean_pinball_loss(y_test, q, alpha=a) for q, a in pairs])
