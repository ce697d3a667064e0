"""Partial dependence, against predicting at each value of the grid."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from everywhere import assert_close, outputs
from sklearn.datasets import load_diabetes
from sklearn.inspection import partial_dependence
from tables import (
    random_learner,
    random_table,
    regression_learner,
    regression_table,
    with_strangers,
)

from sapwood import (
    AutoForestClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RuleClassifier,
)
from sapwood.models import dependence, tree_model

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def check(model, X, feature, grid=None):
    found = model.partial_dependence(X, feature, grid)
    for point, own in zip(found.index.to_frame().to_dict("records"), found.to_numpy(), strict=True):
        point = {name: None if pd.isna(value) else value for name, value in point.items()}
        assert_close(own, outputs(model, X.assign(**point)).mean(0))
    return found


def some_values(column):
    return [*column.dropna().unique().tolist()[:3], None]


@pytest.mark.parametrize("seed", range(24))
def test_any_model(seed):
    is_regression = seed % 3 == 0
    X, y = regression_table(seed, 100) if is_regression else random_table(seed, 100, most_classes=7)
    learner = (regression_learner if is_regression else random_learner)(seed)
    if isinstance(learner, RuleClassifier):
        learner = RandomForestClassifier(5, voting="hard")
    model, rows = learner.fit(X, y).model_, with_strangers(X)[70:130]
    for name in X:
        check(model, rows, name, some_values(X[name]))
    for pair in list(itertools.combinations(X, 2))[:2]:
        check(model, rows, pair, [some_values(X[name]) for name in pair])


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
def test_rows_are_walked_once_unless_they_are_shared(monkeypatch, missing):
    monkeypatch.setattr(dependence, "_BLOCK_CELLS", 400)
    monkeypatch.setattr(tree_model, "by_predicting", None)
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X = X.assign(town=[f"t{k % 90}" for k in range(len(X))])
    forest = RandomForestRegressor(20, missing=missing, nominal_splits="binary").fit(X, y)
    found = check(forest.model_, X[:120], "town")
    assert found.shape == (90, 1)
    assert found.equals(forest.partial_dependence(X[:120], "town", n_jobs=1))


def test_only_shared_rows_and_points_are_predicted_one_by_one(monkeypatch):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X.loc[:9, "bp"] = X.loc[5:29, "bmi"] = np.nan
    model = RandomForestRegressor(5, missing="fractional", random_state=0).fit(X, y).model_
    sizes = []

    def by_predicting(predict, matrix, features, points, width):
        sizes.append((len(matrix), len(points)))
        return dependence.by_predicting(predict, matrix, features, points, width)

    monkeypatch.setattr(tree_model, "by_predicting", by_predicting)
    check(model, X[:100], "bmi", [-0.1, None, 0, 0.1])
    assert sizes == [(10, 3), (100, 1)]


def test_the_default_grid_and_values_are_scikit_learns():
    X, y = load_diabetes(return_X_y=True)
    forest = RandomForestRegressor(3, random_state=0).fit(X, y)
    theirs = partial_dependence(forest, X, [1], method="brute")
    ours = forest.partial_dependence(X, 1)
    assert_close(ours.index, theirs.grid_values[0])
    assert_close(ours.prediction, theirs.average[0])
    steps = forest.partial_dependence(X, 2).index
    assert_close(steps, np.linspace(*np.percentile(X[:, 2], [5, 95]), 100))
    assert forest.partial_dependence(scipy.sparse.csr_array(X), 1).equals(ours)
    assert forest.partial_dependence(X, (2, 3)).index.levshape == (20, 20)


def test_dates_shrinkage_and_calibration():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(150) % 30, "D")
    X, y = pd.DataFrame({"day": days, "x": np.arange(150) % 7}), np.arange(150) % 30 // 11
    assert check(DecisionTreeRegressor(shrinkage=9).fit(X, y).model_, X, "day").index[0] == days[0]
    found = check(AutoForestClassifier(10, random_state=0).fit(X, y).model_, X, "x")
    assert list(found) == [0, 1, 2]


@pytest.mark.parametrize(
    ("feature", "grid", "message"),
    [
        ("c", None, "no feature 'c'"),
        (2, None, "no feature 2"),
        (["a", "a"], None, "pair of two"),
        (["a", "b"], [[1]], "grid must be a pair"),
        (["a", "b"], [1, 2], "list of values"),
        ("a", [], "list of values"),
        ("a", ["text"], "holds text"),
    ],
)
def test_refusals(feature, grid, message):
    X = pd.DataFrame({"a": [0, 1], "b": [1, 0]})
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor().fit(X, [0, 1]).partial_dependence(X, feature, grid)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_lists_of_plain_numbers_beside_an_identifier(dtype):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X = X.astype(dtype)
    for rows in (X, X.assign(name=[f"n{k}" for k in range(len(X))])):
        model = RandomForestRegressor(3, random_state=0).fit(rows, y).model_
        check(model, rows, "bmi", np.linspace(-0.1, 0.1, 40, dtype=dtype))
