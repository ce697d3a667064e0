"""Weights that are shares, and classes whose weight is 0."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import cross_val_predict

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    RuleClassifier,
    compare_pruners,
)
from sapwood.prune import EBP, MDL, MEP, PEP

X, y = load_iris(return_X_y=True)
SHARES = np.full(150, 1 / 150)


def skipping(first):
    values, labels = np.repeat([first, "b", "c", "d"], 40), ["skip", "yes", "no", "yes"]
    return pd.DataFrame({"f": values}), np.repeat(labels, 40)


@pytest.mark.parametrize("first", ["a", "z"])
@pytest.mark.parametrize(
    "estimator",
    [ID3Classifier(pruner="rep"), ID3Classifier(pruner="ccp"), RuleClassifier(method="simple")],
)
def test_validation_rows_keep_their_categories_when_a_class_is_dropped(estimator, first):
    rows, labels = skipping(first)
    validation = {"X_val": rows[40:120], "y_val": labels[40:120]}
    fitted = clone(estimator).set_params(class_weight={"skip": 0}).fit(rows, labels, **validation)
    assert (fitted.predict(rows[40:]) == labels[40:]).all()
    without = clone(estimator).fit(rows, labels, labels != "skip", **validation)
    assert fitted.model_ == without.model_
    if isinstance(fitted, ID3Classifier):
        assert fitted.get_n_leaves() == 3


@pytest.mark.parametrize("first", ["a", "z"])
def test_so_do_the_rows_that_score_a_comparison(first):
    table = compare_pruners(ID3Classifier(class_weight={"skip": 0}), *skipping(first), cv=4)
    assert (table.accuracy == 0.75).all()


def test_a_comparison_pools_the_held_out_rows():
    rng = np.random.default_rng(0)
    labels, weights, fold = (
        rng.permutation(y),
        rng.uniform(1, 3, 150),
        rng.choice([0, 1, 1, 1], 150),
    )
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in (0, 1)]
    table = compare_pruners(ID3Classifier(), X, labels, folds, pruners=[], sample_weight=weights)
    said = cross_val_predict(
        ID3Classifier(), X, labels, cv=folds, params={"sample_weight": weights}
    )
    assert table.accuracy["none"] == pytest.approx(np.average(said == labels, weights=weights))


def test_c45_can_be_boosted():
    boosted = AdaBoostClassifier(C45Classifier(), n_estimators=10, random_state=0).fit(X, y)
    assert boosted.estimators_[0].model_ == C45Classifier().fit(X, y).model_
    assert boosted.score(X, y) == 1


@pytest.mark.parametrize(
    "estimator",
    [
        C45Classifier(),
        C45Classifier(class_weight={0: 3}),
        RuleClassifier(),
        ID3Classifier(chi2_alpha=0.05),
        ID3Classifier(window="auto", window_trials=3, random_state=0),
        RandomForestClassifier(3, bootstrap=False, chi2_alpha=0.05, random_state=0),
        RandomForestClassifier(3, max_samples=0.5, random_state=0),
        *(ID3Classifier(pruner=p, random_state=0) for p in ("pep", "mep", "ebp", "mdl", "ccp")),
    ],
)
def test_shares_are_scaled_to_the_rows_present(estimator):
    assert estimator.fit(X, y, SHARES.astype("f4")).model_ == clone(estimator).fit(X, y).model_
    counts = np.r_[np.tile([0.5, 1.5], 64), np.zeros(22)]
    assert estimator.fit(X, y, counts / 128).model_ == clone(estimator).fit(X, y, counts).model_


def test_cart_keeps_shares_as_they_are():
    assert DecisionTreeClassifier().fit(X, y, SHARES).model_.nodes.weight[0] == pytest.approx(1)


@pytest.mark.parametrize("pruner", [EBP(), MDL(), MEP(), PEP()])
@pytest.mark.parametrize("grower", [C45Classifier(pruner=None), DecisionTreeClassifier()])
def test_a_pruner_takes_the_shares_that_the_tree_grew_on(grower, pruner):
    expected = pruner.prune(grower.fit(X, y).model_, X, y)
    pruned = pruner.prune(grower.fit(X, y, SHARES).model_, X, y, sample_weight=SHARES)
    assert pruned.n_leaves == expected.n_leaves > 1
    np.testing.assert_array_equal(pruned.nodes.counts, expected.nodes.counts)


def test_a_comparison_scales_shares_before_it_folds():
    plain, shared = (
        compare_pruners(C45Classifier(), X, y, 3, sample_weight=w).drop(columns="seconds")
        for w in (None, SHARES)
    )
    pd.testing.assert_frame_equal(plain, shared)
