"""The likelihood of a given tree, and its ancestral states. Plain NumPy, so nothing has to be compiled."""

from dataclasses import dataclass

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats
from clonaire.phylo.gtr import Gtr
from clonaire.phylo.tree import Tree

# By base code. N, which also stands for a gap, allows every base.
TIP_VECTORS = np.vstack([np.eye(4), np.ones(4)])
# Sums and spreads the four states at once; NumPy reduces so short an axis far more slowly.
_TOTAL = np.ones((4, 4))


@dataclass(frozen=True, eq=False)
class Partials:
    """Likelihood vectors at both ends of every branch, as [node, column, base], each scaled to sum to 1."""

    tree: Tree
    model: Gtr
    below: Floats  # P(the tips below a node | its base)
    above: Floats  # P(all other tips, and the base of its parent). For the root: the frequencies.
    column_log_likelihoods: Floats

    def profile(self, node: int, height: float = 0.0) -> Floats:
        """P(base | all tips) as [column, base], at a point so far above a node on its branch."""
        up, down = self.model.transitions(np.array([self.tree.lengths[node] - height, height]))
        return _scaled((self.above[node] @ up) * (self.below[node] @ down.T))


def partials(tree: Tree, model: Gtr, alignment: Bytes) -> Partials:
    """Felsenstein's pruning up the tree and back down. `alignment` holds base codes as [tip, column]."""
    transitions = model.transitions(tree.lengths)
    below, carried, above = np.ones((3, tree.size, alignment.shape[1], 4))
    below[: tree.tip_count] = TIP_VECTORS[alignment]
    logs = np.zeros(alignment.shape[1])
    for node, parent in enumerate(tree.parents.tolist()):
        totals = below[node] @ _TOTAL
        below[node] /= totals
        logs += np.log(totals[:, 0])
        if parent >= 0:
            below[parent] *= np.matmul(below[node], transitions[node].T, out=carried[node])
    above[-1] = model.frequencies
    for parent in range(tree.size - 1, tree.tip_count - 1, -1):
        at_parent, children = above[parent] @ transitions[parent], tree.children[parent]
        for node in children:
            vector = at_parent
            for sibling in children:
                vector = vector if sibling == node else _scaled(vector * carried[sibling])
            above[node] = vector
    return Partials(tree, model, below, above, logs + np.log(below[-1] @ model.frequencies))


def log_likelihood(tree: Tree, model: Gtr, alignment: Bytes) -> float:
    return float(partials(tree, model, alignment).column_log_likelihoods.sum())


def _scaled(vectors: Floats) -> Floats:
    return vectors / (vectors @ _TOTAL)
