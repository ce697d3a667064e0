"""Bootstrap, feature draws, voting and out-of-bag scores."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import balanced_accuracy_score

from sapwood import DecisionTreeClassifier, Forest, RandomForestClassifier, Tree, read_table
from sapwood._core.predict.packed_tree import Packed
from sapwood.models.compact import compact


def draws(weights=None, n_rows=150, **options):
    """How often each tree drew each row, seen by giving every row a class of its own."""
    forest = RandomForestClassifier(400, random_state=0, **options)
    forest.fit(np.arange(n_rows)[:, None], np.arange(n_rows), weights)
    return forest, np.array([tree.nodes.counts[0] for tree in forest.model_.trees])


def test_each_tree_draws_n_rows_and_leaves_out_the_expected_share():
    _, drawn = draws()
    assert set(drawn.sum(1)) == {150}
    assert (drawn == 0).mean() == pytest.approx(0.366650, abs=0.005)


def test_rows_are_drawn_in_proportion_to_weight():
    weights = np.array([1, 2, 3, 4, 0.5, 9.5])
    _, drawn = draws(weights, 6, max_samples=1000)
    assert drawn.mean(0) == pytest.approx(1000 * weights / 20, rel=0.03)
    assert set(draws(weights, 6, max_samples=0.5)[1].sum(1)) == {10}


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_out_of_bag_votes_come_from_the_trees_that_did_not_draw_the_row(voting):
    forest, drawn = draws(n_rows=30, oob_score=True, max_depth=3, voting=voting)
    each = np.array([tree.predict_proba(np.arange(30)[:, None]) for tree in forest.model_.trees])
    each = each if voting == "soft" else np.eye(30)[each.argmax(2)]
    expected = [each[drawn[:, row] == 0, row].mean(0) for row in range(30)]
    np.testing.assert_allclose(forest.oob_decision_function_, expected)
    assert forest.oob_score_ == 0


def test_a_row_that_every_tree_drew_is_left_out():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="Every tree drew"):
        forest = RandomForestClassifier(2, oob_score=True, random_state=0).fit(X, y)
    scored = ~np.isnan(forest.oob_decision_function_).any(1)
    assert 60 < scored.sum() < 120
    assert forest.oob_score_ == np.mean(
        forest.oob_decision_function_[scored].argmax(1) == y[scored]
    )


def test_out_of_bag_with_absent_rows_and_another_metric():
    X, y = load_iris(return_X_y=True)
    present = np.arange(150) >= 20
    forest = RandomForestClassifier(oob_score=balanced_accuracy_score, random_state=0)
    votes = forest.fit(X, y, present).oob_decision_function_
    assert (np.isnan(votes).any(1) == ~present).all()
    assert forest.oob_score_ == balanced_accuracy_score(y[present], votes[present].argmax(1))


def test_hard_and_soft_votes_can_differ():
    trees = [Tree.from_counts(counts) for counts in ([4, 6], [4, 6], [9, 1])]
    parts = [compact(tree._flat) for tree in trees], [Packed(tree._flat, 0) for tree in trees]
    hard, soft = (
        Forest._of(trees[0].schema, *parts, voting, "gini") for voting in ("hard", "soft")
    )
    assert hard.predict_proba([[0]])[0] == pytest.approx([1 / 3, 2 / 3])
    assert soft.predict_proba([[0]])[0] == pytest.approx([1.7 / 3, 1.3 / 3])
    assert (hard.predict([[0]])[0], soft.predict([[0]])[0]) == (1, 0)


def test_ties_go_by_draw_order_so_equal_columns_matter_equally():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.random((200, 1)), 4, axis=1), rng.integers(2, size=200)
    forest = RandomForestClassifier(max_features=None, random_state=0).fit(X, y)
    assert forest.feature_importances_ == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize(("max_features", "drawn"), [("sqrt", 4), ("log2", 4), (0.5, 10), (1, 1)])
def test_each_node_draws_max_features(max_features, drawn):
    X = np.random.default_rng(0).random((60, 20))
    forest = RandomForestClassifier(1500, max_features=max_features, max_depth=1, random_state=0)
    roots = [tree.nodes.feature[0] for tree in forest.fit(X, X[:, 7] > 0.5).model_.trees]
    assert roots.count(7) / 1500 == pytest.approx(drawn / 20, rel=0.25)


def test_a_node_keeps_drawing_until_a_feature_can_split():
    X = np.zeros((40, 30))
    X[:, 17] = np.arange(40)
    forest = RandomForestClassifier(10, max_features=1, bootstrap=False, random_state=0)
    expected = DecisionTreeClassifier().fit(X, np.arange(40) % 3).model_
    assert forest.fit(X, np.arange(40) % 3).model_.trees == [expected] * 10


def test_seeds_and_sizes():
    X, y = load_iris(return_X_y=True)
    few, more, other = (
        RandomForestClassifier(n, random_state=seed).fit(X, y)
        for n, seed in ((3, 0), (6, 0), (3, 1))
    )
    assert more.model_.trees[:3] == few.model_.trees != other.model_.trees
    assert few.model_.n_nodes == sum(len(tree.nodes) for tree in few.model_.trees)
    assert few.apply(X)[:, 2].tolist() == few.model_.trees[2].apply(X).tolist()


def test_progress_shows_only_when_verbose(capsys):
    X, y = load_iris(return_X_y=True)
    RandomForestClassifier(30).fit(X, y)
    assert capsys.readouterr() == ("", "")
    RandomForestClassifier(30, verbose=1).fit(X, y)
    assert "30/30" in capsys.readouterr().err


def test_permutation_importance_of_noise_and_a_row_number_is_near_zero():
    rng = np.random.default_rng(0)
    X, y = (
        np.column_stack([rng.integers(2, size=3000), np.arange(3000)]),
        rng.integers(2, size=3000),
    )
    forest = RandomForestClassifier(oob_importance=True, random_state=0).fit(X, y)
    assert forest.feature_importances_[1] > 0.9
    assert forest.oob_importances_ == pytest.approx([0, 0], abs=0.02)


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
def test_permutation_importance_is_the_accuracy_lost(missing):
    """Shuffling the one column that gives the class leaves a guess among four."""
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=2000)
    X = np.column_stack([np.where(y % 2, np.nan, rng.random(2000)), y, np.zeros(2000)])
    forest = RandomForestClassifier(
        30, max_features=None, missing=missing, oob_importance=True, random_state=0
    )
    X[:, 0] = rng.permutation(X[:, 0])
    one, two = (forest.set_params(n_jobs=n).fit(X, y).oob_importances_ for n in (1, 2))
    assert one == pytest.approx([0, 0.75, 0], abs=0.01)
    np.testing.assert_array_equal(one, two)


def test_out_of_bag_needs_a_bootstrap():
    with pytest.raises(ValueError, match="bootstrap=True"):
        RandomForestClassifier(bootstrap=False, oob_score=True).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("name", "error"),
    [("glass", 21.2), ("diabetes", 24.3), ("ionosphere", 7.5), ("credit-g", 26.2), ("vote", 4.6),
     ("breast-w", 2.7)],
)  # fmt: skip
def test_error_with_one_feature_a_node_is_near_breimans(data, name, error):
    """Breiman (2001), table 2, by way of public transcriptions. Out of bag, over five seeds."""
    X, y = read_table(data / "arff" / f"{name}.arff")
    forests = (
        RandomForestClassifier(max_features=1, oob_score=True, random_state=s) for s in range(5)
    )
    found = 100 - 100 * np.mean([forest.fit(X, y).oob_score_ for forest in forests])
    assert found == pytest.approx(error, abs=2.5)
