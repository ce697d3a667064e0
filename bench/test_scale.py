"""Memory, model size, single rows and large tables, each in a fresh process."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import workloads


@pytest.fixture
def footprint(tmp_path, record):
    def run(label, X, y, n_trees, libraries=("sapwood",), rounds=1):
        np.save(tmp_path / "X.npy", X)
        np.save(tmp_path / "y.npy", y)
        for who in libraries:
            script = Path(__file__).with_name("footprint.py")
            command = [sys.executable, script, tmp_path, who, str(n_trees)]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(rounds)]
            found = sorted(runs, key=lambda run: run["time"])[rounds // 2]
            sizes = ", ".join(
                f"{key} {found[key] / 1e6:,.1f} MB" for key in ("peak", "held", "saved")
            )
            row = f", one row {found['row'] * 1e6:,.1f} us" if "row" in found else ""
            record(f"{label}, {n_trees} trees, {who}: {found['time']:.2f} s, {sizes}{row}")
        (tmp_path / "X.npy").unlink()

    return run


def test_100_trees(footprint):
    footprint("dense", *workloads.dense()[:2], 100, ["sapwood", "scikit-learn"])


def test_100_classes(footprint):
    X, y, *_ = workloads.awkward("1,000 classes")
    footprint("100 classes", X, y % 100, 20, ["sapwood", "scikit-learn"])


@pytest.mark.parametrize(("n_rows", "n_trees"), [(200_000, 20), (2_000_000, 20), (10_000_000, 4)])
def test_rows(footprint, n_rows, n_trees):
    footprint(f"dense, {n_rows:,} rows", *workloads.dense(n_rows)[:2], n_trees, rounds=3)
