"""Random trees, and sequences evolved along them."""

import numpy as np

from clonaire.phylo.gtr import Gtr
from clonaire.phylo.tree import Tree

MODEL = Gtr((1.2, 3.5, 0.6, 0.9, 4.1, 1.0), (0.2, 0.3, 0.35, 0.15))


def random_tree(random, tips, most_children=2):
    parents, roots = [-1] * tips, list(range(tips))
    while len(roots) > 1:
        random.shuffle(roots)
        for _ in range(min(random.integers(2, most_children + 1), len(roots))):
            parents[roots.pop()] = len(parents)
        roots.append(len(parents))
        parents.append(-1)
    lengths = np.append(random.uniform(0.03, 0.2, len(parents) - 1).round(4), 0)
    labels = tuple(f"t{node}" if node < tips else "" for node in range(len(parents)))
    return Tree(np.array(parents), lengths, labels)


def evolve(random, tree, columns, unknown=0.05):
    bases = np.empty((tree.size, columns), np.uint8)
    bases[-1] = random.choice(4, columns, p=MODEL.frequencies)
    for node in reversed(range(tree.size - 1)):
        chances = MODEL.transitions(tree.lengths[node])[bases[tree.parents[node]]].cumsum(1)
        bases[node] = (chances[:, :3] < random.random((columns, 1))).sum(1)
    bases[random.random(bases.shape) < unknown] = 4
    return bases[: tree.tip_count]


def splits(tree):
    """Each branch as the tips on the side away from the first."""
    below = tree.gather(
        ({label} for label in tree.labels[: tree.tip_count]), lambda parts: set().union(*parts)
    )
    return {frozenset(below[-1] - tips if "t0" in tips else tips) for tips in below[:-1]}
