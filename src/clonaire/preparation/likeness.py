"""Whether two pairs can be reads of one molecule."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import longest, string
from clonaire.preparation.offsets import Scratch, best_offset, make_scratch

PRIMER_ZONE = 32  # Several primers may amplify one molecule, so its reads can differ here.
SURE = 45  # A quality that takes two good reads.
DISTINCT = 3  # So many sure differences are too many for PCR errors.
_NOISE = 7  # Bases of this quality or less say nothing.
_BASES_PER_DIFFERENCE = 12  # Lenient, since qualities are often too hopeful.
_LONGEST_SHIFT = 60


def count_alike(mates: Packed, couples: Ints) -> int:
    """How many of these couples of pairs could be reads of one molecule."""
    return _count_alike(mates, couples, np.empty(2, np.int64), make_scratch(longest(mates)))


@kernel
def _count_alike(mates: Packed, couples: Ints, shifts: Ints, scratch: Scratch) -> int:
    count = 0
    for couple in range(couples.shape[0]):
        count += lay_on(mates, couples[couple, 0], couples[couple, 1], shifts, scratch)
    return count


@kernel
def lay_on(mates: Packed, seed: int, row: int, shifts: Ints, scratch: Scratch) -> bool:
    """Whether a pair is like the seed. If so, `shifts` gets where each of its mates starts in the seed's."""
    first_fits = _agree(string(mates, 2 * seed), string(mates, 2 * row))
    second_fits = _agree(string(mates, 2 * seed + 1), string(mates, 2 * row + 1))
    side, shift = int(first_fits), 0
    if not first_fits and not second_fits:
        return False
    if first_fits != second_fits:  # The end that has no UMI may have been primed at another place.
        base, read = string(mates, 2 * seed + side), string(mates, 2 * row + side)
        shift = best_offset(base, read, scratch)
        if abs(shift) > _LONGEST_SHIFT or not _agree(base[max(shift, 0) :], read[max(-shift, 0) :]):
            return False
    shifts[side], shifts[1 - side] = shift, 0
    return True


@kernel
def _agree(one: Bytes, other: Bytes) -> bool:
    skipped = min(PRIMER_ZONE, one.size // 4)
    one, other = one[skipped:], other[skipped:]
    compared = differing = sure = np.int32(0)
    for at in range(min(one.size, other.size)):
        quality, differs = np.uint8(min(one[at], other[at]) >> 2), (one[at] ^ other[at]) & 3 != 0
        weight = np.uint8(max(quality, np.uint8(_NOISE)) - _NOISE)
        compared = np.int32(compared + weight)
        differing = np.int32(differing + (weight if differs else 0))
        sure = np.int32(sure + (differs & (quality >= SURE)))
    return bool(differing * _BASES_PER_DIFFERENCE <= compared and sure < DISTINCT)
