"""Which of two chromosomes has each allele of a gene, from how its lineages split between two alleles of J.

A split is measured in log odds, less those of the subject's lineages as a whole. An allele of both
chromosomes lies near 0. An allele of one lies far out, held back only by PCR chimeras and wrong calls.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Floats, Ints

MOST_ALLELES = 4  # Of one gene, which may be duplicated on both chromosomes.
_SPLITS = np.linspace(-10, 10, 201)
_SHARED_SCALE, _SHARED_FREEDOM = (
    0.5,
    5,
)  # Of Student's t. The chromosomes use a gene unequally, at times fivefold.
_ALONE_SCALE = 0.8
_ALLELES_OF_A_CHROMOSOME = np.array([0.1, 0.84, 0.05, 0.008, 0.002])  # The prior of none, one, two and more.
_FURTHER_ALLELE = 0.4  # The chance that a second copy of a gene is another allele.
# An allele's share of its gene is Beta(1.5, 2) if the subject has it, and Beta(0.3, 25) if miscalled.
_SHARES = (np.arange(200) + 0.5) ** 2 / 200**2
_LOG_SHARES = np.log([_SHARES, 1 - _SHARES])
_SHARE_PRIORS = np.exp(
    np.array([[1.5, 2], [0.3, 25]]) @ _LOG_SHARES - np.log(np.sqrt(_SHARES) * (1 - _SHARES))
)
_SHARE_PRIORS /= _SHARE_PRIORS.sum(axis=1, keepdims=True)

# An allele is on neither chromosome, the first, the second or both: one bit for each.
_STATES = np.array(list(product(range(4), repeat=MOST_ALLELES)))
_IS_ON = _STATES[:, :, None] >> np.arange(2) & 1


class Phased(NamedTuple):
    present: Floats  # (gene, allele, chromosome)
    deleted: Floats  # (gene, chromosome)


def phase(counts: Ints, balance: Floats, crossing: Floats) -> Phased:
    """`counts` is (gene, allele, chromosome), with the most used allele first.

    For each gene, `balance` is the share of the subject's lineages on the first chromosome, and `crossing`
    the share that seem to be on the one that lacks their allele.
    """
    genes, alleles = np.nonzero(counts.sum(axis=2))
    seen = counts[genes, alleles]
    fits = np.zeros((len(counts), MOST_ALLELES, 4))
    fits[:, :, 0] = 1
    # Wrong calls split as the commoner allele does whose reads they are.
    splits = np.log((counts[..., 0] + 0.5) / (counts[..., 1] + 0.5) * (1 / balance - 1)[:, None])
    is_commoner = np.arange(MOST_ALLELES) < np.maximum(alleles, 1)[:, None]
    if_wrong = (_near(splits[genes, :, None]) * is_commoner[:, :, None]).sum(axis=1)
    fits[genes, alleles] = _split_fits(seen, balance[genes], crossing[genes], if_wrong)
    of_others = counts.sum(axis=(1, 2))[genes] - seen.sum(axis=1)
    real, miscalled = (
        _relative(np.column_stack([seen.sum(axis=1), of_others]) @ _LOG_SHARES) @ _SHARE_PRIORS.T
    ).T
    fits[genes, alleles, 0] *= np.where(alleles > 0, miscalled / real, 0)

    prior = _ALLELES_OF_A_CHROMOSOME[_IS_ON.sum(axis=1)].prod(axis=1) * _FURTHER_ALLELE ** (_STATES > 0).sum(
        axis=1
    )
    posterior = np.tile(prior, (len(counts), 1))
    for allele in range(MOST_ALLELES):
        posterior *= fits[:, allele, _STATES[:, allele]]
    posterior /= posterior.sum(axis=1, keepdims=True)
    return Phased(np.tensordot(posterior, _IS_ON, 1), posterior @ ~_IS_ON.any(axis=1))


def _split_fits(counts: Ints, balance: Floats, crossing: Floats, if_wrong: Floats) -> Floats:
    """The likelihood of each allele's split in each state."""
    odds: Floats = np.log(balance / (1 - balance))[:, None] + _SPLITS
    likelihoods = _relative(-np.logaddexp(0, -odds) * counts[:, [0]] - np.logaddexp(0, odds) * counts[:, [1]])
    beyond = _SPLITS + np.log(crossing / (1 - crossing))[:, None]
    # Fewer strays than expected are no sign against an allele lying on one chromosome.
    alone = np.exp(-((beyond / _ALONE_SCALE / np.where(beyond > 0, 3, 1)) ** 2) / 2)
    priors = (if_wrong, alone, alone[:, ::-1], _near(np.zeros(1)))
    return np.column_stack([(likelihoods * prior).sum(axis=1) / prior.sum(axis=-1) for prior in priors])


def _near(split: Floats) -> Floats:
    return (1 + ((_SPLITS - split) / _SHARED_SCALE) ** 2 / _SHARED_FREEDOM) ** (-(_SHARED_FREEDOM + 1) / 2)


def _relative(logs: Floats) -> Floats:
    return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))
