"""One small model of every kind that a file can hold, and the table that they come from."""

import numpy as np
import pandas as pd

import sapwood


def table(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows).round(2),
            "colour": rng.choice(["red", "grün", "blue", "grey", "it's"], n_rows).astype(object),
            "grade": pd.Categorical(rng.integers(1, 4, n_rows), [3, 2, 1, 0]),
            "flag": rng.random(n_rows) < 0.5,
            "day": np.datetime64("2024-01-01", "us")
            + (rng.integers(99, size=n_rows) * 86_400**2).astype("m8[us]"),
            "wait": rng.integers(600, size=n_rows).astype("m8[s]"),
        }
    )
    amount = X["size"] + 2 * X.colour.isin(["red", "grey"]) - X.flag + (X.day > "2024-01-05")
    amount += (X.grade == 2) + (X.wait > pd.Timedelta(minutes=5)) + rng.normal(size=n_rows) / 4
    X.loc[::7, "size"], X.loc[::11, "colour"] = np.nan, None
    return X, pd.cut(amount, 3, labels=["low", "mid", "high"]), amount.round(2)


def learners():
    """Fitted estimators by name."""
    X, y, amount = table()
    weights, few = 1 + np.arange(len(y)) % 3 / 4, {"max_depth": 4, "random_state": 0}
    fits = {
        "c45": (sapwood.C45Classifier(), y),
        "grouped": (sapwood.C45Classifier(nominal_splits="grouped", pruner=None), y == "mid"),
        "id3": (sapwood.ID3Classifier(missing="separate", max_depth=3), y.cat.codes),
        "cart": (sapwood.DecisionTreeClassifier(missing="most_common_in_class", **few), y, weights),
        "regression-tree": (sapwood.DecisionTreeRegressor(missing="fractional", **few), amount),
        "forest": (sapwood.RandomForestClassifier(3, **few), y),
        "hard-forest": (sapwood.RandomForestClassifier(3, voting="hard", **few), y),
        "regression-forest": (sapwood.RandomForestRegressor(3, **few), amount),
        "rules": (sapwood.RuleClassifier(nominal_splits="binary"), y),
        "id5r": (sapwood.ID5RClassifier(pruner=sapwood.prune.MEP(m=2)), y),
    }
    return {name: estimator.fit(X, *rest) for name, (estimator, *rest) in fits.items()}


def numeric_table(seed=0):
    """Numbers with gaps, and a boolean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(150, 3)).round(2).astype("f4"), columns=["a", "b", "c"])
    X["flag"] = rng.random(150) < 0.5
    amount = (X.a - X.b**2 + 2 * X.flag + rng.normal(size=150) / 2).astype(float).round(2)
    X.loc[::7, "a"] = np.nan
    return X, pd.cut(amount, [-99, -1, 1, 99], labels=["low", "mid", "high"]).astype(str), amount


def newer_learners():
    """Those of the kinds that format 1 lacked."""
    X, y, amount = numeric_table()
    few, signs = {"max_depth": 4, "random_state": 0}, {"monotonic_cst": {"a": 1, "flag": 1}}
    classes = pd.DataFrame({"level": y, "side": np.where(X.b > 0, "right", "left")})
    amounts = pd.DataFrame({"amount": amount, "size": X.c.abs().astype(float)})
    fits = {
        "medians": (sapwood.DecisionTreeRegressor(criterion="absolute_error", **few), amount),
        "poisson": (sapwood.RandomForestRegressor(2, criterion="poisson", **few), amount.abs()),
        "monotonic": (sapwood.DecisionTreeClassifier(**signs, **few), amount > 0),
        "monotonic-forest": (sapwood.RandomForestRegressor(3, **signs, **few), amount),
        "extra-trees": (sapwood.ExtraTreesClassifier(3, **few), y),
        "two-classes": (sapwood.RandomForestClassifier(3, class_weight="balanced", **few), classes),
        "two-amounts": (sapwood.DecisionTreeRegressor(criterion="absolute_error", **few), amounts),
    }
    return {name: estimator.fit(X, target) for name, (estimator, target) in fits.items()}
