"""Reads piled on a template."""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.frames import paired_range
from clonaire.discovery.long_reads.excerpts import Excerpts
from clonaire.kernels.align import UNPAIRED, Scoring, align_in_band
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel
from clonaire.preparation.base_calls import string

# Gaps are about as common as substitutions in these reads, and an error of any kind costs about EDIT.
MATCH, EDIT = 2, 5
DRIFT = 20  # How far gaps can carry a read from the diagonal of its junction.
DELETED = N + 1


class Template(NamedTuple):
    bases: Bytes
    anchor: int  # Where the first junction starts.


class Pile(NamedTuple):
    """Each is (read, position in the template)."""

    states: Bytes  # A base, DELETED, or N where the read does not reach.
    inserted: Bytes  # The first base before the position, or N. The last column is for the template's end.
    gaps: Ints  # How many bases are inserted there, or less how many are deleted from there on.
    origins: Ints  # The position in the read, or UNPAIRED.


@kernel
def align_noisy(template: Bytes, read: Bytes, diagonal: int, drift: int, cells: Ints, pairs: Ints) -> int:
    scoring = Scoring(MATCH, EDIT - MATCH, 2, 2, 0)
    return align_in_band(template, read, diagonal - drift, 2 * drift + 1, scoring, cells, pairs)


def alignment_scratch(length: int) -> tuple[Ints, Ints]:
    """The `cells` and `pairs` for templates up to this length."""
    return np.empty((length + 2) * (2 * DRIFT + 2), np.int16), np.empty(length, np.int32)


def pile_reads(template: Template, reads: Excerpts, rows: Ints) -> Pile:
    size = template.bases.size
    pile = Pile(
        np.full((rows.size, size), N, np.uint8),
        np.full((rows.size, size + 1), N, np.uint8),
        np.zeros((rows.size, size), np.int8),
        np.empty((rows.size, size), np.int32),
    )
    _pile(template.bases, template.anchor, reads, rows, alignment_scratch(size)[0], pile)
    return pile


@kernel
def _pile(template: Bytes, anchor: int, reads: Excerpts, rows: Ints, cells: Ints, pile: Pile) -> None:
    for member in range(rows.size):
        read, diagonal = string(reads.bases, rows[member]), reads.anchors[rows[member]] - anchor
        pairs = pile.origins[member]
        align_noisy(template, read, diagonal, DRIFT, cells, pairs)
        _lay(read, pairs, pile.states[member], pile.inserted[member], pile.gaps[member])


@kernel
def _lay(read: Bytes, pairs: Ints, states: Bytes, inserted: Bytes, gaps: Ints) -> None:
    start, end = paired_range(pairs)
    if start == end:
        return
    last = start - 1
    for at in range(start, end):
        if pairs[at] == UNPAIRED:
            states[at] = DELETED
            gaps[last + 1] -= 1
            continue
        if last >= start and pairs[at] > pairs[last] + 1:
            inserted[at], gaps[at] = read[pairs[last] + 1], pairs[at] - pairs[last] - 1
        states[at], last = read[pairs[at]], at
    # What the read has beyond the template lets the consensus grow.
    if start == 0 and pairs[0] > 0:
        inserted[0] = read[pairs[0] - 1]
    if end == pairs.size and pairs[last] + 1 < read.size:
        inserted[end] = read[pairs[last] + 1]


def tally(states: Bytes) -> Ints:
    """How many reads have each state at each position, as (state, position). N is not counted."""
    counts = (states == np.arange(DELETED + 1, dtype=np.uint8)[:, None, None]).sum(axis=1)
    counts[N] = 0
    return np.asarray(counts)


def spread(rows: Ints, most: int) -> Ints:
    return rows[:: -(-rows.size // most)]


def core_of(template: Template, reads: Excerpts, rows: Ints) -> tuple[int, int]:
    """Where the longer of these reads have their first V's start and their last J's end."""
    rank = 2 * rows.size // 3
    before, after = (
        np.sort(abs(edges[rows] - reads.anchors[rows]))[rank] for edges in (reads.starts, reads.ends)
    )
    return max(template.anchor - int(before), 0), min(template.anchor + int(after), template.bases.size)
