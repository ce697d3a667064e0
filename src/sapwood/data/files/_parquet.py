"""Parquet, whose numbers and times stay as they are stored."""

import contextlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ._part import PART_CELLS, Layout, Part


def _kind(stored: Any) -> str:
    if pa.types.is_integer(stored) or pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        return "numeric"
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return "datetime"
    if pa.types.is_duration(stored) or pa.types.is_time(stored):
        return "duration"
    is_special = getattr(stored, "extension_name", None) not in (None, "arrow.uuid", "arrow.json")
    return f"of type {stored}" if is_special or pa.types.is_nested(stored) else "nominal"


def _text(cells: Any) -> Any:
    if getattr(cells.type, "extension_name", None) != "arrow.uuid":
        with contextlib.suppress(pa.ArrowInvalid):
            return cells.cast(pa.string())
    texts = [
        cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell and str(cell)
        for cell in cells.to_pylist()
    ]
    return pa.array(texts, pa.string())


def _plain(cells: Any) -> Any:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.string())
    if pa.types.is_date(cells.type):
        return cells.cast(pa.timestamp("us"))
    if pa.types.is_time(cells.type):
        return cells.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    return _text(cells) if _kind(cells.type) == "nominal" else cells


def read_parquet(file: IO[bytes]) -> Iterator[Part]:
    try:
        source = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        schema, n_done = source.schema_arrow, 0
        # pandas stores its index last, where it would be taken for the target.
        index = [
            n for n in (schema.pandas_metadata or {}).get("index_columns", []) if n in schema.names
        ]
        names = [name for name in index if not name.startswith("__index_level_")]
        names += [name for name in schema.names if name not in index]
        kinds = {field.name: _kind(field.type) for field in schema}
        layout = Layout(names, {name: kinds[name] for name in names}, unit="row")
        for batch in source.iter_batches(PART_CELLS // max(len(names), 1) + 1, columns=names):
            for name in names:
                if pa.types.is_dictionary(batch[name].type):
                    known = layout.declared[name] if n_done else []
                    listed = _text(batch[name].dictionary).to_pylist()
                    layout.declared[name] = list(dict.fromkeys([*known, *listed]))
            yield Part(
                layout, [_plain(batch[name]) for name in names], n_done + 1 + np.arange(len(batch))
            )
            n_done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is not Parquet that can be read ({error})") from None
