"""Reads text ahead in stretches of whole lines, which threads work on meanwhile."""

import collections
import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Generic, TypeVar

import pyarrow as pa

from ._part import composed

_T = TypeVar("_T")


class Stretches(Generic[_T]):
    """Yields each stretch with the work's result on it."""

    def __init__(self, file: IO[str], n_characters: int, work: Callable[[str], _T]) -> None:
        self._file, self._n_characters, self._work = file, n_characters, work
        self._ahead = collections.deque[tuple[str, Future[_T]]]()
        self._put_back = io.StringIO()

    def __iter__(self) -> Iterator[tuple[str, _T]]:
        n_threads = min(pa.cpu_count(), 4)  # the one that reads cannot feed more
        with ThreadPoolExecutor(n_threads) as pool:
            while True:
                while len(self._ahead) <= n_threads and (text := self._read()):
                    self._ahead.append((text, pool.submit(self._work, text)))
                if not self._ahead:
                    return
                text, future = self._ahead.popleft()
                yield text, future.result()

    def readline(self) -> str:
        """Takes the next line out of turn, so the stretches after it are cut anew."""
        if self._ahead:
            texts = [*(text for text, _ in self._ahead), self._put_back.read()]
            self._put_back = io.StringIO("".join(texts), newline="\n")
            self._ahead.clear()
        return self._put_back.readline() or self._file.readline()

    def _read(self) -> str:
        for source in (self._put_back, self._file):
            if text := source.read(self._n_characters):
                return composed(text + source.readline())
        return ""
