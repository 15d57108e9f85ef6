"""The three ways to join the four subtrees around a branch, weighed by likelihood.

A quartet is five nodes: two siblings, their uncle, their parent and their grandparent.
"""

from collections.abc import Iterator

import numpy as np

from clonaire.kernels.arrays import Floats, Ints
from clonaire.phylo.sites import Sites

_WAYS = np.array([[0, 1, 2, 3, 4], [0, 2, 1, 3, 4], [1, 2, 0, 3, 4]])
_CHUNK = 16  # Quartets whose vectors fit the cache.
_EM_STEPS, _MIN_GAIN = 4, 0.1
_TELLING = 3  # Only a column that is so much likelier another way makes that way worth fitting.


def best_interchanges(
    quartets: Ints, above: Floats, below: Floats, lengths: Floats, sites: Sites
) -> Iterator[tuple[list[int], Floats]]:
    """The quartets that are better another way, in that way and with its lengths, greatest gain first."""
    lengths = loosened(lengths, sites)
    doubtful = []
    for start in range(0, len(quartets), _CHUNK):
        chunk = quartets[start : start + _CHUNK]
        carried = [sites.up(below[nodes], lengths[nodes]) for nodes in chunk.T[:3]]
        outside = sites.down(above[chunk[:, 4]], lengths[chunk[:, 4]])
        now, *others = (
            (sites.up(carried[one] * carried[other], lengths[chunk[:, 3]]) * carried[uncle] * outside).sum(1)
            for one, other, uncle in _WAYS[:, :3]
        )
        doubtful += list(chunk[(np.maximum(*others) > _TELLING * now).any(1)])
    found = []
    for start in range(0, len(doubtful), _CHUNK):
        ways = np.array(doubtful[start : start + _CHUNK])[:, _WAYS].reshape(-1, 5)
        scores, fitted = _fit(above[ways[:, 4]], below[ways.T[:3]], lengths[ways.T], sites)
        for now in range(0, len(ways), 3):
            best = now + int(scores[now : now + 3].argmax())
            if (gain := scores[best] - scores[now]) > _MIN_GAIN:
                found.append((gain, ways[best].tolist(), fitted[:, best]))
    return (move[1:] for move in sorted(found, key=lambda move: -move[0]))


def supports(quartets: Ints, above: Floats, below: Floats, lengths: Floats, sites: Sites) -> Floats:
    """How much log likelihood each quartet would lose without its middle branch."""
    lengths, losses = loosened(lengths, sites), np.zeros(len(quartets))
    for start in range(0, len(quartets), _CHUNK):
        twice = quartets[start : start + _CHUNK].repeat(2, axis=0)
        first = lengths[twice.T]
        first[3, 1::2] = 0
        scores, _ = _fit(above[twice[:, 4]], below[twice.T[:3]], first, sites)
        losses[start : start + _CHUNK] = scores[::2] - scores[1::2]
    return losses


def loosened(lengths: Floats, sites: Sites) -> Floats:
    """At least half a change on every branch, since EM is slow to grow one from next to nothing."""
    return np.asarray(np.maximum(lengths, 0.5 / sites.rates.shape[2]) * (lengths > 0))


def _fit(outside: Floats, subtrees: Floats, lengths: Floats, sites: Sites) -> tuple[Floats, Floats]:
    """The log likelihood of each quartet, and its five lengths as [branch, quartet]."""
    for step in range(_EM_STEPS + 1):
        one, other, uncle = map(sites.up, subtrees, lengths)
        parent, at_grandparent = sites.up(one * other, lengths[3]), sites.down(outside, lengths[4])
        if step < _EM_STEPS:
            at_parent = sites.down(at_grandparent * uncle, lengths[3])
            aboves = (
                at_parent * other,
                at_parent * one,
                at_grandparent * parent,
                at_grandparent * uncle,
                outside,
            )
            lengths = np.array([*map(sites.refit, aboves, (*subtrees, one * other, parent * uncle), lengths)])
    return np.log((at_grandparent * parent * uncle).sum(1), dtype=float).sum(1), lengths
