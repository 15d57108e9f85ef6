"""How readily unrelated reads of one sample show each V mutation.

Hot spots, selection and alleles that the reference lacks all make strangers share mutations. Reads whose
junctions differ in length are nearly always strangers, so each length of each allele gets one vote, however
large its lineages are, and the length that shows a mutation most is left out.
"""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, base_at
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.bits import HIGH, KNOWN, LOW
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.model.parameters import JUNCTION_PLACE

_VOTERS = 200  # Reads of one length that are looked at.
_INHERITED = 0.3  # A change that so many strangers show is taken for a part of the allele.

ALLELE = record_type(
    planes=(np.uint64, (3, V_WORDS)),
    telling=(np.uint64, V_WORDS),  # The sites at which a difference counts as a mutation.
    gene=np.int64,
    readiness=(np.float32, (ANCHOR, N)),  # Of each change; the three of an average site add up to 1.
)


class Background(NamedTuple):
    alleles: Records
    junction_mutability: Floats  # Of each 5-mer, against an average site of V.


def fit_background(profiles: Records, annotator: Annotator) -> Background:
    """From distinct, weighed profiles in an order that has nothing to do with their content."""
    genes, mutation = annotator.index.v, annotator.model.mutation
    alleles, used = records(ALLELE, genes.size), np.unique(profiles.v)
    alleles.planes = annotator.index.completed_planes[:, :V_WORDS].transpose(2, 0, 1)
    alleles.gene = np.unique([allele.gene for allele in annotator.reference.v], return_inverse=True)[1]
    alleles.telling, alleles.readiness = alleles.planes[:, KNOWN], 1 / 3

    germlines, mutability = genes.bases[used, :ANCHOR], genes.mutability[used, :ANCHOR]
    average = np.mean(mutability, where=germlines != N)
    modelled = (mutability[:, None] * genes.substitution[used, :, :ANCHOR]).transpose(0, 2, 1) / average
    seen, voters, exposure = _count_changes(profiles, used)
    is_change = (germlines[..., None] != np.arange(N)) & (germlines[..., None] != N)
    seen *= is_change
    excess = np.maximum((seen + 0.5) / (exposure[..., None] * modelled + 0.5), 1)
    alleles.readiness[used] = modelled * excess
    is_inherited = seen.max(axis=2) > _INHERITED * (voters + 4)
    alleles.telling[used] &= ~np.packbits(is_inherited, axis=1, bitorder="little").view(np.uint64)
    in_junction = mutation.mutability * mutation.places[JUNCTION_PLACE] / average
    return Background(alleles, in_junction.astype(np.float32))


def _count_changes(profiles: Records, used: Ints) -> tuple[Floats, Floats, Floats]:
    """By allele and site: the votes for each base, the voters, and the sum of their mutation rates."""
    cells = np.searchsorted(used, profiles.v) << 16 | profiles.length
    order = np.argsort(cells, kind="stable")
    bounds = run_bounds(cells[order])
    owners, votes = cells[order[bounds[:-1]]] >> 16, np.zeros((bounds.size - 1, ANCHOR, N + 1), np.float32)
    _vote(profiles, order, bounds, votes)
    rates = np.add.reduceat(profiles.mutated[order], bounds[:-1]) / np.diff(bounds)
    firsts, bases, covered = run_bounds(owners)[:-1], votes[..., :N], 1 - votes[..., N]
    seen = np.add.reduceat(bases, firsts) - np.maximum.reduceat(bases, firsts)
    return seen, np.add.reduceat(covered, firsts), np.add.reduceat(covered * rates[:, None], firsts)


@kernel
def _vote(profiles: Records, order: Ints, bounds: Ints, votes: Floats) -> None:
    for cell in range(bounds.size - 1):
        voters = order[bounds[cell] : min(bounds[cell + 1], bounds[cell] + _VOTERS)]
        for row in voters:
            for site in range(ANCHOR):
                votes[cell, site, base_at(profiles[row], site)] += 1 / voters.size


@kernel
def differences(first: Record, second: Record, word: int) -> np.uint64:
    """The sites of one word at which two profiles or alleles have different known bases."""
    ours, theirs = first.planes, second.planes
    differing = ours[HIGH, word] ^ theirs[HIGH, word] | ours[LOW, word] ^ theirs[LOW, word]
    return np.uint64(differing & ours[KNOWN, word] & theirs[KNOWN, word])
