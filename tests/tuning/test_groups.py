"""Rows that come in groups. Here a group gives away its class, which is otherwise pure chance."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_validate

from sapwood import (
    AutoForestClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)

RANDOM = np.random.default_rng(0)
GROUPS = RANDOM.integers(150, size=1500)
X = pd.DataFrame(
    RANDOM.random((150, 3))[GROUPS] + RANDOM.normal(0, 1e-3, (1500, 3)), None, [*"abc"]
)
Y = RANDOM.permutation(np.arange(150) % 2)[GROUPS]
TABLE = X.assign(y=Y, patient=[f"p{group}" for group in GROUPS])


def forest(kind=RandomForestClassifier, **options):
    return kind(30, oob_score=True, random_state=0, **options)


@pytest.mark.parametrize("kind", [RandomForestClassifier, AutoForestClassifier])
def test_the_score_is_for_unseen_groups(kind):
    assert forest(kind).fit(X, Y).oob_score_ > 0.95
    grouped = forest(kind).fit(X, Y, groups=GROUPS)
    assert 0.35 < grouped.oob_score_ < 0.65
    assert grouped.oob_curve().error.iloc[-1] == pytest.approx(1 - grouped.oob_score_)
    assert forest(kind, n_jobs=1).fit(X, Y, groups=GROUPS).model_ == grouped.model_


@pytest.mark.parametrize("weights", [None, np.arange(1500) % 4 / 2])
def test_each_tree_grows_on_whole_groups(weights):
    y, sizes = X.a + Y, np.bincount(GROUPS, None if weights is None else weights > 0)
    fitted = forest(RandomForestRegressor, max_depth=3).fit(X, y, weights, groups=GROUPS)
    sums, n_votes = np.zeros((2, len(y)))
    for member, drawn in zip(fitted, fitted.estimators_samples_, strict=True):
        counts, times = np.bincount(drawn, minlength=len(y)), np.bincount(GROUPS[drawn], None, 150)
        is_present = np.ones(len(y), bool) if weights is None else weights > 0
        np.testing.assert_array_equal(counts, (times / sizes)[GROUPS] * is_present)
        assert (times / sizes).sum() == 150
        own = counts * (1 if weights is None else weights)
        alone = DecisionTreeRegressor(max_depth=3).fit(X, y, own)
        np.testing.assert_allclose(member.predict(X)[own > 0], alone.predict(X)[own > 0])
        is_out = is_present & (counts == 0)
        sums, n_votes = sums + is_out * member.predict(X), n_votes + is_out
    np.testing.assert_allclose(fitted.oob_prediction_, sums / np.where(n_votes, n_votes, np.nan))


def test_max_samples_is_in_rows():
    fitted = forest(max_samples=300).fit(X, Y, groups=GROUPS)
    assert np.mean(list(map(len, fitted.estimators_samples_))) == pytest.approx(300, rel=0.1)


def test_a_column_may_be_named(tmp_path):
    expected = forest().fit(X, pd.Series(Y, name="y"), groups=GROUPS).model_
    TABLE.assign(patient=GROUPS).to_csv(tmp_path / "t.csv", index=False)
    frame = pl.from_pandas(TABLE)
    for table in (TABLE, frame, frame.lazy(), frame.to_arrow(), tmp_path / "t.csv"):
        found = forest().fit(table, "y", groups="patient").model_
        np.testing.assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


def test_metadata_routing():
    def scores(learner):
        found = cross_validate(
            learner, X, Y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True
        )
        return [own.oob_score_ for own in found["estimator"]]

    with sklearn.config_context(enable_metadata_routing=True):
        assert min(scores(forest())) > 0.95
        assert max(scores(forest().set_fit_request(groups=True))) < 0.75


@pytest.mark.parametrize(
    ("learner", "groups", "message"),
    [
        (ExtraTreesClassifier(), GROUPS, "bootstrap=True"),
        (forest(), GROUPS[1:], "each of 1,500 rows"),
        (forest(), [None, *GROUPS[1:]], "1 row of 1,500 must be given a group"),
        (forest(), "patient", "no column 'patient'"),
    ],
)
def test_refusals(learner, groups, message):
    with pytest.raises(ValueError, match=message):
        learner.fit(X, Y, groups=groups)


def test_the_command(sapwood):
    TABLE.to_csv("t.csv", index=False)

    def figures(*arguments):
        return json.loads(sapwood(*arguments, "t.csv", "--groups", "patient", "--json")[0])

    trained = figures("train", "--model", "forest", "--test", "0.3")
    assert list(trained["features"]) == [*"abc"]
    assert max(trained[kind]["accuracy"] for kind in ("out_of_bag", "held_out")) < 0.7
    assert trained["held_out"]["rows"] == pytest.approx(450, abs=10)
    assert figures("evaluate", "--model", "cart")["accuracy"] < 0.7
    assert figures("evaluate", "--model", "extra-trees", "--trees", "5")["accuracy"] < 0.7
    assert max(row["accuracy"] for row in figures("compare", "--cv", "3")) < 0.7
    figures("train", "--model", "cart", "--test", "0.3", "-o", "tree")
    assert load("tree").n_leaves > 1
    sapwood("show", "tree", "--splits", "t.csv")  # which must find the very rows that grew it
    _, err = sapwood("evaluate", "t.csv", "--groups", "patient", "--cv", "200", status=1)
    assert "200 folds of 150 groups" in err
