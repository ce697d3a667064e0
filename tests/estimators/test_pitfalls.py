"""Small inputs that have tripped other tree libraries. Each stands for a kind of fault."""

import pickle

import numpy as np
import pandas as pd
import pytest
from tables import lines

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    Tree,
    load,
)
from sapwood.prune import CCP, EBP, MEP, PEP, REP

TREES = [DecisionTreeClassifier, ID3Classifier, C45Classifier]
ALL = [*TREES, RandomForestClassifier]
NAN = np.nan


def column(values, times=1):
    return np.tile(np.array(values), times)[:, None]


def test_any_two_values_can_be_split():
    X, y = column([0, 1e-7], 20), [0, 1] * 20
    assert DecisionTreeClassifier().fit(X[:2], y[:2]).score(X, y) == 1
    assert C45Classifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("learner", ALL)
@pytest.mark.parametrize(
    "pair",
    [
        [1_700_000_000, 1_700_000_001],
        np.array([1_700_000_000, 1_700_000_001], "datetime64[s]"),
        [1e308, 1.7e308],
        [-1.7e308, 1.7e308],
        [1, np.inf],
        [-np.inf, 1],
        [-np.inf, np.inf],
    ],
    ids=str,
)
def test_extreme_values_are_split(learner, pair):
    X, y = column(pair, 20), [0, 1] * 20
    estimator = learner(random_state=0).fit(X, y)
    assert estimator.predict(X).tolist() == y
    assert "nan" not in str(estimator.model_)


@pytest.mark.parametrize("low", [np.nextafter(1, 2), 1.0, 0.0, -5e-324, np.float32(1) / 3])
def test_neighbouring_floats_are_split(low):
    X = column([low, np.nextafter(low, type(low)(2))])
    tree = DecisionTreeClassifier().fit(X, [0, 1]).model_
    assert X[0, 0] <= tree.nodes.cut[0] < X[1, 0]
    assert float(X[0, 0]) <= float(lines(tree)[0].split()[2][:-1]) < float(X[1, 0])


@pytest.mark.parametrize(
    ("learner", "pair", "text"),
    [
        (ID3Classifier, [0.001, 0.002], "0.0015"),
        (ID3Classifier, [1.0000004, np.inf], "1.0000004"),
        (ID3Classifier, [1e-5, 2e-5], "1.5e-05"),
        (ID3Classifier, [1_700_000_000, 1_700_000_001], "1700000000.5"),
        (ID3Classifier, [12_345_000, 12_346_002], "12345501"),
        (ID3Classifier, np.float32([0.6, 1]), "0.8"),
        (C45Classifier, np.float32([0.6, 1]), "0.6"),
        (C45Classifier, [1234.567891, 2000], "1234.567891"),
        (C45Classifier, [-1e-6, 1], "-1e-06"),
        (C45Classifier, [1_700_000_000, 1_700_000_001], "1700000000"),
        (C45Classifier, [1000.0009765625, 1000.00099], "1000.0009765625"),
        (ID3Classifier, np.array(["2024-01-01", "2024-01-03"], "M8[D]"), "2024-01-02"),
        (C45Classifier, np.array([1_700_000_000, 1_700_000_001], "M8[s]"), "2023-11-14 22:13:20"),
        (ID3Classifier, np.array([0, 1], "M8[s]"), "1970-01-01 00:00:00.500"),
        (ID3Classifier, np.array([60, 120], "m8[m]"), "1:30:00"),
    ],
)
def test_printed_thresholds(learner, pair, text):
    tree = learner().fit(column(pair, 20), [0, 1] * 20).model_
    assert lines(tree)[0] == f"x0 <= {text}: 0 (20)"


@pytest.mark.parametrize(
    "X",
    [
        column([2**53, 2**53 + 1]),
        [[2**53], [2**53 + 1]],
        [[float(2**70)], [2**70 + 1]],
        pd.DataFrame({"x0": pd.array([2**53, 2**53 + 1], "Int64")}),
    ],
)
def test_integers_that_float64_merges_are_refused(X):
    with pytest.raises(ValueError, match="'x0' are too large"):
        DecisionTreeClassifier().fit(X, [0, 1])


def test_a_missing_value_first_met_at_predict_follows_the_policy():
    X, y = column([0.0, 1, 2]), [0, 1, 1]
    assert DecisionTreeClassifier().fit(X, y).predict_proba([[NAN]]).tolist() == [[0, 1]]
    assert ID3Classifier().fit(X, y).predict_proba([[NAN]])[0] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("values", [[0, 1, NAN, NAN], [0, 0, NAN, NAN], ["a", "a", None, None]])
def test_known_is_split_from_missing(values):
    X = [[value] for value in values]
    tree = DecisionTreeClassifier().fit(X, [0, 0, 1, 1]).model_
    assert lines(tree) == ["x0 is not missing: 0 (2)", "x0 is missing: 1 (2)"]
    assert tree.predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_missing_rows_count_in_the_impurity_decrease(seed):
    X, y = np.column_stack([[NAN] * 4 + [1, 2, 3, 4], [1, 2] * 4]), [0] * 4 + [1] * 4
    for least, n_leaves in ((0.25, 2), (0.5, 2), (0.51, 1)):
        estimator = DecisionTreeClassifier(min_impurity_decrease=least, random_state=seed)
        assert estimator.fit(X, y).model_.n_leaves == n_leaves


@pytest.mark.parametrize("learner", ALL)
def test_categories_are_matched_by_value(learner):
    X, y = [["a,a"], ["O'Hare"], [""]] * 20, [0, 1, 2] * 20
    estimator = learner(random_state=0).fit(X, y)
    assert [estimator.predict([row])[0] for row in X[:3]] == [0, 1, 2]
    assert estimator.predict(X[::-1]).tolist() == y[::-1]
    np.testing.assert_array_equal(
        estimator.predict_proba([["c"]]), estimator.predict_proba([[None]])
    )
    with pytest.raises(ValueError, match=r"'x0' has categories .* 'c'"):
        learner(unknown="error").fit(X, y).predict([["c"]])


def test_an_empty_branch_predicts_its_parent():
    X = [["p", "a"], ["p", "a"], ["p", "b"]] + [["q", value] for value in "aabbcc"]
    tree = ID3Classifier().fit(X, [0, 0, 1] + [2] * 6).model_
    assert "|   x1 = c: 0 (0)" in lines(tree)
    assert tree.predict_proba([["p", "c"]])[0] == pytest.approx([2 / 3, 1 / 3, 0])
    assert tree.nodes.weight[tree.apply([["p", "c"]])] == 0
    assert (tree.n_leaves, tree.n_nodes) == (4, 6)


@pytest.mark.parametrize("learner", TREES)
def test_rare_categories_are_not_pooled(learner):
    X, y = column(list("abcdefghij"), 4), list(range(10)) * 4
    assert learner().fit(X, y).score(X, y) == 1


def test_an_identifier_brings_a_warning():
    X = pd.DataFrame({"code": [f"id{i}" for i in range(30)], "kind": ["a", "b"] * 15})
    with pytest.warns(UserWarning, match="^'code' looks like an identifier"):
        C45Classifier().fit(X, [0, 1] * 15)


def test_columns_keep_their_names_and_are_matched_by_them():
    X = pd.DataFrame({"age (years)": [1, 1, 2, 2], "age-years": [7, 8, 7, 8]})
    estimator = DecisionTreeClassifier().fit(X, [0, 1, 2, 3])
    assert estimator.feature_names_in_.tolist() == ["age (years)", "age-years"]
    assert estimator.predict(X.iloc[:, ::-1].assign(extra="?")).tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="'age-years'"):
        estimator.predict(X[["age (years)"]])


@pytest.mark.parametrize("seed", range(5))
def test_the_first_feature_wins_a_tie(seed):
    tree = DecisionTreeClassifier(random_state=seed).fit([[0, 0], [1, 1]], [0, 1]).model_
    assert tree.nodes.feature[0] == 0


def test_rows_of_weight_zero_are_absent_from_a_forest():
    X = column([0, 1, 2])
    forest = RandomForestClassifier(random_state=0).fit(X, [0, 1, 1], [1, 0, 0])
    assert forest.predict_proba(X).tolist() == [[1, 0]] * 3


def test_min_samples_counts_rows_and_min_branch_weight_counts_weight():
    X, y = column([0, 1]), [0, 1]
    assert DecisionTreeClassifier(min_samples_leaf=2).fit(X, y, [2, 2]).model_.n_leaves == 1
    assert C45Classifier().fit([["a"], ["b"]], y, [2, 2]).model_.n_leaves == 2
    assert C45Classifier().fit([["a"], ["b"]], y).model_.n_leaves == 1


def test_c45_scales_light_sample_weights_and_warns_of_light_class_weights():
    X, y = column(range(40)), np.arange(40) < 20
    assert C45Classifier().fit(X, y, np.full(40, 1 / 100)).model_.n_leaves == 2
    with pytest.warns(UserWarning, match="C4.5 reads weights as counts"):
        C45Classifier(class_weight={False: 0.01, True: 0.02}).fit(X, y)


def assert_survives(tree, path):
    tree.save(path)
    assert load(path) == tree == pickle.loads(pickle.dumps(tree))
    assert max(map(len, lines(tree))) < 250
    for pruner in (PEP(), MEP(), EBP(subtree_raising=False), CCP(), REP(), REP(greedy=True)):
        assert pruner.prune(tree, X_val=[[9e4], [NAN]], y_val=[0, 1]).n_nodes <= tree.n_nodes


def test_a_fitted_tree_of_2999_levels(tmp_path):
    X, y = column(range(3000)), np.arange(3000) % 2
    tree = DecisionTreeClassifier().fit(X, y).model_
    assert tree.depth == 2999
    assert (tree.predict(X) == y).all()
    assert EBP().prune(tree, X, y).n_nodes < tree.n_nodes
    assert_survives(tree, tmp_path / "deep")


def test_a_tree_of_100000_levels(tmp_path):
    node = [0, 9]
    for level in range(1, 100_001):
        counts = [9 * ((level + 1) // 2), 9 * (level // 2 + 1)]
        node = (counts, [9, 0] if level % 2 else [0, 9], node)
    tree = Tree.from_counts(node, tests=[(0, level) for level in range(100_000)])
    assert tree.depth == 100_000
    assert tree.predict_proba([[1e9], [NAN]])[:, 1] == pytest.approx([1, 50_001 / 100_001])
    assert_survives(tree, tmp_path / "deep")


def test_leaves_store_only_the_classes_they_hold():
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 5)), rng.integers(100, size=2000)
    forest = RandomForestClassifier(5, random_state=0).fit(X, y).model_
    assert len(pickle.dumps(forest)) < 16 * forest.n_nodes


def test_shared_rows_do_not_multiply_the_leaves():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((2000, 5)) < 0.3, NAN, rng.random((2000, 5)))
    nodes = ID3Classifier().fit(X, rng.integers(2, size=2000)).model_.nodes
    assert nodes.weight[nodes.kind != "leaf"].min() > 2 - 1e-9


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_weights_of_very_different_sizes(criterion, n_classes, strategy):
    rng = np.random.default_rng(0)
    X, y = rng.random((400, 3)), rng.integers(n_classes, size=400)
    weights = 10 ** rng.uniform(-30, 0, 400)
    assert DecisionTreeClassifier(criterion=criterion).fit(X, y, weights).score(X, y) == 1
