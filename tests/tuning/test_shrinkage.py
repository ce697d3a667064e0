"""Hierarchical shrinkage of a single tree."""

import json

import numpy as np
import pytest
from everywhere import assert_close, check_everywhere, outputs
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from tables import random_table, regression_table, with_strangers

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
    load,
)
from sapwood.export import to_sklearn
from sapwood.prune import CCP, PEP, REP, compare_pruners
from sapwood.training import shrinkage

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def test_by_hand():
    """The root has 4 rows and the mean 13.5, so with a shrinkage of 4 a step counts half."""
    X, y = [[1], [2], [10], [11]], [5, 7, 20, 22]
    learner = DecisionTreeRegressor(shrinkage=4).fit(X, y)
    below = np.array([6, 6, 21, 21])
    expected = 13.5 + (below - 13.5) * 4 / 8 + (y - below) * 2 / 6
    assert_close(learner.predict(X), expected)
    assert_close(learner.model_.nodes.value[learner.apply(X)], expected)
    assert_close([rule.prediction for rule in learner.model_.rules()], expected)
    assert learner.shrinkage_ == 4
    assert str(learner.model_).endswith("shrinkage 4")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeClassifier(),
        ID3Classifier(),
        ID3Classifier(missing="separate"),
        C45Classifier(),
        DecisionTreeRegressor(nominal_splits="multiway"),
        DecisionTreeRegressor(pruner=CCP(cv=3, one_se=False), random_state=0),
    ],
    ids=repr,
)
def test_everywhere(learner, seed):
    is_regressor = isinstance(learner, DecisionTreeRegressor)
    X, y = regression_table(seed, 150) if is_regressor else random_table(seed, 150, most_classes=7)
    plain = clone(learner).fit(X, y).model_
    model = clone(learner).set_params(shrinkage=3.5).fit(X, y).model_
    np.testing.assert_array_equal(model.nodes.feature, plain.nodes.feature)
    assert model != plain
    check_everywhere(model, with_strangers(X)[100:200], in_onnx=learner.missing != "fractional")


def test_as_scikit_learns_tree():
    X, y = load_iris(return_X_y=True)
    learner = DecisionTreeClassifier(shrinkage=20).fit(X, y)
    assert learner.predict_proba(X).min() > 0
    assert_close(to_sklearn(learner).predict_proba(X), learner.predict_proba(X))


@pytest.mark.parametrize("pruner", [None, "pep"])
def test_cv_takes_the_least_squared_loss(monkeypatch, pruner):
    X, y = random_table(3, 400, missing=False)
    X, y, weights = X.select_dtypes("number"), y.cat.codes.to_numpy(), np.arange(400) % 3 + 1.0
    folds = [(np.flatnonzero(np.arange(400) % 5 != k), np.arange(k, 400, 5)) for k in range(5)]
    monkeypatch.setattr(shrinkage, "deal_folds", lambda *_: folds)

    def loss(value):
        total = 0
        for kept, held in folds:
            learner = DecisionTreeClassifier(pruner=pruner, shrinkage=value)
            found = learner.fit(X.iloc[kept], y[kept], weights[kept]).predict_proba(X.iloc[held])
            total += weights[held] @ ((found - (y[held, None] == learner.classes_)) ** 2).sum(1)
        return total

    best = min([0, *2 ** np.arange(11)], key=loss)
    chosen = DecisionTreeClassifier(pruner=pruner, shrinkage="cv").fit(X, y, weights)
    assert chosen.shrinkage_ == best > 0
    assert chosen.model_ == chosen.set_params(shrinkage=best).fit(X, y, weights).model_


def test_pruning_a_shrunk_tree_goes_by_its_counts_and_keeps_it_shrunk():
    X, y = load_diabetes(return_X_y=True)
    rows = {"X_val": X[300:], "y_val": y[300:]}
    learner = DecisionTreeRegressor(shrinkage=30)
    after = REP().prune(learner.fit(X[:300], y[:300]).model_, **rows)
    assert after == learner.set_params(pruner="rep").fit(X[:300], y[:300], **rows).model_


def test_light_weights_are_counts():
    X, y = load_diabetes(return_X_y=True)
    learner = DecisionTreeRegressor(shrinkage=10, max_depth=4)
    assert_close(learner.fit(X, y, np.full(len(y), 1e-3)).predict(X), learner.fit(X, y).predict(X))


def test_few_rows_and_each_pruner():
    assert DecisionTreeClassifier(shrinkage="cv").fit([[0], [1]], [0, 1]).shrinkage_ == 0
    X, y = load_iris(return_X_y=True)
    table = compare_pruners(C45Classifier(shrinkage="cv"), X, y, 3, pruners=[PEP(), "rep", "ccp"])
    assert table.accuracy.min() > 0.85


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"shrinkage": -1}, [0, 1], "shrinkage must be"),
        ({"shrinkage": "auto"}, [0, 1], "'cv'"),
        ({"shrinkage": 1, "monotonic_cst": [1]}, [0, 1], "could break monotonic_cst"),
        ({"shrinkage": 1}, [[0, 1], [1, 0]], "one output"),
    ],
)
def test_refusals(options, y, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(**options).fit([[0], [1]], y)


def test_a_forest_takes_no_shrunk_member():
    with pytest.raises(ValueError, match="has shrinkage"):
        RandomForestClassifier().estimators_ = [
            DecisionTreeClassifier(shrinkage=1).fit([[0], [1]], [0, 1])
        ]


def test_the_command(sapwood):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X.assign(y=y).to_csv("t.csv", index=False)
    out, _ = sapwood("train", "t.csv", "--pruner", "none", "--shrinkage", "cv", "--json", "-o", "m")
    expected = DecisionTreeRegressor(shrinkage="cv", random_state=0).fit(X, y)
    assert json.loads(out)["shrinkage"] == expected.shrinkage_ > 0
    assert_close(outputs(load("m"), X)[:, 0], expected.predict(X))
    sapwood("show", "m", "--splits", "t.csv")
