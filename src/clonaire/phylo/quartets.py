"""The three ways to join the four subtrees around a branch, weighed by likelihood.

A quartet is five nodes: two siblings, their uncle, their parent and their grandparent.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.vectors import WIDTH, store
from clonaire.phylo.sites import Rates, Sites, carry_down, carry_up, multiply, overlap, refit

_WAYS = np.array([[0, 1, 2, 3, 4], [0, 2, 1, 3, 4], [1, 2, 0, 3, 4]])
_EM_STEPS, _MIN_GAIN = 4, 0.1
_TELLING = 3  # Only a column that is so much likelier another way makes that way worth fitting.
# The rows of the scratch. The first five hold what reaches the other end of each of a quartet's branches.
_ONE, _OTHER, _UNCLE, _PARENT, _OUTSIDE, _PAIR, _ALL, _ABOVE, _AT_PARENT, _SPARE = range(10)


class Vectors(NamedTuple):
    """As [node, base, column]: of what lies below a node given its base, and of all else and its parent's."""

    below: Floats
    above: Floats


def best_interchanges(
    quartets: Ints, vectors: Vectors, lengths: Floats, sites: Sites
) -> Iterator[tuple[list[int], Floats]]:
    """The quartets that are better another way, in that way and with its lengths, greatest gain first."""
    ways, lengths = np.ascontiguousarray(quartets[:, _WAYS]), loosened(lengths, sites)
    is_doubtful, columns = np.zeros(len(ways), np.bool_), np.empty((3, vectors.below.shape[2]), np.float32)
    _find_doubtful(ways, lengths[ways], vectors, sites.for_kernels, _scratch(vectors), columns, is_doubtful)
    ways = ways[is_doubtful]
    scores, fitted = _fit(ways, lengths[ways], vectors, sites)
    best, gains = scores.argmax(axis=1), scores.max(axis=1) - scores[:, 0]
    order = np.argsort(-gains, kind="stable")
    return ((ways[at, best[at]].tolist(), fitted[at, best[at]]) for at in order[gains[order] > _MIN_GAIN])


def supports(quartets: Ints, vectors: Vectors, lengths: Floats, sites: Sites) -> Floats:
    """How much log likelihood each quartet would lose without its middle branch."""
    twice = quartets[:, None].repeat(2, axis=1)
    first = loosened(lengths, sites)[twice]
    first[:, 1, _PARENT] = 0
    scores, _ = _fit(twice, first, vectors, sites)
    return np.asarray(scores[:, 0] - scores[:, 1])


def loosened(lengths: Floats, sites: Sites) -> Floats:
    """At least half a change on every branch, since EM is slow to grow one from next to nothing."""
    return np.asarray(np.maximum(lengths, 0.5 / sites.rates.shape[2]) * (lengths > 0))


def _scratch(vectors: Vectors) -> Floats:
    return np.empty((_SPARE + 1, *vectors.below.shape[1:]), np.float32)


def _fit(ways: Ints, lengths: Floats, vectors: Vectors, sites: Sites) -> tuple[Floats, Floats]:
    """For nodes and lengths as [quartet, way, branch]: each way's log likelihood, and its fitted lengths."""
    scores, fitted = np.empty(ways.shape[:2]), lengths.reshape(-1, 5).copy()
    nodes = np.ascontiguousarray(ways.reshape(-1, 5))
    _fit_all(nodes, fitted, vectors, sites.for_kernels, _scratch(vectors), scores.reshape(-1))
    return scores, fitted.reshape(lengths.shape)


@kernel
def _find_doubtful(
    ways: Ints,
    lengths: Floats,
    vectors: Vectors,
    rates: Rates,
    scratch: Floats,
    columns: Floats,
    found: Flags,
) -> None:
    for quartet in range(found.size):
        for way in range(3):
            _meet(ways[quartet, way], lengths[quartet, way], vectors, rates, scratch, columns[way])
        for at in range(columns.shape[1]):
            found[quartet] |= max(columns[1, at], columns[2, at]) > _TELLING * columns[0, at]


@kernel
def _fit_all(
    nodes: Ints, lengths: Floats, vectors: Vectors, rates: Rates, scratch: Floats, scores: Floats
) -> None:
    columns = scratch[_SPARE, 0]
    for way in range(scores.size):
        for step in range(_EM_STEPS + 1):
            _meet(nodes[way], lengths[way], vectors, rates, scratch, columns)
            if step < _EM_STEPS:
                _refit_branches(nodes[way], lengths[way], vectors, rates, scratch)
        scores[way] = 0
        for start in range(0, columns.size, WIDTH):
            product = 1.0
            for at in range(start, start + WIDTH):
                product *= columns[at]
            scores[way] += math.log(product + 1e-300)


@kernel
def _meet(
    nodes: Ints, lengths: Floats, vectors: Vectors, rates: Rates, scratch: Floats, columns: Floats
) -> None:
    """Carry everything to the grandparent, and set the likelihood of each column."""
    for branch in range(_PARENT):
        carry_up(rates, vectors.below[nodes[branch]], lengths[branch], scratch[branch])
    multiply(scratch[_ONE], scratch[_OTHER], scratch[_PAIR])
    carry_up(rates, scratch[_PAIR], lengths[_PARENT], scratch[_PARENT])
    multiply(scratch[_PARENT], scratch[_UNCLE], scratch[_ALL])
    carry_down(rates, vectors.above[nodes[_OUTSIDE]], lengths[_OUTSIDE], scratch[_OUTSIDE])
    for at in range(0, columns.size, WIDTH):
        store(columns, at, overlap(scratch[_OUTSIDE], scratch[_ALL], at))


@kernel
def _refit_branches(nodes: Ints, lengths: Floats, vectors: Vectors, rates: Rates, scratch: Floats) -> None:
    above = scratch[_ABOVE]
    multiply(scratch[_OUTSIDE], scratch[_UNCLE], above)
    carry_down(rates, above, lengths[_PARENT], scratch[_AT_PARENT])
    lengths[_PARENT] = refit(rates, above, scratch[_PAIR], lengths[_PARENT])
    lengths[_OUTSIDE] = refit(rates, vectors.above[nodes[_OUTSIDE]], scratch[_ALL], lengths[_OUTSIDE])
    for branch, top, beside in (
        (_ONE, _AT_PARENT, _OTHER),
        (_OTHER, _AT_PARENT, _ONE),
        (_UNCLE, _OUTSIDE, _PARENT),
    ):
        multiply(scratch[top], scratch[beside], above)
        lengths[branch] = refit(rates, above, vectors.below[nodes[branch]], lengths[branch])
