"""Cells of the form `label:support,...`, as in `v_placement` and `v_candidates`."""

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.values import text_cells

WHOLE = (
    1000  # Supports are held in thousandths, as they are written: whole numbers add up alike in any order.
)
_ITEM = r"[^,]+:(?:0(?:\.[0-9]+)?|1(?:\.0+)?)"


def are_malformed(cells: pl.Series) -> pl.Series:
    return ~cells.cast(pl.String).str.contains(f"^{_ITEM}(?:,{_ITEM})*$")


def check_supports(column: pl.Series, table: str, *, first_row: int = 0) -> None:
    """`table` is what to call the table if a cell is of another form."""
    cells = text_cells(column)
    if (wrong := are_malformed(cells)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"{table}, row {first_row + row + 1}: {column.name} is {cells[row]!r}. "
            "Give label:support,... with supports from 0 to 1, or leave the cell empty."
        )


def split_supports(cells: pl.Series, *, whole: int = WHOLE) -> pl.DataFrame:
    """`row`, `label` and `support` in parts of `whole`, for each item of each cell, in order."""
    item = pl.col("item")
    return (
        pl.DataFrame({"item": cells.cast(pl.String).str.split(",")})
        .with_row_index("row")
        .explode("item")
        .drop_nulls()
        .select(
            "row",
            label=item.str.replace(":[^:]*$", "").str.strip_chars(),
            support=(item.str.extract("[^:]*$", 0).cast(float) * whole).round().cast(pl.Int64),
        )
    )


def join_supports(label: pl.Expr, support: pl.Expr) -> pl.Expr:
    """The cell for a group of rows, with supports in thousandths."""
    decimals = (support % WHOLE).cast(pl.String).str.zfill(3)
    return pl.format("{}:{}.{}", label, support // WHOLE, decimals).str.join(",")
