"""Numbers as people and spreadsheets write them: with either decimal mark, grouped, or dressed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._util import Array

_SPACE, _CURRENCY = "[ \xa0\u202f\u2009]", r"(?:(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF)"
_SIGN = "[-+\u2212]"


def _pattern(mark: str) -> str:
    other, mark = ("," if mark == "." else r"\."), f"[{mark}]"
    groups = [rf"(?:{between}\d{{3}})+" for between in (other, _SPACE, "['\u2019]")]
    if other == ",":
        groups.append(r"(?:,\d\d)+,\d{3}")  # lakhs and crores
    digits = rf"(?:(?:[1-9]\d{{0,2}}(?:{'|'.join(groups)})|\d+)(?:{mark}\d*)?|{mark}\d+)"
    dressed = rf"(?:{_CURRENCY}{_SPACE}*)?{digits}(?:{_SPACE}*(?:{_CURRENCY}|%))?"
    return (
        rf"{_SIGN}?(?:{digits}[eE][-+]?\d+|(?i:inf|infinity)|{dressed})|{dressed}-|\({dressed}\)"
        rf"|{_CURRENCY}{_SPACE}*(?:{_SIGN}{digits}|\({digits}\))"
    )


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
ANY_NUMBER = "|".join(PATTERNS.values())


def matches(texts: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def contain(texts: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def units(texts: Any) -> list[str]:
    """Each one's currency or percent sign, or "" for none."""
    found = pc.extract_regex(texts, f"(?P<unit>{_CURRENCY}|%)")
    return list(pc.struct_field(found, "unit").fill_null("").to_pylist())


def strip_units(texts: Any, mark: str) -> Any:
    """Texts that match `PATTERNS[mark]`, as a program would have written them."""
    if contain(texts, rf"[^-+\deE{mark}]|-$").any():
        is_negative = pc.match_substring_regex(texts, "^[^\\d]*[-\u2212(]|-$")
        is_percent = pc.match_substring(texts, "%")
        is_word = pc.match_substring_regex(texts, "(?i)inf")
        bare = pc.replace_substring_regex(texts, _CURRENCY, "")
        bare = pc.replace_substring_regex(bare, rf"^[^\d{mark}]+|[^-+\deE{mark}]|-$", "")
        parts = pc.if_else(is_negative, "-", ""), pc.if_else(is_word, "inf", bare)
        texts = pc.binary_join_element_wise(*parts, pc.if_else(is_percent, "e-2", ""), "")
    return pc.replace_substring(texts, ",", ".") if mark == "," else texts


def parse_plain(cells: Any) -> Any:
    """Integers if all are, else floats. None unless every cell is a number, and not NaN."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    floats = numbers.to_numpy(zero_copy_only=False)
    if np.count_nonzero(np.isnan(floats)) > numbers.null_count:
        return None
    if any((np.floor(some) < some).any() for some in (floats[:100], floats)):
        return floats
    if not pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "+-"))).as_py():
        return floats
    try:
        return as_column(pc.ascii_ltrim(cells, "+").cast(pa.int64()))
    except pa.ArrowInvalid:
        if np.isinf(floats).any():
            return floats
        return np.array([text and int(text) for text in cells.to_pylist()], object)


def as_column(numbers: Any) -> Any:
    """Arrow's numbers for pandas. Integers stay exact when some are missing."""
    if not (pa.types.is_integer(numbers.type) and numbers.null_count):
        return numbers.to_numpy(zero_copy_only=False)
    return pd.arrays.IntegerArray(np.asarray(numbers.fill_null(0)), np.asarray(numbers.is_null()))
