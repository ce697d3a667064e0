"""The same table and the same forest, in the form that scikit-learn takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.ensemble import _forest  # which `patch_sklearn` leaves alone
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from .._util import Array
from ..data.schema import Schema
from ..estimators.base_forest import BaseForest
from .worker import Split

_N_FOLDS = 5
_LARGEST = np.finfo(np.float32).max


def used_features(schema: Schema) -> list[int]:
    """All but the identifiers."""
    return [j for j, categories in enumerate(schema.categories) if categories != ()]


def encode_for_peer(rows: Split, schema: Schema, seed: int) -> Split:
    """As float32, with NaN for a missing value.

    A time counts from the first, so that float32 keeps its detail. Text is target encoded, which
    suits a forest better than arbitrary codes do; but with over two classes that would multiply the
    columns, so it then keeps its codes.
    """
    train, test = (schema._coder.encode(X) for X in (rows.X, rows.X_test))
    if not isinstance(train, np.ndarray):
        return rows._replace(X=train.csr, X_test=test.csr)
    if times := [j for j, kind in enumerate(schema.kinds) if kind in ("datetime", "duration")]:
        first = np.fmin.reduce(train[:, times])
        for matrix in (train, test):
            matrix[:, times] = (matrix[:, times] - first) / 1e6
    text = np.flatnonzero(schema._n_categories > 2)
    if len(text) and len(schema.classes) <= 2 and len(train) >= _N_FOLDS:
        targets = schema._encode_labels(rows.y, len(train)).astype(float)
        train[:, text], test[:, text] = _target_encoded(
            train[:, text], targets, test[:, text], seed
        )
    used = used_features(schema)
    train, test = (np.clip(own[:, used], -_LARGEST, _LARGEST) for own in (train, test))
    return rows._replace(X=train.astype(np.float32, "C"), X_test=test.astype(np.float32, "C"))


def _target_encoded(train: Array, targets: Array, test: Array, seed: int) -> tuple[Array, Array]:
    """A training row's code comes from the other folds."""
    encoded = np.empty_like(train)
    for others, own in KFold(_N_FOLDS, shuffle=True, random_state=seed).split(train):
        encoder = TargetEncoder(target_type="continuous").fit(train[others], targets[others])
        encoded[own] = encoder.transform(train[own])
    return encoded, TargetEncoder(target_type="continuous").fit(train, targets).transform(test)


def peer_of(forest: BaseForest, schema: Schema) -> tuple[Any, list[str]]:
    """scikit-learn's forest with the same settings, and the changed ones that it does not have."""
    peer, defaults = getattr(_forest, type(forest).__name__)(), type(forest)().get_params()
    given, known = forest.get_params(), peer.get_params()
    peer.set_params(**{name: value for name, value in given.items() if name in known})
    if (directions := given["monotonic_cst"]) is not None:
        if isinstance(directions, Mapping):
            directions = [directions.get(name, 0) for name in schema.feature_names]
        peer.set_params(monotonic_cst=[directions[j] for j in used_features(schema)])
    lacking = []
    if given["criterion"] == "gain_ratio":
        peer.set_params(criterion="entropy")
        lacking.append("gain ratio")
    others = given.keys() - known.keys() - {"categorical_features"}
    lacking += [name for name in others if not np.array_equal(given[name], defaults[name])]
    return peer, sorted(lacking)
