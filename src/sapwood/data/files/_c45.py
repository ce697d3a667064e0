"""C4.5's format: a .names file declares the classes and features of .data and .test files.

In both, `|` starts a comment, `\\` makes the next character ordinary, commas separate values,
and a full stop at the end of an entry is optional.
"""

import io
import itertools
import re
from collections.abc import Iterator

from ._part import LONGEST_ROW, TOO_LONG, Layout, Part, rows_in_part

_BEFORE_COMMENT = re.compile(r"(?:[^|\\]|\\.?)*+")
_ESCAPE = re.compile(r"\\(.)")
_FULL_STOP = re.compile(r"(?<!\\)\.\s*$")
# An entry that another follows on its line. The stops in "No. of doors" and "St. Louis" end none.
_ENTRY = re.compile(r"[^:,]*[:,].*?(?=(?<!\\)\.\s+[^,:.]*:)|[^.\s].*")


def _entries(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each entry and its first line. One goes on over lines that end in a comma or colon."""
    entry, first = io.StringIO(), 0
    for number, line in enumerate(lines, 1):
        if "|" in line and (content := _BEFORE_COMMENT.match(line)):
            line = content.group()
        if not (line := line.strip()):
            continue
        first = first or number
        if line[-1] in ",:" and line[-2:-1] != "\\":
            entry.write(f"{line} ")
            if entry.tell() > LONGEST_ROW:
                raise ValueError(f"it {TOO_LONG}")
            continue
        if first < number:
            line, entry = entry.getvalue() + line, io.StringIO()
        yield first, _FULL_STOP.sub("", line) if line[-1] == "." else line
        first = 0
    if first:
        yield first, entry.getvalue().strip()


def declares_columns(names_lines: Iterator[str]) -> bool:
    """Many a public .names file is only a description, in prose."""
    classes, *features = [text for _, text in itertools.islice(_entries(names_lines), 100)] or [""]
    if classes[:1].isdigit() and ":" in classes:  # as in "1. Title: Iris"
        return False
    n_declared = sum(":" in text for text in features or [classes])
    return n_declared > len(features) / 2


def _tidy(value: str) -> str:
    value = " ".join(value.split())
    return _ESCAPE.sub(r"\1", value) if "\\" in value else value


def _values(entry: str) -> list[str]:
    return [_tidy(v) for v in (re.split(r"(?<!\\),", entry) if "\\" in entry else entry.split(","))]


def read_c45(names_lines: Iterator[str], data_lines: Iterator[str]) -> Iterator[Part]:
    entries = [
        (line, entry.removeprefix("."))
        for line, text in _entries(names_lines)
        for entry in _ENTRY.findall(text)
    ]
    if len(entries) < 2:
        raise ValueError("its .names file must list the classes and then the features")
    names, declared = [], dict[str, str | list[str]]()
    for line, entry in entries[1:]:
        name, *rest = re.split(r"(?<!\\):", entry, maxsplit=1)
        if not rest:
            raise ValueError(f"line {line} of its .names file is not 'name: values'")
        names.append(_tidy(name))
        values = _values(rest[0])
        if values == ["continuous"]:
            declared[names[-1]] = "numeric"
        elif re.fullmatch(r"discrete \d+", ",".join(values)):
            declared[names[-1]] = "nominal"
        elif values != ["ignore"]:
            declared[names[-1]] = values
    if _tidy(entries[0][1]) in names or any(":=" in entry for _, entry in entries):
        raise ValueError("its .names file is in C5.0's format, which is not supported")
    target = "class"
    while target in names:
        target += "_"
    declared[target] = _values(entries[0][1])

    whole, layout = Layout([*names, target]), Layout(list(declared), declared)
    rows = (
        (line, [None if v == "?" else v for v in _values(entry)])
        for line, entry in _entries(data_lines)
    )
    while some := list(itertools.islice(rows, rows_in_part(len(whole.names)))):
        part = Part.of_records(whole, some)
        yield Part(layout, [part.columns[whole.places[name]] for name in declared], part.places)
