"""Two mates into one fragment, on the coding strand."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import TOP_QUALITY, copy, longest, reverse_complement, string
from clonaire.preparation.fates import BRIDGED, JOINED, MERGED, UNPAIRED
from clonaire.preparation.offsets import NO_OVERLAP, Scratch, best_offset, make_scratch
from clonaire.preparation.orienting import Guide, guided_offset, is_backward

UNKNOWN_GAP = 12
_LONGEST_GAP = 250
_LONGEST_MISSED = 40  # Mates that share more good bases than this, and do not match, are not of one molecule.


def merge_pairs(mates: Packed, guide: Guide) -> tuple[Packed, Ints]:
    """The fragments as calls, and how each was made. What a mate read beyond the other's start is adapter."""
    count, read = mates.offsets.size // 2, longest(mates)
    fragments = Packed(
        np.empty(mates.data.size + count * _LONGEST_GAP, np.uint8), np.zeros(count + 1, np.int64)
    )
    fates, votes = np.empty(count, np.int64), np.empty(guide.genes.offsets.size - 1, np.int64)
    scratch, turned = (
        make_scratch(max(read, longest(guide.genes))),
        np.empty(2 * read + _LONGEST_GAP, np.uint8),
    )
    _merge_pairs(mates, guide, votes, scratch, turned, fragments, fates)
    return Packed(fragments.data[: fragments.offsets[-1]], fragments.offsets), fates


@kernel
def _merge_pairs(
    mates: Packed, guide: Guide, votes: Ints, scratch: Scratch, turned: Bytes, fragments: Packed, fates: Ints
) -> None:
    for row in range(fates.size):
        left, second = string(mates, 2 * row), string(mates, 2 * row + 1)
        reverse_complement(second, turned)
        right = turned[: second.size]
        offset, fates[row] = _place(left, right, guide, votes, scratch)
        fragments.offsets[row + 1] = fragments.offsets[row] + offset + right.size
        fragment = string(fragments, row)
        _combine(left, right[max(-offset, 0) :], fragment)
        if is_backward(fragment, guide):
            reverse_complement(fragment, turned)
            copy(turned, fragment)


@kernel
def _place(left: Bytes, right: Bytes, guide: Guide, votes: Ints, scratch: Scratch) -> tuple[int, int]:
    if not left.size or not right.size:
        return left.size, UNPAIRED
    offset = best_offset(left, right, scratch)
    if offset != NO_OVERLAP:
        return offset, MERGED
    offset = guided_offset(left, right, guide, votes, scratch)
    if max(left.size - _LONGEST_MISSED, left.size - right.size, 0) <= offset <= left.size + _LONGEST_GAP:
        return offset, BRIDGED
    return left.size + UNKNOWN_GAP, JOINED


@kernel
def _combine(left: Bytes, right: Bytes, fragment: Bytes) -> None:
    """Lay `left` at the start and `right` at the end. Qualities add up, or cancel where the bases differ."""
    copy(left, fragment)
    rest = fragment[left.size :]
    for at in range(rest.size):
        rest[at] = 0
    end = fragment[fragment.size - right.size :]
    for at in range(right.size):
        high, low = max(end[at], right[at]), min(end[at], right[at])
        support = np.int16(low >> 2) if (high ^ low) & 3 == 0 else -np.int16(low >> 2)
        end[at] = min(np.int16((high >> 2) + support), np.int16(TOP_QUALITY)) << 2 | high & 3
