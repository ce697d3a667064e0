"""Score a saved model on a file, or a learner on a test file or by cross-validation."""

import argparse
import math
from typing import Any

import numpy as np

from .._util import Array, counted, each_warning_once
from ..data.schema import Schema
from ..models.phrases import show
from ._common import aligned, check_output, load_single
from ._learning import add_learning, given_options, make_estimator, set_pruner
from ._output import add_json, as_json
from ._reading import (
    add_reading,
    code_training,
    read_held_out,
    read_training,
)
from ._score import Score

EXAMPLES = ["sapwood evaluate loans.sapwood new.csv", "sapwood evaluate loans.csv --cv 10"]

# With each row's true and predicted answer, and its weight unless all count alike.
_Outcome = tuple[Schema, Any, Array, Array | None]
_MOST_MATRIX_CLASSES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="[MODEL] FILE", help="without a model, FILE is learned from"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--cv", type=int, metavar="N", help="stratified folds (default: 10)")
    how.add_argument("--test", metavar="FILE", help="score on these rows instead")
    add_json(parser)
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.files) > 2:
        raise ValueError("evaluate takes MODEL FILE, or just FILE.")
    find = _of_saved if len(arguments.files) == 2 else _of_learner
    schema, y, predicted, weights = find(arguments)
    score = Score(schema).add(y, predicted, weights)
    if schema._regression:
        print(as_json(score.figures()) if arguments.json else score.line("Held-out"))
        return
    # A class that the model does not know comes last.
    place = {c: i for i, c in enumerate(dict.fromkeys([*schema.classes.tolist(), *y.tolist()]))}
    truth, chosen = (np.array([place[c] for c in labels.tolist()]) for labels in (y, predicted))
    figures = score.figures() | _figures(list(place), truth, chosen, weights)
    print(as_json(figures) if arguments.json else _report(figures, weights is not None))


def _of_saved(arguments: argparse.Namespace) -> _Outcome:
    others = ("cv", "test", "task", "target", "ignore", "nominal", "numeric")
    unused = [f"--{name}" for name in others if getattr(arguments, name) not in (None, [])]
    if unused := unused + list(given_options(arguments)):
        raise ValueError(f"{unused[0]} is for learning from a file, not for a saved model.")
    model = load_single(arguments.files[0])
    return _on_rows(model, *read_held_out(arguments.files[1], model.schema, arguments))


def _of_learner(arguments: argparse.Namespace) -> _Outcome:
    from ..prune._folds import read_folds

    estimator = make_estimator(arguments)
    check_output(None, arguments.files[0], arguments.test)
    X, y, *_ = training = read_training(arguments.files[0], arguments)
    set_pruner(estimator, arguments, y)
    dataset = code_training(training, estimator)._shares_as_counts()
    if arguments.test:
        test = read_held_out(arguments.test, dataset.schema, arguments)
        return _on_rows(estimator.fit(dataset).model_, *test)
    if dataset._rows is not None:  # a row of weight 0 is absent
        X, y = X.iloc[dataset._rows], y.iloc[dataset._rows]
    n_folds, predicted = 10 if arguments.cv is None else arguments.cv, np.empty(len(y), object)
    folds = read_folds(n_folds, dataset, np.random.RandomState(estimator.random_state))
    with each_warning_once():
        for train, held in folds:
            estimator.fit(dataset._split(train, held, estimator.n_jobs)[0])
            predicted[held] = estimator.predict(X.iloc[held])
    return dataset.schema, y, predicted, None if training.weights is None else dataset._weights


def _on_rows(model: Any, X: Any, y: Any) -> _Outcome:
    return model.schema, y, model.predict(X), None


def _figures(
    classes: list[Any], truth: Array, predicted: Array, weights: Array | None
) -> dict[str, Any]:
    right, by_class = truth == predicted, []
    counts = (
        np.bincount(rows, minlength=len(classes)) for rows in (truth[right], predicted, truth)
    )
    for label, hits, said, due in zip(classes, *counts, strict=True):
        shares = {"precision": (hits, said), "recall": (hits, due), "f1": (2 * hits, said + due)}
        rates = {name: part / whole if whole else None for name, (part, whole) in shares.items()}
        by_class.append({"class": label, **rates, "rows": due})
    pairs, sizes = np.unique(np.stack([truth, predicted], 1), axis=0, return_counts=True)
    accuracy = np.average(right, weights=weights)
    return {
        "standard_error": math.sqrt(accuracy * (1 - accuracy) / len(right)),
        "classes": by_class,
        "confusion": [
            {"true": classes[a], "predicted": classes[b], "rows": n}
            for (a, b), n in zip(pairs, sizes, strict=True)
        ],
    }


def _report(figures: dict[str, Any], is_weighted: bool) -> str:
    summary = (
        f"Accuracy: {figures['accuracy']:.2%}, with a standard error of "
        f"{figures['standard_error']:.2%} "
        f"({counted(figures['errors'], 'error')} in {counted(figures['rows'], 'row')})"
    )
    if is_weighted:
        summary += "\nAccuracy is by weight. In the counts and tables, rows count alike."
    rows = [
        (show(label), *("-" if rate is None else f"{rate:.2%}" for rate in rates), f"{due:,}")
        for label, *rates, due in map(dict.values, figures["classes"])
    ]
    by_class = aligned([("class", "precision", "recall", "F1", "rows"), *rows])
    return "\n\n".join(
        [summary, _confusion([row[0] for row in rows], figures["confusion"]), by_class]
    )


def _confusion(names: list[str], confusion: list[dict[str, Any]]) -> str:
    """As a matrix or, where that could not be read, as a list of its cells."""
    cells = {(show(a), show(b)): f"{n:,}" for a, b, n in map(dict.values, confusion)}
    if len(names) > _MOST_MATRIX_CLASSES:
        return aligned([("true", "predicted", "rows"), *((*pair, n) for pair, n in cells.items())])
    rows = [(a, *(cells.get((a, b), "0") for b in names)) for a in names]
    return aligned([("true \\ predicted", *names), *rows])
