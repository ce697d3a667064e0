"""Print a saved model, its rules, why a node has its test, or why a row gets its prediction."""

import argparse
from typing import Any

from ..export import to_dict
from ..models.base import Model
from ..models.explanation import Explanation
from ..models.phrases import show
from ..models.rule_list import RuleList
from ..models.tree import Tree
from ._common import add_model, chosen_model
from ._output import add_json, as_json
from ._reading import add_dialect, open_for, say_notes
from ._splits import add_splits, print_splits, stray_options
from ._terminal import add_looks, importance_text, importances, model_text, shortened

EXAMPLES = [
    "sapwood show loans.sapwood --max-depth 3 --node-ids",
    "sapwood show loans.sapwood --splits loans.csv --node 2",
    "sapwood show loans.sapwood --explain applicants.csv --row 3",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--max-depth", type=int, metavar="N", help="show only the top N levels")
    add_looks(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--rules", action="store_true", help="show a tree as if-then rules")
    what.add_argument("--dnf", action="store_true", help="show each class's rules as one formula")
    what.add_argument("--explain", metavar="FILE", help="explain the prediction for each row")
    what.add_argument(
        "--splits", metavar="FILE", help="show why a node has its test, from the training file"
    )
    parser.add_argument("--row", type=int, metavar="N", help="explain only this row, from 1")
    add_json(parser)
    add_splits(parser)
    add_dialect(parser)
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> None:
    _check_combination(arguments)
    has_choice = arguments.explain or arguments.rules or arguments.dnf or arguments.splits
    several = not has_choice and (arguments.importance or not arguments.json)
    model = chosen_model(arguments, several=several)
    if arguments.splits is not None:
        print_splits(model, arguments)
    elif arguments.explain is not None:
        _print_explanations(model, arguments)
    elif arguments.importance:
        shares = importances(model)
        print(as_json({"importances": shares}) if arguments.json else importance_text(shares))
    elif arguments.rules or arguments.dnf:
        _print_rules(model, arguments)
    elif arguments.json:
        print(as_json(to_dict(model)))
    else:
        print(model_text(model, arguments.max_depth, arguments.node_ids))


def _check_combination(arguments: argparse.Namespace) -> None:
    names = ("rules", "dnf", "explain", "splits", "importance")
    chosen = [f"--{name}" for name in names if getattr(arguments, name)]
    if arguments.max_depth is not None:
        chosen.append("--max-depth")
    if len(chosen) > 1:
        arguments.refuse(f"argument {chosen[1]}: not allowed with argument {chosen[0]}")
    if arguments.row is not None and arguments.explain is None:
        raise ValueError("--row needs --explain FILE.")
    if arguments.splits is None and (stray := stray_options(arguments)):
        raise ValueError(f"{stray[0]} needs --splits FILE.")
    if arguments.json and chosen == ["--max-depth"]:
        raise ValueError("--json gives the whole model, so --max-depth does not apply.")


def _print_explanations(model: Model, arguments: argparse.Namespace) -> None:
    reader = open_for(model.schema, arguments.explain, arguments, model=model, every_row=True)
    X = reader.whole().X
    say_notes(reader.notes)
    if arguments.row is not None and not 1 <= arguments.row <= len(X):
        raise ValueError(f"--row must be from 1 to {len(X):,}.")
    for row in [arguments.row] if arguments.row else range(1, len(X) + 1):
        why = model.explain(X.iloc[row - 1 : row], node_ids=arguments.node_ids)
        print(
            as_json({"row": row} | _described(why)) if arguments.json else f"Row {row:,}\n{why}\n"
        )


def _print_rules(model: Model, arguments: argparse.Namespace) -> None:
    if arguments.dnf and isinstance(model, Tree):
        forms = model.rules().dnf()
        lines = (f"{show(label)}: {form}" for label, form in forms.items())
        print(as_json(forms) if arguments.json else "\n".join(lines))
    elif arguments.rules and isinstance(model, Tree | RuleList) and arguments.json:
        print(as_json(model.rules().to_frame().to_dict("records")))
    elif arguments.rules and isinstance(model, Tree | RuleList):
        print(shortened(str(model.rules())))
    else:
        raise ValueError("That is for one tree. Of a forest, choose one with --tree N.")


def _described(why: Explanation) -> dict[str, Any]:
    paths = [
        path._asdict() | {"steps": [step._asdict() for step in path.steps]} for path in why.paths
    ]
    return {name: value for name, value in vars(why).items() if name[0] != "_"} | {"paths": paths}
