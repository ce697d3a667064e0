"""Rows as programs have them. A frame of the same rows is the reference."""

import collections
import datetime as dt
import json
import types

import duckdb
import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID5RClassifier,
    RandomForestClassifier,
)

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "size": RANDOM.normal(size=200),
        "late payments": RANDOM.integers(5, size=200),
        "colour": pd.Series(RANDOM.choice(["red", "green", "blue"], 200)).mask(
            RANDOM.random(200) < 0.1
        ),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(9000, size=200), "h"),
        "member": RANDOM.random(200) < 0.5,
        "constant": 1.0,
    }
)
Y = RANDOM.integers(3, size=200)
FOREST = RandomForestClassifier(10, random_state=0).fit(X, Y)
RECORD = X.to_dict("records")[0]

FORMS = {
    "dicts": lambda rows: rows.to_dict("records"),
    "mappings": lambda rows: tuple(map(types.MappingProxyType, rows.to_dict("records"))),
    "series": lambda rows: [row for _, row in rows.iterrows()],
    "json": lambda rows: json.loads(
        rows.to_json(orient="records", date_format="iso", double_precision=15)
    ),
    "iso frame": lambda rows: rows.assign(day=rows.day.astype(str)),
    "structured": lambda rows: rows.to_records(),
    "numpy records": lambda rows: list(rows.to_records()),
    "frame": lambda rows: rows,
}


@pytest.mark.parametrize("n_rows", [1, 5, 100])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_cells_are_matched_by_name(form, n_rows):
    rows = X.assign(colour=X.colour.replace("blue", "pink").replace("red", " red"))
    expected = FOREST.predict_proba(rows)[:n_rows]
    given = form(rows[:n_rows].iloc[:, ::-1].assign(extra="text"))
    np.testing.assert_array_equal(FOREST.predict_proba(given), expected)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("n_rows", [1, 100])
def test_named_tuples(index, n_rows):
    rows = list(X[:n_rows].iloc[:, ::-1].itertuples(index))  # which renames "late payments"
    np.testing.assert_array_equal(FOREST.predict_proba(rows), FOREST.predict_proba(X)[:n_rows])


def test_several_renamed_fields_need_the_training_order():
    X = pd.DataFrame({"p q": [0, 0, 1, 1], "a": 0, "r s": [0, 1, 0, 1]})
    tree = DecisionTreeRegressor().fit(X, [0, 1, 2, 3])
    assert tree.predict(list(X.itertuples())).tolist() == [0, 1, 2, 3]
    for other in (X[["r s", "p q", "a"]], X.assign(**{"t u": 0})):
        with pytest.raises(ValueError, match="cannot keep the name 'p q'"):
            tree.predict(list(other.itertuples()))


def test_a_series_whose_labels_are_the_features_numbers():
    X = pd.DataFrame({1: [0, 0, 1, 1], 0: [0, 1, 0, 1]})
    tree, rows = DecisionTreeRegressor().fit(X, [0, 1, 2, 3]), X[[0, 1]]
    assert tree.predict([row for _, row in rows.iterrows()]).tolist() == [0, 1, 2, 3]
    assert tree.explain(rows.iloc[1]).prediction == 1


def test_each_record_has_its_own_order():
    records = X[:50].to_dict("records")
    records[1::2] = [dict(reversed(own.items())) for own in records[1::2]]
    np.testing.assert_array_equal(FOREST.apply(records), FOREST.apply(X[:50]))
    assert DecisionTreeClassifier().fit(records, Y[:50]).model_ == (
        DecisionTreeClassifier().fit(X[:50], Y[:50]).model_
    )


@pytest.mark.parametrize("n_rows", [1, 40])
def test_an_absent_key_matters_if_it_is_tested(n_rows):
    def without(key):
        return [RECORD] * (n_rows - 1) + [{k: v for k, v in RECORD.items() if k != key}]

    assert FOREST.predict(without("constant"))[-1] == FOREST.predict(X[:1])[0]
    with pytest.raises(ValueError, match=r"lacks 'size'\. Give None"):
        FOREST.predict(without("size"))
    found = FOREST.predict_proba([RECORD | {"size": None}] * n_rows)[-1:]
    np.testing.assert_array_equal(found, FOREST.predict_proba(X[:1].assign(size=np.nan)))
    with pytest.raises(ValueError, match="lacks"):
        C45Classifier().fit(X, np.zeros(200)).predict([{"other": 1}])


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize(
    "day",
    ["2024-03-05", "2024-03-05T00:00:00Z", "2024-03-05 02:00+02:00", dt.date(2024, 3, 5)],
)
def test_dates(day, n_rows):
    coded = FOREST.model_.schema.encode([RECORD | {"day": day}] * n_rows)
    assert coded[-1, 3] == np.datetime64("2024-03-05", "us").astype(float)
    with pytest.raises(ValueError, match="'05/03/2024' is not one as ISO 8601"):
        FOREST.predict([RECORD | {"day": "05/03/2024"}] * n_rows)


def test_a_model_without_names():
    tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0]], [0, 1, 2])
    point = collections.namedtuple("point", "a b")
    assert tree.predict([{"x1": 1, "x0": 0}]).tolist() == [1]
    assert tree.predict([{"a": 0, "b": 1}, {"b": 0, "a": 1}, point(0, 0)]).tolist() == [1, 2, 0]
    with pytest.raises(ValueError, match="same keys"):
        tree.predict([{"a": 0, "b": 1}, {"a": 0, "c": 1}])
    assert FOREST.predict([pd.Series(list(RECORD.values()))]) == FOREST.predict(X[:1])


def test_an_incremental_tree_learns_a_records_new_value():
    learner = ID5RClassifier().fit([{"colour": "red"}, {"colour": "blue"}], [0, 1])
    learner.partial_fit([{"colour": "green"}], [2]).partial_fit([["pink"]], [3])
    assert learner.predict([{"colour": "green"}, {"colour": "pink"}]).tolist() == [2, 3]


ONE = DecisionTreeRegressor().fit(pd.DataFrame({"a": [0.0, 1.0]}), [5, 7])
TWO = DecisionTreeRegressor().fit(pd.DataFrame({"a": [0.0, 0.0], "b": [0.0, 1.0]}), [5, 7])


@pytest.mark.parametrize(
    ("model", "given", "advice"),
    [
        (TWO, pd.Series({"b": 1.0, "a": 0.0}), "[X]"),
        (TWO, {"b": 1, "a": 0}, "[X]"),
        (TWO, [0, 1], "[X]"),
        (TWO, np.array([0, 1]), "[X]"),
        (TWO, {"b": [1], "a": [0]}, "pandas.DataFrame(X)"),
        (TWO, {"b": {0: 1}, "a": {0: 0}}, "pandas.DataFrame(X)"),
        (TWO, pd.Series([{"b": 1, "a": 0}]), "list(X)"),
        (TWO, pd.Series([[0, 1]]), "list(X)"),
        (TWO, collections.deque([{"b": 1, "a": 0}]), "list(X)"),
        (TWO, np.array([{"b": 1, "a": 0}]), "list(X)"),
        (TWO, iter([[0, 1]]), "list(X)"),
        (TWO, np.array([[[0], [1]]]), "numpy.reshape(X, (len(X), -1))"),
        (TWO, duckdb.sql("select 1 as b, 0 as a"), "X.df()"),
        (TWO, "t.csv", "sapwood.read_table(X, target=False)[0]"),
        (ONE, pd.Series([1.0], name="a"), "X.to_frame()"),
        (ONE, [1], "numpy.reshape(X, (-1, 1))"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusals_advice_works(tmp_path, monkeypatch, model, given, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("b,a\n1,0\n")
    with pytest.raises(ValueError, match="must be a table") as refusal:
        model.predict(given)
    assert advice in str(refusal.value)
    names = {"X": given, "pandas": pd, "numpy": np, "sapwood": sapwood}
    assert model.predict(eval(advice, names)).tolist() == [7]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "record",
    [{"b": 1, "a": 0}, pd.Series({"b": 1, "a": 0}), collections.namedtuple("r", "b a")(1, 0)],
)
def test_records_among_plain_rows(record, place):
    rows = [[0, 1], [0, 1]]
    rows.insert(place, record)
    with pytest.raises(ValueError, match="Give them all as dicts"):
        TWO.predict(rows)


def test_no_records():
    assert FOREST.predict_proba([]).shape == (0, 3)
