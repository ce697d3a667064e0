"""Options and messages that several commands share."""

import argparse
import contextlib
import csv
import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from .._util import check_writable
from ..models.loading import load
from ..models.multi_output import MultiOutput
from ..models.rule_list import RuleList


def say(message: str) -> None:
    """One line on standard error, whatever text from a file the message quotes."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"sapwood: {line}", file=sys.stderr)


def listed(text: str) -> list[str]:
    """Between commas; a name that has one goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("--tree", type=int, metavar="N", help="only this tree of a forest, from 0")


def load_single(path: str) -> Any:
    """A saved model that has one output."""
    if isinstance(model := load(path), MultiOutput):
        raise ValueError(
            f"{path!r} has {len(model.outputs)} outputs, and this command takes one. In Python, "
            "sapwood.load(path).outputs has a model for each, which you can save."
        )
    return model


def chosen_model(arguments: argparse.Namespace, *, several: bool = False) -> Any:
    """With `several`, a whole model may have several outputs."""
    if several and arguments.tree is None:
        return load(arguments.model)
    model = load_single(arguments.model)
    if arguments.tree is None:
        return model
    if isinstance(model, RuleList):
        raise ValueError("--tree is for a forest, and this model is a list of rules.")
    if not 0 <= arguments.tree < len(trees := model._members()):
        raise ValueError(f"--tree must be from 0 to {len(trees) - 1}.")
    return trees[arguments.tree]


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    from ..data.files._formats import companions

    if inputs.count("-") > 1:
        raise ValueError("Only one file can be standard input.")
    if output is None:
        return
    check_writable(output)
    given = [Path(path) for path in inputs if path]
    places = [Path(os.path.realpath(place)) for place in (output, Path(output).parent)]
    for folder in filter(Path.is_dir, given):
        if any(place.is_relative_to(os.path.realpath(folder)) for place in places):
            raise ValueError(
                f"{output!r} is inside the input folder {str(folder)!r}. Choose another place."
            )
    paths = given + [other for named in given for other in companions(named)]
    files = [path.stat() for path in paths if path.is_file()]
    if "-" in inputs:
        with contextlib.suppress(OSError):  # it may have no descriptor
            files.append(os.fstat(sys.stdin.fileno()))
    if os.path.isfile(output) and any(os.path.samestat(own, os.stat(output)) for own in files):
        raise ValueError(f"Writing {output!r} would replace the input. Choose another name.")


def aligned(rows: Sequence[Sequence[str]], words: Collection[int] = (0,)) -> str:
    """A table with the columns of `words` to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust if k in words else str.rjust for k in range(len(widths))]
    return "\n".join(
        "  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True)).rstrip()
        for row in rows
    )
