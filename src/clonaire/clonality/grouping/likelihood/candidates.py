"""Which pairs are worth weighing, at a cost for each profile that no crowd and no giant lineage can raise.

Profiles are sorted in several ways that tend to bring relatives together, and each meets a fixed number of
neighbours in each order. The more crowded a place, the more bases neighbours there have in common.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clonaire.annotation.layout import ANCHOR, TAIL
from clonaire.clonality.grouping.likelihood.background import Background
from clonaire.clonality.grouping.likelihood.libraries import raise_odds
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, base_at, differences, low_bits, mix
from clonaire.kernels.arrays import Flags, Floats, Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, lowest_bit, popcount, window
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.runtime.executors import Workers

# Sort by gene, length and random junction bases; the same without the gene; by gene and the junction from
# either end, which an indel leaves in order; by gene and random mutations.
_GENE_AND_BASES, _BASES, _FROM_V, _FROM_J, _MUTATIONS = range(5)
_KEPT = 4  # Each profile keeps this many of its most promising partners, to be weighed in full.
_SLICE = 1 << 10
_LOT = 1 << 21  # An order of more groups is made in several lots, to spare memory.
_PAIRED = 1 << 19  # Groups whose pairs are handed on together. The workers idle at the start of each lot.
_STRIDES = np.array([67, 71, 73, 79, 83, 89, 97])  # Primes above any span, so that no site comes twice.
_SKIPPED = 6  # Bases at each end of the junction, which nearly all reads share.
_MUTATION_WORDS = 4
# A pair with unlike junctions is still weighed if its gene, sizes and shared mutations give this many nats.
_BAR_WITHOUT_JUNCTION = np.float32(7)
_AS_RARE = 3  # Indels that cancel are as rare as a gap of this length.
_LEAST_WITHOUT_GAP = np.float32(4)  # The guess is so generous that pairs below this all but never join.
_NATS_A_PERCENT, _HALF = np.float32(0.025), np.float32(0.5)  # A shared mutation gives 2.5 nats, up to 25.
_MIDDLE = 16  # Of the sketched bases of a usual junction.
_MISMATCH_BY_GAP = np.float32(3.3)  # The best of many places for a gap flatters strangers.


class Look(NamedTuple):
    """How hard partners are sought."""

    orders: tuple[int, ...]
    neighbours: int  # In each order, a profile meets this many on either side.
    least: float  # The guess that a partner must beat.


GLANCE = Look((_GENE_AND_BASES,) * 5, 3, 16)
SEARCH = Look((_GENE_AND_BASES,) * 6 + (_BASES,) * 3 + (_FROM_V, _FROM_J) + (_MUTATIONS,) * 2, 20, 0)

SKETCH = record_type(
    junction=(np.uint64, 3),
    mutations=(np.uint64, _MUTATION_WORDS),  # One bit for each, by a hash of its site and base.
    surprise=np.float32,  # The evidence that an identical junction would give.
    mismatch=np.float32,  # What each difference takes from that.
    log_size=np.float32,
    load=np.int16,  # The number of bits in `mutations`.
    length=np.int16,
    gene=np.int16,
    is_new=np.bool_,
)


def sketch_profiles(profiles: Records, background: Background) -> Records:
    sketches = records(SKETCH, profiles.size)
    raise_odds(profiles, background.libraries)
    _sketch(profiles, background.alleles, sketches)
    return sketches


def best_partners(
    sketches: Records, sizes: Ints, is_new: Flags, seed: int, workers: Workers, look: Look = SEARCH
) -> Ints:
    """For each group the few that look most like relatives, best first, and then -1. One of two is new."""
    sketches.is_new, sketches.log_size = is_new, np.log(sizes)
    against = math.log(np.count_nonzero(sizes == 1) + 1)  # The prior odds against a join.
    partners = np.full((sketches.size, _KEPT), -1, np.int32)
    scores, lots = np.zeros(partners.shape, np.float32), sketches.size // _LOT + 1
    tasks = (
        (kind, number, lot, lots)
        for number, kind in enumerate(look.orders, seed * len(SEARCH.orders))
        for lot in range(lots)
    )
    for found in workers.map(_meet_in_order, tasks, sketches, is_new, against, look):
        _keep_best(*found, partners, scores)
    return partners


def candidate_pairs(partners: Ints, is_wanted: Flags) -> Iterator[Ints]:
    """The wanted entries of `best_partners` as columns, each pair once."""
    for start in range(0, len(partners), _PAIRED):
        firsts, ranks = np.nonzero(is_wanted[start : start + _PAIRED])
        firsts, seconds = firsts + start, partners[firsts + start, ranks]
        is_mutual = (partners[seconds] == firsts[:, None]) & is_wanted[seconds]
        is_kept = (firsts < seconds) | ~is_mutual.any(axis=1)
        yield np.array([np.minimum(firsts, seconds)[is_kept], np.maximum(firsts, seconds)[is_kept]])


def _meet_in_order(
    order: tuple[int, int, int, int], sketches: Records, is_new: Flags, against: float, look: Look
) -> tuple[Ints, Ints, Floats]:
    """The rows of one lot of an order that have a good neighbour, their two best, and the scores of those."""
    keys = np.empty(sketches.size, np.uint64)
    # With the row in the low bits no two keys are equal, and a plain sort is several times faster.
    row_bits = (ONE << np.uint64(sketches.size.bit_length())) - ONE
    keys = keys[: _fill_keys(sketches, *order, row_bits, keys)]
    keys.sort()
    rows = keys[: _keep_near_new(keys, row_bits, is_new, look.neighbours)].astype(np.int32)
    places, scores = np.full((rows.size, 2), -1, np.int32), np.zeros((rows.size, 2), np.float32)
    near, bars = records(SKETCH, _SLICE + look.neighbours), (np.float32(against), np.float32(look.least))
    _meet_neighbours(sketches, rows, bars, look.neighbours, near, places, scores)
    met = np.flatnonzero(scores[:, 0])
    return rows[met], places.take(met, axis=0), scores.take(met, axis=0)


@kernel
def _keep_near_new(keys: Words, row_bits: np.uint64, is_new: Flags, neighbours: int) -> int:
    """Move the rows of the new groups and of their neighbours to the front, and count them."""
    count = following = reach = 0
    for at in range(keys.size):
        reach = at + neighbours if is_new[keys[at] & row_bits] else reach
        if at <= reach and reach:
            for near in range(max(following, reach - 2 * neighbours), at + 1):
                keys[count], count = keys[near] & row_bits, count + 1
            following = at + 1
    return count


@kernel
def _sketch(profiles: Records, alleles: Records, sketches: Records) -> None:
    for row in range(profiles.size):
        profile, sketch, allele = profiles[row], sketches[row], alleles[profiles[row].v]
        for plane in range(3):
            sketch.junction[plane] = window(profile.planes[plane], ANCHOR + _SKIPPED)
        known = 0
        for word in range(V_WORDS):
            known += popcount(profile.planes[KNOWN, V_WORDS + word])
            mutated = differences(profile, allele, word) & allele.telling[word]
            while mutated:
                site = 64 * word + lowest_bit(mutated)
                bit = mix(np.uint64(4 * site + base_at(profile, site))) % np.uint64(64 * _MUTATION_WORDS)
                sketch.mutations[bit >> np.uint64(6)] |= ONE << (bit & np.uint64(63))
                sketch.load, mutated = sketch.load + 1, mutated & (mutated - ONE)
        sketch.surprise = known * math.log(4) - profile.odds
        sketch.mismatch = min(1 - math.log(2 * (profile.mutated + profile.doubt) + 0.02), 4.0)
        sketch.length, sketch.gene = profile.length, allele.gene


@kernel
def _fill_keys(
    sketches: Records, kind: int, seed: int, lot: int, lots: int, row_bits: np.uint64, keys: Words
) -> int:
    """Twelve bits of a hash of what neighbours must share, and then as many bases as fit. Count the keys."""
    salt, count = mix(np.uint64(seed + 1)), 0
    stride, offset = _STRIDES[seed % _STRIDES.size], np.int64(salt >> np.uint64(40))
    for row in range(sketches.size):
        sketch = sketches[row]
        span = min(max(sketch.length - TAIL - 2 * _SKIPPED, 3), 64)
        gene = 0 if kind == _BASES else sketch.gene
        length = sketch.length if kind <= _BASES else 0
        key, room = mix(salt + np.uint64(gene << 16 | length)), 26
        if np.int64(key & np.uint64(0xFFF)) * lots >> 12 != lot:
            continue
        if kind == _MUTATIONS:
            key, room = key << np.uint64(24) | _first_mutations(sketch, salt), 14
        at, step = offset % span, stride % span
        if kind == _FROM_V:
            at, step = 2, 1
        elif kind == _FROM_J:
            at, step = span - 3, span - 1
        for _ in range(room):
            bit = np.uint64(at)
            base = (sketch.junction[HIGH] >> bit & ONE) << ONE | sketch.junction[LOW] >> bit & ONE
            key, at = key << np.uint64(2) | base, at + step - span * (at + step >= span)
        keys[count], count = key & ~row_bits | np.uint64(row), count + 1
    return count


@kernel
def _first_mutations(sketch: Record, salt: np.uint64) -> np.uint64:
    """The three mutations that come first from a random place on, a byte each."""
    found, count = ZERO, 0
    for step in range(_MUTATION_WORDS):
        word = (salt + np.uint64(step)) % np.uint64(_MUTATION_WORDS)
        bits = sketch.mutations[word]
        while bits and count < 3:
            found = found << np.uint64(8) | np.uint64(64 * step + lowest_bit(bits))
            count, bits = count + 1, bits & (bits - ONE)
    return np.uint64(found << np.uint64(8 * (3 - count)))


@kernel
def _meet_neighbours(
    sketches: Records,
    rows: Ints,
    bars: tuple[np.float32, np.float32],
    neighbours: int,
    near: Records,
    partners: Ints,
    scores: Floats,
) -> None:
    """`near` is scratch for a slice of the order. Fetching it in one go hides the wait for memory."""
    for start in range(0, rows.size, near.size - neighbours):
        count = min(near.size, rows.size - start)
        for at in range(count):
            near[at] = sketches[rows[start + at]]
        for first in range(min(near.size - neighbours, count)):
            for second in range(first + 1, min(first + 1 + neighbours, count)):
                if near[first].is_new or near[second].is_new:
                    score, one, other = (
                        _guess(near[first], near[second], bars[0], bars[1]),
                        start + first,
                        start + second,
                    )
                    if score > scores[one, 1]:
                        _offer(rows[other], score, partners[one], scores[one])
                    if score > scores[other, 1]:
                        _offer(rows[one], score, partners[other], scores[other])


@kernel
def _guess(first: Record, second: Record, against: np.float32, least: np.float32) -> np.float32:
    """A rough and generous figure for the log odds of a join, or 0 if it is not worth keeping."""
    shared = 0
    for word in range(_MUTATION_WORDS):
        shared += popcount(first.mutations[word] & second.mutations[word])
    beyond_chance = np.float32(min(max(100 * shared - first.load * second.load, 0), 1000)) * _NATS_A_PERCENT
    kinship = abs(first.log_size - second.log_size) + np.float32(3 if first.gene == second.gene else -4)
    score, gap = beyond_chance + kinship - against, abs(first.length - second.length)
    if gap:
        score = _less_gapped(score - np.float32(16 + gap) * _HALF, first, second, gap)
    else:
        mismatches = np.float32(popcount(_differing(first, second, np.uint64(0))))
        score += (first.surprise + second.surprise) * _HALF - mismatches * min(
            first.mismatch, second.mismatch
        )
        score = score if score > _LEAST_WITHOUT_GAP else np.float32(0)
    # Several indels hide a likeness of the junctions, so the other evidence can earn a pair a look.
    bar = _BAR_WITHOUT_JUNCTION + np.float32(gap or _AS_RARE) * _HALF
    score = max(score, (beyond_chance * np.float32(1 / 3) + kinship - bar) * np.float32(0.1))
    return np.float32(score if score > least else 0)


@kernel
def _less_gapped(score: np.float32, first: Record, second: Record, gap: int) -> np.float32:
    """Add what two junctions of unequal length say. What only one of them has is no evidence."""
    long, short = (first, second) if first.length > second.length else (second, first)
    score += min(short.surprise, (long.surprise + short.surprise) * _HALF)
    differing, shifted = (
        _differing(long, short, np.uint64(0)),
        _differing(long, short, np.uint64(min(gap, 63))),
    )
    cost, middle = max(min(first.mismatch, second.mismatch), _MISMATCH_BY_GAP), low_bits(_MIDDLE)
    fewest = min(popcount(differing & middle), popcount(shifted & ~middle))  # Wherever the gap is.
    if score > np.float32(fewest) * cost:
        fewest = popcount(differing)
        for place in range(0, 64, 6):
            fewest = min(fewest, popcount(differing & low_bits(place) | shifted & ~low_bits(place)))
    return np.float32(score - np.float32(fewest) * cost)


@kernel
def _differing(first: Record, second: Record, shift: np.uint64) -> np.uint64:
    ours, theirs = first.junction, second.junction
    differing = ours[HIGH] >> shift ^ theirs[HIGH] | ours[LOW] >> shift ^ theirs[LOW]
    return np.uint64(differing & ours[KNOWN] >> shift & theirs[KNOWN])


@kernel
def _keep_best(rows: Ints, found: Ints, guesses: Floats, partners: Ints, scores: Floats) -> None:
    for place in range(rows.size):
        for rank in range(2):
            row = rows[place]
            if guesses[place, rank] > 0 and guesses[place, rank] > scores[row, _KEPT - 1]:
                _offer(found[place, rank], guesses[place, rank], partners[row], scores[row])


@kernel
def _offer(partner: int, score: np.float32, partners: Ints, scores: Floats) -> None:
    """Put a partner that beats the last of a list in its place, unless it is there already."""
    for listed in partners:
        if listed == partner:
            return
    at = partners.size - 1
    while at and scores[at - 1] < score:
        partners[at], scores[at], at = partners[at - 1], scores[at - 1], at - 1
    partners[at], scores[at] = partner, score
