"""Finds rows of totals and subtotals, each the sum of a block of rows above it or below it.

`amounts` has a line for each column of numbers, with 0 for a missing cell.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from ..._util import Array, counted, option
from ._column import FileColumn
from ._numbers import contain
from ._part import Part
from ._reader import Reader

_SAYS_TOTAL = (
    r"(?i)total|totaal|gesamt|summ[ae]\b|\bsum\b|\bsom[am]?\b|razem|celkem"
    "|итог|всего|[合小総总總][計计]"
)
_ROUNDING = 1e-3
_LONGEST_BLOCK = 2_000  # between subtotals that no label gives away
_MOST_LEVELS = 4
_FIRST_COLUMNS, _LAST_COLUMNS = 10, 3  # those that are searched
_END_ROWS, _TOWERING = 3, 100  # where a grand total may be, and how many times any other it is


def _running(addends: Array, ends: Array) -> Array:
    """The sum of all the rows down to each of `ends`."""
    starts = np.append(0, ends[:-1] + 1)
    return np.asarray(np.add.reduceat(addends[:, : ends[-1] + 1], starts, 1, float).cumsum(1))


def _labelled(amounts: Array, rows: Array, is_named: Array) -> Array:
    """Those of `rows` that are sums. None if too few are, as where "total" is just a category."""
    if not len(rows):
        return rows
    claimed, addends = amounts[:, rows], amounts.copy()
    addends[:, rows] = 0
    sums, counts = _running(addends, rows), _running(addends != 0, rows)
    n_addends = np.where(np.isclose(sums, claimed, _ROUNDING, 0), counts, 0)
    level = np.arange(len(rows))
    for _ in range(_MOST_LEVELS):
        fits = np.isclose(np.diff(sums[:, level], prepend=0), claimed[:, level], _ROUNDING, 0)
        n_in_block = np.where(fits, np.diff(counts[:, level], prepend=0), 0)
        n_addends[:, level] = np.maximum(n_addends[:, level], n_in_block)
        level = level[1:][np.diff(rows[level]) == 1]  # a total of subtotals follows the last one
    n_addends[claimed == 0] = 0
    n_sums, n_filled = np.count_nonzero(n_addends, 0), np.count_nonzero(claimed, 0)
    is_total = (n_sums > 0) & (is_named[rows] | (3 * n_sums >= n_filled))
    is_proof = is_total & (n_addends.max(0) > 1)  # to equal one row proves nothing
    return rows[is_total] if is_proof.mean() > 1 / 3 else rows[:0]


def _is_bare_total(block: Array) -> bool:
    """Whether the last row is the others' sum in two columns, and in half of those it fills."""
    claimed, addends = block[:, -1], block[:, :-1]
    sums, n_sums = addends.sum(1), 0
    for j in np.flatnonzero(np.isclose(sums, claimed, _ROUNDING, 0) & (claimed != 0)):
        sizes = np.abs(addends[j][addends[j] != 0])
        # In a series that doubles, the sum falls short by the first term.
        slack = sizes.min() / 2 if (sizes % 1).any() else 0
        if len(sizes) > 1 and sizes.max() < abs(claimed[j]):
            n_sums += abs(sums[j] - claimed[j]) <= slack
    return n_sums >= max(2, np.count_nonzero(claimed) / 2)


def _bare(amounts: Array) -> list[int]:
    """Totals with an ordinary label. Chance makes single ones, so these must go to the end."""
    ends, start, n_rows = [], 0, amounts.shape[1]
    while start < n_rows:
        block = amounts[:, start : start + _LONGEST_BLOCK]
        is_sum = np.isclose(block.cumsum(1) - block, block, _ROUNDING, 0) & (block != 0)
        likely = np.flatnonzero(is_sum.sum(0) >= 2).tolist()
        if (size := next((k + 1 for k in likely if _is_bare_total(block[:, : k + 1])), 0)) == 0:
            break
        start += size
        ends.append(start - 1)
    if len(ends) < 2 or (len(ends) == 2 and start < n_rows - 1):
        ends = []
    rest = np.delete(amounts, ends, 1) if ends else amounts
    return [*ends, n_rows - 1] if rest.shape[1] > 3 and _is_bare_total(rest) else ends


def _find(amounts: Array, is_named: Array, is_unlabelled: Array) -> Array:
    """The rows. `is_named` is where a label says total, or is of another kind than its column."""
    rows, found = np.arange(amounts.shape[1]), []
    for step in (1, -1):  # totals may stand above their rows
        named, either = is_named[::step], (is_named | is_unlabelled)[::step]
        with np.errstate(all="ignore"):
            totals = _labelled(amounts[:, ::step], np.flatnonzero(either), named)
            if not len(totals):  # as where many rows have no label
                totals = _labelled(amounts[:, ::step], np.flatnonzero(named), named)
            totals = np.union1d(totals, _bare(amounts[:, ::step])).astype(int)
        found.append(rows[::step][totals])
    return np.union1d(*found)


def _evidence(columns: dict[str, FileColumn], mark: str) -> tuple[list[Array], list[Array]]:
    """The amounts in the columns of numbers, and where the others name a total."""
    amounts, named = [], []
    for name, column in columns.items():
        if column.kind == "nominal":
            named.append(column.stretch(column.rows_with(contain(column.texts, _SAYS_TOTAL)), name))
        elif column.strays is not None:
            named.append(column.rows_with(column.strays))
        elif column.kind == "numeric":
            with contextlib.suppress(ValueError):  # raised again if the column is needed
                numbers = column.numbers(column.marks if len(column.marks) == 1 else mark)
                own = pd.Series(column.stretch(numbers, name), copy=False)
                amounts.append(own.to_numpy(float, na_value=0))
    return amounts, named


def _search(
    reader: Reader, part: Part, at_hand: Sequence[FileColumn] = ()
) -> tuple[Array, Array, Array] | None:
    """The arguments of `_find`, unless the part can have no totals."""
    layout, n_rows = part.layout, len(part.places)
    if layout.declared or reader.dialect.keep_totals:
        return None
    names = dict.fromkeys(layout.names[:_FIRST_COLUMNS] + layout.names[-_LAST_COLUMNS:])
    read = {name: column for column in at_hand for name in column.names}
    read |= {c.name: c for c in reader.columns(part, {n: () for n in names if n not in read})}
    columns = {n: read[n] for n in names if not read[n].is_missing.all()}
    mark = reader.dialect.decimal or ("," if layout.separator == ";" else ".")
    amounts, named = _evidence(columns, mark)
    if not amounts:
        return None
    name, labels = next(iter(columns.items()))
    is_unlabelled = labels.stretch(labels.is_missing, name)
    is_named = np.any([np.zeros(n_rows, bool), *named], 0)
    return np.array(amounts), is_named, is_unlabelled


def _skip(reader: Reader, part: Part, totals: Array) -> Part:
    if not len(totals):
        return part
    more = f", and {counted(len(totals) - 1, 'more such row')}" if len(totals) > 1 else ""
    reader.notes.append(
        f"skipped {part.layout.unit} {part.places[totals[0]]}, which has the totals of other "
        f"rows{more}; see {option('keep_totals')}"
    )
    return part.take(np.delete(np.arange(len(part.places)), totals))


def without_totals(reader: Reader, part: Part, at_hand: Sequence[FileColumn] = ()) -> Part:
    """The same part if it has none. `at_hand` has those of its columns that are already read."""
    found = _search(reader, part, at_hand)
    return part if found is None else _skip(reader, part, _find(*found))


def has_subtotals(reader: Reader, head: Part) -> bool:
    """Whether the start of a file has some. They can all be told only in the whole file."""
    found = _search(reader, head)
    return found is not None and len(_find(*found)) > 1


def without_grand_total(reader: Reader, parts: Iterable[Part]) -> Iterator[Part]:
    """For a large file that is read in parts, where a total towers over the rows near it."""
    held: list[Part] = []  # the last part may have only a few rows, so it joins the one before
    for number, part in enumerate(parts):
        held.append(_without_towering(reader, part, slice(_END_ROWS)) if number == 0 else part)
        if len(held) > 2:
            yield held.pop(0)
    yield _without_towering(reader, Part.join(held), slice(-_END_ROWS, None))


def _without_towering(reader: Reader, part: Part, end: slice) -> Part:
    if len(part.places) <= _TOWERING or (found := _search(reader, part)) is None:
        return part
    sizes, rows = np.abs(found[0]), np.arange(len(part.places))[end]
    others = np.delete(sizes, rows, 1).max(1, keepdims=True)
    n_towering = ((sizes[:, rows] > _TOWERING * others) & (others > 0)).sum(0)
    is_named, is_unlabelled = found[1][rows], found[2][rows]
    is_mostly = 2 * n_towering >= np.count_nonzero(sizes[:, rows], 0)
    is_total = (n_towering > 0) & (is_named | is_mostly & (is_unlabelled | (n_towering > 1)))
    return _skip(reader, part, rows[is_total])
