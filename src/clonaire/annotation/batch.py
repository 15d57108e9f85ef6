"""A batch of called reads, with the means to turn frame positions into read positions and text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import Calls
from clonaire.annotation.second_d import add_second_ds
from clonaire.annotation.text_kernels import find_in_reads, orient
from clonaire.kernels.alphabet import COMPLEMENTS
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import Packed, to_series


class Batch:
    def __init__(self, sequences: Packed, frames: Records, calls: Calls, annotator: Annotator) -> None:
        self.frames, self.calls, self.paths = frames, calls, calls.paths
        self.annotator, self.reference, self.index = annotator, annotator.reference, annotator.index
        self.second_ds = add_second_ds(frames, calls, self.index)
        self.reads = oriented(sequences, frames.reversed, COMPLEMENTS.copy())
        self.has_v, self.has_d, self.has_j = self.paths.v >= 0, self.paths.d >= 0, self.paths.j >= 0

    def in_read(self, positions: Ints | int) -> Ints:
        """Where a position of each frame lies in its oriented read."""
        found = np.empty(self.frames.size, np.int64)
        found[:] = positions
        find_in_reads(self.frames, found)
        return found


def oriented(given: Packed, is_turned: Flags, complements: Bytes) -> Packed:
    turned = Packed(np.empty_like(given.data), given.offsets)
    orient(given, np.ascontiguousarray(is_turned), complements, turned)
    return turned


def written(name: str, rows: int, capacity: int, write: Callable[..., None], *arguments: Any) -> pl.Series:
    """The column that a kernel writes, cell after cell, into at most so many bytes."""
    cells = Packed(np.empty(capacity + 1, np.uint8), np.zeros(rows + 1, np.int64))
    write(*arguments, cells)
    return to_series(Packed(cells.data[: cells.offsets[-1]].copy(), cells.offsets), name)
