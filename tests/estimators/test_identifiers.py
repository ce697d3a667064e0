"""Identifiers are never tested or stored, and text of rare values does not spoil a default tree."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from sapwood import (
    C45Classifier,
    Dataset,
    DataWarning,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ID3Classifier,
    ID5RClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    RuleClassifier,
    compare_pruners,
    load,
)
from sapwood.prune import EBP

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")

TREES = [C45Classifier(), DecisionTreeClassifier(), ID3Classifier(), ID5RClassifier()]
SINGLES = [*TREES, DecisionTreeRegressor(), RuleClassifier()]
FORESTS = [
    RandomForestClassifier(20, oob_score=True, random_state=0),
    RandomForestRegressor(3, keep_targets=True, random_state=0),
    ExtraTreesClassifier(3, random_state=0),
]


def people(n_rows=200, n_names=None, seed=0):
    rng = np.random.default_rng(seed)
    names = [f"person {k % (n_names or n_rows)}" for k in range(n_rows)]
    X = pd.DataFrame({"name": names, "x": rng.normal(size=n_rows)})
    return X, (X.x + rng.normal(size=n_rows) > 0).to_numpy(int)


@pytest.mark.parametrize("learner", SINGLES)
def test_a_model_is_as_without_the_identifier(learner):
    (X, y), (new, _) = people(), people(seed=1)
    with pytest.warns(DataWarning, match="^'name' looks like an identifier") as caught:
        fitted = clone(learner).set_params(unknown="error").fit(X, y)
    assert len(caught) == 1
    expected = clone(learner).fit(X[["x"]], y).predict(new)
    assert fitted.predict(new.assign(name="someone else")).tolist() == expected.tolist()
    assert fitted.feature_names_in_.tolist() == ["name", "x"]
    if hasattr(fitted, "feature_importances_"):
        assert fitted.feature_importances_.tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize("learner", SINGLES + FORESTS)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_its_values_are_stored_only_among_a_learners_own_rows(learner, dtype, tmp_path):
    X, y = people()
    fitted = clone(learner).fit(X.astype({"name": dtype}), y)
    fitted.model_.save(tmp_path / "model")
    assert fitted.model_.schema.categories[0] == ()
    assert b"person" not in (tmp_path / "model").read_bytes()
    assert (b"person" in pickle.dumps(fitted)) == isinstance(learner, ID5RClassifier)


@pytest.mark.parametrize(
    ("n_rows", "n_names", "in_a_tree", "in_a_forest"),
    [
        (9, 9, False, False),
        (10, 10, True, True),
        (50, 49, False, False),
        (50, 50, True, True),
        (100, 74, False, False),
        (100, 75, True, False),
        (100, 94, True, False),
        (100, 95, True, True),
    ],
)
@pytest.mark.parametrize("n_blank", [0, 100])
def test_the_share_of_distinct_values(n_rows, n_names, in_a_tree, in_a_forest, n_blank):
    X, y = people(n_rows + n_blank, n_names)
    X.loc[n_rows:, "name"] = None
    shrunk = DecisionTreeClassifier(nominal_splits="shrunk")
    for learners, expected in [(TREES, in_a_tree), ([FORESTS[2], shrunk], in_a_forest)]:
        for learner in learners:
            assert (clone(learner).fit(X, y).model_.schema.categories[0] == ()) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "learner",
    [
        ID3Classifier(nominal_splits="multiway"),
        ID5RClassifier(nominal_splits="multiway"),
        DecisionTreeClassifier(nominal_splits="binary"),
    ],
)
def test_the_named_kinds_test_every_column(learner):
    assert learner.fit(*people()).feature_importances_.tolist() == [1, 0]


def test_one_dataset_serves_every_kind_and_the_pruners():
    X, y = people()
    coded, tree = Dataset(X, y), C45Classifier(pruner=None).fit(X, y)
    assert EBP().prune(tree.model_, coded) == C45Classifier().fit(coded).model_
    assert "identifier" in tree.split_report(coded).reason["name"]
    assert len(ID3Classifier(nominal_splits="multiway").fit(coded).model_.rules()) == 200
    assert compare_pruners(ID3Classifier(), coded, cv=3).accuracy["none"] > 0.6


def test_a_warm_start_keeps_an_identifier_out():
    forest = RandomForestClassifier(2, warm_start=True).fit(*people())
    forest.set_params(n_estimators=4).fit(*people(n_names=20))
    assert forest.model_.schema.categories[0] == ()


@pytest.mark.parametrize("pruner", [None, "ebp"])
def test_id5r_follows_the_rows_that_it_holds(pruner, tmp_path):
    X, y = people(120, 60)
    learner, blank = ID5RClassifier(pruner=pruner), set()
    batch = ID3Classifier(missing="separate", pruner=pruner)

    def check(n_rows):
        expected = batch.fit(X[:n_rows], y[:n_rows]).model_
        assert learner.predict(X[:3]).tolist() == expected.predict(X[:3]).tolist()
        assert learner.model_ == expected
        blank.add((n_rows, expected.schema.categories[0] == ()))

    for row in range(120):
        learner.partial_fit(X[row : row + 1], y[row : row + 1])
        check(row + 1)
    assert {(9, False), (10, True), (80, True), (81, False)} <= blank
    for row in range(119, 4, -1):
        if row == 70:
            learner.save(tmp_path / "learner")
            assert load(tmp_path / "learner") == learner.model_
            learner = pickle.loads(pickle.dumps(ID5RClassifier.load(tmp_path / "learner")))
        learner.forget(X[row : row + 1], y[row : row + 1])
        check(row)


def with_noise_text(seed, n_columns, effect=0):
    """Three useful numbers, and text of 140 values. The first 500 rows are for training."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3500, 3)), columns=list("abc"))
    codes = rng.integers(140, size=(n_columns, 3500))
    amount = X.sum(axis=1) + rng.normal(size=3500) + effect * rng.normal(size=140)[codes[0]]
    return X.assign(**{f"text {j}": own.astype(str) for j, own in enumerate(codes)}), amount


def score(learner, X, amount):
    y = amount if isinstance(learner, DecisionTreeRegressor) else amount > 0
    return clone(learner).fit(X[:500], y[:500]).score(X[500:], y[500:])


@pytest.mark.parametrize("n_columns", [1, 4])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(),
        RuleClassifier(),
        DecisionTreeClassifier(),
        DecisionTreeClassifier(criterion="gain_ratio"),
        DecisionTreeRegressor(),
    ],
)
def test_noise_text_costs_under_three_points(learner, seed, n_columns):
    X, amount = with_noise_text(seed, n_columns)
    assert score(learner, X, amount) > score(learner, X[list("abc")], amount) - 0.03


@pytest.mark.parametrize("learner", [C45Classifier(), RuleClassifier(), DecisionTreeClassifier()])
def test_rare_values_that_matter_are_learnt(learner):
    X, amount = with_noise_text(0, 2, effect=4)
    assert score(learner, X, amount) > score(learner, X[list("abc")], amount) + 0.1


def test_the_other_columns_are_not_shrunk_and_so_xor_is_learnt():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": list("ppqq") * 100, "b": list("pqpq") * 100})
    y = X.a == X.b
    X["rare"] = rng.permutation(np.arange(400) % 100).astype(str)
    assert DecisionTreeClassifier().fit(X, y).score(X.assign(rare="new"), y) > 0.95
    rare, noise = X[["rare"]], rng.normal(size=400) + X.rare.astype(int) % 7
    shrunk = DecisionTreeRegressor(nominal_splits="shrunk").fit(rare, noise)
    assert DecisionTreeRegressor().fit(rare, noise).model_ == shrunk.model_


def test_id3_splits_on_rare_values_as_the_textbook_does():
    X, amount = with_noise_text(0, 1)
    rows = X[:500], amount[:500] > 0
    textbook = ID3Classifier(nominal_splits="multiway").fit(*rows)
    assert ID3Classifier().fit(*rows).model_ == textbook.model_
