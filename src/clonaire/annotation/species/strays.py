"""Single reads that fit another species far better than their subject's."""

import numpy as np

from clonaire.annotation.index import index_reference
from clonaire.annotation.species.fit import Fit, bundled, fit_of, fit_to
from clonaire.annotation.species.words import bundled_species, count_words, species_number
from clonaire.germlines.reference import Reference
from clonaire.kernels.arrays import Flags
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import Packed, pack_list

# What the other species must save, in mismatches and as a share of the read's V.
_FAR_BASES, _FAR_SHARE = 10, 0.05
_FRAGMENT = 100  # An alignment of fewer bases may be all that is left of a foreign V.
# So large a saving gives it about twice the words. A read is aligned anew only if it comes near that.
_WORD_RATIO, _WORD_EXCESS = 1.3, 24


def find_strays(reads: Packed, frames: Records, reference: Reference) -> Flags:
    """A reference that a user built names no species, and so has no strays."""
    is_stray, own = np.zeros(frames.size, np.bool_), fit_of(frames)
    rows = np.flatnonzero(
        (own.mismatches >= np.maximum(_FAR_BASES, _FAR_SHARE * own.aligned)) | (own.aligned < _FRAGMENT)
    )
    if not rows.size or (number := species_number(reference)) is None:
        return is_stray
    counts = count_words(reads, rows)
    is_suspect = counts.max(axis=1) >= _WORD_RATIO * counts[:, number] + _WORD_EXCESS
    rows, likeliest = rows[is_suspect], counts[is_suspect].argmax(axis=1)
    for species in np.unique(likeliest):
        theirs = rows[likeliest == species]
        texts = [reads.data[reads.offsets[row] : reads.offsets[row + 1]].tobytes().decode() for row in theirs]
        other = fit_to(bundled(bundled_species()[species]), pack_list(texts))
        before = Fit(*(values[theirs] for values in own))
        # A read that has no V only because its subject's set lacks the locus is no stray.
        is_comparable = (before.aligned > 0) | np.isin(other.locus, index_reference(reference).v.locus)
        is_stray[theirs] = is_comparable & other.beats(before, _FAR_BASES, _FAR_SHARE)
    return is_stray
