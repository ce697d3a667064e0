"""Files that were once misread, slow or refused: each is read rightly, or the caller is told."""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_files import cells, notes_allowed, read  # noqa: F401

from sapwood import DataWarning, read_table
from sapwood.data.files import _column_groups, _csv, _source

# ruff: noqa: F811

PLAIN = b"x,y\n1,a\n2,b\n"


def workbook(rows, change=lambda sheet: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content)
    return content.getvalue()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Report\n\nx,y\n1,a\n", "skipped 'Report' and all above line 3; see header_line"),
        ("x,y\n1,a\n,\n2,b\n", "skipped 1 empty row, from line 3; see keep_empty_rows"),
        ("x,y\n1,a\nx,y\n2,b\n", "skipped the header again on line 3"),
        ("x,y\nZürich,1\n".encode("cp1252"), "took the text for cp1252; see encoding"),
    ],
)
def test_python_is_told_what_was_skipped_or_guessed(read, content, note):
    with pytest.warns(DataWarning, match=note) as caught:
        read(content)
    assert not any("--" in str(warning.message) for warning in caught)


@notes_allowed
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_short_files_in_common_encodings(read, encoding):
    rng = np.random.default_rng(0)
    words = ["café", "Zürich", "São Paulo", "Málaga", "Köln", "Besançon", "Århus", "Straße"]
    for n_rows in [1, 2, 3, 5, 40] * 6:
        rows = [[k, str(word)] for k, word in enumerate(rng.choice(words, n_rows))]
        text = "x,y\n" + "".join(f"{k},{word}\n" for k, word in rows)
        assert cells(read(text.encode(encoding))) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("n_bytes", [60, 64, 68, 72])
def test_the_sample_may_end_inside_a_character(read, monkeypatch, encoding, n_bytes):
    monkeypatch.setattr(_source, "_HEAD_BYTES", n_bytes)
    assert cells(read(("x,y\n" + "1,é😀北\n" * 30).encode(encoding))) == [[1, "é😀北"]] * 30


@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        ("h,w,kind\ns1,p,i,a\ns2,q,j,b\ns3,r,k,b\n", ["h", "w", "kind"], ["p", "i", "a"]),
        ('"h"\t"y"\n"1"\t2.5\t"a"\n"2"\t3\t"b"\n"3"\t4\t"b"\n', ["h", "y"], [2.5, "a"]),
        ("mpg;am\nMazda RX4;21,5;1\nFiat;22;0\nValiant;18;0\n", ["mpg", "am"], [21.5, 1]),
        # These first lines are titles.
        ("Made by,Ann\nname,n,y\nBo,1,a\nCy,2,b\nDi,3,b\n", ["name", "n", "y"], ["Bo", 1, "a"]),
        ("Things,2024\nname,c,y\nBo,p,a\nCy,q,b\nDi,p,b\n", ["name", "c", "y"], ["Bo", "p", "a"]),
    ],
)
def test_r_leaves_out_the_header_of_its_row_names(read, content, names, first):
    with pytest.warns(DataWarning, match="as R writes it|all above line 2"):
        table = read(content)
    assert (list(table), cells(table)[0], len(table)) == (names, first, 3)


@pytest.mark.parametrize("word", ["Total", "Gesamt", "合計", ""])
@pytest.mark.parametrize("place", ["last", "first", "workbook"])
def test_a_row_of_totals_is_not_data(read, word, place):
    rng = np.random.default_rng(0)
    rows = [[f"r{k % 4}", int(rng.integers(1, 9)), rng.integers(9999) / 100] for k in range(100)]
    total = [word, sum(row[1] for row in rows), round(sum(row[2] for row in rows), 1)]
    lines = [
        ["region", "staff", "sales"],
        *([total, *rows] if place == "first" else [*rows, total]),
    ]
    text = "".join(";".join(map(str, line)).replace(".", ",") + "\n" for line in lines)
    with pytest.warns(
        DataWarning, match=f" {2 if place == 'first' else 102}, which has the totals"
    ):
        assert cells(read(workbook(lines) if place == "workbook" else text)) == rows


def test_a_row_that_happens_to_be_a_sum_stays(read):
    assert len(read("x,y\n1,a\n2,b\n3,c\n")) == 3
    assert len(read("x,y\n" + "1,a\n-1,b\n" * 20 + "1,a\n1,b\n")) == 42


def test_held_out_totals_are_not_scored(sapwood):
    rows = "x,y\n" + "".join(f"{k},{2 * k}\n" for k in range(10))
    Path("t.csv").write_text(rows)
    Path("u.csv").write_text(rows + "1,2\n46,92\n")
    out, err = sapwood("train", "t.csv", "--task=regression", "--test=u.csv")
    assert "Held-out error: 0 (root mean square over 11 rows" in out
    assert "skipped line 13, which has the totals" in err


def test_merged_cells_share_their_value(read):
    def merge(sheet):
        for cells_ in ("A1:C1", "A3:A4", "A5:B6"):
            sheet.merge_cells(cells_)

    rows = [["Title"], ["side", "c", "y"], ["north", "p", 1], [None, "q", 2], ["all", None, 3]]
    with pytest.warns(DataWarning, match="skipped 'Title'"):
        table = read(workbook([*rows, [None, None, 4]], merge))
    assert cells(table) == [
        ["north", "p", 1],
        ["north", "q", 2],
        ["all", "all", 3],
        ["all", "all", 4],
    ]


@pytest.mark.parametrize("saved", ["<v></v>", "<v>0</v>", ""])
def test_formulas_that_were_never_calculated(read, saved):
    book = zipfile.ZipFile(io.BytesIO(workbook([["x", "z", "y"], [1, "=A2*2", "a"], [2, 4, "b"]])))

    def with_value(value):
        pages = {name: book.read(name).decode() for name in book.namelist()}
        return zipped(**{n: re.sub("<v ?/>|<v></v>", value, page) for n, page in pages.items()})

    with pytest.raises(ValueError, match="no saved value for the formula in 'B2'"):
        read(with_value(saved))
    assert cells(read(with_value("<v>2</v>"))) == [[1, 2, "a"], [2, 4, "b"]]


@pytest.mark.parametrize("cell", ["A1048576", "XFD3", "XFD1048576"])
def test_a_stray_space_far_from_a_workbooks_table(read, cell):
    rows = [[k, "ab"[k % 2]] for k in range(50)]
    content = workbook([["x", "y"], *rows], lambda sheet: sheet.__setitem__(cell, " "))
    if cell == "XFD1048576":
        with pytest.raises(ValueError, match=f"cell {cell} is too far"):
            read(content)
    else:
        assert cells(read(content)) == rows


@pytest.mark.parametrize("n_before", [0, 900])
def test_quotes_escaped_by_a_backslash(read, monkeypatch, n_before):
    monkeypatch.setattr(_csv, "PART_CHARACTERS", 500)
    lines = [r'1,"12\" pan",a', r'2,"\"a\", \\b\"",b', r'3,"C:\dir\",a']
    table = read("n,t,y\n" + "0,w,a\n" * n_before + "\n".join(lines) + "\n0,w,a" * n_before)
    assert table.t[n_before:][:3].tolist() == ['12" pan', '"a", \\b"', "C:\\dir\\"]


@pytest.mark.parametrize("n_before", [0, 5, 300])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_very_long_cell(read, n_before, quote):
    limit, long = csv.field_size_limit(), "w" * 140_000
    table = read("t,y\n" + "a,1\n" * n_before + f"{quote}{long}{quote},2\n")
    assert cells(table)[-1] == [long, 2]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("a|b,1,2\nc|d,3,4\n", [["a|b", 1, 2], ["c|d", 3, 4]]),
        ("a, b|1\nc|2\nd|3\n", [["a, b", 1], ["c", 2], ["d", 3]]),
        ('"a;b",1\n"c;d",2\n', [["a;b", 1], ["c;d", 2]]),
    ],
)
def test_the_separator_gives_the_most_even_rows(read, content, expected):
    assert cells(read(content, header=False)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_a_wide_table_reads_as_it_would_column_by_column(read, monkeypatch, seed):
    rng, mark = np.random.default_rng(seed), ".,"[seed % 2]
    numbers = ["0", "7", "-12", "1234", f"0{mark}5", f"2{mark}25", "", "NA", "?"]
    numbers += [f"1{mark}200"] if seed % 4 != 1 else []
    odd = ["007", "1e3", "5%", "2024-01-31", "1.200", "1,5", "inf", "08:30"]
    words = ["ab", "AB", "c d", "", "NA", "None"]
    columns = []
    for _ in range(120):
        pool = [numbers, words, odd + numbers + words][rng.choice(3, p=[0.7, 0.29, 0.01])]
        columns.append(rng.choice(rng.choice(pool, 2), 6))
    rows = [[f"c{j}" for j in range(120)], *zip(*columns, strict=True)]

    def outcome():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                table = read("".join(";".join(row) + "\n" for row in rows))
            except ValueError:
                return None
        doubts = {str(w.message) for w in caught if "has both" in str(w.message)}
        return list(table), cells(table), list(table.dtypes), doubts

    together = outcome()
    monkeypatch.setattr(_column_groups, "_MIN_COLUMNS", 10**6)
    assert together == outcome()
    assert together or seed > 2


def test_a_fault_in_a_wide_table_is_placed(read):
    rows = [[f"c{j}" for j in range(90)], *([["1.5"] * 90] * 3)]
    with pytest.raises(ValueError, match=r"line 2, column 'c0': '1\.5'"):
        read("".join(";".join(row) + "\n" for row in rows), decimal=",")
    rows[2] = [*["1.5"] * 70, "2,5", *["1.5"] * 19]
    with pytest.raises(ValueError, match=r"line [23], column 'c70'"):
        read("".join(";".join(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.bz2", bz2.compress(PLAIN)),
        ("t.csv.xz", lzma.compress(PLAIN)),
        ("t.csv.zip", zipped(**{"d/t.csv": PLAIN, "__MACOSX/d/._t.csv": "x"})),
        ("no-suffix", gzip.compress(PLAIN, mtime=0)),
    ],
)
def test_compressed_files(read, name, content):
    assert cells(read(content, name)) == [[1, "a"], [2, "b"]]
    with pytest.raises(ValueError, match="not a whole"):
        read(content[:-15], name)


@pytest.mark.parametrize("packing", [".gz", ".bz2", ".xz", ".zip"])
@pytest.mark.parametrize(
    "name", ["t.parquet", "t.feather", "t.xlsx", "t.arff", "t.data", "t.names"]
)
def test_every_format_may_be_compressed(tmp_path, name, packing):
    frame = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]})
    frame.to_feather(feather := io.BytesIO())
    files = {
        "t.parquet": frame.to_parquet(),
        "t.feather": feather.getvalue(),
        "t.xlsx": workbook([["x", "y"], [1, "a"], [2, "b"]]),
        "t.arff": b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,b\n",
        "t.data": b"1,a\n2,b\n",
        "t.names": b"a, b.\nx: continuous.\n",
    }
    module = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(packing)
    for file, content in files.items():
        packed = module.compress(content) if module else zipped(**{file: content})
        (tmp_path / (file + packing)).write_bytes(packed)
    assert cells(pd.concat(read_table(tmp_path / (name + packing)), axis=1)) == cells(frame)


def test_a_zip_of_several_files_names_them(read):
    with pytest.raises(ValueError, match="one file, not 'a', 'b'"):
        read(zipped(a=PLAIN, b=PLAIN), "t.zip")


def test_arrows_formats_keep_their_types(tmp_path):
    frame = pd.DataFrame({"part": ["p", "p", "q"], "on": [True, False, True], "y": [1.5, 2, 3]})
    frame.to_feather(tmp_path / "feather")
    frame.to_parquet(tmp_path / "parquet")
    frame.to_parquet(tmp_path / "folder", partition_cols=["part"])
    (tmp_path / "folder" / "_SUCCESS").touch()
    for name in ("feather", "parquet", "folder"):
        X, y = read_table(tmp_path / name)
        assert (cells(X), X.on.dtype, y.tolist()) == (
            cells(frame[["part", "on"]]),
            bool,
            [1.5, 2, 3],
        )
    pd.DataFrame({"on": [True, None], "y": [False, True]}).to_parquet(tmp_path / "gaps")
    assert cells(pd.concat(read_table(tmp_path / "gaps"), axis=1)) == [[True, False], [None, True]]


def test_int96_times_beyond_nanoseconds(tmp_path):
    days = [dt.datetime(9999, 12, 31), dt.datetime(1500, 1, 1)]
    (tmp_path / "d").mkdir()
    table = pa.table({"day": days, "y": [0, 1]})
    pq.write_table(
        table, tmp_path / "d/t", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table(tmp_path / "d/t")[0].day.tolist() == days
    assert read_table(tmp_path / "d")[0].day.tolist() == days


@pytest.mark.parametrize(
    ("text", "microseconds"), [("5", 5000), ("50", 50_000), ("05", 5000), ("500", 500_000)]
)
def test_arff_counts_milliseconds_as_weka_does(read, text, microseconds):
    header = "@relation r\n@attribute t date 'yyyy ss.S'\n@attribute y real\n@data\n"
    assert read(header + f"'2024 07.{text}',1\n", "t.arff").t[0].microsecond == microseconds


def test_several_entries_on_a_line_of_a_names_file(tmp_path):
    (tmp_path / "t.names").write_text(
        "yes, no. hours: continuous. shift: day, night.\nNo. of town: St. Louis, Rome.\n"
    )
    (tmp_path / "t.data").write_text("1.5,night,St. Louis,yes\n")
    X, y = read_table(tmp_path / "t.data")
    assert X.to_dict("records") == [{"hours": 1.5, "shift": "night", "No. of town": "St. Louis"}]
    assert list(y.cat.categories) == ["yes", "no"]


@pytest.mark.parametrize(
    "names", ["1. Title: Plants\n\n2. Sources:\n  (a) Fisher\n", "Plants\n", None]
)
@pytest.mark.parametrize("name", ["t.data", "t.csv"])
def test_a_table_with_no_header(sapwood, names, name):
    Path(name).write_text("1,1,a\n3,4,b\n")
    if names:
        Path("t.names").write_text(names)
    out, err = sapwood("train", name)
    assert "found no header" in err
    assert "read 2 rows of 2 features" in err
    assert sapwood("train", name, "--no-header")[0] == out


@pytest.mark.parametrize(
    ("name", "content", "form"),
    [
        ("t.txt", "+1 1:0.5 7:1\n-1 2:1e-3\n", "LIBSVM"),
        ("t.dat", "@relation r\n@attribute a real [0, 1]\n@inputs a\n@outputs a\n@data\n", "KEEL"),
        ("t.tab", "a\tb\ty\ncontinuous\tstring\tno yes\n\tmeta\tclass\n1\tp\tno\n", "Orange"),
        ("t.tab", "a\ty\nc\td\n\tclass\n1\tno\n", "Orange"),
        ("t.names", "sick.\nage: continuous.\nsick: yes, no.\n", r"C5\.0"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, form):
    (tmp_path / name).write_text(content)
    (tmp_path / "t.data").write_text("1,yes\n")
    with pytest.raises(ValueError, match=form):
        read_table(tmp_path / name)


def test_rows_with_no_label_and_empty_rows(tmp_path):
    (tmp_path / "t.csv").write_text("x,z\n1,a\n,\n2,b\n")
    X, y = read_table(tmp_path / "t.csv", False, keep_empty_rows=True)
    assert (cells(X), y) == ([[1, "a"], [None, None], [2, "b"]], None)
    (tmp_path / "t.csv").write_text("x\n1\n")
    with pytest.raises(ValueError, match="target=False"):
        read_table(tmp_path / "t.csv")
    assert cells(read_table(tmp_path / "t.csv", target=False)[0]) == [[1]]
