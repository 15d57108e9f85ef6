"""IMGT's numbering of a V allele, and what a partial allele borrows from its relatives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clonaire.germlines.motifs import CDR1, CDR2, CYS, INSERTED, Profile, match_v
from clonaire.kernels.arrays import Ints

BOUNDARIES = (CDR1.start, CDR1.stop, CDR2.start, CDR2.stop)
_WORD = 9
# The outermost codons of a partial allele are too few to be placed with confidence.
_LOOSE_END = 12


@dataclass(frozen=True)
class Numbered:
    """A V sequence with the IMGT column of each base. An inserted base repeats the column before it."""

    sequence: str
    columns: Ints
    score: float

    @property
    def lacks_start(self) -> bool:
        return bool(self.columns[0] > 0)

    @property
    def lacks_anchor(self) -> bool:
        return bool(self.columns[-1] < CYS + 2)

    def position(self, column: int) -> int:
        """The first base at or after a column."""
        return int(np.searchsorted(self.columns, column))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.sequence[at : at + _WORD] for at in range(len(self.sequence) - _WORD + 1))

    def gapped(self) -> str:
        """With IMGT's dots. Insertions use up the nearest dots, so that the Cys stays at codon 104."""
        steps = np.diff(self.columns, prepend=-1)
        dots = np.maximum(steps - 1, 0)
        for inserted in np.flatnonzero(steps[: self.position(CYS) + 1] == 0):
            if (gaps := np.flatnonzero(dots[: self.position(CYS) + 1])).size:
                dots[gaps[np.abs(gaps - inserted).argmin()]] -= 1
        return "".join("." * count + base for count, base in zip(dots.tolist(), self.sequence, strict=True))


def number(sequence: str, profile: Profile) -> Numbered:
    """Number a V, leaving out any leader."""
    score, columns = match_v(sequence, profile)
    leader = int(np.count_nonzero(columns < INSERTED))
    columns = columns[leader:]
    for loop in (CDR1, CDR2):
        _centre_gap(columns, loop)
    # What follows the Cys is not gapped.
    if (anchor := np.flatnonzero(columns >= CYS)).size:
        columns[anchor[0] :] = CYS + np.arange(columns.size - anchor[0])
    return Numbered(sequence[leader:], np.maximum.accumulate(columns), score)


def _centre_gap(columns: Ints, loop: range) -> None:
    """IMGT fills a CDR from both ends, whatever its residues; an odd codon goes to the left."""
    before = np.flatnonzero((columns != INSERTED) & (columns < loop.start))
    after = np.flatnonzero(columns >= loop.stop)
    if before.size and after.size:
        bases = columns[before[-1] + 1 : after[0]]
        right = min(bases.size, len(loop)) // 6 * 3
        left = min(bases.size, len(loop)) - right
        bases[:] = [*loop[:left], *[INSERTED] * (bases.size - left - right), *loop[len(loop) - right :]]


def borrow(partial: Numbered, relatives: Sequence[Numbered]) -> tuple[str, str]:
    """What an allele lacks before its start and up to the end of the Cys, from the closest whole allele."""
    relative = max(relatives, key=lambda other: len(partial.words & other.words))
    inner = np.arange(_LOOSE_END, len(partial.sequence) - _LOOSE_END)
    framework = inner[~np.isin(partial.columns[inner], [*CDR1, *CDR2])]
    first, last = (relative.position(partial.columns[at]) - at for at in framework[[0, -1]])
    start = relative.sequence[: max(first, 0)]
    end = relative.sequence[last + len(partial.sequence) : relative.position(CYS) + 3]
    return start if partial.lacks_start else "", end if partial.lacks_anchor else ""
