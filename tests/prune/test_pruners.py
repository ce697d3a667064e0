"""PEP, MEP and EBP: worked numbers, properties, and what they refuse."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from tables import IRIS_NODES, iris_120, near, outline, play_tennis, random_table

from sapwood import C45Classifier, Dataset, DecisionTreeClassifier, ID3Classifier, Tree
from sapwood.prune import CCP, EBP, MDL, MEP, PEP, REP

COUNTS_ONLY_EBP = EBP(subtree_raising=False)


def n_right(tree, X, y):
    return int((tree.predict(X) == y).sum())


def iris_report(pruner, names):
    return pruner.report(iris_120()[0]).loc[[IRIS_NODES[name] for name in names]]


@pytest.mark.parametrize(("pruner", "n_leaves"), [(PEP(), 5), (MEP(), 6)])
def test_iris_120(pruner, n_leaves):
    tree, X, y = iris_120()
    pruned = pruner.prune(tree)
    assert (tree.n_leaves, n_right(tree, X, y)) == (8, 28)
    assert (pruned.n_leaves, n_right(pruned, X, y)) == (n_leaves, 29)


def test_pep_report_on_iris_120():
    report = iris_report(PEP(), "RSVCDBG")
    assert report.as_leaf.tolist() == [79.5, 39.5, 3.5, 1.5, 2.5, 1.5, 1.5]
    assert report.as_subtree.tolist() == [4, 3.5, 2, 1, 1, 1.5, 1]
    errors = [1.9664, 1.8289, 1.3801, 0.9868, 0.8660, 1.1997, 0.7071]
    assert report.standard_error.tolist() == near(errors, 4)
    assert report.decision.tolist() == ["keep"] * 3 + ["prune", "keep", "prune", "not visited"]


def test_pep_tie():
    tree = Tree.from_counts(([8, 4], [7, 1], [1, 3]))
    root = PEP().report(tree).loc[0]
    assert (root.as_leaf, root.as_subtree, root.standard_error) == (4.5, 3, 1.5)
    assert PEP().prune(tree).n_leaves == 1
    assert PEP(strict=True).prune(tree) == tree


@pytest.mark.parametrize(("n_rows", "error"), [(20, 1.341641), (2000, 1.413506)])
def test_pep_on_quinlans_example(n_rows, error):
    tree = Tree.from_counts(([n_rows - 1, 1], [n_rows - 3, 0], [1, 0], [1, 0], [0, 1]))
    assert PEP().report(tree).standard_error[0] == near(error)


def test_pep_ignores_empty_branches_and_survives_light_leaves():
    assert PEP().report(Tree.from_counts("([8,4] [7,1] [0,0] [1,3])")).as_subtree[0] == 3
    assert PEP().report(Tree.from_counts("([.25,.25] [.25,0] [0,.25])")).standard_error[0] == 0


def test_mep_report_on_iris_120():
    report = iris_report(MEP(), "GBCDVSR")
    assert report.as_leaf.tolist() == near([0.6, 0.0750, 0.0732, 0.5714, 0.1111, 0.5, 0.6585], 4)
    assert report.as_subtree.tolist() == near([0.5, 0.0768, 0.0618, 0.4, 0.0940, 0.0851, 0.0716], 4)
    assert report.decision.tolist() == ["keep", "prune"] + ["keep"] * 5
    whole = MEP().report(iris_120()[0])
    static = (whole.as_leaf * whole.weight).groupby(whole.parent).sum()[report.index]
    expected = [0.5, 0.0822, 0.0618, 0.4, 0.1206, 0.0942, 0.3447]
    assert (static / report.weight).tolist() == near(expected, 4)


@pytest.mark.parametrize(("m", "n_leaves"), [(0, 8), (2, 8), (3, 6), (8, 3)])
def test_mep_with_training_priors(m, n_leaves):
    assert MEP(m, "training").prune(iris_120()[0]).n_leaves == n_leaves


def test_mep_tie():
    tree = Tree.from_counts("([3,3] [1,1] [2,2])")
    assert MEP().report(tree).loc[0, ["as_leaf", "as_subtree"]].tolist() == [0.5, 0.5]
    assert MEP().prune(tree).n_leaves == 1
    assert MEP(strict=True).prune(tree) == tree


@pytest.mark.parametrize("priors", [[0.2, 0.8], {1: 0.8, 0: 0.2}, pd.Series({1: 0.8, 0: 0.2})])
def test_mep_priors_can_favour_the_minority_but_leaves_keep_their_class(priors):
    tree = Tree.from_counts([2, 1])
    assert MEP(10, priors).report(tree).as_leaf[0] == near(0.307692)
    assert MEP(10, priors).prune(tree).predict([[0]]).tolist() == [0]
    assert MEP(10, priors).report(Tree.from_counts([2, 0])).as_leaf[0] == near(1 - 8 / 12)


@pytest.mark.parametrize(
    ("seed", "pruner", "before", "after"),
    [("7", PEP(), (19, 157), (8, 159)), ("13", MEP(), (15, 157), (13, 157))],
)
def test_scikit_learns_breast_cancer_trees(seed, pruner, before, after):
    saved = json.loads((Path(__file__).parent / "breast_cancer_trees.json").read_text())[seed]
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[saved["held_out"]].astype(np.float32), y[saved["held_out"]]
    names = [f"x{j}" for j in range(30)]
    tree = Tree.from_counts(saved["counts"], tests=saved["tests"], features=names)
    pruned = pruner.prune(tree)
    assert (tree.n_leaves, n_right(tree, X, y)) == before
    assert (pruned.n_leaves, n_right(pruned, X, y)) == after


@pytest.mark.parametrize(
    ("weight", "errors", "estimate"),
    [
        (1, 0, 0.75), (6, 0, 1.237797), (9, 0, 1.284804), (2, 1, 1.791493), (16, 1, 2.475715),
        (14, 5, 6.761120), (100, 10, 12.749611), (3.4, 0.4, 1.524694), (1.2, 0.5, 1.011012),
        (2.4, 2, 2.4),
    ],
)  # fmt: skip
def test_j48s_pessimistic_errors(weight, errors, estimate):
    leaf = Tree.from_counts([weight - errors] + [errors / 8] * 8)
    assert COUNTS_ONLY_EBP.report(leaf).as_leaf[0] == near(estimate)


def test_ebp_replaces_a_subtree_by_a_leaf():
    tree = Tree.from_counts("([15,1] [6,0] [9,0] [0,1])")
    root = COUNTS_ONLY_EBP.report(tree).loc[0]
    assert (root.as_leaf, root.as_subtree) == near((2.475715, 3.272601))
    assert outline(COUNTS_ONLY_EBP.prune(tree)) == (15, 1)


def test_ebp_raises_a_subtree():
    X = [["0", "0"]] * 4 + [["0", "1"]] * 2 + [["1", "0"]] * 2 + [["1", "1"]]
    y = [0, 1, 1, 1, 1, 1, 0, 0, 1]
    grown = C45Classifier(pruner=None).fit(X, y).model_
    assert outline(grown) == ["x1", ["x0", (1, 3), (2, 0)], (0, 3)]
    root = EBP().report(grown, X, y).loc[0]
    assert (root.as_leaf, root.as_subtree, root.as_branch) == near((4.511731, 4.282110, 4.347817))
    assert root.decision == "raise"
    for pruned in (EBP().prune(grown, X, y), EBP().prune(grown, Dataset(X, y))):
        assert outline(pruned) == ["x0", (1, 5), (2, 1)]


def test_mdl_label_bits():
    bits = [MDL().report(Tree.from_counts(counts)).as_leaf[0] - 1 for counts in ([1, 0], [9, 5])]
    assert bits == near([1, 15.420684])


@pytest.mark.parametrize(
    ("times", "root", "sunny", "n_leaves"),
    [(1, [16.4207, 20.7008], [7.4150, 8.0931], 1), (2, [30.0711, 24.3862], [12.7332, 9.0190], 5)],
)
def test_mdl_on_play_tennis(times, root, sunny, n_leaves):
    tree = ID3Classifier().fit(*play_tennis(), np.full(14, times)).model_
    bits = MDL().report(tree)[["as_leaf", "as_subtree"]].to_numpy()
    assert [*bits[0], *bits[1]] == near(root + sunny, 4)
    assert MDL().prune(tree).n_leaves == n_leaves


@pytest.mark.parametrize(
    ("options", "bits"),
    [
        ({}, np.log2(5)),
        ({"categorical_features": [0]}, 6),
        ({"categorical_features": [0], "nominal_splits": "grouped"}, 6 * np.log2(3)),
    ],
)
def test_mdl_charges_for_the_values_at_the_node(options, bits):
    X, y = np.repeat([0, 1, 2, 3, 4, 5, np.nan], 2)[:, None], np.repeat([0, 0, 1, 1, 2, 2, 2], 2)
    tree = DecisionTreeClassifier(max_depth=1, **options).fit(X, y).model_
    report = MDL().report(pickle.loads(pickle.dumps(tree)))
    assert report.as_subtree[0] - report.as_leaf[1:].sum() == pytest.approx(1 + bits)


@pytest.mark.parametrize(
    "pruner", [PEP(), MEP(m=6), EBP(), COUNTS_ONLY_EBP, MDL(), CCP(0.01), CCP(), REP(), REP(True)]
)
@pytest.mark.parametrize("learner", [ID3Classifier, DecisionTreeClassifier, C45Classifier])
def test_pruning_shrinks_a_copy_and_counts_stay_true(pruner, learner):
    n_cut = 0
    for seed in range(12):
        X, y = random_table(seed, 200, missing=learner is DecisionTreeClassifier)
        others = {"X_val": X[150:], "y_val": y[150:]} if pruner._validates() else {}
        X, y = X[:150], y[:150]
        grown = learner(pruner=None).fit(X, y).model_
        before = pickle.dumps(grown)
        pruned = pruner.prune(grown, X, y, **others)
        assert pruned == learner(pruner=pruner).fit(X, y, **others).model_
        assert pickle.dumps(grown) == before
        assert pruned.n_leaves <= grown.n_leaves
        assert len(pruner.report(grown, X, y, **others)) == grown.n_nodes
        arrivals = np.zeros_like(pruned.nodes.counts)
        np.add.at(arrivals, (pruned.apply(X), np.searchsorted(pruned.classes, y)), 1)
        leaves = pruned.nodes.kind == "leaf"
        np.testing.assert_array_equal(arrivals[leaves], pruned.nodes.counts[leaves])
        n_cut += grown.n_leaves - pruned.n_leaves
    assert n_cut > 0


@pytest.mark.parametrize(
    ("pruner", "message"),
    [
        (EBP(), "needs the training rows"),
        (EBP(confidence=0.6), "at most 0.5"),
        (EBP(confidence=0), "above 0"),
        (MEP(m=-1), "m must be"),
        (MEP(priors="flat"), "uniform"),
        (MEP(priors=[0.5, 0.5]), "each of 3 classes"),
        (MEP(priors=[0.5, 0.5, 0.5]), "add up to 1"),
        (MEP(priors={0: 1}), "exactly the classes"),
        (MDL(), "Pass the training rows"),
        (CCP(), "needs an alpha"),
        (CCP(-1), "alpha must be"),
        (CCP(cv=1), "at least 2"),
        (CCP(0, cost="money"), "'errors'"),
        (REP(), "not grown on"),
        (REP(validation_fraction=1), "between 0 and 1"),
        (PEP(strict="no"), "True or False"),
    ],
)
def test_bad_pruners_are_refused(pruner, message):
    with pytest.raises(ValueError, match=message):
        pruner.prune(iris_120()[0])


def test_raising_refuses_other_rows():
    X, y = play_tennis()
    estimator = ID3Classifier().fit(X, y)
    with pytest.raises(ValueError, match="not the rows"):
        EBP().prune(estimator.model_, X[:9], y[:9])
    with pytest.raises(ValueError, match="model_"):
        EBP().prune(estimator, X, y)


@pytest.mark.parametrize("pruner", [PEP(), MEP()])
def test_pruners_scale_light_weights(pruner):
    X, y = play_tennis()
    light, plain = (ID3Classifier().fit(X, y, w).model_ for w in (np.full(14, 1 / 7), None))
    assert pruner.prune(light) == pruner.prune(plain)


@pytest.mark.parametrize(
    "counts",
    ["([8,4] [7,1] [1,2])", "([8,4] [7,1] [1,3,0])", "([8,4] [7,1]", "[1,-1]", "[0,0]", "", [[]]],
)
def test_inconsistent_counts_are_refused(counts):
    with pytest.raises(ValueError, match=r"counts|children"):
        Tree.from_counts(counts)
