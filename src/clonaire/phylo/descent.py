"""The likeliest tree that descends from a known sequence, and the sequences of its inner nodes.

Neighbour joining gives a first tree, parsimony makes the far moves, and likelihood settles the near ones
and the lengths.
"""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.phylo.joining import neighbour_joining
from clonaire.phylo.likelihood import TIP_VECTORS
from clonaire.phylo.parsimony import list_downwards, parents_of, regraft_by_parsimony
from clonaire.phylo.quartets import Vectors, best_interchanges, loosened, supports
from clonaire.phylo.sites import SHORTEST, Rates, Sites, carry_down, carry_up, combine, padded, refit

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
        shape = (len(children), 4, sites.for_kernels.leaving.shape[1])
        self.vectors, self._carried = Vectors(*np.ones((2, *shape), np.float32)), np.ones(shape, np.float32)
        self.vectors.below[: len(rows)] = TIP_VECTORS[padded(rows, 0)].swapaxes(1, 2)
        self._order = np.empty(len(children), np.int64)
        self._sweep()

    def fit_lengths(self) -> None:
        for _ in range(_EM_STEPS):
            _refit_all(self.sites.for_kernels, self.vectors, self.lengths)
            self._sweep()

    def interchange(self) -> int:
        """Swap nodes with their uncles where that gains and no better swap is near. Return how many."""
        children, quartets = self.children, self._quartets()
        moves, busy = 0, set[int]()
        for nodes, lengths in best_interchanges(quartets, self.vectors, self.lengths, self.sites):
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
        changes = self.lengths[quartets[:, 3]] * self.sites.rates.shape[2]
        quartets = quartets[(changes > 0.1) & (changes < 3)]
        weak = supports(quartets, self.vectors, self.lengths, self.sites) < _MIN_SUPPORT
        self.lengths[quartets[weak]] = loosened(self.lengths[quartets[weak]], self.sites)
        self.lengths[quartets[weak, 3]] = 0
        self._sweep()
        self.fit_lengths()

    def descent(self) -> Descent:
        """Each node takes its likeliest bases given its parent's, so that a tie never looks like a change."""
        parents, states = parents_of(self.children), np.empty_like(self._carried[:, 0], np.uint8)
        states[-1], rates, order = self.vectors.below[0].argmax(0), self.sites.for_kernels, self._order
        _choose_states(rates, order, parents, self.lengths, self.vectors.below, states)
        order = order[order != 0]
        numbers = np.full(parents.size + 1, -1)
        numbers[order] = np.arange(order.size)
        lengths = np.where(self.lengths[order] > SHORTEST, self.lengths[order], 0).astype(float)
        return Descent(
            numbers[parents[order]],
            lengths,
            states[order, : self.sites.rates.shape[2]],
            numbers[1 : self.tip_count],
        )

    def _quartets(self) -> Ints:
        parents, inner = parents_of(self.children), np.arange(self.tip_count, len(self.children) - 1)
        inner = inner[parents[inner] != parents.size - 1]
        uncles = self.children[parents[inner]].sum(1) - inner
        return np.column_stack([self.children[inner], uncles, inner, parents[inner]])

    def _sweep(self) -> None:
        _sweep(self.sites.for_kernels, self.children, self.lengths, self.vectors, self._carried, self._order)


@kernel
def _sweep(
    rates: Rates, children: Ints, lengths: Floats, vectors: Vectors, carried: Floats, order: Ints
) -> None:
    """Felsenstein's pruning up the tree and back down. `carried` is `below`, given the parent's base."""
    list_downwards(children, order)
    for node in order[::-1]:
        if children[node, 0] >= 0:
            combine(carried[children[node, 0]], carried[children[node, 1]], vectors.below[node])
        carry_up(rates, vectors.below[node], lengths[node], carried[node])
    for node in order:
        left, right = children[node, 0], children[node, 1]
        if left >= 0:
            carry_down(rates, vectors.above[node], lengths[node], vectors.above[right])
            combine(vectors.above[right], carried[right], vectors.above[left])
            combine(vectors.above[right], carried[left], vectors.above[right])


@kernel
def _refit_all(rates: Rates, vectors: Vectors, lengths: Floats) -> None:
    """Tip 0 and the root have no branch."""
    lengths[0] = 0
    for node in range(1, lengths.size - 1):
        lengths[node] = refit(rates, vectors.above[node], vectors.below[node], lengths[node])


@kernel
def _choose_states(
    rates: Rates, order: Ints, parents: Ints, lengths: Floats, below: Floats, states: Bytes
) -> None:
    for node in order[1:]:
        for column in range(states.shape[1]):
            above, best = states[parents[node], column], np.float32(-1)
            for base in range(4):
                odds = np.float32(1) if base == above else lengths[node] * rates.changing[above, base, column]
                if odds * below[node, base, column] > best:
                    states[node, column], best = base, odds * below[node, base, column]
