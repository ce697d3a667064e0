"""Trees fitted by scikit-learn predict here as they do there."""

import pickle

import numpy as np
import pytest
from sklearn import ensemble
from sklearn import tree as theirs
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from tables import lines

from sapwood import DecisionTreeClassifier, Forest, Tree
from sapwood.prune import EBP, MDL


def awkward_rows(X, trees, rng):
    """Training rows with values on and around the thresholds and their float32 roundings."""
    rows = X[rng.integers(len(X), size=4000)]
    for j in range(X.shape[1]):
        cuts = np.concatenate([t.tree_.threshold[t.tree_.feature == j] for t in trees] + [[0]])
        cuts = rng.choice(cuts[np.isfinite(cuts)], len(rows))
        single = cuts.astype(np.float32)
        halves = single + np.spacing(single).astype(float) * rng.integers(-3, 4, len(rows)) / 2
        near = np.where(rng.random(len(rows)) < 0.2, cuts, halves)
        near += np.spacing(near) * rng.integers(-1, 2, len(rows))
        rows[:, j] = np.where(rng.random(len(rows)) < 0.6, near, rows[:, j])
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


@pytest.mark.parametrize(
    "original",
    [
        theirs.DecisionTreeClassifier(),
        theirs.DecisionTreeClassifier(max_leaf_nodes=30, class_weight="balanced"),
        theirs.ExtraTreeClassifier(max_depth=6, criterion="log_loss"),
        ensemble.RandomForestClassifier(6, min_samples_leaf=3),
        ensemble.ExtraTreesClassifier(6, max_depth=7),
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(6))
def test_predictions_are_the_originals(original, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 4)) * [1, 1e-3, 1e9, 5]
    X[:, 3], X[rng.random(X.shape) < 0.15 * (seed % 2)] = X[:, 3].round(), np.nan
    y = np.array(["a", "b", "c"])[
        (rng.integers(2, size=500) + np.isnan(X[:, 0]) + (X[:, 1] > 0)) % 3
    ]
    weights = [None, rng.integers(4, size=500), rng.integers(1, 4, 500) / 10][seed % 3]
    original.set_params(random_state=seed).fit(X, y, weights)
    is_forest = hasattr(original, "estimators_")
    model = pickle.loads(pickle.dumps((Forest if is_forest else Tree).from_sklearn(original)))
    rows = awkward_rows(X, original.estimators_ if is_forest else [original], rng)
    np.testing.assert_allclose(model.predict_proba(rows), original.predict_proba(rows), atol=1e-14)
    np.testing.assert_array_equal(model.predict(rows), original.predict(rows))


def test_it_prints_and_prunes_with_its_names():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.iloc[:, [3]]
    tree = Tree.from_sklearn(theirs.DecisionTreeClassifier().fit(X, y))
    own = DecisionTreeClassifier().fit(X, y).model_
    assert lines(tree) == lines(own)
    assert lines(tree)[0] == "petal width (cm) <= 0.8: 0 (50)"
    for pruner in (EBP(), MDL()):
        assert lines(pruner.prune(tree, X, y)) == lines(pruner.prune(own, X, y)) != lines(tree)


def test_other_estimators_are_refused():
    X, y = load_iris(return_X_y=True)
    for kind, estimator, message in (
        (Tree, ensemble.ExtraTreesRegressor(2).fit(X, y), "not sklearn's ExtraTreesRegressor"),
        (Tree, theirs.DecisionTreeRegressor(criterion="poisson").fit(X, y), "not 'poisson'"),
        (Tree, DecisionTreeClassifier().fit(X, y), "not sapwood's"),
        (Tree, theirs.DecisionTreeClassifier().fit(X, np.c_[y, y]), "2 outputs"),
        (Forest, ensemble.AdaBoostClassifier(n_estimators=2).fit(X, y), "AdaBoost"),
    ):
        with pytest.raises(ValueError, match=message):
            kind.from_sklearn(estimator)
    with pytest.raises(NotFittedError):
        Tree.from_sklearn(theirs.DecisionTreeClassifier())


class WithField:
    """Stands in for the tree of a later scikit-learn, whose nodes have one more field."""

    def __init__(self, tree, name, value):
        self.tree, old = tree, tree.__getstate__()["nodes"]
        fields = {field: old.dtype[field] for field in old.dtype.names} | {name: "i1"}
        self.nodes = np.zeros(len(old), list(fields.items()))
        for field in old.dtype.names:
            self.nodes[field] = old[field]
        self.nodes[name] = np.where(old["left_child"] < 0, -1, value)

    def __getstate__(self):
        return {"nodes": self.nodes}

    def __getattr__(self, name):
        return getattr(self.tree, name)


@pytest.mark.parametrize("field", ["split_kind", "oblique"])
def test_tests_of_an_unknown_kind_are_refused(field):
    X, y = load_iris(return_X_y=True)
    forest = ensemble.RandomForestClassifier(2, random_state=0).fit(X, y)
    expected, member, nodes = forest.predict(X), forest[1], forest[1].tree_
    member.tree_ = WithField(nodes, field, 0)
    assert (Forest.from_sklearn(forest).predict(X) == expected).all()
    member.tree_ = WithField(nodes, field, 1)
    for kind, estimator in ((Forest, forest), (Tree, member)):
        with pytest.raises(ValueError, match=f"does not know.*{field}"):
            kind.from_sklearn(estimator)
    member.tree_, member.is_categorical_ = nodes, np.array([True, False, False, False])
    with pytest.raises(ValueError, match="has categorical features"):
        Tree.from_sklearn(member)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_friedmans_criterion_is_read_as_squared_error():
    X, y = [[0.0], [1], [2], [3]], [0.0, 1, 5, 7]
    original = theirs.DecisionTreeRegressor(max_depth=1).fit(X, y)
    # Later versions no longer fit by it, or record another name.
    original.criterion = "friedman_mse"
    assert Tree.from_sklearn(original).predict(X).tolist() == [0.5, 0.5, 6, 6]
