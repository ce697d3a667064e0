"""Large tables, files and models: the memory that each takes, in a fresh process."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import workloads
from peak import measured

import sapwood

N_ROWS, CAP = 5_000_000, 600_000_000
FORESTS = {
    "sapwood": "sapwood.RandomForestClassifier(random_state=0, {})",
    "scikit-learn": "ensemble.RandomForestClassifier(random_state=0, {})",
    "LightGBM": "lightgbm.LGBMClassifier(boosting_type='rf', subsample_freq=1, verbose=-1, {})",
}


def megabytes(n_bytes):
    return f"{n_bytes / 1e6:,.0f} MB"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    yield (path := tmp_path_factory.mktemp("large"))
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def dense(folder):
    X, y, *_ = workloads.dense(N_ROWS)
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    return f"X, y = np.load({str(folder / 'X.npy')!r}), np.load({str(folder / 'y.npy')!r})"


# scikit-learn takes minutes for a whole tree here, and its workspace does not depend on the depth.
@pytest.mark.parametrize(
    ("who", "options"),
    [
        ("sapwood", "n_estimators=4, n_jobs=1"),
        ("sapwood", "n_estimators=4, n_jobs=2"),
        ("scikit-learn", "n_estimators=1, n_jobs=1, max_depth=2"),
        ("LightGBM", "n_estimators=4, n_jobs=1, subsample=0.63"),
        ("sapwood", "n_estimators=10, n_jobs=1, max_samples=100_000"),
        ("scikit-learn", "n_estimators=10, n_jobs=1, max_samples=100_000"),
        ("LightGBM", "n_estimators=10, n_jobs=1, subsample=0.02"),
    ],
)
def test_fit(record, dense, who, options):
    library = pytest.importorskip("lightgbm").__name__ if who == "LightGBM" else "sklearn"
    setup = f"import {library}\nfrom sklearn import ensemble\n{dense}"
    found = measured(setup, f"forest = {FORESTS[who].format(options)}.fit(X, y)")
    record(
        f"5,000,000 x 28, {who}, {options}: {found['time']:.2f} s, adds {megabytes(found['added'])}"
        f" ({found['added'] / (N_ROWS * 28 * 4):.2f} tables), holds {megabytes(found['held'])}"
    )


def flights(folder, name, n_copies=1):
    if not (path := folder / name).exists():
        rows = workloads.many_flights(N_ROWS)
        writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
        with writer(str(path), rows.schema) as file:
            for _ in range(n_copies):
                file.write_table(rows)
    return path


@pytest.mark.parametrize(
    ("name", "n_copies"), [("flights.parquet", 1), ("flights.csv", 1), ("tenfold.parquet", 10)]
)
def test_train(record, folder, name, n_copies):
    path = flights(folder, name, n_copies)
    arguments = ["train", str(path), "--model", "forest", "--max-samples", "100000"]
    found = measured(
        "from sapwood.cli import main", f"assert not main({[*arguments, '-o', f'{path}.sapwood']})"
    )
    record(
        f"train on {N_ROWS * n_copies:,} rows of {name} ({megabytes(path.stat().st_size)}): "
        f"{found['time']:.0f} s, peak {megabytes(found['peak'])}"
    )


def test_four_times_the_cap(record, folder):
    """Its rows are sorted by class."""
    n_rows, rng = 4 * CAP // (28 * 4) + 1, np.random.default_rng(0)
    y = np.arange(n_rows) >= n_rows // 2
    columns = {f"x{j}": rng.standard_normal(n_rows, np.float32) for j in range(28)}
    for j in range(6):
        columns[f"x{j}"] += y * np.float32(0.5)
    table, path = pa.table(columns | {"y": y}), folder / "sorted.parquet"
    pyarrow.parquet.write_table(table, path, use_dictionary=False, compression="none")
    forest = "sapwood.RandomForestClassifier(10, max_samples=100_000, random_state=0)"
    saved = str(folder / "sorted.sapwood")
    found = measured("", f"{forest}.fit({str(path)!r}, 'y').model_.save({saved!r})", CAP)
    assert found["peak"] <= CAP <= path.stat().st_size / 4
    assert (
        sapwood.load(saved)
        == eval(forest).fit(pd.DataFrame(columns, copy=False), pd.Series(y, name="y")).model_
    )
    record(
        f"{megabytes(path.stat().st_size)} of Parquet under a cap of {megabytes(CAP)}: "
        f"{found['time']:.0f} s, peak {megabytes(found['peak'])}, the forest of a fit in memory"
    )


def test_read_table(compare, folder):
    path = flights(folder, "flights.csv")
    readers = {
        "pandas": lambda: pd.read_csv(path, parse_dates=["date"]),
        "sapwood": lambda: sapwood.read_table(path),
    }
    compare("reading", "flights.csv", readers, lambda read: read())


def test_coding_text(compare):
    table = workloads.many_flights(N_ROWS).select(["carrier", "tailnum", "origin", "dest"])
    polars, y = pytest.importorskip("polars"), np.arange(N_ROWS) % 2
    frames = {"pandas": table.to_pandas(), "polars": polars.from_arrow(table), "Arrow": table}
    compare("coding text", "flights", frames, lambda X: sapwood.Dataset(X, y), 3)


def test_a_large_model(record, folder):
    X, y, *_ = workloads.friedman()
    trees = sapwood.RandomForestRegressor(10, max_features=3, random_state=0).fit(X, y).model_
    sapwood.Forest.merge([trees] * 12).save(path := folder / "large.sapwood")
    load = f"model = sapwood.load({str(path)!r})"
    for name, setup, work in [
        ("load", "", load),
        ("save", load, f"model.save({str(path)!r})"),
        ("explain", load, "model.explain(np.full(28, 0.5))"),
    ]:
        found = measured(setup, work)
        record(
            f"a model of {megabytes(path.stat().st_size)}, {name}: {found['time']:.2f} s, adds "
            f"{megabytes(found['added'])}, holds {megabytes(found['held'])}"
        )
