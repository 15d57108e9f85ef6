"""New parameters from counts, shrunk towards a default model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clonaire.germlines.reference import Allele
from clonaire.kernels.arrays import Floats, Ints
from clonaire.model.neutral import spot_classes
from clonaire.model.parameters import CONTEXTS, TRIMS, V_CODONS, End, Model, Mutation, Recombination
from clonaire.model.shrinkage import shrink, shrink_rows, sum_by
from clonaire.nomenclature.loci import LOCI

_POOLED_STRENGTH = 100.0  # Draws that a default distribution is worth.
_SITE_STRENGTH = 30.0  # Mutations that a default mutability is worth.


class MutationCounts(NamedTuple):
    exposure: Floats  # (place, context): the mutations to expect if the mutability were 1.
    observed: Floats  # (place, context)
    new_bases: Floats  # (context, base)


class JoinCounts(NamedTuple):
    """The fields of a Recombination, as counts. Each has the locus as its first axis."""

    n1: Floats
    n2: Floats
    direct: Floats
    n_bases: Floats


def fit_mutation(counts: MutationCounts, default: Mutation) -> Mutation:
    mutability, places = default.mutability, default.places
    by_context, by_place, spots = counts.observed.sum(axis=0), counts.observed.sum(axis=1), spot_classes()
    for _ in range(4):  # Contexts and places explain the same mutations, so they take turns.
        expected = (places[:, None] * counts.exposure).sum(axis=0) * default.mutability
        by_spot = _ratio(sum_by(spots, by_context), sum_by(spots, expected))[spots]
        mutability = default.mutability * by_spot * _ratio(by_context, expected * by_spot)
        places = default.places * _ratio(
            by_place, (counts.exposure * mutability).sum(axis=1) * default.places
        )
    substitution = shrink(counts.new_bases, _by_middle_base(counts.new_bases, default), _SITE_STRENGTH)
    return Mutation(mutability / mutability.mean(), substitution, places / places[:V_CODONS].mean())


def _ratio(observed: Floats, expected: Floats) -> Floats:
    return (observed + _SITE_STRENGTH) / (expected + _SITE_STRENGTH)


def _by_middle_base(new_bases: Floats, default: Mutation) -> Floats:
    """The default substitutions, tilted by what all 5-mers with the same middle base show."""
    by_middle = (CONTEXTS // 64, 4, 16, 4)
    expected = default.substitution * new_bases.sum(axis=1, keepdims=True)
    tilt = _ratio(
        *(table.reshape(by_middle).sum(axis=(0, 2), keepdims=True) for table in (new_bases, expected))
    )
    tilted = (default.substitution.reshape(by_middle) * tilt).reshape(CONTEXTS, 4)
    return np.asarray(tilted / tilted.sum(axis=1, keepdims=True))


def tally(rows: Ints, values: Ints, row_count: int, bins: int) -> Floats:
    """A histogram for each row. Values past the last bin are left out."""
    kept = values < bins
    return (
        np.bincount(rows[kept] * bins + values[kept], minlength=row_count * bins)
        .reshape(-1, bins)
        .astype(float)
    )


def add_lost_ds(alleles: Sequence[Allele], trims: dict[End, Floats], current: Model) -> None:
    """Add the trims that would have left nothing of a D, which no read can show."""
    for allele, left_counts, right_counts in zip(alleles, trims["d5"], trims["d3"], strict=True):
        chances = np.outer(current.trim(allele, "d5"), current.trim(allele, "d3"))
        lost = chances * (np.add.outer(np.arange(TRIMS), np.arange(TRIMS)) >= len(allele.sequence))
        lost *= left_counts.sum() / max(1 - lost.sum(), 0.2)
        left_counts += lost.sum(axis=1)
        right_counts += lost.sum(axis=0)


def fit_trims(
    alleles: Sequence[Allele], counts: Floats, end: End, default: Model
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """From a histogram for each allele, the trimming of each locus and of each gene."""
    by_locus = {name: default.loci[name].trims[end] for name in LOCI}
    by_gene: dict[str, Floats] = {}
    for locus in {allele.locus for allele in alleles}:
        rows = [row for row, allele in enumerate(alleles) if allele.locus == locus]
        genes, first, gene_of = np.unique([alleles[row].gene for row in rows], True, True)
        gene_counts = np.zeros((genes.size, TRIMS))
        np.add.at(gene_counts, gene_of, counts[rows])
        own = np.array([default.trim(alleles[rows[row]], end) for row in first])
        pooled = by_locus[locus] = shrink(gene_counts.sum(axis=0), by_locus[locus], _POOLED_STRENGTH)
        blends = [share * own + (1 - share) * pooled for share in (1, 0.7, 0.3, 0)]
        by_gene |= zip(genes.tolist(), shrink_rows(gene_counts, blends), strict=True)
    return by_locus, by_gene


def fit_joins(
    counts: JoinCounts, locus: int, trims: dict[End, Floats], default: Recombination
) -> Recombination:
    n1, n2, direct, n_bases = (table[locus] for table in counts)
    kinds = np.array([direct.sum(), n1.sum()])
    return Recombination(
        trims=trims,
        n1=shrink(n1, default.n1, _POOLED_STRENGTH),
        n2=shrink(n2, default.n2, _POOLED_STRENGTH),
        direct=shrink(direct, default.direct, _POOLED_STRENGTH),
        without_d=float(
            shrink(kinds, np.array([default.without_d, 1 - default.without_d]), _POOLED_STRENGTH)[0]
        ),
        n_bases=shrink(n_bases, default.n_bases, _POOLED_STRENGTH),
    )
