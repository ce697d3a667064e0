"""Spark ML's vectors, which Parquet stores as a struct. A dense one has no size or indices."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_FIELDS = ["type", "size", "indices", "values"]
_MOST_ELEMENTS = 1 << 16


def _sizes(cells: Any) -> Any:
    form, size, _, values = cells.flatten()
    return pc.if_else(pc.equal(form, 0), size, pc.list_value_length(values))


def vector_size(cells: Any) -> int:
    """0 unless they are vectors that can be read."""
    if not pa.types.is_struct(cells.type) or [field.name for field in cells.type] != _FIELDS:
        return 0
    size = pc.max(_sizes(cells)).as_py() or 0
    return size if 0 < size <= _MOST_ELEMENTS else 0


def spread(cells: Any, name: str, size: int) -> list[Any]:
    """A column for each element. What a sparse vector does not list is 0."""
    form, _, indices, values = cells.flatten()
    counts = np.asarray(pc.list_value_length(values).fill_null(0))
    rows = np.repeat(np.arange(len(cells)), counts)
    places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    is_sparse = np.asarray(pc.equal(form, 0).fill_null(False))
    listed = np.asarray(indices.filter(is_sparse).flatten())
    is_even = pc.all(pc.equal(_sizes(cells), size), min_count=0).as_py()
    has_places = len(listed) == counts[is_sparse].sum() and np.isin(listed, range(size)).all()
    if not (is_even and has_places):
        raise ValueError(f"the vectors in column {name!r} do not all have {size} elements")
    places[is_sparse[rows]] = listed
    matrix = np.zeros((size, len(cells)))
    matrix[places, rows] = values.flatten().to_numpy(zero_copy_only=False)
    matrix[:, np.asarray(cells.is_null())] = np.nan
    return list(map(pa.array, matrix))
