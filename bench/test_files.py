"""Reading a large CSV beside pandas, and the memory that `sapwood predict` needs for it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
import workloads

from sapwood import DecisionTreeClassifier, read_table

PEAK = """
import sys
from sapwood.cli import main
main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    X, y, _, _ = workloads.dense(1_000_000)
    path = tmp_path_factory.mktemp("files") / "large.csv"
    pyarrow.csv.write_csv(pa.table(pd.DataFrame(X).add_prefix("x").assign(y=y)), path)
    yield path
    path.unlink()


@pytest.mark.parametrize("who", ["pandas", "sapwood"])
def test_read(measure, large, who):
    measure(
        "reading 1,000,000 x 28",
        who,
        lambda: (pd.read_csv if who == "pandas" else read_table)(large),
        9,
    )


@pytest.mark.parametrize("who", ["pandas", "sapwood"])
@pytest.mark.parametrize("n_columns", [2_000, 20_000])
def test_read_wide(measure, tmp_path, n_columns, who):
    numbers = np.random.default_rng(0).normal(size=(50, n_columns)).round(4)
    pd.DataFrame(numbers).add_prefix("x").to_csv(path := tmp_path / "wide.csv", index=False)
    read = pd.read_csv if who == "pandas" else read_table
    measure(f"reading 50 x {n_columns:,}", who, lambda: read(path), 5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_predict_memory(record, large):
    model = large.with_name("model")
    DecisionTreeClassifier(max_depth=12).fit(*read_table(large)).model_.save(model)
    header, _, rows = large.read_bytes().partition(b"\n")
    for n_copies in (1, 10):
        command = [sys.executable, "-c", PEAK, "predict", model, "-", "-o", "/dev/null"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.writelines([header + b"\n", *[rows] * n_copies])
            peak = int(process.communicate()[0])
        record(f"predict on {n_copies},000,000 rows: peak memory {peak / 1000:.0f} MB")
