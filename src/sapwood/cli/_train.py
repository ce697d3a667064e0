"""Train a tree or forest on a file, and print it with its error."""

import argparse
import sys
from typing import Any

import numpy as np

from .._util import counted, name_some, warn
from ..export import to_text
from ._common import add_dialect, check_output, dialect, error_line, listed, say

EXAMPLE = "sapwood train loans.csv --target repaid --pruner pep -o loans.sapwood"

_MODELS = {
    "c45": "C45Classifier",
    "id3": "ID3Classifier",
    "cart": "DecisionTreeClassifier",
    "forest": "RandomForestClassifier",
}
# Each option that sets an estimator's parameter: the parameter, and how to parse it.
_PARAMETERS: dict[str, tuple[str, dict[str, Any]]] = {
    "--pruner": ("pruner", {"choices": ["none", "ebp", "pep", "mep"], "help": "c45's is ebp"}),
    "--criterion": ("criterion", {"choices": ["gini", "entropy", "gain_ratio"]}),
    "--missing": ("missing", {"choices": ["fractional", "best_side"]}),
    "--nominal-splits": ("nominal_splits", {"choices": ["multiway", "binary"]}),
    "--max-depth": ("max_depth", {"type": int, "metavar": "N"}),
    "--min-samples-leaf": ("min_samples_leaf", {"type": int, "metavar": "N"}),
    "--min-branch-weight": ("min_branch_weight", {"type": float, "metavar": "M", "help": "c45"}),
    "--trees": ("n_estimators", {"type": int, "metavar": "N", "help": "forest (default: 100)"}),
    "--voting": ("voting", {"choices": ["soft", "hard"], "help": "forest"}),
    "--seed": ("random_state", {"type": int, "metavar": "N", "default": 0, "help": "default: 0"}),
    "--jobs": (
        "n_jobs",
        {"type": int, "metavar": "N", "default": -1, "help": "default: all cores"},
    ),
}
_FEWEST_NUMBERED_ROWS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, ARFF or C4.5 .data; may be gzipped")
    parser.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    parser.add_argument("--model", choices=_MODELS, default="c45", help="default: c45")
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    parser.add_argument("--test", metavar="FILE", help="also give the error on these other rows")
    learning = parser.add_argument_group("learning")
    for option, (parameter, how) in _PARAMETERS.items():
        learning.add_argument(option, dest=parameter, **how)
    reading = add_dialect(parser)
    for option, effect in (
        ("--ignore", "leave these columns out"),
        ("--nominal", "read these columns as categories"),
        ("--numeric", "read these columns as numbers"),
    ):
        reading.add_argument(
            option, type=listed, action="extend", default=[], metavar="A,B", help=effect
        )


def run(arguments: argparse.Namespace) -> None:
    from ..data.files._read import read_for_model

    check_output(arguments.output, arguments.file, arguments.test)
    estimator = _estimator(arguments)
    X, y = _read(arguments)
    model = estimator.fit(X, y).model_
    if arguments.model == "forest":
        votes = estimator.oob_decision_function_
        scored = y.where(~np.isnan(votes[:, 0]))
        errors = [error_line("Out-of-bag", scored, model.classes[votes.argmax(1)])]
    else:
        errors = [error_line("Training", y, estimator.predict(X))]
    if arguments.test:
        X_test, y_test = read_for_model(arguments.test, model.schema, dialect(arguments))
        if y_test is None:
            raise ValueError(f"{arguments.test!r} has no usable column {y.name!r} to score by.")
        errors.append(error_line("Held-out", y_test, estimator.predict(X_test)))
    if arguments.output is not None:
        model.save(arguments.output)
    print(to_text(model), *errors, sep="\n")


def _estimator(arguments: argparse.Namespace) -> Any:
    import sapwood

    estimator = getattr(sapwood, _MODELS[arguments.model])()
    if arguments.model == "forest":
        estimator.set_params(oob_score=True, verbose=sys.stderr.isatty())
    for option, (parameter, _) in _PARAMETERS.items():
        value = getattr(arguments, parameter)
        if value is None:
            continue
        if parameter not in estimator.get_params():
            raise ValueError(f"{option} does not apply to --model {arguments.model}.")
        estimator.set_params(**{parameter: None if value == "none" else value})
    return estimator


def _read(arguments: argparse.Namespace) -> tuple[Any, Any]:
    from ..data.files import read_table

    X, y = read_table(
        arguments.file,
        arguments.target,
        ignore=arguments.ignore,
        nominal=arguments.nominal,
        numeric=arguments.numeric,
        **vars(dialect(arguments)),
    )
    if n_unlabelled := int(y.isna().sum()):
        say(f"dropped {counted(n_unlabelled, 'row')} with no {y.name!r}")
        X, y = X[y.notna()], y.dropna()
    say(
        f"read {counted(len(X), 'row')} of {counted(X.shape[1], 'feature')}, with "
        f"{counted(int(X.isna().sum().sum()), 'missing cell')}; the target is {y.name!r}"
    )
    if numbering := [name for name in X if _numbers_rows(X[name])]:
        warn(
            f"{name_some(numbering)} looks like an identifier that numbers the rows; see --ignore."
        )
    return X, y


def _numbers_rows(column: Any) -> bool:
    if column.dtype.kind != "i" or len(column) < _FEWEST_NUMBERED_ROWS or column.hasnans:
        return False
    return bool(int(column.max()) - int(column.min()) < 1.05 * len(column) and column.is_unique)
