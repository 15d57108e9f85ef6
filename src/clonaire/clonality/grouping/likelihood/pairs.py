"""The evidence that two profiles are of one lineage: log P(both | related) - log P(both | strangers).

Relatives share a trunk of mutations, and then each has a branch of its own. The trunk's length is summed
over a grid. V tells how long it is; the junctions must then differ no more than the branches explain.
docs/model.md has the equations, under "The evidence for a pair".
"""

import math

import numpy as np

from clonaire.clonality.grouping.likelihood.background import Background
from clonaire.clonality.grouping.likelihood.convergence import HELD, KINDS, LOOK_ALIKES, weigh_look_alikes
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, align_junctions
from clonaire.clonality.grouping.likelihood.junctions import GRID, SIDES, add_junction_odds
from clonaire.clonality.grouping.likelihood.libraries import raise_odds
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, base_at, differences, has_v
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.bits import KNOWN, ONE, lowest_bit, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.runtime.executors import Workers
from clonaire.runtime.shelf import Take, take_distinct

# The trunk, as a share of the mutations of the less mutated of the two, and its prior.
TRUNKS = np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1])
_TRUNK_PRIOR = np.array([0.25, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.15])
_SELECTED_TRUNKS = 4  # Selection alone gives strangers no more in common than the first so many.
_REPLACING = 0.75  # The share of mutations that change a residue.
_SHORTEST_BRANCH = 0.003  # Sequencing errors, and a mutation that V happened to escape.
_CHIMERAS = 0.003  # The share of reads whose V comes from another molecule than their junction.
_CALL_DIFFERENCE = 0.5  # Nats for each base between two alleles that are known as calls alone.
_TEMPER = 0.3  # The power of the odds of look-alikes. At 1 they would explain true relatives away too.
_PAIRS = (1 << 13, 1 << 17)  # The fewest and the most in one task.

# The odds of a pair under each explanation, against two independent reads.
TERMS = record_type(
    related=(np.float64, GRID),  # For each trunk.
    v_alone=(np.float64, GRID),  # Only their Vs are related, as in a chimera.
    alike=(np.float64, KINDS),  # They are strangers that came out alike.
)


def evidence_in_tasks(
    pairs: Ints, least: Floats, take: Take, background: Background, ceiling: float, workers: Workers
) -> Floats:
    """`pair_evidence` of the places in each column of `pairs`, shared out."""
    tasks = ((pairs[:, own], least[own]) for own in workers.slices(least.size, *_PAIRS))
    return np.concatenate(list(workers.map(_evidence_at, tasks, take, background, ceiling)))


def _evidence_at(task: tuple[Ints, Floats], take: Take, background: Background, ceiling: float) -> Floats:
    profiles, (firsts, seconds) = take_distinct(take, task[0])
    return pair_evidence((firsts, seconds), profiles, background, ceiling, task[1])


def pair_evidence(
    pairs: tuple[Ints, Ints],
    profiles: Records,
    background: Background,
    ceiling: float,
    least: Floats | float = -math.inf,
) -> Floats:
    """The evidence, in nats, for each pair of weighed profiles of one locus.

    A chimera has all the V mutations of a lineage that it is no part of. So what V can add levels off at
    `ceiling`, which the caller sets a little short of what it takes to join: the junction has to agree.
    A figure below `least` may be too high.
    """
    priors, terms = background.priors, pair_terms(pairs, profiles, background, with_alike=False)
    others, depths = odds_of_others(terms, ceiling), tuple(profiles.depth[rows] for rows in pairs)
    evidence = np.log(terms.related @ _TRUNK_PRIOR / others + 1e-300) + priors.depths[depths] - priors.caution
    if priors.alike.any():
        rows = np.flatnonzero(evidence >= least)
        alike = pair_terms((pairs[0][rows], pairs[1][rows]), profiles, background, with_alike=True).alike
        evidence[rows] -= np.log1p(((alike * priors.alike / others[rows, None]) ** _TEMPER).sum(axis=1))
    return np.asarray(evidence)


def odds_of_others(terms: Records, ceiling: float) -> Floats:
    """The odds of each pair as two independent reads, which are 1, or as a chimera and its V's donor."""
    return np.asarray(1 + terms.v_alone @ _TRUNK_PRIOR / math.exp(ceiling))


def pair_terms(
    pairs: tuple[Ints, Ints], profiles: Records, background: Background, *, with_alike: bool
) -> Records:
    """TERMS for each pair. The look-alikes cost time, and are 0 unless they are asked for."""
    raise_odds(profiles, background.libraries)
    terms = records(TERMS, pairs[0].size)
    scratch = records(ALIGNMENT, 1), records(SIDES, 1), records(LOOK_ALIKES, int(with_alike))
    _weigh_pairs(profiles, *pairs, background.alleles, background.junction_mutability, scratch, terms)
    return terms


@kernel
def _weigh_pairs(
    profiles: Records,
    firsts: Ints,
    seconds: Ints,
    alleles: Records,
    mutability: Floats,
    scratch: tuple[Records, Records, Records],
    terms: Records,
) -> None:
    alignment, sides = scratch[0][0], scratch[1][0]
    for pair in range(firsts.size):
        first, second, own = profiles[firsts[pair]], profiles[seconds[pair]], terms[pair]
        same_v = _weigh_v(first, second, alleles, sides)
        distance = float(sides.branches[0, GRID // 2] + sides.branches[1, GRID // 2])
        gaps = math.exp(align_junctions(first, second, distance, alignment))
        add_junction_odds(first, second, mutability, alignment, sides)
        for trunk in range(GRID):
            own.v_alone[trunk] = same_v * sides.v_odds[trunk]
            own.related[trunk] = gaps * (own.v_alone[trunk] + _CHIMERAS) * sides.junction_odds[trunk]
        if scratch[2].size:
            weigh_look_alikes(first, second, mutability, alignment, sides, scratch[2][0])
            for kind in range(KINDS):
                of_v = same_v * (_selected_odds(sides) if HELD[kind] else 1.0) + _CHIMERAS
                own.alike[kind] = gaps * of_v * math.exp(scratch[2][0].log_odds[kind])


@kernel
def _selected_odds(sides: Record) -> float:
    total = 0.0
    for trunk in range(_SELECTED_TRUNKS):
        total += sides.selected_odds[trunk]
    return total / _SELECTED_TRUNKS


@kernel
def _weigh_v(first: Record, second: Record, alleles: Records, sides: Record) -> float:
    """Weigh the mutations against the allele that fits both best. Return the odds of sharing an allele."""
    as_first, as_second = _same_v(second, first.v, alleles), _same_v(first, second.v, alleles)
    _weigh_mutations(first, second, alleles[first.v if as_first >= as_second else second.v], sides)
    return (math.exp(as_first) + math.exp(as_second)) / 2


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
            sides.is_silent[shared] = allele.is_silent[site, base_at(first, site)]
            shared, same = shared + 1, same & (same - ONE)
    # Where the two have few sites in common, each falls back on its own rate.
    rates = (
        (in_first + 10 * first.mutated) / (sites + 10) + _SHORTEST_BRANCH,
        (in_second + 10 * second.mutated) / (sites + 10) + _SHORTEST_BRANCH,
    )
    mean, product = (rates[0] + rates[1]) / 2, rates[0] * rates[1]
    for grid in range(GRID):
        trunk = TRUNKS[grid] * (min(rates[0], rates[1]) - _SHORTEST_BRANCH)
        one, other = (rates[0] - trunk) / (1 - trunk), (rates[1] - trunk) / (1 - trunk)
        sides.branches[0, grid], sides.branches[1, grid] = one, other
        sides.kept[0, grid], sides.kept[1, grid] = trunk / rates[0], trunk / rates[1]
        twice, inherited = (1 - trunk) * one * other / product, trunk * (1 - one) * (1 - other) / product
        odds = replacing = 1.0
        for mutation in range(shared):
            factor = twice + inherited * (1 / sides.readiness[mutation] + 4 * mean) / (1 + 4 / 3 * mean)
            odds, replacing = odds * factor, replacing * (1.0 if sides.is_silent[mutation] else factor)
        log_odds = (
            (in_first - in_both) * math.log(one / rates[0])
            + (in_second - in_both) * math.log(other / rates[1])
            + (in_both - shared) * math.log(twice + trunk * (one + other) / (2 * product))
            - (sites - in_first - in_second + in_both) * math.log(1 - trunk)
        )
        sides.v_odds[grid] = math.exp(min(log_odds + math.log(odds), 300.0))
        if grid < _SELECTED_TRUNKS:
            sides.selected_odds[grid] = math.exp(min(_REPLACING * log_odds + math.log(replacing), 300.0))
