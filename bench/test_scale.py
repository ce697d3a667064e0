"""Memory, model size and the growth of time with rows, by the code of `sapwood benchmark`."""

import pytest
import workloads
from peers import make

from sapwood.benchmarking.worker import Split, worker


@pytest.fixture
def footprint(record):
    def measure(label, table, n_trees, libraries=("sapwood",), rounds=1):
        X, y, X_test, y_test = table[:4]
        for who in libraries:
            with worker(who, Split(X, y, None, X_test, y_test, None)) as run:
                found = sorted(run(make(who, "forest", n_trees)) for _ in range(rounds))[
                    rounds // 2
                ]
            record(
                f"{label}, {n_trees} trees, {who}: {found.fit_seconds:.2f} s, peak "
                f"{found.peak_bytes / 1e6:,.0f} MB, pickled {found.model_bytes / 1e6:,.1f} MB"
            )

    return measure


def test_100_trees(footprint):
    footprint("dense", workloads.dense(), 100, ["sapwood", "scikit-learn"])


def test_100_classes(footprint):
    X, y, X_test, y_test, _ = workloads.awkward("1,000 classes")
    footprint("100 classes", (X, y % 100, X_test, y_test % 100), 20, ["sapwood", "scikit-learn"])


@pytest.mark.parametrize("n_rows", [200_000, 2_000_000])
def test_rows(footprint, n_rows):
    footprint(f"dense, {n_rows:,} rows", workloads.dense(n_rows), 20, rounds=3)
