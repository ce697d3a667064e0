"""What the command takes its target for, and what it calls its scores."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sapwood import load


def write(y, name="t.csv"):
    x = np.random.default_rng(0).normal(size=len(y))
    pd.DataFrame({"x": x, "y": y}).to_csv(name, index=False)


def task(sapwood, *options, name="t.csv"):
    err = sapwood("train", name, "-o", "m", *options)[1]
    return load("m").schema.task, err


@pytest.mark.parametrize(
    "y",
    [
        [1.5, 2.5, 3.5],
        list(range(100_000, 160_000, 1000)),
        [*range(8), *range(7)],
        [*range(20), 30] * 10,
    ],
)
def test_an_amount_is_predicted_as_one(sapwood, y):
    write(y)
    found, err = task(sapwood)
    assert found == "regression"
    advice = re.search(
        "predicting 'y' as an amount, .*(--task classification|--nominal) makes", err
    )
    assert task(sapwood, *advice[1].replace("nominal", "nominal y").split())[0] == "classification"


@pytest.mark.parametrize(
    "y", [list(range(7)), list(range(8)) * 2, list(range(0, 40, 2)) * 3, list(range(1, 27)) * 9]
)
def test_whole_numbers_may_be_classes(sapwood, y):
    write(y)
    found, err = task(sapwood)
    assert found == "classification"
    assert "as classes; --task regression" in err
    found, err = task(sapwood, "--task", "regression")
    assert found == "regression"
    assert "--task" not in err


@pytest.mark.parametrize("y", [[0, 1] * 5, list("abcdefghij"), [True, False] * 5])
def test_plain_classes_get_no_note(sapwood, y):
    write(y)
    found, err = task(sapwood)
    assert found == "classification"
    assert "--task" not in err


@pytest.mark.parametrize(("declared", "expected"), [("numeric", "regression"), ("{0,1}", "class")])
def test_an_arff_file_declares_it(sapwood, declared, expected):
    header = f"@relation r\n@attribute x numeric\n@attribute y {declared}\n@data\n"
    Path("t.arff").write_text(header + "1,0\n2,1\n3,1\n")
    assert task(sapwood, name="t.arff")[0].startswith(expected)


@pytest.mark.parametrize(
    "options",
    [
        "--model c45",
        "--model rules",
        "--model cart --criterion gini",
        "--model forest --class-weight balanced",
        "--pruner pep",
        "--confidence 0.1",
        "--min-branch-weight 3",
    ],
)
def test_options_that_only_classify_imply_classes(sapwood, options):
    write(list(range(0, 600, 10)) * 2)
    found, err = task(sapwood, *options.split())
    assert found == "classification"
    assert "these options only classify" in err


@pytest.mark.parametrize(
    "options", ["--task classification", "--nominal y", "--task classification --model forest"]
)
def test_classes_can_be_asked_for(sapwood, options):
    write(list(range(0, 600, 10)) * 2)
    assert task(sapwood, *options.split())[0] == "classification"


@pytest.mark.parametrize("options", ["--criterion poisson", "--model forest --keep-targets"])
def test_options_that_only_regress_imply_an_amount(sapwood, options):
    write([0, 1, 2] * 10)
    assert task(sapwood, *options.split())[0] == "regression"


def test_evaluate_and_the_curve_guess_too(sapwood):
    write(np.linspace(0, 1, 40))
    assert "root mean square" in sapwood("evaluate", "t.csv")[0]
    assert "%" not in sapwood("compare", "t.csv", "--curve")[0]


def test_the_default_regression_tree_is_pruned(sapwood):
    write(np.random.default_rng(1).normal(size=50))
    assert json.loads(sapwood("train", "t.csv", "--json")[0])["n_leaves"] <= 3
    assert json.loads(sapwood("train", "t.csv", "--json", "--pruner", "none")[0])["n_leaves"] == 50


def test_heavy_tails_do_not_prune_the_signal_away(sapwood):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 4))).add_prefix("x")
    signal = 3 * table.x0 + 2 * (table.x1 > 0)
    table.assign(y=signal + rng.standard_t(2, len(table)))[:2000].to_csv("t.csv", index=False)
    table.assign(y=signal)[2000:].to_csv("clean.csv", index=False)
    found = json.loads(sapwood("train", "t.csv", "--test", "clean.csv", "--json")[0])
    assert found["held_out"]["r_squared"] > 0.8


def test_the_default_regression_tree_takes_the_options_of_ccp(sapwood):
    write(np.random.default_rng(1).normal(size=50))
    write(np.random.default_rng(2).normal(size=50), "other.csv")
    assert "Alpha: 0.125" in sapwood("train", "t.csv", "--alpha", "0.125")[0]
    assert "Alpha: " in sapwood("train", "t.csv", "--validation", "other.csv", "-o", "m")[0]
    assert "has 50 rows" in sapwood("show", "m", "--splits", "t.csv")[0]


def test_rows_that_a_model_may_have_seen_are_not_called_held_out(sapwood):
    write(np.linspace(0, 1, 40))
    pd.read_csv("t.csv", dtype=str)[::-1].to_csv("copy.csv", index=False)
    write(np.linspace(0, 1, 30), "other.csv")
    sapwood("train", "t.csv", "--model", "forest", "-o", "forest")
    sapwood("train", "t.csv", "-o", "tree")
    for command, name in (
        ("evaluate forest t.csv", "This file's error"),
        ("evaluate t.csv --test copy.csv", "Training error"),
        ("train t.csv --test copy.csv --model forest", "Training error"),
        ("train t.csv --test other.csv --validation other.csv", "Validation error"),
        ("prune tree --pruner ccp --alpha 1 --test t.csv", "this file's error"),
    ):
        out = sapwood(*command.split())[0]
        assert name in out
        assert "held" not in out.lower()
    assert "Held-out error" in sapwood("train", "t.csv", "--test", "other.csv")[0]
    assert "other rows" in sapwood("compare", "t.csv", "--curve", "--test", "copy.csv", status=1)[1]


def test_an_out_of_bag_score_that_lacks_a_class_is_withheld(sapwood):
    write(["rare"] * 20 + ["common"] * 1000)
    command = ["train", "t.csv", "--model", "forest", "--trees", "20", "--oob-importance"]
    out, err = sapwood(*command, "--class-weight", "balanced")
    assert "Out-of-bag" not in out
    assert "shuffled" not in out
    assert re.search("'rare'.*balanced_subsample", err)
    assert "Out-of-bag error" in sapwood(*command, "--class-weight", "balanced_subsample")[0]


def test_one_error_in_many_rows_is_not_shown_as_none(sapwood):
    Path("t.csv").write_text("x,y\n" + "1,a\n" * 50_000 + "2,b\n" * 49_999 + "2,a\n")
    assert "error: 0.001% (1 error" in sapwood("train", "t.csv", "-o", "m")[0]
    assert "Accuracy: 99.999%" in sapwood("evaluate", "m", "t.csv")[0]


def test_new_identifiers_are_no_surprise(sapwood):
    for name in ("t", "u"):
        rows = "".join(f"{name}{k},{k % 2},{'ab'[k % 2]}\n" for k in range(20))
        Path(f"{name}.csv").write_text("name,x,y\n" + rows)
    assert "never saw" not in sapwood("train", "t.csv", "--test", "u.csv", "-o", "m")[1]
    assert "never saw" not in sapwood("predict", "m", "u.csv")[1]
    Path("u.csv").write_text("x,y\n0,a\n1,b\n")
    assert "Accuracy: 100.00%" in sapwood("evaluate", "m", "u.csv")[0]
