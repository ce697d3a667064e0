"""What commit 7dc7d1f saved. Every later version must pass this with release_7dc7d1f/ unchanged."""

import json
import pickle
import struct
import warnings

import numpy as np
import pytest
from saved_answers import FOLDER, answers_of_estimator, answers_of_model, read_rows
from sklearn.base import clone

import sapwood as package

EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
# Some of these small forests leave a row or two with no out-of-bag tree.
pytestmark = pytest.mark.filterwarnings("ignore:Every tree drew")


def old(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def check_close(found, expected):
    if isinstance(expected, list) and any(isinstance(part, list) for part in expected):
        for own, part in zip(found, expected, strict=True):
            check_close(own, part)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    else:
        assert found == expected


def check(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        check_close(found[name], expected[name])


def test_the_files_are_of_all_three_formats():
    paths = FOLDER.glob("*.sapwood")
    assert {struct.unpack_from("<I", path.read_bytes(), 8)[0] for path in paths} == {1, 2, 3}


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_file_answers_as_it_did_also_once_it_is_saved_again(name, tmp_path):
    model = package.load(FOLDER / f"{name}.sapwood")
    check(answers_of_model(model), EXPECTED["models"][name])
    model.save(tmp_path / "again")
    check(answers_of_model(package.load(tmp_path / "again")), EXPECTED["models"][name])


@pytest.mark.parametrize("name", EXPECTED["estimators"])
def test_an_estimator_answers_as_it_did_also_once_it_is_pickled_again(name):
    estimator = old("estimators")[name]
    for own in (estimator, pickle.loads(pickle.dumps(estimator))):
        check(answers_of_estimator(own), EXPECTED["estimators"][name])
        check(answers_of_model(own.model_), EXPECTED["models"][name])
        assert repr(clone(own)) == repr(own)


@pytest.mark.parametrize("name", ["id5r", "id5r-names", "id5r-split-missing"])
def test_a_learner_goes_on_by_its_own_rules(name):
    new = read_rows("new")
    for learner in (
        package.ID5RClassifier.load(FOLDER / f"{name}.sapwood"),
        old("estimators")[name],
    ):
        learner.partial_fit(new, new.level).forget(new, new.level)
        check(answers_of_model(learner.model_), EXPECTED["models"][name])


@pytest.mark.parametrize("name", ["c45", "id3", "id3-names", "cart-names", "rules"])
def test_an_estimator_fits_again_to_the_same_answers(name):
    rows, estimator = read_rows("training"), old("estimators")[name]
    with warnings.catch_warnings(action="ignore", category=package.DataWarning):
        again = clone(estimator).fit(rows[list(estimator.feature_names_in_)], rows.level)
    assert str(again.model_) == str(estimator.model_)


def test_a_forest_goes_on_growing():
    rows, forest = read_rows("training"), old("estimators")["warm-forest"]
    samples = forest.estimators_samples_
    forest.set_params(n_estimators=6).fit(rows.loc[:, :"seven"], rows.level)
    np.testing.assert_equal(forest.estimators_samples_[:4], samples)


def test_a_tree_still_explains_its_splits(sapwood):
    rows, tree = read_rows("training"), old("estimators")["c45"]
    report = tree.split_report(rows, rows.level)
    assert report.chosen.sum() == 1
    assert "or part values within" in report.reason["fine"]
    model, data = FOLDER / "from-the-command.sapwood", FOLDER / "training.csv"
    assert "* marks the tree's test" in sapwood("show", model, "--splits", data)[0]
    assert "After pruning" in sapwood("prune", model, "--pruner", "ebp", "--data", data)[0]


def test_what_models_and_estimators_hand_out():
    values, fitted = old("values"), old("estimators")
    tree, rows = fitted["c45"].model_, read_rows("training")
    assert values["schema"] == tree.schema
    assert list(values["rules"]) == list(tree.rules())
    assert str(values["explanation"]) == str(tree.explain(rows.iloc[1]))
    assert values["trees"] == fitted["kept-targets"].model_.trees
    assert [own.model_ for own in values["members"]] == list(fitted["warm-forest"].model_.trees)
    assert str(clone(fitted["id3"]).fit(values["dataset"]).model_) == str(fitted["id3"].model_)
    for estimator in [*values["unfitted"], *values["pruners"]]:
        assert clone(estimator).get_params() == estimator.get_params()
