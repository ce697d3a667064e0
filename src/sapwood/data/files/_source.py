"""Opens a file or standard input, gzipped or not, as bytes or as text."""

import contextlib
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any

import chardet

from ..._util import PathLike

STANDARD_INPUT = "-"

_HEAD_BYTES = 1 << 24
# Among more than these, a short file's encoding is a guess that is often wrong.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class _Replayed(io.RawIOBase):
    """A stream with what has been read from it put back, which works for a pipe too."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]


class Source:
    def __init__(self, file: Any) -> None:
        self.head: bytes = file.read(_HEAD_BYTES)
        self._file, self.encoding = file, ""

    def stream(self) -> IO[bytes]:
        return io.BufferedReader(_Replayed(self.head, self._file))

    def whole(self) -> IO[bytes]:
        """For formats that must seek."""
        if isinstance(self._file, io.BufferedReader) and self._file.seekable():
            self._file.seek(0)
            return self._file
        return io.BytesIO(self.stream().read())

    def text(self, encoding: str | None) -> IO[str]:
        found = (
            encoding
            or chardet.detect(
                self.head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES, compat_names=False
            )["encoding"]
        )
        if found is None:
            raise ValueError(
                "it is not text, an Excel workbook or Parquet. For text, name its --encoding"
            )
        self.encoding = "utf-8" if found == "ascii" else found
        try:
            return io.TextIOWrapper(self.stream(), self.encoding)
        except LookupError:
            raise ValueError(f"{found!r} is not a known text encoding") from None


@contextlib.contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    is_piped = os.fspath(path) == STANDARD_INPUT
    with contextlib.nullcontext(sys.stdin.buffer) if is_piped else open(path, "rb") as file:
        source = Source(file)
        try:
            if source.head.startswith(b"\x1f\x8b"):
                source = Source(gzip.GzipFile(fileobj=source.stream()))
            yield source
        except UnicodeError:
            raise ValueError(
                f"it is not {source.encoding} text. Name its encoding, such as --encoding cp1250"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"it is not a whole gzip file ({error})") from None
