"""Forests on a real cluster of worker processes, on loopback."""

import logging
import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_classification
from tables import random_table

import sapwood
from sapwood.dask import RandomForestClassifier, RandomForestRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # Even with no dashboard, a scheduler takes port 8787, which another test run may want too.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        # On a busy machine, a killed worker may take longer to restart than a cluster waits.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def sorted_table():
    """Sorted by class and then by colour, so that no partition has all of either."""
    X, y = make_classification(8000, 6, n_informative=4, n_classes=3, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=np.array(["a", "b", "c"])[y])
    table["colour"] = np.array(["red", "green", "blue"])[(y + (X[:, 0] > 1)) % 3]
    train = table[:6000].sort_values(["y", "colour"], ignore_index=True)
    train.loc[:1500, "x1"] = np.nan
    return train, table[6000:]


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_the_forest_of_one_machine(client, kind):
    X, y = random_table(3, 3000)
    y, options = y.cat.codes, {"n_estimators": 31, "oob_score": True, "random_state": 5}
    spread, local = (
        clone(kind(client=client, **options)).fit(X, y),
        getattr(sapwood, kind.__name__)(**options).fit(X, y),
    )
    assert pickle.dumps(spread.model_) == pickle.dumps(local.model_)
    assert spread.oob_score_ == local.oob_score_
    assert (pickle.loads(pickle.dumps(spread)).predict(X) == local.predict(X)).all()


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_categories_are_shrunk_on_the_workers(client, kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.integers(300, size=1200).astype(str), "x": rng.random(1200)})
    y = (X.x + rng.normal(scale=0.6, size=len(X)) > 0.5).astype(int)
    local = getattr(sapwood, kind.__name__)(4, max_features=None, random_state=0).fit(X, y)
    forest = kind(4, client=client, max_features=None, random_state=0)
    assert forest.fit(X, y).model_ == local.model_
    lazy = dd.from_pandas(X, npartitions=3), dd.from_pandas(y, npartitions=3)
    for splits, root in (("shrunk", "x"), ("binary", "noise")):
        trees = forest.set_params(nominal_splits=splits).fit(*lazy).model_.trees
        assert {X.columns[tree.nodes.feature[0]] for tree in trees} == {root}


class Saboteur(WorkerPlugin):
    """Ends a worker's process as it starts on its second task of growing, once for each flag."""

    def __init__(self, flags):
        self.flags, self.n_started = flags, 0

    def transition(self, key, start, finish, **_):
        self.n_started += finish == "executing" and "grow" in str(key)
        for flag in self.flags if self.n_started == 2 else ():
            try:
                os.mkdir(flag)
            except FileExistsError:
                continue
            os._exit(1)


@pytest.mark.parametrize(("partitioned", "n_killed"), [(False, 1), (False, 2), (True, 1)])
def test_workers_killed_mid_fit(client, sorted_table, tmp_path, partitioned, n_killed):
    table = dd.from_pandas(sorted_table[0], npartitions=5) if partitioned else sorted_table[0]
    X, y, forest = (
        table.drop(columns="y"),
        table.y,
        RandomForestClassifier(24, client=client, random_state=0),
    )
    client.wait_for_workers(2, timeout=300)
    expected, flags = forest.fit(X, y).model_, [str(tmp_path / str(k)) for k in range(n_killed)]
    client.register_plugin(Saboteur(flags), "saboteur")
    try:
        assert forest.fit(X, y).model_ == expected
    finally:
        client.wait_for_workers(2, timeout=300)
        client.unregister_worker_plugin("saboteur")
    assert all(map(os.path.exists, flags))


def test_a_frame_sorted_by_class(client, sorted_table, tmp_path):
    train, test = sorted_table
    dd.from_pandas(train, npartitions=12).to_parquet(tmp_path)
    table, options = (
        dd.read_parquet(tmp_path),
        {"n_estimators": 40, "max_samples": 1500, "random_state": 0},
    )
    forest = RandomForestClassifier(client=client, **options).fit(table.drop(columns="y"), table.y)
    local = sapwood.RandomForestClassifier(**options).fit(train.drop(columns="y"), train.y)
    assert forest.model_.schema == local.model_.schema
    assert abs(forest.score(test, test.y) - local.score(test, test.y)) < 0.01
    roots = np.array([tree.nodes.counts[0] for tree in forest.model_.trees])
    assert (roots.sum(1) == 1500).all()
    assert np.abs(roots - 500).max() < 90
    lazy = dd.from_pandas(test, npartitions=3)
    assert forest.predict(lazy).compute().to_dict() == dict(
        zip(test.index, forest.predict(test), strict=True)
    )
    np.testing.assert_array_equal(forest.predict_proba(lazy).compute(), forest.predict_proba(test))


def test_weights_decide_the_draws(client, sorted_table):
    table = dd.from_pandas(sorted_table[0], npartitions=6)
    table, forest = table[table.x0 > -99], RandomForestClassifier(3, client=client, random_state=0)
    X, weights = table.drop(columns="y"), (table.y != "a").astype(float)
    for tree in forest.set_params(class_weight={"c": 3}).fit(X, table.y, weights).model_.trees:
        assert tree.nodes.counts[0] / tree.nodes.weight[0] == pytest.approx(
            [0, 0.25, 0.75], abs=0.03
        )
    for tree in forest.set_params(class_weight="balanced_subsample").fit(X, table.y).model_.trees:
        assert tree.nodes.counts[0] == pytest.approx([2000] * 3)


def test_arrays_and_regression(client):
    X = np.random.default_rng(0).random((3000, 4))
    lazy, y = da.from_array(X, (700, 2)), da.from_array(X[:, 0], 1000)
    forest = RandomForestRegressor(5, client=client).fit(lazy, y)
    assert forest.score(X, X[:, 0]) > 0.999
    np.testing.assert_array_equal(forest.predict(lazy).compute(), forest.predict(X))
    forest = RandomForestClassifier(5, client=client).fit(lazy, y > 0.5)
    np.testing.assert_array_equal(forest.predict_proba(lazy).compute(), forest.predict_proba(X))


@pytest.mark.parametrize("max_samples", [None, 300])
@pytest.mark.parametrize("name", ["min_samples_leaf", "min_samples_split"])
def test_a_fraction_of_rows_is_of_the_table(client, name, max_samples):
    X = da.from_array(np.random.default_rng(0).random((600, 1)), 200)
    forest = RandomForestRegressor(2, client=client, max_samples=max_samples, random_state=0)
    by_count, by_fraction = (
        forest.set_params(**{name: least}).fit(X, X[:, 0]).model_ for least in (30, 0.05)
    )
    assert by_fraction == by_count


def test_a_lazy_frame_is_not_read_by_position(client):
    rows = pd.DataFrame({"a": [0, 1], "b": [1, 0]})
    forest = RandomForestClassifier(2, client=client).fit(rows, [0, 1])
    with pytest.raises(ValueError, match="lazy frame"):
        forest.apply(dd.from_pandas(rows[["b", "a"]]))


def test_a_clone_keeps_the_client_and_the_metadata_requests(client):
    with config_context(enable_metadata_routing=True):
        twin = clone(RandomForestClassifier(client=client).set_fit_request(sample_weight=True))
        assert twin.get_metadata_routing().consumes("fit", ["sample_weight"])
    assert twin.client is client


def test_refusals(client):
    X, y = da.zeros((10, 2), chunks=5), da.zeros(10)
    mixed = dd.from_map(
        lambda v: pd.DataFrame({"a": v}),
        [[1, 2], ["x", "y"]],
        meta={"a": object},
        enforce_metadata=False,
    )
    for options, rows, message in [
        ({"oob_score": True}, (X, y), "not supported"),
        ({}, (X, np.zeros(10)), "must be one too"),
        ({"max_depth": 0}, (X, y), "max_depth"),
        ({"unknown": "raise"}, (X, y), "unknown must be"),
        ({}, (X, da.zeros(9)), "partitions"),
        ({"categorical_features": ["b"]}, (mixed, da.zeros(4, chunks=2)), "not a column"),
    ]:
        with pytest.raises(ValueError, match=message):
            RandomForestClassifier(2, client=client, **options).fit(*rows)


def test_poisson_judges_the_table_and_not_a_sample(client):
    X, y = da.arange(200.0, chunks=70)[:, None], np.r_[np.zeros(199), 3]
    forest = RandomForestRegressor(12, client=client, criterion="poisson", random_state=0)
    assert 0 < forest.fit(X, da.from_array(y, 70)).predict([[0]])[0] < 3 * 3 / 200
    assert min(tree.nodes.value[0] for tree in forest.model_.trees) == 0
    with pytest.raises(ValueError, match="negative"):
        forest.set_params(max_samples=2).fit(X, da.from_array(y - (np.arange(200) == 5), 70))


def test_several_outputs_need_a_table_in_memory(client):
    X = np.random.default_rng(0).random((40, 2))
    forest, lazy = RandomForestRegressor(2, client=client).fit(X, X), da.from_array(X, (20, 2))
    with pytest.raises(ValueError, match="several outputs"):
        forest.predict(lazy)
    with pytest.raises(ValueError, match="one column"):
        forest.fit(lazy, lazy)


def test_identifiers_and_unused_classes_are_left_out_as_in_memory(client):
    x = np.arange(200.0)
    X = pd.DataFrame({"name": [f"n{k}" for k in range(200)], "x": x})
    X["kind"] = pd.Categorical(["k0", "k1"] * 100, [f"k{k}" for k in range(300)])
    y = pd.Series(pd.Categorical(np.where(x < 100, "a", "c"), ["c", "b", "a"]))
    with pytest.warns(sapwood.DataWarning, match="^'name' looks like an identifier"):
        forest = RandomForestClassifier(5, client=client, random_state=0).fit(
            dd.from_pandas(X, npartitions=4), dd.from_pandas(y, npartitions=4)
        )
    assert [len(own or ()) for own in forest.model_.schema.categories] == [0, 0, 300]
    assert forest.classes_.tolist() == ["a", "c"]
    assert forest.predict(X.iloc[[0, -1]]).tolist() == ["a", "c"]


def test_intervals_hold_on_a_collection(client):
    random = np.random.default_rng(0)
    X = random.uniform(0, 10, (6000, 1))
    y = np.sin(X[:, 0]) + random.normal(size=6000)
    forest = RandomForestRegressor(10, keep_targets=True, random_state=0, client=client)
    forest.fit(da.from_array(X[:3000], 1000), da.from_array(y[:3000], 1000))
    low, high = forest.predict_quantiles(X[3000:], [0.05, 0.95]).T
    assert 0.87 < np.mean((low <= y[3000:]) & (y[3000:] <= high)) < 0.96


def test_groups_need_a_table_in_memory(client):
    X, y, groups = np.arange(60.0)[:, None], np.arange(60) % 2, np.arange(60) // 3
    forest = RandomForestClassifier(4, random_state=0, client=client)
    expected = sapwood.RandomForestClassifier(4, random_state=0).fit(X, y, groups=groups)
    assert forest.fit(X, y, groups=groups).model_ == expected.model_
    with pytest.raises(ValueError, match="in memory"):
        forest.fit(da.from_array(X), da.from_array(y), groups=groups)
