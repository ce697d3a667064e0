"""Prediction on a Dask collection, a partition at a time."""

from typing import Any

import dask
import numpy as np
import pandas as pd

from ..models.forest import Forest
from ..models.multi_output import MultiOutput
from ._samples import by_rows


def _predict(X: Any, model: Forest, probabilities: bool) -> Any:
    results = (model.predict_proba if probabilities else model.predict)(X, n_jobs=1)
    return _labelled(results, X.index, model) if hasattr(X, "index") else results


def _labelled(results: Any, index: Any, model: Forest) -> Any:
    if results.ndim == 2:
        return pd.DataFrame(results, index, model.classes)
    return pd.Series(results, index, object if results.dtype.kind in "OU" else None, "prediction")


def predict_lazily(model: Forest | MultiOutput, X: Any, *, probabilities: bool) -> Any:
    if isinstance(model, MultiOutput):
        raise ValueError(
            "A forest of several outputs does not predict on a Dask collection. Compute it first, "
            "or give model_.predict to its map_partitions."
        )
    shared, classes = dask.delayed(model, traverse=False), model.schema.classes
    meta = np.zeros((0, len(classes))) if probabilities else classes[:0]
    if not hasattr(X, "chunks"):
        return X.map_partitions(
            _predict, shared, probabilities, meta=_labelled(meta, X._meta.index, model)
        )
    X = by_rows(X)
    shape = {"chunks": (X.chunks[0], (len(classes),))} if probabilities else {"drop_axis": 1}
    return X.map_blocks(_predict, shared, probabilities, meta=meta, dtype=meta.dtype, **shape)
