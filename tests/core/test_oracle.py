"""The compiled search and traversal against the slow oracle, on seeded random tables."""

import functools
import itertools
import math
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from kernels import Fits, watched
from sklearn.tree import DecisionTreeClassifier as SklearnTree
from tables import lines, random_table

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
)
from sapwood._core.grow.scheduler import STRATEGIES
from sapwood._core.util.fast_log2 import log2_of

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")

MISSING = ["best_side", "fractional", "most_common", "most_common_in_class", "separate"]
NOMINAL_SPLITS = ["binary", "multiway", "grouped"]
SETTINGS = list(itertools.product(["gini", "entropy", "gain_ratio"], MISSING, NOMINAL_SPLITS))


def weights_for(seed, n_rows):
    rng = np.random.default_rng(seed)
    # Eighths add up exactly, so equal class shares are equal in the oracle's order too.
    return [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.integers(1, 30, n_rows) / 8][seed % 3]


@functools.cache
def case(seed, criterion, missing, nominal_splits, extra=None):
    X, y = random_table(seed, 20 + seed % 50)
    y = y.cat.remove_unused_categories()
    parameters = {
        "criterion": criterion,
        "missing": missing,
        "nominal_splits": nominal_splits,
        "min_samples_leaf": [1, 1, 1, 3][seed % 4],
        "min_weight_fraction_leaf": 0.06 if seed % 5 == 0 else 0,
        "max_depth": 2 if seed % 7 == 0 else None,
    }
    if nominal_splits == "grouped":  # the oracle merges with no regard to leaf sizes
        parameters |= {"min_samples_leaf": 1, "min_weight_fraction_leaf": 0}
    if extra == "split_missing":
        parameters["split_missing"] = True
    elif extra == "min_row_share":
        parameters["min_row_share"] = [0.13, 0.31, 1][seed % 3]
    elif extra in ("tan", "nunez"):
        costs = np.random.default_rng(seed).uniform(0.5, 9, X.shape[1]).tolist()
        weight = 0.6 if extra == "nunez" else 1
        parameters |= {"feature_costs": costs, "cost_rule": extra, "cost_weight": weight}
    elif extra:
        parameters |= {"chi2_alpha": 0.21, "chi2_correction": extra == "corrected"}
    values = np.column_stack(
        [X[c].cat.codes.replace(-1, np.nan) if X[c].dtype == "category" else X[c] for c in X]
    )
    labels = [sorted(y.cat.categories).index(label) for label in y]
    weights = weights_for(seed, len(y))
    rows = [(v, c, w, 1) for v, c, w in zip(values.tolist(), labels, weights.tolist(), strict=True)]
    nominal = [len(getattr(dtype, "categories", ())) for dtype in X.dtypes]
    options = oracle.Options(nominal, len(y.cat.categories), **parameters)
    options.total_weight, options.mean_weight = weights.sum(), weights.mean()
    return X, y, weights, parameters, oracle.grow(rows, options)


def branch_of(nodes, node, category):
    if category == oracle.AS_CATEGORY:
        return nodes.missing_branch[node]
    return 0 if nodes.kind[node] == "cut" else nodes.branches(node)[int(category)]


def assert_same(nodes, node, expected, missing):
    counts, split, children = expected
    assert math.dist(nodes.counts[node], counts) <= 1e-9  # NumPy's assertion is far slower
    if split is None:
        assert nodes.kind[node] == "leaf"
        return
    assert nodes.feature[node] == split.feature
    first = nodes.first_child[node]
    if isinstance(split.test, list):
        assert nodes.kind[node] == "multiway"
        branches = [branch_of(nodes, node, category) for category in split.test]
    elif isinstance(split.test, tuple):
        assert nodes.kind[node] == "grouped"
        branches = [branch_of(nodes, node, group[0]) for group in split.test]
        for branch, group in zip(branches, split.test, strict=True):
            assert {branch_of(nodes, node, category) for category in group} == {branch}
    elif isinstance(split.test, set):
        (side,) = {branch_of(nodes, node, category) for category in split.test}
        branches = [side, 1 - side]
        assert nodes.kind[node] == "cut" or nodes.weight[first] <= nodes.weight[first + 1] + 1e-9
    else:
        assert nodes.cut[node] == split.test
        branches = [0, 1]
    if split.missing_branch is not None:
        assert nodes.missing_branch[node] == branches[split.missing_branch]
    elif missing == "best_side":
        heaviest = nodes.weight[first : first + nodes.n_children[node]].max()
        assert nodes.weight[first + nodes.missing_branch[node]] == pytest.approx(heaviest)
    elif missing == "separate":
        last = -2 if nodes.kind[node] == "multiway" else nodes.n_children[node] - 1
        assert nodes.kind[node] == "grouped" or nodes.missing_branch[node] == last
    else:
        assert nodes.missing_branch[node] == -1
    for branch, child in zip(branches, children, strict=True):
        assert_same(nodes, first + branch, child, missing)


def assert_strategy_ran(fits, strategy, has_vectors):
    if strategy in ("count", "sort", "bucket"):
        assert fits.runs[strategy]
        assert not fits.runs["vector_tests"] + fits.runs["batched"]
    elif has_vectors and strategy in ("compare", "histogram"):
        assert fits.ran("lane_cuts")
        assert fits.runs[strategy]
    elif any(fit.plan.batch_rows for fit in fits):
        assert fits.runs["batched"]
    if strategy == "auto":
        assert fits.runs["tables"]


def check_whole_trees(strategy, criterion, missing, nominal_splits):
    with watched(strategy) as fits:
        for seed in range(36):
            X, y, weights, parameters, expected = case(seed, criterion, missing, nominal_splits)
            tree = DecisionTreeClassifier(**parameters).fit(X, y, weights).model_
            assert_same(tree.nodes, 0, expected, missing)
    assert_strategy_ran(fits, strategy, has_vectors=criterion != "gain_ratio")
    return fits


@pytest.mark.parametrize(("criterion", "missing", "nominal_splits"), SETTINGS)
def test_whole_trees_equal_the_oracles(criterion, missing, nominal_splits):
    for strategy in STRATEGIES:
        check_whole_trees(strategy, criterion, missing, nominal_splits)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_every_instruction_set_equals_the_oracle(criterion, each_instruction_set):
    for _ in each_instruction_set():
        assert check_whole_trees("batch", criterion, "best_side", "binary").runs["batch_tests"]
        for strategy in ("compare", "histogram"):
            check_whole_trees(strategy, criterion, "best_side", "binary")


@pytest.mark.parametrize("extra", ["tan", "nunez", "chi2", "corrected"])
@pytest.mark.parametrize("missing", MISSING)
def test_costs_and_chi_square_equal_the_oracles(strategy, missing, extra):
    for seed in range(24):
        splits = NOMINAL_SPLITS[seed // 3 % 3]
        X, y, weights, parameters, expected = case(seed, "entropy", missing, splits, extra)
        tree = DecisionTreeClassifier(**parameters).fit(X, y, weights).model_
        assert_same(tree.nodes, 0, expected, missing)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_least_share_of_a_row_equals_the_oracles(criterion):
    for seed in range(45):
        X, y, weights, parameters, expected = case(
            seed, criterion, "fractional", "multiway", "min_row_share"
        )
        tree = DecisionTreeClassifier(**parameters).fit(X, y, weights).model_
        assert_same(tree.nodes, 0, expected, "fractional")


@pytest.mark.parametrize("nominal_splits", NOMINAL_SPLITS)
def test_splitting_off_missing_values_equals_the_oracles(strategy, nominal_splits):
    n_splits_off = 0
    for seed in range(36):
        X, y, weights, parameters, expected = case(
            seed, "entropy", "separate", nominal_splits, "split_missing"
        )
        nodes = ID3Classifier(**parameters).fit(X, y, weights).model_.nodes
        assert_same(nodes, 0, expected, "separate")
        n_splits_off += np.isinf(nodes.cut).sum()
    assert n_splits_off > 10


@pytest.mark.parametrize(("criterion", "missing", "nominal_splits"), SETTINGS)
def test_strategies_agree_on_larger_tables(criterion, missing, nominal_splits):
    by_strategy = {name: Fits() for name in STRATEGIES}
    for seed in range(6):
        X, y = random_table(seed, 3000, most_classes=2 + 3 * (seed % 2))
        dataset = Dataset(X, y, sample_weight=weights_for(seed, 3000) * [1, 1, 0.7][seed % 3])
        estimator = DecisionTreeClassifier(
            criterion=criterion,
            missing=missing,
            nominal_splits=nominal_splits,
            min_samples_leaf=[1, 7][seed // 4],
        )
        trees = []
        for name in STRATEGIES:
            with watched(name) as fits:
                trees.append(estimator.fit(dataset).model_)
            by_strategy[name] += fits
        assert trees == trees[:1] * len(STRATEGIES)
    for name, fits in by_strategy.items():
        # Shared rows have real weights, which the lanes do not take.
        assert_strategy_ran(fits, name, criterion != "gain_ratio" and missing != "fractional")


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**-10, 2.0**300])
def test_screening_real_weights_misses_no_cut(strategy, scale):
    """Whole weights are never screened, and scaling them changes no split."""
    for seed in range(4):
        X, y = random_table(seed, 2000, missing=False, most_classes=2)
        estimator, weights = DecisionTreeClassifier(criterion="entropy"), weights_for(1, 2000)
        with watched() as fits:
            whole, real = (estimator.fit(X, y, w).model_.nodes for w in (weights, weights * scale))
        assert [fit.plan.integer_weights for fit in fits] == [True, False]
        np.testing.assert_array_equal(real.weight, whole.weight * scale)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_nodes_split_as_in_scikit_learn(criterion, n_classes, dtype):
    rng = np.random.default_rng(n_classes)
    X = (rng.integers(-(2**20), 2**20, (70_000, 6)) / 2**19).astype(dtype)
    y = np.digitize(X[:, :3].sum(1) + rng.normal(size=len(X)), np.linspace(-1, 1, n_classes - 1))
    options = {"criterion": criterion, "max_depth": 7, "min_samples_split": 400}
    expected = SklearnTree(**options, random_state=0).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        DecisionTreeClassifier(**options).fit(X, y).predict_proba(X), expected
    )


@pytest.mark.parametrize("n_classes", [2, 7, 12])
@pytest.mark.parametrize("missing", ["best_side", "fractional"])
def test_blocks_flags_and_row_copies_change_nothing(n_classes, missing):
    """A table large enough for blocks, with codes of each width and columns of two values."""
    rng = np.random.default_rng(n_classes)
    n = 70_000
    X = np.column_stack([rng.random((n, 4)), rng.integers(900, size=n), rng.random((n, 3)) < 0.2])
    y = (X[:, 0] * n_classes + X[:, 4] / 300 + X[:, 5] + rng.random(n)).astype(int) % n_classes
    if missing == "fractional":
        X[::50, 4] = np.nan
    options = {"missing": missing, "min_samples_split": 30}
    dataset = Dataset(X, y, sample_weight=rng.integers(1, 4, n))
    forest = RandomForestClassifier(bootstrap=False, max_features=None, random_state=0, **options)

    def first_tree(n_trees, strategy="auto", criterion="gini"):
        with watched(strategy) as fits:
            forest.set_params(n_estimators=n_trees, criterion=criterion).fit(dataset)
        return forest.model_.trees[0], fits.runs

    # Several trees load their blocks from a row-major copy, and one from the columns.
    plain, runs = first_tree(1, "sort")
    assert not runs["blocks"]
    from_rows, runs = first_tree(2)
    assert runs["blocks_by_row"] == runs["blocks"] > 0
    from_columns, runs = first_tree(1)
    assert runs["blocks"] > runs["blocks_by_row"] == 0
    assert from_rows == from_columns == plain
    if missing == "best_side":  # flags need whole weights, and a criterion that the lanes lack
        from_flags, runs = first_tree(1, criterion="gain_ratio")
        assert runs["flags"]
        assert from_flags == first_tree(1, "sort", "gain_ratio")[0]


@pytest.mark.parametrize("seed", range(20))
def test_two_classes_get_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-1, 7, 80).astype(float)
    labels = (rng.random(80) < rng.random(8)[values.astype(int)]).astype(int)
    rows = [([value], label, 1, 1) for value, label in zip(values, labels, strict=True)]
    options = oracle.Options([True], 2, "gini", "best_side", "binary")
    present = sorted(set(values))
    least = min(
        sum(
            oracle.impurity([r for r in rows if (r[0][0] in s) == side], options) for side in (0, 1)
        )
        for size in range(1, len(present))
        for s in itertools.combinations(present, size)
    )
    X = np.where(values < 0, np.nan, values)[:, None]
    tree = DecisionTreeClassifier(max_depth=1, categorical_features=[0]).fit(X, labels).model_
    assert sum(2 * a * b / (a + b) for a, b in tree.nodes.counts[1:]) == pytest.approx(least)


def test_the_inline_logarithm_is_as_good_as_the_c_librarys():
    rng = np.random.default_rng(0)
    for x in [1.0, 2.0, *rng.uniform(0.5, 2, 5000), *10 ** rng.uniform(-300, 300, 5000)]:
        assert log2_of(x) == pytest.approx(math.log2(x), abs=2e-16, rel=4e-16)


def holed(X, seed):
    """Other rows: each column shuffled on its own, with more values missing."""
    rng = np.random.default_rng(seed)
    shuffled = pd.DataFrame({c: X[c].array.take(rng.permutation(len(X))) for c in X})
    return shuffled.mask(rng.random(X.shape) < 0.2)


@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize("nominal_splits", NOMINAL_SPLITS)
@pytest.mark.parametrize("seed", range(8))
def test_predictions_follow_the_nodes(seed, missing, nominal_splits):
    X, y = random_table(seed, 120)
    rows, options = holed(X, seed), {"missing": missing, "nominal_splits": nominal_splits}
    for estimator in (DecisionTreeClassifier(**options), C45Classifier(**options)):
        tree = estimator.fit(X, y).model_
        expected = [oracle.predict(tree.nodes, row) for row in tree.schema.encode(rows)]
        np.testing.assert_allclose(tree.predict_proba(rows), expected, atol=1e-12)
        ends = tree.apply(rows)
        assert ((tree.nodes.kind == "leaf") | (tree.nodes.missing_branch == -2))[ends].all()
        assert pickle.loads(pickle.dumps(tree)) == tree
        assert len(lines(tree)) == max(tree.n_nodes - 1, 1)

    soft = RandomForestClassifier(5, random_state=seed, **options).fit(X, y).model_
    hard = RandomForestClassifier(5, random_state=seed, voting="hard", **options).fit(X, y).model_
    each = np.array([tree.predict_proba(rows) for tree in soft.trees])
    np.testing.assert_allclose(soft.predict_proba(rows), each.mean(0), atol=1e-12)
    votes = np.eye(len(soft.classes))[each.argmax(2)]
    np.testing.assert_allclose(hard.predict_proba(rows), votes.mean(0), atol=1e-12)


@pytest.mark.parametrize("nominal_splits", ["binary", "multiway"])
@pytest.mark.filterwarnings("ignore:The model rests on")
def test_thousands_of_categories(nominal_splits):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(3000, size=9000), rng.integers(40, size=9000)])
    y = rng.integers(40, size=9000)
    estimator = DecisionTreeClassifier(categorical_features=[0], nominal_splits=nominal_splits)
    tree = estimator.fit(X, y).model_
    rows = np.column_stack([X[:300, 0], X[300:600, 1]])
    expected = [oracle.predict(tree.nodes, row) for row in tree.schema.encode(rows)]
    np.testing.assert_allclose(tree.predict_proba(rows), expected)
    leaves = tree.apply(X)
    assert (np.bincount(leaves, minlength=tree.n_nodes) == tree.nodes.weight)[leaves].all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_distinct", [1, 2, 255, 256, 257, 20_000, 65_536, 70_000])
def test_coding_keeps_every_value(dtype, n_distinct):
    rng = np.random.default_rng(n_distinct)
    steps = rng.permutation(80_000) % n_distinct
    close = 1 + steps * np.finfo(dtype).eps
    wide = np.r_[-math.inf, math.inf, 0.0, -0.0, np.nan, rng.normal(size=n_distinct)][steps]
    X = np.column_stack([close, -close, wide, np.r_[np.nan, steps[1:]]]).astype(dtype)
    columns = Dataset(X, steps % 2)._columns
    np.testing.assert_array_equal(columns.decode(np.arange(len(X))), X)
    distinct = [np.unique(column[~np.isnan(column)]) for column in X.T]
    np.testing.assert_array_equal(columns.values, np.concatenate(distinct))
