"""Fills an index with a model's probabilities."""

from collections.abc import Sequence

import numpy as np

from clonaire.annotation.d_grid import cells_of_lanes
from clonaire.annotation.index import WINDOW, Index
from clonaire.annotation.layout import ANCHOR, J_SIDE, V_SIDE
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import Record, Records, join_records
from clonaire.model.parameters import End, Model, Mutation
from clonaire.nomenclature.loci import HYPERMUTATES, LOCI

# Inversions are so rare in human repertoires that their existence is debated; only a long match shows one.
INVERTED_SHARE = 1e-3
_RAREST = 1e-8  # Nothing is impossible, whatever a model file says: every read needs some explanation.
# Without hypermutation a difference is a sequencing error, which favours no site and no new base.
_EVEN_ERRORS = (1.0, 1 / 3)


def apply_model(index: Index, reference: Reference, model: Model) -> Index:
    lanes = _weigh_lanes(index.d, index.loci, model.mutation)
    return index._replace(
        v=_weigh_genes(index.v, reference.v, model, "v3"),
        j=_weigh_genes(index.j, reference.j, model, "j5"),
        d=lanes,
        d_grid=_weigh_grid(index.d_grid, lanes[0], reference.d, model),
        loci=_weigh_loci(index.loci, model),
    )


def extend(lengths: Floats, size: int) -> Floats:
    """A distribution of lengths, cut or carried on at its last value."""
    return np.maximum(lengths[np.minimum(np.arange(size), lengths.size - 1)], _RAREST)


def _sites(fivemers: Ints, places: Ints, mutation: Mutation) -> tuple[Floats, Floats]:
    mutability = np.maximum(mutation.mutability[fivemers] * mutation.places[places], 1e-4)
    substitution = np.maximum(mutation.substitution.T, 1e-4).astype(np.float32)
    return mutability, np.moveaxis(substitution.take(fivemers, axis=1), 0, -2)


def _weigh_genes(blank: Records, alleles: Sequence[Allele], model: Model, end: End) -> Records:
    genes = join_records([blank])
    genes.prior = np.maximum(model.usage(alleles), _RAREST)
    genes.trim = np.maximum([model.trim(allele, end) for allele in alleles], _RAREST)
    mutates = np.array(HYPERMUTATES)[genes.locus]
    genes.mutability[mutates], genes.substitution[mutates] = _sites(
        genes.context[mutates], genes.place[mutates], model.mutation
    )
    genes.mutability[~mutates], genes.substitution[~mutates] = _EVEN_ERRORS
    for number, allele in enumerate(alleles):
        for offset, hits in model.site_hits.get(allele.name, {}).items():
            genes.mutability[number, ANCHOR + offset] = hits.sum()
            genes.substitution[number, :, ANCHOR + offset] = hits / hits.sum()
    return genes


def _weigh_lanes(blank: Records, loci: Records, mutation: Mutation) -> Records:
    lanes = join_records([blank])
    used = slice(lanes.starts.max())
    lanes.mutability[:, used], lanes.substitution[:, :, used] = _sites(
        lanes.context[:, used], lanes.place[:, used], mutation
    )
    for d_range in loci.d_range[~np.array(HYPERMUTATES)]:
        for orientation in range(2):
            own = slice(*lanes.starts[0, d_range + orientation * lanes.alleles[0]])
            lanes.mutability[:, own], lanes.substitution[:, :, own] = _EVEN_ERRORS
    return lanes


def _weigh_grid(blank: Records, lanes: Record, alleles: Sequence[Allele], model: Model) -> Records:
    grids, forward = join_records([blank]), [np.empty((2, 0))]
    for allele, usage in zip(alleles, model.usage(alleles), strict=True):
        size = len(allele.sequence)
        left, right = extend(model.trim(allele, "d5"), size), extend(model.trim(allele, "d3"), size)[::-1]
        prior = usage * (1 - model.loci[allele.locus].without_d) / (np.cumsum(left) @ right)
        forward.append(np.array([prior * left, right]))
    grid, edges = grids[0], np.hstack(forward)
    cells, used = cells_of_lanes(grid, lanes)
    grid.edges[:, cells] = np.hstack(
        [edges * [[share], [1]] for share in (1 - INVERTED_SHARE, INVERTED_SHARE)]
    )
    grid.mutability[cells], grid.substitution[:, cells] = lanes.mutability[used], lanes.substitution[:, used]
    return grids


def _weigh_loci(blank: Records, model: Model) -> Records:
    loci = join_records([blank])
    for name, locus in zip(LOCI, loci, strict=True):
        joins = model.loci[name]
        locus.inserts[V_SIDE], locus.inserts[J_SIDE] = (
            extend(joins.n1, WINDOW + 1),
            extend(joins.n2, WINDOW + 1),
        )
        locus.direct = extend(joins.direct, WINDOW + 1) * (
            max(joins.without_d, _RAREST) if locus.has_d else 1
        )
        locus.n_odds = 1
        locus.n_odds[:4, :4] = np.maximum(4 * joins.n_bases, 0.05)
    return loci
