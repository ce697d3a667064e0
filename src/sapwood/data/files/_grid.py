"""Finds the table in a grid of cells that people made: under any title, and among empty rows."""

import math
import statistics
from collections.abc import Sequence

from ..._util import DataWarning, counted, option, warn
from ._header import is_data
from ._part import Dialect, Layout

HEAD_ROWS = 100

Record = tuple[int, list[str]]  # its line, and its cells


def filled_width(row: Sequence[str]) -> int:
    """The row's length without trailing separators."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _n_filled(row: Sequence[str]) -> int:
    return len(list(filter(None, map(str.strip, row))))


def _starts_as_number(cell: str) -> bool:
    return cell.strip().lstrip("-")[:1].isdigit()


def _has_row_names(rows: list[list[str]]) -> bool:
    """R writes no name above its row names, which leaves the header a cell short, like a title."""
    names, *body = rows
    if len(names) < 2 or {len(row) for row in body if row} != {len(names) + 1} or not body[0]:
        return False
    labels, *columns = zip(*filter(None, body), strict=True)
    has_digits = [list(map(_starts_as_number, cells)) for cells in (labels, *columns)]
    is_data = any(first for first, *_ in has_digits)
    is_header = any(not first and any(rest) for first, *rest in has_digits) or any(
        first not in rest and len(set(rest)) < len(rest) / 4 for first, *rest in columns
    )
    is_named = all(name and not name[0].isdigit() for name in names) and any(columns[-1])
    return is_named and len(set(labels)) == len(labels) and (is_data or not is_header)


def find_top(head: Sequence[Record], has_header: bool) -> int:
    """The first record that is as much a part of the table as the others."""
    counts = [_n_filled(row) for _, row in head]
    filled = [(index, row) for index, (_, row) in enumerate(head) if counts[index]]
    length = statistics.mode(len(row) for _, row in reversed(filled))
    width = statistics.mode(filled_width(row) for _, row in reversed(filled))
    usual = sorted(filter(None, counts))[len(filled) // 2]
    for place, (index, row) in enumerate(filled):
        is_short = filled_width(row) < width
        full = next((cells for _, cells in filled[place:] if filled_width(cells) >= width), [])
        names_follow = is_short and not any(map(_starts_as_number, full))
        is_lone_cell = counts[index] == 1 and usual > 1 and (is_short or usual > 2)
        is_sparse = is_short and (2 * counts[index] <= usual or names_follow)
        is_title = (is_short and len(row) < length) or (has_header and (is_lone_cell or is_sparse))
        if not is_title or place + 1 == len(filled):
            return index
    return 0


class Grid:
    """Made from a file's first records. `body` is where its rows start among them."""

    def __init__(
        self, head: Sequence[Record], dialect: Dialect, notes: list[str], separator: str | None
    ) -> None:
        self.dialect, self.notes, self.has_rows = dialect, notes, False
        self.empty, self.repeats = list[int](), list[int]()  # the lines of skipped rows and headers
        unit, least = "line" if separator else "row", dialect.header_line or 0
        if not any(_n_filled(row) for line, row in head if line >= least):
            raise ValueError("it has no rows")
        has_header = dialect.header
        has_row_names = has_header and _has_row_names([row for _, row in head])
        if has_row_names:
            top, head = 0, [(head[0][0], ["", *head[0][1]]), *head[1:]]
            notes.append("took the first cell of each row for its name, as R writes it")
        elif least:
            top = next(i for i, (line, row) in enumerate(head) if line >= least and _n_filled(row))
        else:
            top = find_top(head, has_header)
            if has_header and is_data([row for _, row in head[top:]], dialect):
                has_header, top = False, find_top(head, False)
                notes.append(
                    f"found no header, as {unit} {head[top][0]} looks like data, so the columns "
                    f"are numbered; if it is one, give {option('header_line', head[top][0])}"
                )
            if titles := [row for _, row in head[:top] if _n_filled(row)]:
                title = next(cell.strip() for cell in titles[0] if cell.strip())
                above = f"all above {unit} {head[top][0]}"
                notes.append(f"skipped {title!r} and {above}; see {option('header_line')}")
        self.body = top + 1 if has_header else top
        self.header = [cell.strip() for cell in head[top][1]]
        if not has_header and not any(_n_filled(row) for _, row in head[:top]):
            self.body = 0  # the first rows may have every value missing
        # A row with a separator too many must not make a column of the trailing ones.
        widths = [filled_width(row) for _, row in head[top:] if len(row) <= len(self.header)]
        self.width = min(max(*widths, 0 if has_header else dialect.least_width), len(self.header))
        self.header = self.header[: self.width] if has_header else []
        written = self.header or [""] * self.width
        names = [name or f"column {j + 1}" for j, name in enumerate(written)]
        self.layout = Layout(names, {}, separator, unit, has_header, has_row_names)

    def rows(self, records: Sequence[Record], *, is_last: bool) -> list[Record]:
        """Those that hold data, without trailing separators."""
        kept, empty, unit = [], [], self.layout.unit
        for line, row in records:
            if not (width := filled_width(row)):
                # In a single column, a quoted empty cell is how a missing value is written.
                is_row = bool(row) or self.width == 1
                if (is_row and self.dialect.keep_empty_rows) or (self.width == 1 and row == [""]):
                    kept.append((line, [""] * self.width))
                elif max(len(row), 1) >= self.width:
                    empty.append(line)
            elif self.width > 1 and width <= self.width and self._is_header(row):
                self.repeats.append(line)
            else:
                kept.append((line, row[: max(self.width, width)]))
        while is_last and kept and self._is_footnote(kept, records):
            line, row = kept.pop()
            warn(f"Skipped {row[0]!r}, on {unit} {line}, as a note under the table.", DataWarning)
        if self.dialect.needs_every_row:
            end = max((line for line, _ in kept), default=0) if is_last else math.inf
            kept = sorted(kept + [(line, [""] * self.width) for line in empty if line < end])
            empty = [line for line in empty if line > end]
        self.empty += empty
        self.has_rows |= bool(kept)
        if is_last and (lines := self.repeats):
            more = f", and {counted(len(lines) - 1, 'more time')}" if len(lines) > 1 else ""
            self.notes.append(f"skipped the header again on {unit} {lines[0]}{more}")
        if is_last and (lines := self.empty):
            skipped = f"{counted(len(lines), 'empty row')}, from {unit} {lines[0]}"
            self.notes.append(f"skipped {skipped}; see {option('keep_empty_rows')}")
        return kept

    def _is_header(self, row: list[str]) -> bool:
        if not self.header or row[0].strip().removeprefix("\ufeff") != self.header[0]:
            return False
        return [cell.strip() for cell in row[1 : self.width]] == self.header[1:]

    def _is_footnote(self, kept: list[Record], records: Sequence[Record]) -> bool:
        """Rows of a single cell at the very end, with an empty row above them."""
        start = len(kept)
        while start and self.width > 1 and filled_width(kept[start - 1][1]) == 1:
            start -= 1
        if start == len(kept) or not (start or self.has_rows):
            return False
        above = kept[start - 1][0] if start else 0
        return any(above < line < kept[start][0] for line, _ in records)
