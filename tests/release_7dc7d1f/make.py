"""How this folder was written, with commit 7dc7d1f installed. No later version may rewrite it.

From the project's root: PYTHONPATH=tests python tests/release_7dc7d1f/make.py
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client
from saved_answers import FOLDER, answers_of_estimator, answers_of_model, read_rows
from sklearn.ensemble import RandomForestClassifier

import sapwood
import sapwood.dask
from sapwood import prune
from sapwood.cli import main


def write_rows(name, n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)).round(2), columns=["a", "b"])
    table["flag"] = rng.random(n_rows) < 0.5
    table["fine"] = rng.integers(40, size=n_rows) * 4e-6
    table["seven"] = np.where(rng.random(n_rows) < 0.5, 7, np.nan)
    table["colour"] = rng.choice(["red", "grün", "blue", "grey"], n_rows)
    table["name"] = [f"person {k}" for k in range(n_rows)]
    amount = table.a - table.b**2 + table.flag + 2 * table.colour.isin(["red", "grün"])
    amount += (table.fine > 8e-5) + table.seven.isna() + rng.normal(size=n_rows) / 2
    table["amount"] = amount.round(2)
    table["level"] = pd.cut(amount, [-99, 0.5, 2, 99], labels=["low", "mid", "high"])
    table["weight"] = rng.integers(4, size=n_rows) / 2
    table.loc[::7, "a"] = np.nan
    if name == "new":  # unseen values at that commit, though they look like known ones
        table.loc[1, "colour"], table.loc[2, "colour"] = " red", "gru\u0308n"
    table.to_csv(FOLDER / f"{name}.csv", index=False, lineterminator="\n")


def fit_all(client):
    rows = read_rows("training")
    named = rows.loc[:, :"name"]
    X, numbers = named.drop(columns="name"), rows.loc[:, :"seven"]
    y, amount, weight = rows.level, rows.amount, rows.weight
    classes = pd.DataFrame({"level": y, "side": np.where(X.b > 0, "right", "left")})
    amounts = pd.DataFrame({"amount": amount, "size": X.b.abs()})
    few, signs = {"max_depth": 4, "random_state": 0}, {"monotonic_cst": {"a": 1, "flag": 1}}
    out_of_bag = {"oob_score": True, "oob_importance": True, **few}
    tree, regressor = sapwood.DecisionTreeClassifier, sapwood.DecisionTreeRegressor
    forest, regression_forest = sapwood.RandomForestClassifier, sapwood.RandomForestRegressor
    fits = {
        "c45": (sapwood.C45Classifier(), X, y),
        "c45-grouped": (sapwood.C45Classifier(nominal_splits="grouped", pruner="ccp"), X, y),
        "id3": (sapwood.ID3Classifier(missing="separate", max_depth=3), X, y),
        "id3-names": (sapwood.ID3Classifier(), named, y),
        "cart-names": (tree(**few), named, y),
        "cart-weighted": (tree(pruner=prune.MEP(m=2), **few), numbers, y, weight),
        "regression-tree": (regressor(**few), numbers, amount),
        "medians": (regressor(criterion="absolute_error", **few), X, amount),
        "monotonic": (tree(**signs, **few), numbers, amount > 1),
        "two-amounts": (regressor(criterion="absolute_error", **few), X, amounts),
        "rules": (sapwood.RuleClassifier(), X, y),
        "id5r": (sapwood.ID5RClassifier(), X[["seven", "colour"]], y),
        "id5r-names": (sapwood.ID5RClassifier(), named, y),
        "id5r-split-missing": (sapwood.ID5RClassifier(split_missing=True, pruner="pep"), X, y),
        "forest": (forest(12, **out_of_bag), X, y, weight),
        "hard-forest": (forest(3, voting="hard", **few), named, y),
        "warm-forest": (forest(2, warm_start=True, **few), numbers, y),
        "kept-targets": (regression_forest(12, keep_targets=True, **out_of_bag), X, amount, weight),
        "shared-targets": (
            regression_forest(2, keep_targets=True, missing="fractional", **few),
            X,
            amount,
        ),
        "poisson": (regression_forest(2, criterion="poisson", **few), X, amount.abs()),
        "monotonic-forest": (regression_forest(2, **signs, **few), X, amount),
        "two-classes": (forest(3, class_weight="balanced", **few), X, classes),
        "extra-trees": (sapwood.ExtraTreesClassifier(2, **few), X, y),
        "extra-regression": (sapwood.ExtraTreesRegressor(2, keep_targets=True, **few), X, amount),
        "dask": (sapwood.dask.RandomForestClassifier(2, client=client, **few), X, y),
        "dask-regression": (sapwood.dask.RandomForestRegressor(2, client=client, **few), X, amount),
    }
    fitted = {name: estimator.fit(*rest) for name, (estimator, *rest) in fits.items()}
    fitted["warm-forest"].set_params(n_estimators=4).fit(numbers, y)
    return fitted


def write_pickle(name, value):
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(value, 4))


def make():
    write_rows("training", 120, 0)
    write_rows("new", 8, 1)
    with Client(processes=False, dashboard_address=None) as client:
        fitted = fit_all(client)
    write_pickle("estimators", fitted)
    for name, estimator in fitted.items():
        saved = estimator if name.startswith("id5r") else estimator.model_
        saved.save(FOLDER / f"{name}.sapwood")

    rows = read_rows("training")
    theirs = RandomForestClassifier(2, max_depth=3, random_state=0).fit(
        rows[["a", "b"]], rows.level
    )
    sapwood.Forest.from_sklearn(theirs).save(FOLDER / "from-sklearn.sapwood")
    flags = "--target level --ignore name,amount --weights weight --test 0.25 --pruner none"
    output = ["--missing-values=-999", "-o", str(FOLDER / "from-the-command.sapwood")]
    assert main(["train", str(FOLDER / "training.csv"), *flags.split(), *output]) == 0

    tree, row = fitted["c45"].model_, rows.iloc[1]
    values = {
        "unfitted": [
            type(estimator)() for estimator in fitted.values() if "client" not in vars(estimator)
        ],
        "pruners": [
            kind() for kind in (prune.CCP, prune.EBP, prune.MDL, prune.MEP, prune.PEP, prune.REP)
        ],
        "members": fitted["warm-forest"].estimators_,
        "dataset": sapwood.Dataset(rows.loc[:, :"colour"], rows.level),
        "schema": tree.schema,
        "rules": tree.rules(),
        "explanation": tree.explain(row),
        "trees": fitted["kept-targets"].model_.trees,
    }
    write_pickle("values", values)

    paths = sorted(FOLDER.glob("*.sapwood"))
    expected = {
        "models": {path.stem: answers_of_model(sapwood.load(path)) for path in paths},
        "estimators": {name: answers_of_estimator(own) for name, own in fitted.items()},
    }
    Path(FOLDER, "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        make()
