"""Training data whose target is the name of a column: in a frame, a file or a lazy frame."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from .lazy_frames import ArrowDataset, DuckDbRelation, PolarsFrame, split_frame
from .source import Piece, Source

_LAZY_FRAMES: dict[tuple[str, str], Callable[[Any, str, str | None], Source]] = {
    ("pyarrow.dataset", "Dataset"): ArrowDataset,
    ("polars", "LazyFrame"): PolarsFrame,
    ("duckdb", "DuckDBPyRelation"): DuckDbRelation,
}


def open_source(X: Any, y: Any, sample_weight: Any, text: Collection[str] = ()) -> Source | None:
    """None unless `X` is one. `text` names columns of a file that are not to be numbers."""
    if isinstance(X, Source):
        return X
    kinds = (
        kind
        for (module, name), kind in _LAZY_FRAMES.items()
        if isinstance(X, getattr(sys.modules.get(module), name, ()))
    )
    kind = next(kinds, None)
    if kind is None and not isinstance(X, str | os.PathLike):
        return None
    if not isinstance(y, str) or not isinstance(sample_weight, str | None):
        raise ValueError(
            "X is a path or a lazy frame, so y and any sample_weight must name its columns, as in "
            "fit('flights.parquet', 'late')."
        )
    if kind is not None:
        return kind(X, y, sample_weight)
    from .files._passes import FileSource

    return FileSource.at(X, y, sample_weight, text)


def read_named(
    X: Any, y: Any, sample_weight: Any, text: Collection[str] = ()
) -> tuple[Piece, Mapping[str, Any]]:
    """All the rows in memory, and a file's `conventions`. Unnamed columns stay as they are."""
    if (source := open_source(X, y, sample_weight, text)) is not None:
        return source.whole(), source.conventions
    if isinstance(y, str):
        return split_frame(X, y, sample_weight), {}
    return Piece(X, y, sample_weight), {}


class _AlreadyRead(Source):
    def __init__(self, piece: Piece, conventions: Mapping[str, Any]) -> None:
        self._piece, self._conventions = piece, conventions

    @property
    def conventions(self) -> Mapping[str, Any]:
        return self._conventions

    def needs_passes(self) -> bool:
        return False

    def parts(self) -> Iterator[Piece]:
        yield self._piece

    def whole(self) -> Piece:
        return self._piece


def split_off_groups(X: Any, y: Any, sample_weight: Any, column: str) -> tuple[Source, Any]:
    """All the rows in memory without the column of their groups, and that column."""
    piece, conventions = read_named(X, y, sample_weight, [column])
    if not hasattr(piece.X, "columns"):
        raise ValueError(f"groups names a column, {column!r}, but X is no frame and has no names.")
    rest, groups, _ = split_frame(piece.X, column, None)
    if hasattr(groups, "column_names"):  # Arrow's comes as a table
        groups = groups.column(0)
    return _AlreadyRead(piece._replace(X=rest), conventions), groups
