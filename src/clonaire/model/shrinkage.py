"""Estimates that move from a default towards a sample's counts as far as the counts justify."""

from collections.abc import Sequence

import numpy as np

from clonaire.arrays import Floats, Ints

_STRENGTHS = np.array([3000.0, 1000, 300, 100, 30, 10])
_ALLELE_STRENGTHS = np.geomspace(30, 0.03, 10)
_GENE_STRENGTH = 1.0


def shrink(counts: Floats, default: Floats, strength: float) -> Floats:
    """Distributions along the last axis, as if `strength` more draws had come from the default."""
    return np.asarray((counts + strength * default) / (counts.sum(axis=-1, keepdims=True) + strength))


def shrink_rows(counts: Floats, defaults: Sequence[Floats]) -> Floats:
    """Shrink each row with the default and strength that best predict each draw from all the others."""
    rows, bins = np.nonzero(counts)
    seen, totals = counts[rows, bins], counts.sum(axis=1)[rows]
    strengths = _STRENGTHS[:, None]
    fits = [
        np.log((np.maximum(seen - 1, 0) + strengths * default[rows, bins] + 1e-12) / (totals - 1 + strengths))
        @ seen
        for default in defaults
    ]
    best, strength = np.unravel_index(np.argmax(fits), (len(defaults), _STRENGTHS.size))
    return shrink(counts, defaults[int(best)], _STRENGTHS[strength])


def fit_usage(reads: Ints, alleles: Ints, likelihoods: Floats, genes: Ints, default: Floats) -> Floats:
    """Relative priors for alleles, from the likelihood of each read under each of its candidates.

    A read's own vote is left out of its prior, so that a doubtful allele cannot vouch for itself. How
    evenly a gene's alleles are used is learned too: one donor has one or two of them, a pool has many.
    """
    gene_default = sum_by(genes, default)
    within = default / gene_default[genes] * np.bincount(genes)[genes]
    gene_prior = _GENE_STRENGTH * gene_default / gene_default.mean()
    usage, weights = default, likelihoods * default[alleles]
    for _ in range(12):
        votes = weights / sum_by(reads, weights)[reads]
        counts = sum_by(alleles, votes, genes.size)
        own = sum_by(alleles, votes**2, genes.size) / (counts + 1e-12)
        prior = within * _allele_strength(counts, own, genes, within)
        others = counts - own + prior
        gene_share = sum_by(genes, counts - own) + gene_prior
        per_vote = (gene_share / sum_by(genes, others))[genes]
        usage = others * per_vote
        weights = likelihoods * (np.maximum(counts[alleles] - votes, 0) + prior[alleles]) * per_vote[alleles]
    return usage


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, size), float)


def _allele_strength(counts: Floats, own: Floats, genes: Ints, within: Floats) -> float:
    strengths = _ALLELE_STRENGTHS[:, None]
    gene_counts, gene_sizes = sum_by(genes, counts)[genes], sum_by(genes, within)[genes]
    fits = np.log((counts - own + strengths * within) / (gene_counts - own + strengths * gene_sizes)) @ counts
    # The penalty keeps a handful of reads from deciding either way.
    return float(_ALLELE_STRENGTHS[np.argmax(fits - np.log(_ALLELE_STRENGTHS / 0.5) ** 2 / 2)])
