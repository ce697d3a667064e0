"""Untidy text matched to its category in SQL, as `data.matching` matches it."""

from collections.abc import Iterable, Mapping

from ..data.matching import NO_BREAK_SPACE, WHITESPACE
from ._dialects import Dialect
from ._spellings import letters, spellings


def tidy_match(dialect: Dialect, text: str, wanted: Mapping[str, str]) -> str:
    """The category that `wanted` has for the expression `text` once it is tidy, or else NULL."""
    tidied = _trimmed(dialect, _unquoted(dialect, text))
    # PostgreSQL composes only in a UTF-8 database, so it is not asked to without need.
    if all(map(str.isascii, wanted)):
        return _category(dialect, tidied, wanted)
    if dialect.kind == "duckdb":
        return _category(dialect, f"nfc_normalize({tidied})", wanted)
    if dialect.kind == "postgresql":
        return _category(dialect, f"NORMALIZE({tidied}, NFC)", wanted)
    return _composing_in_sqlite(dialect, tidied, wanted)


def _unquoted(dialect: Dialect, text: str) -> str:
    bare = f"TRIM({text}, ' ')"
    if dialect.kind == "sqlite":
        is_quoted = f"""{text} GLOB ' *' AND {bare} GLOB '"*"'"""
    else:
        is_quoted = f"""{text} ~ '(?s)^ +".*" *$'"""
    inside = f"""REPLACE(SUBSTR({bare}, 2, LENGTH({bare}) - 2), '""', '"')"""
    return f"CASE WHEN {is_quoted} THEN {inside} ELSE {text} END"


def _trimmed(dialect: Dialect, text: str) -> str:
    """With plain spaces for no-break ones. The query itself holds no unseen characters."""
    if dialect.kind == "sqlite":
        blanks = ",".join(str(ord(blank)) for blank in WHITESPACE)
        return f"TRIM(REPLACE({text}, CHAR({ord(NO_BREAK_SPACE)}), ' '), CHAR({blanks}))"
    escape = "\\x{{{:x}}}" if dialect.kind == "duckdb" else "\\u{:04x}"
    blank = "[" + "".join(escape.format(ord(blank)) for blank in WHITESPACE) + "]+"
    ends, no_break = f"^{blank}|{blank}$", escape.format(ord(NO_BREAK_SPACE))
    trimmed = f"regexp_replace({text}, {dialect.value(ends)}, '', 'g')"
    return f"regexp_replace({trimmed}, {dialect.value(no_break)}, ' ', 'g')"


def _category(dialect: Dialect, tidied: str, wanted: Mapping[str, str]) -> str:
    value = dialect.value
    if any(key != category for key, category in wanted.items()):
        whens = (f"WHEN {value(key)} THEN {value(category)}" for key, category in wanted.items())
        return f"CASE {tidied} {' '.join(whens)} END"
    return f"CASE WHEN {tidied}\n      IN ({', '.join(map(value, wanted))}) THEN {tidied} END"


def _composing_in_sqlite(dialect: Dialect, tidied: str, wanted: Mapping[str, str]) -> str:
    """It has no function for that, so a loop replaces each other form of the letters in use."""
    if not (pairs := _other_forms(wanted)):
        return _category(dialect, tidied, wanted)
    value = dialect.value
    rows = ", ".join(f"({k}, {value(form)}, {value(own)})" for k, (form, own) in enumerate(pairs))
    return (
        f"(WITH RECURSIVE sapwood_forms(step, form, letter) AS (VALUES {rows}),\n"
        f"      sapwood_texts(step, spelt) AS (SELECT 0, {tidied}\n"
        "        UNION ALL SELECT step + 1, REPLACE(spelt, form, letter)\n"
        "        FROM sapwood_texts JOIN sapwood_forms USING (step))\n"
        f"      SELECT {_category(dialect, 'spelt', wanted)}\n"
        f"      FROM sapwood_texts WHERE step = {len(pairs)})"
    )


def _other_forms(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Each form with its letter. The longest come first, since a shorter one may begin them."""
    used = {letter for text in texts for letter in letters(text)}
    pairs = [(form, letter) for letter in used for form in spellings(letter)[1:]]
    return sorted(pairs, key=lambda pair: (-len(pair[0]), pair))
