"""A fit that is cut short keeps its trees, and going on gives the forest of an unbroken one."""

import _thread
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from tables import orders

from sapwood import RandomForestClassifier, load
from sapwood.training.grown_trees import GrownTrees

TABLE = orders().drop(columns="delay")
TRAIN = "train", "t.parquet", "--model", "forest", "--trees", 12, "-o", "m"
pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


@pytest.fixture
def interrupt_at(monkeypatch):
    """Ctrl-C, once, when the tree of this number is finished."""

    def arm(number):
        add, armed = GrownTrees.add, [True]

        def add_and_interrupt(self, own, outputs):
            add(self, own, outputs)
            if own == number and armed:
                armed.clear()
                _thread.interrupt_main()
            if own >= number and len(self.first()) == own + 1 and self.numbers.start == 0:
                time.sleep(0.15)  # so that the main thread takes the signal before the fit ends

        monkeypatch.setattr(GrownTrees, "add", add_and_interrupt)

    return arm


@pytest.fixture(params=["table", "samples", "passes"])
def case(request, treat_as_large, tmp_path):
    """An estimator, and the rows to fit it on."""
    forest = RandomForestClassifier(12, warm_start=True, oob_score=True, n_jobs=2)
    if request.param == "table":
        return forest, TABLE
    treat_as_large()
    TABLE.to_parquet(tmp_path / "t.parquet")
    forest.set_params(max_samples=300, class_weight="balanced")
    return forest, TABLE if request.param == "samples" else tmp_path / "t.parquet"


def unbroken(forest, rows):
    """With no `random_state`, the seed comes from NumPy's own stream."""
    np.random.seed(0)
    whole = clone(forest).fit(rows, "late")
    np.random.seed(0)
    return whole


def test_max_time(case):
    forest, rows = case
    whole = unbroken(forest, rows)
    for n_trees in (1, 2):
        forest.set_params(max_time=0).fit(rows, "late")
        assert forest.model_.trees == whole.model_.trees[:n_trees]
    forest = pickle.loads(pickle.dumps(forest)).set_params(max_time=600).fit(rows, "late")
    assert (forest.model_, forest.oob_score_) == (whole.model_, whole.oob_score_)


def test_ctrl_c(case, interrupt_at):
    forest, rows = case
    whole = unbroken(forest, rows)
    interrupt_at(4)
    with pytest.raises(KeyboardInterrupt):
        forest.set_params(n_jobs=1).fit(rows, "late")
    assert 5 <= len(forest) < 12
    forest.set_params(n_jobs=2).fit(rows, "late")
    assert (forest.model_, forest.oob_score_) == (whole.model_, whole.oob_score_)


def test_without_warm_start_ctrl_c_changes_nothing(interrupt_at):
    forest = RandomForestClassifier(12, n_jobs=1).fit(TABLE[::2], "late")
    before = forest.model_
    interrupt_at(2)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(TABLE, "late")
    assert forest.model_ is before


@pytest.mark.parametrize(
    ("rows", "options", "noticed"),
    [
        (TABLE.assign(price=TABLE.price * 2), {}, "other rows"),
        (TABLE.assign(size=TABLE["size"].mask(TABLE.index == 77, 1)), {}, "other rows"),
        (TABLE, {"min_samples_leaf": 2}, "another min_samples_leaf"),
        (TABLE, {"random_state": 1}, "another random_state"),
    ],
)
def test_other_rows_or_settings_are_noticed(rows, options, noticed):
    forest = RandomForestClassifier(3, warm_start=True, max_time=0, random_state=0)
    forest.fit(TABLE, "late").set_params(max_time=None, **options)
    with pytest.warns(UserWarning, match=f"cut short, and this one has {noticed}"):
        assert len(forest.fit(rows, "late")) == 3


@pytest.fixture
def finished(sapwood):
    """The file of an unbroken run."""
    TABLE.to_parquet("t.parquet")
    sapwood(*TRAIN)
    saved = Path("m").read_bytes()
    os.remove("m")
    return saved


def test_the_command_resumes_after_ctrl_c(sapwood, finished, interrupt_at):
    sapwood("train", "t.parquet", "-o", "m")
    old = Path("m").read_bytes()
    interrupt_at(3)
    assert "--resume" in sapwood(*TRAIN, "--jobs", 1, status=130)[1]
    assert 4 <= len(load("m.partial").trees) < 12
    TABLE[1:].to_parquet("other.parquet")
    for arguments, message in [
        (TRAIN, "Give --resume"),
        ((*TRAIN, "--resume", "--max-depth", 3), "another --max-depth"),
        ((*TRAIN, "--resume", "--seed", 3), "another --seed"),
        ((*TRAIN, "--resume", "--ignore", "size"), "other rows"),
        (("train", "other.parquet", *TRAIN[2:], "--resume"), "other rows"),
    ]:
        assert message in sapwood(*arguments, status=1)[1]
    assert Path("m").read_bytes() == old
    sapwood(*TRAIN, "--resume")
    assert Path("m").read_bytes() == finished
    assert not Path("m.partial").exists()


def test_a_partial_forest_replaces_no_finished_model(sapwood, finished):
    for n_trees in (1, 2):
        assert f"after {n_trees} of 12" in sapwood(*TRAIN, "--max-time", 0, "--resume")[1]
        assert len(load("m").trees) == n_trees
    sapwood(*TRAIN, "--resume")
    assert Path("m").read_bytes() == finished
    assert "'m' is as it was" in sapwood(*TRAIN, "--max-time", 0)[1]
    assert (Path("m").read_bytes(), len(load("m.partial").trees)) == (finished, 1)


# Saves after every tree. Each line of input is a delay, after which a forked run gets the signal.
KILLER = """
import os, sys, time
import pandas, sapwood.estimators.forests
from sapwood.cli import _forest_run, main
_forest_run._SAVING_SECONDS, _forest_run._SAVING_SHARE = 0, 1
for line in sys.stdin:
    signal, delay = line.split()
    before = os.path.exists("m.partial") and os.stat("m.partial").st_ino
    if not (child := os.fork()):
        sys.stdout = open(os.devnull, "w")
        os._exit(main(sys.argv[1:]))
    deadline = time.monotonic() + 60
    while (os.path.exists("m.partial") and os.stat("m.partial").st_ino) == before:
        assert time.monotonic() < deadline
        time.sleep(0.001)
    time.sleep(float(delay))
    os.kill(child, int(signal))
    os.waitpid(child, 0)
    print(flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
def test_a_run_that_is_killed_at_random_moments(sapwood):
    TABLE.to_parquet("t.parquet")
    train = [*map(str, TRAIN), "--trees", "600", "--max-depth", "6"]
    sapwood(*train)
    finished = load("m")
    sapwood("train", "t.parquet", "-o", "m")
    old, n_kept, rng = Path("m").read_bytes(), 0, np.random.default_rng(0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLER, *train, "--resume"], **pipes) as killer:
        for sent in [signal.SIGKILL] * 5 + [signal.SIGTERM]:
            print(int(sent), rng.uniform(0, 0.03), file=killer.stdin, flush=True)
            assert killer.stdout.readline()
            kept = load("m.partial").trees
            assert len(kept) > n_kept
            assert kept[-1] == finished.trees[(n_kept := len(kept)) - 1]
            assert Path("m").read_bytes() == old
    sapwood(*train, "--resume")
    assert load("m") == finished
