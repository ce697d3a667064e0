"""`read_table` on CSV, ARFF and C4.5 files."""

import gzip

import pandas as pd
import pytest

from sapwood import read_table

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
    content = "region,y\nNA,yes\nEU,None\n"
    with pytest.warns(UserWarning, match="'NA' counts as missing in 'region'"):
        assert cells(read(content)) == [[None, "yes"], ["EU", "None"]]
    assert cells(read(content, missing_values=[])) == [["NA", "yes"], ["EU", "None"]]


def test_columns_can_be_chosen(read):
    table = read(
        "id,Y,zip,code\n1,a,01,5\n", target="y", ignore=["id"], numeric="zip", nominal=["code"]
    )
    assert (list(table), cells(table)) == (["zip", "code", "Y"], [[1, "5", "a"]])


def test_another_encoding_must_be_named(read):
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(ValueError, match="--encoding"):
            read("x,y\né,1\n".encode(encoding))
        assert cells(read("x,y\né,1\n".encode(encoding), encoding=encoding)) == [["é", 1]]


@pytest.mark.parametrize("name", ["table.arff", "table.arff.gz"])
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
        ("t.csv", 'a,b\n"1,200",x\n$3,y\n', "formatted number"),
        ("t.csv", "a;b;c\n1.200;0,5;x\n", "'1.200' may have a thousands mark"),
        ("t.csv", "a;b\n1,200;x\n", "formatted number"),
        ("t.csv", "a,b\n01/02/2024,x\n", "day or its month first"),
        ("t.csv", "a,b\n2024-02-30,x\n", "not a date"),
        ("t.xlsx", "PK", "not supported"),
        ("t.arff", "a,b\n", "line 1 is not a whole @relation"),
        ("t.arff", ARFF + "1,pink,x,a\n", "line 11, column 'colour': 'pink'"),
        ("t.arff", ARFF + "1,red,'x,a\n", "line 11 has a stray '"),
        ("t.arff", ARFF + "1,red,x,a,{2}\n", "line 11 gives its row a weight"),
        ("t.arff", ARFF + "{9 1}\n", "line 11 has '9' for the position"),
        ("other.data", DATA, "'other.names' beside it"),
        ("table.data", DATA + "1,pink,9,a,z\n", "line 5, column 'colour': 'pink'"),
        ("table.data", DATA + "one,red,9,a,z\n", "'one' is not a number"),
        ("table.data", DATA + "1,red\n", "line 5 has 2 values, not 5"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_cut_gzip_file(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read_table(tmp_path / "t.csv.gz")
