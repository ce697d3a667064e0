"""`size_curve`, against trees that are pruned and scored one at a time."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from tables import random_table

from sapwood import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from sapwood.prune import CCP, compare_pruners, size_curve

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


def error(tree, X, y):
    if tree.schema.task == "regression":
        return np.sqrt(np.mean((tree.predict(X) - y) ** 2))
    return np.mean(tree.predict(X) != y)


@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeClassifier(),
        ID3Classifier(),
        C45Classifier(),
        DecisionTreeRegressor(max_depth=4),
    ],
)
def test_each_row_is_a_pruning_scored_by_predict(learner):
    is_regression = isinstance(learner, DecisionTreeRegressor)
    X, y = load_diabetes(return_X_y=True) if is_regression else random_table(4, 400)
    seen, unseen = (X[:250], y[:250]), (X[250:], y[250:])
    curve = size_curve(learner, *seen, X_val=unseen[0], y_val=unseen[1])
    learner = clone(learner).set_params(random_state=0)
    grown = learner.set_params(pruner=None).fit(*seen).model_
    assert len(curve) > 3
    assert curve.leaves[0] == 1
    for row in curve.itertuples():
        tree = CCP(row.alpha).prune(grown)
        expected = tree.n_leaves, error(tree, *seen), error(tree, *unseen)
        assert (row.leaves, row.training_error, row.held_out_error) == pytest.approx(expected)
    assert sorted(", ".join(filter(None, curve.pruners)).split(", ")) == sorted(
        curve.attrs["pruners"]
    )
    for name in () if is_regression else ("pep", "mep", "ebp"):
        tree = learner.set_params(pruner=name).fit(*seen).model_
        expected = tree.n_leaves, error(tree, *seen), error(tree, *unseen)
        assert tuple(curve.attrs["pruners"][name].values()) == pytest.approx(expected)


def test_without_rows_it_cross_validates_as_compare_pruners_does(tmp_path):
    X, y = random_table(2, 200)
    curve = size_curve(DecisionTreeClassifier(), X, y, cv=4, chart=tmp_path / "curve.svg")
    table = compare_pruners(DecisionTreeClassifier(), X, y, 4)
    found = [own["held_out_error"] for own in curve.attrs["pruners"].values()]
    assert found == pytest.approx((1 - table.accuracy).tolist())
    assert curve.held_out_error[0] == pytest.approx(1 - y.value_counts(normalize=True).max())
    assert "rep_greedy" in (tmp_path / "curve.svg").read_text()


def test_a_class_that_training_never_saw_is_an_error():
    X = np.arange(9)[:, None]
    curve = size_curve(ID3Classifier(), X, X[:, 0] // 5, X_val=[[0], [8]], y_val=[0, 7])
    assert curve.held_out_error.tolist() == [0.5, 0.5]
