"""Files of format 2. Every later version must pass this with format_2/ unchanged."""

from pathlib import Path

import sapwood

FOLDER = Path(__file__).with_name("format_2")
X, Y = [[7.0], [None]] * 5, ["given", "blank"] * 5


def test_a_learner_that_splits_off_missing_values_goes_on():
    path = FOLDER / "split-missing.sapwood"
    assert sapwood.load(path).predict(X).tolist() == Y
    learner = sapwood.ID5RClassifier.load(path).forget(X[:2], Y[:2])
    assert (learner.split_missing, learner.n_rows_) == (True, 8)
    assert learner.predict(X).tolist() == Y


def test_a_forest_that_kept_its_targets():
    """Both its trees have the targets 1, 2, 2 and 4 in one leaf, and 10 and 20.5 in another."""
    forest = sapwood.load(FOLDER / "kept-targets.sapwood")
    found = forest.predict_quantiles([[0], [1]], [0.25, 0.5, 0.76, 1])
    assert found.tolist() == [[1, 2, 4, 4], [10, 10, 20.5, 20.5]]
    assert forest.predict([[0], [1]]).tolist() == [2.25, 15.25]
