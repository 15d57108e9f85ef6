"""What the light chains of single cells add to the odds that two groups of heavy chains are one lineage.

They are weighed as heavy chains are. Relatives may yet show unrelated light chains, when one has leaked in
from another cell or been replaced, and for the same reason strangers may show the same. So the evidence
is bounded both ways, and a group without a light chain gives none.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.grouping.likelihood.background import Background, fit_background
from clonaire.clonality.grouping.likelihood.pairs import evidence_in_tasks
from clonaire.clonality.grouping.likelihood.pooling import pool_places, voters_of
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import Records, join_records, take_records
from clonaire.runtime.executors import Workers

WRONG = 0.01  # The chance that a cell shows none but light chains that are not its lineage's.
MOST = 8.0  # Nats that the best agreement can add.
_WITNESSES = 3  # More cells that agree on a light chain make it no surer.


@dataclass(frozen=True)
class Lights:
    """Up to two light chains for each group, as places in `profiles`. A lacking one is -1."""

    profiles: Records
    background: Background
    of_reads: Ints
    of_groups: Ints
    cells: Ints  # How many show each of `of_groups`.

    @classmethod
    def of(cls, profiles: Records, places: Ints, annotator: Annotator) -> Self:
        """Each read as a group, from distinct, weighed light chains in the order of a hash."""
        return cls(profiles, fit_background(profiles, annotator), places, places, (places >= 0).astype(int))

    def log_odds(self, firsts: Ints, seconds: Ints, workers: Workers) -> Floats:
        """For each pair of groups: a mixture over the ways to match their light chains."""
        ours, theirs = self.cells[firsts], self.cells[seconds]
        weights = ours[:, :, None] * theirs[:, None, :]
        pairs, left, right = np.nonzero(weights)
        shares = weights[pairs, left, right] / weights.sum(axis=(1, 2))[pairs]
        one, other = self.of_groups[firsts[pairs], left], self.of_groups[seconds[pairs], right]
        alike = self.profiles.locus[one] == self.profiles.locus[other]
        take, places = partial(take_records, self.profiles), np.array([one[alike], other[alike]])
        least = np.full(places.shape[1], -math.inf)
        evidence = evidence_in_tasks(places, least, take, self.background, MOST, workers)
        bounded = np.exp(-np.logaddexp(-evidence, -MOST))
        odds = np.bincount(pairs[alike], shares[alike] * bounded, firsts.size)
        witnesses = np.minimum(np.minimum(ours[:, 0], theirs[:, 0]), _WITNESSES)
        wrong = np.exp(math.log(WRONG) * witnesses)
        return np.asarray(np.log(wrong + (1 - wrong) * odds))

    def joined(
        self, labels: Ints, is_root: Flags, is_new: Flags, annotator: Annotator, workers: Workers
    ) -> Self:
        """After a round of joins. A new group has the ancestors of its two commonest kinds of light chain."""
        members = self._commonest_kinds(labels, is_new)
        of_groups, cells, profiles = self.of_groups[is_root], self.cells[is_root], self.profiles
        of_groups[is_new], cells[is_new] = -1, 0
        if members.height:
            slots, kinds, counts = np.unique(members["slot"], return_inverse=True, return_counts=True)
            of_groups.flat[slots], cells.flat[slots] = profiles.size + np.arange(slots.size), counts
            voters = voters_of(members["place"].to_numpy(), kinds, counts > 0, workers)
            pooled = workers.map(pool_places, voters, partial(take_records, profiles), annotator.index)
            profiles = join_records([profiles, *pooled])
        return replace(self, profiles=profiles, of_groups=of_groups, cells=cells)

    def _commonest_kinds(self, labels: Ints, is_new: Flags) -> pl.DataFrame:
        """The `place` of each chain to pool, and its `slot` in the flat `of_groups`."""
        reads, which = np.nonzero((self.of_reads >= 0) & is_new[labels, None])
        places = self.of_reads[reads, which]
        kinds = self.background.alleles.gene[self.profiles.v[places]] << 16 | self.profiles.length[places]
        members = pl.DataFrame({"group": labels[reads], "kind": kinds, "place": places})
        rank = pl.struct("rarity", "kind").rank("dense").over("group").cast(pl.Int64) - 1
        return (
            members.with_columns(rarity=-pl.len().over("group", "kind").cast(pl.Int64))
            .with_columns(rank=rank)
            .filter(pl.col("rank") < 2)
            .select("place", slot=2 * pl.col("group") + pl.col("rank"))
        )
