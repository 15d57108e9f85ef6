"""What grouping needs of a read's posterior: how likely its junction is, and what was there first."""

import math

import numpy as np

from clonaire.annotation.frames import is_gapless
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, J_SIDE, NAIVE_WIDTH, TAIL, V_SIDE
from clonaire.annotation.naive import naive_profile
from clonaire.annotation.paths import BEST, choose
from clonaire.annotation.sides import log_odds, prior_factor
from clonaire.annotation.weigh import Posterior, log_read_odds
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel, record_type

_LEVELS = 7  # A chance is stored in three bits, as a level from 0 to this.
_UNEXPLAINED = math.log(1e-3)  # So many junctions are no more than random bases to the model.
_UNLIKELY_D = 0.03  # Laying out a D is slow, and one below this is lost in the rounding.

SUMMARY = record_type(
    is_weighed=np.bool_,
    v=np.int16,  # The most probable allele.
    v_rarity=np.float32,  # log P(V bases | v) - log P(V bases)
    mutated=np.float32,  # The share of V that is mutated.
    odds=np.float32,  # The log odds of junction and TAIL against random bases, for an unrelated read.
    naive=(np.uint8, NAIVE_WIDTH),  # See `naive_site`.
)


@kernel
def is_plain(frame: Record) -> bool:
    """Whether the frame's window is the junction and a few sure bases of V and J, with no doubtful base."""
    end = frame.j_anchor + 3
    has_v = frame.v_start < ANCHOR and frame.v_gap_end <= ANCHOR <= frame.v_fit_end
    return bool(
        has_v and frame.j_fit_start <= end <= frame.j_gap_start and has_tail(frame) and not frame.has_doubts
    )


@kernel
def has_tail(frame: Record) -> bool:
    """One with a gap is left out: where a sequencer slipped once, it may have again, unseen."""
    start = frame.j_anchor + 3
    return is_gapless(frame.origin[start : min(start + TAIL, frame.j_end)])


@kernel
def summarise_junction(
    frame: Record, index: Index, posterior: Posterior, weighed: tuple[float, float, int], summary: Record
) -> None:
    """For a plain frame, from what `weigh_read` returned."""
    side, (rate, total, entries) = posterior.sides[V_SIDE], weighed
    best = choose(side.posterior[: side.count], BEST)
    gene = index.v[side.alleles[best]]
    rarity = math.log(side.posterior[best] / gene.prior)
    of_v = log_odds(gene, side, side.first, int(np.int64(ANCHOR)), np.float32(rate)) - rarity
    of_j = _log_odds_past_tail(posterior.sides[J_SIDE], index.j, np.float32(rate))
    summary.is_weighed, summary.v, summary.v_rarity = True, side.alleles[best], rarity
    summary.odds = max(log_read_odds(posterior, total) - of_v - of_j, _UNEXPLAINED)
    summary.mutated = rate / (1 + rate * 4 / 3)
    naive_profile(posterior, index, index.loci[frame.locus], total, entries, _UNLIKELY_D)
    chances = posterior.naive[0].chances[ANCHOR - side.start :]
    for at in range(min(NAIVE_WIDTH, frame.j_anchor + 3 - ANCHOR)):
        summary.naive[at] = _squeeze(chances[at], frame.bases[ANCHOR + at])


@kernel
def _log_odds_past_tail(side: Record, genes: Records, rate: np.float32) -> float:
    """What the end of J added to the read's odds. Primers lie there, so it is taken out again."""
    without, tail_end = 0.0, max(ANCHOR - 3 - TAIL, side.first)
    for candidate in range(side.count):
        gene = genes[side.alleles[candidate]]
        gain = prior_factor(gene, side) * math.exp(log_odds(gene, side, side.first, tail_end, rate))
        without += side.posterior[candidate] / gain
    return -math.log(without)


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
