"""For each allele, the branch points near it that stand for alleles which the reference lacks."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from clonaire.annotation.placement.points import Points, Segment, lies_below, profiles, site_columns
from clonaire.germlines.reference import GermlineTree, Reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.vectors import WIDTH
from clonaire.nomenclature.loci import LOCI
from clonaire.nomenclature.names import gene_of

NEIGHBOURS = WIDTH  # Of each allele, itself first.
# Distances on the tree are in substitutions.
_SPACING = 4.0
_REACH = 12.0  # A point's weight falls by a factor of e over this distance from the allele.
_GENE_RADIUS = 3.0  # A point farther than this from every allele is no longer of a known gene.
_OFF_PATH = 0.2  # A read from a side branch is usually closer to the alleles there.
_VARIABLE = 0.05


class Neighbours(NamedTuple):
    """Rows starts[a] to starts[a + 1] hold the sites at which some neighbour differs from allele a."""

    starts: Ints
    sites: Ints
    profiles: Floats  # [row, ancestral base, neighbour]
    matching: Floats  # The same for the allele's own base alone, side by side in memory.
    priors: Floats  # [allele, neighbour], adding up to 1 without the allele itself.
    labels: Ints  # [allele, neighbour]


def find_neighbours(
    reference: Reference,
    genes: Records,
    segment: Segment,
    new: Collection[str],
    strangers: Mapping[int, Bytes],
    loci: Collection[str] = LOCI,
) -> tuple[Neighbours, list[str]]:
    """The neighbours, and the names of their labels. `new` names the alleles found in the sample.

    The alleles of other loci than these get none.
    """
    numbers: dict[str, int] = {}
    counts, parts = [np.zeros(1, np.int64)], []
    for number, locus in enumerate(LOCI):
        first, last = np.searchsorted(genes.locus, [number, number + 1])
        if first < last and locus not in loci:
            names = (allele.name for allele in reference.alleles(segment, locus))
            counts.append(np.zeros(last - first, np.int64))
            parts.append(_alone([numbers.setdefault(name, len(numbers)) for name in names]))
        elif first < last:
            germlines, bases = reference.trees[locus, segment], genes.bases[first:last]
            columns, nearby = (
                site_columns(germlines, genes[first:last], segment),
                _nearby_points(germlines, new),
            )
            own = {allele - first: gene for allele, gene in strangers.items() if first <= allele < last}
            nearby = _with_strangers(nearby, own, columns, germlines)
            alleles, sites, tables = _variable_sites(nearby, bases, columns)
            labels = np.array([numbers.setdefault(name, len(numbers)) for name in nearby.labels])
            counts.append(np.bincount(alleles, minlength=last - first))
            matching = tables[np.arange(sites.size), bases[alleles, sites]]
            parts.append((sites, tables, matching, nearby.priors, labels[nearby.chosen]))
    fields = map(np.concatenate, zip(*parts, strict=True))
    return Neighbours(np.cumsum(np.concatenate(counts)), *fields), list(numbers)


def _alone(labels: list[int]) -> tuple[Any, ...]:
    """The fields of Neighbours, after `starts`, for alleles with these labels and no neighbour."""
    no_sites = (np.zeros((0, *shape, NEIGHBOURS), np.float32) for shape in ((4,), ()))
    own = np.repeat(labels, NEIGHBOURS).reshape(-1, NEIGHBOURS)
    return np.zeros(0, np.int64), *no_sites, np.zeros(own.shape), own


class _Nearby(NamedTuple):
    """The points of one tree, tips first, and each allele's choice among them."""

    profiles: Floats  # [column, base, point]
    labels: list[str]
    chosen: Ints  # [allele, neighbour]
    priors: Floats


def _nearby_points(germlines: GermlineTree, new: Collection[str]) -> _Nearby:
    tree, tips = germlines.tree, len(germlines.alleles)
    scale = np.mean([columns.size for columns in germlines.columns])
    lengths = tree.lengths * scale
    counts = np.where(lengths < 0.5, 0, np.clip(np.round(lengths / _SPACING), 1, 3)).astype(np.int64)
    branches = np.repeat(np.arange(tree.size), counts)
    spans = lengths[branches] / counts[branches]
    heights = (np.arange(branches.size) - np.searchsorted(branches, branches) + 0.5) * spans

    below = lies_below(tree)
    depths, on_path = below @ lengths, below[:tips, branches] > 0
    to_foot = depths[:tips, None] + depths[branches] - 2 * (below[:tips] * lengths) @ below[branches].T
    distances = to_foot + np.where(on_path, heights, -heights)
    weights = np.zeros((tips, NEIGHBOURS + branches.size))  # The spare columns fill up small trees.
    weights[:, : branches.size] = spans * np.exp(-distances / _REACH) * np.where(on_path, 1, _OFF_PATH)
    best = np.argsort(-weights, axis=1, kind="stable")[:, : NEIGHBOURS - 1]
    priors = np.column_stack([np.zeros(tips), np.take_along_axis(weights, best, axis=1)])
    chosen = np.where(priors > 0, tips + np.column_stack([best[:, 0], best]), np.arange(tips)[:, None])

    genes = _genes(germlines)
    is_new = np.array([allele.name in new for allele in germlines.alleles])
    is_remote = distances[~is_new].min(axis=0, initial=np.inf) > _GENE_RADIUS
    # A new allele far from its namesake may as well be of a gene that the reference lacks.
    own = [
        _label(germlines, tip, genes) if is_new[tip] and lengths[tip] > _GENE_RADIUS else tree.labels[tip]
        for tip in range(tips)
    ]
    names = [
        _label(germlines, branch, genes if remote else ())
        for branch, remote in zip(branches.tolist(), is_remote, strict=True)
    ]
    points = Points(np.append(np.arange(tips), branches), np.append(np.zeros(tips), heights / scale))
    priors /= priors.sum(axis=1, keepdims=True) + 1e-300
    return _Nearby(profiles(germlines, points), own + names, chosen, priors)


def _label(germlines: GermlineTree, branch: int, too_narrow: Collection[str]) -> str:
    """A point is no known allele, so it is named for its gene at most."""
    tree, first = germlines.tree, germlines.alleles[0]
    while branch >= 0 and gene_of(tree.labels[branch]) in too_narrow:
        branch = tree.parents[branch]
    return gene_of(tree.labels[branch]) if branch >= 0 else first.locus + first.segment


def _with_strangers(
    nearby: _Nearby, strangers: dict[int, Bytes], columns: Ints, germlines: GermlineTree
) -> _Nearby:
    """A missing gene that the sample shows takes the last place among an allele's neighbours."""
    table, labels, chosen, priors = nearby
    added, genes = table[:, :, list(strangers)], _genes(germlines)
    for number, (allele, bases) in enumerate(strangers.items()):
        sites = np.flatnonzero((bases != N) & (columns[allele, : bases.size] >= 0))
        added[columns[allele, sites], :, number] = np.eye(4)[bases[sites]]
        chosen[allele, -1], priors[allele] = len(labels), np.append(priors[allele, :-1], 1) / 2
        labels.append(_label(germlines, allele, genes))
    return _Nearby(np.concatenate([table, added], axis=2), labels, chosen, priors)


def _genes(germlines: GermlineTree) -> set[str]:
    return {gene_of(name) for allele in germlines.alleles for name in allele.names}


def _variable_sites(nearby: _Nearby, bases: Bytes, columns: Ints) -> tuple[Ints, Ints, Floats]:
    """The allele, the site and the neighbours' profiles, wherever some neighbour differs from the allele."""
    by_point, chosen = np.ascontiguousarray(nearby.profiles.transpose(2, 0, 1)), nearby.chosen
    least = by_point.reshape(len(by_point), -1)[chosen].min(axis=1)
    own = np.take_along_axis(least, np.maximum(columns, 0) * 4 + bases % N, axis=1)
    alleles, sites = np.nonzero((own < 1 - _VARIABLE) & (bases != N))
    cells = chosen[alleles] * by_point.shape[1] + columns[alleles, sites, None]
    tables = np.ascontiguousarray(by_point.reshape(-1, 4).take(cells, axis=0).transpose(0, 2, 1))
    tables[:, :, 0] = np.arange(4) == bases[alleles, sites, None]
    return alleles, sites, tables
