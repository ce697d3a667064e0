"""Numbers worked out by hand or by a reference program, for growth and prediction."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from tables import lines, near, outline, play_tennis, root_scores

from sapwood import C45Classifier, DecisionTreeClassifier, ID3Classifier


def column(*values):
    return np.array(values, float)[:, None]


def test_play_tennis_gains_and_ratios():
    expected = {
        "outlook": (0.246750, 1.577406, 0.156428),
        "temperature": (0.029223, 1.556657, 0.018773),
        "humidity": (0.151836, 1.000000, 0.151836),
        "wind": (0.048127, 0.985228, 0.048849),
    }
    scores = root_scores(*play_tennis())
    assert list(scores) == list(expected)
    for name, (gain, info, _) in scores.items():
        assert (gain, info, gain / info) == near(expected[name])


def test_gains_under_sunny():
    X, y = play_tennis()
    scores = root_scores(X[X.outlook == "sunny"], y[X.outlook == "sunny"])
    gains = {name: score[0] for name, score in scores.items()}
    assert gains == near({"temperature": 0.570951, "humidity": 0.970951, "wind": 0.019973})


def test_id3_on_play_tennis():
    estimator = ID3Classifier().fit(*play_tennis())
    assert lines(estimator.model_) == [
        "outlook = sunny",
        "|   humidity = high: no (3)",
        "|   humidity = normal: yes (2)",
        "outlook = overcast: yes (4)",
        "outlook = rain",
        "|   wind = weak: yes (3)",
        "|   wind = strong: no (2)",
    ]
    assert estimator.feature_importances_ == near([0.262420, 0, 0.368790, 0.368790])


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
def test_a_row_number_wins_under_gain_and_ratio(criterion):
    X, y = play_tennis()
    X["day"] = [f"D{day}" for day in range(14)]
    gain, info, _ = root_scores(X, y)["day"]
    assert (gain, gain / info) == near((0.940286, 0.246966))
    textbook = ID3Classifier(criterion=criterion, nominal_splits="multiway")
    assert outline(textbook.fit(X, y).model_)[0] == "day"


def test_xor_is_learned_by_id3_and_not_by_c45():
    X, y = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 4, [0, 1, 1, 0] * 4
    assert ID3Classifier().fit(X, y).model_.n_nodes == 7
    assert C45Classifier(pruner=None).fit(X, y).model_.n_nodes == 1


def test_temperature_thresholds(strategy):
    X, y = column(40, 48, 60, 72, 80, 90), [0, 0, 1, 1, 1, 0]
    assert root_scores(X, y)["x0"][0] == near(0.459148)
    assert root_scores(X > 85, y)["x0"][0] == near(0.190875)
    nodes = ID3Classifier().fit(X, y).model_.nodes
    assert nodes.cut[nodes.kind == "cut"].tolist() == [54, 85]


def test_classes_that_change_only_among_equal_values(strategy):
    X, y = column(1, 2, 2, 3), list("AABB")
    assert root_scores(X, y)["x0"][0] == near(0.311278)
    assert ID3Classifier().fit(X, y).model_.nodes.cut[0] == 1.5


def test_the_best_admissible_cut_need_not_be_a_boundary(strategy):
    X, y = column(1, 2, 3, 4, 5, 6), list("ABBBBB")
    estimator = ID3Classifier(min_samples_leaf=2)
    assert root_scores(X, y, estimator)["x0"][0] == near(0.316689)
    assert estimator.fit(X, y).model_.nodes.cut[0] == 2.5


def test_a_missing_value_lowers_the_gain_and_is_one_more_branch():
    X, y = play_tennis()
    X.loc[0, "humidity"] = None
    assert root_scores(X, y)["humidity"][:2] == near((0.102477, 1.295836))


@pytest.mark.parametrize(
    ("name", "gain", "n_cuts"), [("humidity", 0.151836, 7), ("temperature", 0.045334, 9)]
)
def test_c45_charges_for_the_choice_of_a_threshold(strategy, name, gain, n_cuts):
    X, y = play_tennis(numeric=True)
    assert name not in root_scores(X, y, C45Classifier())
    # Each row and the least weight ten times over: the same cuts, and a tenth of the penalty.
    X, y = pd.concat([X] * 10), pd.concat([y] * 10)
    reduced, _, found_cuts = root_scores(X, y, C45Classifier(min_branch_weight=20))[name]
    assert found_cuts == n_cuts
    assert reduced == near(gain - np.log2(n_cuts) / 140)


def test_c45_moves_a_threshold_to_a_value_of_the_whole_set():
    assert "|   humidity <= 75: yes (2)" in lines(C45Classifier().fit(*play_tennis(True)).model_)


def test_c45_with_an_outlook_missing():
    X, y = play_tennis(numeric=True)
    X.loc[11, "outlook"] = None
    gain, info, _ = root_scores(X, y, C45Classifier())["outlook"]
    assert (gain, info, gain / info) == near((0.199041, 1.809200, 0.110016))
    tree = C45Classifier().fit(X, y).model_
    assert [line.split(": ")[1] for line in lines(tree) if ": " in line] == [
        "yes (2)", "no (3.38/0.38)", "yes (3.23)", "yes (3)", "no (2.38/0.38)"
    ]  # fmt: skip
    rows = [["sunny", 70, None, "weak"], [None, 72, 90, "strong"], [None] * 4]
    assert tree.predict_proba(rows)[:, 1] == near([0.442857, 0.336510, 9 / 14])


def test_c45_on_iris():
    tree = C45Classifier().fit(*load_iris(return_X_y=True)).model_
    middle = ["x2", (0, 47, 1), ["x3", (0, 0, 3), (0, 2, 1)]]
    assert outline(tree) == ["x3", (50, 0, 0), ["x3", middle, (0, 1, 45)]]
    assert [line.split()[-1] for line in lines(tree) if ":" not in line] == ["0.6", "1.7", "4.9"]
    assert tree.nodes.cut[tree.nodes.kind == "cut"] == near(
        [0.600001, 1.700001, 4.900001, 1.500001]
    )


def test_c45_routes_with_j48s_tolerance():
    tree = C45Classifier().fit(column(0, 0, 0, 1, 1, 1), [0, 0, 0, 1, 1, 1]).model_
    assert tree.predict(column(0, np.nextafter(1e-6, 0), 1e-6)).tolist() == [0, 0, 1]
    assert lines(tree)[0] == "x0 <= 0: 0 (3)"


def test_class_ties_go_by_declared_order_only_in_c45():
    X, y = column(1, 1), pd.Series(pd.Categorical(["a", "b"], ["b", "a"]))
    assert C45Classifier().fit(X, y).predict(X).tolist() == ["b", "b"]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == ["a", "a"]
