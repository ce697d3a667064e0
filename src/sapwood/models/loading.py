"""Turns saved bytes back into a model."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._core.criteria.registry import CRITERIA, criteria_for
from .._util import PathLike, check_choice, check_integer, check_number
from ..data.schema import Schema
from .base import Model
from .calibration import LEAST_POWER, MOST_POWER
from .compact import Compact, expand, member_counts, sharing_tests
from .forest import Forest, pack_trees
from .multi_output import MultiOutput
from .quantiles import has_targets, index_targets
from .rule_list import RuleList
from .storage import archive
from .storage.rule_arrays import read_rules
from .storage.tree_arrays import by_tree
from .tree import Tree


def load(path: PathLike) -> Tree | Forest | RuleList | MultiOutput:
    """Open a model that `save` wrote. Of an `ID5RClassifier`'s file, this gives the tree.

    Nothing in the file is run, and all of it is checked. Raises ValueError if it is not a model,
    is damaged, or comes from a newer format version.
    """
    with archive.open_saved(path) as file:
        return _read(file, repr(os.fspath(path)))


# Pickles name this function, so it must stay where it is.
def from_bytes(data: bytes) -> Tree | Forest | RuleList | MultiOutput:
    return _read(io.BytesIO(data), "The data")


def _read(file: IO[bytes], source: str) -> Tree | Forest | RuleList | MultiOutput:
    with opened(file, source) as contents:
        if contents.settings["type"] != "empty":
            return build_model(contents)
    raise ValueError(f"{source} holds a learner that has forgotten all its rows, so has no tree.")


Model._from_bytes = staticmethod(from_bytes)


@contextlib.contextmanager
def opened(file: IO[bytes], source: str) -> Iterator[archive.Contents]:
    """Whatever goes wrong while the contents are in use is blamed on the source."""
    try:
        archive.check_envelope(file)
    except ValueError as error:
        raise ValueError(f"{source} {error}.") from None
    try:
        yield archive.read(file)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {str(error).rstrip('.')}.") from error


def build_model(contents: archive.Contents) -> Tree | Forest | RuleList | MultiOutput:
    if contents.settings["type"] == "rules":
        return RuleList._of(contents.schema, *read_rules(contents))
    settings, first, trees = contents.settings, contents.schema, by_tree(contents)
    later = [archive.output_schema(first, described) for described in settings.get("outputs", [])]
    if not later:
        return _build_output(settings, first, trees)
    n_trees, rest = divmod(len(trees), len(later) + 1)
    if rest or not n_trees or any(schema.task != first.task for schema in later):
        raise ValueError("the outputs differ in their trees or their task")
    if settings["type"] == "tree":  # in the type that `expand` wants, so that all share one copy
        trees[0] = trees[0]._replace(members=trees[0].members.astype(np.int32))
    outputs = []
    for k, schema in enumerate([first, *later]):
        own = list(map(sharing_tests, trees[k * n_trees : (k + 1) * n_trees], trees))
        if not all(map(np.array_equal, map(member_counts, own), map(member_counts, trees))):
            raise ValueError("the outputs differ in their tests")
        if list(map(_has_node_figures, own)) != list(map(_has_node_figures, trees[:n_trees])):
            raise ValueError("an output lacks the nodes' values or costs, which another has")
        outputs.append(_build_output(settings, schema, own))
    if any(map(has_targets, trees)) or settings.keys() & {"power", "shrinkage"}:
        raise ValueError("a model of several outputs has no kept targets, power or shrinkage")
    return MultiOutput._of(outputs)


def _has_node_figures(tree: Compact) -> tuple[bool, bool]:
    return len(tree.node_values) > 0, len(tree.node_costs) > 0


def _build_output(settings: dict[str, Any], schema: Schema, trees: list[Compact]) -> Tree | Forest:
    check_choice("the model's type", settings["type"], ("tree", "forest"))
    impurity = settings["impurity"]
    measures = {CRITERIA[name].measure for name in criteria_for(schema.task)}
    check_choice("the impurity", impurity, sorted(measures))
    keeps_targets = any(map(has_targets, trees))
    if keeps_targets and not (settings["type"] == "forest" and schema._regression):
        raise ValueError("only a regression forest keeps targets")
    if settings["type"] == "forest":
        check_choice(
            "voting", settings["voting"], ["soft"] if schema._regression else ["soft", "hard"]
        )
        forest = Forest._of(schema, trees, pack_trees(trees, schema), settings["voting"], impurity)
        if (power := settings.get("power")) is not None:
            power = check_number("the power", power, LEAST_POWER)
            if power > MOST_POWER or schema._regression or forest._hard:
                raise ValueError("the power is out of range, or does not suit the forest")
            forest = forest._calibrated(power)
        if keeps_targets:
            forest._kept_targets = index_targets(forest._ensemble.packed, trees)
        return forest
    (tree,) = trees
    n_rows = check_integer("the row count", settings["n_rows"], 0)
    return Tree._of(
        schema,
        expand(tree, schema),
        impurity,
        c45=bool(settings["c45"]) and not schema._regression,
        n_rows=n_rows,
        growth=settings["growth"] if isinstance(settings.get("growth"), dict) else None,
        shrinkage=check_number("the shrinkage", settings.get("shrinkage", 0), 0),
    )
