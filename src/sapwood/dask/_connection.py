"""Finds the cluster, also in another process, where an estimator arrives without its client."""

import contextlib
from collections.abc import Iterator
from typing import Any

import distributed


def scheduler_address(client: Any) -> str | None:
    """Of this client, or else of the current one. None if there is none, or it is closed."""
    with contextlib.suppress(ValueError):
        client = client or distributed.Client.current()
    return getattr(getattr(client, "scheduler", None), "address", None)


@contextlib.contextmanager
def connected(client: Any, address: str | None) -> Iterator[Any]:
    """This client, or else the current one, or else a new one that is closed afterwards."""
    with contextlib.suppress(ValueError):
        client = client or distributed.get_client()
    if client is not None:
        yield client
    else:
        with _connect(address) as client:
            yield client


def _connect(address: str | None) -> Any:
    if address is None:
        raise ValueError("There is no Dask client. Start a distributed.Client, or pass client=.")
    if address.startswith("inproc://"):
        raise ValueError(
            "The estimator was copied without its client, whose cluster was made with "
            "processes=False and takes no connection from another process. Start the cluster with "
            "processes=True, or use n_jobs=1 in the search or cross-validation."
        )
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, RuntimeError, TypeError) as error:  # TLS without its keys is a TypeError
        raise ConnectionError(
            f"The estimator was copied without its client, and cannot reach that client's "
            f"scheduler at {address}: {error}. If the cluster is gone, start a Client or pass "
            "client=."
        ) from error
