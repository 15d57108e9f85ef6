"""Carrying an alignment on to the ends of the domain.

A local alignment stops short of changed first or last codons. They are the antibody's all the same, and
leaving them out would hide mutations. A primer's tail or an adapter is longer, or holds a stop codon.
"""

from clonaire.annotation.layout import ANCHOR
from clonaire.kernels.alphabet import RESIDUES
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, kernel

_FRAYED = 12  # So many bases at an end are the antibody's own.
_BOUNDED = 30  # So many are, if the read itself shows that the domain ends with them.
_STOP = ord("*")


@kernel
def reach_start(read: Bytes, gene: Record, frame: Record) -> None:
    """Take in the read's bases back to the first base of V."""
    offset, end = frame.origin[frame.v_start] - frame.v_start, frame.v_start
    start = max(gene.own_start, -offset)
    if start >= end or end - gene.start > (_BOUNDED if gene.start + offset == 0 else _FRAYED):
        return
    if not _has_stop(read[start + (ANCHOR - start) % 3 + offset : end + 2 + offset]):
        frame.v_start = start
        for at in range(start, end):
            frame.bases[at], frame.origin[at] = read[at + offset], at + offset


@kernel
def reach_end(gene: Record, frame: Record) -> None:
    """Take in the read's bases up to the last whole codon of J."""
    last, gene_end = j_codons_end(gene, frame), frame.j_anchor + ANCHOR - gene.start
    is_bounded = frame.c_genes != 0 or last <= frame.end <= gene_end
    if 0 < last - frame.j_end <= (_BOUNDED if is_bounded else _FRAYED):
        end = min(last, frame.end)
        if not _has_stop(frame.bases[frame.j_end - (frame.j_end - frame.j_anchor) % 3 : end]):
            frame.j_end = end


@kernel
def j_codons_end(gene: Record, frame: Record) -> int:
    """The frame position after the last whole codon of J. Its spare base starts the constant region."""
    return int(frame.j_anchor + (ANCHOR - gene.start) // 3 * 3)


@kernel
def _has_stop(codes: Bytes) -> bool:
    found = False
    for at in range(0, codes.size - 2, 3):
        found |= RESIDUES[codes[at], codes[at + 1], codes[at + 2]] == _STOP
    return found
