"""Neighbour joining, which gives the search its first tree."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.phylo.tree import Tree, from_branches


def differences(alignment: Bytes) -> Floats:
    """The share of differing bases for each pair of rows, over the columns where both have one."""
    bases = np.eye(5, 4, dtype=np.float32)[alignment]
    flat, known = bases.reshape(len(bases), -1), bases.sum(2)
    same, compared = (flat @ flat.T).astype(float), (known @ known.T).astype(float)
    shares: Floats = np.where(compared > 0, 1 - same / np.maximum(compared, 1), 0.75)
    np.fill_diagonal(shares, 0)
    return shares


def neighbour_joining(alignment: Bytes, labels: tuple[str, ...]) -> Tree:
    distances = -0.75 * np.log1p(-np.minimum(differences(alignment), 0.7) / 0.75)  # Jukes and Cantor's.
    count = len(labels)
    ends, lengths = np.empty((max(2 * count - 3, 0), 2), np.int64), np.empty(max(2 * count - 3, 0))
    _join_all(distances, distances.sum(1), np.arange(count), np.empty(count), ends, lengths)
    return from_branches(list(zip(*ends.T.tolist(), lengths.tolist(), strict=True)), labels)


@kernel
def _join_all(
    distances: Floats, sums: Floats, nodes: Ints, lows: Floats, ends: Ints, lengths: Floats
) -> None:
    """Fill in the two nodes and the length of every branch."""
    for count in range(nodes.size, 2, -1):
        first, second = _closest(distances, sums[:count], lows)
        between, joined, at = distances[first, second], 2 * nodes.size - count, 2 * (nodes.size - count)
        length = min(max((between + (sums[first] - sums[second]) / (count - 2)) / 2, 0.0), max(between, 0.0))
        ends[at, 0], ends[at, 1], lengths[at] = nodes[first], joined, length
        ends[at + 1, 0], ends[at + 1, 1], lengths[at + 1] = nodes[second], joined, max(between - length, 0.0)
        _merge(distances, sums[:count], first, second)
        nodes[first], nodes[second] = joined, nodes[count - 1]
    if nodes.size > 1:
        ends[-1, 0], ends[-1, 1], lengths[-1] = nodes[0], nodes[1], max(distances[0, 1], 0.0)


@kernel
def _closest(distances: Floats, sums: Floats, lows: Floats) -> tuple[int, int]:
    """The pair that is nearest, after allowing for how remote each is from all others."""
    share, first, second = 1 / (sums.size - 2), 0, 1
    for one in range(sums.size):
        lows[one] = np.inf
    for one in range(sums.size):
        remoteness, row, later = sums[one] * share, distances[one, one + 1 : sums.size], lows[one + 1 :]
        for other in range(row.size):
            later[other] = row[other] - remoteness if row[other] - remoteness < later[other] else later[other]
    for one in range(1, sums.size):
        second = one if lows[one] - sums[one] * share < lows[second] - sums[second] * share else second
    for one in range(second):
        is_nearer = (
            distances[second, one] - sums[one] * share < distances[second, first] - sums[first] * share
        )
        first = one if is_nearer else first
    return first, second


@kernel
def _merge(distances: Floats, sums: Floats, first: int, second: int) -> None:
    """The new node takes the first one's place, and the last node takes the second's."""
    between, last, total = distances[first, second], sums.size - 1, 0.0
    for other in range(sums.size):
        if other != first and other != second:
            both = distances[first, other] + distances[second, other]
            distances[first, other] = distances[other, first] = apart = (both - between) / 2
            sums[other], total = sums[other] + apart - both, total + apart
    sums[first] = total
    for other in range(last):
        distances[second, other] = distances[other, second] = (
            0.0 if other == second else distances[last, other]
        )
    sums[second] = sums[last]
