"""Options and messages that several commands share."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array, check_writable, counted
from ..data.schema import Schema
from ..models.loading import load
from ..models.rule_list import RuleList

if TYPE_CHECKING:
    from ..data.files._read import Dialect


def say(message: str) -> None:
    """One line on standard error, whatever text from a file the message quotes."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"sapwood: {line}", file=sys.stderr)


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def add_dialect(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    group.add_argument("--separator", metavar="CHAR", help=r"between cells; \t for a tab")
    group.add_argument(
        "--missing-values",
        type=listed,
        metavar="A,B",
        help="what marks a missing cell, besides an empty one (default: ?, NA, NaN and the like)",
    )
    return group


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("--tree", type=int, metavar="N", help="only this tree of a forest, from 0")


def chosen_model(arguments: argparse.Namespace) -> Any:
    model = load(arguments.model)
    if arguments.tree is None:
        return model
    if isinstance(model, RuleList):
        raise ValueError("--tree is for a forest, and this model is a list of rules.")
    if not 0 <= arguments.tree < len(trees := model._members()):
        raise ValueError(f"--tree must be from 0 to {len(trees) - 1}.")
    return trees[arguments.tree]


def dialect(arguments: argparse.Namespace) -> "Dialect":
    from ..data.files._read import Dialect

    separator = "\t" if arguments.separator == r"\t" else arguments.separator
    return Dialect(arguments.encoding, separator, arguments.missing_values)


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    from ..data.files._read import companions

    if output is None:
        return
    check_writable(output)
    given = [Path(path) for path in inputs if path]
    for path in given + [other for named in given for other in companions(named)]:
        if path.is_file() and os.path.isfile(output) and path.samefile(output):
            raise ValueError(f"Writing {output!r} would replace the input. Choose another name.")


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def error_line(kind: str, truth: Any, predicted: Array, schema: Schema) -> str:
    """Over the rows that have a label."""
    labelled = truth.notna().to_numpy()
    if not (n_rows := int(labelled.sum())):
        return f"{kind} error: unknown, as there are no rows to score"
    truth, predicted, rows = truth[labelled], predicted[labelled], counted(n_rows, "row")
    if schema._regression:
        truth = truth.to_numpy(float)
        squared = float(np.mean((truth - predicted) ** 2))
        fit = f"; R squared {1 - squared / truth.var():.4f}" if truth.var() else ""
        return f"{kind} error: {squared**0.5:.6g} (root mean square over {rows}{fit})"
    n_errors = int((truth.to_numpy(object) != predicted.astype(object)).sum())
    return (
        f"{kind} error: {n_errors / n_rows:.2%} ({counted(n_errors, 'error')} in "
        f"{rows}; accuracy {1 - n_errors / n_rows:.2%})"
    )
