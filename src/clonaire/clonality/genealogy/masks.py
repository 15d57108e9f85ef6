"""One masked germline for all rows of a lineage, as Dowser, Alakazam and SHazaM expect."""

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.genealogy.chains import MASK, ancestor_table, chain_numbers, content_keys, voters
from clonaire.nomenclature.call_text import first_locus
from clonaire.runtime.executors import Workers


def has_our_alignments(table: pl.DataFrame) -> bool:
    """Whether an ancestor's mask lies on the same columns as the table's alignments."""
    return {MASK, "insertions", "v_candidates"} <= set(table.columns)


def with_shared_masks(table: pl.DataFrame, ancestral: pl.Series | None) -> pl.DataFrame:
    """Give each lineage its ancestor's mask, or else its commonest. A table without masks gets none."""
    if MASK not in table:
        return table
    junctions = table["junction"].cast(pl.String) if "junction" in table else pl.lit(None, pl.String)
    rows = table.select("clone_id", pl.col("v_call", MASK).cast(pl.String), junction=junctions)
    masks = commonest_masks(rows)
    return table.with_columns((masks if ancestral is None else ancestral.fill_null(masks)).alias(MASK))


def ancestral_masks(rows: pl.DataFrame, annotator: Annotator, workers: Workers) -> pl.Series:
    """The ancestor's mask for each row that is not alone in its lineage, and otherwise null.

    Rows have `clone_id`, `v_call`, `junction` and a clean `sequence`.
    """
    rows = rows.with_columns(_chains(rows), content_keys(rows["sequence"]))
    ancestors = ancestor_table(voters(rows.filter(pl.col("chain").is_duplicated())), annotator, workers)
    return rows.select("chain").join(ancestors.select("chain", MASK), "chain", "left", maintain_order="left")[
        MASK
    ]


def commonest_masks(rows: pl.DataFrame) -> pl.Series:
    """For alignments that are not ours, or where there is no model: the commonest of the rows' own masks."""
    commonest = pl.col(MASK).drop_nulls().mode().min().over("chain")
    shared = pl.when(pl.col("chain").is_not_null()).then(commonest).otherwise(MASK)
    return rows.with_columns(_chains(rows)).select(shared).to_series()


def _chains(rows: pl.DataFrame) -> pl.Series:
    return chain_numbers(rows.with_columns(locus=first_locus(rows["v_call"])))
