"""show and export reach the rules, the explanations and every export."""

import csv
import json
import pickle
from pathlib import Path

import pytest

from sapwood import ID3Classifier, RuleClassifier, export, load, read_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "tennis.csv"


@pytest.mark.parametrize("method", ["c45", "simple"])
def test_train_rules(sapwood, method):
    out, _ = sapwood(
        "train", EXAMPLE, "--model=rules", "--method", method, "--confidence=0.3", "-o", "m"
    )
    assert (
        load("m") == RuleClassifier(method=method, confidence=0.3).fit(*read_table(EXAMPLE)).model_
    )
    assert out.startswith(sapwood("show", "m")[0])
    assert "is the first to hold" in sapwood("show", "m", "--explain", EXAMPLE, "--row", 3)[0]
    assert "Accuracy" in sapwood("evaluate", EXAMPLE, "--model=rules", "--cv=2")[0]


def test_show_and_export(sapwood):
    sapwood("train", EXAMPLE, "-o", "m")
    model = load("m")
    assert sapwood("show", "m", "--rules")[0] == f"{model.rules()}\n"
    assert f"yes: {model.rules().dnf()['yes']}\n" in sapwood("show", "m", "--dnf")[0]
    assert sapwood("show", "m", "--explain", EXAMPLE)[0].count("Prediction:") == 14
    sql = sapwood(
        "export", "m", "--format=sql", "--dialect=duckdb", "--table", "a", "b", "--keep=id"
    )
    assert sql[0] == export.to_sql(model, dialect="duckdb", table=("a", "b"), keep=["id"]) + ";\n"
    assert json.loads(sapwood("export", "m", "--format=json")[0]) == export.to_dict(model)
    assert sapwood("export", "m", "--format=dot", "--pruned=m")[0] == export.to_dot(
        model, pruned=model
    )
    assert "heaviest" in sapwood("export", "m", "-o", "m.onnx", status=1)[1]
    assert not Path("m.onnx").exists()
    sapwood("export", "m", "-o", "m.onnx", "--missing=heaviest")
    assert (
        Path("m.onnx").read_bytes() == export.to_onnx(model, missing="heaviest").SerializeToString()
    )
    sapwood("export", "m", "-o", "m.shap", "--missing=heaviest", "--data", EXAMPLE)
    assert pickle.loads(Path("m.shap").read_bytes())[1].shape == (14, 4)
    assert "does not apply" in sapwood("export", "m", "--format=json", "--table=t", status=1)[1]
    assert "Choose --format" in sapwood("export", "m", status=1)[1]


@pytest.mark.parametrize("label", ["ok\r=1+1", "ok\n=1+1", 'ok",=1+1'])
def test_a_label_is_one_cell_of_the_rules_csv(sapwood, label):
    ID3Classifier().fit([[1], [2]], [label, "other"]).model_.save("m")
    sapwood("export", "m", "-o", "rules.csv")
    with open("rules.csv", newline="") as file:
        assert [row[1] for row in csv.reader(file)] == ["prediction", label, "other"]


def test_rules_as_csv_stay_text(sapwood):
    Path("t.csv").write_text("=a,y\n1,@b\n2,c\n")
    sapwood("train", "t.csv", "--model=id3", "-o", "m")
    assert sapwood("export", "m", "--format=csv")[0].splitlines()[1] == "'=a <= 1.5,'@b,1.0,1.0"
