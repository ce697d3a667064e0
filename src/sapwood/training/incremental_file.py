"""An incremental learner's part of a saved file: its rows and its parameters."""

import dataclasses
from typing import Any

import numpy as np

from ..data.dataset import Rows
from ..data.inference import forced_columns
from ..data.schema import Schema
from ..models.compact import narrow
from ..models.storage.archive import Contents, are_distinct_values
from .incremental import Stream, StreamRules
from .saved_parameters import describe


def with_stream(contents: Contents, stream: Stream, parameters: dict[str, Any]) -> Contents:
    matrix, labels, _, schema = stream.rows("missing")
    nominal = contents.schema._n_categories >= 0
    arrays = {
        "row_labels": [narrow(labels)],
        "row_categories": [narrow(np.nan_to_num(matrix[:, nominal], nan=-1).ravel())],
        "row_numbers": [matrix[:, ~nominal].ravel()],
    }
    learner = {
        "parameters": describe(parameters) if parameters else {},
        "nominal": sorted(stream.words.forced),
        "classes": sorted(stream.words.fixed_classes),
        "identifiers": [[j, schema.categories[j]] for j in sorted(stream.identifiers())],
        "remainders": stream.words.remainders(),
    }
    return Contents(
        contents.settings | {"learner": learner},
        contents.schema,
        {**contents.arrays, **arrays},
    )


def read_stream(contents: Contents, rules: StreamRules) -> Stream:
    learner = contents.settings["learner"]
    schema = _with_values(contents.schema, dict(learner).get("identifiers", []))
    (labels,), (categories,) = contents.parts("row_labels"), contents.parts("row_categories")
    (values,) = contents.parts("row_numbers", real=True)
    nominal = schema._n_categories >= 0
    categories = categories.reshape(len(labels), np.count_nonzero(nominal))
    values = values.reshape(len(labels), np.count_nonzero(~nominal))
    if not (
        ((labels >= 0) & (labels < len(schema.classes))).all()
        and ((categories >= -1) & (categories < schema._n_categories[nominal])).all()
    ):
        raise ValueError("a row's category or class is out of range")
    matrix = np.empty((len(labels), len(nominal)))
    matrix[:, nominal], matrix[:, ~nominal] = np.where(categories < 0, np.nan, categories), values
    forced = forced_columns(learner["nominal"], list(schema.feature_names))
    stream = Stream(Rows(matrix, labels, np.ones(len(labels)), schema), forced, rules)
    stream.declare(learner["classes"])
    stream.noted = stream.identifiers()
    stream.words.restore_remainders(learner.get("remainders", []))
    return stream


def _with_values(schema: Schema, identifiers: list[Any]) -> Schema:
    """The tree's schema lacks the identifiers' values, which only the learner's rows need."""
    categories = list(schema.categories)
    for j, values in identifiers:
        if j < 0 or categories[j] != () or not are_distinct_values(values):
            raise ValueError("an identifier does not fit its feature")
        categories[j] = tuple(values)
    return dataclasses.replace(schema, categories=tuple(categories))
