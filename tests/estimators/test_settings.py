"""Every parameter reaches the settings, and a pickle names no class that might move."""

import dataclasses
import io
import pickle

import numpy as np
import pytest

import sapwood
from sapwood.estimators.base import bagging_of, settings_of
from sapwood.training.forest import ForestFit, fit_forest
from sapwood.training.settings import Bagging, GrowthSettings
from sapwood.training.tree import fit_tree

ESTIMATORS = [name for name in sapwood.__all__ if name.endswith(("Classifier", "Regressor"))]
X = np.random.default_rng(0).normal(size=(80, 3))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_each_parameter_is_a_setting(name):
    estimator = getattr(sapwood, name)()
    if name.startswith("Auto"):
        estimator.set_params(n_estimators=7)  # "auto" is an argument of `fit_auto`
    expected = estimator.get_params()
    for own in ("method", "estimate", "confidence"):  # of rules, which `fit_rules` takes
        expected.pop(own, None)
    found = dataclasses.asdict(settings_of(estimator)) | dataclasses.asdict(bagging_of(estimator))
    assert {key: found.get(key, "no such field") for key in expected} == expected


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_has_no_setting_but_its_parameters(name):
    estimator = getattr(sapwood, name)()
    fields = {own.name for kind in (GrowthSettings, Bagging) for own in dataclasses.fields(kind)}
    assert {own for own in fields if hasattr(estimator, own)} <= estimator.get_params().keys()


def test_the_functions_need_no_estimator():
    dataset, shared = sapwood.Dataset(X, Y), {"task": "classification", "criterion": "gini"}
    tree = fit_tree(dataset, GrowthSettings(algorithm="cart", max_depth=2, **shared)).tree
    assert tree == sapwood.DecisionTreeClassifier(max_depth=2).fit(X, Y).model_
    settings = GrowthSettings(algorithm="forest", max_features="sqrt", random_state=3, **shared)
    forest = fit_forest(dataset, ForestFit(settings, Bagging(n_estimators=4))).model
    assert forest == sapwood.RandomForestClassifier(4, random_state=3).fit(X, Y).model_


class Recording(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.names = set()

    def find_class(self, module, name):
        if module.startswith("sapwood"):
            self.names.add(name)
        return super().find_class(module, name)


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickle_names_only_the_estimator_and_the_models_reader(name):
    estimator = getattr(sapwood, name)()
    options = {"n_estimators": 3, "bootstrap": True, "oob_score": True, "keep_targets": True}
    estimator.set_params(**{k: v for k, v in options.items() if k in estimator.get_params()})
    estimator.fit(X, Y)
    for own in (estimator, *getattr(estimator, "estimators_", ())):
        reader = Recording(pickle.dumps(own))
        assert (reader.load().predict(X) == own.predict(X)).all()
        assert reader.names <= {type(own).__name__, "from_bytes"}


def test_a_pickle_of_a_later_version_is_refused():
    state = sapwood.C45Classifier().__getstate__() | {"_sapwood_version": 99}
    with pytest.raises(ValueError, match="newer sapwood"):
        sapwood.C45Classifier().__setstate__(state)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "RandomForestRegressor"])
def test_reading_an_attribute_changes_none(name):
    estimator = getattr(sapwood, name)().fit(X, Y)
    before = dict(vars(estimator))
    for attribute in dir(estimator):
        getattr(estimator, attribute)
    assert vars(estimator).keys() == before.keys()
    assert all(vars(estimator)[key] is value for key, value in before.items())


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"bootstrap": False, "oob_score": True}, Y, "need bootstrap=True"),
        ({"bootstrap": False, "max_samples": 0.5}, Y, "needs bootstrap=True"),
        ({"criterion": "poisson"}, 0 * Y, "not positive in any row"),
        ({"criterion": "poisson"}, -Y, "negative"),
    ],
)
def test_a_forest_refuses_what_scikit_learns_does(options, y, message):
    with pytest.raises(ValueError, match=message):
        sapwood.RandomForestRegressor(2, **options).fit(X, y)


def test_a_forest_warns_where_scikit_learns_does():
    with pytest.warns(UserWarning, match="Every tree drew .* Use more trees"):
        sapwood.RandomForestRegressor(1, oob_score=True, random_state=0).fit(X, Y)
    forest = sapwood.RandomForestRegressor(2, warm_start=True, random_state=0).fit(X, Y)
    before = forest.model_
    with pytest.warns(UserWarning, match="no trees are added"):
        assert forest.set_params(random_state=1).fit(X, Y).model_ == before


def test_a_subclass_may_use_a_settings_name_for_its_own_ends():
    class Rolling(sapwood.RandomForestRegressor):
        def __init__(self, window="7D"):
            super().__init__(3)
            self.window = window

    assert len(Rolling().fit([[0], [1], [2]], [0, 1, 2])) == 3


def test_a_subclass_of_id5r_need_not_call_its_constructor():
    class Own(sapwood.ID5RClassifier):
        def __init__(self):
            vars(self).update(sapwood.ID5RClassifier().get_params())

    assert Own().fit([["a"], ["b"]], [0, 1]).predict([["b"]]).tolist() == [1]


def test_a_forest_filled_tree_by_tree_has_its_classes():
    X, y = [[0], [1], [2], [3]], ["a", "a", "b", "b"]
    forest = sapwood.RandomForestClassifier()
    forest.estimators_ = []
    assert not hasattr(forest, "classes_")
    forest.estimators_.append(sapwood.DecisionTreeClassifier().fit(X, y))
    for own in (forest, pickle.loads(pickle.dumps(forest))):
        assert (own.classes_.tolist(), own.n_features_in_) == (["a", "b"], 1)
        assert not hasattr(own, "feature_names_in_")
