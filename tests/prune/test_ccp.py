"""Cost-complexity pruning: the worked example, Breiman's loop, and scikit-learn's path."""

import math

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier as SklearnTree
from tables import IRIS_NODES, iris_120, random_table

from sapwood import DecisionTreeClassifier, ID3Classifier, RandomForestClassifier, Tree
from sapwood.prune import CCP
from sapwood.training.tree import TreeTraining

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def test_the_path_of_iris_120():
    tree, X, y = iris_120()
    path = CCP().path(tree, X_val=X, y_val=y)
    assert path.alpha.tolist() == pytest.approx([0, 1 / 240, 1 / 120, 35 / 120, 40 / 120])
    assert path.n_leaves.tolist() == [8, 6, 3, 2, 1]
    assert path.cost.tolist() == pytest.approx(np.array([0, 1, 4, 39, 79]) / 120)
    assert path.validation_errors.tolist() == [2, 1, 2, 11, 21]
    alphas = [0, 0.004, 1 / 240, 1 / 120, 0.29, 35 / 120, 40 / 120, math.inf]
    assert [CCP(alpha).prune(tree).n_leaves for alpha in alphas] == [8, 8, 6, 3, 3, 2, 1, 1]


def test_the_one_se_rule_on_iris_120():
    """The limit is 0.066106, just under 2/30."""
    tree, X, y = iris_120()
    assert CCP().prune(tree, X_val=X, y_val=y).n_leaves == 6
    for rate, chosen in ((0.066106, 1), (0.066107, 0)):
        assert CCP()._last_within(np.array([1, 30 * rate, 9]), 30) == chosen
    # Calling one more row wrong for all makes it 2 errors against 3, with a limit of 3.37.
    y = np.r_[1, y[1:]]
    assert CCP().prune(tree, X_val=X, y_val=y).n_leaves == 3
    assert CCP(one_se=False).prune(tree, X_val=X, y_val=y).n_leaves == 6


def test_the_report_charges_alpha_for_each_leaf():
    report = CCP(0.005).report(iris_120()[0]).loc[[IRIS_NODES["B"], IRIS_NODES["C"]]]
    assert report.as_leaf.tolist() == pytest.approx([1 / 120 + 0.005] * 2)
    assert report.as_subtree.tolist() == pytest.approx([0.015, 0.01])
    assert report.alpha.tolist() == pytest.approx([1 / 240, 1 / 120])
    assert report.decision.tolist() == ["prune", "keep"]


def breimans_path(nodes):
    """Cut all the weakest links, and work every link out again."""
    errors, cut, path = (nodes.weight - nodes.counts.max(1)) / nodes.weight[0], set(), []

    def visit(node, links):
        if node in cut or nodes.kind[node] == "leaf":
            return np.array([errors[node], nodes.weight[node] > 0, 1])
        first = nodes.first_child[node]
        total = sum(visit(child, links) for child in range(first, first + nodes.n_children[node]))
        links[node] = (errors[node] - total[0]) / (total[1] - 1)
        return total

    alpha = 0
    while True:
        links = {}
        cost, _, n_leaves = visit(0, links)
        if weakest := {node for node, link in links.items() if link <= alpha + 1e-12}:
            cut |= weakest
            continue
        path.append((alpha, n_leaves, cost))
        if not links:
            return path
        alpha = min(links.values())


@pytest.mark.parametrize("seed", range(30))
def test_the_path_is_breimans(seed):
    X, y = random_table(seed, 260, missing=seed % 2)
    splits = ["binary", "multiway", "grouped"][seed % 3]
    tree = ID3Classifier(nominal_splits=splits, max_depth=7).fit(X[:200], y[:200]).model_
    path = CCP().path(tree, X_val=X[200:], y_val=y[200:])
    np.testing.assert_allclose(path.iloc[:, :3], breimans_path(tree.nodes), atol=1e-11)
    pruned = [CCP(alpha).prune(tree) for alpha in path.alpha]
    assert [tree.n_leaves for tree in pruned] == path.n_leaves.tolist()
    if seed % 2 == 0:
        wrong = [(tree.predict(X[200:]) != y[200:]).sum() for tree in pruned]
        assert wrong == path.validation_errors.tolist()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(8))
def test_the_impurity_path_is_scikit_learns(seed, criterion):
    X, y = make_classification(400, n_informative=5, n_classes=3, flip_y=0.2, random_state=seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 400) if seed % 2 else None
    original = SklearnTree(criterion=criterion, random_state=0)
    expected = original.cost_complexity_pruning_path(X, y, weights)
    tree = Tree.from_sklearn(original.fit(X, y, weights))
    path = CCP(cost="impurity").path(tree)
    # scikit-learn lists tied links one by one.
    last = np.append(np.diff(expected.ccp_alphas) > 1e-12, True)
    np.testing.assert_allclose(path.alpha, expected.ccp_alphas[last], atol=1e-12)
    np.testing.assert_allclose(path.cost, expected.impurities[last], atol=1e-12)
    for alpha in (0.002_1, 0.011, 0.04):
        pruned = original.set_params(ccp_alpha=alpha).fit(X, y, weights)
        assert CCP(alpha, cost="impurity").prune(tree).n_leaves == pruned.get_n_leaves()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_ccp_alpha_means_what_it_does_in_scikit_learn(criterion):
    X, y = make_classification(2000, 6, n_informative=4, flip_y=0.1, random_state=0)
    options = {"criterion": criterion, "min_samples_split": 100, "ccp_alpha": 0.004}
    X, original = X.astype(np.float32), SklearnTree(**options, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))  # so that no splits are tied
    expected = original.fit(X, y, weights).predict_proba(X)
    forest = RandomForestClassifier(2, bootstrap=False, max_features=None, **options)
    for learner in (DecisionTreeClassifier(**options), forest):
        np.testing.assert_allclose(learner.fit(X, y, weights).predict_proba(X), expected)
    path = DecisionTreeClassifier(**options).cost_complexity_pruning_path(X, y, weights)
    for name, values in original.cost_complexity_pruning_path(X, y, weights).items():
        np.testing.assert_allclose(path[name], values, atol=1e-12)


@pytest.mark.parametrize("one_se", [True, False])
def test_cross_validation_pools_the_folds_errors(monkeypatch, one_se):
    X, y = make_classification(300, 5, flip_y=0.25, random_state=1)
    grown_on, grow = [], TreeTraining.grow
    monkeypatch.setattr(
        TreeTraining, "grow", lambda self, rows=None: grown_on.append(rows) or grow(self, rows)
    )
    fitted = DecisionTreeClassifier(pruner=CCP(cv=5, one_se=one_se), random_state=0).fit(X, y)
    folds, full = grown_on[1:], DecisionTreeClassifier().fit(X, y).model_
    assert np.bincount(np.concatenate(folds)).tolist() == [4] * 300
    assert np.ptp([y[rows].sum() for rows in folds]) <= 1
    alphas = CCP().path(full).alpha.to_numpy()
    rates = np.zeros(len(alphas))
    for rows in folds:
        tree, held = (
            DecisionTreeClassifier().fit(X[rows], y[rows]).model_,
            np.delete(range(300), rows),
        )
        for k, alpha in enumerate([*np.sqrt(alphas[1:] * alphas[:-1]), math.inf]):
            rates[k] += (CCP(alpha).prune(tree).predict(X[held]) != y[held]).sum() / 300
    limit = rates.min() + one_se * math.sqrt(rates.min() * (1 - rates.min()) / 300)
    assert fitted.pruner_alpha_ == alphas[rates <= limit + 1e-9].max()
    assert fitted.model_ == CCP(fitted.pruner_alpha_).prune(full)
    assert 1 < fitted.model_.n_leaves < full.n_leaves
