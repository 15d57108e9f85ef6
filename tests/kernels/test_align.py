from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from clonaire.kernels.align import UNPAIRED, Scoring, align, align_in_band
from clonaire.kernels.alphabet import encode

DNA = st.text("ACGTN", min_size=1, max_size=25)
SCORINGS = st.builds(Scoring, st.integers(2, 6), st.integers(1, 6), st.integers(1, 6), st.just(1), st.just(0))


def pair(a, b, scoring):
    return 0 if "N" in (a, b) else scoring.match if a == b else -scoring.mismatch


def gap(length, scoring):
    return scoring.gap_open + length * scoring.gap_extend if length else 0


def plain_score(template, query, scoring, diagonals):
    best = {}
    for i, a in enumerate(template):
        for j, b in enumerate(query):
            if j - i in diagonals:
                options = [0, best.get((i - 1, j - 1), 0) + pair(a, b, scoring)]
                options += [best.get((k, j), 0) - gap(i - k, scoring) for k in range(i)]
                options += [best.get((i, k), 0) - gap(j - k, scoring) for k in range(j)]
                best[i, j] = max(options)
    return max(best.values(), default=0)


def score_of(pairs, template, query, scoring):
    steps = [(i, j) for i, j in enumerate(pairs) if j != UNPAIRED]
    gaps = sum(gap(c - a - 1, scoring) + gap(d - b - 1, scoring) for (a, b), (c, d) in pairwise(steps))
    return sum(pair(template[i], query[j], scoring) for i, j in steps) - gaps


@settings(max_examples=400)
@given(DNA, DNA, SCORINGS, st.integers(-30, 20), st.integers(1, 40))
def test_banded_alignment_matches_plain_smith_waterman(template, query, scoring, lowest, width):
    cells, pairs = np.empty((len(template) + 2) * (width + 1), np.int16), np.empty(len(template), np.int32)
    score = align_in_band(encode(template), encode(query), lowest, width, scoring, cells, pairs)
    assert score == plain_score(template, query, scoring, range(lowest, lowest + width))
    assert score_of(pairs, template, query, scoring) == score


def test_start_bonus_keeps_a_mutated_first_base():
    template, query = encode("CAGGTGCAGCTG"), encode("TTGAGGTGCAGCTG")
    assert align(template, query, Scoring(5, 5, 30, 2, 0))[1][0] == UNPAIRED
    assert align(template, query, Scoring(5, 5, 30, 2, 20))[1].tolist() == list(range(2, 14))
