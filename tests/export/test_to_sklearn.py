"""`to_sklearn` and `tree_`, and the tools that are built on scikit-learn's classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from saved_models import learners, newer_learners, numeric_table
from sklearn import tree as theirs
from sklearn.base import clone

import sapwood
from sapwood import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier
from sapwood.export import to_sklearn

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
X, Y, AMOUNT = numeric_table()


def simple_learners():
    few = {"max_depth": 4, "random_state": 0}
    return {
        "tree": DecisionTreeClassifier(**few).fit(X, Y),
        "regression": DecisionTreeRegressor(**few).fit(X, AMOUNT),
        "forest": RandomForestClassifier(3, **few).fit(X, Y),
        "hard": RandomForestClassifier(3, voting="hard", **few).fit(X, Y),
        "regression-forest": sapwood.RandomForestRegressor(3, **few).fit(X, AMOUNT),
        "c45": sapwood.C45Classifier(missing="most_common").fit(X, Y),
    }


def outputs(estimator, rows):
    return getattr(estimator, "predict_proba", estimator.predict)(rows)


def test_every_kind_predicts_alike():
    rows = pd.concat([X, numeric_table(seed=1)[0].astype("f4").mask(X.isna().shift(1, axis=1) > 0)])
    for learner in (simple_learners() | newer_learners()).values():
        for given in (learner, pickle.loads(pickle.dumps(learner.model_))):
            converted = pickle.loads(pickle.dumps(to_sklearn(given)))
            assert type(converted).__module__.startswith("sklearn.")
            for mine, its in zip(outputs(learner, rows), outputs(converted, rows), strict=True):
                np.testing.assert_allclose(its, mine, atol=1e-12)
            np.testing.assert_array_equal(converted.apply(rows), learner.apply(rows))
            if hasattr(learner, "classes_"):
                np.testing.assert_array_equal(converted.predict(rows), learner.predict(rows))
            np.testing.assert_allclose(
                converted.feature_importances_, learner.feature_importances_, atol=1e-9
            )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("c45", "missing='fractional'"), ("forest", "'colour'"), ("rules", "a tree")],
)
def test_the_cause_of_a_refusal_is_named(name, cause):
    learner = learners()[name]
    with pytest.raises(ValueError, match=cause):
        to_sklearn(learner)
    if name != "rules":
        with pytest.raises(AttributeError, match=f"no tree_.*{cause}.*model_"):
            getattr(learner, "estimators_", [learner])[0].tree_  # noqa: B018


def test_c45s_ties_are_refused_only_if_they_differ():
    y = pd.Categorical(["b", "a"], ["b", "a"])
    with pytest.raises(ValueError, match="tied classes"):
        to_sklearn(sapwood.C45Classifier(missing="best_side").fit([[0], [0]], y))


@pytest.mark.parametrize("n_copies", [1, 30])  # many copies are merged into one row
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_row_counts(task, n_copies):
    rows = np.tile(X.to_numpy("f4"), (n_copies, 1))
    y, weights = np.tile(AMOUNT > 0, n_copies), np.arange(len(rows)) % 4 / 3
    tree = getattr(sapwood, f"DecisionTree{task}")(ccp_alpha=0.002).fit(rows, y, weights)
    forest = getattr(sapwood, f"RandomForest{task}")(2, random_state=0).fit(rows, y, weights)
    forest, tree = pickle.loads(pickle.dumps((forest, tree)))
    samples = [np.flatnonzero(weights), *map(np.unique, forest.estimators_samples_)]
    for member, drawn in zip([tree, *forest.estimators_], samples, strict=True):
        passed = np.ravel(member.decision_path(rows[drawn]).sum(0))
        np.testing.assert_array_equal(member.tree_.n_node_samples, passed)
    loaded = to_sklearn(pickle.loads(pickle.dumps(tree.model_))).tree_
    np.testing.assert_array_equal(loaded.n_node_samples, tree.tree_.n_node_samples)
    loaded = to_sklearn(pickle.loads(pickle.dumps(forest.model_)))[1].tree_
    np.testing.assert_array_equal(loaded.n_node_samples, forest[1].tree_.n_node_samples)


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesClassifier"])
def test_a_member_can_be_grown_again_from_its_sample_and_its_seed(kind):
    forest = getattr(sapwood, kind)(3, bootstrap=True, random_state=0).fit(X, Y)
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        again = clone(member).fit(X, Y, np.bincount(drawn, minlength=len(X)))
        assert again.model_ == member.model_
        assert member.max_features_ == 2
    assert forest.estimator_.splitter == member.splitter


def test_plot_tree_and_export_text():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    learner = DecisionTreeClassifier(max_depth=1).fit([[1], [2], [4]], ["a", "a", "b"])
    boxes = theirs.plot_tree(to_sklearn(learner))
    pyplot.close("all")
    assert boxes[0].get_text() == "x[0] <= 3.0\ngini = 0.444\nsamples = 3\nvalue = [2, 1]"
    assert "feature_0 >  3.00\n|   |--- class: b" in theirs.export_text(to_sklearn(learner))


@pytest.mark.parametrize("name", ["tree", "regression", "forest", "regression-forest"])
class TestTools:
    rows = X.astype("f4")

    def test_shap(self, name):
        shap, learner = pytest.importorskip("shap"), simple_learners()[name]
        found = shap.TreeExplainer(to_sklearn(learner)).shap_values(self.rows)
        np.testing.assert_allclose(found, learner.shap_values(self.rows), atol=1e-9)

    def test_treelite(self, name):
        treelite, learner = pytest.importorskip("treelite"), simple_learners()[name]
        if "forest" not in name:  # it takes only ensembles
            learner = newer_learners()["extra-trees" if name == "tree" else "monotonic-forest"]
        converted = to_sklearn(learner)
        found = treelite.gtil.predict(treelite.sklearn.import_model(converted), self.rows.values)
        np.testing.assert_allclose(found.squeeze(), outputs(learner, self.rows), atol=1e-6)

    @pytest.mark.filterwarnings("ignore::DeprecationWarning")
    def test_skl2onnx(self, name):
        skl2onnx, learner = pytest.importorskip("skl2onnx"), simple_learners()[name]
        runtime, rows = pytest.importorskip("onnxruntime"), self.rows.dropna().to_numpy()
        options = {"zipmap": False} if hasattr(learner, "classes_") else None
        graph = skl2onnx.to_onnx(to_sklearn(learner), rows, options=options)
        found = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})[-1]
        np.testing.assert_allclose(found.squeeze(), outputs(learner, rows), atol=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["tree", "regression"])
def test_dtreeviz(name):
    dtreeviz, rows = pytest.importorskip("dtreeviz"), X.fillna(0).astype("f4")
    y = Y.factorize(sort=True)[0] if name == "tree" else AMOUNT
    learner = simple_learners()[name].set_params(max_depth=2).fit(rows, y)
    viewed = dtreeviz.model(to_sklearn(learner), rows, y, feature_names=list(X), target_name="y")
    assert sum(leaf.nsamples() for leaf in viewed.shadow_tree.leaves) == len(X)
    assert "<svg" in viewed.view(fontname="DejaVu Sans").svg()


def rounding_tables():
    rng, seconds = np.random.default_rng(0), 1_700_000_000
    noise = rng.integers(2, size=2000)
    return {
        "seconds": (seconds + np.arange(200.0), np.arange(200) % 2),
        "one-step": (seconds + np.arange(200.0), np.arange(200) > 100),
        "repeated": (seconds + np.arange(30_000.0) % 2, np.arange(30_000) % 2),
        "tiny": (np.arange(200) * 1e-170, np.arange(200) > 100),
        "days": (seconds + np.arange(2000.0) * 86_400, noise),
        "long-run": (seconds + np.arange(100_000.0), np.arange(100_000) > 50_000),
        "measured": (rng.normal(1000, 100, 2000), noise),
        "prices": ((prices := rng.uniform(1000, 1001, 2000).round(2)), prices * 100 % 7 < 3),
        "dense": ((dense := rng.uniform(100, 101, 300_000)), dense > 100.5),
    }


@pytest.mark.parametrize("case", rounding_tables())
@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_a_model_is_refused_if_float32_changes_its_answers(case, kind):
    x, y = rounding_tables()[case]
    learner = DecisionTreeClassifier() if kind == "tree" else RandomForestClassifier(20)
    model = learner.set_params(random_state=0).fit(x[:, None], y).model_
    changed = (model.predict(x[:, None].astype("f4")) != model.predict(x[:, None])).mean()
    assert (changed > 0.01) == (case in ("seconds", "one-step", "repeated", "tiny"))
    if changed > 0.01:
        with pytest.raises(ValueError, match="float32, which merges values of 'x0'"):
            to_sklearn(model)
    else:
        assert (to_sklearn(model).predict(x[:, None]) != model.predict(x[:, None])).mean() <= 0.01


def test_c45s_cut_at_a_value_that_float32_rounds_up():
    x, y = rounding_tables()["prices"]
    learner = sapwood.C45Classifier(missing="best_side").fit(x[:, None], y)
    np.testing.assert_array_equal(to_sklearn(learner).predict(x[:, None]), y)


def test_shaps_values_add_up_with_background_rows():
    shap, rng = pytest.importorskip("shap"), np.random.default_rng(0)
    rows = rng.integers(50, size=(100, 3)) / 10
    learner = sapwood.RandomForestRegressor(5, random_state=0).fit(rows, rng.normal(size=100))
    converted = to_sklearn(learner)
    explainer = shap.TreeExplainer(converted, rows.astype("f4"))
    totals = explainer.expected_value + explainer.shap_values(rows).sum(1)
    np.testing.assert_allclose(totals, learner.predict(rows.astype("f4")), atol=1e-6)


@pytest.mark.parametrize("kind", ["DecisionTreeRegressor", "RandomForestRegressor"])
def test_absolute_error_takes_missing_values(kind):
    learner = getattr(sapwood, kind)(criterion="absolute_error", max_depth=2, random_state=0)
    rows = X.astype("f4")
    assert rows.isna().any(axis=None)
    found = to_sklearn(learner.fit(rows, AMOUNT)).predict(rows)
    np.testing.assert_allclose(found, learner.predict(rows))


def test_a_tree_has_what_scikit_learns_own_has():
    """Later versions add fields to the nodes, arguments to `Tree`, and fitted attributes."""
    rows, y = [[1], [2]], [0, 1]
    learner, own = DecisionTreeClassifier().fit(rows, y), theirs.DecisionTreeClassifier()
    converted, expected = to_sklearn(learner), own.fit(rows, y).tree_.__reduce__()
    assert "tree_" in dir(learner)
    assert {name for name in vars(own) if not name.startswith("_")} <= vars(converted).keys()
    for tree in (learner.tree_, converted.tree_):
        np.testing.assert_equal(tree.__reduce__()[1], expected[1])
        nodes, their_nodes = tree.__getstate__()["nodes"], expected[2]["nodes"]
        for field in set(their_nodes.dtype.names) - {"missing_go_to_left"}:
            np.testing.assert_equal(nodes[field], their_nodes[field])


def test_a_tree_that_needs_the_numbers_of_categories(monkeypatch):
    """As in scikit-learn 1.10, whichever version is installed."""
    learner, given = DecisionTreeClassifier().fit([[1, 0], [2, 0]], [0, 1]), []
    real, arguments, _ = learner.tree_.__reduce__()

    def newer_tree(n_features, n_classes, n_outputs, n_categories):
        given.append(n_categories.tolist())
        return real(*arguments)

    monkeypatch.setattr("sklearn.tree._tree.Tree", newer_tree)
    converted = to_sklearn(learner)
    assert (given, converted.is_categorical_) == ([[-1, -1]], None)
    assert converted.predict([[1, 0], [2, 0]]).tolist() == [0, 1]


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesClassifier"])
def test_a_forest_becomes_the_class_of_its_name(kind):
    assert type(to_sklearn(getattr(sapwood, kind)(2).fit(X, Y))).__name__ == kind
