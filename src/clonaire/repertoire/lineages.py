"""One row for each lineage."""

from collections.abc import Sequence

import polars as pl

from clonaire.genealogy.lone import residues
from clonaire.grouping.shared_calls import PLACEMENTS, mean_placements

_SHOWN = ("v_call", "d_call", "j_call", "junction", "junction_aa", "productive")
_ANCESTRAL = ("ancestor_junction", "v_probability", "d_probability", "j_probability")


def lineage_table(rows: pl.DataFrame, samples: Sequence[str]) -> pl.DataFrame:
    """From digests with the calls and ancestors of their lineages. docs/run.md describes the columns."""
    rows = rows.drop_nulls("clone_id")
    isotypes = pl.col("c_call").drop_nulls().str.replace_all(",", "/").unique().sort().str.join(",")
    # Whole numbers add up alike in any order.
    mutation = (pl.col("mutation") * 1e4).round().cast(pl.Int64).mean() / 1e4
    totals = rows.group_by("clone_id").agg(
        pl.first("subject_id", "locus"),
        copies=pl.sum("copies"),
        sequences=pl.len(),
        mutation=mutation.round(4),
        isotypes=isotypes.replace("", None),
    )
    table = totals.join(_commonest(rows), "clone_id").join(mean_placements(rows), "clone_id").sort("clone_id")
    table = table.select(
        "clone_id",
        "subject_id",
        "locus",
        *_SHOWN,
        "copies",
        "sequences",
        "mutation",
        "isotypes",
        "ancestor_junction",
        residues(table["ancestor_junction"]),
        *_ANCESTRAL[1:],
        *PLACEMENTS,
    )
    sizes = rows.group_by("sample_id", "locus", "clone_id").agg(pl.sum("copies"))
    sizes = sizes.with_columns(
        share=(pl.col("copies") / pl.sum("copies").over("sample_id", "locus")).fill_nan(0)
    )
    return table.with_columns(column for sample in samples for column in _in_sample(table, sizes, sample))


def _commonest(rows: pl.DataFrame) -> pl.DataFrame:
    """The calls and the junction that most copies of each lineage have. Ties go by the alphabet."""
    return (
        rows.group_by("clone_id", *_SHOWN)
        .agg(pl.sum("copies"), pl.max(*_ANCESTRAL))
        .filter(pl.col("copies") == pl.max("copies").over("clone_id"))
        .sort("clone_id", *_SHOWN, nulls_last=True)
        .unique("clone_id", keep="first")
        .drop("copies")
    )


def _in_sample(table: pl.DataFrame, sizes: pl.DataFrame, sample: str) -> list[pl.Series]:
    own = sizes.filter(pl.col("sample_id") == sample)
    own = table.select("clone_id").join(own, "clone_id", "left", maintain_order="left").fill_null(0)
    return [own["copies"].alias(f"copies_{sample}"), own["share"].round_sig_figs(4).alias(f"share_{sample}")]
