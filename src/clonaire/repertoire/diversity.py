"""How a sample's copies are spread over its lineages."""

import polars as pl


def diversity(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each `sample_id`. Light chains count only in a sample without heavy chains."""
    rows = rows.drop_nulls("clone_id")
    is_heavy = pl.col("locus") == "IGH"
    sizes = (
        rows.filter(is_heavy | ~is_heavy.any().over("sample_id"))
        .group_by("sample_id", "clone_id")
        .agg(pl.sum("copies"))
        .filter(pl.col("copies") > 0)
    )
    copies, count = pl.col("copies").sort(), pl.len()
    shares = copies / copies.sum()
    return sizes.group_by("sample_id").agg(
        lineages=count,
        largest_share=shares.max().round_sig_figs(4),
        effective_lineages=(-shares * shares.log()).sum().exp().round(1),
        gini=((2 * (pl.int_range(1, count + 1) * shares).sum() - 1) / count - 1).round(4) + 0.0,
    )
