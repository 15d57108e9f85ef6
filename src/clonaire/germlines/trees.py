"""The tree of one locus's V or J alleles: their alignment, its root, and the labels of its branches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clonaire.germlines.reference import Allele, GermlineTree, lay_out
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.nomenclature.names import family_of, gene_of
from clonaire.phylo.joining import differences
from clonaire.phylo.search import best_tree
from clonaire.phylo.tree import Tree

# The most by which an allele whose name tells no family may differ from one that it joins.
_FAMILY_RADIUS = {"V": 0.2, "J": 0.06}


def germline_tree(alleles: Sequence[Allele], places: Sequence[Ints]) -> GermlineTree:
    """`places` numbers the bases of each completed allele so that homologous bases agree; an inserted base
    repeats the number before it. That makes the alignment codon-aware if the numbering is."""
    columns = _columns(places)
    alignment = lay_out(alleles, columns)
    tree, model = best_tree(alignment, tuple(allele.name for allele in alleles))
    families = _families(alleles, alignment)
    if len(alleles) > 2:
        tree = tree.rerooted(_root_branch(tree, families))
    tree = replace(tree, labels=_labels(tree, alleles, families))
    return GermlineTree(tree, model, tuple(alleles), columns)


def _columns(places: Sequence[Ints]) -> tuple[Ints, ...]:
    """One column for each place that some allele has, and for each base that some allele inserts there."""
    longest = max(row.size for row in places)
    keys = [row * longest + np.arange(row.size) - np.searchsorted(row, row) for row in places]
    used = np.unique(np.concatenate(keys))
    return tuple(np.searchsorted(used, row) for row in keys)


def _families(alleles: Sequence[Allele], alignment: Bytes) -> list[str]:
    """Return each allele's family, which its name tells, or else the closest allele that has one.

    An allele that is far from all others starts a family of its own.
    """
    families = {at: family for at, allele in enumerate(alleles) if (family := family_of(allele.gene))}
    distances = differences(alignment)
    for at, allele in enumerate(alleles):
        if at not in families:
            closest = min(families, key=distances[at].__getitem__, default=None)
            if closest is None or distances[at, closest] > _FAMILY_RADIUS[allele.segment]:
                families[at] = f"{allele.gene}-like"
            else:
                families[at] = families[closest]
    return [families[at] for at in range(len(alleles))]


def _root_branch(tree: Tree, families: list[str]) -> int:
    """The branch that divides the fewest families, is not a tip's, and has the nearest farthest tip."""
    counts = _family_counts(tree, families)
    halves, down, up = tree.lengths / 2, np.zeros(tree.size), np.zeros(tree.size)
    for node, parent in enumerate(tree.parents[:-1]):
        down[parent] = max(down[parent], down[node] + tree.lengths[node])
    for node in reversed(range(tree.size - 1)):
        parent = tree.parents[node]
        siblings = (down[other] + tree.lengths[other] for other in tree.children[parent] if other != node)
        up[node] = max(up[parent] + tree.lengths[parent], *siblings)

    def faults(node: int) -> tuple[int, bool, float]:
        divided = sum(count < counts[-1][family] for family, count in counts[node].items())
        return (
            divided,
            counts[node].total() in (1, len(families) - 1),
            max(down[node], up[node]) + halves[node],
        )

    return min(range(tree.size - 1), key=faults)


def _labels(tree: Tree, alleles: Sequence[Allele], families: list[str]) -> tuple[str, ...]:
    """The narrowest name that fits every tip below: an allele, a gene or a family."""
    names = ([allele.name, *map(gene_of, allele.names)] for allele in alleles)
    shared = tree.gather(names, lambda parts: [name for name in parts[0] if all(name in p for p in parts)])
    counts, labels = _family_counts(tree, families), []
    for common, below, children in zip(shared, counts, tree.children, strict=True):
        family, count = min(below.items(), key=lambda item: (-item[1], item[0]))
        # A small family may have arisen inside a large one. The branches above it are still the large one's.
        is_inside = all(counts[child][family] < counts[-1][family] for child in children)
        broad = family if is_inside and 2 * count >= below.total() else alleles[0].locus + alleles[0].segment
        labels.append(common[0] if common else broad)
    return tuple(labels)


def _family_counts(tree: Tree, families: list[str]) -> list[Counter[str]]:
    return tree.gather((Counter([family]) for family in families), lambda parts: sum(parts, Counter()))
