"""Score a saved model on a file, or a learner on a test file or by cross-validation."""

import argparse
import math
from typing import Any

import numpy as np

from .._util import Array, counted, each_warning_once
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.loading import load
from ..models.phrases import show
from ._common import aligned, error_line
from ._learning import add_learning, given_options, make_estimator, set_pruner
from ._reading import add_reading, read_held_out, read_training

EXAMPLE = "sapwood evaluate loans.sapwood new.csv, or sapwood evaluate loans.csv --cv 10"

# With each row's true and predicted answer.
_Outcome = tuple[Schema, Any, Array]
_MOST_MATRIX_CLASSES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="[MODEL] FILE", help="without a model, FILE is learned from"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--cv", type=int, metavar="N", help="stratified folds (default: 10)")
    how.add_argument("--test", metavar="FILE", help="score on these rows instead")
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.files) > 2:
        raise ValueError("evaluate takes MODEL FILE, or just FILE.")
    schema, y, predicted = (_of_saved if len(arguments.files) == 2 else _of_learner)(arguments)
    if schema._regression:
        print(error_line("Held-out", y, predicted, schema))
        return
    # A class that the model does not know comes last.
    place = {c: i for i, c in enumerate(dict.fromkeys([*schema.classes.tolist(), *y.tolist()]))}
    truth, chosen = (np.array([place[c] for c in labels.tolist()]) for labels in (y, predicted))
    print(*_report(list(place), truth, chosen), sep="\n\n")


def _of_saved(arguments: argparse.Namespace) -> _Outcome:
    others = ("cv", "test", "task", "target", "ignore", "nominal", "numeric")
    unused = [f"--{name}" for name in others if getattr(arguments, name) not in (None, [])]
    if unused := unused + list(given_options(arguments)):
        raise ValueError(f"{unused[0]} is for learning from a file, not for a saved model.")
    model = load(arguments.files[0])
    return _on_rows(model, *read_held_out(arguments.files[1], model.schema, arguments))


def _of_learner(arguments: argparse.Namespace) -> _Outcome:
    from ..prune._folds import read_folds

    estimator = make_estimator(arguments)
    X, y = read_training(arguments.files[0], arguments)
    set_pruner(estimator, arguments, y)
    dataset = Dataset(X, y, task=estimator._task, n_jobs=estimator.n_jobs)
    if arguments.test:
        test = read_held_out(arguments.test, dataset.schema, arguments)
        return _on_rows(estimator.fit(dataset).model_, *test)
    n_folds, predicted = 10 if arguments.cv is None else arguments.cv, np.empty(len(y), object)
    folds = read_folds(n_folds, dataset, np.random.RandomState(estimator.random_state))
    with each_warning_once():
        for train, held in folds:
            estimator.fit(dataset._split(train, held, estimator.n_jobs)[0])
            predicted[held] = estimator.predict(X.iloc[held])
    return dataset.schema, y, predicted


def _on_rows(model: Any, X: Any, y: Any) -> _Outcome:
    return model.schema, y, model.predict(X)


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.2%}" if whole else "-"


def _report(classes: list[Any], truth: Array, predicted: Array) -> list[str]:
    names, n, right = [show(label) for label in classes], len(truth), truth == predicted
    accuracy = right.mean()
    summary = (
        f"Accuracy: {accuracy:.2%}, with a standard error of "
        f"{math.sqrt(accuracy * (1 - accuracy) / n):.2%} "
        f"({counted(n - int(right.sum()), 'error')} in {counted(n, 'row')})"
    )
    counts = (np.bincount(rows, minlength=len(names)) for rows in (truth[right], predicted, truth))
    figures = [
        (name, _share(hits, said), _share(hits, due), _share(2 * hits, said + due), f"{due:,}")
        for name, hits, said, due in zip(names, *counts, strict=True)
    ]
    by_class = aligned([("class", "precision", "recall", "F1", "rows"), *figures])
    return [summary, _confusion(names, truth, predicted), by_class]


def _confusion(names: list[str], truth: Array, predicted: Array) -> str:
    """As a matrix or, where that could not be read, as a list of its cells."""
    if len(names) > _MOST_MATRIX_CLASSES:
        pairs, counts = np.unique(np.stack([truth, predicted], 1), axis=0, return_counts=True)
        cells = [(names[a], names[b], f"{n:,}") for (a, b), n in zip(pairs, counts, strict=True)]
        return aligned([("true", "predicted", "rows"), *cells])
    matrix = np.zeros((len(names), len(names)), int)
    np.add.at(matrix, (truth, predicted), 1)
    rows = [(name, *(f"{n:,}" for n in row)) for name, row in zip(names, matrix, strict=True)]
    return aligned([("true \\ predicted", *names), *rows])
