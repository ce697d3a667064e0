"""Text with a comma, semicolon, tab, bar or spaces between the cells.

Python's `csv` module says what a file means. A stretch of regular lines, where they would agree,
goes through Arrow's parser instead, which is many times faster.
"""

import collections
import contextlib
import csv
import io
import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._util import option
from ._grid import HEAD_ROWS, Grid, Record, filled_width
from ._part import LONGEST_ROW, PART_CHARACTERS, TOO_LONG, Dialect, Part, composed, folded

_SEPARATORS = "\t;|,"  # on a tie, the one that is rarer inside cells
_ODD_CELL = re.compile(r'[\t;|"]|\D,|,\D|,\d*,')  # has a separator, other than a decimal comma
_LINED_UP = re.compile(r"\d  +-?\d")
_MOST_ROW_LINES = 1 << 20
_SAMPLE_CHARACTERS = 20_000
_LAST_LINES = 10  # may hold notes
_LIMIT_LOCK = threading.Lock()


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    """Lifts the `csv` module's limit on a cell's length, which the whole process shares."""
    with _LIMIT_LOCK:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(limit)


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").rstrip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str], wanted: frozenset[str]) -> str:
    """The one that gives the most rows of one length, and then the fewest odd-looking cells."""
    ends = itertools.accumulate(map(len, lines))
    sample = lines[: max(sum(end < _SAMPLE_CHARACTERS for end in ends), 3)]

    def evenness(separator: str) -> tuple[float, float]:
        rows = [row for row in _split(sample, separator) if row]
        lengths = collections.Counter(len(row) for row in rows if len(row) > 1)
        n_even = max(lengths.values(), default=0)
        if n_even < min(len(rows) / 2, 2):
            return 0, separator == ","  # a single column
        is_odd = [bool(_ODD_CELL.search(cell)) for row in rows for cell in row[:50]]
        return n_even / len(rows), -sum(is_odd) / max(len(is_odd), 1)

    text, first = "".join(sample), next(filter(str.strip, lines))
    with _long_cells():
        best = max((s for s in _SEPARATORS if s == "," or s in text), key=evenness)
        if len(first.split()) < 2 or folded(first.replace('"', "")) in wanted:
            return best
        # Cells often have spaces, so these separate only where nothing else does as well.
        share, tidiness = evenness(" ")
        if tidiness < 0 or share < 0.75 or re.search(r",\s|\s,", text):
            return best
        if "\t" in text:
            is_better = sum(bool(_LINED_UP.search(line)) for line in sample) > len(sample) / 2
        else:
            is_better = share > evenness(best)[0]
        return " " if is_better else best


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    with contextlib.suppress(csv.Error):
        return next(_split(lines, separator, strict=True), None) is not None
    return False


def _records(
    lines: list[str], more: Callable[[], str], separator: str, n_before: int
) -> list[Record]:
    """The records of `lines`, which `more` adds to if they end inside a quote."""

    def feed() -> Iterator[str]:
        n_characters = 0
        while True:
            if len(fed) == len(lines):
                lines.extend(_lines(more()))
            if len(fed) == len(lines):
                return
            line = lines[len(fed)]
            if '\\"' in line and not _is_well_quoted([line], separator):  # as Spark writes them
                doubled = re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else m[1], line)
                line = doubled if _is_well_quoted([doubled], separator) else line
            n_characters = len(line) + (n_characters if len(fed) > done else 0)
            if n_characters > LONGEST_ROW or len(fed) - done > _MOST_ROW_LINES:
                raise ValueError(
                    f"line {n_before + done + 1} opens a quote that is not closed, or it {TOO_LONG}"
                )
            fed.append(line)
            yield line

    fed, records = list[str](), []
    reader = _split(feed(), separator)
    with _long_cells():
        while (done := len(fed)) < len(lines):
            row, own = next(reader), fed[done:]
            # A stray quote would swallow the rows after it, so these must be exactly right.
            is_open = len(own) > 1 or (row and row[-1].endswith("\n"))
            if is_open and not _is_well_quoted(own, separator):
                raise ValueError(
                    f"line {n_before + done + 1} opens a quote that is not properly closed"
                )
            records.append((n_before + done + 1, row if own[0].strip(" \n") else []))
    return records


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _regular(text: str, grid: Grid) -> list[Any] | None:
    """The columns, or None unless every line is a whole row of data."""
    separator = str(grid.layout.separator)
    if not text or not separator.isascii() or text.startswith(' "'):
        return None
    if separator == " " and any(odd in f"\n{text}" for odd in ("  ", "\n ", " \n", "\t")):
        return None  # Arrow finds a cell between any two spaces
    # To look for one character is far quicker than for two, so that goes first.
    odd_quotes = [f'{separator} "', '\n "', '  "'] if " " in text and ' "' in text else []
    if any(odd in text for odd in odd_quotes + ['\\"'] * ("\\" in text)):
        return None  # Arrow takes a quote after a space for text, and knows no backslash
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
    if _has_row(columns, [""] * grid.width) or (grid.header and _has_row(columns, grid.header)):
        return None
    return list(columns[: grid.width])


def _has_row(columns: list[Any], texts: list[str]) -> bool:
    alike = True
    for column, expected in zip(columns, texts, strict=False):
        alike = pc.and_(alike, pc.equal(pc.utf8_trim(column, " \t\xa0\ufeff"), expected))
        if not pc.any(alike).as_py():
            return False
    return True


def _stretches(file: IO[str], grid: Grid) -> Iterator[tuple[str, int, Future[list[Any] | None]]]:
    """Stretches of whole lines, with where their last lines start, and `_regular` of the others.

    Threads parse the next few stretches meanwhile.
    """
    n_threads, ahead = min(pa.cpu_count(), 4), []  # the thread that reads cannot feed more
    with ThreadPoolExecutor(n_threads) as pool:
        while text := composed(file.read(PART_CHARACTERS) + file.readline()):
            end = len(text)
            for _ in range(_LAST_LINES):
                end = text.rfind("\n", 0, max(end - 1, 0)) + 1
            ahead.append((text, end, pool.submit(_regular, text[:end], grid)))
            if len(ahead) > n_threads:
                yield ahead.pop(0)
        yield from ahead


def read_csv(file: IO[str], dialect: Dialect, notes: list[str]) -> Iterator[Part]:
    def part(records: list[Record], is_last: bool) -> Part:
        return Part.of_records(grid.layout, grid.rows(records, is_last=is_last))

    n_skipped = (dialect.header_line or 1) - 1
    head = itertools.islice(iter(file.readline, ""), n_skipped, n_skipped + HEAD_ROWS)
    lines = _lines(text := composed("".join(head)).removeprefix("\ufeff"))
    if not text.strip():
        raise ValueError("it has no rows")
    if "\0" in text:
        raise ValueError(
            "it is not text, as it has NUL characters. For UTF-16 or UTF-32, name it with "
            f"{option('encoding')}: utf-16-le, utf-16-be, utf-32-le or utf-32-be"
        )
    separator = dialect.separator or _find_separator(lines, dialect.wanted)
    if separator == " " and not dialect.separator:
        notes.append(f"took spaces for what separates the columns; see {option('separator')}")
    records = _records(lines, lambda: composed(file.readline()), separator, n_skipped)
    grid, n_done = Grid(records, dialect, notes, separator), n_skipped + len(lines)
    # The last records always wait for the next part, since they may turn out to end the file.
    records = records[grid.body :]
    for text, end, parsed in (stretches := _stretches(file, grid)):
        if columns := parsed.result():
            regular = Part(grid.layout, columns, n_done + 1 + np.arange(len(columns[0])))
            yield Part.join([part(records, False), regular])
            records, text, n_done = [], text[end:], n_done + len(regular.places)
        elif len(records) > HEAD_ROWS + _LAST_LINES and filled_width(records[-_LAST_LINES - 1][1]):
            yield part(records[:-_LAST_LINES], False)
            records = records[-_LAST_LINES:]
        lines = _lines(text)
        records += _records(lines, lambda: next(stretches, [""])[0], separator, n_done)
        n_done += len(lines)
    yield part(records, True)
