"""A program for each changed default in the changelog, which takes the upgrade step or does not.

Run as a script by the release 7dc7d1f, it prints what that gave, with no step taken, for
`release_7dc7d1f/old_defaults.json`.
"""

import contextlib
import io
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import sapwood
from sapwood.cli import main

PROGRAMS = {}
N = np.arange(60)
NAMES = pd.DataFrame({"name": [f"n{k}" for k in N], "x": N % 7})
RARE = pd.DataFrame({"job": [f"j{k // 2}" for k in N], "x": N % 7})
LABELS = np.random.default_rng(0).integers(2, size=len(N))


def fits(name, kind, X, y, step, **always):
    def program(takes_step):
        return str(getattr(sapwood, kind)(**always, **step if takes_step else {}).fit(X, y).model_)

    PROGRAMS[name] = program


def trains(name, text, step, *always):
    """The tree that the command prints."""

    def program(takes_step):
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "table.csv"), io.StringIO()
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
                status = main(["train", str(path), *always, *(step.split() if takes_step else [])])
        return "refused" if status else out.getvalue().partition("\n\n")[0]

    PROGRAMS[name] = program


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


for kind in ("C45Classifier", "RuleClassifier"):
    fits(f"gap, {kind}", kind, N[:, None] * 1e-7, N // 30, {"min_gap": 1e-5})
trains("gap, command", csv(x=N * 1e-7, y=N // 30), "--min-gap 1e-5")
for kind, way in {
    "C45Classifier": "multiway",
    "RuleClassifier": "multiway",
    "ID3Classifier": "multiway",
    "ID5RClassifier": "multiway",
    "DecisionTreeClassifier": "binary",
    "DecisionTreeRegressor": "binary",
}.items():
    if kind not in ("C45Classifier", "RuleClassifier"):  # which want two rows in a branch
        fits(f"identifier, {kind}", kind, NAMES, LABELS, {"nominal_splits": way})
    if not kind.startswith("ID"):
        fits(f"rare values, {kind}", kind, RARE, LABELS, {"nominal_splits": way})
GAPS = np.where(N < 20, np.nan, N)[:, None]
fits("known from missing, ID5R", "ID5RClassifier", GAPS, N < 20, {"split_missing": False})
fits(
    "known from missing, ID3",
    "ID3Classifier",
    GAPS,
    N < 20,
    {"split_missing": False},
    missing="separate",
)
trains(
    "known from missing, command",
    csv(x=GAPS[:, 0], y=N < 20),
    "--no-split-missing",
    "--model=id5r",
)
trains("amounts", csv(x=N % 2, y=N**2 // 2 * 2), "--task classification")
trains("pruned", csv(x=N[:12], y=N[:12] ** 2 % 5 + 0.5), "--pruner none", "--task=regression")
trains("row numbers", csv(id=N, x=N % 2, y=N // 30), "--numeric id")
SUBTOTALS = "shop,sold,y\na,1,no\na,2,no\nTotal,3,no\nb,10,yes\nb,20,yes\nTotal,30,yes\n"
trains("subtotals", SUBTOTALS, "--keep-totals")
ANSWERS = np.where(N < 30, "yes", "no")
REGIONS = np.array(["EU", "NA", "AS"])[N % 3]
trains("NA", csv(region=REGIONS, y=N % 3), "--missing-values NA")
trains("no header", csv(**{"yes": ANSWERS, "no": ANSWERS[::-1]}), "--header-line 1")
CYRILLIC = csv(город=np.where(N < 30, "Москва", "Казань"), ответ=np.where(N < 30, "да", "нет"))
trains("encoding", CYRILLIC.encode("cp1251"), "--encoding cp1252")


def program(function):
    PROGRAMS[function.__name__.replace("_", " ")] = function


@program
def identifier_in_a_forest(takes_step):
    """0.1.0 shrank the column, and held its values."""
    options = {"nominal_splits": "binary"} if takes_step else {}
    forest = sapwood.RandomForestClassifier(3, **options).fit(NAMES, LABELS)
    return len(forest.model_.schema.categories[0])


@program
def declared_classes(takes_step):
    n = 3 if takes_step else 2
    y = pd.Categorical([*"abc"][:n], [*"abc"])
    tree = sapwood.DecisionTreeClassifier().fit([[0], [1], [2]][:n], y, [1, 1, 0][:n])
    return [tree.classes_.tolist(), tree.predict_proba([[0], [2]]).tolist()]


@program
def quantiles(takes_step):
    options = {"quantile_pool": 1} if takes_step else {}
    forest = sapwood.RandomForestRegressor(
        3, bootstrap=False, keep_targets=True, random_state=0, **options
    )
    return forest.fit(N[:, None], LABELS + N / 99).predict_quantiles([[9]], [0.1, 0.9]).tolist()


@program
def series_in_a_list(takes_step):
    tree = sapwood.DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 1], "b": [0, 0]}), [0, 1])
    row = pd.Series({"b": 1, "a": 0})
    return tree.predict([list(row) if takes_step else row]).tolist()


@program
def text_for_shap(takes_step):
    X = pd.DataFrame({"region": REGIONS})
    found = sapwood.export.shap_explanation(sapwood.DecisionTreeRegressor().fit(X, N % 3), X[:3])
    return (found.display_data if takes_step else found.data).tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({name: own(False) for name, own in PROGRAMS.items()}, indent=2))
