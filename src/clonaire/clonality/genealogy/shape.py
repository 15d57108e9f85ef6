"""From an ancestor and aligned reads to a tree in which every read is a node, and no branch is idle."""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.phylo.descent import Descent, best_descent
from clonaire.phylo.sites import Sites

_CHUNK = 2048


class Shape(NamedTuple):
    """Node 0 is the ancestor, and every parent comes before its children."""

    parents: Ints
    lengths: Floats
    states: Bytes  # [node, column]. What a read lacks is filled in from the tree.
    reads: Ints  # The row of each node in the alignment, or -1.
    is_attached: Flags  # Whether it was added after the search.
    centre: int


def grow(root: Bytes, alignment: Bytes, sites: Sites, max_tips: int) -> Shape:
    """The first `max_tips` distinct rows are searched. The others hang from the nodes most like them."""
    _, firsts, kinds = np.unique(
        alignment.view(f"V{root.size}")[:, 0], return_index=True, return_inverse=True
    )
    distinct = np.sort(firsts)
    searched, late = distinct[:max_tips], distinct[max_tips:]
    parents, lengths, states, tips = _without_idle_branches(best_descent(root, alignment[searched], sites))
    centre = _centre(parents, lengths, tips)
    homes = np.zeros(len(alignment), np.int64)
    homes[searched], homes[late] = tips, _nearest(alignment[late], states, sites)
    filled = np.where(alignment[late] < N, alignment[late], states[homes[late]])
    changes = (filled != states[homes[late]]).sum(1)
    new = late[changes > 0]
    parents, lengths = np.append(parents, homes[new]), np.append(lengths, changes[changes > 0] / root.size)
    homes[new] = len(states) + np.arange(new.size)
    states, homes = np.vstack([states, filled[changes > 0]]), homes[firsts[kinds]]
    # The most complete read at a node becomes that node, and the others hang from it at no distance.
    order = np.argsort((alignment >= N).sum(1), kind="stable")
    reads, (nodes, places) = np.full(parents.size, -1), np.unique(homes[order], return_index=True)
    reads[nodes], reads[0] = order[places], -1
    others = np.setdiff1d(order, reads)
    reads = np.append(reads, others)
    return Shape(
        np.append(parents, homes[others]),
        np.append(lengths, np.zeros(others.size)),
        np.vstack([states, states[homes[others]]]),
        reads,
        (reads >= 0) & np.isin(firsts[kinds[reads]], late),
        centre,
    )


def _without_idle_branches(descent: Descent) -> Descent:
    """A node with its parent's sequence becomes one with it."""
    parents, lengths, states, tips = descent
    is_kept = np.append(True, (states[1:] != states[parents[1:]]).any(1))
    numbers = np.cumsum(is_kept) - 1
    for node in np.flatnonzero(~is_kept):
        numbers[node] = numbers[parents[node]]
    return Descent(
        np.append(-1, numbers[parents[is_kept][1:]]), lengths[is_kept], states[is_kept], numbers[tips]
    )


def _centre(parents: Ints, lengths: Floats, tips: Ints) -> int:
    """The node nearest to the point that has the least sum of squared distances to the tips."""
    counts, sums = np.bincount(tips, minlength=parents.size), np.zeros(parents.size)
    for node in range(parents.size - 1, 0, -1):
        counts[parents[node]] += counts[node]
        sums[parents[node]] += sums[node] + counts[node] * lengths[node]
    totals, squares = sums.copy(), np.zeros(parents.size)  # Over all tips; the squares less the root's.
    for node in range(1, parents.size):
        parent, length = parents[node], lengths[node]
        below = sums[node] + counts[node] * length
        totals[node] = totals[parent] + (tips.size - 2 * counts[node]) * length
        squares[node] = squares[parent] + tips.size * length**2 + 2 * length * (totals[parent] - 2 * below)
    return int(squares.argmin())


def _nearest(rows: Bytes, states: Bytes, sites: Sites) -> Ints:
    """The node from which each row is likeliest to descend by a short branch."""
    rates = np.take_along_axis(sites.rates[None], states[:, None, None], axis=1)[:, 0]
    # Whole numbers add up alike in any order.
    costs = np.rint(8 * np.log1p(states.shape[1] / np.where(rates > 0, rates, np.inf))).reshape(
        len(states), -1
    )
    nearest = np.zeros(len(rows), np.int64)
    for start in range(0, len(rows), _CHUNK):
        bases = rows[start : start + _CHUNK, None] == np.arange(4, dtype=np.uint8)[:, None]
        nearest[start : start + _CHUNK] = (bases.reshape(len(bases), -1).astype(np.float32) @ costs.T).argmin(
            1
        )
    return nearest
