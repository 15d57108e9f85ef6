"""The member of each lineage that is best to order: a cell, or a read where there are no cells."""

import polars as pl

from clonaire.formats.row import CELL
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, ANTIBODY_LOCI

# What is needed of each row, beside the columns of `row.regular`.
READ = ("timepoint", "clone_id", "sequence_id", "sequence_aa", "flags", "complete_vdj", "v_identity")


def outline(rows: pl.DataFrame) -> pl.DataFrame:
    """The little that decides. Rows have READ, the regular columns, `row` and `liability_count`."""
    protein = pl.col("sequence_aa")
    return rows.filter(pl.col("locus").is_in(ANTIBODY_LOCI), ~pl.col("is_background")).select(
        *("row", "clone_id", "sequence_id", *CELL, "timepoint", "copies", "liability_count"),
        is_heavy=pl.col("locus") == ANTIBODY_HEAVY,
        is_productive=pl.col("productive").fill_null(False),
        is_whole=pl.col("complete_vdj").fill_null(False),
        is_doubtful=pl.col("flags").is_not_null() | protein.str.contains("X").fill_null(True),
        support=pl.coalesce("molecules", "reads"),
        mutation=1 - pl.col("v_identity"),
        protein=protein.hash(),
    )


def lineage_rows(chains: pl.DataFrame) -> pl.DataFrame:
    """One row for each cell or read of each lineage: the chain that leads it, which is its heavy chain."""
    best_first = ("is_productive", "is_heavy", "support", "sequence_id")
    grouped = chains.filter(pl.col("clone_id").is_not_null())
    of_cells = grouped.filter(pl.col("cell_id").is_not_null()).sort(best_first, descending=True)
    of_cells = of_cells.unique(["clone_id", *CELL], keep="first")
    return pl.concat([of_cells, grouped.filter(pl.col("cell_id").is_null())])


def best_members(chains: pl.DataFrame) -> pl.DataFrame:
    """One member of each lineage that has a productive one, given the `outline` of all rows.

    It has its `row`, the `light_row` of its cell, what is amiss with their `pairing`, and its `faults`.
    """
    productive = chains.filter("is_productive", pl.col("cell_id").is_not_null())
    lights = productive.filter(~pl.col("is_heavy")).sort("support", "sequence_id", descending=True)
    lights = lights.with_columns(count=pl.len().over(CELL)).unique(CELL, keep="first")
    lights = lights.select(*CELL, pl.exclude(CELL).name.prefix("light_"))
    heavies = productive.group_by(CELL).agg(heavy_count=pl.col("is_heavy").sum())
    has_heavy = chains.filter("is_heavy")["clone_id"].drop_nulls().implode()
    members = lineage_rows(chains).filter(
        "is_productive", pl.col("is_heavy") | ~pl.col("clone_id").is_in(has_heavy)
    )
    for table in (lights, heavies):
        members = members.join(table, on=CELL, how="left", nulls_equal=True)
    # Where no cell has a light chain, as in a library of VHHs, none is missed.
    remarks = pairing_remarks(wants_light=not lights.is_empty())
    members = members.with_columns(pl.when(pl.col("cell_id").is_not_null()).then(remarks))
    members = members.select(
        *("clone_id", "subject_id", "sequence_id", "row", "pairing"),
        light_row=pl.when("is_heavy").then("light_row"),
        faults=pl.col("pairing").is_not_null().cast(pl.Int64)
        + (pl.col("is_doubtful") | pl.col("light_is_doubtful").fill_null(False)),
        is_whole=pl.col("is_whole") & pl.col("light_is_whole").fill_null(True),
        # A protein that several cells or molecules have is no error of sequencing.
        same_protein=pl.col("copies").sum().over("subject_id", "clone_id", "protein", "light_protein"),
        support=pl.min_horizontal("support", "light_support"),
        mutation=pl.mean_horizontal("mutation", "light_mutation"),
        liability_count=pl.col("liability_count")
        + pl.col("light_liability_count").fill_null(0) * pl.col("is_heavy"),
    )
    best_first = (pl.col("faults"), ~pl.col("is_whole"), -pl.col("same_protein"), -pl.col("support"))
    members = members.sort(*best_first, "sequence_id", "row")
    return members.unique(["subject_id", "clone_id"], keep="first", maintain_order=True)


def pairing_remarks(*, wants_light: bool = True) -> pl.Expr:
    """`pairing`: what is amiss with a cell that has `heavy_count` and `light_count` chains."""
    heavies, lights = pl.col("heavy_count").fill_null(0), pl.col("light_count").fill_null(0)
    remarks = (
        pl.when(heavies == 0).then(pl.lit("no heavy chain")),
        pl.when(heavies > 1).then(pl.format("{} heavy chains", heavies)),
        pl.when(wants_light, lights == 0).then(pl.lit("no light chain")),
        pl.when(lights > 1).then(pl.format("{} light chains", lights)),
    )
    return pl.concat_str(remarks, separator="; ", ignore_nulls=True).replace("", None).alias("pairing")
