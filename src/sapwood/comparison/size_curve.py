"""Training and held-out error against the size of a tree."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._util import Array, PathLike, each_warning_once
from ..data.dataset import Dataset, Rows
from ..data.labels import check_total, read_weights
from ..estimators.base import settings_of
from ..estimators.base_tree import BatchTree
from ..models.tree import Tree
from ..prune._folds import read_folds
from ..prune._links import Links, typical_alphas
from ..prune._rows import read_validation, validation_errors
from ..training.rows import training_rows
from .chart import check_chart, draw_curve
from .pruners import name_pruners, seeded, shared_training


def size_curve(
    estimator: BatchTree,
    X: Any,
    y: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    cv: Any = 10,
    pruners: Any = None,
    sample_weight: Any = None,
    sample_weight_val: Any = None,
    random_state: Any = 0,
    chart: PathLike | None = None,
) -> pd.DataFrame:
    """Grow a tree, and score each of its prunings along the cost-complexity path.

    Parameters
    ----------
    estimator : a single-tree classifier or regressor
        It is not changed, and its own `pruner` and `shrinkage` are not used.
    X, y, sample_weight
        As for `fit`.
    X_val, y_val, sample_weight_val : optional
        The rows to score on. No pruner sees them. Without them, it cross-validates by `cv`.
    cv, pruners, random_state, chart
        As for `compare_pruners`.

    Returns
    -------
    DataFrame
        A row for each pruning, smallest first, with its `leaves`, `training_error`,
        `held_out_error` and `alpha`. An error is the share of rows that are wrong, or in regression
        the root mean square. `pruners` names those whose tree is nearest in size. Their trees need
        not lie on the path, so `attrs["pruners"]` has each one's own size and errors.
    """
    if not isinstance(estimator, BatchTree):
        raise ValueError(f"size_curve takes an estimator of one tree, not {estimator!r}.")
    if chart is not None:
        check_chart(chart)
    random, settings = check_random_state(random_state), settings_of(clone(estimator))
    dataset = training_rows(settings, X, y, sample_weight)
    if dataset._later:
        raise ValueError("size_curve takes one output, and y has several.")
    schema = dataset.schema
    contestants = name_pruners(pruners, schema._regression)
    given = read_validation(schema, X_val, y_val, keep_strangers=True)
    if given:
        given = given._replace(weights=read_weights(sample_weight_val, len(given.labels)))
        check_total(given.weights)
    folds = [] if given else read_folds(cv, dataset, random)
    settings = dataclasses.replace(seeded(settings, random), shrinkage=None)

    def grow(rows: Dataset) -> dict[str, Tree]:
        training = shared_training(rows, settings)
        return {name: training.fit(pruner).tree for name, pruner in contestants.items()}

    def trials() -> Iterator[tuple[dict[str, Tree], Array, Rows]]:
        if given:
            yield trees, links.alphas, given
        for train, test in folds:
            seen, unseen = dataset._split(train, test, settings.n_jobs)
            yield grow(seen), typical_alphas(links.alphas), unseen

    with each_warning_once():
        trees = grow(dataset)
        links = Links(trees["none"]._stats, "errors")
        rows = dataset._take(np.arange(len(dataset._labels)))
        training = _losses(trees, links.alphas, rows) / rows.weights.sum()
        losses = [(_losses(*trial), trial[2].weights.sum()) for trial in trials()]
    held_out = sum(loss for loss, _ in losses) / sum(weight for _, weight in losses)
    power = 0.5 if schema._regression else 1
    leaves = [*links.count_leaves().tolist(), *(tree.n_leaves for tree in trees.values())]
    figures = pd.DataFrame(
        {"leaves": leaves, "training_error": training**power, "held_out_error": held_out**power}
    )
    curve = figures[: len(links.alphas)].assign(alpha=links.alphas)[::-1].reset_index(drop=True)
    choices = figures[len(links.alphas) :].set_axis(list(trees))
    nearest = {
        name: np.abs(np.log(curve["leaves"].to_numpy() / tree.n_leaves)).argmin()
        for name, tree in trees.items()
    }
    curve["pruners"] = [
        ", ".join(str(name) for name in trees if nearest[name] == row) for row in curve.index
    ]
    curve.attrs["pruners"] = choices.to_dict("index")
    if chart is not None:
        draw_curve(curve, chart, regression=schema._regression)
    return curve


def _losses(trees: dict[str, Tree], alphas: Array, rows: Rows) -> Array:
    """The weight of the rows that are wrong, or their squared error: for the unpruned tree's
    pruning at each alpha, and then for each of the trees."""
    whole = trees["none"]
    rows, links = rows.coded_by(whole.schema), Links(whole._stats, "errors")
    losses = [_loss(tree, rows) for tree in trees.values()]
    cells = getattr(rows.matrix, "values", rows.matrix)  # the stored ones, if it is sparse
    is_shared = whole._shares_missing and np.isnan(cells).any()
    has_strangers = not whole.schema._regression and (rows.labels < 0).any()
    if is_shared or has_strangers or whole._flat.values is not None:
        # The sum of the leaves' own errors would not be that of `predict`.
        path = [_loss(whole._with_nodes(links.cut(alpha)), rows) for alpha in alphas.tolist()]
        return np.array([*path, *losses])
    return np.append(links.sums(alphas, *validation_errors(whole, rows)), losses)


def _loss(tree: Tree, rows: Rows) -> float:
    if tree.schema._regression:
        return float(rows.weights @ (tree._predict(rows.matrix, None) - rows.labels) ** 2)
    return float(rows.weights[tree._classify(rows.matrix, None) != rows.labels].sum())
