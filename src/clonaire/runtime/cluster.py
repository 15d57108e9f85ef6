"""Workers on other machines, through Dask's `Executor`."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from threading import Thread
from typing import Any, cast

import dask.config
from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from clonaire.errors import ClusterError
from clonaire.runtime.executors import Item, Result, Workers
from clonaire.runtime.provenance import build_id

_PATIENCE = 10  # Seconds.
_TASKS_A_THREAD = 2  # So that one is on its way while another runs.


class Cluster(Workers):
    """Tasks and results travel as bytes: Dask would take our tuples apart, and give read-only arrays back."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = _connect(address)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address} ({str(error) or 'timed out'}). "
                "Check that it is running, and the address that it printed."
            ) from error
        self.executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            logging.getLogger("clonaire").warning(f"Waiting for a worker to join {address}.")
            self._client.wait_for_workers(1)

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def map(self, function: Callable[..., Result], items: Iterable[Item], *shared: Any) -> Iterator[Result]:
        try:
            self.count = _TASKS_A_THREAD * max(sum(self._client.nthreads().values()), 1)
            # A task, and not scattered data, so that the scheduler can make it again when a worker dies.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
                job = self._client.submit(_unpack, build_id(), _packed((function, shared)), pure=False)
            yield from map(pickle.loads, super().map(_work, map(_packed, items), job))
        except KilledWorker as error:
            raise ClusterError(
                f"Several workers of {self._address} died on one task. Give them more memory."
            ) from error
        except (CancelledError, ClosedClientError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # Of our own files, while making the items.
                raise
            raise ClusterError(
                f"The scheduler at {self._address} has stopped answering. Start it, and run again."
            ) from error

    def _result(self, future: Future[Result]) -> Result:
        """A task that was sent just as the scheduler went is never cancelled."""
        while not wait([future], timeout=1).done:
            if self._client.status != "running":
                raise CancelledError
        return future.result()


def _connect(address: str) -> Any:
    """On a thread of its own: Dask would wait for ever on a port that is open but silent."""
    client = Future[Any]()

    def connect() -> None:
        try:
            client.set_result(cast(Any, Client)(address, timeout=_PATIENCE, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    Thread(target=connect, daemon=True).start()
    return client.result(_PATIENCE + 1)


def _packed(value: object) -> bytes:
    return pickle.dumps(value, protocol=4)


def _unpack(build: str, job: bytes) -> Any:
    if build != build_id():
        raise ClusterError(
            "A worker has another clonaire, Numba, NumPy or Polars. Install the same versions everywhere."
        )
    return pickle.loads(job)


def _work(item: bytes, job: tuple[Callable[..., object], tuple[object, ...]]) -> bytes:
    function, shared = job
    return _packed(function(pickle.loads(item), *shared))
