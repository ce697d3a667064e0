"""Worked numbers and promises of costs, fills, value groups, chi-square stopping and windowing."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from tables import lines, near, outline, play_tennis, random_table, root_scores

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    read_table,
)
from sapwood._core.split.chi_square import chi2_tail
from sapwood.prune import EBP
from sapwood.training.tree import TreeTraining
from sapwood.training.windowing import first_window

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")

COSTS = {"outlook": 8, "temperature": 1, "humidity": 2, "wind": 1}


def root(estimator, X, y):
    found = outline(estimator.fit(X, y).model_)
    return found[0] if isinstance(found, list) else None


@pytest.mark.parametrize(
    ("rule", "w", "scores"),
    [
        ("tan", 1, [0.007611, 0.000854, 0.011527, 0.002316]),
        ("nunez", 1, [0.020726, 0.010231, 0.036994, 0.016961]),
        ("nunez", 0.5, [0.062177, 0.014469, 0.064076, 0.023986]),
    ],
)
def test_play_tennis_cost_scores(rule, w, scores):
    """Scores are not kept, so each is found from the cost at which it draws with humidity's."""
    X, y = play_tennis()
    learner = ID3Classifier(cost_rule=rule, cost_weight=w, feature_costs=COSTS)
    assert root(learner, X, y) == "humidity"
    offset = rule == "nunez"
    for name, score in zip(COSTS, scores, strict=True):
        even = (2 + offset) * (scores[2] / score) ** (1 / w)
        for factor, winner in ((1.002, name), (0.998, "humidity")):
            pair = list(dict.fromkeys([name, "humidity"]))
            costs = {name: COSTS[name], "humidity": even * factor - offset}
            assert root(learner.set_params(feature_costs=costs), X[pair], y) == winner


@pytest.mark.parametrize("learner", [ID3Classifier, C45Classifier])
def test_equal_costs_give_the_plain_gain_tree(learner):
    for seed in range(20):
        X, y = random_table(seed, 150)
        uneven = np.arange(X.shape[1]) * 5
        trees = [
            learner(criterion="entropy", **options).fit(X, y).model_
            for options in (
                {"feature_costs": [1e9] * X.shape[1]},
                {"feature_costs": [3] * X.shape[1], "cost_rule": "nunez"},
                {"feature_costs": uneven, "cost_rule": "nunez", "cost_weight": 0},
                {},
            )
        ]
        assert trees[1:] == trees[:1] * 3


def test_the_expected_cost_of_rows():
    X, y = play_tennis()
    plain, thrifty = ID3Classifier().fit(X, y), ID3Classifier(feature_costs=COSTS).fit(X, y)
    expected = X.outlook.map({"sunny": 10, "overcast": 8, "rain": 9}).tolist()
    assert plain.expected_cost(X, COSTS).tolist() == expected
    assert thrifty.expected_cost(X).mean() < np.mean(expected)
    unknown = X[:1].assign(outlook=None)
    assert plain.expected_cost(unknown, pd.Series(COSTS)) == pytest.approx([8 + 15 / 14])


def test_a_feature_is_paid_for_once():
    X, y = np.column_stack([np.arange(40), np.zeros(40)]), np.arange(40) % 2
    for learner in (ID3Classifier(), RandomForestClassifier(5, missing="fractional")):
        costs = learner.fit(X, y).model_.expected_cost([[7, 0], [np.nan, 0]], [3, 100])
        assert costs == pytest.approx([3, 3])


@pytest.mark.parametrize(
    ("missing", "gain"), [("most_common", 0.048127), ("most_common_in_class", 0.151836)]
)
def test_fills_with_a_humidity_missing(missing, gain):
    X, y = play_tennis()
    X.loc[0, "humidity"] = None
    learner = ID3Classifier(criterion="gain_ratio", missing=missing)
    assert root_scores(X, y, learner)["humidity"][0] == near(gain)
    # Prediction cannot know the class, so both take the more common value.
    learner.fit(X[["humidity"]], y)
    assert learner.apply(X[:1]) == learner.apply(X[4:5])


@pytest.mark.parametrize("splits", ["multiway", "grouped"])
def test_a_separate_branch_for_missing_values(splits):
    X, y = [["a"], ["b"], ["c"], [None]], [0, 1, 2, 3]
    tree = ID3Classifier(missing="separate", nominal_splits=splits).fit(X, y).model_
    assert lines(tree) == [
        "x0 = a: 0 (1)",
        "x0 = b: 1 (1)",
        "x0 = c: 2 (1)",
        "x0 is missing: 3 (1)",
    ]
    assert tree.predict([[None], ["never seen"]]).tolist() == [3, 3]
    tree = (
        ID3Classifier(missing="separate", split_missing=False)
        .fit([[1], [2], [None]], [0, 1, 0])
        .model_
    )
    assert lines(tree) == ["x0 <= 1.5: 0 (1)", "x0 > 1.5 or missing: 0 (2/1)"]


def test_play_tennis_value_groups():
    X, y = play_tennis()
    learner = C45Classifier(nominal_splits="grouped", pruner=None)
    gain, info, _ = root_scores(X, y, learner)["outlook"]
    assert (gain, gain / info) == near((0.226000, 0.261841))
    tree = ID3Classifier(nominal_splits="grouped", max_depth=1).fit(X, y).model_
    assert lines(tree) == ["outlook in {sunny, rain}: no (10/5)", "outlook = overcast: yes (4)"]


@pytest.mark.parametrize(
    ("name", "statistic", "degrees", "p"),
    [("outlook", 3.5467, 2, 0.1698), ("temperature", 0.5704, 2, 0.7519),
     ("humidity", 2.8, 1, 0.0943), ("wind", 0.9333, 1, 0.3340)],
)  # fmt: skip
def test_play_tennis_p_values(name, statistic, degrees, p):
    X, y = play_tennis()
    assert chi2_tail(statistic, degrees) == near(p, 4)
    assert root(ID3Classifier(chi2_alpha=p + 0.00005), X[[name]], y) == name
    assert root(ID3Classifier(chi2_alpha=p - 0.00005), X[[name]], y) is None


def test_chi_square_stopping_on_play_tennis():
    X, y = play_tennis()
    assert [root(ID3Classifier(chi2_alpha=a), X, y) for a in (0.05, 0.1)] == [None, "humidity"]
    X, y = pd.concat([X, X]), pd.concat([y, y])
    assert ID3Classifier(chi2_alpha=0.05).fit(X, y).model_ == ID3Classifier().fit(X, y).model_
    found = [root(ID3Classifier(chi2_alpha=a), X[["outlook"]], y) for a in (0.02875, 0.02885)]
    assert found == [None, "outlook"]


def test_the_chi_square_tail_is_scipys():
    for degrees, p in itertools.product([1, 2, 3, 10, 99, 5000, 10**6], [0.999, 0.5, 0.05, 1e-30]):
        assert chi2_tail(chi2.isf(p, degrees), degrees) == pytest.approx(p, rel=1e-7)


def test_the_first_window_is_as_even_as_it_can_be():
    labels = np.repeat([2, 0, 3], [2, 50, 30])
    assert np.bincount(labels[first_window(labels, 21)]).tolist() == [10, 0, 2, 9]
    assert first_window(labels, 82).all()


@pytest.mark.parametrize(("n_rows", "first"), [(3, 3), (50, 14), (1000, 200)])
def test_windows_grow_by_the_rule(monkeypatch, n_rows, first):
    rng = np.random.default_rng(0)
    X, y = rng.random((n_rows, 3)), rng.integers(2, size=n_rows)
    rounds, grow = [], TreeTraining._grow_once
    monkeypatch.setattr(
        TreeTraining, "_grow_once", lambda *given: rounds.append(grow(*given)) or rounds[-1]
    )
    fitted = ID3Classifier(window="auto", random_state=0).fit(X, y)
    size = first
    for tree in rounds:
        assert tree.nodes.weight[0] == size
        wrong = (tree.predict(X) != y).sum()  # all outside, as ID3 fits its window
        size += max(min(wrong, max(first // 5, 1)), wrong // 2)
    assert (fitted.window_rounds_, fitted.window_size_) == (len(rounds), size)
    assert fitted.score(X, y) == 1


@pytest.mark.parametrize("learner", [ID3Classifier, C45Classifier, DecisionTreeClassifier])
def test_windowing_ends_on_contradictions_and_counts_all_rows(learner):
    X, y = np.tile(np.arange(20), 10)[:, None], np.arange(200) // 20 % 2
    fitted = learner(window=1, random_state=0).fit(X, y)
    assert fitted.model_.nodes.counts[0].tolist() == [100, 100]
    assert fitted.window_rounds_ > 1
    assert fitted.window_size_ <= 200


def test_a_small_window_learns_a_clean_concept(data):
    X, y = read_table(data / "arff/mushroom.arff.gz")
    fitted = ID3Classifier(window=50, missing="separate", random_state=0).fit(X, y)
    assert fitted.score(X, y) == 1
    assert fitted.window_size_ < len(y) / 5  # where "auto" would only start


def test_more_trials_never_raise_the_pessimistic_estimate():
    X, y = random_table(4, 400)
    estimates = []
    for n_trials in (1, 3, 10):
        tree = C45Classifier(window="auto", window_trials=n_trials, random_state=0).fit(X, y).model_
        report = EBP(subtree_raising=False).report(tree)
        estimates.append(report.as_leaf[report.decision == "leaf"].sum())
    assert estimates[0] >= estimates[1] >= estimates[2] < estimates[0]


@pytest.mark.parametrize("seed", range(90))
def test_options_combine(seed):
    rng, (X, y) = np.random.default_rng(seed), random_table(seed, 150)
    choices = {
        "pruner": [None, "pep", "mep", "ebp", "mdl", "rep", "ccp"],
        "missing": ["fractional", "best_side", "most_common", "most_common_in_class", "separate"],
        "nominal_splits": ["binary", "multiway", "grouped"],
        "criterion": ["entropy", "gain_ratio"],
        "feature_costs": [None, {"f0": 4}],
        "chi2_alpha": [None, 0.3],
        "window": [None, "auto"],
        "ccp_alpha": [0, 0.002],
    }
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    learner = [ID3Classifier, C45Classifier][seed % 2](random_state=0, **options)
    tree = learner.fit(X, y).model_
    assert tree.nodes.weight[0] == pytest.approx(100 if options["pruner"] == "rep" else 150)
    assert tree == learner.set_params(n_jobs=2).fit(X, y).model_ == pickle.loads(pickle.dumps(tree))
    if options["missing"] not in ("fractional", "most_common_in_class") and learner.pruner != "rep":
        arrivals = np.bincount(tree.apply(X), minlength=tree.n_nodes)
        np.testing.assert_array_equal(arrivals, tree.nodes.weight * (tree.nodes.kind == "leaf"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature_costs": {"outlok": 1}}, "'outlok', but the features are"),
        ({"feature_costs": {"wind": -1}}, "cost of 'wind' must be"),
        ({"feature_costs": [1, 2]}, "2 costs for 4 features"),
        ({"feature_costs": "wind"}, "mapping by name or a sequence"),
        ({"feature_costs": {"wind": 0}}, "divides by the cost"),
        ({"feature_costs": COSTS, "criterion": "gini"}, "criterion='entropy'"),
        ({"feature_costs": COSTS, "cost_weight": 0.5}, "'tan' has none"),
        ({"cost_rule": "nunez", "cost_weight": 2}, "from 0 to 1"),
        ({"cost_rule": "free"}, "cost_rule must be"),
        ({"chi2_alpha": 5}, "at most 1"),
        ({"chi2_alpha": 0}, "above 0"),
        ({"window": 0}, "at least 1"),
        ({"window": "big"}, "'auto'"),
        ({"window_trials": 3}, "needs a window"),
        ({"ccp_alpha": -1}, "ccp_alpha must be"),
    ],
)
def test_senseless_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ID3Classifier(**options).fit(*play_tennis())


def test_too_many_categories_to_group():
    with pytest.raises(ValueError, match="up to 1,024 categories"):
        ID3Classifier(nominal_splits="grouped").fit([[str(i)] for i in range(1025)], [0] * 1025)
