"""Lineages from the distinct reads of one subject and locus.

In each round every group joins the one other group for which its evidence is best, if that is enough, and the
new groups are pooled. So a stray is judged against whole lineages in the end, and no single read can bridge
two of them, as it would in single linkage: it joins one, and the two pooled profiles then decide.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.arrays import Flags, Floats, Ints
from clonaire.executors import Workers
from clonaire.grouping.components import connected_components, run_bounds
from clonaire.grouping.likelihood.ancestors import VOTERS, pool
from clonaire.grouping.likelihood.background import Background, fit_background
from clonaire.grouping.likelihood.candidates import candidate_pairs
from clonaire.grouping.likelihood.pairs import pair_evidence
from clonaire.jit import Records, join_records, take_records

MARGIN = 4.5  # Nats beyond the log of the number of lineages that a read might resemble by chance.
_PAIRS, _GROUPS = 8192, 1024  # In one task.


def merge(reads: Records, annotator: Annotator, workers: Workers) -> Ints:
    """A label for each weighed profile. Their order, which breaks ties, must be that of a hash."""
    background = fit_background(reads, annotator)
    labels, groups, is_new = np.arange(reads.size), reads, np.ones(reads.size, np.bool_)
    last_needed = math.inf
    for turn in count():
        needed = math.log(groups.size) + MARGIN
        if needed < last_needed - 0.5:  # Pairs that fell short may now be enough.
            is_new[:], last_needed = True, needed
        firsts, seconds = candidate_pairs(groups, is_new, background, turn, workers)
        tasks = (
            (firsts[at : at + _PAIRS], seconds[at : at + _PAIRS]) for at in range(0, firsts.size + 1, _PAIRS)
        )
        evidence = np.concatenate(list(workers.map(_weigh_pairs, tasks, groups, background, needed)))
        enough = evidence > needed
        if not enough.any():
            break
        roots = _join_best(groups.size, firsts[enough], seconds[enough], evidence[enough])
        is_root = roots == np.arange(groups.size)
        renumbered = (np.cumsum(is_root) - 1)[roots]
        labels, groups, is_new = (
            renumbered[labels],
            take_records(groups, is_root),
            np.bincount(renumbered) > 1,
        )
        pooled = workers.map(pool, _voters(reads, labels, is_new), annotator.index)
        groups[is_new] = join_records(list(pooled))
    return labels


def _weigh_pairs(pairs: tuple[Ints, Ints], groups: Records, background: Background, needed: float) -> Floats:
    return pair_evidence(groups, *pairs, background, needed)


def _join_best(size: int, firsts: Ints, seconds: Ints, evidence: Floats) -> Ints:
    """The components that arise when each node keeps only its best link."""
    order = np.argsort(-evidence, kind="stable")
    firsts, seconds, best = firsts[order], seconds[order], np.full(size, order.size)
    for ends in (firsts, seconds):
        np.minimum.at(best, ends, np.arange(order.size))
    best = best[best < order.size]
    return connected_components(size, firsts[best], seconds[best])


def _voters(reads: Records, labels: Ints, is_new: Flags) -> Iterator[tuple[Records, Ints]]:
    """The first members of the new groups, which are a random sample of them, in tasks for `pool`."""
    rows = np.flatnonzero(is_new[labels])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    bounds = run_bounds(labels[rows])
    rows = rows[np.arange(rows.size) - np.repeat(bounds[:-1], np.diff(bounds)) < VOTERS]
    bounds = run_bounds(labels[rows])
    for start in range(0, bounds.size - 1, _GROUPS):
        part = bounds[start : start + _GROUPS + 1]
        yield take_records(reads, rows[part[0] : part[-1]]), part - part[0]
