"""The commands as parts of a pipeline: standard input, streaming, kept columns and JSON."""

import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sapwood import ID3Classifier, load, read_table
from sapwood.data.files import _csv

EXAMPLE = Path(__file__).parents[2] / "examples" / "tennis.csv"


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet"])
def test_standard_input(sapwood, monkeypatch, form):
    X, y = read_table(EXAMPLE)
    content = {
        "csv": EXAMPLE.read_bytes(),
        "gzip": gzip.compress(EXAMPLE.read_bytes()),
        "parquet": X.assign(play=y).to_parquet(),
    }[form]
    expected = sapwood("train", EXAMPLE, "-o", "m")[0]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert sapwood("train", "-")[0] == expected
    command = [sys.executable, "-m", "sapwood", "predict", "m", "-"]
    answers = subprocess.run(command, input=content, capture_output=True, check=True).stdout
    assert answers.decode().split() == ["prediction", *y]


def test_train_says_what_it_read(sapwood):
    Path("t.csv").write_bytes(
        "Café\nn;word;day;y\n1,5;a;31.01.2024;p\n;b;01.02.2024;q\n2;a;;\n".encode("cp1252")
    )
    assert sapwood("train", "t.csv")[1].splitlines()[:-1] == [
        "sapwood: took the text for cp1252; see --encoding",
        "sapwood: skipped 'Café' and all above line 2; see --header-line",
        "sapwood: dropped 1 row with no 'y'",
        "sapwood: read 2 rows of 3 features, with 1 missing cell; the target is 'y'",
        "sapwood: 1 numeric: 'n'; 1 nominal: 'word'; 1 date: 'day'",
    ]


def test_predict_streams_in_order_and_keeps_columns(sapwood, monkeypatch):
    Path("t.csv").write_text(
        "x;day;y\n0,5;2024-01-05;low\n1,5;2024-01-05;high\n9;2024-01-05;high\n"
    )
    sapwood("train", "t.csv", "--model=id3", "-o", "m")
    monkeypatch.setattr(_csv, "PART_CHARACTERS", 500)
    # Only the first rows show the decimal mark and the order of the dates.
    rows = [
        "=cmd;0,5;13/01/2024",
        *(f"{k:05};{'1,200' if k % 3 else '0'};01/02/2024" for k in range(900)),
    ]
    Path("p.csv").write_text("\n".join(["ID;X;Day", *rows]))
    expected = [f"{'high' if k % 3 else 'low'},{k:05}" for k in range(900)]
    assert sapwood("predict", "m", "p.csv", "--keep=id")[0].split() == [
        "prediction,ID",
        "low,'=cmd",
        *expected,
    ]
    assert sapwood("predict", "m", "p.csv", "--keep=id", "--raw")[0].split()[1] == "low,=cmd"
    first = sapwood("predict", "m", "p.csv", "--keep=id", "--json", "--probabilities")[
        0
    ].splitlines()[0]
    assert json.loads(first) == {"prediction": "low", "p(high)": 0, "p(low)": 1, "ID": "=cmd"}
    Path("p.csv").write_text("\n".join(["ID;X;Day", *rows, "z;many;"]))
    assert "line 903, column 'X'" in sapwood("predict", "m", "p.csv", "-o", "out", status=1)[1]
    assert not Path("out").exists()


def test_the_model_decides_how_a_file_is_read(sapwood):
    Path("t.csv").write_text(
        "zip,ok,n,y\n007,true,-999,a\n010,true,1,b\n010,false,1,c\n010,true,-999,d\n"
    )
    sapwood("train", "t.csv", "--model=id5r", "--missing-values=-999", "-o", "m")
    Path("p.csv").write_text("zip,ok,n\n7,TRUE,-999\n10,FALSE,1\n")
    out, err = sapwood("predict", "m", "p.csv")
    assert out.split()[1:] == ["a", "c"]
    assert "'7' is read as '007'" in err
    assert json.loads(sapwood("update", "m", "t.csv", "--forget", "--json")[0]) == {
        "forgot": 4,
        "rows": 0,
    }


@pytest.mark.parametrize("model", ["id3", "id5r"])
def test_a_model_remembers_how_its_numbers_and_dates_were_written(sapwood, model):
    Path("t.csv").write_text("x\tday\ty\n1.200\t24/02/01\ta\n0,5\t24/02/01\tb\n0,5\t13/02/01\tc\n")
    sapwood("train", "t.csv", "--date-order=ymd", f"--model={model}", "-o", "m")
    Path("p.csv").write_text("x\tday\n1.200\t24/02/01\n")
    assert "'1.200' could have a thousands mark" in sapwood("predict", "m", "p.csv", status=1)[1]
    assert sapwood("predict", "m", "p.csv", "--decimal=,")[0].split()[1:] == ["a"]
    Path("p.csv").write_text("x,day\n0.5,24/02/01\n1.200,2013-02-01\n")
    assert sapwood("predict", "m", "p.csv")[0].split()[1:] == ["b", "c"]


def test_no_header(sapwood):
    Path("t.csv").write_text("a,1.5,2\nb,2.5,2\n")
    sapwood("train", "t.csv", "--no-header", "--target=1", "--model=id3", "-o", "m")
    Path("p.csv").write_text("2.5,2\n")
    assert sapwood("predict", "m", "t.csv", "--no-header")[0].split()[1:] == ["a", "b"]
    assert sapwood("predict", "m", "p.csv", "--no-header")[0].split()[1:] == ["b"]


@pytest.fixture
def predict(sapwood):
    def predict(content, *options, status=0):
        Path("p").write_bytes(content.encode() if isinstance(content, str) else content)
        return sapwood("predict", "m", "p", *options, status=status)

    return predict


def train(sapwood, content, *options):
    Path("t.csv").write_text(content)
    sapwood("train", "t.csv", "--model=id3", "-o", "m", *options)


def test_empty_cells_at_the_edges_of_a_file_with_no_header(sapwood, predict):
    train(sapwood, "9,1,p,a\n8,1,p,a\n7,5,p,b\n", "--no-header", "--ignore=1")
    assert predict("9,1,\n1,5,\n", "--no-header")[0].split()[1:] == ["a", "b"]
    assert predict("5,\n", "--no-header")[0].split()[1:] == ["b"]
    assert predict(",\n5,p\n", "--no-header")[0].split()[1:] == ["a", "b"]
    assert predict(",\n5,p\n", "--no-header", "--keep-empty-rows")[0].split()[1:] == ["a", "b"]


def test_no_row_is_skipped_without_a_word(sapwood, predict):
    train(sapwood, "x,y\n1,a\n1,a\n5,b\n")
    assert predict("x\n5\n\n5\n")[0].split()[1:] == ["b", "a", "b"]
    assert predict("x\n5\n5\n\n", "--keep-empty-rows")[0].split()[1:] == ["b", "b", "a"]
    assert predict("x,z\n" + "1,2\nx,z\n" * 6 + "5,2\n,\n")[1].splitlines() == [
        "sapwood: skipped the header again on line 3, and 5 more times",
        "sapwood: skipped 1 empty row, from line 15; see --keep-empty-rows",
    ]


def test_a_model_of_an_array_takes_neither_a_row_nor_an_index_amiss(predict):
    ID3Classifier().fit(np.array([[1, 9], [5, 9.0]]), ["a", "b"]).model_.save("m")
    assert predict("1,9\n5,8\n")[0].split()[1:] == ["a", "b"]
    assert predict(pd.DataFrame([[5, 9], [1, 9]]).to_csv())[0].split()[1:] == ["b", "a"]


def test_a_column_that_was_empty_in_training_may_have_text(sapwood, predict):
    train(sapwood, "x,remark,y\n1,,a\n5,,b\n")
    assert predict("x,remark\n5,late\n1,7\n")[0].split()[1:] == ["b", "a"]


@pytest.mark.parametrize(
    ("known", "early", "late", "option"),
    [
        ("1,2", "1.200\t3", "1.200\t0,5", "--decimal"),
        ("2024-01-01,2024-01-01", "01/02/2024\t13/02/2024", "01/13/2024\t", "--date-order"),
    ],
)
def test_a_late_row_that_belies_how_early_ones_were_read(
    sapwood, predict, monkeypatch, known, early, late, option
):
    train(sapwood, f"u,v,y\n{known},a\n")
    monkeypatch.setattr(_csv, "PART_CHARACTERS", 500)
    error = predict("\n".join(["u\tv", *[early] * 400, late]), status=1)[1]
    assert "line 402" in error
    assert option in error


def test_any_column_can_be_kept(sapwood, predict):
    train(sapwood, "x,y\n1,a\n5,b\n")
    frame = pd.DataFrame({"x": [1, 5], "tags": [[1], []], "note": ["p\rq", "r"]})
    out = predict(frame.to_parquet(), "--keep=tags,note")[0]
    rows = list(csv.reader(io.StringIO(out, newline="")))
    assert rows[1:] == [["a", "[1]", "p\rq"], ["b", "[]", "r"]]


def test_arff_weights_count(sapwood):
    Path("t.arff").write_text(
        "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n1,a\n1,b,{5}\n"
    )
    sapwood("train", "t.arff", "-o", "m")
    assert load("m").nodes.counts.tolist() == [[2, 5]]


def test_json_results(sapwood):
    def result(*arguments):
        return json.loads(sapwood(*arguments, "--json")[0], parse_constant=pytest.fail)

    trained = result("train", EXAMPLE, "-o", "m")
    assert (trained["n_leaves"], trained["training"]) == (
        5,
        {"rows": 14, "errors": 0, "accuracy": 1},
    )
    assert result("evaluate", "m", EXAMPLE)["confusion"] == [
        {"true": "no", "predicted": "no", "rows": 5},
        {"true": "yes", "predicted": "yes", "rows": 9},
    ]
    assert result("compare", EXAMPLE, "--cv=2")[0]["pruner"] == "none"
    assert result("show", "m")["type"] == "tree"
    assert len(result("show", "m", "--rules")) == 5
    step = result("show", "m", "--explain", EXAMPLE, "--row=1")["paths"][0]["steps"][0]
    assert step == {"condition": "outlook = sunny", "value": "sunny", "share": 1}


@pytest.mark.parametrize(
    "command", ["train", "predict", "update", "evaluate", "compare", "show", "export"]
)
def test_help_has_examples(sapwood, command):
    assert f"examples:\n  sapwood {command} " in sapwood(command, "--help")[0]


def test_only_workbooks_need_calamine(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,b\n")
    pd.read_csv(tmp_path / "t.csv").to_excel(tmp_path / "t.xlsx", index=False)
    # In the current folder, it stands before the real one.
    (tmp_path / "python_calamine.py").write_text("raise ImportError('DLL load failed')")

    def train(name):
        command = [sys.executable, "-m", "sapwood", "train", name]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert train("t.csv").returncode == 0
    refused = train("t.xlsx")
    assert (refused.returncode, refused.stderr) == (
        1,
        "sapwood: error: Reading a workbook needs python-calamine, which cannot be loaded (DLL "
        "load failed). Install it again, or save the sheet as CSV.\n",
    )
