"""Telling when reads come from another species than the reference.

Many mismatches prove nothing, since hypermutation makes them too. But unrelated rearrangements of one gene
share few mutations, whereas they share all the ways in which their species differs.
"""

import numpy as np
import polars as pl

from clonaire.annotation.genotype.pileup import WIDTH, Pileup, differing
from clonaire.annotation.index import Index
from clonaire.annotation.species.choice import better_germlines
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.jit import Records

_MOST_PAIRS = 1000
_LEAST_PAIRS, _LEAST_ALLELES = 10, 5
_FOREIGN = 0.025  # The share of bases at which two unrelated reads have the same mismatch.
_MOSTLY_SHARED = 0.4  # Of their mismatches.


def misfit_warnings(
    sample: pl.Series, frames: Records, pileup: Pileup, index: Index, reference: Reference
) -> tuple[str, ...]:
    share = _foreign_share(frames, pileup, index)
    return (_warning(share, sample, reference),) if share else ()


def _foreign_share(frames: Records, pileup: Pileup, index: Index) -> float:
    """The share of V bases by which the reads' genes differ from the reference; 0 if the reference fits."""
    anchors = frames.j_anchor[pileup.rows]
    firsts = np.flatnonzero((np.diff(pileup.templates) == 0) & (np.abs(np.diff(anchors)) > 2))
    firsts = firsts[:: 1 + firsts.size // _MOST_PAIRS]
    templates, first, second = pileup.templates[firsts], pileup.bases[firsts], pileup.bases[firsts + 1]
    if firsts.size < _LEAST_PAIRS or np.unique(templates).size < _LEAST_ALLELES:
        return 0.0
    shared = (differing(first, index.v.bases[templates, :WIDTH]) & (first == second)).sum(axis=1)
    fewer = np.minimum(pileup.distances[firsts], pileup.distances[firsts + 1])
    of_bases = np.median(shared / np.maximum(((first | second) < N).sum(axis=1), 1))
    is_foreign = of_bases >= _FOREIGN and np.median(shared / np.maximum(fewer, 1)) >= _MOSTLY_SHARED
    return float(of_bases) if is_foreign else 0.0


def _warning(share: float, sample: pl.Series, reference: Reference) -> str:
    """What is wrong, and the bundled set to use instead if one fits clearly better."""
    cure = (
        f"They fit {best} better: use --germlines {best}."
        if (best := better_germlines(sample, reference))
        else "Make a reference for their species with `clonaire germlines build`."
    )
    return (
        f"The reads fit the germlines '{reference.name}' badly: unrelated reads differ from them in the same "
        f"way at {share:.0%} of V bases, so calls and mutation counts will be wrong. {cure}"
    )
