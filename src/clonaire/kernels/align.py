"""Local alignment with affine gaps, inside a band of diagonals."""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel

UNPAIRED = -1
_NEVER = -30_000


class Scoring(NamedTuple):
    """Gains and costs, all positive. A gap of n bases costs gap_open + n * gap_extend; N scores nothing."""

    match: int
    mismatch: int
    gap_open: int
    gap_extend: int
    start_bonus: int  # For starting at the first base of either sequence, so that a mutation there is kept.


def align(template: Bytes, query: Bytes, scoring: Scoring) -> tuple[int, Ints]:
    """The best score over all diagonals, and the query position paired with each template base."""
    pairs = np.empty(template.size, np.int32)
    width = template.size + query.size
    cells = np.empty((template.size + 2) * (width + 1), np.int16)
    return align_in_band(template, query, -template.size, width, scoring, cells, pairs), pairs


@kernel
def pair_score(first: int, second: int, scoring: Scoring) -> int:
    score = scoring.match if first == second else -scoring.mismatch
    return 0 if (first | second) & N else score


@kernel
def align_ungapped(template: Bytes, query: Bytes, scoring: Scoring) -> tuple[int, int, int, int]:
    """The start, end and score of the best stretch, and the deepest dip of the score up to its end."""
    score = peak = scoring.start_bonus
    start = dip = 0
    best = (0, 0, 0, 0)
    for at in range(template.size):
        score += pair_score(template[at], query[at], scoring)
        peak = max(peak, score)
        dip = max(dip, peak - score)
        if score <= 0:
            score, start = 0, at + 1
        elif score > best[2]:
            best = (start, at + 1, score, dip)
    return best


@kernel
def align_in_band(
    template: Bytes, query: Bytes, lowest: int, width: int, scoring: Scoring, cells: Ints, pairs: Ints
) -> int:
    """Align two coded sequences where lowest <= query position - template position < lowest + width.

    Sets pairs[i] to the query position of template base i, or to UNPAIRED, and returns the score.
    `cells` is scratch for (template.size + 2) * (width + 1) scores.
    """
    stride = width + 1
    deleting = cells[(template.size + 1) * stride :]
    for lane in range(stride):
        cells[lane], deleting[lane] = scoring.start_bonus, _NEVER
    best, best_row = 0, 0
    for row in range(1, template.size + 1):
        above, here = cells[(row - 1) * stride : row * stride], cells[row * stride : (row + 1) * stride]
        top = _fill_row(template[row - 1], query, row - 1 + lowest, scoring, above, here, deleting)
        if top > best:
            best, best_row = top, row
    for at in range(template.size):
        pairs[at] = UNPAIRED
    if best:
        _trace_back(template, query, lowest, stride, scoring, cells, best_row, best, pairs)
    return best


@kernel
def _fill_row(
    base: int, query: Bytes, offset: int, scoring: Scoring, above: Ints, here: Ints, deleting: Ints
) -> int:
    """Score one template base against query[offset + lane] in each lane; return the best paired score."""
    width = here.size - 1
    first = min(max(-offset, 0), width)
    last = max(min(query.size - offset, width), first)
    for lane in range(first):
        here[lane] = scoring.start_bonus
    here[width] = _NEVER
    bases, diagonal, vertical = query[offset + first : offset + last], above[first:], above[first + 1 :]
    scores, gaps, gaps_above = here[first:], deleting[first:], deleting[first + 1 :]
    top, inserting = 0, _NEVER
    for at in range(last - first):
        paired = diagonal[at] + pair_score(base, bases[at], scoring)
        gap = max(vertical[at] - scoring.gap_open, gaps_above[at]) - scoring.gap_extend
        score = max(paired, gap, 0)
        gaps[at], scores[at] = gap, max(score, inserting)
        inserting = max(score - scoring.gap_open, inserting) - scoring.gap_extend
        top = max(top, paired)
    for lane in range(last, width):
        here[lane], deleting[lane] = 0, _NEVER
    return top


@kernel
def _trace_back(
    template: Bytes,
    query: Bytes,
    lowest: int,
    stride: int,
    scoring: Scoring,
    cells: Ints,
    row: int,
    best: int,
    pairs: Ints,
) -> None:
    """Follow the scores back from the best cell. Pairs win ties, which puts gaps as far left as they go."""
    lane = max(1 - row - lowest, 0)
    while cells[row * stride + lane] != best:
        lane += 1
    while row > 0 and row + lowest + lane > 0 and cells[row * stride + lane] > 0:
        cell, position = row * stride + lane, row - 1 + lowest + lane
        if cells[cell] == cells[cell - stride] + pair_score(template[row - 1], query[position], scoring):
            pairs[row - 1] = position
            row -= 1
            continue
        for length in range(1, stride):
            before = cells[cell] + scoring.gap_open + length * scoring.gap_extend
            if length <= lane and cells[cell - length] == before:
                lane -= length
                break
            if length <= row and lane + length < stride and cells[cell - length * (stride - 1)] == before:
                row, lane = row - length, lane + length
                break
        else:
            return
