"""Cross-validate every pruner on a file, beside the unpruned tree."""

import argparse
from typing import Any

from ._common import aligned, check_output
from ._holding_out import add_test, read_for_training, test_file
from ._learning import add_learning, classes_of, pruning_parameters
from ._output import add_json, as_json
from ._reading import FILE_HELP, add_reading, code_training, read_held_out, schema_after_fit
from ._scored_file import RowsDigest
from ._terminal import shortened

EXAMPLES = [
    "sapwood compare loans.csv --target repaid --chart pruners.png",
    "sapwood compare loans.csv --model id3 --curve --test 0.3 --chart curve.png",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--cv", type=int, default=10, metavar="N", help="cross-validate in N folds (default: 10)"
    )
    add_test(how, "--curve: score on this file instead; or on a share of the rows, such as 0.3")
    parser.add_argument(
        "--curve", action="store_true", help="give training and held-out error for each tree size"
    )
    parser.add_argument("--chart", metavar="PNG", help="also draw the result; or SVG or PDF")
    add_json(parser)
    add_learning(parser, comparing=True)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..comparison.chart import check_chart
    from ..comparison.pruners import name_pruners
    from ..estimators.base import task_of
    from ..prune import compare_pruners, size_curve

    if arguments.test is not None and not arguments.curve:
        raise ValueError("--test needs --curve.")
    if arguments.task == "regression" and not arguments.curve:
        raise ValueError("--task regression needs --curve.")
    check_output(arguments.chart, arguments.file, test_file(arguments))
    if arguments.chart is not None:
        check_chart(arguments.chart)
    task = None if arguments.curve else "classification"
    estimator, rows, held_out = read_for_training(arguments.file, arguments, task)
    regression = task_of(estimator) == "regression"
    pruners = name_pruners(None, regression)
    for pruner in filter(None, pruners.values()):
        pruner.set_params(**pruning_parameters(arguments, pruner, classes_of(rows.y)))
    dataset = code_training(rows, estimator)
    options = {"pruners": pruners, "random_state": estimator.random_state, "chart": arguments.chart}
    if not arguments.curve:
        _print_pruners(
            compare_pruners(estimator, dataset, None, arguments.cv, **options), arguments
        )
        return
    test = next(iter(held_out or []), None)  # a share of a table in memory is one batch
    if path := test_file(arguments):
        test = read_held_out(
            path, schema_after_fit(dataset, estimator), arguments, arguments.weights
        )
        if RowsDigest().add(test.X).is_of(rows.X):
            raise ValueError("--test must be other rows than those that train the tree.")
    if test is not None:
        options |= {"X_val": test.X, "y_val": test.y, "sample_weight_val": test.weights}
    _print_curve(size_curve(estimator, dataset, cv=arguments.cv, **options), arguments, regression)


def _print_pruners(table: Any, arguments: argparse.Namespace) -> None:
    if arguments.json:
        print(as_json(table.reset_index().to_dict("records")))
        return
    formats = (",.1f", ".1f", ".2%", ".2%", ".4f")
    rows = [(str(name), *map(format, row, formats)) for name, *row in table.itertuples()]
    print(aligned([("pruner", "leaves", "depth", "accuracy", "standard error", "seconds"), *rows]))


def _print_curve(curve: Any, arguments: argparse.Namespace, regression: bool) -> None:
    choices = curve.attrs["pruners"]
    if arguments.json:
        print(as_json({"curve": curve.to_dict("records"), "pruners": choices}))
        return
    form = ".6g" if regression else ".2%"
    heads, formats = ("leaves", "training error", "held-out error"), (",", form, form)
    rows = [
        (*map(format, row, formats), f"{alpha:.4g}", names)
        for *row, alpha, names in curve.itertuples(index=False)
    ]
    print(shortened(aligned([(*heads, "alpha", "nearest in size"), *rows], words=[4])), end="\n\n")
    rows = [(name, *map(format, own.values(), formats)) for name, own in choices.items()]
    print(aligned([("pruner", *heads), *rows]))
