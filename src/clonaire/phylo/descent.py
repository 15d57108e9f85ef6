"""The likeliest tree that descends from a known sequence, and the sequences of its inner nodes.

Neighbour joining gives a first tree, parsimony makes the far moves, and likelihood settles the near ones
and the lengths.
"""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.phylo.joining import neighbour_joining
from clonaire.phylo.likelihood import TIP_VECTORS
from clonaire.phylo.parsimony import parents_of, regraft_by_parsimony
from clonaire.phylo.quartets import best_interchanges, loosened, supports
from clonaire.phylo.sites import SHORTEST, Sites, scaled

_MAX_ROUNDS, _EM_STEPS = 6, 3
_MIN_SUPPORT = 1.5  # In log likelihood.
_TYPICAL_CHANGES = 2  # On a branch; this sets how parsimony weighs hot spots against cold ones.


class Descent(NamedTuple):
    """Nodes with the root first, and every parent before its children."""

    parents: Ints
    lengths: Floats
    states: Bytes  # [node, column], with no N.
    tips: Ints  # The node of each row of the alignment.


def best_descent(root: Bytes, alignment: Bytes, sites: Sites) -> Descent:
    """`alignment` holds base codes as [tip, column]. Ties are settled by the order of its rows."""
    rows = np.vstack([root, alignment])
    first = neighbour_joining(rows, ("",) * len(rows)).rerooted(0)
    children = np.array([pair or [-1, -1] for pair in first.children])
    regraft_by_parsimony(children, rows, _costs(root, alignment, sites))
    fit = Fit(children, rows, sites)
    fit.fit_lengths()
    for _ in range(_MAX_ROUNDS):
        moves = fit.interchange()
        fit.fit_lengths()
        if not moves:
            break
    fit.collapse()
    return fit.descent()


def _costs(root: Bytes, alignment: Bytes, sites: Sites) -> Floats:
    """Minus the log odds of each column's commonest change, on a typical branch."""
    columns, counts = np.arange(root.size), (alignment[:, :, None] == np.arange(4)).sum(0)
    counts[columns, root] = -1
    return np.asarray(np.log1p(root.size / _TYPICAL_CHANGES / sites.rates[root, counts.argmax(1), columns]))


class Fit:
    """A binary tree as `regraft_by_parsimony` takes it. Tip 0 lies at the root, and so fixes its bases."""

    def __init__(self, children: Ints, rows: Bytes, sites: Sites) -> None:
        self.children, self.sites, self.tip_count = children, sites, len(rows)
        self.lengths = np.full(len(children), _TYPICAL_CHANGES / rows.shape[1], np.float32)
        self.lengths[[0, -1]] = 0
        # Of what lies below a node given its base, the same given its parent's, and of all else.
        self.below, self.carried, self.above = np.ones((3, len(children), 4, rows.shape[1]), np.float32)
        self.below[: len(rows)] = TIP_VECTORS[rows].swapaxes(1, 2)
        self._sweep()

    def fit_lengths(self) -> None:
        for _ in range(_EM_STEPS):
            for nodes in self._levels[1:]:
                self.lengths[nodes] = self.sites.refit(
                    self.above[nodes], self.below[nodes], self.lengths[nodes]
                )
            self.lengths[0] = 0
            self._sweep()

    def interchange(self) -> int:
        """Swap nodes with their uncles where that gains and no better swap is near. Return how many."""
        children, quartets = self.children, self._quartets()
        moves, busy = 0, set[int]()
        for nodes, lengths in best_interchanges(quartets, self.above, self.below, self.lengths, self.sites):
            if busy.isdisjoint(nodes):
                busy.update(nodes)
                children[nodes[3:]], self.lengths[nodes] = (nodes[:2], nodes[2:4]), lengths
                moves += 1
        if moves:
            self._sweep()
        return moves

    def collapse(self) -> None:
        """Give no length to short branches that the same change on two others would explain about as well."""
        quartets = self._quartets()
        changes = self.lengths[quartets[:, 3]] * self.below.shape[2]
        quartets = quartets[(changes > 0.1) & (changes < 3)]
        weak = supports(quartets, self.above, self.below, self.lengths, self.sites) < _MIN_SUPPORT
        self.lengths[quartets[weak]] = loosened(self.lengths[quartets[weak]], self.sites)
        self.lengths[quartets[weak, 3]] = 0
        self._sweep()
        self.fit_lengths()

    def descent(self) -> Descent:
        """Each node takes its likeliest bases given its parent's, so that a tie never looks like a change."""
        parents, states = parents_of(self.children), np.empty_like(self.below[:, 0], np.uint8)
        states[-1] = self.below[0].argmax(0)
        for nodes in self._levels[1:]:
            given = TIP_VECTORS[states[parents[nodes]]].swapaxes(1, 2)
            states[nodes] = (self.sites.down(given, self.lengths[nodes]) * self.below[nodes]).argmax(1)
        order = np.concatenate(self._levels)
        order = order[order != 0]
        numbers = np.full(parents.size + 1, -1)
        numbers[order] = np.arange(order.size)
        lengths = np.where(self.lengths[order] > SHORTEST, self.lengths[order], 0).astype(float)
        return Descent(numbers[parents[order]], lengths, states[order], numbers[1 : self.tip_count])

    def _quartets(self) -> Ints:
        parents, inner = parents_of(self.children), np.arange(self.tip_count, len(self.children) - 1)
        inner = inner[parents[inner] != parents.size - 1]
        uncles = self.children[parents[inner]].sum(1) - inner
        return np.column_stack([self.children[inner], uncles, inner, parents[inner]])

    def _sweep(self) -> None:
        """Felsenstein's pruning up the tree and back down, a level at a time."""
        self._levels, forks = [np.array([len(self.children) - 1])], []
        while (inner := self._levels[-1][self._levels[-1] >= self.tip_count]).size:
            forks.append((inner, *self.children[inner].T))
            self._levels.append(self.children[inner].ravel())
        for (inner, left, right), nodes in zip(reversed(forks), reversed(self._levels), strict=False):
            self.carried[nodes] = self.sites.up(self.below[nodes], self.lengths[nodes])
            self.below[inner] = scaled(self.carried[left] * self.carried[right])
        for inner, left, right in forks:
            at_node = self.sites.down(self.above[inner], self.lengths[inner])
            self.above[left] = scaled(at_node * self.carried[right])
            self.above[right] = scaled(at_node * self.carried[left])
