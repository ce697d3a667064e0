"""Tables with a header row and a comma, semicolon, tab or bar between the cells."""

import csv
import io
import itertools

from ._source import TextTable

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 100


def _find_separator(text: str) -> str:
    lines = [line for line in itertools.islice(io.StringIO(text), _SAMPLE_LINES) if line.strip()]
    if not any(mark in line for line in lines for mark in _SEPARATORS):
        return ","  # a single column has no separator to find
    try:
        return csv.Sniffer().sniff("".join(lines), _SEPARATORS).delimiter
    except csv.Error:
        raise ValueError(
            "its lines differ in their number of cells, so the separator is unclear. "
            "Name it, such as --separator ','"
        ) from None


def read_csv(text: str, separator: str | None) -> TextTable:
    separator = separator or _find_separator(text)
    if len(separator) != 1:
        raise ValueError(f"the separator must be one character, not {separator!r}")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, lines, start = [], [], 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(row)
                lines.append(start)
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {start}: {error}; a quote may be left open") from None
    if rows and text.count('"') % 2 and "\n" in rows[-1][-1].rstrip():
        raise ValueError(f"line {lines[-1]} opens a quote that is never closed")

    # Lines of a single cell above a wider table are its title.
    first = next((i for i, row in enumerate(rows) if any(map(str.strip, row[1:]))), 0)
    if len(rows) < first + 2:
        raise ValueError("it has no rows under a header")
    header, rows, lines = rows[first], rows[first + 1 :], lines[first + 1 :]
    width = max(_filled_width(header), min(max(map(_filled_width, rows)), len(header)))
    rows = [row[:width] if _filled_width(row) <= width else row for row in rows]
    names = [name.strip() or f"column {j + 1}" for j, name in enumerate(header[:width])]
    return TextTable(names, rows, lines, decimal_comma=separator != ",")


def _filled_width(row: list[str]) -> int:
    """The row's length without trailing separators."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width
