"""One rule matches values, names and missing markers, wherever a model goes."""

import contextlib
import dataclasses
import sys
import unicodedata
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from databases import connect
from scipy.sparse import csr_array

from sapwood import Dataset, DecisionTreeClassifier, ID3Classifier, ID5RClassifier, load
from sapwood.data.matching import WHITESPACE
from sapwood.export import onnx_inputs, to_onnx, to_shap, to_sklearn, to_sql


@pytest.fixture(scope="module")
def databases():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(d)) for d in ("sqlite", "duckdb", "postgresql")]


def by_onnx(model, inputs):
    proto = to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, inputs)[0].tolist()


def raw(column):
    if column.dtype.kind == "M":
        return column.to_numpy("M8[us]").astype(np.int64).astype(float)
    return column.to_numpy(float if column.dtype.kind in "if" else object)


def check_everywhere(databases, model, X, expected):
    rows = X.to_numpy(object).tolist()
    found = {
        "pandas": model.predict(X).tolist(),
        "polars": model.predict(pl.from_pandas(X)).tolist(),
        "arrow": model.predict(pa.Table.from_pandas(X)).tolist(),
        "objects": model.predict(X.to_numpy(object)).tolist(),
        "lists": [model.predict([row])[0] for row in rows],
        "explain": [model.explain(row).prediction for row in X.to_dict("records")],
        "onnx": by_onnx(model, {name: raw(X[name]) for name in X}),
        "onnx_inputs": by_onnx(model, onnx_inputs(model, X)),
    }
    for database in databases:
        database.load(X)
        sql = to_sql(model, dialect=database.dialect, keep=["row"])
        found[database.dialect] = [row[0] for row in database.run(sql + " ORDER BY 2")]
    for route, answers in found.items():
        assert answers == list(expected), route


def fit_with(X, y, learner=None, **fields):
    """As the command trains, or with `tidies_text=False` as 0.1.0 did."""
    dataset = Dataset(X, y)
    dataset.schema = dataclasses.replace(dataset.schema, **fields)
    return (learner or ID3Classifier(missing="separate", split_missing=True)).fit(dataset)


def numbering(known, **fields):
    """A tree that predicts each category's place in `known`, and -1 for a missing value."""
    X = pd.DataFrame({"x": pd.Series([*known, None] * 10, dtype=object)})
    return fit_with(X, [*range(len(known)), -1] * 10, **fields).model_


def decomposed(text):
    return unicodedata.normalize("NFD", text)


# The categories, and for each text the place of the one that it stands for.
TEXTS = {
    "spaces": (["a", "b c"], {" a": 0, "a  ": 0, "\ta\r\n": 0, "\u3000b c ": 1, "b  c": -1}),
    "no-break": (["a", "b c"], {"\xa0a": 0, "b\xa0c": 1, "\xa0": -1, "": -1, "A": -1}),
    "exact-wins": (["a", " a", "a "], {"a": 0, " a": 1, "a ": 2, "  a": 0}),
    "untidy-categories": ([" a", "b\xa0c", "b "], {"a": 0, "b c": 1, " b": 2, "c": -1}),
    "blank": ([" ", "?", " ??"], {" ": 0, "": -1, "  ": -1, " ?": 1, "??": 2}),
    "empty": (["", "a"], {"": 0, " ": 0}),
    "accents": (["été", "ete"], {decomposed(" été"): 0, "e\u0301té": 0, "éte": -1}),
    "both-forms": (["é", "e\u0301"], {"é": 0, "e\u0301": 1, " e\u0301": 0}),
    "decomposed-categories": ([decomposed("Zürich"), "Bern"], {"Zürich": 0, " Bern": 1}),
    "two-marks": (["Việt", "Viêt"], {"Viê\u0323t": 0, "Vie\u0302\u0323t": 0, "Vie\u0302t": 1}),
    "hangul": (["한국", "하"], {decomposed("한국"): 0, "하\u11ab국": 0, decomposed("하"): 1}),
    "quotes": (['a "b"', "c", '"c"'], {' "a ""b"""': 0, ' "c" ': 1, '"c" ': 2, '\t"c"': 2}),
    "patterns": (["a.*", "it's", "\\d", "%"], {" a.*": 0, " ab": -1, " it's": 1, " \\d": 2}),
    "digits": (["01", "1", "2024-01-31"], {" 01": 0, "1 ": 1, "2024-01-31 ": 2, " 001": -1}),
}


@pytest.mark.parametrize("case", TEXTS)
def test_untidy_text(databases, case):
    known, expected = TEXTS[case]
    X = pd.DataFrame({"x": list(expected)})
    check_everywhere(databases, numbering(known), X, expected.values())


@pytest.mark.parametrize("seed", range(4))
def test_exports_match_random_text_as_predict_does(databases, seed):
    rng, parts = np.random.default_rng(seed), [*' "" \t\xa0eeé\u0301\u0323ẹ']
    texts = ["".join(rng.choice(parts, rng.integers(6))) for _ in range(600)]
    model, X = numbering(list(dict.fromkeys(texts))[:60]), pd.DataFrame({"x": texts})
    expected = model.predict(X)
    assert (expected >= 0).sum() > X.x.isin(model.schema.categories[0]).sum() + 30
    check_everywhere(databases, model, X, expected)


def test_onnx_matches_among_many_categories():
    known = [f"città {k:05}" for k in range(6000)]
    X = pd.DataFrame({"x": known * 10})
    model = DecisionTreeClassifier(nominal_splits="binary").fit(X, np.arange(len(X)) % 2).model_
    given = np.array([decomposed(f" {text}") for text in known[::37]], object)
    assert by_onnx(model, {"x": given}) == [k % 2 for k in range(0, 6000, 37)]


def test_the_whitespace_is_pythons():
    assert sorted(WHITESPACE) == list(filter(str.isspace, map(chr, range(sys.maxunicode))))


def test_a_model_of_the_first_release_matches_exactly(databases):
    old = {"tidies_text": False, "missing_values": ("-999",)}
    X = pd.DataFrame({"x": [" a", "e\u0301", "a"]})
    check_everywhere(databases, numbering(["a", "é"], **old), X, [-1, -1, 0])
    model = fit_with(pd.DataFrame({"x": [1, 2, None]}), [0, 1, -1], **old).model_
    check_everywhere(databases, model, pd.DataFrame({"x": [-999.0]}), [0])
    with pytest.raises(ValueError, match="lacks columns"):
        model.predict(pd.DataFrame({" x": [1]}))


@pytest.mark.parametrize(
    ("known", "marker", "given", "fields"),
    [
        ([1.0, 2.0], "-999", -999.0, {}),
        ([1, 2], "-999.0", -999, {}),
        ([1.0, 2.0], "1e3", 1000.0, {}),
        ([1.0, 2.0], "-9.9", float(np.float32(-9.9)), {}),
        ([1.0, 2.0], "-9,5", -9.5, {"decimal": ","}),
        (["a", "b"], "none", " none", {}),
        (pd.to_datetime(["2024-01-31", "2024-03-01"]), "1900-01-02", pd.Timestamp(1900, 1, 2), {}),
        (
            pd.to_datetime(["2024-01-31", "2024-03-01"]),
            "02.01.1900",
            pd.Timestamp(1900, 1, 2),
            {"date_order": "dmy"},
        ),
    ],
)
def test_markers(databases, known, marker, given, fields):
    X = pd.DataFrame({"x": [*known, None]})
    model = fit_with(X, [0, 1, -1], missing_values=(marker,), **fields).model_
    check_everywhere(databases, model, pd.DataFrame({"x": [*known, given]}), [0, 1, -1])


def test_markers_in_arrays_and_in_other_libraries():
    learner = DecisionTreeClassifier()
    model = fit_with([[1], [2], [None]], [0, 1, 1], learner, missing_values=("-999", "gap")).model_
    for dtype in ("f4", "f8", "i2"):
        X = np.array([[-999], [1]], dtype)
        assert model.predict(X).tolist() == model.predict(csr_array(X)).tolist() == [1, 0]
        assert X[0, 0] == -999
    assert by_onnx(model, {"X": np.array([[-999.0], [1]])}) == [1, 0]
    assert model.predict([["gap"], [" -999"]]).tolist() == [1, 1]
    assert to_shap(model, X)[1].x0.isna().tolist() == [True, False]
    with pytest.raises(ValueError, match="takes -999 for a missing value of 'x0'"):
        to_sklearn(model)
    harmless = fit_with([[1], [2], [None]], [0, 1, 1], learner, missing_values=("999",)).model_
    assert to_sklearn(harmless).predict([[999], [1]]).tolist() == [1, 0]
    zero = fit_with([[1], [2], [None]], [0, 1, 1], learner, missing_values=("0",)).model_
    with pytest.raises(ValueError, match="does not store its zeros"):
        zero.predict(csr_array(X))


def test_a_marker_or_untidy_text_is_no_unseen_category():
    learner = ID3Classifier(unknown="error")
    model = fit_with([["a"], ["b"]], [0, 1], learner, missing_values=("none",)).model_
    np.testing.assert_equal(model.schema.encode([[" b"], ["none "]]), [[1], [np.nan]])
    with pytest.raises(ValueError, match="never saw: ' c'"):
        model.predict([[" c"]])


def write_untidy_file():
    cities = [decomposed("Zürich"), '"New York"', "Bern"]
    rows = [(k % 3, [-999, 5, 10][k // 3 % 3]) for k in range(36)]
    lines = [f"{size}, {cities[city]}, c{city}{size}" for city, size in rows]
    Path("t.csv").write_text("\n".join([decomposed("size, cité, y"), *lines]), "utf-8")
    frame = pd.read_csv("t.csv")
    return frame.iloc[:, :2], frame.iloc[:, 2]


def test_a_file_and_pandas_frame_of_it(sapwood, databases):
    X, y = write_untidy_file()
    sapwood("train", "t.csv", "--model=cart", "--pruner=none", "--missing-values=-999", "-o", "m")
    model, expected = load("m"), y.str.strip().tolist()
    assert sapwood("predict", "m", "t.csv")[0].split()[1:] == expected
    assert model.predict(X).tolist() == expected
    assert [model.explain(row).prediction for row in X.to_dict("records")] == expected
    check_everywhere(databases, model, X.set_axis(["size", "cité"], axis=1), expected)


def test_a_learner_takes_pandas_frame_of_its_file(sapwood):
    X, y = write_untidy_file()
    sapwood("train", "t.csv", "--model=id5r", "--missing-values=-999", "-o", "m")
    learner = ID5RClassifier.load("m")
    before = learner.model_
    np.testing.assert_array_equal(learner.predict_proba(X), before.predict_proba(X))
    learner.partial_fit(X, y, classes=y.unique())
    assert learner.model_.schema == before.schema
    for k in range(len(X)):
        learner.forget(X.iloc[[k]].to_numpy(object).tolist(), [y[k]])
    assert learner.model_ == before
    assert learner.forget(X, y).n_rows_ == 0
    assert learner.classes_.tolist() == before.classes.tolist()


def test_a_learner_matches_only_what_it_holds():
    learner = ID5RClassifier().fit([["a"], ["b"]], [0, 1])
    learner.partial_fit([[" c"]], [1]).partial_fit([["c "]], [1]).forget([[" a"]], [0])
    learner.partial_fit([["a "]], [0])
    assert learner.model_.schema.categories == ((" c", "a ", "b"),)


def test_validation_labels_are_matched():
    X, y = [[1], [2]] * 5, ["no", "yes"] * 5
    tree = ID3Classifier(pruner="rep").fit(X, y, X_val=X, y_val=[f" {label}" for label in y])
    assert tree.predict(X).tolist() == y


def test_a_name_is_matched_only_if_it_is_clear():
    model = ID3Classifier().fit(pd.DataFrame({"a b": [0, 1], "a b ": [0, 0]}), [0, 1]).model_
    assert model.predict(pd.DataFrame({"a b ": [0], " a\xa0 b": [1]})).tolist() == [1]
    for names in (["a b "], ["a b ", " a b", "  a b"], [" a b"], ["a b ", "A B"]):
        with pytest.raises(ValueError, match="lacks columns that the model needs: 'a b'"):
            model.predict(pd.DataFrame(1, [0], names))
