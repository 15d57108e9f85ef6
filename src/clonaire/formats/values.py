"""Values out of a table's cells, which may be text or already typed."""

import polars as pl

from clonaire.errors import InputError


def text_cells(column: pl.Series) -> pl.Series:
    """Text without spaces around it. An empty cell and R's NA are null."""
    cells = column.cast(pl.String).str.strip_chars()
    is_blank = (cells == "") | (cells == "NA")  # Looking is far cheaper than replacing.
    return cells.set(is_blank, None) if is_blank.any() else cells


def number_cells(
    column: pl.Series, table: str, *, most: float, whole: bool = False, first_row: int = 0
) -> pl.Series:
    """Numbers from 0 to `most`, or nulls. `table` is what to call the table if a cell holds anything else."""
    cells = text_cells(column)
    numbers = cells.cast(pl.Float64, strict=False)
    right = numbers.is_between(0, most) & ((numbers == numbers.floor()) | (not whole))
    if whole:  # 7.000 is seven thousand in much of Europe.
        right &= ~cells.str.contains(r"^[1-9]\d{0,2}\.000$")
    if (wrong := cells.is_not_null() & ~right.fill_null(False)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"{table}, row {first_row + row + 1}: {column.name} is {cells[row]!r}. "
            f"Give a {'whole ' * whole}number from 0 to {most:,}, or nothing."
        )
    return numbers.cast(pl.Int64) if whole else numbers
