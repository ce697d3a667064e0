"""The out-of-bag curve, against the trees one at a time."""

import pickle

import numpy as np
import pytest
from everywhere import outputs
from tables import random_table, regression_table

from sapwood import RandomForestClassifier, RandomForestRegressor
from sapwood.training import loss_curve

pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew", "ignore:.*identifier")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("voting", ["soft", "hard", None])
def test_against_each_tree(monkeypatch, voting, missing, seed):
    monkeypatch.setattr(loss_curve, "_TASK_ROWS", 128)
    options = {"oob_score": True, "missing": missing, "min_samples_leaf": 2, "random_state": seed}
    if voting:
        X, y = random_table(seed, 300, most_classes=8)
        forest = RandomForestClassifier(15, voting=voting, **options).fit(X, y)
        truth = np.asarray(y)[:, None] == forest.classes_
    else:
        X, y = regression_table(seed, 300)
        forest, truth = RandomForestRegressor(15, **options).fit(X, y), np.asarray(y)[:, None]
    sums, n_votes, curve = np.zeros(truth.shape), np.zeros((len(y), 1)), forest.oob_curve()
    for t, drawn in enumerate(forest.estimators_samples_):
        votes = outputs(forest.model_.trees[t], X)
        if voting == "hard":
            votes = votes.argmax(1)[:, None] == np.arange(votes.shape[1])
        is_out = ~np.isin(np.arange(len(y)), drawn)[:, None]
        sums, n_votes = sums + votes * is_out, n_votes + is_out
        scored, found = n_votes[:, 0] > 0, curve.loc[t + 1]
        assert found.n_rows == scored.sum()
        errors = sums[scored] / n_votes[scored] - truth[scored]
        assert found.loss == pytest.approx((errors**2).sum(1).mean())
        if voting:
            assert found.error == pytest.approx(
                np.mean(sums.argmax(1) != truth.argmax(1), where=scored)
            )
    assert pickle.loads(pickle.dumps(forest)).oob_curve().equals(curve)


def test_it_is_of_the_last_fit_and_its_trees():
    X, y = random_table(0, 300)
    forest = RandomForestClassifier(20, oob_score=True, warm_start=True, random_state=0).fit(X, y)
    before = forest.oob_curve()
    assert forest.set_params(n_estimators=30).fit(X, y).oob_curve()[:20].equals(before)
    forest.estimators_.reverse()
    for changed in (forest, pickle.loads(pickle.dumps(forest)), RandomForestClassifier().fit(X, y)):
        with pytest.raises(ValueError, match="oob_score=True"):
            changed.oob_curve()
