"""How a Dask estimator finds its cluster. Each test starts its own, on loopback."""

import logging
import pickle

import dask
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import sapwood
from sapwood.dask import RandomForestClassifier

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
X, y = load_iris(return_X_y=True)
LOCAL = sapwood.RandomForestClassifier(5, random_state=0)


def cluster_of(n_workers, protocol="tcp"):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=False,
        protocol=protocol,
        host="127.0.0.1" if protocol == "tcp" else None,
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )


def test_an_adaptive_cluster_scales_up_from_nothing():
    with cluster_of(0) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        forest = RandomForestClassifier(5, client=client, random_state=0).fit(X, y)
    assert forest.model_ == LOCAL.fit(X, y).model_


def test_other_processes_use_the_same_cluster():
    expected = cross_val_score(LOCAL, X, y, cv=2).tolist()
    for is_default in (False, True):
        with cluster_of(1) as cluster, Client(cluster, set_as_default=is_default) as client:
            forest = RandomForestClassifier(
                5, client=None if is_default else client, random_state=0
            )
            assert cross_val_score(forest, X, y, cv=2, n_jobs=2).tolist() == expected
            assert cluster.scheduler.task_prefixes["grow_some"].state_counts["memory"] == 10


def test_only_an_unfitted_pickle_has_the_address():
    with cluster_of(1) as cluster, Client(cluster, set_as_default=False) as client:
        address, forest = client.scheduler.address, RandomForestClassifier(2, client=client)
        unfitted = pickle.dumps(forest)
        for fitted in (forest.fit(X, y), clone(pickle.loads(unfitted)).fit(X, y)):
            assert address.encode() not in pickle.dumps(fitted)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "200ms"}),
        pytest.raises(ConnectionError, match=f"cannot reach.*{address}"),
    ):
        pickle.loads(unfitted).fit(X, y)


def test_a_cluster_inside_another_process_is_named():
    with cluster_of(0, "inproc") as cluster, Client(cluster):
        unfitted = pickle.dumps(RandomForestClassifier(2))
    with pytest.raises(ValueError, match="processes=False"):
        pickle.loads(unfitted).fit(X, y)
    with pytest.raises(ValueError, match="no Dask client"):
        RandomForestClassifier(2).fit(X, y)
