"""Programs written for scikit-learn's trees work with the import changed."""

import pickle

import numpy as np
import pytest
from sklearn import datasets, ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.inspection import permutation_importance
from tables import random_table

from sapwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Forest,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
)

X, y = datasets.make_classification(
    1200,
    8,
    n_informative=3,
    n_redundant=0,
    weights=[0.8],
    flip_y=0.1,
    shuffle=False,
    random_state=0,
)
X, WEIGHTS = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, 1200)


@pytest.mark.parametrize("criterion", ["gini", "log_loss"])
@pytest.mark.parametrize(
    "options",
    [{"max_leaf_nodes": 2}, {"max_leaf_nodes": 17}, {"max_leaf_nodes": 12, "max_depth": 4}],
    ids=str,
)
def test_best_first_growth(criterion, options):
    options = options | {"criterion": criterion, "min_samples_leaf": 9}
    ours = DecisionTreeClassifier(**options).fit(X, y, WEIGHTS)
    theirs = tree.DecisionTreeClassifier(**options, random_state=0).fit(X, y, WEIGHTS)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    passing = (sorted(t.decision_path(X).toarray().T.tolist()) for t in (ours, theirs))
    assert next(passing) == next(passing)


@pytest.mark.parametrize("seed", range(12))
def test_best_first_growth_with_shared_rows_and_many_branches(seed):
    X, y = random_table(seed, 200)
    options = {
        "max_features": 2,
        "random_state": 0,
        "nominal_splits": ["multiway", "binary"][seed % 2],
    }
    assert (
        ID3Classifier(max_leaf_nodes=10**6, **options).fit(X, y).model_
        == ID3Classifier(**options).fit(X, y).model_
    )
    nodes = ID3Classifier(max_leaf_nodes=7, **options).fit(X, y).model_.nodes
    assert np.count_nonzero(nodes.weight[nodes.kind == "leaf"]) <= 7
    assert nodes.weight[0] == pytest.approx(200)


def test_balanced_subsample():
    forest = RandomForestClassifier(5, class_weight="balanced_subsample", random_state=0).fit(X, y)
    for member in forest.model_.trees:
        assert member.nodes.counts[0] == pytest.approx([600, 600])
    whole = [
        RandomForestClassifier(2, bootstrap=False, class_weight=c, random_state=0).fit(X, y).model_
        for c in ("balanced_subsample", "balanced")
    ]
    assert whole[0] == whole[1]


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_warm_start_ends_where_one_fit_does(kind):
    cold, warm = (
        kind(30, oob_score=True, random_state=0).fit(X, y),
        kind(9, warm_start=True, random_state=0).fit(X, y),
    )
    assert len(warm.estimators_) == 9
    warm.set_params(n_estimators=30, oob_score=True).fit(X, y)
    assert (warm.model_, warm.oob_score_, len(warm.estimators_)) == (
        cold.model_,
        cold.oob_score_,
        30,
    )
    with pytest.warns(UserWarning, match="no trees are added"):
        warm.fit(X, y)
    with pytest.raises(ValueError, match="cannot fall"):
        warm.set_params(n_estimators=5).fit(X, y)
    with pytest.raises(ValueError, match="must not change"):
        warm.set_params(n_estimators=31).fit(X[:, :3], y)


def test_a_forests_members_and_paths():
    forest = RandomForestClassifier(4, random_state=0).fit(X, y)
    size = len(pickle.dumps(forest))
    mean = np.mean([member.predict_proba(X) for member in forest.estimators_], 0)
    np.testing.assert_allclose(mean, forest.predict_proba(X))
    assert len(pickle.dumps(forest)) == size
    paths, starts = forest.decision_path(X)
    for member, start, end in zip(forest, starts, starts[1:], strict=False):
        assert (paths[:, start:end] != member.decision_path(X)).nnz == 0
    assert paths.shape == (len(X), forest.model_.n_nodes)


def test_inside_other_estimators():
    def boosted(stump):
        return ensemble.AdaBoostClassifier(stump, n_estimators=15, random_state=0).fit(X, y)

    ours, theirs = (
        boosted(DecisionTreeClassifier(max_depth=1)),
        boosted(tree.DecisionTreeClassifier(max_depth=1)),
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    forest = RandomForestClassifier(20, random_state=0)
    for outer in (
        ensemble.BaggingClassifier(DecisionTreeClassifier(), 20, max_features=0.9, random_state=0),
        CalibratedClassifierCV(forest, method="isotonic", cv=3),
    ):
        assert outer.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > np.mean(y == 0) + 0.04
    assert (
        ensemble.BaggingRegressor(DecisionTreeRegressor(), random_state=0)
        .fit(X, X[:, 0])
        .score(X, X[:, 0])
        > 0.99
    )
    assert RFE(forest, n_features_to_select=3).fit(X, y).get_support(True).tolist() == [0, 1, 2]
    losses = permutation_importance(forest.fit(X[::2], y[::2]), X[1::2], y[1::2], random_state=0)
    assert losses.importances_mean.argmax() < 3


@pytest.mark.parametrize(
    "options",
    [{"splitter": "worst"}, {"monotonic_cst": [2] * 8}, {"class_weight": "balanced_subsample"}],
    ids=str,
)
def test_an_unsupported_option_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DecisionTreeClassifier(**options).fit(X, y)


def test_every_parameter_of_scikit_learns_is_known():
    for ours in (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    ):
        theirs = getattr(
            ensemble if "Forest" in ours.__name__ else tree, ours.__name__
        )().get_params()
        different = {
            name for name, value in theirs.items() if ours().get_params().get(name, ...) != value
        }
        assert different <= {"n_jobs"}


def test_merge():
    one, other = (RandomForestClassifier(n, random_state=n).fit(X, y).model_ for n in (2, 3))
    both = Forest.merge([one, other])
    assert both.trees == [*one.trees, *other.trees]
    np.testing.assert_allclose(
        5 * both.predict_proba(X), 2 * one.predict_proba(X) + 3 * other.predict_proba(X)
    )
    for stranger, message in [
        (RandomForestClassifier(2).fit(X, y.astype(str)).model_, "classes"),
        (RandomForestClassifier(2, voting="hard").fit(X, y).model_, "voting"),
        (one.trees[0], "list of forests"),
    ]:
        with pytest.raises(ValueError, match=message):
            Forest.merge([one, stranger])
