"""Decides from a whole column of a file what it holds, and converts it."""

import functools
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._util import Array, option
from . import _numbers, _times
from ._numbers import ANY_NUMBER, PATTERNS, as_column, contain, matches, parse_plain
from ._part import Part, end_to_end

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_SAMPLE, _LONG = 200, 10_000
_MOST_LEVELS = 20  # of a scale such as 0, 1, 2, 3+
_CODE = r"\pL+\d+|\d*[A-Da-d]"  # later letters are more often units, as in 5g and 7k
_BOUND = (
    r"(?i:(?:[<>≤≥]=?|over|under|(?:more|less) than) ?\d+"
    r"|\d+ ?(?:\+|(?:-|to) ?\d+|(?:or |and )?(?:more|less|over|plus)))"
)


@functools.lru_cache
def _marker_numbers(markers: tuple[str, ...], mark: str) -> list[float]:
    texts = [marker.replace(mark, ".") for marker in markers]
    return [float(text) for text in texts if parse_plain(pa.array([text])) is not None]


class FileColumn:
    """A column or, end to end, several that are alike. See `group_columns`."""

    def __init__(self, part: Part, names: list[str], markers: Collection[str]) -> None:
        self.name, self.names, self._part, self._markers = names[0], names, part, tuple(markers)
        self.declared = part.layout.declared.get(self.name)
        cells = end_to_end([part.columns[part.layout.places[name]] for name in names])
        self.raw = cells.combine_chunks() if len(names) > 1 else cells
        if isinstance(self.declared, str) and self.declared.startswith("of type"):
            raise ValueError(f"column {self.name!r} is {self.declared}; see {option('ignore')}")
        self.is_text = pa.types.is_string(cells.type)
        self._numbered = _marker_numbers(self._markers, ".")
        if not self.is_text and self._numbered and self.declared == "numeric":
            absent = pc.is_in(self.raw.cast(pa.float64(), safe=False), pa.array(self._numbered))
            self.raw = pc.if_else(absent, None, self.raw)
        # Whether its numbers are better parsed once for each distinct text.
        self._repeats = self.is_text and len(cells) > _LONG
        self._repeats = self._repeats and len(pc.unique(cells[:_LONG])) < _LONG // 2
        self._plain = self._parse_plain()
        self._numbers: dict[str, Any] = {}  # by decimal mark

    @functools.cached_property
    def cells(self) -> Any:
        """As text, without spaces around it, and null where missing."""
        return self._tidied(self._as_text)

    @functools.cached_property
    def _as_text(self) -> Any:
        cells = self.raw.cast(pa.string())
        is_float = pa.types.is_floating(self.raw.type)
        return pc.if_else(pc.is_nan(self.raw), None, cells) if is_float else cells

    def _tidied(self, cells: Any) -> Any:
        if self.declared is None:
            cells = pc.utf8_trim_whitespace(cells)
            if not pc.all(pc.string_is_ascii(cells)).as_py():
                cells = pc.replace_substring(cells, "\xa0", " ")
        if not self._markers:
            return cells
        is_missing = pc.is_in(cells, pa.array(self._markers, pa.string()))
        return pc.if_else(is_missing, None, cells) if pc.any(is_missing).as_py() else cells

    @functools.cached_property
    def _distinct(self) -> tuple[Array, Any, Any]:
        """Each cell's place among the distinct texts, or -1; those texts; and the markers, as they
        are written. The cells are read once, and all else is done on the distinct ones."""
        encoded = end_to_end([self._as_text]).dictionary_encode().combine_chunks()
        tidy = self._tidied(encoded.dictionary)
        texts, indices = pc.unique(tidy).drop_null(), encoded.indices
        if len(texts) < len(tidy):
            indices = pc.index_in(tidy, texts).take(indices)
        return np.asarray(indices.fill_null(-1)), texts, encoded.dictionary.filter(tidy.is_null())

    @property
    def is_missing(self) -> Array:
        if self._plain is None or self._repeats:
            return self.indices < 0
        return np.asarray(self.cells.is_null())

    @property
    def texts(self) -> Any:
        return self._distinct[1]

    @property
    def indices(self) -> Array:
        """Each cell's place among the `texts`, or -1."""
        return self._distinct[0]

    def _parse_plain(self) -> Any:
        """The column, if it is all numbers as a program writes them."""
        if not self.is_text:
            return as_column(self.raw) if self.declared == "numeric" else None
        if self._repeats:
            distinct = parse_plain(self.texts) if parse_plain(self._sample) is not None else None
            if distinct is None or len(distinct) == 0 or distinct.dtype == object:
                return None if distinct is None else parse_plain(self.cells)
            return as_column(pa.array(distinct).take(pa.array(self.indices, mask=self.indices < 0)))
        # Arrow is slow to fail on many cells, so the first ones say whether to tidy first.
        is_tidy = not self._numbered and parse_plain(self.raw[:_SAMPLE]) is not None
        if is_tidy and (numbers := parse_plain(self.raw)) is not None:
            self.cells = self.raw
            return numbers
        if parse_plain(self._sample) is None:
            return None
        return parse_plain(self.cells)

    @functools.cached_property
    def _plain_but_for_commas(self) -> Any:
        has_point = pc.any(pc.match_substring(self.cells, ".")).as_py()
        return None if has_point else parse_plain(pc.replace_substring(self.cells, ",", "."))

    @functools.cached_property
    def _sample(self) -> Any:
        texts = pc.utf8_trim_whitespace(self.raw[:_SAMPLE]).drop_null()
        return texts.filter(pc.invert(pc.is_in(texts, pa.array(self._markers, pa.string()))))

    @functools.cached_property
    def marks(self) -> str:
        """The decimal marks that make every cell a number; "" if none matters or will do."""
        if self.declared is not None:
            return "."
        if self._plain is not None and not matches(self._sample, PATTERNS[","]).all():
            return "."
        if self._plain is not None and self._plain.dtype.kind != "f":
            return ""
        marks = [mark for mark in PATTERNS if matches(self._sample, PATTERNS[mark]).all()]
        if marks == [","] and self._plain_but_for_commas is not None:
            return ","
        if not marks or not contain(self.texts, "[.,]").any():
            return ""
        return "".join(mark for mark in marks if matches(self.texts, PATTERNS[mark]).all())

    @functools.cached_property
    def date_order(self) -> str | None:
        """If some date shows it."""
        may_be_dates = self.is_text and self._plain is None
        if not may_be_dates or not matches(self._sample, _times.DATE).all():
            return None
        for order, pattern in (("dmy", _times.DAY_FIRST), ("mdy", _times.MONTH_FIRST)):
            if contain(self.texts, pattern).any():
                return order
        return None

    @functools.cached_property
    def _guess(self) -> tuple[str, Array | None]:
        """The kind that the cells show, and which distinct texts are not of it, if any."""
        if self.is_missing.all():
            return "nominal", None  # which takes whatever a later file has there
        if self._plain is not None:
            return "nominal" if self._has_padded_digits() else "numeric", None
        is_number = matches(self.texts, ANY_NUMBER + "|[-+]?(?:NAN|NaN|nan)")
        if is_number.all():
            return "nominal" if matches(self.texts, r"0\d+").any() else "numeric", None
        indices = self.indices
        counts, is_date = np.bincount(indices[indices >= 0]), matches(self.texts, _times.DATE)
        if is_date.all() or matches(self.texts, _times.DURATION).all():
            return "datetime" if is_date.all() else "duration", None
        for fits, kind in ((is_date, "datetime"), (is_number, "numeric")):
            share, n_strays = counts[fits].sum() / counts.sum(), (~fits).sum()
            if share >= 0.9 or (share > 0.5 and n_strays <= 2 and fits.sum() > 2):
                return "nominal" if self._are_codes(~fits, counts) else kind, ~fits
        return "nominal", None

    def _are_codes(self, is_word: Array, counts: Array) -> bool:
        """Whether words among whole numbers are no slips: as in 0, 1, 2, 3+; or as c168 is."""
        if not matches(self.texts, r"-?\d+")[~is_word].all():
            return False
        words = self.texts.filter(is_word)
        if len(counts) <= _MOST_LEVELS:
            recurs = matches(words, r"[\pL\d ]+") & (counts[is_word] > 1)
            return bool((matches(words, f"{_BOUND}|{_CODE}") | recurs).all())
        return len(words) > 2 and bool(matches(words, _CODE).all())

    @property
    def kind(self) -> str:
        if isinstance(self.declared, list):
            return "nominal"
        return self.declared or self._guess[0]

    @property
    def strays(self) -> Array | None:
        """Which distinct texts are words among numbers or dates, if any are."""
        return None if self.declared is not None else self._guess[1]

    def respelled_markers(self, *, dots: bool) -> list[str]:
        """Those such as NuLL, and the dots of SAS and Stata, unless they stand among words."""
        if self.declared is not None or self._plain is not None:
            return []
        lowered = [marker.lower() for marker in self._markers] + ([".", ".."] if dots else [])
        is_marker = pc.is_in(pc.ascii_lower(self.texts), pa.array(lowered, pa.string()))
        if not pc.any(is_marker).as_py():
            return []
        found = self.texts.filter(is_marker)
        n_words = (~matches(self.texts, _times.MEASURED)).sum() - len(found)
        return found.to_pylist() if 2 * n_words <= len(self.texts) - len(found) else []

    def _has_padded_digits(self) -> bool:
        cells = self.texts if self._repeats else self.cells
        if self._plain.dtype.kind == "f" and not self._repeats:
            if not (is_whole := np.floor(self._plain) == self._plain).any():
                return False
            cells = cells.filter(is_whole)
        cells = cells.filter(pc.starts_with(cells, "0"))
        is_padded = pc.and_(pc.ascii_is_decimal(cells), pc.greater(pc.binary_length(cells), 1))
        return bool(pc.any(is_padded).as_py())

    def numbers(self, mark: str) -> Any:
        if mark not in self._numbers:
            self._numbers[mark] = self._parse(mark)
        return self._numbers[mark]

    def _parse(self, mark: str) -> Any:
        if self._plain is not None and (mark == "." or not self.marks):
            numbers = self._plain
        elif mark != "," or (numbers := self._plain_but_for_commas) is None:
            indices, texts, _ = self._distinct
            texts = pc.if_else(matches(texts, "(?i:[-+]?nan)"), "nan", texts)
            is_nan = matches(texts, "nan")
            if (faulty := ~(matches(texts, PATTERNS[mark]) | is_nan)).any():
                is_word = faulty & ~matches(texts, ANY_NUMBER)
                self.refuse(is_word, "is not a number", "missing_values")
                self.refuse(faulty, f"is not a number with the decimal mark {mark!r}", "decimal")
            self._check_units()
            bare = pc.if_else(is_nan, None, _numbers.strip_units(texts, mark))
            numbers = parse_plain(bare.take(pa.array(indices, mask=indices < 0)))
        if self.is_text and (marked := _marker_numbers(self._markers, mark)):  # -999.0 for -999
            is_missing = pd.Series(numbers, copy=False).isin(marked).to_numpy(bool)
            if is_missing.any():
                numbers = pd.array(numbers) if numbers.dtype.kind == "i" else numbers.copy()
                numbers[is_missing] = None
        return numbers

    def _check_units(self) -> None:
        if not contain(self.texts, r"[^-+\d.,eE ]").any():
            return
        found = np.array(_numbers.units(self.texts))
        first = next((unit for unit in found if unit), "")
        is_bare = (found == "") & ((first != "%") | matches(self.texts, "(?i:[0.,]+|nan)"))
        self.refuse((found != first) & ~is_bare, f"is not in {first}, as others are", "nominal")

    def dates(self, given: str | None, found: str | None) -> Any:
        if self.declared == "datetime" and not self.is_text:
            return self.raw.cast(pa.timestamp(self.raw.type.unit)).to_numpy(zero_copy_only=False)
        texts = self.texts.to_pylist()
        self.refuse(~matches(self.texts, _times.DATE), "is not a date such as 2024-01-31")
        if not matches(self.texts, _times.ISO_DATE).all():
            if not given and _times.may_start_with_year(texts):
                self._ask_order(np.ones(len(texts), bool), "year", "ymd")
            if not given and not found:
                self._ask_order(_times.are_ambiguous(texts), "month", "mdy")
            written, texts = texts, [_times.iso(text, given, found) for text in texts]
            if _times.straddles_centuries(written, texts):
                is_early = np.array(texts) == min(texts)
                self.refuse(is_early, "could be in either century. Write years with four digits")
        moments = _times.moments(texts)
        order = f" in the order {given or found}" if given or found else ""
        self.refuse(moments.isna(), f"is not a date{order}", "date_order", "nominal")
        return moments.array.take(self.indices, allow_fill=True)

    def _ask_order(self, is_unclear: Array, rival: str, order: str) -> None:
        advice = f"Give {option('date_order', 'dmy')} or {option('date_order', order)}"
        self.refuse(is_unclear, f"could have its day or its {rival} first. {advice}")

    def durations(self) -> Any:
        if self.declared == "duration":
            return self.raw.to_numpy(zero_copy_only=False)
        texts = pd.Index(list(map(_times.clock, self.texts.to_pylist())), dtype=object)
        lengths = pd.to_timedelta(texts, errors="coerce")
        is_number = matches(self.texts, PATTERNS["."])
        self.refuse(lengths.isna() | is_number, "is not a duration such as 01:30:00")
        return lengths.array.take(self.indices, allow_fill=True)

    def booleans(self) -> Array:
        values = [_BOOLEANS.get(text.lower()) for text in self.texts.to_pylist()]
        self.refuse(np.array([v is None for v in values], bool), "is neither true nor false")
        return self.spread(values).astype(object if self.is_missing.any() else bool)

    def categories(self) -> Any:
        texts = self.texts.to_pylist()
        if not isinstance(self.declared, list):  # in pandas' own type for text
            return pd.Series(np.array([*texts, None], object)).array.take(self.indices)
        levels = [level for level in self.declared if level not in self._markers]
        levels = list(dict.fromkeys(levels))
        written = pd.Index(pa.array(levels).cast(pa.string()).to_pylist(), dtype=object)
        codes = written.get_indexer(pd.Index(texts, dtype=object))
        self.refuse(codes < 0, "is not among the declared values")
        return pd.Categorical.from_codes(np.append(codes, -1)[self.indices], pd.Index(levels))

    def spread(self, values: list[Any]) -> Array:
        """From a value for each distinct text, to one for each row."""
        return np.asarray(np.array([*values, None], object)[self.indices])

    def rows_with(self, is_chosen: Array) -> Array:
        """From a choice of distinct texts, to one of cells."""
        return np.asarray(np.append(is_chosen, False)[self.indices])

    def stretch(self, values: Any, name: str) -> Any:
        """One column's own part of the values."""
        start = self.names.index(name) * len(self._part.places)
        return values[start : start + len(self._part.places)]

    def by_name(self, values: Any) -> dict[str, Any]:
        """Each column's own stretch of the values."""
        n_rows = len(self._part.places)
        return {name: values[k * n_rows : (k + 1) * n_rows] for k, name in enumerate(self.names)}

    def markers_met(self) -> set[str]:
        if self.is_text and (self._plain is None or self._repeats):
            return {text.strip() for text in self._distinct[2].to_pylist()}
        absent = self.raw.filter(self.cells.is_null()).drop_null().cast(pa.string())
        return {text.strip() for text in pc.unique(absent).to_pylist()}

    def place_of(self, faulty: Array) -> str:
        """The first cell that has one of these distinct texts, for a message."""
        part, cell = self._part, int(self.rows_with(faulty).argmax())
        column, row = divmod(cell, len(part.places))
        place = f"{part.layout.unit} {part.places[row]}, column {self.names[column]!r}"
        return f"{place}: {self.cells[cell].as_py()!r}"

    def refuse(self, faulty: Array, problem: str, *options: str) -> None:
        """If any of the distinct texts is faulty, name its first row and the options that help."""
        if faulty.any():
            advice = f". Correct it, or see {' and '.join(map(option, options))}" if options else ""
            raise ValueError(f"{self.place_of(faulty)} {problem}{advice}")
