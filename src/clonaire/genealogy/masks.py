"""One masked germline for all rows of a lineage, as Dowser, Alakazam and SHazaM expect."""

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.executors import Workers
from clonaire.formats.calls import first_locus
from clonaire.genealogy.chains import MASK, ancestor_table, chain_numbers, content_keys, voters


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
