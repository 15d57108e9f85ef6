"""Groups from links."""

import numpy as np

from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import kernel


@kernel
def find_root(parents: Ints, node: int) -> int:
    """The smallest member of a node's set. `parents` starts as `np.arange(count)`."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def unite(parents: Ints, first: int, second: int) -> None:
    first, second = find_root(parents, first), find_root(parents, second)
    parents[max(first, second)] = min(first, second)


@kernel
def flatten(parents: Ints) -> None:
    """Point every node at its root, which turns `parents` into labels."""
    for node in range(parents.size):
        parents[node] = parents[parents[node]]  # A parent comes before its child, so it is done.


def connected_components(count: int, firsts: Ints, seconds: Ints) -> Ints:
    """For each of `count` nodes, the smallest node that the links firsts[i] - seconds[i] join it to."""
    parents = np.arange(count)
    _unite_pairs(parents, firsts.astype(np.int64), seconds.astype(np.int64))
    flatten(parents)
    return parents


@kernel
def _unite_pairs(parents: Ints, firsts: Ints, seconds: Ints) -> None:
    for link in range(firsts.size):
        unite(parents, firsts[link], seconds[link])


def run_bounds(values: Ints) -> Ints:
    """Run i of equal values is values[bounds[i] : bounds[i + 1]]."""
    is_bound = np.ones(values.size + 1, np.bool_)
    is_bound[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_bound)
