"""The table of which part of a file needs which format version."""

import json
import re
import struct
from pathlib import Path

import pytest
from saved_models import learners

import sapwood
from sapwood.models.storage.tree_arrays import SAVED
from sapwood.models.storage.versions import ADDED_IN

TESTS = Path(__file__).parent
X = [[0.0], [1.0], [2.0], [3.0]]


def version_of(path):
    return struct.unpack_from("<I", path.read_bytes(), 8)[0]


def parts_of(path):
    content = path.read_bytes()
    header = json.loads(content[20 : 20 + struct.unpack_from("<Q", content, 12)[0]])
    parts = {(section, key) for section in header for key in header[section]}
    if learner := header["model"].get("learner"):
        parts |= {("parameters", name) for name, _ in learner["parameters"]["pairs"]}
    return parts


def parts_of_version(version):
    return set().union(*map(parts_of, (TESTS / f"format_{version}").glob("*.sapwood")))


def test_the_table_agrees_with_the_files_kept_of_each_version():
    seen, added = parts_of_version(1), {}
    for version in range(2, max(ADDED_IN.values()) + 1):
        added |= dict.fromkeys(parts_of_version(version) - seen, version)
        seen |= added.keys()
    assert added == ADDED_IN
    assert {("arrays", field) for field in SAVED} <= seen


def test_the_manual_lists_each_version_with_its_parts():
    manual = (TESTS.parent / "docs" / "format.md").read_text("utf-8")
    for (_, key), version in ADDED_IN.items():
        assert re.search(rf"^\| {version} \|.*`{key}`", manual, re.MULTILINE)


def test_what_the_first_release_could_make_is_written_as_it_wrote_it(tmp_path):
    for name, learner in learners().items():
        (learner if name == "id5r" else learner.model_).save(tmp_path / name)
        assert version_of(tmp_path / name) == 1
        # The first release ignores a key of "model" that it does not know.
        parts = parts_of(tmp_path / name) - {("model", "growth")}
        assert parts == parts_of(TESTS / "format_1" / f"{name}.sapwood")


@pytest.mark.parametrize(
    ("estimator", "version"),
    [
        (sapwood.DecisionTreeClassifier(), 1),
        (sapwood.RandomForestClassifier(2), 1),
        (sapwood.DecisionTreeRegressor(), 99),
        (sapwood.RandomForestRegressor(2), 99),
    ],
)
def test_an_optional_array_is_written_only_if_used(estimator, version, tmp_path, monkeypatch):
    """Poses the arrays that only regression fills as additions of later versions."""
    model, path = estimator.fit(X, [0, 0, 1, 1]).model_, tmp_path / "model"
    monkeypatch.setitem(ADDED_IN, ("arrays", "means"), 99)
    monkeypatch.setitem(ADDED_IN, ("arrays", "squares"), 98)
    model.save(path)
    assert version_of(path) == version
    assert (("arrays", "means") in parts_of(path)) == (version == 99)
    assert sapwood.load(path) == model
    assert sapwood.load(path).predict(X).tolist() == model.predict(X).tolist()
    monkeypatch.undo()
    refusal = "format version 99.*Upgrade" if version == 99 else "damaged: 'means'"
    with pytest.raises(ValueError, match=refusal):
        sapwood.load(path)
