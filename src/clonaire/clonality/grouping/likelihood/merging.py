"""Lineages from the distinct reads of one subject and locus.

In each round every group joins the one other group for which its odds are best, if they are enough, and the
new groups are pooled. So a stray is judged against whole lineages in the end, and no read can bridge two of
them, as it would in single linkage: it joins one, and the two pooled profiles then decide.
"""

import math
import uuid
from itertools import count
from pathlib import Path

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.index import Index
from clonaire.clonality.grouping.likelihood.background import Background, fit_background
from clonaire.clonality.grouping.likelihood.candidates import (
    GLANCE,
    SKETCH,
    best_partners,
    candidate_pairs,
    sketch_profiles,
)
from clonaire.clonality.grouping.likelihood.lights import Lights
from clonaire.clonality.grouping.likelihood.pairs import evidence_in_tasks
from clonaire.clonality.grouping.likelihood.pooling import pool_places, voters_of
from clonaire.clonality.grouping.likelihood.priors import PILOT, learn_priors
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.components import connected_components
from clonaire.kernels.jit import Records, as_bytes, kernel, records
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.shelf import Box, Shelf, take_any, write_box

MARGIN = 3.5  # The log odds that a join must have.
JUNCTION_AT_LEAST = 3.0  # Nats of a join's evidence that V cannot stand in for.
_DECISIVE = 12.0  # With such odds for its likeliest partner, a group is spared the weighing of the others.
_BACKGROUND_READS = 1 << 18
_CHUNK = 1 << 15


class _Groups:
    """The groups as they stand. Their profiles are on the shelf, and only their sketches in memory."""

    def __init__(
        self,
        shelf: Shelf,
        reads: Ints,
        lights: Lights | None,
        annotator: Annotator,
        work: Parts,
        workers: Workers,
    ) -> None:
        self._shelf, self._reads, self._places = shelf, reads, reads
        self._lights, self._annotator, self._work, self._workers = lights, annotator, work, workers
        self._background = workers.run(_learn_strangers, reads[:_BACKGROUND_READS], shelf, annotator)
        self.labels, self.sizes = np.arange(reads.size, dtype=np.int32), np.ones(reads.size, np.int64)
        self._no_larger = np.cumsum(np.bincount(self.sizes))
        self.sketches, order = records(SKETCH, reads.size), np.argsort(reads)
        tasks = [order[own] for own in workers.slices(reads.size, _CHUNK // 4, _CHUNK)]
        sketched = workers.map(_sketch, (reads[own] for own in tasks), shelf, self._background)
        for own, sketches in zip(tasks, sketched, strict=True):
            as_bytes(self.sketches)[own] = as_bytes(sketches)

    def log_odds(self, pairs: Ints, least: float) -> Floats:
        """That the two groups in each column are of one lineage. A figure below `least` may be too high."""
        ceiling = _ceiling(self.sizes.size) + self._background.priors.caution
        odds = log_prior_odds(self.sizes[pairs[0]], self.sizes[pairs[1]], self._no_larger)
        if self._lights:
            odds += self._lights.log_odds(pairs[0], pairs[1], self._workers)
        return odds + evidence_in_tasks(
            self._places[pairs], least - odds, self._shelf.take, self._background, ceiling, self._workers
        )

    def join(self, roots: Ints) -> Flags:
        """Make one group of those with one root. Return which groups are new."""
        is_root = roots == np.arange(roots.size)
        renumbered = (np.cumsum(is_root) - 1)[roots]
        self.labels, is_new = renumbered[self.labels], np.bincount(renumbered) > 1
        if is_new.any():
            self.sizes = np.bincount(self.labels)
            self._no_larger = np.cumsum(np.bincount(self.sizes))
            self._keep(np.flatnonzero(is_root))
            self._pool(is_new)
            if self._lights:
                self._lights = self._lights.joined(
                    self.labels, is_root, is_new, self._annotator, self._workers
                )
        return is_new

    def _keep(self, groups: Ints) -> None:
        """The sketches move down in place, since they take most of the memory."""
        before, self.sketches = as_bytes(self.sketches), self.sketches[: groups.size]
        for start in range(0, groups.size, _CHUNK):
            as_bytes(self.sketches)[start : start + _CHUNK] = before.take(groups[start : start + _CHUNK])
        self._places = self._places[groups]

    def _pool(self, is_new: Flags) -> None:
        waiting, shelf, boxes = np.flatnonzero(is_new), self._shelf, []
        voters = voters_of(self._reads, self.labels, is_new, self._workers)
        tasks = ((own, self._work.path(uuid.uuid4().hex, ".bin")) for own in voters)
        self._places[waiting] = shelf.size + np.arange(waiting.size)
        for box, sketches in self._workers.map(_pool, tasks, shelf, self._annotator.index, self._background):
            as_bytes(self.sketches)[waiting[: sketches.size]] = as_bytes(sketches)
            waiting = waiting[sketches.size :]
            boxes.append(box)
        self._shelf = shelf.plus(boxes)


def _sketch(places: Ints, shelf: Shelf, background: Background) -> Records:
    return sketch_profiles(shelf.take(places), background)


def _pool(
    task: tuple[tuple[Ints, Ints], Path], shelf: Shelf, index: Index, background: Background
) -> tuple[Box, Records]:
    pooled = pool_places(task[0], shelf.take, index)
    return write_box(task[1], pooled), sketch_profiles(pooled, background)


def merge(
    shelf: Shelf,
    reads: Ints,
    annotator: Annotator,
    work: Parts,
    workers: Workers,
    lights: Lights | None = None,
) -> Ints:
    """A label for the weighed profile at each place in `reads`, whose order must be that of a hash."""
    groups = _Groups(shelf, reads, lights, annotator, work, workers)
    is_new = np.ones(reads.size, np.bool_)
    # Plain relatives are pooled first, so that the search is among far fewer groups.
    plain = best_partners(groups.sketches, groups.sizes, is_new, 0, workers, GLANCE)
    is_new = np.ones_like(groups.join(_best_joins(groups, plain[:, :1], _DECISIVE)))
    lone_at_full_look = int(np.count_nonzero(groups.sizes == 1))
    for turn in count(1):
        # As lone reads grow rare the prior odds rise, and pairs that fell short deserve another look.
        lone = int(np.count_nonzero(groups.sizes == 1))
        if lone < lone_at_full_look * (0.5 if is_new.any() else 0.8):
            is_new[:], lone_at_full_look = True, lone
        if not is_new.any():
            break
        candidates = best_partners(groups.sketches, groups.sizes, is_new, turn, workers)
        is_new = groups.join(_best_joins(groups, candidates, MARGIN))
    return groups.labels


def _learn_strangers(places: Ints, shelf: Shelf, annotator: Annotator) -> Background:
    profiles = take_any(shelf.take, places)
    background, pilot = fit_background(profiles, annotator), profiles[:PILOT]
    return background._replace(priors=learn_priors(pilot, background, _ceiling(pilot.size)))


def _ceiling(groups: int) -> float:
    """The most evidence that V can give among so many groups."""
    return max(math.log(groups) + MARGIN - JUNCTION_AT_LEAST, MARGIN)


def log_prior_odds(ours: Ints, theirs: Ints, no_larger: Ints) -> Floats:
    """That the smaller of two groups of these sizes is a part of the larger, before looking at their bases.

    A read is the likelier to be of a lineage the larger that is, and the likelier to stand alone the more
    reads do (Good and Turing). For two lone reads the odds are one to the number of lone reads.
    `no_larger` counts the groups up to each size.
    """
    smaller, larger = np.minimum(ours, theirs), np.maximum(ours, theirs)
    return np.asarray(np.log(larger / smaller / no_larger[smaller]))


def _best_joins(groups: _Groups, candidates: Ints, margin: float) -> Ints:
    """The components that arise when each group joins its best partner, if it has one that is good enough.

    A group that is a stranger to its partner's own choice waits for the next round: the partner is a bridge.
    """
    own = np.arange(groups.sizes.size)
    partners, best = own.copy(), np.full(own.size, margin)
    for ranks in (slice(1), slice(1, None)):
        is_wanted = np.zeros(candidates.shape, np.bool_)
        is_wanted[:, ranks] = (candidates[:, ranks] >= 0) & (best <= _DECISIVE)[:, None]
        for pairs in candidate_pairs(candidates, is_wanted):
            pairs = pairs[:, (candidates[pairs, 0] != pairs[::-1]).all(axis=0)] if ranks.start else pairs
            odds = groups.log_odds(pairs, margin)
            _prefer(np.ascontiguousarray(pairs), odds, partners, best)
    followers = np.flatnonzero(partners[partners] != own)
    waiting = followers[groups.log_odds(np.array([followers, partners[partners[followers]]]), 0) < 0]
    partners[waiting] = waiting
    return connected_components(own.size, own, partners)


@kernel
def _prefer(pairs: Ints, odds: Floats, partners: Ints, best: Floats) -> None:
    for pair in range(odds.size):
        for side in range(2):
            chooser, offer = pairs[side, pair], pairs[1 - side, pair]
            if odds[pair] > best[chooser] or (odds[pair] == best[chooser] and offer < partners[chooser]):
                partners[chooser], best[chooser] = offer, odds[pair]
