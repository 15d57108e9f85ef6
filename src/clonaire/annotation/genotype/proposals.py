"""A quick look at all sites for sequences that may be new alleles."""

from collections.abc import Iterator

import numpy as np

from clonaire.annotation.genotype.pileup import LEAST_READS, WIDTH, Pileup, count_bases, differing, groups
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Records
from clonaire.model.parameters import Mutation

# A change is suspect if the log odds that _SHARE of the reads inherited it exceed _ENOUGH. The rival
# explanation is mutation at _HEAT times the expected rate.
_SHARE, _HEAT, _ENOUGH = 0.25, 4.0, 6.0


def propose(pileup: Pileup, genes: Records, mutation: Mutation) -> list[Bytes]:
    """For each base that is too common for a hot spot, the consensus of the reads that have it."""
    found = {}
    for rows, site, base in _suspects(pileup, genes, mutation):
        reads = pileup.bases[rows]
        counts = count_bases(reads[reads[:, site] == base])
        is_seen = counts.sum(axis=0) >= max(LEAST_READS, counts[base, site] // 5)
        # In doubt the template's base stays.
        template = genes.bases[pileup.templates[rows.start], :WIDTH]
        bases = np.where(counts.max(axis=0) > 0.6 * counts.sum(axis=0), counts.argmax(axis=0), template)
        bases = np.where(is_seen, bases, N).astype(np.uint8)
        found[bases.tobytes()] = bases
    return list(found.values())


def _suspects(pileup: Pileup, genes: Records, mutation: Mutation) -> Iterator[tuple[slice, int, int]]:
    """Yield the changes that a fair share of an allele's reads seem to have inherited, by their log odds."""
    is_known = pileup.bases < N
    rates = (pileup.distances - 0.7) / np.maximum(is_known.view(np.uint8).sum(axis=1, dtype=np.int16), 1)
    contexts, places, alleles = genes.context, genes.place, genes.bases
    for template, rows in groups(pileup.templates):
        reads, sites = np.divmod(
            np.flatnonzero(differing(pileup.bases[rows], alleles[template, :WIDTH])), WIDTH
        )
        bases, context = pileup.bases[rows][reads, sites], contexts[template, sites]
        mutability = mutation.mutability[context] * mutation.places[places[template, sites]]
        chance = (
            _HEAT * rates[rows][reads] * np.maximum(mutability * mutation.substitution[context, bases], 0.2)
        )
        chance = np.minimum(chance + pileup.trimmed[template, sites] / 2, 0.5)
        cells = sites * N + bases
        odds = np.bincount(cells, np.log1p(_SHARE / (1 - _SHARE) / chance), WIDTH * N)
        odds = odds + np.log(1 - _SHARE) * is_known[rows].sum(axis=0, dtype=np.int16).repeat(N)
        is_suspect = (odds > _ENOUGH) & (np.bincount(cells, minlength=WIDTH * N) >= LEAST_READS)
        for cell in np.flatnonzero(is_suspect).tolist():
            yield rows, *divmod(cell, N)
