"""One sheet of an Excel or OpenDocument workbook."""

import datetime as dt
import re
from typing import IO, Any

import python_calamine as calamine

from ..._util import name_some
from ._grid import HEAD_ROWS, Grid, filled_width
from ._part import Dialect, Part, composed


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        if decimal:
            return text.replace(".", decimal)
        # The workbook knows that this point is no thousands mark, and a fourth decimal says so.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(abs(cell), dt.timedelta(minutes=1))
        sign = "-" * (cell < dt.timedelta())
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds.total_seconds():09.6f}"
    return composed(str(cell))


def _read_sheet(file: IO[bytes], wanted: str | None, notes: list[str]) -> list[list[Any]]:
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if wanted is not None:
            if not (names := [name for name in sheets if name.casefold() == wanted.casefold()]):
                raise ValueError(f"it has no sheet {wanted!r}; it has {name_some(sheets)}")
            return book.get_sheet_by_name(names[0]).to_python(skip_empty_area=False)
        hidden = {
            s.name for s in book.sheets_metadata if s.visible != calamine.SheetVisibleEnum.Visible
        }
        shown = [book.get_sheet_by_name(name) for name in sheets if name not in hidden]
    except calamine.CalamineError as error:
        raise ValueError(f"it is not a whole workbook ({error})") from None
    if not (shown := [sheet for sheet in shown if sheet.height]):
        return []
    # A cover or a page of notes is not a table.
    sheet = next((s for s in shown if s.height > 1 and s.width > 1), shown[0])
    if len(shown) > 1:
        notes.append(
            f"read the sheet {sheet.name!r} of {name_some([s.name for s in shown])}; see --sheet"
        )
    return sheet.to_python(skip_empty_area=False)


def read_workbook(file: IO[bytes], dialect: Dialect, notes: list[str]) -> Part:
    sheet = _read_sheet(file, dialect.sheet, notes)
    rows = [[_text(cell, dialect.decimal) for cell in row] for row in sheet]
    records = [
        (number, row) for number, row in enumerate(rows, 1) if number >= (dialect.header_line or 0)
    ]
    start = next((k for k, (_, row) in enumerate(records) if filled_width(row)), 0)
    grid = Grid(records[start : start + HEAD_ROWS], dialect, notes, None)
    kept = grid.rows(records[start + grid.body :], is_last=True)
    for number, row in kept:
        if len(row) > grid.width:
            raise ValueError(f"row {number} has {row[-1]!r} in a column with no name")
    return Part.of_rows(grid.layout, [row for _, row in kept], [number for number, _ in kept])
