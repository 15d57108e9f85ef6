"""The consensus of some noisy reads.

A plain majority would keep a template's mistakes, since an aligner explains a missing base in many ways. So
each edit that a few reads suggest is tried, and is made if the reads are then more likely.
"""

import math
from typing import NamedTuple

import numpy as np

from clonaire.discovery.long_reads.excerpts import Excerpts
from clonaire.discovery.long_reads.piles import DELETED, Pile, Template, core_of, pile_reads, spread, tally
from clonaire.kernels.align import UNPAIRED
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.preparation.base_calls import string

_VOTERS = 40  # More would not change a consensus.
_ROUNDS = 10
_WORTH_TRYING = 0.2  # The share of reads that must suggest an edit.
_REACH = 8  # An edit is tried on so many bases to each side.
_LONGEST_STRETCH = 4 * _REACH
_APART = 5  # Closer edits may be two ways to mend one mistake, so the worse one waits for the next round.
# The chances of a base, of a given wrong one, of a given inserted one, and of none. They need not be exact.
_RIGHT, _WRONG, _INSERTED, _LOST = 0.94, 0.02 / 3, 0.02 / 4, 0.02


class _Edits(NamedTuple):
    """A template has a slot before each base, one for the base, and one after the last."""

    slots: Ints
    letters: Ints  # What to put in the slot: a base, or DELETED.


def consensus_of(reads: Excerpts, rows: Ints, draft: Template | None = None) -> Template:
    """Without a draft, start from a read of ample length."""
    rows = spread(rows, _VOTERS)
    if draft is None:
        offsets = reads.bases.offsets
        first = rows[np.argsort(offsets[rows + 1] - offsets[rows], kind="stable")[2 * rows.size // 3]]
        draft = Template(reads.bases.data[offsets[first] : offsets[first + 1]], int(reads.anchors[first]))
    for _ in range(_ROUNDS if rows.size > 2 else 0):
        mended = _mend(draft, reads, rows)
        if np.array_equal(mended.bases, draft.bases):
            break
        draft = mended
    return draft


def _mend(template: Template, reads: Excerpts, rows: Ints) -> Template:
    pile = pile_reads(template, reads, rows)
    votes = np.empty((DELETED + 1, 2 * template.bases.size + 1), np.int64)
    votes[:, 0::2], votes[:, 1::2] = tally(pile.inserted), tally(pile.states)
    depth, letters = votes[:, 1::2].sum(axis=0), np.full(votes.shape[1], DELETED, np.uint8)
    letters[1::2] = template.bases
    for slot, letter in _best_edits(template, reads, rows, pile, votes):
        letters[slot] = letter
    for end in (0, -1):
        letters[end] = votes[:, end].argmax() if 2 * votes[:, end].max() > rows.size else DELETED
    is_kept = np.repeat(_shared_part(depth, rows.size, *core_of(template, reads, rows)), 2)
    is_base = (letters != DELETED) & np.append(is_kept, True) & np.append(True, is_kept)
    return (
        Template(letters[is_base], int(is_base[: 2 * template.anchor + 1].sum()))
        if is_base.any()
        else template
    )


def _shared_part(depth: Ints, reads: int, start: int, end: int) -> Flags:
    """Beside the core, reads may have different barcodes or isotypes. Keep what most of them share."""
    places, is_thin = np.arange(depth.size), 2 * depth <= reads
    first = places[:start][is_thin[:start]].max(initial=-1) + 1
    last = places[end:][is_thin[end:]].min(initial=places.size)
    # Reads are not aligned to a template's outermost bases if these are wrong.
    is_deep = (first <= places) & (places < last) & (3 * depth > reads)
    return np.asarray(np.maximum.accumulate(is_deep) & np.maximum.accumulate(is_deep[::-1])[::-1])


def _best_edits(
    template: Template, reads: Excerpts, rows: Ints, pile: Pile, votes: Ints
) -> list[tuple[int, int]]:
    is_suggested = votes >= max(_WORTH_TRYING * rows.size, 2)
    is_suggested[template.bases, 1 + 2 * np.arange(template.bases.size)] = is_suggested[:, [0, -1]] = False
    letters, slots = np.nonzero(is_suggested)
    gains, scratch = (
        np.zeros(slots.size),
        (np.empty(_LONGEST_STRETCH, np.uint8), np.empty(_LONGEST_STRETCH + 1)),
    )
    _try_edits(
        template.bases, _Edits(slots.copy(), letters.copy()), reads, rows, pile.origins, *scratch, gains
    )
    chosen: list[tuple[int, int]] = []
    for edit in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
        if all(abs(slots[edit] - slot) > 2 * _APART for slot, _ in chosen):
            chosen.append((int(slots[edit]), int(letters[edit])))
    return chosen


@kernel
def _try_edits(
    template: Bytes,
    edits: _Edits,
    reads: Excerpts,
    rows: Ints,
    origins: Ints,
    room: Bytes,
    sums: Floats,
    gains: Floats,
) -> None:
    """Set the log of how much more likely each edit makes the reads."""
    for edit in range(gains.size):
        place = edits.slots[edit] // 2
        start, end = max(place - _REACH, 0), min(place + _REACH + 1, template.size)
        edited = room[: _apply(template[start:end], edits.slots[edit] - 2 * start, edits.letters[edit], room)]
        for member in range(rows.size):
            first, last = origins[member, start], origins[member, end - 1]
            if first != UNPAIRED and last != UNPAIRED and last - first < _LONGEST_STRETCH:
                stretch = string(reads.bases, rows[member])[first : last + 1]
                gains[edit] += math.log(
                    _chance(edited, stretch, sums) / _chance(template[start:end], stretch, sums)
                )


@kernel
def _apply(bases: Bytes, slot: int, letter: int, room: Bytes) -> int:
    """Write the edited bases into `room`, and return their number."""
    size = 0
    for at in range(2 * bases.size):
        own = letter if at == slot else bases[at // 2] if at % 2 else DELETED
        room[size] = own
        size += own != DELETED
    return size


@kernel
def _chance(bases: Bytes, read: Bytes, sums: Floats) -> float:
    """Of the read, summed over all the ways in which it can have come from these bases."""
    sums[0] = 1.0
    for at in range(read.size):
        sums[at + 1] = sums[at] * _INSERTED
    for base in bases:
        diagonal, sums[0] = sums[0], sums[0] * _LOST
        for at in range(read.size):
            paired = diagonal * (_RIGHT if base == read[at] else _WRONG)
            diagonal = sums[at + 1]
            sums[at + 1] = paired + diagonal * _LOST + sums[at] * _INSERTED
    return float(sums[read.size])


def with_doubts(template: Template, reads: Excerpts, rows: Ints) -> Bytes:
    """The bases, with N wherever another base has as many reads."""
    votes = tally(pile_reads(template, reads, spread(rows, _VOTERS)).states)
    is_own = np.arange(N)[:, None] == template.bases
    is_clear = (votes[:N] * is_own).sum(axis=0) > (votes[:N] * ~is_own).max(axis=0)
    return np.where(is_clear, template.bases, N).astype(np.uint8)
