"""Reads the labelled files that commands learn from or score by."""

import argparse
from typing import Any

from .._util import counted, name_some, warn
from ..data.schema import Schema
from ._common import add_dialect, dialect, listed, say

FILE_HELP = "CSV, ARFF or C4.5 .data; may be gzipped"
_FEWEST_NUMBERED_ROWS = 20


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    reading = add_dialect(parser)
    for option, effect in (
        ("--ignore", "leave these columns out"),
        ("--nominal", "read these columns as categories"),
        ("--numeric", "read these columns as numbers"),
    ):
        reading.add_argument(
            option, type=listed, action="extend", default=[], metavar="A,B", help=effect
        )


def read_training(path: str, arguments: argparse.Namespace) -> tuple[Any, Any]:
    from ..data.files import read_table

    X, y = read_table(
        path,
        arguments.target,
        ignore=arguments.ignore,
        nominal=arguments.nominal,
        numeric=arguments.numeric,
        **vars(dialect(arguments)),
    )
    X, y = _labelled(X, y, str(y.name))
    say(
        f"read {counted(len(X), 'row')} of {counted(X.shape[1], 'feature')}, with "
        f"{counted(int(X.isna().sum().sum()), 'missing cell')}; the target is {y.name!r}"
    )
    if numbering := [name for name in X if _numbers_rows(X[name])]:
        warn(
            f"{name_some(numbering)} looks like an identifier that numbers the rows; see --ignore."
        )
    return X, y


def read_held_out(
    path: str, schema: Schema, arguments: argparse.Namespace, *, learning: bool = False
) -> tuple[Any, Any]:
    """The labelled rows of another file, with each column read as in training."""
    from ..data.files._read import read_for_model

    X, y = read_for_model(path, schema, dialect(arguments), learning=learning)
    if y is None or y.isna().all():
        raise ValueError(f"{path!r} has no usable column {schema.target or 'y'!r} of labels.")
    return _labelled(X, y, schema.target or "label")


def _labelled(X: Any, y: Any, target: str) -> tuple[Any, Any]:
    if not (n_unlabelled := int(y.isna().sum())):
        return X, y
    say(f"dropped {counted(n_unlabelled, 'row')} with no {target!r}")
    return X[y.notna()], y.dropna()


def _numbers_rows(column: Any) -> bool:
    if column.dtype.kind != "i" or len(column) < _FEWEST_NUMBERED_ROWS or column.hasnans:
        return False
    return bool(int(column.max()) - int(column.min()) < 1.05 * len(column) and column.is_unique)
