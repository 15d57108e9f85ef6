"""Each kernel against plain Python."""

import random

import numpy as np
import polars as pl
import pytest
from preparation.raw import bases, calls, changed, other_strand

from clonaire.kernels.packed import Packed, allocate
from clonaire.preparation.base_calls import Pairs, to_calls
from clonaire.preparation.consensus import group_rows, vote
from clonaire.preparation.offsets import LOG_ODDS, NO_OVERLAP, best_offset, make_scratch
from clonaire.preparation.primers import NOT_FOUND, find_primers, make_primers


def test_calls_hold_the_base_and_its_quality():
    expected = [4 * 2 + 0, 4 * 10 + 1, 4 * 40 + 2, 4 * 63 + 3, 0, 0]
    assert calls("ACGTNR", [2, 10, 40, 93, 30, 30]).tolist() == expected
    fasta = to_calls(pl.Series(["AC", None, "T"]), pl.Series([None, None, "+"]))
    assert fasta.data.tolist() == [4 * 30, 4 * 30 + 1, 4 * 10 + 3]


def slow_offset(left, right):
    def evidence(offset):
        both = zip(left[max(offset, 0) :], right[max(-offset, 0) :], strict=False)
        return sum(int(LOG_ODDS[a >> 2, b >> 2, int(a & 3 != b & 3)]) for a, b in both)

    best = max(range(len(left), -len(right) - 1, -1), key=evidence)
    return best if evidence(best) >= 18 * 16 else NO_OVERLAP


@pytest.mark.parametrize("seed", range(60))
def test_the_best_offset_is_that_of_an_exhaustive_search(seed):
    rng, source = random.Random(seed), bases(300, seed)
    reads = []
    for _ in range(2):
        read = source[rng.randrange(110) :][: rng.choice([0, 20, 63, 64, 65, 128, 150, 192])]
        read = changed(read, *rng.sample(range(200), 8))
        reads.append(calls(read, rng.choices([0, 2, 12, 30, 40], [1, 2, 2, 10, 10], k=len(read))))
    assert best_offset(*reads, make_scratch(192)) == slow_offset(*(read.tolist() for read in reads))


@pytest.mark.parametrize("seed", range(10))
def test_a_consensus_has_the_heaviest_base_and_its_margin(seed):
    rng = np.random.default_rng(seed)
    mates, shifts = allocate(rng.integers(20, 70, 12)), rng.integers(-5, 6, (6, 2))
    mates.data[:] = rng.integers(0, 160, mates.data.size)
    pairs = Pairs(mates, np.arange(6, dtype=np.uint64), np.arange(6))
    voted, _ = vote(pairs, group_rows(np.arange(6), np.arange(6) % 2, shifts))
    assert voted.reads.tolist() == [6, 9]
    for number, found in enumerate(np.split(voted.mates.data, voted.mates.offsets[1:-1])):
        weights, (group, side) = np.zeros((found.size, 4), int), divmod(number, 2)
        for row in range(group, 6, 2):
            read = np.split(mates.data, mates.offsets[1:-1])[2 * row + side]
            for at, call in enumerate(read, start=shifts[row, side]):
                weights[at, call & 3] += (call >> 2) * (at >= 0)
        ranked = np.sort(weights)
        assert (found >> 2).tolist() == np.minimum(ranked[:, 3] - ranked[:, 2], 63).tolist()
        assert (weights[np.arange(found.size), found & 3] == ranked[:, 3]).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_primer_is_found_with_up_to_one_mismatch_in_five(seed):
    rng = random.Random(seed)
    primers = [bases(rng.randrange(20, 33), f"{seed} {n}") for n in range(9)]
    wrong, spacer = seed % 10, rng.randrange(12)
    start = bases(spacer, "spacer") + changed(primers[3], *rng.sample(range(20), wrong))
    fragment = start + bases(100, seed) + other_strand(primers[5])
    packed = Packed(calls(fragment, [30] * len(fragment)), np.array([0, len(fragment)]))
    expected = len(start) if 5 * wrong <= len(primers[3]) else NOT_FOUND
    assert find_primers(packed, make_primers(primers, [])).tolist() == [[expected, len(primers[5])]]
