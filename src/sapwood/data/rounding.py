"""Notices different integers or times that float64, in which trees test them, would make equal.

A value's remainder is what its float lacks of it. Two values with one float and different
remainders are merged.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from .._util import Array, name_some
from .cells import Cells

_SAMPLED_VALUES = 2048
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing


def merged_error(names: Sequence[str], kind: str) -> ValueError:
    if kind == "numeric":
        return ValueError(
            f"Some integers in {name_some(names)} are too large for float64 to tell apart. "
            "Subtract an offset, make the column nominal, or leave it out."
        )
    return ValueError(
        f"Some times in {name_some(names)} are too close together for float64 to tell apart. "
        "Subtract a starting time, round them, as with pandas' .dt.floor('ms'), or leave the "
        "column out."
    )


def _pairs(cells: Cells) -> Array:
    """Two rows: the known floats, and their remainders."""
    values, remainders = cells.values[~cells.missing].astype(float), cells.remainders()
    return np.array([values, np.zeros(len(values)) if remainders is None else remainders])


def any_merged(values: Array, remainders: Array) -> bool:
    if not remainders.any():
        return False
    order = values.argsort()
    values, remainders = values[order], remainders[order]
    return bool(((values[1:] == values[:-1]) & (remainders[1:] != remainders[:-1])).any())


def check_apart(names: Sequence[str], columns: Iterable[Cells]) -> None:
    merged: dict[str, list[str]] = {}
    for name, cells in zip(names, columns, strict=True):
        remainders = cells.remainders()
        if remainders is not None and any_merged(
            cells.values[~cells.missing].astype(float), remainders
        ):
            merged.setdefault(cells.kind, []).append(name)
    for kind, own in merged.items():
        raise merged_error(own, kind)


def sample_pairs(cells: Cells) -> Array:
    """The commonest floats and their remainders. All parts of a column break ties alike."""
    pairs = _pairs(cells)
    values, firsts, counts = np.unique(pairs[0], return_index=True, return_counts=True)
    order = np.lexsort((values.view(np.uint64) * _SCRAMBLE, -counts))
    return pairs[:, firsts[order[:_SAMPLED_VALUES]]]


class HeldRemainders:
    """The remainders of one column of an incremental learner, which itself holds only floats.

    `read_held` gives those floats. It is slow, so entries outlive their rows until they matter.
    """

    def __init__(self, read_held: Callable[[], Array]) -> None:
        self._read_held = read_held
        held = read_held()
        # None stands for a remainder that is not known.
        self._entries: dict[float, float | None] = dict.fromkeys(held[~np.isnan(held)].tolist())

    def differ(self, cells: Cells) -> bool:
        """Whether one of these values has the float of a held value that is another."""
        return self._any(cells, lambda held, given: held is not None and held != given)

    def may_differ(self, cells: Cells) -> bool:
        """Whether one of them was rounded to a held float whose own remainder is not known."""
        return self._any(cells, lambda held, given: held is None and given != 0)

    def add(self, pairs: Iterable[Sequence[float]], n_held: int) -> None:
        self._entries.update((value, remainder) for value, remainder in pairs)
        if len(self._entries) > 2 * n_held:
            self._drop_forgotten()

    def add_cells(self, cells: Cells, n_held: int) -> None:
        self.add(_pairs(cells).T.tolist(), n_held)

    def known(self) -> list[list[float]]:
        """Each held float with its remainder, as `add` takes them."""
        self._drop_forgotten()
        return sorted([value, own] for value, own in self._entries.items() if own is not None)

    def _any(self, cells: Cells, clashes: Callable[[float | None, float], bool]) -> bool:
        suspects = [
            value
            for value, remainder in _pairs(cells).T.tolist()
            if value in self._entries and clashes(self._entries[value], remainder)
        ]
        return bool(suspects) and bool(np.isin(suspects, self._read_held()).any())

    def _drop_forgotten(self) -> None:
        held = set(self._read_held().tolist())
        self._entries = {value: own for value, own in self._entries.items() if value in held}
