"""Mutation at the sites that tell a donor's two alleles of a gene apart.

Selection makes some sites far more mutable than their 5-mer. At most sites that harms no call. Here it
decides which allele a read with a third base gets, and EM from the 5-mer would only confirm its first guess.
"""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats

_STRENGTH = 0.4  # Mutations that the prior of a substitution is worth: next to nothing.
_EVEN_READS = 10.0  # For each allele, since two chromosomes are used about equally.
_VARIED = 0.35  # The allele that mutates is the one that thins out as reads mutate, so rates must vary.
_MISFIT = 8.0  # Nats by which a site's own rates must beat the 5-mer's.


class Pair(NamedTuple):
    shares: Floats  # (2,)
    hits: Floats  # [allele, site, new base]: mutability times substitution.


def fit_pair(bases: Bytes, rates: Floats, germline: Bytes, hits: Floats) -> Pair | None:
    """From bases[read, site] and germline[allele, site]. None if the 5-mers' `hits` explain the reads."""
    if rates.std() < _VARIED * rates.mean():
        return None
    is_change = germline[:, :, None] != np.arange(4)
    seen = (bases[:, :, None] == np.arange(4)).astype(float)
    exposure, flat = seen.sum(axis=2) * rates[:, None], is_change * 0.5

    def fit(pair: Pair, *, is_free: bool) -> tuple[float, Pair]:
        for _ in range(40 if is_free else 10):
            damping = 1 + 4 / 3 * exposure * pair.hits.sum(axis=2)[:, None]
            changed = exposure * np.einsum("asb,rsb->ars", pair.hits, seen) / damping
            kept = 1 - exposure * pair.hits.sum(axis=2)[:, None] / damping
            weights = pair.shares[:, None] * np.where(changed > 0, changed, kept).prod(axis=2)
            votes = weights / weights.sum(axis=0)
            observed, expected = (
                np.einsum("ar,rsb->asb", votes, seen),
                np.einsum("ar,ars->as", votes, exposure / damping),
            )
            free = flat * (observed + _STRENGTH) / (expected[:, :, None] * flat + _STRENGTH)
            reads = votes.sum(axis=1) + _EVEN_READS
            pair = Pair(reads / reads.sum(), free if is_free else pair.hits)
        return float(np.log(weights.sum(axis=0)).sum()), pair

    even = np.full(2, 0.5)
    free, pair = fit(Pair(even, flat), is_free=True)
    given, _ = fit(Pair(even, hits * is_change), is_free=False)
    return pair if free - given > _MISFIT + 3 * germline.shape[1] else None
