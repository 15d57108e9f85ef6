"""The search for the tree and the GTR model of highest likelihood."""

from dataclasses import replace

import numpy as np

from clonaire.kernels.arrays import Bytes
from clonaire.phylo.gtr import Gtr
from clonaire.phylo.joining import neighbour_joining
from clonaire.phylo.likelihood import TIP_VECTORS
from clonaire.phylo.messages import LONGEST, SHORTEST, Web, branch_log_likelihood, fit_lengths, refresh
from clonaire.phylo.regraft import RADIUS, SPARE_ROWS, regraft_all
from clonaire.phylo.tree import Tree, from_branches

# A few short sequences may never show some change; the bounds keep it possible.
_RATE_BOUNDS = (0.1, 10.0)
_MIN_GAIN, _MAX_ROUNDS = 0.05, 30


def best_tree(alignment: Bytes, labels: tuple[str, ...], model: Gtr | None = None) -> tuple[Tree, Gtr]:
    """A binary tree, rooted anywhere, for base codes given as [tip, column]; and the model.

    Without a model, frequencies are counted and rates are fitted. Ties are settled by the order of the rows.
    """
    fit_rates = model is None
    if model is None:
        counts = np.bincount(alignment.ravel(), minlength=5)[:4] + 1
        model = Gtr(frequencies=tuple((counts / counts.sum()).tolist()))
    tree = neighbour_joining(alignment, labels)
    if len(labels) == 1:
        return tree, model
    search, score = Search(tree, model, alignment), -np.inf
    for _ in range(_MAX_ROUNDS):
        search.fit_lengths()
        if fit_rates:
            search.fit_rates()
        previous, score = score, search.log_likelihood()
        if not search.regraft() and score - previous < _MIN_GAIN:
            break
    return search.tree(), search.model


class Search:
    """A binary tree of two tips or more, and its model, with the steps that improve them."""

    def __init__(self, tree: Tree, model: Gtr, alignment: Bytes) -> None:
        self._labels, self._alignment = tree.labels[: tree.tip_count], alignment
        tips, branches = tree.tip_count, tree.branches()
        # Sorted by node, the ends of the branches are the slots: one for each tip, then three for each node.
        ends = np.array([branch[:2] for branch in branches]).ravel()
        order = np.argsort(ends, kind="stable")
        self._nodes = ends[order].tolist()
        inner = np.arange(tips, order.size).reshape(-1, 3)
        self._web = Web(
            np.argsort(order)[order ^ 1],
            np.concatenate([np.full(tips, -1), np.roll(inner, -1, axis=1).ravel()]),
            np.array([branch[2] for branch in branches])[order // 2].clip(SHORTEST, LONGEST),
            np.zeros(order.size, np.bool_),
            np.zeros((order.size + SPARE_ROWS, 4, alignment.shape[1])),
            np.zeros(order.size + SPARE_ROWS),
            np.zeros(order.size, np.int64),
            *model.spectrum,
        )
        self._use(model)

    def tree(self) -> Tree:
        slots = enumerate(zip(self._web.across.tolist(), self._web.lengths.tolist(), strict=True))
        nodes = self._nodes
        branches = [(nodes[slot], nodes[other], length) for slot, (other, length) in slots if other < slot]
        return from_branches(branches, self._labels)

    def log_likelihood(self) -> float:
        other = self._web.across[0]
        refresh(self._web, other)
        return branch_log_likelihood(self._web, 0, other, self._web.lengths[0])

    def fit_lengths(self) -> None:
        for _ in range(2):
            fit_lengths(self._web)

    def regraft(self) -> int:
        return regraft_all(self._web, np.zeros((RADIUS + 4, 3), np.int64))

    def fit_rates(self) -> None:
        """One Newton step for the logarithm of each rate, kept if it gains."""
        score, probe = self.log_likelihood(), 0.05
        for which in range(6):
            model, rate = self.model, self.model.rates[which]
            lower, higher = (self._try_rate(which, rate * np.exp(step)) for step in (-probe, probe))
            slope, curvature = (higher - lower) / (2 * probe), (higher - 2 * score + lower) / probe**2
            step = np.clip(slope / max(-curvature, 1e-6), -1, 1)
            if (better := self._try_rate(which, np.clip(rate * np.exp(step), *_RATE_BOUNDS))) > score:
                score = better
            else:
                self._use(model)

    def _try_rate(self, which: int, rate: float) -> float:
        rates = self.model.rates
        self._use(replace(self.model, rates=(*rates[:which], float(rate), *rates[which + 1 :])))
        return self.log_likelihood()

    def _use(self, model: Gtr) -> None:
        values, right, left = model.spectrum
        self.model, web = model, self._web._replace(values=values, right=right, left=left)
        vectors, tips = left @ TIP_VECTORS.T, len(self._labels)
        web.messages[:tips] = (vectors / vectors[0])[:, self._alignment].swapaxes(0, 1)
        web.logs[:tips] = np.log(vectors[0])[self._alignment].sum(1)
        web.fresh[:] = web.beside < 0
        self._web = web
