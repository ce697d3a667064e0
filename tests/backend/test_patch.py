"""`patch_sklearn`, with the real tools. Each gives the right answer, or raises."""

import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.inspection import partial_dependence

import sapwood
from sapwood.export import to_sklearn

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::PendingDeprecationWarning"
)
NAMES = [
    a + b
    for a in ("DecisionTree", "RandomForest", "ExtraTrees")
    for b in ("Classifier", "Regressor")
]
THEIRS = {n: getattr(sklearn.tree if "Decision" in n else sklearn.ensemble, n) for n in NAMES}


@pytest.fixture(autouse=True)
def patched():
    with warnings.catch_warnings(action="ignore"):
        sapwood.patch_sklearn()
    yield
    sapwood.unpatch_sklearn()


def fitted(name, library="sapwood", **options):
    X, y = (load_wine if "Classifier" in name else load_diabetes)(return_X_y=True)
    options |= {"max_depth": 5, "random_state": 0} | (
        {} if "Decision" in name else {"n_estimators": 5}
    )
    kind = getattr(sapwood, name) if library == "sapwood" else THEIRS[name]
    return kind(**options).fit(X, y), X.astype(np.float32)


def answers(learner, X):
    return getattr(learner, "predict_proba", learner.predict)(X)


CASES = [(name, library, {}) for name in NAMES for library in ("sapwood", "scikit-learn")]
CASES += [("RandomForestClassifier", "sapwood", {"voting": "hard"})]
CASES += [("RandomForestRegressor", "sapwood", {"max_time": 0})]
CASES += [("DecisionTreeClassifier", "sapwood", {"shrinkage": 5})]


def test_names_come_and_go():
    sapwood.patch_sklearn()  # again
    assert sklearn.ensemble.RandomForestRegressor is sapwood.RandomForestRegressor
    assert sklearn.tree.DecisionTreeClassifier is sapwood.DecisionTreeClassifier
    sapwood.unpatch_sklearn()
    assert sklearn.tree.DecisionTreeClassifier is THEIRS["DecisionTreeClassifier"]
    assert not isinstance(THEIRS["DecisionTreeClassifier"](), sapwood.DecisionTreeClassifier)
    with pytest.raises(ValueError, match="must be an instance"):
        sklearn.tree.export_text(fitted("DecisionTreeRegressor")[0])


@pytest.mark.parametrize(
    "name",
    [
        "GradientBoostingRegressor",
        "AdaBoostRegressor",
        "BaggingRegressor",
        "IsolationForest",
        "RandomTreesEmbedding",
    ],
)
def test_what_scikit_learn_builds_on_its_trees(name):
    X, y = load_diabetes(return_X_y=True)

    def results():
        learner = getattr(sklearn.ensemble, name)(n_estimators=5, random_state=0).fit(X, y)
        learner = pickle.loads(pickle.dumps(learner))
        return learner.apply(X) if "Embedding" in name else learner.predict(X)

    found = results()
    sapwood.unpatch_sklearn()
    np.testing.assert_array_equal(found, results())


def test_conversions_and_pickles_keep_scikit_learns_classes():
    theirs, X = fitted("RandomForestClassifier", "scikit-learn")
    assert type(pickle.loads(pickle.dumps(theirs))) is type(theirs)
    model = sapwood.Forest.from_sklearn(theirs)
    assert type(to_sklearn(model)) is type(theirs)
    np.testing.assert_allclose(to_sklearn(model).predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("name", NAMES[:2])
def test_text_and_plot(name):
    tree = fitted(name)[0]
    texts = [sklearn.tree.export_text(own, decimals=4) for own in (tree, to_sklearn(tree))]
    assert texts[0] == texts[1]
    assert ("class:" in sklearn.tree.export_text(tree)) == ("Classifier" in name)
    boxes = sklearn.tree.plot_tree(tree, ax=FigureCanvasAgg(Figure()).figure.subplots())
    assert sum("samples" in box.get_text() for box in boxes) == tree.model_.n_nodes


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "RandomForestRegressor"])
@pytest.mark.parametrize("features", [[2], [2, 8]])
def test_partial_dependence_by_recursion(name, features):
    learner, X = fitted(name)
    found = partial_dependence(learner, X, features, method="recursion", grid_resolution=7)
    expected = partial_dependence(
        to_sklearn(learner), X, features, method="recursion", grid_resolution=7
    )
    np.testing.assert_allclose(found.average, expected.average)


def by_training_weights(tree, point):
    """The slow way, from the public arrays. `point` has the encoded values of some features."""
    nodes, total, waiting = tree.nodes, 0, [(0, 1, 0)]
    while waiting:
        node, share, source = waiting.pop()
        source = node if nodes.weight[node] else source
        first, value = nodes.first_child[node], point.get(nodes.feature[node])
        if nodes.kind[node] == "leaf":
            total += share * nodes.value[source]
        elif value is None or (np.isnan(value) and nodes.missing_branch[node] == -1):
            for child in range(first, first + nodes.n_children[node]):
                waiting.append((child, share * nodes.weight[child] / nodes.weight[node], source))
        elif np.isnan(value) and nodes.missing_branch[node] == -2:
            total += share * nodes.value[source]
        elif np.isnan(value):
            waiting.append((first + nodes.missing_branch[node], share, source))
        elif nodes.kind[node] == "cut":
            waiting.append((first + (value > nodes.cut[node]), share, source))
        else:
            waiting.append((first + nodes.branches(node)[int(value)], share, source))
    return total


@pytest.mark.parametrize("missing", ["best_side", "fractional", "separate"])
@pytest.mark.parametrize("nominal_splits", ["binary", "multiway"])
def test_recursion_with_text_and_gaps(missing, nominal_splits):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 2)), columns=["a", "b"])
    X["town"] = rng.choice([*"vwxyz"], len(X))
    y = X.a + X.b * (X.town < "x")
    X = X.mask(rng.random(X.shape) < 0.1)
    forest = sapwood.RandomForestRegressor(3, missing=missing, nominal_splits=nominal_splits)
    model = forest.set_params(random_state=0).fit(X, y, rng.uniform(1, 2, len(y))).model_
    for features in ([0], [2], [0, 1], [2, 1]):
        grid = X.iloc[:40, features].to_numpy()
        points = [
            dict(zip(features, row, strict=True))
            for row in model.schema.encode(X[:40])[:, features]
        ]
        expected = [np.mean([by_training_weights(t, own) for t in model.trees]) for own in points]
        found = forest._compute_partial_dependence_recursion(grid, features)
        np.testing.assert_allclose(found, [expected], atol=1e-12)


def test_partial_dependence_beside_text():
    X = pd.DataFrame({"x": [0.0, 0, 0, 1, 1, 1], "town": [*"aabaab"]})
    tree = sapwood.DecisionTreeRegressor().fit(X, [0, 0, 3, 10, 10, 19])
    np.testing.assert_allclose(partial_dependence(tree, X, ["x"]).average, [[1, 13]])
    by_town = partial_dependence(tree, X, ["town"], categorical_features=["town"])
    np.testing.assert_allclose(by_town.average, [[5, 11]])


@pytest.mark.filterwarnings("ignore:.*identifier")
def test_partial_dependence_beside_an_identifier():
    X = pd.DataFrame({"x": np.arange(20.0) % 2, "name": [f"n{k}" for k in range(20)]})
    tree = sapwood.DecisionTreeRegressor().fit(X, 3 * X.x)
    np.testing.assert_allclose(partial_dependence(tree, X, ["x"]).average, [[0, 3]])


@pytest.mark.parametrize(("name", "library", "options"), CASES)
def test_shap_treelite_and_skl2onnx(name, library, options):
    import shap
    import skl2onnx
    import treelite

    learner, X = fitted(name, library, **options)
    expected, explainer = answers(learner, X), shap.TreeExplainer(learner)
    values = explainer.shap_values(X[:20])
    np.testing.assert_allclose(explainer.expected_value + values.sum(1), expected[:20], atol=1e-6)
    if library == "sapwood":
        np.testing.assert_allclose(values, learner.shap_values(X[:20]), atol=1e-6)
    if "Decision" not in name:  # treelite takes no single tree
        found = treelite.gtil.predict(treelite.sklearn.import_model(learner), X)
        np.testing.assert_allclose(found.reshape(expected.shape), expected, 1e-5, 1e-6)
    proto = skl2onnx.to_onnx(learner, X[:1])
    found = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"X": X})[-1]
    found = np.array([list(own.values()) for own in found]) if "Classifier" in name else found
    np.testing.assert_allclose(found.reshape(expected.shape), expected, 1e-5, 1e-6)


def run_onnx(learner, X, **options):
    import skl2onnx

    proto = skl2onnx.to_onnx(learner, X[:1], options=options or None)
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"X": X})


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("trained_on", [np.float64, np.float32])
def test_values_that_lie_on_a_cut(trained_on, dtype):
    """Among decimals, a midpoint is often another row's value."""
    import shap
    import treelite

    table = load_iris().data
    X, y = table[:, 1:].astype(dtype), table[:, 0]
    forest = sapwood.RandomForestRegressor(20, random_state=0).fit(
        table[:, 1:].astype(trained_on), y
    )
    expected = forest.predict(X)
    np.testing.assert_allclose(
        shap.TreeExplainer(forest).shap_values(X), forest.shap_values(X), 0, 1e-9
    )
    for background in (X[::3], pd.DataFrame(X[::3])):
        explained = shap.Explainer(forest, background)(X)
        np.testing.assert_allclose(explained.base_values + explained.values.sum(1), expected, 1e-6)
        np.testing.assert_allclose(explained.base_values, expected[::3].mean(), 1e-6)
    found = treelite.gtil.predict(treelite.sklearn.import_model(forest), X)
    np.testing.assert_allclose(found.ravel(), expected, 1e-6)
    rounded = X.astype(np.float32)
    np.testing.assert_allclose(run_onnx(forest, rounded)[0].ravel(), forest.predict(rounded), 1e-5)


def test_values_that_float32_would_merge():
    import shap
    import treelite

    y = np.random.default_rng(0).uniform(0, 600, 200)
    X = 1.7e9 + y[:, None]
    forest = sapwood.RandomForestRegressor(3, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        shap.TreeExplainer(forest).shap_values(X), forest.shap_values(X), 0, 1e-9
    )
    found = treelite.gtil.predict(treelite.sklearn.import_model(forest), X)
    np.testing.assert_allclose(found.ravel(), forest.predict(X), 1e-6)
    for tool in (shap.TreeExplainer, run_onnx):
        with pytest.raises(ValueError, match="float32"):
            tool(forest, X)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("name", NAMES[:4])
def test_skl2onnx_with_missing_values(name, n_outputs):
    random = np.random.default_rng(0)
    X, y = (
        random.normal(size=(200, 3)).astype(np.float32),
        random.integers(3, size=(200, n_outputs)),
    )
    X[::3, 0] = np.nan
    options = {} if "Decision" in name else {"n_estimators": 5}
    learner = getattr(sapwood, name)(random_state=0, **options).fit(X, y.squeeze())
    X[::7, 1] = np.nan  # which training never saw
    expected = np.array(answers(learner, X))
    plain = {"zipmap": False} if "Classifier" in name else {}
    found = run_onnx(learner, X, **plain)[-1]
    np.testing.assert_allclose(found.reshape(expected.shape), expected, 1e-5, 1e-6)
    if n_outputs == 1:
        leaves = run_onnx(learner, X, decision_leaf=True, **plain)[-1]
        np.testing.assert_array_equal(leaves, learner.apply(X).reshape(len(X), -1))


def test_the_tools_refuse_what_they_cannot_hold():
    import shap
    import skl2onnx
    import treelite

    X, y = [["a"], ["b"], ["c"]] * 40, [0, 1, 1] * 40
    for forest in (sapwood.RandomForestClassifier(3), sapwood.AutoForestClassifier(3)):
        for tool in (
            shap.TreeExplainer,
            treelite.sklearn.import_model,
            lambda own: skl2onnx.to_onnx(own, np.zeros((1, 1), np.float32)),
        ):
            with pytest.raises(Exception, match=r"categories|calibrates|support|Unable to find"):
                tool(forest.fit(X, y))


@pytest.mark.parametrize("is_patched", [True, False])
def test_forestci(is_patched):
    import forestci

    if not is_patched:
        sapwood.unpatch_sklearn()
    X, y = load_diabetes(return_X_y=True)
    options = {"n_estimators": 300, "max_depth": 3, "random_state": 0}
    ours, theirs = (
        sapwood.RandomForestRegressor(**options),
        THEIRS["RandomForestRegressor"](**options),
    )
    found, expected = (
        forestci.random_forest_error(own.fit(X[:100], y[:100]), (100, 10), X[100:]).mean()
        for own in (ours, theirs)
    )
    assert 0.5 < found / expected < 2
    np.testing.assert_array_equal(forestci.calc_inbag(100, copy.deepcopy(ours)).sum(0), 100)


@pytest.mark.parametrize(
    ("forest", "y", "groups", "message"),
    [
        (sapwood.RandomForestClassifier(), [3, 7, 3, 7], None, "to be 0, 1"),
        (sapwood.RandomForestRegressor(), [3, 7, 3, 7], [0, 0, 1, 1], "without groups"),
        (sapwood.RandomForestRegressor(max_time=0), [3, 7, 3, 7], None, "as many trees"),
        (sapwood.AutoForestRegressor(), [3, 7, 3, 7], None, "a random forest"),
        (sapwood.ExtraTreesRegressor(), [3, 7, 3, 7], None, "bootstrap=False"),
    ],
)
def test_forestci_refuses_what_it_would_get_wrong(forest, y, groups, message):
    import forestci

    with pytest.raises(ValueError, match=message):
        forestci.calc_inbag(4, forest.fit([[0], [1], [2], [3]], y, groups=groups))


OPTUNA = """
import sys, optuna
optuna.logging.disable_default_handler()
study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
study.optimize(lambda t: 3 * t.suggest_float("a", 0, 1) + t.suggest_float("b", 0, 1), 100)
evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0, n_trees=16)
shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
print(type(evaluator._evaluator._forest).__module__.partition(".")[0], shares["a"], *sys.argv[1:])
"""


def test_a_script_is_run_patched_and_optunas_fanova_is_right(tmp_path):
    (tmp_path / "script.py").write_text(OPTUNA)
    command = [sys.executable, "-m", "sapwood.patch", tmp_path / "script.py", "--flag"]
    library, share, argument = subprocess.check_output(command, text=True).split()
    assert (library, argument) == ("sapwood", "--flag")
    assert float(share) == pytest.approx(9 / 10, abs=0.05)  # the variances are as 9 to 1


def test_importing_patches_nothing():
    script = "from sapwood import *; import sklearn.tree as t; print(t.DecisionTreeRegressor)"
    assert "sklearn" in subprocess.check_output([sys.executable, "-c", script], text=True)
