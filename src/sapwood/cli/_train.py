"""Train a tree, a forest or rules on a file, and print it with its error."""

import argparse
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util import counted, each_warning_once, warn
from ..data.schema import Schema
from ..export import to_text
from ..models.costs import read_costs
from ..models.phrases import show
from ._common import aligned, check_output
from ._learning import add_learning, given_options, make_estimator, set_pruner
from ._output import add_json, as_json
from ._reading import (
    FILE_HELP,
    add_reading,
    code_training,
    read_held_out,
    read_training,
)
from ._score import Score
from ._suffixes import check_model_name

EXAMPLES = [
    "sapwood train loans.csv --target repaid --pruner pep -o loans.sapwood",
    "sapwood train houses.xlsx --target price --task regression --model forest --ignore id",
]

_INTERVAL = 0.05, 0.95  # the quantiles whose coverage is given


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
    add_json(parser)
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.file, arguments.test, arguments.validation)
    check_model_name(arguments.output)
    estimator, is_forest = make_estimator(arguments), arguments.learner == "forest"
    _check_combination(arguments, is_forest)
    if is_forest:
        estimator.set_params(oob_score=True, oob_importance=arguments.oob_importance)
    if "verbose" in estimator.get_params():
        estimator.set_params(verbose=sys.stderr.isatty())
    X, y, *_ = training = read_training(arguments.file, arguments)
    set_pruner(estimator, arguments, y)
    dataset, validation = code_training(training, estimator), {}
    if arguments.validation:
        rows = read_held_out(arguments.validation, dataset.schema, arguments)
        validation = dict(zip(("X_val", "y_val"), rows, strict=True))
    test = arguments.test and read_held_out(arguments.test, dataset.schema, arguments)
    with each_warning_once():
        model = estimator.fit(dataset, **validation).model_
        findings = _findings(estimator, X)
    if is_forest:
        votes = getattr(estimator, "oob_decision_function_", None)
        votes = estimator.oob_prediction_[:, None] if votes is None else votes
        scored = y.where(~np.isnan(votes[:, 0]))
        scores = {"Out-of-bag": Score(model.schema).add(scored, model._answers(votes))}
    else:
        scores = {"Training": Score(model.schema).add(y, estimator.predict(X))}
    if test:
        scores["Held-out"] = Score(model.schema).add(test[1], estimator.predict(test[0]))
    if arguments.output is not None:
        (estimator if arguments.learner == "id5r" else model).save(arguments.output)
    if arguments.json:
        figures = {kind.lower().replace("-", "_"): s.figures() for kind, s in scores.items()}
        print(as_json(_described(model) | findings | figures))
    else:
        lines = (score.line(kind) for kind, score in scores.items())
        print(to_text(model), *_in_words(findings, model.schema), *lines, sep="\n")


def _check_combination(arguments: argparse.Namespace, is_forest: bool) -> None:
    if arguments.oob_importance and not is_forest:
        raise ValueError("--oob-importance needs --model forest.")
    if not arguments.validation:
        return
    if arguments.learner == "id5r":
        raise ValueError("--validation does not apply to --model id5r.")
    takes_rows = arguments.pruner in ("rep", "rep_greedy", "ccp")
    if not takes_rows and vars(arguments)["--method"] != "simple":
        raise ValueError("--validation needs --pruner rep or ccp, or --method simple.")
    for option in ("--validation-fraction", "--alpha", "--alpha-folds"):
        if option in given_options(arguments):
            raise ValueError(f"{option} is for pruning without --validation.")
    if arguments.test and os.path.samefile(arguments.test, arguments.validation):
        warn("The same rows prune and test the tree, so the held-out error is too low.")


def _described(model: Any) -> dict[str, Any]:
    schema, sizes = model.schema, ("n_nodes", "n_leaves", "depth", "n_rules")
    return {
        "type": type(model).__name__,
        "target": schema.target,
        "features": dict(zip(schema.feature_names, schema.kinds, strict=True)),
        "classes": schema.classes.tolist(),
    } | {name: getattr(model, name) for name in sizes if hasattr(model, name)}


def _findings(estimator: Any, X: Any) -> dict[str, Any]:
    schema, names = estimator.model_.schema, ("window_size_", "window_rounds_", "pruner_alpha_")
    found = {name[:-1]: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    if getattr(estimator, "feature_costs", None) and hasattr(estimator, "expected_cost"):
        found["expected_cost"] = estimator.expected_cost(X).mean()
        found["full_cost"] = read_costs(estimator.feature_costs, schema).sum()
    if estimator.keep_targets and estimator.bootstrap:
        low, high = _INTERVAL
        share = estimator.oob_coverage(low, high)
        found["oob_coverage"] = {"low": low, "high": high, "share": share}
    if hasattr(estimator, "oob_importances_"):
        losses = zip(schema.feature_names, estimator.oob_importances_.tolist(), strict=True)
        found["oob_importances"] = dict(sorted(losses, key=lambda pair: -pair[1]))
    return found


def _in_words(found: dict[str, Any], schema: Schema) -> Iterator[str]:
    if "window_size" in found:
        rounds = counted(found["window_rounds"], "round")
        yield f"Window: {counted(found['window_size'], 'row')} after {rounds}"
    if "pruner_alpha" in found:
        yield f"Alpha: {found['pruner_alpha']:.12g}"
    if "expected_cost" in found:
        paid, total = found["expected_cost"], found["full_cost"]
        yield f"Expected cost of a row: {paid:,.6g}, against {total:,.6g} for every feature"
    if "oob_coverage" in found:
        low, high, share = found["oob_coverage"].values()
        yield f"Out-of-bag coverage: {share:.1%} of rows lie from quantile {low} to {high}"
    if "oob_importances" in found:
        lost, form = (
            ("Squared error added", ".4g") if schema._regression else ("Accuracy lost", ".2%")
        )
        rows = [(show(name), format(loss, form)) for name, loss in found["oob_importances"].items()]
        yield f"\n{aligned([('Feature', lost + ' when shuffled'), *rows])}\n"
