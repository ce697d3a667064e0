"""Finds the columns of a wide table that can be read as one, which spares the work on each."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._util import Array
from . import _times
from ._numbers import matches
from ._part import Part, end_to_end

_MAX_ROWS, _MIN_COLUMNS = 5_000, 50
# A column's kind, type and decimal mark follow from which of these forms its cells have. A cell
# has the first that fits it.
_NUMBERS = [rf"-?\d+[{mark}](?:\d\d?|\d{{4,}})(?:e-\d+)?|-?0[{mark}]\d+" for mark in ".,"]
_NUMBERS += [r"-?[1-9]\d{0,2}", r"-?(?:0|[1-9]\d{3,14})"]
_NUMBERS += [rf"-?[1-9]\d{size}[{mark}]\d{{3}}" for mark in ".," for size in ("{0,2}", "{3,}")]
CODE = "[A-Z]{2,5}"  # such as EU, among which NA may be one more
_PATTERNS = [*_NUMBERS, rf"(?i:[-+]?nan)|{_times.MEASURED}", CODE]
_IRREGULAR, _CODE, _RESPELLED, _WORD, _BLANK, _MARKER, _NA = range(len(_NUMBERS), len(_NUMBERS) + 7)
_MARKER_FORMS = {"": _BLANK, "?": _BLANK, "NA": _NA}


def _forms(texts: Any, markers: set[str]) -> Array:
    own = {text: _MARKER_FORMS.get(text, _MARKER) for text in markers}
    which = pc.index_in(texts, pa.array(list(own), pa.string())).fill_null(-1)
    forms: Array = np.array([*own.values(), _WORD])[np.asarray(which)]
    left = np.flatnonzero(forms == _WORD)
    for form, pattern in enumerate(_PATTERNS):
        fits = matches(texts.take(left), pattern)
        forms[left[fits]] = form
        left = left[~fits]
    respelled = pa.array([*map(str.lower, markers), ".", ".."])
    forms[left[np.asarray(pc.is_in(pc.ascii_lower(texts.take(left)), respelled))]] = _RESPELLED
    return forms


def group_columns(part: Part, keys: Mapping[str, Hashable], markers: set[str]) -> list[list[str]]:
    """The names in `keys`, grouped where they have equal keys and cells of the same plain forms."""
    if part.layout.declared or len(part.places) > _MAX_ROWS or len(keys) < _MIN_COLUMNS:
        return [[name] for name in keys]
    cells = end_to_end([part.columns[part.layout.places[name]] for name in keys]).combine_chunks()
    forms = _forms(pc.utf8_trim_whitespace(cells), markers).reshape(len(keys), -1)
    has_form = np.zeros((len(keys), _NA + 1), bool)
    np.put_along_axis(has_form, forms, True, axis=1)
    has_numbers = has_form[:, : len(_NUMBERS)].any(1)
    has_codes, has_words = has_form[:, _CODE], has_form[:, [_RESPELLED, _WORD]].any(1)
    # What a mixture is depends on its proportions, which a group would not keep.
    is_mixed = has_numbers & (has_codes | has_words) | has_codes & has_words & has_form[:, _NA]
    stands_alone = has_form[:, _IRREGULAR] | is_mixed
    groups: dict[Hashable, list[str]] = {}
    for j, (name, key) in enumerate(keys.items()):
        likeness = name if stands_alone[j] else (key, has_form[j].tobytes())
        groups.setdefault(likeness, []).append(name)
    return list(groups.values())
