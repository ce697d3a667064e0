"""The forest estimators, with their trees grown by a cluster's workers."""

import concurrent.futures
import contextlib
import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import dask
import distributed
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._util import check_choice, check_flag
from ..data.dataset import Dataset
from ..data.identifiers import note_identifiers
from ..data.labels import are_light
from ..data.schema import Schema
from ..estimators import forests
from ..estimators.bagging import BaseForest, Trees, progress
from ..estimators.modes import check_counts
from ..estimators.settings import class_factors, nominal_splits_of, row_count
from ..models.compact import Compact
from ..models.forest import pack_trees
from ._connection import connected, scheduler_address
from ._lazy import predict_lazily
from ._samples import Sampling, grow_on_samples, partitions
from ._survey import agree, find_identifiers, survey

_TASKS_PER_THREAD = 4
_FEWEST_TASKS = 64  # an adaptive cluster grows only while tasks are waiting
# By default, a tree's sample of a collection has at most this many cells, if that is enough rows.
_SAMPLE_CELLS, _FEWEST_SAMPLED = 2**23, 10_000


def _grow_some(estimator: Any, dataset: Dataset, indices: range, seed: int, n_draws: int) -> Any:
    """For each tree, its outputs."""
    outputs = estimator._grow(dataset, indices, seed, n_draws)
    return list(zip(*(trees for trees, _ in outputs), strict=True))


def _packed(trees: list[Sequence[Compact]], schemas: list[Schema]) -> Trees:
    by_output = zip(map(list, zip(*trees, strict=True)), schemas, strict=True)
    return [(own, pack_trees(own, schema)) for own, schema in by_output]


class _OnCluster(BaseForest):
    _local: ClassVar[Any]
    _address: str | None = None  # of the scheduler, in a copy that has lost its client

    def __init__(self, n_estimators: int = 100, *, client: Any = None, **parameters: Any) -> None:
        self._local.__init__(self, n_estimators, **parameters)
        self.client = client

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(["client", *cls._local._get_param_names()])

    def __sklearn_clone__(self) -> Self:
        """A connection is shared, not copied."""
        detached = object.__new__(type(self))
        detached.__dict__.update(vars(self), client=None)
        twin: Self = super(_OnCluster, detached).__sklearn_clone__()
        twin.client = self.client
        if self._address is not None:
            twin._address = self._address
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Only an unfitted estimator, which may be on its way to a fit, says where to connect."""
        state = super().__getstate__() | {"client": None}
        state.pop("_address", None)
        address = scheduler_address(self.client) or self._address
        if address is not None and not self.__sklearn_is_fitted__():
            state["_address"] = address
        return state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on a table in memory, or on Dask collections with matching partitions."""
        if not dask.is_dask_collection(X):
            return super().fit(X, y, sample_weight)
        with connected(self.client, self._address) as client:
            return self._fit_on_partitions(client, X, y, sample_weight)

    def _fit_on_partitions(self, client: Any, X: Any, y: Any, sample_weight: Any) -> Self:
        if self.oob_score or self.oob_importance or not self.bootstrap:
            raise ValueError(
                "On a Dask collection, bootstrap=False, oob_score and oob_importance are not "
                "supported. Score on rows that you hold out."
            )
        check_choice("unknown", self.unknown, ("missing", "error"))
        indices, seed, parts = (
            self._trees_to_grow(),
            self._draw_seed(),
            partitions(X, y, sample_weight),
        )
        how = self.categorical_features, self._task == "regression"
        surveys = client.compute([dask.delayed(survey)(*part, *how) for part in parts], sync=True)
        schema, weights, n_rows = agree(surveys, self._earlier_schemas())
        if (identifiers := self._earlier_identifiers(schema)) is None:
            identifiers = find_identifiers(surveys, schema, nominal_splits_of(self))
        note_identifiers([schema.feature_names[j] for j in identifiers])
        schema = schema._emptied(identifiers)
        if self.criterion == "poisson" and schema._regression:
            check_counts(np.array([[end for own in surveys if own for end in own.extremes]]))
        self._check_warm([schema], indices)
        if are_light(total := float(weights.sum()), n_rows):
            weights = weights * (n_rows / total)
        factors = np.ones(weights.shape[1])
        if self.class_weight is not None and not self._balances_samples:
            factors = class_factors(self.class_weight, schema, weights.sum(0))
        if not (weights := weights @ factors).any():
            raise ValueError("class_weight is 0 for every class.")
        n_draws = self._count_draws(n_rows, float(weights.sum()))
        if self.max_samples is None:
            n_rows = n_draws = min(n_rows, max(_SAMPLE_CELLS // len(schema.kinds), _FEWEST_SAMPLED))
        # A worker sees only a sample's distinct rows, so fractions become counts here.
        grower = self._for_workers().set_params(
            bootstrap=False,
            min_samples_split=row_count("min_samples_split", self.min_samples_split, 2, n_rows),
            min_samples_leaf=row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows),
        )
        if self.class_weight is not None and not self._balances_samples:
            grower.set_params(class_weight=None)
        sampling, trees = Sampling(schema, factors, seed), list[Sequence[Compact]]()
        with progress(len(indices), check_flag("verbose", self.verbose)) as advance:
            for tree in grow_on_samples(client, grower, parts, weights, sampling, indices, n_draws):
                trees.append([tree])
                advance()
        forest = self._assemble([schema], indices, _packed(trees, [schema]))
        return self._finish({"model_": forest})

    def predict(self, X: Any) -> Any:
        """Each row's class or value; for a Dask collection, as a lazy one."""
        check_is_fitted(self)
        if dask.is_dask_collection(X):
            return predict_lazily(self.model_, X, probabilities=False)
        return super().predict(X)

    def _for_workers(self) -> Any:
        """An unfitted estimator that uses the one thread that a task is given."""
        parameters = self.get_params(deep=False) | {"n_jobs": 1, "verbose": 0, "oob_score": False}
        return self._local(
            **{name: copy.copy(v) for name, v in parameters.items() if name != "client"}
        )

    def _grow(self, dataset: Dataset, indices: range, seed: int, n_draws: int) -> Trees:
        with connected(self.client, self._address) as client:
            return self._grow_on_workers(client, dataset, indices, seed, n_draws)

    def _grow_on_workers(
        self, client: Any, dataset: Dataset, indices: range, seed: int, n_draws: int
    ) -> Trees:
        grower = self._for_workers()
        grower._growth_params(dataset)  # a bad parameter is refused before the table travels
        n_tasks = max(_TASKS_PER_THREAD * sum(client.nthreads().values()), _FEWEST_TASKS)
        step = max(len(indices) // n_tasks, 1)
        waiting, trees = [indices[k : k + step] for k in range(0, len(indices), step)], {}
        with progress(len(indices), check_flag("verbose", self.verbose)) as advance:
            # Dask reruns a dead worker's tasks, but cannot bring back a table that only it held.
            for _ in range(3):
                # The table needs a worker to go to, and an adaptive cluster starts one for a task.
                summons = client.submit(int, pure=False)
                summons.result()
                shared = client.scatter(dataset, broadcast=True, hash=False)
                tasks = {
                    client.submit(_grow_some, grower, shared, some, seed, n_draws, pure=False): some
                    for some in waiting
                }
                try:
                    for task in distributed.as_completed(tasks, loop=client.loop):
                        with contextlib.suppress(concurrent.futures.CancelledError):
                            for index, tree in zip(tasks[task], task.result(), strict=True):
                                trees[index] = tree
                                advance()
                finally:
                    client.cancel([summons, shared, *tasks])
                if not (waiting := [some for some in waiting if some.start not in trees]):
                    return _packed([trees[index] for index in indices], dataset._schemas)
        raise RuntimeError("The workers keep losing the table. It may not fit in their memory.")


class RandomForestClassifier(_OnCluster, forests.RandomForestClassifier):
    """`sapwood.RandomForestClassifier`, with its parameters, trained on a Dask cluster.

    From a table in memory it grows the very forest that one machine would. From a Dask DataFrame or
    array, each tree draws `max_samples` rows from all the partitions: by default as many as make 8
    million cells, but at least 10,000 and at most all.

    Parameters
    ----------
    client : distributed.Client, optional
        By default the current one.

    Examples
    --------
    >>> from distributed import Client
    >>> from sapwood.dask import RandomForestClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> with Client(processes=False, dashboard_address=None) as client:
    ...     forest = RandomForestClassifier(10, client=client).fit(X, y)
    >>> len(forest.model_.trees)
    10
    """

    _local = forests.RandomForestClassifier

    def predict_proba(self, X: Any) -> Any:
        """Each row's class probabilities; for a Dask collection, as a lazy one."""
        check_is_fitted(self)
        if dask.is_dask_collection(X):
            return predict_lazily(self.model_, X, probabilities=True)
        return super().predict_proba(X)


class RandomForestRegressor(_OnCluster, forests.RandomForestRegressor):
    """`sapwood.RandomForestRegressor` on a Dask cluster. See `RandomForestClassifier` here.

    Examples
    --------
    >>> from distributed import Client
    >>> from sapwood.dask import RandomForestRegressor
    >>> X, y = [[1], [2], [10], [11]], [5, 7, 20, 22]
    >>> with Client(processes=False, dashboard_address=None) as client:
    ...     forest = RandomForestRegressor(10, client=client).fit(X, y)
    >>> len(forest.model_.trees)
    10
    """

    _local = forests.RandomForestRegressor
