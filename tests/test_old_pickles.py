"""Pickles made by release 0.1. Every later version must pass this with pickles_0_1/ unchanged."""

import pickle
from pathlib import Path

import pytest
from sklearn.base import clone

import sapwood
import sapwood.dask
from sapwood._old_pickles import ADDED_PARAMETERS

FOLDER = Path(__file__).with_name("pickles_0_1")
# What they were fitted on.
X, Y = [[float(i), "ab"[i % 2]] for i in range(40)], [0] * 20 + [10] * 20


def old(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize(("name", "count"), [("estimators", 8), ("dask", 2), ("pruners", 6)])
def test_each_has_all_of_todays_parameters(name, count):
    assert len({type(estimator) for estimator in old(name)}) == count
    for estimator in old(name):
        assert vars(estimator).keys() >= type(estimator)().get_params(deep=False).keys()
        assert clone(estimator).get_params() == estimator.get_params()


@pytest.mark.parametrize("name", ["estimators", "dask"])
def test_an_estimator_predicts(name):
    for estimator in old(name):
        assert estimator.predict(X).tolist() == Y


def test_an_estimator_fits_again_to_the_same_model():
    for estimator in old("estimators"):
        assert clone(estimator).fit(X, Y).model_ == estimator.model_


def test_what_a_model_hands_out():
    schema, tree_rules, listed_rules, explanation, trees = old("values")
    assert schema.feature_names == ("x0", "x1")
    assert [rule.prediction for rule in (*tree_rules, *listed_rules)] == [0, 10, 0, 10]
    assert str(explanation) == "Prediction: 0 (100.0%)\n  x0 <= 19.5 (it is 0)"
    assert [tree.predict(X).tolist() for tree in trees] == [Y, Y]


def test_a_pickle_keeps_the_defaults_of_its_release():
    for forest in [*old("estimators")[-2:], *old("dask")]:
        assert forest.nominal_splits == "binary"


def restored(cls, state):
    estimator = cls.__new__(cls)
    estimator.__setstate__(state)
    return vars(estimator)


@pytest.mark.parametrize(
    ("cls", "name"),
    [
        (sapwood.prune.MEP, "m"),
        (sapwood.RandomForestRegressor, "max_depth"),
        (sapwood.dask.RandomForestRegressor, "max_depth"),
    ],
)
def test_one_entry_restores_a_parameter_where_it_is_taken_and_lacking(cls, name, monkeypatch):
    monkeypatch.setitem(ADDED_PARAMETERS, name, "of old")
    assert restored(cls, {})[name] == "of old"
    assert restored(cls, {name: "pickled"})[name] == "pickled"
    assert name not in restored(sapwood.prune.PEP, {})


def test_a_subclass_gets_the_parameters_that_its_constructor_hides():
    class Stump(sapwood.ID3Classifier):
        def __init__(self):
            super().__init__(max_depth=1)

    assert restored(Stump, {})["split_missing"] is False
