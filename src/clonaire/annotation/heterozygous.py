"""Learning again the genes of which a donor has two alleles, at the sites that tell the two apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records
from clonaire.model.parameters import Model
from clonaire.model.telling_sites import fit_pair

PAIR_READS = 200  # The rearrangements that a gene needs.
_LEAST_SHARE = 0.05  # Of its gene, for an allele to count as one of the two.
_MOST_SITES = 8  # Alleles that differ at more are told apart however mutable one site is.


def refit_pairs(
    frames: Records, paths: Records, unlearned: Index, reference: Reference, model: Model
) -> Model:
    """`unlearned` has the default model, whose 5-mers these very reads have not shaped."""
    usage, site_hits = dict(model.allele_usage), {}
    for alleles, genes, chosen, start, end in (
        (reference.v, unlearned.v, paths.v, paths.v_start, paths.v_end),
        (reference.j, unlearned.j, paths.j, paths.j_start, paths.j_end),
    ):
        is_v = alleles is reference.v
        for pair in _pairs(alleles, chosen):
            germline, rows = genes.bases[pair], np.flatnonzero(np.isin(chosen, pair))[:, None]
            sites = np.flatnonzero((germline[0] != germline[1]) & (germline != N).all(axis=0))
            if not 0 < sites.size <= _MOST_SITES:
                continue
            at = np.clip(
                sites if is_v else frames.j_anchor[rows] + ANCHOR - 1 - sites, start[rows] - 1, end[rows]
            )
            is_covered = (start[rows] <= at) & (at < end[rows])
            bases = np.where(is_covered, frames.bases[rows, at * is_covered], N)
            hits = (genes.mutability[pair][:, None] * genes.substitution[pair])[:, :, sites].swapaxes(1, 2)
            if fitted := fit_pair(bases, paths.rate[rows[:, 0]], germline[:, sites], hits):
                total = sum(usage[alleles[number].name] for number in pair)
                for number, share, own in zip(pair, fitted.shares, fitted.hits, strict=True):
                    usage[alleles[number].name] = float(total * share)
                    site_hits[alleles[number].name] = dict(zip((sites - ANCHOR).tolist(), own, strict=True))
    return replace(model, allele_usage=usage, site_hits=site_hits)


def _pairs(alleles: Sequence[Allele], chosen: Ints) -> Iterator[Ints]:
    """The two alleles of each well-used gene that has just two."""
    reads = np.bincount(chosen, minlength=len(alleles))
    genes = np.unique([allele.gene for allele in alleles], return_inverse=True)[1]
    for gene, total in enumerate(np.bincount(genes, reads)):
        if total >= PAIR_READS:
            used = np.flatnonzero((genes == gene) & (reads >= _LEAST_SHARE * total))
            if used.size == 2:
                yield used
