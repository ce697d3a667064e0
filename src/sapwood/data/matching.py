"""The one rule by which text and missing markers are matched, wherever a model goes.

A value is the category that it equals. Failing that, it is the category that it equals once both
are tidy, as the cells of a file are read. Failing that, it is missing if it is one of the markers
that training was given, and otherwise unseen.
"""

import contextlib
import datetime as dt
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from .aliases import float_twin
from .cells import Category

NO_BREAK_SPACE = "\xa0"
# All that `str.strip` removes.
WHITESPACE = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)

_QUOTED = re.compile(r' +"(.*)" *', re.S)
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.A)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([ T].*)?", re.A)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})([ T].*)?", re.A)
_CLOCK = re.compile(r"(\d{1,9}):(\d\d)(?::(\d\d))?", re.A)
_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1, tzinfo=dt.UTC), dt.timedelta(microseconds=1)


def tidy(text: str) -> str:
    """With composed accents, plain spaces for no-break ones, and no whitespace around it.

    Quotes after a space are taken off: other readers leave them on the cells of `1, "a", "b"`.
    """
    if text.startswith(" ") and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1].replace('""', '"')
    return unicodedata.normalize("NFC", text).replace(NO_BREAK_SPACE, " ").strip()


def by_tidy_text(known: Iterable[Category]) -> dict[str, str]:
    """The category for each tidy text: the one that is written so, or else the least."""
    found: dict[str, str] = {}
    for category in sorted(own for own in known if isinstance(own, str)):
        key = tidy(category)
        # An empty cell is missing, and does not stand for a category of spaces.
        if key == category or (key and key not in found):
            found[key] = category
    return found


def match_names(wanted: Sequence[str], given: Sequence[str], tidies: bool) -> list[int | None]:
    """Where each name is given: as it is, or else as the only one that differs in spacing."""
    place = {name: j for j, name in enumerate(given)}
    places = [place.get(name) for name in wanted]
    if not tidies or None not in places:
        return places
    unclaimed = _by_words(given, without=set(wanted))
    for words, features in _by_words(wanted, without=place).items():
        columns = unclaimed.get(words, [])
        if len(features) == len(columns) == 1:
            places[features[0]] = columns[0]
    return places


def _by_words(names: Sequence[str], without: Collection[str]) -> dict[tuple[str, ...], list[int]]:
    found: dict[tuple[str, ...], list[int]] = {}
    for j, name in enumerate(names):
        if name not in without:
            found.setdefault(tuple(tidy(name).split()), []).append(j)
    return found


class Markers:
    """What marks a missing value, as text and as whatever another program would read it as.

    `coded` has, for each kind of feature but the nominal, the numbers that the markers come to.
    """

    def __init__(self, texts: Collection[str], decimal: str | None, date_order: str | None) -> None:
        self.texts = {"", *map(tidy, texts)}
        self.coded = {
            "numeric": sorted({n for text in self.texts for n in _numbers(text, decimal)}),
            "datetime": sorted({n for text in self.texts for n in _dates(text, date_order)}),
            "duration": sorted({n for text in self.texts for n in _durations(text)}),
        }

    def __contains__(self, value: Category) -> bool:
        if isinstance(value, str):
            return tidy(value) in self.texts
        return not isinstance(value, bool) and value in self.coded["numeric"]


def _numbers(text: str, decimal: str | None) -> list[float]:
    if decimal == ",":
        text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        return []
    return [float(text), float(float_twin(float(text)))]


def _dates(text: str, order: str | None) -> list[float]:
    """In microseconds. Without an order, a date such as 01/02/1900 is read both ways."""
    if found := _YEAR_FIRST.fullmatch(text):
        days = [(found[1], found[2], found[3])]
    elif found := _YEAR_LAST.fullmatch(text):
        ways = {"dmy": (found[3], found[2], found[1]), "mdy": (found[3], found[1], found[2])}
        days = [ways[order]] if order in ways else list(ways.values())
    else:
        return []
    moments = []
    for year, month, day in days:
        with contextlib.suppress(ValueError):  # such as 0000-00-00, which is only text
            moment = dt.datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{found[4] or ''}")
            moments.append(moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC))
    return [float((moment - _EPOCH) // _MICROSECOND) for moment in moments]


def _durations(text: str) -> list[float]:
    if not (found := _CLOCK.fullmatch(text)):
        return []
    hours, minutes, seconds = map(int, found.groups("0"))
    return [1e6 * (3600 * hours + 60 * minutes + seconds)]
