"""How much better reads fit one set of germlines than another."""

from functools import cache
from typing import NamedTuple

import numpy as np

from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import ANCHOR, FOUND, NO_J
from clonaire.annotation.locate import locate
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import Packed

# Some mutations happen to give the base of another species, so a much mutated read must save this share.
_BEYOND_CHANCE = 0.25


class Fit(NamedTuple):
    """How well each read's V fits a set, up to the end of its Cys. A read without a V has no aligned base."""

    aligned: Floats
    mismatches: Floats
    locus: Ints

    def gain_over(self, other: "Fit") -> Floats:
        """The mismatches saved. Of the bases that only one of the two aligns, the other would miss half."""
        return other.mismatches - self.mismatches + (self.aligned - other.aligned) / 2

    def beats(self, other: "Fit", bases: float, share: float) -> Flags:
        """Whether it saves at least so many mismatches, and so large a share of the aligned bases."""
        least = np.maximum(np.maximum(bases, share * self.aligned), _BEYOND_CHANCE * other.mismatches)
        return np.asarray(self.gain_over(other) >= least)


def fit_of(frames: Records) -> Fit:
    has_v = (frames.failure == FOUND) | (frames.failure == NO_J)
    aligned = has_v * np.maximum(np.minimum(frames.v_fit_end, ANCHOR + 3) - frames.v_start, 0.0)
    return Fit(aligned, aligned * frames.mutated, frames.locus)


def fit_to(reference: Reference, reads: Packed) -> Fit:
    return fit_of(locate(reads, index_reference(reference)))


@cache
def bundled(name: str) -> Reference:
    """One copy of each set, so that its index is made only once."""
    return load_reference(name)
