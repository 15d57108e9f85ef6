"""Choosing one explanation of a read from its posterior: the best, or one at random for learning."""

import numpy as np

from clonaire.annotation.d_grid import MAX_LANES
from clonaire.annotation.d_sweeps import Sweeps, first_cell
from clonaire.annotation.index import Index
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.weigh import Posterior
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, kernel
from clonaire.kernels.vectors import WIDTH

BEST = -1.0  # In place of a die, which is a number from 0 up to 1.
DICE = 8  # For each read.
SCRATCH = MAX_LANES


@kernel
def choose(weights: Floats, die: float) -> int:
    """The first of the heaviest, or one in proportion to its weight."""
    best, heaviest, total = 0, -1.0, 0.0
    for at in range(weights.size):
        best, heaviest = at if weights[at] > heaviest else best, max(heaviest, weights[at])
        total += weights[at]
    if die != BEST:
        left = die * total
        for at in range(weights.size):
            left -= weights[at]
            if left < 0:
                return at
    return best


@kernel
def choose_lone_v(side: Record, dice: Floats, call: Record) -> None:
    candidate = choose(side.posterior[: side.count], dice[0])
    call.v, call.d, call.j = side.alleles[candidate], -1, -1
    call.v_end = side.start + choose(side.ends[candidate, : side.reach + 1], dice[1])


@kernel
def choose_path(
    posterior: Posterior,
    locus: Record,
    index: Index,
    entries: int,
    dice: Floats,
    scratch: Floats,
    call: Record,
) -> None:
    """Choose the alleles first, so that the best path is that of the calls, and then where they meet."""
    v_side, j_side, d = posterior.sides[V_SIDE], posterior.sides[J_SIDE], posterior.sweeps.weights[0]
    lanes, grid = index.d[0], index.d_grid[0]
    v, j = (
        choose(v_side.posterior[: v_side.count], dice[0]),
        choose(j_side.posterior[: j_side.count], dice[1]),
    )
    call.v, call.d, call.j, size = v_side.alleles[v], -1, j_side.alleles[j], v_side.width
    if entries and d.without < (0.5 if dice[2] == BEST else dice[2]):
        entry = _choose_entry(d.entries[:entries], lanes.alleles, dice[2], d.without, scratch)
        call.d, call.d_inverted = entry % lanes.alleles, entry >= lanes.alleles
        d_end = _choose_d_end(posterior.sweeps, j_side, grid.places[entry], dice[6], scratch)
        bases = lanes.starts[entry + 1] - lanes.starts[entry] - 1
        last, length = _choose_d_bases(d, v_side, grid, entry, bases, d_end, dice, scratch)
        d_start, call.d_lane = d_end - length, lanes.starts[entry] + last + 1 - length
        v_end = _choose_end(v_side.ends[v], d_start, locus.inserts[V_SIDE], dice[5], scratch)
        j_start = size - _choose_end(j_side.ends[j], size - d_end, locus.inserts[J_SIDE], dice[3], scratch)
    else:
        v_end = _choose_direct_end(v_side.ends[v, : v_side.reach + 1], j_side, j, locus, dice[5], scratch)
        j_start = size - _choose_end(j_side.ends[j], size - v_end, locus.direct[:], dice[3], scratch)
        d_start = d_end = j_start
    start = v_side.start
    call.v_end, call.d_start, call.d_end, call.j_start = (
        start + v_end,
        start + d_start,
        start + d_end,
        start + j_start,
    )


@kernel
def _choose_entry(weights: Floats, alleles: int, die: float, without: float, scratch: Floats) -> int:
    if die != BEST:
        return choose(weights, (die - without) / (1 - without))
    allele = choose(scratch[: merge_inverted(weights, alleles, scratch)], die)
    return allele + alleles if weights[allele] < scratch[allele] / 2 else allele


@kernel
def merge_inverted(weights: Floats, alleles: int, merged: Floats) -> int:
    """Add up the two orientations of each D. Return how many Ds there are."""
    for entry in range(weights.size):
        merged[entry] = np.float32(weights[entry])
    for allele in range(weights.size - alleles):
        merged[allele] = np.float32(weights[alleles + allele] + merged[allele])
    return min(weights.size, alleles)


@kernel
def _choose_d_end(sweeps: Sweeps, j_side: Record, place: int, die: float, scratch: Floats) -> int:
    """Where in the window a D ends."""
    first, last = sweeps.weights[0].first[V_SIDE] + 1, j_side.width - sweeps.weights[0].first[J_SIDE]
    for end in range(first, last + 1):
        scratch[end] = sweeps.leaving[V_SIDE, end, place] * j_side.entering[j_side.width - end]
    return int(first + choose(scratch[first : last + 1], die))


@kernel
def _choose_d_bases(
    d: Record, v_side: Record, grid: Record, entry: int, bases: int, end: int, dice: Floats, scratch: Floats
) -> tuple[int, int]:
    """For a D that ends at `end`, choose which of its bases is the last, and how many of them are left."""
    first, lengths = first_cell(grid, entry), scratch[bases:]
    for last in range(bases):
        cell, count = first + WIDTH * last, _weigh_lengths(d, v_side, grid, first, last, end, lengths)
        scratch[last] = 0
        for length in range(count):
            scratch[last] += lengths[length] * grid.edges[J_SIDE, cell]
    last = choose(scratch[:bases], dice[7])
    return last, choose(lengths[: _weigh_lengths(d, v_side, grid, first, last, end, lengths)], dice[4]) + 1


@kernel
def _weigh_lengths(
    d: Record, v_side: Record, grid: Record, first: int, last: int, end: int, weights: Floats
) -> int:
    """Weigh each length, from one base up, of a D whose first cell, last base and end are given.

    Return how many lengths there are.
    """
    odds, longest = 1.0, min(end - d.first[V_SIDE], last + 1)
    for back in range(longest):
        at, cell = np.uint64(end - back - 1), np.uint64(first + WIDTH * (last - back))
        odds *= d.odds[v_side.bases[np.uint64(v_side.start) + at], cell] * v_side.scale[at]
        weights[back] = v_side.entering[at] * grid.edges[V_SIDE, cell] * odds
    return int(longest)


@kernel
def _choose_end(ends: Floats, room: int, inserts: Floats, die: float, scratch: Floats) -> int:
    """How much of `room` a gene fills; an N region has the rest."""
    for end in range(room + 1):
        scratch[end] = ends[end] * inserts[room - end]
    return choose(scratch[: room + 1], die)


@kernel
def _choose_direct_end(
    ends: Floats, j_side: Record, j: int, locus: Record, die: float, scratch: Floats
) -> int:
    for end in range(ends.size):
        room, scratch[end] = j_side.width - end, 0
        for filled in range(min(room, j_side.reach) + 1):
            scratch[end] += ends[end] * j_side.ends[j, filled] * locus.direct[room - filled]
    return choose(scratch[: ends.size], die)
