"""One sheet of an Excel or OpenDocument workbook."""

import datetime as dt
import functools
import itertools
import re
from typing import IO, Any

from ..._util import name_some, option
from ._grid import HEAD_ROWS, Grid, Record, filled_width, find_top
from ._markup import farthest_cell, is_ods, merged_in_ods, uncalculated_cells
from ._part import Dialect, Part, composed, folded

try:
    import python_calamine as calamine
except ImportError as error:
    raise ImportError(
        f"Reading a workbook needs python-calamine, which cannot be loaded ({error}). Install it "
        "again, or save the sheet as CSV."
    ) from error


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        if decimal:
            return text.replace(".", decimal)
        # The workbook knows that this point is no thousands mark, and a fourth decimal says so.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(abs(cell), dt.timedelta(minutes=1))
        sign = "-" if cell < dt.timedelta() else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds.total_seconds():09.6f}"
    return composed(str(cell))


def _records(sheet: Any, dialect: Dialect, most: int | None = None) -> list[Record]:
    """From the first row that has a cell to the last, or to the `most`th of the sheet."""
    margin, rows = [""] * (sheet.start or (0, 0))[1], {}
    for number, cells in enumerate(itertools.islice(sheet.iter_rows(), most), 1):
        # A stray space in a far cell makes a million empty rows, or thousands of empty columns.
        if number >= (dialect.header_line or 0) and cells.count("") < len(cells):
            row = margin + [_text(cell, dialect.decimal) if cell != "" else "" for cell in cells]
            if width := filled_width(row):
                rows[number] = row[:width]
    width, numbers = max(map(len, rows.values()), default=0), list(rows) or [1]
    return [
        (n, (rows.get(n, []) + [""] * width)[:width]) for n in range(numbers[0], numbers[-1] + 1)
    ]


def _promise(sheet: Any, dialect: Dialect) -> tuple[int, bool]:
    """How many wanted columns it has, and whether it is a table rather than a cover or notes."""
    head = _records(sheet, dialect, HEAD_ROWS)
    header = head[find_top(head, True)][1] if head[0][1] else []
    n_wanted = len(dialect.wanted.intersection(map(folded, header)))
    return n_wanted, sheet.height > 1 and sheet.width > 1


def _choose_sheet(book: Any, dialect: Dialect, notes: list[str], *, merges: bool) -> Any:
    load = functools.partial(book.get_sheet_by_name, load_merged_cells=merges)
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if (wanted := dialect.sheet) is not None:
        if not (names := [s.name for s in sheets if s.name.casefold() == wanted.casefold()]):
            known = name_some([s.name for s in sheets])
            raise ValueError(f"it has no sheet {wanted!r}; it has {known}")
        return load(names[0])
    names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
    if not (shown := [sheet for sheet in map(load, names) if sheet.height]):
        raise ValueError("it has no rows")
    sheet = max(shown, key=lambda sheet: _promise(sheet, dialect))
    if len(shown) > 1:
        known = name_some([s.name for s in shown])
        notes.append(f"read the sheet {sheet.name!r} of {known}; see {option('sheet')}")
    return sheet


def _read_sheet(file: IO[bytes], dialect: Dialect, notes: list[str]) -> Any:
    book = None
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(book, dialect, notes, merges=not is_ods(file))
    except calamine.CalamineError as error:
        if book and "limit" in str(error):
            far = farthest_cell(file, book.sheet_names)
            raise ValueError(f"its cell {far} is too far from the table. Delete it") from None
        raise ValueError(f"it is not a whole workbook ({error})") from None
    if not sheet.height:
        raise ValueError("it has no rows")
    if cells := uncalculated_cells(file, sheet.name):
        raise ValueError(
            f"it has no saved value for the formula in {name_some(cells)}. Open the workbook in a "
            "spreadsheet program, and save it"
        )
    return sheet


def read_workbook(file: IO[bytes], dialect: Dialect, notes: list[str]) -> Part:
    records = _records(sheet := _read_sheet(file, dialect, notes), dialect)
    grid = Grid(records[:HEAD_ROWS], dialect, notes, None)
    kept = dict(grid.rows(records[grid.body :], is_last=True))
    for number, row in kept.items():
        if len(row) > grid.width:
            raise ValueError(f"row {number} has {row[-1]!r} in a column with no name")
    # Only the first of merged cells has their value. One across the whole table is a heading.
    merged = merged_in_ods(file, sheet.name) if is_ods(file) else sheet.merged_cell_ranges
    for (top, left), (bottom, right) in merged:
        n_cells = min(right + 1, grid.width) - left
        if top + 1 not in kept or not 0 < n_cells < grid.width:
            continue
        value = kept[top + 1][left]
        for number in filter(kept.__contains__, range(top + 1, min(bottom, records[-1][0]) + 2)):
            if number > top + 1 and kept[number][left]:
                break  # pandas writes spans that reach too far in OpenDocument
            kept[number][left : left + n_cells] = [value] * n_cells
    return Part.of_records(grid.layout, list(kept.items()))
