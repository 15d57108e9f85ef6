"""One masked germline for all rows of a lineage, as Dowser, Alakazam and SHazaM expect."""

from collections.abc import Collection

import polars as pl

from clonaire.clonality.genealogy.chains import MASK


def has_our_alignments(columns: Collection[str]) -> bool:
    """Whether an ancestor's mask lies on the same columns as a table's alignments."""
    return {MASK, "insertions", "v_candidates"} <= set(columns)


def commonest_masks(rows: pl.DataFrame) -> pl.DataFrame:
    """For alignments that are not ours, or where there is no model: the commonest mask of each `chain`."""
    members = rows.filter(pl.col("chain").is_duplicated())
    return members.group_by("chain").agg(pl.col(MASK).drop_nulls().mode().min())
