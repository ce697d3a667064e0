"""An out-of-bag figure covers every class, or is withheld."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from sapwood import RandomForestClassifier, RandomForestRegressor


def with_a_rare_class():
    rng = np.random.default_rng(0)
    return rng.normal(size=(2000, 4)), np.where(np.arange(2000) < 40, "rare", "common")


def test_a_class_that_every_tree_draws_withholds_the_figures():
    forest = RandomForestClassifier(
        30, class_weight="balanced", oob_score=True, oob_importance=True, random_state=0
    )
    with pytest.warns(UserWarning, match="class 'rare'.*'balanced_subsample'") as caught:
        forest.fit(*with_a_rare_class())
    assert len(caught) == 1
    assert "more trees" not in str(caught[0].message)
    assert np.isnan(forest.oob_score_)
    assert np.isnan(forest.oob_importances_).all()


def test_the_remedy_agrees_with_cross_validation():
    X, y = with_a_rare_class()
    forest = RandomForestClassifier(
        50, class_weight="balanced_subsample", oob_score=True, random_state=0
    )
    expected = cross_val_score(forest, X, y, cv=3).mean()
    assert forest.fit(X, y).oob_score_ == pytest.approx(expected, abs=0.003)


def test_so_do_heavy_rows():
    X, y = with_a_rare_class()
    forest = RandomForestRegressor(30, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="heavy rows"):
        forest.fit(X, X[:, 0], np.where(y == "rare", 100, 1))
    assert np.isnan(forest.oob_score_)


def test_a_few_unscored_rows_of_each_class_leave_a_score():
    X, _ = with_a_rare_class()
    with pytest.warns(UserWarning, match="Use more trees"):
        forest = RandomForestClassifier(5, oob_score=True, random_state=0).fit(X, X[:, 0] > 0)
    assert forest.oob_score_ > 0.9


def test_importance_is_the_rise_in_half_the_brier_score():
    """A feature lifts a class from 0.7% to 21%, so no prediction of a class depends on it."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(40_000, 2))
    y = rng.random(40_000) < np.where(X[:, 0], 0.21, 0.007)
    forest = RandomForestClassifier(30, max_features=None, oob_importance=True, random_state=0)
    # Half the rows get the other group's probability, which adds its squared distance.
    expected = [(0.21 - 0.007) ** 2 / 2, 0]
    np.testing.assert_allclose(forest.fit(X, y).oob_importances_, expected, atol=0.001)


def test_with_pure_leaves_that_is_the_rise_in_error():
    X = np.random.default_rng(0).integers(4, size=(8000, 1))
    forest = RandomForestClassifier(30, oob_importance=True, random_state=0).fit(X, X[:, 0])
    assert forest.oob_importances_[0] == pytest.approx(0.75, abs=0.01)
