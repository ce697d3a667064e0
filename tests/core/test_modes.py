"""The other criteria, constraints, several outputs and random cuts, against a slow oracle that
tries every cut at every node, and against scikit-learn."""

import collections
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from kernels import watched
from scipy.sparse import csr_array
from sklearn import tree as theirs
from sklearn.base import clone
from sklearn.metrics import r2_score

import sapwood
from sapwood import DecisionTreeClassifier, DecisionTreeRegressor, export
from sapwood.models.multi_output import each_output

REGRESSION = ["squared_error", "absolute_error", "poisson"]
POLICIES = ["best_side", "separate", "fractional", "most_common"]


def value(y, weights, criterion):
    if criterion != "absolute_error":
        return np.average(y, weights=weights)
    order = np.argsort(y)
    reached = weights[order].cumsum() / weights.sum()
    return np.mean([y[order][np.argmax(reached >= 0.5 + gap)] for gap in (-1e-12, 1e-12)])


def cost(Y, weights, criterion):
    """The weighted impurity, averaged over the outputs."""
    total = 0
    for y in Y.T:
        if criterion in REGRESSION:
            centre = value(y, weights, criterion)
        else:
            shares = np.bincount(y.astype(int), weights)[y.astype(int)] / weights.sum()
        if criterion == "poisson" and centre == 0:
            return np.inf
        losses = {
            "squared_error": lambda: (y - centre) ** 2,  # noqa: B023
            "absolute_error": lambda: np.abs(y - centre),  # noqa: B023
            "poisson": lambda: y * np.log(np.where(y > 0, y / centre, 1)),  # noqa: B023
            "gini": lambda: 1 - shares,  # noqa: B023
            "entropy": lambda: -np.log2(shares),  # noqa: B023
        }
        total += weights @ losses[criterion]()
    return total / Y.shape[1]


def filled(x, weights):
    known = np.flatnonzero(~np.isnan(x))
    if not len(known):
        return x
    order = known[np.argsort(x[known])]
    reached = weights[order].cumsum()
    return np.nan_to_num(x, nan=x[order][np.argmax(reached >= reached[-1] * (0.5 - 1e-12))])


def divisions(x, missing):
    """Every pair of masks that a threshold can make."""
    absent = np.isnan(x)
    for cut in np.unique(x[~absent])[:-1]:
        yield x <= cut, (x > cut) | (absent & (missing != "fractional"))
        if missing == "best_side":
            yield (x <= cut) | absent, x > cut
    if missing == "best_side" and 0 < absent.sum() < len(x):
        yield ~absent, absent


def check_tree(learner, X, Y, weights):
    """Each node has the oracle's value, and a test that gains as much as any that is allowed.

    The search is bounded by the values of the rows that it sees. The values are bounded by the
    branches' own, which differ from those where "fractional" shares rows.
    """
    outputs, criterion, missing = each_output(learner.model_), learner.criterion, learner.missing
    nodes, signs = outputs[0].nodes, learner.monotonic_cst or [0] * X.shape[1]
    waiting = [(0, np.arange(len(X)), weights, (-np.inf, np.inf), (-np.inf, np.inf), 0)]
    while waiting:
        node, rows, w, (low, high), limits, depth = waiting.pop()
        y = Y[rows]
        assert nodes.weight[node] == pytest.approx(w.sum())
        for output, own in zip(outputs, y.T, strict=True):
            if criterion in REGRESSION or any(signs):
                expected = np.clip(value(own, w, criterion), *limits)
                assert output.nodes.value[node] == pytest.approx(expected)
            else:
                counts = np.bincount(own.astype(int), w, len(output.classes))
                np.testing.assert_allclose(output.nodes.counts[node], counts)

        def judge(j, sides, y=y, w=w, low=low, high=high):
            """The gain and the middle value, or None if the split is not allowed."""
            first, second = (value(y[side, 0], w[side], criterion) for side in sides)
            within = low - 1e-11 <= min(first, second) and max(first, second) <= high + 1e-11
            is_large = min(side.sum() for side in sides) >= learner.min_samples_leaf
            parts = sum(cost(y[side], w[side], criterion) for side in sides)
            if not is_large or parts == np.inf:
                return None
            if signs[j] and not (within and signs[j] * (first - second) <= 1e-11):
                return None
            union = sides[0] | sides[1]
            return cost(y[union], w[union], criterion) - parts, (first + second) / 2

        columns = [filled(x, w) if missing == "most_common" else x for x in X[rows].T]
        options = [judge(j, s) for j, x in enumerate(columns) for s in divisions(x, missing)]
        gains = [option[0] for option in options if option]
        if nodes.kind[node] == "leaf":
            is_done = depth == learner.max_depth or (y == y[0]).all()
            assert not gains or is_done or (w / weights[rows]).sum() < 2
            continue
        j, branch = nodes.feature[node], nodes.missing_branch[node]
        x, absent = columns[j], np.isnan(columns[j])
        sides = [(x <= nodes.cut[node]) | absent & (branch == 0)]
        sides.append((x > nodes.cut[node]) | absent & (branch == 1))
        gain, middle = judge(j, sides)
        if learner.splitter == "best":
            assert gain == pytest.approx(max(gains), abs=1e-8)
        shares = [w[side].sum() / w[~absent].sum() * (branch == -1) for side in sides]
        parts = [w * np.where(side, 1, absent * s) for side, s in zip(sides, shares, strict=True)]
        values = [np.clip(value(y[own > 0, 0], own[own > 0], criterion), *limits) for own in parts]
        for k, own in enumerate(parts):
            direction = signs[j] * (1 if k else -1)
            searched = narrowed((low, high), middle, direction)
            clipped = narrowed(limits, np.mean(values), direction)
            child = nodes.first_child[node] + k
            waiting.append((child, rows[own > 0], own[own > 0], searched, clipped, depth + 1))


def narrowed(bounds, middle, direction):
    return {-1: (bounds[0], middle), 0: bounds, 1: (middle, bounds[1])}[direction]


def problem(seed, criterion, n_outputs=1, n_classes=3, n_rows=40):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, 3)) * [1, 3, 100]).round()
    Y = X / [1, 3, 100] @ rng.normal(size=(3, n_outputs)) + rng.normal(size=(n_rows, n_outputs))
    if criterion in REGRESSION:
        Y = np.maximum(Y.round(seed % 3), 0) * 10.0 ** np.arange(n_outputs)
    else:
        Y = Y.argsort(0).argsort(0) * n_classes // n_rows
    X[rng.random(X.shape) < [0.2, 0, 0.1]] = np.nan
    weights = [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.lognormal(0, 2, n_rows)][seed % 3]
    return X, Y, weights * 1.0


def learner_for(criterion, **options):
    kind = DecisionTreeRegressor if criterion in REGRESSION else DecisionTreeClassifier
    return kind(criterion=criterion, **options)


def fit(learner, X, Y, weights):
    return learner.fit(X, Y if Y.shape[1] > 1 else Y[:, 0], weights)


MODES = [(criterion, 2) for criterion in [*REGRESSION, "gini", "entropy"]]
MODES += [("absolute_error", 1), ("poisson", 1), ("gini", 3)]


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(("criterion", "n_outputs"), MODES)
def test_criteria_and_outputs(criterion, n_outputs, missing):
    for seed, strategy in enumerate(["auto", "count", "sort"]):
        rows = problem(seed + len(missing), criterion, n_outputs)
        options = {"missing": missing, "max_depth": 3, "min_samples_leaf": [1, 3, 1][seed]}
        with watched(strategy) as fits:
            learner = fit(learner_for(criterion, **options), *rows)
        check_tree(learner, *rows)
        assert fits.plan.by_rows
        if strategy == "sort" or criterion == "absolute_error":
            assert fits.runs["row_sorts"] > fits.runs["row_bins"] == 0
        elif strategy == "count":
            assert fits.runs["row_bins"]


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("criterion", [*REGRESSION, "gini", "entropy"])
def test_monotonic_trees(criterion, missing):
    for seed, splitter in enumerate(["best", "best", "best", "random"]):
        rows = problem(seed + len(missing), criterion, n_classes=2)
        options = {"missing": missing, "max_depth": 4, "splitter": splitter, "random_state": 0}
        learner = learner_for(criterion, monotonic_cst=[1, -1, 0], **options)
        if splitter == "random":
            learner.set_params(max_depth=1, monotonic_cst=[1, -1, 1], max_features=None)
            if fit(learner, *rows).get_depth() == 0:
                continue
        check_tree(fit(learner, *rows), *rows)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(
    ("criterion", "n_outputs"), [("gini", 1), ("entropy", 1), ("squared_error", 1), ("gini", 2)]
)
def test_random_cuts_are_the_same_by_every_kernel(criterion, n_outputs, missing):
    for seed in range(3):
        X, Y, weights = rows = problem(seed, criterion, n_outputs, n_classes=12, n_rows=300)
        learner = learner_for(criterion, splitter="random", missing=missing, random_state=seed)
        with watched() as fits:
            quick = each_output(fit(learner, *rows).model_)[0].nodes
        is_whole = (weights == weights.round()).all()
        suits = criterion == "squared_error" or (is_whole and n_outputs == 1)
        assert fits.ran("random_cuts") == (suits and missing != "fractional")
        with watched("sort") as fits:
            for table in (X, csr_array(X)):
                plain = each_output(fit(learner, table, Y, weights).model_)[0].nodes
                np.testing.assert_array_equal(plain.feature, quick.feature)
                np.testing.assert_array_equal(plain.cut, quick.cut)
        assert not fits.runs["vector_tests"]
        check_tree(
            fit(learner.set_params(max_depth=2), X[:60], Y[:60] % 2, weights[:60]),
            X[:60],
            Y[:60] % 2,
            weights[:60],
        )


def test_a_random_cut_is_uniform_and_the_best_feature_wins():
    X = np.column_stack([[0, 1, 2, 9], [0, 1, 0, 1]])
    forest = sapwood.ExtraTreesRegressor(2000, max_depth=1, random_state=0).fit(X, [0, 0, 0, 1])
    cuts = np.array(
        [t.nodes.cut[0] if t.nodes.feature[0] == 0 else -1 for t in forest.model_.trees]
    )
    # The second feature beats a cut under 1, and ties with one from 1 to 2.
    shares = np.histogram(cuts, [-1, 0, 1, 2, 5.5, 9])[0] / 2000
    np.testing.assert_allclose(shares, [3 / 18, 0, 1 / 18, 7 / 18, 7 / 18], atol=0.03)


def test_totally_randomized_trees_follow_their_laws():
    """Of the shapes on four values, and of importances (Louppe and others 2013)."""
    forest = sapwood.ExtraTreesRegressor(3000, random_state=0).fit([[0], [1], [2], [3]], range(4))
    shapes = collections.Counter(tuple(tree.cut.astype(int)) for tree in forest.model_._trees)
    np.testing.assert_allclose(sorted(shapes.values()), [500] * 4 + [1000], atol=75)
    # y is the OR of two fair bits, and the third is noise: each of the two has half its entropy.
    X = np.array(list(itertools.product([0, 1], repeat=3)))
    forest = sapwood.ExtraTreesClassifier(1500, criterion="entropy", max_features=1, random_state=0)
    importances = forest.fit(X, X[:, 0] | X[:, 1]).feature_importances_
    np.testing.assert_allclose(importances, [0.5, 0.5, 0], atol=0.015)


@pytest.mark.parametrize(("criterion", "n_outputs"), MODES)
@pytest.mark.parametrize("options", [{"max_depth": 3}, {"max_leaf_nodes": 6}, {"ccp_alpha": 0.02}])
def test_scikit_learn_grows_the_same(criterion, n_outputs, options):
    rng = np.random.default_rng(1)
    X, weights = rng.random((400, 4), np.float32), rng.random(400) + 0.5
    Y = np.exp(2 * X[:, :n_outputs] + X[:, 3:] + rng.normal(size=(400, n_outputs)) / 3)
    Y = Y if criterion in REGRESSION else np.digitize(Y, [3, 6])
    ours = learner_for(criterion, min_samples_leaf=12, min_impurity_decrease=0.001, **options)
    names = ["criterion", "min_samples_leaf", "min_impurity_decrease", *options]
    other = getattr(theirs, type(ours).__name__)(**{name: getattr(ours, name) for name in names})
    fit(ours, X, Y, weights), fit(other, X, Y, weights)
    np.testing.assert_allclose(ours.predict(X), other.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, other.feature_importances_, atol=1e-9)
    for name in ("impurity", "n_node_samples", "weighted_n_node_samples"):
        mine, its = (np.sort(getattr(own.tree_, name)) for own in (ours, other))
        np.testing.assert_allclose(mine, its, atol=1e-9)


@pytest.mark.parametrize("criterion", [*REGRESSION, "gini"])
def test_scikit_learn_constrains_alike(criterion):
    rng = np.random.default_rng(2)
    X, weights = rng.random((600, 3), np.float32), rng.random(600) + 0.5
    y = np.exp(X[:, 0] - X[:, 1] + np.sin(9 * X[:, 2]) / 2 + rng.normal(size=600) / 4)
    y = y if criterion in REGRESSION else y > 1
    options = {"monotonic_cst": [1, -1, 0], "max_depth": 4, "min_samples_leaf": 25}
    ours = learner_for(criterion, **options).fit(X, y, weights)
    other = getattr(theirs, type(ours).__name__)(criterion=criterion, **options).fit(X, y, weights)
    method = "predict" if criterion in REGRESSION else "predict_proba"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(other, method)(X), atol=1e-12)


@pytest.mark.parametrize("missing", ["best_side", "separate", "fractional"])
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_categories_are_cut_in_the_order_of_their_means(criterion, missing):
    rng = np.random.default_rng(len(missing))
    codes = rng.integers(-1, 6, 90)
    y = rng.poisson(rng.random(7)[codes] * 9) + rng.random(90)
    X = pd.DataFrame({"a": pd.Categorical.from_codes(codes, list("abcdef"))})
    tree = DecisionTreeRegressor(criterion=criterion, missing=missing, max_depth=1).fit(X, y)
    used = (codes >= 0) | (missing != "fractional")
    X, y, codes = X[used], y[used, None], codes[used]

    def split_cost(left):
        return sum(cost(y[side], np.ones(side.sum()), criterion) for side in (left, ~left))

    order = sorted(set(codes), key=lambda code: y[codes == code].mean())
    least = min(split_cost(np.isin(codes, order[:k])) for k in range(1, len(order)))
    assert split_cost(tree.apply(X) == 1) == pytest.approx(least)


@pytest.mark.parametrize("splits", ["shrunk", "binary"])
@pytest.mark.parametrize("criterion", [*REGRESSION, "gini"])
@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
def test_forests_learn_text_for_two_outputs_and_for_one(kind, criterion, splits):
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, [12, 5, 3], (900, 3))
    X = pd.DataFrame(codes.astype(str)).mask(codes < 0)
    Y = 1 + codes[:, :2] % 3
    task = "Regressor" if criterion in REGRESSION else "Classifier"
    forest = getattr(sapwood, kind + task)(15, criterion=criterion, nominal_splits=splits)
    for y in (Y, Y[:, 0]):
        answers = forest.set_params(random_state=0).fit(X[:600], y[:600]).predict(X[600:])
        assert r2_score(y[600:], answers) > 0.9


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_constraints_hold_for_every_row(kind, missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"up": rng.normal(size=500), "flag": rng.random(500) < 0.5})
    X = X.assign(free=rng.normal(size=500), text=rng.choice(list("abcd"), 500))
    y = X.up - X.flag + np.sin(3 * X.free) + (X.text == "b") + rng.normal(size=500) > 0
    X = X.mask(rng.random(X.shape) < 0.1)
    options = {"missing": missing, "monotonic_cst": {"up": 1, "flag": -1}, "ccp_alpha": 1e-4}

    def steps(forest):
        predict = getattr(forest, "predict_proba", lambda rows: forest.predict(rows)[:, None])
        rising = [predict(X.assign(up=up))[:, -1] for up in np.linspace(-3, 3, 25)]
        falling = [predict(X.assign(flag=flag))[:, -1] for flag in (False, True)]
        return np.diff(rising, axis=0), -np.diff(falling, axis=0)

    forest = getattr(sapwood, kind)(4, random_state=0, **options).fit(X, y)
    free = clone(forest).set_params(monotonic_cst=None).fit(X, y)
    # A shared row's sum over leaves is rounded, so equal predictions can differ in the last bit.
    least = -1e-15 if missing == "fractional" else 0
    for held, unheld in zip(steps(forest), steps(free), strict=True):
        assert unheld.min() < -0.1 < least <= held.min() < 0.1 < held.max()
    assert export.to_text(forest.model_.trees[0])


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "absolute_error"},
        {"criterion": "poisson", "max_leaf_nodes": 200},
        {"monotonic_cst": [1, 0, 0]},
        {"splitter": "random"},
    ],
)
def test_threads_change_nothing_in_a_large_tree(options):
    rng = np.random.default_rng(0)
    X = rng.random((9000, 3)).round(3)
    y = np.exp(X.sum(1) + rng.normal(size=9000))
    for target in [y] if "monotonic_cst" in options else [y, np.column_stack([y, X[:, 0]])]:
        learners = (DecisionTreeRegressor(n_jobs=n, random_state=0, **options) for n in (1, 4))
        one, many = (learner.fit(X, target).model_ for learner in learners)
        assert one == many


def test_infinite_values_are_cut_off_at_random():
    X = np.array([-np.inf, -1e308, 0, 1, 1e308, np.inf])[:, None]
    forest = sapwood.ExtraTreesRegressor(20, random_state=0).fit(X, range(6))
    assert forest.predict(X).tolist() == list(range(6))
    assert not any(math.isnan(cut) for tree in forest.model_._trees for cut in tree.cut)


@pytest.mark.parametrize("missing", ["best_side", "most_common"])
@pytest.mark.parametrize(("n_outputs", "n_classes"), [(2, 2), (3, 5), (9, 2)])
def test_several_outputs_in_vector_lanes_give_the_same_forest(n_outputs, n_classes, missing):
    X, Y, _ = problem(n_outputs, "gini", n_outputs, n_classes, n_rows=900)
    forests = []
    for strategy in ("sort", "auto", "compare", "histogram"):
        forest = sapwood.RandomForestClassifier(3, max_features=2, missing=missing, random_state=0)
        with watched(strategy) as fits:
            forests.append(forest.fit(X, Y).model_)
        assert fits.ran("joint_lanes") == (strategy != "sort")
    assert forests[1:] == forests[:1] * 3
