"""Regression trees and forests, against scikit-learn and against slow searches."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, ensemble, tree
from tables import lines, near, regression_learner, regression_table, with_strangers

from sapwood import (
    Dataset,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Forest,
    RandomForestRegressor,
    Tree,
)
from sapwood.export import to_dict, to_dot
from sapwood.prune import CCP, REP


def friedman(n_rows=1500, seed=0):
    X, y = datasets.make_friedman1(n_rows, 6, noise=1, random_state=seed)
    return X.astype(np.float32), y


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 1},
        {"max_depth": 7},
        {"min_samples_leaf": 30},
        {"min_weight_fraction_leaf": 0.03},
        {"min_impurity_decrease": 0.05},
        {"max_leaf_nodes": 40},
        {"ccp_alpha": 0.05},
    ],
    ids=str,
)
@pytest.mark.parametrize("case", ["plain", "weights", "missing", "skewed", "coarse"])
def test_scikit_learns_training_predictions(options, case, strategy):
    X, y = friedman()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if case == "weights" else None
    if case == "missing":
        X[::7, 3] = np.nan
    X, y = (X * 12).round() if case == "coarse" else X, np.exp(y / 3) if case == "skewed" else y
    ours = DecisionTreeRegressor(**options).fit(X, y, weights)
    theirs = tree.DecisionTreeRegressor(**options, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-11)
    assert ours.get_n_leaves() == theirs.get_n_leaves()
    if "min_samples_leaf" in options:  # small nodes have ties between features
        np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (1e15, 1), (0, 1e-30), (-1e90, 1e80)])
def test_offset_and_scale_do_not_matter(offset, scale):
    y = offset + scale * np.array([0, 0, 1, 1])
    model = DecisionTreeRegressor(pruner=CCP(0)).fit([[0], [1], [2], [3]], y).model_
    assert (model.n_leaves, model.nodes.cut[0]) == (2, 1.5)
    assert model.predict([[0], [3]]).tolist() == [y[0], y[3]]


def test_a_large_offset_keeps_the_whole_tree():
    X, y = friedman(600)
    y = (y * 1024).round() / 1024
    plain, shifted = (DecisionTreeRegressor().fit(X, y + k).model_.nodes for k in (0, 1e9))
    np.testing.assert_array_equal(plain.cut, shifted.cut)


def squares(y):
    return ((y - y.mean()) ** 2).sum() if len(y) else 0


@pytest.mark.parametrize("seed", range(8))
def test_two_sets_of_categories_are_the_best_two(seed, strategy):
    rng = np.random.default_rng(seed)
    codes = rng.integers(7, size=60)
    y = rng.normal(size=7)[codes] + rng.normal(size=60)
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes - 1, list("abcdef"))})
    sides = (np.array(chosen)[codes] for chosen in itertools.product([False, True], repeat=7))
    least = min(squares(y[left]) + squares(y[~left]) for left in sides)
    assert ((DecisionTreeRegressor(max_depth=1).fit(X, y).predict(X) - y) ** 2).sum() == near(
        least, 9
    )
    multiway = DecisionTreeRegressor(max_depth=1, nominal_splits="multiway", missing="separate")
    assert multiway.fit(X, y).predict(X) == near(pd.Series(y).groupby(codes).transform("mean"), 12)


def test_a_shared_missing_value():
    model = DecisionTreeRegressor(missing="fractional", max_depth=1)
    model.fit([[0], [1], [1], [1], [None]], [0, 8, 8, 8, 4])
    assert model.predict([[0], [1], [None]]) == near([1 / 1.25, 27 / 3.75, 5.6])
    assert lines(model.model_) == ["x0 <= 0.5: 0.8 (1.25)", "x0 > 0.5: 7.2 (3.75)"]
    assert model.model_.nodes.squared_error[0] == near(squares(np.array([0, 8, 8, 8, 4])))


@pytest.mark.parametrize("seed", range(24))
def test_saving_explaining_and_threads(seed):
    X, y = regression_table(seed, 2500 if seed < 6 else 150)
    learner, rows = regression_learner(seed).fit(X, y), with_strangers(X)[-20:]
    model = learner.model_
    assert (
        learner.set_params(n_jobs=2).fit(X, y).model_ == model == pickle.loads(pickle.dumps(model))
    )
    assert to_dict(model)["classes"] == []
    for row, value in zip(rows.to_dict("records"), model.predict(rows), strict=True):
        why = model.explain(row)
        assert why.prediction == value == near(why.baseline + sum(why.contributions.values()), 9)
        assert str(why).startswith("Prediction: ")
    if isinstance(model, Tree):
        assert "mean" in to_dot(model)
        known = X.dropna()
        assert set(model.predict(known)) <= {rule.prediction for rule in model.rules()}


def test_out_of_bag():
    X, y = friedman(2000)
    ours = RandomForestRegressor(60, oob_score=True, oob_importance=True, random_state=0).fit(X, y)
    theirs = ensemble.RandomForestRegressor(60, oob_score=True, random_state=0).fit(X, y)
    assert abs(ours.oob_score_ - theirs.oob_score_) < 0.01
    assert ours.oob_score_ == near(1 - ((ours.oob_prediction_ - y) ** 2).mean() / y.var())
    # Shuffling the term 10 * x3 adds twice its variance, and x5 is noise.
    assert ours.oob_importances_[[3, 5]] == pytest.approx([200 / 12, 0], abs=2)


def test_the_path_is_scikit_learns():
    X, y = friedman(300)
    ours = DecisionTreeRegressor().cost_complexity_pruning_path(X, y)
    theirs = tree.DecisionTreeRegressor(random_state=0).cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-9)


def test_rep_finds_the_least_validation_error():
    (X, y), (X_val, y_val) = friedman(200), friedman(100, 1)
    learner = DecisionTreeRegressor().fit(X, y + 1e9)
    nodes, passes = learner.model_.nodes, learner.decision_path(X_val).toarray() > 0

    def least(node):
        own, first = (
            ((y_val + 1e9 - nodes.mean[node])[passes[:, node]] ** 2).sum(),
            nodes.first_child[node],
        )
        return own if first < 0 else min(own, least(first) + least(first + 1))

    pruned = REP().prune(learner.model_, X_val=X_val, y_val=y_val + 1e9)
    assert ((pruned.predict(X_val) - 1e9 - y_val) ** 2).sum() == pytest.approx(least(0))


def test_the_one_se_rule():
    (X, y), (X_val, y_val) = friedman(200), friedman(150, 1)
    grown = DecisionTreeRegressor().fit(X, y).model_
    trees = [CCP(alpha).prune(grown) for alpha in CCP().path(grown).alpha]
    losses = np.array([(pruned.predict(X_val) - y_val) ** 2 for pruned in trees])
    best = losses[losses.mean(1).argmin()]
    expected = np.flatnonzero(losses.mean(1) <= best.mean() + best.std() / 150**0.5)[-1]
    assert CCP().prune(grown, X_val=X_val, y_val=y_val) == trees[expected]


@pytest.mark.parametrize("pruner", ["ccp", "rep"])
def test_pruners_that_hold_rows_out_find_the_step(pruner):
    rng = np.random.default_rng(0)
    X = rng.random((900, 3))
    truth = 5.0 * (X[:, 0] > 0.5)
    learner = DecisionTreeRegressor(pruner=pruner, random_state=0).fit(
        X, truth + rng.normal(size=900)
    )
    assert np.median((learner.predict(X) - truth) ** 2) < 0.05


def test_from_sklearn():
    X, y = friedman(300)
    single, many = (
        tree.DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, y),
        ensemble.ExtraTreesRegressor(5, random_state=0).fit(X, y),
    )
    X = friedman(300, 1)[0]
    np.testing.assert_array_equal(Tree.from_sklearn(single).predict(X), single.predict(X))
    np.testing.assert_allclose(Forest.from_sklearn(many).predict(X), many.predict(X))
    assert Tree.from_sklearn(single).nodes.squared_error[0] == pytest.approx(squares(y))


def test_refusals():
    X, y = friedman(20)
    for learner, labels, message in [
        (DecisionTreeClassifier(), y, "DecisionTreeRegressor"),
        (DecisionTreeRegressor(), ["a"] * 20, "needs numbers"),
        (DecisionTreeRegressor(), y * np.inf, "finite"),
        (DecisionTreeRegressor(pruner="pep"), y, "CCP or REP"),
        (DecisionTreeRegressor(criterion="gini"), y, "criterion"),
        (DecisionTreeRegressor(nominal_splits="grouped"), y, "need classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.fit(X, labels)
    with pytest.raises(ValueError, match="task='regression'"):
        DecisionTreeRegressor().fit(Dataset(X, y > 9))


@pytest.mark.parametrize("model", ["cart", "forest"])
def test_the_command_line(sapwood, model):
    Path("t.csv").write_text("size,town,price\n" + "1,a,-1.5\n2,b,2.5\n" * 20)
    assert "predicting 'price' as an amount" in sapwood("train", "t.csv")[1]
    out = sapwood("train", "t.csv", "--task=regression", "--model", model, "-o", "m")[0]
    assert "error: 0 (root mean square over 40 rows; R squared 1.0000)" in out
    assert sapwood("predict", "m", "t.csv")[0].split()[:3] == ["prediction", "-1.5", "2.5"]
    assert "R squared 1.0000" in sapwood("evaluate", "m", "t.csv")[0]
    assert "R squared 1.0000" in sapwood("evaluate", "t.csv", "--task=regression", "--cv=2")[0]
