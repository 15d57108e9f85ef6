"""IgSCUEAL's grouping (Frost et al. 2015, 2e and 3c): reads are linked if they may have the same V and J."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from clonaire.annotation.text_kernels import LISTED
from clonaire.formats.supports import WHOLE, join_supports, split_supports
from clonaire.formats.values import text_cells
from clonaire.kernels.components import connected_components
from clonaire.nomenclature.call_text import joined_alleles

PLACEMENTS = ("v_placement", "j_placement")
JOINT = "vj_placement"
_CREDIBLE = round(LISTED * WHOLE)


@dataclass(frozen=True)
class SharedCalls:
    """Components of reads whose credible sets of V-J assignments overlap. Junctions play no part."""

    def columns(self, present: Collection[str]) -> list[str]:
        return []

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """Each read is linked to the first that holds each of its assignments, so none are compared."""
        rows = pl.DataFrame([reads["block"], _cells(reads, JOINT), *(_placed(reads, side) for side in "vj")])
        kinds = rows.unique().sort(pl.all())
        links = _credible_sets(kinds).select(
            "row", first=pl.min("row").over(pl.lit(kinds["block"]).gather("row"), "label")
        )
        roots = connected_components(kinds.height, links["row"].to_numpy(), links["first"].to_numpy())
        labelled = kinds.with_columns(label=roots)
        return rows.join(labelled, rows.columns, "left", nulls_equal=True, maintain_order="left")["label"]


def mean_placements(rows: pl.DataFrame, weights: pl.Series | int = 1) -> pl.DataFrame:
    """One row for each `clone_id`, with the mean over its rows of `v_placement` and of `j_placement`.

    Each row that has a placement counts by its weight, not its copies. A column that is absent stays so.
    """
    rows = rows.select("clone_id", *(text_cells(rows[name]) for name in PLACEMENTS if name in rows))
    rows = rows.with_columns(reads=weights).drop_nulls("clone_id")
    is_alone = rows["clone_id"].is_unique() & (
        rows["reads"] == 1
    )  # Most are, and their cells need no parsing.
    grouped = rows.filter(~is_alone)
    means = grouped.select("clone_id").unique(maintain_order=True)
    for name in rows.columns[1:-1]:
        means = means.join(_mean_cells(grouped, name), "clone_id", "left", maintain_order="left")
    return pl.concat([means, rows.filter(is_alone).drop("reads")])


def with_mean_placements(rows: pl.DataFrame) -> pl.DataFrame:
    """The same rows, with their lineage's means as `clone_v_placement` and `clone_j_placement`."""
    means = rows.select("clone_id").join(mean_placements(rows), "clone_id", "left", maintain_order="left")
    return rows.with_columns(column.alias(f"clone_{column.name}") for column in means.drop("clone_id"))


def _mean_cells(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    cells = rows.drop_nulls(name).group_by("clone_id", name).agg(pl.col("reads").cast(pl.Int64).sum())
    cells = cells.with_columns(size=pl.sum("reads").over("clone_id")).with_row_index("row")
    support = pl.col("support")
    return (
        split_supports(cells[name])
        .join(cells.drop(name), "row")
        .group_by("clone_id", "label")
        .agg((support * pl.col("reads")).sum() / pl.first("size"))
        .filter(support >= _CREDIBLE)
        .sort("support", "label", descending=[True, False])
        .group_by("clone_id")
        .agg(join_supports(pl.col("label"), support.round().cast(pl.Int64)).alias(name))
    )


def _credible_sets(kinds: pl.DataFrame) -> pl.DataFrame:
    """`row` and `label` for each V-J assignment with enough support. The best always has enough."""
    v, j = (
        split_supports(kinds.select(pl.when(pl.col(JOINT).is_null()).then(name)).to_series())
        for name in PLACEMENTS
    )
    support = pl.col("support") * pl.col("support_j")
    products = (
        v.join(j, "row", suffix="_j")
        .filter((support >= _CREDIBLE * WHOLE) | (support == support.max().over("row")))
        .select("row", label=pl.format("{}|{}", "label", "label_j"))
    )
    return pl.concat([split_supports(kinds[JOINT]).drop("support"), products])


def _placed(reads: pl.DataFrame, side: str) -> pl.Series:
    """A read's placement, or else its call, in which each name of a tie is fully credible."""
    calls = joined_alleles(reads[f"{side}_call"]).str.replace_all(",", ":1,") + ":1"
    return _cells(reads, f"{side}_placement").fill_null(calls)


def _cells(reads: pl.DataFrame, name: str) -> pl.Series:
    if name not in reads:
        return pl.repeat(None, reads.height, dtype=pl.String, eager=True).alias(name)
    return text_cells(reads[name])
