"""Choosing the reads to learn from, whatever their order, names, strands and copy numbers."""

import numpy as np
import polars as pl

from clonaire.annotation.frames import count_differences
from clonaire.annotation.layout import ANCHOR, FOUND
from clonaire.arrays import Flags, Ints, Words
from clonaire.jit import Record, Records, kernel

SAMPLE_SIZE = 12_000


class Sample:
    """The distinct sequences with the lowest hashes, of all that were added."""

    def __init__(self, size: int = SAMPLE_SIZE) -> None:
        self._size, self._highest = size, np.iinfo(np.uint64).max
        self._parts = [pl.DataFrame(schema={"hash": pl.UInt64, "sequence": pl.String})]

    def add(self, sequences: pl.Series, hashes: Words) -> None:
        low = np.flatnonzero(hashes <= self._highest)
        self._parts.append(pl.DataFrame({"hash": hashes[low], "sequence": sequences.gather(low)}))
        if len(self._parts) > 8:
            self._prune()

    def sequences(self) -> pl.Series:
        """In the order of their hashes, so that any first part is a fair sample too."""
        self._prune()
        return self._parts[0]["sequence"]

    def _prune(self) -> None:
        kept = pl.concat(self._parts).unique("hash").sort("hash").head(self._size)
        # A gathered string keeps its whole batch alive; a computed one does not.
        self._parts = [kept.with_columns(pl.col("sequence").str.to_uppercase())]
        if kept.height == self._size:
            self._highest = kept["hash"][-1]


def distinct_rearrangements(frames: Records) -> Ints:
    """The first read of each rearrangement, roughly: a leukaemic clone must not become the model."""
    rows = np.flatnonzero((frames.failure == FOUND) & (frames.j_end > frames.j_anchor))
    rows = rows[np.lexsort((frames.j_anchor[rows], frames.locus[rows]))]
    is_first = np.zeros(frames.size, np.bool_)
    _mark_firsts(frames, rows, np.empty_like(rows), is_first)
    return np.flatnonzero(is_first)


@kernel
def _mark_firsts(frames: Records, rows: Ints, firsts: Ints, is_first: Flags) -> None:
    count = 0
    for row in rows:
        frame = frames[row]
        if count and (frames[firsts[0]].j_anchor != frame.j_anchor or frames[firsts[0]].locus != frame.locus):
            count = 0
        for earlier in firsts[:count]:
            if _are_alike(frame, frames[earlier]):
                break
        else:
            firsts[count], is_first[row] = row, True
            count += 1


@kernel
def _are_alike(first: Record, second: Record) -> bool:
    mutated, end = first.mutated + second.mutated, first.j_anchor
    differing, known = count_differences(first.bases[ANCHOR:end], second.bases[ANCHOR:end])
    # Unrelated light chains differ by a base or two, and so theirs must be equal.
    if differing > (min(0.06 + 1.5 * mutated, 0.3) * known if first.locus == 0 else 0.0):
        return False
    differing, known = count_differences(first.bases[:ANCHOR], second.bases[:ANCHOR])
    return bool(differing <= 3 + 1.1 * mutated * known)
