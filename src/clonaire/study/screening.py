"""Between annotation and grouping, the one stage that looks across subjects: it finds reads that leaked."""

from collections.abc import Sequence

import polars as pl

from clonaire.clonality.contamination import ALIGNMENTS, IS_TELLING, SAMPLE, find_leaks, leak_table
from clonaire.store.rows import ROW, detached
from clonaire.study.shards import Shard

_ROWS_A_PASS = 1 << 25  # A larger study is gone through in several passes, each for a share of the hashes.
_KEY = pl.col("junction").hash().alias("hash")
_TOLD = ["locus", "mutation", "junction"]


def screen(shards: Sequence[Shard]) -> pl.DataFrame | None:
    """Leave each shard its `strays`, and return the pairs of samples. None if no read has leaked."""
    if sum(len(shard.subjects) for shard in shards) < 2:
        return None
    shared = _shared_junctions(shards)
    if shared.is_empty():
        return None
    leaks = find_leaks(pl.concat(rows for shard in shards for rows in _rows_with(shared, shard)))
    for shard in shards:
        strays = leaks.filter("is_stray", pl.col("subject_id").is_in(list(shard.subjects)))
        if strays.height:
            shard.work.write(shard.name("strays"), strays.select("place"))
    return leak_table(leaks) if leaks.height else None


def _shared_junctions(shards: Sequence[Shard]) -> pl.Series:
    """The hashes of the junctions that mutated reads of several subjects have."""
    passes, found = sum(shard.height for shard in shards) // _ROWS_A_PASS + 1, []
    for turn in range(passes):
        is_wanted = pl.col("hash") % passes == turn
        hashes = pl.concat(
            pl.concat(
                shard.digest(part, _TOLD).filter(IS_TELLING).select(_KEY).filter(is_wanted) for part in parts
            )
            .to_series()
            .unique()
            for shard in shards
            for parts in shard.subjects.values()
        )
        found.append(hashes.filter(hashes.is_duplicated()).unique())
    return pl.concat(found)


def _rows_with(hashes: pl.Series, shard: Shard) -> list[pl.DataFrame]:
    found = []
    for part in shard.parts:
        rows = shard.digest(part, [*_TOLD, *SAMPLE, "place", "reads"])
        rows = rows.filter(IS_TELLING, _KEY.is_in(hashes.implode()))
        if rows.height:
            aligned = shard.rows(part, list(ALIGNMENTS))
            found.append(detached(rows.join(aligned, left_on="place", right_on=ROW)))
    return found
