"""Parameters and fitted attributes are declared where editors and type checkers look for them."""

import inspect

import pandas as pd
import pytest

import sapwood

X, Y = pd.DataFrame({"x": range(60)}), [0] * 30 + [1] * 30
OUT_OF_BAG = {"n_estimators": 30, "oob_score": True, "oob_importance": True, "random_state": 0}
# With the options that bring further attributes.
ESTIMATORS = [
    sapwood.C45Classifier(window=10),
    sapwood.DecisionTreeClassifier(pruner="ccp"),
    sapwood.DecisionTreeRegressor(pruner="ccp"),
    sapwood.ID3Classifier(),
    sapwood.ID5RClassifier(),
    sapwood.RandomForestClassifier(**OUT_OF_BAG),
    sapwood.RandomForestRegressor(**OUT_OF_BAG),
    sapwood.RuleClassifier(window=10),
]


@pytest.mark.parametrize("cls", [type(estimator) for estimator in ESTIMATORS])
def test_a_constructor_keeps_each_parameter_under_its_own_name(cls):
    parameters = {name: object() for name in inspect.signature(cls).parameters}
    stored = vars(cls(**parameters))
    stored.pop("_lock", None)  # by which an incremental learner's threads take turns
    assert stored == parameters


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_every_fitted_attribute_is_declared(estimator):
    cls = type(estimator)
    declared = set(dir(cls)).union(*map(inspect.get_annotations, cls.__mro__))
    assert {name for name in vars(estimator.fit(X, Y)) if name.endswith("_")} <= declared
