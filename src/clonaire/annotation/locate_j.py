"""Finding the J gene after a V, and the constant region after that."""

from itertools import pairwise

import numpy as np

from clonaire.annotation.ends import j_codons_end
from clonaire.annotation.frames import gap_range, lay_pairs, paired_range
from clonaire.annotation.indels import reach_anchor
from clonaire.annotation.index import J_SEARCH_LEAD, MAX_ALLELES, WINDOW, Index
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH, GENE_WIDTH, MAX_JUNCTION
from clonaire.annotation.locate_v import GAP_EXTEND, GAP_OPEN, MATCH, START_BONUS, hints_at_gap
from clonaire.kernels.align import UNPAIRED, Scoring, align_in_band, align_ungapped
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, fill_planes, popcount, window
from clonaire.kernels.jit import Record, Records, kernel, record_type
from clonaire.nomenclature.loci import JOINED, VARIED_JUNCTION

_SLACK = 6  # The longest indel that we look for in J.
_FARTHEST = 240  # From the end of V to the anchor of J.
_LOST = 18  # How far past its anchor a J may be trimmed.
_OVERLAP = 12  # How far the local alignment of V may reach into J by chance.

# The search takes the best run of these stretches of its 64 bases: J is trimmed, and may hold an indel.
_STRETCHES = tuple(np.uint64(2**end - 2**start) for start, end in pairwise((0, 16, 24, 30, 40, 52, 64)))
_UNFINISHED = 12  # The cost of a run that stops before the end of J while the read goes on.

# Scores, in quarters of a nat: no chance match reaches the first, and no J of another locus the second.
_SURE, _GOOD = 100, 150
_FOREIGN_LEAD = 44  # By so much, or four bases, the J of another locus must fit better to show a chimera.
_NEXT_J = 100  # J genes lie farther apart than this in every genome.

# Scores for the constant region, in matching bases: the cost of a mismatch, the fall from the best score at
# which the search stops, and the score that a call must beat.
_C_MISMATCH, _C_DROP, _C_ENOUGH = 3, 12, 9

J_SEARCH = record_type(
    first=np.int64,  # The frame position of the first place that is tried for the anchor.
    mismatch=np.int64,
    planes=(np.uint64, (3, FRAME_WIDTH // 64 + 1)),
    windows=(np.uint64, (3, WINDOW)),
    ceilings=(np.int16, MAX_ALLELES),  # No place can give a gene a higher score.
    query=(np.uint8, GENE_WIDTH),
    mirrored_pairs=(np.int32, GENE_WIDTH),
    pairs=(np.int32, GENE_WIDTH),
    splits=(np.int32, GENE_WIDTH + 1),
    cells=(np.int16, GENE_WIDTH * (2 * _SLACK + 2)),
)


@kernel
def lay_j(read: Bytes, index: Index, mismatch: int, search: Record, frame: Record) -> float:
    """Find a J that the frame's V may join, and lay its gaps. Return the evidence for it in nats, or 0."""
    earliest = max(frame.v_fit_end - _OVERLAP, frame.v_gap_end, J_SEARCH_LEAD + _LOST)
    first = earliest - _LOST  # Of the places for the anchor.
    last = min(frame.end + 20, ANCHOR + MAX_JUNCTION - _SLACK, frame.v_fit_end + _FARTHEST)
    joinable = index.loci[frame.locus].joined_range
    genes, own = index.j[joinable[0] : joinable[1]], JOINED[frame.locus]
    if last <= first or not genes.size:
        return 0.0
    # Chance matches are fewer than mutated Js in a read whose V is heavily mutated, and so its costs low.
    least = min(7 * mismatch - 10, 44)
    search.first, search.mismatch = first, min(mismatch, 6)
    _fill_windows(frame, first, last, search)
    score, allele, at = _best_j(genes, own, (0, last - first), least, search, frame)
    if at > _NEXT_J:  # An unspliced read holds the next J too, which is untrimmed and so scores better.
        nearer = _best_j(genes, own, (0, at - _NEXT_J), _SURE, search, frame)
        score, allele, at = nearer if nearer[1] >= 0 else (score, allele, at)
    if score < _GOOD:
        # The Js of all loci are alike, so one that fits at all has found the anchor.
        places = (at, at + 1) if score >= _SURE else (0, last - first)
        foreign = _best_j(index.j, ~own, places, max(score + _FOREIGN_LEAD, _SURE), search, frame)
        frame.has_foreign_j = foreign[1] >= 0
    if allele < 0:
        return 0.0
    scoring = Scoring(MATCH, search.mismatch, GAP_OPEN, GAP_EXTEND, START_BONUS)
    if not _align_j(read, genes[allele], first + at, earliest, scoring, search, frame):
        return 0.0
    frame.j_template, frame.locus = joinable[0] + allele, genes[allele].locus
    return score / 4


@kernel
def _best_j(
    genes: Records, loci: int, places: tuple[int, int], least: int, search: Record, frame: Record
) -> tuple[int, int, int]:
    """The score, gene and place of the best J of these loci, one bit each. Gene -1 did not beat `least`."""
    # A good score to beat spares the scoring of nearly all other genes and places.
    for candidate in range(genes.size):
        gene, search.ceilings[candidate] = genes[candidate], 0
        if loci >> gene.locus & 1:
            matches, at = _most_matches(gene, places, search)
            search.ceilings[candidate] = MATCH * matches
            if MATCH * matches > least:
                least = max(least, _score(gene, at, search, frame) - 1)
    best = (least, -1, 0)
    for candidate in range(genes.size):
        gene = genes[candidate]
        for at in range(places[0], places[1] if search.ceilings[candidate] > best[0] else 0):
            if MATCH * _count_matches(gene, at, search) > best[0]:
                score = _score(gene, at, search, frame)
                if score > best[0]:
                    best = (score, candidate, at)
    return best


@kernel
def _fill_windows(frame: Record, first: int, last: int, search: Record) -> None:
    skipped = (first - J_SEARCH_LEAD) // 64
    fill_planes(frame.bases[64 * skipped : last + 64], search.planes, skipped)
    for plane in range(3):
        bits, windows = search.planes[plane], search.windows[plane]
        for at in range(last - first):
            windows[at] = window(bits, first + at - J_SEARCH_LEAD)
    for at in range(min(J_SEARCH_LEAD + _LOST, last - first)):  # What V has explained is no evidence for a J.
        search.windows[KNOWN, at] &= ~ZERO << np.uint64(J_SEARCH_LEAD + _LOST - at)


@kernel
def _compare(gene: Record, at: int, search: Record) -> tuple[np.uint64, np.uint64]:
    """Which bases of a gene face known ones at some place, and which of those differ."""
    ours, windows, place = gene.search, search.windows, np.uint64(at)
    both = ours[KNOWN] & windows[KNOWN, place]
    return both, (ours[HIGH] ^ windows[HIGH, place] | ours[LOW] ^ windows[LOW, place]) & both


@kernel
def _count_matches(gene: Record, at: int, search: Record) -> int:
    both, differing = _compare(gene, at, search)
    return popcount(both ^ differing)


@kernel
def _most_matches(gene: Record, places: tuple[int, int], search: Record) -> tuple[int, int]:
    """Their number and their place. This loop has no branch, so it takes several places at once."""
    best = 0
    for at in range(places[0], places[1]):
        best = max(best, _count_matches(gene, at, search) << 16 | at)
    return best >> 16, best & 0xFFFF


@kernel
def _score(gene: Record, at: int, search: Record, frame: Record) -> int:
    both, differing = _compare(gene, at, search)
    oddity = _oddity(search.first + at - ANCHOR, VARIED_JUNCTION[frame.locus])
    return _best_run(both, differing, search.mismatch) - oddity


@kernel
def _best_run(compared: np.uint64, differing: np.uint64, mismatch: int) -> int:
    run = best = 0
    for stretch in _STRETCHES:
        best = max(best, run - _UNFINISHED)
        gain = MATCH * popcount(compared & stretch) - (MATCH + mismatch) * popcount(differing & stretch)
        run = max(run, 0) + gain
    return max(best, run)


@kernel
def _oddity(span: int, is_varied: bool) -> int:
    """The cost of an unusual distance between the anchors. It decides only where the bases do not."""
    excess = (abs(span - 48) - 12) >> 2 if is_varied else abs(span - 31) - 4
    return min(max(excess, 0), 18) + (0 if np.uint16(span + 3 * ANCHOR) % np.uint16(3) == 0 else 5)


@kernel
def _align_j(
    read: Bytes, gene: Record, anchor: int, earliest: int, scoring: Scoring, search: Record, frame: Record
) -> bool:
    """Align from the far end of J inwards, which puts a gap in a run of bases outside the junction."""
    size, mirror = gene.end - gene.start, anchor + ANCHOR - 1
    start, end = max(mirror - gene.end - _SLACK, earliest), min(mirror - gene.start + 1 + _SLACK, frame.end)
    query, mirrored = search.query[: max(end - start, 0)], search.mirrored_pairs[:size]
    for at in range(query.size):
        query[at] = frame.bases[end - 1 - at]
    lowest = end - 1 - mirror + gene.start - _SLACK
    template = gene.bases[gene.start : gene.end]
    if not _pair_ungapped(template, query, lowest + _SLACK, ANCHOR - gene.start, scoring, mirrored):
        align_in_band(template, query, lowest, 2 * _SLACK + 1, scoring, search.cells[:], mirrored)
    outer, inner = paired_range(mirrored)
    if inner - outer < 8:
        return False
    inner = reach_anchor(template, query, ANCHOR - 3 - gene.start, inner, scoring, mirrored, search.splits[:])
    pairs = search.pairs[: inner - outer]
    for at in range(pairs.size):
        paired = mirrored[inner - 1 - at]
        pairs[at] = UNPAIRED if paired == UNPAIRED else frame.origin[end - 1 - paired]
    frame.j_fit_start = end - 1 - mirrored[inner - 1]
    frame.j_end = frame.j_fit_start + pairs.size
    frame.j_anchor = frame.j_fit_start + gene.start + inner - ANCHOR
    if frame.j_anchor > ANCHOR + MAX_JUNCTION:
        return False
    lay_pairs(read, pairs, frame.j_fit_start, frame)
    frame.j_gap_start = min(gap_range(frame, frame.j_fit_start, frame.j_end)[1], frame.j_end - 1)
    return True


@kernel
def _pair_ungapped(
    template: Bytes, query: Bytes, offset: int, fwr4: int, scoring: Scoring, pairs: Ints
) -> bool:
    """Pair along one diagonal, if that takes in all of FWR4 with no hint of a gap."""
    first, last = max(-offset, 0), min(template.size, query.size - offset)
    if last <= first:
        return False
    start, end, _, dip = align_ungapped(template[first:last], query[first + offset :], scoring)
    for at in range(pairs.size):
        pairs[at] = at + offset if first <= at < first + end else UNPAIRED
    return first + end >= fwr4 and not hints_at_gap(start, dip, scoring)


@kernel
def find_constant(read: Bytes, j_gene: Record, constants: Records, frame: Record) -> None:
    """Find the constant genes that best continue the read. Their first codon starts with J's spare base."""
    codons_end = j_codons_end(j_gene, frame)
    if codons_end >= frame.end:
        return
    # The shifts are for references that lack the spare base, and for indels at the end of J.
    for shift in (0, 1, -1, 2, -2, 3):
        start, best = frame.origin[codons_end] + shift, _C_ENOUGH + 3 * (shift != 0)
        for number in range(constants.size if read.size - start >= best else 0):
            constant = constants[number]
            if constant.locus != frame.locus:
                continue
            score, length, matches = _extend(constant.bases[: constant.length], read[start:])
            if score > best or (score == best and not frame.c_genes):
                best, frame.c_genes = score, ZERO
                frame.c_start, frame.c_end, frame.c_matches = start, start + length, matches
            if score == best:
                frame.c_genes |= ONE << np.uint64(constant.gene)
        if frame.c_genes:
            return


@kernel
def _extend(template: Bytes, query: Bytes) -> tuple[int, int, int]:
    """The score, length and matches of the best common start of two sequences."""
    score = matches = 0
    best = (0, 0, 0)
    for at in range(min(template.size, query.size)):
        if template[at] == query[at] and query[at] != N:
            score, matches = score + 1, matches + 1
            if score > best[0]:
                best = (score, at + 1, matches)
        elif (template[at] | query[at]) < N:
            score -= _C_MISMATCH
            if score < best[0] - _C_DROP:
                break
    return best
