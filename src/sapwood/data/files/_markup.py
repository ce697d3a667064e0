"""What calamine does not tell of a workbook, from the XML in an .xlsx or OpenDocument file."""

import contextlib
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A formula's cell, whether it gives text, and its saved value.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c (?=[^>]*\br=.(\w+))(?=[^>]*\bt=.(str)\b)?[^>]*>\s*"
    rb"<(?:\w+:)?f(?:[^>]*/>|[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)


def _member(file: IO[bytes], name: str) -> bytes:
    """Empty if the workbook is of another kind."""
    with contextlib.suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(file).read(name)
    return b""


def _elements(markup: bytes, tag: str) -> list[ElementTree.Element]:
    try:
        return ElementTree.fromstring(markup).findall(f".//{{*}}{tag}") if markup else []
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not a whole workbook ({error})") from None


def _xlsx_page(file: IO[bytes], name: str) -> bytes:
    """A sheet's part is named by a relationship, whatever its place among the sheets."""
    sheets = _elements(_member(file, "xl/workbook.xml"), "sheet")
    attributes = next((sheet.attrib for sheet in sheets if sheet.get("name") == name), {})
    keys = [value for key, value in attributes.items() if key.endswith("}id")]
    for link in _elements(_member(file, "xl/_rels/workbook.xml.rels"), "Relationship"):
        if link.get("Id") in keys:
            path = posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))
            return _member(file, path.lstrip("/"))
    return b""


def _ods_cells(markup: bytes, name: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """With the row and column of each; of the first, where one is repeated."""
    tables = [table for table in _elements(markup, "table") if table.get(f"{_TABLE}name") == name]
    top = 0
    for row in tables[0].iter(f"{_TABLE}table-row") if tables else ():
        left = 0
        for cell in row:
            yield top, left, cell
            left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def farthest_cell(file: IO[bytes], sheets: list[str]) -> str:
    pages = b"".join(_xlsx_page(file, name) for name in sheets)
    return str(max(re.findall(rb'<c r="(\w+)"[^>]*[^/]>', pages), key=len, default=b"").decode())


def uncalculated_cells(file: IO[bytes], name: str) -> list[str]:
    """Programs that do not calculate save no value for a formula, or 0 and a request to do so."""
    if b":formula=" in (content := _member(file, "content.xml")):
        return [
            f"row {top + 1}, column {left + 1}"
            for top, left, cell in _ods_cells(content, name)
            if cell.get(f"{_TABLE}formula") and not len(cell) and "}value" not in str(cell.attrib)
        ]
    page = _xlsx_page(file, name)
    formulas = _FORMULA.findall(page) if re.search(rb"</(?:\w+:)?f>", page) else []
    is_requested = re.search(rb"fullCalcOnLoad=.(?:1|true)", _member(file, "xl/workbook.xml"))
    if is_requested and all(value == b"0" for _, _, value in formulas):
        return [cell.decode() for cell, _, _ in formulas]
    return [cell.decode() for cell, is_text, value in formulas if not value and not is_text]


def is_ods(file: IO[bytes]) -> bool:
    return b"opendocument" in _member(file, "mimetype")


def merged_in_ods(file: IO[bytes], name: str) -> list[_Range]:
    content, merged = _member(file, "content.xml"), []
    for top, left, cell in _ods_cells(content, name) if b"-spanned" in content else ():
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1)) or 1  # pandas writes 0 for 1
        width = int(cell.get(f"{_TABLE}number-columns-spanned", 1)) or 1
        if height * width > 1:
            merged.append(((top, left), (top + height - 1, left + width - 1)))
    return merged
