"""One row for each cell, and what cells add to the table of lineages."""

import polars as pl

from clonaire.formats.row import CELL
from clonaire.nomenclature.call_text import first_gene
from clonaire.nomenclature.loci import T_CELL_LOCI

B_CELL, T_CELL = "B cell", "T cell"
_ONE_CELL = (*CELL, "cell_type")
_SHOWN = (
    *("sequence_id", "locus", "v_call", "d_call", "j_call", "c_call"),
    *("junction", "junction_aa", "productive", "mutation", "umi_count"),
)
_LIGHT = ("locus", "v_call", "j_call", "junction", "junction_aa")


def cell_table(rows: pl.DataFrame) -> pl.DataFrame:
    """From rows with `role`, `stands_for_cell` and `clone_id`. docs/cells.md describes the columns."""
    is_t_cell = pl.col("locus").is_in(T_CELL_LOCI)
    kind = pl.when(is_t_cell).then(pl.lit(T_CELL)).when(~is_t_cell).then(pl.lit(B_CELL))
    # A contig that is no chain makes no cell of its own beside one that has chains.
    is_chain = pl.col("role") != "no chain"
    rows = (
        rows.filter(pl.col("role") != "background")
        .filter(is_chain | ~is_chain.any().over(CELL))
        .with_columns(
            pl.when(~is_t_cell).then(pl.col("mutation").round(4)), cell_type=pl.when(is_chain).then(kind)
        )
    )
    cells = rows.group_by(_ONE_CELL).agg(
        clone_id=pl.when("stands_for_cell").then("clone_id").max(),
        **{
            f"{chain}_chains": ((pl.col("role") == chain) | (pl.col("role") == f"second {chain}")).sum()
            for chain in ("heavy", "light")
        },
    )
    heavy, light = pl.col("heavy_chains"), pl.col("light_chains")
    flag = pl.coalesce(
        pl.when(case).then(pl.lit(text))
        for case, text in (
            (heavy == 0, "no heavy chain"),
            (heavy > 1, "two heavy chains"),
            (light == 0, "no light chain"),
            (light > 1, "two light chains"),
        )
    )
    cells = cells.select(*reversed(CELL), "clone_id", flag.alias("flag"), heavy, light, "cell_type")
    for chain, lacking in (("heavy", "locus"), ("light", "d_call")):
        shown = (pl.col(name).name.prefix(f"{chain}_") for name in _SHOWN if name != lacking)
        best = rows.filter(role=chain).select(*_ONE_CELL, *shown)
        cells = cells.join(best, _ONE_CELL, "left", nulls_equal=True)
    return cells.sort("clone_id", *_ONE_CELL, nulls_last=True)


def without_followers(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that were grouped themselves, and did not just take their cell's lineage."""
    follows = pl.col("role").cast(pl.String).str.ends_with("light") & ~pl.col("stands_for_cell")
    return rows.filter(~follows.fill_null(False))


def with_cells(lineages: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Add each lineage's `cells`, its commonest light chain, and the share of light chains of that kind."""
    lights = cells.filter(pl.col("heavy_chains") == 1).drop_nulls("light_locus")
    shown, kind = [f"light_{name}" for name in _LIGHT], ("clone_id", "gene", "length")
    commonest = (
        lights.with_columns(
            gene=first_gene(lights["light_v_call"]), length=pl.col("light_junction").str.len_bytes()
        )
        .with_columns(alike=pl.len().over(kind), same=pl.len().over("clone_id", *shown))
        .with_columns(light_agreement=(pl.col("alike") / pl.len().over("clone_id")).round(4))
        .sort("alike", "same", *shown, descending=[True, True, *[False] * len(shown)], nulls_last=True)
        .unique("clone_id", keep="first")
        .select("clone_id", *shown, "light_agreement")
    )
    added = cells.group_by("clone_id").agg(cells=pl.len()).join(commonest, "clone_id", "left")
    table = lineages.join(added, "clone_id", "left", maintain_order="left")
    before = lineages.columns[: lineages.get_column_index("copies")]
    first = [*before, *added.columns[1:]]
    return table.with_columns(pl.col("cells").fill_null(0)).select(*first, pl.exclude(first))
