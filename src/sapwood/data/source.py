"""A table that is not in memory, and can be read in parts as often as it is needed."""

import abc
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Piece(NamedTuple):
    """Rows as `fit` takes them."""

    X: Any
    y: Any
    weights: Any


class Source(abc.ABC):
    name: str  # for messages

    @property
    def conventions(self) -> Mapping[str, Any]:
        """The fields of a `Schema` that say how a file was written, once it has been read."""
        return {}

    @abc.abstractmethod
    def needs_passes(self) -> bool:
        """Whether it is large, and can be read in parts. If not, it is for `whole`."""

    @abc.abstractmethod
    def parts(self) -> Iterator[Piece]:
        """One pass over its rows."""

    @abc.abstractmethod
    def whole(self) -> Piece:
        """Raises MemoryError, and soon, if it cannot fit."""
