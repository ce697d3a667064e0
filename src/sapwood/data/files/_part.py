"""What every format's reader is given, and what it yields."""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ..._util import Array, check_choice, check_flag, check_integer, name_some, option
from ..schema import DATE_ORDERS

FORMATS = ("csv", "excel", "parquet", "feather", "arff")
# About this much of a file is held at a time when predicting.
PART_CHARACTERS, _PART_CELLS = 1 << 21, 1 << 19
LONGEST_ROW = 1 << 24  # in characters. A few compressed kilobytes can hold an endless one.
TOO_LONG = f"has a row of more than {LONGEST_ROW:,} characters"


@dataclass(frozen=True)
class Dialect:
    """How a file is written, where that is not to be found out. See `read_table`."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: bool = True
    header_line: int | None = None
    missing_values: Collection[str] | None = None
    decimal: str | None = None
    date_order: str | None = None
    keep_empty_rows: bool = False
    keep_totals: bool = False
    # What the caller expects of the file.
    wanted: frozenset[str] = frozenset()  # names of columns, each `folded`
    likely_headerless: bool = False
    likely_encoding: str | None = None
    least_width: int = 0  # without a header, empty cells up to here are not trailing separators
    needs_every_row: bool = False  # empty ones too, unless they trail the table

    def __post_init__(self) -> None:
        check_choice("format", self.format, (None, *FORMATS))
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, *DATE_ORDERS))
        check_flag("header", self.header)
        check_flag("keep_empty_rows", self.keep_empty_rows)
        check_flag("keep_totals", self.keep_totals)
        if self.missing_values is not None:
            object.__setattr__(self, "missing_values", tuple(listed(self.missing_values)))
        if self.header_line is not None:
            check_integer("header_line", self.header_line, 1)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"The separator must be one character, not {self.separator!r}.")


@dataclass
class Layout:
    """What holds for a whole file."""

    names: list[str]
    # By column: a kind, "boolean", or the categories. A format that declares them
    # has its own mark for missing values, and its cells are taken as they are.
    declared: dict[str, str | list[Any]] = field(default_factory=dict)
    separator: str | None = None
    unit: str = "line"  # what a row's place is counted in
    has_header: bool = True
    has_row_names: bool = False  # as its first column
    vectors: dict[str, list[str]] = field(default_factory=dict)  # with their elements' columns

    def __post_init__(self) -> None:
        self.places = {name: j for j, name in enumerate(self.names)}
        if repeated := [name for j, name in enumerate(self.names) if self.places[name] != j]:
            advice = f". If it has no header, give {option('header', False)}"
            raise ValueError(
                f"more than one column is named {name_some(sorted(set(repeated)))}"
                + (advice if self.separator else "")
            )

    @functools.cached_property
    def spellings(self) -> dict[Hashable, str | None]:
        return by_likeness(self.names, folded)


@dataclass
class Part:
    """Some rows, as an Arrow array for each column: of text, or of numbers or times."""

    layout: Layout
    columns: Sequence[Any]
    places: Array
    weights: Array | None = None
    share: float | None = None  # about how much of the file has been read with it, if known

    def take(self, rows: Array) -> "Part":
        weights = None if self.weights is None else self.weights[rows]
        columns = [cells.take(rows) for cells in self.columns]
        return Part(self.layout, columns, self.places[rows], weights)

    @classmethod
    def of_records(cls, layout: Layout, records: Sequence[tuple[int, Sequence[Any]]]) -> "Part":
        """From rows of text, each with its place."""
        width, separator = len(layout.names), layout.separator
        for place, row in records:
            if len(row) != width:
                between = f" (with {option('separator', separator)})" if separator else ""
                raise ValueError(f"line {place} has {len(row)} values, not {width}{between}")
        by_column = itertools.chain.from_iterable(zip(*(row for _, row in records), strict=True))
        cells, n_rows = pa.array(list(by_column), pa.string()), len(records)
        columns = [cells.slice(j * n_rows, n_rows) for j in range(width)]
        return cls(layout, columns, np.array([place for place, _ in records], int))

    @classmethod
    def join(cls, parts: Sequence["Part"]) -> "Part":
        if len(parts) == 1:
            return parts[0]
        columns = list(map(end_to_end, zip(*(part.columns for part in parts), strict=True)))
        whole = cls(parts[0].layout, columns, np.concatenate([part.places for part in parts]))
        if any(part.weights is not None for part in parts):
            each = (np.ones(len(p.places)) if p.weights is None else p.weights for p in parts)
            whole.weights = np.concatenate(list(each))
        return whole


def rows_in_part(n_columns: int) -> int:
    return _PART_CELLS // max(n_columns, 1) + 1


def listed(given: Collection[str]) -> list[str]:
    """The distinct items, as text. A lone text is one item."""
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))


def by_likeness(texts: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, str | None]:
    """The text that has each key; None if several share it."""
    found: dict[Hashable, str | None] = {}
    for text in texts:
        own = key(text)
        found[own] = None if own in found else text
    return found


def end_to_end(columns: Sequence[Any]) -> Any:
    chunks = [chunk for cells in columns for chunk in getattr(cells, "chunks", [cells])]
    return pa.chunked_array(chunks, columns[0].type)


def folded(name: str) -> str:
    """What is left of a column's name whatever its letter case and spacing."""
    return " ".join(composed(name).casefold().split())


def composed(text: str) -> str:
    """Some systems save an accent apart from its letter, which looks the same and is not equal."""
    return unicodedata.normalize("NFC", text)
