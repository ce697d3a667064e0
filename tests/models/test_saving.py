"""The saved format: models come back whole, and damaged files are refused."""

import contextlib
import os
import struct

import numpy as np
import pytest
from processes import measures_memory, memory_cap
from tables import play_tennis, random_table, saved_bytes, with_checksum

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)
from sapwood.export import to_sklearn
from sapwood.models.loading import from_bytes
from sapwood.models.storage import archive

LEARNERS = [
    C45Classifier(unknown="error"),
    DecisionTreeClassifier(nominal_splits="multiway"),
    RandomForestClassifier(3, random_state=0),
    RandomForestClassifier(3, voting="hard", missing="fractional", random_state=0),
]


@pytest.mark.parametrize("estimator", LEARNERS, ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_a_saved_model_comes_back(estimator, seed, tmp_path):
    X, y = random_table(seed, 300)
    model = estimator.fit(X, y).model_
    model.save(tmp_path / "model")
    other = estimator.fit(X[:99], y[:99]).model_
    loaded = load(tmp_path / "model")
    assert loaded == model != other
    assert hash(loaded) == hash(model)
    assert str(loaded) == str(model)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert os.listdir(tmp_path) == ["model"]


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space left"):
        C45Classifier().fit(*play_tennis()).model_.save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model"], "old")


def test_other_damaged_and_newer_files_are_told_apart(tmp_path):
    saved = saved_bytes(C45Classifier().fit(*play_tennis()).model_)
    for content, message in (
        (b"", "not a sapwood model"),
        (b"a,b\n1,2\n", "not a sapwood model"),
        (saved[:20], "cut short"),
        (saved[:-1], "checksum"),
        (saved[:-40] + b"\x7f" + saved[-39:], "checksum"),
        (with_checksum(saved[:8] + struct.pack("<I", 99) + saved[12:-32]), "version 99.*Upgrade"),
    ):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(tmp_path / "model")


@pytest.mark.parametrize("estimator", LEARNERS, ids=repr)
def test_damage_behind_a_right_checksum_is_refused_or_harmless(estimator):
    X, y = random_table(0, 100)
    body = saved_bytes(estimator.fit(X, y).model_)[:-32]
    rng, n_refused = np.random.default_rng(0), 0
    for _ in range(1500):
        damaged = bytearray(body)
        damaged[rng.integers(8, len(body))] = rng.choice([0, 1, 2, 3, 45, 48, 57, 127, 128, 255])
        try:
            model = from_bytes(with_checksum(damaged))
        except ValueError:
            n_refused += 1
            continue
        with contextlib.suppress(ValueError):  # a changed name no longer matches the table
            assert model.predict_proba(X).sum(1) == pytest.approx(1)
        assert str(model)
    assert n_refused > 300


def test_models_are_immutable():
    tree = C45Classifier().fit(*play_tennis()).model_
    for array in (tree.classes, tree.nodes.counts, tree.nodes.feature):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]


@measures_memory
@pytest.mark.parametrize("estimator", [DecisionTreeRegressor(), RandomForestRegressor(1)], ids=repr)
def test_outputs_share_their_features(estimator):
    rng = np.random.default_rng(0)
    X = rng.random((2, 6000))
    model = estimator.fit(X, rng.random((2, 2000))).model_
    saved = saved_bytes(model)
    with memory_cap(40 << 20):
        found = from_bytes(saved).predict(X)
    np.testing.assert_array_equal(found, model.predict(X))


@measures_memory
def test_one_very_long_class_name_is_not_repeated():
    X, long = np.arange(3000)[:, None], "z" * 1_000_000
    names = [f"{k:04}" for k in range(2999)] + [long]
    with memory_cap(200 << 20):
        model = DecisionTreeClassifier(max_depth=3, n_jobs=1).fit(X, names).model_
        # As a file says that its classes are NumPy's strings.
        body = saved_bytes(model)[:-32].replace(b'"object"', b'"str"   ')
        assert from_bytes(with_checksum(body)).classes.tolist() == names
        y = np.array(["a", long])
        model = DecisionTreeClassifier().fit([[0], [1]], y).model_
        for own in (model, from_bytes(saved_bytes(model))):
            assert own.predict(X).tolist() == ["a", *[long] * 2999]
            assert len(str(own)) < 2000


@pytest.mark.parametrize("field", ["node_values", "node_costs"])
@pytest.mark.parametrize("output", [0, 1])
def test_an_output_that_lacks_an_array_is_refused(field, output):
    tree = DecisionTreeRegressor(criterion="absolute_error").fit([[0], [1]], [[1, 5], [2, 7]])
    contents = tree.model_._contents()
    contents.arrays[field][output] = contents.arrays[field][output][:0]
    with pytest.raises(ValueError, match="damaged: an output lacks"):
        from_bytes(archive.pack(contents))


@pytest.mark.parametrize(("n_rows", "fault"), [([2], "wrong length"), ([2, -1], "out of range")])
def test_faulty_counts_of_rows_are_refused(n_rows, fault):
    contents = DecisionTreeClassifier().fit([[0], [1]], [0, 1]).model_._contents()
    contents.arrays["leaf_rows"][0] = np.array(n_rows, np.int8)
    with pytest.raises(ValueError, match=f"leaf_rows array .*{fault}"):
        from_bytes(archive.pack(contents))


def test_a_file_with_no_counts_of_rows_gives_its_weights():
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1], sample_weight=[2.2, 3]).model_
    contents = model._contents()
    del contents.arrays["leaf_rows"]
    loaded = from_bytes(archive.pack(contents))
    assert loaded == model
    assert to_sklearn(loaded).tree_.n_node_samples.tolist() == [5, 2, 3]
