"""ONNX in onnxruntime, SHAP's explainer and a reader of the JSON give what predict gives."""

import json
import warnings

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from tables import (
    awkward_table,
    play_tennis,
    random_learner,
    random_table,
    regression_learner,
    regression_table,
    shrunk_forest,
    with_strangers,
)

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    RuleClassifier,
    read_table,
)
from sapwood.export import (
    _onnx,
    _onnx_descent,
    _onnx_graph,
    _onnx_text,
    onnx_inputs,
    to_dict,
    to_onnx,
    to_shap,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def by_onnx(model, X, inputs=None, **options):
    proto = to_onnx(model, **options)
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return session.run(None, inputs or onnx_inputs(model, X))


def explainer_of(model):
    with warnings.catch_warnings(action="ignore"):
        import shap  # not at the top, since CI's oldest onnxruntime runs without it
    return shap.TreeExplainer(model)


def by_shap(model, X, **options):
    described, coded = to_shap(model, X, **options)
    explainer = explainer_of(described)
    return explainer.expected_value + explainer.shap_values(coded).sum(1)


def check_onnx(model, X):
    classes, probabilities = by_onnx(model, X)
    assert classes.tolist() == model.predict(X).tolist()
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))


def check_shap(model, X):
    np.testing.assert_allclose(by_shap(model, X[-300:]), model.predict_proba(X[-300:]), atol=1e-9)


@pytest.fixture(params=[check_onnx, check_shap], ids=["onnx", "shap"])
def check(request):
    return request.param


@pytest.mark.parametrize("seed", range(90))
def test_random_models(seed, check):
    X, y = random_table(seed, 120)
    missing = ["best_side", "separate", "most_common"][seed // 3 % 3]
    check(random_learner(seed, missing).fit(X, y), with_strangers(X))


@pytest.mark.parametrize("name", ["adult.data.gz", "soybean.data"])
def test_real_tables(data, name, check):
    X, y = read_table(data / "c45" / name)
    check(C45Classifier(missing="best_side").fit(X, y), with_strangers(X))
    check(RandomForestClassifier(20, max_depth=8, random_state=0).fit(X, y), with_strangers(X))


@pytest.mark.parametrize("seed", range(6))
def test_shrunk_splits(seed, check):
    forest, X = shrunk_forest(seed)
    check(forest, with_strangers(X))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("target", ["onnx", "shap"])
def test_regression(seed, target):
    X, y = regression_table(seed, 100)
    learner, rows = regression_learner(seed, "best_side").fit(X, y), with_strangers(X)
    if target == "onnx":
        assert by_onnx(learner, rows)[0].tolist() == learner.predict(rows).tolist()
    else:
        np.testing.assert_allclose(by_shap(learner, rows), learner.predict(rows), atol=1e-9)


def test_large_sets_of_categories(check):
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=(3000, 2))
    X = pd.DataFrame(codes.astype(str), columns=["a", "b"])
    y = rng.integers(3, size=300)[codes[:, 0]] + (codes[:, 1] % 7 == 0)
    check(RandomForestClassifier(3, max_depth=4, random_state=0).fit(X, y), with_strangers(X))
    check(ID3Classifier(missing="separate").fit(X, y), with_strangers(X))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("target", ["onnx", "shap"])
def test_shared_missing_values_need_consent(seed, target):
    X, y = random_table(seed, 150)
    splits = ["multiway", "binary", "grouped"][seed % 3]
    tree, rows = ID3Classifier(nominal_splits=splits).fit(X, y).model_, with_strangers(X)
    for refused in (lambda: to_onnx(tree), lambda: to_shap(tree, X)):
        with pytest.raises(ValueError, match="missing='heaviest'"):
            refused()
    ends = tree.apply(rows)
    counts = tree.nodes.counts[np.where(tree.nodes.weight[ends] > 0, ends, tree.nodes.parent[ends])]
    expected = counts / counts.sum(1, keepdims=True)
    if target == "onnx":
        np.testing.assert_allclose(by_onnx(tree, rows, missing="heaviest")[1], expected)
    else:
        np.testing.assert_allclose(by_shap(tree, rows, missing="heaviest"), expected, atol=1e-9)


def test_onnx_takes_the_users_own_strings_and_doubles():
    X = pd.DataFrame({"city": ["Oslo", "Lima", "Oslo", None], "prediction": [1, 1, 1 + 2**-52, 1]})
    tree = DecisionTreeClassifier().fit(X, ["a", "b", "c", "d"])
    inputs = {
        "city": np.array(["Lima", "Oslo", "Rome"], object),
        "prediction_": np.array([1, 1 + 2**-52, 1]),
    }
    assert by_onnx(tree, None, inputs)[0].tolist() == ["b", "c", "d"]


@pytest.mark.parametrize("seed", range(10))
def test_onnx_of_roots_with_a_leaf_and_a_test_below(seed):
    X, y = load_iris(return_X_y=True)
    check_onnx(RandomForestClassifier(random_state=seed).fit(X, y), X)


@pytest.mark.parametrize("n_categories", [20_000, 100_000])
@pytest.mark.filterwarnings("ignore:The model rests on")
def test_onnx_of_very_many_categories(n_categories):
    X = pd.DataFrame({"x": np.arange(n_categories).repeat(2).astype(str)})
    y = np.random.default_rng(0).integers(2, size=n_categories).repeat(2)
    tree = DecisionTreeClassifier().fit(X, y)
    assert by_onnx(tree, X)[0].tolist() == y.tolist()
    assert by_onnx(tree, X[:0])[1].shape == (0, 2)


def test_onnx_of_a_forest_of_full_trees_with_sets(data):
    X, y = read_table(data / "c45/adult.data.gz")
    check_onnx(RandomForestClassifier(10, random_state=0).fit(X, y), with_strangers(X[:2000]))


@pytest.mark.parametrize(("trained", "given"), [("f4", "f8"), ("f8", "f4")])
def test_onnx_matches_categories_of_the_other_precision(trained, given):
    X = pd.DataFrame({"x": np.array([0.1, 0.2, 0.3], trained)})
    tree = DecisionTreeClassifier(categorical_features=["x"]).fit(X, list("abc"))
    inputs = {"x": np.array([0.1, 0.2, 0.3], given).astype(float)}
    assert by_onnx(tree, None, inputs)[0].tolist() == list("abc")


def test_awkward_tables(check):
    X, y = awkward_table()
    check(DecisionTreeClassifier().fit(X, y), X)
    times = pd.Timestamp("2024-01-31") + pd.to_timedelta(range(8), "us")
    for column in (
        times,
        [True, False] * 4,
        pd.Categorical([1.5, 7] * 4),
        [-np.inf, 0, 1, np.inf] * 2,
    ):
        X = pd.DataFrame({"x": column, "nothing": None})
        check(DecisionTreeClassifier().fit(X, np.arange(8) % 2 == 0), X)
    X = np.arange(3000.0)[:, None]
    classes, _ = by_onnx(DecisionTreeClassifier().fit(X, X[:, 0] % 2), X)
    assert classes.tolist() == (X[:, 0] % 2).tolist()
    check(RandomForestClassifier(30, random_state=0).fit(X[:3], [0, 0, 1]), X[:9])


def test_shap_values_are_those_of_scikit_learns_own_forest():
    from sklearn import datasets, ensemble

    from sapwood import Forest

    X, y = datasets.load_wine(return_X_y=True)
    original = ensemble.RandomForestClassifier(5, random_state=0).fit(X, y)
    described, coded = to_shap(Forest.from_sklearn(original), X)
    expected = explainer_of(original).shap_values(X)
    np.testing.assert_allclose(explainer_of(described).shap_values(coded), expected, atol=1e-12)


def test_sets_get_columns_that_name_their_feature():
    X = pd.DataFrame({"letter": list("abcde") * 2})
    described, coded = to_shap(DecisionTreeClassifier().fit(X, [0, 1, 0, 1, 0] * 2), X)
    assert described["column_features"] == ["letter", "letter"]
    assert coded.columns[1] in ("letter in {b, d}", "letter in {a, c, e}")


def test_rules_have_no_tree_form():
    with pytest.raises(ValueError, match="use to_sql or to_dict"):
        to_onnx(RuleClassifier().fit(*play_tennis()))


def share_of(condition, value, features):
    known = next(f["categories"] for f in features if f["name"] == condition["feature"])
    if pd.isna(value) or (known is not None and value not in known):
        return condition.get("missing_share", condition["missing"])
    if condition["categories"] is not None:
        return value in condition["categories"]
    low, high = condition["low"], condition["high"]
    return (low is None or value > float(low)) and (high is None or value <= float(high))


def read_tree(nodes, features, row, index=0):
    if not nodes[index]["branches"]:
        return np.array(nodes[index]["probabilities"])
    return sum(
        share
        * (
            np.array(nodes[index]["probabilities"])
            if b["node"] is None
            else read_tree(nodes, features, row, b["node"])
        )
        for b in nodes[index]["branches"]
        if (share := share_of(b, row[b["feature"]], features))
    )


@pytest.mark.parametrize("seed", range(16))
def test_json_holds_all_that_prediction_needs(seed):
    X, y = random_table(seed, 80)
    rows, learner = with_strangers(X), random_learner(seed)
    if seed % 3 == 0:
        learner.set_params(voting="soft")
    read = json.loads(json.dumps(to_dict(learner.fit(X, y)), allow_nan=False))
    found = [
        np.mean(
            [read_tree(tree["nodes"], read["features"], row) for tree in read.get("trees", [read])],
            0,
        )
        for row in rows.to_dict("records")
    ]
    np.testing.assert_allclose(found, learner.predict_proba(rows), atol=1e-12)
    read = json.loads(json.dumps(to_dict(learner := RuleClassifier().fit(X, y)), allow_nan=False))
    found = [
        next(
            rule["prediction"]
            for rule in read["rules"]
            if all(share_of(c, row[c["feature"]], read["features"]) for c in rule["conditions"])
        )
        for row in rows.to_dict("records")
    ]
    assert found == learner.predict(rows).tolist()


def test_json_has_no_bare_infinity():
    tree = DecisionTreeClassifier().fit([[-np.inf], [0]], [0, 1])
    assert (
        json.loads(json.dumps(to_dict(tree), allow_nan=False))["nodes"][0]["branches"][0]["high"]
        == "-Infinity"
    )


class NarrowNumpy:
    """NumPy 1.26 on Windows, whose default integer has 32 bits."""

    def __getattr__(self, name):
        function = getattr(np, name)
        if name not in ("array", "arange", "full"):
            return function

        def narrowed(*arguments, **options):
            made = function(*arguments, **options)
            is_stated = any(given is np.int64 for given in [*arguments, *options.values()])
            return made.astype(np.int32) if made.dtype == np.int64 and not is_stated else made

        return narrowed


def test_onnx_does_not_depend_on_the_default_integer(monkeypatch):
    regression = regression_learner(0, "best_side").fit(*regression_table(0, 100))
    models = [shrunk_forest(0)[0], regression, DecisionTreeClassifier().fit([[0], [1]], [0, 1])]
    expected = list(map(to_onnx, models))
    for module in (_onnx, _onnx_descent, _onnx_graph, _onnx_text):
        monkeypatch.setattr(module, "np", NarrowNumpy())
    assert list(map(to_onnx, models)) == expected
