"""Threads, forks, Ctrl-C and imports."""

import _thread
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernels import watched
from processes import linux, run
from tables import random_table
from threadpoolctl import threadpool_limits

from sapwood import C45Classifier, DecisionTreeClassifier, ID3Classifier, RandomForestClassifier
from sapwood._cgroups import cpu_quota, memory_limit
from sapwood._core.util import standing_threads, thread_team
from sapwood._core.util.parallel import HAS_OPENMP
from sapwood._core.util.thread_count import count_threads
from sapwood._core.util.thread_team import Team

briefly_or_not = pytest.mark.parametrize("brief", [True, False], ids=["brief", "long"])


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_features=2, random_state=0),
        ID3Classifier(max_depth=12),
        C45Classifier(),
        RandomForestClassifier(20, random_state=0),
        RandomForestClassifier(2, missing="fractional", min_samples_split=20, random_state=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize("seed", [0, 4])
def test_the_thread_count_changes_nothing(estimator, seed):
    X, y = random_table(seed, 25_000)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if seed else None
    one = estimator.set_params(n_jobs=1).fit(X, y, weights).model_
    for n_jobs in (-1, 5):
        assert estimator.set_params(n_jobs=n_jobs).fit(X, y, weights).model_ == one
        np.testing.assert_array_equal(estimator.predict_proba(X), one.predict_proba(X, n_jobs=1))
    np.testing.assert_array_equal(one.predict_proba(X[7:8]), one.predict_proba(X)[7:8])


def test_many_threads_predict_from_one_model():
    X, y = random_table(1, 2000)
    model = RandomForestClassifier(20, missing="fractional", random_state=0).fit(X, y).model_
    expected = model.predict_proba(X)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(model.predict_proba, [X] * 24):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.counts_threads
def test_short_calls_wake_no_thread(monkeypatch):
    X, y = random_table(1, 200)
    forest = RandomForestClassifier(40, n_jobs=2, random_state=0)
    with watched() as fits:
        expected = forest.fit(X, y).predict(X)
    assert [scheduler.team.n_threads for scheduler in fits] == [1]
    monkeypatch.delattr(thread_team, "submit")
    np.testing.assert_array_equal(forest.predict(X[:100]), expected[:100])


@pytest.mark.counts_threads
def test_a_long_fit_gets_its_threads():
    with watched() as fits:
        RandomForestClassifier(10, n_jobs=3, max_depth=2).fit(*random_table(1, 20_000))
    assert [scheduler.team.n_threads for scheduler in fits] == [3]


def meeting_threads(team):
    """The threads that take a task each, all at the same time."""
    barrier, found = threading.Barrier(team.n_threads, timeout=60), {}

    def meet(_index, thread):
        barrier.wait()
        found[thread] = threading.get_native_id()

    team.run(meet, team.n_threads)
    return found


@briefly_or_not
def test_a_team_runs_at_once_on_threads_that_stand(brief, monkeypatch):
    monkeypatch.setattr(standing_threads, "IDLE_SECONDS", 60)
    monkeypatch.setattr(standing_threads, "_idle", {})
    first = meeting_threads(Team(3, brief=brief))
    assert (sorted(first), len(set(first.values()))) == ([0, 1, 2], 3)
    assert (threading.get_native_id() in first.values()) == brief
    n_standing = 2 if brief else 1 if HAS_OPENMP else 3
    while sum(map(len, standing_threads._idle.values())) < n_standing:
        time.sleep(0.01)
    monkeypatch.setattr(standing_threads, "IDLE_SECONDS", 0.01)
    monkeypatch.delattr(_thread, "start_new_thread")
    assert set(meeting_threads(Team(3, brief=brief)).values()) == set(first.values())


def test_brief_work_neither_waits_for_a_late_thread_nor_leaves_it_the_data(monkeypatch):
    late, done = [], []
    monkeypatch.setattr(thread_team, "submit", lambda job, _role: late.append(job))

    def task(index, thread):
        done.append((index, thread))

    Team(2, brief=True).run(task, 3)
    reference = weakref.ref(task)
    del task
    assert reference() is None
    late.pop()()
    assert done == [(0, 0), (1, 0), (2, 0)]


@briefly_or_not
def test_an_error_stops_the_team_and_is_raised_once_all_have_left(brief):
    team, barrier, left = Team(2, brief=brief), threading.Barrier(2, timeout=60), []

    def task(index, _thread):
        barrier.wait()
        if index == 0:
            raise ValueError("first")
        while not team.stop.is_requested:
            time.sleep(0.001)
        time.sleep(0.05)
        left.append(index)

    with pytest.raises(ValueError, match="first"):
        team.run(task, 100)
    assert left == [1]


@linux
@briefly_or_not
def test_standing_threads_follow_a_change_of_affinity(brief):
    before, seen = os.sched_getaffinity(0), []
    meeting_threads(Team(2, brief=brief))
    barrier = threading.Barrier(2, timeout=60)

    def note_cpus(_index, _thread):
        barrier.wait()
        seen.append(os.sched_getaffinity(0))

    os.sched_setaffinity(0, {min(before)})
    try:
        assert count_threads(-1) == 1
        Team(2, brief=brief).run(note_cpus, 2)
    finally:
        os.sched_setaffinity(0, before)
    assert seen == [{min(before)}] * 2


def test_all_cores_means_those_allowed(tmp_path):
    unlimited = count_threads(-1)
    for api in (None, "openmp"):
        with threadpool_limits(1, api):
            assert count_threads(-1) == 1
    assert count_threads(-1) == unlimited
    script = "from sapwood._core.util.thread_count import count_threads; print(count_threads(-1))"
    assert run(script, OMP_NUM_THREADS="1") == "1"
    assert (count_threads(3), count_threads(3, repaid=2), count_threads(-1, repaid=0)) == (3, 2, 1)
    for name, files, expected in (
        ("two", {"cpu.max": "150000 100000\n"}, 2),
        ("any", {"cpu.max": "max 100000\n"}, None),
        ("old", {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
    ):
        (tmp_path / name / "cpu").mkdir(parents=True)
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
        assert cpu_quota(str(tmp_path / name), str(tmp_path / "absent")) == expected


@linux
def test_a_forked_child_can_use_threads():
    script = """
        import signal, threading, time
        from sklearn.base import clone
        X, y = rng.random((5000, 10)), rng.integers(2, size=5000)
        forest = sapwood.RandomForestClassifier(10, n_jobs=2, random_state=0)
        expected = forest.fit(X, y).predict_proba(X)

        def fork():
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(int(not (clone(forest).fit(X, y).predict_proba(X) == expected).all()))
            print(os.waitpid(child, 0)[1])

        fork()  # while threads stand by
        busy = clone(forest).set_params(n_estimators=10**5, max_time=3600)
        threading.Thread(target=busy.fit, args=(X, y), daemon=True).start()
        time.sleep(0.2)
        fork()  # and while they work
        sys.stdout.flush()
        os._exit(0)
    """
    assert run(script).split() == ["0", "0"]


@linux
@pytest.mark.parametrize(
    "fit",
    [
        # Without a max_time, so many trees would be refused for the memory that they take.
        "RandomForestClassifier(10**5, max_time=3600)"
        ".fit(rng.random((60_000, 15)), rng.integers(2, size=60_000))",
        "DecisionTreeClassifier().fit(np.arange(10**6)[:, None], np.arange(10**6) % 2)",
        "DecisionTreeClassifier(nominal_splits='binary')"
        ".fit([[str(i // 2)] for i in range(4400)], range(4400))",
        "DecisionTreeClassifier(nominal_splits='binary')"
        ".fit([[str(i // 2)] for i in range(6000)], np.arange(6000)[:, None] % [1500, 1499])",
    ],
)
def test_ctrl_c_stops_a_fit_that_would_take_hours(fit):
    script = f"""
        import signal, threading, time
        sapwood.C45Classifier
        n_threads = len(os.listdir("/proc/self/task"))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        try:
            sapwood.{fit}
        except KeyboardInterrupt:
            while len(os.listdir("/proc/self/task")) > n_threads:
                time.sleep(0.01)
            print("stopped")
    """
    assert run(script) == "stopped"


def test_loading_and_predicting_import_only_numpy(tmp_path):
    RandomForestClassifier().fit([["a", 1], ["b", 2]], [0, 1]).model_.save(tmp_path / "model")
    script = f"""
        sapwood.load({str(tmp_path / "model")!r}).predict([["a", 1]] * 1000)
        print(*sorted({{"sklearn", "pandas", "scipy", "joblib", "narwhals"}} & set(sys.modules)))
    """
    assert run(script) == ""


@pytest.mark.parametrize(
    ("membership", "quotas", "expected"),
    [
        ("0::/a/b", {"": "max", "a": 800, "a/b": 150, "a/c": 100}, 2),
        ("0::/a/b", {"": 900, "a": 300, "a/b": "max"}, 3),
        ("0::/a/b", {"a/b": "max", "a/b/c": 100}, None),
        ("0::/host/only", {"": 400}, 4),
        ("5:cpuset:/c\n4:cpu,cpuacct:/a/b\n0::/", {"cpu/a": 200, "cpu/a/b": -1, "cpu/c": 100}, 2),
        ("4:cpu,cpuacct:/a", {"cpu,cpuacct": 500, "cpu,cpuacct/a": 300}, 3),
        ("4:cpu:/docker/abc", {"cpu": 50}, 1),
    ],
)
def test_the_quota_is_the_least_from_the_own_cgroup_up(tmp_path, membership, quotas, expected):
    (tmp_path / "own").write_text(membership + "\n")
    for name, quota in quotas.items():
        (folder := tmp_path / "root" / name).mkdir(parents=True, exist_ok=True)
        if name.startswith("cpu"):
            (folder / "cpu.cfs_quota_us").write_text(f"{quota}\n")
            (folder / "cpu.cfs_period_us").write_text("100\n")
        else:
            (folder / "cpu.max").write_text(f"{quota} 100\n")
    assert cpu_quota(str(tmp_path / "root"), str(tmp_path / "own")) == expected


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/a/b", {"a/memory.max": 500, "a/b/memory.max": "max"}, 500),
        ("0::/a/b", {"a/memory.max": 500, "a/b/memory.max": 200, "c/memory.max": 1}, 200),
        ("0::/a", {"a/memory.max": "max"}, None),
        ("0::/hidden", {"memory.max": 700}, 700),
        ("4:memory:/a/b\n3:cpu:/c", {"memory/a/memory.limit_in_bytes": 300}, 300),
        ("4:memory:/a\n3:cpu:/c", {"memory/c/memory.limit_in_bytes": 300}, None),
    ],
)
def test_the_memory_limit_is_the_least_from_the_own_cgroup_up(
    tmp_path, membership, limits, expected
):
    (tmp_path / "own").write_text(membership + "\n")
    for name, limit in limits.items():
        (path := tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{limit}\n")
    assert memory_limit(str(tmp_path / "root"), str(tmp_path / "own")) == expected
