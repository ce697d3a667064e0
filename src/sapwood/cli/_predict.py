"""Write a saved model's prediction for each row of a file, as CSV."""

import argparse
import csv
import io

from ..models.loading import load
from ._common import add_dialect, check_output, dialect, error_line, say
from ._output import as_text, open_output

EXAMPLE = "sapwood predict loans.sapwood applicants.csv --probabilities"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that train -o wrote")
    parser.add_argument("file", metavar="FILE", help="CSV, ARFF or C4.5 .test; may be gzipped")
    parser.add_argument("-o", "--output", metavar="CSV", help="default: standard output")
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    parser.add_argument(
        "--raw", action="store_true", help="put no ' before a class that looks like a formula"
    )
    add_dialect(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..data.files._read import read_for_model

    check_output(arguments.output, arguments.file, arguments.model)
    model = load(arguments.model)
    X, y = read_for_model(arguments.file, model.schema, dialect(arguments))
    if arguments.probabilities and model.schema._regression:
        raise ValueError("A regression model has no probabilities.")
    probabilities, classes = (
        model._probabilities(model.schema.encode(X), -1),
        model.schema.classes.tolist(),
    )
    answers, n_shown = model._answers(probabilities), len(classes) * arguments.probabilities
    cells = answers.tolist() if arguments.raw else list(map(as_text, answers.tolist()))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["prediction", *(f"p({label})" for label in classes[:n_shown])])
    writer.writerows(
        [cell, *shares]
        for cell, shares in zip(cells, probabilities[:, :n_shown].tolist(), strict=True)
    )
    with open_output(arguments.output) as file:
        file.write(text.getvalue().encode())
    if y is not None and y.notna().any():
        say(error_line("This file's", y, answers, model.schema))
