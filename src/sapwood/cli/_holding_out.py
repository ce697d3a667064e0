"""`--test`, which is a file of other rows, or the share of the rows to keep out of training."""

import argparse
import os
from typing import Any

import numpy as np

from .._util import counted
from ._common import say
from ._learning import classes_of, complete
from ._reading import Labelled, read_training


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


def read_for_training(
    path: str, estimator: Any, arguments: argparse.Namespace
) -> tuple[Labelled, Labelled | None]:
    """The rows to train on, and any share that is held out. It also completes the estimator."""
    share, regression = read_share(arguments.test), estimator._task == "regression"
    rows = read_training(path, arguments)
    complete(estimator, arguments, [] if regression else classes_of(rows.y))
    if share is None:
        return rows, None
    training, test = divide(rows, share, estimator.random_state, regression)
    say(f"training on {counted(len(training.y), 'row')}, and holding out {len(test.y):,}")
    return training, test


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
