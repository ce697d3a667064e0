"""Decides from a whole column of text what it holds, and converts it."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._util import Array

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A)
_INTEGER = re.compile(r"[+-]?\d{1,300}", re.A)
_ZERO_PADDED = re.compile(r"0\d+", re.A)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.A)
# A number as formatted for display: with a currency, a percent sign, or groups of digits.
_DRESSED = re.compile(r"\(?[+\u2212-]?[$€£¥]?\s?-?\d[\d.,'\u2019\s]*[%$€£¥]?[)-]?")
_ISO_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?(?:[T ]\d\d?:\d\d.*)?", re.A)
_LOCAL_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})( \d\d?:\d\d.*)?", re.A)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORDED_DATE = re.compile(rf"(?:\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{4}}", re.I | re.A)
_DATES = (_ISO_DATE, _LOCAL_DATE, _WORDED_DATE)
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class TextColumn:
    """A column as its distinct texts, so that each is examined once."""

    def __init__(
        self,
        name: str,
        cells: Sequence[str | None],
        lines: Sequence[int],
        missing: Collection[str] | None,
    ) -> None:
        """With `missing` given, cells are stripped of spaces and those texts are missing."""
        self.name, self.lines = name, lines
        self.indices, distinct = pd.factorize(np.array(cells, object))
        self.texts: list[str] = distinct.tolist()
        self.markers: set[str] = set()  # the texts that were taken as missing
        if missing is not None:
            stripped = [text.strip() for text in self.texts]
            self.markers = set(missing).intersection(stripped)
            merged, distinct = pd.factorize(
                np.array([None if text in self.markers else text for text in stripped], object)
            )
            self.indices, self.texts = np.append(merged, -1)[self.indices], distinct.tolist()

    def guess_kind(self, decimal_comma: bool) -> str:
        is_number = self._matching(
            lambda text: _NUMBER.fullmatch(self._pointed(text, decimal_comma))
        )
        if is_number.all():
            return "nominal" if self._matching(_ZERO_PADDED.fullmatch).any() else "numeric"
        is_date = self._matching(lambda text: any(form.fullmatch(text) for form in _DATES))
        if is_date.all():
            return "datetime"
        counts = np.bincount(self.indices[self.indices >= 0])
        dressed = self._matching(_DRESSED.fullmatch)
        for fits, what in ((is_date, "date"), (is_number, "number")):
            share, n_strays = counts[fits].sum() / counts.sum(), (~fits).sum()
            if share >= 0.9 or (share > 0.5 and n_strays <= 2 < fits.sum()):
                raise self._error(
                    int(fits.argmin()),
                    f"is not a {what}, though most of the column is. Correct it, list it in "
                    "--missing-values, or make the column --nominal",
                )
        if (dressed | is_number).all():
            raise self._error(
                int(is_number.argmin()),
                "looks like a formatted number. Write it plainly, or make the column --nominal",
            )
        return "nominal"

    def commas(self) -> bool:
        """Whether some cell can only be a number with a decimal comma."""
        return any(
            "," in t and _NUMBER.fullmatch(t.replace(",", ".")) and not _THOUSANDS.fullmatch(t)
            for t in self.texts
        )

    def numbers(self, decimal_comma: bool) -> Any:
        texts = [self._pointed(text, decimal_comma) for text in self.texts]
        for index, text in enumerate(texts):
            if not _NUMBER.fullmatch(text) and text.lower() != "nan":
                raise self._error(index, "is not a number")
        dotted = [index for index, text in enumerate(self.texts) if decimal_comma and "." in text]
        if dotted and all(_THOUSANDS.fullmatch(self.texts[index]) for index in dotted):
            raise self._error(
                dotted[0],
                "may have a thousands mark, as the file has decimal commas. Write it without",
            )
        if not texts or not all(map(_INTEGER.fullmatch, texts)):
            return np.array([*map(float, texts), np.nan])[self.indices]
        distinct = [int(text) for text in texts]
        if max(map(abs, distinct)) >= 2**63:
            return np.array([*distinct, None], object)[self.indices]
        integers, missing = np.array([*distinct, 0], np.int64)[self.indices], self.indices < 0
        return pd.arrays.IntegerArray(integers, missing) if missing.any() else integers

    def dates(self) -> Any:
        texts = [
            str(pd.to_datetime(text, errors="coerce")) if _WORDED_DATE.fullmatch(text) else text
            for text in self.texts
        ]
        local = [match for text in texts if (match := _LOCAL_DATE.fullmatch(text))]
        if local:
            day_first = any(int(match[1]) > 12 or match[2] == "." for match in local)
            unclear = [match[0] for match in local if int(match[1]) != int(match[3])]
            if unclear and not day_first and all(int(match[3]) <= 12 for match in local):
                raise self._error(
                    texts.index(unclear[0]),
                    "could have its day or its month first. Write dates as 2024-01-31",
                )
            order = r"\4-\3-\1\5" if day_first else r"\4-\1-\3\5"
            texts = [_LOCAL_DATE.sub(order, text) for text in texts]
        moments = pd.to_datetime(pd.Index(texts), format="ISO8601", utc=True, errors="coerce")
        if moments.hasnans:
            raise self._error(int(moments.isna().argmax()), "is not a date such as 2024-01-31")
        return moments.tz_localize(None).array.take(self.indices, allow_fill=True)

    def durations(self) -> Any:
        lengths = pd.to_timedelta(pd.Index(self.texts), errors="coerce")
        unclear = lengths.isna() | self._matching(_NUMBER.fullmatch)
        if unclear.any():
            raise self._error(int(unclear.argmax()), "is not a duration such as 01:30:00")
        return lengths.array.take(self.indices, allow_fill=True)

    def booleans(self) -> Array:
        for index, text in enumerate(self.texts):
            if text.lower() not in _BOOLEANS:
                raise self._error(index, "is neither true nor false")
        return np.asarray(
            np.array([*(_BOOLEANS[t.lower()] for t in self.texts), None])[self.indices]
        )

    def categories(self, declared: list[str] | None = None) -> Any:
        levels = sorted(self.texts) if declared is None else list(dict.fromkeys(declared))
        place = {level: index for index, level in enumerate(levels)}
        for index, text in enumerate(self.texts):
            if text not in place:
                raise self._error(index, "is not among the declared values")
        if declared is None:
            return np.array([*self.texts, None], object)[self.indices]
        codes = np.array([*(place[text] for text in self.texts), -1])[self.indices]
        return pd.Categorical.from_codes(codes, pd.Index(levels))

    @staticmethod
    def _pointed(text: str, decimal_comma: bool) -> str:
        return text.replace(",", ".") if decimal_comma else text

    def _matching(self, test: Callable[[str], object]) -> Array:
        return np.fromiter((bool(test(text)) for text in self.texts), bool, len(self.texts))

    def _error(self, index: int, problem: str) -> ValueError:
        line = self.lines[int(np.argmax(self.indices == index))]
        return ValueError(f"line {line}, column {self.name!r}: {self.texts[index]!r} {problem}")
