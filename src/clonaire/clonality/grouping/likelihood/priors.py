"""What a sample says of its own pairs: how often strangers come out alike, and how relatives differ."""

import math

import numpy as np

from clonaire.clonality.grouping.likelihood.background import Background, Priors
from clonaire.clonality.grouping.likelihood.candidates import best_partners, candidate_pairs, sketch_profiles
from clonaire.clonality.grouping.likelihood.pairs import TRUNKS, odds_of_others, pair_terms
from clonaire.clonality.grouping.likelihood.profiles import DEPTHS
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.components import connected_components
from clonaire.kernels.jit import Records
from clonaire.runtime.executors import Workers

PILOT = 1 << 14  # So many reads are learned from.
_ROUNDS = 25  # Of expectation maximisation.
_FEW_PAIRS = 5  # Each pair of depths starts with so many pairs that say nothing.
_MISTAKEN = 0.001  # The share of related pairs that fit the model so badly as to pass for look-alikes.
_SURE = 0.5  # A pair with more chance of being related links its two reads.
_ALLOWED = 0.001  # Look-alike pairs for each lineage that the usual margin allows for.
_MOST_CAUTION = 3.0  # In nats.


def learn_priors(profiles: Records, background: Background, ceiling: float) -> Priors:
    """Share the promising pairs of some reads out among their explanations, and count the look-alikes."""
    size = profiles.size
    sketches = sketch_profiles(profiles, background)
    partners = best_partners(sketches, np.ones(size), np.ones(size, np.bool_), 0, Workers(1))
    pairs = np.hstack(list(candidate_pairs(partners, partners >= 0)))
    terms = pair_terms((pairs[0], pairs[1]), profiles, background, with_alike=True)
    odds = np.hstack([terms.related, terms.alike]) / odds_of_others(terms, ceiling)[:, None]
    related, alike = np.hsplit(_share_out(odds, size), [TRUNKS.size])
    related = related.sum(axis=1)
    counts, lineages = _count_look_alikes(pairs, related, alike, size)
    caution = min(math.log1p(counts.sum() / lineages / _ALLOWED), _MOST_CAUTION)
    return Priors(_depth_odds(pairs, related, profiles.depth), counts / (lineages**2 / 2), caution)


def _share_out(odds: Floats, reads: int) -> Floats:
    """The chance of each explanation for each pair, with the priors that fit all pairs of the reads best."""
    all_pairs, counts = reads**2 / 2, np.full(odds.shape[1], reads / 100)
    for _ in range(_ROUNDS):
        priors = counts / all_pairs
        scales = 1 / (1 + odds @ priors)
        counts = priors * (scales @ odds)
    return np.asarray(odds * priors * scales[:, None])


def _count_look_alikes(pairs: Ints, related: Floats, alike: Floats, reads: int) -> tuple[Floats, int]:
    """How many pairs of lineages are look-alikes of each kind, and how many lineages there are, roughly.

    Two reads that a chain of relatives links are no strangers, whatever they look like side by side.
    """
    labels = connected_components(reads, *pairs[:, related > _SURE])
    ends = np.sort(labels[pairs], axis=0)
    is_apart = ends[0] != ends[1]
    _, between, repeats = np.unique(
        (ends[0] * reads + ends[1])[is_apart], return_inverse=True, return_counts=True
    )
    counts = 1 / repeats[between] @ alike[is_apart]
    mistaken = 1 + _MISTAKEN * related.sum()
    return counts * (1 - mistaken / max(counts.sum(), mistaken)), np.unique(labels).size


def _depth_odds(pairs: Ints, related: Floats, depths: Ints) -> Floats:
    """How much likelier each two depths of mutation are in relatives than by chance, as logs."""
    partners = np.bincount(pairs.ravel(), np.tile(related, 2), depths.size)
    seen = np.zeros((DEPTHS.size + 1, DEPTHS.size + 1))
    np.add.at(seen, tuple(depths[pairs]), related / partners[pairs].max(axis=0, initial=1))
    seen += seen.T
    expected = np.outer(seen.sum(axis=0), seen.sum(axis=0)) / max(seen.sum(), 1)
    return np.asarray(np.log((seen + _FEW_PAIRS) / (expected + _FEW_PAIRS)))
