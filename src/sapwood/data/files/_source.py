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

from charset_normalizer import from_bytes

from ..._util import PathLike, name_some, option
from ._part import LONGEST_ROW, TOO_LONG

STANDARD_INPUT = "-"
COMPRESSIONS = ("gz", "bz2", "xz", "zip")
COMPRESSED_SUFFIX = re.compile(rf"\.({'|'.join(COMPRESSIONS)})$", re.I)

_HEAD_BYTES, _SIGNATURE_BYTES = 1 << 24, 16
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
# Among more than these, a short file's encoding is a guess that is often wrong. Big-endian
# UTF-16 with no mark is left out, since short tables in plain ASCII are taken for it.
_UNICODE, _OTHERS = ["utf_8", "utf_16", "utf_32"], ["cp1252", "utf_16_le"]


class _Text(io.TextIOWrapper):
    def readline(self, size: int = LONGEST_ROW + 1, /) -> str:  # type: ignore[override]
        if len(line := super().readline(size)) > LONGEST_ROW:
            raise ValueError(f"it {TOO_LONG}")
        return line


class Source:
    def __init__(self, file: Any, name: str) -> None:
        self.outermost = file  # which `open_source` sets, for one that is decompressed
        self.stream: Any = io.BufferedReader(file, _HEAD_BYTES)
        self.head: bytes = self.stream.peek()
        self.name, self.encoding = name, "UTF-8, UTF-16 or Windows-1252"

    def whole(self) -> IO[bytes]:
        """For formats that must seek."""
        if not isinstance(file := self.stream.raw, io.BufferedReader) or not file.seekable():
            return io.BytesIO(self.stream.read())
        file.seek(0)
        return file

    def share(self) -> float | None:
        """How much of the file has been read, unless it is a pipe."""
        with contextlib.suppress(OSError, ValueError, ZeroDivisionError):
            return float(self.outermost.tell() / os.fstat(self.outermost.fileno()).st_size)
        return None

    def _first_lines(self) -> bytes:
        """The head, up to a line's end if the file goes on. UTF-16 ends one at an even place."""
        end = self.head.rfind(b"\n") if len(self.head) == _HEAD_BYTES else -1
        return self.head if end < 0 else self.head[: end + end % 2]

    def text(self, encoding: str | None, likely: str | None = None) -> IO[str]:
        """If no encoding is given, text that is not Unicode is in the `likely` one."""
        if encoding is None:
            sample = self._first_lines()
            # Text with any UTF-8 character in it would only be garbled by Windows-1252.
            may_be_other = not likely and sample.decode(errors="ignore").isascii()
            tried = _UNICODE + _OTHERS if may_be_other else _UNICODE
            found = from_bytes(sample, cp_isolation=tried, preemptive_behaviour=False).best()
            encoding = found.encoding.replace("_", "-") if found else likely
        if encoding is None:
            raise UnicodeError
        self.encoding, self.head = encoding, self.head[:_SIGNATURE_BYTES]
        try:
            self._text = _Text(self.stream, encoding)  # lives as long as the file is open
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
            source = _decompressed(opened)
            source.outermost = file
            yield source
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
