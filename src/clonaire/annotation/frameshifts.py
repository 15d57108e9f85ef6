"""Telling when a sample's reads are out of frame because of the sequencer."""

import numpy as np

from clonaire.annotation.layout import ANCHOR, FOUND
from clonaire.kernels.jit import Records

# Hypermutation shifts the frame of V or J in a few reads in a hundred at most, even in genomic DNA.
_TOO_COMMON, _FEWEST_READS = 0.2, 5


def frameshift_warnings(frames: Records) -> tuple[str, ...]:
    rows = np.flatnonzero(frames.failure == FOUND)
    in_v = (frames.v_start[rows], np.minimum(frames.v_fit_end[rows], ANCHOR))
    in_j = (np.maximum(frames.j_fit_start[rows], frames.j_anchor[rows]), frames.j_end[rows])
    is_shifted = np.zeros(rows.size, np.bool_)
    for start, end in (in_v, in_j):
        gained = frames.origin[rows, end] - frames.origin[rows, start] - (end - start)
        is_shifted |= (gained % 3 != 0) & (start < end)
    if is_shifted.sum() < max(_FEWEST_READS, _TOO_COMMON * rows.size):
        return ()
    return (
        f"{is_shifted.mean():.0%} of the distinct reads have an indel that shifts the frame of V or J, "
        "and so are not productive. The likely cause is sequencing error, as in 454, Ion Torrent or nanopore "
        "reads. Their gene calls still hold. A consensus of several reads would restore the frame.",
    )
