"""Cross-validate every pruner on a file, beside the unpruned tree."""

import argparse

from ._common import aligned, check_output
from ._learning import add_learning, make_estimator, pruning_parameters
from ._output import add_json, as_json
from ._reading import FILE_HELP, add_reading, read_training

EXAMPLES = [
    "sapwood compare loans.csv --target repaid --chart pruners.png",
    "sapwood compare loans.csv --model id3 --cv 5 --json",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--cv", type=int, default=10, metavar="N", help="folds (default: 10)")
    parser.add_argument("--chart", metavar="PNG", help="draw size against accuracy; or SVG or PDF")
    add_json(parser)
    add_learning(parser, comparing=True)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..prune._chart import check_chart
    from ..prune._compare import compare_pruners, name_pruners

    check_output(arguments.chart, arguments.file)
    if arguments.chart is not None:
        check_chart(arguments.chart)
    estimator, pruners = make_estimator(arguments), name_pruners(None)
    X, y, weights, _ = read_training(arguments.file, arguments)
    for pruner in filter(None, pruners.values()):
        pruner.set_params(**pruning_parameters(arguments, pruner, y))
    table = compare_pruners(
        estimator,
        X,
        y,
        arguments.cv,
        pruners=pruners,
        sample_weight=weights,
        random_state=estimator.random_state,
        chart=arguments.chart,
    )
    if arguments.json:
        print(as_json(table.reset_index().to_dict("records")))
        return
    formats = (",.1f", ".1f", ".2%", ".2%", ".4f")
    rows = [(str(name), *map(format, row, formats)) for name, *row in table.itertuples()]
    print(aligned([("pruner", "leaves", "depth", "accuracy", "standard error", "seconds"), *rows]))
