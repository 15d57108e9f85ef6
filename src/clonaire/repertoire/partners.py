"""The cell and the chain of each row."""

import polars as pl

from clonaire.formats.row import CELL, regular
from clonaire.nomenclature.loci import LOCI


def cell_numbers(table: pl.DataFrame) -> pl.Series:
    """A number for each row that has a `cell_id`."""
    cells = regular(table).select(CELL)
    return cells.to_struct().rank("dense").set(cells["cell_id"].is_null(), None)


def with_partners(table: pl.DataFrame, is_chosen: pl.Series, is_fit: pl.Series) -> pl.Series:
    """The chosen rows, and the other antibody chains of their cells that are fit."""
    cells = cell_numbers(table)
    is_partner = cells.is_in(cells.filter(is_chosen).drop_nulls().implode()).fill_null(False)
    if "v_call" in table:
        is_partner &= regular(table)["locus"].is_in(LOCI).fill_null(False)
    return is_chosen | (is_partner & is_fit)
