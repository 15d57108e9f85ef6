"""Choosing the reads to learn from, whatever their order, names, strands and copy numbers."""

import numpy as np
import polars as pl

from clonaire.annotation.frames import count_differences
from clonaire.annotation.layout import ANCHOR, FOUND, MAX_JUNCTION
from clonaire.kernels.arrays import Flags, Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, fill_planes, popcount
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.nomenclature.loci import HAS_D

SAMPLE_SIZE = 12_000
_MOST_APART = 0.3  # The share of junction bases in which relatives differ, however mutated.


class Subsample:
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
        """Return the sample in the order of its hashes, so that any first part is a fair sample too."""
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
    junctions = np.zeros((rows.size, 3, MAX_JUNCTION // 64), np.uint64)
    _mark_firsts(frames, rows, np.empty_like(rows), junctions, is_first)
    return np.flatnonzero(is_first)


@kernel
def _mark_firsts(frames: Records, rows: Ints, firsts: Ints, junctions: Words, is_first: Flags) -> None:
    """`firsts` and `junctions` are for the rearrangements so far of one locus and length."""
    count = 0
    for row in rows:
        frame = frames[row]
        if count and (frames[firsts[0]].j_anchor != frame.j_anchor or frames[firsts[0]].locus != frame.locus):
            count = 0
        fill_planes(frame.bases[ANCHOR : frame.j_anchor], junctions[count], 0)
        for earlier in range(count):
            if _are_alike(frame, frames[firsts[earlier]], junctions[count], junctions[earlier]):
                break
        else:
            firsts[count], is_first[row] = row, True
            count += 1


@kernel
def _are_alike(first: Record, second: Record, ours: Words, theirs: Words) -> bool:
    differing = known = 0
    for word in range((first.j_anchor - ANCHOR + 63) // 64):
        both = ours[KNOWN, word] & theirs[KNOWN, word]
        known += popcount(both)
        differing += popcount(
            (ours[HIGH, word] ^ theirs[HIGH, word] | ours[LOW, word] ^ theirs[LOW, word]) & both
        )
    # Unrelated light chains differ by a base or two, and so theirs must be equal.
    if differing > (_MOST_APART * known if HAS_D[first.locus] else 0.0):
        return False
    mutated = first.mutated + second.mutated
    if differing > (0.06 + 1.5 * mutated) * known:
        return False
    differing, known = count_differences(first.bases[:ANCHOR], second.bases[:ANCHOR])
    return bool(differing <= 3 + 1.1 * mutated * known)
