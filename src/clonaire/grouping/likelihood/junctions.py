"""The junction's part of the evidence for a pair."""

import math

import numpy as np

from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.arrays import Floats
from clonaire.grouping.likelihood.profiles import base_at
from clonaire.grouping.likelihood.weighing import naive_site
from clonaire.jit import Record, kernel, record_type
from clonaire.model.parameters import CONTEXTS
from clonaire.sequences.alphabet import N

GRID = 8
_WIDTH = FRAME_WIDTH - ANCHOR
_INDELS_PER_MUTATION = 0.02
_INDEL_ERRORS = 5e-4  # For each base.

# Scratch space for one pair. A leading 2 is for its two profiles, and GRID for the lengths of the trunk.
SIDES = record_type(
    branches=(np.float32, (2, GRID)),  # The share of sites that mutated after the two parted.
    kept=(np.float32, (2, GRID)),  # The share of a profile's mutations that lie on the trunk.
    v_odds=(np.float64, GRID),
    junction_odds=(np.float64, GRID),
    running=(np.float64, GRID),
    readiness=(np.float64, ANCHOR),  # Of each shared V mutation.
    bases=(np.uint8, (2, _WIDTH)),
    facing=(np.uint8, (2, _WIDTH)),  # The other's base at each site, or N at a gap.
)


@kernel
def align_junctions(first: Record, second: Record, sides: Record) -> float:
    """Set `bases` and `facing`, with one gap if the lengths differ. Return the log chance of that gap."""
    for at in range(first.length):
        sides.bases[0, at] = base_at(first, ANCHOR + at)
    for at in range(second.length):
        sides.bases[1, at] = base_at(second, ANCHOR + at)
    longer = int(second.length > first.length)
    size, gap = min(first.length, second.length), abs(first.length - second.length)
    long, short = sides.bases[longer], sides.bases[1 - longer]
    place = gain = best = 0
    for at in range(size if gap else 0):
        gain += int(short[at] == long[at]) - int(short[at] == long[at + gap])
        if gain > best:
            best, place = gain, at + 1
    for at in range(place, place + gap):
        sides.facing[longer, at] = N
    for at in range(size):
        across = at if at < place else at + gap
        sides.facing[longer, across], sides.facing[1 - longer, at] = short[at], long[across]
    return _log_gap_chance(gap, sides.branches[0, GRID // 2] + sides.branches[1, GRID // 2]) if gap else 0.0


@kernel
def _log_gap_chance(gap: int, distance: float) -> float:
    """Hypermutation adds or takes whole codons, as a rule; sequencers slip by a base."""
    somatic = _INDELS_PER_MUTATION * distance * 0.3 * 0.7 ** (gap / 3 - 1) * (1.0 if gap % 3 == 0 else 0.1)
    return math.log(somatic + _INDEL_ERRORS * 0.2 ** (gap - 1.0))


@kernel
def add_junction_odds(first: Record, second: Record, mutability: Floats, sides: Record) -> None:
    """Set `junction_odds`: the geometric mean over the two ways to predict one junction from the other."""
    for grid in range(GRID):
        sides.running[grid] = 1
    for side in range(2):
        _predict(second if side else first, side, mutability, sides)
    strangers = math.exp(-(float(first.odds) + float(second.odds)) / 2)
    for grid in range(GRID):
        sides.junction_odds[grid] = math.sqrt(sides.running[grid]) * strangers


@kernel
def _predict(profile: Record, side: int, mutability: Floats, sides: Record) -> None:
    """Multiply `running` by the odds of the other's bases, given this profile, against random bases."""
    bases, own, other, kept = (
        sides.bases[side],
        sides.branches[side],
        sides.branches[1 - side],
        sides.kept[side],
    )
    one, third = np.float32(1), np.float32(1 / 3)
    context = (bases[0] & 3) << 2 | bases[1] & 3
    for at in range(profile.length):
        context = (context << 2 | bases[at + 2] & 3) & (CONTEXTS - 1) if at + 2 < profile.length else 0
        base, seen = bases[at], sides.facing[side, at]
        if (base | seen) & N:
            continue
        germline, mutated, inserted = naive_site(profile, at)
        speed = mutability[context] if context else one
        change = np.float32(0.5 if base ^ seen == 2 else 0.25)  # Transitions flip the high bit.
        is_same, is_germline = np.float32(seen == base), np.float32(seen == germline and seen != base)
        for grid in range(GRID):
            # Where the two parted, the site had this profile's base, or its germline, or a lost N base.
            forth, reverted = _changed(other[grid], speed), mutated * (one - kept[grid])
            lost = inserted * _changed(own[grid], speed)
            same = (one - reverted - lost) * (one - forth) + (reverted + lost) * forth * third
            differing = (one - reverted - lost) * forth * change + lost * change * (one - forth * third)
            differing += reverted * (is_germline * (one - forth) + (one - is_germline) * forth * third)
            sides.running[grid] *= 4 * (is_same * same + (one - is_same) * differing)


@kernel
def _changed(branch: np.float32, speed: np.float32) -> np.float32:
    """The chance that a site changed on a branch on which an average site did with that chance."""
    share = min(branch, np.float32(0.6))
    return np.float32(share * speed / (np.float32(1) + np.float32(4 / 3) * share * (speed - np.float32(1))))
