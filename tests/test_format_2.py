"""Files of format 2. Every later version must pass this with format_2/ unchanged."""

import struct
from pathlib import Path

import pytest

import sapwood

FOLDER = Path(__file__).with_name("format_2")
X, Y = [[7.0], [None]] * 5, ["given", "blank"] * 5


def test_a_learner_that_splits_off_missing_values_goes_on():
    path = FOLDER / "split-missing.sapwood"
    assert sapwood.load(path).predict(X).tolist() == Y
    learner = sapwood.ID5RClassifier.load(path).forget(X[:2], Y[:2])
    assert (learner.split_missing, learner.n_rows_) == (True, 8)
    assert learner.predict(X).tolist() == Y


@pytest.mark.parametrize(("split_missing", "version"), [(False, 1), (True, 2)])
def test_a_file_has_the_lowest_version_that_holds_it(split_missing, version, tmp_path):
    learner = sapwood.ID5RClassifier(split_missing=split_missing).fit(X, Y)
    learner.save(tmp_path / "learner")
    learner.model_.save(tmp_path / "tree")
    saved, tree = (tmp_path / "learner").read_bytes(), (tmp_path / "tree").read_bytes()
    assert struct.unpack_from("<I", saved, 8) == (version,)
    assert (b"split_missing" in saved) == split_missing
    assert struct.unpack_from("<I", tree, 8) == (1,)
