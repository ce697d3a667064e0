import collections
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from sapwood._core.vector.lanes import INSTRUCTION_SETS, use_instruction_set
from sapwood.cli import main
from sapwood.training import grower

# The files that `pytest -m quick` runs.
QUICK = (
    "core/test_worked_growth.py",
    "estimators/test_forest.py",
    "estimators/test_members.py",
    "estimators/test_settings.py",
    "estimators/test_stand_in.py",
    "models/test_saving.py",
    "prune/test_pruners.py",
    "test_old_pickles.py",
    "test_public_api.py",
    "test_release_7dc7d1f.py",
)
# The files and tests that `pytest -m "not slow"` leaves out.
SLOW = {
    "test_benchmark.py",
    "test_html.py",
    "test_memory.py",
    "test_patch.py",
    "test_shrunk_oracle.py",
    "test_sklearn_suite.py",
    "test_sql.py",
    "test_column_kinds.py::test_every_route_agrees_or_raises",
    "test_dask.py::test_workers_killed_mid_fit",
    "test_exports.py::test_onnx_of_very_many_categories",
    "test_file_faults.py::test_a_wide_table_reads_as_it_would_column_by_column",
    "test_incremental.py::test_any_history_gives_the_batch_tree",
    "test_newer_kinds.py::test_mlflow_saves_every_estimator",
    "test_oracle.py::test_costs_and_chi_square_equal_the_oracles",
    "test_oracle.py::test_whole_trees_equal_the_oracles",
    "test_paths.py::test_predicting_classes_never_holds_every_probability",
    "test_pitfalls.py::test_a_tree_of_100000_levels",
    "test_stopping.py::test_a_run_that_is_killed_at_random_moments",
    "test_threads.py::test_ctrl_c_stops_a_fit_that_would_take_hours",
}
REFERENCES = {"data", "weka_jar"}  # the fixtures that need something from outside the repository


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the tests that press it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.as_posix().endswith(QUICK) and not REFERENCES & set(item.fixturenames):
            item.add_marker(pytest.mark.quick)
        if SLOW & {item.path.name, f"{item.path.name}::{item.originalname}"}:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish(session):
    """With SAPWOOD_MOST_CASES, a test keeps only so many of its cases: always the same ones."""
    if not (most := int(os.environ.get("SAPWOOD_MOST_CASES", "0"))):
        return
    cases = collections.defaultdict(list)
    for item in session.items:
        cases[item.nodeid.partition("[")[0]].append(item)
    kept = {
        item for own in cases.values() for item in random.Random(0).sample(own, min(most, len(own)))
    }
    session.items[:] = [item for item in session.items if item in kept]


def require(available, reason):
    """Skip for someone who lacks a reference, but never in CI."""
    if not available:
        (pytest.fail if os.environ.get("SAPWOOD_REQUIRE_REFERENCES") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SAPWOOD_DATA", default))
    is_there, reason = (folder / "reference").is_dir(), "needs the public sets; set SAPWOOD_DATA"
    if not is_there and os.environ.get("SAPWOOD_DATA_OPTIONAL"):
        pytest.skip(reason)
    require(is_there, reason)
    return folder


@pytest.fixture(scope="session")
def weka_jar():
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    require(jar.exists() and shutil.which("javac"), "needs a JDK and Weka 3.6.14; set WEKA_JAR")
    return jar


@pytest.fixture(params=["auto", "count", "sort", "bucket", "compare", "histogram", "batch"])
def strategy(request, monkeypatch):
    """Forces each way of finding a split in turn."""
    monkeypatch.setattr(grower, "STRATEGY", request.param)


@pytest.fixture
def sapwood(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    return run


@pytest.fixture(autouse=True)
def _threads_for_small_fits(request, monkeypatch):
    """Tests' tables are too small to repay threads, but must get those that `n_jobs` asks for."""
    if "counts_threads" not in request.keywords:
        monkeypatch.setattr(grower, "_threads_repaid", lambda rows, _trees: rows // 50)


@pytest.fixture
def treat_as_large(monkeypatch):
    """After a call, tables of 2,000 cells are handled as large ones are, in parts of few rows."""

    def lower_limits():
        for name, value in {
            "data.tables._LARGE_CELLS": 2_000,
            "data.tables._LONG_COLUMN": 1,
            "data.lazy_frames._PART_CELLS": 1,
            "data.files._part._PART_CELLS": 5_000,
            "data.files._csv.PART_CHARACTERS": 20_000,
            "data.files._passes._SAMPLED_CELLS": 1,
            "training.out_of_bag._DECODED_CELLS": 5_000,
        }.items():
            monkeypatch.setattr(f"sapwood.{name}", value)

    return lower_limits


@pytest.fixture
def each_instruction_set():
    """A loop over this runs the vector kernels by each set that the processor has, in turn."""

    def loop():
        for name in INSTRUCTION_SETS:
            use_instruction_set(name)
            yield name

    yield loop
    use_instruction_set(INSTRUCTION_SETS[0])


@pytest.fixture(params=INSTRUCTION_SETS)
def instruction_set(request):
    use_instruction_set(request.param)
    yield request.param
    use_instruction_set(INSTRUCTION_SETS[0])
