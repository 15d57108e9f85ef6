"""From the bases that prove a new allele to its whole sequence and its name."""

import numpy as np

from clonaire.annotation.genotype.pileup import SITES, WIDTH, count_bases, differing, distances
from clonaire.annotation.layout import ANCHOR
from clonaire.germlines.extend import Variant, substitute
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import N, decode
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Records
from clonaire.nomenclature.loci import HAS_D
from clonaire.nomenclature.names import obscurity


def name_allele(bases: Bytes, carriers: Records, genes: Records, reference: Reference) -> Variant | None:
    """Name it after its nearest relative, which also gives the bases that no read could show."""
    reads, end = carriers.bases[:, :WIDTH], None
    # In a light chain J follows V so closely that its bases would pass for V's.
    if HAS_D[carriers.locus[0]]:
        bases, end = _with_end(bases, reads)
    parent = _choose_parent(bases, reads, genes, reference)
    gene, allele = genes[parent], reference.v[parent]
    sites = np.flatnonzero(differing(gene.bases[:WIDTH], bases))
    if not sites.size or sites[0] < gene.own_start or sites[-1] >= gene.own_end:
        return None
    # Where the parent has an N, the new allele gets the base of its reads.
    is_open = (gene.own_start <= SITES) & (gene.own_end > SITES) & (gene.bases[:WIDTH] == N)
    bases = np.where(is_open, _commonest(reads), bases)
    sites = np.union1d(sites, np.flatnonzero(is_open & (bases < N)))
    changes = dict(zip(gene.column[sites].tolist(), decode(bases[sites]), strict=True))
    if allele.borrowed_end:
        return substitute(allele, changes)
    cut = 0 if end is None else max(int(gene.own_end) - end, 0)
    return substitute(allele, changes, cut=cut, added=_added_bases(bases, gene.own_end))


def _added_bases(bases: Bytes, start: int) -> str:
    """Return the bases past the parent's end, up to any that may be a P nucleotide.

    That is a base which is the complement of the one before it.
    """
    end = start
    while end < WIDTH and bases[end] not in (N, 3 - int(bases[end - 1])):
        end += 1
    return decode(bases[start:end])


def _choose_parent(bases: Bytes, reads: Bytes, genes: Records, reference: Reference) -> int:
    """The nearest allele, where a base that it lacks counts a little. Bases in doubt break ties."""
    known, commonest = genes.bases[:, :WIDTH], _commonest(reads)
    is_own = (genes.own_start[:, None] <= SITES) & (genes.own_end[:, None] > SITES) & (known < N)
    apart = distances(known, bases) + ((bases < N) & ~is_own).sum(axis=1) / 4
    nearest: list[int] = np.flatnonzero(apart == apart.min()).tolist()

    def faults(at: int) -> tuple[object, ...]:
        allele = reference.v[at]
        return distances(known[at], commonest), allele.rare, -is_own[at].sum(), obscurity(allele.name)

    return min(nearest, key=faults)


def _commonest(reads: Bytes) -> Bytes:
    counts = count_bases(reads)
    return np.where(counts.any(axis=0), counts.argmax(axis=0), N).astype(np.uint8)


def _with_end(bases: Bytes, reads: Bytes) -> tuple[Bytes, int | None]:
    """Go on into the junction while most of the reads that agree so far clearly agree on one more base.

    Also return where the allele ends, if the reads then clearly disagree.
    """
    bases = bases.copy()
    for site in range(max(np.flatnonzero(bases < N)[-1] + 1, ANCHOR + 3), WIDTH):
        reads = reads[reads[:, site - 1] == bases[site - 1]]
        counts = np.bincount(reads[:, site], minlength=N)[:N]
        doubt = np.sqrt(counts.sum())
        if counts.max() <= 0.55 * counts.sum() + doubt:
            return bases, site if counts.max() + doubt < 0.45 * counts.sum() else None
        bases[site] = counts.argmax()
    return bases, None
