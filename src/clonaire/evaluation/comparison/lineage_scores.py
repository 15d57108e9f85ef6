"""One grouping against another: MobiLLe's scores and events, and what became of each known lineage.

Every function takes a row for each read, with the text columns `found` and `known`. A null is no lineage.
"""

import polars as pl

from clonaire.evaluation.comparison.figures import Figures, percent
from clonaire.kernels.components import connected_components

EVENTS = ("identical", "join", "split", "mix")


def score_lineages(reads: pl.DataFrame) -> Figures:
    """Pairwise and closeness precision, recall and F. A read without a lineage is alone."""
    cells = _cells(reads)
    found, known = (cells.group_by(side).agg(pl.col("shared").sum())["shared"] for side in ("found", "known"))
    together, claimed, wanted = (int((n * (n - 1) // 2).sum()) for n in (cells["shared"], found, known))
    # Each group is charged with its majority lineage, the smaller one in a tie.
    majority = cells.sort("shared", "known_size", descending=[True, False]).unique("found", keep="first")
    exact = cells.filter(found_size=pl.col("shared"), known_size=pl.col("shared"))
    return {
        "lineages": known.len(),
        "found": found.len(),
        **_scores("pairwise", together, claimed, wanted),
        **_scores(
            "closeness", int(majority["shared"].sum()), reads.height, int(majority["known_size"].sum())
        ),
        "exact": percent(exact.height, known.len()),
    }


def count_events(reads: pl.DataFrame) -> Figures:
    """The share of known lineages in each event, and of found ones that have no read of a known one."""
    events = _linked(reads).unique("known")["event"]
    figures = {name: percent(int((events == name).sum()), events.len()) for name in EVENTS}
    matched = reads.drop_nulls("found").group_by("found").agg(pl.col("known").count())["known"]
    return figures | {"not_found": percent(int((matched == 0).sum()), matched.len())}


def lineage_flows(reads: pl.DataFrame) -> pl.DataFrame:
    """The `reads` that each `known` lineage shares with each `found` one, their `part` and its `event`.

    Found lineages with no read of a known one follow, without a part. Reads that are alone count together.
    """
    linked = _linked(reads).group_by("part", "event", known="clone_id", found="found_id")
    strays = reads.drop_nulls("found").group_by("found").agg(pl.len().cast(pl.Int64), known=pl.count("known"))
    strays = strays.filter(known=0).select("found", reads="len", event=pl.lit("not_found"))
    flows = pl.concat([linked.agg(reads=pl.sum("shared")), strays], how="diagonal")
    return flows.select("known", "found", "reads", "event", "part")


def trace_lineages(reads: pl.DataFrame) -> pl.DataFrame:
    """For each known lineage, largest first: over how many extra groups it lies, and who else is in them."""
    cells = _cells(reads).drop_nulls("clone_id")
    return (
        cells.group_by("clone_id")
        .agg(
            reads=pl.col("shared").sum(),
            splits=pl.len() - 1,
            largest_part=pl.col("shared").max(),
            false_members=(pl.col("found_size") - pl.col("shared")).sum(),
        )
        .sort("reads", "clone_id", descending=[True, False])
    )


def _linked(reads: pl.DataFrame) -> pl.DataFrame:
    """The cells of the known lineages, each with the `part` that it is linked into and its `event`."""
    cells = _cells(reads.drop_nulls("known"))
    found, known = cells["found"].to_numpy(), cells["known"].to_numpy() + 2 * reads.height
    parts = cells.with_columns(part=connected_components(4 * reads.height, found, known)[found])
    is_joined, is_split = (pl.col(side).n_unique().over("part") > 1 for side in ("known", "found"))
    return parts.with_columns(event=pl.lit(pl.Series(EVENTS)).gather(is_joined + 2 * is_split))


def _cells(reads: pl.DataFrame) -> pl.DataFrame:
    """The contingency table, with each side as a number under twice the number of reads."""
    alone = pl.len() + pl.int_range(pl.len())
    sides = (pl.coalesce(pl.col(side).rank("dense") - 1, alone) for side in ("found", "known"))
    cells = reads.group_by(*sides, clone_id="known", found_id="found").agg(shared=pl.len().cast(pl.Int64))
    return cells.with_columns(
        found_size=pl.col("shared").sum().over("found"), known_size=pl.col("shared").sum().over("known")
    )


def _scores(kind: str, hits: int, claimed: int, wanted: int) -> Figures:
    return {
        f"{kind}_precision": percent(hits, claimed),
        f"{kind}_recall": percent(hits, wanted),
        f"{kind}_f": percent(2 * hits, claimed + wanted),
    }
