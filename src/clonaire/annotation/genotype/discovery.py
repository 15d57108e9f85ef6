"""Finding the V alleles that a subject has and the reference lacks."""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.genotype.naming import name_allele
from clonaire.annotation.genotype.pileup import SITES, WIDTH, Pileup, distances
from clonaire.annotation.genotype.proposals import propose
from clonaire.annotation.genotype.trial import Trial, Verdict
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.germlines.extend import Variant
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.jit import Records, take_records
from clonaire.model.parameters import Mutation
from clonaire.nomenclature.loci import VARIED_JUNCTION

# By locus, what nearly all rearrangements keep of V: up to codon 105, or 109 in antibody light chains.
_SURE_END = ANCHOR + np.where(VARIED_JUNCTION, 6, 18).astype(np.int16)


class NewAllele(NamedTuple):
    variant: Variant
    rearrangements: int  # In the sample, that are closer to it than to any other allele.
    log_bayes_factor: float  # Against the best other explanation.


def find_new_alleles(
    frames: Records, pileup: Pileup, index: Index, reference: Reference, mutation: Mutation
) -> tuple[NewAllele, ...]:
    """`frames` are all reads of the sample, and `pileup` has one for each rearrangement."""
    pileup = _before_junction(pileup, index.v)
    trial, accepted = Trial(frames, pileup, index, mutation), list[Verdict]()
    for bases in sorted(propose(pileup, index.v, mutation), key=trial.mismatches_saved, reverse=True):
        if verdict := trial.judge(bases, accepted):
            accepted.append(verdict)
    # An early one may have been a blend of two later ones.
    for _ in range(len(accepted)):
        if verdict := trial.judge(accepted.pop(0).bases, accepted):
            accepted.append(verdict)
    found = {}
    for bases, rows, evidence in accepted:
        if variant := name_allele(bases, take_records(frames, rows), index.v, reference):
            found[variant.allele.name] = NewAllele(variant, rows.size, evidence)
    return tuple(found[name] for name in sorted(found))


def _before_junction(pileup: Pileup, genes: Records) -> Pileup:
    """Where a listed V ends says little: it may run on into the recombination signal, which no read has."""
    is_sure = _SURE_END[genes.locus[pileup.templates], None] > SITES
    bases = np.where(is_sure, pileup.bases, np.uint8(N))
    return pileup._replace(bases=bases, distances=distances(bases, genes.bases[pileup.templates, :WIDTH]))
