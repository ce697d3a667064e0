"""The commands that show their work: splits, pruning, fair scores and long trees."""

import argparse
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_wine
from tables import near, play_tennis

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    Tree,
    load,
    prune,
    read_table,
)
from sapwood.cli._main import _parser


@pytest.fixture
def wine(sapwood):
    """A table with noisy labels, as wine.csv; and with a last column of weights, as heavy.csv."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    y = pd.Series(np.where(rng.random(178) < 0.25, rng.integers(3, size=178), y), name="kind")
    weights = rng.integers(1, 4, 178)
    X.assign(kind=y).to_csv("wine.csv", index=False)
    X.assign(kind=y, n=weights).to_csv("heavy.csv", index=False)
    return X, y, weights


@pytest.fixture
def as_json(sapwood):
    return lambda *arguments: json.loads(sapwood(*arguments, "--json")[0])


def test_every_flag_has_help():
    (commands,) = (a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        assert [(name, action.dest) for action in command._actions if not action.help] == []


def test_the_table_of_gains(sapwood, as_json):
    X, y = play_tennis()
    X.assign(play=y).to_csv("t.csv", index=False)
    sapwood("train", "t.csv", "--model", "id3", "-o", "m")
    out = sapwood("show", "m", "--splits", "t.csv")[0]
    assert re.search(r"\* +outlook +3 branches +0.2467 +1.5774 +0.1564", out)
    sunny = re.search(r"\[(\d+)\] outlook = sunny", sapwood("show", "m", "--node-ids")[0])[1]
    found = as_json("show", "m", "--splits", "t.csv", "--node", sunny)["features"]
    assert [own["gain"] for own in found] == near([0, 0.570951, 0.970951, 0.019973])
    X.assign(play=y)[1:].to_csv("fewer.csv", index=False)
    assert "not the rows" in sapwood("show", "m", "--splits", "fewer.csv", status=1)[1]
    assert "--node needs --splits" in sapwood("show", "m", "--node", "1", status=1)[1]


@pytest.mark.parametrize(
    "flags",
    [
        "--test 0.3 --seed 5",
        "--model cart --criterion entropy --min-samples-leaf 9 --max-depth 3",
        "--model id3 --pruner rep --test 25%",
        "--class-weight 0=3,2=0.5 --weights n --test 0.3",
        "--task regression --model cart",
    ],
)
def test_splits_repeat_what_train_did(sapwood, as_json, wine, flags):
    file = "heavy.csv" if "--weights" in flags else "wine.csv"
    sapwood("train", file, "-o", "m", *flags.split())
    tree = load("m")
    report = as_json("show", "m", "--splits", file)
    (chosen,) = (own for own in report["features"] if own["chosen"])
    assert chosen["feature"] == tree.schema.feature_names[tree.nodes.feature[0]]
    assert chosen["reason"].startswith(("the highest", "moved here"))


def test_a_tree_that_records_no_settings_is_explained_in_python(sapwood, as_json, wine):
    sapwood("train", "wine.csv", "--model", "cart", "--min-samples-leaf", "9", "-o", "m")
    expected = [own["gain"] for own in as_json("show", "m", "--splits", "wine.csv")["features"]]
    load("m")._with_growth(None).save("old")
    assert "split_report" in sapwood("show", "old", "--splits", "wine.csv", status=1)[1]
    learner = DecisionTreeClassifier(min_samples_leaf=9)
    learner.model_ = load("old")
    assert learner.split_report(*read_table("wine.csv")).gain.tolist() == expected


@pytest.mark.parametrize(
    "growth",
    [
        {},
        {"estimator": "load", "parameters": {}},
        {"estimator": "DecisionTreeRegressor", "parameters": {}},
        {"estimator": "C45Classifier", "parameters": {"max_depth": [], "colour": 1}},
        {"estimator": "C45Classifier", "parameters": {"pruner": {"pruner": "os"}}},
        {"estimator": "C45Classifier", "parameters": {}, "rows": {"test": "half"}},
    ],
)
def test_damaged_settings_spoil_only_the_report(sapwood, wine, growth):
    C45Classifier().fit(*wine[:2]).model_._with_growth(growth).save("m")
    sapwood("show", "m")
    pd.read_csv("wine.csv")[1:].to_csv("wine.csv", index=False)
    sapwood("show", "m", "--splits", "wine.csv", status=1)


def test_prune_prints_each_decision(sapwood, as_json):
    """The errors are 4 + 1/2 as a leaf and 2 + 2/2 as a subtree, give or take sqrt(3 * 9 / 12)."""
    Tree.from_counts("([8,4] [7,1] [1,3])").save("m")
    out = sapwood("prune", "m", "--pruner", "pep", "-o", "less")[0]
    assert re.search(r"0 +12 +4.5 +3 +1.5 +prune +root", out)
    assert load("less").n_leaves == 1
    assert as_json("prune", "m", "--pruner", "pep", "--strict")["after"]["n_leaves"] == 2


@pytest.mark.parametrize("weights", ["", "--weights n --class-weight balanced"])
@pytest.mark.parametrize(
    "flags", ["pep", "mep --mep-m 9", "ebp", "mdl", "ccp", "ccp --alpha 0.02", "rep", "rep_greedy"]
)
def test_prune_gives_the_tree_of_train(sapwood, as_json, wine, flags, weights):
    file = "heavy.csv" if weights else "wine.csv"
    train = "train", file, "--model", "id3", "--test", "0.2", *weights.split()
    pruning = "--pruner", *flags.split(), *["--validation", "other.csv"] * ("rep" in flags)
    wine[0].assign(kind=load_wine().target).to_csv("other.csv", index=False)
    sapwood(*train, "-o", "grown")
    expected = as_json(*train, *pruning, "-o", "at-once")
    found = as_json("prune", "grown", *pruning, "--data", file, "-o", "later")
    assert load("later") == load("at-once") != load("grown")
    assert found["after"]["held_out"] == expected["held_out"]


def test_a_pruner_names_the_flag_for_its_rows(sapwood, wine):
    sapwood("train", "wine.csv", "-o", "m")
    for pruner, flag in ("ebp", "--data"), ("rep", "--validation"), ("ccp", "--alpha"):
        assert flag in sapwood("prune", "m", "--pruner", pruner, status=1)[1]
    sapwood("train", "wine.csv", "--model", "forest", "--trees", "3", "-o", "f")
    assert "--tree N" in sapwood("prune", "f", "--pruner", "pep", status=1)[1]
    assert "--data" in sapwood("prune", "f", "--tree", "1", "--pruner", "mdl", status=1)[1]
    assert "replace the input" in sapwood("prune", "m", "--pruner", "pep", "-o", "m", status=1)[1]


def test_a_share_is_held_out_by_class_and_the_scored_model_is_saved(sapwood, as_json, wine):
    X, y, _ = wine
    found = as_json("train", "wine.csv", "--model", "id3", "--test", "0.3", "-o", "m")
    assert (found["training"]["rows"], found["held_out"]["rows"]) == (125, 53)
    np.testing.assert_allclose(load("m").nodes.counts[0], 0.7 * np.bincount(y), atol=1)
    assert (load("m").predict(X) != y).sum() == found["held_out"]["errors"] > 0
    scored = as_json("evaluate", "wine.csv", "--model", "id3", "--test", "0.3")
    assert scored["accuracy"] == found["held_out"]["accuracy"]
    pd.read_csv("wine.csv")[:100].to_csv("0.3", index=False)
    assert as_json("train", "wine.csv", "--test", "0.3")["held_out"]["rows"] == 100
    assert "between 0 and 1" in sapwood("train", "wine.csv", "--test", "30", status=1)[1]
    assert "none to test on" in sapwood("train", "wine.csv", "--test", "0.001", status=1)[1]


def test_training_error_is_said_to_flatter(sapwood, wine):
    assert re.search("flatters.*--test 0.3", sapwood("train", "wine.csv")[1])
    assert "flatters" not in sapwood("train", "wine.csv", "--test", "0.3")[1]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_figures_are_scikit_learns(sapwood, as_json, wine, is_weighted):
    X, y, weights = wine
    flags = ("heavy.csv", "--weights", "n") if is_weighted else ("wine.csv",)
    weights = weights if is_weighted else np.ones(178)
    sapwood("train", "wine.csv", "--max-depth", "2", "-o", "m")
    found, tree, options = as_json("evaluate", "m", *flags), load("m"), {"sample_weight": weights}
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(y, tree.predict(X), **options))
    assert found["baseline"] == pytest.approx(np.bincount(y, weights).max() / weights.sum())
    options |= {"multi_class": "ovr", "average": "weighted"}
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y, tree.predict_proba(X), **options))
    sapwood("train", "wine.csv", "--task", "regression", "--max-depth", "2", "-o", "m")
    found = as_json("evaluate", "m", *flags)
    assert found["mae"] == pytest.approx(np.average(abs(load("m").predict(X) - y), 0, weights))
    assert found["baseline"] == pytest.approx(np.repeat(y, weights.astype(int)).std(ddof=0))


def test_the_spread_over_folds(as_json, wine):
    found = as_json("evaluate", "wine.csv", "--cv", "2")
    first, second = found["folds"]
    assert (first + second) / 2 == pytest.approx(found["accuracy"])
    assert found["fold_deviation"] == pytest.approx(abs(first - second) / 2**0.5)


def test_weights_and_class_weights(sapwood, as_json, wine):
    X, y, weights = wine
    sapwood("train", "heavy.csv", "--weights", "n", "--class-weight", "0=2,1.0=0.5", "-o", "m")
    expected = C45Classifier(class_weight={0: 2, 1: 0.5}).fit(X, y, weights).model_
    assert str(load("m")) == str(expected)
    found = as_json(
        "compare", "heavy.csv", "--weights", "n", "--class-weight", "balanced", "--cv", "3"
    )
    learner = C45Classifier(class_weight="balanced", random_state=0)
    table = prune.compare_pruners(learner, X, y, 3, sample_weight=weights)
    assert [row["accuracy"] for row in found] == table.accuracy.tolist()
    Path("bad.csv").write_text("a,n,y\n1,1,p\n2,,\n3,-1,q\n")
    assert "'n' in line 4" in sapwood("train", "bad.csv", "--weights", "n", status=1)[1]
    assert "the classes are" in sapwood("train", "wine.csv", "--class-weight", "7=1", status=1)[1]
    assert "no column 'mass'" in sapwood("train", "wine.csv", "--weights", "mass", status=1)[1]


def test_important_features(sapwood, as_json):
    X, y = play_tennis()
    X.assign(play=y).to_csv("t.csv", index=False)
    found = as_json("train", "t.csv", "--model", "id3", "--importance", "-o", "m")["importances"]
    assert list(found.values()) == near([0.368790, 0.368790, 0.262420, 0])
    assert re.search(r"outlook +26.2%", sapwood("show", "m", "--importance")[0])


def test_the_curve(as_json, wine):
    found = as_json(
        "compare", "wine.csv", "--model", "id3", "--curve", "--cv", "3", "--chart", "c.png"
    )
    expected = prune.size_curve(ID3Classifier(random_state=0), *wine[:2], cv=3)
    assert found["curve"] == expected.to_dict("records")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_tree_is_cut_short_only_on_a_terminal(sapwood, monkeypatch):
    rng = np.random.default_rng(0)
    tree = DecisionTreeClassifier().fit(rng.random((6000, 3)), rng.random(6000) < 0.5).model_
    tree.save("m")
    assert sapwood("show", "m")[0] == f"{tree}\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for command in ("show", "m"), ("show", "m", "--rules"):
        out = sapwood(*command)[0]
        assert 20 < out.count("\n") < 110
        assert "| less" in out
    assert sapwood("show", "m", "--max-depth", "999")[0] == f"{tree}\n"


def test_a_page_is_exported(sapwood, wine):
    sapwood("train", "wine.csv", "--model", "id3", "-o", "m")
    sapwood("prune", "m", "--pruner", "pep", "-o", "less")
    sapwood("export", "m", "--pruned", "less", "-o", "tree.html")
    assert '"kept":{"0":0' in Path("tree.html").read_text("utf-8")
    assert "node 0" in sapwood("export", "m", "--format", "dot", "--node-ids")[0]


def test_other_rows_are_never_taken_for_the_held_out_ones(sapwood, as_json, wine):
    sapwood("train", "wine.csv", "--model", "id3", "--test", "0.3", "-o", "m")
    sapwood("train", "wine.csv", "--model", "id3", "-o", "whole")
    pd.read_csv("wine.csv").sort_values("hue").to_csv("sorted.csv", index=False)
    pep = "--pruner", "pep", "--data"
    for command in (
        ("prune", "m", *pep, "sorted.csv"),
        ("prune", "m", *pep, "wine.csv", "--test", "0.5"),
        ("prune", "whole", *pep, "wine.csv", "--test", "0.3"),
        ("show", "m", "--splits", "sorted.csv"),
    ):
        assert "not the rows" in sapwood(*command, status=1)[1]
    expected = as_json("prune", "m", *pep, "wine.csv")
    assert as_json("prune", "m", *pep, "wine.csv", "--seed", "5") == expected
    assert "held" not in sapwood("evaluate", "m", "wine.csv")[0].lower()
    sapwood(
        "prune", "m", "--pruner", "rep", "--data", "wine.csv", "--validation", "wine.csv", status=1
    )


def test_a_tree_that_rep_grew_on_some_rows_is_pruned_by_those(sapwood, wine):
    sapwood("train", "wine.csv", "--model", "id3", "--pruner", "rep", "-o", "m")
    assert "as branch" in sapwood("prune", "m", "--pruner", "ebp", "--data", "wine.csv")[0]


@pytest.mark.parametrize(("task", "key"), [("classification", "accuracy"), ("regression", "rmse")])
def test_the_curve_scores_as_train_does(as_json, wine, task, key):
    flags = "heavy.csv", "--weights", "n", "--model", "cart", "--task", task, "--test", "0,3"
    error = as_json("compare", *flags, "--curve")["pruners"]["none"]["held_out_error"]
    expected = as_json("train", *flags, "--pruner", "none")["held_out"][key]
    assert error == pytest.approx(expected if key == "rmse" else 1 - expected)
