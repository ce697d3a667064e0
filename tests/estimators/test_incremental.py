"""Whatever rows came and went, the incremental tree is the batch ID3 tree of those held."""

import pickle

import numpy as np
import pandas as pd
import pytest
from tables import lines, near, play_tennis, random_table, root_scores

from sapwood import ID3Classifier, ID5RClassifier, read_table
from sapwood.prune import CCP, MEP

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


def batch(X, y, **options):
    return ID3Classifier(missing="separate", **options).fit(X, y)


def undeclared(X, y):
    """As plain text, whose categories are just those that rows have."""
    text = {name: object for name in X if X[name].dtype == "category"}
    return X.astype(text), y.astype(object)


def shape(tree):
    """Each node's path of tests and its class counts, empty branches aside."""
    nodes, schema, found, paths = tree.nodes, tree.schema, set(), {0: ()}
    for node in np.flatnonzero(nodes.weight).tolist():
        counts = zip(tree.classes.tolist(), nodes.counts[node].tolist(), strict=True)
        found.add((paths[node], frozenset(pair for pair in counts if pair[1])))
        j = nodes.feature[node]
        for b in range(nodes.n_children[node]):
            cuts = nodes.kind[node] == "cut"
            test = (nodes.cut[node], b) if cuts else [*schema.categories[j], None][b]
            paths[nodes.first_child[node] + b] = (*paths[node], (schema.feature_names[j], test))
    return found


def shuffle_rows(X, y, rng, path, n_steps, sizes, **options):
    """Learn, forget and resume at random, and yield the learner with its rows after each step."""
    learner, held = ID5RClassifier(**options), []
    for step in range(n_steps):
        size, action = rng.choice(sizes), rng.random() if step else 0
        if action < 0.5:
            rows = rng.integers(len(y), size=size).tolist()
            learner.partial_fit(X.iloc[rows], y.iloc[rows])
            held += rows
        elif action < 0.9 and held:
            rows = [held.pop(rng.integers(len(held))) for _ in range(min(size, len(held)))]
            learner.forget(X.iloc[rows], y.iloc[rows])
        elif action < 0.95:
            learner.save(path)
            learner = ID5RClassifier.load(path)
        else:
            learner = pickle.loads(pickle.dumps(learner))
        assert learner.n_rows_ == len(held)
        if held:
            yield learner, X.iloc[held], y.iloc[held]


@pytest.mark.parametrize("split_missing", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_any_history_gives_the_batch_tree(seed, split_missing, tmp_path):
    rng = np.random.default_rng(seed)
    X, y = undeclared(*random_table(seed, rng.choice([8, 40, 400])))
    if seed % 2:  # a tied column, and rows that contradict each other
        X, y = pd.concat([X.assign(twin=X["f0"])] * 2), pd.concat([y, y[::-1]])
    sizes = [1, 1, 1, 2, 7, 150] if seed % 3 else [1, 2]
    options = {"split_missing": split_missing}
    for learner, *rows in shuffle_rows(X, y, rng, tmp_path / "m", 40, sizes, **options):
        expected = batch(*rows, **options)
        assert str(learner.model_) == str(expected.model_)
        assert shape(learner.model_) == shape(expected.model_)
        some = X.iloc[rng.integers(len(X), size=rng.choice([3, 100]))]
        assert (learner.predict_proba(some) == expected.predict_proba(some)).all()


@pytest.mark.parametrize("known", [7.0, np.inf])
def test_a_test_may_part_known_from_missing(known):
    X, y = [[known], [None]] * 5, ["given", "blank"] * 5
    learner = ID5RClassifier(split_missing=False).fit(X, y)
    assert learner.score(X, y) == 0.5
    assert learner.set_params(split_missing=True).predict(X).tolist() == y
    assert learner.model_ == batch(X, y, split_missing=True).model_
    assert "is missing" in str(learner.model_)
    assert learner.set_params(split_missing=False).model_.n_nodes == 1
    with pytest.raises(ValueError, match="needs missing='separate'"):
        ID3Classifier(split_missing=True).fit(X, y)


@pytest.mark.parametrize("name", ["kr-vs-kp", "mushroom", "vote", "credit-a"])
def test_real_sets(name, data, tmp_path):
    X, y = read_table(next(data.glob(f"arff/{name}.arff*")))
    rng = np.random.default_rng(0)
    for learner, *rows in shuffle_rows(X, y, rng, tmp_path / "m", 40, [1, 1, 5, 60, 900]):
        assert shape(learner.model_) == shape(batch(*rows).model_)
    learner, rows = ID5RClassifier().fit(X[:1], y[:1]), X.to_numpy(object).tolist()
    for row, label in zip(rows[1:], y[1:], strict=True):
        learner.partial_fit([row], [label])
    assert shape(learner.model_) == shape(batch(X, y).model_)


@pytest.mark.parametrize("seed", range(8))
def test_single_rows_in_a_large_tree(seed):
    """Large enough for whole subtrees to move, thresholds to shift, and blocks to split."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2500, 5)).round([0, 1, 3, 9][seed % 4])
    y = np.digitize(X[:, :3].sum(1) + rng.normal(size=len(X)) / 2, [0] if seed < 4 else [-1, 0, 1])
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    nominal = [0, 1, 2, 3, 4] if seed == 0 else [1] if seed == 4 else None
    order = X[:, 0].argsort() if seed % 3 == 2 else np.arange(len(X))
    X, y = X[order], y[order]
    learner = ID5RClassifier(categorical_features=nominal).fit(X[:800], y[:800])
    for end in range(801, len(X) + 1):
        learner.partial_fit(X[end - 1 : end], y[end - 1 : end])
        start = (end - 800) // 2
        if end % 2 == 0:
            learner.forget(X[start - 1 : start], y[start - 1 : start])
        if end % 100 == 0:
            expected = batch(X[start:end], y[start:end], categorical_features=nominal)
            assert learner.model_ == expected.model_
    assert learner._stream.core.transposer.n_rows_kept > 0


def test_the_classic_example():
    table = """short blond brown - | tall dark brown - | tall blond blue + | tall dark blue -
        short dark blue - | tall red blue + | tall blond brown - | short blond blue +"""
    cells = np.array(table.replace("|", " ").split()).reshape(8, 4)
    X, y = pd.DataFrame(cells[:, :3], columns=["height", "hair", "eyes"]), cells[:, 3]

    def tests(learner):
        return [line.split(" (")[0] for line in lines(learner.model_)]

    by_height = ["hair = blond", "|   height = short: -", "|   height = tall: +", "hair = dark: -"]
    by_eyes = ["hair = blond", "|   eyes = blue: +", "|   eyes = brown: -", "hair = dark: -"]
    red = ["hair = red: +"]
    trees = [["-"], ["-"], ["eyes = blue: +", "eyes = brown: -"], by_height, by_height]
    trees += [by_height + red, by_eyes + red, by_eyes + red]
    learner, swaps = ID5RClassifier(), []
    for i, expected in enumerate(trees):
        assert tests(learner.partial_fit(X[i : i + 1], y[i : i + 1])) == expected
        swaps.append(learner._stream.core.transposer.n_swaps)
    # Row 4 pulls hair up over eyes, and row 7 eyes over height.
    assert np.flatnonzero(np.diff(swaps, prepend=0)).tolist() == [3, 6]
    assert [score[0] for score in root_scores(X, y).values()] == near([0.003229, 0.454434, 0.34759])
    for i in range(7, 0, -1):
        assert tests(learner.forget(X[i : i + 1], y[i : i + 1])) == trees[i - 1]


def test_an_update_counts_few_rows_anew_and_predicting_makes_no_copy():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(20_200, 10))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 2) ^ (rng.random(len(X)) < 0.05)
    learner = ID5RClassifier(categorical_features=range(10)).fit(X[:20_000], y[:20_000])
    in_the_fit = learner._stream.core.n_rows_counted
    learner._stream.tree = None
    for i in range(20_000, len(X)):
        learner.partial_fit(X[i : i + 1], y[i : i + 1]).predict(X[i : i + 1])
    assert learner._stream.core.n_rows_counted - in_the_fit < in_the_fit


def test_new_categories_classes_and_kinds_need_no_declaring():
    learner = ID5RClassifier().partial_fit([["m", None]], ["middle"])
    learner.partial_fit([["z", 2.5], ["a", 1.0]], ["z", "a"])
    assert learner.classes_.tolist() == ["a", "middle", "z"]
    assert learner.model_.schema.kinds == ("nominal", "numeric")
    assert learner.predict([["a", 9.0], ["m", 0.0]]).tolist() == ["a", "middle"]
    assert learner.predict_proba([["never", 0.0]]).tolist() == [[1 / 3] * 3]
    with pytest.raises(ValueError, match="never saw: 'never'"):
        learner.set_params(unknown="error").predict([["never", 0.0]])


def test_classes_keep_their_values_as_they_widen():
    learner = ID5RClassifier().fit([[0.0]], np.array([1], np.int8))
    assert learner.partial_fit([[1.0]], [1000]).classes_.tolist() == [1, 1000]
    learner = ID5RClassifier().fit([[0.0]], np.array(["z"]))
    assert learner.partial_fit([[1.0]], np.array(["long"])).classes_.tolist() == ["long", "z"]


def test_classes_given_up_front_keep_their_columns():
    learner = ID5RClassifier().partial_fit([[0.0]], [5], classes=[3, 5, 7])
    learner.partial_fit([[1.0]], [7]).forget([[1.0]], [7])
    assert pickle.loads(pickle.dumps(learner)).predict_proba([[1.0]]).tolist() == [[0, 1, 0]]


def test_a_declared_order_is_kept():
    X, y = play_tennis()
    assert ID5RClassifier().fit(X[:1], y[:1]).partial_fit(X[1:], y[1:]).model_ == batch(X, y).model_


@pytest.mark.parametrize("pruner", ["pep", "ebp", "mdl", "rep", "ccp", MEP(m=8), CCP(0.01)])
def test_a_pruner_works_on_the_copy(pruner):
    X, y = undeclared(*random_table(3, 500))
    learner = ID5RClassifier(pruner=pruner, random_state=0).fit(X[:250], y[:250])
    learner.predict(X)
    pruned, grown = learner.partial_fit(X[250:], y[250:]).model_, batch(X, y).model_
    assert pruned.n_leaves < grown.n_leaves
    if pruner not in ("rep", "ccp"):  # whose folds go by the order of the rows
        assert pruned == batch(X, y, pruner=pruner).model_
    assert (learner.predict_proba(X[:9]) == pruned.predict_proba(X[:9])).all()
    assert learner.set_params(pruner=None).model_ == grown
