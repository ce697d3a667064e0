"""Where results are written, and how text stays text in CSV."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

from .._util import replace_file

# A lone sign and a plain number are harmless.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!\d*\.?\d*\Z))")


def as_text(cell: Any) -> Any:
    """With a ' before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


@contextlib.contextmanager
def open_output(path: str | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    else:
        with replace_file(path) as file:
            yield file
