"""The self-tuning forest: each step against a plain reference, and then the whole."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from everywhere import assert_close, check_everywhere, outputs
from kernels import assert_same_trees
from scipy.optimize import minimize_scalar
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, log_loss
from tables import orders, random_table, regression_table, with_strangers

from sapwood import (
    AutoForestClassifier,
    AutoForestRegressor,
    Dataset,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    Forest,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)
from sapwood._core.predict.node_sizes import Pilots
from sapwood.export import to_sklearn
from sapwood.training import auto_forest, tuning
from sapwood.training.judged_rows import JudgedRows

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")
KINDS = [RandomForestClassifier, ExtraTreesClassifier, RandomForestRegressor, ExtraTreesRegressor]


def table_for(kind, seed, n_rows=400):
    return (regression_table if "Regressor" in kind.__name__ else random_table)(seed, n_rows)


def pilots(kind, X, y, seed, **options):
    return kind(8, bootstrap=True, max_features=2, random_state=seed, **options).fit(X, y)


@pytest.mark.parametrize("repeats", [1, 5])  # of each row, so that they are merged
@pytest.mark.parametrize("size", [4, 32])
@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_back_tree_is_the_one_grown_so(kind, size, repeats):
    X, y = table_for(kind, size)
    if repeats > 1:
        X = np.tile(np.random.default_rng(0).integers(9, size=(len(y) // repeats, 3)), (repeats, 1))
    grown = pilots(kind, X, y, 0, min_samples_split=size).model_
    for full, expected in zip(pilots(kind, X, y, 0).model_.trees, grown.trees, strict=True):
        assert_same_trees(full._with_nodes(auto_forest.cut_back_to(full._flat, size)), expected)


def slow_trial(forest, X, truth):
    """The errors, variances and numbers of the out-of-bag votes."""
    votes = np.array([outputs(tree, X) for tree in forest.model_.trees])
    is_out = np.array([~np.isin(np.arange(len(X)), own) for own in forest.estimators_samples_])
    errors, variances = np.zeros(truth.shape), np.zeros(len(X))
    for i in np.flatnonzero(is_out.sum(0) >= 2):
        own = votes[is_out[:, i], i]
        errors[i], variances[i] = own.mean(0) - truth[i], own.var(0, ddof=1).sum()
    return errors, variances, is_out.sum(0)


def trial_of(forest, X, rows, sizes):
    stats = [tree._stats for tree in forest.model_.trees]
    judge = Pilots(stats, [auto_forest.rows_by_node(own.tree) for own in stats])
    drawn = np.array([np.isin(np.arange(len(X)), own) for own in forest.estimators_samples_], "u1")
    ends = forest.apply(X).astype(np.int32)
    return tuning.try_sizes(judge, ends, drawn.T.copy(), rows, sizes, 2)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_node_sizes_and_shares(monkeypatch, kind, seed):
    monkeypatch.setattr(tuning, "_TASK_ROWS", 150)
    X, y = table_for(kind, seed)
    forests, sizes = [pilots(kind, X, y, k) for k in range(3)], tuning.node_sizes(len(y))
    assert sizes.tolist() == [2, 4, 8, 16, 32, 64]
    regression, weights = "Regressor" in kind.__name__, np.arange(len(y)) % 3 + 1.0
    truth = np.asarray(y)[:, None] if regression else np.asarray(y)[:, None] == forests[0].classes_
    labels = truth[:, 0] if regression else truth.argmax(1)
    rows = JudgedRows(None, labels.astype(float), weights, None)
    trials = [trial_of(forest, X, rows, sizes) for forest in forests]

    def loss(size):
        errors, variances, m = slow_trial(pilots(kind, X, y, 0, min_samples_split=size), X, truth)
        losses = (errors**2).sum(1) - variances * (1 / np.maximum(m, 1) - 1 / 100)
        return np.average(losses, weights=weights * (m >= 2))

    losses = {size: loss(size) for size in sizes.tolist()}
    assert trials[0].size == min(losses, key=losses.get)
    assert trials[0].loss == pytest.approx(min(losses.values()))

    grown = (pilots(kind, X, y, k, min_samples_split=own.size) for k, own in enumerate(trials))
    errors, variances, m = map(np.array, zip(*(slow_trial(own, X, truth) for own in grown)))  # noqa: B905
    assert_close([trial.errors for trial in trials], errors)
    weights = weights * (m >= 2).all(0)

    def mixed_loss(shares):
        losses = (np.tensordot(shares, errors, 1) ** 2).sum(1)
        losses += shares @ variances / 100 - shares**2 @ (variances / np.maximum(m, 1))
        return np.average(losses, weights=weights)

    ways = [np.array(own) / 10 for own in itertools.product(range(11), repeat=3) if sum(own) == 10]
    found = tuning.Mixtures(trials, rows, regression=True).best_shares(100)
    np.testing.assert_array_equal(found, min(ways, key=mixed_loss))


@pytest.mark.parametrize("power", [0.1, 0.6, 1, 2.5, 9])
def test_the_power_has_the_least_log_loss(power):
    random = np.random.default_rng(0)
    votes, weights = random.dirichlet([1, 1, 1], 2000), random.random(2000)
    chances = votes**power / (votes**power).sum(1, keepdims=True)
    labels = (random.random((2000, 1)) > chances.cumsum(1)).sum(1)

    def loss(tried):
        raised = (votes + 0.05 / 3) ** tried
        return log_loss(labels, raised / raised.sum(1, keepdims=True), sample_weight=weights)

    expected = minimize_scalar(loss, bounds=(0.25, 5)).x
    assert tuning.fit_power(votes, labels, weights) == pytest.approx(expected, abs=0.01)


TABLE = orders()
FEATURES = TABLE.drop(columns=["late", "delay"])


@pytest.fixture(scope="module", params=["late", "delay"])
def fitted(request):
    kind = AutoForestClassifier if request.param == "late" else AutoForestRegressor
    return kind(random_state=0, oob_score=True).fit(FEATURES, TABLE[request.param])


def test_it_goes_everywhere(fitted):
    assert isinstance(fitted.model_, Forest)
    check_everywhere(fitted.model_, FEATURES[1490:1520])
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.model_ == fitted.model_
    assert copy.tuning_.equals(fitted.tuning_)
    assert fitted.tuning_.n_trees.sum() == len(fitted) == len(fitted.oob_curve())


def test_any_number_of_threads(fitted):
    y = TABLE[fitted.model_.schema.target]
    assert type(fitted)(random_state=0, n_jobs=1).fit(FEATURES, y).model_ == fitted.model_


def test_the_trees_are_those_of_their_kind_and_sample(fitted):
    least = fitted.tuning_.query("n_trees > 0").min_samples_split.min()
    for member, drawn in zip(fitted, fitted.estimators_samples_, strict=True):
        nodes, paths = member.model_.nodes, member.decision_path(FEATURES)
        np.testing.assert_array_equal(np.ravel(paths[drawn].sum(0)), nodes.weight)
        assert np.ravel(paths[np.unique(drawn)].sum(0))[nodes.kind != "leaf"].min() >= least


def test_calibration_is_kept_or_refused():
    X, y = make_classification(2000, 8, n_informative=5, n_classes=3, random_state=0)
    forest = AutoForestClassifier(40, random_state=0, oob_score=True).fit(X, y)
    model = forest.model_
    assert model.power > 1
    assert len(forest) == 40
    assert model != model.uncalibrated()
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(1))
    assert log_loss(y, forest.oob_decision_function_) < 0.5
    assert str(model.explain(X[0])).endswith("calibration")
    assert_close(Forest.merge([model, model]).predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="calibrated differently"):
        Forest.merge([model, model.uncalibrated()])
    with pytest.raises(ValueError, match=r"uncalibrated\(\)"):
        to_sklearn(forest)
    np.testing.assert_array_equal(to_sklearn(model.uncalibrated()).predict(X), model.predict(X))
    forest.estimators_.pop()
    assert (len(forest.model_.trees), forest.model_.power) == (39, model.power)


def test_it_beats_the_default_forest_on_a_noisy_target():
    random = np.random.default_rng(0)
    X = random.random((6000, 3))
    y = X[:, 0] + random.normal(0, 0.3, 6000)
    auto = AutoForestRegressor(random_state=0, keep_targets=True).fit(X[:3000], y[:3000])
    default = RandomForestRegressor(random_state=0).fit(X[:3000], y[:3000])
    best = 1 - np.mean((X[3000:, 0] - y[3000:]) ** 2) / y[3000:].var()
    assert auto.score(X[3000:], y[3000:]) > best - 0.015 > default.score(X[3000:], y[3000:])
    assert auto.model_.n_nodes < default.model_.n_nodes / 10
    low, high = auto.predict_quantiles(X[3000:], [0.05, 0.95]).T
    assert 0.87 < np.mean((low <= y[3000:]) & (y[3000:] <= high)) < 0.96
    assert 0.87 < auto.oob_coverage(0.05, 0.95) < 0.96


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 1, 1: 30}])
def test_class_weights_reach_every_step(class_weight):
    X, y = make_classification(9000, 8, weights=[0.97], class_sep=0.7, random_state=0)
    scores = []
    for kind in (AutoForestClassifier, RandomForestClassifier):
        forest = kind(class_weight=class_weight, random_state=0).fit(X[:3000], y[:3000])
        scores.append(balanced_accuracy_score(y[3000:], forest.predict(X[3000:])))
    assert scores[0] > scores[1]


def test_small_tables_stay_close_to_the_default():
    X, y = random_table(0, 300)
    auto, default = AutoForestClassifier(random_state=0), RandomForestClassifier(random_state=0)
    assert auto.fit(X[:60], y[:60]).model_ == default.fit(X[:60], y[:60]).model_
    assert auto.tuning_.share.to_dict() == {"default": 1}
    assert auto.fit(X, y).tuning_.share["default"] == pytest.approx(0.9, abs=0.01)
    check_everywhere(auto.model_, with_strangers(X)[290:310])


@pytest.mark.parametrize("n_seconds", [0, 5, 30, 60, 110, 115])
def test_max_time(monkeypatch, n_seconds):
    """On a clock that moves by a second with each tree."""
    now, add = [0.0], auto_forest.GrownTrees.add
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def add_slowly(*arguments):
        now[0] += 1
        add(*arguments)

    monkeypatch.setattr(auto_forest.GrownTrees, "add", add_slowly)
    forest = AutoForestClassifier(200, max_time=n_seconds, n_jobs=1, random_state=0)
    forest.fit(FEATURES, TABLE.late)
    assert now[0] == n_seconds + 1
    assert 1 <= len(forest) == forest.tuning_.n_trees.sum() <= now[0]
    assert forest.score(FEATURES, TABLE.late) > 0.6


def test_other_input():
    X, y = make_classification(1600, 6, random_state=0)
    X[abs(X) < 0.5], forest = 0, AutoForestClassifier(20, random_state=0)
    expected = forest.fit(X, y).model_
    assert forest.fit(Dataset(X, y)).model_ == expected
    assert forest.fit(scipy.sparse.csr_array(X), y).score(X, y) > 0.9
    padded = np.r_[X, X[:9] + 1], np.r_[y, y[:9]], np.arange(1609) < 1600
    assert forest.fit(*padded).model_ == expected
    assert forest.fit(X, np.zeros(1600)).predict_proba(X[:1]).tolist() == [[1]]
    assert AutoForestRegressor().fit(X, np.ones(1600)).predict(X[:1]).tolist() == [1]
    with pytest.raises(ValueError, match="several outputs"):
        forest.fit(X, np.c_[y, y])
    with pytest.raises(ValueError, match="'auto'"):
        AutoForestClassifier("many").fit(X, y)


def test_the_command(sapwood):
    TABLE.drop(columns="delay").to_csv("t.csv", index=False)
    out, _ = sapwood("train", "t.csv", "--target", "late", "--model", "auto", "-o", "m")
    assert "random cuts, many features" in out
    assert "Out-of-bag error" in out
    assert f"calibrated by the power {load('m').power:g}" in out
    TABLE.drop(columns="late")[::10].to_csv("t.csv", index=False)
    options = "--target", "delay", "--model", "auto", "--keep-targets", "--json"
    figures = json.loads(sapwood("train", "t.csv", *options)[0])
    assert figures["tuning"][-1]["kind"] == "default"
    assert figures["oob_coverage"]["share"] > 0.8


def test_tiny_targets_are_tuned_as_others_are():
    X, y = np.random.default_rng(0).normal(size=(2, 400, 1))
    tables = (
        AutoForestRegressor(random_state=0).fit(X, y[:, 0] * unit).tuning_
        for unit in (1, 2.0**-700)
    )
    pd.testing.assert_frame_equal(*(own.drop(columns="loss") for own in tables))
