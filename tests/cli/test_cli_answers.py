"""The columns that predict adds: Shapley values and quantiles."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from saved_models import table

from sapwood import load


@pytest.fixture
def X(sapwood):
    X, y, amount = table()
    X = X[["size", "colour"]]
    X.assign(y=y).to_csv("classes.csv", index=False)
    X.assign(y=amount).to_csv("amounts.csv", index=False)
    return X


def test_shapley_values_of_classes(sapwood, X):
    sapwood("train", "classes.csv", "-o", "model")
    out, _ = sapwood("predict", "model", "classes.csv", "--shap", "--probabilities")
    found = pd.read_csv(io.StringIO(out))
    np.testing.assert_allclose(found["shap(colour|low)"], load("model").shap_values(X)[:, 1, 1])
    parts = found[["shap_baseline(mid)", "shap(size|mid)", "shap(colour|mid)"]]
    np.testing.assert_allclose(parts.sum(axis=1), found["p(mid)"], atol=1e-12)


def test_quantiles_and_shapley_values_of_amounts(sapwood, X):
    train = "train", "amounts.csv", "--task", "regression", "--model", "forest", "-o", "model"
    coverage = json.loads(sapwood(*train, "--keep-targets", "--json")[0])["oob_coverage"]
    assert 0.6 < coverage["share"] < 1
    assert f"Out-of-bag coverage: {coverage['share']:.1%}" in sapwood(*train, "--keep-targets")[0]
    out, _ = sapwood("predict", "model", "amounts.csv", "--quantiles", "0.05,0.95", "--shap")
    found = pd.read_csv(io.StringIO(out))
    expected = load("model").predict_quantiles(X, [0.05, 0.95])
    np.testing.assert_allclose(found[["q(0.05)", "q(0.95)"]], expected)
    np.testing.assert_allclose(found.filter(like="shap").sum(axis=1), found.prediction)
    sapwood(*train)
    error = sapwood("predict", "model", "amounts.csv", "--quantiles", "0.5", status=1)[1]
    assert "--keep-targets" in error


def test_refusals(sapwood, X):
    assert "does not apply" in sapwood("train", "classes.csv", "--keep-targets", status=1)[1]
    sapwood("train", "classes.csv", "--model", "rules", "-o", "model")
    assert "list of rules" in sapwood("predict", "model", "classes.csv", "--shap", status=1)[1]
    error = sapwood("predict", "model", "classes.csv", "--quantiles", "5,95", status=2)[1]
    assert "from 0 to 1" in error
