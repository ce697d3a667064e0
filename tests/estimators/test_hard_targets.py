"""Targets that are wild, far from 0 or tiny, and classes that are declared but unused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ID3Classifier,
    ID5RClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sapwood.prune import EBP


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("noise", ["one wild", "ten wild", "cauchy"])
def test_wild_targets_do_not_hide_the_categories(noise, criterion):
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(100), 10)
    truth, X = 3 * rng.normal(size=100)[codes], codes.astype(str)[:, None]
    y = truth + (rng.standard_cauchy(1000) if noise == "cauchy" else rng.normal(size=1000))
    y[rng.integers(1000, size={"one wild": 1, "ten wild": 10, "cauchy": 0}[noise])] = 1e6
    forest = RandomForestRegressor(30, criterion=criterion, random_state=0)
    default, binary = (
        np.median(abs(own.fit(X, y).predict(X) - truth))
        for own in (forest, clone(forest).set_params(nominal_splits="binary"))
    )
    assert default < 1.6 * binary


def test_rare_large_amounts_among_zeros_are_not_wild():
    """Such as claims. Text that is noise must stay shrunk there."""
    rng = np.random.default_rng(0)
    X, y = np.repeat(np.arange(200), 10).astype(str)[:, None], np.zeros(2000)
    y[::100] = 1000 + rng.random(20)
    assert DecisionTreeRegressor(nominal_splits="shrunk").fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize("offset", [1e4, 1e7, 1e12])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.usefixtures("strategy")
def test_poisson_counts_at_an_offset(offset, n_outputs):
    """Far from 0, the deviance is the squared error over twice the mean."""
    rng = np.random.default_rng(0)
    X = rng.random((400, 3))
    y = (offset + rng.poisson(1 + 5 * X[:, :n_outputs])).squeeze()
    poisson = DecisionTreeRegressor(criterion="poisson", max_depth=3).fit(X, y)
    squared = DecisionTreeRegressor(max_depth=3).fit(X, y)
    assert poisson.apply(X).tolist() == squared.apply(X).tolist()
    np.testing.assert_allclose(
        poisson.feature_importances_, squared.feature_importances_, atol=1e-3
    )
    assert poisson.set_params(max_depth=None).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeRegressor(),
        DecisionTreeRegressor(max_leaf_nodes=9),
        DecisionTreeRegressor(pruner="ccp", random_state=0),
        DecisionTreeRegressor(pruner="rep", random_state=0),
        DecisionTreeRegressor(criterion="absolute_error", pruner="rep", random_state=0),
        DecisionTreeRegressor(criterion="poisson", max_depth=4),
        RandomForestRegressor(30, max_leaf_nodes=20, oob_score=True, random_state=0),
    ],
)
def test_targets_whose_squares_underflow(learner):
    rng, scale = np.random.default_rng(0), 2.0**-565  # about 1e-170, and it changes no digit
    X = rng.random((300, 3))
    y = 5 + X @ [3, 1, 0] + rng.normal(size=300) / 4
    tiny, usual = clone(learner).fit(X, y * scale), clone(learner).fit(X, y)
    np.testing.assert_allclose(tiny.predict(X) / scale, usual.predict(X))
    np.testing.assert_allclose(tiny.feature_importances_, usual.feature_importances_)
    assert getattr(tiny, "oob_score_", 0) == pytest.approx(getattr(usual, "oob_score_", 0))


def with_an_unused_class():
    X = np.arange(40.0)[:, None]
    return X, pd.Series(pd.Categorical(["c"] * 20 + ["a"] * 20, ["c", "b", "a"]))


@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier(), RandomForestClassifier(5), ExtraTreesClassifier(5)]
)
def test_the_stand_ins_list_the_classes_that_occur(learner):
    X, y = with_an_unused_class()
    assert learner.fit(X, y).classes_.tolist() == ["a", "c"]
    assert roc_auc_score(y, learner.predict_proba(X)[:, 1]) > 0.99
    assert learner.fit(Dataset(X, y, sample_weight=y == "a")).classes_.tolist() == ["a", "c"]
    both = learner.fit(X, pd.DataFrame({"one": y, "other": y})).classes_
    assert [own.tolist() for own in both] == [["a", "c"]] * 2


def test_the_textbook_trees_keep_declared_classes():
    X, y = with_an_unused_class()
    for learner in (C45Classifier(), ID3Classifier()):
        assert learner.fit(X, y).classes_.tolist() == ["a", "b", "c"]
    tree = DecisionTreeClassifier().fit(coded := Dataset(X, y)).model_
    assert EBP().prune(tree, coded).n_leaves == 2


@pytest.mark.parametrize("learner", [ID5RClassifier(), ID3Classifier(missing="separate")])
def test_a_blank_is_told_from_a_constant(learner):
    X, y = [[7.0], [None]] * 10, ["given", "blank"] * 10
    assert clone(learner).fit(X, y).score(X, y) == 1
    assert clone(learner).set_params(split_missing=False).fit(X, y).score(X, y) == 0.5
