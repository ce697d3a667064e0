"""Weka's ARFF format.

SciPy's reader and liac-arff each refuse files that ship with Weka, and liac-arff cuts the
fraction off a value declared integer, so this reads the format itself.
"""

import contextlib
import datetime as dt
import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from ._part import Layout, Part, rows_in_part

# Commas and spaces both separate tokens. The last choice catches a quote that is left open.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "nominal"}
_KINDS["date"] = "datetime"
_DATE_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
# From Java's letters to Python's. A year or a month also depends on how many there are.
_DATE_FIELDS = dict(zip("yMdHhmsSaEZXz", "YmdHIMSfpazzZ", strict=True))
_COUNTED_FIELDS = {"yy": "y", "MMM": "b", "MMMM": "B", "EEEE": "A", "%": "%"}


def _text(token: str) -> str:
    if token in ("'", '"', "{", "}"):
        raise ValueError(f"has a stray {token}")
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), token[1:-1])


def _cell(token: str) -> str | None:
    return None if token == "?" else _text(token)


def _declaration(tokens: list[str]) -> str | list[str]:
    if tokens[0] == "{" and tokens[-1] == "}":
        return [_text(token) for token in tokens[1:-1]]
    kind = tokens[0].lower()
    if kind not in _KINDS:
        raise ValueError(
            f"declares the type {kind!r}; supported are numeric, string, date and {{a, b}}"
        )
    return _KINDS[kind]


def _row(tokens: list[str], kinds: list[str | list[str]]) -> list[str | None]:
    if tokens[0] != "{":
        return [_cell(token) for token in tokens]
    # A sparse row lists positions and values. The rest are 0, or the first declared value.
    row = [next(iter(kind), None) if isinstance(kind, list) else "0" for kind in kinds]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("is not a sparse row such as {0 x, 3 y}")
    for position, token in zip(tokens[1:-1:2], tokens[2::2], strict=True):
        if not position.isdecimal() or int(position) >= len(kinds):
            raise ValueError(f"has {position!r} for the position of an attribute")
        row[int(position)] = _cell(token)
    return row


def _date_format(tokens: list[str]) -> str:
    used = set[str]()

    def field(match: re.Match[str]) -> str:
        if match[0][0] == "'":
            return match[0][1:-1].replace("%", "%%") or "'"
        if not (letter := _COUNTED_FIELDS.get(match[0]) or _DATE_FIELDS.get(match[0][0])):
            raise ValueError(f"has {match[0]!r} in a date format, which is not supported")
        if letter in used and letter != "%":
            raise ValueError(f"has {match[0]!r} twice in a date format")
        used.add(letter)
        return "%" + letter

    return _DATE_FIELD.sub(field, " ".join(map(_text, tokens)) or "yyyy-MM-dd'T'HH:mm:ss")


def _weight(tokens: list[str]) -> float:
    """Takes it off the end of a row."""
    if len(tokens) < 4 or (tokens[-3], tokens[-1]) != ("{", "}"):
        return 1.0
    text = tokens[-2]
    del tokens[-3:]
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) or math.isinf(float(text)):
        raise ValueError(f"has {text!r} for its weight")
    return float(text)


def _iso(cell: str | None, form: str) -> str | None:
    if not cell:
        return cell
    try:
        moment = dt.datetime.strptime(cell, form)
    except ValueError:
        raise ValueError(f"has {cell!r}, which is not a date in the declared format") from None
    # Java's S counts milliseconds, so ".5" is 5 of them. More than three digits are a fraction.
    for digits in (f"{moment:%f}"[:1], f"{moment:%f}"[:2]) if moment.microsecond else ():
        with contextlib.suppress(ValueError):
            shorter = dt.datetime.strptime(cell, form.replace("%f", digits))
            return shorter.replace(microsecond=1000 * int(digits)).isoformat()
    return moment.isoformat()


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()  # a comment
        if tokens:
            yield number, tokens


def read_arff(lines: Iterator[str]) -> Iterator[Part]:
    names, kinds, date_formats = list[str](), list[str | list[str]](), dict[int, str]()
    statements = _statements(lines)
    for number, tokens in statements:
        try:
            if tokens[0].lower() == "@attribute" and len(tokens) > 2:
                names.append(_text(tokens[1]))
                kinds.append(_declaration(tokens[2:]))
                if kinds[-1] == "datetime":
                    date_formats[len(kinds) - 1] = _date_format(tokens[3:])
            elif tokens[0].lower() == "@data" and names:
                break
            elif tokens[0].lower() != "@relation":
                raise ValueError("is not a whole @relation, @attribute or @data line")
        except ValueError as error:
            raise ValueError(f"line {number} {error}") from None
    layout = Layout(names, dict(zip(names, kinds, strict=True)))
    while some := list(itertools.islice(statements, rows_in_part(len(names)))):
        rows, weights = [], []
        for number, tokens in some:
            try:
                weights.append(_weight(tokens))
                row = _row(tokens, kinds)
                if len(row) == len(kinds):  # else `of_records` refuses it
                    for j, form in date_formats.items():
                        row[j] = _iso(row[j], form)
                rows.append((number, row))
            except ValueError as error:
                raise ValueError(f"line {number} {error}") from None
        part = Part.of_records(layout, rows)
        part.weights = None if set(weights) == {1} else np.array(weights)
        yield part
