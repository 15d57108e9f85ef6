"""One row to stand for each lineage of a subject, whichever of the subject's samples hold it."""

from collections.abc import Sequence

import polars as pl

OWNER = ("subject_id", "locus")
CALLS = ("v_call", "d_call", "j_call")
ARE_SURE = ("is_sure_v", "is_sure_d", "is_sure_j")
JUNCTIONS = ("junction", "junction_aa")


def exemplar_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """A row in no lineage joins those of like calls and junction. Without a junction it is `distinct`."""
    is_lineage = pl.col("clone").is_not_null()
    alike = (pl.struct(pl.col(*CALLS, *ARE_SURE, *JUNCTIONS).cast(pl.String)).hash() // 2).cast(pl.Int64)
    if not rows["clone"].has_nulls():
        alike = pl.lit(None)
    return rows.select(
        *(*OWNER, "copies", *CALLS, *ARE_SURE, *JUNCTIONS),
        # Rows without ids may tie in rank. Their junctions then decide, and not their order.
        pl.col("rank") ^ (pl.struct(JUNCTIONS).hash() % 2**16),
        pl.col("clone").fill_null(alike),
        is_lineage=is_lineage,
        distinct=(~is_lineage & pl.all_horizontal(pl.col(JUNCTIONS).is_null())).cast(pl.UInt32),
    )


def top_exemplars(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The row of each lineage that has the most copies, with the copies of the whole lineage."""
    rows = pl.concat(parts)
    keys = rows.select(
        "copies", "distinct", "rank", lineage=pl.struct(*OWNER, "clone").hash()
    ).with_row_index("row")
    tops = keys.group_by("lineage").agg(pl.sum("copies", "distinct"), pl.col("row").max_by("rank"))
    return rows[tops["row"]].with_columns(tops["copies"], tops["distinct"])


def counted_exemplars(exemplars: pl.DataFrame) -> pl.DataFrame:
    """Where a locus has lineages, rows in none are left out. A row stands for `count` rearrangements."""
    if not exemplars["is_lineage"].all():
        exemplars = exemplars.filter(pl.col("is_lineage") == pl.col("is_lineage").any().over(OWNER))
    return exemplars.with_columns(count=pl.col("distinct").clip(1))
