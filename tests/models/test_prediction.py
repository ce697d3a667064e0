"""Each shortcut of the walk gives what the trees give one by one, and spares the work it should."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sapwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Forest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sapwood._core.predict.predictor import Ensemble

pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


def table(n_rows, seed=0, *, n_values=1000, gaps=0.0, text=False):
    """Three columns of whole numbers, or the last as text, and a noisy function of them."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(n_values, size=(n_rows, 3)).astype(float)
    signal = cells.sum(1) / n_values + rng.normal(0, 0.2, n_rows)
    cells[rng.random(cells.shape) < gaps] = np.nan
    X = pd.DataFrame(cells, columns=list("abc"))
    if text:
        X["c"] = (X["c"] * 6 // n_values).map(dict(enumerate("uvwxyz")))
    return X, signal


def classes_of(signal, n_classes):
    return signal.argsort().argsort() * n_classes // len(signal)


def fit(X, signal, n_classes, n_trees=12, **settings):
    """With no classes, a regression."""
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    y = classes_of(signal, n_classes) if n_classes else signal
    return kind(n_trees, random_state=0, **settings).fit(X, y)


def votes(model, X, **options):
    if model.schema.task == "regression":
        return model.predict(X, **options)[:, None]
    return model.predict_proba(X, **options)


def count_walks(model, X, n_columns, **options):
    matrix = model.schema.encode(X)
    return model._ensemble.fill(matrix, np.empty((len(X), n_columns)), 0, len(X), **options)


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("nudge", [0, 1e-9])
def test_each_kind_of_step_agrees_with_the_oracle(missing, text, gaps, nudge):
    forest = fit(*table(200, n_values=30, gaps=0.2, text=text), 3, 3, missing=missing).model_
    # Halves lie on the cuts, and a nudge to either side of them is lost in float32.
    X, _ = table(700, 1, n_values=60, gaps=gaps, text=text)
    X[["a", "b"]] = X[["a", "b"]] / 2 + np.random.default_rng(2).choice([-nudge, nudge], (700, 2))
    rows = forest.schema.encode(X)
    by_tree = [[oracle.predict(tree.nodes, row) for row in rows] for tree in forest.trees]
    assert_allclose(forest.predict_proba(X), np.mean(by_tree, 0), atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 4, 7])
@pytest.mark.parametrize("n_values", [4, 1000])
def test_votes_are_added_in_tree_order_in_any_batch(n_classes, n_values):
    forest = fit(*table(300, n_values=n_values, gaps=0.1), n_classes, min_samples_leaf=3).model_
    X, _ = table(3000, 1, n_values=n_values, gaps=0.01)
    expected = sum(votes(tree, X) for tree in forest.trees) / len(forest.trees)
    assert_array_equal(votes(forest, X, n_jobs=2), expected)
    for n_rows in (1, 2, 11, 80, 321, 3000):
        assert_array_equal(votes(forest, X[:n_rows], n_jobs=1), expected[:n_rows])


@pytest.mark.parametrize("n_classes", [2, 4, 7])
@pytest.mark.parametrize(
    "settings", [{}, {"voting": "hard"}, {"missing": "fractional"}, {"min_samples_leaf": 5}]
)
def test_a_settled_row_leaves_early_with_the_right_class(n_classes, settings):
    forest = fit(*table(400, gaps=0.03), n_classes, 20, **settings).model_
    X, _ = table(2000, 1, gaps=0.03)
    expected = forest.predict_proba(X).argmax(1)
    assert_array_equal(forest.predict(X, n_jobs=1), expected)
    assert_array_equal(forest.predict(X, n_jobs=2), expected)
    assert_array_equal(forest.predict(X[:150]), expected[:150])
    assert count_walks(forest, X, n_classes, settles=True) < 0.95 * count_walks(
        forest, X, n_classes
    )


@pytest.mark.parametrize(("n_early", "n_late"), [(10, 10), (10, 11), (11, 10)])
def test_a_class_that_can_still_tie_is_waited_for(n_early, n_late):
    """The early trees vote for the class that loses a tie."""
    early, late = (
        RandomForestClassifier(n_trees, bootstrap=False).fit([[0], [1]], y).model_
        for n_trees, y in ((n_early, [1, 0]), (n_late, [0, 1]))
    )
    X = -np.arange(2000.0)[:, None]
    assert (Forest.merge([early, late]).predict(X, n_jobs=1) == int(n_early > n_late)).all()


def test_repeated_rows_are_walked_once():
    X, signal = table(3000, n_values=3)
    assert count_walks(fit(X, signal, 0).model_, X, 1) == 3**3 * 12


def test_rows_that_differ_only_beyond_float32_are_not_twins():
    forest = RandomForestRegressor(12, bootstrap=False).fit([[0], [0.2]], [0, 1]).model_
    (cut,) = forest.trees[0].nodes.cut[:1]
    assert forest.predict([[cut], [cut + 1e-12]] * 50).tolist() == [0, 1] * 50


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("n_values", [6, 1000])
@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeRegressor(),
        DecisionTreeClassifier(),
        RandomForestRegressor(10),
        RandomForestClassifier(10, min_samples_leaf=2),
        RandomForestClassifier(10, voting="hard"),
    ],
)
def test_several_outputs_share_one_walk(learner, n_values, missing):
    X, signal = table(300, n_values=n_values, gaps=0.1, text=True)
    regression = isinstance(learner, DecisionTreeRegressor | RandomForestRegressor)
    Y = np.stack([classes_of(np.roll(signal, k), n) for k, n in enumerate([1, 7, 2, 1])], 1)
    model = learner.set_params(missing=missing, random_state=0).fit(X, Y).model_
    X, _ = table(4000, 1, n_values=n_values, gaps=0.1, text=True)
    for rows in (X, X[:1]):
        expected = np.stack([output.predict(rows) for output in model.outputs], 1)
        assert_array_equal(model.predict(rows, n_jobs=2), expected, strict=True)
    if not regression:
        for found, output in zip(model.predict_proba(X, n_jobs=2), model.outputs, strict=True):
            assert_array_equal(found, output.predict_proba(X))
    assert count_walks(model, X, 4 if regression else 11) == count_walks(model.outputs[0], X, 1)


def test_outputs_with_other_tests_are_refused():
    trees = [fit(*table(n_rows), 0, 1).model_._ensemble.packed[0] for n_rows in (20, 200)]
    with pytest.raises(ValueError, match="differ in their tests"):
        Ensemble(trees, 2)
    with pytest.raises(ValueError, match="number of trees"):
        Ensemble(trees, 3)


def out_of_bag_votes(model, X, samples):
    sums, n_votes = 0, 0
    for tree, drawn in zip(model.trees, samples, strict=True):
        is_out = ~np.isin(np.arange(len(X)), drawn)[:, None]
        sums, n_votes = sums + votes(tree, X) * is_out, n_votes + is_out
    return sums / np.where(n_votes, n_votes, np.nan)


@pytest.mark.parametrize("n_classes", [0, 3, 7])
@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize(("n_rows", "n_values"), [(61, 1000), (2603, 1000), (2603, 3)])
def test_out_of_bag_votes(n_classes, missing, n_rows, n_values):
    X, signal = table(n_rows, n_values=n_values, gaps=0.05)
    forest = fit(X, signal, n_classes, missing=missing, max_depth=8, oob_score=True, n_jobs=2)
    found = forest.oob_decision_function_ if n_classes else forest.oob_prediction_[:, None]
    expected = out_of_bag_votes(forest.model_, X, forest.estimators_samples_)
    # A tree adds the parts of a shared row one by one, which rounds otherwise than their sum.
    assert_allclose(found, expected, rtol=0, atol=1e-12 if missing == "fractional" else 0)


def test_out_of_bag_votes_of_several_outputs():
    X, signal = table(500, n_values=3)
    forest = RandomForestRegressor(12, oob_score=True, random_state=0)
    forest.fit(X, np.stack([signal, -(signal**2)], 1))
    expected = [
        out_of_bag_votes(output, X, forest.estimators_samples_) for output in forest.model_.outputs
    ]
    assert_array_equal(forest.oob_prediction_, np.hstack(expected))


@pytest.mark.parametrize(("start", "end"), [(0, 1000), (3, 5), (7, 9), (8, 16), (13, 995)])
@pytest.mark.parametrize("n_values", [2, 1000])
def test_any_range_of_rows_reads_its_own_bits(start, end, n_values):
    X, signal = table(1000, n_values=n_values)
    forest = fit(X, signal, 0).model_
    is_drawn = np.random.default_rng(0).random((12, 1000)) < 0.63
    in_bag, out = np.packbits(is_drawn, 1, bitorder="little"), np.full((1000, 1), -7.0)
    n_walks = forest._ensemble.fill(forest.schema.encode(X), out, start, end, in_bag=in_bag)
    expected = np.full_like(out, -7)
    expected[start:end] = out_of_bag_votes(forest, X, map(np.flatnonzero, is_drawn))[start:end]
    assert_array_equal(out, expected)
    repeats = n_values == 2 and end - start > 100
    assert n_walks == (2**3 * 12 if repeats else np.count_nonzero(~is_drawn[:, start:end]))
