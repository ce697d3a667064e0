"""`--test`, which is a file of other rows, or the share of the rows to keep out of training."""

import argparse
import os
from typing import TYPE_CHECKING

import numpy as np

from .._util import counted
from ._common import say
from ._learning import classes_of, complete, make_estimator, prune_regression_tree
from ._reading import Labelled, read_training
from ._task import guess_task, implied_task, note_if_an_amount

if TYPE_CHECKING:
    from ..estimators.base import Estimator


def add_test(parser: "argparse._ActionsContainer", help: str) -> None:
    parser.add_argument("--test", metavar="FILE", help=help)


def read_share(test: str | None) -> float | None:
    """The share that `--test` gives, as 0.3 or 30%. None if it names a file."""
    if test is None or os.path.exists(test):
        return None
    try:
        share = float(test.removesuffix("%").replace(",", ".")) / (100 if test.endswith("%") else 1)
    except ValueError:
        return None
    if not 0 < share < 1:
        raise ValueError(
            f"--test takes a file, or a share between 0 and 1 such as 0.3, not {test}."
        )
    return share


def test_file(arguments: argparse.Namespace) -> str | None:
    return None if read_share(arguments.test) else arguments.test


def name_test_rows(test: Labelled, training: Labelled, pruning: Labelled | None = None) -> str:
    """What to call a score on the rows of `--test`, which may be ones that shaped the model."""
    if test.has_rows_of(training):
        return "Training"
    return "Validation" if pruning is not None and test.has_rows_of(pruning) else "Held-out"


def read_for_training(
    path: str, arguments: argparse.Namespace, task: str | None = None
) -> tuple["Estimator", Labelled, Labelled | None]:
    """The estimator, the rows to train on, and any share that is held out.

    `task` is for a command that has only one.
    """
    share, task = read_share(arguments.test), task or implied_task(arguments)
    make_estimator(arguments, task or "regression")  # wrong options are refused before a long read
    rows = read_training(path, arguments)
    if task == "classification" and arguments.task is None:
        note_if_an_amount(rows)
    task = task or guess_task(rows)
    estimator, regression = make_estimator(arguments, task), task == "regression"
    if regression and "pruner" in arguments and "pruner" in estimator.get_params():
        prune_regression_tree(estimator, arguments, len(rows.y))
    complete(estimator, arguments, [] if regression else classes_of(rows.y))
    if share is None:
        return estimator, rows, None
    training, test = divide(rows, share, estimator.random_state, regression)
    say(f"training on {counted(len(training.y), 'row')}, and holding out {len(test.y):,}")
    return estimator, training, test


def divide(rows: Labelled, share: float, seed: int, regression: bool) -> tuple[Labelled, Labelled]:
    """The rows to train on, and the share to test on, with the classes in proportion.

    A saved tree records the share and the seed, so this must go on choosing the same rows.
    """
    from ..prune._folds import hold_out

    strata = np.zeros(len(rows.y), int) if regression else rows.y.factorize()[0]
    kept, held = hold_out(strata, share, np.random.RandomState(seed))
    if not len(kept) or not len(held):
        raise ValueError(
            f"--test {share:g} of {counted(len(strata), 'row')} leaves none to "
            f"{'test' if len(kept) else 'train'} on."
        )
    return rows.take(kept), rows.take(held)
