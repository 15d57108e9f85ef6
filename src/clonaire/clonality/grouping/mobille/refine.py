"""Refinement by cohesion and separation, and the merging of singletons: the paper's two algorithms."""

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.clusters import Clusters, find_candidates, merge
from clonaire.clonality.grouping.mobille.distances import TOLERANCE, Space, distance
from clonaire.clonality.grouping.mobille.nearest import NOBODY, find_nearest
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import kernel

ROUNDS = 11
MAX_UNIFORMITY = 0.1
# A larger cluster is represented by at most so many members: for a mean, and for a nearest member.
MEAN_SAMPLE, NEAREST_SAMPLE = 64, 256


def refine(clonotypes: pl.DataFrame, space: Space, clusters: Clusters) -> Clusters:
    """Merge a cluster with its candidate if a member is nearer to that than to its fellows, on average."""
    wanted = np.diff(clusters.bounds) > 1
    for _ in range(ROUNDS):
        candidates = find_candidates(clonotypes, clusters, wanted)
        chosen = np.zeros_like(wanted)
        _flag_unseparated(space, clusters, candidates, chosen)
        if not chosen.any():
            break
        merged = merge(clusters, chosen, candidates)
        # A cluster is looked at again when it or its candidate has changed.
        changed = chosen.copy()
        changed[candidates[chosen]] = True
        changed |= changed[candidates] & (candidates != NOBODY)
        wanted = np.bincount(merged.labels, changed[clusters.labels]) > 0
        clusters = merged
    return clusters


def merge_singletons(
    clonotypes: pl.DataFrame, space: Space, clusters: Clusters, tolerance: float
) -> Clusters:
    """Join each lone clonotype to its candidate, if that stays uniform.

    A cluster's uniformity is the mean gap between a member and its nearest fellow; smaller is more uniform.
    """
    sizes = np.diff(clusters.bounds)
    has_fellows = sizes[clusters.labels] > 1
    fellows = find_nearest(space, clonotypes.with_columns(label=clusters.labels), [["label"]], has_fellows)
    gaps = np.where(has_fellows, fellows.distances, 0)
    candidates = find_candidates(clonotypes, clusters, sizes == 1)
    growth = np.full(sizes.size, np.inf)
    _growth_of_gaps(space, clusters, candidates, gaps, growth)
    total, size = np.bincount(clusters.labels, gaps)[candidates], sizes[candidates]
    before, after = total / size, (total + growth) / (size + 1)
    uniform = (after - before <= tolerance + TOLERANCE) & (after < MAX_UNIFORMITY - TOLERANCE)
    return merge(clusters, uniform, candidates)


@kernel
def _flag_unseparated(space: Space, clusters: Clusters, candidates: Ints, flags: Flags) -> None:
    for own in range(clusters.labels.size):
        cluster = clusters.labels[own]
        if candidates[cluster] == NOBODY or flags[cluster]:
            continue
        radius = _cohesion(space, clusters, own) - TOLERANCE
        for at in _sample(clusters, candidates[cluster], NEAREST_SAMPLE):
            if distance(space, own, clusters.members[at], radius) <= radius:
                flags[cluster] = True
                break


@kernel
def _cohesion(space: Space, clusters: Clusters, own: int) -> float:
    """The mean distance to the other members."""
    total, count = 0.0, 0
    for at in _sample(clusters, clusters.labels[own], MEAN_SAMPLE):
        total += distance(space, own, clusters.members[at], np.inf)
        count += clusters.members[at] != own
    return total / count


@kernel
def _growth_of_gaps(space: Space, clusters: Clusters, candidates: Ints, gaps: Floats, growth: Floats) -> None:
    """How the sum of a cluster's gaps grows if the singleton whose candidate it is joins it."""
    for singleton in range(growth.size):
        own, host = clusters.members[clusters.bounds[singleton]], candidates[singleton]
        if host == NOBODY:
            continue
        least, narrowing = np.inf, 0.0
        for at in _sample(clusters, host, NEAREST_SAMPLE):
            other = clusters.members[at]
            apart = distance(space, own, other, max(least, gaps[other]))
            least = min(least, apart)
            narrowing += max(gaps[other] - apart, 0.0)
        is_pair = clusters.bounds[host + 1] - clusters.bounds[host] == 1
        growth[singleton] = 2 * least if is_pair else least - narrowing


@kernel
def _sample(clusters: Clusters, cluster: int, most: int) -> range:
    """Evenly spaced places in `clusters.members`."""
    start, end = clusters.bounds[cluster], clusters.bounds[cluster + 1]
    return range(start, end, (end - start + most - 1) // most)
