"""The first step of annotation: each read's strand, locus and frame. It needs no model."""

import numpy as np

from clonaire.annotation.diagonals import STRAND
from clonaire.annotation.index import Index
from clonaire.annotation.layout import EMPTY, FOUND, FRAME, MAX_READ_LENGTH, NO_J, NO_V, TOO_LONG
from clonaire.annotation.locate_j import J_SEARCH, find_constant, lay_j
from clonaire.annotation.locate_v import ALIGNER, best_strand, lay_v, scoring_for
from clonaire.kernels.alphabet import CODES, N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, Records, kernel, records
from clonaire.kernels.packed import Packed


def locate(reads: Packed, index: Index) -> Records:
    """A FRAME for each upper-case read."""
    frames = records(FRAME, reads.offsets.size - 1)
    _locate_reads(reads, index, records(STRAND, 2), records(ALIGNER, 1), records(J_SEARCH, 1), frames)
    return frames


@kernel
def _locate_reads(
    reads: Packed, index: Index, strands: Records, aligners: Records, searches: Records, frames: Records
) -> None:
    for row in range(frames.size):
        letters, frame = reads.data[reads.offsets[row] : reads.offsets[row + 1]], frames[row]
        if letters.size == 0 or letters.size > MAX_READ_LENGTH:
            frame.failure = TOO_LONG if letters.size else EMPTY
            continue
        given = _encode_strands(letters, strands)
        side, diagonal, allele = best_strand(strands, index, aligners[0])
        strand = strands[side]
        if allele < 0 or not lay_v(strand, diagonal, allele, index, aligners[0], frame):
            frame.failure = NO_V
            continue
        frame.reversed = side != given
        read, j_range = strand.codes[: strand.length], index.loci[frame.locus].joined_range
        genes = index.j[j_range[0] : j_range[1]]
        allele = lay_j(read, genes, scoring_for(frame.mutated).mismatch, searches[0], frame)
        frame.failure = FOUND if allele >= 0 else NO_J
        if allele >= 0:
            frame.j_template, frame.locus = j_range[0] + allele, genes[allele].locus
            find_constant(read, genes[allele], index.c, frame)


@kernel
def _encode_strands(letters: Bytes, strands: Records) -> int:
    """Sort the two strands, so that ties fall alike for both. Return the place of the given one."""
    given, last = 0, letters.size - 1
    for at in range(letters.size):
        code, opposite = CODES[letters[at]], _complement(CODES[letters[last - at]])
        if code != opposite:
            given = int(code > opposite)
            break
    forward: Record = strands[given]
    reverse: Record = strands[1 - given]
    forward.length = reverse.length = letters.size
    for at in range(letters.size):
        forward.codes[at] = CODES[letters[at]]
    for at in range(letters.size):
        reverse.codes[at] = _complement(forward.codes[np.uint64(last - at)])
    return given


@kernel
def _complement(code: int) -> int:
    return N if code == N else 3 - code
