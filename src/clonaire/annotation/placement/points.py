"""Points on the branches of a germline tree, and the one step by which a read is scored against them."""

from typing import Literal, NamedTuple

import numpy as np

from clonaire.annotation.layout import GENE_WIDTH
from clonaire.germlines.reference import GermlineTree
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import Records, kernel
from clonaire.phylo.tree import Tree

Segment = Literal["V", "J"]


class Points(NamedTuple):
    branches: Ints
    heights: Floats  # Above the node at the foot of the branch.


def profiles(germlines: GermlineTree, points: Points) -> Floats:
    """The chance of each ancestral base, as [column, base, point]."""
    partials, transitions = germlines.partials(), germlines.model.transitions
    up = transitions(germlines.tree.lengths[points.branches] - points.heights)
    down = transitions(points.heights).transpose(0, 2, 1)
    joint = (partials.above[points.branches] @ up) * (partials.below[points.branches] @ down)
    return np.ascontiguousarray((joint / (joint @ np.ones((4, 4)))).transpose(1, 2, 0), np.float32)


def lies_below(tree: Tree) -> Floats:
    """[node, branch] is 1 where the branch is on the way from the node to the root."""
    below = np.eye(tree.size)
    for node in reversed(range(tree.size - 1)):
        below[node] += below[tree.parents[node]]
    return below


def site_columns(germlines: GermlineTree, genes: Records, segment: Segment) -> Ints:
    """[allele, site of its gene record]: the column of the tree's alignment, or -1."""
    columns = np.full((genes.size, GENE_WIDTH), -1)
    for row, own, start in zip(columns, germlines.columns, genes.start, strict=True):
        row[start : start + own.size] = own if segment == "V" else own[::-1]
    return columns


@kernel
def weigh_site(profile: Floats, chances: Floats, weights: Floats) -> None:
    """Multiply in one site, given profile[ancestral base, point] and the read's chance under each base."""
    a, c, g, t = profile[0], profile[1], profile[2], profile[3]
    from_a, from_c, from_g, from_t = chances[0], chances[1], chances[2], chances[3]
    for point in range(weights.size):
        weights[point] *= a[point] * from_a + c[point] * from_c + g[point] * from_g + t[point] * from_t
