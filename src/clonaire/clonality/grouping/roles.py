"""Single cells: which chains each has, and whose lineage each row takes.

Heavy chains are grouped, and light chains follow their cell. Nothing links the two heavy chains of one
cell, so a doublet cannot join two lineages. The antibody and T-cell chains of one barcode are of two cells.
"""

import numpy as np
import polars as pl

from clonaire.clonality.grouping.likelihood.method import Pairing
from clonaire.formats.row import CELL
from clonaire.nomenclature.loci import HEAVY, T_CELL_LOCI, TABLE

# A spare chain is unproductive beside a productive one, repeats the junction of a better one, or can pair
# with none of its cell's heavy chains, as the gamma chains of many alpha-beta T cells.
ROLE = pl.Enum(
    [
        *("heavy", "second heavy", "spare heavy", "light", "second light", "spare light"),
        *("no chain", "background"),
    ]
)
# The row's regular columns that decide its role, whether it can be grouped, and a hash that settles ties.
DECIDING = (
    *CELL,
    "locus",
    "junction",
    "is_background",
    "productive",
    "molecules",
    "reads",
    "is_usable",
    "key",
)
_HEAVY_PARTNER = {light: heavy for heavy in HEAVY for light in TABLE[heavy].partners}


def find_roles(rows: pl.DataFrame) -> pl.DataFrame:
    """From DECIDING: `role` and `stands_for_cell`, which are null in bulk, and what `pairing` needs.

    The best chain is productive, then has most UMIs, then most reads. A cell's lineage is that of its best
    heavy chain, or else of its best light chain.
    """
    rows = (
        rows.select(DECIDING)
        .with_row_index("row")
        .with_columns(
            cell=pl.struct(*CELL, pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)).rank("dense"),
            is_heavy=pl.col("locus").is_in(HEAVY).fill_null(False),
            is_faulty=pl.col("productive").eq_missing(False),
        )
    )
    in_cell = pl.col("cell_id").is_not_null()
    chains = _ranked(rows.filter(in_cell & pl.col("is_usable") & ~pl.col("is_background")))

    def first(role: str) -> pl.Expr:
        return pl.when(pl.col("role") == role).then("row").first(ignore_nulls=True).over("cell")

    best = pl.coalesce(first("heavy"), first("light"))
    # Nobody can tell which light chain goes with which of two heavy chains.
    is_paired = (pl.col("role") == "heavy") & first("second heavy").is_null()
    chains = chains.select(
        "row",
        "role",
        best=best,
        leader=pl.when("is_heavy").then("row").otherwise(best),
        light=pl.when(is_paired).then(first("light")),
        second_light=pl.when(is_paired).then(first("second light")),
    )
    other = pl.when("is_background").then(pl.lit("background")).otherwise(pl.lit("no chain"))
    return rows.join(chains, "row", "left", maintain_order="left").select(
        "light",
        "second_light",
        stands_for_cell=pl.when(in_cell).then(pl.col("row").eq_missing(pl.col("best"))),
        role=pl.when(in_cell).then(pl.coalesce("role", other)).cast(ROLE),
        leader=pl.when(in_cell).then("leader").otherwise("row"),
    )


def _ranked(chains: pl.DataFrame) -> pl.DataFrame:
    """Sort the chains with the best first, and give each its `role`."""
    chains = _with_unpairable(chains).sort(
        "is_faulty", -pl.col("molecules"), -pl.col("reads"), "junction", "key", nulls_last=True
    )
    is_best = pl.struct("cell", "is_heavy").is_first_distinct()
    is_repeat = pl.col("junction").is_not_null() & ~pl.struct("cell", "junction").is_first_distinct()
    rank = pl.when(is_best).then(pl.lit("")).when(is_repeat | pl.col("is_faulty")).then(pl.lit("spare "))
    kind = pl.when("is_heavy").then(pl.lit("heavy")).otherwise(pl.lit("light"))
    return chains.with_columns(role=rank.otherwise(pl.lit("second ")) + kind)


def _with_unpairable(chains: pl.DataFrame) -> pl.DataFrame:
    """A light chain counts as faulty if its cell has working heavy chains, and none that it pairs with."""
    works, partner = pl.col("is_heavy") & ~pl.col("is_faulty"), pl.col("locus").replace(_HEAVY_PARTNER)
    is_unpairable = works.any().over("cell") & ~works.any().over("cell", partner)
    return chains.with_columns(is_faulty=pl.col("is_faulty") | is_unpairable)


def pairing(roles: pl.DataFrame) -> Pairing:
    rows = roles.select(pl.col("leader", "light", "second_light").cast(pl.Int64).fill_null(-1))
    return Pairing(rows["leader"].to_numpy(), np.column_stack([rows["light"], rows["second_light"]]))


def count_cells(roles: pl.DataFrame, copies: pl.Series) -> pl.Series:
    """The copies of bulk rows. A cell counts once, however many transcripts it has."""
    return roles["stands_for_cell"].cast(pl.Int64).fill_null(copies).alias("copies")
