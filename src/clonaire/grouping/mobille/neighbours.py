"""The nearest clonotype outside one's own cluster, at a bounded cost for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.arrays import Floats, Ints
from clonaire.grouping.components import run_bounds
from clonaire.grouping.mobille.distances import Space, distance, lower_bound
from clonaire.jit import kernel

NOBODY = -1
WINDOW = 128  # Outsiders tried on each side in each order. With no more than this, the search is exact.
TOLERANCE = 1e-9  # Distances closer than this are equal, whatever the rounding of their sums.


class Order(NamedTuple):
    """Clonotypes sorted so that similar ones lie close. Neighbours are sought within a pool."""

    clonotypes: Ints
    pools: Ints


class Nearest(NamedTuple):
    """The best neighbour so far; while there is NOBODY, the distance that one has to beat."""

    neighbours: Ints
    distances: Floats


def nobody_within(radii: Floats) -> Nearest:
    return Nearest(np.full(radii.size, NOBODY), radii.copy())


def sorted_orders(clonotypes: pl.DataFrame, pool: Sequence[str]) -> list[Order]:
    """By CDR3 from each end: one difference parts two CDR3s in at most one order by much."""
    rows = clonotypes.select("cdr3", pool=pl.struct(pool).rank("dense").cast(pl.Int64))
    rows = rows.with_columns(row=np.arange(rows.height))
    by_ends = (rows.sort("pool", key, "row") for key in (pl.col("cdr3"), pl.col("cdr3").str.reverse()))
    return [Order(*(order[name].to_numpy(writable=True) for name in ("row", "pool"))) for order in by_ends]


def search(space: Space, orders: Sequence[Order], labels: Ints, floor: float, nearest: Nearest) -> None:
    """Improve `nearest` with clonotypes of other labels, where it is over `floor`."""
    for order in orders:
        bounds = run_bounds(labels[order.clonotypes])
        sizes = np.diff(bounds)
        exits = np.stack([np.repeat(bounds[:-1] - 1, sizes), np.repeat(bounds[1:], sizes)])
        _search(space, order, labels, exits, floor, nearest)


@kernel
def _search(space: Space, order: Order, labels: Ints, exits: Ints, floor: float, nearest: Nearest) -> None:
    """exits[side, at] is the first place on that side with another label, so fellows cost nothing."""
    for origin in range(labels.size):
        own = order.clonotypes[origin]
        best, least = nearest.neighbours[own], nearest.distances[own]
        if least <= floor:
            continue
        for side in range(2):
            at, tried = exits[side, origin], 0
            while tried < WINDOW and 0 <= at < labels.size and order.pools[at] == order.pools[origin]:
                other = order.clonotypes[at]
                if labels[other] == labels[own]:
                    at = exits[side, at]
                    continue
                # The earlier of two equally near clonotypes wins; the radius itself must be beaten.
                enough = least + TOLERANCE if other < best else least - TOLERANCE
                if lower_bound(space.metric, space.clonotypes[own], space.clonotypes[other]) <= enough:
                    apart = distance(space, own, other, enough)
                    if apart <= enough:
                        best, least = other, apart
                at, tried = at + 2 * side - 1, tried + 1
        nearest.neighbours[own], nearest.distances[own] = best, least
