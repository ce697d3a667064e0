"""`--test`, which is a file of other rows, or the share of the rows to keep out of training."""

import argparse
import os
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array, counted
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..data.source import Piece, Source
from ._common import say
from ._learning import classes_of, complete, make_estimator, named_classes, prune_regression_tree
from ._reading import Labelled, open_for, read_training, schema_after_fit
from ._scored_file import RowsDigest, ScoredFile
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


def open_test_file(
    arguments: argparse.Namespace, training: Labelled, dataset: Dataset, estimator: "Estimator"
) -> Callable[[Schema], ScoredFile] | None:
    """It gives the rows for the finished model's schema. Most faults show before the fit."""
    if (path := test_file(arguments)) is None:
        return None
    schema = schema_after_fit(dataset, estimator)  # which a sample gives only in part
    if training.source is None:
        opened = ScoredFile(path, schema, arguments)
        return lambda _: opened
    if os.path.exists(path) and not stat.S_ISFIFO(os.stat(path).st_mode):
        with warnings.catch_warnings(action="ignore"):
            next(open_for(schema, path, arguments).batches())
    elif path != "-":
        os.stat(path)
    return lambda finished: ScoredFile(path, finished, arguments)


def name_test_rows(
    test: Iterable[Labelled],
    training: Labelled,
    arguments: argparse.Namespace,
    pruning: Labelled | None = None,
) -> str:
    """What to call a score on the rows of `--test`, once they are read. They may be ones that
    shaped the model."""
    if not isinstance(test, ScoredFile) or (digest := test.digest) is None:
        return "Held-out"
    source: Any = training.source
    if source is None and digest.is_of(training.X):
        return "Training"
    if source is not None and source.n_rows == test.n_read:
        own, reader = RowsDigest(), open_for(test.reader.schema, source.reader.path, arguments)
        with warnings.catch_warnings(action="ignore"):
            for X, y, *_ in reader.to_score():
                own.add(X if y is None else X[y.notna().to_numpy()])
        if vars(own) == vars(digest):
            return "Training"
    return "Validation" if pruning is not None and digest.is_of(pruning.X) else "Held-out"


def read_for_training(
    path: str, arguments: argparse.Namespace, task: str | None = None, *, whole: bool = False
) -> tuple["Estimator", Labelled, Iterable[Labelled] | None]:
    """The estimator, the rows to train on, and any share that is held out.

    `task` is for a command that has only one, and `whole` for one that cannot read in passes.
    """
    share, task = read_share(arguments.test), task or implied_task(arguments)
    make_estimator(arguments, task or "regression")  # wrong options are refused before a long read
    rows = read_training(path, arguments, whole=whole)
    if task == "classification" and arguments.task is None:
        note_if_an_amount(rows)
    task = task or guess_task(rows)
    estimator, regression = make_estimator(arguments, task), task == "regression"
    if regression and "pruner" in arguments and "pruner" in estimator.get_params():
        prune_regression_tree(estimator, arguments, len(rows.y))
    if (
        rows.groups is not None
        and "bootstrap" in estimator.get_params()
        and not estimator.bootstrap
    ):
        estimator.set_params(bootstrap=True)
    classes = [] if regression else classes_of(rows.y)
    if classes and rows.source is not None:  # a sample may lack a rare class
        classes += named_classes(arguments, classes)
    complete(estimator, arguments, classes)
    if share is None:
        return estimator, rows, None
    if rows.source is not None:
        divided = Divided(rows.source, estimator.random_state, 0, share)
        say(f"holding out {share:.4g} of the rows, drawn at random")
        return estimator, rows._replace(source=divided), divided.held_out()
    training, test = divide(rows, share, estimator.random_state, regression)
    say(f"training on {counted(len(training.y), 'row')}, and holding out {len(test.y):,}")
    return estimator, training, [test]


class Divided(Source):
    """A source whose rows each draw a number from 0 to 1. Those from `low` to `high` are held out.

    To a fit, they have the weight 0.
    """

    def __init__(self, source: Source, seed: int, low: float, high: float) -> None:
        self.source, self.name, self.seed, self.low, self.high = (
            source,
            source.name,
            seed,
            low,
            high,
        )

    @property
    def conventions(self) -> Mapping[str, Any]:
        return self.source.conventions

    def needs_passes(self) -> bool:
        return True

    def parts(self) -> Iterator[Piece]:
        for (X, y, weights), is_held in self._marked():
            yield Piece(X, y, ~is_held * (1.0 if weights is None else weights))

    def whole(self) -> Piece:
        raise TypeError("A divided source is only read in passes.")

    def held_out(self) -> Iterator[Labelled]:
        for (X, y, weights), is_held in self._marked():
            if len(rows := np.flatnonzero(is_held)):
                yield Labelled(
                    X.take(rows), y.iloc[rows], None if weights is None else weights[rows]
                )

    def _marked(self) -> Iterator[tuple[Piece, Array]]:
        random = np.random.default_rng(self.seed)
        for piece in self.source.parts():
            drawn = random.random(len(piece.y))
            yield piece, (self.low <= drawn) & (drawn < self.high)


def divide(rows: Labelled, share: float, seed: int, regression: bool) -> tuple[Labelled, Labelled]:
    """The rows to train on, and the share to test on, by groups or with classes in proportion.

    A saved tree records the share and the seed, so this must go on choosing the same rows.
    """
    from ..prune._folds import hold_out, hold_out_groups

    if rows.groups is not None:
        kept, held = hold_out_groups(rows.groups, share, np.random.RandomState(seed))
        return rows.take(kept), rows.take(held)
    strata = np.zeros(len(rows.y), int) if regression else rows.y.factorize()[0]
    kept, held = hold_out(strata, share, np.random.RandomState(seed))
    if not len(kept) or not len(held):
        raise ValueError(
            f"--test {share:g} of {counted(len(strata), 'row')} leaves none to "
            f"{'test' if len(kept) else 'train'} on."
        )
    return rows.take(kept), rows.take(held)
