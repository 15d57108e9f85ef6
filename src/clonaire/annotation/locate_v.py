"""Aligning a read to a V gene, with gaps only where the ungapped alignment hints at them."""

import math

import numpy as np

from clonaire.annotation.diagonals import (
    MARGIN,
    MAX_SHIFT,
    NO_DIAGONAL,
    SCORES,
    STRIDE,
    best_of_other_shape,
    best_on_diagonal,
    diagonal_of_piece,
    diagonal_of_short_v,
    largest,
    matching_diagonals,
    nearby_range,
    position_of,
    prepare_strand,
    score_diagonal,
    score_of_mosaic,
    vote,
)
from clonaire.annotation.ends import reach_start
from clonaire.annotation.frames import (
    count_differences,
    gap_range,
    is_gapless,
    lay_diagonal,
    lay_pairs,
    paired_range,
    read_pairs,
)
from clonaire.annotation.indels import reach_anchor, settle_gaps
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, GENE_WIDTH
from clonaire.kernels.align import Scoring, align_in_band, align_ungapped
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, Records, kernel, record_type

# Scores are log odds in quarters of a nat.
MATCH, GAP_OPEN, GAP_EXTEND, START_BONUS = 5, 36, 1, 20
_BAND_SLACK = 9
_WIDE_SLACK = 40  # For a V that still ends early: a long indel may have left too little to show its diagonal.
_LONGEST_INDEL = 300
_MAX_BAND = _LONGEST_INDEL + 2 * (MAX_SHIFT + _WIDE_SLACK) + 2
_LONG_INDEL = 40  # Beyond this, a better allele may have needed a longer one than the first search allows.
_SHORTEST_PIECE = 12  # Of V, to be sought outside the alignment,
_OVERRUN = 6  # which may have taken so many of its bases by chance.
_CLEAR_VOTES = 14
_CLEAR_FIT = 24  # Matches less mismatches, beyond what a wrong diagonal reaches.
_MOSAIC_LEAD = 24
_MAX_PEAKS = 6
_LONGEST_USUAL_TRIM = 15

ALIGNER = record_type(
    scores=SCORES,
    pairs=(np.int32, GENE_WIDTH),
    splits=(np.int32, GENE_WIDTH + 1),
    cells=(np.int16, (GENE_WIDTH + 2) * _MAX_BAND),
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
    best = (0, 0, 0, -1)
    for side in range(2):
        strand, top = strands[side], tops[side]
        votes = strand.votes[: strand.length + 2 * MARGIN]
        for _ in range(_MAX_PEAKS):
            if top < enough:
                break
            diagonal = position_of(votes, top)
            votes[diagonal] = -top  # Taken, but still known to the gapped search.
            best, top = _try_diagonal(strands, side, diagonal, index, aligner.scores, best), largest(votes)
    for side in range(2 if best[0] < _CLEAR_FIT else 0):
        diagonal = diagonal_of_short_v(strands[side], index.family_ends)
        if diagonal != NO_DIAGONAL:
            best = _try_diagonal(strands, side, diagonal, index, aligner.scores, best)
    return best[1], best[2], best[3]


@kernel
def _try_diagonal(
    strands: Records, side: int, diagonal: int, index: Index, scores: Record, best: tuple[int, int, int, int]
) -> tuple[int, int, int, int]:
    """The score, strand, diagonal and best allele, if they beat the best so far."""
    top, allele = best_on_diagonal(strands[side], diagonal, index, scores)
    return (top, side, diagonal, allele) if top > best[0] else best


@kernel
def lay_v(strand: Record, diagonal: int, allele: int, index: Index, aligner: Record, frame: Record) -> float:
    """Lay the read in the frame. Return the evidence that it holds a V, in nats."""
    read, gene, offset = strand.codes[: strand.length], index.v[allele], diagonal - MARGIN
    first, last = max(gene.own_start, -offset), min(gene.own_end, read.size - offset)
    template, query = gene.bases[first:last], read[first + offset : last + offset]
    differing, known = count_differences(template, query)
    if differing > known // 6:  # Either many mutations, or a part that does not belong.
        start, end, _, _ = align_ungapped(template, query, scoring_for(0.2))
        differing, known = count_differences(template[start:end], query[start:end])
    if known - 2 * differing < 12:
        return 0.0
    scoring = scoring_for(differing / known)
    start, end, score, dip = align_ungapped(template, query, scoring)
    frame.template, frame.v_start, frame.v_fit_end = allele, first + start, first + end
    lay_diagonal(read, frame.v_start + offset, frame.v_start, frame)
    ends_early = frame.v_fit_end < min(max(ANCHOR, gene.end - _LONGEST_USUAL_TRIM), last - 6)
    may_have_gaps, far = ends_early or hints_at_gap(start, dip, scoring), diagonal
    for _ in range(2):
        if may_have_gaps:
            score = _lay_gapped(strand, (diagonal, far), score, scoring, index, aligner, frame)
        far = _stray_diagonal(strand, scoring, index, frame)
        frame.is_partial, may_have_gaps = far != NO_DIAGONAL, True
        far = far if frame.is_partial else _farthest_diagonal(diagonal, frame)
        if not (0 if frame.is_partial else _LONG_INDEL) < abs(far - diagonal) <= _LONGEST_INDEL:
            break
    gene = index.v[frame.template]
    _refine(read, gene, scoring, aligner, frame)
    reach_start(read, gene, frame)
    frame.locus = gene.locus
    return close_v(gene, frame)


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
    diagonals: tuple[int, int],
    score: int,
    scoring: Scoring,
    index: Index,
    aligner: Record,
    frame: Record,
) -> int:
    """Lay the read anew if an alignment with gaps beats `score`, and return the better score.

    The band holds the two diagonals, and those between and near them that fit.
    """
    read, locus = strand.codes[: strand.length], index.loci[index.v[frame.template].locus]
    genes = index.v[locus.v_range[0] : locus.v_range[1]]
    totals = aligner.scores.totals[: genes.size]
    _score_nearby_diagonals(strand, diagonals, index, locus, aligner.scores)
    first = position_of(totals, largest(totals))
    if score_of_mosaic(aligner.scores, genes.size) - totals[first] >= _MOSAIC_LEAD:
        scoring = scoring_for(1.0)  # A chimera's other half is far from the allele, and is V all the same.
    # What looks like an indel may be a gene whose CDRs are of another length.
    second = best_of_other_shape(genes, totals, genes[first].shape_id)
    for candidate in (first, second):
        if candidate < 0 or totals[candidate] < totals[first] - 14:
            break
        gene, allele = genes[candidate], locus.v_range[0] + candidate
        lowest, highest = matching_diagonals(strand, diagonals, index, allele)
        template, pairs = (
            gene.bases[gene.own_start : gene.own_end],
            aligner.pairs[: gene.own_end - gene.own_start],
        )
        for slack in (_BAND_SLACK, _WIDE_SLACK):
            lane, width = lowest - MARGIN + gene.own_start - slack, highest - lowest + 2 * slack + 1
            gapped = align_in_band(template, read, lane, width, scoring, aligner.cells[:], pairs)
            start, end = paired_range(pairs)
            if gapped > score:
                score, frame.template = gapped, allele
                frame.v_start, frame.v_fit_end = gene.own_start + start, gene.own_start + end
                lay_pairs(read, pairs[start:end], frame.v_start, frame)
            if min(ANCHOR, frame.end) - frame.v_fit_end < _BAND_SLACK:
                break
    return score


@kernel
def _score_nearby_diagonals(
    strand: Record, diagonals: tuple[int, int], index: Index, locus: Record, scores: Record
) -> None:
    lowest, highest = nearby_range(strand, diagonals)
    votes, chosen = strand.votes[lowest:highest], diagonals[1]
    for at in range(votes.size):
        votes[at] = abs(votes[at])
    for peak in range(_MAX_PEAKS):
        score_diagonal(strand, chosen, index.v_planes, locus, peak == 0, scores)
        strand.votes[chosen] = -abs(strand.votes[chosen])
        chosen = lowest + position_of(votes, largest(votes))


@kernel
def _farthest_diagonal(diagonal: int, frame: Record) -> int:
    """Of the diagonals on which the alignment starts and ends, return the one farther from this one."""
    first = frame.origin[frame.v_start] - frame.v_start + MARGIN
    last = frame.origin[frame.v_fit_end] - frame.v_fit_end + MARGIN
    return int(first if abs(first - diagonal) > abs(last - diagonal) else last)


@kernel
def _stray_diagonal(strand: Record, scoring: Scoring, index: Index, frame: Record) -> int:
    """Where the read has a piece of V that the alignment lacks, before or after it."""
    gene, first, last = index.v[frame.template], frame.origin[frame.v_start], frame.origin[frame.v_fit_end]
    reach = _LONGEST_INDEL + GENE_WIDTH
    for sites, positions in (
        ((gene.own_start, frame.v_start), (max(first - reach, 0), first + 0)),
        ((frame.v_fit_end, min(gene.own_end, ANCHOR + 3)), (last + 0, min(last + reach, strand.length))),
    ):
        if min(sites[1] - sites[0], positions[1] - positions[0]) >= _SHORTEST_PIECE:
            wider = max(positions[0] - _OVERRUN, 0), min(positions[1] + _OVERRUN, strand.length)
            sites = max(sites[0] - _OVERRUN, gene.own_start), min(sites[1] + _OVERRUN, gene.own_end)
            diagonal = diagonal_of_piece(strand, gene, sites, wider, scoring, index)
            if diagonal != NO_DIAGONAL:
                return diagonal
    return NO_DIAGONAL


@kernel
def _refine(read: Bytes, gene: Record, scoring: Scoring, aligner: Record, frame: Record) -> None:
    """Look again at an alignment that has gaps, or that lacks the Cys."""
    start, end, cys = frame.v_start, frame.v_fit_end, slice(ANCHOR, ANCHOR + 3)
    has_cys = end >= ANCHOR + 3 and count_differences(gene.bases[cys], frame.bases[cys])[0] == 0
    if has_cys and is_gapless(frame.origin[start:end]):
        return
    pairs, splits = aligner.pairs[:], aligner.splits[:]
    read_pairs(frame, start, end, pairs)
    end = reach_anchor(gene.bases[: gene.own_end], read, ANCHOR, end, scoring, pairs, splits)
    settle_gaps(gene, read, scoring, pairs[:end], start, splits)
    lay_pairs(read, pairs[start:end], start, frame)
    frame.v_fit_end = end


@kernel
def close_v(gene: Record, frame: Record) -> float:
    """Finish a frame whose V is laid, and return the evidence for it: equation 5 of docs/model.md."""
    start, end = frame.v_start, frame.v_fit_end
    for at in range(start):
        frame.bases[at], frame.origin[at] = N, frame.origin[start]
    gaps, _, gap_end = gap_range(frame, start, end)
    frame.v_gap_end = max(gap_end, start + 1)
    differing, known = count_differences(gene.bases[start:end], frame.bases[start:end])
    frame.mutated = mutated = (differing + 0.5) / (known + 1)
    evidence = (known - differing) * math.log(4 - 4 * mutated) + differing * math.log(4 / 3 * mutated)
    return evidence - gaps * GAP_OPEN / 4
