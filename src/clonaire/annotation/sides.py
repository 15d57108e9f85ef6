"""The V side and the J side of a junction: how well each allele explains the read up to each point.

All weights are odds against random bases; inside the window they are against the bases of an N region,
so that an N region weighs no more than the chance of its length.
"""

import math

import numpy as np

from clonaire.annotation.index import MAX_ALLELES, WINDOW
from clonaire.annotation.layout import GENE_WIDTH
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel, record_type
from clonaire.model.parameters import TRIMS, mutated_share

MAX_CANDIDATES = 256
_BLOCK = 32
_BORROWED = 0.1  # A partial allele is less credible for a read that goes on where the allele is unknown.
_ENDS_WITH_GENE = 10.0  # Reads are often cut to the very end of a gene, and rarely at any other given base.
_TELLING_QUALITY = 7  # A worse base stays unknown, since the sums over D take every base at face value.
_NOISE = (4 / 3 * 10 ** (-np.arange(64) / 10)).astype(np.float32)  # By quality.

SIDE = record_type(
    first=np.int64,  # Where the read starts, along the genes of this side.
    start=np.int64,  # Where the window starts.
    width=np.int64,  # Of the window.
    is_cut=np.bool_,  # Whether the read has nothing before `first`.
    bases=(np.uint8, GENE_WIDTH + WINDOW),
    has_doubts=np.bool_,
    noise=(np.float32, GENE_WIDTH + WINDOW),  # The chance that the sequencer drew a base at random.
    odds=(np.float32, GENE_WIDTH),  # Of each base, for the latest candidate.
    scale=(np.float64, WINDOW),  # Turns odds against a random base into odds against an N base.
    count=np.int64,  # Of candidates.
    alleles=(np.int64, MAX_ALLELES),
    posterior=(np.float64, MAX_ALLELES),
    reach=np.int64,  # No candidate covers more of the window.
    log_scale=np.float64,  # What `ends` and `total` were divided by.
    ends=(np.float64, (MAX_CANDIDATES, WINDOW + 1)),  # A candidate, ending after so many bases of the window.
    total=(np.float64, WINDOW + 1),  # The same over all candidates.
    entering=(np.float64, WINDOW + 1),  # A gene and an N region fill so many bases.
    crossed=(np.float64, WINDOW + 1),  # The other side's gene, N region and D fill all but so many bases.
    facing=(np.float64, WINDOW + 1),  # The other side's gene alone does.
    rest=(np.float64, WINDOW + 1),  # Everything beyond a gene that ends here.
)


@kernel
def site_odds(gene: Record, site: int, base: int, rate: np.float32) -> np.float32:
    """The odds that a germline site gave a base, against a random base: equations 1 and 2 of model.md."""
    one, germline, shares = np.float32(1), gene.bases[site], gene.substitution
    changed = np.float32(mutated_share(rate, gene.mutability[site]))
    # A choice among the four would be compiled to a gather, which is several times slower than this sum.
    share = np.float32(0)
    for other in range(N):
        share += shares[other, site] * np.float32(base == other)
    chance = one - changed if base == germline else changed * share
    return one if (base | germline) & N else np.float32(4) * chance


@kernel
def log_odds(gene: Record, side: Record, start: int, end: int, rate: np.float32) -> float:
    """The log odds that a gene gave a stretch of the read."""
    _fill_odds(gene, side, start, end, rate)
    sites, odds = side.odds[start:end], 1.0
    for site in range(sites.size):
        odds *= float(sites[site])
    return math.log(odds) if odds > 0 else -math.inf


@kernel
def _fill_odds(gene: Record, side: Record, start: int, end: int, rate: np.float32) -> None:
    """The odds of each site of a stretch. They are found in whole blocks, which spares a slow remainder."""
    for site in range(np.uint64(start - start % _BLOCK), np.uint64(end + -end % _BLOCK)):
        side.odds[site] = site_odds(gene, site, side.bases[site], rate)
    for site in range(np.uint64(start), np.uint64(end if side.has_doubts else start)):
        side.odds[site] += side.noise[site] * (np.float32(1) - side.odds[site])


@kernel
def admit_doubts(frame: Record, side: Record, origin: int, step: int) -> None:
    """Let a frame's doubtful bases count as weak evidence, by equation 3. Site i is at origin + step * i."""
    side.has_doubts = frame.has_doubts
    for site in range(side.first, side.start + side.width if frame.has_doubts else 0):
        doubt = frame.doubts[origin + step * site]
        quality, side.noise[site] = (doubt >> 2) - 1, 0
        if quality >= _TELLING_QUALITY:
            side.bases[site], side.noise[site] = doubt & 3, _NOISE[quality]


@kernel
def weigh_side(side: Record, genes: Records, rate: np.float32, hopeless: float) -> None:
    """Fill `ends` and `total` for the candidates, but drop those `hopeless` nats behind before the window."""
    best, scores = -math.inf, side.posterior
    for candidate in range(side.count):
        scores[candidate] = _log_weight_before_window(genes[side.alleles[candidate]], side, rate)
        best = max(best, scores[candidate])
    for at in range(side.width + 1):
        side.total[at] = 0
    kept = side.reach = 0
    for candidate in range(side.count):
        if scores[candidate] > best - hopeless and kept < MAX_CANDIDATES:
            side.alleles[kept] = side.alleles[candidate]
            _weigh_ends(
                genes[side.alleles[kept]], math.exp(scores[candidate] - best), rate, side, side.ends[kept]
            )
            kept += 1
    side.count, side.log_scale = kept, best


@kernel
def _log_weight_before_window(gene: Record, side: Record, rate: np.float32) -> float:
    if gene.end < side.start or min(gene.own_end, side.start) <= max(gene.own_start, side.first):
        return -math.inf
    prior = gene.prior * prior_factor(gene, side)
    return math.log(prior) + log_odds(gene, side, side.first, side.start, rate)


@kernel
def prior_factor(gene: Record, side: Record) -> float:
    """What it says of an allele that the read ends where it does."""
    if max(side.first, gene.start) < gene.own_start or gene.own_end < gene.end:
        return _BORROWED
    return _ENDS_WITH_GENE if side.is_cut and side.first == gene.start else 1.0


@kernel
def _weigh_ends(gene: Record, weight: float, rate: np.float32, side: Record, ends: Floats) -> None:
    covered = min(gene.end - side.start, side.width)
    _fill_odds(gene, side, side.start, side.start + covered, rate)
    odds = side.odds[side.start :]
    for at in range(side.width + 1):
        ends[at] = 0
    for at in range(covered + 1):
        ends[at] = weight * gene.trim[np.uint64(min(gene.end - side.start - at, TRIMS - 1))]
        side.total[at] += ends[at]
        if at < covered:
            weight *= float(odds[at]) * side.scale[at]
    side.reach = max(side.reach, covered)


@kernel
def dot(first: Floats, second: Floats) -> float:
    """Return the dot product over the length of `first`. The other array may be longer."""
    total = 0.0
    for at in range(first.size):
        total += first[at] * second[at]
    return total
