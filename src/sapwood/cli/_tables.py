"""Writes a table a slice at a time, as delimited text, JSON, Parquet or Feather."""

import abc
import csv
import io
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from .._util import Array
from ._output import as_json, as_text

Columns = Mapping[str, Array | list[Any]]


def _listed(cells: Array | list[Any]) -> list[Any]:
    return list(cells.tolist()) if isinstance(cells, np.ndarray) else cells


class TableWriter(abc.ABC):
    slice_cells = 1 << 18  # how many to give `write` at once

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._is_started = file, False

    def write(self, columns: Columns) -> None:
        self._write(columns)
        self._is_started = True

    def close(self) -> None:  # noqa: B027
        """Write what ends the table. The file stays open."""

    @abc.abstractmethod
    def _write(self, columns: Columns) -> None: ...


class TextWriter(TableWriter):
    def __init__(self, file: IO[bytes], separator: str, decimal: str, *, raw: bool) -> None:
        super().__init__(file)
        self._separator, self._decimal, self._raw = separator, decimal, raw

    def _write(self, columns: Columns) -> None:
        cells = [self._shown(name, _listed(own)) for name, own in columns.items()]
        text = self._joined(cells, csv.QUOTE_MINIMAL)
        # Some versions of `csv` do not quote a cell for a carriage return alone.
        self._file.write((self._joined(cells, csv.QUOTE_ALL) if "\r" in text else text).encode())

    def _shown(self, name: str, cells: list[Any]) -> list[Any]:
        if not self._is_started:
            cells = [name, *cells]
        if not self._raw:
            texts = {cell for cell in cells if isinstance(cell, str)}
            if changed := {cell: safe for cell in texts if (safe := as_text(cell)) is not cell}:
                cells = [changed.get(c, c) if isinstance(c, str) else c for c in cells]
        if self._decimal == ",":
            cells = [str(c).replace(".", ",") if isinstance(c, float) else c for c in cells]
        return cells

    def _joined(self, columns: list[list[Any]], quoting: Any) -> str:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._separator, lineterminator="\n", quoting=quoting)
        writer.writerows(zip(*columns, strict=True))
        return text.getvalue()


def _objects(columns: Columns) -> list[str]:
    rows = zip(*map(_listed, columns.values()), strict=True)
    return [as_json(dict(zip(columns, row, strict=True))) for row in rows]


class JsonLinesWriter(TableWriter):
    def _write(self, columns: Columns) -> None:
        self._file.write("".join(line + "\n" for line in _objects(columns)).encode())


class JsonWriter(TableWriter):
    def _write(self, columns: Columns) -> None:
        start = ",\n" if self._is_started else "[\n"
        self._file.write((start + ",\n".join(_objects(columns))).encode())

    def close(self) -> None:
        if self._is_started:
            self._file.write(b"\n]\n")


class ArrowWriter(TableWriter):
    """The first slice gives the types; `declared` has the kinds of columns that are empty there."""

    # Parquet holds a record in memory for each column of each slice, so slices must be few.
    slice_cells = 1 << 23

    def __init__(self, file: IO[bytes], form: str, declared: Mapping[str, Any]) -> None:
        super().__init__(file)
        self._form, self._declared = form, declared

    def _write(self, columns: Columns) -> None:
        import pyarrow as pa
        import pyarrow.parquet

        if not self._is_started:
            self._schema = pa.schema({name: self._type(name, own) for name, own in columns.items()})
            start = pyarrow.parquet.ParquetWriter if self._form == "parquet" else pa.ipc.new_file
            self._writer = start(self._file, self._schema)
        arrays = list(map(_stored, columns.values(), self._schema.types))
        self._writer.write_table(pa.Table.from_arrays(arrays, schema=self._schema))

    def _type(self, name: str, cells: Array | list[Any]) -> Any:
        import pandas as pd
        import pyarrow as pa

        first = next((cell for cell in cells if cell is not None), None)
        if first is None:
            kinds = {
                "numeric": pa.float64(),
                "boolean": pa.bool_(),
                "datetime": pa.timestamp("us"),
                "duration": pa.duration("us"),
            }
            return kinds.get(str(self._declared.get(name)), pa.string())
        if isinstance(first, pd.Timestamp | pd.Timedelta):  # Arrow would drop their nanoseconds
            return pa.array(pd.Series([first])).type
        try:
            return pa.array(cells).type
        except OverflowError:
            return pa.string()

    def close(self) -> None:
        if self._is_started:
            self._writer.close()


def _stored(cells: Array | list[Any], kind: Any) -> Any:
    import pyarrow as pa

    if kind == pa.string():
        cells = [None if cell is None else str(cell) for cell in _listed(cells)]
    try:
        return pa.array(cells, kind)
    except (OverflowError, pa.ArrowException) as error:
        raise ValueError(
            f"A column began as {kind}, and later cells do not fit ({error}). Write CSV instead."
        ) from None
