"""Aligning a read to a V gene, with gaps only where the ungapped alignment hints at them."""

import math

import numpy as np

from clonaire.annotation.diagonals import (
    MARGIN,
    MAX_SHIFT,
    SCORES,
    STRIDE,
    best_of_other_shape,
    largest,
    matching_diagonals,
    position_of,
    prepare_strand,
    score_diagonal,
    vote,
)
from clonaire.annotation.frames import count_differences, gap_range, lay_diagonal, lay_pairs, paired_range
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, GENE_WIDTH
from clonaire.kernels.align import Scoring, align_in_band, align_ungapped
from clonaire.kernels.alphabet import N
from clonaire.kernels.jit import Record, Records, kernel, record_type

# Scores are log odds in quarters of a nat.
MATCH, GAP_OPEN, GAP_EXTEND, START_BONUS = 5, 36, 1, 20
_BAND_SLACK = 9
_WIDE_SLACK = 40  # For a V that still ends early: a long indel may have left too little to show its diagonal.
_MAX_BAND = 2 * (MAX_SHIFT + _WIDE_SLACK) + 2
_CLEAR_VOTES = 14
_MAX_PEAKS = 6
_LONGEST_USUAL_TRIM = 15

# A long alignment may be poor, but a short one must be close: T-cell receptors share short, poor stretches.
_LONG_EVIDENCE, _SHORT_EVIDENCE, _SHORT_MUTATION = 62.0, 30.0, 0.12

ALIGNER = record_type(
    scores=SCORES, pairs=(np.int32, GENE_WIDTH), cells=(np.int16, (GENE_WIDTH + 2) * _MAX_BAND)
)


@kernel
def best_strand(strands: Records, index: Index, aligner: Record) -> tuple[int, int, int]:
    """The strand, diagonal and allele that fit best without gaps, among the diagonals with many votes."""
    prepare_strand(strands[0])
    prepare_strand(strands[1])
    tops = (0, 0)
    for first, last in ((0, 1), (1, STRIDE)):  # A few of the words are enough for most reads.
        if max(tops[0], tops[1]) < _CLEAR_VOTES:
            forward = vote(strands[0], index.seed_starts, index.seed_places, first, last)
            tops = forward, vote(strands[1], index.seed_starts, index.seed_places, first, last)
    enough = max(2 * max(tops[0], tops[1]) // 3, 2)
    best, choice = 0, (0, 0, -1)
    for side in range(2):
        strand, top = strands[side], tops[side]
        votes, totals = strand.votes[: strand.length + 2 * MARGIN], aligner.scores.totals[: index.v.size]
        for _ in range(_MAX_PEAKS):
            if top < enough:
                break
            diagonal = position_of(votes, top)
            votes[diagonal] = -top  # Taken, but still known to the gapped search.
            score_diagonal(strand, diagonal, index.v_planes, True, aligner.scores)
            if largest(totals) > best:
                best = largest(totals)
                choice = (side, diagonal, position_of(totals, best))
            top = largest(votes)
    return choice


@kernel
def lay_v(strand: Record, diagonal: int, allele: int, index: Index, aligner: Record, frame: Record) -> bool:
    """Lay the read in the frame, and return whether it holds a V."""
    read, gene, offset = strand.codes[: strand.length], index.v[allele], diagonal - MARGIN
    first, last = max(gene.own_start, -offset), min(gene.own_end, read.size - offset)
    template, query = gene.bases[first:last], read[first + offset : last + offset]
    differing, known = count_differences(template, query)
    if differing > known // 6:  # Either many mutations, or a part that does not belong.
        start, end, _, _ = align_ungapped(template, query, scoring_for(0.2))
        differing, known = count_differences(template[start:end], query[start:end])
    if known - 2 * differing < 12:
        return False
    scoring = scoring_for(differing / known)
    start, end, score, dip = align_ungapped(template, query, scoring)
    frame.v_start, frame.v_fit_end = first + start, first + end
    lay_diagonal(read, frame.v_start + offset, frame.v_start, frame)
    ends_early = frame.v_fit_end < min(max(ANCHOR, gene.end - _LONGEST_USUAL_TRIM), last - 6)
    if ends_early or hints_at_gap(start, dip, scoring):
        allele = _lay_gapped(strand, diagonal, allele, score, scoring, index, aligner, frame)
    for at in range(frame.v_start):
        frame.bases[at], frame.origin[at] = N, frame.origin[frame.v_start]
    frame.template, frame.locus = allele, index.v[allele].locus
    return _is_convincing(index.v[allele], frame)


@kernel
def scoring_for(mutated: float) -> Scoring:
    """A mismatch says more against an alignment in a read that has few of them."""
    mismatch = round(-4 * math.log(4 / 3 * min(max(mutated, 0.04), 0.3)))
    return Scoring(MATCH, mismatch, GAP_OPEN, GAP_EXTEND, START_BONUS)


@kernel
def hints_at_gap(start: int, dip: int, scoring: Scoring) -> bool:
    """Whether an ungapped alignment starts late, or passes through a stretch that does not fit."""
    return start > 0 or dip > 10 + 4 * scoring.mismatch


@kernel
def _lay_gapped(
    strand: Record,
    diagonal: int,
    allele: int,
    score: int,
    scoring: Scoring,
    index: Index,
    aligner: Record,
    frame: Record,
) -> int:
    """Lay the read anew if an alignment with gaps beats `score`. Return the allele that it lies on."""
    read, totals = strand.codes[: strand.length], aligner.scores.totals[: index.v.size]
    _score_nearby_diagonals(strand, diagonal, index, aligner.scores)
    first = position_of(totals, largest(totals))
    # What looks like an indel may be a gene whose CDRs are of another length.
    second = best_of_other_shape(index.v, totals, index.v[first].shape_id)
    for candidate in (first, second):
        if candidate < 0 or totals[candidate] < totals[first] - 14:
            break
        gene = index.v[candidate]
        lowest, highest = matching_diagonals(strand, diagonal, index, candidate)
        template, pairs = (
            gene.bases[gene.own_start : gene.own_end],
            aligner.pairs[: gene.own_end - gene.own_start],
        )
        for slack in (_BAND_SLACK, _WIDE_SLACK):
            lane, width = lowest - MARGIN + gene.own_start - slack, highest - lowest + 2 * slack + 1
            gapped = align_in_band(template, read, lane, width, scoring, aligner.cells[:], pairs)
            start, end = paired_range(pairs)
            if gapped > score:
                score, allele = gapped, candidate
                frame.v_start, frame.v_fit_end = gene.own_start + start, gene.own_start + end
                lay_pairs(read, pairs[start:end], frame.v_start, frame)
            if min(ANCHOR, frame.end) - frame.v_fit_end < _BAND_SLACK:
                break
    return allele


@kernel
def _score_nearby_diagonals(strand: Record, diagonal: int, index: Index, scores: Record) -> None:
    votes = strand.votes[diagonal - MAX_SHIFT : diagonal + MAX_SHIFT]
    for at in range(votes.size):
        votes[at] = abs(votes[at])
    for peak in range(_MAX_PEAKS):
        at = position_of(votes, largest(votes))
        votes[at] = 0
        score_diagonal(strand, diagonal - MAX_SHIFT + at, index.v_planes, peak == 0, scores)


@kernel
def _is_convincing(gene: Record, frame: Record) -> bool:
    start, end = frame.v_start, frame.v_fit_end
    gaps, _, gap_end = gap_range(frame, start, end)
    frame.v_gap_end = max(gap_end, start + 1)
    differing, known = count_differences(gene.bases[start:end], frame.bases[start:end])
    frame.mutated = mutated = (differing + 0.5) / (known + 1)
    evidence = (known - differing) * math.log(4 - 4 * mutated) + differing * math.log(4 / 3 * mutated)
    evidence -= gaps * GAP_OPEN / 4
    is_close = mutated <= _SHORT_MUTATION and evidence >= _SHORT_EVIDENCE
    return is_close or evidence >= _LONG_EVIDENCE
