"""Explanations follow the paths and weights that prediction used."""

import numpy as np
import pandas as pd
import pytest
from tables import awkward_table, near, play_tennis, random_learner, random_table, with_strangers

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    ID5RClassifier,
    RuleClassifier,
)


def holds(condition, value):
    if value is None:
        return condition.missing
    if condition.categories is not None:
        return value in condition.categories
    low, high = condition.low, condition.high
    return (low is None or value > low) and (high is None or value <= high)


def numbers(by_class):
    return np.array(list(by_class.values()))


@pytest.mark.parametrize("seed", range(42))
def test_an_explanation_never_contradicts_predict(seed):
    X, y = random_table(seed, 120)
    learner = (random_learner(seed) if seed < 36 else RuleClassifier()).fit(X, y)
    rows = with_strangers(X)[-30:]
    answers = rows.to_dict("records"), learner.predict(rows), learner.predict_proba(rows)
    for row, label, probabilities in zip(*answers, strict=True):
        why = learner.explain(row)
        assert (why.prediction, numbers(why.probabilities).tolist()) == (label, list(probabilities))
        assert str(why).startswith(f"Prediction: {label}")
        if why.contributions:
            total = numbers(why.baseline) + sum(map(numbers, why.contributions.values()))
            assert total == near(probabilities, 12)
        if why.votes:
            votes = [tree.predict(pd.DataFrame([row]))[0] for tree in learner.model_.trees]
            assert why.votes == {label: votes.count(label) for label in learner.classes_}
        if why.paths:
            assert sum(p.weight * numbers(p.probabilities) for p in why.paths) == near(
                probabilities, 12
            )
        for path in why.paths:
            assert path.weight == near(np.prod([step.share for step in path.steps]), 12)
            for condition, value, _ in path.steps:
                given = row[condition.feature]
                assert value == given if value is not None else pd.isna(given) or given == "unseen"
                shared = value is None and learner.missing == "fractional" and why.rule is None
                assert holds(condition, value) or shared


def test_a_missing_outlook_is_shared_five_to_four_to_five():
    tree = C45Classifier().fit(*play_tennis())
    why = tree.explain([None, "hot", "high", "weak"])
    assert [path.weight for path in why.paths] == near([5 / 14, 4 / 14, 5 / 14])
    assert [path.prediction for path in why.paths] == ["no", "yes", "yes"]
    assert "outlook = sunny (it is missing or unseen; 35.7% goes this way)" in str(why)
    why = tree.explain(["sunny", "hot", "high", "weak"])
    assert why.baseline["no"] == near(5 / 14)
    assert [added["no"] for added in why.contributions.values()] == near(
        [3 / 5 - 5 / 14, 0, 2 / 5, 0]
    )


def test_the_rule_that_fired():
    X, y = play_tennis()
    learner = RuleClassifier().fit(X, y)
    assert learner.explain(X.iloc[2]).rule == learner.model_.rules()[2]
    assert "Rule 3 is the first to hold:\n  outlook = overcast" in str(learner.explain(X[2:3]))
    assert "default" in str(learner.explain([None] * 4))


def test_explanations_follow_incremental_updates():
    X, y = random_table(3, 40)
    learner = ID5RClassifier()
    for k in range(40):
        learner.partial_fit(X[k : k + 1], y[k : k + 1])
        (path,) = learner.explain(X.iloc[0]).paths
        assert numbers(path.probabilities) == near(learner.predict_proba(X[:1])[0], 12)


def test_rows_in_any_form_and_values_in_the_users_terms():
    X = pd.DataFrame({"when": pd.to_datetime(["2024-01-01", "2024-01-03"]), "n": [1, 1]})
    tree = DecisionTreeClassifier().fit(X, ["a", "b"])
    for row in (X[1:], X.iloc[1], dict(X.iloc[1][::-1]), list(X.iloc[1]), [list(X.iloc[1])]):
        assert str(tree.explain(row)).endswith("when > 2024-01-02 (it is 2024-01-03)")
    with pytest.raises(ValueError, match="one row, not 2"):
        tree.explain(X)
    with pytest.raises(ValueError, match="lacks 'when'"):
        tree.explain({"n": 1})


def test_printed_text_cannot_steer_a_terminal():
    X, y = awkward_table()
    tree = ID3Classifier().fit(X, y).model_
    texts = [tree.rules(), *tree.rules().dnf().values(), *map(tree.explain, X.to_dict("records"))]
    assert all(line.isprintable() for text in texts for line in str(text).split("\n"))
    assert len(str(tree.rules()).split("\n")) == len(tree.rules()) + 1
