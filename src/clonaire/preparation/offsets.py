"""Where one read lies on another, without gaps.

Every offset is scored at once on bit planes, and the few that look good are weighed by their qualities.
"""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, fill_planes, popcount
from clonaire.kernels.jit import kernel
from clonaire.preparation.base_calls import TOP_QUALITY

NO_OVERLAP = -(1 << 40)
_BIT = 16  # The unit of the log odds.
_ENOUGH = 18 * _BIT  # Ten good bases that match.
_MATCH, _MISMATCH, _PROMISING = 3, 2, 24  # The rough score grows wherever over 40% of the bases match.


def _log_odds() -> Ints:
    """Tabulate the evidence that two bases are one base read twice, by their qualities and agreement."""
    # Good bases can be PCR errors, and Illumina's quality 2 marks bases that are mostly still right.
    error = np.clip(10 ** (-np.arange(TOP_QUALITY + 1) / 10), 0.003, 0.25)
    error[0] = 0.75
    agree = np.outer(1 - error, 1 - error) + np.outer(error, error) / 3
    odds = np.stack([4 * agree, 4 * (1 - agree) / 3], axis=-1)
    return np.asarray(np.rint(_BIT * np.log2(odds)), np.int16)


LOG_ODDS = _log_odds()


class Scratch(NamedTuple):
    codes: Bytes
    left: Words
    right: Words
    scores: Ints


def make_scratch(longest: int) -> Scratch:
    words = longest // 64 + 3
    left, right = np.empty((2, 3, words), np.uint64)
    return Scratch(np.empty(longest, np.uint8), left, right, np.empty(128 * words, np.int64))


@kernel
def best_offset(left: Bytes, right: Bytes, scratch: Scratch) -> int:
    """Where in `left` the first base of `right` belongs, which may be before its start; or NO_OVERLAP."""
    left_words = _fill(left, scratch.codes, scratch.left)
    right_words = _fill(right, scratch.codes, scratch.right)
    scores = scratch.scores[: 64 * (left_words + right_words)]  # Of the offset 64 * left_words - index.
    for index in range(scores.size):
        scores[index] = 0
    for one in range(left_words):
        for other in range(right_words + 1):
            block = scores[64 * (left_words - 1 - one + other) :]
            _add_rough_scores(scratch.left, one + 1, scratch.right, other, block)
    best, most = NO_OVERLAP, _ENOUGH - 1
    for index in range(scores.size):
        if scores[index] >= _PROMISING:
            offset = 64 * left_words - index
            evidence = _evidence(left[max(offset, 0) :], right[max(-offset, 0) :])
            if evidence > most:
                best, most = offset, evidence
    return best


@kernel
def _fill(calls: Bytes, codes: Bytes, planes: Words) -> int:
    """Lay the calls between two unknown words, and return how many words they take."""
    for at in range(calls.size):
        codes[at] = calls[at] & 3 if calls[at] > 3 else N
    words = (calls.size + 63) // 64
    planes[KNOWN, 0] = planes[KNOWN, words + 1] = ZERO
    fill_planes(codes[: calls.size], planes, min(words, 1))
    return words


@kernel
def _add_rough_scores(left: Words, one: int, right: Words, other: int, scores: Ints) -> None:
    """One word of `left` against the 64 windows that start in a word of `right`. The loop vectorises."""
    high, low, known = left[HIGH, one], left[LOW, one], left[KNOWN, one]
    highs = right[HIGH, other], right[HIGH, other + 1] << ONE
    lows = right[LOW, other], right[LOW, other + 1] << ONE
    knowns = right[KNOWN, other], right[KNOWN, other + 1] << ONE
    for shift in range(min(scores.size, 64)):
        down, up = np.uint64(shift), np.uint64(63 - shift)
        both = known & (knowns[0] >> down | knowns[1] << up)
        differ = high ^ (highs[0] >> down | highs[1] << up) | low ^ (lows[0] >> down | lows[1] << up)
        scores[shift] += _MATCH * popcount(both) - (_MATCH + _MISMATCH) * popcount(both & differ)


@kernel
def _evidence(left: Bytes, right: Bytes) -> int:
    total = 0
    for at in range(min(left.size, right.size)):
        one, other = left[at], right[at]
        total += LOG_ODDS[np.uint8(one >> 2), np.uint8(other >> 2), np.uint8((one ^ other) & 3 != 0)]
    return total
