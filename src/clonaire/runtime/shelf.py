"""More records than fit in memory."""

import mmap
import tempfile
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records, as_bytes, records
from clonaire.runtime.executors import Workers

Take: TypeAlias = Callable[[Ints], Records]

_WINDOW = 1 << 17  # Records mapped at a time: mapped pages count as ours. A multiple of any page size.
_FETCH = 1 << 18  # About this many records are fetched from the file together.


class Shelf:
    """A nameless file of records, which the system removes however the process ends."""

    def __init__(self, dtype: np.dtype[np.void], folder: Path | None = None) -> None:
        self._dtype, self._file = dtype, tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def add(self, more: Records) -> Ints:
        """Store records, and return their places."""
        self._file.write(as_bytes(more).view(np.uint8))
        self._file.flush()
        self.size += more.size
        return np.arange(self.size - more.size, self.size)

    def take(self, places: Ints) -> Records:
        """Each call may sweep the whole file, so ask for many at once."""
        taken, order, width = records(self._dtype, places.size), np.argsort(places), self._dtype.itemsize
        ordered, starts = places[order], range(0, self.size, _WINDOW)
        cuts = np.searchsorted(ordered, [*starts, self.size])
        for start, (first, last) in zip(starts, pairwise(cuts), strict=True):
            if last > first:
                length, offset = min(_WINDOW, self.size - start) * width, start * width
                with mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as window:
                    found = np.frombuffer(window, f"V{width}").take(ordered[first:last] - start)
                as_bytes(taken)[order[first:last]] = found
        return taken


def pieces(take: Take, rows: Ints, cuts: Ints, workers: Workers) -> Iterator[Records]:
    """The records of rows[cuts[i] : cuts[i + 1]] for each i. Many are fetched while the last are in use."""
    return chain.from_iterable(workers.ahead(_fetches(take, rows, cuts)))


def _fetches(take: Take, rows: Ints, cuts: Ints) -> Iterator[list[Records]]:
    first = 0
    while first < cuts.size - 1:
        last = max(int(np.searchsorted(cuts, cuts[first] + _FETCH, "right")) - 1, first + 1)
        fetched = take(rows[cuts[first] : cuts[last]])
        yield [fetched[start:end] for start, end in pairwise(cuts[first : last + 1] - cuts[first])]
        first = last


def even_cuts(count: int, step: int) -> Ints:
    """For `pieces`. There is always one piece, if only an empty one."""
    return np.append(np.arange(0, max(count, 1), step), count)
