"""Rough groups: each sequence joins the earlier leader that it is most like, or becomes a leader itself."""

import math
from typing import NamedTuple

import numpy as np

from clonaire.discovery.long_reads.excerpts import Excerpts
from clonaire.discovery.long_reads.piles import DRIFT, EDIT, MATCH, align_noisy, alignment_scratch
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.preparation.base_calls import string

_WORD = 9
_MOST_HOLDERS = 256  # A word that more leaders have is a part of some gene, and tells little.
_CANDIDATES = 8
_SIGNATURE_DRIFT = 10
_SLACK = 1.25  # Some reads are worse than the average.
_NONE = -1


class _Leaders(NamedTuple):
    """For each word, a linked list of the leaders whose signature has it."""

    heads: Ints
    sizes: Ints
    nexts: Ints  # An entry is a position in the signatures.
    owners: Ints
    votes: Ints  # Scratch: the words that each leader shares with the sequence in hand,
    voted: Ints  # and the leaders that have any.


def gather(excerpts: Excerpts, errors: Floats) -> Ints:
    """The leader of each excerpt, given the share of wrong bases in each. The best should come first."""
    count, entries = errors.size, excerpts.signatures.data.size
    sizes = (4**_WORD, 4**_WORD, entries, entries, count, count)
    leaders = _Leaders(*(np.zeros(size, np.int64) for size in sizes))
    leaders.heads[:] = _NONE
    labels, longest = np.empty(count, np.int64), int(np.diff(excerpts.bases.offsets).max(initial=0))
    longest = max(longest, int(np.diff(excerpts.signatures.offsets).max(initial=0)))
    _gather(excerpts, errors, leaders, *alignment_scratch(longest), labels)
    return labels


@kernel
def _gather(
    excerpts: Excerpts, errors: Floats, leaders: _Leaders, cells: Ints, pairs: Ints, labels: Ints
) -> None:
    for row in range(labels.size):
        voted = leaders.voted[: _vote(string(excerpts.signatures, row), leaders)]
        labels[row], fewest = row, math.inf
        for _ in range(min(_CANDIDATES, voted.size)):
            leader = _take_favourite(voted, leaders.votes)
            edits = _edits(excerpts, leader, row, errors[leader] + errors[row], cells, pairs)
            if edits < fewest:
                labels[row], fewest = leader, edits
        for leader in voted:
            leaders.votes[leader] = 0
        if labels[row] == row:
            _enrol(excerpts, row, leaders)


@kernel
def _word_at(bases: Bytes, start: int) -> int:
    word = 0
    for at in range(start, start + _WORD):
        word = word << 2 | bases[at] & 3
    return word


@kernel
def _vote(signature: Bytes, leaders: _Leaders) -> int:
    count = 0
    for start in range(signature.size - _WORD + 1):
        word = _word_at(signature, start)
        entry = leaders.heads[word]
        while entry != _NONE:
            leader = leaders.owners[entry]
            if not leaders.votes[leader]:
                leaders.voted[count] = leader
                count += 1
            # Rare words, which are those of the N regions, weigh most.
            leaders.votes[leader] += _MOST_HOLDERS // leaders.sizes[word]
            entry = leaders.nexts[entry]
    return count


@kernel
def _take_favourite(voted: Ints, votes: Ints) -> int:
    best = voted[0]
    for leader in voted:
        best = leader if votes[leader] > votes[best] else best
    votes[best] = 0
    return int(best)


@kernel
def _enrol(excerpts: Excerpts, row: int, leaders: _Leaders) -> None:
    signature = string(excerpts.signatures, row)
    for start in range(signature.size - _WORD + 1):
        word, entry = _word_at(signature, start), excerpts.signatures.offsets[row] + start
        if leaders.sizes[word] < _MOST_HOLDERS:
            leaders.nexts[entry], leaders.owners[entry], leaders.heads[word] = leaders.heads[word], row, entry
            leaders.sizes[word] += 1


@kernel
def _edits(excerpts: Excerpts, leader: int, row: int, error: float, cells: Ints, pairs: Ints) -> float:
    """The differences for each base of two cores; infinite if they, or the junctions, are too unlike."""
    ours, theirs = string(excerpts.signatures, leader), string(excerpts.signatures, row)
    score = align_noisy(ours, theirs, 0, _SIGNATURE_DRIFT, cells, pairs[: ours.size])
    if not _is_explained(score, min(ours.size, theirs.size), error):
        return math.inf
    ours = string(excerpts.bases, leader)[excerpts.starts[leader] : excerpts.ends[leader]]
    theirs = string(excerpts.bases, row)[excerpts.starts[row] : excerpts.ends[row]]
    before = excerpts.anchors[leader] - excerpts.starts[leader], excerpts.anchors[row] - excerpts.starts[row]
    shared = min(before[0], before[1]) + min(ours.size - before[0], theirs.size - before[1])
    score = align_noisy(ours, theirs, before[1] - before[0], DRIFT, cells, pairs[: ours.size])
    return (MATCH - score / shared) / EDIT if _is_explained(score, shared, error) else math.inf


@kernel
def _is_explained(score: int, length: int, error: float) -> bool:
    expected = _SLACK * error * length
    return (MATCH * length - score) / EDIT <= expected + 3 * math.sqrt(expected) + 1
