"""Lineages from the distinct reads of one subject and locus.

In each round every group joins the one other group for which its odds are best, if they are enough, and the
new groups are pooled. So a stray is judged against whole lineages in the end, and no read can bridge two of
them, as it would in single linkage: it joins one, and the two pooled profiles then decide.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.arrays import Floats, Ints
from clonaire.executors import Workers
from clonaire.grouping.components import connected_components
from clonaire.grouping.likelihood.ancestors import pool_groups
from clonaire.grouping.likelihood.background import Background, fit_background
from clonaire.grouping.likelihood.candidates import candidate_pairs
from clonaire.grouping.likelihood.lights import Lights
from clonaire.grouping.likelihood.pairs import evidence_in_tasks
from clonaire.jit import Records, take_records

MARGIN = 3.5  # The log odds that a join must have. Real junctions converge more than the model knows.
_JUNCTION_AT_LEAST = 3.0  # Nats of a join's evidence that V cannot stand in for.


@dataclass(frozen=True)
class _Round:
    """The groups as they stand."""

    profiles: Records
    sizes: Ints
    background: Background
    lights: Lights | None

    def log_odds(self, firsts: Ints, seconds: Ints, workers: Workers) -> Floats:
        """That the two groups of each pair are of one lineage."""
        ceiling = max(math.log(self.sizes.size) + MARGIN - _JUNCTION_AT_LEAST, MARGIN)
        odds = evidence_in_tasks(firsts, seconds, self.profiles, self.background, ceiling, workers)
        odds += log_prior_odds(self.sizes, firsts, seconds)
        return odds + self.lights.log_odds(firsts, seconds, workers) if self.lights else odds


def merge(reads: Records, annotator: Annotator, workers: Workers, lights: Lights | None = None) -> Ints:
    """A label for each weighed profile. Their order, which breaks ties, must be that of a hash."""
    background = fit_background(reads, annotator)
    labels, profiles, is_new = np.arange(reads.size), reads, np.ones(reads.size, np.bool_)
    lone_at_full_look = reads.size
    for turn in count():
        groups = _Round(profiles, np.bincount(labels), background, lights)
        # As lone reads grow rare the prior odds rise, and pairs that fell short deserve another look.
        lone = np.count_nonzero(groups.sizes == 1)
        if lone < lone_at_full_look * (0.5 if is_new.any() else 0.8):
            is_new[:], lone_at_full_look = True, lone
        if not is_new.any():
            break
        pairs = candidate_pairs(profiles, groups.sizes, is_new, background, turn, workers)
        roots = _join_best(groups, *pairs, workers)
        is_root = roots == np.arange(roots.size)
        renumbered = (np.cumsum(is_root) - 1)[roots]
        labels, is_new = renumbered[labels], np.bincount(renumbered) > 1
        if is_new.any():
            profiles = take_records(profiles, is_root)
            profiles[is_new] = pool_groups(reads, labels, is_new, annotator.index, workers)
            lights = lights and lights.joined(labels, is_root, is_new, annotator, workers)
    return labels


def log_prior_odds(sizes: Ints, firsts: Ints, seconds: Ints) -> Floats:
    """That the smaller of two groups is a part of the larger, before looking at their bases.

    A read is the likelier to be of a lineage the larger that is, and the likelier to stand alone the more
    reads do (Good and Turing). For two lone reads the odds are one to the number of lone reads.
    """
    smaller, larger = np.minimum(sizes[firsts], sizes[seconds]), np.maximum(sizes[firsts], sizes[seconds])
    return np.asarray(np.log(larger / smaller / np.cumsum(np.bincount(sizes))[smaller]))


def _join_best(groups: _Round, firsts: Ints, seconds: Ints, workers: Workers) -> Ints:
    """The components that arise when each group joins its best partner, if it has one that is good enough.

    A group that is a stranger to its partner's own choice waits for the next round: the partner is a bridge.
    """
    odds = groups.log_odds(firsts, seconds, workers)
    order = np.flatnonzero(odds > MARGIN)
    order = order[np.argsort(-odds[order], kind="stable")]
    firsts, seconds, best = firsts[order], seconds[order], np.full(groups.sizes.size, order.size)
    for ends in (firsts, seconds):
        np.minimum.at(best, ends, np.arange(order.size))
    choosers, partners = np.flatnonzero(best < order.size), np.arange(best.size)
    partners[choosers] = (firsts + seconds)[best[choosers]] - choosers
    followers = choosers[partners[partners[choosers]] != choosers]
    waiting = followers[groups.log_odds(followers, partners[partners[followers]], workers) < 0]
    partners[waiting] = waiting
    return connected_components(best.size, choosers, partners[choosers])
