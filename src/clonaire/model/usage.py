"""How often a sample uses each allele.

An allele is absent, or has some multiple of an even share of its gene's reads. How common each case is
is learned too: one donor has one or two alleles of a gene, and a pool of donors has most of them.
"""

import math

import numpy as np

from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.model.shrinkage import sum_by

_MULTIPLES = np.geomspace(0.04, 4, 18)
_FLOOR = 0.02  # The reads that an absent allele is still credited with, so that clear evidence wins.
_GENE_READS = 1.0  # Likewise for each gene.
# Absent, then each multiple; worth so many alleles.
_SLAB = np.exp(-(np.log(_MULTIPLES) ** 2) / (2 * 0.6**2)) + 0.02
_CASES, _CASES_STRENGTH = np.append(0.5, 0.5 * _SLAB / _SLAB.sum()), 4.0
_STEPS = 10
_VAST = 1e100


def fit_usage(
    reads: Ints, alleles: Ints, likelihoods: Floats, genes: Ints, start: Floats, default: Floats
) -> Floats:
    """Relative priors for alleles, from the likelihood of each read under each of its candidates.

    Each is a posterior mean with the other alleles held fixed, so an allele that the reads can neither
    show nor rule out keeps a fair share.
    """
    order = np.argsort(alleles.astype(np.int16), kind="stable")
    reads, alleles, likelihoods = reads[order], alleles[order], likelihoods[order]
    gene_default, sizes = sum_by(genes, default), np.bincount(genes)
    within = default / gene_default[genes] * sizes[genes]
    expected, cases = start / start.sum() * max(np.count_nonzero(np.bincount(reads)), 1), _CASES
    present = np.minimum(expected / sum_by(genes, expected)[genes] * sizes[genes], 1)
    for _ in range(_STEPS):
        weights = likelihoods * expected[alleles]
        totals = sum_by(reads, weights)[reads]
        counts = sum_by(alleles, weights / totals, genes.size)
        gene_reads = sum_by(genes, counts) + _GENE_READS * gene_default / gene_default.mean()
        even = gene_reads[genes] / (1 + sum_by(genes, present)[genes] - present)
        options = np.column_stack(
            [np.minimum(_FLOOR, _FLOOR * even) * np.minimum(within, 1), np.outer(even, _MULTIPLES)]
        )
        posterior = cases * _fits(alleles, np.maximum(totals - weights, 0) / likelihoods, options)
        posterior[:, 1:] *= np.minimum(within, 1)[:, None]
        posterior /= posterior.sum(axis=1, keepdims=True)
        is_telling = (sizes[genes] > 1) & (gene_reads[genes] > 3)
        cases = posterior[is_telling].sum(axis=0) + _CASES_STRENGTH * _CASES
        # Half steps, since two alleles that look alike would otherwise both give way to the other.
        means = (posterior * options).sum(axis=1)
        expected = np.sqrt(means * expected)
        expected *= (gene_reads / sum_by(genes, expected))[genes]
        present = (present + 1 - posterior[:, 0]) / 2
    return np.asarray(expected)


def _fits(alleles: Ints, rivals: Floats, options: Floats) -> Floats:
    """The relative likelihood of each number of reads for each allele. `rivals` is the other alleles' weight
    for a read, in reads of this one."""
    logs = -options
    _add_logs(alleles, rivals, options, np.ones_like(options), logs)
    return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))


@kernel
def _add_logs(alleles: Ints, rivals: Floats, options: Floats, products: Floats, logs: Floats) -> None:
    """Logarithms are slow, so the terms of many reads are multiplied first. Reads go by allele."""
    for read in range(alleles.size):
        allele = alleles[read]
        for option in range(options.shape[1]):
            products[allele, option] *= options[allele, option] + rivals[read]
        is_extreme = products[allele, 0] < 1 / _VAST or products[allele, -1] > _VAST  # The options rise.
        if is_extreme or read + 1 == alleles.size or alleles[read + 1] != allele:
            for option in range(options.shape[1]):
                logs[allele, option] += math.log(products[allele, option])
                products[allele, option] = 1
