"""How much of a row each allele gets, when its call is uncertain or tied."""

import polars as pl

from clonaire.formats.calls import joined_alleles
from clonaire.formats.cells import text_cells
from clonaire.formats.supports import WHOLE, split_supports

ONE = 60_000  # Shares are whole numbers. Thousandths and ties of up to six divide this, and it fits 16 bits.


def call_cells(calls: pl.Series, supports: pl.Series) -> pl.Series:
    """`name:support,...` for each row: its supports, or else its calls, each with full support."""
    supports = text_cells(supports)
    lacking = calls.set(supports.is_not_null(), None)
    return supports.fill_null(joined_alleles(lacking).str.replace_all(",", ":1,", literal=True) + ":1")


def parse_shares(cells: pl.Series, *, may_lack: bool = False) -> pl.DataFrame:
    """`row`, `name` and `share`. A cell's shares add up to `ONE`, or to less if the segment `may_lack`."""
    total = pl.sum("support").over("row").clip(WHOLE if may_lack else 1)
    return split_supports(cells).select(
        "row",
        name=pl.col("label").cast(pl.Categorical),
        share=(pl.col("support") * ONE / total).round().cast(pl.UInt16),
    )


def share_lists(cells: pl.Series) -> pl.Series:
    """For D, whose cells are long and seldom alike: a list of `name` and `share` takes far less room."""
    distinct = cells.drop_nulls().unique()
    lists = parse_shares(distinct, may_lack=True).group_by("row").agg(shares=pl.struct("name", "share"))
    lists = lists.select("shares", cell=distinct.gather(lists["row"]))
    return cells.to_frame("cell").join(lists, "cell", "left", maintain_order="left")["shares"]


def shared_out(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """A row for each name in the column's cell, with the name in its place and the share in `share`."""
    if rows.schema[column] == pl.List:
        return rows.drop_nulls(column).explode(column).unnest(column).rename({"name": column})
    distinct = rows[column].drop_nulls().unique()
    shares = parse_shares(distinct)
    shares = shares.select("name", "share", distinct.gather(shares["row"]))
    return rows.join(shares, column).drop(column).rename({"name": column})
