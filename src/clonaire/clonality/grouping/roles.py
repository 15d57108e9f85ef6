"""Single cells: which chains each has, and whose lineage each row takes.

Heavy chains are grouped, and light chains follow their cell. Nothing links the two heavy chains of one
cell, so a doublet cannot join two lineages.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from clonaire.clonality.grouping.likelihood.method import Evidence, Pairing, loci_and_hashes
from clonaire.formats.values import is_false, text_cells
from clonaire.nomenclature.loci import HAS_D

# A spare chain is unproductive beside a productive one, or repeats the junction of a better one.
ROLE = pl.Enum(
    [
        *("heavy", "second heavy", "spare heavy", "light", "second light", "spare light"),
        *("no chain", "background"),
    ]
)
CELL = ("subject_id", "sample_id", "cell_id")
_MERITS = ("is_faulty", "umi_count", "consensus_count")


def has_cells(table: pl.DataFrame) -> bool:
    return "cell_id" in table and text_cells(table["cell_id"]).count() > 0


def cell_columns(table: pl.DataFrame) -> pl.DataFrame:
    """What `find_roles` needs of an AIRR table with `cell_id`, whether its values are text or typed."""

    def text(name: str) -> pl.Series:
        lacking = pl.repeat(None, table.height, dtype=pl.String, eager=True)
        return text_cells(table[name]) if name in table else lacking

    def count(name: str) -> pl.Series:
        return text(name).cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)

    return pl.DataFrame(
        {
            **{name: text(name) for name in (*CELL, "sequence_id", "junction")},
            "is_background": is_false(text("is_cell")) | is_false(text("high_confidence")),
            "is_faulty": is_false(text("productive")),
            "umi_count": count("umi_count").fill_null(count("duplicate_count")),
            "consensus_count": count("consensus_count"),
        }
    )


def find_roles(rows: pl.DataFrame, parts: Iterable[Evidence]) -> pl.DataFrame:
    """For the rows of `cell_columns`: `role` and `stands_for_cell`, null in bulk, and what `pairing` needs.

    The best chain is productive, then has most UMIs, then most reads. A cell's lineage is that of its best
    heavy chain, or else of its best light chain.
    """
    loci, hashes = loci_and_hashes(parts)
    rows = (
        rows.select(*CELL, "junction", "is_background", *_MERITS)
        .with_row_index("row")
        .with_columns(
            cell=pl.struct(CELL).rank("dense"),
            is_heavy=np.isin(loci, np.flatnonzero(HAS_D)),
            is_chain=loci >= 0,
            hash=hashes,
        )
    )
    in_cell = pl.col("cell_id").is_not_null()
    chains = _ranked(rows.filter(in_cell & pl.col("is_chain") & ~pl.col("is_background")))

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
    """Best first, with `role`."""
    chains = chains.sort(*_MERITS, "hash", descending=[False, True, True, False], nulls_last=True)
    is_best = pl.struct("cell", "is_heavy").is_first_distinct()
    is_repeat = pl.col("junction").is_not_null() & ~pl.struct("cell", "junction").is_first_distinct()
    rank = pl.when(is_best).then(pl.lit("")).when(is_repeat | pl.col("is_faulty")).then(pl.lit("spare "))
    kind = pl.when("is_heavy").then(pl.lit("heavy")).otherwise(pl.lit("light"))
    return chains.with_columns(role=rank.otherwise(pl.lit("second ")) + kind)


def pairing(roles: pl.DataFrame) -> Pairing:
    rows = roles.select(pl.col("leader", "light", "second_light").cast(pl.Int64).fill_null(-1))
    return Pairing(rows["leader"].to_numpy(), np.column_stack([rows["light"], rows["second_light"]]))


def count_cells(roles: pl.DataFrame, copies: pl.Series) -> pl.Series:
    """The copies of bulk rows. A cell counts once, however many transcripts it has."""
    return roles["stands_for_cell"].cast(pl.Int64).fill_null(copies).alias("copies")
