"""Runs of V alleles that are nearly alike. What they agree on bounds the fit of all of them at once."""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.layout import GENE_WORDS
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.bits import planes_of

_MOST_LOOSE = 16


class Kin(NamedTuple):
    """Run i has the alleles from bounds[i] to bounds[i + 1]. None spans two loci."""

    bounds: Ints
    planes: Words  # (plane, word, run), known where all its alleles have one base.
    loose: Ints  # (word, run): the other sites at which some of them have a base.


def find_kin(bases: Bytes, loci: Ints) -> Kin:
    """From the alleles' own bases, as [allele, site]."""
    starts, is_loose = [0], np.zeros(bases.shape[1], np.bool_)
    for allele in range(1, len(bases)):
        is_loose |= bases[allele] != bases[allele - 1]
        if loci[allele] != loci[allele - 1] or np.count_nonzero(is_loose) > _MOST_LOOSE:
            starts.append(allele)
            is_loose[:] = False
    differs = np.minimum.reduceat(bases, starts) != np.maximum.reduceat(bases, starts)
    return Kin(
        np.array([*starts, len(bases)]),
        np.ascontiguousarray(planes_of(np.where(differs, N, bases[starts])).transpose(0, 2, 1)),
        np.ascontiguousarray(differs.reshape(-1, GENE_WORDS, 64).sum(axis=2).T),
    )
