"""Weka's ARFF format.

SciPy's reader and liac-arff each refuse files that ship with Weka, and liac-arff cuts the
fraction off a value declared integer, so this reads the format itself.
"""

import re

from ._source import TextTable

# Commas and spaces both separate tokens. The last choice catches a quote that is left open.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "nominal"}


def _text(token: str) -> str:
    if token in ("'", '"', "{", "}"):
        raise ValueError(f"has a stray {token}")
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), token[1:-1])


def _cell(token: str) -> str | None:
    return None if token == "?" else _text(token)


def _declaration(tokens: list[str]) -> str | list[str]:
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        return [_text(token) for token in tokens[1:-1]]
    kind = "".join(tokens[:1]).lower()
    if kind not in _KINDS:
        raise ValueError(f"declares the type {kind!r}; supported are numeric, string and {{a, b}}")
    return _KINDS[kind]


def _row(tokens: list[str], kinds: list[str | list[str]]) -> list[str | None]:
    if "{" in tokens[1:] and tokens[-1] == "}":
        raise ValueError("gives its row a weight, which is not supported")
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


def read_arff(text: str) -> TextTable:
    names, rows, lines = [], [], []
    kinds: list[str | list[str]] = []
    in_data = False
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if not tokens:
            continue
        try:
            if in_data:
                rows.append(_row(tokens, kinds))
                lines.append(number)
            elif tokens[0].lower() == "@attribute" and len(tokens) > 2:
                names.append(_text(tokens[1]))
                kinds.append(_declaration(tokens[2:]))
            elif tokens[0].lower() == "@data":
                in_data = True
            elif tokens[0].lower() != "@relation":
                raise ValueError("is not a whole @relation, @attribute or @data line")
        except ValueError as error:
            raise ValueError(f"line {number} {error}") from None
    return TextTable(names, rows, lines, dict(zip(names, kinds, strict=True)))
