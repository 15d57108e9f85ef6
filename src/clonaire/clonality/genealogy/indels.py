"""Bringing a read's junction into step with its ancestor's, as its V already is with its gene."""

import numpy as np

from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, pair_junctions
from clonaire.kernels.align import UNPAIRED
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.packed import Packed

_FASTER = 1.5  # A junction is so many times as mutated as its V, roughly.
_BEFORE = record_type(bases=(np.uint8, FRAME_WIDTH), origin=(np.int16, FRAME_WIDTH + 1))


def take_out_indels(frames: Records, junctions: Packed, which: Ints) -> Flags:
    """Give each frame the length of the coded junction that `which` names. Return the frames that changed.

    As everywhere in a frame, an insertion is left out and a deletion is filled with N.
    """
    is_changed = np.zeros(frames.size, np.bool_)
    _take_out_indels(frames, junctions, which, records(ALIGNMENT, 1), records(_BEFORE, 1), is_changed)
    return is_changed


@kernel
def _take_out_indels(
    frames: Records, junctions: Packed, which: Ints, alignments: Records, before: Records, is_changed: Flags
) -> None:
    for row in range(frames.size):
        frame, model = (
            frames[row],
            junctions.data[junctions.offsets[which[row]] : junctions.offsets[which[row] + 1]],
        )
        own, pairs = frame.bases[ANCHOR : frame.j_anchor + 3], alignments[0].pairs[: model.size]
        pair_junctions(model, own, _FASTER * frame.mutated, alignments[0])
        is_changed[row] = own.size != model.size
        for at in range(pairs.size):
            is_changed[row] |= pairs[at] != at
        if is_changed[row]:
            _move_bases(pairs, own.size, before[0], frame)
            _move_landmarks(pairs, own.size, frame)


@kernel
def _move_bases(pairs: Ints, size: int, before: Record, frame: Record) -> None:
    for at in range(FRAME_WIDTH):
        before.bases[at], before.origin[at] = frame.bases[at], frame.origin[at]
    before.origin[FRAME_WIDTH] = frame.origin[FRAME_WIDTH]
    for at in range(ANCHOR + pairs.size, FRAME_WIDTH + 1):
        source = min(at + size - pairs.size, FRAME_WIDTH)
        frame.origin[at] = before.origin[source]
        if at < FRAME_WIDTH:
            frame.bases[at] = before.bases[source] if source < FRAME_WIDTH else N
    for at in range(ANCHOR + pairs.size - 1, ANCHOR - 1, -1):
        source = ANCHOR + pairs[at - ANCHOR]
        is_deleted = pairs[at - ANCHOR] == UNPAIRED
        frame.bases[at] = N if is_deleted else before.bases[source]
        frame.origin[at] = frame.origin[at + 1] if is_deleted else before.origin[source]


@kernel
def _move_landmarks(pairs: Ints, size: int, frame: Record) -> None:
    frame.v_fit_end, frame.v_gap_end = (
        _moved(frame.v_fit_end, pairs, size),
        _moved(frame.v_gap_end, pairs, size),
    )
    frame.j_fit_start = _moved(frame.j_fit_start, pairs, size)
    frame.j_gap_start = _moved(frame.j_gap_start, pairs, size)
    frame.j_end, frame.end = _moved(frame.j_end, pairs, size), _moved(frame.end, pairs, size)
    frame.j_anchor = ANCHOR + pairs.size - 3


@kernel
def _moved(position: int, pairs: Ints, size: int) -> int:
    """Where a position of the frame is now, after its junction of `size` bases was laid on the pairs."""
    if position <= ANCHOR:
        return position
    for at in range(pairs.size):
        if pairs[at] >= position - ANCHOR:
            return ANCHOR + at
    return min(ANCHOR + pairs.size + max(position - ANCHOR - size, 0), FRAME_WIDTH)
