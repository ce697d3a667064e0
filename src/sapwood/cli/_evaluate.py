"""Score a saved model on a file, or a learner on a test file or by cross-validation."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

from .._util import counted, each_warning_once
from ..models.base import Model
from ..models.phrases import show, show_share
from ._common import aligned, check_output, load_single
from ._holding_out import add_test, name_test_rows, read_for_training, test_file
from ._learning import add_learning, given_options
from ._metrics import Outcome, Score, class_figures, has_areas, regression_figures
from ._output import add_json, as_json
from ._reading import Labelled, add_reading, code_training, read_held_out, schema_after_fit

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
    kind, outcome = (_of_saved if len(arguments.files) == 2 else _of_learner)(arguments)
    score = Score(outcome.schema).add(outcome.y, outcome.predicted, outcome.weights)
    measure = regression_figures if score.regression else class_figures
    figures = score.figures() | measure(outcome) | _fold_figures(outcome)
    if arguments.json:
        print(as_json(figures))
    elif score.regression:
        print(_regression_report(score, figures, kind))
    else:
        print(_class_report(score, figures))


def _of_saved(arguments: argparse.Namespace) -> tuple[str, Outcome]:
    """Nothing says whether the model has seen this file, so its rows are not called held out."""
    others = ("cv", "test", "task", "target", "ignore", "nominal", "numeric")
    unused = [f"--{name}" for name in others if getattr(arguments, name) not in (None, [])]
    if unused := unused + list(given_options(arguments)):
        raise ValueError(f"{unused[0]} is for learning from a file, not for a saved model.")
    model = load_single(arguments.files[0])
    rows = read_held_out(
        arguments.files[1], model.schema, arguments, arguments.weights, model=model
    )
    if arguments.weights is not None and rows.weights is None:
        raise ValueError(f"--weights names {arguments.weights!r}, which the file does not have.")
    return "This file's", _on_rows(model, rows)


def _of_learner(arguments: argparse.Namespace) -> tuple[str, Outcome]:
    from ..prune._folds import read_folds

    check_output(None, arguments.files[0], test_file(arguments))
    estimator, rows, test = read_for_training(arguments.files[0], arguments)
    dataset = code_training(rows, estimator)
    if path := test_file(arguments):
        test = read_held_out(
            path, schema_after_fit(dataset, estimator), arguments, arguments.weights
        )
        return name_test_rows(test, rows), _on_rows(estimator.fit(dataset).model_, test)
    if test is not None:
        return "Held-out", _on_rows(estimator.fit(dataset).model_, test)
    if dataset._rows is not None:  # a row of weight 0 is absent
        rows = rows.take(dataset._rows)
    schema, n_rows = dataset.schema, len(rows.y)
    predicted = np.empty(n_rows, object)
    probabilities = np.zeros((n_rows, len(schema.classes))) if has_areas(schema, n_rows) else None
    n_folds = 10 if arguments.cv is None else arguments.cv
    folds = read_folds(n_folds, dataset, np.random.RandomState(estimator.random_state))
    with each_warning_once():
        for train, held in folds:
            estimator.fit(dataset._split(train, held, estimator.n_jobs)[0])
            predicted[held] = estimator.predict(rows.X.iloc[held])
            if probabilities is not None:
                known = np.flatnonzero(np.isin(schema.classes, estimator.classes_))
                probabilities[np.ix_(held, known)] = estimator.predict_proba(rows.X.iloc[held])
    weights = None if rows.weights is None else dataset._weights
    held_out = [held for _, held in folds]
    return "Held-out", Outcome(schema, rows.y, predicted, probabilities, weights, held_out)


def _on_rows(model: Model, rows: Labelled) -> Outcome:
    if rows.weights is not None and not len((rows := rows.take(np.flatnonzero(rows.weights))).y):
        raise ValueError("Every row to score has the weight 0.")
    probabilities = model.predict_proba(rows.X) if has_areas(model.schema, len(rows.y)) else None
    return Outcome(model.schema, rows.y, model.predict(rows.X), probabilities, rows.weights, [])


def _fold_figures(outcome: Outcome) -> dict[str, Any]:
    """Each fold's accuracy or root mean squared error, and their standard deviation."""
    schema, y, predicted, _, weights, folds = outcome
    scores = [
        Score(schema)
        .add(y.iloc[held], predicted[held], None if weights is None else weights[held])
        .figures()["rmse" if schema._regression else "accuracy"]
        for held in folds
    ]
    return {"folds": scores, "fold_deviation": np.std(scores, ddof=1)} if folds else {}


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
