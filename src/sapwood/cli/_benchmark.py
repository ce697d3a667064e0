"""Time and score sapwood's forests beside scikit-learn's, on your own file."""

import argparse
import sys
from typing import Any

from .._progress import showing_progress
from .._util import counted
from ._common import aligned
from ._holding_out import read_for_training, read_share
from ._learning import add_benchmarking
from ._output import add_json, as_json
from ._reading import FILE_HELP, add_reading

EXAMPLES = [
    "sapwood benchmark loans.csv --target repaid",
    "sapwood benchmark houses.parquet --target price --min-samples-leaf 5 --jobs 1 --json",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add("--test", default="0.25", metavar="SHARE", help="of the rows to score (default: 0.25)")
    add("--repeats", type=int, default=3, metavar="N", help="fits of each forest (default: 3)")
    add(
        "--max-time",
        type=float,
        default=120,
        metavar="SECONDS",
        help="for all the fits; every forest has fewer trees if need be (default: 120)",
    )
    add_json(parser)
    add_benchmarking(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..benchmarking.side_by_side import compare_forests
    from ..benchmarking.worker import Split

    if read_share(arguments.test) is None:
        raise ValueError(f"--test takes a share of the rows, such as 0.3, not {arguments.test!r}.")
    with showing_progress(sys.stderr.isatty()):
        forest: Any
        forest, training, held_out = read_for_training(arguments.file, arguments, whole=True)
        (test,) = held_out or ()
        rows = Split(*training[:3], *test[:3])
        table = compare_forests(forest, rows, arguments.repeats, arguments.max_time)
    if arguments.json:
        forests = table.reset_index().astype(object)
        forests = forests.where(forests.notna(), None)
        facts = {str(name): value for name, value in table.attrs.items()}
        print(as_json(facts | {"forests": forests.to_dict("records")}))
    else:
        print(_report(table))


def _report(table: Any) -> str:
    def ratio(value: float) -> str:
        return "-" if value != value else f"{value:,.1f}x"

    def size(n_bytes: float) -> str:
        return "-" if n_bytes != n_bytes else f"{n_bytes / 1e6:,.1f} MB"

    is_regression, n_repeats = table.attrs["task"] == "regression", table.attrs["repeats"]
    rows = [("", *table.index), ("Trees", *(f"{n:,}" for n in table.n_trees))]
    for label, work in (("Fit", "fit"), ("Predict", "predict")):
        rows.append((label, *(f"{own:,.3g} s" for own in table[f"{work}_seconds"])))
        if n_repeats > 1:
            rows.append(("  spread", *(f"{own:.0%}" for own in table[f"{work}_spread"])))
        rows.append(("  ratio", *map(ratio, table[f"{work}_ratio"])))
    for label, work in (("Memory to fit", "peak"), ("Model", "model")):
        rows.append((label, *map(size, table[f"{work}_bytes"])))
        rows.append(("  ratio", *map(ratio, table[f"{work}_ratio"])))
    name, form = ("R squared", ".4f") if is_regression else ("accuracy", ".2%")
    rows.append((f"Held-out {name}", *(format(own, form) for own in table.score)))
    method = (
        f"Medians of {counted(n_repeats, 'run')} on {counted(table.attrs['n_threads'], 'thread')}. "
        "A ratio is scikit-learn's figure over this one."
    )
    return "\n".join([aligned(rows), "", method, *table.attrs["notes"]])
