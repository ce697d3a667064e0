"""Train a tree, a forest or rules on a file, and print it with its error."""

import argparse
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util import counted, warn
from ..data.dataset import Dataset
from ..export import to_text
from ..models.costs import read_costs
from ..models.phrases import show
from ._common import aligned, check_output, error_line
from ._learning import add_learning, given_options, make_estimator, set_pruner
from ._reading import FILE_HELP, add_reading, read_held_out, read_training

EXAMPLE = "sapwood train loans.csv --target repaid --pruner pep -o loans.sapwood"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    parser.add_argument("--test", metavar="FILE", help="also give the error on these other rows")
    parser.add_argument(
        "--validation", metavar="FILE", help="other rows for rep, ccp or simple rules"
    )
    parser.add_argument(
        "--oob-importance", action="store_true", help="list a forest's features by importance"
    )
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.file, arguments.test, arguments.validation)
    estimator, is_forest = make_estimator(arguments), arguments.learner == "forest"
    _check_combination(arguments, is_forest)
    if is_forest:
        estimator.set_params(
            oob_score=True, oob_importance=arguments.oob_importance, verbose=sys.stderr.isatty()
        )
    X, y = read_training(arguments.file, arguments)
    set_pruner(estimator, arguments, y)
    dataset, validation = Dataset(X, y, task=estimator._task, n_jobs=estimator.n_jobs), {}
    if arguments.validation:
        rows = read_held_out(arguments.validation, dataset.schema, arguments)
        validation = dict(zip(("X_val", "y_val"), rows, strict=True))
    test = arguments.test and read_held_out(arguments.test, dataset.schema, arguments)
    model = estimator.fit(dataset, **validation).model_
    lines = [to_text(model), *_findings(estimator, X)]
    if is_forest:
        regression = model.schema._regression
        votes = (
            estimator.oob_prediction_[:, None] if regression else estimator.oob_decision_function_
        )
        scored = y.where(~np.isnan(votes[:, 0]))
        lines.append(error_line("Out-of-bag", scored, model._answers(votes), model.schema))
    else:
        lines.append(error_line("Training", y, estimator.predict(X), model.schema))
    if test:
        lines.append(error_line("Held-out", test[1], estimator.predict(test[0]), model.schema))
    if arguments.output is not None:
        (estimator if arguments.learner == "id5r" else model).save(arguments.output)
    print(*lines, sep="\n")


def _check_combination(arguments: argparse.Namespace, is_forest: bool) -> None:
    if arguments.oob_importance and not is_forest:
        raise ValueError("--oob-importance needs --model forest.")
    if not arguments.validation:
        return
    if arguments.learner == "id5r":
        raise ValueError("--validation does not apply to --model id5r.")
    if arguments.pruner not in ("rep", "ccp") and vars(arguments)["--method"] != "simple":
        raise ValueError("--validation needs --pruner rep or ccp, or --method simple.")
    for option in ("--validation-fraction", "--alpha", "--alpha-folds"):
        if option in given_options(arguments):
            raise ValueError(f"{option} is for pruning without --validation.")
    if arguments.test and os.path.samefile(arguments.test, arguments.validation):
        warn("The same rows prune and test the tree, so the held-out error is too low.")


def _findings(estimator: Any, X: Any) -> Iterator[str]:
    schema = estimator.model_.schema
    if hasattr(estimator, "window_size_"):
        rounds = counted(estimator.window_rounds_, "round")
        yield f"Window: {counted(estimator.window_size_, 'row')} after {rounds}"
    if hasattr(estimator, "pruner_alpha_"):
        yield f"Alpha: {estimator.pruner_alpha_:.12g}"
    if getattr(estimator, "feature_costs", None) and hasattr(estimator, "expected_cost"):
        paid, total = estimator.expected_cost(X), read_costs(estimator.feature_costs, schema).sum()
        yield f"Expected cost of a row: {paid.mean():,.6g}, against {total:,.6g} for every feature"
    if hasattr(estimator, "oob_importances_"):
        losses = estimator.oob_importances_
        lost, form = (
            ("Squared error added", ".4g") if schema._regression else ("Accuracy lost", ".2%")
        )
        ranked = np.argsort(-losses, kind="stable").tolist()
        rows = [(show(schema.feature_names[j]), format(losses[j], form)) for j in ranked]
        yield f"\n{aligned([('Feature', lost + ' when shuffled'), *rows])}\n"
