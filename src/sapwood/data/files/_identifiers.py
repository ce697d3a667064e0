"""Finds the columns that only number or identify the rows, as pandas' index does."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ._part import Layout

_FEWEST_ROWS = 10
_THING = "row|record|obs|case|serial|sample|subject|user|cust|customer|client|patient|passenger"
_THING += "|employee|student|order|invoice|account|item|product|ticket|line|s|sl|sr"
# Of a name in lower case, with a space between its words.
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|no|nr|num|idx|key)(?: \d+)?|id .*|(?:{_THING}) ?(?:id|no|num|number|index)"
    r"|(?:row|index|serial|obs|case|subject|uid|pid|row ?names?|unnamed|level|index level)(?: \d+)*"
)
_READRS, _BASE_RS = re.compile(r"#|\.\.\.\d+"), re.compile(r"X(?:\.\d+)?")  # R's for a blank name


def _is_named_so(name: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(_IDENTIFIER.fullmatch(" ".join(words)) or _READRS.fullmatch(name))


def find_identifiers(features: Mapping[str, Any], layout: Layout, share: float) -> list[str]:
    """Of these columns of numbers, in the file's order. They have this share of its rows."""
    found: list[str] = []
    for name, values in features.items():
        if isinstance(first := values[0], float) and math.isfinite(first) and first % 1:
            continue  # which spares a wide table of measurements the rest
        place = layout.places[name]
        is_unnamed = name == f"column {place + 1}"
        # These may as well be measurements, unless they come first and leave few gaps.
        is_doubtful = (is_unnamed and not layout.has_header) or bool(_BASE_RS.fullmatch(name))
        if is_doubtful and (place > len(found) or "Y" in layout.places):
            continue
        if not (is_unnamed or is_doubtful or _is_named_so(name)):
            continue
        known = pd.Series(values).dropna()
        if len(known) < max(_FEWEST_ROWS, len(values) / 2) or not known.is_unique:
            continue
        is_dense = known.max() < 2 * len(known) / share + known.min()
        if (known % 1 == 0).all() and (is_dense or not is_doubtful):
            found.append(name)
    return found
