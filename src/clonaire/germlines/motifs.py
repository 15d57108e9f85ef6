"""Amino-acid profiles of V and J, and the alignment of bases to them codon by codon.

Residues stay recognisable from sharks to humans, long after the bases have ceased to be.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel

# Columns of an IMGT-gapped V, from 0.
CDR1, CDR2, CYS = range(78, 114), range(165, 195), 309
INSERTED = -1
V_CODONS = 106
J_CODONS_BEFORE, J_CODONS_FROM = 2, 11

_ALIKE = ("AGST", "DENQ", "HKR", "ILMV", "FWY", "C", "P")
# Costs in nats.
_STOP, _FRAMESHIFT, _LEADER, _PARTIAL, _INSERTION, _LOOP_INSERTION = 4.0, 9.0, 9.0, 5.0, 6.0, 2.5
# A move other than the start is 1 + the bases that it takes + _ADVANCE * the codons that it takes.
_START, _ADVANCE = 0, 8


class Profile(NamedTuple):
    """Log odds, by codon."""

    residues: Floats  # [codon, ASCII letter]
    deletion: Floats
    insertion: Floats  # Of one more codon before this one.


def v_profile(gapped: Iterable[str]) -> Profile:
    """Learn from IMGT-gapped V alleles; those that are partial or out of frame are passed over."""
    width = 3 * V_CODONS
    rows = [row[:width] for row in gapped if row[0] != "." and row[CYS : CYS + 3] in ("TGT", "TGC")]
    gaps = np.array([[letter == "." for letter in row.ljust(width, "N")[::3]] for row in rows]).mean(0)
    in_loop = np.isin(3 * np.arange(V_CODONS), [*CDR1, *CDR2])
    gaps = np.where(in_loop, gaps.clip(0.15, 0.85), gaps.clip(0.002, 0.98))
    residues = _log_odds([row.ljust(width, "N") for row in rows]) + np.log1p(-gaps)[:, None]
    deletion = np.log(gaps)
    deletion[CYS // 3] = -np.inf
    return Profile(residues, deletion, -np.where(in_loop, _LOOP_INSERTION, _INSERTION))


def j_profile(sequences: Iterable[str]) -> Floats:
    """Log odds of the residues around the anchor, learnt from the J alleles that have the usual motif."""
    motifs = (
        (sequence, re.search(b"[WF]..G.....G", _residues(sequence).tobytes())) for sequence in sequences
    )
    width = 3 * (J_CODONS_BEFORE + J_CODONS_FROM)
    return _log_odds([_padded_j(sequence)[motif.start() :][:width] for sequence, motif in motifs if motif])


def match_j(sequence: str, profile: Floats) -> tuple[float, int]:
    """The best score, and the anchor that gives it."""
    residues, codons = _residues(_padded_j(sequence)), np.arange(len(profile))
    scores = profile[codons, residues[np.arange(max(len(sequence) - 2, 1))[:, None] + 3 * codons]]
    # Past the motif, a pseudogene may slip out of frame.
    scores = scores.cumsum(1)[:, J_CODONS_BEFORE + 3 :].max(1)
    return float(scores.max()), int(scores.argmax())


def match_v(sequence: str, profile: Profile) -> tuple[float, Ints]:
    """The best score, and the IMGT column of each base or INSERTED. Columns of a leader are below that."""
    shape = (V_CODONS + 1, len(sequence) + 1)
    scores, moves = np.full(shape, -np.inf), np.zeros(shape, np.uint8)
    # An allele may begin at any codon, even inside it; or before the first, with its leader.
    scores[0], scores[:, :3] = -_LEADER, -_PARTIAL
    scores[0, 0] = 0.0
    _fill(_residues(sequence), profile, scores, moves)
    scores[:-1, :-3] = -np.inf
    scores[: CYS // 3 + 1] -= _PARTIAL
    codon, at = map(int, np.unravel_index(scores.argmax(), shape))
    score, columns = float(scores[codon, at]), np.full(len(sequence), INSERTED)
    columns[at:] = 3 * codon + np.arange(len(sequence) - at)
    while moves[codon, at] != _START:
        codons, bases = divmod(int(moves[codon, at]) - 1, _ADVANCE)
        codon, at = codon - codons, at - bases
        if codons:
            columns[at : at + bases] = range(3 * codon, 3 * codon + bases)
    columns[:at] = range(3 * codon - at, 3 * codon) if codon else INSERTED - 1
    return score, columns


@kernel
def _fill(residues: Bytes, profile: Profile, scores: Floats, moves: Bytes) -> None:
    """scores[c, b] becomes the best way to spend b bases on c codons. One or two bases shift the frame."""
    for codon in range(V_CODONS + 1):
        for at in range(scores.shape[1]):
            for bases in range(min(at, 3) + 1):
                paired = inserted = -np.inf
                if codon:
                    gain = profile.deletion[codon - 1] if bases == 0 else -_FRAMESHIFT
                    if bases == 3:
                        gain = profile.residues[codon - 1, residues[at - 3]]
                    paired = scores[codon - 1, at - bases] + gain
                if bases and codon < V_CODONS:
                    gain = profile.insertion[codon] if bases == 3 else -_FRAMESHIFT
                    inserted = scores[codon, at - bases] + gain
                if max(paired, inserted) > scores[codon, at]:
                    scores[codon, at] = max(paired, inserted)
                    moves[codon, at] = 1 + bases + _ADVANCE * (paired >= inserted)


def _log_odds(rows: list[str]) -> Floats:
    letters = np.array([_residues(row)[::3] for row in rows])
    amino_acids = np.frombuffer("".join(_ALIKE).encode(), np.uint8)
    groups = np.repeat(range(len(_ALIKE)), [len(group) for group in _ALIKE])
    alike = groups[:, None] == groups
    # The root keeps a family with many alleles from drowning the others.
    counts = np.sqrt((letters[:, :, None] == amino_acids).sum(0)) + 0.02
    seen, background = counts / counts.sum(1, keepdims=True), counts.sum(0) / counts.sum()
    background = (background + 1 / amino_acids.size) / 2
    expected = 0.7 * seen + 0.15 * seen @ (alike / alike.sum(1, keepdims=True)) + 0.15 * background
    odds = np.zeros((letters.shape[1], 128))
    odds[:, amino_acids], odds[:, ord("*")] = np.log(expected / background), -_STOP
    return odds


def _residues(sequence: str) -> Bytes:
    """The residue of the codon that starts at each base."""
    codes = encode(sequence)
    return RESIDUES[codes[:-2], codes[1:-1], codes[2:]]


def _padded_j(sequence: str) -> str:
    return "NNN" * J_CODONS_BEFORE + sequence + "NNN" * J_CODONS_FROM
