"""The saved format, which docs/format.md describes. It holds data only: no pickle, no code."""

import contextlib
import dataclasses
import hashlib
import io
import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from ..._atomic_write import patiently
from ..._util import Array, PathLike
from ...data.labels import sort_classes
from ...data.schema import DATE_ORDERS, KINDS, Schema

MAGIC = b"\x89sapwood"
VERSION = 4  # that files are written in. Every earlier one is read too.
# NumPy pads every string of an array to the longest, so longer classes are held as objects.
WIDEST_LABEL = 100

_PREFIX = struct.Struct("<8sIQ")  # magic, version, length of the header
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_HASHED_BYTES = 1 << 20  # at a time
_TYPES = ("|i1", "<i2", "<i4", "<f8")
_OUTPUT_KEYS = ("classes", "class_type", "class_order", "target")
# What the schema of an earlier format means by lacking these keys.
_BEFORE_FORMAT_4 = {"encoding": None, "tidies_text": False}
_CLASS_TYPES = {"str": str, "object": object} | {
    np.dtype(code).name: np.dtype(code) for code in "?bhiqBHIQefd"
}


class Contents(NamedTuple):
    settings: dict[str, Any]
    schema: Schema
    arrays: Mapping[str, Sequence[Array]]  # each in parts, such as one for each tree

    def parts(self, name: str, *, real: bool = False) -> Sequence[Array]:
        if not real and any(part.dtype.kind == "f" for part in self.arrays[name]):
            raise ValueError(f"the {name} array has the wrong type")
        return self.arrays[name]


def write(contents: Contents, file: IO[bytes]) -> None:
    """A part at a time, so that it takes next to no memory."""
    settings, schema, arrays = contents
    types = {
        field: np.result_type(*{part.dtype for part in parts}).newbyteorder("<")
        for field, parts in arrays.items()
    }
    described = {
        field: {"type": types[field].str, "lengths": [len(part) for part in parts]}
        for field, parts in arrays.items()
    }
    header = {"model": settings, "schema": _describe(schema), "arrays": described}
    text = json.dumps(header).encode("ascii")
    start = _PREFIX.pack(MAGIC, VERSION, len(text)) + text
    checksum = hashlib.sha256(start)
    file.write(start)
    for field, parts in arrays.items():
        for part in parts:
            block = np.ascontiguousarray(part, types[field]).view(np.uint8).data
            checksum.update(block)
            file.write(block)
    file.write(checksum.digest())


def pack(contents: Contents) -> bytes:
    write(contents, file := io.BytesIO())
    return file.getvalue()


@contextlib.contextmanager
def open_saved(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that can seek. A pipe is read whole, unless it starts as another kind of file does."""
    with patiently(lambda: open(path, "rb")) as file:
        if file.seekable():
            yield file
        else:
            start = file.read(len(MAGIC))
            yield io.BytesIO(start + file.read() if start == MAGIC else start)


def check_envelope(file: IO[bytes]) -> None:
    prefix = file.read(_PREFIX.size)
    if not prefix.startswith(MAGIC):
        raise ValueError("is not a sapwood model")
    if (n_hashed := _size_before_checksum(file)) < _PREFIX.size:
        raise ValueError("is damaged: it is cut short")
    version = _PREFIX.unpack(prefix)[1]
    if version > VERSION:
        raise ValueError(
            f"has format version {version}, and this sapwood reads up to {VERSION}. Upgrade sapwood"
        )
    checksum = hashlib.sha256()
    for start in range(0, n_hashed, _HASHED_BYTES):
        checksum.update(file.read(min(n_hashed - start, _HASHED_BYTES)))
    if checksum.digest() != file.read():
        raise ValueError("is damaged or cut short: its checksum does not match")
    if version < 1:
        raise ValueError("is damaged: there is no format version 0")


def _size_before_checksum(file: IO[bytes]) -> int:
    """It leaves the file at its start."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size - _CHECKSUM_SIZE


def read(file: IO[bytes]) -> Contents:
    """What `write` wrote, after `check_envelope`. The arrays are yet to be validated."""
    n_left = _size_before_checksum(file) - _PREFIX.size
    _, _, header_size = _PREFIX.unpack(file.read(_PREFIX.size))
    header = json.loads(file.read(min(header_size, n_left)))
    n_left, arrays = n_left - header_size, {}
    for field, described in dict(header["arrays"]).items():
        dtype, lengths = described["type"], described["lengths"]
        if dtype not in _TYPES:
            raise ValueError(f"the {field} array has the wrong type")
        if not all(type(length) is int and length >= 0 for length in lengths):
            raise ValueError(f"the {field} array has the wrong length")
        item_size = np.dtype(dtype).itemsize
        if (n_left := n_left - sum(lengths) * item_size) < 0:
            raise ValueError(f"the {field} array is longer than the file")
        arrays[field] = [np.frombuffer(file.read(n * item_size), dtype, n).copy() for n in lengths]
    if n_left:
        raise ValueError("the arrays do not fill the file")
    return Contents(dict(header["model"]), _rebuild(header["schema"]), arrays)


def _describe(schema: Schema) -> dict[str, Any]:
    dtype = schema.classes.dtype
    return {
        "feature_names": schema.feature_names,
        "kinds": schema.kinds,
        "categories": schema.categories,
        "classes": schema.classes.tolist(),
        "class_type": "str" if dtype.kind == "U" else dtype.name,
        "class_order": schema.class_order,
        "target": schema.target,
        "named": schema.named,
        "unknown": schema.unknown,
        "missing_values": schema.missing_values,
        "date_order": schema.date_order,
        "decimal": schema.decimal,
        "encoding": schema.encoding,
        "tidies_text": schema.tidies_text,
    }


def describe_output(schema: Schema) -> dict[str, Any]:
    """What a later output's schema has of its own."""
    return {key: value for key, value in _describe(schema).items() if key in _OUTPUT_KEYS}


def output_schema(first: Schema, described: dict[str, Any]) -> Schema:
    """It shares the first output's features, which may be many, and takes no copy of them."""
    classes, order, target = _read_output(described)
    schema = dataclasses.replace(first, classes=classes, class_order=order, target=target)
    vars(schema)["_n_categories"] = first._n_categories
    return schema


def _read_output(saved: dict[str, Any]) -> tuple[Array, tuple[int, ...], str | None]:
    """The classes, their declared order, and the target."""
    classes, order, class_type = saved["classes"], saved["class_order"], saved["class_type"]
    if not (
        are_distinct_values(classes)
        and classes == sort_classes(classes)
        and are_distinct_values(order, (int,))
        and sorted(order) == list(range(len(classes)))
        and isinstance(saved["target"], str | None)
    ):
        raise ValueError("the schema is inconsistent")
    longest = max((len(label) for label in classes if isinstance(label, str)), default=0)
    if class_type == "str" and longest > WIDEST_LABEL:
        class_type = "object"
    with np.errstate(all="ignore"):
        class_array = np.array(classes, _CLASS_TYPES[class_type])
    if class_array.tolist() != classes:
        raise ValueError("the classes are not of their stated type")
    return class_array, tuple(order), saved["target"]


def are_distinct_values(values: Any, allowed: tuple[type, ...] = (str, bool, int, float)) -> bool:
    is_plain = isinstance(values, list) and all(type(value) in allowed for value in values)
    return is_plain and len({value for value in values if value == value}) == len(values)


def _rebuild(saved: dict[str, Any]) -> Schema:
    saved = _BEFORE_FORMAT_4 | saved
    names, kinds, categories = saved["feature_names"], saved["kinds"], saved["categories"]
    markers = saved["missing_values"]
    if not (
        are_distinct_values(names, (str,))
        and 0 < len(names) == len(kinds) == len(categories)
        and all(
            are_distinct_values(known) if kind == "nominal" else kind in KINDS and known is None
            for kind, known in zip(kinds, categories, strict=True)
        )
        and isinstance(saved["named"], bool)
        and saved["unknown"] in ("missing", "error")
        and (markers is None or are_distinct_values(markers, (str,)))
        and saved["date_order"] in (None, *DATE_ORDERS)
        and saved["decimal"] in (None, ".", ",")
        and isinstance(saved["encoding"], str | None)
        and isinstance(saved["tidies_text"], bool)
    ):
        raise ValueError("the schema is inconsistent")
    return Schema(
        tuple(names),
        tuple(kinds),
        tuple(None if known is None else tuple(known) for known in categories),
        *_read_output(saved),
        saved["named"],
        saved["unknown"],
        None if markers is None else tuple(markers),
        saved["date_order"],
        saved["decimal"],
        saved["encoding"],
        saved["tidies_text"],
    )
