"""A table's column as the model reads it, whatever type the database gave it.

A value is matched, or is missing as it would be for `predict`, or makes the query fail.
"""

import fnmatch
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from ..data.aliases import BOOLEAN_WORDS, float_aliases, float_twin, spellings
from ..data.cells import EXACT_INTEGERS, MISSING_VALUES, Category
from ._dialects import Dialect
from ._sql_text import tidy_match

_WORDS = {
    False: (BOOLEAN_WORDS[0], "f", "no", "n", "0"),
    True: (BOOLEAN_WORDS[1], "t", "yes", "y", "1"),
}
_NUMBER = re.compile(r"\s*[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)\s*", re.I | re.A)
_NOT_TEXT = "is not text, as it was in training"
_ISO_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"
_TYPES = {
    "duckdb": {
        "boolean": "BOOLEAN",
        "number": "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL.*",
        "time": "DATE|TIME.*|INTERVAL",
    },
    "postgresql": {
        "boolean": "boolean",
        "number": "real|double precision|numeric",
        "time": "date|interval|time(stamp)? with.*",
    },
}


def coded(dialect: Dialect, feature: int) -> str:
    """A feature of the table `t`: NULL if missing, NaN or unseen."""
    name, kind = dialect.schema.feature_names[feature], dialect.schema.kinds[feature]
    column, known = _Column(dialect, name), dialect.schema.categories[feature] or ()
    if kind != "nominal":
        number = column.as_number() if kind == "numeric" else column.as_time(kind)
        return _unmarked(dialect, number, dialect.schema._coded_markers(feature))
    texts = [category for category in known if isinstance(category, str)]
    if 0 < len(texts) < len(known):
        raise ValueError(f"No SQL column can hold the mix of text and numbers in {name!r}.")
    if texts:
        return column.among_texts(texts, dialect.schema._by_tidy_text(feature))
    if all(isinstance(category, bool) for category in known):
        return column.among_booleans(known)
    return column.among_numbers(known)


def _unmarked(dialect: Dialect, number: str, markers: list[float]) -> str:
    if not markers:
        return number
    return _case([(f"({number}) NOT IN ({', '.join(map(dialect.real, markers))})", number)])


def _case(whens: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    lines = [f"WHEN {when} THEN {then}" for when, then in whens]
    lines += [] if otherwise == "NULL" else [f"ELSE {otherwise}"]
    return "\n    ".join(["CASE", *lines]) + " END"


def _by_number(known: Sequence[str]) -> dict[float, list[str]]:
    """The categories that each number could have been written as."""
    found: dict[float, list[str]] = {}
    for text in filter(_NUMBER.fullmatch, known):
        found.setdefault(float(text.replace(",", ".")), []).append(text)
    return found


def _is_long(number: float) -> bool:
    """Whether a double may have rounded it, so that only its text can match."""
    return EXACT_INTEGERS <= abs(number) < math.inf


class _Column:
    def __init__(self, dialect: Dialect, name: str) -> None:
        self.dialect, self.name, self.is_sqlite = dialect, name, dialect.kind == "sqlite"
        self._value = dialect.value
        # Without `t.`, SQLite would take an absent column's name for a string.
        self.sql = f"t.{dialect.name(name)}"
        self.text = f"CAST({self.sql} AS TEXT)"

    def as_number(self) -> str:
        if self.is_sqlite:
            return self._sqlite_cast("REAL")
        return _without_nan(self.sql)

    def as_time(self, kind: str) -> str:
        column = self.sql
        if self.dialect.kind == "duckdb":
            return _without_nan(f"epoch_us({column}) + nanosecond({column}) % 1000 / 1000")
        if self.dialect.kind == "postgresql":
            return _without_nan(f"EXTRACT(EPOCH FROM {column}) * 1000000")
        if kind == "duration":
            raise ValueError(
                f"SQLite has no type for the durations in {self.name!r}. Train on numbers."
            )
        moment = f"CASE WHEN {column} GLOB '{_ISO_DATE}' THEN {_sqlite_microseconds(column)} END"
        return f"COALESCE({moment}, {self._missing_or_fail('is not a date such as 2024-01-31')})"

    def among_numbers(self, known: Sequence[Category]) -> str:
        number, value = self._sqlite_cast("NUMERIC") if self.is_sqlite else self.sql, self._value
        whens = [(self._among(number, known), number)]
        if twins := float_aliases(known):
            pairs = " ".join(f"WHEN {value(twin)} THEN {value(c)}" for twin, c in twins.items())
            whens.append((self._among(number, twins), f"CASE {number} {pairs} END"))
        return _case(whens)

    def among_booleans(self, known: Sequence[Category]) -> str:
        whens = [
            (
                self._among(f"LOWER(TRIM({self.text}))", [*words, str(float(flag))]),
                self._value(flag) if flag in known else "NULL",
            )
            for flag, words in _WORDS.items()
        ]
        return _case(whens, self._missing_or_fail("is neither true nor false", "boolean"))

    def among_texts(self, known: Sequence[str], by_tidy_text: Mapping[str, str]) -> str:
        text, numbers = self._exact_text(known), _by_number(known)
        flags = {flag: spellings(known, words) for flag, words in _WORDS.items()}
        # Only a column of text can tell 01 from 1, or TRUE from true.
        short = [texts for value, texts in numbers.items() if not _is_long(value)]
        alike = {c for group in [*short, *flags.values()] if group[1:] for c in group}
        whens = [(f"{self.sql} IS NULL", "NULL")]
        if clear := [category for category in known if category not in alike]:
            whens.append((self._among(text, clear), text))
        if self.is_sqlite:
            whens.append((self._has_type("number"), self._number_as_text(numbers, flags)))
        else:
            whens += [
                (self._has_type("boolean"), self._boolean_as_text(flags)),
                (self._has_type("number"), self._number_as_text(numbers, flags)),
                (self._has_type("time"), self._fail("is a time, but training had text")),
            ]
        if alike:
            whens.append((self._among(text, sorted(alike)), text))
        otherwise = tidy_match(self.dialect, text, by_tidy_text) if by_tidy_text else "NULL"
        if self.is_sqlite and (dates := [c for c in known if fnmatch.fnmatchcase(c, _ISO_DATE)]):
            # Its times are text, with as many digits as the program that stored them chose.
            days = ", ".join(f"JULIANDAY({self._value(date)})" for date in dates)
            problem = "is a time that training had in another form"
            failure = self._fail(problem)
            failure = f"COALESCE({otherwise}, {failure})" if by_tidy_text else failure
            whens.append((f"JULIANDAY({self.sql}) IN ({days})", failure))
        return _case(whens, otherwise)

    def _boolean_as_text(self, flags: dict[bool, list[str]]) -> str:
        if not any(flags.values()):
            return self._fail(_NOT_TEXT)
        column = self.sql if self.is_sqlite else self.text
        values: Sequence[Category] = (0, 1) if self.is_sqlite else BOOLEAN_WORDS
        whens = [
            (f"{column} = {self._value(value)}", self._one_of(texts))
            for value, texts in zip(values, flags.values(), strict=True)
        ]
        return _case(whens, self._fail(_NOT_TEXT))

    def _number_as_text(self, numbers: dict[float, list[str]], flags: dict[bool, list[str]]) -> str:
        if self.is_sqlite and not numbers:  # its booleans are 0 and 1
            return self._boolean_as_text(flags)
        # By way of text, a column of any type can be cast, and a float32 keeps its few digits.
        number = self.sql if self.is_sqlite else _without_nan(self.text)
        if not numbers:
            return _case([(f"{number} IS NOT NULL", self._fail(_NOT_TEXT))])
        results: dict[str, list[Category]] = {}
        for value, texts in numbers.items():
            if _is_long(value):
                result = self._fail("has too many digits to match as a number")
            elif len(texts) == 1 and texts[0].isdigit():
                result = self._digits(number, len(texts[0]) if texts[0].startswith("0") else 1)
            else:
                result = self._one_of(texts)
            twin = float_twin(value)
            results.setdefault(result, []).extend([value] if twin in numbers else [value, twin])
        return _case((self._among(number, values), result) for result, values in results.items())

    def _digits(self, number: str, width: int) -> str:
        if self.is_sqlite:
            return f"PRINTF('%0{width}d', {number})"
        digits = f"CAST(CAST({number} AS bigint) AS TEXT)"
        return digits if width == 1 else f"LPAD({digits}, {width}, '0')"

    def _one_of(self, texts: list[str]) -> str:
        if len(texts) > 1:
            return self._fail("could be several categories, which only text tells apart")
        return self._value(texts[0]) if texts else "NULL"

    def _exact_text(self, known: Sequence[str]) -> str:
        """Compared byte by byte, whatever the column's collation."""
        text = self.text
        if self.dialect.kind == "postgresql" and any(c.endswith(" ") for c in known):
            text = f"CONCAT({self.sql})"  # CAST would strip the spaces of a char(n)
        return f"{text} COLLATE " + ("BINARY" if self.is_sqlite else '"C"')

    def _has_type(self, kind: str) -> str:
        if self.is_sqlite:
            return f"TYPEOF({self.sql}) IN ('integer', 'real')"
        pattern = _TYPES[self.dialect.kind][kind]
        if self.dialect.kind == "duckdb":
            return f"regexp_full_match(typeof({self.sql}), '{pattern}')"
        # COALESCE gives a domain's base type. JSON has NaN and infinity as strings.
        named = f"CAST(pg_typeof(COALESCE({self.sql}, NULL)) AS TEXT) ~ '^({pattern})$'"
        if kind == "number":
            return f"({named} OR json_typeof(to_json({self.sql})) = 'number')"
        return named

    def _sqlite_cast(self, to: str) -> str:
        """CAST alone would make 0 of any text."""
        is_number = f"CAST({self.sql} AS NUMERIC) = {self.sql}"
        otherwise = self._missing_or_fail("is not a number")
        return _case([(is_number, f"CAST({self.sql} AS {to})")], otherwise)

    def _missing_or_fail(self, problem: str, result: str = "TEXT") -> str:
        """An imported file's empty cell, or its "NA", is missing."""
        markers = {"", *MISSING_VALUES, *(self.dialect.schema.missing_values or ())}
        listed = ", ".join(map(self._value, sorted(markers)))
        return (
            f"CASE WHEN TRIM({self.text}) NOT IN ({listed}) THEN {self._fail(problem, result)} END"
        )

    def _fail(self, problem: str, result: str = "TEXT") -> str:
        """An expression of the type `result` that stops the query, and shows the value."""
        message = self._value(f"Column {self.name} has a value that {problem}: ")
        if self.is_sqlite:
            return f"json_extract('{{}}', {message} || {self.text})"
        if self.dialect.kind == "duckdb":
            return f"error({message} || {self.text})"
        # Unlike ||, CONCAT is not worked out while planning, where a view's column is a constant.
        return f"CAST(CAST(CONCAT({message}, {self.text}) AS int) AS {result})"

    def _among(self, expression: str, values: Iterable[Category]) -> str:
        return f"{expression} IN ({', '.join(map(self._value, values))})"


def _without_nan(number: str) -> str:
    return f"NULLIF(CAST({number} AS float8), 'NaN'::float8)"


def _sqlite_microseconds(column: str) -> str:
    # Its date functions stop at milliseconds, so the fraction is taken from the text.
    whole = f"SUBSTR({column}, 1, 19) || LTRIM(SUBSTR({column}, 20), '.0123456789')"
    fraction = f"CASE WHEN SUBSTR({column}, 20, 1) = '.' THEN SUBSTR({column}, 20) ELSE 0 END"
    seconds = (
        f"STRFTIME('%s', CASE WHEN SUBSTR({column}, 20, 1) = '.' THEN {whole} ELSE {column} END)"
    )
    nanoseconds = f"CAST(ROUND(CAST({fraction} AS REAL) * 1e9) AS INTEGER)"
    return f"{seconds} * 1000000 + {nanoseconds} / 1000 + {nanoseconds} % 1000 / 1000.0"
