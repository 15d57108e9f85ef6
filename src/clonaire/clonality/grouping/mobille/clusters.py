"""Clusters of clonotypes, and the one other cluster that each may merge with."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.distances import build_space
from clonaire.clonality.grouping.mobille.nearest import NOBODY, find_nearest
from clonaire.clonality.grouping.mobille.precluster import count_vote
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.components import connected_components
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, allocate, pack, to_series


class Clusters(NamedTuple):
    """Cluster k holds members[bounds[k] : bounds[k + 1]], all with one length of CDR3. Larger come first."""

    labels: Ints
    members: Ints
    bounds: Ints


def make_clusters(labels: Ints) -> Clusters:
    _, firsts, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    by_size = np.lexsort((firsts, -sizes))
    labels = np.argsort(by_size)[inverse]
    return Clusters(labels, np.argsort(labels, kind="stable"), np.cumsum(np.append(0, sizes[by_size])))


def merge(clusters: Clusters, chosen: Flags, candidates: Ints) -> Clusters:
    """Join each chosen cluster to its candidate, all at once, so that their order cannot matter."""
    roots = connected_components(chosen.size, np.flatnonzero(chosen), candidates[chosen])
    return make_clusters(roots[clusters.labels])


def find_candidates(clonotypes: pl.DataFrame, clusters: Clusters, wanted: Flags) -> Ints:
    """The cluster with the nearest consensus CDR3, whatever its genes; NOBODY if that has another length.

    Unrelated clusters seldom share genes as well, and so cannot snowball as they would if any could merge.
    """
    centres = clonotypes.select("block", "v_gene", "length")[clusters.members[clusters.bounds[:-1]]]
    lengths = centres["length"].to_numpy()
    consensus = allocate(lengths)
    _vote(pack(clonotypes["cdr3"]), clusters, np.zeros(256, np.int32), consensus)
    centres = centres.with_columns(cdr3=to_series(consensus), unused=pl.lit(""))
    parts = [centres["unused"], centres["cdr3"], centres["unused"]]
    space = build_space(parts, ["binary", "levenshtein", "binary"], [0, 1, 0])
    nearest = find_nearest(space, centres, [("block", "v_gene", "length"), ("block",)], wanted).neighbours
    return np.where(lengths[nearest] == lengths, nearest, NOBODY)


@kernel
def _vote(cdr3s: Packed, clusters: Clusters, tally: Ints, consensus: Packed) -> None:
    for cluster in range(clusters.bounds.size - 1):
        members = clusters.members[clusters.bounds[cluster] : clusters.bounds[cluster + 1]]
        centre = consensus.data[consensus.offsets[cluster] : consensus.offsets[cluster + 1]]
        for at in range(centre.size):
            centre[at] = cdr3s.data[cdr3s.offsets[members[0]] + at]
            for member in members:
                centre[at] = count_vote(tally, cdr3s.data[cdr3s.offsets[member] + at], centre[at])
            for member in members:
                tally[cdr3s.data[cdr3s.offsets[member] + at]] = 0
