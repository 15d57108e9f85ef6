"""From each shard's numbers for its lineages to the study's, in which 1 has the most copies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Ints
from clonaire.study.shards import Shard


class Numbering(NamedTuple):
    """Lineages of equal size stay together, so each size needs only its first number and a shift."""

    firsts: Ints
    shifts: Ints

    def of(self, numbers: pl.Series) -> pl.Series:
        if not numbers.count():
            return numbers
        sizes = np.searchsorted(self.firsts, numbers.fill_null(1).to_numpy(), "right") - 1
        return numbers + pl.Series(self.shifts[sizes].astype(np.uint32))

    def applied(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(self.of(table["clone_id"]))


def number_lineages(shards: Sequence[Shard]) -> tuple[list[Numbering], int]:
    """A numbering for each shard, and the number of all lineages."""
    sizes = pl.concat(
        shard.work.read(shard.name("sizes")).with_columns(shard=shard.number) for shard in shards
    )
    before = pl.col("lineages").cast(pl.Int64).cum_sum() - pl.col("lineages")
    sizes = sizes.sort("copies", "shard", descending=[True, False]).select(
        "shard", "lineages", first=before.over("shard") + 1, shift=before - before.over("shard")
    )
    by_shard = sizes.partition_by("shard", as_dict=True)
    own = (by_shard.get((shard.number,), sizes.clear()) for shard in shards)
    return [Numbering(one["first"].to_numpy(), one["shift"].to_numpy()) for one in own], int(
        sizes["lineages"].sum()
    )
