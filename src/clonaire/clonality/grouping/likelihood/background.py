"""How readily unrelated reads of one sample show each V mutation.

Hot spots, selection, a library's recoded framework and alleles that the reference lacks all make strangers
share mutations.
"""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.grouping.likelihood.convergence import KINDS
from clonaire.clonality.grouping.likelihood.libraries import fit_libraries
from clonaire.clonality.grouping.likelihood.profiles import DEPTHS, V_WORDS, base_at
from clonaire.clonality.grouping.likelihood.voters import Voters, pick_voters
from clonaire.kernels.alphabet import RESIDUES, N
from clonaire.kernels.arrays import Bytes, Flags, Floats
from clonaire.kernels.bits import KNOWN
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Records, kernel, record_type, records
from clonaire.model.parameters import JUNCTION_PLACE

_ONE_LINEAGE = 3  # A lineage may have so many votes, if its junctions have come far apart.
_INHERITED = 0.3  # A change that so many strangers show is taken for a part of the allele.
_USUAL_SCATTER, _SCATTER_WEIGHT = 0.2, 200  # The start for `_scatter`, and the squared counts it is worth.

ALLELE = record_type(
    planes=(np.uint64, (3, V_WORDS)),
    telling=(np.uint64, V_WORDS),  # The sites at which a difference counts as a mutation.
    gene=np.int64,
    readiness=(np.float32, (ANCHOR, N)),  # Of each change; the three of an average site add up to 1.
    is_silent=(np.uint8, (ANCHOR, N)),
)


class Priors(NamedTuple):
    """What is expected of a pair of reads before their bases are seen. `priors.py` learns it."""

    depths: Floats = np.zeros((DEPTHS.size + 1, DEPTHS.size + 1))  # Nats for relatives of each two depths.
    alike: Floats = np.zeros(KINDS)  # That two strangers are look-alikes of each kind.
    caution: float = 0.0  # Nats that are taken off all evidence, where look-alikes are common.


class Background(NamedTuple):
    alleles: Records
    junction_mutability: Floats  # Of each 5-mer, against an average site of V.
    libraries: Floats  # From `fit_libraries`.
    priors: Priors = Priors()


class _Votes(NamedTuple):
    """What unrelated reads show at each site of V. Each array is indexed by [allele, site]."""

    seen: Floats  # For each base.
    voters: Floats
    exposure: Floats  # The sum of the voters' mutation rates.
    rate: Floats  # Their mean, as a mutation sees it: each is weighted by itself.


def fit_background(profiles: Records, annotator: Annotator) -> Background:
    """Learn what this subject's strangers look like.

    The profiles must be distinct and weighed, and in an order that has nothing to do with their content.
    """
    genes, mutation = annotator.index.v, annotator.model.mutation
    alleles, used = records(ALLELE, genes.size), np.unique(profiles.v)
    alleles.planes = annotator.index.completed_planes[:, :V_WORDS].transpose(2, 0, 1)
    alleles.gene = np.unique([allele.gene for allele in annotator.reference.v], return_inverse=True)[1]
    alleles.telling, alleles.readiness = alleles.planes[:, KNOWN], 1 / 3

    germlines, mutability = genes.bases[used, :ANCHOR], genes.mutability[used, :ANCHOR]
    average = np.mean(mutability, where=germlines != N)
    modelled = (mutability[:, None] * genes.substitution[used, :, :ANCHOR]).transpose(0, 2, 1) / average
    voters = pick_voters(profiles)
    votes, is_silent = _count_votes(profiles, voters), _silent_changes(germlines)
    is_change = (germlines[..., None] != np.arange(N)) & (germlines[..., None] != N)
    seen = votes.seen * is_change
    is_inherited = seen.max(axis=2) - 1 > _INHERITED * (votes.voters + 4)
    saturation = 1 + 4 / 3 * votes.rate * (mutability / average - 1)
    expected = (average * votes.exposure / saturation)[..., None] * modelled
    for is_kind in (is_silent, ~is_silent):
        is_fitted = is_kind & is_change & ~is_inherited[..., None]
        scatter = _scatter(seen[is_fitted], expected[is_fitted])
        # A pair's own mutation counts once, since a change that is seen at all is likely to be a ready one.
        modelled *= np.where(is_kind, (1 + scatter * np.maximum(seen, 1)) / (1 + scatter * expected), 1)
    alleles.readiness[used], alleles.is_silent[used] = modelled, is_silent
    alleles.telling[used] &= ~np.packbits(is_inherited, axis=1, bitorder="little").view(np.uint64)
    in_junction = mutation.mutability * mutation.places[JUNCTION_PLACE] / average
    return Background(alleles, in_junction.astype(np.float32), fit_libraries(profiles, voters, genes.size))


def _scatter(seen: Floats, expected: Floats) -> float:
    """The variance of the factors by which the model misjudges single changes, beyond that of counting."""
    beyond = np.sum((seen - expected) ** 2 - seen, dtype=float)
    squares = np.sum(expected**2, dtype=float)
    return float((max(beyond, 0) + _USUAL_SCATTER * _SCATTER_WEIGHT) / (squares + _SCATTER_WEIGHT))


def _silent_changes(germlines: Bytes) -> Flags:
    """Tell which changes keep the residue. The result is indexed by [allele, site, new base]."""
    codons = germlines[:, ANCHOR % 3 :].reshape(len(germlines), -1, 1, 1, 3)
    changed = np.where(np.eye(3, dtype=bool)[:, None], np.arange(N)[:, None], codons)
    before, after = (RESIDUES[bases[..., 0], bases[..., 1], bases[..., 2]] for bases in (codons, changed))
    return np.pad((before == after).reshape(len(germlines), -1, N), [(0, 0), (ANCHOR % 3, 0), (0, 0)])


def _count_votes(profiles: Records, voters: Voters) -> _Votes:
    starts = voters.bounds[:-1]
    votes = np.zeros((starts.size, ANCHOR, N + 1), np.float32)
    _vote(profiles, voters, votes)
    rates = profiles.mutated[voters.rows]
    weights, means, squares = (np.add.reduceat(voters.weights * rates**power, starts) for power in range(3))
    firsts, bases = run_bounds(profiles.v[voters.rows[starts]])[:-1], votes[..., :N]
    covered = bases.sum(axis=2)
    return _Votes(
        np.add.reduceat(bases, firsts) - (np.maximum.reduceat(bases, firsts).clip(1, _ONE_LINEAGE) - 1),
        np.add.reduceat(covered, firsts),
        np.add.reduceat(covered * (means / weights)[:, None], firsts),
        (np.add.reduceat(squares, firsts) / np.add.reduceat(means, firsts))[:, None],
    )


@kernel
def _vote(profiles: Records, voters: Voters, votes: Floats) -> None:
    for cell in range(voters.bounds.size - 1):
        for voter in range(voters.bounds[cell], voters.bounds[cell + 1]):
            for site in range(ANCHOR):
                votes[cell, site, base_at(profiles[voters.rows[voter]], site)] += voters.weights[voter]
