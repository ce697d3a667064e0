"""Where nearly all of a tree's branches are empty, work follows the others alone."""

import json

import numpy as np
import pandas as pd
import pytest
from processes import measures_memory, memory_cap
from tables import random_table, with_strangers

from sapwood import ID3Classifier, prune
from sapwood.export import to_dot, to_html, to_text
from sapwood.models.all_but import AllBut
from sapwood.models.stored_tree import StoredTree

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(3000, size=6000).astype(str) for name in "ab"})
    y = rng.integers(2, size=len(X))
    tree = ID3Classifier(nominal_splits="multiway").fit(X, y).model_
    assert tree.n_nodes > 3_000_000
    return tree, X, y


WORK = {
    "text": lambda tree: to_text(tree, node_ids=True),
    "rules": lambda tree: str(tree.rules()),
    "picture": lambda tree: to_dot(tree, max_depth=None, pruned=prune.MEP().prune(tree)),
    "page": lambda tree: to_html(tree, pruned=prune.MEP().prune(tree)),
    "explanation": lambda tree: str(tree.explain([None, None])),
}


@measures_memory
@pytest.mark.parametrize("work", WORK)
def test_what_is_shown_follows_the_rows(wide, work):
    tree, X, _ = wide
    with memory_cap(60 << 20):
        assert len(X) < len(WORK[work](tree)) < 500 * len(X)


@measures_memory
@pytest.mark.parametrize("name", ["CCP", "EBP", "MDL", "MEP", "PEP", "REP"])
def test_pruning(wide, name):
    tree, X, y = wide
    with memory_cap(60 << 20):
        pruned = getattr(prune, name)().prune(tree, X, y, X_val=X, y_val=1 - y)
    assert pruned.n_nodes <= tree.n_nodes


@measures_memory
def test_the_command_prunes(wide, sapwood, tmp_path):
    wide[0].save(tmp_path / "wide.sapwood")
    with memory_cap(100 << 20):
        printed = sapwood("prune", tmp_path / "wide.sapwood", "--pruner", "mep")[0]
    assert printed.count("\n") < 10_000
    assert f"It had {wide[0].n_leaves:,} leaves" in printed


def test_one_line_stands_for_a_tests_empty_branches(wide):
    tree, X, _ = wide
    for part in str(tree).split("\na = ")[1:20]:
        top, *below = part.splitlines()
        if below:
            seen = sorted(set(X.b[X.a == top]))
            assert len(below) == len(seen) + 1
            assert sum(f"b not in {{{', '.join(seen)}}}: " in line for line in below) == 1
    assert "not in" in str(tree)[:1000]


@pytest.mark.parametrize("missing", ["separate", "most_common", "fractional"])
@pytest.mark.parametrize("seed", range(4))
def test_folded_rules_and_reports_say_what_the_others_do(
    seed, missing, monkeypatch, sapwood, tmp_path
):
    X, y = random_table(seed, 150)
    tree = ID3Classifier(missing=missing).fit(X, y).model_
    tree.save(path := tmp_path / "tree.sapwood")
    command = "prune", path, "--pruner", "pep", "--json"
    whole, decisions = tree.rules(), json.loads(sapwood(*command)[0])["decisions"]
    monkeypatch.setattr(StoredTree, "_folds_empty_branches", True)
    folded = tree.rules()
    assert [rule for rule in folded if rule.coverage] == [rule for rule in whole if rule.coverage]
    assert json.loads(sapwood(*command)[0])["decisions"] == [
        row for row in decisions if row["weight"]
    ]
    for row in with_strangers(X).astype(object).to_dict("records")[::3]:
        assert answers(folded, row) == answers(whole, row)


def answers(rules, row):
    def holds(condition):
        value = row[condition.feature]
        if pd.isna(value) or value == "unseen":
            return condition.missing
        if condition.categories is not None:
            return value in condition.categories
        low = -np.inf if condition.low is None else condition.low
        return low < value <= (np.inf if condition.high is None else condition.high)

    return [rule.prediction for rule in rules if all(map(holds, rule.conditions))]


def test_all_but_is_a_sequence():
    some = AllBut(tuple("abcdef"), (0, 2, 3))
    assert list(some) == [some[k] for k in range(len(some))] == ["b", "e", "f"]
    assert (some[-1], some[1:]) == ("f", ("e", "f"))
    assert [letter in some for letter in "abz"] == [False, True, False]
