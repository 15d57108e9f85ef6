"""Refinement by cohesion and separation, and the merging of singletons: the paper's two algorithms."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.arrays import Flags, Floats, Ints
from clonaire.grouping.components import connected_components
from clonaire.grouping.mobille.distances import BINARY, Space, V, distance
from clonaire.grouping.mobille.neighbours import (
    NOBODY,
    TOLERANCE,
    Nearest,
    nobody_within,
    search,
    sorted_orders,
)
from clonaire.jit import kernel

ROUNDS = 11
SAMPLE = 64  # A larger cluster is represented by this many members, evenly spaced.
MAX_UNIFORMITY = 0.1


class Members(NamedTuple):
    """Cluster k holds clonotypes[bounds[k] : bounds[k + 1]]."""

    clonotypes: Ints
    bounds: Ints


class Outsiders:
    """Finds each clonotype's nearest in another cluster, among those with its length of CDR3."""

    def __init__(self, clonotypes: pl.DataFrame, space: Space) -> None:
        self._space = space
        self._same_v = sorted_orders(clonotypes, ["block", "length", "v_gene"])
        self._any_v = sorted_orders(clonotypes, ["block", "length"])
        self._other_v_cost = float(space.metric.weights[V] * (space.metric.kinds[V] == BINARY))

    def nearest(self, labels: Ints, radii: Floats) -> Nearest:
        nearest = nobody_within(radii)
        search(self._space, self._same_v, labels, 0.0, nearest)
        search(self._space, self._any_v, labels, self._other_v_cost, nearest)
        return nearest


def refine(space: Space, outsiders: Outsiders, labels: Ints) -> Ints:
    """Merge two clusters when a member of one is nearer to the other than to its own, on average."""
    changed = np.ones(labels.size, np.bool_)
    for _ in range(ROUNDS):
        cohesion = np.zeros(labels.size)
        _mean_distances(space, _members(labels), labels, changed, cohesion)
        neighbours = outsiders.nearest(labels, cohesion).neighbours
        misplaced = neighbours != NOBODY
        if not misplaced.any():
            break
        labels = _merge(labels, misplaced, neighbours)
        # A cluster that merged with none would only find the same again.
        changed = np.isin(labels, labels[misplaced])
    return labels


def merge_singletons(
    clonotypes: pl.DataFrame, space: Space, outsiders: Outsiders, labels: Ints, tolerance: float
) -> Ints:
    """Join each lone clonotype to its nearest cluster, if that stays uniform.

    A cluster's uniformity is the mean distance from a member to its nearest fellow; smaller is more uniform.
    """
    sizes = np.bincount(labels, minlength=labels.size)
    alone = sizes[labels] == 1
    fellows = nobody_within(np.where(alone, 0, np.inf))
    by_cluster = sorted_orders(clonotypes.with_columns(label=labels), ["label"])
    search(space, by_cluster, np.arange(labels.size), 0.0, fellows)
    nearest = outsiders.nearest(labels, np.where(alone, np.inf, 0))
    growth = np.zeros(labels.size)
    _growth_of_gaps(space, _members(labels), labels, fellows.distances, nearest, growth)
    host = labels[nearest.neighbours]
    gaps = np.bincount(labels, fellows.distances, labels.size)[host]
    before, after = gaps / sizes[host], (gaps + growth) / (sizes[host] + 1)
    uniform = (after - before <= tolerance + TOLERANCE) & (after < MAX_UNIFORMITY - TOLERANCE)
    return _merge(labels, uniform & (nearest.neighbours != NOBODY), nearest.neighbours)


def _members(labels: Ints) -> Members:
    order = np.argsort(labels, kind="stable")
    return Members(order, np.searchsorted(labels[order], np.arange(labels.size + 1)))


def _merge(labels: Ints, movers: Flags, neighbours: Ints) -> Ints:
    """Make all of a round's merges at once, so that their order cannot matter."""
    return connected_components(labels.size, labels[movers], labels[neighbours[movers]])[labels]


@kernel
def _mean_distances(space: Space, members: Members, labels: Ints, wanted: Flags, means: Floats) -> None:
    for own in range(labels.size):
        cluster = members.clonotypes[members.bounds[labels[own]] : members.bounds[labels[own] + 1]]
        if not wanted[own] or cluster.size == 1:
            continue
        total, others, sampled = 0.0, 0, min(cluster.size, SAMPLE)
        for pick in range(sampled):
            other = cluster[pick * cluster.size // sampled]
            total += distance(space, own, other, np.inf)
            others += other != own
        means[own] = total / others


@kernel
def _growth_of_gaps(
    space: Space, members: Members, labels: Ints, gaps: Floats, nearest: Nearest, growth: Floats
) -> None:
    """How the sum of the gaps between nearest fellows grows if a clonotype joins its neighbour's cluster."""
    for own in range(labels.size):
        if nearest.neighbours[own] == NOBODY:
            continue
        host = labels[nearest.neighbours[own]]
        cluster = members.clonotypes[members.bounds[host] : members.bounds[host + 1]]
        growth[own] = nearest.distances[own] * (2 if cluster.size == 1 else 1)
        sampled = min(cluster.size, SAMPLE)
        for pick in range(sampled):
            other = cluster[pick * cluster.size // sampled]
            growth[own] -= max(gaps[other] - distance(space, own, other, gaps[other]), 0.0)
