"""`read_table` on every format."""

import csv
import datetime as dt
import gzip
import io
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sapwood import read_table
from sapwood.data.files import _csv

CLEAN = 'size,"name, full",day,label\n1.5,a b,2024-01-31,yes\n,"c;d",2024-02-01,no\n3,None,,no\n'
ARFF = """% a comment
@RELATION things
@attribute 'size in cm'\tinteger [1,10]
@attribute colour { red, 'light blue', green}
@attribute note string
@attribute class {z, a}
@data
1.5, 'light blue', 'NA', a
% another
?,red,'it\\'s',z
"""
NAMES = """| a comment
z,
  Don't play.   | the classes

size in  cm: continuous.
colour: red, light\\, blue,
        green
serial: ignore.
word: discrete 20.
"""
notes_allowed = pytest.mark.filterwarnings("ignore:Reading .*, sapwood :sapwood.DataWarning")
DATA = "|header\n1.5, light\\, blue, 7, b, Don't play.\n\n?,red,8,a,z| note\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / "table.names").write_text(NAMES)
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return pd.concat(read_table(tmp_path / name, **options), axis=1)

    return read


def cells(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n") + ",,,,,\n\n",
        "Things of 2024\n\n" + CLEAN,
        "Things, 2024\nExported by,Ann,,\n,,,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("a b", "a\xa0b"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("\n3,", "\n" + CLEAN.splitlines()[0] + "\n3,"),
        CLEAN.replace("2024-01-31", "31-Jan-24").replace("2024-02-01", "1-Feb-24"),
        CLEAN.replace("2024-01-31", "1/31/24 12:00 AM").replace("2024-02-01", "2/1/24 0:00"),
        CLEAN.replace("1.5,a b", " 1.5 , a b ").replace("\n,", "\nNA,"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", '"February 1, 2024"'),
        CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
        'size;name, full;day;label\n1,5;a b;31.01.2024;yes\n?;"c;d";01.02.2024;no\n3;None;;no\n',
        "size\tname, full\tday\tlabel\n1.5\ta b\t2024-01-31\tyes\n\tc;d\t2024-02-01\tno\n"
        "3\tNone\t\tno",
    ],
)
@pytest.mark.parametrize("name", ["table.csv", "TABLE.CSV.gz"])
@notes_allowed
def test_csv_as_people_save_it(read, content, name):
    table = read(content, name)
    assert list(table) == ["size", "name, full", "day", "label"]
    assert cells(table) == [
        [1.5, "a b", pd.Timestamp("2024-01-31"), "yes"],
        [None, "c;d", pd.Timestamp("2024-02-01"), "no"],
        [3, "None", None, "no"],
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("tags\ty\n['a','b']\tp\n", {"tags": "['a','b']", "y": "p"}),
        ("size (w,h);y\n1,5;p\n", {"size (w,h)": 1.5, "y": "p"}),
        ("title,y\na; 'b'; c,q\n", {"title": "a; 'b'; c", "y": "q"}),
        ('"a;b",y\n"two\nlines",q\n', {"a;b": "two\nlines", "y": "q"}),
        ("Report\na,y\n1,p,\n", {"a": 1, "y": "p"}),
        ("a,y\n1700000000000000001,99999999999999999999", {"a": 17 * 10**17 + 1, "y": 10**20 - 1}),
    ],
)
@notes_allowed
def test_awkward_cells(read, content, expected):
    assert read(content).to_dict("records") == [expected]


def test_arff_as_weka_allows_it(read):
    header = "@relation r\n@attribute a{p,q} % 5%\n@attribute b real\n@attribute c {x,'?'}\n@data\n"
    table = read(header + "q\t1\tx % note\np,2,'?',\n{1 7}\n{0 ?}\n", "table.arff")
    assert cells(table) == [["q", 1, "x"], ["p", 2, "?"], ["p", 7, "x"], [None, 0, "x"]]


def test_a_columns_kind_comes_from_all_of_it(read):
    table = read("a,zip,y\n" + "1,12345,0\n" * 30_000 + "1.5,01234,1\n")
    assert cells(table[-1:]) == [[1.5, "01234", 1]]


def test_na_is_missing_unless_kept(read):
    content = "region,y\nNA,yes\nEurope,None\n"
    with pytest.warns(UserWarning, match="'NA' counts as missing in 'region'"):
        assert cells(read(content)) == [[None, "yes"], ["Europe", "None"]]
    assert cells(read(content, missing_values=[])) == [["NA", "yes"], ["Europe", "None"]]


def test_columns_can_be_chosen(read):
    table = read(
        "id,Y,zip,code\n1,a,01,5\n", target="y", ignore=["id"], numeric="zip", nominal=["code"]
    )
    assert (list(table), cells(table)) == (["zip", "code", "Y"], [[1, "5", "a"]])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@notes_allowed
def test_encodings(read, encoding):
    content = "x,y\n" + "a,0\n" * 100_000 + "café €,1\n"
    assert cells(read(content.encode(encoding))[-1:]) == [["café €", 1]]


def test_another_encoding_can_be_named(read):
    assert cells(read("x,y\nŁódź,1\n".encode("cp1250"), encoding="cp1250")) == [["Łódź", 1]]
    with pytest.raises(ValueError, match=r"not utf-8 text.*encoding="):
        read("x,y\né,1\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("name", ["table.arff", "table.arff.gz", "no-suffix"])
def test_arff(read, name):
    table = read(ARFF.replace("\n", "\r\n"), name)
    assert list(table) == ["size in cm", "colour", "note", "class"]
    assert cells(table) == [[1.5, "light blue", "NA", "a"], [None, "red", "it's", "z"]]
    assert list(table["colour"].cat.categories) == ["red", "light blue", "green"]
    assert list(table["class"].cat.categories) == ["z", "a"]


@pytest.mark.parametrize("name", ["table.data", "table.test.gz"])
def test_c45(read, name):
    table = read(DATA, name)
    assert list(table) == ["size in cm", "colour", "word", "class"]
    assert cells(table) == [[1.5, "light, blue", "b", "Don't play"], [None, "red", "a", "z"]]
    assert list(table["colour"].cat.categories) == ["red", "light, blue", "green"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", "a\n1\n", "at least one other"),
        ("t.csv", "a,a\n1,2\n", "more than one column is named 'a'"),
        ("t.csv", "a,b\n1,2\n1\n", "line 3 has 1 values, not 2"),
        ("t.csv", "a,b\n1,2\n1,2,3\n3,4\n", "line 3 has 3 values, not 2"),
        ("t.csv", 'a,b\n1,"x\n2,y\n3,5" nail\n4,z\n', "line 2 opens a quote"),
        ("t.csv", 'a,b\n1,"x\n2,y\n3,z\n', "line 2 opens a quote"),
        ("t.csv", "a,b\n1,x\n2,x\n3,x\nn.a.,y\n", "line 5, column 'a': 'n.a.' is not a number"),
        ("t.csv", "a,b\n€1,x\n$3,y\n", "'.3' is not in €"),
        ("t.csv", "a,b\n12%,x\n15,y\n", "'15' is not in %"),
        ("t.csv", 'a,b,c\n"1,2",0.5,x\n', "other columns a point"),
        ("t.csv", "a;b\n1,5;x\n2.5;y\n", "is not a number"),
        ("t.csv", "a,b,y,\n1,p,x,\n2,q, r,z,\n3,p,x,\n", "line 3 has 4 values, not 3"),
        (
            "t.csv",
            "a,b\n24-01-15,x\n24-02-03,y\n",
            "line 2.*'24-01-15'.*date_order='dmy' or .*'ymd'",
        ),
        ("t.csv", "a,b\n01.13.2024,x\n", "date_order"),
        ("t.csv", "a,b\n13/01/2024,x\n01/13/2024,y\n", "line 3.*not a date in the order dmy"),
        ("t.csv", "\0\1\2" * 50, "not text"),
        ("t.parquet", "PAR1", "not Parquet"),
        ("t.csv", "a;b\n1.200;x\n", "'1.200' could have a thousands mark"),
        ("t.csv", "a;b\n1,200;x\n", "decimal=','"),
        ("t.csv", "a;b;c\n950;0,5;x\n1,710;2;y\n", "line 3.*'1,710' could have a thousands mark"),
        ("t.csv", "a,b\n1,x\n2,y\0\n" + "3,z\n" * 50, "NUL"),
        ("t.csv", "a,b\n01/02/2024,x\n", "day or its month first"),
        ("t.csv", "a,b\n2024-02-30,x\n", "not a date"),
        ("t.xlsx", "PK", "not a whole workbook"),
        ("t.arff", "a,b\n", "line 1 is not a whole @relation"),
        ("t.arff", ARFF + "1,pink,x,a\n", "line 11, column 'colour': 'pink'"),
        ("t.arff", ARFF + "1,red,'x,a\n", "line 11 has a stray '"),
        ("t.arff", ARFF + "1,red,x,a,{2}\n", "return_weights=True"),
        ("t.arff", ARFF + "1,red,x,a,{-2}\n", "line 11 has '-2' for its weight"),
        ("t.arff", ARFF + "{9 1}\n", "line 11 has '9' for the position"),
        ("table.data", DATA + "1,pink,9,a,z\n", "line 5, column 'colour': 'pink'"),
        ("table.data", DATA + "one,red,9,a,z\n", "'one' is not a number"),
        ("table.data", DATA + "1,red\n", "line 5 has 2 values, not 5"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2,x\n2.5,3,y\n",
        "?,Ann\n1,Bo\n",
        "NA,2.5,x\n1,3.5,y\n",
        "1,2,x\n5,3,y\n2,1,x\n",
        "1,2,3.5,0.5\n5,3,1,1\n",
        "2024-01-01,x\n2024-01-02,y\n",
        "Ann,p,x\nBo,q,x\nCy,p,y\n",
        "a,x\nb,y\na,y\nb,x\n",
    ],
)
def test_a_first_line_that_looks_like_data_is_data(read, content):
    with pytest.warns(UserWarning, match="found no header.*header_line=1"):
        table = read(content)
    assert table.equals(read(content, header=False))
    assert list(read(content, header_line=1)) == content.split()[0].split(",")


def test_a_cut_gzip_file(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read_table(tmp_path / "t.csv.gz")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.50", "7"], [1234.5, 7]),
        (["1.234,50", "7"], [1234.5, 7]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$3.10", "-$1,000", "($4)", "$ -2", "5"], [3.1, -1000, -4, -2, 5]),
        (["3,10 €", "\u22122 €", "7-"], [3.1, -2, -7]),
        (["7%", "-12.3 %", "0"], [0.07, -0.123, 0]),
        (["1,5E-3", "-inf", "+2"], [0.0015, -np.inf, 2]),
        (["1.0", "NAN", " 2"], [1, None, 2]),
        (["0x10", "1e", "1_000"], ["0x10", "1e", "1_000"]),
        (["0 days 01:00:00", "-1 days +23:00:00"], [pd.Timedelta("1h"), pd.Timedelta("-1h")]),
        (["15-01-24", "03-02-24"], [pd.Timestamp("2024-01-15"), pd.Timestamp("2024-02-03")]),
        (["9999-12-31 23:59:59.9999999"], [pd.Timestamp("9999-12-31 23:59:59.999999")]),
        (
            ["2024-01-31", "1500-01-01T02:00+02:00", "9999-12-31"],
            [pd.Timestamp(day) for day in ("2024-01-31", "1500-01-01", "9999-12-31")],
        ),
        (["1.2.3", "10.0.0.1"], ["1.2.3", "10.0.0.1"]),
        (["1:05 PM", "08:30:01"], [pd.Timedelta("13:05:00"), pd.Timedelta("08:30:01")]),
        (
            ["Wed, 31st January 2024 1:05 pm", "2024-01-31T14:05+01:00"],
            [pd.Timestamp("2024-01-31 13:05")] * 2,
        ),
    ],
)
def test_cells_as_spreadsheets_show_them(read, texts, expected):
    table = read("a\ty\n" + "".join(f"{text}\tx\n" for text in texts))
    assert [row[0] for row in cells(table)] == expected


def test_what_is_ambiguous_is_settled_by_the_file_or_by_an_option(read):
    assert cells(read("a;b;c\n1.200;0,5;x\n")) == [[1200, 0.5, "x"]]
    assert cells(read("a;b;c\n1,200;0,5;x\n")) == [[1.2, 0.5, "x"]]
    assert cells(read("a;b;c\n1,200;0.5;x\n")) == [[1200, 0.5, "x"]]
    assert cells(read("a;b\n1.200;x\n", decimal=".")) == [[1.2, "x"]]
    assert cells(read("a,b\n1.200,x\n", decimal=",")) == [[1200, "x"]]
    with pytest.warns(UserWarning, match="read with a thousands mark"):
        assert cells(read('a,b\n"1,200",x\n')) == [[1200, "x"]]
    february = pd.Timestamp("2024-02-01")
    assert cells(read("a,b,c\n01/02/2024,13/02/2024,x\n"))[0][0] == february
    for text, order in [("01/02/2024", "dmy"), ("02.01.2024", "mdy"), ("24/02/01", "ymd")]:
        assert cells(read(f"a,b\n{text},x\n", date_order=order)) == [[february, "x"]]
    assert cells(read("1.5,a\n2,b\n", header=False, target="1")) == [["a", 1.5], ["b", 2]]
    assert list(read("a,b\n3.5,y\n1,x\n", header_line=2)) == ["3.5", "y"]
    assert list(read("2019,2020,y\n5,9,x\n")) == ["2019", "2020", "y"]
    assert cells(read("a,y\n-999.0,x\n1.5,x\n", missing_values=["-999"])) == [
        [None, "x"],
        [1.5, "x"],
    ]


def test_doubts_are_voiced(read):
    with pytest.warns(UserWarning, match="both 'Yes' and 'yes'"):
        assert cells(read("a,y\n1,Yes\n2,yes\n")) == [[1, "Yes"], [2, "yes"]]
    with pytest.warns(UserWarning, match="'Source: us', on line 4, as a note"):
        assert cells(read("a,y\n1,x\n\nSource: us\n")) == [[1, "x"]]


@pytest.mark.parametrize("seed", range(40))
@notes_allowed
def test_long_files_read_as_the_csv_module_reads_them(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(_csv, "PART_CHARACTERS", int(rng.choice([30, 300, 3000])))
    words = ["w", "x y", "a,b", 'say "hi"', "two\nlines", '5" nail', "é"]
    rows = [
        [k / 4, *rng.choice(words, 2, p=[0.5, 0.44] + [0.012] * 5).tolist()] for k in range(700)
    ]
    text = io.StringIO()
    writer = csv.writer(text, quoting=[csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2])
    for row in [["n", "a", "y"], *rows]:
        writer.writerow([*row, *[""] * (seed % 3 == 0 or rng.random() < 0.005)])
        text.write(rng.choice(["", "\n", ",,\n", " \n", "n,a,y\n"], p=[0.98] + [0.005] * 4))
    text = text.getvalue().replace(',"', ', "') if seed % 5 == 0 else text.getvalue()
    assert cells(read(text)) == rows
    line = text.replace("\r", "").count("\n") + 1
    with pytest.raises(ValueError, match=f"line {line}, column 'n': 'many'"):
        read(text + "many,w,w\n" + "1,w,w\n" * 90)
    with pytest.raises(ValueError, match=f"line {line} opens a quote"):
        read(text + '1,w,"w\n' + "1,w,w\n" * 90)


@notes_allowed
def test_a_workbook(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        [None, "Things of 2024"],
        [],
        [None, "size ", "zip", "day", "at", "ok", "label"],
        [None, 1.234, "01234", dt.date(2024, 1, 2), dt.time(8, 30), True, 1],
        [],
        [None, "2.5", 12345, dt.datetime(2024, 2, 1, 6), None, False, 0],
    ]:
        sheet.append(row)
    book.save(content)
    table = read(content.getvalue(), "t.xlsx")
    assert list(table) == ["size", "zip", "day", "at", "ok", "label"]
    assert cells(table) == [
        [1.234, "01234", pd.Timestamp("2024-01-02"), pd.Timedelta("08:30:00"), "True", 1],
        [2.5, "12345", pd.Timestamp("2024-02-01 06:00"), None, "False", 0],
    ]
    assert read(content.getvalue(), "no-suffix", sheet="data").equals(table)
    with pytest.raises(ValueError, match="no sheet 'x'; it has 'Sheet', 'Data'"):
        read(content.getvalue(), "t.xlsx", sheet="x")


def test_parquet(read):
    frame = pd.DataFrame(
        {
            "small": np.float32([0.1, np.nan]),
            "big": pd.array([2**60 + 1, None], "Int64"),
            "text": ["NA", " 1"],
            "when": pd.to_datetime(["2024-01-31 01:00+01:00", None]),
            "list": [[1], [2]],
            "y": pd.Categorical(["a", "z"], ["z", "m", "a"]),
        },
        pd.Index([7, 3], name="id"),
    )
    table = read(frame.to_parquet(), "t.parquet", ignore="list")
    assert cells(table) == [
        [7, float(np.float32(0.1)), 2**60 + 1, "NA", pd.Timestamp("2024-01-31"), "a"],
        [3, None, None, " 1", None, "z"],
    ]
    assert list(table.y.cat.categories) == ["z", "m", "a"]
    assert read(frame.to_parquet(), "t.gz", ignore="list", nominal="id").id.tolist() == ["7", "3"]
    with pytest.raises(ValueError, match="'list' is of type list"):
        read(frame.to_parquet(), "t.parquet")


def test_numbers_typed_as_text_beside_a_workbooks_own(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["a", "b", "y"], ["1,200", 2.5, "x"], ["3,500", 1.234, "y"]]:
        book.active.append(row)
    book.save(content)
    with pytest.warns(UserWarning, match="'1,200' is read with a thousands mark"):
        assert cells(read(content.getvalue())) == [[1200, 2.5, "x"], [3500, 1.234, "y"]]
    assert cells(read(content.getvalue(), decimal=",")) == [[1.2, 2.5, "x"], [3.5, 1.234, "y"]]


@pytest.mark.parametrize("n_notes", [8, 9, 10])
@notes_allowed
def test_notes_under_a_long_table(read, n_notes):
    with pytest.warns(UserWarning, match="as a note"):
        assert (
            cells(read("a,y\n" + "w,x\n" * 200 + "\n" + "note,\n" * n_notes)) == [["w", "x"]] * 200
        )


def test_parquet_from_other_writers(read):
    def saved(table):
        pq.write_table(table, content := io.BytesIO())
        return content.getvalue()

    key = uuid.UUID(int=2**127 + 5)
    columns = {"id": pa.array([key.bytes, None], pa.uuid()), "blob": [b"\xff", b"a"]}
    table = read(saved(pa.table(columns | {"y": [1, np.nan]})), nominal="y")
    assert cells(table) == [[str(key), "\\xff", "1"], [None, "a", None]]
    with pytest.raises(ValueError, match="more than one column is named 'a'"):
        read(saved(pa.table([[1], [2]], names=["a", "a"])))
    with pytest.raises(ValueError, match=r"'month' is of type.*period"):
        read(pd.DataFrame({"month": [pd.Period("2024-01")], "y": [1]}).to_parquet())


def test_arff_dates_and_weights(tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute a date\n@attribute b DATE \"dd MMM yy 'at' HH:mm\"\n"
        "@attribute c {x,y}\n"
        "@data\n2024-01-31T08:00:00,'01 Feb 24 at 09:30',x,{2.5}\n{0 ?, 1 ?, 2 y}, {0}\n?,?,x\n"
    )
    X, y, weights = read_table(tmp_path / "t.arff", return_weights=True)
    assert cells(X)[0] == [pd.Timestamp("2024-01-31 08:00"), pd.Timestamp("2024-02-01 09:30")]
    assert (list(y), list(weights)) == (["x", "y", "x"], [2.5, 0, 1])


def test_every_reference_set_reads_as_weka_read_it(data):
    reference = pd.read_csv(data / "reference/j48_summary.csv")
    for row in reference.itertuples():
        (path,) = (p for p in data.glob(f"{row.set}.*") if {".arff", ".data"} & set(p.suffixes))
        X, y = read_table(path)
        n_numeric = sum(dtype.kind in "if" for dtype in X.dtypes)
        found = len(X), X.shape[1], n_numeric, len(y.cat.categories)
        assert found == (row.rows, row.attributes, row.numeric_attributes, row.classes)
        assert 100 * X.isna().to_numpy().mean() == pytest.approx(row.missing_pct, abs=0.0051)
        for test in data.glob(f"{row.set}.test*"):
            assert len(read_table(test)[0]) == row.test_rows
    shapes = {path.name: read_table(path, False)[0].shape for path in data.glob("csv/*.csv")}
    assert shapes == {
        name: pd.read_csv(data / "csv" / name, sep=None, engine="python").shape for name in shapes
    }
