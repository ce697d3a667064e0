"""Print a saved tree, or a saved forest's summary."""

import argparse

from ..export import to_text
from ..models.forest import Forest
from ..models.loading import load

EXAMPLE = "sapwood show loans.sapwood --max-depth 3"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("--max-depth", type=int, metavar="N", help="show only the top N levels")
    parser.add_argument("--tree", type=int, metavar="N", help="show a forest's tree, from 0")


def run(arguments: argparse.Namespace) -> None:
    model = load(arguments.model)
    if arguments.tree is not None:
        trees = model.trees if isinstance(model, Forest) else [model]
        if not 0 <= arguments.tree < len(trees):
            raise ValueError(f"--tree must be from 0 to {len(trees) - 1}.")
        model = trees[arguments.tree]
    print(to_text(model, max_depth=arguments.max_depth))
