"""Growth in nanoseconds for each row, feature and level, beside a bare gather-and-count loop."""

import ctypes
import statistics
import subprocess
import timeit
from pathlib import Path

import numpy as np
import workloads
from peers import make

from sapwood import Dataset


def median_time(call):
    return statistics.median(timeit.repeat(call, number=1, repeat=5))


def test_floor(record, tmp_path):
    X, y, _, _ = workloads.dense()
    dataset, estimator = Dataset(X, y), make("sapwood", "entropy tree")
    coding = median_time(lambda: Dataset(X, y, n_jobs=1))
    growth = median_time(lambda: estimator.fit(dataset))
    nodes = estimator.model_.nodes
    n_visits = nodes.weight[nodes.kind != "leaf"].sum() * X.shape[1]

    source, library = Path(__file__).with_name("floor.c"), tmp_path / "floor.so"
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
    loop = ctypes.CDLL(library).gather_and_count
    codes = np.ascontiguousarray(X.argsort(0).argsort(0).T, np.uint32)
    rows = np.flatnonzero(X[:, 0] > np.quantile(X[:, 0], 0.75)).astype(np.uint32)
    labels, ones, table = y[rows].astype(np.int32), np.ones_like(rows), np.zeros(512, np.int32)
    fixed = [rows.ctypes, labels.ctypes, ones.ctypes, ctypes.c_long(len(rows)), 10, table.ctypes]
    floor = median_time(lambda: [loop(column.ctypes, *fixed) for column in codes])
    record(
        f"dense, entropy tree: coding {coding:.3f} s, growth {growth:.3f} s, "
        f"{growth / n_visits * 1e9:.2f} ns a row, feature and level; "
        f"bare loop {floor / len(rows) / len(codes) * 1e9:.2f} ns"
    )
