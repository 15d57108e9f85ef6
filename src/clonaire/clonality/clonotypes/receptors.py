"""The clonotypes of single cells, by both chains.

A cell has one beta (or delta) chain, which we call heavy, and one or two alpha (or gamma) chains. Any of
them may have been missed, and a droplet may hold two cells. So the chains that a cell lacks count for
nothing, and a single droplet never joins two heavy chains.
"""

import polars as pl

from clonaire.kernels.components import connected_components
from clonaire.nomenclature.loci import HEAVY, TABLE

_LEAST_CELLS = (
    2  # Two heavy chains are of one clonotype if so many cells, and most of the rarer's, have both.
)


def cell_clonotypes(rows: pl.DataFrame) -> pl.Series:
    """A label for each row, from its `cell`, `locus`, `productive` and `chain`, which numbers rearrangements.

    A cell's better chains must come first. Every row takes its cell's label, but for a further productive
    heavy chain, which may be another cell's. Unproductive chains count only for want of better.
    """
    chains = rows.unique(["cell", "chain"], keep="first", maintain_order=True)
    is_heavy, works = pl.col("locus").is_in(HEAVY), pl.col("productive").ne_missing(False)
    heavy = chains.filter(is_heavy).filter(works | pl.col("cell").is_first_distinct())
    light = chains.filter(works | ~works.any().over("cell")).filter(~is_heavy)
    pairs = _label_pairs(_pairs(heavy, light))
    of_heavy = pairs.unique(["cell", "chain"]).select("cell", "chain", "label")
    of_cells = pl.concat(
        [
            heavy.unique("cell", keep="first").join(of_heavy, ["cell", "chain"]).select("cell", "label"),
            _without_heavy(light.join(heavy, "cell", "anti"), pairs.height),
        ]
    )
    labelled = rows.join(of_heavy, ["cell", "chain"], "left", maintain_order="left").join(
        of_cells, "cell", "left", suffix="_of_cell", maintain_order="left"
    )
    return labelled["label"].fill_null(labelled["label_of_cell"])


def _pairs(heavy: pl.DataFrame, light: pl.DataFrame) -> pl.DataFrame:
    """Each heavy chain of each cell, once with every `light` that it can pair with there, or with a null."""
    partner = pl.col("locus").replace_strict({name: locus.partners[0] for name, locus in TABLE.items()})
    partners = light.select("cell", locus=partner, light="chain")
    return heavy.select("cell", "chain", "locus").join(partners, ["cell", "locus"], "left")


def _label_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    pairs = pairs.with_columns(node=pl.struct("chain", "light").rank("dense").cast(pl.Int64) - 1)
    links = pl.concat(
        [pairs.select("node", other=pl.min("node").over("cell", "chain")), _both_heavy_chains(pairs)]
    )
    labels = connected_components(pairs.height, links["node"].to_numpy(), links["other"].to_numpy())
    pairs = pairs.with_columns(label=pl.Series(labels).gather(pairs["node"]))
    # A heavy chain without a partner joins the others that have it, unless they are of several clonotypes.
    paired = pl.when(pl.col("light").is_not_null()).then("label")
    is_clear = (paired.min() == paired.max()).over("chain") & pl.col("light").is_null()
    return pairs.with_columns(label=pl.when(is_clear).then(paired.min().over("chain")).otherwise("label"))


def _both_heavy_chains(pairs: pl.DataFrame) -> pl.DataFrame:
    """Links for the few clonotypes that express two."""
    heavy = (
        pairs.group_by("cell", "chain", "locus")
        .agg(pl.max("node"))
        .with_columns(cells=pl.len().over("chain"))
    )
    both = heavy.join(heavy, ["cell", "locus"]).filter(pl.col("chain") < pl.col("chain_right"))
    together = pl.len().over("chain", "chain_right")
    is_usual = (together >= _LEAST_CELLS) & (2 * together > pl.min_horizontal("cells", "cells_right"))
    return both.filter(is_usual).select("node", other="node_right")


def _without_heavy(light: pl.DataFrame, first_label: int) -> pl.DataFrame:
    """Light chains recur in unrelated cells, so a cell that has no other joins only the cells like it."""
    cells = light.group_by("cell").agg(
        pl.first("locus"), pl.col("chain").sort().cast(pl.String).str.join(" ")
    )
    return cells.select("cell", label=first_label + pl.struct("locus", "chain").rank("dense").cast(pl.Int64))
