"""More records than fit in memory, in files that any worker can read."""

import mmap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records, as_bytes, records, take_records
from clonaire.runtime.parts import write_whole

Take: TypeAlias = Callable[[Ints], Records]  # Gives the records at some distinct, rising places.
Box: TypeAlias = tuple[Path, int]  # A file, and the number of its records.


@dataclass(frozen=True)
class Shelf:
    """A record's place counts through the boxes in order."""

    dtype: np.dtype[np.void]
    boxes: tuple[Box, ...]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *(size for _, size in self.boxes)])

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def plus(self, more: Iterable[Box]) -> "Shelf":
        return Shelf(self.dtype, (*self.boxes, *more))

    def take(self, places: Ints) -> Records:
        """A `Take`. Each call may sweep all the files, so ask for many at once."""
        taken, cuts = records(self.dtype, places.size), pairwise(np.searchsorted(places, self.starts))
        for (path, _), start, (first, last) in zip(self.boxes, self.starts, cuts, strict=False):
            if last > first:  # One box at a time, since mapped pages count as our memory.
                with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as box:
                    out = as_bytes(taken)[first:last]
                    np.frombuffer(box, out.dtype).take(places[first:last] - start, out=out, mode="clip")
        return taken


def write_box(path: Path, contents: Records) -> Box:
    write_whole(path, as_bytes(contents).view(np.uint8).data)
    return path, contents.size


def read_box(box: Box, dtype: np.dtype[np.void]) -> Records:
    return np.fromfile(box[0], dtype).view(np.recarray)


def take_distinct(take: Take, places: Ints) -> tuple[Records, Ints]:
    """The records at any places, each once, and where among them each place's is."""
    distinct, where = np.unique(places, return_inverse=True)
    return take(distinct), where.reshape(places.shape)


def take_any(take: Take, places: Ints) -> Records:
    return take_records(*take_distinct(take, places))
