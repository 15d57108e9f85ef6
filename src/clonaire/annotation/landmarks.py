"""A few numbers from which a read without gaps is laid in its frame again, far faster than it was found."""

import numpy as np
import polars as pl

from clonaire.annotation.frames import is_gapless, lay_diagonal
from clonaire.annotation.index import Index
from clonaire.annotation.layout import FOUND, FRAME, MAX_READ_LENGTH
from clonaire.annotation.locate import locate
from clonaire.annotation.locate_v import close_v
from clonaire.kernels.alphabet import CODES
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import Records, as_bytes, kernel, records
from clonaire.kernels.packed import Packed, pack

LANDMARKS = "landmarks"
_FIELDS = (
    *("locus", "template", "v_start", "v_fit_end", "is_partial", "has_foreign_j"),
    *("j_template", "j_gap_start", "j_fit_start", "j_anchor", "j_end"),
)
# The fields, and last where V starts in the oriented read. That is -1 for a read that must be found anew.
LANDMARK_TYPE = pl.Array(pl.Int16, len(_FIELDS) + 1)


def landmarks_of(frames: Records) -> pl.Series:
    starts = np.empty(frames.size, np.int64)
    _find_starts(frames, starts)
    return pl.Series(
        LANDMARKS, np.column_stack([*(frames[name] for name in _FIELDS), starts]).astype(np.int16)
    )


def locate_again(rows: pl.DataFrame, index: Index) -> Records:
    """`locate` for each `sequence`, but for the constant region. With LANDMARKS it must be oriented."""
    if LANDMARKS not in rows or rows.is_empty():
        return locate(pack(rows["sequence"]), index)
    blank = pl.lit([-1] * LANDMARK_TYPE.size, LANDMARK_TYPE)
    marks = rows.select(pl.col(LANDMARKS).fill_null(blank)).to_series().to_numpy()
    frames, starts = records(FRAME, rows.height), marks[:, -1].astype(np.int64)
    for number, name in enumerate(_FIELDS):
        frames[name] = marks[:, number]
    is_known = (starts >= 0) & rows["sequence"].is_not_null().to_numpy()
    _lay_known(pack(rows["sequence"]), is_known, starts, index.v, np.empty(MAX_READ_LENGTH, np.uint8), frames)
    as_bytes(frames)[~is_known] = as_bytes(locate(pack(rows["sequence"].filter(~is_known)), index))
    return frames


@kernel
def _find_starts(frames: Records, starts: Ints) -> None:
    for row in range(frames.size):
        frame = frames[row]
        is_simple = frame.failure == FOUND and not frame.has_doubts
        is_simple = is_simple and is_gapless(frame.origin[frame.v_start : frame.end + 1])
        starts[row] = frame.origin[frame.v_start] if is_simple else -1


@kernel
def _lay_known(
    reads: Packed, is_known: Flags, starts: Ints, genes: Records, codes: Bytes, frames: Records
) -> None:
    for row in range(frames.size):
        if is_known[row]:
            frame, letters = frames[row], reads.data[reads.offsets[row] : reads.offsets[row + 1]]
            for at in range(letters.size):
                codes[at] = CODES[letters[at]]
            lay_diagonal(codes[: letters.size], starts[row], frame.v_start, frame)
            close_v(genes[frame.template], frame)
