"""Finds a file's format, and reads it a part at a time."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..._util import PathLike, option
from ._arff import read_arff
from ._arrow import read_arrow
from ._c45 import declares_columns, read_c45
from ._csv import read_csv
from ._part import Dialect, Part, composed
from ._source import COMPRESSED_SUFFIX, COMPRESSIONS, Source, open_source

_C45_SUFFIXES = (".names", ".data", ".test")
_SUFFIXES = {".arff": "arff", ".parquet": "parquet", ".xlsx": "excel"}
_ORANGE_TYPE = rb"(?:continuous|discrete|string|time|[cdst]|\S+(?: \S+)+)?"
# How each format starts. Those that `_OPTIONS` lacks are not read.
_STARTS = {
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\0|FEA1",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "KEEL": rb"(?i)(?:\s*@(?:relation|attribute).*\n)++\s*@(?:in|out)put",
    "arff": rb"(?i)(?:\xef\xbb\xbf)?\s*(?:%[^\r\n]*[\r\n]\s*)*@relation\s",
    "LIBSVM": rb"(?:(?:#.*\n)*+[-+\d.,]++(?: +(?:qid|[1-9]\d*|0):[-+\d.e]+)++ *(?:\r?\n|$)){2}",
    "Orange .tab": rb".*\n(?=.*(?:continuous|discrete)|(?:[cdst]\t)+[cdst]\r?\n\t)"
    + rb"(?:%b\t)++%b\r?\n(?:class|meta|ignore|weight|[cmiw\t])*+\r?\n" % ((_ORANGE_TYPE,) * 2),
}
_OPTIONS = {
    "csv": {"encoding", "separator", "header", "header_line"},
    "excel": {"sheet", "header", "header_line"},
    "parquet": set(),
    "feather": set(),
    "arff": {"encoding"},
    "C4.5": {"encoding"},
}


def _suffix(path: PathLike) -> str:
    return Path(COMPRESSED_SUFFIX.sub("", os.fspath(path))).suffix.lower()


def companions(path: Path) -> list[Path]:
    """Where the other file of a C4.5 pair may be."""
    if _suffix(path) not in _C45_SUFFIXES:
        return []
    suffix = ".data" if _suffix(path) == ".names" else ".names"
    stem = Path(COMPRESSED_SUFFIX.sub("", str(path)))
    endings = [suffix, suffix.upper(), *(f"{suffix}.{packing}" for packing in COMPRESSIONS)]
    return [stem.with_suffix(ending) for ending in endings]


def _lines(file: IO[str]) -> Iterator[str]:
    return map(composed, itertools.chain([file.readline().removeprefix("\ufeff")], file))


def _format(path: PathLike, source: Source, dialect: Dialect) -> str:
    suffix = _suffix(source.name)
    form = next((f for f, start in _STARTS.items() if re.match(start, source.head)), None)
    if form not in (None, *_OPTIONS) or (not form and suffix in (".json", ".jsonl", ".xml")):
        raise ValueError(f"{form or suffix} files are not supported. Save the table as CSV")
    return form or ("C4.5" if _is_pair(path, dialect) else _SUFFIXES.get(suffix, "csv"))


def _is_pair(path: PathLike, dialect: Dialect) -> bool:
    """Most public .data files are plain tables, with no .names file in C4.5's format."""
    if dialect.separator or dialect.header_line or not dialect.header:
        return False
    if _suffix(path) == ".names":
        return True
    if (names := next(filter(Path.exists, companions(Path(path))), None)) is None:
        return False
    with open_source(names) as source:
        return declares_columns(_lines(source.text(dialect.encoding, dialect.likely_encoding)))


def _read_pair(path: Path, text: IO[str], dialect: Dialect) -> Iterator[Part]:
    advice = f"If the .data file is a plain table, read it with {option('header', False)}"
    advice += f", or with {option('format', 'csv')} if it has a header"
    if (other := next(filter(Path.exists, companions(path)), None)) is None:
        raise ValueError(f"C4.5's format needs its other file beside it. {advice}")
    with open_source(other) as companion:
        files = [_lines(companion.text(dialect.encoding, dialect.likely_encoding)), _lines(text)]
        try:
            yield from read_c45(*(files[::-1] if _suffix(path) == ".names" else files))
        except ValueError as error:
            raise ValueError(f"{error}. {advice}") from None


def _check_options(form: str, dialect: Dialect) -> None:
    for name in sorted(set().union(*_OPTIONS.values()) - _OPTIONS[form]):
        if (value := getattr(dialect, name)) != getattr(Dialect(), name):
            raise ValueError(f"{option(name, value)} does not apply to the {form} format")


def read_parts(path: PathLike, dialect: Dialect, notes: list[str]) -> Iterator[Part]:
    """`notes` gets what a user should know of how the file was read."""
    if os.path.isdir(path):
        _check_options("parquet", dialect)
        yield from read_arrow(path, "folder")
        return
    with open_source(path) as source:
        _check_options(form := dialect.format or _format(path, source, dialect), dialect)
        if form in ("parquet", "feather"):
            yield from read_arrow(source.whole(), form)
        elif form == "excel":
            from ._workbook import read_workbook  # other files must not depend on its library

            yield read_workbook(source.whole(), dialect, notes)
        else:
            text = source.text(dialect.encoding, dialect.likely_encoding)
            if dialect.encoding is None and not source.encoding.startswith("utf"):
                notes.append(f"took the text for {source.encoding}; see {option('encoding')}")
            if form == "C4.5":
                parts = _read_pair(Path(path), text, dialect)
            else:
                parts = (
                    read_arff(_lines(text)) if form == "arff" else read_csv(text, dialect, notes)
                )
            for part in parts:
                part.share = source.share()
                yield part
