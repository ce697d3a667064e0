"""The forest estimators, with their trees grown by a cluster's workers."""

import functools
from typing import Any, ClassVar, Self

import dask

from ..estimators import forests
from ..estimators.base import fitted_model
from ..estimators.base_forest import BaseForest, fitting, set_forest
from ..training.forest import fit_forest
from ..training.rows import forest_rows
from ._connection import connected, scheduler_address
from ._lazy import predict_lazily
from ._training import fit_on_partitions, grow_on_workers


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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on a table in memory, or on Dask collections with matching partitions."""
        connect = functools.partial(connected, self.client, self._address)
        with fitting(self) as fit:
            if not dask.is_dask_collection(X):
                given = X, y, sample_weight, groups
                dataset = forest_rows(fit.settings, *given, fit.earlier_schemas, borrows=False)
                fitted = fit_forest(dataset, fit, functools.partial(grow_on_workers, connect))
            elif groups is not None:
                raise ValueError("groups needs a table in memory, not a Dask collection.")
            else:
                with connect() as client:
                    fitted = fit_on_partitions(client, (X, y, sample_weight), fit)
        return set_forest(self, fitted)

    def predict(self, X: Any) -> Any:
        """Each row's class or value; for a Dask collection, as a lazy one."""
        if dask.is_dask_collection(X):
            return predict_lazily(fitted_model(self), X, probabilities=False)
        return super().predict(X)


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
        if dask.is_dask_collection(X):
            return predict_lazily(fitted_model(self), X, probabilities=True)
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

    def predict(self, X: Any, *, return_std: bool = False) -> Any:
        """Each row's value; for a Dask collection, as a lazy one with no `return_std`."""
        if not return_std:
            return super().predict(X)
        if dask.is_dask_collection(X):
            raise ValueError("return_std needs a table in memory. Give X.compute().")
        return self._local.predict(self, X, return_std=True)
