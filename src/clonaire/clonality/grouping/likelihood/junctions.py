"""The junction's part of the evidence for a pair."""

import math

import numpy as np

from clonaire.annotation.junction_summary import naive_site
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH, TAIL
from clonaire.clonality.grouping.likelihood.profiles import low_bits
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats
from clonaire.kernels.bits import KNOWN, popcount, window
from clonaire.kernels.jit import Record, kernel, record_type
from clonaire.kernels.vectors import SAFE_FACTORS, WIDTH, Vector, carry, lesser, load, spread
from clonaire.model.parameters import CONTEXTS

GRID = WIDTH // 2
# V tells only roughly how far two junctions have come apart, so each trunk has a second lane, with branches
# that are so much longer.
_LANES, _FAST, _FAST_SHARE = 2 * GRID, 2.5, 0.1
_LONGEST_BRANCH = 0.6
_MUTATION_NATS = 3  # A mutation in the tail costs about so many nats.

# Scratch space for one pair. A leading 2 is for its two profiles, and GRID for the lengths of the trunk.
SIDES = record_type(
    branches=(np.float32, (2, _LANES)),  # The share of sites that mutated after the two parted.
    kept=(np.float32, (2, _LANES)),  # The share of a profile's mutations that lie on the trunk.
    v_odds=(np.float64, GRID),
    selected_odds=(np.float64, GRID),  # As `v_odds`, if the trunk could hold no silent mutation.
    junction_odds=(np.float64, GRID),
    running=(np.float64, _LANES),
    log_odds=(np.float64, _LANES),
    readiness=(np.float64, ANCHOR),  # Of each shared V mutation.
    is_silent=(np.uint8, ANCHOR),
)


@kernel
def add_junction_odds(
    first: Record, second: Record, mutability: Floats, alignment: Record, sides: Record
) -> None:
    """Set `junction_odds`, by predicting each junction from the other."""
    for lane in range(_LANES):
        sides.log_odds[lane] = 0
    for side in range(2):
        for grid in range(GRID):
            branch = sides.branches[side, grid] = (
                sides.branches[side, grid] + (second if side else first).doubt
            )
            sides.branches[side, GRID + grid] = changed_share(branch, _FAST)
            sides.kept[side, GRID + grid] = sides.kept[side, grid]
    for side in range(2):
        source, target = (second, first) if side else (first, second)
        _predict(source, side, mutability, alignment, sides)
        weight, odds = trust_in(source, target), odds_to_beat(source, target)
        for lane in range(_LANES):
            sides.log_odds[lane] += weight * (math.log(sides.running[lane] + 1e-300) - odds)
    for grid in range(GRID):
        usual, fast = math.exp(sides.log_odds[grid]), math.exp(sides.log_odds[GRID + grid])
        sides.junction_odds[grid] = usual + _FAST_SHARE * (fast - usual)


@kernel
def trust_in(source: Record, target: Record) -> float:
    """The weight of one of the two ways to predict a junction from the other.

    Both ways would agree if naive sites were independent. They are least so in the more mutated profile,
    whose genes are in doubt, so its prediction counts for less.
    """
    noises = (source.mutated + source.doubt) ** 2, (target.mutated + target.doubt) ** 2
    return float(noises[1] / (noises[0] + noises[1]))


@kernel
def odds_to_beat(source: Record, target: Record) -> float:
    """The target's log odds as a stranger, less what it has from bases of the tail that the source lacks."""
    lacking = popcount(_known_in_tail(target) & ~_known_in_tail(source))
    return float(target.odds - lacking * (math.log(4) - _MUTATION_NATS * target.mutated))


@kernel
def _known_in_tail(profile: Record) -> np.uint64:
    start = ANCHOR + profile.length - TAIL
    before = min(start, FRAME_WIDTH - 65)  # A window needs a word after its first.
    return np.uint64(window(profile.planes[KNOWN], before) >> np.uint64(start - before) & low_bits(TAIL))


@kernel
def junction_context(before: int, bases: Bytes, at: int, length: int) -> int:
    """The 5-mer around a site, from that of the site before. It is 0 at the end, where there is none."""
    return int((before << 2 | bases[at + 2] & 3) & (CONTEXTS - 1)) if at + 2 < length else 0


@kernel
def _predict(profile: Record, side: int, mutability: Floats, alignment: Record, sides: Record) -> None:
    """Set `running` to the odds of the other's bases, given this profile, against random bases."""
    bases, kept = alignment.bases[side], load(sides.kept[side], 0)
    own = lesser(load(sides.branches[side], 0), spread(_LONGEST_BRANCH))
    other = lesser(load(sides.branches[1 - side], 0), spread(_LONGEST_BRANCH))
    one, third, running = spread(1), spread(1 / 3), spread(1)
    for lane in range(_LANES):
        sides.running[lane] = 1
    context = (bases[0] & 3) << 2 | bases[1] & 3
    for at in range(profile.length):
        context = junction_context(context, bases, at, profile.length)
        base, seen = bases[at], alignment.facing[side, at]
        if not (base | seen) & N:
            germline, mutated, inserted = naive_site(profile, at)
            speed = spread(mutability[context] if context else 1)
            change = spread(0.5 - 0.25 * (base ^ seen != 2))  # Transitions flip the high bit.
            # Where the two parted, the site had this profile's base, or its germline, or a lost N base.
            forth, reverted = _changed(other, speed), spread(mutated) * (one - kept)
            lost = spread(inserted) * _changed(own, speed) if inserted else spread(0)
            if seen == base:
                chance = (one - reverted - lost) * (one - forth) + (reverted + lost) * forth * third
            else:
                chance = ((one - reverted - lost) * forth + lost * (one - forth * third)) * change
                chance = chance + reverted * (one - forth if seen == germline else forth * third)
            running = running * chance * spread(4)
        if at % SAFE_FACTORS == 0 or at + 1 == profile.length:
            running = carry(running, sides.running[:])


@kernel
def changed_share(share: float, speed: float) -> float:
    """The chance that a site changed on a branch on which an average site did with the chance `share`."""
    share = min(share, _LONGEST_BRANCH)
    return share * speed / (1 + share * 4 / 3 * (speed - 1))


@kernel
def _changed(share: Vector, speed: Vector) -> Vector:
    """`changed_share` for all lanes."""
    return share * speed / (spread(1) + share * (spread(4 / 3) * (speed - spread(1))))
