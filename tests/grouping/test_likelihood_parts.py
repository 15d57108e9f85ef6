"""The kernels of the likelihood method, against plain twins."""

import math
import random
from collections import Counter
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from clonaire import simulate
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.calls import call_reads
from clonaire.annotation.junction_summary import SUMMARY, naive_site
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH, TAIL
from clonaire.annotation.locate import locate
from clonaire.clonality.grouping.likelihood import pairs
from clonaire.clonality.grouping.likelihood.background import fit_background
from clonaire.clonality.grouping.likelihood.candidates import (
    _keep_near_new,
    best_partners,
    candidate_pairs,
    sketch_profiles,
)
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, align_junctions
from clonaire.clonality.grouping.likelihood.merging import log_prior_odds
from clonaire.clonality.grouping.likelihood.pooling import pool
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, from_frames, hash_profiles, unpack
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import N, decode, encode
from clonaire.kernels.jit import join_records, records, take_records
from clonaire.kernels.packed import pack
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers


@pytest.fixture(scope="module")
def sample():
    simulation = simulate(reads=600, seed=4)
    sequences = simulation.reads["sequence"]
    annotator = fit_annotator(sequences.clear(), load_reference("human"), load_model("default"), Workers(1))
    frames = locate(pack(sequences), annotator.index)
    found = from_frames(frames).length > 0
    profiles = weigh(from_frames(take_records(frames, found)), annotator.index)
    return SimpleNamespace(
        annotator=annotator,
        frames=take_records(frames, found),
        profiles=profiles,
        background=fit_background(profiles, annotator),
        clones=simulation.truth["clone_id"].filter(found).to_list(),
    )


def bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little")


def bases(record):
    high, low, known = bits(record.planes)
    return np.where(known, 2 * high + low, N)


def set_bases(profile, codes):
    padded = np.pad(codes, (0, 64 * profile.planes.shape[1] - len(codes)), constant_values=N)
    planes = np.array([padded & 2 > 0, padded & 1 > 0, padded != N])
    profile.planes = np.packbits(planes, axis=-1, bitorder="little").view(np.uint64)


def with_junctions(*junctions):
    profiles = records(PROFILE, len(junctions))
    for profile, junction in zip(profiles, junctions, strict=True):
        set_bases(profile, encode("N" * ANCHOR + junction))
        profile.length = len(junction)
    return profiles


def test_a_profile_has_the_bases_of_its_frame_from_v_to_the_tail(sample):
    for frame, profile in zip(sample.frames, sample.profiles, strict=True):
        expected, kept = np.full(frame.bases.size, N), slice(frame.v_start, frame.j_anchor + 3 + TAIL)
        expected[kept] = frame.bases[kept]
        assert bases(profile).tolist() == expected.tolist()


def test_hashes_are_equal_just_for_equal_profiles(sample):
    profiles = from_frames(join_records([sample.frames, sample.frames[:50]]))
    contents = [(int(profile.v), int(profile.length), profile.planes.tobytes()) for profile in profiles]
    hashes = hash_profiles(profiles)[0].tolist()
    assert len(set(hashes)) == len(set(contents)) == len(set(zip(hashes, contents, strict=True)))


def test_eight_bases_at_a_time_are_the_single_ones(sample):
    for profile in sample.profiles[:50]:
        unpack(profile, 0, FRAME_WIDTH, found := np.empty(FRAME_WIDTH, np.uint8))
        assert found.tolist() == bases(profile).tolist()


def test_a_read_weighed_while_it_is_called_weighs_as_its_profile_does(sample):
    frames, index, summaries = sample.frames, sample.annotator.index, records(SUMMARY, sample.frames.size)
    call_reads(frames, index, summaries=summaries)
    in_passing, apart = weigh(from_frames(frames), index, summaries), weigh(from_frames(frames), index)
    assert summaries.is_weighed.mean() > 0.9
    assert np.quantile(abs(in_passing.odds - apart.odds), 0.99) < 0.2
    assert np.mean(in_passing.naive >> 2 != apart.naive >> 2) < 0.005


def test_a_read_that_lacks_its_tail_is_as_much_a_relative(sample):
    profiles = take_records(sample.profiles, [np.argmin(sample.profiles.mutated)] * 3)
    codes = bases(profiles[2])
    codes[ANCHOR + profiles.length[2] - TAIL :] = N
    set_bases(profiles[2], codes)
    profiles.is_weighed = False
    weigh(profiles, sample.annotator.index)
    whole, cut = pairs.pair_evidence((np.array([0, 0]), np.array([1, 2])), profiles, sample.background, 9.0)
    assert cut == pytest.approx(whole, abs=1.5)


def test_a_mutated_anchor_is_seen_as_a_mutation(sample):
    profiles = take_records(sample.profiles, [np.argmin(sample.profiles.mutated)])
    codes = bases(profiles[0])
    assert decode(codes[ANCHOR : ANCHOR + 2]) == "TG"
    codes[ANCHOR + 1] = 0
    set_bases(profiles[0], codes)
    profiles.is_weighed = False
    weigh(profiles, sample.annotator.index)
    assert naive_site(profiles[0], 1) == (2, 1, 0)
    assert naive_site(profiles[0], 0)[1:] == (0, 0)


def plain_v_odds(first, second, allele, share):
    """Site by site: a mutation came on the trunk, or on one branch, or on both."""
    sites = [
        (site, germline, a, b)
        for site, (germline, a, b) in enumerate(zip(bases(allele), bases(first), bases(second), strict=False))
        if N not in (a, b) and bits(allele.telling)[site]
    ]
    rates = [
        (sum(row[2 + side] != row[1] for row in sites) + 10 * profile.mutated) / (len(sites) + 10) + 0.003
        for side, profile in enumerate((first, second))
    ]
    trunk = share * (min(rates) - 0.003)
    one, other = (1 - (1 - rate) / (1 - trunk) for rate in rates)
    odds, mean = 1.0, sum(rates) / 2
    for site, germline, a, b in sites:
        related = (1 - trunk) * (one if a != germline else 1 - one) * (other if b != germline else 1 - other)
        if a == b != germline:
            readiness = allele.readiness[site, a]
            related += (
                trunk
                * (1 - one)
                * (1 - other)
                * (1 + 4 * mean * readiness)
                / (readiness * (1 + 4 / 3 * mean))
            )
        elif germline not in (a, b):
            related += trunk * (one + other) / 2
        odds *= related / math.prod(
            r if base != germline else 1 - r for r, base in zip(rates, (a, b), strict=True)
        )
    return odds, (one, other), [trunk / rate for rate in rates]


def plain_prediction(source, target, own, other, kept, mutability):
    """Sum over the base that each site had where the two parted."""
    ours, theirs, log_odds = bases(source)[ANCHOR:], bases(target)[ANCHOR:], -target.odds
    for at in range(source.length):
        fivemer = [0] * (2 - at) + ours[max(at - 2, 0) : at + 3].tolist()
        context = sum(base << 2 * (4 - place) for place, base in enumerate(fivemer))
        speed = mutability[context] if context and at + 2 < source.length else 1
        lose, forth = (min(b, 0.6) * speed / (1 + 4 / 3 * min(b, 0.6) * (speed - 1)) for b in (own, other))
        germline, mutated, inserted = naive_site(source, at)
        reverted, lost = mutated * (1 - kept), inserted * lose
        change = 0.5 if ours[at] ^ theirs[at] == 2 else 0.25
        if ours[at] == theirs[at]:
            chance = (1 - reverted - lost) * (1 - forth) + (reverted + lost) * forth / 3
        else:
            chance = ((1 - reverted - lost) * forth + lost * (1 - forth / 3)) * change
            chance += reverted * (1 - forth if theirs[at] == germline else forth / 3)
        log_odds += math.log(4 * chance)
    return log_odds


def plain_evidence(first, second, background, ceiling):
    same_v = (math.exp(first.v_rarity) + math.exp(second.v_rarity)) / 2
    weight = second.mutated**2 / (first.mutated**2 + second.mutated**2)
    related = of_v = 0.0
    for share, prior in zip(pairs.TRUNKS, pairs._TRUNK_PRIOR, strict=True):
        v, branches, kept = plain_v_odds(first, second, background.alleles[first.v], share)
        of_v += prior * same_v * v
        for speed, chance in ((1, 0.9), (2.5, 0.1)):
            one, other = (branch * speed / (1 + 4 / 3 * branch * (speed - 1)) for branch in branches)
            forth = plain_prediction(first, second, one, other, kept[0], background.junction_mutability)
            back = plain_prediction(second, first, other, one, kept[1], background.junction_mutability)
            related += prior * chance * (same_v * v + 0.003) * math.exp(weight * forth + (1 - weight) * back)
    return math.log(related / (1 + of_v / math.exp(ceiling)))


def test_pair_evidence_matches_a_sum_site_by_site(sample):
    profiles, chosen = sample.profiles, {}
    for first, second in combinations(range(profiles.size), 2):
        if sample.clones[first] == sample.clones[second] and profiles.v[first] == profiles.v[second]:
            differing = bases(profiles[first]) != bases(profiles[second])
            if differing[ANCHOR:].sum() <= 4:  # Such junctions are laid side by side without gaps.
                chosen.setdefault(sample.clones[first], (first, second))
    firsts, seconds = np.array(list(chosen.values())[:12]).T.copy()
    expected = [
        plain_evidence(profiles[a], profiles[b], sample.background, 9)
        for a, b in zip(firsts, seconds, strict=True)
    ]
    assert len(expected) == 12
    for ends in ((firsts, seconds), (seconds, firsts)):
        assert pairs.pair_evidence(ends, profiles, sample.background, 9.0) == pytest.approx(
            expected, abs=0.01
        )


LEFT, MIDDLE, RIGHT = "TGTGCGAGAGATCGGTCT", "CACCTTACGACTCGATGC", "TTTGATATCTGGGGCCAAGGGACAATG"


@pytest.mark.parametrize(
    ("first", "second", "gaps"),
    [
        (LEFT + MIDDLE + RIGHT, LEFT + MIDDLE + RIGHT, 0),
        (LEFT + "AAA" + MIDDLE + RIGHT, LEFT + MIDDLE + RIGHT, 3),
        (LEFT + MIDDLE + RIGHT, LEFT + MIDDLE + "A" * 12 + RIGHT, 12),
        (LEFT + "A" + MIDDLE + RIGHT, LEFT + MIDDLE + "A" + RIGHT, 2),
    ],
)
def test_junctions_are_laid_side_by_side(first, second, gaps):
    profiles, alignment = with_junctions(first, second), records(ALIGNMENT, 1)[0]
    chance = align_junctions(profiles[0], profiles[1], 0.02, alignment)
    facing = decode(alignment.facing[0, : len(first)]) + decode(alignment.facing[1, : len(second)])
    assert facing.count("N") == gaps
    assert all(theirs in (ours, "N") for ours, theirs in zip(first + second, facing, strict=True))
    assert chance < -6 if gaps else chance == 0


def test_an_alignment_keeps_the_order_of_the_bases_and_pays_for_its_gaps():
    rng, alignment = random.Random(1), records(ALIGNMENT, 1)[0]
    for _ in range(300):
        junctions = ["".join(rng.choices("ACGT", k=rng.choice([21, 24, 60, 61, 271]))) for _ in "ab"]
        chance = align_junctions(*with_junctions(*junctions), rng.random() * 0.6, alignment)
        paired = [at for at in alignment.pairs[: len(junctions[0])] if at >= 0]
        assert paired == sorted(set(paired))
        assert paired[-1] < len(junctions[1])
        assert chance < 0 or len(paired) == len(junctions[0]) == len(junctions[1])


def candidates(sample, is_new):
    sketches = sketch_profiles(sample.profiles, sample.background)
    partners = best_partners(sketches, np.ones(is_new.size), is_new, 0, Workers(1))
    return np.hstack(list(candidate_pairs(partners, partners >= 0)))


def test_candidates_do_not_depend_on_the_slices(sample, monkeypatch):
    is_new = np.ones(sample.profiles.size, bool)
    whole = candidates(sample, is_new)
    monkeypatch.setattr("clonaire.clonality.grouping.likelihood.candidates._SLICE", 37)
    monkeypatch.setattr("clonaire.clonality.grouping.likelihood.candidates._PAIRED", 53)
    assert np.array_equal(candidates(sample, is_new), whole)


def test_an_order_in_lots_finds_the_same_partners(sample, monkeypatch):
    is_new = np.ones(sample.profiles.size, bool)
    whole = set(map(tuple, candidates(sample, is_new).T))
    monkeypatch.setattr("clonaire.clonality.grouping.likelihood.candidates._LOT", is_new.size // 3)
    assert len(whole ^ set(map(tuple, candidates(sample, is_new).T))) < 0.03 * len(whole)


def test_candidates_are_few_and_give_nearly_every_read_a_relative(sample):
    size, counts = sample.profiles.size, Counter(sample.clones)
    listed = list(zip(*candidates(sample, np.ones(size, bool)), strict=True))
    assert len(set(listed)) == len(listed) <= 4 * size
    met = {row for a, b in listed if sample.clones[a] == sample.clones[b] for row in (a, b)}
    assert len(met) >= 0.99 * sum(counts[clone] > 1 for clone in sample.clones)


def test_candidates_have_a_new_end(sample):
    is_new = np.arange(sample.profiles.size) % 7 == 0
    firsts, seconds = candidates(sample, is_new)
    assert firsts.size
    assert (is_new[firsts] | is_new[seconds]).all()


@pytest.mark.parametrize("seed", range(20))
def test_just_the_rows_near_new_ones_are_met(seed):
    rng = np.random.default_rng(seed)
    rows, is_new = rng.permutation(200), rng.random(200) < rng.choice([0, 0.01, 0.05, 1])
    keys = (np.arange(200) << 8 | rows).astype(np.uint64)
    near = [row for at, row in enumerate(rows) if is_new[rows[max(at - 20, 0) : at + 21]].any()]
    assert keys[: _keep_near_new(keys, np.uint64(255), is_new, 20)].tolist() == near


def test_strangers_of_very_different_lengths_are_not_weighed(sample):
    firsts, seconds = candidates(sample, np.ones(sample.profiles.size, bool))
    assert np.mean(abs(sample.profiles.length[firsts] - sample.profiles.length[seconds]) > 30) < 0.01


def test_pooling_takes_out_what_single_members_have(sample):
    rng, original = random.Random(3), sample.profiles[0]
    members = take_records(sample.profiles, [0] * 5)
    sites = rng.sample(range(100, ANCHOR + original.length), 40)
    for number, member in enumerate(members):
        codes = bases(member)
        codes[sites[number::5]] ^= 1
        set_bases(member, codes)
    members[4].length -= 1
    ancestor = pool((weigh(members, sample.annotator.index), np.array([0, 5])), sample.annotator.index)[0]
    assert bases(ancestor).tolist() == bases(original).tolist()
    assert (ancestor.length, ancestor.odds) == (original.length, pytest.approx(original.odds))


def test_what_strangers_share_is_no_evidence_but_what_one_lineage_shares_is(sample):
    profiles, site = take_records(sample.profiles, [np.argmin(sample.profiles.mutated)] * 200), 200
    profiles.length[:20], profiles.mutated = np.arange(40, 100, 3), 0.02

    def background(carriers):
        changed = join_records([profiles])
        for profile in changed[carriers]:
            codes = bases(profile)
            codes[site] ^= 1
            set_bases(profile, codes)
        allele = fit_background(changed, sample.annotator).alleles[profiles[0].v]
        return bits(allele.telling)[site], allele.readiness[site, bases(profiles[0])[site] ^ 1]

    assert background(slice(20, 200)) == pytest.approx(background(slice(0)), rel=0.05)
    assert background(slice(6))[1] > 1.5 * background(slice(0))[1]
    assert (background(slice(4))[0], background(slice(14))[0]) == (1, 0)


def test_prior_odds():
    sizes, firsts, seconds = np.array([1, 1, 1, 2, 50]), np.array([0, 4, 3]), np.array([1, 0, 4])
    odds = log_prior_odds(sizes[firsts], sizes[seconds], np.cumsum(np.bincount(sizes)))
    assert np.exp(odds) == pytest.approx([1 / 3, 50 / 3, 25 / 4])
