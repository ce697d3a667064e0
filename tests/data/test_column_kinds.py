"""A column means the same in a file, in pandas' frame of it, in ONNX and in each database."""

import contextlib
import csv
import io
import sqlite3
import warnings

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import psycopg
import pytest
from databases import connect

from sapwood import DataWarning, ID3Classifier, load
from sapwood.export import onnx_inputs, to_onnx, to_sql

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")

# The values of each kind, and its type in the frame that is written.
KINDS = {
    "booleans": ([True, False], "boolean"),
    "shouted": (["TRUE", "FALSE"], object),
    "answers": (["yes", "no"], object),
    "words": (["red", "Red", "it's", "é"], object),
    "padded": (["01234", "00042", "98765"], object),
    "digits": (["1", "2", "30"], object),
    "versions": (["1.1", "1.10", "2.0"], object),
    "mixed": (["1", "2", "3+", "none of them"], object),
    "integers": ([-1, 0, 7], "Int64"),
    "bits": ([0, 1], "Int64"),
    "long": ([2**60, 2**60 + 1, 5], "Int64"),
    "doubles": ([0.1, 0.2, 3.0], "float64"),
    "singles": ([0.1, 0.2, 3.0], "float32"),
    "days": (["1969-12-31", "2024-02-29", "2024-03-01"], "datetime64[us]"),
    "moments": (["2024-01-31 00:00:00.25", "2024-01-31 00:00:00.50"], "datetime64[us]"),
}
MAY_BE_NOMINAL = {"digits", "versions", "integers", "bits", "doubles", "singles", "days"}
REFUSALS = (ValueError, sqlite3.OperationalError, duckdb.Error, psycopg.DataError)


@pytest.fixture(scope="module")
def databases():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(d)) for d in ("sqlite", "duckdb", "postgresql")]


def random_table(rng, first):
    """The class tells every value of the columns apart, so no misreading goes unseen."""
    columns, labels = {}, np.full(60, "c", object)
    for kind in dict.fromkeys([first, str(rng.choice(list(KINDS)))]):
        values, dtype = KINDS[kind]
        # pandas rounds long integers beside a gap, before sapwood sees them.
        has_gaps = kind != "long" and rng.random() < 0.5
        picks = rng.integers(len(values) + has_gaps, size=len(labels))
        columns[kind] = pd.Series([[*values, None][k] for k in picks], dtype=dtype)
        labels += picks.astype(str).astype(object)
    nominal = [k for k in columns if k == "long" or (k in MAY_BE_NOMINAL and rng.random() < 0.6)]
    return pd.DataFrame(columns).assign(row=range(len(labels)), y=labels), nominal


def by_file(sapwood, path):
    return [row[0] for row in csv.reader(io.StringIO(sapwood("predict", "model", path)[0]))][1:]


def by_onnx(model, frame):
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    return session.run(None, onnx_inputs(model, frame))[0].tolist()


def by_sql(database, model, path, frame):
    """DuckDB reads the file itself. The others get the types that pandas would give them."""
    if database.dialect == "duckdb":
        database.connection.execute(f"CREATE OR REPLACE TABLE data AS FROM '{path}'")
    elif database.dialect == "sqlite":
        frame.to_sql("data", database.connection, if_exists="replace", index=False)
    else:
        flags = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "boolean"]
        times = {name: "datetime64[us]" for name in ("days", "moments") if name in frame}
        database.load(frame.astype(dict.fromkeys(flags, "boolean") | times))
    sql = to_sql(model, dialect=database.dialect, keep=["row"])
    return [row[0] for row in database.run(sql + " ORDER BY 2")]


def answers(sapwood, databases, path):
    """The predictions of the saved model by each route, or the error that stopped it."""
    model, found = load("model"), {"file": by_file(sapwood, path)}
    kinds = zip(model.schema.feature_names, model.schema.kinds, strict=True)
    times = [name for name, kind in kinds if kind == "datetime"]
    frame = pd.read_csv(path, parse_dates=times) if path.suffix == ".csv" else pd.read_parquet(path)
    routes = {
        "frame": lambda: model.predict(frame).tolist(),
        "onnx": lambda: by_onnx(model, frame),
        **{d.dialect: lambda d=d: by_sql(d, model, path, frame) for d in databases},
    }
    for name, route in routes.items():
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                found[name] = route()
        except REFUSALS as error:
            found[name] = error
    return found


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_every_route_agrees_or_raises(sapwood, databases, tmp_path, suffix):
    refused, n_tables = {}, 3 * len(KINDS)
    for seed in range(n_tables):
        table, nominal = random_table(np.random.default_rng(seed), list(KINDS)[seed % len(KINDS)])
        path = tmp_path / f"{seed}.{suffix}"
        getattr(table, f"to_{suffix}")(path, index=False)
        if suffix == "csv" and "versions" in table:  # as numbers, two of them are one
            nominal = list({*nominal, "versions"})
        options = ["--nominal", ",".join(nominal)] if nominal else []
        sapwood("train", path, "-o", "model", "--model", "cart", "--ignore", "row", *options)
        for route, found in answers(sapwood, databases, path).items():
            if isinstance(found, Exception):
                assert any(kind in str(found) for kind in table.columns[:-2]), found
                refused.setdefault(route, []).append(seed)
            else:
                assert found == table.y.tolist(), (seed, route, list(table), nominal)
    # Most refusals are of pandas' numbers, in a column that training took as text.
    assert sum(map(len, refused.values())) < 6 * n_tables / 3, refused
    assert all(len(seeds) < 0.7 * n_tables for seeds in refused.values()), refused


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("members", [["True", "False"], [True, False]], ids=["text", "booleans"])
def test_booleans_predict_by_every_route(sapwood, databases, tmp_path, suffix, members):
    """0.1.0 once read a Parquet file's booleans as the text True and False."""
    table = pd.DataFrame({"member": [True, False] * 3, "row": range(6), "buys": ["yes", "no"] * 3})
    getattr(table, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    X = pd.DataFrame({"member": members * 3})
    ID3Classifier(missing="best_side").fit(X, table.buys).model_.save("model")
    for route, found in answers(sapwood, databases, path).items():
        assert found == table.buys.tolist(), route


def test_a_model_trained_on_parquets_booleans_predicts_by_every_route(sapwood, databases, tmp_path):
    table = pd.DataFrame({"member": [True, False] * 3, "row": range(6), "buys": ["yes", "no"] * 3})
    table.to_parquet(path := tmp_path / "t.parquet")
    sapwood("train", path, "-o", "model", "--model", "cart", "--ignore", "row")
    assert [type(value) for value in load("model").schema.categories[0]] == [bool, bool]
    for route, found in answers(sapwood, databases, path).items():
        assert found == table.buys.tolist(), route
