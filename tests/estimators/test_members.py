"""A forest follows its `estimators_`, and a fit leaves a subclass's attributes alone."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import bytes_kept
from scipy.sparse import csr_array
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


def what_it_kept(forest):
    found = forest.predict_quantiles(X, [0.1, 0.9]), forest.oob_quantiles([0.5])
    return *found, forest.estimators_samples_


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize("detour", ["fewer", "stranger", "moved"])
def test_members_that_come_back_have_lost_nothing(detour):
    forest = RandomForestRegressor(12, keep_targets=True, random_state=0).fit(X, NOISE)
    expected, pickled, trees = what_it_kept(forest), pickle.dumps(forest), forest.estimators_
    assert pickle.dumps(forest) == pickled
    if detour == "stranger":
        forest.estimators_ = [*trees, sapwood.DecisionTreeRegressor().fit(X, y)]
    elif detour == "fewer":
        forest.estimators_ = trees[:5]
        np.testing.assert_equal(forest.estimators_samples_, expected[2][:5])
    else:
        forest.set_params(random_state=1).fit(X, NOISE)
    forest.predict(X)
    forest.estimators_ = trees
    for own in (forest, pickle.loads(pickle.dumps(forest))):
        np.testing.assert_equal(own.predict_quantiles(X, [0.1, 0.9]), expected[0])
        np.testing.assert_equal(own.estimators_samples_, expected[2])
        if detour != "moved":
            np.testing.assert_equal(own.oob_quantiles([0.5]), expected[1])


def test_members_that_drew_from_other_rows_have_no_samples():
    forest, other = (RandomForestClassifier(3, random_state=0).fit(own, y) for own in (X, X[::-1]))
    forest.estimators_ += other.estimators_
    assert not hasattr(forest, "estimators_samples_")
    assert "estimators_samples_" not in dir(forest)


def test_threads_that_first_read_the_members_get_one_list():
    both_have_begun = threading.Barrier(2, timeout=30)

    class Slow(RandomForestRegressor):
        def _make_member(self, origin):
            both_have_begun.wait()
            return super()._make_member(origin)

    forest = Slow(3, keep_targets=True, random_state=0).fit(X, y)
    model, samples = forest.model_, forest.estimators_samples_
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: forest.estimators_, range(2))
    assert first is second is forest.estimators_
    assert forest.model_ is model
    np.testing.assert_equal(forest.estimators_samples_, samples)


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("change", ["none", "order", "one cell"])
def test_a_warm_start_notices_other_rows_with_the_same_labels(change, form):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(600, 4)), np.arange(600) // 300
    forest = RandomForestClassifier(30, warm_start=True, oob_score=True, random_state=0)
    forest.fit(form(rows), labels)
    if change == "order":
        rows = rows[np.r_[rng.permutation(300), 300 + rng.permutation(300)]]
    elif change == "one cell":
        rows[7, 2] += 1
    forest.set_params(n_estimators=45).fit(form(rows), labels)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.08)
    assert hasattr(forest, "estimators_samples_") == (change == "none")


LOOKS = {
    "dir": dir,
    "notebook": lambda own: own._repr_mimebundle_(),
    "str": lambda own: (str(own.model_), repr(own.model_)),
    "importances": lambda own: own.feature_importances_,
}
FOREST_LOOKS = LOOKS | {
    "explain": lambda own: own.explain([0.5, "a"]),
    "apply": lambda own: own.apply([[0.5, "a"]]),
    "hasattr": lambda own: [hasattr(own, name) for name in dir(own)],
    "members": lambda own: [(dir(tree), tree.predict([[0.5, "a"]])) for tree in own.estimators_],
}


@pytest.mark.parametrize("look", FOREST_LOOKS)
def test_a_look_at_a_forest_keeps_nothing(look):
    rng = np.random.default_rng(0)
    rows = np.array([rng.random(20_000), rng.choice(list("abc"), 20_000).astype(object)]).T
    small, large = (
        RandomForestClassifier(4, nominal_splits="multiway", random_state=0).fit(
            rows[:n], rng.integers(2, size=n)
        )
        for n in (100, 20_000)
    )
    FOREST_LOOKS[look](small)  # for what it imports
    assert bytes_kept(lambda: FOREST_LOOKS[look](large)) < 2 * large.model_.n_nodes


@pytest.mark.parametrize("look", LOOKS)
def test_a_look_at_a_tree_keeps_nothing(look):
    rng = np.random.default_rng(0)
    small, large = (
        DecisionTreeClassifier().fit(rng.random((n, 2)), rng.integers(2, size=n)) for n in (9, 9000)
    )
    LOOKS[look](small)
    assert bytes_kept(lambda: LOOKS[look](large)) < 6 * large.model_.n_nodes


@pytest.mark.parametrize(
    "name", ["DecisionTreeClassifier", "C45Classifier", "RandomForestRegressor"]
)
def test_dir_lists_the_attributes_that_there_are(name):
    for estimator in (getattr(sapwood, name)(), getattr(sapwood, name)().fit(X, y)):
        listed = set(dir(estimator))
        assert listed == {own for own in object.__dir__(estimator) if hasattr(estimator, own)}
