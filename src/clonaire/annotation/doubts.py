"""Bases of low quality, which are weak evidence for an allele and never count as mutations."""

import numpy as np
import polars as pl

from clonaire.annotation.layout import FOUND, NO_J
from clonaire.formats.qualities import NO_QUALITY, SURE_QUALITY, has_qualities
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.kernels.packed import Packed, pack, to_series

_BEST_QUALITY, _UNKNOWN = b"~N"


def sure_sequences(reads: pl.DataFrame) -> pl.Series:
    """The column `sequence` with N for each doubtful base, for steps that take bases alone."""
    if not has_qualities(reads):
        return reads["sequence"]
    sequences = pack(reads["sequence"])
    _hide_doubts(sequences, pack(reads["quality"]))
    return to_series(sequences, "sequence").fill_null(reads["sequence"])


def mark_doubts(frames: Records, sequences: Packed, reads: pl.DataFrame) -> None:
    """Move the doubtful bases of each frame from `bases` to `doubts`, if the reads have a `quality`."""
    if has_qualities(reads):
        _mark_doubts(frames, sequences, pack(reads["quality"]))


@kernel
def _hide_doubts(sequences: Packed, qualities: Packed) -> None:
    for row in range(sequences.offsets.size - 1):
        letters = sequences.data[sequences.offsets[row] : sequences.offsets[row + 1]]
        scores = qualities.data[qualities.offsets[row] : qualities.offsets[row + 1]]
        for at in range(letters.size if _has_doubts(scores, letters.size) else 0):
            letters[at] = _UNKNOWN if scores[at] < NO_QUALITY + SURE_QUALITY else letters[at]


@kernel
def _mark_doubts(frames: Records, sequences: Packed, qualities: Packed) -> None:
    for row in range(frames.size):
        frame, scores = frames[row], qualities.data[qualities.offsets[row] : qualities.offsets[row + 1]]
        length = sequences.offsets[row + 1] - sequences.offsets[row]
        if (frame.failure == FOUND or frame.failure == NO_J) and _has_doubts(scores, length):
            _mark_frame(frame, scores)


@kernel
def _has_doubts(scores: Bytes, length: int) -> bool:
    """One score for the whole read is a placeholder, and a cell of another length holds no qualities."""
    lowest, highest = np.uint8(_BEST_QUALITY), np.uint8(NO_QUALITY)
    for at in range(scores.size):
        lowest, highest = min(lowest, scores[at]), max(highest, scores[at])
    is_quality = scores.size == length and NO_QUALITY <= lowest < highest <= _BEST_QUALITY
    return bool(is_quality and lowest < NO_QUALITY + SURE_QUALITY)


@kernel
def _mark_frame(frame: Record, scores: Bytes) -> None:
    frame.has_doubts = True
    for at in range(frame.v_start, frame.end):
        if frame.bases[at] != N:
            position = scores.size - 1 - frame.origin[at] if frame.reversed else frame.origin[at] + 0
            quality = scores[position] - NO_QUALITY
            if quality < SURE_QUALITY:
                frame.doubts[at], frame.bases[at] = (quality + 1) << 2 | frame.bases[at], N
