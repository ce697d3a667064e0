"""`split_report`, against the textbook, sums by hand, and the trees that growth made."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import entropy
from tables import near, play_tennis, random_table

import sapwood
from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID5RClassifier,
    export,
    prune,
)
from sapwood.models.storage import archive
from sapwood.models.wording.cuts import survivors

POLICIES = ["fractional", "best_side", "separate", "most_common", "most_common_in_class"]


def nodes_with_tests(tree, most=12):
    found = np.flatnonzero(tree.nodes.kind != "leaf")
    return found[:: max(len(found) // most, 1)].tolist()


@pytest.mark.parametrize("kind", [ID3Classifier, C45Classifier, ID5RClassifier])
def test_the_textbooks_table(kind):
    X, y = play_tennis()
    learner = kind().fit(X, y)
    root = learner.split_report(X, y)
    assert root.index.tolist() == ["outlook", "temperature", "humidity", "wind"]
    assert root.gain.tolist() == near([0.246750, 0.029223, 0.151836, 0.048127])
    assert root.split_info.tolist() == near([1.577406, 1.556657, 1, 0.985228])
    assert root.gain_ratio.tolist() == near([0.156428, 0.018773, 0.151836, 0.048849])
    assert root.chosen.tolist() == [True, False, False, False]
    assert root.threshold.isna().all()
    sunny = learner.split_report(X, y, node=learner.model_.explain(X.iloc[0]).node_ids[0][0])
    assert sunny.gain.tolist() == near([0, 0.570951, 0.970951, 0.019973])
    assert (sunny.attrs["path"], sunny.chosen.idxmax()) == ("outlook = sunny", "humidity")


def test_c45s_penalty_and_its_thresholds():
    X, y = play_tennis(numeric=True)
    learner = C45Classifier().fit(X, y)
    humidity = learner.split_report(X, y).loc["humidity"]
    assert (humidity.gain + humidity.penalty, humidity.penalty) == near((0.151836, 0.200525))
    assert "penalty for trying 7 cuts" in humidity.reason
    cuts = learner.split_report(X, y, feature="humidity")
    assert cuts.threshold.tolist() == sorted(set(X.humidity))[:-1]
    assert cuts.reason.str.contains("too few").tolist() == [True, *[False] * 7, True]
    assert learner.split_report(X, y, node=1).loc["humidity"].threshold == 75


def impurity(y, weights, criterion):
    if criterion == "squared_error":
        return np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    if criterion == "absolute_error":
        return min(np.average(np.abs(y - centre), weights=weights) for centre in y)
    if criterion == "poisson":
        return np.average(y * np.log(y / np.average(y, weights=weights)), weights=weights)
    shares = np.bincount(y, weights) / weights.sum()
    return entropy(shares, base=2) if criterion == "entropy" else 1 - shares @ shares


@pytest.mark.parametrize("missing", ["best_side", "separate", "fractional"])
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_every_cut_has_the_gain_of_a_sum_by_hand(criterion, missing):
    rng = np.random.default_rng(len(criterion))
    x, weights, y = rng.integers(12, size=50) * 1.0, rng.random(50) + 0.1, rng.integers(1, 4, 50)
    x[rng.random(50) < 0.2] = np.nan
    X, absent = x[:, None], np.isnan(x)
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    learner = kind(criterion=criterion, missing=missing).fit(X, y, weights)

    def score(*sides):
        def cost(rows):
            return weights[rows].sum() * impurity(y[rows], weights[rows], criterion)

        used = sides[0] | sides[1]
        parts = [weights[rows].sum() for rows in (*sides, ~used)]
        return (cost(used) - sum(map(cost, sides))) / weights.sum(), entropy(parts, base=2)

    values, expected = np.unique(x[~absent]), []
    for cut in values[:-1]:
        ways = [(x <= cut, (x > cut) | absent & (missing != "fractional"))]
        ways += [((x <= cut) | absent, x > cut)] * (missing == "best_side")
        expected.append(max((score(*sides) for sides in ways), key=lambda own: own[0].round(11)))
    cuts = learner.split_report(X, y, feature=0, sample_weight=weights)
    assert cuts.threshold[cuts.chosen].tolist() == [learner.model_.nodes.cut[0]]
    cuts = cuts[np.isfinite(cuts.threshold)]
    assert cuts.threshold.tolist() == ((values[1:] + values[:-1]) / 2).tolist()
    np.testing.assert_allclose(cuts[["gain", "split_info"]], expected, atol=1e-9)


LEARNERS = [
    ID3Classifier(),
    ID3Classifier(criterion="gain_ratio", min_samples_leaf=3, min_row_share=0.2),
    C45Classifier(pruner=prune.EBP(subtree_raising=False)),
    C45Classifier(nominal_splits="grouped", pruner="pep", class_weight="balanced"),
    DecisionTreeClassifier(),
    DecisionTreeClassifier(nominal_splits="shrunk", max_leaf_nodes=9),
    DecisionTreeClassifier(criterion="entropy", feature_costs={"f0": 3}, chi2_alpha=0.4),
    DecisionTreeClassifier(pruner="rep", random_state=1),
]


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("learner", LEARNERS, ids=range(len(LEARNERS)))
def test_the_report_chooses_what_growth_chose(learner, missing):
    n_checked = 0
    for seed in range(4):
        X, y = random_table(seed + 5 * len(missing), 150)
        weights = np.random.default_rng(seed).integers(0, 3, len(y)) if seed % 2 else None
        tree = learner.set_params(missing=missing).fit(X, y, weights).model_
        for node in nodes_with_tests(tree, 5):
            report = learner.split_report(X, y, node, sample_weight=weights)
            (chosen,) = report[report.chosen].itertuples()
            assert chosen.Index == tree.schema.feature_names[tree.nodes.feature[node]]
            assert chosen.reason.startswith("the highest")
            assert report.attrs["weight"] == pytest.approx(tree.nodes.weight[node], rel=1e-4)
            assert chosen.threshold == pytest.approx(tree.nodes.cut[node], abs=2e-6, nan_ok=True)
            n_checked += 1
    assert n_checked > 1


def test_constraints_sparse_rows_and_a_dataset():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * (rng.random((300, 3)) < 0.6)
    y = np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(size=300) / 3
    learner = DecisionTreeRegressor(monotonic_cst=[1, -1, 0], max_depth=4).fit(X, y)
    reports = [learner.split_report(X, y, node) for node in nodes_with_tests(learner.model_)]
    assert all(own.reason[own.chosen].item() == "the highest gain" for own in reports)
    assert "monotonic" in reports[0].reason["x1"]
    pd.testing.assert_frame_equal(learner.split_report(csr_array(X), y), reports[0])
    coded = sapwood.Dataset(X, y, task="regression")
    pd.testing.assert_frame_equal(learner.split_report(coded), reports[0])


def test_why_a_higher_score_lost():
    X, y = play_tennis()
    X["rare"] = np.arange(14) == 0  # one "no" against the rest: a ratio of 0.305

    def report(learner, X=X):
        return learner.fit(X, y).split_report(X, y)

    found = report(ID3Classifier(criterion="gain_ratio"), X.drop(columns=["temperature", "wind"]))
    assert found.gain_ratio.idxmax() == "rare"
    assert found.reason["rare"].startswith("its gain is below the average")
    assert "too few rows" in report(C45Classifier()).reason["rare"]
    assert "too few rows" in report(ID3Classifier(min_samples_leaf=5)).reason["outlook"]
    assert "costs too much" in report(ID3Classifier(feature_costs={"outlook": 8})).reason["outlook"]
    assert "chi-square" in report(ID3Classifier(chi2_alpha=0.1)).reason["outlook"]
    assert "ties with" in report(ID3Classifier(), X.assign(twin=X.outlook)).reason["twin"]
    steps = pd.DataFrame({"a": range(14), "b": np.arange(14) // 7}), np.arange(14) > 10
    learner = DecisionTreeClassifier(min_samples_leaf=7).fit(steps[0][["b", "a"]], steps[1])
    assert "<= 10.5 gains" in learner.split_report(*steps).reason["a"]


def test_a_leaf_says_why_it_is_one():
    X, y = play_tennis()
    for learner, node, reason in (
        (ID3Classifier(max_depth=1), 1, "max_depth=1"),
        (ID3Classifier(min_samples_split=6), 1, "min_samples_split"),
        (ID3Classifier(min_impurity_decrease=0.3), 0, "min_impurity_decrease"),
        (ID3Classifier(pruner=prune.CCP(1)), 0, "pruned"),
        (ID3Classifier(), 2, "pure"),
    ):
        report = learner.fit(X, y).split_report(X, y, node)
        assert not report.chosen.any()
        assert report.reason.str.contains(reason).any()


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
def test_tests_that_raising_moved_are_marked():
    n_raised = 0
    for seed in range(12):
        X, y = random_table(seed, 150)
        grown, learner = C45Classifier(pruner=None).fit(X, y).model_, C45Classifier().fit(X, y)
        tree = learner.model_
        for old, new in survivors(grown, tree).items():
            old, new = grown._numbering[0][old], tree._numbering[0][new]
            if tree.nodes.kind[new] != "leaf":
                report = learner.split_report(X, y, new)
                has_moved = tree._ancestry.depths[new] < grown._ancestry.depths[old]
                assert report.raised.tolist() == (report.chosen & has_moved).tolist()
                n_raised += has_moved
    assert n_raised > 3


def test_a_random_cut_is_reported_as_it_stands():
    X, y = np.arange(40.0)[:, None], np.arange(40) > 19
    learner = DecisionTreeClassifier(splitter="random", random_state=0).fit(X, y)
    (root,), nodes = learner.split_report(X, y).itertuples(), learner.model_.nodes
    after = sum(nodes.weight[k] * impurity(np.arange(2), nodes.counts[k], "gini") for k in (1, 2))
    assert (root.threshold, root.gain) == (nodes.cut[0], pytest.approx(0.5 - after / 40))
    assert "at random" in root.reason


def test_refusals():
    X, y = play_tennis(numeric=True)
    learner = ID3Classifier().fit(X, y)
    for arguments, message in (
        ((X[:10], y[:10]), "node 0 has 5 of no, 9 of yes, and they give 4 of no, 6 of yes"),
        ((X.assign(outlook="rain"), y, 1), "node 1 gets none"),
        ((X, y, 99), "no node 99"),
        ((X, y, -1), "node must be"),
        ((X, y, 0, "wind"), "has categories"),
        ((X, y, 0, "rain"), "no feature 'rain'"),
    ):
        with pytest.raises(ValueError, match=message):
            learner.split_report(*arguments)
    with pytest.raises(ValueError, match="the mean"):
        DecisionTreeRegressor().fit(X, X.humidity).split_report(X, X.temperature)
    with pytest.raises(ValueError, match="one output"):
        DecisionTreeClassifier().fit(X, X[["wind", "outlook"]]).split_report(X, y)


def test_a_file_records_its_growth_and_equality_ignores_that(tmp_path):
    X, y = play_tennis()
    learner = ID3Classifier(max_depth=7, n_jobs=2, class_weight={"no": 1}).fit(X, y)
    learner.model_.save(tmp_path / "tree")
    expected = learner.get_params() | {"class_weight": {"pairs": [["no", 1]]}}
    for name in ("n_jobs", "unknown", "categorical_features"):
        del expected[name]
    expected |= {"splitter": "best", "min_branch_weight": 0, "min_gap": 0, "monotonic_cst": None}
    growth = archive.read(io.BytesIO((tmp_path / "tree").read_bytes())).settings["growth"]
    assert growth == {"estimator": "ID3Classifier", "parameters": expected}
    assert sapwood.load(tmp_path / "tree") == ID3Classifier().fit(X, y).model_


@pytest.mark.parametrize("seed", range(6))
def test_a_node_has_one_number_everywhere(seed):
    X, y = random_table(seed, 100)
    tree = ID3Classifier(missing="separate").fit(X, y).model_
    lines = export.to_text(tree, node_ids=True).splitlines()[:-2]
    words = dict(line.lstrip("| ")[1:].split("] ", 1) for line in lines)
    assert sorted(map(int, words)) == list(range(tree.n_nodes))
    report = prune.PEP().report(tree)
    for number, text in words.items():
        weight = tree.nodes.weight[int(number)]
        assert ": " not in text or text.rsplit("(", 1)[1].replace(")", "/").startswith(
            f"{weight:g}/"
        )
        assert text.split()[0] in report.path[int(number)]
    for node in json.loads(json.dumps(export.to_dict(tree)))["nodes"]:
        assert node["weight"] == tree.nodes.weight[node["id"]]
    for row, leaf in enumerate(tree.apply(X)[:20]):
        why = tree.explain(X.iloc[row], node_ids=True)
        assert why.node_ids[0][-1] == leaf
        assert f"[{leaf}] " in str(why)


def test_a_sample_that_cannot_be_repeated_or_changed_settings_are_refused():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X.sum(1) > 0
    with pytest.raises(ValueError, match="needs a random_state"):
        ID3Classifier(pruner="rep").fit(X, y).split_report(X, y)
    with pytest.raises(ValueError, match="changed since the fit"):
        ID3Classifier().fit(X, y).set_params(criterion="gini").split_report(X, y)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("options", [{}, {"window": 30, "random_state": 0}], ids=str)
def test_the_chosen_cut_is_the_same_in_both_tables(missing, options):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 2)) < 0.2, np.nan, rng.normal(size=(200, 2)))
    y = np.nan_to_num(X[:, 0], nan=-1) + rng.normal(size=200) / 3 > 0
    learner = C45Classifier(missing=missing, pruner=None, **options).fit(X, y)
    features = learner.split_report(X, y).query("chosen")
    cuts = learner.split_report(X, y, feature=features.index[0]).query("chosen")
    assert cuts.iloc[0, :-1].to_dict() == features.iloc[0, :-1].to_dict()
