"""One view of NumPy arrays, lists of rows, and pandas, polars and Arrow tables."""

import collections
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.table.sparse_rows import SparseRows
from .._util import Array, name_some
from .cells import Cells, from_array, from_integers, from_levels, plain_number
from .records import are_records, as_columns, is_record

# Up to here, reading cell by cell is quicker than reading by column.
FEW_ROWS = 32
# From here on, a fit takes care to hold no copy of the table.
_LARGE_CELLS = 1 << 22
_LONG_COLUMN = 10_000  # rows that repay taking a frame's columns one at a time
_LIBRARIES = ("polars", "pyarrow", "narwhals")


@dataclass
class Table:
    n_rows: int
    n_columns: int
    names: list[str] | None  # None unless it is a frame
    cells: Callable[[int], Cells]
    numbers: Array | None = None  # the whole table, if it is all plain numbers
    sparse: Any = None  # or as `SparseRows`

    def take(self, rows: Array) -> "Table":
        """Some rows of a frame, to predict."""

        def cells(j: int) -> Cells:
            own = self.cells(j)
            return Cells(own.kind, own.values[rows], own.levels, own.declared)

        return Table(len(rows), self.n_columns, self.names, cells)


def is_large(n_rows: int, n_columns: int) -> bool:
    return n_rows * n_columns >= _LARGE_CELLS


def open_table(X: Any, *, in_place: bool = False) -> Table:
    """`in_place`, a large frame has `numbers` only if they need no copy."""
    if isinstance(X, Table):
        return X
    if _is_pandas(X, "DataFrame"):
        return _open_pandas(X, in_place)
    if are_records(X):
        return table_of_columns(as_columns(X), len(X))
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        fields = list(X.dtype.names)
        return Table(len(X), len(fields), fields, lambda j: from_array(X[fields[j]], fields[j]))
    if hasattr(X, "tocsr"):
        rows = SparseRows(X)
        return Table(*rows.shape, None, _refuse_sparse, sparse=rows)
    if _is_other_frame_type(X) and hasattr(type(X), "schema"):
        import narwhals.stable.v2 as narwhals

        if _is_instance(X, "pyarrow", "RecordBatch"):  # narwhals takes Arrow's tables only
            X = sys.modules["pyarrow"].Table.from_batches([X])
        frame = narwhals.from_native(X)
        if not isinstance(frame, narwhals.DataFrame):
            raise ValueError("X is a lazy frame. Collect it first.")
        names = _check_names(frame.columns)
        return Table(
            len(frame), len(names), names, lambda j: _from_narwhals(frame[names[j]], names[j])
        )
    # As an array, a Dask frame would lose its names.
    if hasattr(type(X), "npartitions") and hasattr(X, "columns"):
        raise ValueError("X is a lazy frame. Compute it first.")
    if isinstance(X, Mapping | str | os.PathLike | Iterator) or _is_relation(X):
        raise ValueError(f"X must be a table, not a {type(X).__name__}. {_way_to_a_table(X)}")
    array = _as_array(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table with rows of equal length, but its shape is {array.shape}. "
            + _way_to_a_table(X)
        )
    numbers = array if array.dtype.kind in "fiu" else None
    return Table(
        len(array), array.shape[1], None, lambda j: from_array(array[:, j], f"x{j}"), numbers
    )


def table_of_columns(columns: Mapping[str, list[Any]], n_rows: int) -> Table:
    names = list(columns)

    def cells(j: int) -> Cells:
        return from_array(np.fromiter(columns[names[j]], object, n_rows), names[j])

    return Table(n_rows, len(names), names, cells)


def _way_to_a_table(X: Any) -> str:
    if isinstance(X, Mapping):
        has_columns = any(isinstance(own, Mapping) or np.ndim(own) for own in X.values())
        return "For columns, give pandas.DataFrame(X)." if has_columns else "For one row, give [X]."
    if isinstance(X, str | os.PathLike):
        return "To read a file, give sapwood.read_table(X, target=False)[0]."
    if _is_relation(X):
        return "Give X.df()."
    if isinstance(X, Iterator) or _holds_rows(X):
        return "Give list(X)."
    if isinstance(X, list | tuple) and any(isinstance(row, list | tuple) for row in X):
        return "Give None for a missing value."
    if hasattr(X, "to_frame"):
        return "Reshape your data: [X] for a single row, X.to_frame() for a single feature."
    if np.ndim(X) == 0 or not np.size(X):
        return "Reshape your data as a list of rows, an array or a frame."
    if np.ndim(X) > 2:
        return "Reshape your data: numpy.reshape(X, (len(X), -1)) makes each item a row."
    return (
        "Reshape your data: [X] for a single row, numpy.reshape(X, (-1, 1)) for a single feature."
    )


def _holds_rows(X: Any) -> bool:
    """Whether it is some other container than a list, such as a Series, with a row in each item."""
    if isinstance(X, list | tuple) or not isinstance(X, Collection) or getattr(X, "ndim", 1) != 1:
        return False
    first: Any = next(iter(X), None)
    return is_record(first) or np.ndim(first) == 1


def _refuse_sparse(_column: int) -> Cells:
    raise ValueError(
        "A sparse X is for numeric features, in a batch tree or forest. Use X.toarray()."
    )


def few_rows(X: Any) -> tuple[list[Sequence[Any]], tuple[Any, ...] | None] | None:
    """A short table's rows, and a frame's columns; or None."""
    if type(X) is list:
        is_few = 0 < len(X) <= FEW_ROWS and all(type(row) in (list, tuple) for row in X)
        return (X, None) if is_few else None
    columns = None
    if _is_pandas(X, "DataFrame") and len(X) <= FEW_ROWS:
        columns = tuple(X.columns.tolist())
        # With text among them, a row's cells are objects, and far quicker to take as a Series.
        if len(X) == 1 and (row := X.iloc[0]).dtype == object:
            return [list(map(plain_number, row.tolist()))], columns
        X = X.to_numpy(object)
    return None if (rows := _few_items(X, 2)) is None else (rows, columns)


def few_labels(y: Any) -> list[Any] | None:
    if _is_pandas(y, "Series") and len(y) <= FEW_ROWS:
        y = y.to_numpy()
    return y if type(y) is list else _few_items(y, 1)


def _few_items(array: Any, ndim: int) -> list[Any] | None:
    is_few = type(array) is np.ndarray and array.ndim == ndim and 0 < len(array) <= FEW_ROWS
    return list(array.tolist()) if is_few and array.dtype.kind in "fiubOU" else None


def split_columns(y: Any) -> list[Any]:
    """Each column of a table of several outputs, as `open_series` takes it; or else just `y`."""
    if hasattr(y, "tocsr"):
        raise ValueError("A sparse multilabel-indicator for y is not supported. Use y.toarray().")
    if isinstance(y, list | tuple) and len(y) and isinstance(y[0], list | tuple | np.ndarray):
        y = _as_array(y)
    elif hasattr(y, "__array__") and not hasattr(y, "shape") and not _is_other_frame_type(y):
        y = np.asarray(y)
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return [y]
    if _is_pandas(y, "DataFrame"):
        return [y.iloc[:, k] for k in range(shape[1])]
    if _is_other_frame_type(y):
        return [y.select([name]) for name in getattr(y, "column_names", None) or y.columns]
    return list(_as_array(y).T)


def open_series(y: Any) -> tuple[Cells, str | None, np.dtype[Any] | None]:
    """A column of labels, its name, and its NumPy type if it has one."""
    if _is_pandas(y, "DataFrame") and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if _is_pandas(y, "Categorical") or _is_pandas(y, "Index"):
        y = sys.modules["pandas"].Series(y)
    if _is_pandas(y, "Series"):
        name = None if y.name is None else str(y.name)
        return read_series(y, "y"), name, y.dtype if isinstance(y.dtype, np.dtype) else None
    if _is_other_frame_type(y) and hasattr(y, "schema") and (table := open_table(y)).n_columns == 1:
        return table.cells(0), table.names[0] if table.names else None, None
    if _is_other_frame_type(y) and not hasattr(y, "schema"):
        import narwhals.stable.v2 as narwhals

        if hasattr(y, "buffers"):  # narwhals takes Arrow's chunked arrays only
            y = sys.modules["pyarrow"].chunked_array([y])
        series = narwhals.from_native(y, series_only=True)
        return _from_narwhals(series, "y"), series.name or None, None
    array = _as_array(y)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"y should be a 1d array of labels, but its shape is {array.shape}.")
    return from_array(array, "y"), None, array.dtype


def _is_instance(value: Any, library: str, type_name: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, type_name))


def _is_relation(value: Any) -> bool:
    return _is_instance(value, "duckdb", "DuckDBPyRelation")


def _is_pandas(value: Any, type_name: str) -> bool:
    return _is_instance(value, "pandas", type_name)


def _is_other_frame_type(value: Any) -> bool:
    """Whether it is a frame or a column of another library, or of a subclass of one."""
    return any(kind.__module__.partition(".")[0] in _LIBRARIES for kind in type(value).__mro__)


def _as_array(values: Any) -> Array:
    if isinstance(values, list | tuple):
        # NumPy would turn the numbers among text into text, and booleans into numbers.
        objects = np.array(values, dtype=object)
        types = set(map(type, objects.flat))
        if all(issubclass(kind, float | np.floating) for kind in types):
            return objects.astype(float)
        return objects
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "Mm":  # as objects, nanoseconds would be integers
            return np.where(np.ma.getmaskarray(values), np.array("NaT", values.dtype), values.data)
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    return np.asarray(values)


def _check_names(labels: Any) -> list[str]:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        repeated = [name for name, count in collections.Counter(names).items() if count > 1]
        raise ValueError(f"X has more than one column named {name_some(repeated)}.")
    return names


def _open_pandas(frame: Any, in_place: bool) -> Table:
    names = _check_names(frame.columns.tolist())
    table = Table(
        len(frame), len(names), names, lambda j: read_series(frame[frame.columns[j]], names[j])
    )
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiu":
        may_copy = not (in_place and is_large(*frame.shape) and len(frame) >= _LONG_COLUMN)
        if may_copy or np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy()):
            table.numbers = frame.to_numpy()
    return table


def read_series(series: Any, name: str) -> Cells:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), name)
    if isinstance(dtype, pandas.CategoricalDtype):
        return from_levels(series.array.codes, dtype.categories.tolist(), declared=True)
    if isinstance(dtype, pandas.StringDtype):
        indices, levels = series.array.factorize()
        return from_levels(indices, levels.tolist(), declared=False)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return from_array(series.dt.tz_convert(None).to_numpy(), name)
    if isinstance(dtype, pandas.PeriodDtype):
        return from_array(series.dt.to_timestamp().to_numpy(), name)
    arrow_type = getattr(dtype, "pyarrow_dtype", None)
    is_dictionary = hasattr(arrow_type, "index_type")
    if is_dictionary or str(arrow_type) == "time64[ns]":
        return open_series(sys.modules["pyarrow"].array(series))[0]
    if dtype.kind in "iu":
        known = series.dropna().to_numpy(dtype=f"{dtype.kind}8")
        return from_integers(known, series.isna().to_numpy())
    if dtype.kind == "f":
        return from_array(series.to_numpy(dtype=float, na_value=np.nan), name)
    return from_array(series.to_numpy(dtype=object), name)


def _has_nanoseconds(times: Any) -> bool:
    if times.implementation.is_pyarrow():
        return bool(times.to_native().type.unit == "ns")
    return bool(times.implementation.is_polars())


def _factorize(series: Any) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or -1; and those values. No cell becomes an
    object of Python's."""
    native = series.to_native()
    if series.implementation.is_polars():
        polars = sys.modules["polars"]
        if native.dtype != polars.String or len(native) < _LONG_COLUMN:
            return _factorize_by_polars(native)
        import pyarrow as pa

        native = pa.chunked_array([native.to_arrow(compat_level=polars.CompatLevel.newest())])
    if hasattr(native.type, "value_type"):  # its parts may have different dictionaries
        native = native.cast(native.type.value_type)
    encoded = native.dictionary_encode().combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


def _factorize_by_polars(native: Any) -> tuple[Array, list[Any]]:
    """For long text, Arrow takes half the time."""
    polars, levels = sys.modules["polars"], native.unique().drop_nulls()
    if native.dtype == polars.String:
        indices = native.cast(polars.Enum(levels)).to_physical()
    else:
        codes, places = levels.to_physical(), polars.int_range(len(levels), eager=True)
        indices = native.to_physical().replace_strict(codes, places, default=None)
    return indices.cast(polars.Int32).fill_null(-1).to_numpy(), levels.to_list()


def _from_narwhals(series: Any, name: str) -> Cells:
    import narwhals.stable.v2 as narwhals

    series, dtype = series.alias("x"), series.dtype  # polars takes "^...$" for a pattern
    if dtype in (narwhals.Int128, narwhals.UInt128):
        return from_array(np.array(series.to_list(), object), name)
    if dtype.is_integer() and series.null_count():
        return from_integers(series.drop_nulls().to_numpy(), series.is_null().to_numpy())
    # Polars' Categorical declares nothing: its categories are shared with unrelated columns.
    if dtype == narwhals.Enum or (
        dtype == narwhals.Categorical and not series.implementation.is_polars()
    ):
        if dtype == narwhals.Enum:
            declared = dtype.categories
        else:  # an Arrow column without rows may have no chunk to hold its dictionary
            declared = series.cat.get_categories().drop_nulls().to_list() if len(series) else []
        levels = [level for level in declared if level == level]
        place = {level: index for index, level in enumerate(levels)}
        indices, found = _factorize(series)
        places = np.array([*(place.get(value, -1) for value in found), -1], np.int32)
        return from_levels(places[indices], levels, declared=True)
    if dtype in (narwhals.String, narwhals.Categorical, narwhals.Boolean):
        return from_levels(*_factorize(series), declared=False)
    if dtype == narwhals.Date and series.null_count() < len(series):
        series = series.cast(dtype := narwhals.Datetime("us"))
    if dtype == narwhals.Datetime and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype == narwhals.Time and _has_nanoseconds(series):  # Python's times would drop them
        series = series.cast(narwhals.Int64).cast(dtype := narwhals.Duration("ns"))
    if dtype.is_integer() or dtype.is_float() or dtype in (narwhals.Datetime, narwhals.Duration):
        return from_array(series.to_numpy(), name)
    return from_array(np.fromiter(series.to_list(), object, len(series)), name)
