"""The one value that each subject gives to each measure of its group."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from clonaire.nomenclature.loci import ANTIBODY_HEAVY, T_CELL_LOCI, any_of
from clonaire.repertoire.labels import SAMPLE

MEASURE = ("locus", "measure", "name")
LOG_RATIO, DIFFERENCE = "log2 ratio", "difference"
_UNIT = ("group", "subject_id")
_USAGE = {
    ("V", "gene"): "v_gene",
    ("V", "family"): "v_family",
    ("D", "gene"): "d_gene",
    ("J", "gene"): "j_gene",
    ("C", "family"): "isotype",
}
_HILL_NUMBERS = ("richness", "shannon", "simpson")
GROUP_SCHEMAS: dict[str, dict[str, Any]] = {
    "groups": {
        **dict.fromkeys(("by", *MEASURE, "group_a", "group_b"), pl.String),
        **dict.fromkeys(("subjects_a", "subjects_b", "pairs"), pl.Int64),
        **{"mean_a": pl.Float64, "mean_b": pl.Float64, "scale": pl.String},
        **dict.fromkeys(("effect", "low", "high", "p_value", "q_value"), pl.Float64),
    },
    "group_values": dict.fromkeys(("by", *MEASURE, *_UNIT), pl.String)
    | dict.fromkeys(("value", "lineages"), pl.Float64),
}


def subject_values(
    tables: Mapping[str, pl.DataFrame], labels: pl.DataFrame, notes: list[str]
) -> pl.DataFrame:
    """A row for each measure and each subject of each group: its `value`, and the `lineages` behind that."""
    has_lineages = tables["totals"]["lineages"].count() > 0
    if not has_lineages:
        notes.append(
            "The groups were compared by sequence, so large clones weigh more. Add clone_id to avoid that."
        )
    unit = "lineages" if has_lineages else "sequences"

    def labelled(name: str) -> pl.DataFrame:
        return tables[name].join(labels, SAMPLE, nulls_equal=True, maintain_order="left")

    levels, sizes = (
        labelled("mutation_levels"),
        labelled("totals").select(*SAMPLE, "locus", "lineages", "sequences"),
    )
    ending = "_lineages" if has_lineages else ""
    mutation = labelled("mutation").filter(~pl.col("locus").is_in(T_CELL_LOCI))
    mutation = mutation.group_by(*SAMPLE, "group", "locus", maintain_order=True).agg(
        percent=100 * pl.sum(f"mutations{ending}") / pl.sum(f"bases{ending}")
    )
    mutation = mutation.join(
        sizes.rename({unit: "count"}), [*SAMPLE, "locus"], nulls_equal=True, maintain_order="left"
    )
    # Levels are rounded up to whole percents, and so are half a percent too high on average.
    percent = (pl.col("percent") - 0.5).clip(0)
    diversity = labelled("diversity").filter(pl.col("measure").is_in(_HILL_NUMBERS)).drop_nulls("estimate")
    diversity = diversity.join(sizes, [*SAMPLE, "locus"], nulls_equal=True, maintain_order="left")
    by_isotype = levels.drop_nulls("isotype").filter(locus=ANTIBODY_HEAVY)
    parts = [
        _shares(labelled("usage"), unit),
        _means(mutation, "mutation", pl.lit("all"), pl.col("percent"), "count"),
        _means(by_isotype, "mutation", pl.col("isotype"), percent, unit),
        _means(labelled("cdr3"), "cdr3_length", pl.lit("mean"), pl.col("length"), unit),
        _means(diversity, "diversity", pl.col("measure"), pl.col("estimate"), "lineages", LOG_RATIO),
        _means(labelled("selection"), "selection", pl.col("region"), pl.col("sigma"), "lineages"),
    ]
    columns = (*MEASURE, "scale", *_UNIT, "value", pl.col("lineages").cast(pl.Float64))
    is_share = pl.col("measure").is_in(list(_USAGE.values()))
    return pl.concat(part.select(*columns, is_share=is_share).sort(*MEASURE, *_UNIT) for part in parts)


def _shares(usage: pl.DataFrame, unit: str) -> pl.DataFrame:
    """A subject without a gene has a share of 0, if it has any gene of that kind."""
    kinds = pl.DataFrame(
        [(*key, name) for key, name in _USAGE.items()], ["segment", "level", "measure"], orient="row"
    )
    # Support for a family, but for none of its genes, is no gene. It still counts in the totals.
    genes = usage.filter(level="allele")["name"].unique().str.extract(r"^(.*)\*").drop_nulls()
    is_unresolved = pl.col("name").str.contains(rf"^{any_of()}[VDJ]\d*$") & ~pl.col("name").is_in(
        genes.implode()
    )
    is_unresolved &= pl.col("measure").str.ends_with("_gene") & (genes.len() > 0)
    usage = usage.join(kinds, ["segment", "level"], maintain_order="left")
    usage = usage.filter((pl.col("segment") != "C") | (pl.col("locus") == ANTIBODY_HEAVY))
    counts = usage.group_by(*MEASURE, *_UNIT, maintain_order=True).agg(count=pl.sum(unit))
    totals = counts.group_by("locus", "measure", *_UNIT).agg(lineages=pl.sum("count").round(6))
    grid = totals.filter(pl.col("lineages") > 0).join(
        counts.select(MEASURE).unique().filter(~is_unresolved), ["locus", "measure"]
    )
    grid = grid.join(counts, [*MEASURE, *_UNIT], "left", nulls_equal=True)
    share = (pl.col("count").fill_null(0) / pl.col("lineages")).clip(0, 1)
    return grid.with_columns(value=share, scale=pl.lit(LOG_RATIO))


def _means(
    rows: pl.DataFrame, measure: str, name: pl.Expr, value: pl.Expr, weight: str, scale: str = DIFFERENCE
) -> pl.DataFrame:
    rows = rows.filter(pl.col(weight) > 0).with_columns(name=name, measure=pl.lit(measure), value=value)
    rows = rows.filter(pl.col("value").is_finite())
    mean = (pl.col("value") * pl.col(weight)).sum() / pl.sum(weight)
    return rows.group_by(*MEASURE, *_UNIT).agg(value=mean, lineages=pl.sum(weight), scale=pl.lit(scale))
