"""`show --splits`: the table of what each feature offered at a node."""

import argparse
from typing import Any

from ..models.base import Model
from ..models.phrases import show, show_weight
from ..models.tree import Tree
from ._common import aligned
from ._output import as_json
from ._reading import add_weights
from ._terminal import shortened
from ._training_record import read_origin


def add_splits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--node", type=int, metavar="N", help="--splits: at this node, not the root; see --node-ids"
    )
    parser.add_argument("--feature", metavar="COL", help="--splits: list this feature's every cut")
    add_weights(parser)


def stray_options(arguments: argparse.Namespace) -> list[str]:
    """Those that were given, and mean nothing without --splits."""
    own = ("node", "feature", "weights")
    return [f"--{name}" for name in own if getattr(arguments, name) is not None]


def print_splits(model: Model, arguments: argparse.Namespace) -> None:
    from ..split_report.table import split_report
    from ..training.saved_parameters import recorded_settings

    if not isinstance(model, Tree) or arguments.tree is not None:
        raise ValueError(
            "--splits is for a single tree. A forest's trees grew on samples that its file does "
            "not hold, and a list of rules has no splits."
        )
    if (settings := recorded_settings(model)) is None:
        raise ValueError(
            "This tree does not record how it was grown. Train it again or, in Python, make it the "
            "model_ of an estimator with its settings, and call that estimator's split_report."
        )
    rows, _ = read_origin(model, arguments.splits, arguments)
    node, feature = arguments.node or 0, arguments.feature
    report = split_report(settings, model, rows.X, rows.y, rows.weights, node, feature)
    if arguments.json:
        records = report.reset_index(drop=feature is not None).to_dict("records")
        facts = {str(name): value for name, value in report.attrs.items()}
        print(as_json(facts | {"features" if feature is None else "cuts": records}))
    else:
        is_weighted = rows.weights is not None or settings.class_weight is not None
        print(_in_words(report, settings.criterion, feature, is_weighted))


def _in_words(report: Any, criterion: str, feature: str | None, is_weighted: bool) -> str:
    facts, has_penalty = report.attrs, bool(report["penalty"].any())
    columns = ["gain", *["penalty"] * has_penalty, "split_info", "gain_ratio"]
    if criterion not in ("entropy", "gain_ratio", "log_loss", "gini"):
        columns = ["gain"]
    rows = [("", "feature", "test", *(name.replace("_", " ") for name in columns), "")]
    for name, row in report.iterrows():
        figures = (f"{row[c]:.4f}" if row[c] == row[c] else "-" for c in columns)
        mark = "*" if row["chosen"] else ""
        rows.append((mark, show(feature or name), row["test"], *figures, row["reason"]))
    unit = {"gini": "Gini impurity", "poisson": "half the Poisson deviance"}.get(criterion)
    unit = unit or ("entropy, in bits" if len(columns) > 1 else criterion.replace("_", " "))
    size = show_weight(facts["weight"]) + (" rows by weight" if is_weighted else " rows")
    lines = [
        f"Node {facts['node']} ({facts['path']}) has {size}. Gain is the fall in {unit}.",
        "",
        shortened(aligned(rows, words=(0, 1, 2, len(rows[0]) - 1))),
        "",
        "* marks the tree's test."
        if report["chosen"].any()
        else "The tree has none of these tests.",
    ]
    if feature is not None and len(report):
        best = report.loc[report["gain"].idxmax()]
        lines[-1] += f" The highest gain is {best['gain']:.4f}, for {best['test']}."
    if has_penalty:
        lines[-1] += " C4.5's penalty for trying many cuts is already taken off the gain."
    return "\n".join(lines)
