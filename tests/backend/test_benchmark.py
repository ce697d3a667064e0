"""The benchmark on a user's table. No time is asserted."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from tables import orders

import sapwood
from sapwood.benchmarking import side_by_side
from sapwood.benchmarking.peer import encode_for_peer, peer_of
from sapwood.benchmarking.worker import Run, Split, worker

TABLE = orders(600).drop(columns="delay")


@pytest.fixture
def sent(monkeypatch):
    """Each estimator that is sent to a worker. The peer's trees take 0.1 s, and ours a tenth."""
    found = []

    @contextlib.contextmanager
    def pretend(name, rows):
        def run(forest):
            found.append((name, forest.get_params(), rows))
            n_trees, is_peer = (
                forest.n_estimators if forest.n_estimators != "auto" else 50,
                name == "scikit-learn",
            )
            seconds = n_trees * (0.1 if is_peer else 0.01)
            return Run(n_trees, seconds, 0.5 if is_peer else 1, 100, 100, 0.8 + 0.1 * is_peer)

        yield run

    monkeypatch.setattr(side_by_side, "worker", pretend)
    return found


def test_the_command(sapwood):
    TABLE.to_csv("t.csv", index=False)
    flags = "t.csv", "--target", "late", "--trees", "8", "--min-samples-leaf", "3", "--json"
    found = json.loads(sapwood("benchmark", *flags, "--repeats", "2")[0])
    peer, ours, tuned = found["forests"]
    trained = json.loads(sapwood("train", *flags, "--model", "forest", "--test", "0.25")[0])
    assert ours["score"] == pytest.approx(trained["held_out"]["accuracy"])
    assert (peer["forest"], peer["n_trees"], ours["n_trees"]) == ("scikit-learn", 8, 8)
    assert ours["fit_ratio"] == pytest.approx(peer["fit_seconds"] / ours["fit_seconds"])
    assert min(peer["score"], tuned["score"]) > ours["score"] - 0.1
    assert 0 < ours["model_bytes"] < peer["model_bytes"]


def test_the_report_says_where_the_peer_wins(sapwood, sent):
    TABLE.to_csv("t.csv", index=False)
    out, _ = sapwood(
        "benchmark", "t.csv", "--target", "late", "--missing", "separate", "--jobs", "1"
    )
    assert "Against sapwood, scikit-learn predicts faster and scores 0.1 higher." in out
    assert "scikit-learn has no missing" in out
    assert "10.0x" in out
    assert "To take about" not in out


def test_the_peer_has_entropy_for_gain_ratio(sent):
    table = sapwood.benchmark(TABLE, "late", criterion="gain_ratio")
    assert [own["criterion"] for _, own, _ in sent[:2]] == ["entropy", "gain_ratio"]
    assert "scikit-learn has no gain ratio" in table.attrs["notes"][-1]


def test_a_budget_cuts_every_forest_alike(sent):
    table = sapwood.benchmark(TABLE, "late", max_time=12, n_jobs=1, max_depth=4)
    assert table.n_trees.tolist() == [20, 20, 20]
    assert "20 trees 3 times" in table.attrs["notes"][-1]
    assert [name for name, *_ in sent] == list(table.index) * 4  # the first round warms each up
    assert {own["max_depth"] for name, own, _ in sent if name != "sapwood auto"} == {4}
    assert {own["n_jobs"] for _, own, _ in sent} == {1}
    assert sapwood.benchmark(TABLE, "late", max_time=0, n_jobs=1).attrs["repeats"] == 1


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(40) % 2, "classification"),
        (np.arange(40), "regression"),
        (["a", "b"] * 20, "classification"),
    ],
)
def test_the_task_and_the_split(sent, y, task):
    assert sapwood.benchmark(np.arange(40.0)[:, None], y, test_size=0.2).attrs["task"] == task
    for *_, rows in sent:
        assert sorted([*rows.X[:, 0], *rows.X_test[:, 0]]) == list(range(40))
        np.testing.assert_array_equal(rows.y_test, np.array(y)[rows.X_test[:, 0].astype(int)])


@pytest.mark.filterwarnings("ignore:.*identifier")
def test_the_peer_gets_text_and_dates_in_a_form_that_serves_it():
    random = np.random.default_rng(0)
    towns, seconds = random.integers(100, size=3000), random.integers(60, size=3000)
    X = pd.DataFrame({"id": [f"r{k}" for k in range(3000)], "town": towns.astype(str)})
    X["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")  # one float32 in all
    y = (random.random(100) < 0.5)[towns] & (seconds > 29)
    forest = sapwood.RandomForestClassifier(
        max_depth=2, max_features=None, monotonic_cst={"time": 1}
    )
    schema = forest.fit(X[:2000], y[:2000]).model_.schema
    rows = encode_for_peer(Split(X[:2000], y[:2000], None, X[2000:], y[2000:], None), schema, 0)
    peer, unshared = peer_of(forest, schema)
    assert (type(peer), peer.monotonic_cst, unshared) == (
        ensemble.RandomForestClassifier,
        [0, 1],
        [],
    )
    assert peer.fit(rows.X, rows.y).score(rows.X_test, rows.y_test) > 0.99


def test_a_workers_error_is_passed_on():
    rows = Split([[0], [1]], [0, 1], None, [[0], [1]], [0, 1], None)
    with (
        worker("scikit-learn", rows) as run,
        pytest.raises(ValueError, match=r"scikit-learn: .*criterion"),
    ):
        run(ensemble.RandomForestClassifier(criterion="gain_ratio"))
