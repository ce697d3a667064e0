"""What limits speed: growth beside a bare loop, and the work that is serial or holds the GIL."""

import ctypes
import statistics
import subprocess
import timeit
from pathlib import Path

import numpy as np
import pytest
import real_tables
import workloads
from peers import make

import sapwood


def median_time(call):
    return statistics.median(timeit.repeat(call, number=1, repeat=5))


def compiled(name, folder):
    source, library = Path(__file__).with_name(f"{name}.c"), folder / f"{name}.so"
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
    return ctypes.CDLL(library)


def table(name):
    return workloads.dense() if name == "dense" else real_tables.load(name)


@pytest.mark.parametrize(("name", "criterion"), [("dense", "entropy"), ("adult", "gini")])
def test_floor(record, tmp_path, name, criterion):
    """In nanoseconds for each row, feature and level of one tree."""
    X, y, _, _ = table(name)
    dataset, estimator = sapwood.Dataset(X, y), make("sapwood", criterion)
    coding = median_time(lambda: sapwood.Dataset(X, y, n_jobs=1))
    growth = median_time(lambda: estimator.fit(dataset))
    nodes = estimator.model_.nodes
    n_visits = nodes.weight[nodes.kind != "leaf"].sum() * X.shape[1]

    loop = compiled("floor", tmp_path).gather_and_count
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in X.T], np.uint32)
    rows = np.flatnonzero(X[:, 0] > np.quantile(X[:, 0], 0.75)).astype(np.uint32)
    labels, ones, bins = y[rows].astype(np.int32), np.ones_like(rows), np.zeros(512, np.int32)
    fixed = [rows.ctypes, labels.ctypes, ones.ctypes, ctypes.c_long(len(rows))]
    calls = [(c.ctypes, *fixed, max(int(c.max()).bit_length() - 8, 0), bins.ctypes) for c in codes]
    floor = median_time(lambda: [loop(*arguments) for arguments in calls])
    record(
        f"{name}, {criterion} tree: coding {coding:.4f} s, growth {growth:.4f} s, "
        f"{growth / n_visits * 1e9:.2f} ns a row, feature and level; "
        f"bare loop {floor / len(rows) / len(codes) * 1e9:.2f} ns"
    )


@pytest.mark.parametrize("name", ["dense", "fashion", "casp", "military"])
def test_serial_share(record, tmp_path, name):
    X, y, _, _ = table(name)
    sampler = compiled("serial_share", tmp_path)
    counters = [ctypes.c_long.in_dll(sampler, counter) for counter in ("n_serial", "n_samples")]
    forest = real_tables.estimator(sapwood, "RandomForest", name, n_jobs=2)
    for work, call in {
        "fit": lambda: forest.fit(X, y),
        "predict": lambda: forest.predict(X),
    }.items():
        counters[0].value = counters[1].value = 0
        sampler.sample_every(ctypes.c_long(1000))
        while counters[1].value < 1500:
            call()
        sampler.sample_every(ctypes.c_long(0))
        share = counters[0].value / counters[1].value
        record(f"{name}, 100 trees, {work}: {share:.1%} of the CPU time is serial or holds the GIL")
