"""What all models share: prediction, explanation, equality and saving."""

import abc
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .._util import Array, PathLike, check_flag, replace_file
from ..data.schema import Schema
from .explanation import Explanation, by_class, encode_row
from .storage import archive

# These record how a model was made, and change nothing that it predicts or prints.
_INCIDENTAL = ("n_values", "leaf_rows", "n_rows", "impurity", "growth")
# The most probabilities, rows times classes, to hold at once when only classes are asked for.
_BATCH_CELLS = 1 << 22


def classify_in_batches(
    matrix: Array,
    n_classes: int,
    classify: Callable[[Array, int | None], Array],
    n_jobs: int | None,
) -> Array:
    """Join what `classify` gives for batches of rows whose probabilities take little memory."""
    step = _BATCH_CELLS // (n_classes or 1) or 1
    if len(matrix) <= step:
        return classify(matrix, n_jobs)
    starts = range(0, len(matrix), step)
    return np.concatenate([classify(matrix[i : i + step], n_jobs) for i in starts])


def _essential(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if name not in _INCIDENTAL}


def _equal_parts(first: Sequence[Array], second: Sequence[Array]) -> bool:
    return len(first) == len(second) and all(
        np.array_equal(a, b, equal_nan=True) for a, b in zip(first, second, strict=True)
    )


class Model(abc.ABC):
    _schema: Schema
    # What a pickle calls. `loading` supplies it, as only that knows every kind of model.
    _from_bytes: ClassVar["staticmethod[[bytes], Model]"]

    @property
    def schema(self) -> Schema:
        """The features and classes."""
        return self._schema

    @property
    def classes(self) -> Array:
        """The sorted classes, in the order of `predict_proba`'s columns."""
        if self._schema._regression:
            raise AttributeError("A regression model has no classes.")
        return self._schema.classes

    def predict_proba(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """Each row's class probabilities. Only large batches use more than one thread."""
        return self._probabilities(self._encode_for_classes(X), n_jobs)

    def predict(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """Each row's class or, in regression, its value."""
        return self._predict(self._encode(X), n_jobs)

    def explain(self, row: Any, *, node_ids: bool = False) -> Explanation:
        """Why one row gets its prediction. It may be a dict, a Series, a list or a table.

        With `node_ids`, a tree's explanation prints the number of each node on the way.
        """
        matrix = encode_row(self._encode, row)
        outputs = self._probabilities(matrix, None)
        reasons = self._reasons(matrix)
        reasons["_node_ids"] = check_flag("node_ids", node_ids)
        return Explanation(*self._verdict(outputs), **reasons)

    def save(self, path: PathLike) -> None:
        """Write the model for `sapwood.load`. An existing file is replaced only on success."""
        with replace_file(path) as file:
            archive.write(self._contents(), file)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_bytes, (archive.pack(self._contents()),)

    # skops saves an object by its state, and takes no other function than its class.
    def __getstate__(self) -> dict[str, bytes]:
        return {"saved": archive.pack(self._contents())}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        model = self._from_bytes(state["saved"])
        if type(model) is not type(self):
            raise ValueError(f"The state is of a {type(model).__name__}.")
        vars(self).update(vars(model))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        if (type(self), self._schema) != (type(other), other._schema):
            return False
        mine, theirs = self._contents(), other._contents()
        if _essential(mine.settings) != _essential(theirs.settings):
            return False
        arrays, their_arrays = _essential(mine.arrays), _essential(theirs.arrays)
        return arrays.keys() == their_arrays.keys() and all(
            _equal_parts(parts, their_arrays[name]) for name, parts in arrays.items()
        )

    def __hash__(self) -> int:
        return hash((type(self), self._schema))

    @property
    @abc.abstractmethod
    def _tested(self) -> frozenset[int]:
        """The features that some test asks about. No other has a say in any answer."""

    @functools.cached_property
    def _labels(self) -> Array:
        """The classes, in a type that takes little memory for each answer."""
        classes = self._schema.classes
        is_wide = classes.itemsize > np.dtype((str, archive.WIDEST_LABEL)).itemsize
        return classes.astype(object) if is_wide else classes

    def _encode(self, X: Any) -> Array:
        return self._schema._coder.encode(X, lambda: self._tested)

    def _encode_for_classes(self, X: Any) -> Array:
        if self._schema._regression:
            raise ValueError("A regression model has no probabilities. Use predict.")
        return self._encode(X)

    def _predict(self, matrix: Array, n_jobs: int | None) -> Array:
        if self._schema._regression:
            return self._probabilities(matrix, n_jobs)[:, 0]
        return self._labels.take(self._classify(matrix, n_jobs))

    def _classify(self, matrix: Array, n_jobs: int | None) -> Array:
        """Each row's class, as an index into `classes`."""
        return classify_in_batches(matrix, len(self._schema.classes), self._classify_batch, n_jobs)

    def _classify_batch(self, matrix: Array, n_jobs: int | None) -> Array:
        return self._choose(self._probabilities(matrix, n_jobs))

    def _verdict(self, outputs: Array) -> tuple[Any, dict[Any, float]]:
        """The prediction and the probabilities that one row's outputs stand for."""
        probabilities = {} if self._schema._regression else by_class(self._schema, outputs[0])
        return self._answers(outputs).tolist()[0], probabilities

    def _answers(self, outputs: Array) -> Array:
        if self._schema._regression:
            return outputs[:, 0]
        return self._labels.take(self._choose(outputs))

    def _choose(self, scores: Array) -> Array:
        return np.asarray(scores.argmax(1))

    @abc.abstractmethod
    def _probabilities(self, matrix: Array, n_jobs: int | None) -> Array:
        """The outputs: a column for each class or, in regression, one for the value."""

    @abc.abstractmethod
    def _reasons(self, matrix: Array) -> dict[str, Any]:
        """The other fields of one row's `Explanation`."""

    @abc.abstractmethod
    def _contents(self) -> archive.Contents: ...
