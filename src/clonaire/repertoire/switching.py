"""Class switching: the isotypes that share lineages in each subject, and how mutated each is in them."""

from collections.abc import Sequence

import polars as pl

from clonaire.formats.supports import split_supports
from clonaire.repertoire.levels import named_at
from clonaire.repertoire.shares import ONE

# Cells switch only down the chromosome, and so mostly in this order. Other species' classes come last.
_ORDER = {name: place for place, name in enumerate(("IGHM", "IGHD", "IGHG", "IGHA", "IGHE"))}
_SURE = 0.9
_LINEAGE = ("subject_id", "clone")


def add_classes(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by(*_LINEAGE, "C").agg(pl.sum("bases", "mutations"))


def switching_table(classes: pl.DataFrame) -> pl.DataFrame:
    """`classes` has the `bases` and `mutations` of each subject, `clone` and constant call `C`."""
    rows = classes.join(_isotypes(classes["C"].unique()), "C")
    rows = rows.group_by(*_LINEAGE, "isotype").agg(pl.sum("bases", "mutations"))
    # In millionths, since whole numbers add up to the same in any order.
    rows = rows.select(*_LINEAGE, "isotype", rate=pl.col("mutations") * 10**6 // pl.col("bases"))
    sizes = rows.group_by("subject_id", "isotype").agg(lineages=pl.len().cast(pl.Int64))
    names = sorted(sizes["isotype"].unique(), key=lambda name: (_ORDER.get(name, len(_ORDER)), name))
    rows, sizes = (table.with_columns(pl.col("isotype").cast(pl.Enum(names))) for table in (rows, sizes))

    pair = ["subject_id", "isotype_a", "isotype_b"]
    shared = _pairs(rows.filter(pl.struct(_LINEAGE).is_duplicated()), _LINEAGE)
    shared = shared.group_by(pair).agg(
        shared=pl.len().cast(pl.Int64),
        mutation_rate_a=pl.sum("rate_a") / pl.count("rate_a") / 10**6,
        mutation_rate_b=pl.sum("rate_b") / pl.count("rate_b") / 10**6,
    )
    table = _pairs(sizes, ("subject_id",)).join(shared, pair, "left", nulls_equal=True)
    table = table.with_columns(pl.col("subject_id").cast(pl.String), pl.col("shared").fill_null(0))
    table = table.sort(pair).cast({pl.Enum: pl.String}).fill_nan(None)
    return table.select(*pair, "shared", "lineages_a", "lineages_b", "mutation_rate_a", "mutation_rate_b")


def _isotypes(cells: pl.Series) -> pl.DataFrame:
    """The isotype of each cell that leaves no doubt of it. Ties between subclasses leave none."""
    items = split_supports(cells, whole=ONE)
    items = items.group_by("row", isotype=named_at(items["label"], "family")).agg(pl.sum("support"))
    items = items.filter(pl.col("support") >= _SURE * pl.sum("support").over("row"))
    return items.select(cells.gather(items["row"]), pl.col("isotype").cast(pl.Categorical))


def _pairs(rows: pl.DataFrame, on: tuple[str, ...]) -> pl.DataFrame:
    first, second = (rows.select(*on, pl.exclude(on).name.suffix(end)) for end in ("_a", "_b"))
    return first.join(second, on, nulls_equal=True).filter(pl.col("isotype_a") < pl.col("isotype_b"))
