"""C4.5 and ID3 against Weka: its stored results on real sets, and live runs on random ones."""

import csv
import functools
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tables import lines, random_table, write_arff

from sapwood import C45Classifier, ID3Classifier, read_table
from sapwood.prune import EBP

J48 = functools.partial(C45Classifier, min_gap=1e-5, nominal_splits="multiway")

ARFF = """breast-cancer breast-w contact-lenses credit-a credit-g diabetes glass hypothyroid
    ionosphere iris kr-vs-kp labor letter mushroom segment sick soybean splice vote weather.nominal
    weather.numeric"""
C45 = "adult crx golf hypo labor-neg monk1 monk2 monk3 soybean vote"
SETS = [f"arff/{name}" for name in ARFF.split()] + [f"c45/{name}" for name in C45.split()]

LINE = re.compile(
    r"((?:\|   )*)(.*?)(?: (<=|>|=) (.*?))?(?:(?:^|: )([^:]*) \(([\d.e-]+)(?:/(.*))?\))?"
)


@functools.cache
def read(data, name, suffix):
    return read_table(next(data.glob(f"{name}{suffix}*")))


def training_set(data, name):
    return read(data, name, ".arff" if name.startswith("arff") else ".data")


def summary(data, file):
    with open(data / "reference" / file) as table:
        return {row["set"]: row for row in csv.DictReader(table)}


def n_errors(tree, X, y):
    return int((tree.predict(X) != y).sum())


def assert_prints_as(tree, printed):
    """J48 prints thresholds to 6 decimals and weights to 2."""
    expected = printed.split("------------------\n")[1].split("\nNumber of")[0].strip().splitlines()
    found = lines(tree)
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        if len(found) == 1:
            ours = f": {ours}"
        a, b = LINE.fullmatch(ours).groups(), LINE.fullmatch(theirs).groups()
        assert (a[:3], a[4]) == (b[:3], b[4]), (ours, theirs)
        if a[2] in ("<=", ">"):
            assert float(a[3]) == pytest.approx(float(b[3]), abs=0.51e-6, rel=0), (ours, theirs)
        else:
            assert a[3] == b[3]
        for mine, wekas in zip(a[5:], b[5:], strict=True):
            assert float(mine or 0) == pytest.approx(float(wekas or 0), abs=0.0101), (ours, theirs)


def test_every_reference_set_is_checked(data):
    assert sorted(summary(data, "j48_summary.csv")) == sorted(SETS)


@pytest.mark.parametrize("form", ["unpruned", "pruned"])
@pytest.mark.parametrize("name", SETS)
def test_c45_gives_j48s_tree(data, strategy, name, form):
    expected = summary(data, "j48_summary.csv")[name]
    X, y = training_set(data, name)
    tree = J48(pruner="ebp" if form == "pruned" else None).fit(X, y).model_
    assert (tree.n_leaves, tree.n_nodes, n_errors(tree, X, y)) == tuple(
        int(expected[f"{form}_{figure}"]) for figure in ("leaves", "nodes", "train_errors")
    )
    # The stored figure for unpruned adult depends on rounding; a live test below checks that tree.
    if expected["test_rows"] and (name, form) != ("c45/adult", "unpruned"):
        assert n_errors(tree, *read(data, name, ".test")) == int(expected[f"{form}_test_errors"])
    if tree.n_nodes < 1000:
        assert_prints_as(tree, (data / "reference" / "j48" / f"{name}.{form}.txt").read_text())


@pytest.mark.filterwarnings("ignore:'Instance_name'")
@pytest.mark.parametrize("name", SETS)
def test_the_default_divides_the_rows_as_j48_but_in_glass_whose_values_are_very_close(data, name):
    X, y = training_set(data, name)
    is_same = np.array_equal(C45Classifier().fit(X, y).apply(X), J48().fit(X, y).apply(X))
    assert is_same == (name != "arff/glass")


@pytest.mark.parametrize("name", SETS)
def test_sets_read_as_weka_reads_them(data, name):
    expected = summary(data, "j48_summary.csv")[name]
    X, y = training_set(data, name)
    found = (*X.shape, int((X.dtypes != "category").sum()), len(y.cat.categories))
    assert found == tuple(
        int(expected[key]) for key in ("rows", "attributes", "numeric_attributes", "classes")
    )
    assert f"{100 * X.isna().to_numpy().mean():.2f}" == expected["missing_pct"]


@pytest.mark.parametrize("name", ["arff/soybean", "arff/labor", "arff/segment", "c45/adult"])
def test_pruning_a_grown_tree_equals_pruning_in_fit(data, name):
    X, y = training_set(data, name)
    grown = C45Classifier(pruner=None).fit(X, y).model_
    assert EBP().prune(grown, X, y) == C45Classifier().fit(X, y).model_


# Weka's Id3 stops at zero gain, which it meets in monk1 and monk2. ID3 here goes on.
@pytest.mark.parametrize(
    "name",
    ["arff/contact-lenses", "arff/kr-vs-kp", "arff/splice", "arff/weather.nominal", "c45/monk3"],
)
def test_id3_has_the_size_of_wekas(data, name):
    expected = summary(data, "id3_summary.csv")[name]
    X, y = training_set(data, name)
    tree = ID3Classifier(nominal_splits="multiway").fit(X, y).model_
    found = (tree.n_leaves, int((tree.nodes.weight == 0).sum()), tree.n_nodes, n_errors(tree, X, y))
    assert found == tuple(
        int(expected[key]) for key in ("leaves", "empty_leaves", "nodes", "train_errors")
    )


J48_OPTIONS = [
    ("-C 0.25", {}),
    ("-U", {"pruner": None}),
    ("-C 0.25", {}),
    ("-S", {"pruner": EBP(subtree_raising=False)}),
    ("-C 0.05 -M 1", {"pruner": EBP(0.05), "min_branch_weight": 1}),
    ("-C 0.5 -M 5", {"pruner": EBP(0.5), "min_branch_weight": 5}),
]
N_TABLES = int(os.environ.get("SAPWOOD_WEKA_TABLES", 240))


def assert_equal_to_j48(weka_jar, folder, cases):
    """Each case is the training rows and labels, other rows and labels, and one of the options."""
    for name, (X, y, X_test, y_test, _) in enumerate(cases):
        write_arff(folder / f"{name}.arff", X, y)
        write_arff(folder / f"{name}.test.arff", X_test, y_test)
    runner = Path(__file__).parent / "weka" / "RunJ48.java"
    jobs = [f"{name} {case[-1][0]}" for name, case in enumerate(cases)]
    subprocess.run(["java", "-cp", weka_jar, runner, *jobs], cwd=folder, check=True)
    for name, (X, y, X_test, _, (_, parameters)) in enumerate(cases):
        tree = J48(**parameters).fit(X, y).model_
        assert_prints_as(tree, (folder / f"{name}.tree").read_text())
        expected = np.loadtxt(folder / f"{name}.proba")
        found = tree.predict_proba(X_test)[:, list(tree.schema.class_order)]
        np.testing.assert_allclose(found, expected[:, :-1], atol=1e-9, err_msg=f"case {name}")
        assert tree.predict(X_test).tolist() == list(y.cat.categories[expected[:, -1].astype(int)])


def test_c45_gives_j48s_trees_and_probabilities_on_random_tables(weka_jar, tmp_path):
    cases = []
    for seed in range(N_TABLES):
        n_rows = [12, 40, 150, 400, 1200][seed % 5]
        X, y = random_table(seed, n_rows + 60, missing=seed % 7 > 0)
        if seed % 11 < 4:  # values that differ by about J48's tolerances
            rng, step = np.random.default_rng(seed), [3.1e-7, 3.1e-7, 7.3e-7, 3.7e-6][seed % 11]
            for name in X.select_dtypes(float):
                X[name] += rng.integers(8, size=len(X)) * step
        options = J48_OPTIONS[seed % len(J48_OPTIONS)]
        cases.append((X[:n_rows], y[:n_rows], X[-120:], y[-120:], options))
    assert_equal_to_j48(weka_jar, tmp_path, cases)


def test_unpruned_adult_classifies_as_j48(data, weka_jar, tmp_path):
    """Weka's evaluation counts 2,557 test errors, and J48's own `classifyInstance` 2,558.

    Nine rows have tied classes, which the evaluation ranks by a rounding error of 2e-16.
    """
    rows = (*training_set(data, "c45/adult"), *read(data, "c45/adult", ".test"))
    assert_equal_to_j48(weka_jar, tmp_path, [(*rows, J48_OPTIONS[1])])
