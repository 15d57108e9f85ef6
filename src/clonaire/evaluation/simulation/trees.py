"""The sizes of lineages and the shapes of their family trees."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from clonaire.evaluation.simulation.settings import Protocol
from clonaire.kernels.arrays import Flags, Floats, Ints

NAIVE = -1  # The parent of a lineage's first node.

# MobiLLe's repertoires of about a thousand reads: the dominant lineages, and the rest.
_SHAPES = {
    "monoclonal": ([700], [11] * 14 + [6] * 12 + [4] * 8),
    "biallelic": ([350, 350], [11] * 14 + [6] * 12 + [4] * 8),
    "oligoclonal": ([150, 100], [50] * 10 + [11] * 12 + [6] * 11 + [4] * 8),
    "polyclonal": ([], [50] * 14 + [11] * 12 + [6] * 10 + [4] * 7),
}


class Forest(NamedTuple):
    """The nodes of all trees. A lineage's nodes are together, and a parent comes before its children."""

    lineage: Ints
    parent: Ints
    time: Floats  # From 0 at the naive cell to 1 at the tips.
    is_tip: Flags

    def since_parent(self, values: Floats) -> Floats:
        """How much a value of the nodes, zero in the naive cell, grew along each branch."""
        return values - np.where(self.parent == NAIVE, 0, values[self.parent])


def lineage_sizes(rng: Generator, protocol: Protocol, total: int) -> Ints:
    """Sizes that add up to the total."""
    if protocol in _SHAPES:
        # In a larger sample the dominant lineages grow, and the others become more.
        dominant, rest = _SHAPES[protocol]
        grown = np.array(dominant, np.int64) * total // (sum(dominant) + sum(rest))
        sizes = np.concatenate([np.maximum(grown, 1), np.tile(rng.permutation(rest), total // sum(rest) + 1)])
    elif protocol in ("repertoire", "study"):
        sizes = np.minimum(rng.zipf(2.3, total), total // 10 + 2)
    else:
        size = {"lineage": total, "igscueal-clones": 100}.get(protocol, 1)
        sizes = np.full(total // max(size, 1) + 1, size)
    sizes = np.diff(np.minimum(np.cumsum(sizes), total), prepend=0)
    return np.asarray(sizes[sizes > 0])


def stars(sizes: Ints) -> Forest:
    """Every tip descends straight from the naive cell."""
    lineage = np.repeat(np.arange(sizes.size), sizes)
    return Forest(lineage, np.full(lineage.size, NAIVE), np.ones(lineage.size), np.ones(lineage.size, bool))


def branching_trees(rng: Generator, sizes: Ints, trunk: float | None = None) -> Forest:
    """A trunk, and then clades that split at a uniform point, as under a pure birth process.

    The trunk takes the given share of the time, or else one that is drawn for each tree.
    """
    lineage, parent, time = np.arange(sizes.size), np.full(sizes.size, NAIVE), rng.beta(2, 3, sizes.size)
    time[:] = time if trunk is None else trunk
    levels, count = [], 0
    while sizes.size:
        levels.append(Forest(lineage, parent, np.where(sizes == 1, 1, time), sizes == 1))
        splitting = np.flatnonzero(sizes > 1)
        left = rng.integers(1, sizes[splitting])
        both = np.tile(splitting, 2)
        parent, count = count + both, count + sizes.size
        sizes, lineage, time = np.concatenate([left, sizes[splitting] - left]), lineage[both], time[both]
        # A large clade has more splits to fit into the time that is left.
        time += (1 - time) * rng.beta(1, 1 + np.log(sizes))
    return _join(levels)


def poisson_trees(rng: Generator, sizes: Ints) -> Forest:
    """Cells leave Poisson(2) offspring until a generation can supply the sample.

    Given the size of each generation, a cell's parent is any cell of the one before. So the sizes are drawn
    forwards, and only the ancestors of the sample backwards.
    """
    census, ages = [np.ones_like(sizes)], np.zeros_like(sizes)
    growing = np.arange(sizes.size)
    while growing.size:
        cells = np.zeros_like(sizes)
        while (extinct := growing[cells[growing] == 0]).size:
            cells[extinct] = rng.poisson(2 * census[-1][extinct])
        census.append(cells)
        ages[growing] += 1
        growing = growing[cells[growing] < sizes[growing]]

    levels: list[Forest] = []
    ancestors, stride = np.zeros(0, np.int64), int(np.max(census))
    for age in range(len(census) - 1, 0, -1):
        sampled = np.flatnonzero(ages == age)
        lineage = np.concatenate([ancestors, np.repeat(sampled, sizes[sampled])])
        is_tip = np.arange(lineage.size) >= ancestors.size
        mothers = lineage * stride + rng.integers(census[age - 1][lineage])
        mothers, parent = np.unique(mothers, return_inverse=True)
        levels.insert(0, Forest(lineage, parent, age / ages[lineage], is_tip))
        ancestors = mothers // stride
    levels[0].parent[:] = NAIVE
    first = 0
    for above, level in pairwise(levels):
        level.parent[:] += first
        first += above.parent.size
    return _join(levels)


def doubled(forest: Forest) -> Forest:
    """The same trees once more, as further lineages: the light chains share their cells' history."""
    parent = np.where(forest.parent == NAIVE, NAIVE, forest.parent + forest.parent.size)
    return _join([forest, forest._replace(lineage=forest.lineage + forest.lineage[-1] + 1, parent=parent)])


def _join(levels: list[Forest]) -> Forest:
    """Sort by lineage the nodes of several parts, whose parents are numbered over all of them."""
    lineage, parent, time, is_tip = (np.concatenate(field) for field in zip(*levels, strict=True))
    order = np.argsort(lineage, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(order.size)
    return Forest(
        lineage[order], np.where(parent == NAIVE, NAIVE, place[parent])[order], time[order], is_tip[order]
    )
