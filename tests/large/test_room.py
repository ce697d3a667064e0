"""Work that cannot fit is refused, with a size that can; and large models take little to handle."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import orders

from sapwood import (
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
    read_table,
)
from sapwood.data import memory
from sapwood.models import tree
from sapwood.training import memory as training_memory


@pytest.fixture
def free(monkeypatch):
    def leave(n_bytes):
        for module in (memory, training_memory):
            monkeypatch.setattr(module, "free_memory", lambda: n_bytes)
            monkeypatch.setattr(module, "UNCHECKED_BYTES", 0)
        monkeypatch.setattr("sapwood.data.files._reader.UNCHECKED_BYTES", 0)

    return leave


def advised(error):
    return int(re.search(r"would fit with max_samples=(\d+)", str(error.value))[1])


def test_the_container_is_heeded(monkeypatch):
    monkeypatch.setattr("sapwood._util.memory_limit", lambda: 10**9)
    assert memory.free_memory() <= 10**9


def test_a_table_that_cannot_be_coded(free):
    X = np.random.default_rng(0).random((150_000, 28), np.float32)
    forest, y = RandomForestClassifier(5, n_jobs=1), X[:, 0] > 0.5
    free(10_000_000)
    with pytest.raises(
        MemoryError, match=r"150,000 rows of 28 .* about 1\d MB .* is 10 MB"
    ) as error:
        forest.fit(X, y)
    with pytest.raises(MemoryError, match="A forest would fit with max_samples="):
        DecisionTreeClassifier().fit(X, y)
    tracemalloc.start()
    forest.set_params(max_samples=advised(error)).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_forest_that_would_be_too_large(free):
    table, forest = orders(), RandomForestRegressor(200, random_state=0)
    free(5_000_000)
    with pytest.raises(MemoryError, match=r"200 trees like the first .* About \d\d such") as error:
        forest.fit(table, "delay")
    assert len(forest.set_params(max_samples=advised(error)).fit(table, "delay")) == 200


def test_a_source_that_cannot_be_read_whole(free, treat_as_large, tmp_path):
    treat_as_large()
    pd.concat([orders()] * 5).to_parquet(path := tmp_path / "t.parquet", index=False)
    free(200_000)
    for source in (path, pl.scan_parquet(path)):
        with pytest.raises(MemoryError, match=r"^To read all of .* would take about"):
            RandomForestClassifier().fit(source, "late")
    with pytest.raises(MemoryError, match="To read all of"):
        read_table(path)


def test_saving_and_loading_hold_no_copy_of_the_file(tmp_path):
    model = RandomForestRegressor(150, random_state=0).fit(orders(), "delay").model_
    tracemalloc.start()
    model.save(path := tmp_path / "m")
    saving = tracemalloc.get_traced_memory()[1]
    loaded = load(path)
    held, loading = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert loaded == model
    assert saving < 0.15 * path.stat().st_size
    assert loading < 1.15 * held


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RandomForestClassifier, {"min_samples_leaf": 3}),
        (RandomForestClassifier, {"missing": "fractional", "nominal_splits": "multiway"}),
        (RandomForestClassifier, {"nominal_splits": "grouped"}),
        (RandomForestRegressor, {"missing": "fractional", "min_row_share": 0.2}),
        (RandomForestRegressor, {"criterion": "absolute_error"}),
    ],
)
def test_a_forest_explains_without_expanding_its_trees(monkeypatch, kind, options):
    """The oracle is each tree's own explanation, from its expanded nodes."""
    table = orders(500).drop(columns="late" if kind is RandomForestRegressor else "delay")
    forest = kind(3, random_state=0, **options).fit(table, table.columns[-1]).model_
    for _, row in orders(12, seed=1).assign(price=[np.nan, 0.3] * 6).iterrows():
        each = [pd.Series(own.explain(row).contributions).apply(pd.Series) for own in forest.trees]
        with monkeypatch.context() as patch:
            patch.setattr(tree, "expand", None)
            found = pd.Series(forest.explain(row).contributions).apply(pd.Series)
        np.testing.assert_allclose(found, sum(each) / 3, atol=1e-12)
