"""The kernels of locating and weighing, against plain twins."""

import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reads import HEAVY, HUMAN, mutate, reverse_complement

from clonaire.annotation.calls import rank_rows
from clonaire.annotation.diagonals import (
    MARGIN,
    SCORES,
    STRAND,
    STRIDE,
    best_on_diagonal,
    prepare_strand,
    score_diagonal,
    vote,
)
from clonaire.annotation.frames import count_differences
from clonaire.annotation.index import SEED, index_reference
from clonaire.annotation.layout import ANCHOR
from clonaire.annotation.locate import locate
from clonaire.annotation.paths import BEST, choose
from clonaire.annotation.sampling import Subsample, distinct_rearrangements
from clonaire.annotation.sides import SIDE, log_odds
from clonaire.annotation.weights import apply_model
from clonaire.kernels.align import Scoring, align_ungapped
from clonaire.kernels.alphabet import encode
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import records
from clonaire.kernels.packed import pack
from clonaire.model.store import load_model

INDEX = apply_model(index_reference(HUMAN), HUMAN, load_model())
PAIRS = st.lists(st.tuples(st.sampled_from("ACGTN"), st.sampled_from("AACCN")), max_size=40)


def strand_of(read):
    strand = records(STRAND, 1)[0]
    strand.length, strand.codes[: len(read)] = len(read), encode(read)
    prepare_strand(strand)
    return strand


def sides(pairs):
    return (encode("".join(pair[side] for pair in pairs)) for side in (0, 1))


@pytest.mark.parametrize("seed", range(3))
def test_votes(seed):
    read = mutate(HEAVY, 0.1, seed)[seed * 50 :].replace("GTAC", "GNAC")
    places = {}
    for allele in HUMAN.v:
        for at in range(len(allele.completed) - SEED + 1):
            places.setdefault(allele.completed[at : at + SEED], set()).add(ANCHOR - allele.anchor + at)
    expected = Counter(
        MARGIN + at - place for at in range(len(read)) for place in places.get(read[at : at + SEED], ())
    )
    strand = strand_of(read)
    assert vote(strand, INDEX.seed_starts, INDEX.seed_places, 0, STRIDE) == max(expected.values())
    assert {at: strand.votes[at] for at in np.flatnonzero(strand.votes)} == expected


def all_totals(strand, diagonal):
    scores, totals = records(SCORES, 1)[0], []
    for locus in INDEX.loci:
        score_diagonal(strand, diagonal, INDEX.v_planes, locus, True, scores)
        totals += scores.totals[: locus.v_range[1] - locus.v_range[0]].tolist()
    return np.array(totals)


@pytest.mark.parametrize("offset", [-35, -30, 20])
def test_scores_on_a_diagonal(offset):
    read = mutate(HEAVY, 0.1)
    totals = all_totals(strand_of(read), MARGIN + offset)
    for number, allele in enumerate(HUMAN.v):
        words = Counter()
        for site, base in enumerate(allele.sequence, ANCHOR - allele.anchor + len(allele.borrowed_start)):
            if 0 <= site + offset < len(read) and base != "N":
                words[site // 64] += 1 if read[site + offset] == base else -1
        assert totals[number] == (+words).total()


@pytest.mark.parametrize("rate", [0, 0.1, 0.25])
def test_sparing_other_loci_and_kin_keeps_the_best_allele(rate):
    scores = records(SCORES, 1)[0]
    for allele in HUMAN.v[::23]:
        strand, diagonal = strand_of(mutate(allele.completed, rate)), MARGIN + allele.anchor - ANCHOR
        found = best_on_diagonal(strand, diagonal, INDEX, scores)
        totals = all_totals(strand, diagonal)
        assert found == (totals.max(), totals.argmax())


@given(PAIRS)
def test_differences(pairs):
    known = [(a, b) for a, b in pairs if "N" not in (a, b)]
    assert count_differences(*sides(pairs)) == (sum(a != b for a, b in known), len(known))


@given(PAIRS)
def test_ungapped_alignment(pairs):
    steps = [0 if "N" in (a, b) else 5 if a == b else -4 for a, b in pairs]
    start, end, score, _ = align_ungapped(*sides(pairs), Scoring(5, 4, 30, 1, 0))
    assert (
        score
        == sum(steps[start:end])
        == max(sum(steps[a:b]) for b in range(len(steps) + 1) for a in range(b + 1))
    )


@pytest.mark.parametrize("rate", [0.01, 0.3])
def test_odds_of_a_stretch_follow_the_five_mers(rate):
    allele, mutation = HUMAN.by_name["IGHV3-23*01"], load_model().mutation
    read, expected = mutate(allele.sequence, 0.1), 0.0
    columns = [column for column, base in enumerate(allele.gapped) if base != "."]
    for at in range(2, 280):
        fivemer = int(allele.sequence[at - 2 : at + 3].translate(str.maketrans("ACGT", "0123")), 4)
        hits = rate * mutation.mutability[fivemer] * mutation.places[columns[at] // 3]
        changed = hits / (1 + 4 / 3 * hits)
        share = mutation.substitution[fivemer, "ACGT".index(read[at])]
        expected += math.log(4 * (1 - changed if read[at] == allele.sequence[at] else changed * share))
    side, start = records(SIDE, 1)[0], ANCHOR - allele.anchor
    side.bases[start : start + len(read)] = encode(read)
    found = log_odds(INDEX.v[HUMAN.v.index(allele)], side, start + 2, start + 280, np.float32(rate))
    assert found == pytest.approx(expected, abs=1e-3)


@given(st.lists(st.integers(2, 50), min_size=1, max_size=120))
def test_ranking_is_a_stable_sort(weights):
    ranking = rank_rows(np.array([weights]) / 100)[0]
    assert (
        ranking.alleles[: ranking.listed].tolist()
        == np.argsort(-np.array(weights), kind="stable")[:100].tolist()
    )


def test_choices_follow_their_weights():
    weights = np.array([1.0, 0, 6, 3])
    assert choose(weights, BEST) == 2
    assert Counter(choose(weights, (die + 0.5) / 100) for die in range(100)) == {0: 10, 2: 60, 3: 30}


@given(st.lists(st.text("ACGTN", max_size=12), min_size=1))
def test_hashes_name_a_sequence_on_either_strand(reads):
    hashes = hash_sequences(pack(pl.Series(reads + [reverse_complement(read) for read in reads])))
    assert hashes[: len(reads)].tolist() == hashes[len(reads) :].tolist()
    assert len(set(hashes)) == len({min(read, reverse_complement(read)) for read in reads})


def test_the_sample_is_the_lowest_hashes_however_they_come():
    sample, hashes = Subsample(10), np.random.default_rng(0).integers(500, size=900).astype(np.uint64)
    for part in np.split(hashes, 30):
        sample.add(pl.Series(part).cast(pl.String), part)
    assert sample.sequences().cast(pl.Int64).to_list() == sorted(set(hashes))[:10]


def test_a_clone_counts_once():
    other = HEAVY.replace("CCCCCTTACTATGATAGTAGT", "GAGAGGGCACGCATCGGAGAG")
    frames = locate(pack(pl.Series([mutate(HEAVY, 0.02, seed) for seed in range(50)] + [other])), INDEX)
    assert distinct_rearrangements(frames).tolist() == [0, 50]
