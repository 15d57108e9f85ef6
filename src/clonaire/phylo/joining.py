"""Neighbour joining, which gives the search its first tree."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Floats
from clonaire.phylo.tree import Tree, from_branches


def differences(alignment: Bytes) -> Floats:
    """The share of differing bases for each pair of rows, over the columns where both have one."""
    bases = np.eye(5, 4, dtype=np.float32)[alignment]
    flat, known = bases.reshape(len(bases), -1), bases.sum(2)
    same, compared = (flat @ flat.T).astype(float), (known @ known.T).astype(float)
    shares: Floats = np.where(compared > 0, 1 - same / np.maximum(compared, 1), 0.75)
    np.fill_diagonal(shares, 0)
    return shares


def neighbour_joining(alignment: Bytes, labels: tuple[str, ...]) -> Tree:
    distances = -0.75 * np.log1p(-np.minimum(differences(alignment), 0.7) / 0.75)  # Jukes and Cantor's.
    nodes, branches = list(range(len(labels))), []
    for count in range(len(nodes), 2, -1):
        live, joined = distances[:count, :count], 2 * len(labels) - count
        remoteness = live.sum(1) / (count - 2)
        costs = live - remoteness
        np.fill_diagonal(costs, np.inf)
        first = int((costs.min(1) - remoteness).argmin())
        first, second = sorted((first, int(costs[first].argmin())))
        between = live[first, second]
        length = np.clip((between + remoteness[first] - remoteness[second]) / 2, 0, max(between, 0))
        branches += [(nodes[first], joined, length), (nodes[second], joined, max(between - length, 0))]
        # The new node takes the first one's place, and the last node takes the second's.
        live[first] = live[:, first] = (live[first] + live[second] - between) / 2
        live[second] = live[-1]
        live[:, second] = live[:, -1]
        nodes[first], nodes[second] = joined, nodes[count - 1]
    if len(labels) > 1:
        branches.append((nodes[0], nodes[1], max(distances[0, 1], 0)))
    return from_branches(branches, labels)
