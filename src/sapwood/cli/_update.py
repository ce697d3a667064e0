"""Teach a saved id5r model the rows of a file, or make it forget them."""

import argparse
import contextlib
import os

from .._atomic_write import is_replaceable
from .._util import counted
from ..models.storage.archive import MAGIC
from ._common import check_output, say
from ._output import add_json, as_json
from ._reading import FILE_HELP, add_dialect, read_labelled
from ._suffixes import check_model_name

EXAMPLES = [
    "sapwood update loans.sapwood withdrawn.csv --forget",
    "sapwood update loans.sapwood today.csv",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train --model id5r -o wrote")
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--forget", action="store_true", help="remove the rows; all must be held")
    parser.add_argument(
        "-o", "--output", metavar="MODEL", help="save here (default: replace MODEL)"
    )
    add_json(parser)
    add_dialect(parser)


def _holds_model(path: str) -> bool:
    if not is_replaceable(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def run(arguments: argparse.Namespace) -> None:
    from filelock import FileLock

    from ..estimators.incremental import ID5RClassifier

    output = arguments.output or arguments.model
    check_output(output, arguments.file)
    if output != arguments.model:
        check_model_name(output)
    # Were two updates to overlap, the second to finish would undo the first.
    lock = os.path.realpath(output) + ".lock"
    with FileLock(lock) if _holds_model(output) else contextlib.nullcontext():
        learner = ID5RClassifier.load(arguments.model)
        schema = learner._stream.reading_schema()
        rows, reader = read_labelled(arguments.file, schema, arguments, learning=True)
        if rows.weights is not None:
            raise ValueError(f"{reader.source} gives its rows weights, and id5r takes none.")
        (learner.forget if arguments.forget else learner.partial_fit)(rows.X, rows.y)
        learner.save(output)
    done = "forgot" if arguments.forget else "learned"
    say(f"{done} {counted(len(rows.y), 'row')}; the model now holds {learner.n_rows_:,}")
    if arguments.json:
        print(as_json({done: len(rows.y), "rows": learner.n_rows_}))
