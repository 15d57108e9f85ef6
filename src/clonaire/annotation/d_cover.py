"""Which germline base the likely Ds put at each position of the window.

The sweeps of `d_sweeps` take sixteen Ds at a time, and keep no states. Here one D is swept again from both
sides, sixteen positions at a time, and the two sweeps meet at each of its bases.
"""

import numpy as np

from clonaire.annotation.d_sweeps import CEILING, FLOOR, first_cell
from clonaire.annotation.index import WINDOW
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.germlines.reference import MAX_D_LENGTH
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import Record, Records, kernel, record_type
from clonaire.kernels.vectors import WIDTH, lesser, load, spread, store

_ROOM = WINDOW + 2 * WIDTH
_TINY = 1e-30  # Sums start here, since denormal numbers are slow.

# Positions count from the first that a D may cover.
COVER = record_type(
    size=np.int64,
    scales=(np.float32, (N + 1, _ROOM)),  # A position's scale in the row of its base, and 0 in the others.
    edges=(np.float32, (2, _ROOM)),  # The weight with which each side reaches a D there.
    odds=(np.float32, (MAX_D_LENGTH, _ROOM)),  # That each base of the D gave it.
    ahead=(np.float32, (MAX_D_LENGTH + 1, _ROOM)),  # The states from V, one base and one position further on.
    behind=(np.float32, _ROOM),
    weights=(np.float32, (N + 1, _ROOM)),  # That a D put each base there, in the units of both sweeps.
    begun=(np.float32, _ROOM),  # That a D starts there, in the unit of the sweep from J.
)


@kernel
def open_cover(sides: Records, d: Record, cover: Record) -> None:
    v_side, j_side, first = sides[V_SIDE], sides[J_SIDE], d.first[V_SIDE]
    cover.size = max(v_side.width - d.first[J_SIDE] - first, 0)
    for base in range(N + 1):
        for at in range(0, cover.size, WIDTH):
            store(cover.scales[base], at, spread(0))
            store(cover.weights[base], at, spread(_TINY))
    for at in range(0, cover.size, WIDTH):
        store(cover.begun[:], at, spread(_TINY))
    for at in range(cover.size):
        cover.scales[v_side.bases[v_side.start + first + at], at] = v_side.scale[first + at]
        cover.edges[V_SIDE, at] = max(v_side.entering[first + at] / d.unit[V_SIDE], FLOOR)
        cover.edges[J_SIDE, at] = max(j_side.entering[v_side.width - first - at - 1] / d.unit[J_SIDE], FLOOR)


@kernel
def add_cover(bases: Bytes, entry: int, grid: Record, d: Record, cover: Record) -> None:
    """Add the paths through one entry, which has these bases."""
    first, ceiling = first_cell(grid, entry), spread(CEILING)
    for site in range(bases.size):
        cell = first + WIDTH * site
        for at in range(0, cover.size, WIDTH):
            odds = spread(0)
            for base in range(N + 1):
                odds = odds + load(cover.scales[base], at) * spread(d.odds[base, cell])
            opening = load(cover.edges[V_SIDE], at) * spread(grid.edges[V_SIDE, cell])
            ahead = lesser((load(cover.ahead[site], at) + opening) * odds, ceiling)
            store(cover.odds[site], at, odds)
            store(cover.ahead[site + 1], at + 1, ahead)
    for at in range(0, cover.size + WIDTH, WIDTH):
        store(cover.behind[:], at, spread(0))
    for site in range(bases.size - 1, -1, -1):
        cell, weights = first + WIDTH * site, cover.weights[bases[site]]
        opens, closes = spread(grid.edges[V_SIDE, cell]), spread(grid.edges[J_SIDE, cell])
        for at in range(0, cover.size, WIDTH):
            onwards = load(cover.behind[:], at + 1) + load(cover.edges[J_SIDE], at) * closes
            store(weights, at, load(weights, at) + load(cover.ahead[site + 1], at + 1) * onwards)
            behind = lesser(onwards * load(cover.odds[site], at), ceiling)
            store(cover.behind[:], at, behind)
            store(cover.begun[:], at, load(cover.begun[:], at) + behind * opens)
