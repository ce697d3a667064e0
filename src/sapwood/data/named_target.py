"""Training data whose target is the name of a column: in a frame, a file or a lazy frame."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .lazy_frames import ArrowDataset, DuckDbRelation, PolarsFrame, split_frame
from .source import Piece, Source

_LAZY_FRAMES: dict[tuple[str, str], Callable[[Any, str, str | None], Source]] = {
    ("pyarrow.dataset", "Dataset"): ArrowDataset,
    ("polars", "LazyFrame"): PolarsFrame,
    ("duckdb", "DuckDBPyRelation"): DuckDbRelation,
}


def open_source(X: Any, y: Any, sample_weight: Any) -> Source | None:
    """None unless `X` is one."""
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

    return FileSource.at(X, y, sample_weight)


def read_named(X: Any, y: Any, sample_weight: Any) -> tuple[Piece, Mapping[str, Any]]:
    """All the rows in memory, and a file's `conventions`. Unnamed columns stay as they are."""
    if (source := open_source(X, y, sample_weight)) is not None:
        return source.whole(), source.conventions
    if isinstance(y, str):
        return split_frame(X, y, sample_weight), {}
    return Piece(X, y, sample_weight), {}
