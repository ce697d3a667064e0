"""The options that say how a file is written, and reading the files that commands are given."""

import argparse
import collections
import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._util import Array, DataWarning, counted, name_some, warn
from ..data.dataset import Dataset
from ..data.identifiers import find_identifiers
from ..data.labels import read_groups
from ..data.schema import DATE_ORDERS, Schema
from ..models.base import Model
from ._common import listed, say

if TYPE_CHECKING:
    from ..data.files._for_model import Batch, ModelReader
    from ..data.files._part import Dialect
    from ..data.source import Source
    from ..estimators.base import Estimator

FILE_HELP = (
    "CSV, Excel, Parquet or a folder of it, Feather, ARFF or C4.5; "
    "may be compressed (gz, bz2, xz, zip); - for standard input"
)


class Labelled(NamedTuple):
    X: Any
    y: Any
    weights: Array | None
    conventions: dict[str, Any] | None = None  # of a training file, for the schema to remember
    is_declared_numeric: bool = False  # the target, by an ARFF training file
    source: "Source | None" = None  # of a file that is read in passes; these rows are then a sample
    groups: Array | None = None  # each row's, numbered

    def take(self, rows: Array) -> "Labelled":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return self._replace(
            X=self.X.take(rows), y=self.y.iloc[rows], weights=weights, groups=groups
        )


def add_dialect(parser: argparse.ArgumentParser, format_option: str = "--format") -> Any:
    group = parser.add_argument_group("reading the file (each is found out if not given)")
    add = group.add_argument
    formats = ["csv", "excel", "parquet", "feather", "arff"]
    add(format_option, dest="file_format", choices=formats, help="whatever its suffix is")
    add("--encoding", help="such as cp1250; a saved model remembers it")
    add("--separator", metavar="CHAR", help=r"between cells; \t for a tab")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--no-header", dest="header", action="store_false", help="name the columns 1, 2 and so on")
    add("--header-line", type=int, metavar="N", help="where the table starts, with its header")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    add("--date-order", choices=DATE_ORDERS, help="of day, month and year, as in 01/02/2024")
    add("--keep-empty-rows", action="store_true", help="as rows with every value missing")
    add("--keep-totals", action="store_true", help="read rows of totals and subtotals as data")
    add(
        "--missing-values",
        type=listed,
        metavar="A,B",
        help="what marks a missing cell, besides an empty one (default: as in training, or else ?, "
        "NA, NaN and the like)",
    )
    return group


def add_weights(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--weights", metavar="COL", help="the column that has each row's weight")


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COL", help="the column to predict (default: the last)")
    add_weights(parser)
    parser.add_argument(
        "--groups", metavar="COL", help="such as a patient: hold out and draw whole groups of rows"
    )
    reading = add_dialect(parser)
    for option, effect in (
        ("--ignore", "leave these columns out"),
        ("--nominal", "read these columns as categories"),
        ("--numeric", "read these columns as numbers, even one that numbers the rows"),
    ):
        reading.add_argument(
            option, type=listed, action="extend", default=[], metavar="A,B", help=effect
        )


def _dialect(arguments: argparse.Namespace) -> "Dialect":
    from ..data.files._part import Dialect

    given = vars(arguments) | {"format": arguments.file_format}
    given["separator"] = "\t" if arguments.separator in (r"\t", "tab") else arguments.separator
    return Dialect(
        **{f.name: given[f.name] for f in dataclasses.fields(Dialect) if f.name in given}
    )


def say_notes(notes: list[str]) -> None:
    for note in notes:
        say(note)


def read_training(path: str, arguments: argparse.Namespace, *, whole: bool = False) -> Labelled:
    """All its rows; but just a sample of a large one, if the trees draw `--max-samples`."""
    from ..data.files._passes import FileSource
    from ..data.files._read import Choices
    from ..data.files._reader import Reader

    chosen = arguments.target, arguments.ignore, arguments.nominal, arguments.numeric
    reader = Reader(path, _dialect(arguments))
    source = FileSource(reader, Choices(*chosen, arguments.weights, arguments.groups))
    is_sampled = vars(arguments).get("--max-samples") is not None and arguments.groups is None
    in_passes = is_sampled and not whole and source.needs_passes()
    X, y, weights, *_ = source.read()
    say_notes(reader.notes)
    row, features = "row" if weights is None else "weighted row", counted(X.shape[1], "feature")
    if in_passes:
        rows = Labelled(X, y, weights, source=source).take(np.flatnonzero(y.notna()))
        found = f"reading {counted(source.n_rows, row)} of {features} in passes"
    else:
        rows = _labelled(X, y, weights, str(y.name), source.read().groups)
        gaps = counted(int(rows.X.isna().to_numpy().sum()), "missing cell")
        found = f"read {counted(len(rows.X), row)} of {features}, with {gaps}"
    say(f"{found}; the target is {y.name!r}")
    kinds = collections.defaultdict(list)
    for name, column in X.items():
        kinds[kind_of(column)].append(name)
    say("; ".join(f"{len(names):,} {kind}: {name_some(names, 4)}" for kind, names in kinds.items()))
    # Parquet and Feather, whose places are rows, store labels as numbers too.
    is_declared = reader.layout.unit == "line" and reader.layout.declared.get(y.name) == "numeric"
    return rows._replace(
        conventions=reader.conventions(),
        is_declared_numeric=is_declared and kind_of(y) == "numeric",
    )


def kind_of(column: Any) -> str:
    dtype = column.dtype
    if isinstance(dtype, np.dtypes.ObjectDType):  # text, booleans, or integers past 64 bits
        first = next((cell for cell in column.to_numpy() if isinstance(cell, str | int)), None)
        return "numeric" if type(first) is int else "nominal"
    if dtype.kind in "iuf":
        return "numeric"
    return {"M": "date", "m": "duration"}.get(dtype.kind, "nominal")


def code_training(rows: Labelled, estimator: "Estimator", *, borrows: bool = False) -> Dataset:
    """One that `borrows` the rows serves only the estimator's present settings."""
    from ..estimators.base import settings_of
    from ..training.rows import read_dataset

    dataset = read_dataset(settings_of(estimator), rows.X, rows.y, rows.weights, borrows=borrows)
    dataset.schema = dataclasses.replace(dataset.schema, **rows.conventions or {})
    return dataset._with_groups(rows.groups)


def schema_after_fit(dataset: Dataset, estimator: "Estimator") -> Schema:
    """Without the identifiers' values, so that other files can be read before a long fit."""
    from ..estimators.base import settings_of

    return dataset.schema._emptied(find_identifiers(dataset, settings_of(estimator).nominal_rule))


def open_for(
    schema: Schema,
    path: str,
    arguments: argparse.Namespace,
    *,
    learning: bool = False,
    model: Model | None = None,
    every_row: bool = False,
) -> "ModelReader":
    """If only the answers of a `model` are needed, the file may lack what it never tests."""
    from ..data.files._for_model import ModelReader

    dialect = dataclasses.replace(_dialect(arguments), needs_every_row=every_row)
    tested = None if model is None else lambda: model._tested
    return ModelReader(path, dialect, schema, learning=learning, tested=tested)


def has_known_label(y: Any, schema: Schema) -> bool:
    """If not, a score would only say that the labels are written in another way."""
    return schema._regression or bool(y.isin(schema.classes.tolist()).any())


def read_labelled(
    path: str,
    schema: Schema,
    arguments: argparse.Namespace,
    weights: str | None = None,
    *,
    learning: bool = False,
    model: Model | None = None,
    groups: str | None = None,
) -> tuple[Labelled, "ModelReader"]:
    """The labelled rows of another file, with each column read as in training."""
    reader = open_for(schema, path, arguments, learning=learning, model=model)
    batch = reader.whole(weights, [groups] if groups else [])
    say_notes(reader.notes)
    check_labels(reader, batch.y, learning=learning)
    labels = next(iter(batch.kept.values()), None)
    return _labelled(batch.X, batch.y, batch.weights, schema.target or "label", labels), reader


def check_labels(reader: "ModelReader", y: Any, *, learning: bool = False) -> None:
    schema = reader.schema
    if y is None or y.isna().all():
        raise ValueError(
            f"{reader.source} has no usable column {schema.target or 'y'!r} of labels."
        )
    if not learning and not has_known_label(y, schema):
        raise ValueError(
            f"The model knows none of the labels in {reader.source}: it has "
            f"{name_some(y.dropna().unique().tolist())}, and the classes are "
            f"{name_some(schema.classes.tolist())}."
        )


def read_held_out(
    path: str,
    schema: Schema,
    arguments: argparse.Namespace,
    weights: str | None = None,
    *,
    model: Model | None = None,
) -> Labelled:
    """The same, where rows count alike unless the file has the column of `weights`."""
    rows, reader = read_labelled(path, schema, arguments, weights, model=model)
    return rows._replace(weights=held_out_weights(reader, rows, weights))


def held_out_weights(
    reader: "ModelReader", rows: "Labelled | Batch", column: str | None
) -> Array | None:
    if column is not None and reader.match(column):
        return rows.weights
    if rows.weights is not None:
        warn(f"The rows of {reader.source} count alike here, whatever their weights.", DataWarning)
    elif column is not None:
        warn(f"{reader.source} has no column {column!r}, so its rows count alike.", DataWarning)
    return None


def _labelled(X: Any, y: Any, weights: Array | None, target: str, groups: Any) -> Labelled:
    if not (kept := y.notna().to_numpy()).all():
        say(f"dropped {counted(int((~kept).sum()), 'row')} with no {target!r}")
        X, y, weights = X[kept], y[kept], None if weights is None else weights[kept]
    if groups is not None:
        groups = read_groups(np.asarray(groups, object)[kept], len(y))
    return Labelled(X, y, weights, groups=groups)
