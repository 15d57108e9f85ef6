"""Whether bases that reads share were inherited, or arose by mutation again and again.

An inherited base is as common in reads with few other mutations as in reads with many, and comes with the
allele's other bases. A hot spot is hit more often the more mutated a read is, and by itself.
"""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints

# No table of mutability is trusted: a site may be many times hotter, and may favour any one base.
_HEATS = np.geomspace(0.1, 30, 16)
_BIASES = np.array([0.1, 0.3, 0.5, 0.7, 0.85, 0.95])
# The standard deviation of the prior on the log of how much hotter a site is than the model says.
_HEAT_SPREAD = 1.3
_OLD, _NEW, _OTHER, _UNKNOWN = range(4)


class Sites(NamedTuple):
    """Where a proposed allele differs from a rival."""

    old: Bytes
    new: Bytes
    mutability: Floats
    trimmed: Floats


def mutation_rates(mutations: Ints, lengths: Ints) -> Floats:
    """Few different values, and never zero."""
    rounded = np.where(mutations < 8, mutations, np.exp(np.round(5 * np.log(mutations + 1e-9)) / 5))
    return np.asarray((rounded + 0.3) / (50 * np.maximum(np.round(lengths / 50), 1)))


def weigh_allele(bases: Bytes, rates: Floats, sites: Sites, least_share: float) -> float:
    """The log Bayes factor for a new allele beside the rival, against the rival alone.

    `bases` has a row for each read and a column for each site. `rates` are measured at other sites.
    An allele that would have less than `least_share` of the reads has no evidence.
    """
    outcomes = np.select([bases == sites.old, bases == sites.new, bases < N], [_OLD, _NEW, _OTHER], _UNKNOWN)
    levels, level_of = np.unique(rates, return_inverse=True)
    # Axes: site, heat, bias, level, outcome.
    hits = np.multiply.outer(np.outer(sites.mutability, _HEATS), np.tile(levels, (_BIASES.size, 1)))
    changed = 1 - (1 - np.minimum(1.5 * sites.trimmed, 0.9))[:, None, None, None] / (1 + hits)
    bias = _BIASES[:, None]
    chances = np.stack([1 - changed, changed * bias, changed * (1 - bias), np.ones_like(changed)], axis=-1)
    logs = np.log(chances).reshape(sites.old.size, -1, levels.size * 4)
    prior = np.repeat(-((np.log(_HEATS) / _HEAT_SPREAD) ** 2) / 2, _BIASES.size)
    prior -= np.logaddexp.reduce(prior)

    def fit(cells: Ints, weights: Floats) -> tuple[Floats, Floats]:
        """Each site's log likelihood over all heats and biases, and each read's under the likely ones."""
        counts = np.array([np.bincount(column, weights, levels.size * 4) for column in cells.T])
        joint = prior + np.einsum("sgc,sc->sg", logs, counts)
        totals = np.logaddexp.reduce(joint, axis=1)
        expected = np.einsum("sg,sgc->sc", np.exp(joint - totals[:, None]), logs)
        return totals, expected[np.arange(sites.old.size), cells].sum(axis=1)

    as_old = 4 * level_of[:, None] + outcomes
    as_new = 4 * level_of[:, None] + np.array([_NEW, _OLD, _OTHER, _UNKNOWN])[outcomes]
    without = fit(as_old, np.ones(rates.size))[0].sum()
    # Variational EM, which gives a lower bound: it can only understate the evidence.
    is_new = np.clip(
        0.5 + 0.45 * ((outcomes == _NEW).sum(axis=1) - (outcomes == _OLD).sum(axis=1)), 0.01, 0.99
    )
    for _ in range(5):
        (old_totals, old), (new_totals, new) = fit(as_old, 1 - is_new), fit(as_new, is_new)
        share = np.clip(is_new.mean(), least_share, 0.999)
        both = np.array([is_new, 1 - is_new])
        mixing = (both * np.log(np.array([[share], [1 - share]]) / np.maximum(both, 1e-300))).sum()
        bound = old_totals.sum() + new_totals.sum() + mixing
        is_new = 1 / (1 + np.exp(np.minimum(old - new, 500)) * (1 - share) / share)
    return float(bound - without) if is_new.mean() >= least_share else 0.0
