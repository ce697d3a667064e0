"""How names, values and thresholds are written for people."""

import datetime as dt
import math
from collections.abc import Iterable

import numpy as np

from .._core.tree.flat_tree import C45_NARROW_GAP_BITS

_USUAL_DIGITS = 6
_ROUNDING = 1e-12  # a share that is this near to none or all differs by rounding alone
_MOST_CHARACTERS = 1000  # of a name, which may be repeated on every line
_TIME_UNITS = (("D", 86_400_000_000), ("s", 1_000_000), ("ms", 1_000), ("us", 1))


def show(value: object) -> str:
    """A name or category, quoted if it could be misread or could move a terminal's cursor."""
    text = str(value)
    if len(text) > _MOST_CHARACTERS:
        half = _MOST_CHARACTERS // 2
        text = f"{text[:half]} ... {text[-half:]}"
    clear = text and text.isprintable() and text == text.strip() and text[0] not in "'\""
    return text if clear and not any(mark in text for mark in ",{}") else repr(text)


def show_answer(answer: object) -> str:
    """A class, or a predicted number to six digits or three decimals."""
    if not isinstance(answer, float) or answer.is_integer():
        return show(answer)
    return f"{answer:.6g}" if abs(answer) < 1000 else f"{answer:.3f}".rstrip("0").rstrip(".")


def show_value(value: object) -> str:
    """A cell of a row."""
    if isinstance(value, np.datetime64):
        return _show_time(int(value.astype(np.int64)), 0, "datetime")
    return str(value).removesuffix(".0") if isinstance(value, np.floating) else show(value)


def show_share(share: float, digits: int) -> str:
    """A percentage with `digits` decimals, or as many more as set it apart from none and all."""
    return f"{share:.{_share_decimals(share, digits)}%}"


def show_fraction(share: float) -> str:
    """A share of 1 to three digits, or as many more as set it apart from 1."""
    digits = _share_decimals(share, 1) + 2 if share > 0.5 else 3
    return f"{share:.{digits}g}"


def _share_decimals(share: float, least: int) -> int:
    margin = min(abs(share), abs(1 - abs(share)))
    if not _ROUNDING < margin < 1:
        return least
    exponent = int(f"{100 * margin:.0e}".partition("e")[2])
    return max(least, -exponent)


def label_separator(labels: Iterable[str]) -> str:
    """What goes between a class and its figure: a colon, unless every class is plainly a word."""
    return " " if all(label[-1:].isalpha() for label in labels) else ": "


def show_weight(weight: float) -> str:
    if 0 < weight < 0.005 or weight >= 1e15:
        return f"{weight:.2g}"
    return f"{weight:.2f}".rstrip("0").rstrip(".")


def _show_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def _round_within(number: float, error: float, least_digits: int) -> float:
    for digits in range(least_digits, 17):
        rounded = float(f"{number:.{digits}g}")
        if abs(rounded - number) < error:
            return rounded
    return number


def cut_margin(gap: int, tolerance: float) -> float:
    """How far a cut of C4.5's lies above its training value. See `c45_cut` in the core."""
    return min(tolerance, math.ldexp(1, min(gap - 2, 0)))


def show_threshold(cut: float, gap: int, kind: str, tolerance: float) -> str:
    """A threshold that divides the training values as `cut` does.

    Those are at least `2**gap` apart. The cut lies halfway between them or, if there is a
    `tolerance`, is a margin above a training value.
    """
    if math.isinf(cut):
        return str(cut)
    # Below an infinite value there is no halfway, and the cut is the training value itself.
    error = room = math.ldexp(1, gap - 2) if gap < 1024 else math.ulp(cut) / 2
    if tolerance:
        margin = cut_margin(gap, tolerance)
        if margin < tolerance:
            room = math.ldexp(room, C45_NARROW_GAP_BITS)
        error = math.ulp(cut) + 2 * math.ulp(margin)
        cut = 0.0 if abs(cut - margin) < error else cut - margin
        # A float32 0.6 is 0.6000000238418579, which nobody wrote.
        if kind == "numeric" and abs(cut) < 2**24 and abs(float(np.float32(cut)) - cut) < error:
            written = float(str(np.float32(cut)))
            cut = written if abs(written - cut) < room else cut
    if kind != "numeric" and abs(cut) < 2**62:
        return _show_time(round(cut) if tolerance else math.floor(cut), error, kind)
    if not tolerance and abs(cut) >= 10**_USUAL_DIGITS and abs(round(cut) - cut) < error:
        return _show_number(float(round(cut)))
    return _show_number(_round_within(cut, error, 1 if tolerance else _USUAL_DIGITS))


def _show_time(microseconds: int, error: float, kind: str) -> str:
    unit, size = next(u for u in _TIME_UNITS if microseconds % u[1] < max(error, 1))
    if kind == "datetime":
        return str(np.datetime64(microseconds // size, unit)).replace("T", " ")  # type: ignore[call-overload]
    return str(dt.timedelta(microseconds=microseconds // size * size))
