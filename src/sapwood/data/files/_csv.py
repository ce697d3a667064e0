"""Text with a comma, semicolon, tab or bar between the cells.

Python's `csv` module says what a file means. A stretch of regular lines, where they would agree,
goes through Arrow's parser instead, which is many times faster.
"""

import csv
import io
import itertools
from collections.abc import Callable, Iterator
from typing import IO, Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ._grid import HEAD_ROWS, Grid, Record
from ._part import PART_CHARACTERS, Dialect, Part, composed
from ._stretches import Stretches

_SAMPLE_CHARACTERS = 20_000
_LAST_LINES = 10  # may hold notes


def _find_separator(lines: list[str]) -> str:
    ends = itertools.accumulate(map(len, lines))
    sample = "".join(lines[: max(sum(end < _SAMPLE_CHARACTERS for end in ends), 3)])
    found = clevercsv.Detector().detect(
        sample, delimiters=[",", ";", "\t", "|"], method="consistency"
    )
    if found is None:
        raise ValueError("its separator is unclear. Name it with --separator")
    return str(found.delimiter or ",")  # a single column has none


def _records(
    lines: list[str], more: Callable[[], str], separator: str, n_before: int
) -> list[Record]:
    """The records that start in `lines`. Any that the last one needs are taken from `more`."""

    def feed() -> Iterator[str]:
        yield from lines[:n_lines]
        while line := more():
            lines.append(composed(line))
            yield lines[-1]

    n_lines, records, done = len(lines), [], 0
    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        while done < n_lines:
            row = next(reader)
            if reader.line_num > done + 1 or (row and row[-1].endswith("\n")):
                # A stray quote would swallow the rows after it, so these must be exactly right.
                spanned = lines[done : reader.line_num]
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            records.append((n_before + done + 1, row if lines[done].strip(" \n") else []))
            done = reader.line_num
    except csv.Error as error:
        problem = "a cell that is too long, or " * ("limit" in str(error))
        raise ValueError(
            f"line {n_before + done + 1} opens {problem}a quote that is not properly closed"
        ) from None
    return records


def _regular(text: str, grid: Grid) -> list[Any] | None:
    """The columns, or None unless every line is a whole row of data."""
    separator = str(grid.layout.separator)
    if not separator.isascii() or text.startswith(' "'):
        return None
    if '"' in text and ' "' in text and any(f'{m} "' in text for m in (separator, "\n", " ")):
        return None  # Arrow takes a quote after a space for text
    encoded, first_line = text.encode(), text[: text.index("\n")]
    n_lines = int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n")))
    width = grid.width if '"' in first_line else max(first_line.count(separator) + 1, grid.width)
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(encoded),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(len(encoded), 1 << 30), use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = table.columns
    ends = (block[-1].as_py() for block in columns[-1].chunks if len(block))
    if len(table) != n_lines or any(cell.endswith("\n") for cell in ends):
        return None  # some quote is open at the end of a line
    if any(pc.any(pc.not_equal(column, "")).as_py() for column in columns[grid.width :]):
        return None
    for texts in ([""] * grid.width, grid.header):
        alike = True
        for column, expected in zip(columns, texts, strict=False):
            alike = pc.and_(alike, pc.equal(pc.utf8_trim(column, " \t\xa0\ufeff"), expected))
            if not pc.any(alike).as_py():
                break
        else:
            if texts:
                return None
    return list(columns[: grid.width])


def read_csv(file: IO[str], dialect: Dialect, notes: list[str]) -> Iterator[Part]:
    def quickly(text: str) -> tuple[int, list[Any] | None]:
        end = len(text)
        for _ in range(_LAST_LINES):
            end = text.rfind("\n", 0, max(end - 1, 0)) + 1
        return end, _regular(text[:end], grid) if end else None

    def part(records: list[Record], is_last: bool) -> Part:
        rows = grid.rows(records, is_last=is_last)
        return Part.of_rows(grid.layout, [row for _, row in rows], [line for line, _ in rows])

    n_skipped = (dialect.header_line or 1) - 1
    lines = list(
        map(composed, itertools.islice(iter(file.readline, ""), n_skipped, n_skipped + HEAD_ROWS))
    )
    if not "".join(lines).strip("\ufeff \t\n"):
        raise ValueError("it has no rows")
    lines[0] = lines[0].removeprefix("\ufeff")
    if "\0" in "".join(lines):
        raise ValueError(
            "it has NUL characters, which text does not. For UTF-16, give --encoding utf-16"
        )
    separator = dialect.separator or _find_separator(lines)
    records = _records(lines, file.readline, separator, n_skipped)
    grid, n_done = Grid(records, dialect, notes, separator), n_skipped + len(lines)
    # The last records always wait for the next part, since they may turn out to end the file.
    records = records[grid.body :]
    for text, (end, columns) in (stretches := Stretches(file, PART_CHARACTERS, quickly)):
        if columns:
            regular = Part(grid.layout, columns, n_done + 1 + np.arange(len(columns[0])))
            yield Part.join([part(records, False), regular])
            records, text, n_done = [], text[end:], n_done + len(regular.places)
        elif len(records) > HEAD_ROWS + _LAST_LINES:
            yield part(records[:-_LAST_LINES], False)
            records = records[-_LAST_LINES:]
        lines = io.StringIO(text, newline="\n").readlines()
        records += _records(lines, stretches.readline, separator, n_done)
        n_done += len(lines)
    yield part(records, True)
