"""What the annotation model says of each profile on its own: how likely it is, and what was there first."""

import math

import numpy as np

from clonaire.annotation.index import WINDOW, Index
from clonaire.annotation.layout import ANCHOR, FRAME, FRAME_WIDTH, V_SIDE
from clonaire.annotation.naive import naive_profile
from clonaire.annotation.sides import log_odds
from clonaire.annotation.weigh import Posterior, log_read_odds, new_posterior, weigh_read
from clonaire.clonality.grouping.likelihood.profiles import DEPTHS, NAIVE_WIDTH, TAIL, base_at, has_v
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel, records

# The model starts its count of mutations at one half. Shown so many germline bases in place of a V that is
# known by its call alone, it thus takes the read to be as mutated as a typical memory cell.
_STAND_IN = 10
_LEVELS = 7  # A chance is stored in three bits, as a level from 0 to this.
_UNEXPLAINED = math.log(1e-3)  # So many junctions are no more than random bases to the model.
_UNLIKELY_D = 0.03  # Laying out a D is slow, and one below this is lost in the rounding.


def weigh(profiles: Records, index: Index) -> Records:
    """Complete the profiles in place, and return them."""
    posterior = new_posterior(index, keeps_states=True)
    _weigh(profiles, index, records(FRAME, 1), posterior, np.zeros((WINDOW, N + 1)))
    profiles.depth = np.searchsorted(DEPTHS, profiles.mutated)
    return profiles


@kernel
def _weigh(profiles: Records, index: Index, frames: Records, posterior: Posterior, naive: Floats) -> None:
    frame, side = frames[0], posterior.sides[V_SIDE]
    for row in range(profiles.size):
        profile = profiles[row]
        _lay(profile, index.v[profile.v], frame)
        rate, total, entries = weigh_read(frame, index, posterior)
        best = 0
        for candidate in range(side.count):
            best = candidate if side.posterior[candidate] > side.posterior[best] else best
        gene = index.v[side.alleles[best]]
        rarity = math.log(side.posterior[best] / gene.prior)
        of_v = log_odds(gene, side, side.first, side.start, np.float32(rate))
        profile.odds = max(log_read_odds(posterior, total) - of_v + rarity, _UNEXPLAINED)
        profile.mutated = rate / (1 + rate * 4 / 3)
        if has_v(profile):
            profile.v, profile.v_rarity = side.alleles[best], rarity
        weights = posterior.sweeps.weights[0].entries
        for entry in range(entries):
            weights[entry] *= weights[entry] > _UNLIKELY_D
        naive_profile(posterior, index, total, entries, naive)
        for at in range(NAIVE_WIDTH):
            profile.naive[at] = _squeeze(naive[at], frame.bases[ANCHOR + at]) if at < side.width else 0


@kernel
def _lay(profile: Record, gene: Record, frame: Record) -> None:
    """A frame whose window is just the junction."""
    end = ANCHOR + profile.length
    for site in range(FRAME_WIDTH):
        frame.bases[site] = N
    for site in range(end):
        frame.bases[site] = base_at(profile, site)
    if not has_v(profile):
        for site in range(ANCHOR - _STAND_IN, ANCHOR):
            frame.bases[site] = gene.bases[site]
    frame.v_start = 0
    while frame.v_start < ANCHOR - 1 and frame.bases[frame.v_start] == N:
        frame.v_start += 1
    frame.locus, frame.template = profile.locus, profile.v
    frame.v_gap_end = frame.v_fit_end = ANCHOR
    frame.j_anchor = end - TAIL - 3
    frame.j_gap_start = frame.j_fit_start = end - TAIL
    frame.j_end, frame.end = end, end + 1


@kernel
def _squeeze(chances: Floats, base: int) -> int:
    """One byte for one site. Small chances of a mutation matter, so their square root is what is rounded."""
    other, mutated = int(base == 0), 0.0
    for germline in range(N):
        if germline != base:
            mutated += chances[germline]
            other = germline if chances[germline] > chances[other] else other
    levels = int(_LEVELS * math.sqrt(min(mutated, 1.0)) + 0.5), int(_LEVELS * chances[N] + 0.5)
    return other | levels[0] << 2 | levels[1] << 5


@kernel
def naive_site(profile: Record, at: int) -> tuple[int, np.float32, np.float32]:
    """A junction site's likeliest other base, the chance that it mutated, and that it is of an N region."""
    if at >= NAIVE_WIDTH:
        return 0, np.float32(0), np.float32(0.5 * (at < profile.length - TAIL))
    byte = profile.naive[at]
    mutated = np.float32((byte >> 2 & _LEVELS) ** 2 * (1 / _LEVELS**2))
    return byte & 3, mutated, min(np.float32((byte >> 5) * (1 / _LEVELS)), np.float32(1) - mutated)
