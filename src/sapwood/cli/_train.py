"""Train a tree, a forest or rules on a file, and print it with its error."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._progress import showing_progress
from .._util import counted, each_warning_once
from ..data.schema import Schema
from ..models.base import Model
from ..models.costs import read_costs
from ..models.phrases import show, show_share
from ._common import aligned, check_output, say
from ._forest_run import ForestRun
from ._holding_out import add_test, name_test_rows, open_test_file, read_for_training, test_file
from ._learning import add_learning, given_options
from ._metrics import Score
from ._output import add_json, as_json
from ._reading import (
    FILE_HELP,
    Labelled,
    add_reading,
    code_training,
    read_held_out,
    schema_after_fit,
)
from ._suffixes import check_model_name
from ._terminal import add_looks, importance_text, importances, model_text
from ._training_record import with_origin

if TYPE_CHECKING:
    from ..estimators.base import Estimator
    from ..training.forest import ScoredRows

EXAMPLES = [
    "sapwood train loans.csv --target repaid --pruner pep --test 0.3 -o loans.sapwood",
    "sapwood train houses.xlsx --target price --model forest --ignore address",
    "sapwood train flights.parquet --model forest --max-samples 100000 -o flights.sapwood",
]

_INTERVAL = 0.05, 0.95  # the quantiles whose coverage is given
_FACTS = ("window_size_", "window_rounds_", "pruner_alpha_", "shrinkage_", "quantile_pool_")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    add_test(
        parser, "score on this file; or on a share of the rows, such as 0.3, kept from training"
    )
    parser.add_argument(
        "--validation", metavar="FILE", help="other rows for rep, ccp or simple rules"
    )
    parser.add_argument(
        "--resume", action="store_true", help="go on from the trees of a forest that was cut short"
    )
    add_looks(parser)
    parser.add_argument(
        "--oob-importance",
        action="store_true",
        help="list a forest's features by what shuffling each costs on out-of-bag rows",
    )
    add_json(parser)
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.file, test_file(arguments), arguments.validation)
    check_model_name(arguments.output)
    _check_combination(arguments)
    forest_run = ForestRun(arguments)
    with showing_progress(sys.stderr.isatty()), forest_run.keeping_trees():
        _train(arguments, forest_run)


def _train(arguments: argparse.Namespace, forest_run: ForestRun) -> None:
    from ..estimators.base_forest import BaseForest

    estimator, training, test = read_for_training(arguments.file, arguments)
    if arguments.validation:
        _check_validation(estimator, arguments)
    if arguments.learner in ("forest", "auto") or training.source is not None:
        estimator.set_params(oob_score=True, oob_importance=arguments.oob_importance)
    dataset, validation, pruning = code_training(training, estimator, borrows=True), {}, None
    if arguments.validation:
        pruning = read_held_out(
            arguments.validation, schema_after_fit(dataset, estimator), arguments
        )
        validation = {"X_val": pruning.X, "y_val": pruning.y}
    test_file_for = open_test_file(arguments, training, dataset, estimator)
    fitted = None
    with each_warning_once():
        if isinstance(estimator, BaseForest) and arguments.learner != "auto":
            fitted = forest_run.fit(estimator, training.source or dataset)
        else:
            estimator.fit(dataset, **validation)
        model, findings = estimator.model_, _findings(estimator, training)
    if arguments.importance:
        findings["importances"] = importances(model)
    is_weighted = arguments.weights is not None
    sample = None if fitted is None else fitted.scored
    scores = _own_scores(estimator, training, sample, is_weighted=is_weighted)
    if (test := test_file_for(model.schema) if test_file_for else test) is not None:
        score = Score(model.schema)
        for X, y, weights, *_ in test:
            score.add(y, estimator.predict(X), weights if is_weighted else None)
        scores[name_test_rows(test, training, arguments, pruning)] = score
    if fitted is not None:
        forest_run.save(fitted, estimator.n_estimators)
    elif arguments.output is not None:
        saved = with_origin(model, arguments, estimator.random_state)
        (estimator if arguments.learner == "id5r" else saved).save(arguments.output)
    if arguments.json:
        figures = {kind.lower().replace("-", "_"): s.figures() for kind, s in scores.items()}
        print(as_json(_described(model) | findings | figures))
        return
    lines = (score.line(kind) for kind, score in scores.items())
    text = model_text(model, node_ids=arguments.node_ids)
    print(text, *_in_words(findings, model.schema), *lines, sep="\n", flush=True)
    if list(scores) == ["Training"]:
        say(
            "training error flatters a model, which has seen those rows. For a fair score add "
            "--test 0.3, or cross-validate with sapwood evaluate"
        )


def _own_scores(
    estimator: "Estimator", training: Labelled, sample: "ScoredRows | None", *, is_weighted: bool
) -> dict[str, Score]:
    """Out of bag, or else on the training rows. A fit in passes has scored a `sample` of them."""
    import pandas as pd

    model, y, weights = estimator.model_, training.y, training.weights
    score = Score(model.schema)
    if not getattr(estimator, "oob_score", False) or _is_withheld(estimator):
        if training.source is not None:
            return {}
        predicted = estimator.predict(training.X)
        return {"Training": score.add(y, predicted, weights if is_weighted else None)}
    if sample is not None:
        labels, weights, votes = sample
        y = pd.Series(labels if model.schema._regression else model.classes[labels])
    elif model.schema._regression:
        votes = estimator.oob_prediction_[:, None]
    else:
        votes = estimator.oob_decision_function_
    scored = y.where(~np.isnan(votes[:, 0]))
    return {
        "Out-of-bag": score.add(scored, model._answers(votes), weights if is_weighted else None)
    }


def _is_withheld(forest: "Estimator") -> bool:
    """Whether too few rows of some kind were out of bag for a score. The fit has said why."""
    return bool(np.isnan(forest.oob_score_))


def _check_combination(arguments: argparse.Namespace) -> None:
    if arguments.oob_importance and arguments.learner not in ("forest", "auto"):
        raise ValueError("--oob-importance needs --model forest or auto.")
    if arguments.importance and arguments.learner == "rules":
        raise ValueError("--importance is for a tree or a forest, not for a list of rules.")
    if arguments.weights is not None and arguments.learner == "id5r":
        raise ValueError("--weights does not apply to --model id5r.")
    if arguments.validation and arguments.learner == "id5r":
        raise ValueError("--validation does not apply to --model id5r.")


def _check_validation(estimator: "Estimator", arguments: argparse.Namespace) -> None:
    from ..prune import CCP, REP

    takes_rows = isinstance(estimator.get_params().get("pruner"), CCP | REP)
    if not takes_rows and vars(arguments)["--method"] != "simple":
        raise ValueError("--validation needs --pruner rep or ccp, or --method simple.")
    for option in ("--validation-fraction", "--alpha", "--alpha-folds"):
        if option in given_options(arguments):
            raise ValueError(f"{option} is for pruning without --validation.")


def _described(model: Model) -> dict[str, Any]:
    schema, sizes = model.schema, ("n_nodes", "n_leaves", "depth", "n_rules")
    return {
        "type": type(model).__name__,
        "target": schema.target,
        "features": dict(zip(schema.feature_names, schema.kinds, strict=True)),
        "classes": schema.classes.tolist(),
    } | {name: getattr(model, name) for name in sizes if hasattr(model, name)}


def _findings(estimator: "Estimator", training: Labelled) -> dict[str, Any]:
    schema = estimator.model_.schema
    found = {name[:-1]: getattr(estimator, name) for name in _FACTS if hasattr(estimator, name)}
    if hasattr(estimator, "tuning_"):
        tuning = estimator.tuning_.reset_index()
        found["tuning"] = tuning.astype(object).where(tuning.notna(), None).to_dict("records")
    if getattr(estimator, "feature_costs", None) and hasattr(estimator, "expected_cost"):
        found["expected_cost"] = estimator.expected_cost(training.X).mean()
        found["full_cost"] = read_costs(estimator.feature_costs, schema).sum()
    has_bags = getattr(estimator, "bootstrap", True) and not training.source
    if getattr(estimator, "keep_targets", False) and has_bags:
        low, high = _INTERVAL
        share = estimator.oob_coverage(low, high)
        found["oob_coverage"] = {"low": low, "high": high, "share": share}
    if hasattr(estimator, "oob_importances_") and not _is_withheld(estimator):
        losses = zip(schema.feature_names, estimator.oob_importances_.tolist(), strict=True)
        found["oob_importances"] = dict(sorted(losses, key=lambda pair: -pair[1]))
    return found


def _in_words(found: dict[str, Any], schema: Schema) -> Iterator[str]:
    if "window_size" in found:
        rounds = counted(found["window_rounds"], "round")
        yield f"Window: {counted(found['window_size'], 'row')} after {rounds}"
    if "pruner_alpha" in found:
        yield f"Alpha: {found['pruner_alpha']:.12g}"
    if "tuning" in found:
        yield f"\n{_tuning_text(found['tuning'])}\n"
    if "expected_cost" in found:
        paid, total = found["expected_cost"], found["full_cost"]
        yield f"Expected cost of a row: {paid:,.6g}, against {total:,.6g} for every feature"
    if "oob_coverage" in found:
        low, high, share = found["oob_coverage"].values()
        covered = show_share(share, 1)
        yield f"Out-of-bag coverage: {covered} of rows lie from quantile {low} to {high}"
    if "importances" in found:
        yield f"\n{importance_text(found['importances'])}\n"
    if "oob_importances" in found:
        lost = "Squared error added" if schema._regression else "Half Brier score added"
        rows = [(show(name), f"{loss:.4g}") for name, loss in found["oob_importances"].items()]
        yield f"\n{aligned([('Feature', lost + ' when shuffled'), *rows])}\n"


def _tuning_text(kinds: list[dict[str, Any]]) -> str:
    rows = [
        (
            kind["kind"],
            *(f"{kind[name]:,}" for name in ("max_features", "min_samples_split")),
            "-" if kind["loss"] is None else f"{kind['loss']:.4g}",
            f"{kind['n_trees']:,}",
        )
        for kind in kinds
    ]
    return aligned([("Kind of tree", "Features", "Rows to split", "Squared loss", "Trees"), *rows])
