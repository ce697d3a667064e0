"""Turns a matrix into `Columns`, once for all the trees that will be grown on it.

The matrix is read where it lies. The core, in `table/encode.pyx`, codes columns of adjacent floats.
Any others are first copied a few at a time, as a *block*, so a row-major matrix is read in many
passes. One whose cells all fit a byte needs no blocks, and is read once.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._core.table.columns import FLOAT_TYPES, Columns
from .._core.table.encode import CODE_PADDING, Coder, rank_bytes, to_bytes, transpose
from .._core.util.thread_team import Team
from .._progress import progress
from .._util import Array
from .coder import float_type
from .column_matrix import ColumnMatrix
from .shelf import Shelf

_LINE_BYTES, _BYTE_VALUES = 64, 256
_PROBED_ROWS = 4  # that show most matrices not to be bytes
# A tile of bytes, or a part of a block, is worked on within the cache. A step is taken between two
# looks at the `Stop` flag.
_TILE_CELLS, _TILE_ROWS, _PART_CELLS, _STEP_CELLS = 1 << 18, 256, 1 << 16, 1 << 20
# All threads' blocks together are an eighth of the matrix, or a quarter while that is cheap.
_CHEAP_BYTES, _LEAST_BLOCK_BYTES, _MOST_BLOCK_ROW_BYTES = 1 << 24, 1 << 18, 256


def code_columns(
    matrix: Array | ColumnMatrix,
    n_categories: Array,
    team: Team,
    rows: Array | None = None,
    *,
    uses_up: bool = False,
    borrows: bool = False,
) -> Columns:
    """Code a matrix of any numbers, or those `rows` of it. `n_categories` is -1 where numeric.

    The matrix is left as it is, unless this `uses_up` one of floats to keep the values in. If this
    `borrows`, the result points to the matrix's own floats where most of a column's are distinct.
    """
    if len(n_categories) != matrix.shape[1]:
        raise ValueError("code_columns needs one category count for each column")
    source = _Source(matrix, rows)
    spare = None
    if isinstance(matrix, np.ndarray):
        if (n_categories < 0).all() and (codes := _read_bytes(source, team)) is not None:
            return _code_bytes(source, codes, team)
        if uses_up and matrix.flags.f_contiguous and matrix.dtype == source.dtype:
            spare = matrix.T.reshape(-1)
    return _code_blocks(source, n_categories, team, spare, source.lendable() if borrows else [])


class _Source:
    """The cells that are to be coded."""

    def __init__(self, matrix: Any, rows: Array | None) -> None:
        self.matrix, self.rows, self.dtype = matrix, rows, float_type(matrix.dtype)
        self.n_rows, self.n_columns = len(matrix if rows is None else rows), matrix.shape[1]
        self.padded_rows = _pieces(self.n_rows, CODE_PADDING) * CODE_PADDING

    def lendable(self) -> Collection[int]:
        """The columns that lie in memory as floats, with a cell for each row."""
        if self.rows is not None:
            return []
        if isinstance(self.matrix, ColumnMatrix):
            return [j for j, cells in enumerate(self.matrix.columns) if _are_floats(cells)]
        return range(self.n_columns) if _are_floats(self.matrix) else []

    def column(self, j: int) -> Array:
        is_list = isinstance(self.matrix, ColumnMatrix)
        return np.asarray(self.matrix.columns[j] if is_list else self.matrix[:, j])

    def tile(self, rows: slice, columns: slice) -> Array:
        return np.asarray(self.matrix[rows if self.rows is None else self.rows[rows], columns])

    def block(self, first: int, buffer: Array, team: Team) -> Array:
        """The columns from `first` on, as rows of adjacent floats: in `buffer`, if need be."""
        columns = slice(first, first + len(buffer))
        cells: Array = self.matrix[:, columns]
        is_plain = self.rows is None and cells.dtype == self.dtype and cells.flags.aligned
        if is_plain and cells.strides[0] == cells.itemsize:
            return cells.T
        block = buffer[: cells.shape[1], : self.n_rows]
        step = _pieces(_STEP_CELLS if is_plain else _PART_CELLS, len(block))
        for start in range(0, self.n_rows, step):
            if team.stop.is_requested:
                break
            rows = slice(start, start + step)
            _copy_columns(self.tile(rows, columns), block[:, rows])
        return block


def _are_floats(cells: Array) -> bool:
    return cells.dtype in FLOAT_TYPES and cells.flags.aligned


def _pieces(total: int, size: int) -> int:
    return (total + size - 1) // size


def _copy_columns(cells: Array, out: Array) -> None:
    """As `out[:] = cells.T`, which NumPy does slowly from a row-major matrix."""
    if cells.dtype == out.dtype and cells.flags.aligned and cells.strides[0] != cells.itemsize:
        bits = f"u{cells.itemsize}"
        transpose(cells.view(bits), out.view(bits))
    else:
        out[:] = cells.T


def _as_bytes(cells: Array) -> Array | None:
    if cells.dtype == np.uint8:
        return cells
    values = np.require(cells, float_type(cells.dtype), ["C_CONTIGUOUS", "ALIGNED"])
    narrowed = np.empty(cells.shape, np.uint8)
    return narrowed if to_bytes(values.reshape(-1), narrowed.reshape(-1)) else None


def _read_bytes(source: _Source, team: Team) -> Array | None:
    """Every cell as a byte, laid out as the codes will be. None unless all fit."""
    n_rows, n_columns = source.n_rows, source.n_columns
    probed = slice(None, None, _pieces(n_rows, _PROBED_ROWS))
    if _as_bytes(source.tile(probed, slice(_PART_CELLS))) is None:
        return None
    codes = np.empty(n_columns * source.padded_rows + CODE_PADDING, np.uint8)
    by_column = codes[:-CODE_PADDING].reshape(n_columns, -1)
    is_by_row = abs(source.matrix.strides[1]) < abs(source.matrix.strides[0])
    width = min(max(_TILE_CELLS // (_TILE_ROWS if is_by_row else n_rows), 1), n_columns)
    height = _pieces(_TILE_CELLS // width, _LINE_BYTES) * _LINE_BYTES
    n_across, all_fit = _pieces(n_columns, width), True

    def copy(task: int, _thread: int) -> None:
        nonlocal all_fit
        if not all_fit:
            return
        top, left = task // n_across * height, task % n_across * width
        rows, columns = slice(top, min(top + height, n_rows)), slice(left, left + width)
        cells = source.tile(rows, columns)
        if (narrowed := _as_bytes(cells if is_by_row else cells.T)) is None:
            all_fit = False
        else:
            _copy_columns(narrowed if is_by_row else narrowed.T, by_column[columns, rows])

    team.run(copy, _pieces(n_rows, height) * n_across)
    if not all_fit:
        return None
    codes[-CODE_PADDING:] = by_column[:, n_rows:] = 0
    return codes


def _code_bytes(source: _Source, codes: Array, team: Team) -> Columns:
    n_rows, n_columns = source.n_rows, source.n_columns
    by_column, step = codes[:-CODE_PADDING].reshape(n_columns, -1), _pieces(_STEP_CELLS, n_rows)
    n_values, n_missing = np.zeros((2, n_columns), np.int32)
    distinct: dict[int, Array] = {}

    def rank(task: int, _thread: int) -> None:
        columns = slice(task * step, (task + 1) * step)
        distinct[task] = rank_bytes(by_column[columns], n_rows, n_values[columns])

    team.run(rank, _pieces(n_columns, step))
    values = np.concatenate([distinct[task] for task in sorted(distinct)], dtype=source.dtype)
    return Columns(n_rows, codes, values, n_values, n_missing, np.zeros(n_columns, bool))


def _code_blocks(
    source: _Source, n_categories: Array, team: Team, spare: Array | None, lendable: Collection[int]
) -> Columns:
    """A column's values are never more than its cells, so in `spare` they cover only coded ones."""
    n_rows, n_columns, dtype = source.n_rows, source.n_columns, source.dtype
    per_part = min(_pieces(_PART_CELLS, n_rows), n_columns)
    per_block = max(_block_columns(source, team.n_threads), per_part)
    counts = np.zeros((4, n_columns), np.int32)
    n_values, n_missing, widths, most_kept = counts
    n_values[:], most_kept[:] = n_categories, n_rows
    most_kept[list(lendable)] = n_rows // 2
    widest = source.padded_rows * (2 if max(n_rows, n_categories.max()) < 1 << 16 else 4)
    # The padding that follows the last code goes in as one more column.
    codes = Shelf(n_columns + 1, source.padded_rows, widest, np.uint8)
    values = Shelf(n_columns, min(n_rows, _BYTE_VALUES), n_rows, dtype, spare)
    # An odd number of cache lines apart, a block's columns do not compete for the same ones.
    length = (_pieces(n_rows * dtype.itemsize, _LINE_BYTES) | 1) * _LINE_BYTES // dtype.itemsize
    buffers: dict[int, tuple[Coder, Array, Array, Array]] = {}

    def code(task: int, thread: int) -> None:
        if thread not in buffers:
            parts = np.empty(per_part * widest, np.uint8), np.empty(per_part * n_rows, dtype)
            buffers[thread] = Coder(n_rows), np.empty((per_block, length), dtype), *parts
        coder, buffer, own_codes, own_values = buffers[thread]
        block = source.block(task * per_block, buffer, team)
        for j in range(0, len(block), per_part):
            if team.stop.is_requested:
                break
            part, first = block[j : j + per_part], task * per_block + j
            n_bytes, n_kept = coder.code(part, counts[:, first:], own_codes, own_values)
            codes.put(first, first + len(part), own_codes[:n_bytes])
            values.put(first, first + len(part), own_values[:n_kept])
            advance(len(part))

    with progress("Coding", n_columns, "column", patient=True) as advance:
        team.run(code, _pieces(n_columns, per_block))
    buffers.clear()
    codes.put(n_columns, n_columns + 1, np.zeros(CODE_PADDING, np.uint8))
    nominal = n_categories >= 0
    is_borrowed = ~nominal & (n_values > most_kept)
    borrowed = {j: source.column(j) for j in np.flatnonzero(is_borrowed).tolist()}
    counted = n_values, n_missing, nominal, None, widths
    return Columns(n_rows, codes.finish(), values.finish(), *counted, borrowed)


def _block_columns(source: _Source, n_threads: int) -> int:
    """As many as memory allows; it may be 0. Several threads get a few blocks each, to even out."""
    n_bytes = source.n_rows * source.n_columns * source.matrix.itemsize
    all_blocks = max(n_bytes // 8, min(n_bytes // 4, _CHEAP_BYTES))
    row_bytes = max(all_blocks // n_threads, _LEAST_BLOCK_BYTES) // source.n_rows
    share = source.n_columns if n_threads == 1 else source.n_columns // (4 * n_threads)
    return int(min(min(row_bytes, _MOST_BLOCK_ROW_BYTES) // source.dtype.itemsize, share))
