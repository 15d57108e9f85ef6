"""What the members of a lineage say of their last common ancestor, through a quick tree.

The two groups that share the most mutations of V are joined, again and again. So a mutation that a large
late clade carries counts once, where a consensus would count it for every read. Selection changes some sites
over and over, so the more often a site changed on the tree, the less any one clade says about it.
"""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.frames import count_differences
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.kernels.alphabet import A, C, G, N, T
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.vectors import WIDTH, Vector, load, spread, store

_SHORTEST = 0.5 / ANCHOR  # A branch with no mutation in V may still have one elsewhere.
_ANY_BASE = 15  # One bit for each base.
SITE_SHAPE = 1.0  # Of the gamma distribution of the sites' speeds. The smaller, the more they differ.
USUAL_PACE, _PACE_SHAPE = 1.5, 4.0  # The mean and shape of the same for a junction against its V.

# What the quick tree tells of one lineage.
COMMON = record_type(
    likelihoods=(np.float32, (N, FRAME_WIDTH)),  # P(members | their common ancestor's base), scaled.
    likeliest=(np.uint8, FRAME_WIDTH),  # The base with most of that,
    chances=(np.float32, FRAME_WIDTH),  # and its share.
    changes=(np.float32, FRAME_WIDTH),  # The fewest that each position needs on the tree.
    length=np.float32,  # Their mean over V.
    pace=np.float32,  # How many times as fast as V the junction changed.
)
_JOIN = record_type(kept=np.int64, gone=np.int64, lengths=(np.float64, 2))


class _Scratch(NamedTuple):
    shared: Floats  # [a, b < a] is how far from the germline two groups part, and [a, a] how far one lies.
    sizes: Floats
    nearest: Ints
    joins: Records
    sets: Bytes
    speeds: Floats
    vectors: Floats


def common_ancestors(members: Bytes, bounds: Ints, germlines: Bytes, j_anchors: Ints) -> Records:
    """A COMMON for each group members[bounds[i] : bounds[i + 1]], whose V is germlines[i]."""
    most, found = int(np.diff(bounds).max()), records(COMMON, len(germlines))
    scratch = _Scratch(
        np.empty((most, most)),
        np.empty(most),
        np.empty(most, np.int64),
        records(_JOIN, most),
        np.empty((most, FRAME_WIDTH), np.uint8),
        np.empty(FRAME_WIDTH, np.float32),
        np.empty((most, N, FRAME_WIDTH), np.float32),
    )
    _common_ancestors(members, bounds, germlines, np.ascontiguousarray(j_anchors), scratch, found)
    return found


@kernel
def _common_ancestors(
    members: Bytes, bounds: Ints, germlines: Bytes, j_anchors: Ints, scratch: _Scratch, found: Records
) -> None:
    for group in range(found.size):
        own, common = members[bounds[group] : bounds[group + 1]], found[group]
        joins = scratch.joins[: len(own) - 1]
        _grow_tree(own, germlines[group], scratch, joins)
        _count_changes(own, joins, scratch.sets, common.changes[:])
        _fit_speeds(scratch.sets[0], j_anchors[group], common, scratch.speeds)
        _prune(own, joins, scratch.speeds, scratch.vectors)
        _take_root(scratch.vectors[0], common)


@kernel
def _take_root(root: Floats, common: Record) -> None:
    for at in range(0, FRAME_WIDTH, WIDTH):
        for base in range(N):
            store(common.likelihoods[base], at, load(root[base], at) * _scale(root, at))
    for at in range(FRAME_WIDTH):
        best, chance = np.uint8(T), common.likelihoods[T, at]
        for base in (A, C, G):  # Ties go to G and C, which N regions favour.
            best = np.uint8(base) if common.likelihoods[base, at] >= chance else best
            chance = max(chance, common.likelihoods[base, at])
        common.likeliest[at], common.chances[at] = best, chance


@kernel
def _grow_tree(members: Bytes, germline: Bytes, scratch: _Scratch, joins: Records) -> None:
    """Each join puts a group into an earlier one, so the first ends up as the root."""
    count, shared, sizes, nearest = len(members), scratch.shared, scratch.sizes, scratch.nearest
    for one in range(count):
        sizes[one], shared[one, one] = 1, _distance(members[one], germline)
        for other in range(one):
            apart = _distance(members[one], members[other])
            shared[one, other] = (shared[one, one] + shared[other, other] - apart) / 2
        nearest[one] = _nearest(shared[one, :one], sizes)
    for turn in range(joins.size):
        depth, kept, gone = -np.inf, 0, 0
        for one in range(1, count):
            if sizes[one] and shared[one, nearest[one]] > depth:
                depth, kept, gone = shared[one, nearest[one]], nearest[one], one
        join = joins[turn]
        join.kept, join.gone = kept, gone
        join.lengths[0], join.lengths[1] = shared[kept, kept] - depth, shared[gone, gone] - depth
        share = sizes[gone] / (sizes[kept] + sizes[gone])
        for other in range(count):
            row, column = max(kept, other), min(kept, other)
            shared[row, column] += share * (shared[max(gone, other), min(gone, other)] - shared[row, column])
        shared[kept, kept], sizes[kept], sizes[gone] = depth, sizes[kept] + sizes[gone], 0
        for one in range(kept, count):
            is_stale = one == kept or nearest[one] == gone or shared[one, kept] >= shared[one, nearest[one]]
            if sizes[one] and (is_stale or nearest[one] == kept):
                nearest[one] = _nearest(shared[one, :one], sizes)


@kernel
def _nearest(shared: Floats, sizes: Floats) -> int:
    """The first of the earlier groups that share most with a group. The very first is never gone."""
    best = 0
    for other in range(shared.size):
        best = other if sizes[other] and shared[other] > shared[best] else best
    return best


@kernel
def _distance(one: Bytes, other: Bytes) -> float:
    """Mutations for each site of V, hidden ones included: the inverse of `mutated_share`."""
    differing, known = count_differences(one[:ANCHOR], other[:ANCHOR])
    share = min(differing / max(known, 1), 0.6)
    return share / (1 - share * 4 / 3)


@kernel
def _count_changes(members: Bytes, joins: Records, sets: Bytes, changes: Floats) -> None:
    """Fitch's parsimony. A set has a bit for each base that the root of its group may have."""
    for one in range(len(members)):
        for at in range(FRAME_WIDTH):
            sets[one, at] = 1 << members[one, at] if members[one, at] < N else _ANY_BASE
    for turn in range(joins.size):
        kept, gone = sets[joins[turn].kept], sets[joins[turn].gone]
        for at in range(FRAME_WIDTH):
            both = kept[at] & gone[at]
            kept[at], changes[at] = both if both else kept[at] | gone[at], changes[at] + (both == 0)


@kernel
def _fit_speeds(root: Bytes, j_anchor: int, common: Record, speeds: Floats) -> None:
    """How fast each position changed against an average one of V: equations 14 and 15 of docs/model.md."""
    in_v = in_junction = sites = 0.0
    for at in range(ANCHOR):
        in_v, sites = in_v + common.changes[at], sites + ((root[at] != _ANY_BASE) | (common.changes[at] > 0))
    for at in range(ANCHOR, j_anchor):
        in_junction += common.changes[at]
    common.length = in_v / max(sites, 1)
    common.pace = (_PACE_SHAPE + in_junction) / (
        _PACE_SHAPE / USUAL_PACE + common.length * (j_anchor - ANCHOR)
    )
    for at in range(FRAME_WIDTH):
        usual = common.pace if ANCHOR <= at < j_anchor else np.float32(1)
        speeds[at] = (SITE_SHAPE + common.changes[at]) / (SITE_SHAPE / usual + common.length)


@kernel
def _prune(members: Bytes, joins: Records, speeds: Floats, vectors: Floats) -> None:
    """Felsenstein's pruning. It leaves the root's vector in the first place."""
    for one in range(len(members)):
        for base in range(N):
            bases, vector = members[one], vectors[one, base]
            for at in range(FRAME_WIDTH):
                vector[at] = np.float32(1) if (bases[at] == base) | (bases[at] >= N) else np.float32(0)
    for turn in range(joins.size):
        one, other, lengths = vectors[joins[turn].kept], vectors[joins[turn].gone], joins[turn].lengths
        first = spread((max(lengths[0], 0.0) + _SHORTEST) / 3)
        second = spread((max(lengths[1], 0.0) + _SHORTEST) / 3)
        for at in range(0, FRAME_WIDTH, WIDTH):
            one_scale, other_scale, speed = _scale(one, at), _scale(other, at), load(speeds, at)
            for base in range(N):
                ours, theirs = load(one[base], at) * one_scale, load(other[base], at) * other_scale
                store(one[base], at, (ours + first * speed) * (theirs + second * speed))


@kernel
def _scale(vector: Floats, at: int) -> Vector:
    return spread(1) / (load(vector[A], at) + load(vector[C], at) + load(vector[G], at) + load(vector[T], at))
