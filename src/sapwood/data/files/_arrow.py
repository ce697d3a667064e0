"""Parquet and Feather, whose numbers, booleans and times stay as they are stored."""

import contextlib
import itertools
import re
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet

from ._part import Layout, Part, rows_in_part
from ._vectors import spread, vector_size

_FEWEST_ROWS = 256  # in a part
_BUFFER_BYTES = 1 << 20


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


def _open_folder(folder: Path, parquet: Any) -> tuple[Any, list[str]]:
    """With every part's columns, in types that hold them all; and its partition keys, as text."""
    around = [folder, *folder.resolve().parents]
    if any((place / "_delta_log").is_dir() for place in around) or any(folder.rglob("_delta_log")):
        raise ValueError(
            "it is a Delta table, whose files also hold deleted rows. Export its live rows, as "
            "with deltalake.DeltaTable(path).to_pandas().to_parquet('table.parquet')"
        )
    parts = list(pyarrow.dataset.dataset(folder, format=parquet).get_fragments())
    if not parts:
        raise ValueError("it has no Parquet files")
    try:
        schemas = [part.physical_schema for part in parts]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise ValueError(f"its files disagree on a column's type ({error})") from None
    paths = (Path(part.path).relative_to(folder).as_posix() for part in parts)
    found = (urllib.parse.unquote(key) for p in paths for key in re.findall("([^/=]+)=[^/]*/", p))
    keys = [key for key in dict.fromkeys(found) if key not in stored.names]
    texts = pa.schema([(key, pa.string()) for key in keys])
    schema = pa.schema([*stored, *texts], stored.metadata)
    hive = pyarrow.dataset.partitioning(texts, flavor="hive")
    return pyarrow.dataset.dataset(folder, schema, parquet, partitioning=hive), keys


def scan(dataset: Any, n_rows: int) -> Iterator[Any]:
    """A dataset's batches. Given all its files at once, Arrow reads far ahead of a slow reader."""
    options = {"batch_size": n_rows, "batch_readahead": 1, "use_threads": False}
    if isinstance(getattr(dataset, "format", None), pyarrow.dataset.ParquetFileFormat):
        options["fragment_scan_options"] = pyarrow.dataset.ParquetFragmentScanOptions(
            use_buffered_stream=True, buffer_size=_BUFFER_BYTES, pre_buffer=False
        )
    yield from dataset.to_batches(fragment_readahead=1, **options)


def _open(file: Any, form: str) -> tuple[Any, Iterator[Any], list[str], int]:
    """The schema, the batches of rows, any partition keys, and the number of rows."""
    unit = {"coerce_int96_timestamp_unit": "us"}  # as nanoseconds, times past 2262 would overflow
    if form == "parquet":
        source = pyarrow.parquet.ParquetFile(
            file, buffer_size=_BUFFER_BYTES, pre_buffer=False, **unit
        )
        schema = source.schema_arrow
        return schema, source.iter_batches(rows_in_part(len(schema))), [], source.metadata.num_rows
    if form == "feather":
        source, keys = pyarrow.dataset.dataset(pyarrow.feather.read_table(file)), list[str]()
    else:
        source, keys = _open_folder(Path(file), pyarrow.dataset.ParquetFileFormat(**unit))
    batches = scan(source, rows_in_part(len(source.schema)))
    return source.schema, batches, keys, source.count_rows()


def _lay_out(schema: Any, first: Any, keys: list[str]) -> Layout:
    """`first` is the first batch. Partition keys declare no kind, and are read as CSV's cells."""
    # The order of the frame that pandas wrote. It stores the index last, as a folder does its
    # partition keys, where they would be taken for the target.
    written = schema.pandas_metadata or {}
    index = [name for name in written.get("index_columns", []) if isinstance(name, str)]
    order = [*index, *(column["field_name"] for column in written.get("columns", []))]
    place = {name: j for j, name in enumerate(dict.fromkeys(order))}
    names = sorted(schema.names, key=lambda name: place.get(name, len(place)))
    names = [name for name in names if not name.startswith("__index_level_")]
    layout = Layout(names, {f.name: _kind(f.type) for f in schema if f.name not in keys})
    for name in names:
        if size := vector_size(first[name]):
            layout.vectors[name] = [f"{name}[{k}]" for k in range(size)]
            layout.declared |= dict.fromkeys(layout.vectors[name], "numeric")
    names = [own for name in names for own in (name, *layout.vectors.get(name, ()))]
    return Layout(names, layout.declared, unit="row", vectors=layout.vectors)


def _part(batch: Any, layout: Layout, n_done: int) -> Part:
    columns = {}
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_dictionary(cells.type):
            levels = cells.dictionary.drop_null()
            is_typed = _kind(levels.type) in ("numeric", "boolean")
            listed = (levels if is_typed else _text(levels)).to_pylist()
            known = layout.declared[name] if n_done else []
            layout.declared[name] = list(dict.fromkeys([*known, *listed]))
        columns[name] = _plain(cells)
        if elements := layout.vectors.get(name):
            columns.update(zip(elements, spread(cells, name, len(elements)), strict=True))
    places = n_done + 1 + np.arange(len(batch))
    return Part(layout, [columns[name] for name in layout.names], places)


def read_arrow(file: Any, form: str) -> Iterator[Part]:
    """`form` is "parquet", "feather", or "folder" for a folder of Parquet files."""
    try:
        schema, batches, keys, n_rows = _open(file, form)
        if (first := next(filter(len, batches), None)) is None:
            return
        layout, n_done = _lay_out(schema, first, keys), 0
        step = max(rows_in_part(len(layout.names)), _FEWEST_ROWS)  # vectors widen it
        for batch in itertools.chain([first], batches):
            for start in range(0, len(batch), step):
                part = _part(batch.slice(start, step), layout, n_done + start)
                part.share = int(part.places[-1]) / n_rows
                yield part
            n_done += len(batch)
    except (pa.ArrowException, OSError) as error:
        # Decompressors and threads report a lack of memory in their own words.
        if isinstance(error, MemoryError) or re.search("(?i)alloc|memory|launch", str(error)):
            raise MemoryError from None
        what = "Feather" if form == "feather" else "Parquet"
        raise ValueError(f"it is not {what} that can be read ({error})") from None
