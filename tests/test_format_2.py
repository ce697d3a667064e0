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


def test_a_forest_that_kept_its_targets():
    """Both its trees have the targets 1, 2, 2 and 4 in one leaf, and 10 and 20.5 in another."""
    forest = sapwood.load(FOLDER / "kept-targets.sapwood")
    found = forest.predict_quantiles([[0], [1]], [0.25, 0.5, 0.76, 1])
    assert found.tolist() == [[1, 2, 4, 4], [10, 10, 20.5, 20.5]]
    assert forest.predict([[0], [1]]).tolist() == [2.25, 15.25]
