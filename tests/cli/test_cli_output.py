"""What the commands write: the format that a name promises, decimal marks, and memory."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sapwood.cli._tables import ArrowWriter, TableWriter

EXPECTED = {"prediction": [7, 8, 8], "p(7)": [1.0, 0.0, 0.0], "p(8)": [0.0, 1.0, 1.0]}
READERS = {
    "csv": pd.read_csv,
    "txt": pd.read_csv,
    "TSV": lambda file: pd.read_csv(file, sep="\t"),
    "json": lambda file: pd.DataFrame(json.load(file)),
    "jsonl": lambda file: pd.DataFrame(map(json.loads, file)),
    "parquet": pd.read_parquet,
    "feather": lambda file: pa.ipc.open_file(file).read_pandas(),
    "arrow": lambda file: pa.ipc.open_file(file).read_pandas(),
}
UNPACK = {"": bytes, ".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}


@pytest.fixture
def trained(sapwood):
    Path("t.csv").write_text("id,x,y\na,1,7\nb,2,8\nc,3,8\n")
    sapwood("train", "t.csv", "--model", "id5r", "--ignore", "id", "-o", "m")
    return sapwood


@pytest.mark.parametrize("suffix", READERS)
def test_predict_writes_what_the_name_says(trained, suffix, monkeypatch):
    monkeypatch.setattr(TableWriter, "slice_cells", 4)
    monkeypatch.setattr(ArrowWriter, "slice_cells", 4)
    for packing, unpack in UNPACK.items():
        path = Path(f"p.{suffix}{packing}")
        _, err = trained("predict", "m", "t.csv", "--probabilities", "--keep", "id", "-o", path)
        table = READERS[suffix](io.BytesIO(unpack(path.read_bytes())))
        assert table.to_dict("list") == EXPECTED | {"id": ["a", "b", "c"]}
        assert [dtype.kind for dtype in table.dtypes[:3]] == ["i", "f", "f"]
        assert "0 errors in 3 rows" in err


def test_kept_columns_of_parquet_keep_their_values(trained, monkeypatch):
    monkeypatch.setattr(ArrowWriter, "slice_cells", 2)
    when = pa.array([1, None, 2**60 + 1], pa.timestamp("ns"))
    table = pa.table({"x": [1, 2, 3], "id": [2**60 + 1, None, 3], "t": when, "z": [None, 0.5, 1]})
    pq.write_table(table, "in.parquet")
    trained("predict", "m", "in.parquet", "--probabilities", "--keep", "id,t,z", "-o", "p.parquet")
    assert pq.read_table("p.parquet").select(["id", "t", "z"]) == table.select(["id", "t", "z"])


def test_the_json_flag_writes_lines_under_either_name(trained):
    trained("predict", "m", "t.csv", "--json", "-o", "p.json")
    assert Path("p.json").read_text().splitlines()[0] == '{"prediction": 7}'


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict m absent.csv -o p.xlsx", "does not write xlsx"),
        ("predict m absent.csv -o p.csv.zip", "does not write zip"),
        ("predict m absent.csv -o p.pkl", "does not write pkl"),
        ("predict m absent.csv --json -o p.parquet", "--json does not go with"),
        ("predict m absent.csv --match-input --json", "--match-input is for CSV"),
        ("predict m absent.csv -o p.csv", "'absent.csv'"),
        ("predict m . -o p.csv", "inside the input folder"),
        ("train absent.csv -o tree.PNG", "sapwood export"),
        ("train absent.csv -o tree.onnx", "sapwood export"),
        ("train absent.csv -o m.gz", "sapwood export"),
        ("update m t.csv -o tree.json", "sapwood export"),
        ("update absent t.csv", "No such file"),
        ("update t.csv m", "not a sapwood model"),
        ("update m absent.csv -o new", "No such file"),
        ("export m --format sql -o tree.png", "does not go with"),
        ("export m --format csv -o rules.xlsx", "does not write xlsx"),
        ("compare absent.csv --chart c.jpg", "suffix"),
    ],
)
def test_a_refused_command_leaves_no_file(trained, command, message):
    assert message in trained(*command.split(), status=1)[1]
    assert sorted(os.listdir()) == ["m", "t.csv"]


def test_other_names_take_a_model_and_exports_are_compressed(trained):
    for name in ("m.pkl", "m.model", "m.bin"):
        trained("train", "t.csv", "-o", name)
    trained("export", "m", "-o", "m.sql.gz")
    text = gzip.decompress(Path("m.sql.gz").read_bytes()).decode()
    assert text == trained("export", "m", "--format", "sql")[0]


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_standard_output_by_name_is_appended_to(trained):
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        command = [sys.executable, "-m", "sapwood", "predict", "m", "t.csv", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, stderr=subprocess.PIPE, check=True)
    assert Path("log").read_text().split() == ["earlier", "prediction", "7", "8", "8"]


def test_a_row_has_one_decimal_mark(sapwood):
    Path("t.csv").write_text(
        "x;sum;rate;host;y\n-1,5;1.234,5;0.25;192.168.100.200;-0,5\n2,5;1.200;1.125;a, b;2,5\n"
    )
    sapwood("train", "t.csv", "--pruner", "none", "--ignore", "sum,rate,host", "-o", "m")
    command = ("predict", "m", "t.csv", "--keep", "x,sum,rate,host")
    assert sapwood(*command)[0].splitlines()[1:] == [
        "-0.5,-1.5,1234.5,0.25,192.168.100.200",
        '2.5,2.5,1200,1.125,"a, b"',
    ]
    assert sapwood(*command, "--match-input")[0].splitlines() == [
        "prediction;x;sum;rate;host",
        "-0,5;-1,5;1.234,5;0,25;192.168.100.200",
        "2,5;2,5;1.200;1,125;a, b",
    ]


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ("1;2,5", "", '7,"2,5"'),
        ("1;2,5", "--probabilities", "7,1.0,0.0,2.5"),
        ("1;2,5", "--probabilities --match-input", "7;1,0;0,0;2,5"),
        ("1;2.5", "--probabilities --match-input", "7;1.0;0.0;2.5"),
        ("0.5;a", "--probabilities --match-input", "7;1.0;0.0;a"),
        ("0.5;1,200", "--probabilities", '7,1.0,0.0,"1,200"'),
        ("0,5;1,200", "--probabilities", "7,1.0,0.0,1.200"),
    ],
)
def test_the_decimal_mark_comes_from_features_or_kept_cells(trained, row, options, expected):
    Path("new.csv").write_text(f"x;k\n{row}\n{row}\n")
    out, _ = trained("predict", "m", "new.csv", "--keep", "k", *options.split())
    assert out.splitlines()[1] == expected


@pytest.mark.parametrize(
    "command",
    [
        "predict m big.csv -o p.csv",
        "predict m big.csv --probabilities -o p.parquet",
        "evaluate m big.csv",
        "train t.csv --model cart --test big.csv",
    ],
)
def test_memory_does_not_grow_as_rows_times_classes(sapwood, command, monkeypatch):
    monkeypatch.setattr(ArrowWriter, "slice_cells", 1 << 22)
    rows = "".join(f"{i},c{i}\n" for i in range(1000))
    Path("t.csv").write_text("x,y\n" + rows)
    Path("big.csv").write_text("x,y\n" + rows * 40)
    sapwood("train", "t.csv", "--model", "cart", "--max-depth", 4, "-o", "m")
    tracemalloc.start()
    try:
        sapwood(*command.split())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40_000 * 1000 * 8 / 2
