"""Turns saved bytes back into a model."""

import contextlib
import os
from collections.abc import Iterator

from .._util import PathLike, check_choice, check_integer
from .base import Model
from .compact import expand
from .forest import Forest, pack_trees
from .quantiles import has_targets, index_targets
from .rule_list import RuleList
from .storage import archive
from .storage.rule_arrays import read_rules
from .storage.tree_arrays import by_tree
from .tree import Tree


def load(path: PathLike) -> Tree | Forest | RuleList:
    """Open a model that `save` wrote. Of an `ID5RClassifier`'s file, this gives the tree.

    Nothing in the file is run, and all of it is checked. Raises ValueError if it is not a model,
    is damaged, or comes from a newer format version.
    """
    return from_bytes(archive.read(path), repr(os.fspath(path)))


# Pickles name this function, so it must stay where it is.
def from_bytes(data: bytes, source: str = "The data") -> Tree | Forest | RuleList:
    with opened(data, source) as contents:
        if contents.settings["type"] != "empty":
            return _build(contents)
    raise ValueError(f"{source} holds a learner that has forgotten all its rows, so has no tree.")


Model._from_bytes = staticmethod(from_bytes)


@contextlib.contextmanager
def opened(data: bytes, source: str) -> Iterator[archive.Contents]:
    """Whatever goes wrong while the contents are in use is blamed on the source."""
    try:
        archive.check_envelope(data)
    except ValueError as error:
        raise ValueError(f"{source} {error}.") from None
    try:
        yield archive.unpack(data)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {str(error).rstrip('.')}.") from error


def _build(contents: archive.Contents) -> Tree | Forest | RuleList:
    if contents.settings["type"] == "rules":
        return RuleList._of(contents.schema, *read_rules(contents))
    settings, schema, trees = contents.settings, contents.schema, by_tree(contents)
    check_choice("the model's type", settings["type"], ("tree", "forest"))
    impurity = settings["impurity"]
    check_choice(
        "the impurity", impurity, ["squared_error"] if schema._regression else ["gini", "entropy"]
    )
    keeps_targets = any(map(has_targets, trees))
    if keeps_targets and not (settings["type"] == "forest" and schema._regression):
        raise ValueError("only a regression forest keeps targets")
    if settings["type"] == "forest":
        check_choice(
            "voting", settings["voting"], ["soft"] if schema._regression else ["soft", "hard"]
        )
        forest = Forest._of(schema, trees, pack_trees(trees, schema), settings["voting"], impurity)
        if keeps_targets:
            forest._kept_targets = index_targets(forest._ensemble, trees)
        return forest
    (tree,) = trees
    n_rows = check_integer("the row count", settings["n_rows"], 0)
    return Tree._of(
        schema,
        expand(tree, schema),
        impurity,
        c45=bool(settings["c45"]) and not schema._regression,
        n_rows=n_rows,
    )
