"""Sums over every way to join V, N1, D, N2 and J across a window of the read."""

import numpy as np

from clonaire.annotation.d_sweeps import Sweeps, open_sweeps, sweep_from, weigh_entries
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.sides import dot
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel

_SETTLED = 2e-5  # Too little to show in a probability that is written out.


@kernel
def sum_junction(
    sides: Records, locus: Record, grid: Record, orientations: int, rate: np.float32, sweeps: Sweeps
) -> float:
    """Set the posteriors of both sides' candidates, and of the Ds. Return the total weight.

    `orientations` is 0 for no Ds, 1 for the usual ones, and 2 for the inverted too.
    """
    d, first = sweeps.weights[0], locus.d_blocks[0]
    # The way back from J tells where V ends. That seldom bears on which V it is.
    is_settled = _settle(sides[V_SIDE])
    for near in range(2):
        _enter(sides[near], sides[1 - near], locus.inserts[near])
    open_sweeps(sides, grid, (first, first + orientations * locus.d_blocks[1]), rate, d)
    total = 0.0
    for near in range(is_settled, 2):
        sweep_from(1 - near, sides, grid, sweeps)
        total, d.without = _close(sides[near], locus.inserts[near], locus.direct[:])
    weigh_entries(sides[J_SIDE], grid, orientations * grid.alleles, total, sweeps)
    return total


@kernel
def _settle(side: Record) -> bool:
    """Set the candidates' posteriors, if each has the same share wherever the gene may end.

    A D may take over from the gene at any base, so every early end counts. A late one gains little from
    what follows, and counts only as far as it is likely.
    """
    best = 0
    for end in range(side.reach + 1):
        best = end if side.total[end] > side.total[best] else best
    for candidate in range(side.count):
        ends = side.ends[candidate]
        share, misfits = ends[best] / side.total[best], 0
        for end in range(side.reach + 1):
            misfits += abs(ends[end] - share * side.total[end]) > _SETTLED * side.total[min(end, best)]
        if misfits:
            return False
        side.posterior[candidate] = np.float32(share)
    return True


@kernel
def _enter(side: Record, other: Record, inserts: Floats) -> None:
    size = side.width
    for at in range(size + 1):
        side.entering[at], side.crossed[at], side.facing[at] = 0, 0, other.total[size - at]
    for end in range(side.reach + 1):
        weight, entering = side.total[end], side.entering[end : size + 1]
        for length in range(entering.size):
            entering[length] += weight * inserts[length]


@kernel
def fill_rest(side: Record, inserts: Floats, direct: Floats) -> tuple[float, float]:
    """Set `rest` from `crossed`. Return the total weight, and that of the paths without a D."""
    total = without_d = 0.0
    for end in range(side.reach + 1):
        joined = dot(side.facing[end : side.width + 1], direct)
        side.rest[end] = joined + dot(side.crossed[end : side.width + 1], inserts)
        total += side.total[end] * side.rest[end]
        without_d += side.total[end] * joined
    return total, without_d


@kernel
def _close(side: Record, inserts: Floats, direct: Floats) -> tuple[float, float]:
    """Set the candidates' posteriors. Return the total weight, and the posterior that there is no D."""
    total, without_d = fill_rest(side, inserts, direct)
    for candidate in range(side.count):
        # In the precision of a ranking, so that the path and the call break ties alike.
        side.posterior[candidate] = np.float32(dot(side.rest[: side.reach + 1], side.ends[candidate]) / total)
    return total, without_d / total
