"""A model's later files are read as its training file was, and need no more than it tests."""

import argparse
import re
import shlex
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from sapwood import load
from sapwood.cli._reading import add_reading, read_held_out, read_training
from sapwood.data.files import _csv

TABLE = "a,day,x,y\n" + "p,2024-01-31,1,low\np,2024-01-31,5,high\n" * 3


@pytest.fixture
def answers(sapwood):
    """Trains on TABLE, unless a model is there."""

    def answers(content, *options):
        if not Path("m").exists():
            Path("t.csv").write_text(TABLE)
            sapwood("train", "t.csv", "-o", "m")
        Path("p").write_bytes(content.encode() if isinstance(content, str) else content)
        return sapwood("predict", "m", "p", *options)[0].split()[1:]

    return answers


def parsed(*flags):
    add_reading(parser := argparse.ArgumentParser())
    return parser.parse_args(flags)


def test_a_model_remembers_its_encoding(sapwood, answers):
    text = "town,y\n" + "Łódź,a\nGdańsk,b\n" * 2
    Path("t.csv").write_bytes(text.encode("cp1250"))
    sapwood("train", "t.csv", "--encoding=cp1250", "-o", "m")
    frame = pd.read_csv("t.csv", encoding="cp1250")
    frame.to_excel("t.xlsx", index=False)
    files = [text.encode(encoding) for encoding in ("cp1250", "utf-8", "utf-8-sig", "utf-16")]
    for content in (*files, frame.to_parquet(), Path("t.xlsx").read_bytes()):
        assert answers(content) == ["a", "b"] * 2


def test_every_row_inside_the_table_gets_a_line(answers, monkeypatch):
    assert answers("x,a\n5,p\n,\n1,p\n\n5,p\n,\n", "--keep=x") == [
        "high,5",
        "high,",
        "low,1",
        "high,5",
    ]
    monkeypatch.setattr(_csv, "PART_CHARACTERS", 500)
    assert len(answers("x,a\n" + ("5,p\n" * 300 + ",\n" * 300) * 2)) == 900


def test_predict_answers_a_row_of_totals(answers):
    assert len(answers("a,x,y\np,1,low\np,2,low\np,5,high\nTotal,8,\n")) == 4


def test_standard_input_is_not_replaced(sapwood, answers, monkeypatch):
    answers(TABLE)
    with open("p") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "would replace the input" in sapwood("predict", "m", "-", "-o", "p", status=1)[1]
    assert Path("p").read_text() == TABLE


@pytest.mark.parametrize("model", ["c45", "rules", "forest", "id5r"])
def test_columns_that_are_never_tested_may_be_absent(sapwood, answers, model):
    Path("t.csv").write_text(TABLE)
    sapwood("train", "t.csv", f"--model={model}", "-o", "m")
    assert answers("x\n1\n5\n") == ["low", "high"]
    assert "high" in sapwood("show", "m", "--explain", "p", "--row=2")[0]
    Path("p").write_text("x,y\n1,low\n5,high\n")
    rows = read_held_out("p", load("m").schema, parsed(), model=load("m"))
    assert load("m").predict(rows.X).tolist() == ["low", "high"]
    Path("p").write_text("a\np\n")
    assert "no column 'x'" in sapwood("predict", "m", "p", status=1)[1]


def test_a_model_keeps_the_identifier_that_it_has(sapwood, answers):
    table = "id,x,y\n" + "".join(f"{k},1,{'ab'[k // 6]}\n" for k in range(12))
    Path("t.csv").write_text(table)
    sapwood("train", "t.csv", "--numeric=id", "-o", "m")
    assert answers(table) == ["a"] * 6 + ["b"] * 6


def test_labels_that_are_written_in_another_way(sapwood, answers):
    answers(TABLE)
    Path("p").write_text(re.sub("(low|high)", r"\1.", TABLE))
    out, err = sapwood("evaluate", "m", "p")
    assert "Accuracy: 100.00%" in out
    assert "'low.' is read as 'low'" in err
    Path("p").write_text(TABLE.replace("low", "L").replace("high", "H"))
    assert "knows none of the labels" in sapwood("evaluate", "m", "p", status=1)[1]
    assert "accuracy" not in sapwood("predict", "m", "p")[1]


def test_one_error_names_every_stray_word_and_its_advice_works(sapwood):
    words = ["-", "n.a.", "none", "it's gone", "tbd"]
    rows = [[str(k / 4)] * 5 for k in range(30)] + [words, ["NA"] * 5]
    Path("t.csv").write_text("a,b,c,d,e,y\n" + "".join(",".join(row) + ",p\n" for row in rows))
    error = sapwood("train", "t.csv", status=1)[1]
    assert re.findall("line 32, column '(.)'", error) == list("abcde")
    gaps, categories = re.search("give (.*) if such cells are gaps, or (.*) for", error).groups()
    assert "5 numeric" in sapwood("train", "t.csv", *shlex.split(gaps))[1]
    assert "5 nominal" in sapwood("train", "t.csv", *shlex.split(categories))[1]


def test_the_sheet_that_has_the_columns(sapwood, answers):
    book = openpyxl.Workbook()
    for row in [["column", "meaning"], ["x", "a size"], ["y", "the label"]]:
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for line in TABLE.splitlines():
        sheet.append(line.split(","))
    book.save("t.xlsx")
    assert "read the sheet 'Data'" in sapwood("train", "t.xlsx", "--target=y", "-o", "m")[1]
    assert answers(Path("t.xlsx").read_bytes()) == ["low", "high"] * 3


def test_a_model_of_a_file_with_no_header(sapwood, answers):
    table = "1.5,2.5,a\n1.6,2.7,a\n8.5,2.1,b\n"
    Path("t.data").write_text(table)
    assert "--header-line 1" in sapwood("train", "t.data", "--model=id3", "-o", "m")[1]
    assert answers(table) == ["a", "a", "b"]
    assert answers("8.5,2.1\n") == ["b"]
    assert answers("column 2,column 1\n2.1,8.5\n") == ["b"]


def test_feather_with_a_dictionary_of_integers(sapwood, answers):
    frame = pd.DataFrame({"k": pd.Categorical([7, 3] * 3, [7, 5, 3]), "y": ["a", "b"] * 3})
    frame.to_feather("t.feather")
    sapwood("train", "t.feather", "-o", "m")
    assert load("m").predict(pd.read_feather("t.feather")).tolist() == frame.y.tolist()
    assert answers(Path("t.feather").read_bytes()) == answers(frame.to_csv()) == frame.y.tolist()


@pytest.mark.parametrize(
    ("declared", "flags", "expected"),
    [("integer", [], True), ("{1,2}", [], False), ("real", ["--nominal=y"], False)],
)
def test_whether_the_target_is_declared_numeric(tmp_path, declared, flags, expected):
    arff, parquet = tmp_path / "t.arff", tmp_path / "t.parquet"
    arff.write_text(f"@relation r\n@attribute x real\n@attribute y {declared}\n@data\n1,1\n2,2\n")
    assert read_training(str(arff), parsed(*flags)).is_declared_numeric is expected
    pd.DataFrame({"x": [1, 2], "y": [1, 2]}).to_parquet(parquet)
    assert not read_training(str(parquet), parsed(*flags)).is_declared_numeric
