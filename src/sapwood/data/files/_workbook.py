"""One sheet of an Excel or OpenDocument workbook."""

import contextlib
import datetime as dt
import re
import zipfile
from typing import IO, Any

import python_calamine as calamine

from ..._util import name_some, option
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


def _markup(file: IO[bytes], member: str) -> str:
    """A part of an .xlsx file, for what calamine does not tell. Other workbooks have none."""
    with contextlib.suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(file).read(f"xl/{member}.xml").decode(errors="replace")
    return ""


def _choose_sheet(book: Any, wanted: str | None, notes: list[str]) -> Any:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is not None:
        if not (names := [s.name for s in sheets if s.name.casefold() == wanted.casefold()]):
            known = name_some([s.name for s in sheets])
            raise ValueError(f"it has no sheet {wanted!r}; it has {known}")
        return book.get_sheet_by_name(names[0])
    names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
    if not (shown := [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]):
        raise ValueError("it has no rows")
    # A cover or a page of notes is not a table.
    sheet = next((s for s in shown if s.height > 1 and s.width > 1), shown[0])
    if len(shown) > 1:
        known = name_some([s.name for s in shown])
        notes.append(f"read the sheet {sheet.name!r} of {known}; see {option('sheet')}")
    return sheet


def _read_sheet(file: IO[bytes], wanted: str | None, notes: list[str]) -> Any:
    book = None
    try:
        sheet = _choose_sheet(book := calamine.CalamineWorkbook.from_filelike(file), wanted, notes)
    except calamine.CalamineError as error:
        if book and "limit" in str(error):
            pages = (
                _markup(file, f"worksheets/sheet{k + 1}") for k in range(len(book.sheet_names))
            )
            far = max(re.findall(r'<c r="(\w+)"[^>]*[^/]>', "".join(pages)), key=len, default="")
            raise ValueError(f"its cell {far} is too far from the table. Delete it") from None
        raise ValueError(f"it is not a whole workbook ({error})") from None
    # Programs that do not calculate save no value for a formula, or 0 and a request to calculate.
    blank = "0?" if "fullCalcOnLoad" in _markup(file, "workbook") else ""
    page = _markup(file, f"worksheets/sheet{book.sheet_names.index(sheet.name) + 1}")
    formula = (
        rf'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v>{blank}</v>)?</c>'
    )
    if "<f" in page and (cells := re.findall(formula, page)):
        notes.append(
            f"found no saved value for the formula in {name_some(cells)}; save the workbook from "
            "a spreadsheet program"
        )
    return sheet


def read_workbook(file: IO[bytes], dialect: Dialect, notes: list[str]) -> Part:
    sheet = _read_sheet(file, dialect.sheet, notes)
    margin, rows = [""] * (sheet.start or (0, 0))[1], {}
    for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        # A stray space in a far cell makes a million empty rows, or thousands of empty columns.
        if number >= (dialect.header_line or 0) and cells.count("") < len(cells):
            row = margin + [_text(cell, dialect.decimal) if cell != "" else "" for cell in cells]
            if width := filled_width(row):
                rows[number] = row[:width]
    width, numbers = max(map(len, rows.values()), default=0), list(rows) or [1]
    records = [
        (n, (rows.get(n, []) + [""] * width)[:width]) for n in range(numbers[0], numbers[-1] + 1)
    ]
    grid = Grid(records[:HEAD_ROWS], dialect, notes, None)
    kept = dict(grid.rows(records[grid.body :], is_last=True))
    for number, row in kept.items():
        if len(row) > grid.width:
            raise ValueError(f"row {number} has {row[-1]!r} in a column with no name")
    # Only the first of merged cells has their value. One across the whole table is a heading.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top + 1 in kept and (n_cells := min(right + 1, grid.width) - left) in range(
            1, grid.width
        ):
            for number in filter(kept.__contains__, range(top + 1, bottom + 2)):
                kept[number][left : left + n_cells] = [kept[top + 1][left]] * n_cells
    return Part.of_records(grid.layout, list(kept.items()))
