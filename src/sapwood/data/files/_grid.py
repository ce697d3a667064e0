"""Finds the table in a grid of cells that people made: under any title, and among empty rows."""

import statistics
from collections.abc import Sequence

from ..._util import counted, warn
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
    return sum(bool(cell.strip()) for cell in row)


def _find_top(head: Sequence[Record], has_header: bool) -> int:
    """The first record that is as much a part of the table as the others."""
    filled = [(index, row) for index, (_, row) in enumerate(head) if _n_filled(row)]
    length = statistics.mode(len(row) for _, row in reversed(filled))
    width = statistics.mode(filled_width(row) for _, row in reversed(filled))
    usual = sorted(_n_filled(row) for _, row in filled)[len(filled) // 2]
    for place, (index, row) in enumerate(filled):
        is_short = filled_width(row) < width
        full = next((cells for _, cells in filled[place:] if filled_width(cells) >= width), [])
        names_follow = not any(cell.strip().lstrip("-")[:1].isdigit() for cell in full)
        is_title = (
            (is_short and len(row) < length)
            or (has_header and _n_filled(row) == 1 < usual and (is_short or usual > 2))
            or (has_header and is_short and (2 * _n_filled(row) <= usual or names_follow))
        )
        if not is_title or place + 1 == len(filled):
            return index
    return 0


class Grid:
    """Made from a file's first records. `body` is where its rows start among them."""

    def __init__(
        self, head: Sequence[Record], dialect: Dialect, notes: list[str], separator: str | None
    ) -> None:
        self.dialect, self.notes, self.n_empty, self.first_empty = dialect, notes, 0, 0
        self.n_repeats, self.first_repeat, self.has_rows = 0, 0, False
        unit, least = "line" if separator else "row", dialect.header_line or 0
        if not any(_n_filled(row) for line, row in head if line >= least):
            raise ValueError("it has no rows")
        if least:
            top = next(i for i, (line, row) in enumerate(head) if line >= least and _n_filled(row))
        else:
            top = _find_top(head, dialect.header)
            if titles := [row for _, row in head[:top] if _n_filled(row)]:
                title = next(cell.strip() for cell in titles[0] if cell.strip())
                notes.append(
                    f"skipped {title!r} and all above {unit} {head[top][0]}; see --header-line"
                )
        self.body, self.header = top + dialect.header, [cell.strip() for cell in head[top][1]]
        if not dialect.header and not any(_n_filled(row) for _, row in head[:top]):
            self.body = 0  # the first rows may have every value missing
        # A row with a separator too many must not make a column of the trailing ones.
        widths = [filled_width(row) for _, row in head[top:] if len(row) <= len(self.header)]
        self.width = min(max(*widths, dialect.least_width), len(self.header))
        self.header = self.header[: self.width] if dialect.header else []
        names = [
            name or f"column {j + 1}" for j, name in enumerate(self.header or [""] * self.width)
        ]
        self.layout = Layout(names, {}, separator, unit, dialect.header and not least)

    def rows(self, records: Sequence[Record], *, is_last: bool) -> list[Record]:
        """Those that hold data, without trailing separators."""
        kept = []
        for line, row in records:
            if not (width := filled_width(row)):
                # In a single column, a quoted empty cell is how a missing value is written.
                is_row = bool(row) or self.width == 1
                if (is_row and self.dialect.keep_empty_rows) or (self.width == 1 and row == [""]):
                    kept.append((line, [""] * self.width))
                elif max(len(row), 1) >= self.width:
                    self.n_empty, self.first_empty = self.n_empty + 1, self.first_empty or line
            elif self.width > 1 and width <= self.width and self._is_header(row):
                self.n_repeats, self.first_repeat = self.n_repeats + 1, self.first_repeat or line
            else:
                kept.append((line, row[: max(self.width, width)]))
        while is_last and kept and self._is_footnote(kept, records):
            line, row = kept.pop()
            warn(f"Skipped {row[0]!r}, on {self.layout.unit} {line}, as a note under the table.")
        self.has_rows |= bool(kept)
        if is_last and self.n_repeats:
            more = f", and {counted(self.n_repeats - 1, 'more time')}" * (self.n_repeats > 1)
            self.notes.append(
                f"skipped the header again on {self.layout.unit} {self.first_repeat}{more}"
            )
        if is_last and self.n_empty:
            self.notes.append(
                f"skipped {counted(self.n_empty, 'empty row')}, from {self.layout.unit} "
                f"{self.first_empty}; see --keep-empty-rows"
            )
        return kept

    def _is_header(self, row: list[str]) -> bool:
        if not self.header or row[0].strip().removeprefix("\ufeff") != self.header[0]:
            return False
        return [cell.strip() for cell in row[1 : self.width]] == self.header[1:]

    def _is_footnote(self, kept: list[Record], records: Sequence[Record]) -> bool:
        """Rows of a single cell at the very end, with an empty row above them."""
        start = len(kept)
        while start and filled_width(kept[start - 1][1]) == 1 < self.width:
            start -= 1
        if start == len(kept) or not (start or self.has_rows):
            return False
        above = kept[start - 1][0] if start else 0
        return any(above < line < kept[start][0] for line, _ in records)
