"""What every format's reader starts from and ends with."""

import collections
import gzip
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..._util import name_some


@dataclass
class TextTable:
    """A file's cells as written, and what the file itself says about its columns."""

    names: list[str]
    rows: Sequence[Sequence[str | None]]
    lines: Sequence[int]  # where each row is in the file
    # By column: "numeric", "nominal", "datetime", or the declared categories.
    declared: dict[str, str | list[str]] = field(default_factory=dict)
    separator: str | None = None  # of CSV

    def __post_init__(self) -> None:
        counts = collections.Counter(self.names)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"more than one column is named {name_some(repeated)}")
        for row, line in zip(self.rows, self.lines, strict=True):
            if len(row) != len(self.names):
                between = f" (with --separator {self.separator!r})" if self.separator else ""
                raise ValueError(
                    f"line {line} has {len(row)} values, not {len(self.names)}{between}"
                )


def composed(text: str) -> str:
    """Some systems save an accent apart from its letter, which looks the same and is not equal."""
    return unicodedata.normalize("NFC", text)


def read_text(path: Path, encoding: str) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            text = file.read().removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeError:
        text = "\0"
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"it is not a whole gzip file ({error})") from None
    if "\0" in text:
        raise ValueError(
            f"it is not {encoding} text. If it is a text file, name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16"
        )
    return composed(text)
