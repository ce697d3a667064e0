"""Where results are written, and how text stays text in CSV."""

import argparse
import contextlib
import importlib
import json
import math
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._atomic_write import replace_file
from ._suffixes import compression

# A lone sign and a plain number are harmless.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!\d*[.,]?\d*(?:[eE][+-]?\d+)?\Z))")


def as_text(cell: Any) -> Any:
    """With a ' before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def add_json(parser: argparse.ArgumentParser, help: str = "print the result as JSON") -> None:
    parser.add_argument("--json", action="store_true", help=help)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, np.number):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(result: dict[str, Any] | list[Any]) -> str:
    return json.dumps(_finite(result), default=str)


@contextlib.contextmanager
def open_output(path: str | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is compressed if its name says so."""
    if path is None:
        yield sys.stdout.buffer
    elif module := compression(path):
        with replace_file(path) as file, importlib.import_module(module).open(file, "wb") as packed:
            yield packed
    else:
        with replace_file(path) as file:
            yield file
