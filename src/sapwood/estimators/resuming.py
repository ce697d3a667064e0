"""An incremental learner's part of a saved file: its rows and its parameters."""

from typing import Any

import numpy as np

from ..data.dataset import Rows
from ..data.inference import forced_columns
from ..models.compact import narrow
from ..models.storage.archive import Contents
from .parameters import describe
from .stream import Stream


def with_stream(contents: Contents, stream: Stream, parameters: dict[str, Any]) -> Contents:
    matrix, labels, _, _ = stream.rows("missing")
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
    }
    return Contents(
        contents.settings | {"learner": learner},
        contents.schema,
        {**contents.arrays, **arrays},
    )


def read_stream(contents: Contents, split_missing: bool) -> Stream:
    schema, learner = contents.schema, contents.settings["learner"]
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
    stream = Stream(Rows(matrix, labels, np.ones(len(labels)), schema), forced, split_missing)
    stream.declare(learner["classes"])
    return stream
