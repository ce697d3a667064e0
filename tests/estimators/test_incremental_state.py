"""An incremental learner's calls are all or nothing, and its saved state holds only its rows."""

import contextlib
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from tables import play_tennis, random_table, with_checksum

from sapwood import ID3Classifier, ID5RClassifier, load
from sapwood.prune import MEP


@pytest.fixture
def saved(tmp_path):
    def read(learner):
        learner.save(tmp_path / "state")
        return (tmp_path / "state").read_bytes()

    return read


@pytest.mark.parametrize("declared", [False, True])
def test_nothing_of_a_forgotten_row_is_saved(saved, declared):
    X, y = play_tennis(numeric=True)
    X, y = X.astype({"outlook": object}), y.astype(object)
    row = pd.DataFrame([["Atlantis", 12345.678, np.nan, "weak"]], columns=X.columns)
    row = row.astype({"outlook": "category"}) if declared else row
    never = ID5RClassifier().fit(X[::-1], y[::-1])
    learner = ID5RClassifier().fit(X[:5], y[:5]).partial_fit(row, ["secret"])
    assert b"Atlantis" in saved(learner.partial_fit(X[5:], y[5:]))
    assert saved(learner.forget(row, ["secret"])) == saved(never)
    assert pickle.dumps(learner) == pickle.dumps(never)


def test_parameters_resume_and_load_gives_the_tree(tmp_path):
    X, y = play_tennis()
    pruner = MEP(m=3, priors={"yes": 0.25, "no": 0.75})
    learner = ID5RClassifier(pruner=pruner, unknown="error", random_state=4).fit(X, y)
    learner.save(tmp_path / "state")
    assert repr(ID5RClassifier.load(tmp_path / "state")) == repr(learner)
    assert load(tmp_path / "state") == learner.model_


@pytest.mark.parametrize(
    ("call", "X", "y", "message"),
    [
        ("partial_fit", [["new", 1.0], ["a", "text"]], ["p", "q"], "mixes"),
        ("partial_fit", [["new", "text"]], ["fresh"], "holds text, but it held numbers"),
        ("partial_fit", [[3, 1.0]], ["p"], "holds numbers, but it held text"),
        ("partial_fit", [["new", 1.0], ["a", 1.0]], ["p", None], "y is missing"),
        ("partial_fit", [["a", 1.0]], [float("nan")], "y is missing"),
        ("partial_fit", [["new", 1.0]], [7], "mixed types"),
        ("partial_fit", [["new"]], ["p"], "expecting 2 features"),
        ("partial_fit", [["a", 1.0]], ["p", "q"], "y has 2"),
        ("forget", [["a", 1.0], ["new", 1.0]], ["p", "p"], "Row 2 of 2 is not held"),
        ("forget", [["a", 1.0]], ["q"], "Row 1 of 1 is not held"),
        ("forget", [["b", None]] * 2, ["q"] * 2, "Row 2 of 2 is given more often"),
        ("fit", [["a", 1.0]], [0.5], "continuous"),
    ],
)
def test_a_failed_call_changes_nothing(saved, call, X, y, message):
    learner = ID5RClassifier().fit([["a", 1.0], ["b", None]], ["p", "q"])
    before = saved(learner)
    with pytest.raises(ValueError, match=message):
        getattr(learner, call)(X, y)
    assert saved(learner) == before


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("call", ["partial_fit", "forget"])
def test_ctrl_c_changes_nothing(saved, call):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30_000, 12)), rng.integers(3, size=30_000)
    n_held, n_stopped = 5000 if call == "partial_fit" else len(y), 0
    learner = ID5RClassifier().fit(X[:n_held], y[:n_held])
    before = saved(learner)
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for seconds in (0.001, 0.01, 0.03):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
                getattr(learner, call)(X[-15_000:], y[-15_000:])
            except KeyboardInterrupt:
                n_stopped += 1
                assert saved(learner) == before
            else:
                break
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    finally:
        signal.signal(signal.SIGVTALRM, handler)
    assert n_stopped


def test_threads_take_turns():
    X, y = random_table(1, 1200)
    learner = ID5RClassifier().fit(X[:600], y[:600])

    def work(i):
        learner.partial_fit(X[600 + i : 601 + i], y[600 + i : 601 + i]).predict(X[i : i + 1])
        return learner.forget(X[i : i + 1], y[i : i + 1]).model_.n_nodes

    with ThreadPoolExecutor(6) as pool:
        assert min(pool.map(work, range(600))) > 1
    expected = ID3Classifier(missing="separate").fit(X[600:], y[600:])
    assert (learner.predict(X) == expected.predict(X)).all()


def test_a_learner_with_no_rows_says_so_and_goes_on():
    with pytest.raises(NotFittedError):
        ID5RClassifier().forget([[1]], [0])
    learner = ID5RClassifier().fit([[1]], [0]).forget([[1]], [0])
    with pytest.raises(NotFittedError, match="forgotten all"):
        learner.predict([[1]])
    learner = pickle.loads(pickle.dumps(learner))
    assert learner.partial_fit([["a"]], ["b"]).predict([["a"]]).tolist() == ["b"]


def test_damaged_state_is_refused_or_harmless(saved, tmp_path):
    X, y = random_table(0, 60)
    body, rng, n_refused = saved(ID5RClassifier().fit(X, y))[:-32], np.random.default_rng(0), 0
    for _ in range(800):
        damaged = bytearray(body)
        damaged[rng.integers(8, len(body))] = rng.choice([0, 1, 2, 3, 45, 48, 57, 127, 128, 255])
        (tmp_path / "state").write_bytes(with_checksum(damaged))
        n_refused += 1
        with contextlib.suppress(ValueError):
            learner = ID5RClassifier.load(tmp_path / "state")
            n_refused -= 1
            assert learner.model_.nodes.weight[0] == len(y)
    assert n_refused > 200


@pytest.mark.parametrize("call", ["partial_fit", "forget"])
def test_ctrl_c_just_after_the_update_undoes_it(saved, call):
    X, y = random_table(1, 60)
    learner = ID5RClassifier().fit(X, y)
    before, core = saved(learner), learner._stream.core

    class Interrupted:
        split_missing = False

        store = core.store

        def update(self, *arguments):
            learner._stream.core = core
            core.update(*arguments)
            raise KeyboardInterrupt

    learner._stream.core = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        getattr(learner, call)(X[:9], y[:9])
    assert saved(learner) == before


def test_zero_and_one_are_booleans_in_any_order():
    learner = ID5RClassifier().fit([[True]], ["a"])
    assert learner.predict([[0]]).tolist() == ["a"]
    assert learner.partial_fit([[0]], ["b"]).predict([[False], [1]]).tolist() == ["b", "a"]
    assert repr(learner.model_.schema.categories) == "((False, True),)"


def test_a_forgotten_label_leaves_no_type_behind(saved):
    learner = ID5RClassifier().fit([[1], [2]], [0, 1])
    before = saved(learner)
    assert saved(learner.partial_fit([[3]], [2.0]).forget([[3]], [2.0])) == before


def test_a_pruner_that_lacks_rows_does_not_block_saving(tmp_path):
    with pytest.warns(UserWarning, match="not pruned"):
        ID5RClassifier(pruner="rep").fit([[1]], [0]).save(tmp_path / "m")
    assert ID5RClassifier.load(tmp_path / "m").n_rows_ == 1


def test_overlapping_updates_both_count(tmp_path):
    X = pd.DataFrame({"a": np.random.default_rng(0).random(20_000).round(6)})
    X["y"] = np.arange(len(X)) % 2
    ID5RClassifier().fit(X[["a"]], X.y).save(tmp_path / "m")
    for k in range(2):
        X[k : k + 1].to_csv(tmp_path / f"{k}.csv", index=False)
    command = [sys.executable, "-m", "sapwood", "update", "m", "--forget"]
    runs = [subprocess.Popen([*command, f"{k}.csv"], cwd=tmp_path) for k in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert ID5RClassifier.load(tmp_path / "m").n_rows_ == len(X) - 2
