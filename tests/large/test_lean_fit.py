"""A large table is read where it lies. The trees are those that a coded copy of it gives."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kernels import assert_same_trees, watched
from sklearn.base import clone
from tables import orders

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sapwood._core.table.columns import Columns
from sapwood.data import borrowed

TABLE = orders()
FRAME, LATE, DELAY = TABLE.drop(columns=["late", "delay"]), TABLE.late, TABLE.delay
NUMBERS = np.random.default_rng(0).normal(size=(len(TABLE), 4)) + DELAY.to_numpy()[:, None]
NUMBERS[::7, 1], NUMBERS[::5, 2], NUMBERS[:9, 3] = np.nan, -0.0, np.inf
TABLES = {
    "frame": FRAME,
    "polars": pl.from_pandas(FRAME),
    "float32": NUMBERS.astype(np.float32),
    "reversed view": NUMBERS[::-1].copy()[::-1, ::-1],
    "frame of blocks": pd.concat(
        [pd.DataFrame({k: own}) for k, own in enumerate(NUMBERS.T)], axis=1
    ),
}
LEARNERS = {
    "forest": RandomForestClassifier(3, oob_score=True),
    "regression": RandomForestRegressor(2, keep_targets=True),
    "filled by class": RandomForestClassifier(2, missing="most_common_in_class"),
    "fractional": RandomForestClassifier(2, missing="fractional", max_depth=7),
    "extra trees": ExtraTreesClassifier(2),
    "best first": DecisionTreeRegressor(max_leaf_nodes=50),
    "pruned": DecisionTreeClassifier(pruner="ebp"),
    "c45": C45Classifier(),
}
pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


def fitted(learner, X, **options):
    y = DELAY if "Regressor" in type(learner).__name__ else LATE
    return clone(learner).set_params(random_state=0, **options).fit(X, y)


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("X", TABLES.values(), ids=TABLES)
def test_the_model_is_that_of_a_small_table(treat_as_large, X, learner):
    expected = fitted(learner, X)
    treat_as_large()
    found = fitted(learner, X)
    assert pickle.dumps(found.model_) == pickle.dumps(expected.model_)
    assert getattr(found, "oob_score_", 0) == getattr(expected, "oob_score_", 0)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RandomForestClassifier, {"oob_score": True, "min_samples_leaf": 0.001}),
        (RandomForestClassifier, {"class_weight": "balanced"}),
        (RandomForestClassifier, {"class_weight": "balanced_subsample"}),
        (RandomForestClassifier, {"criterion": "entropy", "missing": "fractional"}),
        (ExtraTreesClassifier, {"bootstrap": True}),
        (RandomForestRegressor, {"keep_targets": True, "ccp_alpha": 0.001}),
    ],
)
@pytest.mark.parametrize("X", [FRAME, NUMBERS[:, :3]], ids=["frame", "numbers"])
def test_small_samples_are_coded_alone(treat_as_large, X, kind, options):
    expected = fitted(kind(4, max_samples=300, **options), X)
    treat_as_large()
    with watched() as fits:
        found = fitted(kind(4, max_samples=300, **options), X)
    assert [scheduler.n_rows <= 300 for scheduler in fits] == [True] * 4
    assert_same_trees(found.model_, expected.model_)
    np.testing.assert_array_equal(found.estimators_samples_, expected.estimators_samples_)
    assert getattr(found, "oob_score_", 0) == getattr(expected, "oob_score_", 0)


def test_small_samples_of_several_outputs(treat_as_large):
    forest, Y = RandomForestRegressor(3, max_samples=200, random_state=0), NUMBERS[:, [0, 2]]
    expected = forest.fit(FRAME, Y).predict(FRAME)
    treat_as_large()
    np.testing.assert_allclose(forest.fit(FRAME, Y).predict(FRAME), expected)


@pytest.mark.parametrize("X", TABLES.values(), ids=TABLES)
def test_continuous_columns_are_borrowed(treat_as_large, monkeypatch, X):
    treat_as_large()
    coded, code = [], borrowed.code_columns
    monkeypatch.setattr(
        borrowed, "code_columns", lambda *a, **k: coded.append(code(*a, **k)) or coded[-1]
    )
    fitted(RandomForestClassifier(1), X)
    (columns,) = coded
    assert 0 in columns.borrowed
    assert len(columns.values) <= 2000  # of sizes and days


def test_nothing_outlives_the_fit(treat_as_large):
    treat_as_large()
    X = NUMBERS.copy()
    forest, dataset = fitted(LEARNERS["regression"], X), Dataset(X, LATE)
    before, alive = forest.oob_quantiles([0.5]), weakref.ref(X)
    X[:] = 0
    del X
    gc.collect()
    assert alive() is None
    np.testing.assert_array_equal(forest.oob_quantiles([0.5]), before)
    tree = DecisionTreeClassifier()
    assert tree.fit(dataset).model_ == clone(tree).fit(NUMBERS, LATE).model_


def test_a_memory_map_is_read_in_place(tmp_path):
    shape = 70_000, 60  # over 65,536 values in a column, so its codes have three bytes
    np.save(tmp_path / "X.npy", np.random.default_rng(0).standard_normal(shape))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    y, peaks = X[:, 0] > 0.25, []
    for max_samples in (None, 2000):
        forest = RandomForestClassifier(1, max_samples=max_samples, max_features=None, n_jobs=1)
        tracemalloc.start()
        forest.fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1] / X.nbytes)
        tracemalloc.stop()
        assert forest.model_.trees[0].nodes.cut[0] == pytest.approx(0.25, abs=0.01)
    # tracemalloc also counts the room that is reserved for values, and never touched.
    assert peaks[0] < 2
    assert peaks[1] < 0.2


def test_three_byte_codes_and_the_four_of_an_old_pickle():
    X = np.random.default_rng(0).permutation(70_000)[:, None] / 3
    columns, rows = Dataset(X, X[:, 0] > 9)._columns, np.arange(70_000)
    assert columns.widths.tolist() == [3]
    codes = np.append(np.rint(3 * X[:, 0]), 0).astype("<u4").view(np.uint8)
    old = Columns(
        len(X), codes, columns.values, columns.n_values, columns.n_missing, columns.nominal
    )
    for own in (columns, pickle.loads(pickle.dumps(columns)), old):
        np.testing.assert_array_equal(own.decode(rows), X)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["b", None, "a", "b"]),
        pl.Series(["b", None, "a", "b"], dtype=pl.Categorical),
        pl.Series(["b", None, "a", "b"], dtype=pl.Enum(["a", "b"])),
        pl.Series([True, None, False, True]),
        pa.chunked_array([["b", None], ["a", "b"]]),
        pa.chunked_array([["b", None], ["a", "b"]], pa.string_view()),
        pa.chunked_array([[True, None], [False, True]]),
        pa.chunked_array(
            [pa.array(own).dictionary_encode() for own in (["a"], ["b", None], ["a", "b"])]
        )[1:],
    ],
)
@pytest.mark.parametrize("is_long", [False, True])
def test_text_from_polars_and_arrow(treat_as_large, column, is_long):
    if is_long:
        treat_as_large()
    X = pl.DataFrame({"x": column}) if isinstance(column, pl.Series) else pa.table({"x": column})
    schema = Dataset(X, [0, 1, 0, 1]).schema
    found = [
        None if code != code else schema.categories[0][int(code)] for code in schema.encode(X)[:, 0]
    ]
    assert found in (["b", None, "a", "b"], [True, None, False, True])
