"""Forests of rows that lack some of the classes can still be joined, and grown further."""

import numpy as np
import pandas as pd
import pytest

from sapwood import Forest, RandomForestClassifier

X = np.arange(90.0)[:, None]
Y = pd.Series(pd.Categorical(np.repeat(["a", "b", "c"], 30), ["c", "a", "unused", "b"]))


def fitted(labels, **parameters):
    rows = Y.isin(list(labels)).to_numpy()
    return RandomForestClassifier(4, random_state=0, **parameters).fit(X[rows], Y[rows])


def by_class(model):
    table = pd.DataFrame(model.predict_proba(X), columns=model.classes)
    return table.reindex(columns=list("abc"), fill_value=0.0).to_numpy()


@pytest.mark.parametrize("shards", [("ac", "abc"), ("abc", "b"), ("bc", "ac"), ("c", "a", "b")])
def test_merge(shards):
    parts = [fitted(labels).model_ for labels in shards]
    merged = Forest.merge(parts)
    assert merged.classes.tolist() == ["a", "b", "c"]
    assert merged.predict_proba(X) == pytest.approx(np.mean(list(map(by_class, parts)), 0))


@pytest.mark.parametrize(("first", "second"), [("ac", "abc"), ("abc", "b"), ("bc", "ac")])
def test_warm_start(first, second):
    forest, rows = fitted(first, warm_start=True), Y.isin(list(second)).to_numpy()
    before = by_class(forest.model_)
    forest.set_params(n_estimators=8).fit(X[rows], Y[rows])
    assert forest.classes_.tolist() == ["a", "b", "c"]
    trees = forest.model_.trees
    assert np.mean([tree.predict_proba(X) for tree in trees[:4]], 0) == pytest.approx(before)
    assert set(trees[7].predict(X)) == set(second)


def test_members():
    forest, other = fitted("abc"), fitted("bc")
    expected = (by_class(forest.model_) + by_class(other.model_)) / 2
    forest.estimators_ += other.estimators_
    assert forest.predict_proba(X) == pytest.approx(expected)
    other.estimators_ += fitted("a").estimators_
    with pytest.raises(ValueError, match="no class that the forest lacks"):
        other.predict(X)


def test_classes_of_another_type_are_not_merged():
    numbered = RandomForestClassifier(2).fit(X, Y.cat.codes.to_numpy()).model_
    with pytest.raises(ValueError, match="differ in their classes"):
        Forest.merge([fitted("ab").model_, numbered])
