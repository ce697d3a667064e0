"""Tells a header from a first row of data, by the rows under it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..cells import MISSING_VALUES
from ._numbers import matches
from ._part import Dialect, folded
from ._times import MEASURED

_MOST_COLUMNS = 30  # at each end of a wide table


def _counts_up(names: list[str]) -> bool:
    """As years do, or pandas' 0, 1, 2."""
    if not all(name.isdecimal() for name in names):
        return False
    steps = set(np.diff([float(name) for name in names]).tolist())
    return steps == {1} or (len(names) > 2 and len(steps) == 1 and min(steps) > 0)


def is_data(rows: Sequence[Sequence[str]], dialect: Dialect) -> bool:
    """Whether the first of these rows is like the others."""
    first, *body = rows
    if dialect.wanted and dialect.wanted.intersection(map(folded, first)):
        return False
    markers = {"", *map(folded, dialect.missing_values or MISSING_VALUES)}
    places = list(range(len(first)))
    del places[_MOST_COLUMNS:-_MOST_COLUMNS]
    above_measures, recurs, has_few_values = [], [], False
    for j in places:
        name, cells = first[j].strip(), [row[j].strip() for row in body if j < len(row)]
        cells = [cell for cell in cells if cell.casefold() not in markers]
        if name != "?" and name.casefold() in markers:
            continue
        is_measure = matches(pa.array([name, *cells]), rf"{MEASURED}|\?")
        if is_measure[1:].sum() > len(cells) / 2:
            if not is_measure[0]:
                return False
            above_measures.append(name)
        elif cells:
            recurs.append(name in cells)
            has_few_values |= len(cells) >= 10 * len(set(cells))
    if dialect.likely_headerless:
        return list(map(str.strip, first)) != [str(j + 1) for j in range(len(first))]
    if not above_measures:
        return sum(recurs) > len(recurs) / 2 and len(recurs) > len(places) / 2
    if _counts_up(above_measures):
        return bool(recurs) and all(recurs)
    return any(recurs) or not has_few_values  # else it has a name, such as "class", above labels
