"""Tables with a header row and a comma, semicolon, tab or bar between the cells."""

import csv

from ..._util import counted, warn
from ._source import TextTable

# Likeliest first, for a header with several: a comma is often part of a name, and a tab never.
_SEPARATORS = "\t;,|"
_TITLE_LINES = 20


def _find_separator(lines: list[str]) -> str:
    """Only the header is looked at, because cells can hold anything."""
    for line in lines[:_TITLE_LINES]:
        if line.strip() and any(mark in line for mark in _SEPARATORS):
            sniffer = csv.Sniffer()
            sniffer.preferred = list(_SEPARATORS)
            try:
                return sniffer.sniff(line.rstrip("\n"), _SEPARATORS).delimiter
            except csv.Error:
                raise ValueError("its separator is unclear. Name it with --separator") from None
    return ","  # a single column has none


def _records(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each record and the line that it starts on. Blank lines are not records."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records, done = [], 0
    try:
        for row in reader:
            if reader.line_num > done + 1:
                # A stray quote would swallow the rows after it, so these must be exactly right.
                spanned = lines[done : reader.line_num]
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            if len(row) > 1 or lines[done].strip():
                records.append((done + 1, row))
            done = reader.line_num
    except csv.Error:
        raise ValueError(f"line {done + 1} opens a quote that is not properly closed") from None
    return records


def read_csv(text: str, separator: str | None, *, keep_empty_rows: bool) -> TextTable:
    lines = [line + "\n" for line in text.split("\n")]
    separator = separator or _find_separator(lines)
    if len(separator) != 1:
        raise ValueError(f"the separator must be one character, not {separator!r}")
    records = _records(lines, separator)
    widths = [_filled_width(row) for _, row in records]
    filled = [index for index, width in enumerate(widths) if width]
    # Lines of a single cell above a wider table are its title.
    first = next((index for index in filled if widths[index] > 1), filled[0] if filled else 0)
    if not filled or filled[-1] == first:
        raise ValueError("it has no rows under a header")
    header = records[first][1]
    width = min(max(widths), len(header))
    kept = [index for index in range(first + 1, filled[-1] + 1) if widths[index] or keep_empty_rows]
    if empty := [records[index][0] for index in kept if not widths[index]]:
        warn(
            f"Kept {counted(len(empty), 'row')} with all cells empty, the first on line "
            f"{empty[0]}, so that predictions line up with the rows."
        )
    rows = [
        records[index][1][: max(width, widths[index])] if widths[index] else [""] * width
        for index in kept
    ]
    names = [name.strip() or f"column {j + 1}" for j, name in enumerate(header[:width])]
    return TextTable(names, rows, [records[index][0] for index in kept], separator=separator)


def _filled_width(row: list[str]) -> int:
    """The row's length without trailing separators."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width
