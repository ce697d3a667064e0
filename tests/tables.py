"""Small tables and trees that several test files use."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from sapwood import (
    C45Classifier,
    Dataset,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
    Tree,
)

_PLAY_TENNIS = """
    sunny hot high weak no 85 85       | sunny hot high strong no 80 90
    overcast hot high weak yes 83 86   | rain mild high weak yes 70 96
    rain cool normal weak yes 68 80    | rain cool normal strong no 65 70
    overcast cool normal strong yes 64 65 | sunny mild high weak no 72 95
    sunny cool normal weak yes 69 70   | rain mild normal weak yes 75 80
    sunny mild normal strong yes 75 70 | overcast mild high strong yes 72 90
    overcast hot normal weak yes 81 75 | rain mild high strong no 71 91
"""


def play_tennis(numeric=False):
    """Quinlan's table, with values and classes declared in his order."""
    columns = np.array(_PLAY_TENNIS.replace("|", " ").split()).reshape(14, 7).T
    X = pd.DataFrame(
        {
            "outlook": pd.Categorical(columns[0], ["sunny", "overcast", "rain"]),
            "temperature": pd.Categorical(columns[1], ["hot", "mild", "cool"]),
            "humidity": pd.Categorical(columns[2], ["high", "normal"]),
            "wind": pd.Categorical(columns[3], ["weak", "strong"]),
        }
    )
    if numeric:
        X["temperature"], X["humidity"] = columns[5].astype(float), columns[6].astype(float)
    return X, pd.Series(pd.Categorical(columns[4], ["yes", "no"]), name="play")


IRIS_HELD_OUT = [0, 4, 8, 13, 18, 19, 33, 41, 49, 54, 58, 63, 66, 72, 73, 76, 80, 95, 97, 105]
IRIS_HELD_OUT += [107, 109, 116, 127, 129, 134, 138, 141, 142, 147]
# The breadth-first numbers of the inner nodes of Iris-120.
IRIS_NODES = {"R": 0, "S": 2, "V": 3, "B": 4, "C": 5, "D": 6, "G": 7}


def iris_120():
    """The Gini tree of 120 iris rows that pruning examples use, and the 30 other rows."""
    tree = Tree.from_counts(
        """([41,40,39] [41,0,0]
             ([0,40,39]
               ([0,39,3] ([0,37,1] [0,37,0] [0,0,1]) ([0,2,2] [0,0,2] [0,2,0]))
               ([0,1,36] ([0,1,1] [0,1,0] [0,0,1]) [0,0,35])))""",
        tests=[(3, 0.8), (3, 1.75), (2, 4.95), (3, 1.65), (3, 1.55), (2, 4.85), (0, 6.05)],
    )
    X, y = load_iris(return_X_y=True)
    return tree, X[IRIS_HELD_OUT], y[IRIS_HELD_OUT]


def random_table(seed, n_rows, missing=True, most_classes=5):
    """Numeric and nominal columns with ties, a noisy class, and some undrawn declared values."""
    rng = np.random.default_rng(seed)
    n_classes = rng.integers(2, most_classes + 1)
    signal, columns = np.zeros(n_rows), {}
    for j in range(rng.integers(1, 7)):
        absent = rng.random(n_rows) < (rng.choice([0, 0.1, 0.4]) if missing else 0)
        if rng.random() < 0.55:
            values = rng.normal(size=n_rows) * rng.choice([1, 30])
            values = values.round(rng.choice([0, 1, 4]))
            signal += values / (values.std() + 1) * rng.normal()
            columns[f"f{j}"] = np.where(absent, np.nan, values)
        else:
            n_values = rng.choice([2, 3, 5, 12])
            codes = rng.choice(n_values, n_rows, p=rng.dirichlet(np.ones(n_values)))
            signal += rng.normal(size=n_values)[codes]
            names = [f"v{k}" for k in rng.permutation(n_values)]
            columns[f"f{j}"] = pd.Categorical.from_codes(np.where(absent, -1, codes), names)
    signal += rng.normal(size=n_rows) * rng.choice([0.1, 0.6])
    labels = np.digitize(signal, np.quantile(signal, np.sort(rng.random(n_classes - 1))))
    classes = [f"c{k}" for k in rng.permutation(n_classes + rng.integers(2))]
    return pd.DataFrame(columns), pd.Series(pd.Categorical.from_codes(labels, classes), name="y")


def near(expected, digits=6):
    return pytest.approx(expected, abs=0.51 * 10**-digits, rel=0)


def root_scores(X, y, estimator=None):
    """By feature name: the gain, the split information and the number of admissible cuts."""
    estimator = estimator or ID3Classifier(criterion="gain_ratio", nominal_splits="multiway")
    dataset = Dataset(X, y)
    report = estimator.fit(dataset).split_report(dataset)
    offered = report[report.test.astype(bool) & ~report.reason.str.contains("penalty|too few")]
    return {
        name: (row.gain, row.split_info, round(2 ** (row.penalty * report.attrs["weight"])))
        for name, row in offered.iterrows()
    }


def outline(tree, node=0):
    """A small tree as nested lists: `[feature, child, ...]`, and a leaf as a tuple of counts."""
    nodes = tree.nodes
    if nodes.kind[node] == "leaf":
        return tuple(nodes.counts[node].round(6).tolist())
    children = range(nodes.first_child[node], nodes.first_child[node] + nodes.n_children[node])
    return [tree.schema.feature_names[nodes.feature[node]], *(outline(tree, c) for c in children)]


def lines(model):
    """The printed tree without its summary."""
    return str(model).split("\n\n")[0].splitlines()


def write_arff(path, X, y):
    table = pd.concat([X, y], axis=1)
    header = ["@relation random"]
    for name, column in table.items():
        nominal = column.dtype == "category"
        kind = "{" + ",".join(column.cat.categories) + "}" if nominal else "numeric"
        header.append(f"@attribute {name} {kind}")
    rows = table.to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*header, "@data", rows]))


def with_checksum(body):
    return bytes(body) + hashlib.sha256(body).digest()


def saved_bytes(model):
    return model.__reduce__()[1][0]


def with_strangers(X, seed=0):
    """The rows, and then again with a fifth of the cells missing or of an unseen category."""
    rng, changed = np.random.default_rng(seed), {}
    for name, column in X.items():
        if column.dtype.kind in "fiu":
            changed[name] = column.astype(float).mask(rng.random(len(X)) < 0.2)
        else:
            column = column.astype(object).mask(rng.random(len(X)) < 0.1, None)
            changed[name] = column.mask(rng.random(len(X)) < 0.1, "unseen")
    changed = pd.DataFrame(changed)
    return pd.concat([X.astype(changed.dtypes), changed], ignore_index=True)


def random_learner(seed, missing=None):
    """Any tree or forest, by any way of splitting and of routing missing values."""
    rng = np.random.default_rng(seed)
    options = {
        "missing": missing or ["fractional", "best_side", "separate", "most_common"][seed % 4],
        "nominal_splits": rng.choice(["multiway", "binary", "grouped"]).item(),
        "random_state": seed,
    }
    if seed % 3 == 0:
        voting = rng.choice(["soft", "hard"]).item()
        return RandomForestClassifier(4, max_depth=4, voting=voting, **options)
    return C45Classifier(**options) if seed % 3 == 1 else ID3Classifier(max_depth=5, **options)


AWKWARD = [
    "O'Hare",
    'say "hi"',
    "back\\slash\\",
    "\\N \\G \\n",
    "</svg><script>",
    "[red]x[/red]",
    "two\nlines",
    "a,a",
    "'); DROP TABLE data; --",
    "&amp; 100% %s ? :x $1",
    "\x1b[31mé木",
    "=1+1",
    "None",
]


def awkward_table():
    """Each awkward text is a category, a class and a column's name, and every column matters."""
    n = len(AWKWARD)
    rows = np.arange(4 * n)
    X = pd.DataFrame({name: (rows == 3 * n + k) * 1.0 for k, name in enumerate(AWKWARD)})
    X['it\'s "text"'] = [AWKWARD[k % n] if k < 3 * n else "" for k in rows]
    return X, pd.Series([AWKWARD[k % n] for k in rows])


def regression_table(seed, n_rows):
    X, y = random_table(seed, n_rows)
    return X, y.cat.codes + np.random.default_rng(seed).normal(size=n_rows)


def shrunk_forest(seed):
    """A fitted default forest, and its table, in which every column is nominal and has gaps."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, [2, 5, 30], (200, 3))
    X = pd.DataFrame(codes.astype(str), columns=["a", "b", "c"]).mask(codes < 0)
    y = (codes % 3).sum(1) // 2
    missing = ["best_side", "separate", "most_common"][seed % 3]
    return RandomForestClassifier(4, max_depth=5, missing=missing, random_state=seed).fit(X, y), X


def regression_learner(seed, missing=None):
    options = {
        "missing": missing or ["fractional", "best_side", "separate", "most_common"][seed % 4],
        "nominal_splits": ["multiway", "binary"][seed // 4 % 2],
        "max_depth": 5,
        "random_state": seed,
    }
    return DecisionTreeRegressor(**options) if seed % 3 else RandomForestRegressor(3, **options)


def orders(n_rows=3000, seed=0):
    """Every kind of column, with gaps, and two targets. It is sorted by the class, `late`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "price": rng.normal(size=n_rows).round(6),
            "size": rng.integers(3000, size=n_rows),
            "shop": rng.choice([f"shop {k}" for k in range(40)], n_rows),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=n_rows), "D"),
        }
    )
    effect = table.price + (table.colour == "red") + (table.shop < "shop 2") * table["size"] / 2000
    table["delay"] = (effect + rng.normal(size=n_rows) / 2).round(4)
    table["late"] = pd.cut(table.delay, [-9, 0, 1.5, 9], labels=["no", "some", "very"]).astype(str)
    for name in ("price", "shop"):
        table[name] = table[name].mask(rng.random(n_rows) < 0.1)
    return table.sort_values(["late", "colour"], ignore_index=True)
