"""Each node of trees with shrunk category splits against the slow oracle, on seeded tables."""

import collections
import itertools

import numpy as np
import pandas as pd
import pytest
import shrunk_oracle as oracle
from kernels import watched

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")

MISSING = ["best_side", "fractional", "most_common", "most_common_in_class", "separate"]
# The criterion, and the number of classes.
TASKS = [("squared_error", 0), ("gini", 2), ("entropy", 2), ("gini", 5), ("entropy", 5)]
SETTINGS = [
    (*task, missing)
    for task, missing in itertools.product(TASKS, MISSING)
    if task[1] or missing != "most_common_in_class"
]


def table(seed, n_classes, n_rows=90):
    """Three nominal columns of uneven frequencies and strengths, and a numeric one."""
    rng = np.random.default_rng(seed)
    signal, columns = rng.normal(size=(n_rows, n_classes or 1)), {}
    for j, n_values in enumerate([rng.choice([2, 4]), rng.choice([5, 7]), 14]):
        codes = rng.choice(n_values, n_rows, p=rng.dirichlet(np.ones(n_values)))
        signal += rng.normal(size=(n_values, n_classes or 1))[codes] * rng.choice([0, 0.5, 1.5])
        codes[rng.random(n_rows) < rng.choice([0, 0.1, 0.3])] = -1
        columns[f"f{j}"] = pd.Categorical.from_codes(codes, [f"v{k}" for k in range(n_values)])
    X = pd.DataFrame(columns).assign(x=(signal[:, 0] / 4 + rng.normal(size=n_rows)).round())
    return X, signal.argmax(1) if n_classes else signal[:, 0]


def weights_for(seed, n_rows):
    rng = np.random.default_rng(seed)
    return [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.uniform(0.2, 3, n_rows)][seed % 3]


def sides_taken(nodes, node, rows, options):
    """Each row's branch, or -1 if it is shared."""
    feature = nodes.feature[node]
    column = rows.values[:, feature]
    if options.nominal[feature]:
        column = oracle.categories(rows, feature, options)
    known, sides = np.isfinite(column), np.full(len(column), nodes.missing_branch[node])
    if nodes.kind[node] == "cut":
        sides[known] = column[known] > nodes.cut[node]
    else:
        sides[known] = nodes.branches(node)[column[known].astype(int)]
    return sides


def matching(nodes, node, sides, cuts):
    ways = [sides.tolist(), np.where(sides < 0, -1, 1 - sides).tolist()]
    return [
        cut for cut in cuts if cut.feature == nodes.feature[node] and cut.sides.tolist() in ways
    ]


def check_unseen(nodes, node, rows, options, sides, cut):
    """Categories that the node lacks, and missing if that is one, go with an effect of 0."""
    column = oracle.categories(rows, cut.feature, options)
    unseen = np.setdiff1d(np.arange(options.nominal[cut.feature]), column).astype(int)
    taken = {0} if nodes.kind[node] == "cut" else set(nodes.branches(node)[unseen])
    if options.missing in ("best_side", "separate") and np.isfinite(column).all():
        taken.add(nodes.missing_branch[node])
    if cut.side_of_zero is not None:
        assert taken <= set(sides[cut.sides == cut.side_of_zero])
    else:
        for side in taken:
            assert rows.weights @ (sides == side) >= rows.weights @ (sides == 1 - side) - 1e-9


def check_nodes(nodes, node, rows, options):
    """Yields the oracle's cut for each test of categories."""
    assert nodes.weight[node] == pytest.approx(rows.weights.sum())
    best = oracle.best_splits(rows, options)
    if nodes.kind[node] == "leaf":
        assert not any(cut.is_certain for cut in best)
        return
    sides = sides_taken(nodes, node, rows, options)
    same = matching(nodes, node, sides, best)
    assert same, f"node {node} does not take the best split"
    if options.nominal[nodes.feature[node]]:
        if len(same) == 1:
            check_unseen(nodes, node, rows, options, sides, same[0])
        yield same[0]
    for side in (0, 1):
        share = rows.weights @ (sides == side) / (rows.weights @ (sides >= 0))
        child = rows.take(np.where(sides < 0, share, sides == side))
        yield from check_nodes(nodes, nodes.first_child[node] + side, child, options)


def as_rows(X, y, weights):
    values = [c.cat.codes.replace(-1, np.nan) if c.dtype == "category" else c for _, c in X.items()]
    targets = y[:, None] if y.dtype == float else np.eye(y.max() + 1)[y]
    rows = oracle.Rows(np.column_stack(values), targets, 1.0 * weights, np.ones(len(y)))
    return rows.take(weights > 0)


def check(tree, X, y, weights, **parameters):
    """Counts the tests of categories, by whether they took the full effects."""
    nominal = [len(getattr(dtype, "categories", ())) for dtype in X.dtypes]
    cuts = check_nodes(tree.nodes, 0, as_rows(X, y, weights), oracle.Options(nominal, **parameters))
    return collections.Counter("rescued" if cut.is_rescue else "shrunk" for cut in cuts)


def test_the_oracle_agrees_with_the_textbooks_balanced_design():
    """With groups of one size and no prior, the factor is 1 - 1 / F. The mean squares: 12 and 1."""
    targets = np.array([1.0, 2, 3, 3, 4, 5, 5, 6, 7])[:, None]
    groups = [np.arange(9) // 3 == g for g in range(3)]
    effects = oracle.shrunk_effects(groups, targets, np.ones(9), prior_rows=0)
    np.testing.assert_allclose(effects[:, 0], np.array([-2, 0, 2]) * 11 / 12)


@pytest.mark.parametrize(("criterion", "n_classes", "missing"), SETTINGS)
def test_a_tree_takes_the_best_shrunk_splits(criterion, n_classes, missing):
    learner = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    tests = collections.Counter()
    for seed in range(6):
        X, y = table(seed, n_classes)
        options = {
            "criterion": criterion,
            "missing": missing,
            "min_samples_leaf": 1 + seed // 4 * 3,
        }
        weights = weights_for(seed, len(y))
        tree = learner(nominal_splits="shrunk", **options).fit(X, y, weights).model_
        tests += check(tree, X, y, weights, **options)
    assert tests["shrunk"] > 10


@pytest.mark.parametrize(("criterion", "n_classes", "missing"), SETTINGS)
def test_a_forest_shrinks_by_its_draws_and_rescues_populous_features(criterion, n_classes, missing):
    learner = RandomForestClassifier if n_classes else RandomForestRegressor
    options, tests = {"criterion": criterion, "missing": missing}, collections.Counter()
    for seed in range(3):
        X, y = table(seed, n_classes, 150)
        task = "classification" if n_classes else "regression"
        dataset = Dataset(X, y, sample_weight=weights_for(seed, len(y)), task=task)
        forest = learner(1, max_features=None, random_state=seed, **options).fit(dataset)
        drawn = np.bincount(forest.estimators_samples_[0], minlength=len(y)) * 1.0
        tests += check(forest.model_.trees[0], X, y, drawn, in_forest=True, **options)
    assert min(tests["shrunk"], tests["rescued"]) > 3


@pytest.mark.parametrize("n_classes", [2, 5])
def test_class_weights_are_row_weights(n_classes):
    factors = np.array([0.3, 4, 1, 2.5, 1])[:n_classes]
    learner = DecisionTreeClassifier(nominal_splits="shrunk", class_weight=dict(enumerate(factors)))
    for seed in range(3):
        X, y = table(seed, n_classes)
        weights = weights_for(seed, len(y))
        tree = learner.fit(X, y, weights).model_
        assert check(tree, X, y, weights * factors[y], criterion="gini", missing="best_side")


@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "gain_ratio"},
        {"criterion": "gini", "chi2_alpha": 0.2},
        {"criterion": "entropy", "feature_costs": [1.5, 1, 2, 3]},
    ],
)
def test_other_options_judge_the_shrunk_order_by_the_plain_gain(options, missing):
    options, tests = options | {"missing": missing}, collections.Counter()
    tree = DecisionTreeClassifier(nominal_splits="shrunk", **options)
    forest = RandomForestClassifier(
        1, bootstrap=False, max_features=None, random_state=0, **options
    )
    for seed, n_classes in enumerate([2, 4]):
        X, y = table(seed, n_classes)
        weights = weights_for(2, len(y))
        tests += check(tree.fit(X, y, weights).model_, X, y, weights, **options)
        (member,) = forest.fit(X, y, weights).model_.trees
        tests += check(member, X, y, weights, in_forest=True, **options)
    assert tests["shrunk"] > 5


@pytest.mark.parametrize("seed", range(8))
def test_c45_cuts_the_shrunk_order(seed):
    X, y = table(seed, 2 + seed % 3, 300)
    X = X[["f2"]]
    y = np.where(np.arange(len(y)) % 2, y, X["f2"].cat.codes % (2 + seed % 3))
    nodes = C45Classifier(nominal_splits="shrunk", pruner=None).fit(X, y).model_.nodes
    rows = as_rows(X, y, np.ones(len(y)))
    options = oracle.Options([14], "gain_ratio", "fractional", min_samples_leaf=2)
    assert matching(
        nodes, 0, sides_taken(nodes, 0, rows, options), oracle.best_splits(rows, options)
    )


@pytest.mark.parametrize(("criterion", "n_classes", "missing"), SETTINGS)
def test_strategies_and_threads_change_nothing(criterion, n_classes, missing):
    learner = RandomForestClassifier if n_classes else RandomForestRegressor
    for seed, n_rows in enumerate([60, 1500]):
        X, y = table(seed, n_classes, n_rows)
        forest = learner(3, criterion=criterion, missing=missing, random_state=seed)
        models = []
        for name, n_jobs in [("auto", 1), ("auto", 3), ("sort", 1), ("count", 1), ("bucket", 1)]:
            with watched(name) as fits:
                models.append(forest.set_params(n_jobs=n_jobs).fit(X, y).model_)
            assert name == "auto" or fits.runs[name]
        assert models[1:] == models[:1] * 4
