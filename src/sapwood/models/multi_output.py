"""A tree or forest that predicts several columns at once."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from .._core.predict.predictor import Ensemble
from .._util import Array
from .base import Model, classify_in_batches
from .compact import SHARED_FIELDS
from .forest import Forest
from .importances import importances
from .phrases import show
from .storage.archive import Contents, describe_output
from .tree import Tree
from .tree_model import walk

Output = TypeVar("Output", bound=Tree | Forest)


class MultiOutput(Model):
    """A tree or forest with several outputs. It comes from an estimator's `model_`, or `load`.

    Each of its `outputs` is a `Tree` or `Forest` of its own, to explain, prune, draw or export.
    They all have the same tests. `schema` is the first one's.

    Examples
    --------
    >>> from sapwood import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor().fit([[0], [1]], [[1, 10], [2, 20]]).model_
    >>> model.predict([[1]]).tolist(), model.outputs[1].predict([[1]]).tolist()
    ([[2.0, 20.0]], [20.0])
    """

    _parts: tuple[Tree | Forest, ...]

    def __init__(self) -> None:
        raise TypeError("A MultiOutput comes from an estimator's model_, or from load.")

    @classmethod
    def _of(cls, outputs: Sequence[Tree | Forest]) -> Self:
        self = cls.__new__(cls)
        self._schema, self._parts = outputs[0].schema, tuple(outputs)
        return self

    @property
    def outputs(self) -> tuple[Tree | Forest, ...]:
        """The model of each output."""
        return self._parts

    @property
    def classes(self) -> Any:
        """A list of each output's sorted classes."""
        return [output.classes for output in self._parts]

    def predict(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """An array of (rows, outputs)."""
        matrix = self._encode(X)
        if self._schema._regression:
            return self._predict_batch(matrix, n_jobs)
        return classify_in_batches(matrix, sum(map(len, self.classes)), self._predict_batch, n_jobs)

    def predict_proba(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """A list of each output's class probabilities."""
        return self._votes(self._encode_for_classes(X), n_jobs)

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """The leaves that rows reach, which are the same for every output."""
        return self._parts[0].apply(X, n_jobs=n_jobs)

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """In regression an array of (rows, features, outputs), and otherwise a list by output."""
        matrix = self._encode(X)
        return self._joined([output._shap_values(matrix, n_jobs) for output in self._parts])

    @property
    def shap_baseline(self) -> Any:
        """Each output's."""
        return self._joined([output.shap_baseline for output in self._parts])

    @property
    def feature_importances(self) -> Array:
        """Each feature's share of the impurity that the tests remove, in all the outputs."""
        return importances(self._parts)

    def partial_dependence(self, *arguments: Any, **options: Any) -> NoReturn:
        """Ask one of the `outputs` instead."""
        raise ValueError(self._refusal("partial_dependence"))

    def explain(self, row: Any, *, node_ids: bool = False) -> NoReturn:
        """Ask one of the `outputs` instead."""
        raise ValueError(self._refusal("explain"))

    def __str__(self) -> str:
        return self._text(str)

    def __repr__(self) -> str:
        return f"<MultiOutput: {len(self._parts)} outputs, each {self._parts[0]!r}>"

    @property
    def _tested(self) -> frozenset[int]:
        return self._parts[0]._tested

    @functools.cached_property
    def _ensemble(self) -> Ensemble:
        return joint_ensemble(self._parts)

    def _votes(self, matrix: Array, n_jobs: int | None) -> list[Array]:
        return votes_by_output(self._parts, self._ensemble, matrix, n_jobs)

    def _predict_batch(self, matrix: Array, n_jobs: int | None) -> Array:
        both = zip(self._parts, self._votes(matrix, n_jobs), strict=True)
        return side_by_side([output._answers(votes) for output, votes in both])

    def _text(self, write: Callable[[Tree | Forest], str]) -> str:
        return "\n\n".join(
            f"Output {show(output.schema.target or k)}:\n{write(output)}"
            for k, output in enumerate(self._parts)
        )

    def _joined(self, values: list[Any]) -> Any:
        return np.stack(values, -1) if self._schema._regression else values

    def _refusal(self, work: str) -> str:
        return (
            f"{work} is for one output, and this model has {len(self._parts)}. Use one of its "
            "outputs, such as model.outputs[0], which is a tree or forest of its own."
        )

    def _probabilities(self, matrix: Array, n_jobs: int | None) -> NoReturn:
        raise ValueError(self._refusal("That"))

    def _reasons(self, matrix: Array) -> NoReturn:
        raise ValueError(self._refusal("explain"))

    def _contents(self) -> Contents:
        """The outputs' trees end to end. What they share is held only for the first."""
        (settings, schema, first), *others = (output._contents() for output in self._parts)
        arrays = {name: list(parts) for name, parts in first.items()}
        for other in others:
            for name, parts in other.arrays.items():
                arrays[name] += [part[:0] if name in SHARED_FIELDS else part for part in parts]
        later = [describe_output(other.schema) for other in others]
        return Contents(settings | {"outputs": later}, schema, arrays)


def each_output(model: Model | None) -> tuple[Any, ...]:
    """The outputs of any model, even if it has but one."""
    return model.outputs if isinstance(model, MultiOutput) else (model,)


def join_outputs(outputs: Sequence[Output]) -> Output | MultiOutput:
    return outputs[0] if len(outputs) == 1 else MultiOutput._of(outputs)


def joint_ensemble(outputs: Sequence[Tree | Forest]) -> Ensemble:
    return Ensemble([tree for output in outputs for tree in output._ensemble.packed], len(outputs))


def votes_by_output(
    outputs: Sequence[Tree | Forest],
    joint: Ensemble,
    matrix: Array,
    n_jobs: int | None,
    in_bag: Array | None = None,
) -> list[Array]:
    """Each output's probabilities or values, from one walk. See `Ensemble.fill`."""
    n_rows = len(matrix)
    widths = [len(output.schema.classes) or 1 for output in outputs]
    out = np.empty((n_rows, sum(widths)))
    walk(joint, matrix, out, n_jobs, outputs[0]._hard, in_bag=in_bag)
    cells, start, votes = out.reshape(-1), 0, []
    for width in widths:
        votes.append(cells[start : start + n_rows * width].reshape(n_rows, width))
        start += n_rows * width
    return votes


def side_by_side(columns: list[Array]) -> Array:
    """As objects if their kinds differ, so that numbers do not turn into text."""
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.stack(columns, 1)
