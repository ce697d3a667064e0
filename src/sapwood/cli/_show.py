"""Print a saved model, a tree's rules, or why a row gets its prediction."""

import argparse

from ..export import to_text
from ..models.phrases import show
from ..models.tree import Tree
from ._common import add_dialect, add_model, chosen_model, dialect

EXAMPLE = "sapwood show loans.sapwood --explain applicants.csv --row 3"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--max-depth", type=int, metavar="N", help="show only the top N levels")
    what.add_argument("--rules", action="store_true", help="show a tree as if-then rules")
    what.add_argument("--dnf", action="store_true", help="show each class's rules as one formula")
    what.add_argument("--explain", metavar="FILE", help="explain the prediction for each row")
    parser.add_argument("--row", type=int, metavar="N", help="explain only this row, from 1")
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    model = chosen_model(arguments)
    if arguments.explain is not None:
        from ..data.files._read import read_for_model

        X = read_for_model(arguments.explain, model.schema, dialect(arguments))[0]
        if arguments.row is not None and not 1 <= arguments.row <= len(X):
            raise ValueError(f"--row must be from 1 to {len(X):,}.")
        for row in [arguments.row] if arguments.row else range(1, len(X) + 1):
            print(f"Row {row:,}", model.explain(X.iloc[row - 1 : row]), "", sep="\n")
    elif arguments.row is not None:
        raise ValueError("--row needs --explain FILE.")
    elif arguments.dnf and isinstance(model, Tree):
        print(*(f"{show(label)}: {form}" for label, form in model.rules().dnf().items()), sep="\n")
    elif arguments.rules and hasattr(model, "rules"):
        print(model.rules())
    elif arguments.rules or arguments.dnf:
        raise ValueError("That is for one tree. Of a forest, choose one with --tree N.")
    else:
        print(to_text(model, max_depth=arguments.max_depth))
