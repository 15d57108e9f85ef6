"""From the bases that prove a new allele to its whole sequence and its name."""

import numpy as np

from clonaire.annotation.layout import ANCHOR
from clonaire.arrays import Bytes
from clonaire.genotype.pileup import SITES, WIDTH, count_bases, differing, distances
from clonaire.germlines.extend import Variant, substitute
from clonaire.germlines.names import obscurity
from clonaire.germlines.reference import Reference
from clonaire.jit import Records
from clonaire.sequences.alphabet import N, decode


def name_allele(bases: Bytes, carriers: Records, genes: Records, reference: Reference) -> Variant | None:
    """Name it after its nearest relative, which also gives the bases that no read could show."""
    reads, known = carriers.bases[:, :WIDTH], genes.bases[:, :WIDTH]
    bases = _with_end(bases, reads)
    differs = differing(known, bases)
    is_own = (genes.own_start[:, None] <= SITES) & (genes.own_end[:, None] > SITES)
    apart = (
        differs.sum(axis=1) + ((bases < N) & ~is_own).sum(axis=1) / 4
    )  # Whole alleles make better parents.
    apart[(differs & ~is_own).any(axis=1)] = np.inf
    counts = count_bases(reads)
    commonest = np.where(counts.any(axis=0), counts.argmax(axis=0), N).astype(np.uint8)
    parent = min(
        np.flatnonzero(apart == apart.min()).tolist(),
        key=lambda at: (distances(known[at], commonest), -is_own[at].sum(), obscurity(reference.v[at].name)),
    )
    sites = np.flatnonzero(differs[parent])
    if not sites.size or differs[parent].sum() > 2 * differs.sum(axis=1).min():
        return None
    changes = dict(zip(genes.column[parent, sites].tolist(), decode(bases[sites]), strict=True))
    allele, beyond = reference.v[parent], bases[genes.own_end[parent] :]
    return substitute(allele, changes, "" if allele.borrowed_end else decode(beyond).partition("N")[0])


def _with_end(bases: Bytes, reads: Bytes) -> Bytes:
    """Go on into the junction while most of the reads that agree so far clearly agree on one more base."""
    bases = bases.copy()
    for site in range(max(np.flatnonzero(bases < N)[-1] + 1, ANCHOR), WIDTH):
        reads = reads[reads[:, site - 1] == bases[site - 1]]
        counts = np.bincount(reads[:, site], minlength=N)[:N]
        if counts.max() <= counts.sum() / 2 + np.sqrt(counts.sum()):
            break
        bases[site] = counts.argmax()
    return bases
