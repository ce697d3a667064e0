"""Gives the cells that `predict` copies from its input the output's decimal mark."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from .._util import Array
from ..data.files._numbers import PATTERNS, matches

_OTHER = {".": ",", ",": "."}


def _read(cells: list[Any]) -> tuple[list[str], dict[str, Array]]:
    """The distinct texts that have a mark, and which of them are numbers under each mark."""
    texts = list({c for c in cells if isinstance(c, str) and ("," in c or "." in c)})
    array = pa.array(texts, pa.string())
    return texts, {mark: matches(array, rf"\s*(?:{PATTERNS[mark]})\s*") for mark in _OTHER}


def _shown(texts: list[str], fits: dict[str, Array]) -> set[str]:
    """The marks that some text has, where it could not be a thousands mark."""
    return {
        mark
        for mark, other in _OTHER.items()
        if any(mark in texts[i] for i in np.flatnonzero(fits[mark] & ~fits[other]))
    }


def shown_marks(columns: Iterable[list[Any]]) -> set[str]:
    return {mark for cells in columns for mark in _shown(*_read(cells))}


class Remarker:
    """A number such as 1,200 is read by its column's other cells, or else by the file's mark."""

    def __init__(self, mark: str) -> None:
        self._mark, self._other = mark, _OTHER[mark]
        self._shown: dict[str, set[str]] = {}

    def rewrite(self, name: str, cells: list[Any], file_mark: str | None) -> list[Any]:
        mark, other, (texts, fits) = self._mark, self._other, _read(cells)
        shown = self._shown[name] = self._shown.get(name, set()) | _shown(texts, fits)
        takes_doubtful = shown == {other} if shown else file_mark == other
        changed = {
            text: text.replace(mark, "").replace(other, mark)
            for text, as_other, as_own in zip(texts, fits[other], fits[mark], strict=True)
            # Alone, 192.168.100.200 is no sign of a number.
            if as_other and (takes_doubtful if as_own else other in shown)
        }
        return [changed.get(c, c) if isinstance(c, str) else c for c in cells] if changed else cells
