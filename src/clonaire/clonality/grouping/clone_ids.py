"""Numbers for lineages that depend on their content alone."""

import numpy as np
import polars as pl


def rank_by_content(labels: pl.Series, content: pl.DataFrame) -> pl.Series:
    """New labels that put the groups in the order of their least row of `content`. A null stays null."""
    rows = pl.DataFrame({"label": labels, "content": content.to_struct()})
    ranks = (
        rows.drop_nulls("label")
        .with_columns(pl.col("content").rank("dense"))
        .group_by("label")
        .agg(pl.col("content").min())
        .sort("content", "label")
        .with_row_index("rank")
    )
    return rows.select("label").join(ranks, "label", "left", maintain_order="left")["rank"]


def number_by_size(labels: pl.Series, copies: pl.Series) -> pl.Series:
    """Number the groups from 1, most copies first. Labels are small integers, whose order settles ties."""
    shifted = (labels + 1).fill_null(0).to_numpy()
    present = np.flatnonzero(np.bincount(shifted)[1:]) + 1
    totals = np.bincount(shifted, copies.to_numpy())
    numbers = np.zeros(totals.size, np.uint32)
    numbers[present[np.argsort(-totals[present], kind="stable")]] = np.arange(1, present.size + 1)
    return pl.Series("clone_id", numbers[shifted]).replace(0, None)
