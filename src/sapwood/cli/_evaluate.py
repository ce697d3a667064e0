"""Score a saved model on a file, or a learner on a test file or by cross-validation."""

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._progress import showing_progress
from .._util import check_integer, counted, each_warning_once
from ..data.dataset import Dataset
from ..models.base import Model
from ..models.phrases import show, show_share
from ._common import aligned, check_output, load_single
from ._holding_out import (
    Divided,
    add_test,
    name_test_rows,
    open_test_file,
    read_for_training,
    test_file,
)
from ._learning import add_learning, given_options
from ._metrics import Score
from ._output import add_json, as_json
from ._reading import Labelled, add_reading, code_training
from ._scored_file import ScoredFile
from ._tally import Outcome, Tally, has_areas

if TYPE_CHECKING:
    from ..estimators.base import Estimator

EXAMPLES = ["sapwood evaluate loans.sapwood new.csv", "sapwood evaluate loans.csv --cv 10"]

_MOST_MATRIX_CLASSES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="[MODEL] FILE", help="without a model, FILE is learned from"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--cv", type=int, metavar="N", help="cross-validate in N stratified folds (default: 10)"
    )
    add_test(how, "score on this file instead; or on a share of the rows, such as 0.3")
    add_json(parser)
    add_learning(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.files) > 2:
        raise ValueError("evaluate takes MODEL FILE, or just FILE.")
    tally = Tally()
    with showing_progress(sys.stderr.isatty()):
        kind = (_of_saved if len(arguments.files) == 2 else _of_learner)(arguments, tally)
    figures, score = tally.figures(), tally.score
    if arguments.json:
        print(as_json(figures))
    elif score.regression:
        print(_regression_report(score, figures, kind))
    else:
        print(_class_report(score, figures))


def _of_saved(arguments: argparse.Namespace, tally: Tally) -> str:
    """Nothing says whether the model has seen this file, so its rows are not called held out."""
    others = ("cv", "test", "task", "target", "ignore", "nominal", "numeric", "groups")
    unused = [f"--{name}" for name in others if getattr(arguments, name) not in (None, [])]
    if unused := unused + list(given_options(arguments)):
        raise ValueError(f"{unused[0]} is for learning from a file, not for a saved model.")
    model = load_single(arguments.files[0])
    rows = ScoredFile(arguments.files[1], model.schema, arguments, model)
    if arguments.weights is not None and not rows.is_weighted:
        raise ValueError(f"--weights names {arguments.weights!r}, which the file does not have.")
    _add_rows(tally, model, rows)
    return "This file's"


def _of_learner(arguments: argparse.Namespace, tally: Tally) -> str:
    check_output(None, arguments.files[0], test_file(arguments))
    estimator, rows, test = read_for_training(arguments.files[0], arguments)
    dataset = code_training(rows, estimator, borrows=True)
    test_file_for = open_test_file(arguments, rows, dataset, estimator)
    if test is not None or test_file_for is not None:
        model = estimator.fit(rows.source or dataset).model_
        test = test_file_for(model.schema) if test_file_for else test or []
        _add_rows(tally, model, test)
        return name_test_rows(test, rows, arguments)
    n_folds = 10 if arguments.cv is None else arguments.cv
    with each_warning_once():
        if rows.source is None:
            _cross_validate(tally, estimator, rows, dataset, n_folds)
            return "Held-out"
        for k in range(check_integer("--cv", n_folds, 2)):
            divided = Divided(rows.source, estimator.random_state, k / n_folds, (k + 1) / n_folds)
            _add_rows(tally, estimator.fit(divided).model_, divided.held_out(), k)
    return "Held-out"


def _cross_validate(
    tally: Tally, estimator: "Estimator", rows: Labelled, dataset: Dataset, n_folds: int
) -> None:
    from ..prune._folds import read_folds

    if dataset._rows is not None:  # a row of weight 0 is absent
        rows = rows.take(dataset._rows)
    schema, random = dataset.schema, np.random.RandomState(estimator.random_state)
    for fold, (train, held) in enumerate(read_folds(n_folds, dataset, random)):
        estimator.fit(dataset._split(train, held, estimator.n_jobs)[0])
        X, y, weights, *_ = rows.take(held)
        probabilities = None
        if has_areas(schema, len(rows.y)):
            probabilities = np.zeros((len(held), len(schema.classes)))
            probabilities[:, np.isin(schema.classes, estimator.classes_)] = estimator.predict_proba(
                X
            )
        tally.add(Outcome(schema, y, estimator.predict(X), probabilities, weights), fold)


def _add_rows(
    tally: Tally, model: Model, batches: Iterable[Labelled], fold: int | None = None
) -> None:
    for rows in batches:
        if rows.weights is not None and not len(
            (rows := rows.take(np.flatnonzero(rows.weights))).y
        ):
            continue
        has_room = has_areas(model.schema, tally.n_rows + len(rows.y))
        probabilities = model.predict_proba(rows.X) if has_room else None
        outcome = Outcome(model.schema, rows.y, model.predict(rows.X), probabilities, rows.weights)
        tally.add(outcome, fold)
    if not tally.n_rows:
        raise ValueError("Every row to score has the weight 0.")


def _percentage(share: float) -> str:
    return show_share(share, 2)


def _spread(figures: dict[str, Any], shown: Callable[[float], str]) -> list[str]:
    if "folds" not in figures:
        return []
    scores = figures["folds"]
    return [
        f"Over the {len(scores):,} folds: from {shown(min(scores))} to {shown(max(scores))}, with "
        f"a standard deviation of {shown(figures['fold_deviation'])}"
    ]


def _regression_report(score: Score, figures: dict[str, Any], kind: str) -> str:
    lines = [
        score.line(kind),
        *_spread(figures, "{:.6g}".format),
        f"Baseline: {figures['baseline']:.6g}, by always guessing the mean",
        f"Mean absolute error: {figures['mae']:.6g}",
    ]
    return "\n".join(lines)


def _class_report(score: Score, figures: dict[str, Any]) -> str:
    def shown(value: float | None, form: Callable[[float], str] = "{:.4f}".format) -> str:
        return "-" if value is None else form(value)

    commonest = show(figures["baseline_class"])
    summary = [
        f"Accuracy: {_percentage(figures['accuracy'])}, with a standard error of "
        f"{_percentage(figures['standard_error'])} "
        f"({counted(figures['errors'], 'error')} in {counted(figures['rows'], 'row')})",
        *_spread(figures, _percentage),
        f"Baseline: {_percentage(figures['baseline'])}, by always guessing {commonest}",
        f"Kappa: {shown(figures['kappa'])} (0 is chance, and 1 is perfect)",
        f"Area under the ROC curve (AUC): {shown(figures['auc'])} (0.5 is chance)",
    ]
    if score.is_weighted:
        summary.append(
            "Accuracy is by weight, as are the baseline, kappa and AUC. In the counts, precision, "
            "recall and F1, rows count alike."
        )
    rows = [
        (show(label), *(shown(rate, _percentage) for rate in rates), f"{due:,}")
        for label, *rates, due, _ in map(dict.values, figures["classes"])
    ]
    by_class = aligned([("class", "precision", "recall", "F1", "rows"), *rows])
    confusion = _confusion([row[0] for row in rows], figures["confusion"])
    return "\n\n".join(["\n".join(summary), confusion, by_class])


def _confusion(names: list[str], confusion: list[dict[str, Any]]) -> str:
    """As a matrix or, where that could not be read, as a list of its cells."""
    cells = {(show(a), show(b)): f"{n:,}" for a, b, n in map(dict.values, confusion)}
    if len(names) > _MOST_MATRIX_CLASSES:
        return aligned([("true", "predicted", "rows"), *((*pair, n) for pair, n in cells.items())])
    rows = [(a, *(cells.get((a, b), "0") for b in names)) for a in names]
    return aligned([("true \\ predicted", *names), *rows])
