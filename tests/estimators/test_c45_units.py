"""C4.5 does not depend on a column's unit or density, and reads a weight as repeated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from tables import lines, random_table

from sapwood import C45Classifier, DecisionTreeClassifier, RuleClassifier, export, load

LEARNERS = [C45Classifier(), RuleClassifier(), RuleClassifier(method="simple")]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("unit", [1e-3, 1e-9, 1e-300, 1e200])
def test_any_two_distinct_values_are_parted(learner, unit):
    x = np.random.default_rng(0).random((2000, 1)) * unit
    y = x[:, 0] > np.median(x)
    assert clone(learner).fit(x, y).score(x, y) == 1


def test_two_million_uniform_values():
    x = np.random.default_rng(0).random((2_000_000, 1))
    y = x[:, 0] > np.median(x)
    tree = C45Classifier().fit(x, y)
    assert (tree.get_n_leaves(), tree.score(x, y)) == (2, 1)


def test_neighbouring_floats_and_infinities():
    after = np.nextafter(1, 2)
    values = [-np.inf, 0, 5e-324, 1, after, np.nextafter(after, 2), 1.7e308, np.inf]
    x, y = np.repeat(values, 30)[:, None], np.repeat(range(8), 30)
    assert C45Classifier().fit(x, y).score(x, y) == 1


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("learner", LEARNERS[:2])
def test_a_change_of_unit_changes_no_answer(learner, seed):
    X, y = random_table(seed, 500, missing=seed % 2)
    numbers = X.select_dtypes(float).columns
    expected = clone(learner).fit(X[:300], y[:300]).predict_proba(X)
    for factor, offset in [(1e-3, 0), (1e-9, 0), (1e9, 0), (1.8, 32)]:
        other = X.assign(**{name: X[name] * factor + offset for name in numbers})
        found = clone(learner).fit(other[:300], y[:300]).predict_proba(other)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("low", ["0", "7e-09", "0.0007", "1.2345", "-3e-20"])
def test_a_narrow_threshold_prints_as_its_training_value(low, dtype, tmp_path):
    high = float(low) + max(abs(float(low)) / 100, 1e-21) if low != "1.2345" else 1.2346
    x, y = np.repeat([float(low), high], 5).astype(dtype)[:, None], [0] * 5 + [1] * 5
    C45Classifier().fit(x, y).model_.save(tmp_path / "tree")
    assert lines(load(tmp_path / "tree"))[0] == f"x0 <= {low}: 0 (5)"
    assert f"x0 <= {low} " in export.to_text(RuleClassifier().fit(x, y))


def test_a_value_that_was_rounded_to_float32_takes_its_own_branch():
    x = np.repeat([[0.007], [0.008]], 5, 0)
    for trained, asked in [("f4", "f8"), ("f8", "f4")]:
        for sign in (1, -1):
            tree = C45Classifier().fit(sign * x.astype(trained), [0] * 5 + [1] * 5)
            assert tree.predict(sign * x.astype(asked)).tolist() == [0] * 5 + [1] * 5


def test_min_gap_keeps_close_values_together(sapwood):
    x, y = np.repeat([[1.0], [1.25]], 5, 0), ["a"] * 5 + ["b"] * 5
    assert C45Classifier(min_gap=0.2).fit(x, y).get_n_leaves() == 2
    assert C45Classifier(min_gap=0.3).fit(x, y).get_n_leaves() == 1
    assert RuleClassifier(min_gap=0.3).fit(x, y).model_.n_rules == 0
    pd.DataFrame({"x": x[:, 0], "y": y}).to_csv("t.csv", index=False)
    assert "1 leaf" in sapwood("train", "t.csv", "--min-gap", 0.3)[0]
    with pytest.raises(ValueError, match="min_gap must be a finite number of at least 0"):
        C45Classifier(min_gap=-1).fit(x, y)


def test_forty_heavy_rows():
    x, y = np.arange(40.0)[:, None], np.arange(40) >= 20
    tree = C45Classifier().fit(x, y, np.full(40, 20))
    assert lines(tree.model_) == ["x0 <= 19: False (400)", "x0 > 19: True (400)"]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_weight_is_repeated_rows(learner, seed):
    X, y = random_table(seed, [12, 40, 120][seed % 3], missing=seed % 2)
    weights = np.random.default_rng(seed).integers(1, 25, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    learner = clone(learner).set_params(nominal_splits="multiway")
    repeated = clone(learner).fit(X.iloc[rows], y.iloc[rows])
    found = learner.fit(X, y, weights)
    np.testing.assert_allclose(found.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("total", [1e-6, 1, 1.001, 30, 149])
@pytest.mark.parametrize(
    "learner",
    [C45Classifier(), C45Classifier(class_weight={0: 3, 1: 0.5}), RuleClassifier()]
    + [DecisionTreeClassifier(pruner=name) for name in ("pep", "mep")],
)
def test_light_weights_are_scaled_to_a_mean_of_one(learner, total):
    X, y = load_iris(return_X_y=True)
    weights = np.full(150, total / 150)
    assert clone(learner).fit(X, y, weights).model_ == clone(learner).fit(X, y).model_
    light = cross_val_score(learner, X, y, params={"sample_weight": weights})
    assert light.tolist() == cross_val_score(learner, X, y).tolist()
