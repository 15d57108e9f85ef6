"""Laying two junctions side by side, with gaps where lengths or bases call for them."""

import math

import numpy as np

from clonaire.annotation.frames import count_differences, paired_range
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, unpack
from clonaire.kernels.align import UNPAIRED, Scoring, align_in_band
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import Record, kernel, record_type

_WIDTH = FRAME_WIDTH - ANCHOR
_SLACK = 2  # How far slips of the sequencer may take two junctions off their diagonals.
_INDELS_PER_MUTATION = 0.02
_SLIPS = 1e-3  # For each base.

# Scratch space. A leading 2 is for the two profiles.
ALIGNMENT = record_type(
    bases=(np.uint8, (2, _WIDTH)),
    facing=(np.uint8, (2, _WIDTH)),  # The other's base at each site, or N at a gap.
    pairs=(np.int32, _WIDTH),
    cells=(np.int16, (_WIDTH + 2) * (_WIDTH + 2 * _SLACK + 2)),
)


@kernel
def align_junctions(first: Record, second: Record, distance: float, alignment: Record) -> float:
    """Set `bases` and `facing`. Return the log chance of the gaps, for relatives that far apart."""
    for side in range(2):
        profile = second if side else first
        unpack(profile, V_WORDS, profile.length, alignment.bases[side])
        for at in range(profile.length):
            alignment.facing[side, at] = N
    ours, theirs = alignment.bases[0][: first.length], alignment.bases[1][: second.length]
    pair_junctions(ours, theirs, distance, alignment)
    pairs, excess = alignment.pairs[: ours.size], theirs.size - ours.size
    chance, shift = 0.0, 0
    for at in range(pairs.size):
        if pairs[at] != UNPAIRED:
            alignment.facing[0, at], alignment.facing[1, pairs[at]] = theirs[pairs[at]], ours[at]
            chance += _log_gap_chance(pairs[at] - at - shift, distance)
            shift = pairs[at] - at
    return chance + _log_gap_chance(excess - shift, distance)


@kernel
def pair_junctions(ours: Bytes, theirs: Bytes, distance: float, alignment: Record) -> None:
    """Set `pairs`: for each of our bases, the place of theirs that faces it, or UNPAIRED."""
    pairs, excess = alignment.pairs[: ours.size], theirs.size - ours.size
    scoring = Scoring(2, max(int(-2 * math.log(2 * distance + 0.02)), 2), 13, 1, 30)  # In half nats.
    is_odd = not excess and count_differences(ours, theirs)[0] > 3 + ours.size * distance
    if excess or (is_odd and _may_have_slipped(ours, theirs, scoring)):
        width = abs(excess) + 2 * _SLACK + 1
        align_in_band(ours, theirs, min(excess, 0) - _SLACK, width, scoring, alignment.cells[:], pairs)
        _pair_ends(pairs, theirs.size)
    else:
        for at in range(pairs.size):
            pairs[at] = at


@kernel
def _may_have_slipped(ours: Bytes, theirs: Bytes, scoring: Scoring) -> bool:
    """Whether a stretch of two junctions of one length gains more off the diagonal than two gaps cost.

    Most pairs are strangers, and this is many times quicker than aligning them.
    """
    best = 0
    for shift in range(1, _SLACK + 1):
        our_rest, their_rest, ahead, behind = ours[shift:], theirs[shift:], 0, 0
        for at in range(our_rest.size):
            in_place = ours[at] == theirs[at]
            ahead = max(ahead + (ours[at] == their_rest[at]) - in_place, 0)
            behind = max(behind + (our_rest[at] == theirs[at]) - in_place, 0)
            best = max(best, max(ahead, behind))
    return (best + 1) * (scoring.match + scoring.mismatch) > 2 * (scoring.gap_open + scoring.gap_extend)


@kernel
def _pair_ends(pairs: Ints, size: int) -> None:
    """What a local alignment left out counts too: both junctions run from anchor to anchor."""
    start, end = paired_range(pairs)
    for at in range(min(start, pairs[start] if start < end else size)):
        pairs[at] = at
    if start < end:
        for back in range(1, min(pairs.size - end, size - 1 - pairs[end - 1]) + 1):
            pairs[pairs.size - back] = size - back


@kernel
def _log_gap_chance(shift: int, distance: float) -> float:
    """Hypermutation adds or takes whole codons, as a rule; sequencers slip by a base."""
    gap = abs(shift)
    if not gap:
        return 0.0
    somatic = _INDELS_PER_MUTATION * distance * 0.3 * 0.7 ** (gap / 3 - 1) * (1.0 if gap % 3 == 0 else 0.1)
    return math.log(somatic + _SLIPS * 0.2 ** (gap - 1.0))
