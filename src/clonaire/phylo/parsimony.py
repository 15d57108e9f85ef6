"""Regrafting by weighted parsimony. It is cheap enough to try every subtree on every branch."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel

_SETS = np.array([1, 2, 4, 8, 15], np.uint8)  # The bases that a code allows, as bits.
_CODES = np.array([4, 0, 1, 4, 2, 4, 4, 4, 3], np.uint8)  # Of each set that holds one base.
_MAX_ROUNDS = 8


def regraft_by_parsimony(children: Ints, alignment: Bytes, costs: Floats) -> None:
    """Improve a binary tree in place. `costs` is that of a change in each column.

    `children` is [node, 2], with -1 for the tips, which come first. Tip 0 is a child of the root, which is
    last, and stays so.
    """
    counts = (alignment[:, :, None] == np.arange(4)).sum(0)
    telling = np.flatnonzero((counts > 1).sum(1) > 1)
    below, above = np.full((2, len(children), telling.size), _SETS[-1])
    below[: len(alignment)] = _SETS[alignment[:, telling]]
    weights = np.rint(costs[telling] * 255 / costs.max()).astype(np.uint8)
    parents, order = parents_of(children), np.empty(len(children), np.int64)
    for _ in range(_MAX_ROUNDS):
        if not _regraft_all(children, parents, below, above, weights, order):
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
def _regraft_all(
    children: Ints, parents: Ints, below: Bytes, above: Bytes, weights: Bytes, order: Ints
) -> int:
    moves, root = 0, parents.size - 1
    for node in range(root):
        joint = parents[node]
        if joint == root:
            continue
        side = int(children[joint, 0] == node)
        best = sibling = children[joint, side]
        parents[sibling] = parents[joint]
        children[parents[joint], int(children[parents[joint], 1] == joint)] = sibling
        # List both parts, parents first: the subtree, and from `rest` on all else.
        order[0], listed, rest = node, 1, 0
        for at in range(root):
            if at == listed:
                order[at], listed, rest = root, listed + 1, at
            if children[order[at], 0] >= 0:
                order[listed], order[listed + 1] = children[order[at], 0], children[order[at], 1]
                listed += 2
        for at in range(root - 1, -1, -1):
            if children[order[at], 0] >= 0:
                _fitch(below[children[order[at], 0]], below[children[order[at], 1]], below[order[at]])
        least = 1 << 60
        for at in range(rest + 1, root):
            target, parent = order[at], parents[order[at]]
            _fitch(above[parent], below[children[parent, 0] + children[parent, 1] - target], above[target])
            cost = 2 * _graft_cost(above[target], below[target], below[node], weights) + (target != sibling)
            if cost < least and target > 0:
                best, least = target, cost
        children[parents[best], int(children[parents[best], 1] == best)] = joint
        parents[joint], parents[best], children[joint, side] = parents[best], joint, best
        moves += best != sibling
    return moves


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
def _fitch(first: Bytes, second: Bytes, out: Bytes) -> None:
    for at in range(out.size):
        both, either = np.uint8(first[at] & second[at]), np.uint8(first[at] | second[at])
        out[at] = both if both else either


@kernel
def _graft_cost(above: Bytes, below: Bytes, subtree: Bytes, weights: Bytes) -> int:
    cost = np.uint32(0)
    for at in range(weights.size):
        both, either = np.uint8(above[at] & below[at]), np.uint8(above[at] | below[at])
        is_changed = np.uint8((both if both else either) & subtree[at]) == 0
        cost = np.uint32(cost + np.uint8(weights[at] * is_changed))
    return int(cost)
