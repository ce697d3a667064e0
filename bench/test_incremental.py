"""One row learned or forgotten, beside a batch refit and river's Hoeffding tree."""

import copy
import ctypes
import statistics
import sys
import time

import numpy as np
import pytest

from sapwood import ID3Classifier, ID5RClassifier

N_FEATURES, N_UPDATES, N_TESTS = 20, 1000, 5000


def table(kind, n_rows):
    """Nominal features have four values. Five features decide the class, flipped in 5%."""
    rng = np.random.default_rng(0)
    shape = (n_rows + N_UPDATES + N_TESTS, N_FEATURES)
    X = rng.integers(4, size=shape) if kind == "nominal" else 4 * rng.random(shape)
    y = (X[:, 0] + X[:, 1] > 3) ^ ((X[:, 2] > 1) & (X[:, 3] < X[:, 4]))
    return X, (y ^ (rng.random(len(y)) < 0.05)).astype(int)


def allocated():
    """Bytes that malloc has handed out, which unlike the resident size falls when they return."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = type(
        "Info", (ctypes.Structure,), {"_fields_": [("n", ctypes.c_size_t * 10)]}
    )
    info = mallinfo().n
    return info[4] + info[7]


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


@pytest.mark.skipif(sys.platform != "linux", reason="asks glibc for the memory in use")
@pytest.mark.parametrize("n_rows", [100_000, 1_000_000])
@pytest.mark.parametrize("kind", ["nominal", "numeric"])
def test_updates(record, kind, n_rows):
    X, y = table(kind, n_rows)
    nominal = range(N_FEATURES) if kind == "nominal" else None
    batch = ID3Classifier(missing="separate", categorical_features=nominal)
    refit = statistics.median(timed(batch.fit, X[:n_rows], y[:n_rows]) for _ in range(3))
    learner, before = ID5RClassifier(categorical_features=nominal), allocated()
    fit = timed(learner.fit, X[:n_rows], y[:n_rows])
    memory, seconds = (allocated() - before) / n_rows, {"learn": [], "forget": [], "predict": []}
    for old, new in enumerate(range(n_rows, n_rows + N_UPDATES)):
        seconds["predict"].append(timed(learner.predict, X[new : new + 1]))
        seconds["learn"].append(timed(learner.partial_fit, X[new : new + 1], y[new : new + 1]))
        seconds["forget"].append(timed(learner.forget, X[old : old + 1], y[old : old + 1]))
    tree = batch.fit(X[N_UPDATES:-N_TESTS], y[N_UPDATES:-N_TESTS]).model_
    assert learner.model_ == tree
    pruned = copy.copy(learner).set_params(pruner="pep") if n_rows < 10**6 else None
    record(
        f"ID5R, {n_rows:,} {kind} rows: refit {refit:.3f} s, first fit {fit:.2f} s, "
        f"{memory:,.0f} bytes a row, mean depth {tree.nodes.weight[1:].sum() / n_rows:.1f}, "
        f"accuracy {learner.score(X[-N_TESTS:], y[-N_TESTS:]):.1%}"
        + (f", with PEP {pruned.score(X[-N_TESTS:], y[-N_TESTS:]):.1%}" if pruned else "")
    )
    for step, times in seconds.items():
        record(
            f"  {step}: mean {np.mean(times) * 1e6:,.0f} us ({refit / np.mean(times):,.0f}x), "
            f"99th percentile {np.quantile(times, 0.99) * 1e6:,.0f} us"
        )


@pytest.mark.parametrize("kind", ["nominal", "numeric"])
def test_hoeffding_tree(record, kind):
    X, y = table(kind, 100_000)
    nominal = list(range(N_FEATURES)) if kind == "nominal" else None
    tree = pytest.importorskip("river.tree").HoeffdingTreeClassifier(nominal_attributes=nominal)
    rows = [
        (dict(enumerate(row)), label) for row, label in zip(X.tolist(), y.tolist(), strict=True)
    ]
    times = [timed(tree.learn_one, *row) for row in rows[:-N_TESTS]][-N_UPDATES:]
    accuracy = np.mean([tree.predict_one(row) == label for row, label in rows[-N_TESTS:]])
    record(
        f"Hoeffding tree, 100,000 {kind} rows: mean {np.mean(times) * 1e6:,.0f} us, "
        f"99th percentile {np.quantile(times, 0.99) * 1e6:,.0f} us, accuracy {accuracy:.1%}"
    )
