"""The command line, as a user runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from sapwood import C45Classifier, DecisionTreeClassifier, load, read_table
from sapwood.prune import CCP, EBP, MEP, REP

EXAMPLE = Path(__file__).parents[2] / "examples" / "tennis.csv"


@pytest.mark.parametrize("model", ["c45", "id3", "cart", "forest", "id5r"])
def test_train_show_and_predict(sapwood, model):
    trained, _ = sapwood("train", EXAMPLE, "--model", model, "-o", "m", "--test", EXAMPLE)
    assert ("Out-of-bag error" if model == "forest" else "Training error: 0.00%") in trained
    assert "Training error: 0.00% (0 errors in 14 rows" in trained
    assert trained.startswith(sapwood("show", "m")[0])
    assert "leaves" in sapwood("show", "m", "--tree", 0, "--max-depth", 1)[0]
    assert sapwood("predict", "m", EXAMPLE)[0].split() == ["prediction", *read_table(EXAMPLE)[1]]


def test_adult(sapwood, data):
    trained, _ = sapwood("train", data / "c45/adult.data.gz", "-o", "adult.sapwood")
    assert "564 leaves, 710 nodes" in trained
    out, err = sapwood("predict", "adult.sapwood", data / "c45/adult.test.gz")
    assert (out.split()[1:] != read_table(data / "c45/adult.test.gz")[1]).sum() == 2304
    assert "2,304 errors in 16,281 rows" in err


def test_titanic(sapwood, data):
    command = ["train", data / "csv/titanic.csv", "--target", "Survived", "--model", "forest"]
    out, err = sapwood(*command)
    assert re.search(r"Out-of-bag error: .* in 891 rows; accuracy \d", out)
    assert "left out 'PassengerId'" in err
    assert "'Name' looks like an identifier" in err
    out, err = sapwood(*command, "--ignore", "PassengerId,Name,Ticket")
    assert "warning" not in err
    assert float(re.search(r"accuracy ([\d.]+)", out)[1]) > 78


def test_the_model_decides_how_a_column_is_read(sapwood):
    Path("train.csv").write_text("zip,y\n01234,a\n12345,b\nNA,c\n5,\n")
    Path("new.csv").write_text("extra,ZIP\nx,12345\ny,NA\n")
    _, err = sapwood(
        "train",
        "train.csv",
        "--model",
        "id3",
        "--missing-values",
        "",
        "--nominal",
        "zip",
        "-o",
        "m",
    )
    assert "dropped 1 row with no 'y'" in err
    assert sapwood("predict", "m", "new.csv", "--probabilities")[0].splitlines() == [
        "prediction,p(a),p(b),p(c)", "b,0.0,1.0,0.0", "c,0.0,0.0,1.0"
    ]  # fmt: skip


def test_a_model_trained_on_an_array_reads_columns_by_position(sapwood):
    DecisionTreeClassifier().fit([[0, True], [0, False]], [1, 2]).model_.save("m")
    Path("new.csv").write_text("a,b\n0,FALSE\n0,true\n")
    assert sapwood("predict", "m", "new.csv")[0].split() == ["prediction", "2", "1"]


def test_accents_match_however_saved_and_unseen_values_are_named(sapwood):
    DecisionTreeClassifier().fit([["e\u0301"], ["b"], ["b"]], [1, 2, 2]).model_.save("m")
    Path("new.csv").write_text("x\n\u00e9\ne\u0301\nc\n", "utf-8")
    out, err = sapwood("predict", "m", "new.csv")
    assert out.split() == ["prediction", "1", "1", "2"]
    assert "training never saw: 'c'." in err


def test_a_row_of_empty_cells_can_keep_its_place(sapwood):
    DecisionTreeClassifier().fit([[1, 0], [2, 0], [2, 0]], [1, 2, 2]).model_.save("m")
    Path("new.csv").write_text("a,b\n1,0\n,\n\n1,0\n,\n")
    out, err = sapwood("predict", "m", "new.csv")
    assert out.split() == ["prediction", "1", "2", "1"]
    assert "skipped 1 empty row, from line 6; see --keep-empty-rows" in err
    out, _ = sapwood("predict", "m", "new.csv", "--keep-empty-rows")
    assert out.split() == ["prediction", "1", "2", "1", "2"]


def test_the_other_file_of_a_c45_pair_is_not_replaced(sapwood):
    Path("t.names").write_text("p, q.\na: continuous.\n")
    Path("t.data").write_text("1, p\n")
    for given, other in (("t.names", "t.data"), ("t.data", "t.names")):
        assert "would replace the input" in sapwood("train", given, "-o", other, status=1)[1]


def test_classes_that_look_like_formulas_stay_text(sapwood):
    Path("t.csv").write_text("x,y\n1,=1+1\n2,+\n3,-1\n4,-A1\n")
    sapwood("train", "t.csv", "--model", "cart", "-o", "m")
    sapwood("predict", "m", "t.csv", "-o", "out.csv")
    assert Path("out.csv").read_text().split()[1:] == ["'=1+1", "+", "-1", "'-A1"]
    assert sapwood("predict", "m", "t.csv", "--raw")[0].split()[1:] == ["=1+1", "+", "-1", "-A1"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "absent.csv", "-o", "m"], 1, "No such file or directory: 'absent.csv'"),
        (["train", "t.csv", "--target", "pley", "-o", "m"], 1, "the closest is 'play'"),
        (["train", "t.csv", "--max-depth", "0", "-o", "m"], 1, "max_depth"),
        (["train", "t.csv", "--test", "other.csv", "-o", "m"], 1, "no column 'outlook'"),
        (["train", "t.csv", "--trees", "3"], 1, "--trees does not apply"),
        (["train", "t.csv", "-o", "t.csv"], 1, "would replace the input"),
        (["train", "t.csv", "-o", "nowhere/m"], 1, "folder does not exist"),
        (["train", "t.csv", "--model", "oak"], 2, "invalid choice"),
        (["train", "other.csv", "--model", "c45"], 1, "continuous"),
        (["predict", "m", "other.csv", "-o", "out.csv"], 1, "no column 'outlook'"),
        (["predict", "t.csv", "m"], 1, "'t.csv' is not a sapwood model"),
        (["show", "m", "--tree", "1"], 1, "from 0 to 0"),
        ([], 2, "required"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(sapwood, arguments, status, message):
    Path("t.csv").write_bytes(EXAMPLE.read_bytes())
    Path("other.csv").write_text("a,b\n1,0.5\n")
    sapwood("train", "t.csv", "-o", "m")
    before = load("m")
    out, err = sapwood(*arguments, status=status)
    (line,) = [line for line in err.splitlines() if not re.match(r"sapwood: (read|\d)", line)]
    assert line.startswith("sapwood: error: ")
    assert message in line
    assert (out, load("m"), sorted(os.listdir())) == ("", before, ["m", "other.csv", "t.csv"])


def test_the_installed_command_ends_quietly_on_a_closed_pipe(sapwood):
    sapwood("train", EXAMPLE, "-o", "m")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "sapwood", "show", "m"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("--pruner rep --greedy --validation-fraction 0.2", {"pruner": REP(True, 0.2)}),
        ("--pruner ccp --alpha-folds 3 --no-one-se", {"pruner": CCP(cv=3, one_se=False)}),
        ("--pruner ccp --alpha 0.01 --alpha-cost impurity", {"pruner": CCP(0.01, cost="impurity")}),
        ("--pruner mep --mep-m 9 --priors +=0.9,-=0.1", {"pruner": MEP(9, {"+": 0.9, "-": 0.1})}),
        ("--confidence 0.01 --no-raising", {"pruner": EBP(0.01, False)}),
        ("--pruner mdl --missing separate", {"pruner": "mdl", "missing": "separate"}),
        (
            "--nominal-splits grouped --ccp-alpha 0.01",
            {"nominal_splits": "grouped", "ccp_alpha": 0.01},
        ),
        ("--chi2-alpha 0.01 --chi2-correction", {"chi2_alpha": 0.01, "chi2_correction": True}),
        ("--window 30 --window-trials 2", {"window": 30, "window_trials": 2}),
        (
            "--feature-costs A9=90 --cost-rule nunez --cost-weight 0.8",
            {"feature_costs": {"A9": 90}, "cost_rule": "nunez", "cost_weight": 0.8},
        ),
    ],
)
def test_train_reaches_the_options(sapwood, data, options, parameters):
    file = data / "arff/credit-a.arff"
    out, _ = sapwood("train", file, "-o", "m", *options.split())
    X, y = read_table(file)
    assert load("m") == C45Classifier(random_state=0, **parameters).fit(X, y).model_
    assert load("m") != C45Classifier().fit(X, y).model_
    for line, option in (("Window:", "--window"), ("Alpha:", "ccp --"), ("Expected cost", "costs")):
        assert (line in out) == (option in options)


def test_train_with_validation_rows_and_importances(sapwood, data):
    train, test = data / "c45/crx.data", data / "c45/crx.test"
    sapwood("train", train, "--pruner", "rep", "--validation", test, "-o", "m")
    X_val, y_val = read_table(test)
    assert (
        load("m")
        == C45Classifier(pruner="rep").fit(*read_table(train), X_val=X_val, y_val=y_val).model_
    )
    out, _ = sapwood("train", train, "--model", "forest", "--oob-importance")
    assert re.search(r"Brier score added when shuffled\nA9 +0\.\d+", out)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --greedy", "--greedy does not apply to --pruner ebp"),
        ("train --model forest --window auto", "--window does not apply to --model forest"),
        ("train --model forest --pruner pep", "--pruner does not apply"),
        ("train --validation other.csv", "needs --pruner rep or ccp"),
        ("train --cost-rule nunez", "needs --feature-costs"),
        ("train --feature-costs rain=1", "'rain'"),
        ("train --oob-importance", "needs --model forest"),
        ("train --model id3 --split-missing", "needs --missing separate"),
        ("compare --cv 99", "99 folds"),
        ("evaluate --pruner pep m", "not for a saved model"),
    ],
)
def test_senseless_combinations(sapwood, command, message):
    assert message in sapwood(*command.split(), EXAMPLE, status=1)[1]


def test_evaluate_agrees_with_scikit_learns_metrics(sapwood, data):
    train, test = data / "c45/hypo.data", data / "c45/hypo.test"
    sapwood("train", train, "-o", "m")
    out, _ = sapwood("evaluate", "m", test)
    assert out == sapwood("evaluate", train, "--test", test)[0]
    (X, y), model = read_table(test), load("m")
    y, predicted, labels = y.tolist(), model.predict(X), model.classes
    summary, matrix, figures = (part.splitlines() for part in out.split("\n\n"))
    assert f"Accuracy: {metrics.accuracy_score(y, predicted):.2%}" in summary[0]
    cells = [[int(n.replace(",", "")) for n in line.split()[-len(labels) :]] for line in matrix[1:]]
    assert cells == metrics.confusion_matrix(y, predicted, labels=labels).tolist()
    expected = metrics.precision_recall_fscore_support(
        y, predicted, labels=labels, average=None, zero_division=np.nan
    )
    for line, *shares, n in zip(figures[1:], *expected, strict=True):
        assert line.split()[-4:] == [*(f"{s:.2%}".replace("nan%", "-") for s in shares), f"{n:,}"]


def test_evaluate_counts_an_unknown_class_as_wrong(sapwood):
    Path("train.csv").write_text("x,y\n1,a\n2,b\n")
    Path("test.csv").write_text("x,y\n1,a\n2,c\n2,\n")
    out, err = sapwood("evaluate", "train.csv", "--model", "id3", "--test", "test.csv")
    assert "(1 error in 2 rows)" in out
    assert "dropped 1 row" in err


def test_compare_and_cross_validation_agree(sapwood, data):
    file = data / "arff/credit-g.arff"
    out, _ = sapwood("compare", file, "--cv", 5, "--chart", "chart.png", "--mep-m", 40)
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines()}
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")
    for options in (["none"], ["rep"], ["mep", "--mep-m", 40]):
        scored, _ = sapwood("evaluate", file, "--cv", 5, "--pruner", *options)
        assert scored.startswith(f"Accuracy: {rows[options[0]][2]}")


def test_update_learns_and_forgets(sapwood):
    header, *rows = EXAMPLE.read_text().splitlines()
    Path("first.csv").write_text("\n".join([header, *rows[:2]]))
    Path("rest.csv").write_text("\n".join([header, *rows[2:]]))
    sapwood("train", "first.csv", "--model", "id5r", "-o", "m")
    first = Path("m").read_bytes()
    assert "learned 12 rows; the model now holds 14" in sapwood("update", "m", "rest.csv")[1]
    sapwood("train", EXAMPLE, "--model", "id3", "--missing", "separate", "-o", "batch")
    assert load("m") == load("batch")
    sapwood("update", "m", "rest.csv", "--forget")
    assert "Row 1 of 12 is not held" in sapwood("update", "m", "rest.csv", "--forget", status=1)[1]
    assert Path("m").read_bytes() == first
    assert "--model id5r" in sapwood("update", "batch", "rest.csv", status=1)[1]
    sapwood("update", "m", "first.csv", "--forget")
    assert "forgotten all its rows" in sapwood("show", "m", status=1)[1]
    sapwood("update", "m", EXAMPLE)
    assert str(load("m")) == str(load("batch"))


def test_id5r_cross_validates_as_id3(sapwood, data):
    file = data / "arff" / "glass.arff"  # it declares a class that no row has
    batch = sapwood("evaluate", file, "--model", "id3", "--missing", "separate")[0]
    assert sapwood("evaluate", file, "--model", "id5r")[0] == batch


@pytest.mark.parametrize("scale", [1, 1 / 120])
def test_compare_and_cross_validation_agree_on_weighted_rows(sapwood, scale):
    random = np.random.default_rng(0)
    x = random.integers(0, 9, 48)
    y = np.where(x + random.integers(0, 6, 48) > 6, "a", "b")
    rows = [f"{x[i]},{y[i]},{{{(i % 4 + 1) * scale!r}}}" for i in range(48)]
    head = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(head + "\n".join(rows))
    for row in json.loads(sapwood("compare", "t.arff", "--cv", 5, "--json")[0]):
        out, _ = sapwood("evaluate", "t.arff", "--cv", 5, "--pruner", row["pruner"], "--json")
        assert json.loads(out)["accuracy"] == pytest.approx(row["accuracy"]), row["pruner"]


def test_cross_validation_weighs_rows(sapwood):
    head = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(head + "0,a,{9}\n0,b,{1}\n" * 4)
    figures = json.loads(sapwood("evaluate", "t.arff", "--cv", 2, "--json")[0])
    assert (figures["accuracy"], figures["errors"]) == (pytest.approx(0.9), 4)


def test_greedy_rep_has_a_name(sapwood, data):
    file = data / "arff/credit-g.arff"
    sapwood("train", file, "--pruner", "rep_greedy", "-o", "m")
    X, y = read_table(file)
    named, greedy, plain = (
        str(C45Classifier(pruner=pruner, random_state=0).fit(X, y).model_)
        for pruner in ("rep_greedy", REP(greedy=True), REP())
    )
    assert str(load("m")) == named == greedy != plain


@pytest.mark.parametrize("model", ["id5r", "id3 --missing separate"])
def test_split_missing(sapwood, model):
    Path("t.csv").write_text("x,y\n" + "7,a\n,b\n" * 3)
    command = ["train", "t.csv", "--model", *model.split()]
    assert "Training error: 0.00%" in sapwood(*command)[0]
    assert "Training error: 50.00%" in sapwood(*command, "--no-split-missing")[0]


def test_booleans_are_summarised_as_nominal(sapwood):
    columns = {"b": [True, False, True], "gaps": [None, True, False], "n": [1, 2, 3]}
    pd.DataFrame(columns | {"y": list("aba")}).to_parquet("t.parquet")
    assert "2 nominal: 'b', 'gaps'; 1 numeric: 'n'" in sapwood("train", "t.parquet")[1]


def test_every_command_that_reads_a_file_says_what_it_skipped(sapwood):
    sapwood("train", EXAMPLE, "--model", "cart", "-o", "m")
    Path("t.csv").write_text("A title\n\n" + EXAMPLE.read_text())
    note = sapwood("predict", "m", "t.csv")[1].splitlines()[0]
    assert "skipped" in note.lower()
    assert note in sapwood("show", "m", "--explain", "t.csv")[1]
    assert note in sapwood("export", "m", "--data", "t.csv", "-o", "m.shap")[1]
