"""How many of each subject's lineages have each V and each D allele, with each allele of J."""

import polars as pl

from clonaire.nomenclature.call_text import allele_names
from clonaire.nomenclature.names import gene_of, obscurity
from clonaire.repertoire.exemplars import OWNER

GENE = (*OWNER, "segment", "gene")
_TIE_RATIO = 20  # A tie is one allele if it is this much commoner than its names are alone.


def count_pairings(exemplars: pl.DataFrame) -> pl.DataFrame:
    """The `count` of lineages with each `call` of V or D and each `j_call`, which is null if it is unsure."""
    j_call = pl.when("is_sure_j").then("j_call").alias("j_call")
    return pl.concat(
        exemplars.group_by(*OWNER, j_call, call=f"{segment}_call", is_sure=f"is_sure_{segment}")
        .agg(pl.sum("count").cast(pl.Int64), segment=pl.lit(segment.upper()))
        .drop_nulls("call")
        for segment in "vd"
    )


def gene_counts(calls: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The lineages that may be of each gene. One whose call ties two genes is in the `count` of both.

    It is the `own` lineage of only the better known of them.
    """
    names = _names(calls["call"]).group_by("call", "gene").agg(pl.min("place"))
    own = pl.col("count").filter(place=0).sum()
    return calls.join(names, "call").group_by(*GENE, *by).agg(pl.sum("count"), own=own)


def name_alleles(calls: pl.DataFrame, column: str) -> pl.DataFrame:
    """With the `gene` and the `allele` of each call in that column. Ties are left out, as doubtful.

    A tie stays if the reads hardly ever tell its names apart. It then has the names of its best-known gene.
    """
    totals = calls.group_by(*OWNER, call=column).agg(pl.sum("count"))
    names = totals.join(_names(totals["call"]), "call")
    alone = pl.col("count").filter(~pl.col("is_tie")).sum().over(*OWNER, "name")
    kept = (
        names.with_columns(alone=alone)
        .sort("place")
        .group_by(*OWNER, "call")
        .agg(
            pl.first("gene"),
            allele=pl.col("name").filter(pl.col("gene") == pl.first("gene")).str.join(","),
            is_kept=~pl.first("is_tie") | (pl.first("count") >= _TIE_RATIO * pl.sum("alone")),
        )
    )
    kept = kept.filter("is_kept").drop("is_kept").rename({"call": column})
    return calls.join(kept, [*OWNER, column], nulls_equal=True)


def _names(calls: pl.Series) -> pl.DataFrame:
    rows = [
        (call, name, gene_of(name), place, len(names) > 1)
        for call in calls.drop_nulls().unique()
        if (names := allele_names(call))
        for place, name in enumerate(sorted(names, key=obscurity))
    ]
    schema = {
        "call": pl.Categorical,
        "name": pl.String,
        "gene": pl.String,
        "place": pl.Int64,
        "is_tie": pl.Boolean,
    }
    return pl.DataFrame(rows, schema, orient="row")
