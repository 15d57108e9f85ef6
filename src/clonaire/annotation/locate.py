"""The first step of annotation: each read's strand, locus and frame. It needs no model."""

import numpy as np

from clonaire.annotation.diagonals import STRAND
from clonaire.annotation.ends import reach_end
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, EMPTY, FOUND, FRAME, MAX_READ_LENGTH, NO_J, NO_V, TOO_LONG
from clonaire.annotation.locate_j import J_SEARCH, find_constant, lay_j
from clonaire.annotation.locate_v import ALIGNER, best_strand, lay_v, scoring_for
from clonaire.kernels.alphabet import CODES, N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, Records, kernel, records
from clonaire.kernels.packed import Packed
from clonaire.nomenclature.loci import HYPERMUTATES

# Evidence, in nats. A V alone may be long and poor, or short and close: other receptors share short, poor
# stretches with it.
_ANY_V, _CLOSE_V, _CLOSE = 62.0, 30.0, 0.12
_LEAST_V, _VOUCHING_J, _V_AND_J = 18.0, 20.0, 48.0
# A J that the read's end cuts short cannot show as much, and had only one place to fit by chance.
_CUT_J = 8.0
# The V genes of antibodies and of T cells agree in up to half their bases, and their J genes are alike too.
_MOST_MUTATED, _MOST_MISREAD = 0.4, 0.25
_SHORT_OF_CYS = 24
_UNEXPLAINED_COST, _LONGEST_ADAPTER = 0.25, 48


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
        frame.reversed, frame.failure = side != given, NO_V
        if allele >= 0:
            frame.failure = _locate_genes(
                strands[side], diagonal, allele, index, aligners[0], searches[0], frame
            )
        if frame.failure == NO_V:
            frame.reversed = frame.is_partial = frame.has_foreign_j = False


@kernel
def _locate_genes(
    strand: Record, diagonal: int, allele: int, index: Index, aligner: Record, search: Record, frame: Record
) -> int:
    """Lay V, J and the constant region. Return FOUND, or what the read lacks."""
    v_evidence, read = lay_v(strand, diagonal, allele, index, aligner, frame), strand.codes[: strand.length]
    if v_evidence < _LEAST_V:
        return NO_V
    # A short match that stops while both gene and read go on is a primer on some other template.
    runs_out = frame.v_fit_end >= min(ANCHOR, frame.end) - _SHORT_OF_CYS
    is_sure = v_evidence >= (_CLOSE_V if runs_out and frame.mutated <= _CLOSE else _ANY_V)
    j_evidence = lay_j(read, index, scoring_for(frame.mutated).mismatch, search, frame)
    if not (is_sure or _is_vouched_for(v_evidence, j_evidence, frame)):
        return NO_V
    if j_evidence == 0:
        return NO_J
    find_constant(read, index.j[frame.j_template], index.c, frame)
    reach_end(index.j[frame.j_template], frame)
    return FOUND


@kernel
def _is_vouched_for(v_evidence: float, j_evidence: float, frame: Record) -> bool:
    """Whether a V that is too short or too mutated to convince alone ends a junction before a clear J."""
    if j_evidence > 0 and frame.j_end == frame.end:
        j_evidence += _CUT_J
    if j_evidence < _VOUCHING_J or frame.v_fit_end < ANCHOR - _SHORT_OF_CYS:
        return False
    if frame.mutated > (_MOST_MUTATED if HYPERMUTATES[frame.locus] else _MOST_MISREAD):
        return False
    # A V that is short because the read starts there is more credible than a patch inside other sequence.
    unexplained = min(frame.origin[frame.v_start], _LONGEST_ADAPTER)
    v_evidence -= _UNEXPLAINED_COST * unexplained
    return bool(v_evidence >= _LEAST_V and v_evidence + j_evidence >= _V_AND_J)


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
