"""How well two junctions fit strangers that came out alike. This is equation 11 of docs/model.md.

Such strangers used the same genes, cut at the same places, but drew their N regions apart. Selection may
then have favoured the same residues in both. It cannot see silent bases, so those agree only by chance.
"""

import math

import numpy as np

from clonaire.annotation.junction_summary import naive_site
from clonaire.annotation.layout import TAIL
from clonaire.clonality.grouping.likelihood.junctions import (
    changed_share,
    junction_context,
    odds_to_beat,
    trust_in,
)
from clonaire.kernels.alphabet import RESIDUES, N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, kernel, record_type

# The kinds of look-alike, by the share of the junction's residues that selection holds equal.
HELD = np.array([0, 0.5, 0.8])
KINDS = HELD.size
_FASTER = 1.3  # A junction under selection changes faster than its V tells.

_RESIDUES = RESIDUES[:N, :N, :N].ravel()
_SYNONYMS = np.argsort(_RESIDUES[:, None] != _RESIDUES, axis=1, kind="stable")[:, :6].copy()
_SYNONYM_COUNTS = (_RESIDUES[:, None] == _RESIDUES).sum(axis=1)

# Scratch space for one pair.
LOOK_ALIKES = record_type(
    free=(np.float64, (3, N)),  # The chance of each base at the places of a codon, before selection.
    running=(np.float64, KINDS),
    log_odds=(np.float64, KINDS),
)


@kernel
def weigh_look_alikes(
    first: Record, second: Record, mutability: Floats, alignment: Record, sides: Record, found: Record
) -> None:
    """Set `log_odds` of each kind against independent junctions, after `add_junction_odds`."""
    for kind in range(KINDS):
        found.log_odds[kind] = 0
    for side in range(2):
        source, target = (second, first) if side else (first, second)
        _predict(source, side, _FASTER * sides.branches[1 - side, 0], mutability, alignment, found)
        for kind in range(KINDS):
            log_odds = math.log(found.running[kind] + 1e-300) - odds_to_beat(source, target)
            found.log_odds[kind] += trust_in(source, target) * log_odds


@kernel
def _predict(
    profile: Record, side: int, share: float, mutability: Floats, alignment: Record, found: Record
) -> None:
    """Set `running` to the odds of the other's bases, given this profile, against random bases."""
    bases, facing = alignment.bases[side], alignment.facing[side]
    for kind in range(KINDS):
        found.running[kind] = 1
    free, context = 1.0, (bases[0] & 3) << 2 | bases[1] & 3
    ours = theirs = known = 0
    for at in range(profile.length):
        context, place = junction_context(context, bases, at, profile.length), at % 3
        known *= place > 0
        if (bases[at] | facing[at]) & N:
            continue
        forth = changed_share(share, mutability[context] if context else 1)
        _fill_free(profile, at, bases[at], forth, found.free[place])
        free *= 4 * found.free[place, facing[at]]
        ours, theirs, known = (ours << 2 | bases[at]) & 63, (theirs << 2 | facing[at]) & 63, known + 1
        if known == 3 and at < profile.length - TAIL:
            gain = 1 / _residue_chance(ours, found) if _RESIDUES[ours] == _RESIDUES[theirs] else 0.0
            for kind in range(KINDS):
                found.running[kind] *= 1 + HELD[kind] * (gain - 1)
    for kind in range(KINDS):
        found.running[kind] *= free


@kernel
def _fill_free(profile: Record, at: int, own: int, forth: float, chances: Floats) -> None:
    """A gene's base, mutated with the chance `forth`, or any base in an N region."""
    germline, mutated, inserted = naive_site(profile, at)
    for base in range(N):
        chances[base] = inserted / 4 + (1 - inserted - mutated) * _step(own, base, forth)
        chances[base] += mutated * _step(germline, base, forth)


@kernel
def _step(before: int, after: int, forth: float) -> float:
    """Transitions, which flip the high bit, are half of all changes."""
    return 1 - forth if before == after else forth * (0.5 if before ^ after == 2 else 0.25)


@kernel
def _residue_chance(codon: int, found: Record) -> float:
    chance = 0.0
    for number in range(_SYNONYM_COUNTS[codon]):
        synonym = _SYNONYMS[codon, number]
        chance += found.free[0, synonym >> 4] * found.free[1, synonym >> 2 & 3] * found.free[2, synonym & 3]
    return chance
