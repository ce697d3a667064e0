"""Finds the columns of a wide table that can be read as one, which spares the work on each."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _times
from ._numbers import matches
from ._part import Part, end_to_end

_MAX_ROWS, _MIN_COLUMNS = 5_000, 50
# A column's kind, type and decimal mark follow from which of these forms its cells have. A cell
# has the first that fits it.
_NUMBERS = [rf"-?\d+[{mark}](?:\d\d?|\d{{4,}})(?:e-\d+)?|-?0[{mark}]\d+" for mark in ".,"]
_NUMBERS += [r"-?[1-9]\d{0,2}", r"-?(?:0|[1-9]\d{3,14})"]
_NUMBERS += [rf"-?[1-9]\d{size}[{mark}]\d{{3}}" for mark in ".," for size in ("{0,2}", "{3,}")]
_FORMS = [*_NUMBERS, rf"(?i:[-+]?nan)|{_times.MEASURED}", r"(?s:.*)"]
_IRREGULAR, _WORD, _BLANK, _MARKER = range(len(_NUMBERS), len(_NUMBERS) + 4)


def group_columns(
    part: Part, keys: Mapping[str, Hashable], markers: Collection[str]
) -> list[list[str]]:
    """The names in `keys`, grouped where they have equal keys and cells of the same plain forms."""
    if part.layout.declared or len(part.places) > _MAX_ROWS or len(keys) < _MIN_COLUMNS:
        return [[name] for name in keys]
    cells = end_to_end([part.columns[part.layout.places[name]] for name in keys]).combine_chunks()
    texts, forms = pc.utf8_trim_whitespace(cells), np.full(len(cells), -1)
    forms[np.asarray(pc.is_in(texts, pa.array(markers, pa.string())))] = _MARKER
    forms[np.asarray(pc.is_in(texts, pa.array(sorted({"", "?"} & set(markers)))))] = _BLANK
    for form, pattern in enumerate(_FORMS):
        left = np.flatnonzero(forms < 0)
        forms[left[matches(texts.take(left), pattern)]] = form
    has_form = np.zeros((len(keys), _MARKER + 1), bool)
    np.put_along_axis(has_form, forms.reshape(len(keys), -1), True, axis=1)
    has_numbers, has_words = has_form[:, : len(_NUMBERS)].any(1), has_form[:, _WORD]
    stands_alone = has_form[:, _IRREGULAR] | (has_numbers & has_words)
    groups: dict[Hashable, list[str]] = {}
    for j, (name, key) in enumerate(keys.items()):
        likeness = name if stands_alone[j] else (key, has_form[j].tobytes())
        groups.setdefault(likeness, []).append(name)
    return list(groups.values())
