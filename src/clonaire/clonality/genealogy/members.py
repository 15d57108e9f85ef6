"""The reads of a lineage, laid position under position in the frame of a typical one."""

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.clonality.genealogy.indels import take_out_indels
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import Records, kernel
from clonaire.kernels.packed import Packed
from clonaire.nomenclature.loci import LOCI

DELETED = N + 1  # Shown as a dash; to the models it is an N.
SITES = np.arange(FRAME_WIDTH, dtype=np.int16)


def typical_members(frames: Records, groups: Ints) -> Ints:
    """The least mutated of each group's members with the commonest locus, junction length and then V."""
    kinds = (groups * len(LOCI) + frames.locus) * FRAME_WIDTH + frames.j_anchor
    alike = []
    for keys in ((kinds << 16) + frames.template, kinds):
        _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
        alike.append(-counts[numbers])
    order = np.lexsort((frames.mutated, *alike, groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=-1))]


def lay_members(frames: Records, models: Records, groups: Ints, index: Index) -> Bytes:
    """Codes as [member, position in the frame of models[group]]. Beyond a member's V and J they are N.

    The frames lose the indels that their junctions have against the models'.
    """
    in_junction, ends = (
        between(np.full(models.size, ANCHOR), models.j_anchor + 3),
        models.j_anchor + 3 - ANCHOR,
    )
    take_out_indels(
        frames, Packed(np.asarray(models.bases)[in_junction], np.append(0, np.cumsum(ends))), groups
    )
    _lay_frames(frames, laid := np.full((frames.size, FRAME_WIDTH), N, np.uint8))
    templates = models.template[groups]
    columns = np.asarray(index.v.column[:, :ANCHOR])
    others = np.flatnonzero(frames.template != templates)
    for row in others[(columns[frames.template[others]] != columns[templates[others]]).any(1)]:
        own, wanted = columns[frames.template[row]], columns[templates[row]]
        places = np.searchsorted(own, wanted).clip(max=ANCHOR - 1)
        laid[row, :ANCHOR] = np.where(own[places] == wanted, laid[row, places], N)
    return laid


@kernel
def _lay_frames(frames: Records, laid: Bytes) -> None:
    for row in range(frames.size):
        frame, own = frames[row], laid[row]
        for at in range(np.uint64(frame.v_start), np.uint64(frame.j_end)):
            own[at] = DELETED if frame.origin[at] == frame.origin[at + np.uint64(1)] else frame.bases[at]


def between(starts: Ints, ends: Ints) -> Flags:
    """Flags as [row, position]."""
    return np.asarray((starts.astype(np.int16)[:, None] <= SITES) & (ends.astype(np.int16)[:, None] > SITES))
