"""`compare_pruners` against separate fits."""

import sys

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_validate
from tables import play_tennis, random_table

from sapwood import C45Classifier, ID3Classifier, RandomForestClassifier, compare_pruners
from sapwood.prune import MEP, REP
from sapwood.training.tree import TreeTraining


@pytest.mark.parametrize("options", [{}, {"window": "auto", "class_weight": "balanced"}])
def test_each_row_is_what_cross_validation_gives(options):
    X, y = random_table(5, 300, most_classes=2)
    X["rare"] = [f"v{k}" for k in np.random.default_rng(0).geometric(0.15, 300)]
    folds, learner = StratifiedKFold(4), ID3Classifier(random_state=1, **options)
    table = compare_pruners(learner, X, y, folds)
    assert list(table.index) == ["none", "pep", "mep", "ebp", "mdl", "ccp", "rep", "rep_greedy"]
    assert not hasattr(learner, "model_")
    for name, row in table.iterrows():
        pruner = {"none": None, "rep_greedy": REP(greedy=True)}.get(name, name)
        runs = cross_validate(
            learner.set_params(pruner=pruner), X, y, cv=folds, return_estimator=True
        )
        trees, scores = [fitted.model_ for fitted in runs["estimator"]], runs["test_score"]
        assert row.leaves == np.mean([tree.n_leaves for tree in trees])
        assert row.depth == np.mean([tree.depth for tree in trees])
        assert row.accuracy == pytest.approx(scores.mean())
        assert row.standard_error == pytest.approx(scores.std(ddof=1) / 2)


def test_trees_are_shared_and_noise_is_not_learned(monkeypatch):
    sizes, grow = [], TreeTraining._grow_once
    monkeypatch.setattr(
        TreeTraining, "_grow_once", lambda self, rows: sizes.append(rows.n_rows) or grow(self, rows)
    )
    rng = np.random.default_rng(0)
    table = compare_pruners(ID3Classifier(), rng.random((2000, 3)), rng.integers(2, size=2000), 4)
    assert sizes == [1500, *[1350] * 10, 1000] * 4
    assert (abs(table.accuracy - 0.5) < 0.035).all()


def test_chosen_pruners_a_single_split_and_a_chart(tmp_path):
    X, y = play_tennis()
    split, pruners = [(range(10), range(10, 14))], {"$1 or $2": MEP(m=50)}
    table = compare_pruners(ID3Classifier(), X, y, split, pruners=pruners, chart=tmp_path / "c.svg")
    accuracy = ID3Classifier().fit(X[:10], y[:10]).score(X[10:], y[10:])
    assert table.standard_error["none"] == pytest.approx((accuracy * (1 - accuracy) / 4) ** 0.5)
    assert "$1 or $2" in (tmp_path / "c.svg").read_text("utf-8")
    assert list(compare_pruners(ID3Classifier(), X, y, pruners=["pep", MEP(m=3)]).index) == [
        "none", "pep", "MEP(m=3)"
    ]  # fmt: skip


def test_a_warning_comes_once():
    X, y = play_tennis(numeric=True)
    with pytest.warns(UserWarning, match="Scale the class weights up") as caught:
        compare_pruners(C45Classifier(class_weight={"no": 0.1, "yes": 0.1}), X, y, pruners=[])
    assert len(caught) == 1


def test_refusals(monkeypatch):
    X, y = play_tennis()
    for learner, options, message in (
        (RandomForestClassifier(), {}, "takes a C45Classifier"),
        (ID3Classifier(), {"cv": 15}, "15 folds of 14 rows"),
        (ID3Classifier(), {"cv": [([0, 1, 2], [2, 3])]}, "rows that it trains on"),
        (ID3Classifier(), {"cv": [([0, 1], [14])]}, "numbers of rows"),
        (ID3Classifier(), {"pruners": ["best"]}, "'best'"),
        (ID3Classifier(), {"chart": "chart.doc"}, "suffix"),
    ):
        with pytest.raises(ValueError, match=message):
            compare_pruners(learner, X, y, **options)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install graphviz matplotlib"):
        compare_pruners(ID3Classifier(), X, y, chart="chart.png")
