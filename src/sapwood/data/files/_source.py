"""Opens a file or standard input, compressed or not, as bytes or as text."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import charset_normalizer

from ..._util import PathLike, name_some, option

STANDARD_INPUT = "-"
COMPRESSIONS = ("gz", "bz2", "xz", "zip")
COMPRESSED_SUFFIX = re.compile(rf"\.({'|'.join(COMPRESSIONS)})$", re.I)

_HEAD_BYTES = 1 << 24
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
# Among more than these, a short file's encoding is a guess that is often wrong.
_ENCODINGS = ["utf_8", "cp1252", "latin_1", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]


def _likelihood(match: Any) -> tuple[bool, int]:
    """Among the encodings that give lines of text and not NULs, the commonest comes first."""
    text = str(match)
    is_text = re.search("[\r\n]", text) and text[:1000].count("\0") <= len(text[:1000]) / 10
    return not is_text, min(_ENCODINGS.index(match.encoding), 3)


class Source:
    def __init__(self, file: Any, name: str) -> None:
        self.stream: Any = io.BufferedReader(file, _HEAD_BYTES)
        self.head: bytes = self.stream.peek()
        self.name, self.encoding = name, ""

    def whole(self) -> IO[bytes]:
        """For formats that must seek."""
        if not isinstance(file := self.stream.raw, io.BufferedReader) or not file.seekable():
            return io.BytesIO(self.stream.read())
        file.seek(0)
        return file

    def text(self, encoding: str | None) -> IO[str]:
        if encoding is None:
            end = len(self.head)
            while len(self.head) == _HEAD_BYTES and not self.head[end - 2 : end].isascii():
                end -= 4  # so that the sample does not end inside a character
            fitting = charset_normalizer.from_bytes(
                self.head[:end], threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
            )
            encoding = min(fitting, key=_likelihood).encoding.replace("_", "-")
        self.encoding = encoding
        try:
            self._text = io.TextIOWrapper(
                self.stream, encoding
            )  # lives as long as the file is open
        except LookupError:
            raise ValueError(f"{encoding!r} is not a known text encoding") from None
        return self._text


def _decompressed(source: Source) -> Source:
    name = COMPRESSED_SUFFIX.sub("", source.name)
    for signature, module in _DECOMPRESSORS.items():
        if re.match(signature, source.head):
            return Source(module.open(source.stream), name)
    if not source.head.startswith(b"PK\x03\x04") or source.name.lower().endswith(".xlsx"):
        return source
    archive = zipfile.ZipFile(whole := source.whole())
    members = [m for m in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", m)]
    if {"[Content_Types].xml", "mimetype"} & set(members):  # a workbook
        whole.seek(0)
        return Source(io.BytesIO(whole.read()), name)
    if len(members) != 1:
        raise ValueError(f"the zip archive must hold one file, not {name_some(members) or 'none'}")
    try:
        return Source(archive.open(members[0]), members[0])
    except RuntimeError as error:  # it has a password, or an unusual compression
        raise zipfile.BadZipFile(error) from None


@contextlib.contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    is_piped = os.fspath(path) == STANDARD_INPUT
    with contextlib.nullcontext(sys.stdin.buffer) if is_piped else open(path, "rb") as file:
        source = opened = Source(file, os.fspath(path))
        try:
            yield (source := _decompressed(opened))
        except UnicodeError:
            example = option("encoding", "cp1250")
            raise ValueError(
                f"it is not {source.encoding} text. Name its encoding, such as {example}"
            ) from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if getattr(error, "errno", None):  # the system's error, not a decompressor's
                raise
            kind = "gzip" if opened.head.startswith(b"\x1f\x8b") else "compressed"
            raise ValueError(f"it is not a whole {kind} file ({error})") from None
        finally:
            if is_piped and not opened.stream.closed:
                opened.stream.detach()  # or standard input would be closed with it
