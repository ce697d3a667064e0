"""What trees and forests share: prediction, equality and saving."""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.team import Team, count_threads
from .._core.traversal import Ensemble
from .._util import Array, PathLike, replace_file
from ..data.schema import Schema
from . import archive
from .compact import Compact, by_field
from .costs import read_costs, row_costs

if TYPE_CHECKING:
    from .tree import Tree

# In rows times trees: work too short to be worth a thread.
_BRIEF_WALKS = 20_000


class Model(abc.ABC):
    _schema: Schema
    _impurity: str  # "gini" or "entropy": what growth reduced
    _hard = False

    @property
    def schema(self) -> Schema:
        """The features and classes."""
        return self._schema

    @property
    def classes(self) -> Array:
        """The sorted classes, in the order of `predict_proba`'s columns."""
        return self._schema.classes

    def predict_proba(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """Each row's class probabilities. Only large batches use more than one thread."""
        return self._probabilities(self._schema.encode(X), n_jobs)

    def predict(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """Each row's class."""
        return self._schema.classes.take(self._classify(self._schema.encode(X), n_jobs))

    def expected_cost(self, X: Any, feature_costs: Any) -> Array:
        """What it costs to classify each row, paying once for each feature that is tested.

        `feature_costs` is a sequence, or a mapping by name in which an absent feature costs 1.
        Where a missing value is shared among branches, so is the cost below them.
        """
        costs = read_costs(feature_costs, self._schema)
        trees = ((tree._flat, tree._ensemble) for tree in self._members())
        return row_costs(trees, self._schema.encode(X), costs)

    def save(self, path: PathLike) -> None:
        """Write the model for `sapwood.load`. An existing file is replaced only on success."""
        with replace_file(path) as file:
            file.write(self._to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        from .loading import from_bytes

        return from_bytes, (self._to_bytes(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        mine, theirs = self._compact_trees(), other._compact_trees()
        return (
            (type(self), self._schema, len(mine)) == (type(other), other._schema, len(theirs))
            and self._behaviour() == other._behaviour()
            and all(
                field == "n_values" or np.array_equal(a, b)
                for one, another in zip(mine, theirs, strict=True)
                for field, a, b in zip(Compact._fields, one, another, strict=True)
            )
        )

    def __hash__(self) -> int:
        return hash((self._schema, self._behaviour()))

    def _to_bytes(self) -> bytes:
        return archive.pack(self._contents())

    def _contents(self) -> archive.Contents:
        settings = self._settings() | {"impurity": self._impurity}
        return archive.Contents(settings, self._schema, by_field(self._compact_trees()))

    def _classify(self, matrix: Array, n_jobs: int | None) -> Array:
        """Each row's class, as an index into `classes`."""
        return self._choose(self._probabilities(matrix, n_jobs))

    def _choose(self, scores: Array) -> Array:
        return np.asarray(scores.argmax(1))

    def _probabilities(
        self, matrix: Array, n_jobs: int | None, in_bag: Array | None = None
    ) -> Array:
        return self._walk(
            matrix, np.empty((len(matrix), len(self._schema.classes))), n_jobs, in_bag
        )

    def _walk(
        self, matrix: Array, out: Array, n_jobs: int | None, in_bag: Array | None = None
    ) -> Array:
        ensemble, n_rows = self._ensemble, len(matrix)
        if n_rows * ensemble.n_trees <= _BRIEF_WALKS:
            ensemble.fill(matrix, out, 0, n_rows, self._hard, in_bag)
            return out
        team = Team(count_threads(n_jobs))
        # The same number of blocks for each thread, each block at most a tile.
        n_blocks = team.n_threads * -(-n_rows // (team.n_threads * ensemble.tile_rows))

        def fill(block: int, _thread: int) -> None:
            start, end = block * n_rows // n_blocks, (block + 1) * n_rows // n_blocks
            ensemble.fill(matrix, out, start, end, self._hard, in_bag, team.stop)

        team.run(fill, n_blocks)
        return out

    @property
    @abc.abstractmethod
    def _ensemble(self) -> Ensemble: ...

    @abc.abstractmethod
    def _members(self) -> Sequence["Tree"]: ...

    @abc.abstractmethod
    def _compact_trees(self) -> list[Compact]: ...

    @abc.abstractmethod
    def _settings(self) -> dict[str, Any]:
        """What a saved file must hold besides the schema and the trees."""

    @abc.abstractmethod
    def _behaviour(self) -> object:
        """Those of the settings that change predictions."""
