"""How much of a row each allele gets, when its call is uncertain or tied.

A cell is `name:support,...`. Cells repeat, or at least their items do, so each distinct one is parsed once.
"""

import polars as pl

from clonaire.formats.supports import split_supports
from clonaire.formats.values import text_cells
from clonaire.nomenclature.call_text import allele_names

ONE = 60_000  # Shares are whole numbers. Thousandths and ties of up to six divide this.


def call_cells(calls: pl.Series, supports: pl.Series) -> pl.Series:
    """Each row's supports, or else its calls with equal support."""
    supports = text_cells(supports) if supports.count() else supports
    if not supports.has_nulls():
        return supports
    tied = {cell: _equal_shares(cell) for cell in calls.filter(supports.is_null()).drop_nulls().unique()}
    return supports.fill_null(calls.replace_strict(tied, default=None, return_dtype=pl.String))


def _equal_shares(call: str) -> str | None:
    names = allele_names(call)
    return ",".join(f"{name}:{1 / len(names):.6f}" for name in names) or None


def shared_out(rows: pl.DataFrame, column: str, *, is_whole: bool = True) -> pl.DataFrame:
    """A row for each name in the column's cell, with the name in its place, and its `share`.

    Cells leave out the faintest candidates. If `is_whole`, what those had goes to the others.
    """
    distinct = rows[column].drop_nulls().unique()
    items = split_supports(distinct, whole=ONE)
    share = pl.col("support")
    if is_whole:
        share = (share * ONE / share.sum().over("row").clip(1)).round().cast(pl.Int64)
    items = items.select(
        distinct.gather(items["row"]), name=pl.col("label").cast(pl.Categorical), share=share
    )
    return rows.join(items, column).drop(column).rename({"name": column})
