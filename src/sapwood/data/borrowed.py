"""A large table that a fit reads where it lies, and codes only as far as it must."""

from typing import Any

import numpy as np

from .._core.table.columns import Columns, mix_bytes
from .._core.table.sparse_rows import SparseRows
from .._util import Array
from .coder import float_type
from .column_matrix import ColumnMatrix
from .columns import code_columns
from .dataset import Dataset, coding_team, new_codes
from .labels import check_total
from .schema import Schema
from .tables import is_large

_HASHED_CELLS = 1 << 18  # at a time


class BorrowedDataset(Dataset):
    """It points to the caller's table, so nothing that outlives the fit may keep it.

    A table that is small or sparse, or has rows of weight 0, is coded at once as any other is.
    """

    needs_values = True  # whether the fit looks up numbers by their codes; see `Columns.borrowed`
    table: Array | ColumnMatrix | None = None  # unless it was coded at once
    _coded: Columns | None = None

    def _start(
        self, matrix: Any, labels: Array, weights: Array, n_jobs: int | None, *, uses_up: bool
    ) -> None:
        if isinstance(matrix, SparseRows) or not is_large(*matrix.shape) or weights.min() == 0:
            self._code(matrix, labels, weights, n_jobs, uses_up=uses_up)
            return
        check_total(weights)
        self.table, self._labels, self._weights, self._n_jobs = matrix, labels, weights, n_jobs

    @property
    def _columns(self) -> Columns:
        if self._coded is None:
            assert self.table is not None
            team, borrows = coding_team(self.table.size, self._n_jobs), not self.needs_values
            self._coded = code_columns(self.table, self.schema._n_categories, team, borrows=borrows)
        return self._coded

    @_columns.setter
    def _columns(self, columns: Columns) -> None:
        self._coded, self.table = columns, None

    @property
    def _is_sparse(self) -> bool:
        return self.table is None and super()._is_sparse

    def _decode(self, rows: Array) -> Array:
        if self.table is None:
            return super()._decode(rows)
        return np.asarray(self.table[rows, :], float_type(self.table.dtype))

    def _known_codes(self, j: int) -> tuple[Array, Array]:
        assert self.table is not None
        codes = self.table[:, j : j + 1][:, 0]
        is_known = ~np.isnan(codes)
        return codes[is_known].astype(np.int32), is_known

    def _count_known(self, j: int) -> int:
        return super()._count_known(j) if self.table is None else len(self._known_codes(j)[0])

    def _count_rows(self, j: int, weights: Array | None = None) -> Array:
        if self.table is None:
            return super()._count_rows(j, weights)
        codes, is_known = self._known_codes(j)
        known_weights = None if weights is None else weights[is_known]
        return np.bincount(codes, known_weights, self.schema._n_categories[j])

    def _empty_columns(self, features: list[int]) -> None:
        if not isinstance(self.table, ColumnMatrix):
            return super()._empty_columns(features)
        gaps = {j: np.full(len(self.table.codes[j]), np.nan) for j in features}
        self.table, self._coded = self.table.recoded(gaps), None

    def _recode_columns(self, before: Schema, n_jobs: int | None) -> None:
        if not isinstance(self.table, ColumnMatrix):
            return super()._recode_columns(before, n_jobs)
        codes = {
            j: new_codes(before.categories[j], self.schema.categories[j]) for j in self.table.codes
        }
        self.table, self._coded = self.table.recoded(codes), None

    def checksum(self) -> int:
        """Of all the table's cells, which need not be coded for it."""
        assert self.table is not None
        checksum, step = 0, _HASHED_CELLS // self.table.shape[1] + 1
        for start in range(0, len(self.table), step):
            cells = np.ravel(self.table[start : start + step, :], "K")
            checksum = mix_bytes(cells.view(np.uint8), checksum)
        return checksum
