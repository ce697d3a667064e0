"""Forests from tables with other categories and classes. Each tree answers as it did before."""

import pickle

import numpy as np
import pandas as pd
import pytest
from tables import orders

from sapwood import Forest, RandomForestClassifier, RandomForestRegressor

TABLE = orders(1500)
X = TABLE.drop(columns=["late", "delay"])
SHOP = X.shop.str[5:].astype(float).fillna(-1)
PIECES = [
    (SHOP < 25) & (TABLE.late != "very") & (X.colour != "blue"),
    ((SHOP > 10) | (SHOP < 0)) & (TABLE.late != "no"),
    (SHOP % 2 == 0) & (X.colour != "red"),
]
ROWS = pd.concat([X, X[:50].assign(shop="new"), X[:50].assign(shop=" shop 30 ")])


def answers(tree, classes):
    if tree.schema.task == "regression":
        return tree.predict(ROWS)
    found = pd.DataFrame(tree.predict_proba(ROWS), columns=tree.classes)
    return found.reindex(columns=classes, fill_value=0).to_numpy()


def assert_as_before(forest, trees):
    classes = forest.schema.classes
    for own in (forest, pickle.loads(pickle.dumps(forest))):
        for now, before in zip(own.trees, trees, strict=False):
            np.testing.assert_array_equal(answers(now, classes), answers(before, classes))


def in_any_order(X, seed):
    shops = np.random.default_rng(seed).permutation(X.shop.dropna().unique().tolist())
    return X.assign(shop=pd.Categorical(X.shop, shops))


@pytest.mark.parametrize("declares", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RandomForestClassifier, {}),
        (RandomForestClassifier, {"nominal_splits": "binary", "missing": "most_common"}),
        (RandomForestClassifier, {"nominal_splits": "grouped", "missing": "separate"}),
        (RandomForestClassifier, {"nominal_splits": "multiway"}),
        (RandomForestClassifier, {"nominal_splits": "multiway", "missing": "separate"}),
        (RandomForestRegressor, {"keep_targets": True}),
    ],
)
def test_merge(kind, options, declares):
    y = TABLE.late if kind is RandomForestClassifier else TABLE.delay
    parts = [
        kind(8, random_state=k, **options)
        .fit(in_any_order(X[rows], k) if declares else X[rows], y[rows])
        .model_
        for k, rows in enumerate(PIECES)
    ]
    merged = Forest.merge(parts)
    assert len(merged.trees) == 24
    assert set(merged.schema.categories[2]) == set(X.shop.dropna())
    assert_as_before(merged, [tree for part in parts for tree in part.trees])


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize("way", ["small", "large", "passes"])
def test_warm_start(treat_as_large, tmp_path, way):
    if way != "small":
        treat_as_large()
    forest = RandomForestClassifier(
        warm_start=True, oob_score=True, max_samples=400, random_state=0
    )
    trees = []
    for k, rows in enumerate(PIECES):
        piece = TABLE[rows].drop(columns="delay").reset_index(drop=True)
        piece.to_parquet(path := tmp_path / f"{k}.parquet")
        forest.set_params(n_estimators=10 * k + 10).fit(path if way == "passes" else piece, "late")
        assert_as_before(forest.model_, trees)
        trees += forest.model_.trees[-10:]
        assert np.mean([tree.predict(piece) == piece.late for tree in trees[-10:]]) > 0.7
        assert 0.55 < forest.oob_score_ < 0.92
    assert forest.classes_.tolist() == ["no", "some", "very"]


@pytest.mark.parametrize("gaps", [np.nan, None])
@pytest.mark.parametrize("step", [1, -1])
def test_a_column_with_no_values_in_one_piece(gaps, step):
    tables = [X.assign(colour=gaps, price=gaps), X][::step]
    parts = [RandomForestClassifier(2).fit(own, TABLE.late).model_ for own in tables]
    merged, full = Forest.merge(parts), parts[::step][1]
    assert merged.schema == full.schema
    assert merged.trees[::step][2:][::step] == full.trees


@pytest.mark.parametrize("options", [{"missing": "fractional"}, {"nominal_splits": "multiway"}])
def test_tests_with_no_branch_for_a_new_category(options):
    forest = RandomForestRegressor(2, max_depth=6, random_state=0, **options)
    parts = [forest.fit(X[rows], TABLE.delay[rows]).model_ for rows in PIECES]
    with pytest.raises(ValueError, match="cannot take other categories of"):
        Forest.merge(parts)
