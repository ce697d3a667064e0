"""What input means: every kind of table gives the same model, and bad input says why."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tables import lines, play_tennis, random_table

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeClassifier,
    ID3Classifier,
    ID5RClassifier,
    RandomForestClassifier,
)

DAY = dt.datetime(2024, 1, 1)
COLUMNS = {
    "size": [1.5, None, 3.25, 4.0, 5.5, 6.0, 7.0, 8.0],
    "count": [3, 1, None, 4, 1, 5, 9, 2],
    "colour": ["red", "blue", None, "red", "green", "blue", "red", "green"],
    "flag": [True, False, None, True, False, True, True, False],
    "day": [DAY + dt.timedelta(days=d) if d else None for d in (5, 3, 0, 9, 7, 1, 2, 8)],
    "wait": [dt.timedelta(hours=h) if h else None for h in (2, 7, 1, 8, 0, 8, 1, 3)],
}
LABELS = list("abbabaab")
TABLES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas on arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "rows": lambda c: [list(row) for row in zip(*c.values(), strict=True)],
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_every_kind_of_table_is_read_alike(make):
    schema = Dataset(make(COLUMNS), LABELS).schema
    assert schema.kinds == ("numeric", "numeric", "nominal", "nominal", "datetime", "duration")
    assert schema.categories[2:4] == (("blue", "green", "red"), (False, True))
    for other in TABLES.values():
        matrix = schema.encode(other(COLUMNS))
        assert matrix[0].tolist() == [1.5, 3, 2, 1, 1_704_499_200e6, 7200e6]
        assert np.argwhere(np.isnan(matrix)).tolist() == [
            [1, 0],
            [2, 1],
            [2, 2],
            [2, 3],
            [2, 4],
            [4, 5],
        ]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "rearrange",
    [
        np.asfortranarray,
        read_only,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(X.dtype.newbyteorder("<")),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.int64),
        lambda X: X.astype(object),
        lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
        np.ndarray.tolist,
    ],
)
def test_any_layout_gives_the_same_model_and_is_left_unchanged(rearrange):
    rng = np.random.default_rng(0)
    X, y = rng.integers(50, size=(200, 4)).astype(float), rng.integers(3, size=200)
    expected, other = DecisionTreeClassifier().fit(X, y).model_, rearrange(X)
    assert DecisionTreeClassifier().fit(other, y).model_ == expected
    assert (expected.predict(other) == y).all()
    np.testing.assert_array_equal(other, X)


def test_masked_cells_are_missing():
    X = np.ma.array([[0], [1], [0], [1]], mask=[[0], [0], [1], [1]])
    assert "is missing" in str(DecisionTreeClassifier().fit(X, [0, 0, 1, 1]).model_)


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_masked_times_stay_times(dtype):
    times = np.array([[1000], [3000]]).astype(dtype)
    schema = Dataset(times, [0, 1]).schema
    np.testing.assert_array_equal(schema.encode(np.ma.array(times, mask=[0, 1])), [[1], [np.nan]])


def test_a_polars_name_is_not_a_pattern():
    X = pl.DataFrame({"^a.*$": [1, None]})
    np.testing.assert_array_equal(Dataset(X, [0, 1]).schema.encode(X), [[1], [np.nan]])


def test_arrow_dictionaries_with_nan_or_no_chunks():
    X = pa.table({"x": pa.array([1.5, np.nan, 2.5]).dictionary_encode()})
    schema = Dataset(X, [0, 1, 0]).schema
    assert schema.categories == ((1.5, 2.5),)
    assert schema.encode(X.filter([False] * 3)).shape == (0, 1)


@pytest.mark.parametrize("make", [pd.DataFrame.copy, pa.table])
def test_labels_in_a_table_keep_their_name_and_declared_classes(make):
    y = make(pd.DataFrame({"kind": pd.Categorical(["z", "a"], ["z", "q", "a"])}))
    schema = Dataset([[0], [1]], y).schema
    assert (schema.target, schema.class_order) == ("kind", (2, 1, 0))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": pd.Categorical(["m", "z"], ["z", "q", "m"])}),
        pl.DataFrame({"x": pl.Series(["m", "z"], dtype=pl.Enum(["z", "q", "m"]))}),
        pa.table({"x": pa.DictionaryArray.from_arrays([2, 0], ["z", "q", "m"])}),
        pa.record_batch({"x": pa.DictionaryArray.from_arrays([2, 0], ["z", "q", "m", None])}),
        pa.table({"x": pa.DictionaryArray.from_arrays([2, 0], ["z", "q", "m"])}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
    ],
)
def test_declared_categories_keep_their_order(X):
    assert lines(ID3Classifier().fit(X, [0, 1]).model_) == [
        "x = z: 1 (1)", "x = q: 0 (0)", "x = m: 0 (1)"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["b", "a"], ["a", "b"]),
        (np.array(["b", "a"]), ["a", "b"]),
        ([True, False], [False, True]),
        (np.array([7, -1], np.int8), [-1, 7]),
        (np.array([2.0, 1.0]), [1.0, 2.0]),
        ([2**60 + 1, 2**60], [2**60, 2**60 + 1]),
        (pd.Categorical(["z", "a"], ["z", "q", "a"]), ["a", "q", "z"]),
        (pd.Series(["z", "a"], dtype=pd.CategoricalDtype(["z", "q", "a"])), ["a", "q", "z"]),
        (pl.Series(["b", "a"]), ["a", "b"]),
        (pa.array([3, 2]), [2, 3]),
    ],
)
def test_classes_are_sorted_and_keep_their_type(y, classes):
    estimator = pickle.loads(pickle.dumps(ID3Classifier().fit([[0], [1]], y)))
    assert repr(estimator.classes_.tolist()) == repr(classes)
    assert repr(estimator.predict([[0], [1]]).tolist()) == repr([classes[-1], classes[0]])


def test_an_instant_is_the_same_in_any_unit_or_zone():
    instants = pd.to_datetime(["2024-03-01 12:00", "2024-03-01 13:00"], utc=True)
    schema = Dataset(pd.DataFrame({"t": instants}), [0, 1]).schema
    for same in (
        pd.DataFrame({"t": instants.tz_convert("Asia/Tokyo").as_unit("s")}),
        pd.DataFrame({"t": instants.tz_localize(None).as_unit("ns")}),
        pl.from_pandas(pd.DataFrame({"t": instants.tz_convert("Asia/Tokyo").as_unit("ms")})),
        [[moment] for moment in instants.tz_convert("America/Lima").to_pydatetime()],
    ):
        assert schema.encode(same)[:, 0].tolist() == [1_709_294_400e6, 1_709_298_000e6]


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (["1", "2"], [1, 2], "holds numbers, but it held text"),
        ([1, 2], ["1", "2"], "holds text, but it held numbers"),
        ([True, False], [0, 2], "holds numbers, but it held booleans"),
        ([True, False], ["True", "False"], "holds text, but it held booleans"),
        (["a", "b"], [True, False], "holds booleans, but it held text"),
        ([DAY, DAY], [1, 2], "holds numbers, but it held dates"),
        ([1, 2], [DAY, DAY], "holds dates, but it held numbers"),
    ],
)
def test_a_column_of_another_kind_is_an_error(trained, given, message):
    estimator = DecisionTreeClassifier().fit(pd.DataFrame({"c": trained}), [0, 1])
    with pytest.raises(ValueError, match=f"'c' {message}"):
        estimator.predict(pd.DataFrame({"c": given}))
    for nothing in ([None], [np.nan], [pd.NaT], [pd.NA]):
        assert estimator.predict(pd.DataFrame({"c": nothing})).tolist() in ([0], [1])


@pytest.mark.parametrize(
    ("trained", "given"), [([False, True], [0.0, 1.0]), ([0, 1], [False, True])]
)
def test_zero_and_one_match_booleans(trained, given):
    estimator = DecisionTreeClassifier().fit(pd.DataFrame({"c": trained}), [0, 1])
    assert estimator.predict(pd.DataFrame({"c": given})).tolist() == [0, 1]


@pytest.mark.parametrize("learner", [ID3Classifier, ID5RClassifier])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["False", "True"], [False, True]),
        (["FALSE", "TRUE"], [False, True]),
        (np.float32([0.1, 1e-9]), [0.1, 1e-9]),
        ([0.1, 1e-9], np.float32([0.1, 1e-9])),
    ],
)
def test_a_category_of_another_type_matches(learner, trained, given):
    fitted = learner(categorical_features=["x"]).fit(pd.DataFrame({"x": trained}), ["a", "b"])
    rows = pd.DataFrame({"x": given})
    assert fitted.predict(rows).tolist() == ["a", "b"]
    if learner is ID5RClassifier:
        assert fitted.partial_fit(rows, ["a", "b"]).model_.schema.categories == (
            tuple(sorted(np.asarray(trained).tolist())),
        )


def test_only_a_clear_alias_matches():
    def encode(trained, given):
        tree = ID3Classifier(categorical_features=["x"]).fit(
            pd.DataFrame({"x": trained}), range(len(trained))
        )
        return tree.model_.schema.encode(pd.DataFrame({"x": given}))[:, 0]

    np.testing.assert_array_equal(encode(["other", "true"], [True, False]), [1, np.nan])
    np.testing.assert_array_equal(encode(np.float32([0.1, 2]), [0.1, 0.100000001]), [0, np.nan])
    np.testing.assert_array_equal(encode([0.1, float(np.float32(0.1))], np.float32([0.1])), [1])
    with pytest.raises(ValueError, match="holds booleans, but it held text"):
        encode(["TRUE", "true"], [True])


@pytest.mark.parametrize("choice", [["b"], [1], [False, True]])
def test_numbers_can_be_nominal(choice):
    X = pd.DataFrame({"a": [0, 0, 0], "b": [10, 20, 30]})
    tree = DecisionTreeClassifier(categorical_features=choice).fit(X, [0, 1, 0]).model_
    assert lines(tree) == ["b = 20: 1 (1)", "b in {10, 30}: 0 (2)"]
    assert tree.predict(X.astype(float)).tolist() == [0, 1, 0]


def test_names_and_values_stay_text_when_printed():
    X = pd.DataFrame({"a\nb": ["", "\x1b[31m", "x, y"]})
    assert lines(ID3Classifier().fit(X, [" 1", "2", "3"]).model_) == [
        r"'a\nb' = '': ' 1' (1)", r"'a\nb' = '\x1b[31m': 2 (1)", r"'a\nb' = 'x, y': 3 (1)"
    ]  # fmt: skip


@pytest.mark.parametrize("learner", [C45Classifier, ID3Classifier, RandomForestClassifier])
@pytest.mark.parametrize("seed", range(5))
def test_weight_zero_means_absent(learner, seed):
    X, y = random_table(seed, 150)
    X["word"] = np.random.default_rng(seed).choice(list("abc"), 150)
    present = np.arange(150) % 3 > 0
    X.loc[0, "word"] = "only in an absent row"
    expected = learner(random_state=0).fit(X[present], y[present]).model_
    assert learner(random_state=0).fit(X, y, present).model_ == expected
    assert learner(random_state=0).fit(Dataset(X, y), sample_weight=present).model_ == expected


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("seed", range(5))
def test_weights_equal_repeated_rows_and_scale_freely(missing, seed):
    X, y = random_table(seed, 150, missing=missing == "best_side")
    times = np.random.default_rng(seed).integers(1, 4, 150)
    rows, estimator = np.repeat(np.arange(150), times), ID3Classifier(missing=missing)
    expected = estimator.fit(X.iloc[rows], y.iloc[rows]).model_
    assert estimator.fit(X, y, times).model_ == expected
    for scale in (1e-9, 0.37, 1e9):
        scaled = estimator.fit(X, y, times * scale).model_
        np.testing.assert_allclose(scaled.nodes.counts, expected.nodes.counts * scale)


def test_class_weights():
    X, y = play_tennis()
    for class_weight, root in (({"no": 3}, [15, 9]), ("balanced", [7, 7]), ({"no": 0}, [0, 9])):
        tree = ID3Classifier(class_weight=class_weight).fit(X, y).model_
        assert tree.nodes.counts[0] == pytest.approx(root)


def test_a_dataset_serves_many_fits_and_pickles():
    X, y = random_table(3, 200)
    dataset = pickle.loads(pickle.dumps(Dataset(X, y)))
    for learner in (C45Classifier, DecisionTreeClassifier, RandomForestClassifier):
        assert (
            learner(random_state=0).fit(dataset).model_ == learner(random_state=0).fit(X, y).model_
        )
    with pytest.raises(ValueError, match="has its own y"):
        C45Classifier().fit(dataset, y)


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([1, 2], [0, 1], None, "Reshape"),
        ([[1, 2], [3]], [0, 1], None, "rows of equal length"),
        (np.zeros((0, 2)), [], None, "0 rows"),
        ([[1], [2]], [0], None, "2 rows, but y has 1"),
        ([[1], [2], [3]], [None, "a", np.nan], None, "in 2 rows of 3"),
        ([[1], [2]], [0.5, 1], None, "continuous"),
        ([[1], [2]], [[0, 1], [1, 0]], None, "1d array"),
        ([[1], [2]], ["a", 1], None, "mixes"),
        ([[1], ["two"]], [0, 1], None, "'x0' mixes"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], None, "more than one column named 'a'"),
        ([[1], [2]], [0, 1], [1, -1], r"sample_weight\[1\] is -1"),
        ([[1], [2]], [0, 1], [np.nan, 1], r"sample_weight\[0\] is nan"),
        ([[1], [2]], [0, 1], [0, 0], "All weights are zero"),
        ([[1], [2]], [0, 1], [1], "shape"),
        ([[1], [2]], [0, 1], [1e308, 1e308], "Rescale"),
    ],
)
def test_bad_training_data(X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        C45Classifier().fit(X, y, weights)


def test_no_rows_give_no_predictions():
    X, y = play_tennis()
    for learner in (C45Classifier, RandomForestClassifier):
        estimator = learner().fit(X, y)
        assert estimator.predict_proba(X[:0]).shape == (0, 2)
        assert estimator.predict(X[:0]).shape == (0,)


def test_a_training_column_of_nones_matches_any_kind():
    tree = ID3Classifier().fit([[None, 0], [None, 1]], ["a", "b"])
    assert tree.predict([["text", 0]]).tolist() + tree.predict([[2.5, 1]]).tolist() == ["a", "b"]


def test_a_subclass_of_a_frame_is_a_frame():
    class Frame(pl.DataFrame):
        pass

    class Column(pl.Series):
        pass

    class Lazy(pl.LazyFrame):
        pass

    columns = {"a": [0, 1, 0, 1], "b": ["u", "u", "v", "v"]}
    tree = ID3Classifier().fit(Frame(columns), Column("y", [0, 1, 0, 1]))
    assert (tree.model_.schema.feature_names, tree.model_.schema.target) == (("a", "b"), "y")
    assert tree.predict(Frame(dict(reversed(columns.items())))).tolist() == [0, 1, 0, 1]
    with pytest.raises(ValueError, match="lazy frame"):
        tree.predict(Lazy(columns))
