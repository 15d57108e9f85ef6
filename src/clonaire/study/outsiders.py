"""Rows that were grouped, and yet belong to no lineage of their subject."""

import polars as pl

from clonaire.clonality.grouping.clone_ids import number_by_size
from clonaire.nomenclature.loci import ANTIBODY_LOCI, HEAVY
from clonaire.study.shards import Shard


def without_outsiders(clones: pl.DataFrame, shard: Shard) -> pl.DataFrame:
    """The table of `find_clones` with `is_stray`. Outsiders lose their `clone_id`."""
    before, clones = clones["clone_id"].count(), _without_strays(clones, shard)
    clones = _without_cell_less(clones, shard) if shard.has_cells else clones
    if clones["clone_id"].count() == before:
        return clones
    return clones.with_columns(number_by_size(clones["clone_id"], clones["copies"]))


def _without_strays(clones: pl.DataFrame, shard: Shard) -> pl.DataFrame:
    """A lineage that is mostly strays has leaked whole, with its light chains and misread copies."""
    if not shard.work.has(shard.name("strays")):
        return clones.with_columns(is_stray=False)
    places = shard.work.read(shard.name("strays"))["place"].implode()
    rows = _digests(shard, ["place", "reads"]).hstack(clones)
    is_found, is_own = pl.col("place").is_in(places), pl.col("copies") > 0
    found, own = (pl.col("reads").filter(some).sum().over("clone_id") for some in (is_found, is_own))
    is_stray = is_found | (pl.col("clone_id").is_not_null() & (found > 0) & (2 * found >= own))
    rows = rows.with_columns(is_stray=is_stray)
    if shard.has_cells:  # A stray is no more of its cell than a contig of the background is.
        background = pl.lit("background", rows["role"].dtype)
        is_in_cell = pl.col("is_stray") & pl.col("role").is_not_null()
        rows = rows.with_columns(role=pl.when(is_in_cell).then(background).otherwise("role"))
    return rows.select(*clones.columns, "is_stray").with_columns(
        pl.when(~pl.col("is_stray")).then("clone_id"), pl.col("copies") * ~pl.col("is_stray")
    )


def _without_cell_less(clones: pl.DataFrame, shard: Shard) -> pl.DataFrame:
    """In single cells, a sample has a lineage only where it has a cell whose best heavy chain is of it.

    So cells without a heavy chain make none, and neither does the second heavy chain of a doublet.
    """
    rows = _digests(shard, ["sample_id", "locus"]).hstack(clones)
    is_bulk = pl.col("role").is_null()
    is_head = pl.when(is_bulk).then(pl.col("locus").is_in(HEAVY)).otherwise(pl.col("role") == "heavy")
    is_kept = (
        is_bulk
        | is_head.any().over("clone_id", "sample_id")
        | ~pl.col("locus").is_in(ANTIBODY_LOCI).fill_null(True)
    )
    return clones.with_columns(rows.select(pl.when(is_kept).then("clone_id")).to_series())


def _digests(shard: Shard, columns: list[str]) -> pl.DataFrame:
    return pl.concat(shard.digest(part, columns).drop("row") for part in shard.parts)
