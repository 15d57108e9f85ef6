"""Sums over every D and both its trims, which along each diagonal are a linear recurrence.

There is one sweep from each side. A state is the weight with which that side's gene, an N region and a D up
to some cell of the grid explain the window up to some position.
"""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.d_grid import MAX_CELLS, MAX_LANES
from clonaire.annotation.index import WINDOW
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.sides import site_odds
from clonaire.kernels.alphabet import A, C, G, N, T
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.vectors import WIDTH, lesser, load, spread, store

_NEGLIGIBLE = 1e-5  # Of the best way into the window: a D cannot start where V is still that much better.
# The states are single precision for speed. These bounds keep them clear of overflow and of slow denormals.
FLOOR, CEILING = np.float32(1e-12), np.float32(1e30)

D_WEIGHTS = record_type(
    odds=(np.float32, (5, MAX_CELLS)),  # That each cell gave each base.
    blocks=(np.int64, 2),  # The range that is swept.
    first=(np.int64, 2),  # From each side, the first window position that a D may cover.
    unit=(np.float64, 2),  # What each side's states were divided by.
    by_place=(np.float32, MAX_LANES),
    without=np.float64,  # The posterior that there is no D,
    entries=(np.float64, MAX_LANES // 2),  # and that of each entry.
)


class Sweeps(NamedTuple):
    """Scratch space."""

    weights: Records
    states: Floats  # For each cell, at the latest position.
    leaving: Floats  # By side, window positions taken in, and place: the weight of that D ending here.


def new_sweeps(grid: Record) -> Sweeps:
    states, leaving = grid.bounds[2 * grid.blocks], (2, WINDOW + 1, 2 * grid.blocks * WIDTH)
    arrays = records(record_type(states=(np.float32, (states,)), leaving=(np.float32, leaving)), 1)[0]
    weights = records(D_WEIGHTS, 1)
    weights.odds[0, N] = 1
    return Sweeps(weights, arrays.states, arrays.leaving)


@kernel
def open_sweeps(sides: Records, grid: Record, blocks: tuple[int, int], rate: np.float32, d: Record) -> None:
    """Get ready to sweep a range of blocks."""
    d.blocks[0], d.blocks[1] = blocks
    _fill_odds(grid, grid.bounds[blocks[0]], grid.bounds[blocks[1]], rate, d)
    for near in range(2):
        d.first[near], d.unit[near] = _first_entry(sides[near])


@kernel
def sweep_from(near: int, sides: Records, grid: Record, sweeps: Sweeps) -> None:
    """Set the far side's `crossed`."""
    d, width = sweeps.weights[0], sides[V_SIDE].width
    for block in range(d.blocks[0], d.blocks[1]):
        _sweep(sides[near], near, grid, block, sweeps)
    for end in range(d.first[near] + 1, width - d.first[1 - near] + 1):
        leaving = sweeps.leaving[near, end, d.blocks[0] * WIDTH : d.blocks[1] * WIDTH]
        sides[1 - near].crossed[width - end] = _sum(leaving) * d.unit[near]


@kernel
def weigh_entries(j_side: Record, grid: Record, entries: int, total: float, sweeps: Sweeps) -> None:
    """Set the posterior of the first entries. Those outside the blocks, being of other loci, get none."""
    d = sweeps.weights[0]
    start, stop = d.blocks[0] * WIDTH, d.blocks[1] * WIDTH
    for first in range(start, stop, WIDTH):
        sums = spread(0)
        for end in range(d.first[V_SIDE] + 1, j_side.width - d.first[J_SIDE] + 1):
            onwards = max(j_side.entering[j_side.width - end] / d.unit[J_SIDE], FLOOR)
            sums = sums + load(sweeps.leaving[V_SIDE, end], first) * spread(onwards)
        store(d.by_place[:], first, sums)
    for entry in range(entries):
        weight = d.by_place[grid.places[entry]] if start <= grid.places[entry] < stop else np.float32(0)
        d.entries[entry] = weight * (d.unit[V_SIDE] * d.unit[J_SIDE] / total)


@kernel
def first_cell(grid: Record, entry: int) -> int:
    """That of an entry's next base is WIDTH further on."""
    return int(grid.bounds[grid.places[entry] // WIDTH] + grid.places[entry] % WIDTH)


@kernel
def _first_entry(side: Record) -> tuple[int, float]:
    first, best = 0, 0.0
    for at in range(side.width + 1):
        best = max(best, side.entering[at])
    while side.entering[first] < _NEGLIGIBLE * best:
        first += 1
    return first, best


@kernel
def _fill_odds(grid: Record, first: int, last: int, rate: np.float32, d: Record) -> None:
    odds = d.odds
    for cell in range(np.uint64(first), np.uint64(last)):
        a, c = site_odds(grid, cell, A, rate), site_odds(grid, cell, C, rate)
        g, t = site_odds(grid, cell, G, rate), site_odds(grid, cell, T, rate)
        odds[A, cell], odds[C, cell], odds[G, cell], odds[T, cell] = a, c, g, t


@kernel
def _sweep(side: Record, near: int, grid: Record, block: int, sweeps: Sweeps) -> None:
    """Sum the paths through one block of Ds from the `near` side. From J, its rows are taken backwards."""
    d, states, opens, closes = sweeps.weights[0], sweeps.states, grid.edges[near], grid.edges[1 - near]
    top, bottom = grid.bounds[block], grid.bounds[block + 1] - WIDTH
    start, step = (top, WIDTH) if near == V_SIDE else (bottom, -WIDTH)
    cells = range(start, top + bottom - start + step, step)
    for cell in cells:
        store(states, cell, spread(0))
    for at in range(d.first[near], side.width - d.first[1 - near]):
        odds = d.odds[side.bases[side.start + at]]
        entering, scale = spread(max(side.entering[at] / d.unit[near], FLOOR)), spread(side.scale[at])
        going_on = leaving = spread(0)
        for cell in cells:
            state = (going_on + entering * load(opens, cell)) * (load(odds, cell) * scale)
            state, going_on = lesser(state, spread(CEILING)), load(states, cell)
            store(states, cell, state)
            leaving = leaving + state * load(closes, cell)
        store(sweeps.leaving[near, at + 1], block * WIDTH, leaving)


@kernel
def _sum(values: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(values.size):
        total += values[at]
    return total
