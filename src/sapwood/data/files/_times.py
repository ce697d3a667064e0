"""Dates and times as people write them, rewritten in ISO 8601's form."""

import contextlib
import datetime as dt
import re
from typing import Any

import numpy as np
import pandas as pd

from ..._util import Array
from ._numbers import ANY_NUMBER

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_SPACE = "[ \xa0\u202f]"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_SPACE}?[ap]\.?m\.?)?"
_TIME = rf"(?:(?:T|,?{_SPACE}+(?:at )?)({_CLOCK})(?:{_SPACE}?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th|\.)?", r"(\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"

# Each form, and the order of its three groups; "" where that has to be found out.
_FORMS = {
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)": "ymd",
    r"(\d{4})\. ?(\d\d)\. ?(\d\d)\.?": "ymd",
    r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})": "dmy",
    r"(\d\d)\.(\d\d)\.(\d\d)": "dmy",
    rf"(\d\d?)[-/](\d\d?)[-/]{_YEAR}": "",
    rf"{_WEEKDAY}{_DAY}[-/ ]?({_MONTH}),?[-/ ]?{_YEAR}": "dmy",
    rf"{_WEEKDAY}({_MONTH})[- ]{_DAY},?[- ]{_YEAR}": "mdy",
    rf"(\d{{4}})[- ]({_MONTH})[- ]{_DAY}": "ymd",
}
_COMPILED = [(re.compile(form + _TIME, re.I | re.A), order) for form, order in _FORMS.items()]

DATE = f"(?i:(?:{'|'.join(_FORMS)}){_TIME})"
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?"
DURATION = rf"(?i:-?(?:\d+ days?,? \+?)?\d*{_CLOCK})"
MEASURED = f"{ANY_NUMBER}|{DATE}|{DURATION}"  # any cell that is no word
# A day above 12 in the first place, and in the second.
DAY_FIRST, MONTH_FIRST = r"^(?:1[3-9]|[23]\d)[-/]\d\d?[-/]\d", r"^\d\d?[-/](?:1[3-9]|[23]\d)[-/]\d"


def are_ambiguous(texts: list[str]) -> Array:
    found = (re.match(r"(\d\d?)[-/](\d\d?)[-/]\d", text) for text in texts)
    return np.array([match is not None and int(match[1]) != int(match[2]) for match in found], bool)


def may_start_with_year(texts: list[str]) -> bool:
    """As 24-01-15 and 24-02-03 may: both orders fit, and the last field varies more."""
    found = [re.match(r"([0-2]\d)[-/.](?:0\d|1[0-2])[-/.]([0-3]\d)(?!\d)", text) for text in texts]
    firsts, lasts = ({int(match[k]) for match in found if match} for k in (1, 2))
    return all(found) and len(firsts) < len(lasts) and max(firsts) > 12 and max(lasts) <= 31


def clock(text: str) -> str:
    """As hours, minutes and seconds, on the 24-hour clock."""
    found = re.fullmatch(rf"(.*?)(\d+):(\d\d)(:[\d.,]+)?{_SPACE}?(?:([ap])\.?m\.?)?", text, re.I)
    if found is None or (found[5] and int(found[2]) > 12):
        return text
    days, hour, minutes, seconds, half = found.groups()
    hour = int(hour) % 12 + {"a": 0, "p": 12}[half.lower()] if half else int(hour)
    return f"{days}{hour:02}:{minutes}{(seconds or ':00').replace(',', '.')}"


def iso(text: str, given: str | None, found: str | None) -> str:
    """Any other text stays as it is. A two-digit year is from 1930 to 2029, as in Excel."""
    for form, order in _COMPILED:
        if match := form.fullmatch(text):
            *fields, time, zone = match.groups()
            if given and len(fields[0]) < 4 and all(field.isdigit() for field in fields):
                order = given
            year, month, day = (fields[(order or found or "dmy").index(part)] for part in "ymd")
            if len(year) <= 2:
                year = str(1930 + (int(year) - 30) % 100)
            month = month if month.isdigit() else str(_MONTHS.index(month[:3].lower()) + 1)
            offset = "Z" if zone and zone[0].isalpha() else zone or ""
            return f"{year}-{month:0>2}-{day:0>2}" + (f"T{clock(time)}{offset}" if time else "")
    return text


def straddles_centuries(texts: list[str], rewritten: list[str]) -> bool:
    """Whether two-digit years run on from the twenties into the thirties, which `iso` parts."""
    years = [int(new[:4]) for old, new in zip(texts, rewritten, strict=True) if new[:4] not in old]
    early, late = [y for y in years if y < 2000], [y for y in years if y >= 2000]
    if not early or not late:
        return False
    return min(early) + 100 - max(late) <= min(min(late) - max(early), 25)


def moments(texts: list[str]) -> Any:
    index = pd.Index(texts, dtype=object)
    found = pd.to_datetime(index, format="ISO8601", utc=True, errors="coerce").tz_localize(None)
    if not found.hasnans:
        return found
    # Nanoseconds, which pandas 2 always uses, do not reach the year 9999.
    coarse = found.to_numpy().astype("datetime64[us]")
    for i in np.flatnonzero(found.isna()):
        with contextlib.suppress(ValueError):
            moment = dt.datetime.fromisoformat(texts[i])
            offset = np.timedelta64(moment.utcoffset() or dt.timedelta())
            coarse[i] = np.datetime64(moment.replace(tzinfo=None)) - offset
    return pd.DatetimeIndex(coarse)
