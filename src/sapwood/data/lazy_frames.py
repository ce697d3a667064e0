"""Arrow datasets, polars' lazy frames and DuckDB's relations, as sources."""

import abc
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from .._progress import progress
from .._util import name_some
from .memory import check_reading
from .source import Piece, Source
from .tables import is_large

_PART_CELLS, _FEWEST_PART_ROWS = 1 << 19, 256


def split_frame(frame: Any, target: str, weights: Any) -> Piece:
    """A pandas, polars or Arrow table without the target and, if they are named, the weights."""
    import narwhals.stable.v2 as narwhals

    if isinstance(frame, getattr(sys.modules.get("pyarrow"), "RecordBatch", ())):
        frame = sys.modules["pyarrow"].Table.from_batches([frame])
    table = narwhals.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(table, narwhals.DataFrame):
        raise ValueError(f"y names a column, {target!r}, but X is no frame and has no names.")
    named = [target, weights] if isinstance(weights, str) else [target]
    if lacking := [name for name in named if name not in table.columns]:
        raise ValueError(f"X has no column {lacking[0]!r}; it has {name_some(table.columns)}.")
    if isinstance(weights, str):
        weights = table.get_column(weights).to_numpy()
    is_arrow = table.implementation.is_pyarrow()  # whose columns do not know their names
    y = frame.select([target]) if is_arrow else table.get_column(target).to_native()
    return Piece(table.drop(named).to_native(), y, weights)


class _LazyFrame(Source):
    def __init__(self, frame: Any, target: str, weights: str | None) -> None:
        self.frame, self.target, self.weights = frame, target, weights

    @abc.abstractmethod
    def _batches(self, n_rows: int) -> Iterator[Any]:
        """Frames of about so many rows."""

    @abc.abstractmethod
    def _collect(self) -> Any: ...

    @abc.abstractmethod
    def _count_rows(self) -> int: ...

    @abc.abstractmethod
    def _count_columns(self) -> int: ...

    @abc.abstractmethod
    def _errors(self) -> Any:
        """What its library raises where the table cannot be read."""

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (OSError, self._errors()) as error:
            raise ValueError(f"Cannot read {self.name}: {error}") from error

    def needs_passes(self) -> bool:
        with self._blamed():
            return is_large(self._count_rows(), self._count_columns())

    def parts(self) -> Iterator[Piece]:
        for batch in self._read():
            yield split_frame(batch, self.target, self.weights)

    def _read(self) -> Iterator[Any]:
        with self._blamed(), progress("Reading", None, "row", patient=True) as advance:
            for batch in self._batches(
                max(_PART_CELLS // self._count_columns(), _FEWEST_PART_ROWS)
            ):
                advance(len(batch))
                yield batch

    def whole(self) -> Piece:
        with self._blamed():
            n_rows, n_columns = self._count_rows(), self._count_columns()
            if is_large(n_rows, n_columns):
                batch = next(filter(len, self._batches(_FEWEST_PART_ROWS)))
                n_bytes = batch.nbytes if hasattr(batch, "nbytes") else batch.estimated_size()
                check_reading(self.name, n_bytes * n_rows / len(batch), n_columns)
            frame = self._collect()
        return split_frame(frame, self.target, self.weights)


class ArrowDataset(_LazyFrame):
    name = "the Arrow dataset"

    def _batches(self, n_rows: int) -> Iterator[Any]:
        from .files._arrow import scan

        return scan(self.frame, n_rows)

    def _collect(self) -> Any:
        return self.frame.to_table()

    def _count_rows(self) -> int:
        return int(self.frame.count_rows())

    def _count_columns(self) -> int:
        return len(self.frame.schema)

    def _errors(self) -> Any:
        return sys.modules["pyarrow"].ArrowException


class PolarsFrame(_LazyFrame):
    name = "the lazy frame"

    def _batches(self, n_rows: int) -> Iterator[Any]:
        if not hasattr(self.frame, "collect_batches"):
            raise ValueError("To read a lazy frame in parts needs polars 1.34 or later.")
        yield from self.frame.collect_batches(chunk_size=n_rows)

    def _collect(self) -> Any:
        return self.frame.collect()

    def _count_rows(self) -> int:
        return int(self.frame.select(sys.modules["polars"].len()).collect().item())

    def _count_columns(self) -> int:
        return len(self.frame.collect_schema())

    def _errors(self) -> Any:
        return sys.modules["polars"].exceptions.PolarsError


class DuckDbRelation(_LazyFrame):
    name = "the DuckDB relation"

    def _reader(self, n_rows: int) -> Any:
        # A relation remembers its last result, so each pass asks a new one.
        relation = self.frame.select("*")
        read = getattr(relation, "to_arrow_reader", None) or relation.fetch_arrow_reader
        return read(n_rows)

    def _batches(self, n_rows: int) -> Iterator[Any]:
        yield from self._reader(n_rows)

    def _collect(self) -> Any:
        return self._reader(_PART_CELLS).read_all()

    def _count_rows(self) -> int:
        return int(self.frame.count("*").fetchall()[0][0])

    def _count_columns(self) -> int:
        return len(self.frame.columns)

    def _errors(self) -> Any:
        return sys.modules["duckdb"].Error
