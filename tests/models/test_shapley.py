"""Shapley values against their definition, against shap, and against the prediction."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from processes import linux, measures_memory, memory_cap, run
from saved_models import learners, table
from scipy.sparse import csr_array
from sklearn import ensemble
from tables import random_table, regression_table, with_strangers

import sapwood
from sapwood import DecisionTreeRegressor, Forest, RandomForestClassifier, Tree, export

POLICIES = ["fractional", "best_side", "separate", "most_common", "most_common_in_class"]


def expected_output(tree, row, known, hard, node=0):
    """The tree's output when only the `known` features are, from the public arrays alone."""
    nodes = tree.nodes
    children = range(nodes.first_child[node], nodes.first_child[node] + nodes.n_children[node])
    if nodes.kind[node] == "leaf":
        return output_at(tree, node, hard)
    value, branch = row[nodes.feature[node]], -1
    if nodes.feature[node] in known and np.isnan(value):
        branch = nodes.missing_branch[node]
    elif nodes.feature[node] in known and nodes.kind[node] == "cut":
        branch = int(value > nodes.cut[node])
    elif nodes.feature[node] in known:
        branch = nodes.branches(node)[int(value)]
    if branch == -2:
        return output_at(tree, node, hard)
    if branch >= 0:
        return expected_output(tree, row, known, hard, children[branch])
    parts = (nodes.weight[k] * expected_output(tree, row, known, hard, k) for k in children)
    return sum(parts) / nodes.weight[node]


def output_at(tree, node, hard):
    nodes = tree.nodes
    while not nodes.weight[node]:
        node = nodes.parent[node]
    if tree.schema.task == "regression":
        return nodes.mean[node]
    counts = nodes.counts[node]
    return np.eye(len(counts))[counts.argmax()] if hard else counts / counts.sum()


def by_definition(model, row):
    """The baseline, and each feature's mean gain over all the subsets of the others."""
    trees, n = getattr(model, "trees", [model]), len(row)
    trees, hard = list(trees), getattr(model, "voting", "soft") == "hard"
    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
    worth = {s: np.mean([expected_output(t, row, s, hard) for t in trees], 0) for s in subsets}
    values = [
        sum(
            (worth[s | {j}] - worth[s]) / (n * math.comb(n - 1, len(s)))
            for s in subsets
            if j not in s
        )
        for j in range(n)
    ]
    return worth[frozenset()], np.array(values)


def check_by_definition(model, X):
    for row, found in zip(model.schema.encode(X), model.shap_values(X), strict=True):
        baseline, values = by_definition(model, row)
        np.testing.assert_allclose(model.shap_baseline, baseline, rtol=0, atol=1e-12)
        np.testing.assert_allclose(found, values, rtol=0, atol=1e-12)


def check_sums(model, X):
    predict = model.predict if model.schema.task == "regression" else model.predict_proba
    total = model.shap_values(X).sum(1) + model.shap_baseline
    np.testing.assert_allclose(total, predict(X), rtol=0, atol=1e-9)


@pytest.mark.parametrize("splits", ["binary", "shrunk", "multiway", "grouped"])
@pytest.mark.parametrize("missing", POLICIES)
def test_trees_of_each_kind(missing, splits):
    for seed, kind in enumerate([sapwood.C45Classifier, sapwood.ID3Classifier] * 2):
        X, y = random_table(seed + 7 * len(missing + splits), 150, most_classes=7)
        learner = kind(missing=missing, nominal_splits=splits, max_depth=4).fit(X.iloc[:, :4], y)
        rows = with_strangers(X.iloc[:, :4])
        check_by_definition(learner.model_, rows[-3:])
        check_sums(learner.model_, rows)


@pytest.mark.parametrize("splits", ["shrunk", "multiway"])
@pytest.mark.parametrize("missing", POLICIES[:4])
def test_forests_of_each_kind(missing, splits):
    options = {"missing": missing, "nominal_splits": splits, "max_depth": 3, "random_state": 0}
    X, y = regression_table(len(missing + splits), 120)
    X, classes = X.iloc[:, :4], y.round().clip(0, 5)
    forests = [
        sapwood.RandomForestRegressor(2, **options).fit(X, y),
        RandomForestClassifier(2, ccp_alpha=0.01, **options).fit(X, classes),
    ]
    if missing != "fractional":
        forests.append(RandomForestClassifier(2, voting="hard", **options).fit(X, classes))
    for forest in forests:
        loaded = pickle.loads(pickle.dumps(forest.model_))
        check_by_definition(loaded, with_strangers(X)[-3:])
        check_sums(loaded, with_strangers(X))
        np.testing.assert_array_equal(forest.shap_values(X), loaded.shap_values(X))
        np.testing.assert_array_equal(forest.shap_baseline, loaded.shap_baseline)


def test_every_kind_of_column_and_learner():
    X = table()[0]
    for name, learner in learners().items():
        if name != "rules":
            check_sums(learner.model_, X)
            assert learner.shap_values(X).shape[:2] == X.shape


def test_an_empty_leaf_and_a_single_leaf():
    check_by_definition(Tree.from_counts("([5,4] ([5,1] [4,0] [0,0] [1,1]) [0,3])"), [[0, 1]])
    stump = DecisionTreeRegressor().fit([[0], [1]], [3, 3])
    assert (stump.shap_values([[0]]).tolist(), stump.shap_baseline) == ([[0]], 3)
    assert stump.shap_values(np.zeros((0, 1))).shape == (0, 1)


def test_a_hard_vote_is_refused_only_for_a_row_that_is_shared():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 0, 1, 2] * 5
    options = {"bootstrap": False, "max_features": None, "missing": "fractional"}
    forest = RandomForestClassifier(1, voting="hard", **options).fit(X, y).model_
    check_by_definition(forest, [[0, np.nan], [1, 1]])
    with pytest.raises(ValueError, match=r"row at index 700 .* shares between leaves. A hard vote"):
        forest.shap_values([[0, np.nan]] * 700 + [[1, np.nan]] * 700)


def test_more_classes_than_one_pass_takes():
    rng = np.random.default_rng(0)
    X, y = rng.random((400, 3)), np.arange(400) % 150
    tree = sapwood.DecisionTreeClassifier(max_leaf_nodes=60).fit(X, y).model_
    check_by_definition(tree, X[:2])


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_imported_forests_get_shaps_values(task):
    shap, rng = pytest.importorskip("shap"), np.random.default_rng(0)
    X = rng.normal(size=(500, 12)).astype(np.float32)
    y = np.digitize(X[:, :4].sum(1) + X[:, 4] * X[:, 5], [-2, -1, 0, 1, 2])
    X[::7, 1] = np.nan
    theirs = getattr(ensemble, f"RandomForest{task}")(5, random_state=0).fit(X, y)
    explainer, ours = shap.TreeExplainer(theirs), Forest.from_sklearn(theirs)
    np.testing.assert_allclose(ours.shap_values(X[:70]), explainer.shap_values(X[:70]), atol=1e-11)
    np.testing.assert_allclose(ours.shap_baseline, explainer.expected_value)


@pytest.mark.parametrize("depth", [200, 600])
def test_a_deep_chain_of_distinct_features(depth):
    X = np.vstack([np.eye(depth), np.zeros(depth)])
    tree = DecisionTreeRegressor().fit(X, np.random.default_rng(0).normal(size=len(X))).model_
    assert tree.depth == depth
    check_sums(tree, np.vstack([X[-9:], np.random.default_rng(0).random((20, depth)) < 0.02]))


def test_a_deep_chain_has_the_values_of_its_closed_form():
    """If each test halves the weight, and only the last leaf is 1, all features are alike."""
    depth, counts = 200, [0, 1]
    for level in range(depth):
        counts = ([2.0 ** (level + 1) - 1, 1], [2.0**level, 0], counts)
    names = [f"x{j}" for j in range(depth)]
    tree = Tree.from_counts(counts, features=names, tests=[(name, 0.5) for name in names])
    values = tree.shap_values(np.ones((1, depth)))[0, :, 1]
    np.testing.assert_allclose(values, (1 - 2.0**-depth) / depth, rtol=1e-11)


def test_a_large_offset_costs_no_digits():
    X, y = regression_table(3, 300)
    near, far = (DecisionTreeRegressor().fit(X, y.round(1) * 10 + k) for k in (0, 2**40))
    np.testing.assert_allclose(far.shap_values(X), near.shap_values(X), atol=1e-3)


def test_threads_batches_and_sparse_rows_change_no_bit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 9)) * (rng.random((1100, 9)) < 0.4)
    forest = RandomForestClassifier(3, random_state=0).fit(X, np.digitize(X.sum(1), [-1, 0, 1]))
    values = forest.shap_values(X, n_jobs=1)
    np.testing.assert_array_equal(forest.shap_values(X, n_jobs=5), values)
    np.testing.assert_array_equal(forest.shap_values(csr_array(X)), values)
    np.testing.assert_array_equal(forest.shap_values(X[77:78]), values[77:78])


def test_a_result_too_large_is_refused_with_its_size():
    X = csr_array(([1.0], ([0], [0])), (2, 10**6))
    tree = DecisionTreeRegressor().fit(X, [0, 1])
    with pytest.raises(MemoryError, match=r"8,000\.0 GB \(1,000,000 x 1,000,000"):
        tree.shap_values(csr_array((10**6, 10**6)))


@measures_memory
def test_memory_beyond_the_result_does_not_follow_the_rows():
    X = np.random.default_rng(0).random((1_000_000, 4))
    tree = DecisionTreeRegressor(max_depth=4).fit(X[:500], X[:500].sum(1))
    with memory_cap(X.nbytes + (100 << 20)):
        assert tree.shap_values(X, n_jobs=1).shape == X.shape


@linux
def test_ctrl_c_stops_it_and_only_numpy_is_needed(tmp_path):
    X = np.random.default_rng(0).random((20_000, 9))
    forest = sapwood.RandomForestRegressor(2, keep_targets=True).fit(X, X.sum(1)).model_
    forest.save(tmp_path / "model")
    script = f"""
        import signal, threading
        model = sapwood.Forest.merge([sapwood.load({str(tmp_path / "model")!r})] * 500)
        model.predict_quantiles(rng.random((9, 9)), [0.5])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.shap_values(rng.random((10**5, 9)))
        except KeyboardInterrupt:
            print("stopped", *{{"sklearn", "pandas", "scipy", "shap"}} & set(sys.modules))
    """
    assert run(script) == "stopped"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::FutureWarning")
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:shap")
@pytest.mark.parametrize("name", ["c45", "regression-forest"])
def test_shaps_plots_show_names_and_raw_values(name):
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    X, model = table()[0], learners()[name].model_
    explanation = export.shap_explanation(model, X)
    np.testing.assert_array_equal(explanation.values, model.shap_values(X))
    shown = explanation.display_data[1]
    assert shown[:4].tolist() == [X["size"][1], *X.iloc[1, 1:4].astype(str)]
    assert pd.Timestamp(str(shown[4])) == X.day[1]
    assert explanation.data.dtype == float
    assert np.floor(explanation.data[1, 4]) == X.day[1].year
    if name == "c45":
        assert list(explanation.output_names) == ["high", "low", "mid"]
        explanation = explanation[:, :, 2]

    def labels(plot, shown, **options):
        plot(shown, show=False, **options)
        axes = pyplot.gcf().axes[0]
        texts = [label.get_text() for label in axes.get_yticklabels() + axes.get_xticklabels()]
        pyplot.close("all")
        return texts

    assert set(X) <= set(labels(shap.plots.beeswarm, explanation))
    assert set(X) <= set(labels(shap.plots.violin, explanation))
    assert set(X) <= set(labels(shap.plots.bar, explanation.cohorts(2).abs.mean(0)))
    one_row = {f"{X.colour[1]} = colour", f"{shown[4]} = day"}
    assert one_row <= set(labels(shap.plots.waterfall, explanation[1]))
    assert f"{X.colour[1]} = colour" in labels(shap.plots.bar, explanation[1])
    assert "colour" in shap.plots.force(explanation[1]).html()
    assert len(labels(shap.plots.scatter, explanation[:, "day"])) < 25
    assert {"grün", "(missing)"} <= set(labels(shap.plots.scatter, explanation[:, "colour"]))
    for feature in X:
        assert labels(shap.plots.scatter, explanation[:, feature])
        assert labels(shap.plots.scatter, explanation[:, feature], color=explanation)
