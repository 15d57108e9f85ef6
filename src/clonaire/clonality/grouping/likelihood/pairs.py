"""The evidence that two profiles are of one lineage: log P(both | related) - log P(one) - log P(other).

Relatives share a trunk of mutations, and then each has a branch of its own. The trunk's length is summed
over a grid. V tells how long it is; the junctions must then differ no more than the branches explain.
"""

import math

import numpy as np

from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.grouping.likelihood.background import Background, differences
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, align_junctions
from clonaire.clonality.grouping.likelihood.junctions import GRID, SIDES, add_junction_odds
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, base_at, has_v
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.bits import KNOWN, ONE, lowest_bit, popcount
from clonaire.kernels.jit import Record, Records, kernel, records
from clonaire.runtime.executors import Workers
from clonaire.runtime.shelf import Take, even_cuts, pieces

# The trunk, as a share of the mutations of the less mutated of the two, and its prior.
_TRUNKS = np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1])
_TRUNK_PRIOR = np.array([0.25, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.15])
_SHORTEST_BRANCH = 0.003  # Sequencing errors, and a mutation that V happened to escape.
_CHIMERAS = 0.003  # The share of reads whose V comes from another molecule than their junction.
_CALL_DIFFERENCE = 0.5  # Nats for each base between two alleles that are known as calls alone.
_PAIRS = 8192  # In one task.


def evidence_in_tasks(
    firsts: Ints, seconds: Ints, take: Take, background: Background, ceiling: float, workers: Workers
) -> Floats:
    """`pair_evidence`, shared out."""
    tasks = pieces(
        take, np.column_stack([firsts, seconds]).ravel(), 2 * even_cuts(firsts.size, _PAIRS), workers
    )
    return np.concatenate(list(workers.map(_of_neighbours, tasks, background, ceiling)))


def _of_neighbours(profiles: Records, background: Background, ceiling: float) -> Floats:
    firsts = np.arange(0, profiles.size, 2)
    return pair_evidence((firsts, firsts + 1), profiles, background, ceiling)


def pair_evidence(
    pairs: tuple[Ints, Ints], profiles: Records, background: Background, ceiling: float
) -> Floats:
    """The evidence, in nats, for each pair of weighed profiles of one locus.

    A chimera has all the V mutations of a lineage that it is no part of. So what V can add levels off at
    `ceiling`, which the caller sets a little short of what it takes to join: the junction has to agree.
    """
    evidence, scratch = np.empty(pairs[0].size), (records(ALIGNMENT, 1), records(SIDES, 1))
    _weigh_pairs(profiles, *pairs, background, ceiling, scratch, evidence)
    return evidence


@kernel
def _weigh_pairs(
    profiles: Records,
    firsts: Ints,
    seconds: Ints,
    background: Background,
    ceiling: float,
    scratch: tuple[Records, Records],
    evidence: Floats,
) -> None:
    for pair in range(firsts.size):
        first, second = profiles[firsts[pair]], profiles[seconds[pair]]
        evidence[pair] = _evidence(first, second, background, ceiling, scratch[0][0], scratch[1][0])


@kernel
def _evidence(
    first: Record, second: Record, background: Background, ceiling: float, alignment: Record, sides: Record
) -> float:
    alleles = background.alleles
    as_first, as_second = _same_v(second, first.v, alleles), _same_v(first, second.v, alleles)
    same_v = (math.exp(as_first) + math.exp(as_second)) / 2
    _weigh_mutations(first, second, alleles[first.v if as_first >= as_second else second.v], sides)
    distance = float(sides.branches[0, GRID // 2] + sides.branches[1, GRID // 2])
    gaps = align_junctions(first, second, distance, alignment)
    add_junction_odds(first, second, background.junction_mutability, alignment, sides)
    related = of_v = of_junction = 0.0
    for trunk in range(GRID):
        v, junction = same_v * sides.v_odds[trunk], _TRUNK_PRIOR[trunk] * sides.junction_odds[trunk]
        related, of_v = related + v * junction, of_v + _TRUNK_PRIOR[trunk] * v
        of_junction += junction
    unrelated = 1 + of_v / math.exp(ceiling)
    return gaps + math.log((related + _CHIMERAS * of_junction) / unrelated + 1e-300)


@kernel
def _same_v(profile: Record, v: int, alleles: Records) -> float:
    """log P(a profile's V | another's allele) - log P(its V)."""
    own, other, extra, apart = alleles[profile.v], alleles[v], 0, 0
    for word in range(V_WORDS):
        extra += popcount(differences(profile, other, word)) - popcount(differences(profile, own, word))
        apart += popcount(differences(own, other, word))
    if not has_v(profile):
        return float(profile.v_rarity - _CALL_DIFFERENCE * apart * (own.gene != other.gene))
    return float(profile.v_rarity + max(extra, 0) * math.log(profile.mutated / 3 + _SHORTEST_BRANCH))


@kernel
def _weigh_mutations(first: Record, second: Record, allele: Record, sides: Record) -> None:
    """For each trunk, set the branches and the odds of the V mutations against those of strangers."""
    sites = in_first = in_second = in_both = shared = 0
    for word in range(V_WORDS):
        compared = first.planes[KNOWN, word] & second.planes[KNOWN, word] & allele.telling[word]
        ours, theirs = (
            differences(first, allele, word) & compared,
            differences(second, allele, word) & compared,
        )
        sites, in_both = sites + popcount(compared), in_both + popcount(ours & theirs)
        in_first, in_second = in_first + popcount(ours), in_second + popcount(theirs)
        same = ours & theirs & ~differences(first, second, word)
        while same:
            site = 64 * word + lowest_bit(same)
            sides.readiness[shared] = allele.readiness[site, base_at(first, site)]
            shared, same = shared + 1, same & (same - ONE)
    # Where the two have few sites in common, each falls back on its own rate.
    rates = (
        (in_first + 10 * first.mutated) / (sites + 10) + _SHORTEST_BRANCH,
        (in_second + 10 * second.mutated) / (sites + 10) + _SHORTEST_BRANCH,
    )
    mean, product = (rates[0] + rates[1]) / 2, rates[0] * rates[1]
    for grid in range(GRID):
        trunk = _TRUNKS[grid] * (min(rates[0], rates[1]) - _SHORTEST_BRANCH)
        one, other = (rates[0] - trunk) / (1 - trunk), (rates[1] - trunk) / (1 - trunk)
        sides.branches[0, grid], sides.branches[1, grid] = one, other
        sides.kept[0, grid], sides.kept[1, grid] = trunk / rates[0], trunk / rates[1]
        twice, inherited = (1 - trunk) * one * other / product, trunk * (1 - one) * (1 - other) / product
        odds = 1.0
        for readiness in sides.readiness[: min(shared, ANCHOR)]:
            odds *= twice + inherited * (1 / readiness + 4 * mean) / (1 + 4 / 3 * mean)
        log_odds = (
            (in_first - in_both) * math.log(one / rates[0])
            + (in_second - in_both) * math.log(other / rates[1])
            + (in_both - shared) * math.log(twice + trunk * (one + other) / (2 * product))
            - (sites - in_first - in_second + in_both) * math.log(1 - trunk)
        )
        sides.v_odds[grid] = math.exp(min(log_odds + math.log(odds), 300.0))
