"""Workers on other machines, through Dask's `Executor`."""

import logging
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any, cast

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from clonaire.errors import ClusterError
from clonaire.runtime.executors import Item, Result, Workers
from clonaire.runtime.provenance import build_id

_PATIENCE = 10  # The scheduler has this many seconds to answer.
_LARGE = 1 << 16  # A message of this many bytes goes through the shared folder.
_TASKS_A_THREAD = 2  # So that one is on its way while another runs.


class Cluster(Workers):
    """Tasks and results travel as bytes: Dask would take our tuples apart, and give read-only arrays back."""

    is_remote = True

    def __init__(self, address: str) -> None:
        self._address = address
        self._mail: Path | None = None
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
        self._count_threads()
        try:
            self._client.run_on_scheduler(resolve_name, "clonaire:__version__")
            self._client.run(resolve_name, "clonaire:__version__")
        except ImportError as error:
            self._client.close()
            raise ClusterError(
                f"The scheduler or a worker at {address} has no clonaire. Install it everywhere."
            ) from error

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def share(self, folder: Path) -> None:
        """Large tasks and results now go through it too, so the scheduler handles only their names."""
        self._mail = folder / "tasks"
        self._mail.mkdir(mode=0o700, exist_ok=True)

    def map(self, function: Callable[..., Result], items: Iterable[Item], *shared: Any) -> Iterator[Result]:
        sent: list[bytes | Path] = []

        def post(value: object) -> bytes | Path:
            sent.append(_posted(value, self._mail))
            return sent[-1]

        try:
            self._count_threads()
            # A task, and not scattered data, so that the scheduler can make it again when a worker dies.
            job = self._client.submit(_unpack, build_id(), self._mail, post((function, shared)), pure=False)
            for result in super().map(_work, map(post, items), job):
                if isinstance(item := sent.pop(1), Path):
                    item.unlink()
                yield _opened(result)
                if isinstance(result, Path):
                    result.unlink()
            if isinstance(sent[0], Path):
                sent[0].unlink()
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

    def _count_threads(self) -> None:
        self.count = _TASKS_A_THREAD * max(sum(self._client.nthreads().values()), 1)

    def _result(self, future: Future[Result]) -> Result:
        """A task that was sent just as the scheduler went is never cancelled."""
        while not wait([future], timeout=1).done:
            if self._client.status != "running":
                raise CancelledError
        return future.result()


def _connect(address: str) -> Any:
    """Connect on a thread of its own, since Dask would wait for ever on a port that is open but silent."""
    client = Future[Any]()

    def connect() -> None:
        try:
            client.set_result(cast(Any, Client)(address, timeout=_PATIENCE, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    Thread(target=connect, daemon=True).start()
    return client.result(_PATIENCE + 1)


def _posted(value: object, mail: Path | None) -> bytes | Path:
    message = pickle.dumps(value, protocol=4)
    if mail is None or len(message) < _LARGE:
        return message
    (path := mail / uuid.uuid4().hex).write_bytes(message)
    return path


def _opened(message: bytes | Path) -> Any:
    return pickle.loads(message.read_bytes() if isinstance(message, Path) else message)


def _unpack(build: str, mail: Path | None, job: bytes | Path) -> Any:
    if build != build_id():
        raise ClusterError(
            "A worker has another clonaire, Numba, NumPy or Polars. Install the same versions everywhere."
        )
    if mail and not mail.is_dir():
        raise ClusterError(
            f"A worker cannot see {mail.parent}. Put the output on a disk that all workers share."
        )
    return *_opened(job), mail


def _work(
    item: bytes | Path, job: tuple[Callable[..., object], tuple[object, ...], Path | None]
) -> bytes | Path:
    function, shared, mail = job
    return _posted(function(_opened(item), *shared), mail)
