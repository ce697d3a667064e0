"""The command on files that it reads in parts. The oracle is the same command on whole files."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tables import orders

from sapwood import load
from sapwood.cli import _tally

FOREST = "--model", "forest", "--trees", 15, "--max-samples", 600, "--min-samples-leaf", 3


@pytest.fixture(params=["late", "delay"])
def files(request, sapwood):
    """The flags for a target, with a training file and a test file that have weights and gaps."""
    for seed, name in enumerate(["train.csv", "test.csv"]):
        table = orders(seed=seed).assign(w=np.arange(3000) % 3 if seed else 1)
        table.loc[[3, 2500], request.param] = None
        table.to_csv(name, index=False)
    other = "delay" if request.param == "late" else "late"
    return "--target", request.param, "--ignore", other, "--weights", "w"


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for own, other in zip(found, expected, strict=True):
            assert_close(own, other)
    else:
        assert found == pytest.approx(expected)


def test_train_and_evaluate(sapwood, treat_as_large, files):
    def results():
        commands = [
            ("train", "train.csv", *files, *FOREST, "--test", "test.csv", "-o", "m"),
            ("evaluate", "m", "test.csv", "--weights", "w"),
            ("evaluate", "train.csv", *files, *FOREST, "--test", "test.csv"),
        ]
        outputs, messages = zip(*(sapwood(*own, "--json") for own in commands), strict=True)
        return list(map(json.loads, outputs)), load("m"), messages[0]

    expected, model, _ = results()
    treat_as_large()
    found, from_passes, said = results()
    assert "reading 3,000 weighted rows of 5 features in passes" in said
    assert said.lower().count("dropped 2 rows") == 2
    assert from_passes.schema == model.schema
    assert {"out_of_bag", "held_out"} < found[0].keys()
    assert_close(found, expected)


def test_a_share_and_folds_are_held_out(sapwood, treat_as_large, files):
    fair = json.loads(sapwood("evaluate", "train.csv", *files, *FOREST, "--cv", 3, "--json")[0])
    name = "accuracy" if "accuracy" in fair else "r_squared"
    treat_as_large()
    folds = json.loads(sapwood("evaluate", "train.csv", *files, *FOREST, "--cv", 3, "--json")[0])
    share = json.loads(sapwood("train", "train.csv", *files, *FOREST, "--test", 0.3, "--json")[0])
    assert folds["rows"] == 2998
    assert share["held_out"]["rows"] + share["out_of_bag"]["rows"] == 2998
    assert share["held_out"]["rows"] == pytest.approx(900, abs=75)
    for found in (folds, share["held_out"]):
        assert found[name] == pytest.approx(fair[name], abs=0.04)


@pytest.mark.parametrize("learner", [FOREST, ("--max-depth", 2)])
def test_the_training_rows_are_not_called_held_out(sapwood, treat_as_large, learner):
    treat_as_large()
    orders().to_csv("train.csv", index=False)
    orders().sample(frac=1, random_state=0).to_csv("copy.csv", index=False)
    found = json.loads(sapwood("train", "train.csv", *learner, "--test", "copy.csv", "--json")[0])
    assert "training" in found
    assert "held_out" not in found


def test_a_faulty_test_file_is_refused_before_the_passes(sapwood, treat_as_large, monkeypatch):
    treat_as_large()
    monkeypatch.setattr("sapwood.training.source_passes.plan_passes", None)
    orders().to_csv("train.csv", index=False)
    orders().drop(columns="size").to_csv("test.csv", index=False)
    assert (
        "no column 'size'"
        in sapwood("train", "train.csv", *FOREST, "--test", "test.csv", status=1)[1]
    )


def test_the_area_under_the_curve_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(_tally, "_MOST_SCORES", 1000)
    rng, curve = np.random.default_rng(0), _tally._Curve()
    scores = rng.random(300_000) ** 20
    is_own = rng.random(len(scores)) < scores**0.1
    for rows in np.split(np.arange(len(scores)), 3):
        curve.add(scores[rows], is_own[rows], np.ones(len(rows)))
    assert len(curve.scores) < len(scores) / 2
    assert curve.area() == pytest.approx(roc_auc_score(is_own, scores), abs=1e-6)


def test_reading_and_coding_show_progress(sapwood, monkeypatch):
    monkeypatch.setattr("sapwood._progress._PATIENCE_SECONDS", 0)
    orders().to_csv("train.csv", index=False)
    assert "Reading" not in sapwood("train", "train.csv", *FOREST)[1]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    shown = sapwood("train", "train.csv", *FOREST)[1]
    assert shown.index("Reading") < shown.index("Coding") < shown.index("Growing")
