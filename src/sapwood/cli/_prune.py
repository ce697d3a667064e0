"""Prune a saved tree, and print each decision with its figures."""

import argparse
import dataclasses
import os
from typing import TYPE_CHECKING, Any

from ..data.dataset import Dataset
from ..models.phrases import show_weight
from ..models.tree import Tree
from ._common import add_model, aligned, check_output, chosen_model
from ._holding_out import add_test, test_file
from ._learning import add_pruning, class_weight_option, make_pruner
from ._metrics import Score
from ._output import add_json, as_json
from ._reading import Labelled, add_dialect, add_weights, read_held_out
from ._suffixes import check_model_name
from ._terminal import model_text, shortened
from ._training_record import read_origin

if TYPE_CHECKING:
    from ..training.settings import GrowthSettings

EXAMPLES = [
    "sapwood prune grown.sapwood --pruner pep -o pruned.sapwood",
    "sapwood prune grown.sapwood --pruner ebp --data loans.csv",
    "sapwood prune grown.sapwood --pruner rep --validation more.csv",
]

# What each pruner's figures are, and when it prunes.
_RULES = {
    "PEP": "The figures are training errors, plus half for each leaf. From the root down, a node "
    "is pruned\nif its errors as a leaf are within a standard error of its errors as a subtree.",
    "MEP": "The figures are expected error rates. From the leaves up, a node is pruned if its rate "
    "as a leaf\nis no higher than as a subtree.",
    "EBP": "The figures are upper confidence limits on errors. From the leaves up, a subtree gives "
    "way to a\nleaf, or to its heaviest branch, if that has at most 0.1 more.",
    "MDL": "The figures are bits. From the leaves up, a node is pruned if it takes no more as a "
    "leaf than as a\nsubtree.",
    "REP": "The figures are errors on the validation rows. A node is pruned if it makes no more as "
    "a leaf than\nas a subtree.",
    "CCP": "The figures are training costs, plus alpha for each leaf. A node is pruned once alpha "
    "reaches its\nown.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the pruned tree here")
    parser.add_argument(
        "--data", metavar="FILE", help="the training file, for ebp, and for ccp to cross-validate"
    )
    parser.add_argument("--validation", metavar="FILE", help="other rows, for rep or ccp")
    add_test(parser, "score on this file; or the share of --data that train held out")
    add_weights(parser)
    add_json(parser)
    add_pruning(parser)
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    inputs = arguments.model, arguments.data, arguments.validation, test_file(arguments)
    check_output(arguments.output, *inputs)
    check_model_name(arguments.output)
    if not isinstance(tree := chosen_model(arguments), Tree):
        raise ValueError("prune takes one tree. Of a forest, choose one with --tree N.")
    pruner = make_pruner(arguments.pruner, arguments, tree.schema.classes.tolist())
    tree = pruner._read_tree(tree)
    _check_rows(pruner, tree, arguments)
    training, test = (
        read_origin(tree, arguments.data, arguments) if arguments.data else (None, None)
    )
    if path := test_file(arguments):
        test = read_held_out(path, tree.schema, arguments, arguments.weights, model=tree)
    evidence = _evidence(pruner, tree, training, arguments)
    report = pruner._report(tree, evidence, empty_branches=not tree._folds_empty_branches)
    pruned = pruner._prune(tree, evidence)
    if arguments.output is not None:
        pruned.save(arguments.output)
    sizes = {"before": tree, "after": pruned}
    scores = {
        when: Score(own.schema).add(test.y, own.predict(test.X), test.weights)
        for when, own in sizes.items()
        if test is not None
    }
    alpha = {"alpha": pruner.alpha} if getattr(pruner, "alpha", None) is not None else {}
    if arguments.json:
        result: dict[str, Any] = {
            when: {"n_nodes": own.n_nodes, "n_leaves": own.n_leaves, "depth": own.depth}
            | ({"held_out": scores[when].figures()} if scores else {})
            for when, own in sizes.items()
        }
        print(as_json(result | alpha | {"decisions": report.reset_index().to_dict("records")}))
        return
    print(_RULES[type(pruner).__name__], *(f"Alpha is {own:.6g}." for own in alpha.values()))
    print(f"\n{shortened(_decisions(report))}\n\n{model_text(pruned)}")
    print(f"It had {tree._size_text()}")
    for when, score in scores.items():
        print(f"{when.capitalize()} pruning:", score.line("this file's" if path else "held-out"))


def _check_rows(pruner: Any, tree: Tree, arguments: argparse.Namespace) -> None:
    name, data = f"--pruner {arguments.pruner}", "the training rows: give --data FILE"
    if arguments.validation and not pruner._validates():
        raise ValueError("--validation is for --pruner rep, or for ccp without --alpha.")
    if arguments.test and not (test_file(arguments) or arguments.data):
        raise ValueError(f"--test {arguments.test} is a share of {data}.")
    others = filter(None, (arguments.data, test_file(arguments)))
    if arguments.validation and os.path.realpath(arguments.validation) in map(
        os.path.realpath, others
    ):
        raise ValueError("--validation must be other rows than those that train or test the tree.")
    if pruner._needs_rows(tree) and not arguments.data:
        raise ValueError(f"{name} needs {data}{', or --no-raising' * (arguments.pruner == 'ebp')}.")
    if not pruner._validates() or arguments.validation:
        return
    if arguments.pruner != "ccp":
        raise ValueError(f"{name} needs rows that the tree has not seen: give --validation FILE.")
    if tree._growth is None:
        raise ValueError(f"{name} needs --alpha, or --validation FILE to choose one by.")
    if not arguments.data:
        raise ValueError(
            f"{name} needs --alpha, or a file to choose one by: --validation FILE with other rows, "
            "or --data FILE to cross-validate on the training rows."
        )


def _evidence(
    pruner: Any, tree: Tree, training: Labelled | None, arguments: argparse.Namespace
) -> Any:
    """The rows for the pruner, weighted as in training. It also settles a cross-validated alpha."""
    from ..split_report.node_rows import rows_at_node
    from ..training.class_weights import validation_rows
    from ..training.tree import TreeTraining

    settings, dataset = _settings(tree, arguments), None
    if training is not None:  # which refuses any other rows than those that grew the tree
        dataset = rows_at_node(settings, tree, training.X, training.y, training.weights, 0).dataset
    if not arguments.validation:
        if dataset is not None and pruner._validates():
            seed = vars(arguments)["--seed"]
            seed = (settings.random_state or 0) if seed is None else seed
            folds = TreeTraining(dataset, dataclasses.replace(settings, random_state=seed))
            pruner.alpha = pruner._cross_validate(pruner._links(tree).alphas, folds)
        return pruner._prepare(tree, dataset, None, None, None, None)
    X, y, *_ = read_held_out(arguments.validation, tree.schema, arguments)
    evidence = pruner._prepare(tree, None, None, None, X, y)
    if settings.class_weight is None:
        return evidence
    if training is None and isinstance(settings.class_weight, str):
        raise ValueError("Balanced class weights come from the training rows: give --data FILE.")
    # A weight that is set for each class depends on no rows, so any will do.
    rows = training or Labelled(X, y, None)
    given = Dataset._by_schema(tree.schema, rows.X, rows.y, rows.weights)
    return evidence._replace(validation=validation_rows(given, settings, X, y))


def _settings(tree: Tree, arguments: argparse.Namespace) -> "GrowthSettings":
    """Those that the tree records; or else some that take rows down it as growth did."""
    import sapwood

    from ..estimators.base import settings_of
    from ..training.saved_parameters import recorded_settings

    settings = recorded_settings(tree)
    if settings is None and tree.schema._regression:
        settings = settings_of(sapwood.DecisionTreeRegressor())
    elif settings is None:
        kind = sapwood.C45Classifier if tree._c45 else sapwood.ID3Classifier
        fills_by_class = (tree._flat.nodes["saw_missing"] > 1).any()
        missing = "most_common_in_class" if fills_by_class else "fractional"
        settings = settings_of(kind(pruner=None, missing=missing))
    weights = class_weight_option(arguments, tree.schema.classes.tolist())
    return settings if weights is None else dataclasses.replace(settings, class_weight=weights)


def _decisions(report: Any) -> str:
    """A line for each test that the pruner looked at."""
    tests = report[~report["decision"].isin(["leaf", "not visited"])]
    if tests.empty:
        return "The tree has no test to prune."
    figures = [name for name in report if name not in ("parent", "weight", "decision", "path")]
    form = {name: ".4g" if tests[name].max() < 1e4 else ",.0f" for name in figures}
    rows = [("node", "rows", *(name.replace("_", " ") for name in figures), "decision", "path")]
    for node, row in zip(tests.index, tests.to_dict("records"), strict=True):
        shown = (format(row[name], form[name]) if row[name] == row[name] else "-" for name in form)
        rows.append((str(node), show_weight(row["weight"]), *shown, row["decision"], row["path"]))
    return aligned(rows, words=(len(figures) + 2, len(figures) + 3))
