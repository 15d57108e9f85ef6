"""Regrafting by weighted parsimony. It is cheap enough to try every subtree on every branch."""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import kernel

_SETS = np.array([1, 2, 4, 8, 15], np.uint8)  # The bases that a code allows, as bits.
_CODES = np.array([4, 0, 1, 4, 2, 4, 4, 4, 3], np.uint8)  # Of each set that holds one base.
_MAX_ROUNDS, _BLOCK, _DEAR = 8, 64, 1 << 60


class _Sets(NamedTuple):
    """Fitch's sets as [node, column]: of the node's subtree, and of all else."""

    below: Bytes
    above: Bytes
    stale_below: Flags
    stale_above: Flags


def regraft_by_parsimony(children: Ints, alignment: Bytes, costs: Floats) -> None:
    """Improve a binary tree in place. `costs` is that of a change in each column.

    `children` is [node, 2], with -1 for the tips, which come first. Tip 0 is a child of the root, which is
    last, and stays so.
    """
    counts = (alignment[:, :, None] == np.arange(4)).sum(0)
    telling = np.flatnonzero((counts > 1).sum(1) > 1)
    width = telling.size + -telling.size % _BLOCK
    below, above = np.full((2, len(children), width), _SETS[-1])
    sets = _Sets(below, above, children[:, 0] >= 0, np.ones(len(children), bool))
    sets.below[: len(alignment), : telling.size] = _SETS[alignment[:, telling]]
    weights = np.zeros(width, np.uint8)
    weights[: telling.size] = np.rint(costs[telling] * 255 / costs.max())
    parents, order = parents_of(children), np.empty(len(children), np.int64)
    for _ in range(_MAX_ROUNDS):
        if not _regraft_all(children, parents, sets, weights, order):
            break


def parsimony_tree(rows: Bytes) -> tuple[Ints, Bytes]:
    """A tree that needs few changes, as the parent and the bases of each node. `rows[0]` is the ancestor.

    The first nodes are the rows, with their unknown bases filled in. Node 0 is the root, and has no parent.
    """
    tips = len(rows)
    ladder = np.column_stack([np.arange(tips - 2, -1, -1), np.arange(tips - 1, 2 * tips - 2)])
    children = np.vstack([np.full((tips, 2), -1), ladder])
    regraft_by_parsimony(children, rows, np.ones(rows.shape[1]))
    sets = np.empty((len(children), rows.shape[1]), np.uint8)
    sets[:tips] = _SETS[rows]
    _settle_bases(children, sets, np.empty(len(children), np.int64))
    parents = parents_of(children)[:-1]
    parents[parents == parents.size], parents[0] = 0, -1
    return parents, _CODES[sets[:-1]]


def parents_of(children: Ints) -> Ints:
    parents, inner = np.full(len(children), -1), np.flatnonzero(children[:, 0] >= 0)
    parents[children[inner]] = inner[:, None]
    return parents


@kernel
def _regraft_all(children: Ints, parents: Ints, sets: _Sets, weights: Bytes, order: Ints) -> int:
    moves, root = 0, parents.size - 1
    for node in range(root):
        joint = parents[node]
        if joint == root:
            continue
        side = int(children[joint, 0] == node)
        best = sibling = children[joint, side]
        _replace(children, parents, parents[joint], joint, sibling, sets)
        rest = _list_parts(children, node, order)
        _refresh(children, parents, order[:root], rest, sets)
        least = _graft_cost(sets.above[sibling], sets.below[sibling], sets.below[node], weights, _DEAR)
        for target in order[rest + 1 : root if least else 0]:
            cost = _graft_cost(sets.above[target], sets.below[target], sets.below[node], weights, least)
            if cost < least and target > 0:
                best, least = target, cost
        _replace(children, parents, parents[best], best, joint, sets)
        _replace(children, parents, joint, sibling, best, sets)
        moves += best != sibling
    return moves


@kernel
def _replace(children: Ints, parents: Ints, parent: int, old: int, new: int, sets: _Sets) -> None:
    children[parent, int(children[parent, 1] == old)], parents[new] = new, parent
    sets.stale_below[parent] = True
    sets.stale_above[children[parent, 0]] = sets.stale_above[children[parent, 1]] = True


@kernel
def _list_parts(children: Ints, pruned: int, order: Ints) -> int:
    """List a pruned subtree and then all else, parents first. Return where the second part starts."""
    order[0], listed, rest, root = pruned, 1, 0, order.size - 1
    for at in range(root):
        if at == listed:
            order[at], listed, rest = root, listed + 1, at
        if children[order[at], 0] >= 0:
            order[listed], order[listed + 1] = children[order[at], 0], children[order[at], 1]
            listed += 2
    return rest


@kernel
def _refresh(children: Ints, parents: Ints, order: Ints, rest: int, sets: _Sets) -> None:
    """Make the stale sets anew. A change seldom reaches more than a few branches from its cause."""
    for node in order[::-1]:
        if sets.stale_below[node]:
            sets.stale_below[node], parent = False, parents[node]
            is_changed = _fitch(
                sets.below[children[node, 0]], sets.below[children[node, 1]], sets.below[node]
            )
            if is_changed and parent >= 0:
                sets.stale_below[parent] = sets.stale_above[
                    children[parent, 0] + children[parent, 1] - node
                ] = True
    for node in order[rest + 1 :]:
        if sets.stale_above[node]:
            sets.stale_above[node], parent = False, parents[node]
            beside = sets.below[children[parent, 0] + children[parent, 1] - node]
            if _fitch(sets.above[parent], beside, sets.above[node]) and children[node, 0] >= 0:
                sets.stale_above[children[node, 0]] = sets.stale_above[children[node, 1]] = True


@kernel
def list_downwards(children: Ints, order: Ints) -> None:
    """All nodes, level by level from the root, which is the last node."""
    order[0], listed = order.size - 1, 1
    for at in range(order.size):
        if children[order[at], 0] >= 0:
            order[listed], order[listed + 1] = children[order[at], 0], children[order[at], 1]
            listed += 2


@kernel
def _settle_bases(children: Ints, sets: Bytes, order: Ints) -> None:
    """Fitch's two passes, which leave one base in each set. The root takes tip 0's known bases."""
    list_downwards(children, order)
    for at in range(order.size - 1, -1, -1):
        if children[order[at], 0] >= 0:
            _fitch(sets[children[order[at], 0]], sets[children[order[at], 1]], sets[order[at]])
    _inherit(sets[0], sets[order[0]])
    for at in range(order.size):
        if children[order[at], 0] >= 0:
            _inherit(sets[order[at]], sets[children[order[at], 0]])
            _inherit(sets[order[at]], sets[children[order[at], 1]])


@kernel
def _inherit(above: Bytes, own: Bytes) -> None:
    """Keep a base that the set above allows, or else the first."""
    for at in range(own.size):
        allowed = int(own[at] & above[at]) or int(own[at])
        own[at] = allowed & -allowed


@kernel
def _fitch(first: Bytes, second: Bytes, out: Bytes) -> bool:
    """Return whether `out` has changed."""
    changes = np.uint8(0)
    for at in range(out.size):
        merged = _merged(first[at], second[at])
        out[at], changes = merged, np.uint8(changes | merged ^ out[at])
    return bool(changes)


@kernel
def _merged(first: np.uint8, second: np.uint8) -> np.uint8:
    both, either = np.uint8(first & second), np.uint8(first | second)
    return both if both else either


@kernel
def _graft_cost(above: Bytes, below: Bytes, subtree: Bytes, weights: Bytes, enough: int) -> int:
    """The count stops soon after it reaches `enough`."""
    cost = 0
    for start in range(0, weights.size, _BLOCK):
        part = np.uint16(0)
        for step in range(_BLOCK):
            at = np.uint64(start + step)
            is_changed = np.uint8(_merged(above[at], below[at]) & subtree[at]) == 0
            part = np.uint16(part + np.uint8(weights[at] * is_changed))
        cost += int(part)
        if cost >= enough:
            break
    return cost
