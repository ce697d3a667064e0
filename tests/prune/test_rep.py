"""Reduced-error pruning: the worked example, and every pruning of small trees."""

import itertools
import math

import numpy as np
import pytest
from tables import outline, play_tennis, random_table

from sapwood import C45Classifier, DecisionTreeClassifier, ID3Classifier, Tree
from sapwood.prune import REP

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def test_greedy_and_bottom_up_differ():
    tree = Tree.from_counts("([10,8] ([8,2] [8,0] [0,2]) ([2,6] [2,0] [0,6]))")
    X = [[0, 0]] * 3 + [[0, 1]] * 2 + [[1, 0]] * 2 + [[1, 1]]
    y = np.array([0, 0, 0, 0, 0, 1, 1, 0])
    greedy, best = (REP(greedy=g).prune(tree, X_val=X, y_val=y) for g in (True, False))
    sizes_and_errors = [(t.n_leaves, (t.predict(X) != y).sum()) for t in (tree, greedy, best)]
    assert sizes_and_errors == [(4, 5), (1, 2), (2, 1)]
    report = REP(greedy=True).report(tree, X_val=X, y_val=y)[:3]
    assert (report.as_subtree - report.as_leaf).tolist() == [3, 2, 2]


def children(nodes, node):
    return range(nodes.first_child[node], nodes.first_child[node] + nodes.n_children[node])


def errors(nodes, cut, row, label, node=0, source=0):
    """How much of a row is wrong once the nodes in `cut` are leaves."""
    source = node if nodes.weight[node] > 0 else source
    value, kind = row[nodes.feature[node]], nodes.kind[node]
    if node in cut or kind == "leaf" or (math.isnan(value) and nodes.missing_branch[node] == -2):
        return float(nodes.counts[source].argmax() != label)
    if math.isnan(value) and nodes.missing_branch[node] == -1:
        shares = {
            child: nodes.weight[child] / nodes.weight[node] for child in children(nodes, node)
        }
    elif math.isnan(value):
        shares = {nodes.first_child[node] + nodes.missing_branch[node]: 1}
    else:
        branch = value > nodes.cut[node] if kind == "cut" else nodes.branches(node)[int(value)]
        shares = {nodes.first_child[node] + int(branch): 1}
    return sum(w * errors(nodes, cut, row, label, child, source) for child, w in shares.items())


def prunings(nodes, node=0):
    """Every set of nodes to cut, none being under another."""
    if nodes.kind[node] == "leaf":
        return [frozenset()]
    below = itertools.product(*(prunings(nodes, child) for child in children(nodes, node)))
    return [frozenset([node]), *(frozenset().union(*cuts) for cuts in below)]


def remaining(nodes, cut, node=0):
    """In preorder."""
    if node in cut or nodes.kind[node] == "leaf":
        return []
    return [node, *(k for child in children(nodes, node) for k in remaining(nodes, cut, child))]


def n_leaves(nodes, cut, node=0):
    return 1 + sum(nodes.n_children[k] - 1 for k in remaining(nodes, cut, node))


def small_case(seed):
    X, y = random_table(seed, 90)
    missing = ["fractional", "best_side", "separate", "most_common_in_class"][seed % 4]
    splits = ["binary", "multiway", "grouped"][seed % 3]
    learner = ID3Classifier(missing=missing, nominal_splits=splits, max_depth=3 + (seed % 3 == 0))
    tree = learner.fit(X[:60], y[:60]).model_
    rows = list(zip(tree.schema.encode(X[60:]), np.searchsorted(tree.classes, y[60:]), strict=True))

    def count(cut):
        return round(sum(errors(tree.nodes, cut, row, label) for row, label in rows), 9)

    return tree, {"X_val": X[60:], "y_val": y[60:]}, count


def outline_with(tree, cut, node=0):
    nodes = tree.nodes
    if node in cut or nodes.kind[node] == "leaf":
        return tuple(nodes.counts[node].round(6).tolist())
    below = (outline_with(tree, cut, child) for child in children(nodes, node))
    return [tree.schema.feature_names[nodes.feature[node]], *below]


@pytest.mark.parametrize("seed", range(48))
def test_bottom_up_is_the_smallest_of_the_best_prunings(seed):
    tree, validation, count = small_case(seed)
    best = min(prunings(tree.nodes), key=lambda cut: (count(cut), n_leaves(tree.nodes, cut)))
    assert outline(REP().prune(tree, **validation)) == outline_with(tree, best)


@pytest.mark.parametrize("seed", range(48))
def test_greedy_is_the_textbooks_loop(seed):
    tree, validation, count = small_case(seed)
    cut = frozenset()
    while left := remaining(tree.nodes, cut):
        node = min(left, key=lambda k: (count(cut | {k}), -n_leaves(tree.nodes, cut, k)))
        if count(cut | {node}) > count(cut):
            break
        cut |= {node}
    assert outline(REP(greedy=True).prune(tree, **validation)) == outline_with(tree, cut)


def test_the_hold_out_is_a_stratified_third_that_growth_never_sees():
    X, y = np.arange(300.0)[:, None], np.repeat([0, 1, 2], [30, 90, 180])
    for pruner, kept in (("rep", [20, 60, 120]), (REP(validation_fraction=0.1), [27, 81, 162])):
        tree = DecisionTreeClassifier(pruner=pruner, random_state=0).fit(X, y).model_
        assert tree.nodes.counts[0].tolist() == kept
    rng = np.random.default_rng(0)
    X, y = rng.random((900, 3)), rng.integers(2, size=900)
    first, again, other = (
        DecisionTreeClassifier(pruner="rep", random_state=seed).fit(X, y) for seed in (1, 1, 2)
    )
    assert first.model_ == again.model_ != other.model_
    assert first.score(X, y) < 0.85


def test_given_rows_replace_the_hold_out():
    X, y = random_table(4, 400)
    validation = {"X_val": X[300:], "y_val": y[300:]}
    grown = C45Classifier(pruner=None).fit(X[:300], y[:300]).model_
    fitted = C45Classifier(pruner="rep").fit(X[:300], y[:300], **validation).model_
    assert fitted == REP().prune(grown, **validation) != grown


def test_class_weights_apply_to_given_rows_too():
    validation = {"X_val": [[1]] * 3, "y_val": [0, 0, 1]}
    X, y = [[0]] * 9 + [[1]], [0] * 9 + [1]
    for class_weight, expected in ((None, 1), ({1: 3}, 2)):
        learner = DecisionTreeClassifier(pruner="rep", class_weight=class_weight)
        assert learner.fit(X, y, **validation).model_.n_leaves == expected


def test_c45s_class_ties_go_by_declared_order_here_too():
    X, y = play_tennis()
    rows = [0, 1, 2, 6]  # two sunny days without play, and two overcast ones with
    tree = C45Classifier(pruner=None).fit(X.iloc[rows], y.iloc[rows]).model_
    assert REP().prune(tree, X_val=X[2:3], y_val=["yes"]).n_leaves == 1
    assert REP().prune(tree, X_val=X[:1], y_val=["no"]) == tree


def test_missing_or_unusable_rows_are_refused():
    X, y = play_tennis()
    tree = ID3Classifier().fit(X, y).model_
    for rows, message in (
        ({"X": X, "y": y}, "X_val and y_val"),
        ({"X_val": X}, "with its labels"),
        ({"X_val": X[:0], "y_val": y[:0]}, "no rows"),
        ({"X_val": X, "y_val": y[:3]}, "In X_val and y_val: X has 14 rows"),
        ({"X_val": X, "y_val": range(14)}, "does not know"),
    ):
        with pytest.raises(ValueError, match=message):
            REP().prune(tree, **rows)
    with pytest.raises(ValueError, match="pruner='pep' would not use them"):
        ID3Classifier(pruner="pep").fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="cannot hold out"):
        ID3Classifier(pruner="rep").fit(X[:1], y[:1])
    with pytest.warns(UserWarning, match="never saw in 1 row"):
        assert REP().prune(tree, X_val=X, y_val=[*y[:13], "maybe"]) == tree
