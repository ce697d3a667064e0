"""Write a saved model's prediction for each row of a file, as CSV."""

import argparse
import csv
import io
import sys
from typing import Any

from ..models.loading import load
from ._common import check_output, listed, say
from ._output import add_json, as_json, as_text, open_output
from ._reading import FILE_HELP, add_dialect, open_for, say_notes
from ._score import Score

EXAMPLES = [
    "sapwood predict loans.sapwood applicants.csv --probabilities --keep id",
    "zcat huge.csv.gz | sapwood predict loans.sapwood - -o answers.csv",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-o", "--output", metavar="CSV", help="default: standard output")
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    parser.add_argument(
        "--keep",
        type=listed,
        action="extend",
        default=[],
        metavar="A,B",
        help="add these columns of FILE",
    )
    parser.add_argument(
        "--raw", action="store_true", help="put no ' before text that looks like a formula"
    )
    add_json(parser, "write an object for each row, one a line")
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    check_output(arguments.output, arguments.file, arguments.model)
    model = load(arguments.model)
    schema, score = model.schema, Score(model.schema)
    if arguments.probabilities and schema._regression:
        raise ValueError("A regression model has no probabilities.")
    reader, classes = open_for(schema, arguments.file, arguments), schema.classes.tolist()
    is_shown = sys.stderr.isatty() and not (arguments.output is None and sys.stdout.isatty())
    with (
        open_output(arguments.output) as file,
        tqdm(unit=" rows", unit_scale=True, delay=1, leave=False, disable=not is_shown) as progress,
    ):
        for number, (X, y, _, kept) in enumerate(reader.batches(arguments.keep)):
            outputs = model._probabilities(schema.encode(X), -1)
            columns = {"prediction": (answers := model._answers(outputs)).tolist()}
            if arguments.probabilities:
                columns |= {
                    f"p({c})": own for c, own in zip(classes, outputs.T.tolist(), strict=True)
                }
            if taken := columns.keys() & kept.keys():
                raise ValueError(
                    f"Cannot keep {taken.pop()!r}: the output has a column of that name."
                )
            file.write(_format(columns | kept, arguments, header=not number).encode())
            progress.update(len(X))
            if y is not None:
                score.add(y, answers)
    say_notes(reader.notes)
    if score.n_rows:
        say(score.line("This file's"))


def _format(columns: dict[str, list[Any]], arguments: argparse.Namespace, *, header: bool) -> str:
    if arguments.json:
        rows = zip(*columns.values(), strict=True)
        return "".join(as_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    cells = [[name] * header + own for name, own in columns.items()]
    shown = cells if arguments.raw else list(map(_as_texts, cells))
    text = _as_csv(shown, csv.QUOTE_MINIMAL)
    # Some versions of `csv` do not quote a cell for a carriage return alone.
    return _as_csv(shown, csv.QUOTE_ALL) if "\r" in text else text


def _as_csv(columns: list[list[Any]], quoting: Any) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows(zip(*columns, strict=True))
    return text.getvalue()


def _as_texts(cells: list[Any]) -> list[Any]:
    texts = {cell for cell in cells if isinstance(cell, str)}
    changed = {cell: safe for cell in texts if (safe := as_text(cell)) is not cell}
    return [changed.get(c, c) if isinstance(c, str) else c for c in cells] if changed else cells
