"""Finding the J gene after a V, and the constant region after that."""

from itertools import pairwise

import numpy as np

from clonaire.annotation.frames import gap_range, lay_pairs, paired_range
from clonaire.annotation.index import J_SEARCH_LEAD, WINDOW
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

_C_MISMATCH, _C_DROP, _C_ENOUGH = 3, 12, 9

J_SEARCH = record_type(
    planes=(np.uint64, (3, FRAME_WIDTH // 64 + 1)),
    windows=(np.uint64, (3, WINDOW)),
    query=(np.uint8, GENE_WIDTH),
    mirrored_pairs=(np.int32, GENE_WIDTH),
    pairs=(np.int32, GENE_WIDTH),
    cells=(np.int16, GENE_WIDTH * (2 * _SLACK + 2)),
)


@kernel
def lay_j(read: Bytes, genes: Records, mismatch: int, search: Record, frame: Record) -> int:
    """Find the J among the genes that the frame's V may join, lay its gaps, and return the gene or -1."""
    earliest = max(frame.v_fit_end - _OVERLAP, frame.v_gap_end, J_SEARCH_LEAD + _LOST)
    first = earliest - _LOST  # Of the places for the anchor.
    last = min(frame.end + 20, ANCHOR + MAX_JUNCTION - _SLACK, frame.v_fit_end + _FARTHEST)
    if last <= first or not genes.size:
        return -1
    # Chance matches are fewer than mutated Js in a read whose V is heavily mutated, and so its costs low.
    best, allele, anchor = min(7 * mismatch - 10, 44), -1, 0
    mismatch = min(mismatch, 6)
    _fill_windows(frame, first, last, search)
    # A good score to beat spares the scoring of nearly all other places.
    likeliest = _place_of_most_matches(genes[0], last - first, search)
    best = max(best, _score(genes[0], likeliest, first, mismatch, search, frame) - 1)
    for candidate in range(genes.size):
        gene = genes[candidate]
        if not JOINED[frame.locus] >> gene.locus & 1:
            continue
        for at in range(last - first):
            if MATCH * _count_matches(gene, at, search) > best:
                score = _score(gene, at, first, mismatch, search, frame)
                if score > best:
                    best, allele, anchor = score, candidate, first + at
    if allele < 0:
        return -1
    scoring = Scoring(MATCH, mismatch, GAP_OPEN, GAP_EXTEND, START_BONUS)
    return allele if _align_j(read, genes[allele], anchor, earliest, scoring, search, frame) else -1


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
def _place_of_most_matches(gene: Record, places: int, search: Record) -> int:
    best = 0
    for at in range(places):
        best = max(best, _count_matches(gene, at, search) << 16 | at)
    return best & 0xFFFF


@kernel
def _score(gene: Record, at: int, first: int, mismatch: int, search: Record, frame: Record) -> int:
    both, differing = _compare(gene, at, search)
    return _best_run(both, differing, mismatch) - _oddity(first + at - ANCHOR, VARIED_JUNCTION[frame.locus])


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
    codons_end = frame.j_anchor + (ANCHOR - j_gene.start) // 3 * 3
    if codons_end >= frame.end:
        return
    for shift in (
        0,
        1,
        -1,
        2,
        -2,
        3,
    ):  # For references that lack the spare base, and for indels at the end of J.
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
