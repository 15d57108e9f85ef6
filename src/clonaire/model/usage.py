"""How often a sample uses each allele.

An allele is absent, or has some multiple of an even share of its gene's reads. How common each case is
is learned too: one donor has one or two alleles of a gene, and a pool of donors has most of them.
"""

import math
from typing import NamedTuple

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
_UNUSUAL = 0.03  # An allele this much rarer than its gene's commonest says nothing of how the cases fall.
# The powers to which the default's shares of a gene may be raised, and the head start of the highest.
_TRUSTS, _TRUST_NATS = np.linspace(0, 1, 6), 2.0
_TELLING_READS = 10  # A gene with fewer has the alleles that its prior gave it.
_FIRMNESS = 0.7  # At 1 every gene would be held to its usual use, and at 0 none.
_STEPS = 10
_VAST = 1e100  # A product is turned into its logarithm before it passes this.


class Candidates(NamedTuple):
    """Each entry gives the likelihood of one read under one allele."""

    reads: Ints
    alleles: Ints
    likelihoods: Floats


def fit_usage(candidates: Candidates, genes: Ints, groups: Ints, start: Floats, default: Floats) -> Floats:
    """The number of reads to expect of each allele, from the `start` that an earlier round gave.

    The alleles of one of the `groups` are fitted as one, which belongs to the gene of its likeliest member.
    """
    reads, alleles, likelihoods = candidates
    span, group_start = reads.max(initial=0) + 1, sum_by(groups, start)
    within = start / group_start[groups]
    cells, cell_of = np.unique(groups[alleles] * span + reads, return_inverse=True)
    pooled = Candidates(cells % span, cells // span, sum_by(cell_of, likelihoods * within[alleles]))
    default = _as_far_as_borne_out(default, genes, groups, start / start.sum() * span)
    group_genes, by_prior = np.empty(group_start.size, np.int64), np.argsort(default, kind="stable")
    group_genes[groups[by_prior]] = genes[by_prior]
    group_genes = np.unique(group_genes, return_inverse=True)[1]
    return _share_out(_fit(pooled, group_genes, group_start, sum_by(groups, default)), genes, groups, default)


def _as_far_as_borne_out(default: Floats, genes: Ints, groups: Ints, expected: Floats) -> Floats:
    """The default, with each gene's alleles evened out if the sample has many that it holds unlikely.

    Which alleles are common differs between peoples, and the alleles that the reads show tell how much.
    """
    cells, cell_of = np.unique(genes * groups.size + groups, return_inverse=True)
    gene_reads = sum_by(genes, expected)[cells // groups.size]
    chromosomes = 2 * sum_by(cell_of, expected) / gene_reads * (gene_reads >= _TELLING_READS)
    shares = [default**trust / sum_by(genes, default**trust)[genes] for trust in _TRUSTS]
    fits = [chromosomes @ np.log(sum_by(cell_of, own)) for own in shares] + _TRUST_NATS * _TRUSTS
    return np.asarray(shares[fits.argmax()] * sum_by(genes, default)[genes])


def _share_out(group_reads: Floats, genes: Ints, groups: Ints, default: Floats) -> Floats:
    """Divide each group's reads among its alleles, so that each gene comes near its usual use.

    A gene whose other alleles the reads rule out gets more of a group, and one that is seen elsewhere less.
    """
    usual, weights = sum_by(genes, default) / default.sum() * group_reads.sum(), default
    for _ in range(_STEPS):
        per_weight = (group_reads / sum_by(groups, weights))[groups]
        weights = default * ((usual / sum_by(genes, default * per_weight)) ** _FIRMNESS)[genes]
    return np.asarray(weights * (group_reads / sum_by(groups, weights))[groups])


def _fit(candidates: Candidates, genes: Ints, start: Floats, default: Floats) -> Floats:
    """The candidates go by allele. Each result is a posterior mean with the other alleles held fixed."""
    reads, alleles, likelihoods = candidates
    gene_default, commonest = sum_by(genes, default), np.zeros(genes.max() + 1)
    np.maximum.at(commonest, genes, default)
    # An allele that is seldom met is less likely to be present. If it is, it has a full share of its gene.
    frequency = default / commonest[genes]
    is_usual = frequency > _UNUSUAL
    has_rival = sum_by(genes, is_usual.astype(float))[genes] > 1
    expected, cases = start / start.sum() * max(np.count_nonzero(np.bincount(reads)), 1), _CASES
    present = np.minimum(expected / sum_by(genes, expected)[genes] * sum_by(genes, frequency)[genes], 1)
    for _ in range(_STEPS):
        weights = likelihoods * expected[alleles]
        totals = sum_by(reads, weights)[reads]
        counts = sum_by(alleles, weights / totals, genes.size)
        gene_reads = sum_by(genes, counts) + _GENE_READS * gene_default / gene_default.mean()
        even = gene_reads[genes] / (1 + sum_by(genes, present)[genes] - present)
        options = np.column_stack([_FLOOR * np.minimum(even, 1) * frequency, np.outer(even, _MULTIPLES)])
        posterior = cases * _fits(alleles, np.maximum(totals - weights, 0) / likelihoods, options)
        posterior[:, 1:] *= frequency[:, None]
        posterior /= posterior.sum(axis=1, keepdims=True)
        is_telling = is_usual & has_rival & (gene_reads[genes] > 3)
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
