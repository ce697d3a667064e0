"""What one column of user data holds, whatever library it came from."""

import datetime as dt
import decimal
import functools
import itertools
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.table.factorize import number_objects
from .._util import Array

Category = str | bool | int | float

EXACT_INTEGERS = 2**53
# What marks a missing cell in text, besides an empty one.
MISSING_VALUES = ("?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
_FIRST_ROWS = 4096
_NUMPY_NUMBERS = {np.float64, np.float32, np.int64, np.int32, np.bool_}
_MICROSECOND = dt.timedelta(microseconds=1)
_PER_MICROSECOND = {"ns": 10**3, "ps": 10**6, "fs": 10**9, "as": 10**12}


@dataclass
class Cells:
    """A column as numbers with NaN for missing or, if nominal, as indices with -1 for missing."""

    kind: str  # "numeric", "datetime", "duration" or "nominal"
    values: Array
    levels: Sequence[Category] = ()
    declared: bool = False  # the levels are a categorical type's: all are kept, in their order
    exact: Array | None = None  # the known numbers, where `values` may have rounded them
    time_remainders: Callable[[], Array] | None = None  # for each row; only training asks

    @property
    def missing(self) -> Array:
        if self.kind != "nominal" and self.values.dtype.kind in "iu":
            return np.zeros(len(self.values), bool)
        return np.asarray(self.values < 0 if self.kind == "nominal" else np.isnan(self.values))

    @property
    def used(self) -> Array:
        """For each level, whether a row has it."""
        used = np.zeros(len(self.levels) + 1, bool)
        used[self.values] = True
        return used[:-1]

    def remainders(self) -> Array | None:
        """What float64 lacks of each known integer or time. None if it holds all that are near."""
        if self.time_remainders is not None:
            remainders = self.time_remainders()[~self.missing]
            return remainders if remainders.any() else None
        known = self.values if self.values.dtype.kind in "iu" else self.exact
        if self.kind != "numeric" or known is None or not len(known):
            return None
        if known.min() > -EXACT_INTEGERS and known.max() < EXACT_INTEGERS:
            return None
        return _integer_remainders(known)

    def without(self, dropped: Array) -> "Cells":
        """Of numbers or times: with these rows missing."""
        exact = self.values if self.values.dtype.kind in "iu" else self.exact
        if exact is not None:
            exact = exact[~dropped[~self.missing]]
        return replace(self, values=np.where(dropped, np.nan, self.values), exact=exact)

    def as_nominal(self) -> "Cells":
        """Each distinct number as a category."""
        if self.kind == "nominal":
            return self
        values = self.values
        are_whole = values.dtype.kind in "iu" and len(values) > 0
        if are_whole and values.min() >= 0 and (greatest := int(values.max())) < 2**16:
            used = occurring(values, greatest + 1)  # no need to sort the usual labels
            are_indices = used.all() and values.dtype.kind == "i"
            indices = values if are_indices else (used.cumsum() - 1)[values]
            return Cells("nominal", indices, np.flatnonzero(used).tolist())
        known = ~self.missing
        levels, found = np.unique(
            self.values[known] if self.exact is None else self.exact, return_inverse=True
        )
        indices = np.full(len(known), -1)
        indices[known] = found
        return Cells("nominal", indices, [plain(level) for level in levels.tolist()])


def occurring(indices: Array, n_levels: int) -> Array:
    """For each level, whether it is among the indices."""
    occurs = np.zeros(n_levels, bool)
    occurs[indices[:_FIRST_ROWS]] = True  # which nearly always have them all
    if not occurs.all():
        occurs[indices] = True
    return occurs


_FAMILIES: dict[type, str] = {}


def family(kind: type) -> str:
    """What values of a type are, in the words of error messages."""
    return _FAMILIES.get(kind) or _FAMILIES.setdefault(kind, _find_family(kind))


def _find_family(kind: type) -> str:
    if kind.__name__ in ("NoneType", "NAType", "NaTType"):
        return "missing"
    if issubclass(kind, bool | np.bool_):
        return "booleans"
    if issubclass(kind, dt.date | np.datetime64):
        return "dates"
    if issubclass(kind, dt.timedelta | dt.time | np.timedelta64):
        return "durations"
    if issubclass(kind, numbers.Real | decimal.Decimal):
        return "numbers"
    return "text"


def plain(value: Any) -> Category:
    """A category as a value that any program can store: text, a boolean or a number."""
    if type(value) is str:
        return value
    kind = family(type(value))
    if kind == "booleans":
        return bool(value)
    if kind == "numbers":
        whole = isinstance(value, numbers.Integral) or float(value).is_integer()
        return int(value) if whole else float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str.__str__(value) if isinstance(value, str) else str(value)


def plain_number(cell: Any) -> Any:
    """One of NumPy's numbers or booleans as Python's; anything else as it is."""
    return cell.item() if type(cell) in _NUMPY_NUMBERS else cell


def from_levels(indices: Array, levels: Sequence[Any], *, declared: bool) -> Cells:
    return Cells("nominal", indices, [plain(level) for level in levels], declared)


def from_integers(known: Array, missing: Array) -> Cells:
    values = np.full(len(missing), np.nan)
    values[~missing] = known
    return Cells("numeric", values, exact=known)


def from_array(array: Array, name: str) -> Cells:
    kind = array.dtype.kind
    if kind in "fiu":
        return Cells("numeric", array)
    if kind == "b":
        return Cells("nominal", array.astype(np.int8), [False, True])
    if kind in "Mm":
        return Cells(
            "datetime" if kind == "M" else "duration",
            _microseconds(array),
            time_remainders=functools.partial(_time_remainders, array),
        )
    if kind in "OUST":
        return _from_objects(array.tolist(), name)
    if kind == "c":
        raise ValueError(f"Complex data not supported, in column {name!r}.")
    raise ValueError(f"Column {name!r} has type {array.dtype}, which a tree cannot test.")


def _integer_remainders(known: Array) -> Array:
    if known.dtype == object:
        return np.array([n - int(float(n)) if isinstance(n, int) else 0 for n in known], float)
    # The high half is exact as a float, and so is its small difference from the rounded whole.
    high, low = np.divmod(known, known.dtype.type(2**32))
    return np.asarray(high * 2.0**32 - known.astype(float) + low)


def _split_times(times: Array) -> tuple[Array, Array | int, int]:
    """Whole microseconds, the ticks beyond them, and the ticks in a microsecond."""
    if per_microsecond := _PER_MICROSECOND.get(np.datetime_data(times.dtype)[0]):
        whole, ticks = np.divmod(times.astype(np.int64), per_microsecond)
        return whole, ticks, per_microsecond
    return times.astype(f"{times.dtype.kind}8[us]").astype(np.int64), 0, 1


def _microseconds(times: Array) -> Array:
    whole, ticks, per_microsecond = _split_times(times)
    return np.where(np.isnat(times), np.nan, whole + ticks / per_microsecond)


def _time_remainders(times: Array) -> Array:
    """In microseconds, to the nearest tick."""
    whole, ticks, per_microsecond = _split_times(times)
    kept = (whole + ticks / per_microsecond) - whole
    lost_ticks = np.rint(ticks - kept * per_microsecond)
    return np.asarray(_integer_remainders(whole) + lost_ticks / per_microsecond)


def _as_time(value: Any) -> Array | int:
    """An array of one NumPy time; or microseconds since 1970 in UTC, since midnight, or in all."""
    if hasattr(value, "to_numpy"):  # pandas' types carry nanoseconds
        value = value.to_numpy()
    if isinstance(value, np.generic):
        return np.array([value])
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date(1970, 1, 1), value)
    if isinstance(value, dt.date):
        if not isinstance(value, dt.datetime):
            value = dt.datetime.combine(value, dt.time())
        value -= dt.datetime(1970, 1, 1, tzinfo=value.tzinfo and dt.UTC)
    return int(value // _MICROSECOND)


def moment_of(cell: str | dt.date) -> float:
    """A date, or its ISO text, in microseconds. Raises ValueError for any other text."""
    time = _as_time(dt.datetime.fromisoformat(cell.strip()) if isinstance(cell, str) else cell)
    return float(time if isinstance(time, int) else _microseconds(time)[0])


def _from_times(kind: str, indices: Array, levels: list[Any]) -> Cells:
    times = list(map(_as_time, levels))
    moments = [float(t) if isinstance(t, int) else _microseconds(t)[0] for t in times]

    def remainders() -> Array:
        own = [t - int(float(t)) if isinstance(t, int) else _time_remainders(t)[0] for t in times]
        return np.asarray(np.array([*own, 0.0])[indices])

    return Cells(kind, np.array([*moments, np.nan])[indices], time_remainders=remainders)


def _is_missing(value: Any) -> bool:
    return family(type(value)) == "missing" or bool(value != value)


def _from_objects(items: list[Any], name: str) -> Cells:
    starts_with_text = bool(items) and isinstance(items[0], str)
    if not starts_with_text and set(map(family, set(map(type, items)))) <= {"numbers", "missing"}:
        missing = np.fromiter(map(_is_missing, items), bool, len(items))
        known = list(itertools.compress(items, ~missing))
        if not known:  # nothing says what they are, and no categories match any kind
            return Cells("nominal", np.full(len(items), -1))
        try:
            values = from_integers(np.array(known, float), missing).values
            if (np.abs(values) >= EXACT_INTEGERS).any():
                return from_integers(np.array([plain(value) for value in known], object), missing)
            return Cells("numeric", values)
        except OverflowError:
            raise ValueError(f"Column {name!r} has a number too large for float64.") from None
    try:
        indices, seen = number_objects(items)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} has a cell that is not one value ({error}). Every cell of the "
            "argument must be a string, a number, a boolean or a date."
        ) from None
    present = np.array([not _is_missing(value) for value in seen])
    levels = list(itertools.compress(seen, present))
    if len(levels) < len(seen):
        indices = np.where(present, present.cumsum() - 1, -1)[indices]
    examples = {family(type(value)): value for value in reversed(levels)}
    if len(examples) > 1:
        mixture = " and ".join(f"{kind} such as {value!r}" for kind, value in examples.items())
        raise ValueError(f"Column {name!r} mixes {mixture}. Convert it to one type.")
    if examples.keys() & {"dates", "durations"}:
        return _from_times("datetime" if "dates" in examples else "duration", indices, levels)
    return from_levels(indices, levels, declared=False)
