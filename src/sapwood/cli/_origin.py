"""How a saved tree came about: the settings that grew it, and its share of a file's rows."""

import argparse
from typing import Any

from .._util import check_choice, check_integer, check_number
from ..models.tree import Tree
from ._holding_out import divide, read_share
from ._learning import complete, make_estimator
from ._reading import Labelled, read_labelled


def with_origin(model: Any, arguments: argparse.Namespace, seed: int) -> Any:
    """A tree that also records what `train` did to the file's rows."""
    share = read_share(arguments.test)
    rows: dict[str, Any] = {"test": share, "seed": seed} if share else {}
    if arguments.weights is not None:
        rows["weights"] = arguments.weights
    if not rows or not isinstance(model, Tree) or model._growth is None:
        return model
    return model._with_growth(model._growth | {"rows": rows})


def recorded_learner(tree: Tree) -> Any:
    """An estimator with the settings in the tree's file; None if it has none."""
    import sapwood

    from ..estimators.parameters import EARLIER_DEFAULTS, rebuild

    if tree._growth is None:
        return None
    try:
        check_choice("the estimator", kind := tree._growth["estimator"], EARLIER_DEFAULTS)
        parameters = {name: rebuild(own) for name, own in dict(tree._growth["parameters"]).items()}
        learner = getattr(sapwood, kind)(**EARLIER_DEFAULTS[kind] | parameters)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(f"The tree's growth settings cannot be read: {error}") from error
    if learner._task != tree.schema.task:
        raise ValueError("The tree's growth settings are for another task.")
    return learner


def described_learner(tree: Tree, arguments: argparse.Namespace) -> Any:
    """An estimator with the settings of `train`'s flags. The tree itself suggests its --model."""
    from ..estimators.parameters import EARLIER_DEFAULTS

    likeliest = "c45" if tree._c45 else "id3" if tree._impurity == "entropy" else "cart"
    given = vars(arguments)
    described = argparse.Namespace(**given | {"learner": arguments.learner or likeliest})
    learner = make_estimator(described, tree.schema.task)
    complete(learner, described, tree.schema.classes.tolist())
    for name, default in EARLIER_DEFAULTS[type(learner).__name__].items():
        if given.get("--" + name.replace("_", "-")) is None:
            learner.set_params(**{name: default})
    return learner


def read_origin(
    tree: Tree, path: str, arguments: argparse.Namespace
) -> tuple[Labelled, Labelled | None]:
    """The file's rows that grew the tree, and any that `train --test` held out."""
    recorded = (tree._growth or {}).get("rows", {})
    if not isinstance(recorded, dict) or not isinstance(recorded.get("weights", ""), str):
        raise ValueError("The tree's growth settings cannot be read.")
    weights = arguments.weights or recorded.get("weights")
    rows, reader = read_labelled(path, tree.schema, arguments, weights)
    if weights is not None:
        with reader.blamed():
            reader.find(weights)
    share = read_share(arguments.test) or recorded.get("test")
    # The file may hold just the rows that were trained on.
    if share is None or (tree._n_rows == len(rows.y) and arguments.test is None):
        return rows, None
    seed = check_integer("The seed", recorded.get("seed", vars(arguments)["--seed"] or 0), 0)
    return divide(rows, check_number("The share", share, 0), seed, tree.schema._regression)
