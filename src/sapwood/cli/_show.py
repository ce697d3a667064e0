"""Print a saved model, a tree's rules, or why a row gets its prediction."""

import argparse
from typing import Any

from ..export import to_dict, to_text
from ..models.explanation import Explanation
from ..models.phrases import show
from ..models.tree import Tree
from ._common import add_model, chosen_model
from ._output import add_json, as_json
from ._reading import add_dialect, read_features

EXAMPLES = [
    "sapwood show loans.sapwood --explain applicants.csv --row 3",
    "sapwood show loans.sapwood --max-depth 3",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--max-depth", type=int, metavar="N", help="show only the top N levels")
    what.add_argument("--rules", action="store_true", help="show a tree as if-then rules")
    what.add_argument("--dnf", action="store_true", help="show each class's rules as one formula")
    what.add_argument("--explain", metavar="FILE", help="explain the prediction for each row")
    parser.add_argument("--row", type=int, metavar="N", help="explain only this row, from 1")
    add_json(parser)
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    has_choice = arguments.explain or arguments.rules or arguments.dnf or arguments.json
    model = chosen_model(arguments, several=not has_choice)
    if arguments.explain is not None:
        X = read_features(arguments.explain, model.schema, arguments)
        if arguments.row is not None and not 1 <= arguments.row <= len(X):
            raise ValueError(f"--row must be from 1 to {len(X):,}.")
        for row in [arguments.row] if arguments.row else range(1, len(X) + 1):
            why = model.explain(X.iloc[row - 1 : row])
            print(
                as_json({"row": row} | _described(why))
                if arguments.json
                else f"Row {row:,}\n{why}\n"
            )
    elif arguments.row is not None:
        raise ValueError("--row needs --explain FILE.")
    elif arguments.dnf and isinstance(model, Tree):
        forms = model.rules().dnf()
        lines = (f"{show(label)}: {form}" for label, form in forms.items())
        print(as_json(forms) if arguments.json else "\n".join(lines))
    elif arguments.rules and hasattr(model, "rules"):
        print(
            as_json(model.rules().to_frame().to_dict("records"))
            if arguments.json
            else model.rules()
        )
    elif arguments.rules or arguments.dnf:
        raise ValueError("That is for one tree. Of a forest, choose one with --tree N.")
    elif arguments.json and arguments.max_depth is not None:
        raise ValueError("--json gives the whole model, so --max-depth does not apply.")
    else:
        print(
            as_json(to_dict(model))
            if arguments.json
            else to_text(model, max_depth=arguments.max_depth)
        )


def _described(why: Explanation) -> dict[str, Any]:
    paths = [
        path._asdict() | {"steps": [step._asdict() for step in path.steps]} for path in why.paths
    ]
    return {name: value for name, value in vars(why).items() if name[0] != "_"} | {"paths": paths}
