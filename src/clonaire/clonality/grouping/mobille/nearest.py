"""The nearest neighbour of each item, at a bounded cost for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.distances import TOLERANCE, Space, distance
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import kernel

NOBODY = -1
WINDOW = 64  # Items tried on each side in each order. In a pool of no more than this, the search is exact.


class Nearest(NamedTuple):
    """For each item a neighbour and its distance, or NOBODY and infinity."""

    neighbours: Ints
    distances: Floats


def find_nearest(
    space: Space, items: pl.DataFrame, poolings: Sequence[Sequence[str]], wanted: Flags
) -> Nearest:
    """Search among the items that agree in the columns of any pooling. The earlier item wins a tie.

    Pools are sorted by CDR3 from each end in turn, since a difference near one end spoils only one order.
    """
    nearest = Nearest(np.full(items.height, NOBODY), np.full(items.height, np.inf))
    pools = [items.select(pooling).to_struct().rank("dense").to_numpy() for pooling in poolings]
    for key in (items["cdr3"], items["cdr3"].str.reverse()):
        by_cdr3 = key.to_frame().with_row_index().sort("cdr3", maintain_order=True)["index"].to_numpy()
        for pool in pools:
            order = by_cdr3[np.argsort(pool[by_cdr3], kind="stable")].astype(np.int64)
            _search(space, order, pool[order], wanted, nearest)
    return nearest


@kernel
def _search(space: Space, order: Ints, pools: Ints, wanted: Flags, nearest: Nearest) -> None:
    for origin in range(order.size):
        own = order[origin]
        if not wanted[own]:
            continue
        best, least = nearest.neighbours[own], nearest.distances[own]
        for step in range(2, 2 * WINDOW + 2):
            at = origin + step // 2 if step & 1 else origin - step // 2  # The likeliest first.
            if 0 <= at < order.size and pools[at] == pools[origin]:
                enough = least + TOLERANCE if order[at] < best else least - TOLERANCE
                apart = distance(space, own, order[at], enough)
                if apart <= enough:
                    best, least = order[at], apart
        nearest.neighbours[own], nearest.distances[own] = best, least
