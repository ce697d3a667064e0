"""Files and pickles of format 1. Every later version must pass this with format_1/ unchanged."""

import datetime as dt
import json
import pickle
from pathlib import Path

import numpy as np
import plain_reader
import pytest
from sklearn.base import clone

import sapwood

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def typed(rows):
    return [
        [*rest, day and dt.datetime.fromisoformat(day), wait and dt.timedelta(seconds=wait)]
        for *rest, day, wait in rows
    ]


ROWS = typed(EXPECTED["rows"])


def check(model, name):
    expected = EXPECTED["models"][name]
    if "probabilities" not in expected:
        np.testing.assert_allclose(model.predict(ROWS), expected["predictions"], rtol=1e-12)
        return
    assert repr(model.predict(ROWS).tolist()) == repr(expected["predictions"])
    np.testing.assert_allclose(model.predict_proba(ROWS), expected["probabilities"], atol=1e-12)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_file_predicts_as_it_did(name):
    model = sapwood.load(FOLDER / f"{name}.sapwood")
    check(model, name)
    assert model.apply(ROWS).tolist() == EXPECTED["models"][name]["leaves"]
    assert model.schema.feature_names == ("size", "colour", "grade", "flag", "day", "wait")
    assert model.schema.categories[2][:3] == (3, 2, 1)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_the_documented_format_gives_those_predictions(name):
    content, expected = (FOLDER / f"{name}.sapwood").read_bytes(), EXPECTED["models"][name]
    schema, microsecond = plain_reader.read(content)[0]["schema"], dt.timedelta(microseconds=1)

    def code(cell, kind, known):
        if kind == "nominal":
            return known.index(cell) if cell in known else None
        if cell is None or kind == "numeric":
            return cell
        return (cell - dt.datetime(1970, 1, 1) if kind == "datetime" else cell) // microsecond

    coded = [list(map(code, row, schema["kinds"], schema["categories"])) for row in ROWS]
    outputs = expected.get("probabilities") or [[value] for value in expected["predictions"]]
    np.testing.assert_allclose(plain_reader.outputs(content, coded), outputs, atol=1e-12)


def test_a_learner_goes_on():
    learner = sapwood.ID5RClassifier.load(FOLDER / "id5r.sapwood")
    assert (learner.n_rows_, learner.pruner.m) == (150, 2)
    labels = EXPECTED["models"]["c45"]["predictions"]
    check(learner.partial_fit(ROWS, labels).forget(ROWS, labels), "id5r")
    empty = sapwood.ID5RClassifier.load(FOLDER / "empty.sapwood")
    assert (empty.n_rows_, empty.classes_.tolist()) == (0, ["high", "low", "mid"])
    assert empty.partial_fit(ROWS, labels).predict(ROWS).tolist() == labels


def test_a_model_remembers_how_to_read_files():
    schema = sapwood.load(FOLDER / "from-the-command.sapwood").schema
    assert (schema.missing_values, schema.date_order, schema.decimal) == (("-",), "ymd", ".")


def test_pickles():
    estimators, models, unfitted = pickle.loads((FOLDER / "all.pickle").read_bytes())
    assert list(estimators) == list(models) == list(EXPECTED["models"])
    for name, estimator in estimators.items():
        check(estimator, name)
        assert estimator.model_ == models[name] == sapwood.load(FOLDER / f"{name}.sapwood")
    for estimator in [*estimators.values(), *unfitted]:
        assert repr(clone(estimator)) == repr(estimator)
