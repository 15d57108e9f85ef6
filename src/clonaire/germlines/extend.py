"""Adding newly found alleles to a reference, or leaving loci out, without building it again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clonaire.germlines.reference import SEGMENTS, Allele, GermlineTree, Reference
from clonaire.phylo.tree import Tree

_SHORTEST_BRANCH = 1e-6


class Variant(NamedTuple):
    """A V allele that differs from a known one by substitutions, and may end a few bases earlier or later."""

    allele: Allele
    parent: Allele


def substitute(parent: Allele, changes: Mapping[int, str], *, cut: int = 0, added: str = "") -> Variant:
    """Put new bases at 0-based IMGT-gapped positions. The name is TIgGER's, such as IGHV1-8*02_G234T."""
    marks = "".join(f"_{parent.gapped[at]}{at + 1}{base}" for at, base in sorted(changes.items()))
    gapped = "".join(changes.get(at, base) for at, base in enumerate(parent.gapped[: -cut or None])) + added
    # A substitution may mend a pseudogene, so the parent's label does not carry over.
    allele = replace(
        parent, name=parent.name + marks, gapped=gapped, aliases=(), functionality="", rare=False
    )
    return Variant(allele, parent)


def add_variants(reference: Reference, variants: Sequence[Variant]) -> Reference:
    """Each variant becomes its parent's sister on the tree."""
    if not variants:
        return reference
    trees = dict(reference.trees)
    for variant in variants:
        if (key := (variant.parent.locus, "V")) in trees:
            trees[key] = _graft(trees[key], variant)
    alleles = sorted(
        (*reference.v, *(variant.allele for variant in variants)),
        key=lambda allele: (allele.locus, allele.name),
    )
    return replace(reference, v=tuple(alleles), trees=trees)


def of_loci(reference: Reference, loci: Collection[str]) -> Reference:
    """The reference with the alleles of these loci alone."""
    v, d, j, c = (
        tuple(allele for allele in reference.alleles(segment) if allele.locus in loci) for segment in SEGMENTS
    )
    return replace(reference, v=v, d=d, j=j, c=c)


def _graft(germline: GermlineTree, variant: Variant) -> GermlineTree:
    (allele, parent), old, tips = variant, germline.tree, len(germline.alleles)
    sister, tip = germline.alleles.index(parent), sum(other.name < allele.name for other in germline.alleles)
    # The new tip takes its place by name, and the new fork comes first among the inner nodes.
    nodes, fork = np.arange(old.size), tips + 1
    moved = np.append(nodes + (nodes >= tip) + (nodes >= tips), -1)
    distance = sum(a != b for a, b in zip(allele.gapped, parent.gapped, strict=False)) / len(parent.sequence)
    parents = np.insert(moved[old.parents], [tip, tips], [fork, moved[old.parents[sister]]])
    lengths = np.insert(old.lengths, [tip, tips], [distance, old.lengths[sister]])
    parents[moved[sister]], lengths[moved[sister]] = fork, _SHORTEST_BRANCH
    labels = (*old.labels[:tip], allele.name, *old.labels[tip:tips], parent.gene, *old.labels[tips:])
    own = germline.columns[sister]
    size = len(allele.completed)
    columns = np.append(own, own[-1] + 1 + np.arange(size))[:size]
    return GermlineTree(
        Tree(parents, lengths, labels),
        germline.model,
        (*germline.alleles[:tip], allele, *germline.alleles[tip:]),
        (*germline.columns[:tip], columns, *germline.columns[tip:]),
    )
