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
    np.testing.assert_array_equal(loaded.n_node_samples, np.rint(tree.model_.nodes.weight))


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
