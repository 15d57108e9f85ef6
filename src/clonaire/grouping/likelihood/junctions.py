"""The junction's part of the evidence for a pair."""

import math

import numpy as np

from clonaire.annotation.layout import ANCHOR
from clonaire.arrays import Floats
from clonaire.grouping.likelihood.weighing import naive_site
from clonaire.jit import Record, kernel, record_type
from clonaire.model.parameters import CONTEXTS
from clonaire.sequences.alphabet import N

GRID = 8
# V tells only roughly how far two junctions have come apart, so each trunk has a second lane, with branches
# that are so much longer.
_LANES, _FAST, _FAST_SHARE = 2 * GRID, 2.5, 0.1

# Scratch space for one pair. A leading 2 is for its two profiles, and GRID for the lengths of the trunk.
SIDES = record_type(
    branches=(np.float32, (2, _LANES)),  # The share of sites that mutated after the two parted.
    kept=(np.float32, (2, _LANES)),  # The share of a profile's mutations that lie on the trunk.
    v_odds=(np.float64, GRID),
    junction_odds=(np.float64, GRID),
    running=(np.float64, _LANES),
    log_odds=(np.float64, _LANES),
    readiness=(np.float64, ANCHOR),  # Of each shared V mutation.
)


@kernel
def add_junction_odds(
    first: Record, second: Record, mutability: Floats, alignment: Record, sides: Record
) -> None:
    """Set `junction_odds`, by predicting each junction from the other.

    Both ways would agree if naive sites were independent. They are least so in the more mutated profile,
    whose genes are in doubt, so its prediction counts for less.
    """
    for lane in range(_LANES):
        sides.log_odds[lane] = 0
    for side in range(2):
        for grid in range(GRID):
            branch = sides.branches[side, grid] = (
                sides.branches[side, grid] + (second if side else first).doubt
            )
            sides.branches[side, GRID + grid] = branch * _FAST / (1 + 4 / 3 * branch * (_FAST - 1))
            sides.kept[side, GRID + grid] = sides.kept[side, grid]
    for side in range(2):
        source, target = (second, first) if side else (first, second)
        _predict(source, side, mutability, alignment, sides)
        noises = (source.mutated + source.doubt) ** 2, (target.mutated + target.doubt) ** 2
        weight = noises[1] / (noises[0] + noises[1])
        for lane in range(_LANES):
            sides.log_odds[lane] += weight * (math.log(sides.running[lane] + 1e-300) - target.odds)
    for grid in range(GRID):
        usual, fast = math.exp(sides.log_odds[grid]), math.exp(sides.log_odds[GRID + grid])
        sides.junction_odds[grid] = usual + _FAST_SHARE * (fast - usual)


@kernel
def _predict(profile: Record, side: int, mutability: Floats, alignment: Record, sides: Record) -> None:
    """Set `running` to the odds of the other's bases, given this profile, against random bases."""
    bases, own, other, kept = (
        alignment.bases[side],
        sides.branches[side],
        sides.branches[1 - side],
        sides.kept[side],
    )
    one, third = np.float32(1), np.float32(1 / 3)
    for lane in range(_LANES):
        sides.running[lane] = 1
    context = (bases[0] & 3) << 2 | bases[1] & 3
    for at in range(profile.length):
        context = (context << 2 | bases[at + 2] & 3) & (CONTEXTS - 1) if at + 2 < profile.length else 0
        base, seen = bases[at], alignment.facing[side, at]
        if (base | seen) & N:
            continue
        germline, mutated, inserted = naive_site(profile, at)
        speed = mutability[context] if context else one
        change = np.float32(0.5 if base ^ seen == 2 else 0.25)  # Transitions flip the high bit.
        is_same, is_germline = np.float32(seen == base), np.float32(seen == germline and seen != base)
        for lane in range(_LANES):
            # Where the two parted, the site had this profile's base, or its germline, or a lost N base.
            forth, reverted = _changed(other[lane], speed), mutated * (one - kept[lane])
            lost = inserted * _changed(own[lane], speed)
            same = (one - reverted - lost) * (one - forth) + (reverted + lost) * forth * third
            differing = (one - reverted - lost) * forth * change + lost * change * (one - forth * third)
            differing += reverted * (is_germline * (one - forth) + (one - is_germline) * forth * third)
            sides.running[lane] *= 4 * (is_same * same + (one - is_same) * differing)


@kernel
def _changed(branch: np.float32, speed: np.float32) -> np.float32:
    """The chance that a site changed on a branch on which an average site did with that chance."""
    share = min(branch, np.float32(0.6))
    return np.float32(share * speed / (np.float32(1) + np.float32(4 / 3) * share * (speed - np.float32(1))))
