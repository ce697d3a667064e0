"""A forest from a file or a lazy frame, in passes. The oracle is a fit on the table in memory."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from kernels import assert_same_trees
from tables import orders

from sapwood import (
    Dataset,
    DataWarning,
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    read_table,
)
from sapwood.data.files._passes import FileSource
from sapwood.training import source_passes, survey

TABLE = orders().drop(columns="delay")
X, Y = TABLE.drop(columns="late"), TABLE.late
pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


def forest(kind=RandomForestClassifier, n_trees=5, **options):
    return kind(n_trees, **{"max_samples": 500, "random_state": 0} | options)


def saved(table, path):
    if path.suffix == ".parquet":
        table.to_parquet(path, row_group_size=700)
    elif path.suffix:
        table.to_csv(path, index=False)
    else:
        path.mkdir()
        for k, start in enumerate(range(0, len(table), 800)):
            table[start : start + 800].to_parquet(path / f"{k}.parquet", index=False)
    return path


SOURCES = {
    "csv": lambda folder: saved(TABLE, folder / "t.csv"),
    "compressed csv": lambda folder: str(saved(TABLE, folder / "t.csv.gz")),
    "parquet": lambda folder: saved(TABLE, folder / "t.parquet"),
    "folder": lambda folder: saved(TABLE, folder / "t"),
    "arrow": lambda folder: pyarrow.dataset.dataset(saved(TABLE, folder / "t")),
    "polars": lambda folder: pl.scan_parquet(saved(TABLE, folder / "t.parquet")),
    "duckdb": lambda folder: duckdb.read_parquet(str(saved(TABLE, folder / "t.parquet"))),
}


@pytest.fixture
def passes(monkeypatch, treat_as_large):
    """How many trees shared each pass."""
    treat_as_large()
    found, read = [], source_passes._Passes.read
    monkeypatch.setattr(
        source_passes._Passes,
        "read",
        lambda self, draws: found.append(len(draws)) or read(self, draws),
    )
    return found


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_the_forest_is_that_of_the_table_in_memory(passes, tmp_path, make):
    source, expected = make(tmp_path), forest(oob_score=True).fit(X, Y)
    found = forest(oob_score=True).fit(source, "late")
    assert passes == [5]
    assert found.model_ == expected.model_
    assert found.oob_score_ == expected.oob_score_
    np.testing.assert_array_equal(found.estimators_samples_, expected.estimators_samples_)
    assert forest().fit(Dataset(source, "late")).model_ == expected.model_
    whole = forest(max_samples=None).fit(source, "late")
    assert whole.model_ == forest(max_samples=None).fit(X, Y).model_
    assert passes == [5]


def test_a_regression_with_a_share_of_the_rows(passes, tmp_path):
    table, options = orders().drop(columns="late"), {"max_samples": 0.2, "min_samples_leaf": 0.002}
    learner = forest(RandomForestRegressor, keep_targets=True, quantile_pool=16, **options)
    expected = learner.fit(table, "delay").model_
    found = learner.fit(saved(table, tmp_path / "t.csv"), "delay").model_
    assert passes == [5]
    assert_same_trees(found, expected)
    np.testing.assert_allclose(*(own.predict_quantiles(table, 0.3) for own in (found, expected)))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_memory_and_parts_do_not_change_the_forest(passes, monkeypatch, tmp_path, class_weight):
    expected = forest(class_weight=class_weight).fit(SOURCES["csv"](tmp_path), "late").model_
    monkeypatch.setattr(source_passes, "free_memory", lambda: 200_000)
    found = forest(class_weight=class_weight, n_jobs=1).fit(SOURCES["arrow"](tmp_path), "late")
    assert passes == [5, 2, 2, 1]
    assert found.model_ == expected


def test_weights_decide_the_draws(passes, tmp_path):
    weights = Y.map({"no": 0.0, "some": 1.0, "very": 2.5})
    path = saved(TABLE.assign(w=weights), tmp_path / "t.parquet")
    found = forest(n_trees=30, oob_score=True, class_weight={"very": 2}).fit(path, "late", "w")
    sums = weights.groupby(Y).sum() * [1, 1, 2]
    roots = np.array([tree.nodes.counts[0] for tree in found.model_.trees])
    assert (roots.sum(1) == 500).all()
    np.testing.assert_allclose(roots.mean(0) / 500, sums / sums.sum(), atol=0.015)
    assert found.feature_names_in_.tolist() == X.columns.tolist()
    assert not hasattr(found, "estimators_samples_")
    fresh = orders(seed=1).query("late != 'no'")
    assert found.oob_score_ == pytest.approx(found.score(fresh, fresh.late), abs=0.04)


def test_a_messy_file_is_read_as_read_table_reads_it(passes, tmp_path):
    """Only late rows show the order of dates, and one column has its only values in the last."""
    table = TABLE.sort_values("day", key=lambda days: days.dt.day, ignore_index=True)
    table = table.assign(day=table.day.dt.strftime("%d/%m/%Y"), rare=np.nan)
    table.insert(0, "X", range(1, len(table) + 1))
    table.loc[len(table) - 1, "rare"], table.loc[[5, 2000], "late"] = 2.5, None
    table.to_csv(path := tmp_path / "t.csv", sep=";", decimal=",", index=False)
    with path.open("a") as file:
        print(f"Total;;{table['size'].sum()};;;;;", file=file)
    with pytest.warns(DataWarning) as notes:
        found = forest().fit(path, "late").model_
    with pytest.warns(DataWarning):
        rows, y = read_table(path, "late")
    expected = forest().fit(rows[y.notna()], y.dropna()).model_
    assert passes == [5]
    assert (found.schema.kinds, found.schema.decimal) == (expected.schema.kinds, ",")
    assert_same_trees(found, expected)
    said = " ".join(str(note.message) for note in notes)
    assert ["left out 'X'" in said, "totals" in said, said.count("Dropped 2 rows")] == [True] * 3


def test_a_file_with_subtotals_is_read_whole(passes, tmp_path):
    blocks = []
    for start in range(0, len(TABLE), 50):
        block = TABLE[start : start + 50]
        blocks += [
            block,
            pd.DataFrame({"size": [block["size"].sum()], "shop": "Total", "late": "no"}),
        ]
    with pytest.warns(DataWarning, match="59 more such rows"):
        found = forest().fit(saved(pd.concat(blocks), tmp_path / "t.csv"), "late")
    assert not passes
    assert found.model_ == forest().fit(X, Y).model_


@pytest.mark.parametrize("repeats", [False, True])
def test_the_values_of_an_identifier_are_not_held(passes, monkeypatch, tmp_path, repeats):
    """One that repeats looks like an identifier only in the first half."""
    monkeypatch.setattr(survey, "_MOST_IDENTIFYING", 100)
    table = TABLE.assign(name=[f"n{k % (1500 if repeats else 3000)}" for k in range(3000)])
    with pytest.warns(DataWarning, match="identifier") if not repeats else np.errstate():
        found, expected = (
            forest().fit(own, "late").model_
            for own in (saved(table, tmp_path / "t.parquet"), table)
        )
    assert len(found.schema.categories[-1]) == 1500 * repeats
    assert found == expected


def test_distinct_values_are_counted_closely():
    values = survey._Values()
    values.keep_only_a_count()
    for start in (0, 100_000):
        values.add((), range(start, start + 200_000))
    assert values.count() == pytest.approx(300_000, rel=0.02)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(size=table["size"].mask(table.index == 2900, 7)),
        lambda table: table.assign(colour=table.colour.mask(table.index == 3, "pink")),
        lambda table: table.iloc[::-1],
        lambda table: table[:-1],
        lambda table: pd.concat([table, table[:1]]),
        lambda table: table.rename(columns={"size": "width"}),
    ],
)
def test_a_source_that_changes(passes, monkeypatch, tmp_path, change):
    path, parts = saved(TABLE, tmp_path / "t.csv"), FileSource.parts

    def then_changed(source):
        yield from parts(source)
        saved(change(TABLE), path)

    monkeypatch.setattr(FileSource, "parts", then_changed)
    with pytest.raises(ValueError, match=r"t\.csv.* changed"):
        (learner := forest()).fit(path, "late")
    assert not hasattr(learner, "model_")


@pytest.mark.parametrize("open_folder", [str, pyarrow.dataset.dataset, pl.scan_parquet, "duckdb"])
def test_a_damaged_part(passes, tmp_path, open_folder):
    part = (folder := saved(TABLE, tmp_path / "t")) / "2.parquet"
    part.write_bytes(b"PAR1" + bytes(3000) + part.read_bytes()[3004:])
    source = duckdb.read_parquet(f"{folder}/*") if open_folder == "duckdb" else open_folder(folder)
    with pytest.raises(ValueError, match=r"^Cannot read "):
        forest().fit(source, "late")


def test_a_stray_word_names_its_line(passes, tmp_path):
    table = TABLE.astype({"size": object})
    table.loc[2500, "size"] = "big"
    with pytest.raises(ValueError, match="line 2502, column 'size': 'big' is not a number"):
        forest().fit(saved(table, tmp_path / "t.csv"), "late")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pyarrow.table])
def test_a_column_of_a_frame_by_its_name(convert):
    weights = np.arange(len(Y)) % 3.0
    found = DecisionTreeClassifier().fit(convert(TABLE.assign(w=weights)), "late", "w").model_
    assert found == DecisionTreeClassifier().fit(X, Y, weights).model_


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TABLE, "lat"), "no column 'lat'"),
        ((np.zeros((4, 2)), "late"), "no frame"),
        (("t.csv", Y), "must name its columns"),
        ((pl.from_pandas(TABLE).lazy(), "lat"), "no column 'lat'"),
    ],
)
def test_a_wrong_target(arguments, message):
    with pytest.raises(ValueError, match=message):
        forest().fit(*arguments)


def test_a_missing_label_is_placed_among_all_the_rows(passes):
    table = pl.from_pandas(TABLE.assign(late=Y.astype(str).mask(np.arange(len(Y)) >= 1500)))
    with pytest.raises(ValueError, match="first in row 1,501"):
        forest().fit(table.lazy(), "late")
