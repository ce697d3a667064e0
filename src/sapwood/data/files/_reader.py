"""A file's parts as converted columns, and what has been learned of its conventions."""

import contextlib
import contextvars
import difflib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._progress import progress
from ..._util import Array, DataWarning, PathLike, name_some, option, warn
from ..cells import MISSING_VALUES
from ..memory import UNCHECKED_BYTES, TooLarge, check_reading
from ._column import FileColumn
from ._column_groups import group_columns
from ._formats import read_parts
from ._numbers import contain, matches
from ._part import Dialect, Layout, Part, folded
from ._source import STANDARD_INPUT

_T = TypeVar("_T")


def on_threads(work: Callable[[Any], _T], items: Iterable[Any]) -> list[_T]:
    """As many as Arrow uses."""
    context = contextvars.copy_context()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def _converted_bytes(cells: Any) -> int:
    """What a column takes as it was read, and again as numbers or objects."""
    return int(cells.nbytes) + len(cells) * (8 if pa.types.is_string(cells.type) else 4)


class Reader:
    """Evidence of a decimal mark or an order of dates holds for the rest of its column."""

    layout: Layout
    _expected_mark: str | None = None

    def __init__(self, path: PathLike, dialect: Dialect) -> None:
        self.path, self.dialect, self.notes = path, dialect, list[str]()
        name = os.fspath(path)
        self.source = "standard input" if name == STANDARD_INPUT else repr(name)
        self._marks: dict[str, str] = {}
        self._shown_marks: set[str] = set()
        self._orders: dict[str, str] = {}
        self._assumed_point = ""  # a column that was read with one before any mark had shown

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"Cannot read {self.source}: {error}.") from None
        except TooLarge:
            raise
        except MemoryError:
            raise MemoryError(f"Cannot read {self.source}: it is too large for memory.") from None

    def parts(self) -> Iterator[Part]:
        n_rows = 0
        with progress("Reading", None, "row", patient=True) as advance:
            for part in read_parts(self.path, self.dialect, self.notes):
                self.layout, n_rows = part.layout, n_rows + len(part.places)
                advance(len(part.places))
                if len(part.places):
                    yield part
        if not n_rows:
            raise ValueError("it has no rows")

    def joined(self, parts: Iterable[Part]) -> Part:
        """All the parts as one. The first few show whether that can fit in memory."""
        held, n_bytes, is_checked = [], 0, False
        for part in parts:
            held.append(part)
            if not is_checked and part.share and part.share < 1:
                n_bytes += sum(_converted_bytes(cells) for cells in part.columns)
                if is_checked := n_bytes > UNCHECKED_BYTES:
                    check_reading(self.source, n_bytes / part.share, len(part.columns))
        return Part.join(held)

    def warn_of_notes(self) -> None:
        for note in self.notes:
            warn(f"Reading {self.source}, sapwood {note}.", DataWarning)

    def conventions(self) -> dict[str, Any]:
        """The fields of a `Schema` that say how this file was written."""
        given = self.dialect
        return {
            "missing_values": given.missing_values,
            "date_order": given.date_order,
            "encoding": given.encoding,
            "decimal": given.decimal or ("," if "," in self._shown_marks else None),
        }

    def markers(self) -> set[str]:
        if self.dialect.missing_values is None:
            return set() if self.layout.declared else {"", *MISSING_VALUES}
        return {*self.dialect.missing_values, *([] if self.layout.declared else [""])}

    def columns(
        self, part: Part, wanted: Mapping[str, tuple[Any, ...]], alone: Collection[str] = ()
    ) -> list[FileColumn]:
        """`wanted` has, for each name, the texts that are known not to mark a missing value."""

        def read(names: list[str]) -> FileColumn:
            own = sorted(markers.difference(wanted[names[0]]))
            column = FileColumn(part, names, own)
            respelled = column.respelled_markers(dots=self.dialect.missing_values is None)
            more = [text for text in respelled if text not in wanted[names[0]]]
            return FileColumn(part, names, own + more) if more else column

        markers = self.markers()
        keys = {name: name if name in alone else self._marks.get(name, 0) for name in wanted}
        return on_threads(read, group_columns(part, keys, markers))

    def weigh(self, part: Part, cells: Any, y: Any, name: str) -> Array:
        """The weights of the rows, from a column's numbers. A row with no label needs none."""
        weights = pd.Series(cells).to_numpy(float, na_value=np.nan)
        is_bad = ~(np.isfinite(weights) & (weights >= 0))
        if y is not None and (is_bad := is_bad & y.notna().to_numpy()).any():
            place = f"{self.layout.unit} {part.places[is_bad.argmax()]}"
            raise ValueError(f"the weight {name!r} in {place} is missing, negative or infinite")
        return weights if part.weights is None else weights * part.weights

    def match(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs in case or spacing."""
        if name in self.layout.places:
            return name
        spellings = self.layout.spellings
        return spellings.get(folded(name)) or spellings.get(f"column {name}")

    def find(self, name: str) -> str:
        if (found := self.match(name)) is not None:
            return found
        names = {other.casefold(): other for other in self.layout.names}
        close = difflib.get_close_matches(name.casefold(), names, 1)
        hint = f"it has {name_some(names.values())}"
        if close and self.layout.has_header:
            hint = f"the closest is {names[close[0]]!r}"
        raise ValueError(f"it has no column {name!r}; {hint}")

    def learn(self, kinds: dict[FileColumn, str]) -> None:
        """Take in what these columns show, before any of them is converted."""
        for column, kind in kinds.items():
            if kind == "numeric" and column.name not in self._marks and len(column.marks) == 1:
                if column.marks == "," and self._assumed_point:
                    column.refuse(
                        contain(column.texts, ","),
                        f"has a decimal comma, but {self._assumed_point!r} has been read with a "
                        f"point. Give {option('decimal', ',')}",
                    )
                self._marks |= dict.fromkeys(column.names, column.marks)
                self._shown_marks.add(column.marks)
            elif kind == "datetime" and column.date_order:
                self._orders.setdefault(column.name, column.date_order)

    def convert(self, column: FileColumn, kind: str) -> Any:
        if kind == "numeric":
            return column.numbers(self._mark(column))
        if kind == "datetime":
            shown = set(self._orders.values())
            found = self._orders.get(column.name) or (shown.pop() if len(shown) == 1 else None)
            if found:
                self._orders[column.name] = found
            return column.dates(self.dialect.date_order, found)
        if kind == "boolean":
            return column.booleans()
        return column.durations() if kind == "duration" else column.categories()

    def _mark(self, column: FileColumn) -> str:
        if column.declared is not None:
            return "."
        separator, shown = self.layout.separator, self._shown_marks
        if self.dialect.decimal:
            return self.dialect.decimal
        if separator == "," and self._marks.get(column.name) == "," and "." in shown:
            problem = "has a decimal comma, and other columns a point"
            column.refuse(contain(column.texts, ","), problem, "nominal")
        if column.name in self._marks or not column.marks:
            return self._marks.get(column.name) or ("," if shown == {","} else ".")
        grouped = contain(column.texts, ",")
        point, comma = option("decimal", "."), option("decimal", ",")
        ambiguous = f"could have a thousands mark or a decimal one. Give {point} or {comma}"
        if self._expected_mark == "," and not shown:
            column.refuse(contain(column.texts, "[.,]"), ambiguous)
        # A workbook's stored numbers do not show how its text cells were typed.
        is_unshown = (separator == "," and not shown) or (separator is None and shown == {"."})
        if is_unshown and grouped.any():
            example = column.texts[int(grouped.argmax())].as_py()
            warn(
                f"In column {column.name!r}, {example!r} is read with a thousands mark. "
                f"If it has decimals, give {comma}.",
                DataWarning,
            )
        elif shown == {","}:
            # Programs write 1,71, or else give every number three decimals.
            if matches(column.texts, r"-?[1-9]\d{0,2}").any():
                column.refuse(grouped, ambiguous)
        elif len(shown) != 1:
            # 1.200 is plain enough, unless the file has signs of decimal commas.
            is_plain = separator != ";" and not shown
            column.refuse(grouped if is_plain else contain(column.texts, "[.,]"), ambiguous)
        if not shown:
            self._assumed_point = column.name
        self._marks |= dict.fromkeys(column.names, next(iter(shown)) if len(shown) == 1 else ".")
        return self._marks[column.name]
