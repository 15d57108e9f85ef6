"""V genes that the reference lacks, as the consensus of unrelated reads that differ from it alike.

A missing gene's own substitutions look like mutations in any one read, and no point on the tree has them.
"""

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.genotype.pileup import (
    WIDTH,
    Pileup,
    count_bases,
    differing,
    distances,
    groups,
    pile_up,
)
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import Records
from clonaire.nomenclature.names import family_of

_LEAST_CARRIERS, _LEAST_LENGTHS = (
    8,
    4,
)  # Lengths of junction, so that a lineage or two cannot pass for a gene.
_LEAST_DISTANCE = 4
_MAJORITY = 0.6


def find_strangers(frames: Records, annotator: Annotator) -> dict[int, Bytes]:
    """For each V allele that stands in for a missing gene, that gene's bases; N where they are unclear."""
    genes = annotator.index.v
    pileup = pile_up(frames, np.arange(frames.size), annotator.index, annotator.model, with_gaps=True)
    names = [allele.gene for allele in annotator.reference.v]
    strangers: dict[int, Bytes] = {}
    # The reads of a distant gene scatter over a whole family.
    for labels in ([family_of(name) or name for name in names], names):
        kinds = np.unique(labels, return_inverse=True)[1] * genes.size + genes.shape_id
        strangers |= _search(frames, pileup, genes.bases[:, :WIDTH], kinds)
    return strangers


def _search(frames: Records, pileup: Pileup, known: Bytes, kinds: Ints) -> dict[int, Bytes]:
    """Look for one missing gene among the reads of each kind of allele."""
    order = np.argsort(kinds[pileup.templates], kind="stable")
    strangers: dict[int, Bytes] = {}
    for kind, rows in groups(kinds[pileup.templates[order]]):
        reads = order[rows]
        bases, alleles = pileup.bases[reads], known[pileup.templates[reads]]
        consensus, carriers = _shared_differences(bases, differing(bases, alleles), pileup.distances[reads])
        lengths = np.unique(frames.j_anchor[pileup.rows[reads[carriers]]])
        if carriers.sum() < _LEAST_CARRIERS or lengths.size < _LEAST_LENGTHS:
            continue
        if distances(known, consensus).min() >= _LEAST_DISTANCE:
            strangers |= dict.fromkeys(np.flatnonzero(kinds == kind).tolist(), consensus)
    return strangers


def _shared_differences(bases: Bytes, differs: Flags, from_allele: Ints) -> tuple[Bytes, Flags]:
    """The consensus of the reads that share most differences, and the reads that it fits better."""
    reads, sites = np.nonzero(differs)
    cells = sites * N + bases[reads, sites]
    sharing = np.bincount(reads, np.bincount(cells, minlength=1)[cells], len(bases)) / (from_allele + 5)
    carriers = sharing >= np.sort(sharing)[-min(max(len(bases) // 8, _LEAST_CARRIERS), len(bases))]
    for _ in range(3):
        counts = count_bases(bases[carriers])
        most, seen = counts.max(axis=0), counts.sum(axis=0)
        is_clear = (most > _MAJORITY * seen + 0.5 * np.sqrt(seen)) & (2 * seen > carriers.sum())
        consensus = np.where(is_clear, counts.argmax(axis=0), N).astype(np.uint8)
        is_known = (consensus < N) & differs
        carriers = distances(bases, consensus) + _LEAST_DISTANCE / 2 <= is_known.sum(axis=1)
        if carriers.sum() < _LEAST_CARRIERS:
            break
    return consensus, carriers
