"""Write a saved model's prediction for each row of a file."""

import argparse
import contextlib
import itertools
import sys
from typing import IO, TYPE_CHECKING

from ._answers import Answers, levels
from ._common import check_output, listed, load_single, say
from ._metrics import Score
from ._output import add_json, open_output
from ._reading import FILE_HELP, add_dialect, has_known_label, open_for, say_notes
from ._suffixes import OBJECTS, promised_format, suffix
from ._tables import ArrowWriter, JsonLinesWriter, JsonWriter, TableWriter, TextWriter

if TYPE_CHECKING:
    from ..data.files._for_model import Batch, ModelReader

EXAMPLES = [
    "sapwood predict loans.sapwood applicants.csv --probabilities --keep id",
    "zcat huge.csv.gz | sapwood predict loans.sapwood - -o answers.parquet",
]

_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "feather")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help=f"by its suffix, {', '.join(_FORMATS)}; may end in .gz, .bz2 or .xz "
        "(default: CSV on standard output)",
    )
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    parser.add_argument(
        "--shap", action="store_true", help="add what each feature contributes (Shapley values)"
    )
    parser.add_argument(
        "--quantiles",
        type=levels,
        default=[],
        metavar="A,B",
        help="add these, such as 0.05,0.5,0.95; the forest needs train --keep-targets",
    )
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
    parser.add_argument(
        "--match-input", action="store_true", help="write FILE's separator and decimal mark"
    )
    add_json(parser, "write an object for each row, one a line")
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ._decimal_marks import Remarker

    check_output(arguments.output, arguments.file, arguments.model)
    form = _output_format(arguments)
    model = load_single(arguments.model)
    schema, score = model.schema, Score(model.schema)
    answers = Answers(model, arguments.probabilities, arguments.quantiles, arguments.shap)
    reader = open_for(schema, arguments.file, arguments, model=model, every_row=True)
    batches = reader.batches(arguments.keep)
    first = next(batches)
    if taken := first.kept.keys() & {"prediction", *answers.names}:
        raise ValueError(f"Cannot keep {taken.pop()!r}: the output has a column of that name.")
    mark = _input_mark(reader, first) if arguments.match_input else "."
    remarker, is_scored = Remarker(mark), False
    is_shown = sys.stderr.isatty() and not (arguments.output is None and sys.stdout.isatty())
    with (
        open_output(arguments.output) as file,
        contextlib.closing(_writer(file, form, mark, reader, arguments)) as writer,
        tqdm(unit=" rows", unit_scale=True, delay=1, leave=False, disable=not is_shown) as progress,
    ):
        for X, y, _, kept in itertools.chain([first], batches):
            is_scored = is_scored or (y is not None and has_known_label(y, schema))
            if answers.has_decimals:
                found = reader.conventions()["decimal"]
                kept = {name: remarker.rewrite(name, own, found) for name, own in kept.items()}
            for rows, columns in answers.slices(X, writer.slice_cells):
                writer.write({**columns, **{name: own[rows] for name, own in kept.items()}})
                progress.update(len(columns["prediction"]))
                if y is not None:
                    score.add(y.iloc[rows], columns["prediction"])
    say_notes(reader.notes)
    if is_scored and score.n_rows:
        say(score.line("This file's"))


def _output_format(arguments: argparse.Namespace) -> str:
    path = arguments.output
    promised = promised_format(path)
    if promised not in (None, *_FORMATS) or suffix(path) in OBJECTS:
        raise ValueError(
            f"predict does not write {suffix(path)}. End the output's name in one of "
            f".{', .'.join(_FORMATS)}."
        )
    if arguments.json and promised not in (None, "json", "jsonl"):
        raise ValueError(f"--json does not go with the name {path!r}.")
    form = "jsonl" if arguments.json else promised or "csv"
    if arguments.match_input and form not in ("csv", "tsv"):
        raise ValueError(f"--match-input is for CSV, and does not apply to {form}.")
    return form


def _input_mark(reader: "ModelReader", batch: "Batch") -> str:
    """As the features show it, or else the kept columns, or else the separator."""
    from ._decimal_marks import shown_marks

    if mark := reader.conventions()["decimal"]:
        return str(mark)
    if (batch.X.select_dtypes(["float32", "float64"]) % 1 > 0).any(axis=None):
        return "."
    if len(shown := shown_marks(batch.kept.values())) == 1:
        return shown.pop()
    return "," if reader.layout.separator == ";" else "."


def _writer(
    file: IO[bytes], form: str, mark: str, reader: "ModelReader", arguments: argparse.Namespace
) -> TableWriter:
    if form in ("parquet", "feather"):
        return ArrowWriter(file, form, reader.layout.declared)
    if form in ("json", "jsonl"):
        return JsonWriter(file) if form == "json" else JsonLinesWriter(file)
    separator = reader.layout.separator if arguments.match_input else None
    usual = ";" if mark == "," else ","
    return TextWriter(file, "\t" if form == "tsv" else separator or usual, mark, raw=arguments.raw)
