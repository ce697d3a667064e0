"""A tree's exact rules, and both kinds of rule post-pruning."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from tables import near, play_tennis, random_learner, random_table, with_strangers

from sapwood import C45Classifier, DecisionTreeClassifier, ID3Classifier, RuleClassifier, read_table
from sapwood._core.rules.mdl_subset import select
from sapwood.data.dataset import Rows
from sapwood.models.branches import Clause
from sapwood.prune._rule_pruning import Candidate, over_rows


def satisfied(rule, X, schema):
    """Read from the public conditions alone."""
    holds = np.ones(len(X), bool)
    for c in rule.conditions:
        column, known = X[c.feature], schema.categories[schema.feature_names.index(c.feature)]
        missing = column.isna() if known is None else ~column.isin(known)
        fits = ~missing if c.categories is None else column.isin(c.categories)
        fits &= True if c.low is None else column > c.low
        fits &= True if c.high is None else column <= c.high
        holds &= np.where(missing, c.missing, fits)
    return holds


def brief(rules):
    return [(rule._premise(), rule.prediction) for rule in rules]


def test_play_tennis_in_disjunctive_normal_form():
    rules = ID3Classifier().fit(*play_tennis()).model_.rules()
    assert rules.dnf()["yes"] == (
        "(outlook = sunny and humidity = normal) or (outlook = overcast) or "
        "(outlook = rain and wind = weak)"
    )
    assert rules.to_frame().iloc[0].tolist() == ["outlook = sunny and humidity = high", "no", 3, 1]
    assert "the tree mixes their leaves" in str(rules)


def test_conditions_merge_and_say_where_missing_values_go():
    tree = DecisionTreeClassifier().fit([[1], [2], [2], [2], [3]], list("abbbc")).model_
    assert brief(tree.rules()) == [
        ("x0 <= 1.5", "a"),
        ("1.5 < x0 <= 2.5 or missing", "b"),
        ("x0 > 2.5", "c"),
    ]
    assert brief(tree.rules(missing=False))[1] == ("1.5 < x0 <= 2.5", "b")


@pytest.mark.parametrize("seed", [seed for seed in range(90) if seed % 3])
def test_exactly_one_rule_holds_and_it_is_the_trees_answer(seed):
    X, y = random_table(seed, 150)
    learner, rows = random_learner(seed).fit(X, y), with_strangers(X)
    if learner.missing == "fractional":
        rows = X.dropna()
    rules = learner.model_.rules()
    holds = np.array([satisfied(rule, rows, learner.model_.schema) for rule in rules])
    assert (holds.sum(0) == 1).all()
    assert [rules[k].prediction for k in holds.argmax(0)] == learner.predict(rows).tolist()


def test_simple_pruning_of_play_tennis():
    X, y = play_tennis()
    model = RuleClassifier(method="simple").fit(X, y).model_
    assert brief(model.rules()) == [
        ("outlook = overcast", "yes"),
        ("humidity = normal", "yes"),
        ("outlook = sunny and humidity = high", "no"),
        ("outlook = rain and wind = weak", "yes"),
        ("outlook = rain and wind = strong", "no"),
    ]
    assert [r.estimated_error for r in model.rules()] == near([0.2929, 0.3346, 0.37, 0.37, 0.5], 4)
    assert (model.rules()[1].coverage, model.rules()[1].confidence) == (7, near(6 / 7))
    assert np.flatnonzero(model.predict(X) != y).tolist() == [5]
    textbook = RuleClassifier(method="simple", estimate="textbook").fit(X, y).model_
    assert set(brief(textbook.rules())) == set(brief(ID3Classifier().fit(X, y).model_.rules()))


def test_the_textbook_bound():
    X, y = play_tennis()
    model = RuleClassifier(method="simple", estimate="textbook").fit(X[["humidity"]], y).model_
    assert 1 - model.rules()[0].estimated_error == near(0.5979, 4)


def test_c45rules_on_play_tennis_and_iris():
    X, y = play_tennis()
    learner = RuleClassifier().fit(X, y)
    assert brief(learner.model_.rules()) == [
        ("outlook = sunny and humidity = high", "no"),
        ("outlook = rain and wind = strong", "no"),
        ("outlook = overcast", "yes"),
        ("humidity = normal", "yes"),
        ("outlook = rain and wind = weak", "yes"),
    ]
    assert (learner.model_.default, learner.score(X, y)) == ("yes", 1)
    X, y = load_iris(return_X_y=True)
    model = RuleClassifier().fit(X, y).model_
    expected = [
        ("x3 <= 0.6", 0),
        ("0.6 < x3 <= 1.7 and x2 <= 4.9", 1),
        ("x3 > 1.7", 2),
        ("x2 > 4.9", 2),
    ]
    assert (brief(model.rules()), model.default, (model.predict(X) != y).sum()) == (expected, 0, 4)


def test_c45rules_beside_release_8(data):
    reference = pd.read_csv(data / "reference/r8_summary.csv").dropna(subset="rules")
    differences = []
    for row in reference.itertuples():
        learner = RuleClassifier().fit(*read_table(data / f"{row.set}.data"))
        assert abs(learner.model_.n_rules - row.rules) <= 1
        if row.test_rows > 0:
            error = 1 - learner.score(*read_table(data / f"{row.set}.test"))
            differences.append(error - row.rules_test_errors / row.test_rows)
    assert len(differences) == 7
    assert abs(np.mean(differences)) < 0.015


def pessimistic(n, errors):
    z = 0.6744897501960817
    if errors == 0:
        return 1 - 0.25 ** (1 / n)
    if errors < 1:
        return pessimistic(n, 0) + errors * (pessimistic(n, 1) - pessimistic(n, 0))
    if (f := errors + 0.5) >= n:
        return max(n, errors) / n
    return (f + z * z / 2 + z * math.sqrt(f * (1 - f / n) + z * z / 4)) / (n + z * z)


def paths_of(tree, matrix, node=0, masks=()):
    """For each leaf of at least a row, its class, and which rows pass each of its tests."""
    nodes = tree.nodes
    if nodes.kind[node] == "leaf" and masks and nodes.weight[node] >= 1 - 1e-6:
        order = np.array(tree.schema.class_order)
        yield order[nodes.counts[node][order].round(6).argmax()], list(masks)
    x = matrix[:, nodes.feature[node]]
    for b in range(nodes.n_children[node]):
        mask = (
            x == b
            if nodes.kind[node] == "multiway"
            else (x <= nodes.cut[node], x > nodes.cut[node])[b]
        )
        yield from paths_of(tree, matrix, nodes.first_child[node] + b, (*masks, mask))


@pytest.mark.parametrize("seed", range(24))
def test_simple_pruning_against_a_slow_one(seed):
    X, y = random_table(seed, 400)
    held, weights = seed % 3 == 0, np.random.default_rng(seed).uniform(0.5, 2, 300) ** (seed % 2)
    tree = C45Classifier(pruner=None).fit(X[:300], y[:300], weights).model_
    learner = RuleClassifier(method="simple", estimate="observed" if held else "pessimistic")
    learner.fit(X[:300], y[:300], weights, **({"X_val": X[300:], "y_val": y[300:]} if held else {}))
    X, y, weights = (X[300:], y[300:], np.ones(100)) if held else (X[:300], y[:300], weights)
    expected = set()
    for label, masks in paths_of(tree, tree.schema.encode(X)):
        wrong = (y != tree.classes[label]).to_numpy()

        def rate(masks, wrong=wrong):
            n, errors = (weights[np.all(masks, 0) & rows].sum() for rows in (True, wrong))
            return round(1 if not n else errors / n if held else pessimistic(n, errors), 10)

        while len(masks) > 1:
            shorter = min(
                (masks[:k] + masks[k + 1 :] for k in reversed(range(len(masks)))), key=rate
            )
            if rate(shorter) > rate(masks):
                break
            masks = shorter
        expected.add((tree.classes[label], np.all(masks, 0).tobytes(), rate(masks)))
    rules = learner.model_.rules()
    found = [
        (r.prediction, satisfied(r, X, tree.schema).tobytes(), round(r.estimated_error, 10))
        for r in rules
    ]
    assert set(found) == expected
    assert [rate for *_, rate in found] == sorted(rate for *_, rate in found)


@pytest.mark.parametrize("n_rules", [1, 7, 10, 30])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_chosen_subset_is_cheapest(n_rules, weighted):
    """Of all subsets for up to ten rules, and of its neighbours for more."""
    rng = np.random.default_rng(n_rules)
    X, weights = (rng.random((300, n_rules)) < 0.1) * 1.0, rng.uniform(0.5, 2, 300) ** weighted
    own, bits = (X[:, ::2].any(1) ^ (rng.random(300) < 0.1)), rng.uniform(2, 20, n_rules)

    def cost(chosen):
        covered, total = X[:, chosen].any(1), 0.0
        wrong = covered != own
        for group in (covered, ~covered):
            size, x = weights[group].sum(), weights[group & wrong].sum()
            p = (weights[wrong].sum() / 2 if size > weights.sum() / 2 else x) / (size or 1)
            total -= sum(n * math.log2(q) for n, q in ((x, p), (size - x, 1 - p)) if n > 1e-9)
        return total + (bits[chosen].sum() - math.log2(math.factorial(chosen.sum()))) / 2

    rules = [Candidate((Clause(j, categories=(1,)),), 1) for j in range(n_rules)]
    rows = Rows(X, own.astype(np.int32), weights, schema=None)
    chosen = over_rows(rules, rows, lambda coverage: select(coverage, 1, bits, 0))
    rivals = (
        itertools.product([False, True], repeat=n_rules)
        if n_rules <= 10
        else chosen ^ np.eye(30, dtype=bool)
    )
    assert cost(chosen) <= min(cost(np.array(rival)) for rival in rivals) + 1e-6


@pytest.mark.parametrize("method", ["c45", "simple"])
@pytest.mark.parametrize("seed", range(12))
def test_the_first_rule_that_holds_predicts(method, seed):
    X, y = random_table(seed, 300)
    options = {
        k: v
        for k, v in random_learner(seed).get_params().items()
        if k in ("missing", "nominal_splits")
    }
    model, rows = RuleClassifier(method=method, **options).fit(X, y).model_, with_strangers(X)
    holds = np.array(
        [*(satisfied(r, rows, model.schema) for r in model.rules()), [True] * len(rows)]
    )
    labels = np.array([*(rule.prediction for rule in model.rules()), model.default])
    assert model.apply(rows).tolist() == holds.argmax(0).tolist()
    assert model.predict(rows).tolist() == labels[holds.argmax(0)].tolist()
    assert [rule.coverage for rule in model.rules()] == holds[:-1, :300].sum(1).tolist()
    copy = pickle.loads(pickle.dumps(model))
    assert (copy, str(copy)) == (model, str(model))
    assert (copy.predict_proba(rows) == model.predict_proba(rows)).all()
    if method == "c45":  # no rule does worse than what would fire in its place
        first, truth = holds[:, :300].argmax(0), y.to_numpy()
        second = (holds[:, :300] & (np.arange(len(holds))[:, None] > first)).argmax(0)
        gains = (labels[first] == truth).astype(int) - (labels[second] == truth)
        assert (np.bincount(first, gains)[: model.n_rules] >= 0).all()


def test_options_that_do_not_go_together():
    X, y = play_tennis()
    with pytest.raises(ValueError, match="method='simple'"):
        RuleClassifier().fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="method='simple'"):
        RuleClassifier(estimate="textbook").fit(X, y)
    with pytest.raises(ValueError, match="confidence"):
        RuleClassifier(confidence=0.9).fit(X, y)
