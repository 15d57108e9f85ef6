"""The reads that speak for a sample's unrelated rearrangements. Those that look related share one vote."""

from typing import NamedTuple

import numpy as np

from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, differences, has_v
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.bits import KNOWN, popcount
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Record, Records, kernel

_VOTERS = 200  # So many reads of one allele and junction length are looked at.
_ERRORS = 0.05  # The share of junction bases in which relatives with equal Vs may differ.
_MOST_APART = 0.2  # The same for any two reads that share no trunk. Beyond it most pairs are strangers.
_TRUNK = 0.7  # Two Vs share a trunk if they are nearer to each other than this share of their mutations.
_FASTER = 3  # After a trunk, junctions may have come so many times as far apart as their Vs.


class Voters(NamedTuple):
    """Rows of the profiles, in cells of one V allele and one junction length."""

    rows: Ints
    bounds: Ints  # Of the cells, which are sorted by allele.
    weights: Floats


def pick_voters(profiles: Records) -> Voters:
    """Pick the voters from weighed profiles, whose order must have nothing to do with their content."""
    cells = profiles.v.astype(np.int64) << 16 | profiles.length
    rows = np.argsort(cells, kind="stable")
    bounds = run_bounds(cells[rows])
    rows = rows[np.arange(rows.size) - np.repeat(bounds[:-1], np.diff(bounds)) < _VOTERS]
    bounds, alike = run_bounds(cells[rows]), np.ones(rows.size)
    _count_alike(profiles, rows, bounds, alike)
    return Voters(rows, bounds, 1 / alike)


@kernel
def _count_alike(profiles: Records, rows: Ints, bounds: Ints, alike: Floats) -> None:
    for cell in range(bounds.size - 1):
        for one in range(bounds[cell], bounds[cell + 1]):
            for other in range(bounds[cell], one):
                if _look_related(profiles[rows[one]], profiles[rows[other]]):
                    alike[one], alike[other] = alike[one] + 1, alike[other] + 1


@kernel
def _look_related(first: Record, second: Record) -> bool:
    apart = _apart(first, second, V_WORDS, V_WORDS + 2)
    if not (has_v(first) and has_v(second)):  # Calls alone do not tell how mutated a lineage is.
        return bool(apart <= _MOST_APART)
    in_v = _apart(first, second, 0, V_WORDS)
    has_trunk = in_v < _TRUNK * (first.mutated + second.mutated)
    most = _ERRORS + _FASTER * in_v if has_trunk else min(_ERRORS + in_v, _MOST_APART)
    return bool(apart <= most)


@kernel
def _apart(first: Record, second: Record, start: int, end: int) -> float:
    """The share of bases that differ in a range of words."""
    differing = known = 0
    for word in range(start, end):
        differing += popcount(differences(first, second, word))
        known += popcount(first.planes[KNOWN, word] & second.planes[KNOWN, word])
    return differing / max(known, 1)
