"""Each newer kind of model works wherever a model goes, or is refused with a reason."""

import contextlib
import pickle
import sqlite3

import numpy as np
import pandas as pd
import pytest
from saved_models import learners, newer_learners, numeric_table, table
from scipy.sparse import csr_array
from sklearn import ensemble

import sapwood
from sapwood import DecisionTreeClassifier, DecisionTreeRegressor, MultiOutput, export, prune
from sapwood.models.multi_output import each_output

X, Y, AMOUNT = numeric_table()
LEARNERS = newer_learners()


def outputs(model, rows=X):
    return (model.predict if model.schema.task == "regression" else model.predict_proba)(rows)


@pytest.mark.parametrize("name", LEARNERS)
def test_files_text_explanations_and_exports(name, tmp_path):
    model = LEARNERS[name].model_
    model.save(tmp_path / "model")
    loaded = sapwood.load(tmp_path / "model")
    assert (loaded, str(loaded)) == (model, export.to_text(model))
    np.testing.assert_array_equal(loaded.predict(X), LEARNERS[name].predict(X))
    for output in each_output(loaded):
        expected = outputs(output)
        total = output.shap_values(X).sum(1) + output.shap_baseline
        np.testing.assert_allclose(total, expected, atol=1e-12)
        assert output.explain(X.iloc[3]).prediction == output.predict(X)[3]
        assert export.to_dict(output)
        assert export.to_dot(output._members()[0])
        is_class = output.schema.task == "classification"
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            X.to_sql("data", database)
            rows = database.execute(export.to_sql(output, probabilities=is_class)).fetchall()
        np.testing.assert_allclose(np.squeeze([row[is_class:] for row in rows]), expected)
        session = pytest.importorskip("onnxruntime").InferenceSession(
            export.to_onnx(output).SerializeToString()
        )
        found = session.run(None, export.onnx_inputs(output, X))[-1]
        np.testing.assert_allclose(found.squeeze(), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["medians", "monotonic"])
def test_a_pruned_node_predicts_its_own_value(name):
    tree, y = LEARNERS[name].model_, AMOUNT if name == "medians" else AMOUNT > 0
    root = prune.CCP(alpha=np.inf).prune(tree)
    expected = np.median(y) if name == "medians" else y.mean()
    assert np.ravel(outputs(root, X[:1]))[-1] == pytest.approx(expected)
    path = prune.CCP().path(tree, X_val=X, y_val=y)
    for alpha, errors in zip(path.alpha, path.validation_errors, strict=True):
        answers = prune.CCP(alpha=alpha).prune(tree).predict(X)
        assert np.sum((answers.astype(float) - y) ** 2) == pytest.approx(errors)


def test_several_outputs_keep_their_names_and_types():
    y = pd.DataFrame({"level": Y, "n": (X.b > 0) * 7})
    for given in (y, pytest.importorskip("polars").from_pandas(y)):
        tree = DecisionTreeClassifier().fit(X, given)
        assert [output.schema.target for output in tree.model_.outputs] == ["level", "n"]
        assert tree.predict(X).tolist() == y.to_numpy().tolist()


@pytest.mark.parametrize(
    "class_weight", ["balanced", "balanced_subsample", [{0: 3, 1: 1}, {0: 1, 1: 0, 2: 2}]]
)
def test_class_weights_multiply_as_in_scikit_learn(class_weight):
    y = np.column_stack([X.a > 1, Y.factorize()[0]]).astype(int)
    options = {"class_weight": class_weight, "bootstrap": False, "min_samples_split": 999}
    ours, theirs = (
        library.RandomForestClassifier(1, **options).fit(X, y).predict_proba(X[:1])
        for library in (sapwood, ensemble)
    )
    np.testing.assert_allclose(np.hstack(ours), np.hstack(theirs))


def test_each_sample_is_balanced_for_every_output():
    y = np.column_stack([X.a > 1, Y.factorize()[0]]).astype(int)
    forest = sapwood.RandomForestClassifier(1, class_weight="balanced_subsample").fit(X, y)
    drawn = y[forest.estimators_samples_[0]]
    factors = np.prod([len(own) / (own.max() + 1) / np.bincount(own)[own] for own in drawn.T], 0)
    for output, own in zip(forest.model_.outputs, drawn.T, strict=True):
        np.testing.assert_allclose(output.trees[0].nodes.counts[0], np.bincount(own, factors))


def test_a_forest_of_several_outputs_follows_its_members_and_scores_out_of_bag():
    y = np.column_stack([AMOUNT, X.c])
    forest = sapwood.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    votes = np.array([member.predict(X) for member in forest.estimators_])
    left_out = np.array([~np.isin(range(len(X)), drawn) for drawn in forest.estimators_samples_])
    expected = (votes * left_out[:, :, None]).sum(0) / left_out.sum(0)[:, None]
    np.testing.assert_allclose(forest.oob_prediction_, expected)
    del forest.estimators_[2:]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(forest)).predict(X), votes[:2].mean(0))
    assert forest.shap_values(X).shape == (len(X), 4, 2)


@pytest.mark.parametrize(
    ("options", "y", "reason"),
    [
        ({"pruner": "pep"}, 2, "judges one output"),
        ({"criterion": "gain_ratio"}, 2, "plain gain"),
        ({"nominal_splits": "multiway"}, 2, "split in two"),
        ({"class_weight": {0: 1}}, 2, "a dict for each"),
        ({"monotonic_cst": {"colour": 1}}, 1, "'colour' are categories"),
        ({"monotonic_cst": {"hue": 1}}, 1, "not a column"),
        ({"monotonic_cst": {"size": 1}, "pruner": "ebp"}, 1, "undo the tree's monotonic"),
        ({"monotonic_cst": {"size": 1}, "window": 9}, 1, "window"),
    ],
)
def test_settings_that_are_refused(options, y, reason):
    rows, _, amount = table()
    with pytest.raises(ValueError, match=reason):
        DecisionTreeClassifier(**options).fit(rows, np.squeeze([amount > 1] * y).T)


def test_what_takes_one_output_says_so(sapwood):
    model = LEARNERS["two-amounts"].model_
    assert isinstance(model, MultiOutput)
    for call in (export.to_sql, export.to_dot, prune.CCP(0.1).prune, model.explain):
        with pytest.raises(ValueError, match=r"model.outputs\[0\]"):
            call(model)
    model.save("model")
    assert "Output size:" in sapwood("show", "model")[0]
    assert "has 2 outputs" in sapwood("predict", "model", "rows.csv", status=1)[1]


def test_the_command_trains_them(sapwood):
    X.assign(y=AMOUNT.abs()).to_csv("rows.csv", index=False)
    train = "train", "rows.csv", "--task", "regression", "--model", "extra-trees", "--trees", "3"
    out = sapwood(*train, "--criterion", "poisson", "--monotonic", "a=1,flag=-1")[0]
    assert "Forest of 3 trees" in out


def test_friedman_mse_is_an_alias_that_warns():
    with pytest.warns(FutureWarning, match="friedman_mse"):
        tree = DecisionTreeRegressor().set_params(criterion="friedman_mse").fit(X, AMOUNT)
    assert tree.model_ == DecisionTreeRegressor().fit(X, AMOUNT).model_


def every_estimator():
    quantiles = sapwood.RandomForestRegressor(3, keep_targets=True).fit(X, AMOUNT, X.b.abs())
    pruned = DecisionTreeClassifier(pruner=prune.PEP()).fit(X, Y)
    yield from ((learner, X) for learner in [*LEARNERS.values(), quantiles, pruned])
    yield from ((learner, table()[0]) for learner in learners().values())


@pytest.mark.filterwarnings("ignore:Every tree drew")
def test_skops_saves_every_estimator():
    skops = pytest.importorskip("skops.io")
    for learner, rows in every_estimator():
        getattr(learner, "tree_", None)
        saved = skops.dumps(learner)
        trusted = skops.get_untrusted_types(data=saved)
        assert all(name.startswith("sapwood.") for name in trusted)
        loaded = skops.loads(saved, trusted=trusted)
        assert loaded.model_ == learner.model_
        np.testing.assert_array_equal(loaded.predict(rows), learner.predict(rows))
        if getattr(learner, "keep_targets", False):
            assert loaded.oob_coverage(0.1, 0.9) == learner.oob_coverage(0.1, 0.9)


@pytest.mark.filterwarnings("ignore")
def test_mlflow_saves_every_estimator(tmp_path):
    mlflow, skops = pytest.importorskip("mlflow.sklearn"), pytest.importorskip("skops.io")
    for k, (learner, rows) in enumerate(every_estimator()):
        mlflow.save_model(
            learner,
            tmp_path / str(k),
            serialization_format="skops",
            skops_trusted_types=skops.get_untrusted_types(data=skops.dumps(learner)),
            pip_requirements=[],
        )
        loaded = mlflow.load_model(str(tmp_path / str(k)))
        np.testing.assert_array_equal(loaded.predict(rows), learner.predict(rows))


@pytest.mark.parametrize("name", LEARNERS)
def test_they_pickle(name):
    learner = pickle.loads(pickle.dumps(LEARNERS[name]))
    assert (learner.model_, learner.get_params()) == (
        LEARNERS[name].model_,
        LEARNERS[name].get_params(),
    )


def test_a_constraint_with_a_value_group_that_has_no_rows():
    rows = pd.DataFrame({"a": [0, 2, 1, 1], "t": list("bcac")})
    tree = DecisionTreeClassifier(nominal_splits="grouped", monotonic_cst={"a": 1})
    assert tree.fit(rows, [0, 0, 1, 1]).predict(rows[::2]).tolist() == [0, 1]


def test_a_root_counts_a_shared_row_once():
    rows = X[["a", "b"]].mask(np.random.default_rng(0).random((len(X), 2)) < 0.3)
    tree = DecisionTreeRegressor(missing="fractional", ccp_alpha=1e9).fit(rows, AMOUNT)
    assert tree.tree_.n_node_samples.tolist() == [len(X)]


@pytest.mark.filterwarnings("ignore:Every tree drew")
def test_after_a_warm_start_on_other_rows_only_new_trees_are_out_of_bag():
    rng = np.random.default_rng(0)
    rows, noise = rng.normal(size=(200, 3)), rng.normal(size=200)
    forest = sapwood.RandomForestRegressor(40, oob_score=True, warm_start=True, random_state=0)
    forest.fit(rows, noise).set_params(n_estimators=60).fit(rows[::-1], noise[::-1])
    assert forest.oob_score_ < 0
    assert not hasattr(forest, "estimators_samples_")


def test_a_sparse_table_with_every_value_missing():
    rows = csr_array(np.full((4, 2), np.nan))
    forest = sapwood.RandomForestRegressor(2, keep_targets=True, bootstrap=False).fit(
        rows, range(4)
    )
    assert forest.predict_quantiles(rows[:1], [0, 1]).tolist() == [[0, 3]]
