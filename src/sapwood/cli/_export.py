"""Write a saved model as a web page, a picture, SQL, ONNX, JSON, a table of rules, or for SHAP."""

import argparse
import io
import json
import pickle
from typing import Any

from .. import export
from ..export._dialects import DIALECTS
from ..models.base import Model
from ..models.rule_list import RuleList
from ..models.tree import Tree
from ..models.wording.picture import render
from ._common import add_model, check_output, chosen_model, listed, load_single
from ._output import open_output
from ._reading import add_dialect, open_for, say_notes
from ._suffixes import promised_format, suffix
from ._tables import TextWriter

EXAMPLES = [
    "sapwood export loans.sapwood -o loans.html",
    "sapwood export loans.sapwood -o loans.sql --table loans --dialect postgresql",
    "sapwood export loans.sapwood -o loans.svg --max-depth 3",
]

_PICTURE = ("max_depth", "pruned", "node_ids")
# The options that each format takes.
_FORMATS = {
    "sql": ("table", "dialect", "probabilities", "keep", "missing"),
    "onnx": ("missing",),
    "shap": ("missing", "data"),
    "json": (),
    "csv": (),
    "html": ("pruned",),
    **dict.fromkeys(("dot", "svg", "png", "pdf"), _PICTURE),
}
_BINARY = ("onnx", "shap", "png", "pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write here (default: standard output)"
    )
    parser.add_argument(
        "--format", choices=_FORMATS, help="what to write (default: by the output's suffix)"
    )
    parser.add_argument(
        "--missing",
        choices=["exact", "heaviest"],
        help="sql, onnx, shap: heaviest sends a shared missing value down that branch alone",
    )
    sql = parser.add_argument_group("sql")
    sql.add_argument(
        "--table",
        nargs="+",
        metavar="NAME",
        help="the table to read, or its schema and name (default: data)",
    )
    sql.add_argument("--dialect", choices=DIALECTS, help="the database (default: sqlite)")
    sql.add_argument(
        "--probabilities", action="store_const", const=True, help="add a column for each class"
    )
    sql.add_argument("--keep", type=listed, metavar="A,B", help="add these columns of the table")
    pictures = parser.add_argument_group("pictures")
    pictures.add_argument(
        "--max-depth", type=int, metavar="N", help="the levels to draw (default: up to 60 nodes)"
    )
    pictures.add_argument(
        "--node-ids", action="store_const", const=True, help="show each node's number"
    )
    pictures.add_argument(
        "--pruned", metavar="MODEL", help="also html: mark what this pruning of the tree cut"
    )
    add_dialect(parser, "--data-format").add_argument(
        "--data", metavar="FILE", help="shap: the rows to code"
    )


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.model, arguments.pruned, arguments.data)
    form = arguments.format or suffix(arguments.output)
    if (promised := promised_format(arguments.output)) and promised not in _FORMATS:
        raise ValueError(f"export does not write {promised}. It writes {', '.join(_FORMATS)}.")
    if promised not in (None, form):
        raise ValueError(f"--format {form} does not go with the name {arguments.output!r}.")
    if form not in _FORMATS:
        raise ValueError(f"Choose --format: {', '.join(_FORMATS)}.")
    if form in _BINARY and arguments.output is None:
        raise ValueError(f"--format {form} is not text, so it needs -o FILE.")
    given = {name: vars(arguments)[name] for names in _FORMATS.values() for name in names}
    given = {name: value for name, value in given.items() if value is not None}
    if unused := sorted(given.keys() - _FORMATS[form]):
        raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to {form}.")
    contents = _convert(chosen_model(arguments), form, given, arguments)
    with open_output(arguments.output) as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)


def _rules_as_csv(model: Tree | RuleList) -> bytes:
    frame, file = model.rules().to_frame(), io.BytesIO()
    cells = frame.astype(object).where(frame.notna(), None)
    TextWriter(file, ",", ".", raw=False).write({name: list(cells[name]) for name in frame.columns})
    return file.getvalue()


def _convert(
    model: Model, form: str, given: dict[str, Any], arguments: argparse.Namespace
) -> str | bytes:
    if form == "sql":
        return export.to_sql(model, **given) + ";\n"
    if form == "onnx":
        return bytes(export.to_onnx(model, **given).SerializeToString())
    if form == "json":
        return json.dumps(export.to_dict(model)) + "\n"
    if form == "csv":
        if not isinstance(model, Tree | RuleList):
            raise ValueError("That is for one tree. Of a forest, choose one with --tree N.")
        return _rules_as_csv(model)
    if form == "shap":
        if "data" not in given:
            raise ValueError("--format shap needs --data FILE, the rows to explain.")
        reader = open_for(model.schema, given.pop("data"), arguments)
        X = reader.whole().X
        say_notes(reader.notes)
        return pickle.dumps(export.to_shap(model, X, **given))
    if arguments.pruned:
        given["pruned"] = load_single(arguments.pruned)
    if form == "html":
        return export.to_html(model, **given)
    dot = export.to_dot(model, **given)
    return dot if form == "dot" else render(dot, form)
