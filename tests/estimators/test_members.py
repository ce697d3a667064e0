"""A forest follows its `estimators_`, and a fit leaves a subclass's attributes alone."""

import copy
import pickle

import numpy as np
import pytest
from sklearn import tree as theirs
from sklearn.datasets import load_iris

import sapwood
from sapwood import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor

X, y = load_iris(return_X_y=True)
NOISE = np.random.default_rng(0).permutation(y)


def delete(forest, other):
    del forest.estimators_[1:]


def extend(forest, other):
    forest.estimators_.extend(other.estimators_)


def add(forest, other):
    forest.estimators_ += other.estimators_


def set_one(forest, other):
    forest.estimators_[2] = other[0]


def set_all(forest, other):
    forest.estimators_ = other.estimators_[:2]


def refit(forest, other):
    forest[1].fit(X, NOISE)


@pytest.mark.parametrize("change", [delete, extend, add, set_one, set_all, refit])
@pytest.mark.parametrize(
    ("kind", "method"),
    [(RandomForestClassifier, "predict_proba"), (RandomForestRegressor, "predict")],
)
@pytest.mark.parametrize("pickled", [False, True])
def test_the_members_listed_are_those_that_vote(kind, method, change, pickled):
    forest, other = kind(4, random_state=0).fit(X, y), kind(3, random_state=1).fit(X, NOISE)
    before = getattr(forest, method)(X)
    change(forest, other)
    members = list(forest.estimators_)
    expected = np.mean([getattr(member, method)(X) for member in members], 0)
    assert not np.allclose(expected, before)
    if pickled:
        forest = pickle.loads(pickle.dumps(forest))
    np.testing.assert_allclose(getattr(forest, method)(X), expected, atol=1e-6)
    assert forest.apply(X).shape[1] == len(forest) == len(members)
    assert forest.model_ is forest.model_


def test_reading_the_members_rebuilds_nothing_and_a_fit_replaces_them():
    forest = RandomForestClassifier(4).fit(X, y)
    model = forest.model_
    assert len(forest.estimators_) == 4
    assert forest.model_ is model
    forest.estimators_.clear()
    assert len(forest.fit(X, y).estimators_) == 4


def test_an_unfitted_forest_takes_members():
    forest, tree = RandomForestClassifier(), DecisionTreeClassifier().fit(X, y)
    assert not hasattr(forest, "model_")
    forest.estimators_ = [tree]
    assert forest.classes_.tolist() == [0, 1, 2]
    assert (forest.predict(X) == y).all()


@pytest.mark.filterwarnings("ignore:Every tree drew", "ignore:With warm_start")
def test_a_warm_start_keeps_each_members_sample():
    forest = RandomForestClassifier(6, oob_score=True, warm_start=True, random_state=0)
    votes = forest.fit(X, NOISE).oob_decision_function_
    forest.estimators_.reverse()
    reversed_ = copy.deepcopy(forest).fit(X, NOISE)
    np.testing.assert_allclose(reversed_.oob_decision_function_, votes, atol=1e-6)
    del forest.estimators_[2:]
    kept = [member.model_ for member in forest.estimators_]
    assert forest.fit(X, NOISE).model_.trees[:2] == kept
    assert len(forest) == 6
    forest[0].fit(X, y)
    with pytest.raises(ValueError, match="from elsewhere"):
        forest.fit(X, NOISE)


def test_members_that_cannot_vote_are_named():
    forest = RandomForestClassifier(2).fit(X, y)
    for members, message in (
        ([], "is empty"),
        ([theirs.DecisionTreeClassifier().fit(X, y)], r"\[0\] is sklearn's"),
        ([DecisionTreeClassifier()], "must be a fitted tree"),
        ([DecisionTreeClassifier().fit(X[:, :2], y)], "in its categories and kinds"),
        ([DecisionTreeClassifier().fit(X, y + 1)], "in its classes"),
    ):
        forest.estimators_ = members
        with pytest.raises(ValueError, match=message):
            forest.predict(X)


@pytest.mark.parametrize(
    "name", ["C45Classifier", "RuleClassifier", "ID5RClassifier", "RandomForestRegressor"]
)
def test_a_subclass_keeps_its_attributes(name):
    class Centred(getattr(sapwood, name)):
        def fit(self, X, y):
            self.mean_ = X.mean(0)
            return super().fit(X - self.mean_, y)

    assert (Centred().fit(X, y).fit(X, y).mean_ == X.mean(0)).all()


def test_a_fit_leaves_nothing_of_the_last():
    frame = load_iris(as_frame=True).data
    for estimator, options in (
        (DecisionTreeClassifier(), {"pruner": "ccp", "window": "auto"}),
        (RandomForestClassifier(40, random_state=0), {"oob_score": True, "oob_importance": True}),
        (RandomForestRegressor(40, random_state=0), {"oob_score": True}),
    ):
        plain, names = estimator.get_params(), set(vars(estimator.fit(X, y)))
        assert set(vars(estimator.set_params(**options).fit(frame, y))) > names
        assert set(vars(estimator.set_params(**plain).fit(X, y))) == names
