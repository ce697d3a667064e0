"""Parquet larger than the cluster's memory, sorted by class, beside a forest on one machine."""

import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import sapwood
from sapwood.dask import RandomForestClassifier

N_PARTS, PART_ROWS, N_FEATURES, WORKER_BYTES = 110, 100_000, 28, 600_000_000
CENTRES = np.random.default_rng(0).normal(size=(2, 8, N_FEATURES)) * (np.arange(N_FEATURES) < 10)


def rows(labels, seed):
    rng = np.random.default_rng(seed)
    X = CENTRES[labels, rng.integers(8, size=len(labels))]
    return pd.DataFrame(X + rng.normal(size=X.shape)).add_prefix("x").assign(y=labels)


def test_larger_than_memory(record, tmp_path):
    for part in range(N_PARTS):
        rows(np.full(PART_ROWS, 2 * part // N_PARTS), part).to_parquet(
            tmp_path / f"{part:03}.parquet", use_dictionary=False
        )
    size = sum(path.stat().st_size for path in tmp_path.iterdir())
    assert size >= 2 * 2 * WORKER_BYTES
    options = {"n_estimators": 20, "max_samples": 100_000, "random_state": 0}
    where = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": WORKER_BYTES}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        Client(cluster) as client,
    ):
        table, start, workers = dd.read_parquet(tmp_path), time.perf_counter(), client.nthreads()
        spread = RandomForestClassifier(client=client, **options).fit(
            table.drop(columns="y"), table.y
        )
        seconds = time.perf_counter() - start
        assert client.nthreads() == workers
    train, test = rows(np.arange(2_000_000) % 2, N_PARTS), rows(np.arange(50_000) % 2, N_PARTS + 1)
    local = sapwood.RandomForestClassifier(**options).fit(train.drop(columns="y"), train.y)
    record(
        f"Dask: {size / 1e9:.2f} GB on {2 * WORKER_BYTES / 1e9} GB of workers in {seconds:.0f} s, "
        f"accuracy {spread.score(test, test.y):.2%}; one machine {local.score(test, test.y):.2%}"
    )
    for path in tmp_path.iterdir():
        path.unlink()
