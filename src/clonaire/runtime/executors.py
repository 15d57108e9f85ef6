"""The one way in which work is shared out: a `concurrent.futures.Executor`."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from clonaire.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_A_WORKER = 4
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # Of versions 2 and 1.


class Inline(Executor):
    """Runs each task at once, so that one thread means one."""

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(function(*arguments, **options))
        return future


def thread_count(threads: int | None) -> int:
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores, _cpu_quota() or cores)
    if threads < 1:
        raise UsageError(f"threads is {threads}. Give 1 or more.")
    return threads


def _cpu_quota() -> int | None:
    """A container may see all of its machine's cores, and be allowed the time of only a few."""
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # The quota is "max" or -1 where there is none.
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in files).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


class Workers:
    """An executor, and how many tasks keep it busy."""

    is_remote = False

    def __init__(self, threads: int | None = None) -> None:
        self.count = thread_count(threads)
        self.executor: Executor = Inline() if self.count == 1 else ThreadPoolExecutor(self.count)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *exception: object) -> None:
        self.executor.shutdown(cancel_futures=True)

    def share(self, folder: Path) -> None:
        """Name a folder of ours in which tasks will read and write. Threads see every folder."""

    def map(self, function: Callable[..., Result], items: Iterable[Item], *shared: Any) -> Iterator[Result]:
        """`function(item, *shared)` for each item, in order. Items are taken only as fast as results are.

        A task may run on another machine, so it touches no file outside the folder that was shared.
        """
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self.executor.submit(function, item, *shared))
            while pending and (pending[0].done() or len(pending) > self.count + 1):
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """One task by itself. On a cluster this keeps heavy work off the machine that plans the tasks."""
        return list(self.map(function, arguments[:1], *arguments[1:]))[0]  # noqa: RUF015

    def step(self, count: int, least: int, most: int) -> int:
        """How many of so many items a task should take: few enough to keep all workers busy to the end."""
        tasks = 1 if self.count == 1 else _TASKS_A_WORKER * self.count
        return min(max(-(-count // tasks), least), most)

    def slices(self, count: int, least: int, most: int) -> list[slice]:
        """One for each such task. There is always one, if only an empty one."""
        step = self.step(count, least, most)
        return [slice(start, start + step) for start in range(0, max(count, 1), step)]

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """The same items, each made on a thread of this machine while the one before is in use."""
        if self.count == 1:
            yield from items
            return
        with ThreadPoolExecutor(1) as maker:
            coming = maker.submit(list, islice(items, 1))
            while made := coming.result():
                coming = maker.submit(list, islice(items, 1))
                yield made.pop()

    def _result(self, future: Future[Result]) -> Result:
        return future.result()


def open_workers(threads: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        return Workers(threads)
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask. Install it with: pip install 'clonaire[cluster]'")
    from clonaire.runtime.cluster import Cluster

    return Cluster(scheduler)
