"""Parquet and Feather, whose numbers, booleans and times stay as they are stored."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet

from ._part import PART_CELLS, Layout, Part


def _kind(stored: Any) -> str:
    if pa.types.is_integer(stored) or pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        return "numeric"
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return "datetime"
    if pa.types.is_duration(stored) or pa.types.is_time(stored):
        return "duration"
    if pa.types.is_boolean(stored):
        return "boolean"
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


def _open(file: Any, form: str) -> tuple[Any, Iterator[Any]]:
    """The schema and the batches of rows. INT96 times past 2262 would overflow as nanoseconds."""
    unit = {"coerce_int96_timestamp_unit": "us"}
    if form == "parquet":
        source = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, **unit)
        schema = source.schema_arrow
        return schema, source.iter_batches(PART_CELLS // max(len(schema), 1) + 1)
    if form == "feather":
        source = pyarrow.dataset.dataset(pyarrow.feather.read_table(file))
    else:
        parquet = pyarrow.dataset.ParquetFileFormat(**unit)
        source = pyarrow.dataset.dataset(file, format=parquet, partitioning="hive")
    return source.schema, source.to_batches(batch_size=PART_CELLS // max(len(source.schema), 1) + 1)


def read_arrow(file: Any, form: str) -> Iterator[Part]:
    """`form` is "parquet", "feather", or "folder" for a folder of Parquet files."""
    try:
        (schema, batches), n_done = _open(file, form), 0
        # The order of the frame that pandas wrote. It stores the index last, as a folder does its
        # partition keys, where they would be taken for the target.
        written = schema.pandas_metadata or {}
        index = [name for name in written.get("index_columns", []) if isinstance(name, str)]
        order = [*index, *(column["field_name"] for column in written.get("columns", []))]
        place = {name: j for j, name in enumerate(dict.fromkeys(order))}
        names = sorted(schema.names, key=lambda name: place.get(name, len(place)))
        names = [name for name in names if not name.startswith("__index_level_")]
        layout = Layout(names, {field.name: _kind(field.type) for field in schema}, unit="row")
        for batch in batches:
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
        what = "Feather" if form == "feather" else "Parquet"
        raise ValueError(f"it is not {what} that can be read ({error})") from None
