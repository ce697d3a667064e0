"""Weka's ARFF format."""

import re

import arff

from ._source import TextTable

# The library cuts the fraction off a value declared integer, which Weka does not, and takes no
# range after a type.
_NUMBER_TYPE = re.compile(
    r"^([ \t]*@attribute\s.*\s)(?:integer|real|numeric)[ \t]*(?:[\[(].*[\])])?[ \t]*(?:%.*)?$",
    re.IGNORECASE | re.MULTILINE,
)
_KEYWORD = re.compile(r"^[ \t]*(@attribute|@relation)\s+", re.IGNORECASE | re.MULTILINE)
_DATA = re.compile(r"^[ \t]*@data\b", re.IGNORECASE | re.MULTILINE)


def read_arff(text: str) -> TextTable:
    data = _DATA.search(text)
    if data is None:
        raise ValueError("it has no @data line, so it is not an ARFF file")
    header, body = text[: data.start()], text[data.start() :]
    header = _NUMBER_TYPE.sub(r"\1numeric", _KEYWORD.sub(r"\1 ", header))
    try:
        parsed = arff.loads(header + body)
    except arff.ArffException as error:
        try:
            reason = str(error)
        except (TypeError, ValueError):  # the library formats the offending value with %
            reason = f"line {error.line} is not valid ARFF"
        raise ValueError(reason.rstrip(".")) from None
    lines = [
        number
        for number, line in enumerate(body.split("\n"), header.count("\n") + 1)
        if line.strip() and not line.lstrip().startswith("%")
    ][1:]
    declared = {
        name: kind if isinstance(kind, list) else "nominal" if kind == "STRING" else "numeric"
        for name, kind in parsed["attributes"]
    }
    rows = [[None if cell is None else str(cell) for cell in row] for row in parsed["data"]]
    return TextTable(list(declared), rows, lines, declared)
