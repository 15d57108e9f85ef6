"""The consensus of reads by their qualities, and the test for a group that is really two."""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, allocate
from clonaire.preparation.base_calls import TOP_QUALITY, Pairs, longest, string
from clonaire.preparation.likeness import DISTINCT, PRIMER_ZONE, SURE

_RIVAL_SHARE = 5  # A rival base has at least a fifth of the winner's weight.


class Groups(NamedTuple):
    """Group i is rows[bounds[i] : bounds[i + 1]], and its first row gives the UMI."""

    rows: Ints
    bounds: Ints
    shifts: Ints  # By row and mate: where the read starts in the consensus.


def group_rows(rows: Ints, labels: Ints, shifts: Ints) -> Groups:
    order = np.argsort(labels, kind="stable")
    return Groups(rows[order], run_bounds(labels[order]), shifts)


def vote(pairs: Pairs, groups: Groups) -> tuple[Pairs, Flags]:
    """A pair for each group, and which of `groups.rows` belong to a second molecule within theirs.

    A base's quality is the sum of those of its reads, less the sum for the next best base.
    """
    rows, firsts = groups.rows, groups.bounds[:-1]
    offsets, strings = pairs.mates.offsets, 2 * rows[:, None] + np.arange(2)
    ends = offsets[strings + 1] - offsets[strings] + groups.shifts[rows]
    mates = allocate(np.maximum.reduceat(ends, firsts).clip(0).ravel())
    dissent = np.zeros(rows.size, np.bool_)
    _vote(pairs.mates, groups, np.empty((2, 4, longest(mates)), np.int32), mates, dissent)
    return Pairs(mates, pairs.umis[rows[firsts]], np.add.reduceat(pairs.reads[rows], firsts)), dissent


@kernel
def _vote(mates: Packed, groups: Groups, tallies: Ints, out: Packed, dissent: Flags) -> None:
    for group in range(groups.bounds.size - 1):
        first, last = groups.bounds[group], groups.bounds[group + 1]
        rows, marks = groups.rows[first:last], dissent[first:last]
        is_split = False
        for side in range(2):
            calls = string(out, 2 * group + side)
            _clear(tallies[0], calls.size)
            for row in rows:
                _add(string(mates, 2 * row + side), groups.shifts[row, side], tallies[0])
            if _call(tallies[0], calls) >= DISTINCT and not is_split:
                is_split = _split(mates, rows, side, groups.shifts, tallies, calls.size, marks)


@kernel
def _clear(tally: Ints, size: int) -> None:
    for base in range(4):
        for at in range(size):
            tally[base, at] = 0


@kernel
def _add(read: Bytes, shift: int, tally: Ints) -> None:
    calls = read[max(-shift, 0) :]
    for base in range(4):
        weights = tally[base][max(shift, 0) :]
        for at in range(calls.size):
            weights[at] += calls[at] >> 2 if calls[at] & 3 == base else 0


@kernel
def _top_two(a: int, c: int, g: int, t: int) -> tuple[np.int32, np.int32]:
    """The two heaviest of four bases, each as `weight << 2 | code`."""
    ka, kc, kg, kt = np.int32(a << 2), np.int32(c << 2 | 1), np.int32(g << 2 | 2), np.int32(t << 2 | 3)
    one, other = max(ka, kc), max(kg, kt)
    return max(one, other), max(min(one, other), max(min(ka, kc), min(kg, kt)))


@kernel
def _is_rival(best: np.int32, second: np.int32) -> bool:
    return bool((second >= SURE << 2) & (second * _RIVAL_SHARE >= best))


@kernel
def _call(tally: Ints, calls: Bytes) -> int:
    """Write the consensus, and count the columns in which it has a rival."""
    rivals = 0
    for at in range(calls.size):
        best, second = _top_two(tally[0, at], tally[1, at], tally[2, at], tally[3, at])
        margin = np.int32((best >> 2) - (second >> 2))
        calls[at] = (margin if margin < TOP_QUALITY else TOP_QUALITY) << 2 | best & 3
        rivals += _is_rival(best, second)
    return rivals


@kernel
def _split(
    mates: Packed, rows: Ints, side: int, shifts: Ints, tallies: Ints, size: int, marks: Flags
) -> bool:
    """Mark the reads that have the strongest rival base, if they stand together in other columns too."""
    tally, minority = tallies[0], tallies[1]
    pivot, rival = 0, np.int32(0)
    for at in range(PRIMER_ZONE, size):
        best, second = _top_two(tally[0, at], tally[1, at], tally[2, at], tally[3, at])
        if _is_rival(best, second) and second > rival:
            pivot, rival = at, second
    if not rival:
        return False
    _clear(minority, size)
    for number, row in enumerate(rows):
        read, at = string(mates, 2 * row + side), pivot - shifts[row, side]
        marks[number] = 0 <= at < read.size and read[at] > 3 and read[at] & 3 == rival & 3
        if marks[number]:
            _add(read, shifts[row, side], minority)
    is_split = _sure_differences(tally, minority, size) >= DISTINCT
    for number in range(marks.size):
        marks[number] &= is_split
    return is_split


@kernel
def _sure_differences(tally: Ints, part: Ints, size: int) -> int:
    """Between the consensus of a part of the reads and that of the rest."""
    count = 0
    for at in range(PRIMER_ZONE, size):
        a, c, g, t = part[0, at], part[1, at], part[2, at], part[3, at]
        own, own_next = _top_two(a, c, g, t)
        rest, rest_next = _top_two(tally[0, at] - a, tally[1, at] - c, tally[2, at] - g, tally[3, at] - t)
        if (own ^ rest) & 3 and min(own - own_next, rest - rest_next) >= SURE << 2:
            count += 1
    return count
