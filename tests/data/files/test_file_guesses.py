"""What the reader works out for itself: the encoding, the table, its rows and its columns."""

import bz2
import gzip
import io
import itertools
import lzma
import re

import numpy as np
import openpyxl
import openpyxl.chart
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from processes import capped, measures_memory, run
from test_file_faults import workbook, zipped
from test_files import cells, notes_allowed, read  # noqa: F401

from sapwood import DataWarning, read_table
from sapwood.data.files import _source

# ruff: noqa: F811


def sorted_table(n_rows=12):
    return pd.DataFrame({"x": np.arange(n_rows) % 5 / 2, "y": np.arange(n_rows) // 6})


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "name",
    [
        "",
        "id",
        "PassengerId",
        "customer_id",
        "userid",
        "No.",
        "row",
        "index",
        "serial",
        "rownames",
        "Unnamed: 0",
        "X",
        "...1",
    ],
)
@pytest.mark.parametrize("order", ["counted", "shuffled", "gapped"])
def test_an_identifier_is_left_out(read, name, order):
    table = sorted_table()
    numbers = {
        "counted": np.arange(12),
        "shuffled": np.random.default_rng(0).permutation(12),
        "gapped": np.arange(12) * 3 // 2 + 100,
    }
    table.insert(0, name, numbers[order])
    with pytest.warns(DataWarning, match=re.escape(f"left out {name or 'column 1'!r}")):
        assert list(read(table.to_csv(index=False))) == ["x", "y"]


@notes_allowed
def test_an_index_beside_an_identifier(read):
    table = sorted_table().assign(id=np.arange(12) ** 3)[["id", "x", "y"]]
    assert list(read(table.to_csv())) == ["x", "y"]
    assert list(read(table.set_index("id").to_parquet())) == ["x", "y"]
    assert list(read(table[["id", "y"]].to_csv())) == ["id", "y"]
    assert list(read(sorted_table().to_csv(header=False))) == ["column 2", "column 3"]


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("id", range(12), {"numeric": "id"}),
        ("id", range(12), {"target": "id"}),
        ("id", range(9), {}),
        ("id", [1, *range(11)], {}),
        ("id", np.arange(12) / 4, {}),
        ("index", pd.date_range("2024", periods=12), {}),
        ("paid", range(12), {}),
        ("body mass index", range(12), {}),
        ("X", np.arange(12) ** 2, {}),
    ],
)
def test_what_is_no_identifier_stays(read, name, values, options):
    table = sorted_table(len(values))
    table.insert(0, name, values)
    assert name in read(table.to_csv(index=False), **options)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Москва", "cp1251"),
        ("北京上海", "gbk"),
        ("東京はい", "shift_jis"),
        ("plain", "utf-32-le"),
        ("plain", "utf-16-be"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(read, word, encoding):
    content = ("x,y\n" + f"{word},1\n" * 5).encode(encoding)
    with pytest.raises(ValueError, match="encoding"):
        read(content)
    assert cells(read(content, encoding=encoding)) == [[word, 1]] * 5


@pytest.mark.parametrize("n_plain", [0, 400])
@pytest.mark.parametrize("word", ["Ágata", "café", "Málaga", "5 €"])
def test_utf_8_with_a_stray_byte_is_refused(read, word, n_plain):
    with pytest.raises(ValueError, match="encoding="):
        read(f"x,y\n{word},1\n".encode() + b"Paris,1\n" * n_plain + b"\xe9,2\n")


def test_utf_8_is_never_taken_for_another_encoding(read):
    words = ["café", "São€", "a—b", "œuf", "“q”", "±5°", "é", "µg", "ß", "😀", "€€€", "да", "是"]
    for pair in itertools.combinations(words, 2):
        assert cells(read("x,y\n{},1\n{},2\n".format(*pair).encode())) == [
            [pair[0], 1],
            [pair[1], 2],
        ]


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_long_file_with_a_mark(read, monkeypatch, encoding):
    monkeypatch.setattr(_source, "_HEAD_BYTES", 64)
    assert cells(read(("\ufeffx,y\n" + "1,é😀\n" * 30).encode(encoding))) == [[1, "é😀"]] * 30


@pytest.mark.parametrize("label", ["Subtotal", "", "North"])
@pytest.mark.parametrize("has_grand_total", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_subtotals_are_not_data(read, label, has_grand_total, step):
    blocks = np.random.default_rng(0).integers(1, 99, (4, 3, 2))
    rows, data = [], []
    for block in blocks:
        data += (own := [[f"shop {k}", *row] for k, row in enumerate(block.tolist())])
        rows += [*own, [label, *block.sum(0)]]
    rows += [[label, *blocks.sum((0, 1))]] if has_grand_total else []
    content = lines(["shop", "staff", "sales"], *rows[::step])
    with pytest.warns(DataWarning, match="has the totals.*keep_totals"):
        assert cells(read(content)) == data[::step]
    assert len(read(content, keep_totals=True)) == len(rows)


@pytest.mark.parametrize("first", ["2024-01-{:02}", "20{:02}", "day {}"])
def test_a_total_under_a_column_of_another_kind(read, first):
    rows = [[first.format(k), k, 2, "ab"[k % 2]] for k in range(1, 13)]
    content = lines(["when", "u", "v", "y"], *rows)
    with pytest.warns(DataWarning, match="line 14, which has the totals"):
        assert read(content + "Total,78,24,\n").equals(read(content))


@pytest.mark.parametrize(
    "rows",
    [
        [["Ann", 1, "a"], ["Bob", 2, "b"], ["Cy", 3, "a"]],
        [[f"day {k}", 2**k, "a"] for k in range(14)],
        [[f"day {k}", 2**k, 1.5 * 2**k] for k in range(14)],
        [["a", 1875 + k, 1875 + k] for k in range(30)],
        [[["partial", "total"][k % 2], 2024, k] for k in range(30)],
    ],
    ids=["one column", "doubles", "two double", "years", "a category"],
)
def test_rows_that_only_resemble_totals_stay(read, rows):
    assert cells(read(lines(["name", "n", "y"], *rows))) == rows


def test_na_among_codes_is_a_value(read):
    content = "x,y\n1,NA\n,EU\n3,AS\n4,\n"
    with pytest.warns(DataWarning, match="took 'NA' for a code"):
        assert cells(read(content)) == [[1, "NA"], [None, "EU"], [3, "AS"], [4, None]]
    with pytest.warns(DataWarning, match="'NA' counts as missing"):  # as R writes its gaps
        assert cells(read(content.replace("\n,", "\nNA,")))[0] == [1, None]


def test_two_digit_years_are_in_order_or_refused(read):
    def dated(*years):
        return lines(["day", "y"], *([f"25/01/{year:02}", "a"] for year in years))

    with pytest.raises(ValueError, match="'25/01/30' could be in either century"):
        read(dated(*range(27, 33)))
    assert read(dated(85, 99, 5, 24)).day.dt.year.tolist() == [1985, 1999, 2005, 2024]


@pytest.mark.parametrize(
    "texts",
    [
        ["0", "1", "2", "3+"],
        ["1", "2", "many"] * 4 + ["3"],
        [*map(str, range(40)), "c1", "7a", "B"],
    ],
    ids=["a bound", "a word", "codes"],
)
def test_words_that_make_numbers_categories(read, texts):
    with pytest.warns(DataWarning, match="read 'n' as categories"):
        assert read(lines(["n", "y"], *([text, "a"] for text in texts))).n.tolist() == texts


@pytest.mark.parametrize("slips", [["about 2"], ["#DIV/0!"] * 2, ["-"] * 2])
def test_a_slip_does_not_make_a_few_numbers_categories(read, slips):
    with pytest.raises(ValueError, match="is not a number"):
        read(lines(["n", "y"], *([text, "a"] for text in [*"012" * 4, *slips])))


@pytest.mark.parametrize("marker", ["NuLL", "Null", "Na", "N/a", "."])
def test_markers_in_any_case_among_numbers(read, marker):
    table = read(f"n,day,name\n1.5,{marker},Lee\n{marker},2024-01-31,{marker}\n")
    assert cells(table) == [[1.5, None, "Lee"], [None, pd.Timestamp("2024-01-31"), marker]]


@pytest.mark.parametrize(
    "content",
    [
        "x  y\n1  a\n2  a\n8  b\n",
        "   x y \n   1 a\n   2 a  \n   8 b\n",
        "x y\n1 a\n2 a\n8 b",
        '"x" "y"\n"p" 1 "a"\n"q" 2 "a"\n"r" 8 "b"\n',
    ],
)
@pytest.mark.parametrize("name", ["t.txt", "t.data"])
@notes_allowed
def test_columns_lined_up_with_spaces(read, content, name):
    assert read(content, name).to_dict("list") == {"x": [1, 2, 8], "y": ["a", "a", "b"]}


@notes_allowed
def test_spaces_in_a_long_file_and_beside_a_tab(read):
    rows = [[k % 120, 1.5, "a car"] for k in range(400)]
    assert cells(read("".join(f'{a:<3}  {b}\t"{c}"\n' for a, b, c in rows))) == rows
    assert cells(read("".join(f'{a} {b} "{c}"\n' for a, b, c in rows))) == rows


@pytest.mark.parametrize("separator", [",", ", ", "\t", ";"])
def test_spaces_inside_cells_do_not_separate(read, separator):
    table = read(f"full name{separator}y\nAnn Lee{separator}a\nBo Ek{separator}b\n")
    assert cells(table) == [["Ann Lee", "a"], ["Bo Ek", "b"]]


@notes_allowed
def test_a_first_row_of_data_may_repeat_a_value_or_recur(read):
    assert cells(read("1,1,a\n2,5,b\n1,1,a\n")) == [[1, 1, "a"], [2, 5, "b"], [1, 1, "a"]]


def test_numbers_that_are_names(read):
    assert list(read("1990,2000,2010,y\n1,5,2,a\n")) == ["1990", "2000", "2010", "y"]
    assert list(read("400.5,410.2,y\n" + "1.5,2.5,a\n" * 20)) == ["400.5", "410.2", "y"]
    assert list(read("7,3,y\n1,5,a\n", target="y")) == ["7", "3", "y"]


def test_an_uncalculated_formula_behind_a_chart_sheet(read):
    def add_chart(sheet):
        sheet.parent.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())

    with pytest.raises(ValueError, match="no saved value for the formula in 'B2'"):
        read(workbook([["x", "z", "y"], [1, "=A2*2", "a"], [2, 4, "b"]], add_chart))


def ods(*rows):
    def cell(text, attributes=""):
        value = f'office:value-type="string"><text:p>{text}</text:p>' if text else ">"
        return f"<table:table-cell {attributes} {value}</table:table-cell>"

    covered = "<table:covered-table-cell/>"
    body = "".join(
        f"<table:table-row>{''.join(cell(*c) if c else covered for c in row)}</table:table-row>"
        for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    members = {"content.xml": content, "META-INF/manifest.xml": "<manifest/>"}
    return zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet", **members)


def test_opendocument_merges_and_formulas(read):
    def table(*rows):
        return ods([["side"], ["c"], ["y"]], *rows)

    tall, wide = 'table:number-rows-spanned="2"', 'table:number-columns-spanned="2"'
    merged = table([["north", tall], ["p"], ["1"]], [[], ["q"], ["2"]], [["all", wide], [], ["3"]])
    assert cells(read(merged)) == [["north", "p", 1], ["north", "q", 2], ["all", "all", 3]]
    pandas = 'table:number-rows-spanned="4" table:number-columns-spanned="0"'
    rows = [[side, ["p"], ["1"]] for side in (["a", pandas], [""], ["b", pandas], [""])]
    assert read(table(*rows)).side.tolist() == ["a", "a", "b", "b"]
    with pytest.raises(ValueError, match="formula in 'row 2, column 2'"):
        read(table([["north"], ["", 'table:formula="of:=1+1"'], ["1"]]))


def folder_of(path, parts):
    for name, columns in parts.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path / name)
    return path


def test_parts_whose_columns_and_types_differ(tmp_path):
    first = {"t": np.float32([0.5]), "y": ["a"]}
    folder_of(tmp_path, {"0": first, "1": {"t": [1700000001], "more": [7], "y": ["b"]}})
    assert cells(read_table(tmp_path, "y")[0]) == [[0.5, None], [1700000001, 7]]
    folder_of(tmp_path, {"2": {"t": ["late"], "y": ["b"]}})
    with pytest.raises(ValueError, match="disagree on a column's type"):
        read_table(tmp_path, "y")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["01234", "1234"], ["01234", "1234"]),
        (["1234", "2.5"], [1234, 2.5]),
        (["7", "__HIVE_DEFAULT_PARTITION__"], [7, None]),
        (["NA", "a%2Fb"], ["NA", "a/b"]),
    ],
)
def test_partition_keys(tmp_path, keys, expected):
    folder_of(tmp_path, {f"k={key}/part": {"y": ["a"]} for key in keys})
    assert cells(read_table(tmp_path, "y")[0]) == [[value] for value in expected]


@pytest.mark.parametrize("given", [".", "table", "table/k=1"])
def test_a_delta_table_is_refused(tmp_path, given):
    folder_of(tmp_path, {"table/k=1/part": {"x": [1], "y": ["a"]}})
    (tmp_path / "table/_delta_log").mkdir()
    with pytest.raises(ValueError, match=r"Delta table.*Export its live rows"):
        read_table(tmp_path / given)


def test_spark_vectors(read):
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": [1.5, 0, 2]},
        {"type": 0, "size": 3, "indices": [1], "values": [7.0]},
        None,
        {"type": 0, "size": 3, "indices": [], "values": []},
    ]

    def saved():
        table = pa.table({"n": [1, 2, 3, 4], "label": list("abab"), "v": vectors})
        pq.write_table(table, content := io.BytesIO())
        return content.getvalue()

    table = read(saved())
    assert list(table) == ["n", "v[0]", "v[1]", "v[2]", "label"]
    assert cells(table.iloc[:, 1:4]) == [[1.5, 0, 2], [0, 7, 0], [None] * 3, [0, 0, 0]]
    assert list(read(saved(), ignore="v")) == ["n", "label"]
    vectors[1]["size"] = 2
    with pytest.raises(ValueError, match="do not all have 3 elements"):
        read(saved())


ARFF_HEAD = b"@relation r\n@attribute a string\n@attribute b real\n@data\n"


@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [
        ("t.csv.bz2", b"x", b"a"),
        ("t.csv.xz", b"x,y\n" + b"1,a\n" * 200, b","),
        ("t.csv.gz", b'x,y\n1,"', b"a\n"),
        ("t.csv.gz", b"x,y\n" + b"1,a\n" * 200 + b'1,"', b"a" * 999 + b"\n"),
        ("t.arff.gz", ARFF_HEAD + b"'", b"a"),
        ("t.data.gz", b"", b"1"),
        ("t.data.gz", b"", b"1" * 98 + b",\n"),
    ],
    ids=["line", "late line", "quote", "late quote", "arff", "c45 line", "c45 entry"],
)
def test_an_endless_row_is_refused(tmp_path, name, start, filling):
    compress = {"bz2": bz2, "xz": lzma, "gz": gzip}[name.rpartition(".")[2]].compress
    megabyte = compress(filling * (2**20 // len(filling)))
    (tmp_path / name).write_bytes(compress(start) + megabyte * 2000)
    (tmp_path / "t.names").write_text("a, b.\nx: continuous.\n")
    with capped(), pytest.raises(ValueError, match="a row of more than 16,777,216 characters"):
        read_table(tmp_path / name)


@measures_memory
@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_a_sound_file_that_is_too_large(tmp_path, form):
    batch = pa.record_batch({"x": np.zeros(2**21), "y": np.zeros(2**21)})
    path, packed = str(tmp_path / form), pa.ipc.IpcWriteOptions(compression="zstd")
    if form == "parquet":
        writer = pq.ParquetWriter(path, batch.schema, write_statistics=False)
    else:
        writer = pa.ipc.new_file(path, batch.schema, options=packed)
    with writer:
        for _ in range(20):
            writer.write_batch(batch)
    script = f"""
        from processes import memory_cap
        read_table = sapwood.read_table
        try:
            with memory_cap(400 << 20):
                read_table({path!r})
        except MemoryError as error:
            print(error)
    """
    assert run(script, ARROW_DEFAULT_MEMORY_POOL="system").endswith("too large for memory.")


@pytest.mark.parametrize("other", ["RENT", "rent.", "\uff52\uff45\uff4e\uff54"])
def test_a_value_that_is_written_in_two_ways(read, other):
    with pytest.warns(DataWarning, match=f"'home' has both 'rent' and '{other}'"):
        table = read(f"home,y\nrent,1\nown,2\n{other},3\n".encode())
    assert table.home.tolist() == ["rent", "own", other]


@pytest.mark.parametrize("markers", [[-999], "-999", ["-999"]])
def test_markers_mean_the_same_to_the_search_for_a_header(read, markers):
    with pytest.warns(DataWarning, match="found no header"):
        table = read("-999,1.5\na,2.5\nb,3.5\n", missing_values=markers)
    assert table["column 1"].isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("written", "marker", "decimal", "expected"),
    [
        (["1,000", "-9,999", "5"], "-9999", ".", [1000, None, 5]),
        (["1", "-09", ""], "-9", ".", [1, None, None]),
        (["1,5", "-99,90", "2"], "-99,9", ",", [1.5, None, 2]),
    ],
)
def test_a_marker_stands_for_its_number_however_written(read, written, marker, decimal, expected):
    content = "x;y\n" + "".join(f"{cell};a\n" for cell in written)
    table = read(content, missing_values=[marker], decimal=decimal)
    assert [row[0] for row in cells(table)] == expected


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("n_more", [1, 60])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("EU NA AS EU", "red null blue pink", ["EU", "NA", "AS", "EU"]),
        ("EU NA AS Other", "red null blue EU", ["EU", "NA", "AS", "Other"]),
        ("Null Null Null Null", "red grey blue pink", [None] * 4),
    ],
)
def test_a_columns_gaps_do_not_depend_on_the_tables_width(read, n_more, first, second, expected):
    rows = [[a, b, *[1.5] * n_more] for a, b in zip(first.split(), second.split(), strict=True)]
    table = read(lines([f"c{j}" for j in range(2 + n_more)], *rows))
    assert [row[0] for row in cells(table)] == expected
