"""`show --splits`: the table of what each feature offered at a node."""

import argparse
from typing import Any

from ..models.phrases import show, show_weight
from ..models.tree import Tree
from ._common import aligned, say
from ._holding_out import add_test, test_file
from ._learning import add_past_learning, given_options
from ._origin import described_learner, read_origin, recorded_learner
from ._output import as_json
from ._reading import add_weights
from ._terminal import shortened


def add_splits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--node", type=int, metavar="N", help="--splits: at this node, not the root; see --node-ids"
    )
    parser.add_argument("--feature", metavar="COL", help="--splits: list this feature's every cut")
    group = parser.add_argument_group(
        "for --splits, where the model does not record them: the flags that train was given"
    )
    add_weights(group)
    add_test(group, "the share of the rows that was held out")
    add_past_learning(group)


def stray_options(arguments: argparse.Namespace) -> list[str]:
    """Those that were given, and mean nothing without --splits."""
    own = ("node", "feature", "weights", "test")
    given = [f"--{name}" for name in own if getattr(arguments, name) is not None]
    return given + list(given_options(arguments))


def print_splits(model: Any, arguments: argparse.Namespace) -> None:
    from ..estimators.split_report import split_report

    if not isinstance(model, Tree) or arguments.tree is not None:
        raise ValueError(
            "--splits is for a single tree. A forest's trees grew on samples that its file does "
            "not hold, and a list of rules has no splits."
        )
    if test_file(arguments):
        raise ValueError("With --splits, --test takes the share that was held out, such as 0.3.")
    described = argparse.Namespace(**vars(arguments), **{"--max-depth": arguments.max_depth})
    if model._growth is not None and given_options(described).keys() - {"--seed"}:
        say("this model records how it was grown, so train's flags are not used")
    learner = recorded_learner(model) or described_learner(model, described)
    rows, _ = read_origin(model, arguments.splits, arguments)
    node, feature = arguments.node or 0, arguments.feature
    report = split_report(learner, model, rows.X, rows.y, rows.weights, node, feature)
    if arguments.json:
        records = report.reset_index(drop=feature is not None).to_dict("records")
        facts = {str(name): value for name, value in report.attrs.items()}
        print(as_json(facts | {"features" if feature is None else "cuts": records}))
    else:
        is_weighted = rows.weights is not None or learner.class_weight is not None
        print(_in_words(report, learner.criterion, feature, is_weighted))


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
