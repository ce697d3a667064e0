"""Finds a file's format, and reads it a part at a time."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..._util import PathLike
from ._arff import read_arff
from ._c45 import read_c45
from ._csv import read_csv
from ._parquet import read_parquet
from ._part import Dialect, Part, composed
from ._source import Source, open_source
from ._workbook import read_workbook

_C45_SUFFIXES = (".names", ".data", ".test")
_SIGNATURES = {b"PAR1\x15": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%[^\r\n]*[\r\n]\s*)*@relation\s", re.I)
_SUFFIXES = {".arff": "arff", ".parquet": "parquet", ".xlsx": "excel"}
_OPTIONS = {
    "csv": ("encoding", "separator", "header", "header_line"),
    "excel": ("sheet", "header", "header_line"),
    "parquet": (),
    "arff": ("encoding",),
    "C4.5": ("encoding",),
}


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def companions(path: Path) -> list[Path]:
    """Where the other file of a C4.5 pair may be."""
    if _suffix(path) not in _C45_SUFFIXES:
        return []
    suffix = ".data" if _suffix(path) == ".names" else ".names"
    stem = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return [stem.with_suffix(name) for name in (suffix, suffix.upper(), suffix + ".gz")]


def _beside(path: Path) -> Path:
    for companion in companions(path):
        if companion.exists():
            return companion
    raise ValueError(
        f"C4.5's format needs {companions(path)[0].name!r} beside it. For a plain table, give "
        "--format csv"
    )


def _lines(file: IO[str]) -> Iterator[str]:
    return map(composed, itertools.chain([file.readline().removeprefix("\ufeff")], file))


def _format(path: Path, source: Source) -> str:
    for signature, form in _SIGNATURES.items():
        if source.head.startswith(signature):
            return form
    if _suffix(path) in (".json", ".jsonl", ".xml"):
        raise ValueError(f"{_suffix(path)} files are not supported. Save the table as CSV")
    if _ARFF_START.match(source.head):
        return "arff"
    return "C4.5" if _suffix(path) in _C45_SUFFIXES else _SUFFIXES.get(_suffix(path), "csv")


def read_parts(path: PathLike, dialect: Dialect, notes: list[str]) -> Iterator[Part]:
    """`notes` gets what a user should know of how the file was read."""
    with open_source(path) as source:
        form = dialect.format or _format(path := Path(path), source)
        for name in sorted(set().union(*_OPTIONS.values()) - set(_OPTIONS[form])):
            if getattr(dialect, name) != getattr(Dialect(), name):
                option = "no-header" if name == "header" else name.replace("_", "-")
                raise ValueError(f"--{option} does not apply to the {form} format")
        if form == "parquet":
            yield from read_parquet(source.whole())
            return
        if form == "excel":
            yield read_workbook(source.whole(), dialect, notes)
            return
        text = source.text(dialect.encoding)
        if dialect.encoding is None and not source.encoding.startswith("utf"):
            notes.append(f"took the text for {source.encoding}; see --encoding")
        if form != "C4.5":
            yield from read_arff(_lines(text)) if form == "arff" else read_csv(text, dialect, notes)
            return
        with open_source(_beside(Path(path))) as companion:
            files = [_lines(companion.text(dialect.encoding)), _lines(text)]
            yield from read_c45(*(files[::-1] if _suffix(Path(path)) == ".names" else files))
