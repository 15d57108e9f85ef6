"""Which variants are misread copies of a commoner one.

Each variant is weighed both ways. As a misreading, its copies must be few enough for the copies of the
other variant and the qualities of the differing bases. As a clonotype, it must have arisen by itself, which
is likely only for a junction with few untemplated bases in a large repertoire.
"""

import math
from itertools import combinations

import numpy as np

from clonaire.annotation.frames import count_differences
from clonaire.annotation.index import Index
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.clonality.clonotypes.variants import EDGES, Variants, error_rate
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats, Ints, Words
from clonaire.kernels.bits import popcount
from clonaire.kernels.components import flatten, run_bounds
from clonaire.kernels.jit import Record, Records, kernel, record_type, records, take_records

MOST_ERRORS = 3  # In one read's junction and genes.
# Junctions are dealt out base by base into so many parts. Neighbours agree in at least two of them.
_PARTS = MOST_ERRORS + 2
_MIXERS = np.random.PCG64(1).random_raw(64)
_TWO_BITS = 32  # So many bases fit a word.

# The chance that two genes are joined with some given trims and number of untemplated bases.
_ONE_JOIN = 0.01
_CAUTION = 3  # Losing a true clonotype is so many times worse than keeping a false one.
# The least chance that we grant a true neighbour at one base, and what each further base multiplies it by.
_ANY_NEIGHBOUR, _FURTHER = 1e-4, 1e-3
_CLUMPING = 2.0  # The shape of a negative binomial: an error early in a PCR comes in many copies.

_SEARCH = record_type(
    middle=np.uint64,  # The middle bases, by which most strangers are told at once.
    chance=np.float64,  # That the repertoire has this very rearrangement by itself.
    parent=np.int64,
    differences=np.int64,  # From the parent.
    log_odds=np.float64,  # That it is the parent misread.
)


def true_variants(variants: Variants, index: Index) -> Ints:
    """For each variant, the one that it is a misreading of, or else itself."""
    table = variants.table
    order = np.lexsort((table.untemplated, -table.copies, table.unread))  # A parent comes first.
    ranked = variants._replace(table=take_records(table, order))
    search, parts = records(_SEARCH, table.size), np.zeros((_PARTS, table.size), np.uint64)
    search.chance, search.parent = _chances(ranked.table), np.arange(table.size)
    search.differences = MOST_ERRORS
    _summarise(ranked, _MIXERS, parts, search)
    errors = error_rate(variants, index)
    for first, second in combinations(parts, 2):
        keys = first + second
        rows = np.argsort(keys)
        _find_parents(rows, run_bounds(keys[rows]), ranked, (index.v, index.j), errors, search)
    roots = search.parent.copy()
    flatten(roots)
    return np.asarray(order[roots][np.argsort(order)])


def _chances(table: Records) -> Floats:
    """How many clonotypes with each variant's genes the sample has, times the chance of its junction."""
    with_gene = (_sizes(table.locus << 32 | table.genes[:, side]) for side in (V_SIDE, J_SIDE))
    with_both = next(with_gene) * next(with_gene) / _sizes(table.locus)
    return np.asarray(np.minimum(_CAUTION * with_both * _ONE_JOIN * 0.25**table.untemplated, 0.5))


def _sizes(groups: Ints) -> Ints:
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return sizes[numbers]


@kernel
def _summarise(variants: Variants, mixers: Words, parts: Words, search: Records) -> None:
    for row in range(search.size):
        variant = variants.table[row]
        bases = variants.bases[variant.start : variant.start + variant.length]
        parts[:, row] = np.uint64(variant.length << 8 | variant.locus) * mixers[0]
        for at in range(bases.size):
            parts[at % _PARTS, row] += np.uint64(bases[at]) * mixers[1 + at % (mixers.size - 1)]
        for base in bases[max(bases.size - _TWO_BITS, 0) // 2 :][:_TWO_BITS]:
            search[row].middle = search[row].middle << np.uint64(2) | np.uint64(base & 3)


@kernel
def _find_parents(
    rows: Ints,
    bounds: Ints,
    variants: Variants,
    genes: tuple[Records, Records],
    errors: float,
    search: Records,
) -> None:
    """Within each run of rows, try every variant as the parent of every later one."""
    for run in range(bounds.size - 1):
        for one in range(bounds[run], bounds[run + 1]):
            for other in range(bounds[run], one):
                parent, child = min(rows[one], rows[other]), max(rows[one], rows[other])
                found, changed = search[child], search[child].middle ^ search[parent].middle
                if (
                    popcount((changed | changed >> np.uint64(1)) & np.uint64(0x5555555555555555))
                    <= MOST_ERRORS
                ):
                    _try_parent(parent, child, variants, genes, errors, found)


@kernel
def _try_parent(
    parent: int, child: int, variants: Variants, genes: tuple[Records, Records], errors: float, found: Record
) -> None:
    """Of the parents that explain a variant, it takes the closest, and of those the likeliest."""
    ours, theirs = variants.table[child], variants.table[parent]
    if ours.length != theirs.length or ours.locus != theirs.locus:
        return
    differences, expected = 0, theirs.copies
    for at in range(ours.length):
        base = variants.bases[ours.start + at]
        if base != variants.bases[theirs.start + at] and base != N:
            differences += 1
            if differences > found.differences:
                return
            expected *= max(errors, 10 ** (-variants.qualities[ours.start + at] / 10)) / 3
    outside = _apart(ours, theirs, V_SIDE, genes[V_SIDE]) + _apart(ours, theirs, J_SIDE, genes[J_SIDE])
    differences += outside
    if differences > found.differences:
        return
    log_odds = math.log1p(theirs.copies)  # Nothing tells the two apart.
    if differences:
        chance = max(found.chance, _ANY_NEIGHBOUR * _FURTHER ** (differences - 1))
        log_odds = _log_odds(ours.copies, expected * (errors / 3) ** outside, chance)
    is_better = differences < found.differences or (log_odds, -parent) > (found.log_odds, -found.parent)
    if log_odds > 0 and is_better:
        found.parent, found.differences, found.log_odds = parent, differences, log_odds


@kernel
def _apart(ours: Record, theirs: Record, side: int, genes: Records) -> int:
    """The errors outside the junction that it takes to call the wrong gene, as far as both were read."""
    if ours.genes[side] == theirs.genes[side]:
        return 0
    if min(ours.alleles[side], theirs.alleles[side]) < 0:
        return MOST_ERRORS + 1
    first = max(EDGES[side] - min(ours.covered[side], theirs.covered[side]), 0)
    one, other = genes[ours.alleles[side]].bases, genes[theirs.alleles[side]].bases
    return count_differences(one[first : EDGES[side]], other[first : EDGES[side]])[0]


@kernel
def _log_odds(copies: float, expected: float, chance: float) -> float:
    """That errors gave so many copies, against a clonotype, whose sizes fall off as a power law."""
    as_clonotype = math.log(chance / (copies * (copies + 1)))
    if copies <= expected:
        return -as_clonotype
    ways = math.lgamma(copies + _CLUMPING) - math.lgamma(_CLUMPING) - math.lgamma(copies + 1)
    share = expected / (expected + _CLUMPING)
    return ways + copies * math.log(share) + _CLUMPING * math.log1p(-share) - as_clonotype
